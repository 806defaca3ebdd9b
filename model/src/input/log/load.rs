//! Figures that describe a list of requests.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::time::{Nanos, SECOND, seconds};

/// How requests arrive.
#[derive(Debug, Clone, Copy)]
pub struct Traffic {
    /// From the first to the last.
    pub span: Nanos,
    /// Requests a second, over at least one second.
    pub mean_rate: f64,
    /// The most requests in any stretch of one second.
    pub peak_rate: usize,
    /// When that stretch starts.
    pub peak_at: Nanos,
    /// The variance of the count in each second, over its mean. It is 1 for Poisson arrivals.
    pub burstiness: f64,
}

impl Traffic {
    /// The figures of `arrivals`, which are sorted and not empty.
    pub fn of(arrivals: &[Nanos]) -> Self {
        let span = arrivals[arrivals.len() - 1] - arrivals[0];
        let (mut peak_rate, mut peak_at) = (0, 0);
        for (last, &time) in arrivals.iter().enumerate() {
            // A stretch that ends here can beat the record by one request at most.
            let start = arrivals[last - peak_rate];
            if time - start < SECOND {
                (peak_rate, peak_at) = (peak_rate + 1, start);
            }
        }
        let second = |time: &Nanos| (time - arrivals[0]) / SECOND;
        let counts = arrivals.chunk_by(|a, b| second(a) == second(b));
        let squares: f64 = counts.map(|within| (within.len() as f64).powi(2)).sum();
        let requests = arrivals.len() as f64;
        let burstiness = squares / requests - requests / (span / SECOND + 1) as f64;
        Self { span, mean_rate: requests / seconds(span).max(1.0), peak_rate, peak_at, burstiness }
    }
}

/// How long requests take.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "the fields are the usual statistics")]
pub struct DurationFigures {
    pub median: Nanos,
    pub mean: Nanos,
    pub p99: Nanos,
}

impl DurationFigures {
    /// The figures of `durations`, which are not empty. Percentiles are by nearest rank.
    pub fn of(mut durations: Vec<Nanos>) -> Self {
        let count = durations.len();
        let [median, p99] = [50, 99]
            .map(|percent| *durations.select_nth_unstable((count * percent).div_ceil(100) - 1).1);
        let total: u128 = durations.iter().map(|&duration| u128::from(duration)).sum();
        Self { median, mean: (total / durations.len() as u128) as Nanos, p99 }
    }
}

/// How many requests each one finds in progress when it arrives.
#[derive(Debug, Clone)]
pub struct Crowding {
    /// For each request.
    found: Vec<u32>,
    /// How many requests found none, one, and so on.
    counts: Vec<u32>,
}

impl Crowding {
    /// The crowding of sorted `arrivals` that stay for `durations`.
    pub fn of(arrivals: &[Nanos], durations: impl IntoIterator<Item = Nanos>) -> Self {
        let mut ends = BinaryHeap::new();
        let mut counts = Vec::new();
        let found = arrivals.iter().zip(durations).map(|(&arrival, duration)| {
            while ends.peek().is_some_and(|&Reverse(end)| end <= arrival) {
                ends.pop();
            }
            let others = ends.len();
            ends.push(Reverse(arrival + duration));
            if others == counts.len() {
                counts.push(0);
            }
            counts[others] += 1;
            others as u32
        });
        Self { found: found.collect(), counts }
    }

    pub(crate) fn found(&self) -> &[u32] {
        &self.found
    }

    /// Of the requests from number `first` on, the share that found at least `others`.
    pub(crate) fn share_from(&self, first: usize, others: u32) -> f64 {
        let found = &self.found[first..];
        found.iter().filter(|&&found| found >= others).count() as f64 / found.len() as f64
    }

    /// The fewest workers of which one would be free for this `share` of the requests, if no
    /// request ever had to wait.
    pub fn workers_for(&self, share: f64) -> u32 {
        let mut left = (share * self.found.len() as f64).ceil();
        let is_enough = |&count: &u32| {
            left -= f64::from(count);
            left <= 0.0
        };
        self.counts.iter().position(is_enough).map_or(self.counts.len(), |most| most + 1) as u32
    }
}
