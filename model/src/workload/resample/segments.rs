//! The parts of a trace in which the load is steady, and the pieces that they may be refilled from.

use std::cmp::Reverse;
use std::ops::Range;

use crate::time::Nanos;
use crate::workload::Workload;

/// The most rows in a segment. It bounds the time to find them, and keeps slow changes in place.
const MOST_ROWS: usize = 16_384;
/// The fewest rows in which a change is looked for, and about the fewest in a piece.
const LEAST_ROWS: usize = 8;
/// The most unusual of n independent rows' windows lies about √(2 ln n) standard errors out. A change
/// must lie this many further.
const SIGNIFICANT: f64 = 1.0;
/// The longest of n random gaps is about ln n times their mean. One this much longer ends a segment.
const SILENCE: f64 = 5.0;
/// A gap of this many times the mean or more is long. Even gaps are.
const LONG_GAP: f64 = 0.9;
/// Independent rows have a rescaled range of about 1.25, and hardly ever one below this.
const REGULAR: f64 = 0.5;

/// Divides `rows` at silences, and where the gaps or the work change: the most unusual window is cut out, and each
/// part is then examined again (circular binary segmentation).
pub(crate) fn steady(
    workload: &Workload,
    times: &[Nanos],
    rows: Range<usize>,
) -> Vec<Range<usize>> {
    let parts = rows.len().div_ceil(MOST_ROWS);
    let bound = |part: usize| rows.start + part * rows.len() / parts;
    let mut open = Vec::from_iter((0..parts).rev().map(|part| bound(part)..bound(part + 1)));
    let mut found = Vec::new();
    while let Some(rows) = open.pop() {
        let [gaps, work] = relative(workload, times, &rows);
        let silence = (rows.len() as f64).ln() + SILENCE;
        let after_silences = (rows.start + 1..).zip(&gaps).filter(|(_, gap)| **gap > silence);
        let bounds = [rows.start].into_iter().chain(after_silences.map(|(row, _)| row));
        let bounds = Vec::from_iter(bounds.chain([rows.end]));
        if bounds.len() > 2 {
            open.extend(bounds.array_windows().rev().map(|&[from, to]| from..to));
            continue;
        }
        // Rare huge values would hide a change among the others, so each is squeezed into 0..1.
        let squeezed = |values: Vec<f64>| Sums::of(values.into_iter().map(|it| it / (1.0 + it)));
        let changes = [gaps, work].map(|values| squeezed(values).most_unusual());
        match changes.into_iter().flatten().max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((errors, within))
                if errors > (2.0 * (rows.len() as f64).ln()).sqrt() + SIGNIFICANT =>
            {
                let from = rows.start + within.start;
                // The last row has no gap of its own among them, and goes with the one before it.
                let to = Some(rows.start + within.end).filter(|&to| to + 1 < rows.end);
                let to = to.unwrap_or(rows.end);
                let parts = [to..rows.end, from..to, rows.start..from];
                open.extend(parts.into_iter().filter(|part| !part.is_empty()));
            }
            _ => found.push(rows),
        }
    }
    found
}

/// The bounds of the pieces in the middle of a segment. Each lies after a long gap, so that requests
/// that come together stay together. A regular segment is one piece, apart from its last row.
pub(super) fn pieces(workload: &Workload, times: &[Nanos], rows: &Range<usize>) -> Vec<usize> {
    let [gaps, work] = relative(workload, times, rows);
    let excess = Sums::of(work.iter().zip(&gaps).map(|(work, gap)| work - gap));
    let mut bounds = Vec::new();
    if excess.rescaled_range() > REGULAR {
        // The usual length for a block bootstrap. Longer pieces repeat the trace's chance clusters.
        let size = ((gaps.len() as f64).cbrt() as usize).max(LEAST_ROWS);
        for (number, chunk) in gaps.chunks_exact(size).enumerate() {
            let longest = chunk.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1));
            let longest = longest.filter(|(_, gap)| **gap > LONG_GAP);
            bounds.extend(longest.map(|(at, _)| rows.start + number * size + at + 1));
        }
    }
    if bounds.len() > 1 { bounds } else { vec![rows.start, rows.end - 1] }
}

/// The gap after each of `rows` but the last, and its work, as multiples of their means.
fn relative(workload: &Workload, times: &[Nanos], rows: &Range<usize>) -> [Vec<f64>; 2] {
    let gaps = times[rows.clone()].array_windows().map(|[a, b]| (b - a) as f64).collect();
    let work = (rows.start..rows.end - 1).map(|row| workload.work_of_row(row)).collect();
    [gaps, work].map(|mut values: Vec<f64>| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        values.iter_mut().for_each(|it| *it = if mean > 0.0 { *it / mean } else { 1.0 });
        values
    })
}

/// The running sums of some values' deviations from their mean, in standard deviations. They are
/// all 0 if the values hardly vary.
struct Sums(Vec<f64>);

impl Sums {
    fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let count = values.clone().count() as f64;
        let mean = values.clone().sum::<f64>() / count;
        let deviation = (values.clone().map(|it| (it - mean).powi(2)).sum::<f64>() / count).sqrt();
        let scale = if deviation > 1e-6 { deviation.recip() } else { 0.0 };
        let sums = values.scan(0.0, |sum, value| {
            *sum += (value - mean) * scale;
            Some(*sum)
        });
        Self(std::iter::once(0.0).chain(sums).collect())
    }

    fn count(&self) -> usize {
        self.0.len() - 1
    }

    /// How far the sums wander, against the square root of their number (Hurst's statistic).
    fn rescaled_range(&self) -> f64 {
        let [low, high] = [f64::min, f64::max].map(|pick| self.0.iter().copied().fold(0.0, pick));
        (high - low) / (self.count().max(1) as f64).sqrt()
    }

    /// The window whose mean differs most from that of the other values, and by how many standard
    /// errors. Windows of a few widths are tried, and then each end of the best is moved.
    fn most_unusual(&self) -> Option<(f64, Range<usize>)> {
        let count = self.count();
        let widths = std::iter::successors(Some(LEAST_ROWS), |width| Some(2 * width));
        let coarse = widths.take_while(|&width| width < count).flat_map(|width| {
            (0..=count - width).step_by(width / 4).map(move |from| from..from + width)
        });
        // Of equal windows the last wins. One in the middle halves what is left to divide.
        let mut coarse = Vec::from_iter(coarse);
        coarse.sort_by_key(|window| Reverse(window.start.abs_diff(count / 2)));
        let (_, window) = self.best_of(coarse.into_iter())?;
        let (_, window) = self.best_of((0..window.end).map(|from| from..window.end))?;
        self.best_of((window.start + 1..=count).map(|to| window.start..to))
    }

    fn best_of(&self, windows: impl Iterator<Item = Range<usize>>) -> Option<(f64, Range<usize>)> {
        let count = self.count();
        let errors = |window: Range<usize>| {
            let variance = (window.len() * (count - window.len())) as f64 / count as f64;
            ((self.0[window.end] - self.0[window.start]).abs() / variance.sqrt(), window)
        };
        let proper = windows.filter(|window| (LEAST_ROWS..count).contains(&window.len()));
        proper.map(errors).max_by(|a, b| (a.0 as f32).total_cmp(&(b.0 as f32)))
    }
}
