//! How each metric's values are written.

use poolsim_model::results::{Counts, Metrics};
use poolsim_model::units::{format_bytes, format_count, format_number, format_seconds};

/// Stands for a figure that does not exist.
pub const ABSENT: &str = "-";
/// Goes before a percentile that has few requests beyond it.
pub const ROUGH: &str = "~";
/// Explains [`ROUGH`].
pub const ROUGH_NOTE: &str = "~ Fewer than 10 requests lie beyond this percentile, so it is rough.";

/// What a number measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    Seconds,
    Bytes,
    Rate,
    Share,
    Number,
}

impl Quantity {
    /// A metric's name ends in its unit.
    pub fn of(metric: &str) -> Self {
        match metric.rsplit('_').next() {
            _ if metric.ends_with("_per_s") => Self::Rate,
            Some("s") => Self::Seconds,
            Some("bytes") => Self::Bytes,
            Some("share" | "utilization") => Self::Share,
            _ => Self::Number,
        }
    }

    /// `value` with its unit, to about three digits.
    pub fn format(self, value: f64) -> String {
        match self {
            _ if value.abs() >= 1e18 => format!("{value:.2e}"),
            Self::Seconds => format_seconds(value),
            Self::Bytes => format_bytes(value),
            Self::Rate => format!("{}/s", format_number(value)),
            Self::Share => percent(value),
            Self::Number if value.fract() == 0.0 && value >= 0.0 => format_count(value as u64),
            Self::Number => format_number(value),
        }
    }

    /// [`format`](Self::format) with a sign, for a difference.
    pub fn signed(self, value: f64) -> String {
        format!("{}{}", if value < 0.0 { '-' } else { '+' }, self.format(value.abs()))
    }

    /// `low to high`, or one value if they read the same. `None` without values.
    pub fn range(self, values: impl IntoIterator<Item = f64>) -> Option<String> {
        let (low, high) = extent(values)?;
        let (low, high) = (self.format(low), self.format(high));
        Some(if low == high { low } else { format!("{low} to {high}") })
    }
}

/// A metric's value in words, marked if it is rough.
pub fn figure(metrics: &Metrics, metric: &str) -> Option<String> {
    let estimate = metrics.get(metric)?;
    let mark = if estimate.few_samples { ROUGH } else { "" };
    Some(format!("{mark}{}", Quantity::of(metric).format(estimate.value?)))
}

/// The share of requests lost.
pub fn lost(counts: &Counts) -> String {
    percent(counts.lost_share())
}

/// How far `measured` lies above `expected`, as a signed percentage of `expected`.
pub fn gap(expected: Option<f64>, measured: Option<f64>) -> Option<String> {
    let percent = Some(100.0 * (measured? / expected? - 1.0)).filter(|gap| gap.is_finite())?;
    Some(match percent.abs() {
        ..0.05 => "0.0%".to_owned(),
        ..999.95 => format!("{percent:+.1}%"),
        _ => format!("{}%", Quantity::Number.signed(percent)),
    })
}

/// The least and the greatest of `values`.
pub fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    values.into_iter().map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Only none reads `0%`, and only all reads `100%`.
fn percent(share: f64) -> String {
    match 100.0 * share {
        0.0 => "0%".to_owned(),
        0.0..0.01 => "<0.01%".to_owned(),
        small @ 0.01..0.995 => format!("{small:.2}%"),
        usual @ 0.995..99.9 => format!("{usual:.1}%"),
        99.9..100.0 => ">99.9%".to_owned(),
        other => format!("{}%", format_number(other)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_never_rounded_to_none_or_all() {
        assert_eq!(
            [0.0, 1e-9, 0.005, 0.123, 0.99999, 1.0].map(percent),
            ["0%", "<0.01%", "0.50%", "12.3%", ">99.9%", "100%"]
        );
    }

    #[test]
    fn a_gap_is_relative_to_the_expected_value() {
        assert_eq!(gap(Some(0.2), Some(0.21)).as_deref(), Some("+5.0%"));
        assert_eq!(gap(Some(0.2), Some(0.1)).as_deref(), Some("-50.0%"));
        assert_eq!(gap(Some(0.0), Some(0.1)), None);
    }
}
