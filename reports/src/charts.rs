//! The charts. Each is first described as a [`Figure`], which one routine draws as SVG and as PNG.

mod axis;
mod bars;
mod cost;
mod draw;
mod figure;
pub(crate) mod font;
mod makespan;
mod marks;
mod overlay;
mod palette;
mod percentiles;
pub(crate) mod raster;
mod series;
mod stages;
mod sweep;
mod targets;
mod timeline;

pub use overlay::{WorkerCounts, workers_chart};

use plotters::prelude::{IntoDrawingArea, SVGBackend};
use poolsim_model::Results;
use poolsim_model::units::parse_size;
use rayon::prelude::*;

use self::draw::Sheet;
use self::figure::Figure;
use self::raster::Raster;
use crate::entry::entries;
use crate::sweep::Survey;
use crate::text::plain;

/// One chart in both formats.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chart {
    /// The stem of its files, such as `latency-percentiles`. It holds no text from the results.
    pub name: String,
    /// What it shows.
    pub title: String,
    /// A whole SVG document, which can also stand inside HTML.
    pub svg: String,
    /// A PNG file, 1920 pixels wide.
    pub png: Vec<u8>,
}

/// A chart could not be drawn.
#[derive(Debug, thiserror::Error)]
#[error("cannot draw the chart `{chart}`: {cause}")]
pub struct ChartError {
    chart: String,
    cause: Box<dyn std::error::Error + Send + Sync>,
}

/// Whether a chart may have this [name](Chart::name).
pub(crate) fn is_name(name: &str) -> bool {
    const OF_RUN: [&str; 6] = [
        "latency-percentiles",
        "throughput-latency",
        "simulated-measured",
        "makespan",
        "latency-cost",
        "targets",
    ];
    const OF_SWEEP: [&str; 6] =
        ["latency", "throughput", "makespan", "frontier", "lost", "targets"];
    let is_suffix = |word: &&str| {
        ["thread", "process", "sim", "real"].contains(word) || word.parse::<usize>().is_ok()
    };
    match Vec::from_iter(name.split('-'))[..] {
        ["sweep", subject] | ["sweep", "map", subject] => OF_SWEEP.contains(&subject),
        ["stages", number] => is_suffix(&number),
        ["timeline", ref suffixes @ ..] => suffixes.iter().all(is_suffix),
        _ => OF_RUN.contains(&name),
    }
}

/// The charts that apply to `results`, drawn on rayon's current pool.
pub fn charts(results: &Results) -> Result<Vec<Chart>, ChartError> {
    drawn(results, true)
}

/// [`charts`] for a page, which is much quicker: each `png` is left empty.
pub fn svg_charts(results: &Results) -> Result<Vec<Chart>, ChartError> {
    drawn(results, false)
}

fn drawn(results: &Results, with_png: bool) -> Result<Vec<Chart>, ChartError> {
    let figures = Survey::of(results).map_or_else(|| of_run(results), |it| sweep::figures(&it));
    let chart = |figure: Figure| {
        render(&figure, &plain(results.name()), with_png)
            .map_err(|cause| ChartError { chart: figure.name, cause })
    };
    figures.into_par_iter().map(chart).collect()
}

fn of_run(results: &Results) -> Vec<Figure> {
    let mut entries = entries(results);
    let all = entries.len();
    entries.retain(|entry| entry.strategy < palette::DISTINCT);
    // A strategy runs on at most two kinds of worker, unless the file was edited.
    entries.truncate(2 * palette::DISTINCT);

    let mut figures = vec![
        targets::figure(&entries),
        percentiles::figure(&entries),
        bars::strategies(&entries),
        bars::against_simulated(&entries),
        makespan::figure(&entries),
        cost::figure(&entries),
    ];
    figures.extend(stages::figures(&entries).into_iter().map(Some));
    let memory = results.scenario["machine"]["memory"].as_str().and_then(|it| parse_size(it).ok());
    figures.extend(timeline::figures(&entries, memory).into_iter().map(Some));
    let captioned = |mut figure: Figure| {
        if entries.len() < all {
            let shown = entries.len();
            figure.caption += &format!(" Only {shown} of the table's {all} rows are drawn.");
        }
        figure
    };
    figures.into_iter().flatten().map(captioned).collect()
}

fn render(
    figure: &Figure,
    scenario: &str,
    with_png: bool,
) -> Result<Chart, Box<dyn std::error::Error + Send + Sync>> {
    let sheet = Sheet::new(figure, scenario);
    let (width, height) = sheet.size();

    let mut svg = String::new();
    sheet.draw(&SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area())?;
    // The drawing has two units to a screen pixel, because plotters only knows whole ones.
    let size = |scale: u32| format!(r#"width="{}" height="{}""#, width / scale, height / scale);
    // Round joins, as in the PNG, keep noisy lines from growing spikes.
    let svg = svg.replacen(&size(1), &(size(2) + r#" stroke-linejoin="round""#), 1);

    let mut png = Vec::new();
    if with_png {
        let mut pixels = tiny_skia::Pixmap::new(width, height).ok_or("it is too large")?;
        sheet.draw(&Raster(&mut pixels).into_drawing_area())?;
        png = raster::png(&pixels)?;
    }
    Ok(Chart { name: figure.name.clone(), title: figure.title.clone(), svg, png })
}
