//! Makespan, latency and throughput against a varied key.

use poolsim_model::results::{Check, Row};
use poolsim_model::scenario::WorkerKind;

use super::{MOST_SERIES, Slice, X_TITLE, name};
use crate::charts::axis::{Axis, HEADROOM};
use crate::charts::figure::{Figure, Key, Mark, Name, Panel, Point, Stroke};
use crate::charts::palette::{self, EXACT, INK, MUTED, Symbol};
use crate::charts::targets;
use crate::entry::workers;
use crate::quantity::{Quantity, ROUGH, ROUGH_NOTE, extent};
use crate::ranking::{MAKESPAN, MEAN, P99, flaws};
use crate::sweep::{Cell, Survey, THROUGHPUT, spread};
use crate::targets::stated;
use crate::tuning::label;

const LOST: (&str, &str) = ("Share lost, %", "lost_share");
const MOST_COLUMNS: usize = 4;
/// A key with at most this many values has a tick at each.
const MOST_TICKS: usize = 12;
/// On one line.
const MOST_SYMBOLS: usize = 16;

/// A column of panels.
struct Column<'c, 'a> {
    heading: Name,
    key: usize,
    x: Axis,
    /// For each series, its cells and their positions from left to right.
    lines: Vec<Vec<(f64, &'c Cell<'a>)>>,
}

pub fn figures(survey: &Survey<'_>, middle: &[usize]) -> Vec<Figure> {
    let columns = columns(survey, middle);
    let latencies = [MEAN, P99].map(|it| (it.title, it.metric));
    let subjects: [(&str, &[_]); 3] = [
        ("Makespan", &[(MAKESPAN.title, MAKESPAN.metric)]),
        ("Latency", &latencies),
        ("Throughput", &[("Throughput", THROUGHPUT)]),
    ];
    let wanted = subjects.into_iter().skip((survey.ranking.criterion != MAKESPAN).into());
    let mut others = stated(survey.cells.iter().map(Cell::row));
    others.retain(|it| !wanted.clone().flat_map(|(_, drawn)| drawn).any(|own| own.1 == it.metric));
    others.truncate(targets::MOST_PANELS);
    let titles = Vec::from_iter(others.iter().map(|it| match Quantity::of(&it.metric) {
        Quantity::Share => format!("{}, %", label(&it.metric)),
        _ => label(&it.metric),
    }));
    let others = Vec::from_iter(titles.iter().zip(others).map(|(name, it)| (&**name, &*it.metric)));
    let mut figures =
        Vec::from_iter(wanted.map(|(subject, metrics)| figure(survey, &columns, subject, metrics)));
    figures.extend((!others.is_empty()).then(|| figure(survey, &columns, "Targets", &others)));
    figures
}

/// One for each value of a second key that has few, and else one for each key. Threads and
/// processes are kept apart.
fn columns<'c, 'a>(survey: &'c Survey<'a>, middle: &[usize]) -> Vec<Column<'c, 'a>> {
    let is_split = survey.series.windows(2).any(|two| two[0].strategy == two[1].strategy);
    let kinds = if is_split {
        vec![Some(WorkerKind::Thread), Some(WorkerKind::Process)]
    } else {
        vec![None]
    };
    let room = MOST_COLUMNS / kinds.len();
    let along = |key: usize| Slice { free: vec![key], held: middle.to_vec() };
    let slices = match survey.moving_keys()[..] {
        [] => vec![along(0)],
        [first, second] if survey.keys[second].order.len() <= room => {
            let at = |&place: &usize| {
                let mut slice = along(first);
                slice.held[second] = place;
                slice
            };
            survey.keys[second].order.iter().map(at).collect()
        }
        ref keys => keys.iter().take(room).map(|&key| along(key)).collect(),
    };
    let column = |slice: &Slice, kind: Option<WorkerKind>| {
        let key = slice.free[0];
        let (x, positions) = x_axis(&survey.keys[key]);
        let mut lines = vec![Vec::new(); survey.series.len().min(MOST_SERIES)];
        for cell in survey.cells.iter().filter(|cell| cell.series < MOST_SERIES && slice.has(cell))
        {
            if kind.is_none_or(|kind| cell.row().worker_kind == kind) {
                lines[cell.series].push((positions[cell.places[key]], cell));
            }
        }
        lines.iter_mut().for_each(|line| line.sort_by(|a, b| a.0.total_cmp(&b.0)));
        let text = match kind {
            Some(kind) => format!("On {}", workers(kind)),
            None => survey.keys[key].name.clone(),
        };
        let held = slice.settings(survey);
        let remark = if held.is_empty() { held } else { format!("with {held}") };
        Column { heading: Name { text, remark }, key, x, lines }
    };
    slices.iter().flat_map(|slice| kinds.iter().map(move |&kind| column(slice, kind))).collect()
}

impl Column<'_, '_> {
    /// Simulated lines have no symbols that would show through each other.
    fn hides_a_simulation(&self, metric: &str) -> bool {
        let simulated = |cell: &Cell<'_>| cell.entry.simulated?.value(metric);
        let lines = Vec::from_iter(self.lines.iter().filter(|line| !line.is_empty()));
        lines.array_windows().any(|[one, other]| {
            let mut pairs = one.iter().zip(*other).map(|(a, b)| simulated(a.1).zip(simulated(b.1)));
            pairs.all(|pair| pair.is_some_and(|(a, b)| (a - b).abs() <= 0.01 * a))
        })
    }
}

/// The axis of a key, and where each of its values lies on it.
fn x_axis(key: &crate::sweep::Key) -> (Axis, Vec<f64>) {
    let count = key.labels.len();
    let ticks = |at: &[f64]| {
        Vec::from_iter(
            key.order.iter().map(|&it| (at[it], crate::text::shortened(&key.labels[it], 20))),
        )
    };
    let numbers = key.magnitudes.as_ref().and_then(|(numbers, quantity)| {
        Some((
            numbers,
            Axis::around(*quantity, &Vec::from_iter(key.order.iter().map(|&it| numbers[it])))?,
        ))
    });
    match numbers {
        Some((numbers, mut axis)) => {
            if count <= MOST_TICKS {
                axis.ticks = ticks(numbers);
            }
            (axis, numbers.clone())
        }
        None => {
            let mut positions = vec![0.0; count];
            key.order.iter().enumerate().for_each(|(rank, &place)| positions[place] = rank as f64);
            (Axis::labelled(-0.5..count as f64 - 0.5, ticks(&positions)), positions)
        }
    }
}

fn figure(
    survey: &Survey<'_>,
    columns: &[Column<'_, '_>],
    subject: &str,
    metrics: &[(&str, &str)],
) -> Figure {
    let cells = || columns.iter().flat_map(|column| column.lines.iter().flatten()).map(|it| it.1);
    let rows = || cells().flat_map(|cell| cell.entry.rows());
    let mut metrics = metrics.to_vec();
    let has_losses = rows().any(|row| row.counts.lost_share() > 0.0);
    metrics.extend((has_losses && metrics.iter().all(|it| it.1 != LOST.1)).then_some(LOST));
    let any = |holds: &dyn Fn(&Row, &str) -> bool| {
        rows().any(|row| metrics.iter().any(|it| holds(row, it.1)))
    };
    let is_rough =
        |row: &Row, metric: &str| row.metrics.get(metric).is_some_and(|it| it.few_samples);

    let panels = metrics.iter().map(|&(title, metric)| {
        let limits =
            Vec::from_iter(targets::limits(rows(), metric).iter().map(|it| it * scale(metric)));
        let y = y_axis(rows(), metric, &limits);
        let mark = if rows().any(|row| is_rough(row, metric)) { ROUGH } else { "" };
        let panel = |column: &Column<'_, '_>| Panel {
            title: format!("{mark}{title}"),
            x_title: X_TITLE,
            x: column.x.clone(),
            y: y.clone(),
            marks: (limits.iter().map(|&limit| targets::level_line(limit, &column.x)))
                .chain(marks(column, metric))
                .collect(),
        };
        columns.iter().map(panel).collect()
    });

    let mut legend = Vec::new();
    for own in survey.series[..survey.series.len().min(MOST_SERIES)]
        .chunk_by(|a, b| a.strategy == b.strategy)
    {
        let rows = Vec::from_iter(
            cells().filter(|it| it.entry.strategy == own[0].strategy).map(Cell::row),
        );
        let Some(first) = rows.first() else { continue };
        let (name, symbol) = (
            name(&crate::entry::display_name(&first.strategy), &rows),
            palette::symbol(own[0].strategy),
        );
        legend.push(Key::line(name, symbol.colour, Stroke::Solid).with(symbol));
    }
    if cells().any(|cell| cell.entry.simulated.is_some()) {
        legend.push(Key::line(Name::plain("measured"), MUTED, Stroke::Solid));
        legend.push(Key::line(Name::plain("simulated"), MUTED, Stroke::Dashed));
    }
    if any(&|row, metric| exact(row, metric).is_some()) {
        legend.push(Key::line(Name::plain("exact"), INK, Stroke::Thin).with(EXACT));
    }
    legend.extend(targets::key(rows(), |metric| metrics.iter().any(|it| it.1 == metric)));
    let captions = [
        (
            any(&|row, metric| interval(row, metric).is_some()),
            "Bands are 95% confidence intervals.",
        ),
        (
            cells().any(|cell| is_hollow(cell.row())),
            match rows().all(|row| row.checks.is_empty()) {
                true => {
                    "A hollow symbol marks a point that is overloaded, short of memory or invalid."
                }
                false => "A hollow symbol marks a point that does not meet the targets.",
            },
        ),
        (
            columns.iter().any(|it| it.hides_a_simulation(metrics[0].1)),
            "Where simulated lines coincide, only the last shows.",
        ),
        (any(&is_rough), ROUGH_NOTE),
    ];
    let against = match columns.iter().all(|column| column.key == columns[0].key) {
        true => &survey.keys[columns[0].key].name,
        false => "each key",
    };
    Figure {
        name: format!("sweep-{}", subject.to_lowercase()),
        title: format!("{subject} against {against}"),
        caption: Vec::from_iter(captions.into_iter().filter(|it| it.0).map(|it| it.1)).join(" "),
        legend,
        headings: columns
            .iter()
            .filter(|_| columns.len() > 1)
            .map(|it| it.heading.clone())
            .collect(),
        x_titles: columns.iter().map(|column| survey.keys[column.key].name.clone()).collect(),
        panels: panels.collect(),
        panel_height: [700, 420, 330, 280][metrics.len() - 1],
        ..Figure::default()
    }
}

fn y_axis<'a>(rows: impl Iterator<Item = &'a Row>, metric: &str, limits: &[f64]) -> Axis {
    let mut values = Vec::from_iter(targets::room_for(limits));
    for row in rows {
        let own = value(row, metric);
        // A band from very few runs must not flatten the lines.
        let top = interval(row, metric).zip(own).map(|((_, high), own)| high.min(2.0 * own));
        values.extend([own, top, exact(row, metric)].into_iter().flatten().map(|it| HEADROOM * it));
    }
    let most = extent(values.iter().copied()).map_or(0.0, |(_, most)| most);
    match Quantity::of(metric) {
        Quantity::Share => Axis::linear(Quantity::Number, most.min(100.0), 5),
        Quantity::Rate => Axis::linear(Quantity::Rate, most, 7),
        quantity => Axis::fitting(quantity, values, 6),
    }
}

/// Bands lie under all lines, and exact values over them.
fn marks(column: &Column<'_, '_>, metric: &str) -> Vec<Mark> {
    let (mut bands, mut lines, mut exacts) = (Vec::new(), Vec::new(), Vec::new());
    for line in column.lines.iter().filter(|line| !line.is_empty()) {
        let symbol = palette::symbol(line[0].1.entry.strategy);
        let colour = symbol.colour;
        for stretch in stretches(line, |cell| interval(cell.row(), metric)) {
            let (lows, highs) = (
                stretch.iter().map(|&(x, it)| (x, it.0)),
                stretch.iter().map(|&(x, it)| (x, it.1)),
            );
            let outline = Vec::from_iter(lows.chain(highs.rev()));
            bands.push(match outline[..] {
                [low, high] => Mark::Whisker([low, high], colour),
                _ => Mark::Band(outline, colour),
            });
        }
        let drawn = |stroke, colour| move |points: Vec<Point>| Mark::Line(points, colour, stroke);
        let simulated = stretches(line, |cell| value(cell.entry.simulated?, metric));
        lines
            .extend(simulated.iter().filter(|it| it.len() == 1).map(|it| Mark::Dot(it[0], colour)));
        lines.extend(simulated.into_iter().map(drawn(Stroke::Dashed, colour)));
        lines.extend(
            stretches(line, |cell| value(cell.row(), metric))
                .into_iter()
                .map(drawn(Stroke::Solid, colour)),
        );
        lines.extend(spread(line, MOST_SYMBOLS).into_iter().filter_map(|(x, cell)| {
            let look = Symbol { is_hollow: is_hollow(cell.row()), ..symbol };
            Some(Mark::Symbol((x, value(cell.row(), metric)?), look))
        }));
        let theory = stretches(line, |cell| exact(cell.row(), metric));
        exacts.extend(
            spread(&theory.concat(), MOST_SYMBOLS).into_iter().map(|at| Mark::Symbol(at, EXACT)),
        );
        exacts.extend(theory.into_iter().map(drawn(Stroke::Thin, INK)));
    }
    bands.into_iter().chain(lines).chain(exacts).collect()
}

/// The parts of a line along which there is a `figure`. No mark bridges a gap.
fn stretches<T>(
    line: &[(f64, &Cell<'_>)],
    figure: impl Fn(&Cell<'_>) -> Option<T>,
) -> Vec<Vec<(f64, T)>> {
    let parts = line.split(|(_, cell)| figure(cell).is_none()).filter(|part| !part.is_empty());
    parts
        .map(|part| part.iter().filter_map(|(x, cell)| Some((*x, figure(cell)?))).collect())
        .collect()
}

fn is_hollow(row: &Row) -> bool {
    row.meets_targets().map_or(flaws(row) > 0, |meets| !meets)
}

/// Shares are drawn in percent.
fn scale(metric: &str) -> f64 {
    if Quantity::of(metric) == Quantity::Share { 100.0 } else { 1.0 }
}

/// The check whose figure is drawn for `metric`: the row may lack it, and a peak is judged at its worst.
fn judged<'a>(row: &'a Row, metric: &str) -> Option<&'a Check> {
    let check = row.checks.iter().find(|check| !check.implied && check.metric == metric);
    check.filter(|_| ![MEAN.metric, P99.metric, LOST.1].contains(&metric))
}

fn value(row: &Row, metric: &str) -> Option<f64> {
    Some(scale(metric) * judged(row, metric).map_or(row.value(metric), |check| check.value)?)
}

fn interval(row: &Row, metric: &str) -> Option<(f64, f64)> {
    let (low, high) = match judged(row, metric) {
        Some(check) => targets::interval(check)?,
        None => row.metrics.get(metric).and_then(|it| it.ci_low.zip(it.ci_high))?,
    };
    Some((scale(metric) * low, scale(metric) * high))
}

fn exact(row: &Row, metric: &str) -> Option<f64> {
    Some(scale(metric) * row.theory.as_ref()?.metrics.get(metric)?)
}
