//! A limit on a figure, such as `p99<=250ms`.

use std::fmt;
use std::str::FromStr;

use crate::input::InputError;
use crate::results::{Check, Estimate, Row};
use crate::summary::Measure;
use crate::time::seconds;
use crate::units::{parse_duration, parse_rate, parse_size};

const EXAMPLES: &str =
    r#"write, in quotes, for example "p99<=250ms", "rejected<=0.1%" or "memory_peak<=2GiB""#;

/// The most that a figure may be, or for throughput the least.
#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    /// The figure.
    pub measure: Measure,
    /// In seconds, bytes, requests a second, a share or a plain number.
    pub limit: f64,
    written: String,
}

impl Target {
    /// Whether more is better.
    pub fn is_floor(&self) -> bool {
        is_floor(self.measure.metric())
    }

    /// The better and the worse end of an interval. Without one, both are the value.
    pub fn ends(&self, estimate: &Estimate) -> [Option<f64>; 2] {
        let [low, high] = [estimate.ci_low, estimate.ci_high].map(|end| end.or(estimate.value));
        if self.is_floor() { [high, low] } else { [low, high] }
    }

    /// Whether `value` keeps to the limit, but for rounding.
    pub fn allows(&self, value: f64) -> bool {
        keeps_to(self.measure.metric(), self.limit, value)
    }

    /// Holds the worse end of `estimate` against the limit.
    pub fn check(&self, estimate: &Estimate) -> Check {
        let [best, bound] = self.ends(estimate);
        Check {
            metric: self.measure.metric().to_owned(),
            limit: self.limit,
            value: estimate.value,
            bound,
            met: bound.is_some_and(|bound| self.allows(bound)),
            // One lost request is proof that some are.
            best: if self.limit == 0.0 { estimate.value } else { best },
            implied: false,
        }
    }
}

impl Check {
    /// The `metric` of a check that fails because the backlog grows without bound.
    pub const OVERLOADED: &str = "overloaded";
    /// The `metric` of a check that fails because a run was cut short or disturbed.
    pub const NOT_VALID: &str = "not_valid";

    /// The `metric` of a check that fails because the run ends before its queue has settled. Its
    /// value is the length that the run needs.
    pub const NOT_SETTLED: &str = "duration_needed_s";

    /// The `metric` of a check that fails because the work is a guess, or the model does not match its log.
    pub const NOT_SUPPORTED: &str = "log_check";

    /// An implied check that failed.
    pub fn failed(metric: &str, limit: f64, value: f64) -> Self {
        let (metric, value) = (metric.to_owned(), Some(value));
        Self { metric, limit, value, bound: value, met: false, best: value, implied: true }
    }

    /// Whether more is better.
    pub fn is_floor(&self) -> bool {
        is_floor(&self.metric)
    }

    /// Whether `value` keeps to the limit, but for rounding.
    pub fn allows(&self, value: f64) -> bool {
        keeps_to(&self.metric, self.limit, value)
    }

    /// Where the interval lies against the limit.
    pub fn verdict(&self) -> Verdict {
        let is_unsupported = [Self::NOT_VALID, Self::NOT_SETTLED, Self::NOT_SUPPORTED]
            .contains(&self.metric.as_str());
        match is_unsupported || self.best.is_some_and(|best| self.allows(best)) {
            _ if self.met => Verdict::Meets,
            true => Verdict::Undecided,
            false => Verdict::Misses,
        }
    }
}

/// Where an interval lies against a limit, from the best case to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// All of it keeps to the limit.
    Meets,
    /// It holds the limit, or comes from runs that are too short or not valid.
    Undecided,
    /// None of it keeps to the limit.
    Misses,
}

impl Verdict {
    /// The worst among `checks`, if there are any.
    pub fn of(checks: &[Check]) -> Option<Self> {
        checks.iter().map(Check::verdict).max()
    }
}

impl Row {
    /// Whether it meets the targets that it was held against, if there were any.
    pub fn meets_targets(&self) -> Option<bool> {
        Verdict::of(&self.checks).map(|verdict| verdict == Verdict::Meets)
    }
}

fn is_floor(metric: &str) -> bool {
    metric == "throughput_per_s"
}

fn keeps_to(metric: &str, limit: f64, value: f64) -> bool {
    let beyond = if is_floor(metric) { limit - value } else { value - limit };
    beyond <= 1e-12 * limit
}

impl FromStr for Target {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let refuse = |cause: String| InputError::new(cause).remedy(EXAMPLES);
        let spelled = text.replace('≤', "<=").replace('≥', ">=");
        let (name, limit) = spelled
            .split_once(['<', '>'])
            .ok_or_else(|| refuse("a target needs a figure, `<=` and a limit".into()))?;
        let measure: Measure = name.parse()?;
        let written = limit.strip_prefix('=').unwrap_or(limit).trim().to_owned();
        let limit = match measure.metric().rsplit('_').next() {
            _ if written.is_empty() => Err("the limit is missing".to_owned()),
            _ if measure.metric().ends_with("_per_s") => parse_rate(&written),
            Some("s") => parse_duration(&written).map(seconds),
            Some("bytes") => parse_size(&written).map(|bytes| bytes as f64),
            Some("share" | "utilization") => share(&written),
            _ => number(&written),
        };
        let target = Self { measure, limit: limit.map_err(refuse)?, written };
        match target.is_floor() == spelled[name.len()..].starts_with('>') {
            true => Ok(target),
            false => Err(InputError::new("the sign points the wrong way")
                .remedy(format!("write \"{target}\""))),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_floor() { ">=" } else { "<=" };
        write!(out, "{} {sign} {}", self.measure.name(), self.written)
    }
}

fn number(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or(format!("`{text}` is not a number from 0 up"))
}

/// A bare `0.1` may be meant as 0.1% or as 10%, so only 0 goes without the sign.
fn share(text: &str) -> Result<f64, String> {
    match (text.ends_with('%'), number(text.trim_end_matches('%'))?) {
        (_, 0.0) => Ok(0.0),
        (true, percent @ ..=100.0) => Ok(percent / 100.0),
        (true, _) => Err(format!("`{text}` is more than all")),
        (false, _) => Err(format!("`{text}` needs a % sign")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (String, f64) {
        let target: Target = text.parse().unwrap();
        (target.measure.metric().to_owned(), target.limit)
    }

    #[test]
    fn targets_are_read_in_usual_spellings() {
        for text in ["p99<=250ms", " P99 <= 0.25 s", "latency_p99_s<250ms", "latency-p99 ≤ 250ms"]
        {
            assert_eq!(read(text), ("latency_p99_s".into(), 0.25), "{text}");
        }
        assert_eq!(read("p999<=1s"), read("p99.9<=1s"));
        assert_eq!(read("p95<=1s"), ("latency_p95_s".into(), 1.0));
        assert_eq!(read("rejected<=0.1 %"), ("rejected_share".into(), 0.001));
        assert_eq!(read("memory_peak<=2GiB"), ("memory_peak_bytes".into(), 2147483648.0));
        assert_eq!(read("throughput>=60/min"), ("throughput_per_s".into(), 1.0));
    }

    #[test]
    fn a_bad_target_is_refused_with_its_cause() {
        for (text, cause) in [
            ("p99", "needs a figure"),
            ("p99<=", "missing"),
            ("p99<=250", "no unit"),
            ("p99>=1s", "p99 <= 1s"),
            ("throughput<=5", "wrong way"),
            ("rejectd<=1%", "did you mean `rejected`"),
            ("lost<=0.1", "% sign"),
            ("workers_peak<=nan", "not a number"),
        ] {
            let error = text.parse::<Target>().unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
