//! The stages of a layout on one time axis: a row for each, with its workers and its queue.

use poolsim_model::results::{Backend, Row, StageRow};

use super::axis::{Axis, HEADROOM};
use super::figure::{Figure, Key, Mark, Name, Panel};
use super::palette::{self, MUTED, NEUTRAL, YELLOW};
use super::series::{level, stacked};
use crate::entry::{Entry, display_name, method};
use crate::quantity::Quantity;

/// Only the first entries get this chart, and only their first stages.
const MOST_ENTRIES: usize = 6;
const MOST_STAGES: usize = 12;
/// Levels are averaged over about this part of the run, as those of single steps are mostly noise.
const SMOOTHING: usize = 150;

/// The marks of one measure of a stage, given the length of a step.
type Draw<'a> = &'a dyn Fn(&StageRow, f64) -> Vec<Mark>;

pub fn figures(entries: &[Entry<'_>]) -> Vec<Figure> {
    let shown = entries.iter().filter(|entry| !entry.row.stages.is_empty()).take(MOST_ENTRIES);
    shown.zip(1..).filter_map(|(entry, number)| figure(entry, number)).collect()
}

fn figure(entry: &Entry<'_>, number: usize) -> Option<Figure> {
    let rows: Vec<&Row> = entry.rows().collect();
    let end_s = rows
        .iter()
        .map(|row| row.timeline.step_s * row.timeline.busy.len() as f64)
        .fold(0.0, f64::max);
    let stages = rows.iter().map(|row| row.stages.len()).min()?.min(MOST_STAGES);
    if end_s <= 0.0 || stages == 0 {
        return None;
    }
    let x = Axis::linear(Quantity::Seconds, end_s, 12 / rows.len() as u32).cut_at(end_s);
    let [busy, blocked] = [0, 1].map(palette::colour);
    let workers = |stage: &StageRow, step_s: f64| {
        let run = &stage.timeline;
        let layers = [&run.busy[..], &run.blocked, &run.starved, &run.starting];
        let colours = [busy, blocked, NEUTRAL, YELLOW];
        Vec::from_iter(
            (0..4)
                .rev()
                .map(|top| Mark::Area(smooth(&stacked(&layers[..=top]), step_s), colours[top])),
        )
    };
    let queue = |stage: &StageRow, step_s: f64| {
        vec![Mark::Area(smooth(&stage.timeline.queue, step_s), MUTED)]
    };
    let panels_of = |place: usize| {
        let draws: [(&str, Draw<'_>); 2] = [("workers", &workers), ("queue", &queue)];
        let of_measure = |(measure, draw): (&str, Draw<'_>)| {
            let all: Vec<_> =
                rows.iter().map(|row| draw(&row.stages[place], row.timeline.step_s)).collect();
            let top = all
                .iter()
                .flatten()
                .flat_map(Mark::points)
                .map(|point| point.1)
                .fold(0.0, f64::max);
            let top = if measure == "queue" { HEADROOM * top } else { 0.999 * top };
            let panel = |(marks, row): (Vec<Mark>, &&Row)| {
                let name = &row.stages[place].stage;
                let mark = if measure == "workers" && row.bottleneck.as_ref() == Some(name) {
                    " (bottleneck)"
                } else {
                    ""
                };
                let title = format!("{}: {measure}{mark}", display_name(name));
                Panel {
                    title,
                    x_title: "Time",
                    x: x.clone(),
                    y: Axis::linear(Quantity::Number, top.max(1.0), 3),
                    marks,
                }
            };
            Vec::from_iter(all.into_iter().zip(&rows).map(panel))
        };
        draws.into_iter().flat_map(of_measure).collect()
    };
    let heading = |measure: &str, row: &Row| match rows.len() {
        1 => Name::plain(measure),
        _ => Name::plain(&format!("{measure}, {}", method(row.backend))),
    };
    let is_only_measured = rows.iter().all(|row| row.backend == Backend::Real);
    let mut legend = vec![
        Key::swatch("busy", &[busy]),
        Key::swatch("blocked by the next stage", &[blocked]),
        Key::swatch("starved of work", &[NEUTRAL]),
    ];
    let starts = |stage: &StageRow| stage.timeline.starting.iter().any(|&level| level > 0.0);
    legend.extend(
        rows.iter()
            .any(|row| row.stages.iter().any(starts))
            .then(|| Key::swatch("starting", &[YELLOW])),
    );
    let mut caption =
        "The first run. Work flows from top to bottom; what waits for a stage is on its right."
            .to_owned();
    if stages < entry.row.stages.len() {
        caption += &format!(" Only the first {stages} rows are drawn.");
    }
    Some(Figure {
        name: format!("stages-{number}"),
        title: format!(
            "Stages of {}{}",
            entry.label(),
            if is_only_measured { ", measured" } else { "" }
        ),
        caption,
        legend,
        headings: ["Workers", "Queue"]
            .iter()
            .flat_map(|measure| rows.iter().map(|row| heading(measure, row)))
            .collect(),
        panels: (0..stages).map(panels_of).collect(),
        panel_height: (720 / stages as i32).clamp(120, 300),
        ..Figure::default()
    })
}

fn smooth(values: &[f32], step_s: f64) -> Vec<(f64, f64)> {
    let width = values.len().div_ceil(SMOOTHING).max(1);
    let means: Vec<f32> =
        values.chunks(width).map(|steps| steps.iter().sum::<f32>() / steps.len() as f32).collect();
    let mut points = level(&means, step_s * width as f64);
    points.iter_mut().for_each(|point| point.0 = point.0.min(values.len() as f64 * step_s));
    points
}
