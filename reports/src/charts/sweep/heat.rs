//! A figure's value over two keys, in colour.

use plotters::style::{RGBColor, WHITE};
use poolsim_model::results::Row;

use super::{Slice, X_TITLE};
use crate::charts::axis::Axis;
use crate::charts::figure::{Figure, Key, Mark, Name, Panel};
use crate::charts::palette::{INK, NEUTRAL};
use crate::entry::method;
use crate::quantity::{Quantity, lost};
use crate::ranking::flaws;
use crate::sweep::{Survey, THROUGHPUT, spread, status};
use crate::text::shortened;

const MOST_MAPS: usize = 8;
/// Along one side of a map. A key with more values is sampled.
const MOST_SQUARES: usize = 50;
/// From the least value to the greatest, ever darker. They are from the viridis scale.
const SHADES: [RGBColor; 8] = [
    RGBColor(0xfd, 0xe7, 0x25),
    RGBColor(0xa0, 0xda, 0x39),
    RGBColor(0x4a, 0xc1, 0x6d),
    RGBColor(0x1f, 0xa1, 0x87),
    RGBColor(0x27, 0x7f, 0x8e),
    RGBColor(0x36, 0x5c, 0x8d),
    RGBColor(0x46, 0x32, 0x7e),
    RGBColor(0x44, 0x01, 0x54),
];
const WARNING: RGBColor = RGBColor(0xff, 0x45, 0x3a);
/// The room for maps, and the least for a square with two lines of text, in pixels.
const WIDTH: usize = 1560;
const MAP_HEIGHT: usize = 480;
const LABELLED: (usize, usize) = (120, 60);

/// One series on one back end.
struct Map<'a> {
    name: String,
    /// Each with its column and its line, counted from the lower left.
    squares: Vec<((usize, usize), &'a Row)>,
}

/// The two keys, across and up, each with the places of the values that are drawn.
type Sides = [(usize, Vec<usize>); 2];

pub fn figures(survey: &Survey<'_>, middle: &[usize]) -> Vec<Figure> {
    let [across, up, ..] = survey.moving_keys()[..] else { return Vec::new() };
    let slice = Slice { free: vec![across, up], held: middle.to_vec() };
    let sides: Sides = [across, up].map(|key| (key, spread(&survey.keys[key].order, MOST_SQUARES)));
    let mut maps = indexmap::IndexMap::new();
    for cell in survey.cells.iter().filter(|cell| slice.has(cell)) {
        let [Some(x), Some(y)] = sides
            .each_ref()
            .map(|(key, drawn)| drawn.iter().position(|&it| it == cell.places[*key]))
        else {
            continue;
        };
        for row in cell.entry.rows() {
            let how = cell
                .entry
                .simulated
                .map_or(String::new(), |_| format!(", {}", method(row.backend)));
            let map = || Map { name: shortened(&cell.entry.name, 24) + &how, squares: Vec::new() };
            maps.entry((cell.series, row.backend)).or_insert_with(map).squares.push(((x, y), row));
        }
    }
    let held = slice.settings(survey);
    let remarks = [
        (!held.is_empty()).then(|| format!("With {held}.")),
        (maps.len() > MOST_MAPS)
            .then(|| format!("Only {MOST_MAPS} of the {} maps are drawn.", maps.len())),
        (survey.keys[across].order.len() > MOST_SQUARES)
            .then(|| format!("At most {MOST_SQUARES} values of a key are drawn.")),
    ];
    let caption = Vec::from_iter(remarks.into_iter().flatten()).join(" ");
    let mut maps = Vec::from_iter(maps.into_values().take(MOST_MAPS));
    maps.iter_mut().for_each(|map| map.squares.sort_by_key(|&((column, line), _)| (line, column)));
    let has_losses =
        maps.iter().flat_map(|map| &map.squares).any(|it| it.1.counts.lost_share() > 0.0);
    let criterion = survey.ranking.criterion;
    let subjects = [
        (criterion.subject, criterion.title, criterion.metric),
        ("throughput", "Throughput", THROUGHPUT),
        ("lost", "Share lost", "lost_share"),
    ];
    let figure = |&(stem, title, metric): &(&str, &str, &str)| {
        let [across, up] = [across, up].map(|key| &survey.keys[key].name);
        Some(Figure {
            name: format!("sweep-map-{stem}"),
            title: format!("{title} over two keys"),
            caption: format!("Across: {across}. Up: {up}. {caption}"),
            ..figure(survey, &sides, &maps, metric)?
        })
    };
    subjects[..2 + usize::from(has_losses)].iter().filter_map(figure).collect()
}

fn figure(survey: &Survey<'_>, sides: &Sides, maps: &[Map<'_>], metric: &str) -> Option<Figure> {
    let rows = || maps.iter().flat_map(|map| &map.squares).map(|square| square.1);
    let quantity = Quantity::of(metric);
    let edges = edges(rows().filter_map(|row| row.value(metric)))?;
    let columns = maps.len().min(2);
    let is_labelled = WIDTH / columns / sides[0].1.len() >= LABELLED.0
        && MAP_HEIGHT / sides[1].1.len() >= LABELLED.1;
    let [x, y] = sides.each_ref().map(|(key, drawn)| {
        let tick = |(rank, &place): (usize, &usize)| {
            (rank as f64 + 0.5, shortened(&survey.keys[*key].labels[place], 16))
        };
        Axis::labelled(0.0..drawn.len() as f64, drawn.iter().enumerate().map(tick).collect())
    });
    let has_targets = rows().any(|row| !row.checks.is_empty());
    let is_flawed =
        |row: &Row| metric != "lost_share" && (row.counts.lost_share() > 0.0 || flaws(row) > 0);
    let meets = |row: &Row| row.meets_targets() == Some(true);
    let has_dot = |row: &Row| match has_targets {
        true => row.meets_targets() == Some(false),
        false => is_flawed(row),
    };

    let panel = |map: &Map<'_>| {
        let (mut marks, mut labels) = (Vec::new(), Vec::new());
        for &((column, line), row) in &map.squares {
            let (left, low, value) = (column as f64, line as f64, row.value(metric));
            let shade =
                value.map(|value| edges[1..edges.len() - 1].partition_point(|&edge| edge <= value));
            let colour = shade.map_or(NEUTRAL, |shade| SHADES[shade]);
            match marks.last_mut() {
                // One box for like neighbours keeps the SVG small.
                Some(Mark::Box([_, corner], last)) if (*corner, *last) == ((left, low), colour) => {
                    corner.0 += 1.0
                }
                _ => marks.push(Mark::Box([(left, low + 1.0), (left + 1.0, low)], colour)),
            }
            let (x, y) = (left + 0.5, low + 0.5);
            if !is_labelled {
                labels.extend(has_dot(row).then_some(Mark::Dot((x, y), WARNING)));
                continue;
            }
            let ink = if shade.is_some_and(|shade| shade > 3) { WHITE } else { INK };
            let flaw = is_flawed(row).then(|| match row.counts.lost_share() {
                0.0 if row.overloaded => "overload".to_owned(),
                0.0 if flaws(row) == 1 => "memory".to_owned(),
                0.0 => "invalid".to_owned(),
                _ => format!("{} lost", lost(&row.counts)),
            });
            let remark = meets(row).then(|| "meets".to_owned()).or(flaw);
            let lines = crate::quantity::figure(&row.metrics, metric).into_iter().chain(remark);
            labels.push(Mark::Label((x, y), lines.collect(), ink));
        }
        marks.append(&mut labels);
        let title = format!("{}: {}", map.name, status(map.squares.iter().map(|square| square.1)));
        Panel { title: shortened(&title, 56), x_title: X_TITLE, x: x.clone(), y: y.clone(), marks }
    };
    let mut panels = Vec::from_iter(maps.iter().map(panel));
    if panels.len() % columns != 0 {
        let y = Axis::labelled(0.0..1.0, Vec::new());
        panels.push(Panel {
            title: String::new(),
            x_title: X_TITLE,
            x: x.clone(),
            y,
            marks: Vec::new(),
        });
    }
    let mut panels = panels.into_iter();

    let range = |(ends, shade): (&[f64; 2], &RGBColor)| {
        Key::swatch(&quantity.range(*ends).unwrap_or_default(), &[*shade])
    };
    let mut legend = Vec::from_iter(edges.array_windows().zip(&SHADES).map(range));
    legend.extend(
        rows().any(|row| row.value(metric).is_none()).then(|| Key::swatch("no figure", &[NEUTRAL])),
    );
    if !is_labelled && rows().any(has_dot) {
        let name = Name::plain(if has_targets {
            "does not meet the targets"
        } else {
            "lost, overloaded, invalid"
        });
        legend.push(Key { sample: vec![Mark::Dot((0.5, 0.5), WARNING)], name });
    }
    Some(Figure {
        legend,
        x_titles: vec![survey.keys[sides[0].0].name.clone(); columns],
        panels: (0..maps.len().div_ceil(columns))
            .map(|_| panels.by_ref().take(columns).collect())
            .collect(),
        panel_height: MAP_HEIGHT as i32,
        ..Figure::default()
    })
}

/// The limits of the shades, at least two. If the values lie far apart, each shade has about as
/// many different ones, so that a few extremes do not leave one shade for all the rest.
fn edges(values: impl Iterator<Item = f64>) -> Option<Vec<f64>> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    let (&least, &most) = (values.first()?, values.last()?);
    // Differences this small are below the figures' precision.
    if most - least <= 0.005 * most.abs() {
        return Some(vec![least, most]);
    }
    values.dedup();
    if most > 4.0 * least && values.len() > SHADES.len() {
        return Some(spread(&values, SHADES.len() + 1));
    }
    let edge = |step: usize| least + (most - least) * step as f64 / SHADES.len() as f64;
    Some((0..=SHADES.len()).map(edge).collect())
}
