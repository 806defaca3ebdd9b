//! Other samples of the traffic that a trace recorded, by a local block bootstrap (Paparoditis and
//! Politis, 2002).
//!
//! The trace is cut into blocks where no backlog remains, so a burst stays whole. A resample
//! replaces each block with one drawn from those near it, so a daily cycle stays in place.

use std::ops::Range;
use std::sync::Arc;

use rand::RngExt;

use super::Workload;
use super::rows::{Rows, Run};
use crate::input::Trace;
use crate::random::Rng;
use crate::time::{Nanos, SECOND, seconds, whole};

/// The trace is divided into this many intervals, and cut at most once in each.
const INTERVALS: u64 = 32;
/// An interval is short beside a day,
const LONGEST_INTERVAL: Nanos = 600 * SECOND;
/// and at least this many times the mean work and the mean gap between arrivals.
const SHORTEST_INTERVAL: f64 = 8.0;
/// A cut needs an empty queue at a server with this many times the capacity of the local mean load,
const CAPACITY: f64 = 1.25;
/// which is taken over this many intervals on each side.
const LOAD_REACH: usize = 8;
/// A block is replaced by one at most this many places away.
const BLOCK_REACH: usize = 4;

/// A trace in blocks, from which each replication draws a resample.
#[derive(Debug)]
pub struct Blocks {
    pub(crate) trace: Arc<Trace>,
    /// Two or more. The rows before the first are the warm-up, which stays as it is.
    blocks: Vec<Block>,
}

#[derive(Debug)]
struct Block {
    rows: Range<usize>,
    /// From its first arrival to that of the block that follows.
    length: Nanos,
}

impl Blocks {
    /// The blocks of the rows from `warmup` on, unless they are a batch job or cannot be cut.
    pub(crate) fn of(workload: &Workload, warmup: Nanos) -> Option<Self> {
        let super::Arrivals::Trace(trace) = &workload.arrivals else { return None };
        let times = &trace.arrivals[..workload.trace_rows()];
        let rows = times.partition_point(|&time| time < warmup)..times.len();
        if workload.is_batch() || rows.is_empty() {
            return None;
        }
        let (cuts, drained) = cuts(workload, trace, rows.clone());
        // The silence after the last row is not recorded. That before the last cut stands in for it.
        let last_cut = *cuts.last()?;
        let end = drained.max(times[rows.end - 1] + times[last_cut] - times[last_cut - 1]);
        let bounds = [&[rows.start], &cuts[..], &[rows.end]].concat();
        let block = |&[from, to]: &[usize; 2]| Block {
            rows: from..to,
            length: times.get(to).unwrap_or(&end) - times[from],
        };
        Some(Self { trace: trace.clone(), blocks: bounds.array_windows().map(block).collect() })
    }

    /// Requests a second, over all blocks.
    pub(super) fn rate(&self) -> f64 {
        let rows: usize = self.blocks.iter().map(|block| block.rows.len()).sum();
        rows as f64 / seconds(self.blocks.iter().map(|block| block.length).sum())
    }

    /// One resample. Each block is in it once on average.
    pub(super) fn draw(&self, rng: &mut Rng) -> Rows<'_> {
        let (count, first) = (self.blocks.len(), self.blocks[0].rows.start);
        let mut rows = Rows::first(&self.trace, first);
        let mut start = self.trace.arrivals[first];
        for place in 0..count {
            // Mirrored at both ends, so that the outer blocks are drawn as often as the others.
            let step = rng.random_range(0..=2 * BLOCK_REACH);
            let near = (place + step + (2 * count - 1) * BLOCK_REACH) % (2 * count);
            let block = &self.blocks[near.min(2 * count - 1 - near)];
            let shift = start as i64 - self.trace.arrivals[block.rows.start] as i64;
            rows.push(Run { rows: block.rows.clone(), shift });
            start += block.length;
        }
        rows
    }
}

/// For each interval in which a single server of [`CAPACITY`] is ever idle, the row that ends its
/// longest idle period. Also when that server is done.
fn cuts(workload: &Workload, trace: &Trace, rows: Range<usize>) -> (Vec<usize>, Nanos) {
    let times = &trace.arrivals;
    let (start, span) = (times[rows.start], times[rows.end - 1] - times[rows.start]);
    let shortest = SHORTEST_INTERVAL * workload.mean_work().max(span as f64 / rows.len() as f64);
    let longest = (span / INTERVALS).min(LONGEST_INTERVAL).max(whole(shortest)).max(1);
    let count = (span / longest).max(1) as usize;
    let length = span / count as u64 + 1;
    let interval_of = |row: usize| ((times[row] - start) / length) as usize;

    let columns = [
        (&trace.cpu, workload.mean(|class| class.cpu.mean())),
        (&trace.io, workload.mean(|class| class.io.mean())),
    ];
    let work = |row: usize| {
        let parts = columns.map(|(column, mean)| column.as_ref().map_or(mean, |it| it[row] as f64));
        (parts[0] + parts[1]).max(1.0)
    };
    let mut totals = vec![0.0; count];
    rows.clone().for_each(|row| totals[interval_of(row)] += work(row));
    let capacity = |interval: usize| {
        let around = interval.saturating_sub(LOAD_REACH)..count.min(interval + LOAD_REACH + 1);
        CAPACITY * totals[around.clone()].iter().sum::<f64>()
            / (around.len() as f64 * length as f64)
    };
    let capacities = Vec::from_iter((0..count).map(capacity));

    let mut longest_idle: Vec<(Nanos, usize)> = vec![(0, 0); count];
    let mut busy_until = start;
    for row in rows {
        let (interval, idle) = (interval_of(row), times[row].saturating_sub(busy_until));
        if idle > longest_idle[interval].0 {
            longest_idle[interval] = (idle, row);
        }
        busy_until = busy_until.max(times[row]) + whole(work(row) / capacities[interval]).max(1);
    }
    let cuts = longest_idle.into_iter().filter(|&(idle, _)| idle > 0).map(|(_, row)| row);
    (cuts.collect(), busy_until)
}
