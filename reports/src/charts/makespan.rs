//! The makespan of a finite job against its lower bounds.

use super::axis::row_centre;
use super::bars::{self, Bar};
use super::figure::{Figure, Name};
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
    let mut figure = bars::figure(
        categories,
        vec![("Time until the last request ends", "makespan_s", bars)],
        1,
    )?;
    figure.name = "makespan".to_owned();
    figure.title = "Makespan against its lower bounds".to_owned();
    figure.caption += " In brackets: the makespan as a multiple of the highest bound.";
    Some(figure)
}
