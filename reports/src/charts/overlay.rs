//! The workers of real servers, drawn over those of their simulations.

use poolsim_model::results::Row;

use super::axis::{Axis, HEADROOM};
use super::figure::{Figure, Key, Mark, Name, Panel, Stroke};
use super::palette::{self, INK};
use super::series::{level, stacked};
use super::{Chart, ChartError, render};
use crate::quantity::Quantity;
use crate::text::plain;

/// A simulated pool, and the workers counted in the real one.
#[derive(Debug, Clone)]
pub struct WorkerCounts<'a> {
    /// The simulation.
    pub simulated: &'a Row,
    /// Times in seconds, each with the workers then.
    pub real: Vec<(f64, f64)>,
}

/// A grid with a column for each of `recordings`, which is a name and the pools that were recorded.
/// It has as many rows as every recording has pools.
pub fn workers_chart(recordings: &[(&str, Vec<WorkerCounts<'_>>)]) -> Result<Chart, ChartError> {
    let colour = palette::pale(palette::colour(0));
    let real = || recordings.iter().flat_map(|(_, pools)| pools).flat_map(|pool| &pool.real);
    let end_s = real().map(|point| point.0).fold(0.0, f64::max);
    let top = HEADROOM * real().map(|point| point.1).fold(0.0, f64::max);
    let panel = |WorkerCounts { simulated, real }: &WorkerCounts<'_>| {
        let run = &simulated.timeline;
        let mut workers = level(&stacked(&[&run.busy, &run.idle, &run.starting]), run.step_s);
        workers.retain(|point| point.0 <= end_s);
        Panel {
            title: plain(&simulated.strategy).into_owned(),
            x_title: "Time",
            x: Axis::linear(Quantity::Seconds, end_s, 10).cut_at(end_s),
            y: Axis::linear(Quantity::Number, top, 4),
            marks: vec![Mark::Area(workers, colour), Mark::Line(real.clone(), INK, Stroke::Thin)],
        }
    };
    let rows = recordings.iter().map(|(_, pools)| pools.len()).min().unwrap_or(0);
    let row = |row: usize| recordings.iter().map(|(_, pools)| panel(&pools[row])).collect();
    let figure = Figure {
        name: "real-workers".to_owned(),
        title: "Workers, real and simulated".to_owned(),
        caption: "Each server and its simulation are given the same requests.".to_owned(),
        legend: vec![
            Key::line(Name::plain("real"), INK, Stroke::Thin),
            Key::swatch("simulated", &[colour]),
        ],
        headings: recordings.iter().map(|(name, _)| Name::plain(&plain(name))).collect(),
        panels: (0..rows).map(row).collect(),
        panel_height: 240,
        ..Figure::default()
    };
    render(&figure, "Real servers", true).map_err(|cause| ChartError { chart: figure.name, cause })
}
