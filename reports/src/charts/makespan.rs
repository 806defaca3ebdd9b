//! The makespan of a finite job against its lower bounds.

use super::axis::{Axis, row_centre};
use super::bars::{self, Bar};
use super::figure::{Figure, Name, title};
use super::palette::{self, NEUTRAL, Symbol};
use crate::bounds::{self, BOUNDS};
use crate::entry::Entry;
use crate::quantity::{Quantity, extent};

pub fn figure(entries: &[Entry<'_>]) -> Option<Figure> {
    if !entries.iter().any(|entry| bounds::matter(entry.row)) {
        return None;
    }
    let mut categories: Vec<Name> = entries.iter().map(Name::of).collect();
    let makespan = |(place, entry): (usize, &Entry<'_>)| {
        let mut bar = Bar::of(place, entry, "makespan_s");
        bar.label.extend(bounds::ratio(entry.row).map(|ratio| format!(" ({ratio})")));
        bar
    };
    let mut bars: Vec<Bar> = entries.iter().enumerate().map(makespan).collect();
    for (name, metric) in BOUNDS {
        // Strategies with workers of different sizes have different bounds. The least holds for all.
        let values = || entries.iter().filter_map(|it| it.row.value(metric)).filter(|&it| it > 0.0);
        if let Some(((least, _), label)) = extent(values()).zip(Quantity::Seconds.range(values())) {
            bars.push(Bar {
                centre: row_centre(categories.len()),
                thickness: 0.36,
                symbol: Symbol { colour: NEUTRAL, ..palette::symbol(0) },
                value: Some(least),
                interval: None,
                exact: None,
                label,
            });
            categories.push(Name { text: name.to_owned(), remark: "lower bound".to_owned() });
        }
    }
    // A bound that is tiny is of no interest, and no reason for a logarithmic axis.
    let linear = |quantity, values: Vec<f64>, steps| {
        Axis::linear(quantity, values.into_iter().fold(0.0, f64::max), steps)
    };
    let panel = ("Time until the last request ends", "makespan_s", bars);
    let mut figure = bars::figure(entries, categories, vec![panel], 1, linear)?;
    figure.name = "makespan".to_owned();
    figure.title = title("Makespan against its lower bounds", entries);
    figure.caption += " In brackets: the makespan as a multiple of the highest bound.";
    Some(figure)
}
