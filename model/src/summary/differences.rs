//! Differences between strategies, paired by replication.

use indexmap::IndexMap;

use super::{Summary, intervals};
use crate::results::{Difference, Metrics, Row};

const COMPARED: [&str; 4] = ["latency_mean_s", "latency_p99_s", "lost_share", "throughput_per_s"];

type Run<'a> = (&'a Row, &'a Summary);

/// Compares each strategy with the first of the same back end and worker kind, and with the best of
/// them. Replications with the same number had the same requests, so most of their noise cancels.
pub fn differences<'a>(rows: impl IntoIterator<Item = (&'a Row, &'a Summary)>) -> Vec<Difference> {
    let runs = Vec::from_iter(rows.into_iter().filter(|(row, _)| !row.ended_early));
    let difference = |&run @ (row, _): &Run<'a>| {
        let is_peer = |(other, _): &Run<'_>| {
            (other.backend, other.worker_kind) == (row.backend, row.worker_kind)
        };
        let peers = Vec::from_iter(runs.iter().copied().filter(is_peer));
        let baseline = peers.first().copied().filter(|(first, _)| !std::ptr::eq(*first, row))?;
        let mut from_best = IndexMap::new();
        for best in lowest(&peers).filter(|_| row.replications > 1) {
            if !std::ptr::eq(best.0, row) && !std::ptr::eq(best.0, baseline.0) {
                from_best.entry(best.0.strategy.clone()).or_insert_with(|| paired(run, best));
            }
        }
        Some(Difference {
            strategy: row.strategy.clone(),
            baseline: baseline.0.strategy.clone(),
            backend: row.backend,
            worker_kind: row.worker_kind,
            point: Default::default(),
            metrics: paired(run, baseline),
            from_best,
        })
    };
    runs.iter().filter_map(difference).collect()
}

/// Of the runs that may be ranked first, the one with the lowest of each figure that ranks them.
fn lowest<'a>(peers: &[Run<'a>]) -> impl Iterator<Item = Run<'a>> {
    let sound = || peers.iter().copied().filter(|(row, _)| row.is_sound());
    let least_lost = sound().map(|(row, _)| row.counts.lost_share()).fold(1.0, f64::min);
    let is_batch = peers.iter().all(|(row, _)| row.is_batch());
    let tail = if is_batch { "makespan_s" } else { "latency_p99_s" };
    [tail, "latency_mean_s"].into_iter().filter_map(move |metric| {
        let may_win = sound().filter(|(row, _)| row.counts.is_lost_within(least_lost));
        let valued = may_win.filter_map(|run| Some((run.0.value(metric)?, run)));
        Some(valued.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
    })
}

/// The figures of one run less those of another.
fn paired((row, summary): Run<'_>, (other_row, other): Run<'_>) -> Metrics {
    let difference = |metric: &str| {
        let pairs = summary.series(metric).into_iter().zip(other.series(metric));
        let gaps: Vec<f64> = pairs.filter_map(|(ours, theirs)| Some(ours? - theirs?)).collect();
        // The value is the difference of the two rows' own, unless those cover other requests.
        let estimate = match row.value(metric).zip(other_row.value(metric)) {
            Some((ours, theirs)) if row.replications == other_row.replications => {
                intervals::around(ours - theirs, gaps.iter().map(|gap| gap - (ours - theirs)))
            }
            _ => intervals::of_mean(&gaps),
        };
        (metric.to_owned(), estimate)
    };
    let has_makespan = row.is_batch() || row.value("makespan_bound_critical_path_s").is_some();
    COMPARED.into_iter().chain(has_makespan.then_some("makespan_s")).map(difference).collect()
}
