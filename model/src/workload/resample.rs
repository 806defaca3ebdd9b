//! Other samples of the traffic that a trace recorded. `docs/tuning.md` describes the method.
//!
//! It is a block bootstrap on two levels. The trace is cut into **blocks** where no backlog remains,
//! so a burst stays whole, and each is replaced by a drawn one. Where the load has a trend that is one
//! nearby, so a daily cycle stays in place. A block is made of **segments** of steady load. Each is
//! refilled from short **pieces** of itself, and a burst to a somewhat different length.

mod blocks;
mod segments;

use std::ops::Range;
use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use self::blocks::Backlog;
pub(super) use self::segments::steady;
use super::rows::Rows;
use super::{Arrivals, Workload};
use crate::input::Trace;
use crate::random::Rng;
use crate::time::Nanos;

/// Where the load has a trend, a block is replaced by one at most this many places away.
const BLOCK_REACH: usize = 4;
/// A burst or other segment with this share of the rows can decide p99 by its own luck, and is always
/// refilled. Smaller ones are refilled less often: their luck evens out, and more would add to it.
const DECISIVE_SHARE: f64 = 0.01;
/// A burst's length is multiplied by a lognormal factor, whose deviation is this many standard
/// errors of the mean logarithm of the bursts' sizes,
const STRETCH_ERRORS: f64 = 2.0;
/// and at most this.
const MOST_STRETCH: f64 = 0.5;

/// A trace, divided so that each replication can draw a resample of it.
#[derive(Debug)]
pub struct Resampler {
    pub(crate) trace: Arc<Trace>,
    /// The rows that are resampled. Those before them are the warm-up, which stays as it is.
    rows: Range<usize>,
    /// When the row after the last would arrive.
    end: Nanos,
    blocks: Vec<Vec<Period>>,
    has_trend: bool,
    /// The standard deviation of the logarithm of the factor on a burst's length.
    spread: f64,
}

/// The consecutive segments of one burst, or one other segment.
#[derive(Debug)]
struct Period {
    is_burst: bool,
    segments: Vec<Segment>,
}

#[derive(Debug)]
struct Segment {
    rows: Range<usize>,
    /// The bounds of its pieces. The rows before and after them stay in place, to meet its neighbours.
    bounds: Vec<usize>,
}

impl Resampler {
    /// For the rows from `warmup` on. `None` for a batch job, or if every resample would be the trace.
    pub(crate) fn of(workload: &Workload, warmup: Nanos) -> Option<Self> {
        let Arrivals::Trace(trace) = &workload.arrivals else { return None };
        let times = &trace.arrivals[..workload.trace_rows()];
        let rows = times.partition_point(|&time| time < warmup)..times.len();
        if workload.is_batch() || rows.len() < 2 {
            return None;
        }
        let backlog = Backlog::of(workload, times, rows.clone());
        let (bounds, end) = backlog.cuts();
        let block = |&[from, to]: &[usize; 2]| {
            let mut periods: Vec<Period> = Vec::new();
            for rows in steady(workload, times, from..to) {
                let is_burst = backlog.grows_in(rows.clone());
                // A silence ends a burst, even if another follows.
                let next = rows.start + 1;
                let goes_on =
                    |last: &Period| last.is_burst && backlog.grows_in(last.rows().start..next);
                let segment = Segment { bounds: segments::pieces(workload, times, &rows), rows };
                match periods.last_mut() {
                    Some(last) if is_burst && goes_on(last) => last.segments.push(segment),
                    _ => periods.push(Period { is_burst, segments: vec![segment] }),
                }
            }
            periods
        };
        let blocks = Vec::from_iter(bounds.array_windows().map(block));
        let has_pieces = blocks[0].iter().flat_map(|it| &it.segments).any(|it| it.bounds.len() > 2);
        let spread = spread(blocks.iter().flatten().filter(|it| it.is_burst));
        (blocks.len() > 1 || has_pieces).then(|| Self {
            trace: trace.clone(),
            rows,
            end,
            blocks,
            has_trend: backlog.has_trend,
            spread,
        })
    }

    /// One resample. Each row is in it once on average.
    pub(super) fn draw(&self, rng: &mut Rng) -> Rows<'_> {
        let mut drawn = Drawn {
            resampler: self,
            rows: Rows::first(&self.trace, self.rows.start),
            now: self.trace.arrivals[self.rows.start],
        };
        let count = self.blocks.len();
        for place in 0..count {
            let block = if self.has_trend {
                // Mirrored at both ends, so that the outer blocks are drawn as often as the others.
                let step = rng.random_range(0..=2 * BLOCK_REACH);
                let near = (place + step + (2 * count - 1) * BLOCK_REACH) % (2 * count);
                near.min(2 * count - 1 - near)
            } else {
                rng.random_range(0..count)
            };
            for period in &self.blocks[block] {
                drawn.add_period(period, rng);
            }
        }
        drawn.rows
    }
}

impl Period {
    fn rows(&self) -> Range<usize> {
        self.segments[0].rows.start..self.segments[self.segments.len() - 1].rows.end
    }
}

/// The few bursts of a short trace do not show how long one can be. It is 0 if they are all alike,
/// and falls with their number. Each weighs as the square of its size, as the waiting that it causes does.
fn spread<'a>(bursts: impl Iterator<Item = &'a Period>) -> f64 {
    let sizes = Vec::from_iter(bursts.map(|burst| burst.rows().len() as f64));
    let (total, squares) = sizes.iter().fold((0.0, 0.0), |(a, b), it| (a + it, b + it * it));
    let mean =
        |of: &dyn Fn(f64) -> f64| sizes.iter().map(|&it| it * it / squares * of(it)).sum::<f64>();
    let centre = mean(&f64::ln);
    let variance = mean(&|size| (size.ln() - centre).powi(2));
    (STRETCH_ERRORS * (variance * squares).sqrt() / f64::max(total, 1.0)).min(MOST_STRETCH)
}

/// A resample in the making.
struct Drawn<'a> {
    resampler: &'a Resampler,
    rows: Rows<'a>,
    /// When the next row arrives.
    now: Nanos,
}

impl Drawn<'_> {
    fn add_period(&mut self, period: &Period, rng: &mut Rng) {
        let Resampler { rows: all, spread, .. } = self.resampler;
        let rows = period.rows();
        self.rows.take_connections_from(rows.start);
        if rng.random::<f64>() * DECISIVE_SHARE * all.len() as f64 >= rows.len() as f64 {
            return self.add(rows);
        }
        let factor = match period.is_burst {
            true => (spread * rng.sample::<f64, _>(StandardNormal) - spread * spread / 2.0).exp(),
            false => 1.0,
        };
        for Segment { rows, bounds } in &period.segments {
            let (first, last) = (bounds[0], bounds[bounds.len() - 1]);
            self.add(rows.start..first);
            let mut left = ((last - first) as f64 * factor).round() as usize;
            while left > 0 {
                let piece = rng.random_range(1..bounds.len());
                // A piece ends in a long gap, so it is its start that is cut off.
                let count = left.min(bounds[piece] - bounds[piece - 1]);
                self.add(bounds[piece] - count..bounds[piece]);
                left -= count;
            }
            self.add(last..rows.end);
        }
    }

    /// Each row brings the gap that follows it.
    fn add(&mut self, rows: Range<usize>) {
        let Resampler { trace, rows: all, end, .. } = self.resampler;
        let first = trace.arrivals[rows.start];
        let next = if rows.end == all.end { *end } else { trace.arrivals[rows.end] };
        self.rows.push(rows, self.now as i64 - first as i64);
        self.now += next - first;
    }
}
