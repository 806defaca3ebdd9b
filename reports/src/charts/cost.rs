//! Latency against what a strategy costs.

use poolsim_model::scenario::WorkerKind;

use super::axis::{Axis, HEADROOM};
use super::figure::{ERROR_BARS, Figure, Key, Mark, Name, Panel, title};
use super::palette::{self, Symbol};
use super::targets::{self, level_line, upright_line};
use crate::entry::{Entry, has_both_kinds, status};
use crate::quantity::{Quantity, ROUGH, ROUGH_NOTE};
use crate::ranking::{Criterion, MEAN, P99, flaws};

/// With more entries than this, names would crowd the panel, so only the legend has them.
const MOST_TAGGED: usize = 7;

pub fn figure(entries: &[Entry<'_>]) -> Option<Figure> {
    let (x_title, cost) = crate::entry::cost(entries.iter());
    entries.iter().find(|it| it.row.value(cost).and(it.row.value("latency_mean_s")).is_some())?;
    let has_both_kinds = has_both_kinds(entries);
    let symbol = |entry: &Entry<'_>| Symbol {
        is_hollow: has_both_kinds && entry.row.worker_kind == WorkerKind::Thread,
        ..palette::symbol(entry.strategy)
    };
    let is_rough = |metric: &str| {
        entries.iter().filter_map(|entry| entry.row.metrics.get(metric)).any(|it| it.few_samples)
    };
    let rows = || entries.iter().map(|entry| entry.row);
    let panel = |Criterion { title: name, metric: latency, .. }| {
        let is_tagged = entries.len() <= MOST_TAGGED;
        let marks = entries.iter().flat_map(|it| marks(it, [cost, latency], symbol(it), is_tagged));
        let (x, y) = (axis(entries, cost), axis(entries, latency));
        let level = targets::limits(rows(), latency).into_iter().map(|it| level_line(it, &x));
        let upright = targets::limits(rows(), cost).into_iter().map(|it| upright_line(it, &y));
        let marks = level.chain(upright).chain(marks).collect();
        Panel {
            title: format!("{}{name}", if is_rough(latency) { ROUGH } else { "" }),
            x_title,
            x,
            y,
            marks,
        }
    };
    let captions = [
        Some("Lower left is better, at the same share lost."),
        entries
            .iter()
            .any(|entry| entry.interval("latency_mean_s").is_some())
            .then_some(ERROR_BARS),
        is_rough("latency_p99_s").then_some(ROUGH_NOTE),
    ];
    let keys = entries.iter().map(|entry| Key::symbol(Name::of(entry), symbol(entry)));
    let target = targets::key(rows(), |metric| [cost, MEAN.metric, P99.metric].contains(&metric));
    Some(Figure {
        name: "latency-cost".to_owned(),
        title: title("Latency against cost", entries),
        caption: Vec::from_iter(captions.into_iter().flatten()).join(" "),
        legend: keys.chain(target).collect(),
        panels: vec![[MEAN, P99].map(panel).into()],
        panel_height: 700,
        ..Figure::default()
    })
}

fn axis(entries: &[Entry<'_>], metric: &str) -> Axis {
    let values =
        entries.iter().flat_map(|it| [it.row.value(metric), it.interval(metric).map(|it| it.1)]);
    let values = values.flatten().chain(targets::limits(entries.iter().map(|it| it.row), metric));
    Axis::fitting(Quantity::of(metric), values.map(|value| HEADROOM * value), 7)
}

fn marks(
    entry: &Entry<'_>,
    [cost, latency]: [&str; 2],
    symbol: Symbol,
    is_tagged: bool,
) -> Vec<Mark> {
    let Some((x, y)) = entry.row.value(cost).zip(entry.row.value(latency)) else {
        return Vec::new();
    };
    let level = entry.interval(cost).map(|(low, high)| [(low, y), (high, y)]);
    let upright = entry.interval(latency).map(|(low, high)| [(x, low), (x, high)]);
    let whiskers = level.into_iter().chain(upright).map(|ends| Mark::Whisker(ends, symbol.colour));
    let tag = is_tagged.then(|| Mark::Tag((x, y), tag(entry), palette::dark(symbol.colour)));
    whiskers.chain([Mark::Symbol((x, y), symbol)]).chain(tag).collect()
}

/// The name, with the status unless there is nothing to hold against the entry.
fn tag(Entry { row, name, .. }: &Entry<'_>) -> String {
    let is_clean = row.counts.lost_share() == 0.0 && flaws(row) == 0;
    if is_clean { name.clone() } else { format!("{name} ({})", status(row)) }
}
