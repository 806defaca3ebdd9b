//! A figure that a user names: in a target, as a cost, or for a precision.

use std::str::FromStr;

use super::{Summary, intervals};
use crate::input::InputError;
use crate::results::{Counts, Estimate};
use crate::scenario::choices;

/// Each short name, with the name of its metric.
const NAMES: [(&str, &str); 23] = [
    ("mean", "latency_mean_s"),
    ("p50", "latency_p50_s"),
    ("p90", "latency_p90_s"),
    ("p99", "latency_p99_s"),
    ("p99.9", "latency_p999_s"),
    ("max", "latency_max_s"),
    ("wait_mean", "wait_mean_s"),
    ("wait_p99", "wait_p99_s"),
    ("queued", "queued_share"),
    ("lost", "lost_share"),
    ("rejected", "rejected_share"),
    ("timed_out", "timed_out_share"),
    ("failed", "failed_share"),
    ("throughput", "throughput_per_s"),
    ("makespan", "makespan_s"),
    ("memory_mean", "memory_mean_bytes"),
    ("memory_peak", "memory_peak_bytes"),
    ("workers_mean", "workers_mean"),
    ("workers_peak", "workers_peak"),
    ("idle_mean", "idle_mean"),
    ("queue_mean", "queue_mean"),
    ("queue_peak", "queue_peak"),
    ("cpu_utilization", "cpu_utilization"),
];

/// A metric, a kind of loss as a share of the arrivals, or any percentile of latency.
#[derive(Debug, Clone, PartialEq)]
pub struct Measure {
    name: String,
    metric: String,
    /// For a percentile that is no metric, the share of requests within it.
    share: Option<f64>,
}

impl Measure {
    /// The short name, such as `p99`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name that ends in its unit, such as `latency_p99_s`.
    pub fn metric(&self) -> &str {
        &self.metric
    }

    /// Whether it is the highest that something reached.
    pub fn is_peak(&self) -> bool {
        self.name == "max" || self.name.ends_with("_peak")
    }

    /// For a percentile of latency or its maximum, the share of requests within it.
    pub fn latency_share(&self) -> Option<f64> {
        if self.name == "max" { Some(1.0) } else { percentile(&self.name) }
    }

    /// Its value over all of `summary`'s replications.
    pub fn of(&self, summary: &Summary) -> Estimate {
        let share_of = |count: fn(&Counts) -> u64| summary.all.share_of(count);
        match (self.share, self.name()) {
            (Some(share), _) => summary.all.latency_percentile(share).unwrap_or_default(),
            (_, "rejected") => share_of(|counts| counts.rejected),
            (_, "timed_out") => share_of(|counts| counts.timed_out),
            (_, "failed") => share_of(|counts| counts.failed),
            _ => summary.all.metric(&self.metric).unwrap_or_else(|| {
                let values = Vec::from_iter(summary.series(&self.metric).into_iter().flatten());
                intervals::of_figure(&self.metric, &values)
            }),
        }
    }

    /// For a percentile of latency, that of all requests if each that was lost is slower than any.
    /// It has no value if the lost ones reach down to it.
    pub fn with_losses_as_slow(&self, summary: &Summary) -> Option<Estimate> {
        let share = percentile(&self.name)?;
        let lost = summary.all.metric("lost_share")?;
        let at = |lost: Option<f64>| {
            let among_completed = Some(share / (1.0 - lost?)).filter(|&it| it <= 1.0)?;
            summary.all.latency_percentile(among_completed)
        };
        let estimate = at(lost.value).unwrap_or_default();
        Some(match lost.ci_high.filter(|&most| Some(most) > lost.value) {
            None => estimate,
            Some(most) => match at(Some(most)) {
                Some(worst) => Estimate { ci_high: worst.ci_high, ..estimate },
                None => Estimate::default(),
            },
        })
    }

    /// Whether it is a percentile of latency.
    pub fn is_percentile(&self) -> bool {
        percentile(&self.name).is_some()
    }

    /// [`Self::of`], except that a peak is that of the worst replication, with no interval.
    pub fn at_worst(&self, summary: &Summary) -> Estimate {
        if !self.is_peak() {
            return self.of(summary);
        }
        let value = summary.series(&self.metric).into_iter().flatten().reduce(f64::max);
        Estimate { value, ..Estimate::default() }
    }
}

impl FromStr for Measure {
    type Err = InputError;

    /// Reads a short name or a metric's, in any letter case.
    fn from_str(text: &str) -> Result<Self, InputError> {
        let word = text.trim().to_lowercase().replace(['-', ' '], "_");
        let short = match word.strip_prefix("latency_").unwrap_or(&word) {
            "p999" => "p99.9",
            "median" => "p50",
            "memory" => "memory_mean",
            "workers" => "workers_mean",
            other => other,
        };
        let known = NAMES.iter().find(|(name, metric)| *name == short || *metric == word);
        match (known, percentile(short)) {
            (Some(&(name, metric)), _) => {
                Ok(Self { name: name.into(), metric: metric.into(), share: None })
            }
            (None, share @ Some(_)) => {
                Ok(Self { name: short.into(), metric: format!("latency_{short}_s"), share })
            }
            (None, None) => {
                Err(InputError::new(format!("no figure is named `{}`", text.trim().escape_debug()))
                    .remedy(choices(&word, &NAMES.map(|(name, _)| name))))
            }
        }
    }
}

/// The share that a name such as `p95` stands for.
fn percentile(name: &str) -> Option<f64> {
    let percent: f64 = name.strip_prefix('p')?.parse().ok()?;
    (percent > 0.0 && percent < 100.0).then_some(percent / 100.0)
}
