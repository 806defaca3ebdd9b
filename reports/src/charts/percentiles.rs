//! Latency by percentile, on an axis of nines.

use std::ops::RangeInclusive;

use poolsim_model::Measure;
use poolsim_model::results::{Check, Row};
use poolsim_model::scenario::WorkerKind;

use super::axis::{Axis, HEADROOM};
use super::figure::{Figure, Key, Mark, Name, Panel, Point, Stroke};
use super::palette::{self, EXACT, INK, MUTED};
use super::targets;
use crate::entry::{Entry, has_both_kinds, workers};
use crate::quantity::Quantity;
use crate::targets::stated;

/// The quickest requests would stretch a logarithmic axis and say little.
const SHOWN: RangeInclusive<f64> = 0.1..=0.999999;
const TICKS: [(f64, &str); 7] = [
    (0.5, "p50"),
    (0.9, "p90"),
    (0.99, "p99"),
    (0.999, "p99.9"),
    (0.9999, "p99.99"),
    (0.99999, "p99.999"),
    (0.999999, "p99.9999"),
];
const EXACT_PERCENTILES: [(f64, &str); 4] = [
    (0.5, "latency_p50_s"),
    (0.9, "latency_p90_s"),
    (0.99, "latency_p99_s"),
    (0.999, "latency_p999_s"),
];

pub fn figure(entries: &[Entry<'_>]) -> Option<Figure> {
    let rows = || entries.iter().flat_map(Entry::rows);
    let end = rows().flat_map(curve).map(|(nines, _)| nines).reduce(f64::max)?.max(1.0);
    let ticks = TICKS.iter().map(|&(share, name)| (nines(share), name.to_owned()));
    let x = Axis::labelled(0.0..end, ticks.filter(|tick| tick.0 <= end + 1e-3).collect());
    let place = |metric: &str| {
        let measure: Measure = metric.strip_suffix("_s")?.parse().ok()?;
        Some(nines(measure.latency_share()?)).filter(|&it| it <= end + 1e-3)
    };
    let limit = |target: &Check| Some((place(&target.metric)?, target.limit));
    let limits = Vec::from_iter(stated(rows()).into_iter().filter_map(limit));
    let points =
        rows().flat_map(|row| [curve(row), exact(row, end)].concat()).chain(limits.clone());
    let y = Axis::fitting(Quantity::Seconds, points.map(|(_, latency)| HEADROOM * latency), 8);

    let kinds = match has_both_kinds(entries) {
        true => vec![Some(WorkerKind::Thread), Some(WorkerKind::Process)],
        false => vec![None],
    };
    let panel = |kind: &Option<WorkerKind>| {
        let shown =
            || entries.iter().filter(|it| kind.is_none_or(|kind| it.row.worker_kind == kind));
        let exact =
            shown().flat_map(|entry| exact(entry.row, end)).map(|at| Mark::Symbol(at, EXACT));
        // A curve that meets the target passes under the corner.
        let corners = limits.iter().map(|&(at, limit)| {
            Mark::Line(vec![(0.0, limit), (at, limit), (at, y.ends()[1])], INK, Stroke::Dashed)
        });
        Panel {
            title: "Latency".to_owned(),
            x_title: "Percentile of completed requests",
            x: x.clone(),
            y: y.clone(),
            marks: corners.chain(shown().flat_map(marks)).chain(exact).collect(),
        }
    };

    let key = |entry: &Entry<'_>| {
        let symbol = palette::symbol(entry.strategy);
        Key::line(Name::of(entry), symbol.colour, Stroke::Solid).with(symbol)
    };
    let mut legend: Vec<Key> = entries.iter().map(key).collect();
    if entries.iter().any(|entry| entry.simulated.is_some()) {
        legend.push(Key::line(Name::plain("measured"), MUTED, Stroke::Solid));
        legend.push(Key::line(Name::plain("simulated"), MUTED, Stroke::Dashed));
    }
    if rows().any(|row| !exact(row, end).is_empty()) {
        legend.push(Key::symbol(Name::plain("exact"), EXACT));
    }
    legend.extend(targets::key(rows(), |metric| place(metric).is_some()));
    Some(Figure {
        name: "latency-percentiles".to_owned(),
        title: "Latency by percentile".to_owned(),
        caption: "A line turns pale where fewer than 10 requests lie beyond it.".to_owned(),
        legend,
        headings: kinds
            .iter()
            .flatten()
            .map(|&kind| Name::plain(&format!("On {}", workers(kind))))
            .collect(),
        panels: vec![kinds.iter().map(panel).collect()],
        panel_height: 700,
        ..Figure::default()
    })
}

fn marks(entry: &Entry<'_>) -> Vec<Mark> {
    let (points, symbol) = (curve(entry.row), palette::symbol(entry.strategy));
    let firm_until = (entry.row.counts.completed as f64 / 10.0).log10() + 1e-6;
    let firm = points.iter().take_while(|point| point.0 <= firm_until).count();
    let rough = points[firm.saturating_sub(1)..].to_vec();
    let mut marks = vec![
        Mark::Line(rough, palette::pale(symbol.colour), Stroke::Solid),
        Mark::Line(points[..firm].to_vec(), symbol.colour, Stroke::Solid),
    ];
    marks.extend(entry.simulated.map(|row| Mark::Line(curve(row), symbol.colour, Stroke::Dashed)));
    // Staggered, so that lines that coincide still show each one's symbol.
    let stride = (points.len() / 4).max(1);
    let spots = points.iter().skip((2 + 3 * entry.strategy) % stride).step_by(stride);
    marks.extend(spots.map(|&at| Mark::Symbol(at, symbol)));
    marks
}

fn curve(row: &Row) -> Vec<Point> {
    let points = row.latency_curve.iter().filter(|[share, _]| SHOWN.contains(share));
    points.map(|&[share, latency]| (nines(share), latency)).collect()
}

/// Theory's percentiles, up to `end` nines.
fn exact(row: &Row, end: f64) -> Vec<Point> {
    let point = |&(share, metric): &(f64, &str)| {
        Some((nines(share), *row.theory.as_ref()?.metrics.get(metric)?))
    };
    EXACT_PERCENTILES.iter().filter_map(point).filter(|point| point.0 <= end + 1e-3).collect()
}

/// 1 for 0.9, 2 for 0.99.
fn nines(share: f64) -> f64 {
    -(1.0 - share).log10()
}
