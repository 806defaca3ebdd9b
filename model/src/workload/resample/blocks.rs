//! Where a trace can be cut without dividing a burst from its backlog.

use std::ops::Range;

use crate::time::{Nanos, SECOND, whole};
use crate::workload::Workload;

/// The trace is divided into this many intervals, and cut at most once in each.
const INTERVALS: u64 = 32;
/// An interval is short beside a day,
const LONGEST_INTERVAL: Nanos = 600 * SECOND;
/// and at least this many times the mean work and the mean gap between arrivals.
const SHORTEST_INTERVAL: f64 = 8.0;
/// The server has this many times the capacity that the local mean load needs,
const CAPACITY: f64 = 1.25;
/// which is taken over this many intervals on each side.
const LOAD_REACH: usize = 8;

/// The backlog of a single server with little capacity to spare. Where that is idle, so is any pool
/// that copes with the trace.
pub(super) struct Backlog<'a> {
    workload: &'a Workload,
    times: &'a [Nanos],
    rows: Range<usize>,
    interval: Nanos,
    /// For each interval, in workers.
    capacities: Vec<f64>,
    /// Whether the load of an interval tells something of the next one's, as in a daily cycle.
    pub has_trend: bool,
}

impl<'a> Backlog<'a> {
    /// `rows` are not empty.
    pub fn of(workload: &'a Workload, times: &'a [Nanos], rows: Range<usize>) -> Self {
        let span = times[rows.end - 1] - times[rows.start];
        let unit = workload.mean_work().max(span as f64 / rows.len() as f64);
        let wanted = (span / INTERVALS).min(LONGEST_INTERVAL).max(whole(SHORTEST_INTERVAL * unit));
        let count = (span / wanted.max(1)).max(1) as usize;
        let interval = span / count as u64 + 1;
        let mut backlog =
            Self { workload, times, rows, interval, capacities: Vec::new(), has_trend: false };

        let mut work = vec![0.0; count];
        backlog.rows.clone().for_each(|row| work[backlog.interval_of(row)] += backlog.work(row));
        let capacity = |at: usize| {
            let around = &work[at.saturating_sub(LOAD_REACH)..count.min(at + LOAD_REACH + 1)];
            CAPACITY * around.iter().sum::<f64>() / (around.len() as f64 * interval as f64)
        };
        backlog.capacities = (0..count).map(capacity).collect();
        backlog.has_trend = is_correlated(&work);
        backlog
    }

    /// The bounds of the blocks: the first row, the row that ends the longest idle period of each
    /// interval that has one, and the end of the rows. Also when a row after the last would arrive.
    pub fn cuts(&self) -> (Vec<usize>, Nanos) {
        let (times, rows) = (self.times, self.rows.clone());
        let mut longest_idle: Vec<(Nanos, usize)> = vec![(0, 0); self.capacities.len()];
        let mut busy_until = times[rows.start];
        for row in rows.clone() {
            let (interval, idle) = (self.interval_of(row), times[row].saturating_sub(busy_until));
            if idle > longest_idle[interval].0 {
                longest_idle[interval] = (idle, row);
            }
            busy_until = busy_until.max(times[row]) + whole(self.service(row)).max(1);
        }
        let cuts = longest_idle.into_iter().filter(|&(idle, _)| idle > 0).map(|(_, row)| row);
        let cuts = Vec::from_iter(cuts);
        // The silence after the last row is not recorded. That before the last cut stands in for it.
        let silence = cuts.last().map_or(0, |&row| times[row] - times[row - 1]);
        let end = busy_until.max(times[rows.end - 1] + silence);
        ([&[rows.start], &cuts[..], &[rows.end]].concat(), end)
    }

    /// Whether `rows` bring work faster than the server does it.
    pub fn grows_in(&self, rows: Range<usize>) -> bool {
        let span = self.times[rows.end - 1] - self.times[rows.start];
        (rows.start..rows.end - 1).map(|row| self.service(row)).sum::<f64>() > span as f64
    }

    fn interval_of(&self, row: usize) -> usize {
        ((self.times[row] - self.times[self.rows.start]) / self.interval) as usize
    }

    /// Positive, so that rows without work still count.
    fn work(&self, row: usize) -> f64 {
        self.workload.work_of_row(row).max(1.0)
    }

    fn service(&self, row: usize) -> f64 {
        self.work(row) / self.capacities[self.interval_of(row)]
    }
}

/// Whether the correlation of each value with the next is above three times its standard error.
fn is_correlated(values: &[f64]) -> bool {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let products: f64 = values.array_windows().map(|[a, b]| (a - mean) * (b - mean)).sum();
    products * count.sqrt() > 3.0 * values.iter().map(|it| (it - mean).powi(2)).sum::<f64>()
}
