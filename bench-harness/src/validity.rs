//! Whether a real run measured the pool, or the harness and its neighbours.

use poolsim_model::Summary;
use poolsim_model::units::{format_number, format_seconds};

/// A disturbance that adds this part to the mean latency changes the answer.
const TOLERANCE: f64 = 0.03;
/// The same for the 99th percentile.
const TAIL_TOLERANCE: f64 = 0.10;
/// Throttling stops all workers at once, so for this part of the time it reaches that percentile.
const THROTTLING_TOLERANCE: f64 = 0.01;
/// Delays up to these, in seconds, are what waking a thread costs on a quiet host.
const USUAL_DELAY: f64 = 250e-6;
const USUAL_TAIL_DELAY: f64 = 2e-3;

/// The reasons, as clauses, not to trust the one run in `summary`, of `served` requests.
pub(crate) fn doubts(summary: &Summary, served: u64) -> Vec<String> {
    judge(|metric| summary.series(metric)[0].unwrap_or(0.0), served.max(1) as f64)
}

fn judge(figure: impl Fn(&str) -> f64, served: f64) -> Vec<String> {
    let mut doubts = Vec::new();
    let (lag, tail_lag) = (figure("generator_lag_mean_s"), figure("generator_lag_p99_s"));
    let noticeable = (TOLERANCE * figure("latency_mean_s")).max(USUAL_DELAY);
    if lag > noticeable
        || tail_lag > (TAIL_TOLERANCE * figure("latency_p99_s")).max(USUAL_TAIL_DELAY)
    {
        doubts.push(format!(
            "the load generator fell behind, by {} on average and {} at the 99th percentile",
            format_seconds(lag),
            format_seconds(tail_lag)
        ));
    }
    // The load generator is throttled with the workers, so its lag is then only a symptom.
    let throttled = figure("throttled_share");
    if throttled > THROTTLING_TOLERANCE || (throttled > 0.0 && !doubts.is_empty()) {
        let percent = format_number(100.0 * throttled);
        doubts.insert(0, format!("the container's CPU quota throttled it {percent}% of the time"));
    }
    // Others' use of the processors stretches computing, and keeps workers from waking. Without
    // others, such delays are the pool's own.
    let interference = figure("host_interference_share");
    let stretch = figure("cpu_time_s") / served * interference / (1.0 - interference).max(0.01);
    let late = (figure("scheduling_delay_mean_s") - USUAL_DELAY).max(0.0);
    let service = figure("service_mean_s");
    if interference > TOLERANCE && service > 0.0 && stretch + late > TOLERANCE * service {
        doubts.push(format!(
            "other programs took {:.0}% of the workers' processors",
            100.0 * interference
        ));
    }
    doubts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn doubts_with(changes: &[(&str, f64)], computing_share: f64) -> Vec<String> {
        let quiet = [
            ("latency_mean_s", 0.02),
            ("latency_p99_s", 0.05),
            ("service_mean_s", 0.01),
            ("generator_lag_mean_s", 60e-6),
            ("generator_lag_p99_s", 300e-6),
            ("scheduling_delay_mean_s", 100e-6),
            ("host_interference_share", 0.01),
            ("throttled_share", 0.0),
            ("cpu_time_s", 100.0 * 0.01 * computing_share),
        ];
        let figure =
            |name: &str| changes.iter().chain(&quiet).find(|(key, _)| *key == name).unwrap().1;
        judge(figure, 100.0)
    }

    #[test]
    fn a_late_generator_counts_only_if_it_shows_in_the_latency() {
        assert!(doubts_with(&[], 1.0).is_empty());
        assert!(doubts_with(&[("generator_lag_mean_s", 1e-3)], 0.0)[0].contains("fell behind"));
        assert!(doubts_with(&[("generator_lag_p99_s", 8e-3)], 0.0)[0].contains("fell behind"));
        assert!(
            doubts_with(&[("generator_lag_mean_s", 1e-3), ("latency_mean_s", 1.0)], 0.0).is_empty()
        );
    }

    #[test]
    fn throttling_counts_if_it_lasts_or_delays_the_generator() {
        assert!(doubts_with(&[("throttled_share", 0.2)], 1.0)[0].contains("quota throttled"));
        let brief = ("throttled_share", 0.002);
        assert!(doubts_with(&[brief], 1.0).is_empty());
        assert!(doubts_with(&[brief, ("generator_lag_p99_s", 8e-3)], 1.0)[0].contains("quota"));
    }

    #[test]
    fn a_busy_host_counts_only_if_it_can_slow_the_work() {
        let busy = ("host_interference_share", 0.4);
        assert_eq!(
            doubts_with(&[busy], 1.0),
            ["other programs took 40% of the workers' processors"]
        );
        assert!(doubts_with(&[busy], 0.0).is_empty());
        assert!(doubts_with(&[busy, ("service_mean_s", 0.0)], 1.0).is_empty());
        assert_eq!(doubts_with(&[busy, ("scheduling_delay_mean_s", 1e-3)], 0.0).len(), 1);
        assert!(doubts_with(&[("scheduling_delay_mean_s", 1e-3)], 0.0).is_empty());
    }
}
