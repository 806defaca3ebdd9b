//! 95% confidence intervals from independent replications.

use std::cell::Cell;

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::results::Estimate;

/// The mean of `values`, with Student's interval.
pub(super) fn of_mean(values: &[f64]) -> Estimate {
    let Some(&first) = values.first() else { return Estimate::default() };
    // Summing the differences from one value keeps the mean of equal values exact.
    let mean = first + values.iter().map(|value| value - first).sum::<f64>() / values.len() as f64;
    around(mean, values.iter().map(|value| value - mean))
}

/// [`of_mean`], kept within what the metric `name` can be.
pub(super) fn of_figure(name: &str, values: &[f64]) -> Estimate {
    let is_share = name.ends_with("_share") || name == "cpu_utilization";
    within(of_mean(values), 0.0, if is_share { 1.0 } else { f64::INFINITY })
}

/// `value`, with an interval from each replication's deviation from it.
pub(super) fn around(value: f64, deviations: impl Iterator<Item = f64>) -> Estimate {
    let (count, squares) = deviations.fold((0.0, 0.0), |(n, sum), d| (n + 1.0, sum + d * d));
    let reach = student_t(count - 1.0).map(|t| t * (squares / (count * (count - 1.0))).sqrt());
    Estimate {
        value: Some(value),
        ci_low: reach.map(|reach| value - reach),
        ci_high: reach.map(|reach| value + reach),
        few_samples: false,
    }
}

/// Cuts the interval off at values that the figure cannot pass.
pub(super) fn within(estimate: Estimate, least: f64, most: f64) -> Estimate {
    let cut = |bound: Option<f64>| bound.map(|bound| bound.clamp(least, most));
    Estimate {
        value: cut(estimate.value),
        ci_low: cut(estimate.ci_low),
        ci_high: cut(estimate.ci_high),
        ..estimate
    }
}

/// The 97.5th percentile of Student's distribution, if there is a degree of freedom.
fn student_t(freedom: f64) -> Option<f64> {
    // Inverting takes some microseconds, and every metric of a row asks for the same one.
    thread_local!(static LATEST: Cell<(f64, Option<f64>)> = const { Cell::new((0.0, None)) });
    if LATEST.get().0 != freedom {
        let exact = StudentsT::new(0.0, 1.0, freedom).ok().map(|it| it.inverse_cdf(0.975));
        LATEST.set((freedom, exact));
    }
    LATEST.get().1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_t_table() {
        // Standard deviation √2.5, and t = 2.776 for four degrees of freedom.
        let estimate = of_mean(&[1.0, 2.0, 3.0, 4.0, 5.0]);
        assert_eq!(estimate.value, Some(3.0));
        assert!((estimate.ci_high.unwrap() - (3.0 + 2.776 * 0.5f64.sqrt())).abs() < 1e-3);
        assert!((student_t(99_999.0).unwrap() - 1.96).abs() < 1e-3);
    }

    #[test]
    fn one_replication_has_no_interval() {
        assert_eq!(of_mean(&[7.0]), Estimate { value: Some(7.0), ..Estimate::default() });
    }
}
