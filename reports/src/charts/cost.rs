//! Latency against what a strategy costs.

use poolsim_model::results::Estimate;
use poolsim_model::scenario::WorkerKind;

use super::axis::Axis;
use super::figure::{Figure, Key, Mark, Name, Panel};
use super::palette::{self, Symbol};
use crate::entry::{Entry, has_both_kinds, status};
use crate::quantity::{Quantity, ROUGH_NOTE};

/// With more entries than this, a name could be taken for a neighbour's, so only the legend has them.
const MOST_TAGGED: usize = 8;

pub fn figure(entries: &[Entry<'_>]) -> Option<Figure> {
    let uses_memory =
        entries.iter().any(|it| it.row.value("memory_mean_bytes").is_some_and(|bytes| bytes > 0.0));
    let (x_title, cost) = match uses_memory {
        true => ("Mean memory", "memory_mean_bytes"),
        false => ("Mean workers", "workers_mean"),
    };
    entries.iter().find(|it| it.row.value(cost).and(it.row.value("latency_mean_s")).is_some())?;
    let has_both_kinds = has_both_kinds(entries);
    let symbol = |entry: &Entry<'_>| Symbol {
        is_hollow: has_both_kinds && entry.row.worker_kind == WorkerKind::Thread,
        ..palette::symbol(entry.strategy)
    };
    let axis = |metric: &str| {
        let estimates = entries.iter().filter_map(|entry| entry.row.metrics.get(metric));
        // With headroom, so that no symbol sits on the edge.
        let values =
            estimates.flat_map(|it| [it.value, it.ci_high.or(it.value).map(|top| 1.05 * top)]);
        Axis::fitting(Quantity::of(metric), values.flatten(), 7)
    };
    let is_rough = |entry: &Entry<'_>, metric| {
        entry.row.metrics.get(metric).is_some_and(|it: &Estimate| it.few_samples)
    };
    let panel = |(title, latency): (&str, &'static str)| {
        let mut marks: Vec<Mark> = Vec::new();
        for entry in entries {
            let estimate =
                |metric: &str| entry.row.metrics.get(metric).copied().unwrap_or_default();
            let (across, up, symbol) = (estimate(cost), estimate(latency), symbol(entry));
            let Some((x, y)) = across.value.zip(up.value) else { continue };
            let level = across.ci_low.zip(across.ci_high).map(|(low, high)| [(low, y), (high, y)]);
            let upright = up.ci_low.zip(up.ci_high).map(|(low, high)| [(x, low), (x, high)]);
            marks.extend(
                level.into_iter().chain(upright).map(|it| Mark::Whisker(it, symbol.colour)),
            );
            marks.push(Mark::Symbol((x, y), symbol));
            marks.extend((entries.len() <= MOST_TAGGED).then(|| Mark::Tag((x, y), tag(entry))));
        }
        let mark = if entries.iter().any(|entry| is_rough(entry, latency)) { "~" } else { "" };
        Panel { title: format!("{mark}{title}"), x_title, x: axis(cost), y: axis(latency), marks }
    };
    let panels = [("Mean latency", "latency_mean_s"), ("p99 latency", "latency_p99_s")];
    let mut caption = "Lower left is better.".to_owned();
    if entries.iter().any(|entry| entry.row.replications > 1) {
        caption += " Error bars are 95% confidence intervals.";
    }
    if entries.iter().any(|entry| is_rough(entry, "latency_p99_s")) {
        caption = format!("{caption} {ROUGH_NOTE}");
    }
    Some(Figure {
        name: "latency-cost".to_owned(),
        title: "Latency against cost".to_owned(),
        caption,
        legend: entries.iter().map(|entry| Key::symbol(Name::of(entry), symbol(entry))).collect(),
        panels: vec![panels.map(panel).into()],
        panel_height: 700,
        ..Figure::default()
    })
}

/// The name, with the status unless there is nothing to hold against the entry.
fn tag(Entry { row, name, .. }: &Entry<'_>) -> String {
    let is_clean = row.counts.lost_share() == 0.0 && row.valid && !row.overloaded;
    if is_clean { name.clone() } else { format!("{name} ({})", status(row)) }
}
