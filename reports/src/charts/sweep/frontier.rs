//! Every point's latency or makespan against its cost, and the points that nothing beats.

use std::collections::HashSet;

use super::{MOST_SERIES, name};
use crate::charts::axis::{Axis, HEADROOM};
use crate::charts::figure::{Figure, Key, Mark, Name, Panel, Stroke};
use crate::charts::palette::{self, NEUTRAL, Symbol};
use crate::charts::targets;
use crate::quantity::Quantity;
use crate::sweep::{Cell, Survey, spread};

/// On one strategy's frontier.
const MOST_SYMBOLS: usize = 12;
/// Dots are drawn at most once in each square of a mesh with this many across and down.
const MESH: (f64, f64) = (180.0, 80.0);

pub fn figure(survey: &Survey<'_>) -> Option<Figure> {
    let ((x_title, cost), criterion) = (survey.cost(), survey.ranking.criterion);
    let at = |cell: &Cell<'_>| cell.value(cost).zip(cell.value(criterion.metric));
    let drawn = || survey.cells.iter().filter(|cell| cell.series < MOST_SERIES);
    drawn().find_map(at)?;
    let limits = |metric: &str| targets::limits(drawn().map(Cell::row), metric);
    let axis = |metric: &str| {
        let values = drawn().filter_map(|it| it.value(metric)).chain(limits(metric));
        Axis::fitting(Quantity::of(metric), values.map(|value| HEADROOM * value), 8)
    };
    let (x, y) = (axis(cost), axis(criterion.metric));
    let ranked = survey.rankable(&survey.cells);
    let fair: HashSet<_> = ranked.iter().map(|cell| (cell.number, cell.series)).collect();

    let (mut marks, mut taken) = (Vec::new(), HashSet::new());
    let unranked = drawn().filter(|cell| !fair.contains(&(cell.number, cell.series)));
    let dots = (ranked.iter().filter(|cell| cell.series < MOST_SERIES))
        .map(|&cell| (cell, palette::colour(cell.entry.strategy)))
        .chain(unranked.clone().map(|cell| (cell, NEUTRAL)));
    for (at, colour) in dots.filter_map(|(cell, colour)| Some((at(cell)?, colour))) {
        let square = ((x.share(at.0) * MESH.0) as u32, (y.share(at.1) * MESH.1) as u32);
        marks.extend(taken.insert(square).then_some(Mark::Dot(at, colour)));
    }
    marks.extend(limits(criterion.metric).into_iter().map(|it| targets::level_line(it, &x)));
    marks.extend(limits(cost).into_iter().map(|it| targets::upright_line(it, &y)));
    marks.reverse();

    let (mut legend, mut tags) = (Vec::new(), Vec::new());
    let moving =
        Vec::from_iter((0..survey.keys.len()).filter(|&key| survey.keys[key].order.len() > 1));
    for (place, series) in survey.series.iter().enumerate().take(MOST_SERIES) {
        let is_second_kind = place > 0 && survey.series[place - 1].strategy == series.strategy;
        let symbol = Symbol { is_hollow: is_second_kind, ..palette::symbol(series.strategy) };
        let frontier = survey.frontier(ranked.iter().copied().filter(|cell| cell.series == place));
        marks.push(Mark::Line(
            frontier.iter().filter_map(|it| at(it)).collect(),
            symbol.colour,
            Stroke::Thin,
        ));
        for cell in spread(&frontier, MOST_SYMBOLS) {
            let keys = survey.keys_of(place).into_iter();
            let values = keys.map(|key| survey.keys[key].labels[cell.places[key]].as_str());
            let tag = Mark::Tag(
                at(cell)?,
                Vec::from_iter(values).join(", "),
                palette::dark(symbol.colour),
            );
            marks.push(Mark::Symbol(at(cell)?, symbol));
            tags.push(tag);
        }
        let rows = Vec::from_iter(drawn().filter(|cell| cell.series == place).map(Cell::row));
        legend.push(Key::line(name(&series.name, &rows), symbol.colour, Stroke::Thin).with(symbol));
    }
    marks.append(&mut tags);
    if unranked.count() > 0 {
        let name = Name::plain("does not cope, or loses more");
        legend.push(Key { sample: vec![Mark::Dot((0.5, 0.5), NEUTRAL)], name });
    }
    legend
        .extend(targets::key(drawn().map(Cell::row), |it| [cost, criterion.metric].contains(&it)));
    let most_lost = ranked.iter().map(|cell| cell.lost()).fold(0.0, f64::max);
    let caption = format!(
        "Lower left is better. A line joins the points of a strategy that none of its others beats in both. \
         Points in colour lose {}{}. Labels give {}, where they matter.{}",
        if most_lost > 0.0 { "up to " } else { "" },
        Quantity::Share.format(most_lost),
        Vec::from_iter(moving.iter().map(|&key| survey.keys[key].name.as_str())).join(", "),
        if survey.varies_workload() { " The points differ in their requests, too." } else { "" },
    );
    let is_measured = drawn().any(|cell| cell.entry.simulated.is_some());
    (!moving.is_empty()).then(|| Figure {
        name: "sweep-frontier".to_owned(),
        title: format!(
            "The frontier of {} against cost{}",
            criterion.subject,
            if is_measured { ", measured" } else { "" }
        ),
        caption,
        legend,
        panels: vec![vec![Panel { title: criterion.title.to_owned(), x_title, x, y, marks }]],
        panel_height: 800,
        ..Figure::default()
    })
}
