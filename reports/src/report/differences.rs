//! Paired differences between strategies.

use std::collections::HashMap;

use indexmap::IndexMap;
use poolsim_model::Results;
use poolsim_model::results::{Difference, Estimate};

use super::latency::margin;
use super::table::Table;
use crate::entry::{Entry, has_both_kinds, workers};
use crate::quantity::{Quantity, lost};
use crate::ranking::{Criterion, MAKESPAN};

const COMPARED: [(&str, &str); 5] = [
    ("makespan", "makespan_s"),
    ("mean latency", "latency_mean_s"),
    ("p99", "latency_p99_s"),
    ("change in\nshare lost", "lost_share"),
    ("throughput", "throughput_per_s"),
];

/// A difference below this, such as half a nanosecond, is a rounding error.
const ROUNDING: f64 = 0.5e-9;

type Line<'a> = (&'a Entry<'a>, &'a Difference);

/// One table for each baseline. A difference with no interval is left out: it adds nothing to the
/// main table.
pub fn tables(results: &Results, entries: &[Entry<'_>]) -> Vec<Table> {
    let places: HashMap<_, usize> = entries
        .iter()
        .enumerate()
        .map(|(place, Entry { row, .. })| ((&row.strategy, row.backend, row.worker_kind), place))
        .collect();
    let mut by_baseline: IndexMap<usize, Vec<Line<'_>>> = IndexMap::new();
    for difference in &results.differences {
        let place = |name| places.get(&(name, difference.backend, difference.worker_kind));
        if let (Some(&own), Some(&baseline)) =
            (place(&difference.strategy), place(&difference.baseline))
            && difference.metrics.values().any(|estimate| is_clear(estimate).is_some())
        {
            by_baseline.entry(baseline).or_default().push((&entries[own], difference));
        }
    }
    let is_job = Criterion::of(entries.iter().map(|entry| entry.row)) == MAKESPAN;
    let of_baseline =
        |(&baseline, lines): (&usize, &Vec<_>)| table(entries, &entries[baseline], lines, is_job);
    by_baseline.iter().map(of_baseline).collect()
}

fn table(all: &[Entry<'_>], baseline: &Entry<'_>, lines: &[Line<'_>], is_job: bool) -> Table {
    let title = format!(
        "Differences from {}, which lost {} (same requests, 95% intervals)",
        baseline.label(),
        lost(&baseline.row.counts)
    );
    let mut table = Table::build(title, lines)
        .name("strategy", |(entry, _)| entry.label())
        .share_lost("lost", |(entry, _)| Some(lost(&entry.row.counts)));
    for (header, metric) in COMPARED {
        // For a batch job, the makespan stands for p99 and throughput.
        let is_telling = |(_, difference): &Line<'_>| match metric {
            "makespan_s" => is_job,
            "latency_p99_s" | "throughput_per_s" if is_job => false,
            "latency_mean_s" | "latency_p99_s" => true,
            _ => difference.metrics.get(metric).and_then(is_clear) == Some(true),
        };
        table = table.if_any(is_telling, |it| it.figures(header, |(_, of)| cell(of, metric)));
    }
    for sentence in on_likeness(baseline, lines, is_job) {
        table = table.note(sentence);
    }
    let kind = baseline.row.worker_kind;
    if !has_both_kinds(all) && all.iter().any(|entry| entry.row.worker_kind != kind) {
        table = table.note(format!("Only strategies on {} are paired with it.", workers(kind)));
    }
    table.finish()
}

/// A sentence for each way in which some strategies cannot be told apart from the baseline.
fn on_likeness(baseline: &Entry<'_>, lines: &[Line<'_>], is_job: bool) -> Vec<String> {
    let mut alike: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for (entry, difference) in lines {
        let all = || difference.metrics.values();
        let is_unclear = |metric| difference.metrics.get(metric).and_then(is_clear) == Some(false);
        let how = match (is_unclear("latency_mean_s"), is_unclear("latency_p99_s")) {
            _ if all().all(|it| is_clear(it) != Some(true) && is_exact(it)) => {
                ": latency, loss and throughput were the same in every replication"
            }
            _ if all().all(|it| is_clear(it) != Some(true)) => {
                ": every difference in latency, loss and throughput is within chance"
            }
            _ if is_job && is_unclear("makespan_s") => " by makespan",
            (true, true) => " by latency",
            (true, false) => " by mean latency",
            (false, true) if !is_job => " by p99",
            _ => continue,
        };
        alike.entry(how).or_default().push(&entry.name);
    }
    let sentence = |(how, names): (&str, Vec<&str>)| {
        format!("{} cannot be told apart from {}{how}.", names.join(" and "), baseline.name)
    };
    alike.into_iter().map(sentence).collect()
}

pub(super) fn cell(difference: &Difference, metric: &str) -> Option<String> {
    let estimate = difference.metrics.get(metric)?;
    if !is_clear(estimate)? {
        return Some(if is_exact(estimate) { "same" } else { "cannot tell" }.to_owned());
    }
    let change = Quantity::of(metric).signed(estimate.value?);
    Some(format!("{change} {}", margin(&difference.metrics, metric)?))
}

/// Whether the interval leaves out 0. `None` without one.
fn is_clear(estimate: &Estimate) -> Option<bool> {
    Some(estimate.ci_low? > ROUNDING || estimate.ci_high? < -ROUNDING)
}

/// Whether every replication gave the same difference.
fn is_exact(estimate: &Estimate) -> bool {
    estimate.ci_high.zip(estimate.ci_low).is_none_or(|(high, low)| high - low <= 2.0 * ROUNDING)
}
