//! The limits of `--target`s: as lines in other charts, and as a chart of their own.

use poolsim_model::results::{Check, Row};

use super::axis::{Axis, HEADROOM};
use super::bars::{self, Bar};
use super::figure::{Figure, Key, Mark, Name, Stroke, title};
use super::palette::INK;
use crate::entry::Entry;
use crate::quantity::Quantity;
use crate::targets::{check_of, stated, written};
use crate::text::shortened;
use crate::tuning::label;

/// More would be too narrow to read.
pub const MOST_PANELS: usize = 3;

/// The limits that `rows` have on `metric`.
pub fn limits<'a>(rows: impl IntoIterator<Item = &'a Row>, metric: &str) -> Vec<f64> {
    stated(rows).iter().filter(|target| target.metric == metric).map(|it| it.limit).collect()
}

/// A line across a panel whose x axis is `x`.
pub fn level_line(limit: f64, x: &Axis) -> Mark {
    Mark::Line(x.ends().map(|end| (end, limit)).into(), INK, Stroke::Dashed)
}

/// A line up a panel whose y axis is `y`.
pub fn upright_line(limit: f64, y: &Axis) -> Mark {
    Mark::Line(y.ends().map(|end| (limit, end)).into(), INK, Stroke::Dashed)
}

/// The values that an axis must hold for these limits to show.
pub fn room_for(limits: &[f64]) -> impl Iterator<Item = f64> {
    limits.iter().map(|limit| HEADROOM * limit)
}

/// The legend's item for the lines of those targets whose metric `is_drawn`, if there are any.
pub fn key<'a>(
    rows: impl IntoIterator<Item = &'a Row>,
    is_drawn: impl Fn(&str) -> bool,
) -> Option<Key> {
    let mut targets = stated(rows);
    targets.retain(|target| is_drawn(&target.metric));
    let name = Name { text: "target".to_owned(), remark: shortened(&written(&targets), 80) };
    (!targets.is_empty()).then(|| Key::line(name, INK, Stroke::Dashed))
}

/// The ends of a check's interval, the lower first, if it has one.
pub fn interval(check: &Check) -> Option<(f64, f64)> {
    let (best, worst) = check.best.zip(check.bound).filter(|(best, worst)| best != worst)?;
    Some((best.min(worst), best.max(worst)))
}

/// Each strategy's figures as they were judged, against their limits.
pub fn figure(entries: &[Entry<'_>]) -> Option<Figure> {
    let mut targets = stated(entries.iter().map(|entry| entry.row));
    let all = targets.len();
    targets.truncate(MOST_PANELS);
    let titles = Vec::from_iter(targets.iter().map(|target| label(&target.metric)));
    let bar = |place: usize, entry: &Entry<'_>, target: &Check| {
        let check = check_of(entry.row, target)?;
        let format = |value| Quantity::of(&check.metric).format(value);
        Some(Bar {
            value: check.value,
            interval: interval(check),
            exact: None,
            label: check.value.map_or("none".to_owned(), format),
            ..Bar::of(place, entry, &check.metric)
        })
    };
    let panels = targets.iter().zip(&titles).map(|(target, title)| {
        let bars = entries.iter().enumerate().filter_map(|(place, it)| bar(place, it, target));
        (title.as_str(), target.metric.as_str(), bars.collect())
    });
    let names = entries.iter().map(Name::of).collect();
    let mut figure = bars::figure(entries, names, panels.collect(), 1, Axis::fitting)?;
    figure.name = "targets".to_owned();
    figure.title = title("Against the targets", entries);
    figure.caption += " A target is met if the whole interval keeps to it.";
    if all > MOST_PANELS {
        figure.caption += &format!(" Only {MOST_PANELS} of the {all} targets are drawn.");
    }
    Some(figure)
}
