//! Charts of level bars, with one category for each strategy.

use poolsim_model::results::Row;

use super::axis::{Axis, row_centre};
use super::figure::{ERROR_BARS, Figure, Key, Mark, Name, Panel, title};
use super::palette::{self, EXACT, INK, MUTED, Symbol};
use super::targets;
use crate::entry::{Entry, status};
use crate::quantity::{self, Quantity, ROUGH, ROUGH_NOTE, lost};

const COMPARED: [(&str, &str); 3] = [
    ("Throughput", "throughput_per_s"),
    ("Mean latency", "latency_mean_s"),
    ("p99 latency", "latency_p99_s"),
];

/// The most of an axis that a bar's label covers.
const LABEL_SHARE: f64 = 0.45;

/// One figure on a category's line.
pub struct Bar {
    /// On an [`Axis::rows`], as is the thickness.
    pub centre: f64,
    pub thickness: f64,
    pub symbol: Symbol,
    pub value: Option<f64>,
    pub interval: Option<(f64, f64)>,
    pub exact: Option<f64>,
    pub label: String,
}

/// Throughput and latency of each strategy.
pub fn strategies(entries: &[Entry<'_>]) -> Option<Figure> {
    let bars = |metric: &str| {
        let bar = |(place, entry)| Bar::of(place, entry, metric);
        Vec::from_iter(entries.iter().enumerate().map(bar))
    };
    let panels = COMPARED.map(|(name, metric)| (name, metric, bars(metric)));
    let mut figure =
        figure(entries, entries.iter().map(Name::of).collect(), panels.into(), 1, Axis::fitting)?;
    figure.name = "throughput-latency".to_owned();
    figure.title = title("Throughput and latency", entries);
    Some(figure)
}

/// Each measured figure under its simulation.
pub fn against_simulated(entries: &[Entry<'_>]) -> Option<Figure> {
    let pairs: Vec<(&Entry<'_>, &Row)> =
        entries.iter().filter_map(|entry| Some((entry, entry.simulated?))).collect();
    let bars = |metric: &str| {
        let pair = |(place, &(entry, simulated)): (usize, &(&Entry<'_>, &Row))| {
            let mut above = Bar::of(place, &Entry { row: simulated, ..entry.clone() }, metric);
            above.symbol.colour = palette::pale(above.symbol.colour);
            let mut below = Bar::of(place, entry, metric);
            below.label.extend(entry.gap(metric).map(|gap| format!(" ({gap})")));
            [(above, 0.19), (below, -0.19)].map(|(bar, shift)| Bar {
                centre: bar.centre + shift,
                thickness: 0.35,
                exact: None,
                ..bar
            })
        };
        Vec::from_iter(pairs.iter().enumerate().flat_map(pair))
    };
    let name = |&(entry, simulated): &(&Entry<'_>, &Row)| {
        let remark = match (status(entry.row), lost(&simulated.counts)) {
            (measured, simulated) if simulated == lost(&entry.row.counts) => measured,
            (measured, simulated) => format!("{measured} (sim: {simulated})"),
        };
        Name { remark, ..Name::of(entry) }
    };
    let panels = COMPARED[1..].iter().map(|&(name, metric)| (name, metric, bars(metric)));
    let mut figure =
        figure(entries, pairs.iter().map(name).collect(), panels.collect(), 2, Axis::fitting)?;
    figure.name = "simulated-measured".to_owned();
    figure.title = "Simulated against measured".to_owned();
    figure.legend.extend([
        Key::swatch("simulated", &[palette::pale(MUTED)]),
        Key::swatch("measured", &[MUTED]),
    ]);
    figure.caption += " In brackets: how far the measured figure lies above the simulated one.";
    Some(figure)
}

/// A row of panels, each a title, a metric and its bars, with `depth` bars to a category.
/// `scale` makes an axis as [`Axis::fitting`] does. `None` if no bar has a value.
/// The targets of `entries` are drawn as lines.
pub fn figure(
    entries: &[Entry<'_>],
    categories: Vec<Name>,
    panels: Vec<(&str, &str, Vec<Bar>)>,
    depth: i32,
    scale: impl Fn(Quantity, Vec<f64>, u32) -> Axis,
) -> Option<Figure> {
    let any = |test: fn(&Bar) -> bool| panels.iter().flat_map(|panel| &panel.2).any(test);
    if !any(|bar| bar.value.is_some()) {
        return None;
    }
    let captions = [
        any(|bar| bar.interval.is_some()).then_some(ERROR_BARS),
        any(|bar| bar.label.starts_with(ROUGH)).then_some(ROUGH_NOTE),
    ];
    let exact = any(|bar| bar.exact.is_some()).then(|| Key::symbol(Name::plain("exact"), EXACT));
    let (count, rows) = (categories.len(), || entries.iter().map(|entry| entry.row));
    let target = targets::key(rows(), |metric| panels.iter().any(|panel| panel.1 == metric));
    let panel = |(title, metric, bars): &(&str, &str, Vec<Bar>)| {
        let values =
            bars.iter().flat_map(|bar| [bar.value, bar.exact, bar.interval.map(|it| it.1)]);
        let (limits, y) = (targets::limits(rows(), metric), Axis::rows(count));
        let values = values.flatten().chain(targets::room_for(&limits));
        let x = scale(Quantity::of(metric), values.collect(), 5);
        let lines = limits.iter().map(|&limit| targets::upright_line(limit, &y));
        let marks = bars.iter().flat_map(|bar| bar.marks(&x, &limits)).chain(lines).collect();
        Panel { title: (*title).to_owned(), x_title: "", x, y, marks }
    };
    Some(Figure {
        caption: Vec::from_iter(captions.into_iter().flatten()).join(" "),
        legend: exact.into_iter().chain(target).collect(),
        panels: vec![panels.iter().map(panel).collect()],
        panel_height: count as i32 * (720 / count as i32).clamp(52 + 16 * depth, 130),
        categories,
        ..Figure::default()
    })
}

impl Bar {
    /// The entry's value of `metric`, in the category at `place`.
    pub fn of(place: usize, entry: &Entry<'_>, metric: &str) -> Self {
        let row = entry.row;
        Self {
            centre: row_centre(place),
            thickness: 0.6,
            symbol: palette::symbol(entry.strategy),
            value: row.value(metric),
            interval: entry.interval(metric),
            exact: row.theory.as_ref().and_then(|theory| theory.metrics.get(metric).copied()),
            label: quantity::figure(&row.metrics, metric).unwrap_or("none".to_owned()),
        }
    }

    /// A bar's length means nothing on a logarithmic axis, so a symbol stands for it there.
    fn marks(&self, x: &Axis, limits: &[f64]) -> Vec<Mark> {
        let (y, half, is_log) = (self.centre, self.thickness / 2.0, x.is_log);
        let body = self.value.map(|value| match is_log {
            true => Mark::Symbol((value, y), self.symbol),
            false => Mark::Box([(0.0, y - half), (value, y + half)], self.symbol.colour),
        });
        let whisker = self.interval.map(|(low, high)| Mark::Whisker([(low, y), (high, y)], INK));
        let exact = self.exact.map(|exact| Mark::Symbol((exact, y), EXACT));
        let ends = [self.value, self.interval.map(|(_, high)| high), self.exact];
        let end = ends.into_iter().flatten().fold(0.0, f64::max);
        // A target's line would strike the label through.
        let is_near = |limit: &f64| x.share(*limit) - x.share(end) < LABEL_SHARE;
        let start = limits.iter().copied().filter(is_near).fold(end, f64::max);
        let label = Mark::Value((start, y), self.label.clone());
        let layers = if is_log { [whisker, body, exact] } else { [body, whisker, exact] };
        layers.into_iter().flatten().chain([label]).collect()
    }
}
