//! The outcomes of a set of requests.

use super::Outcome;
use super::durations::{BATCH, Durations};
use crate::results::Counts;
use crate::time::Nanos;

/// Completions are set aside and counted in batches, which takes them out of the event loop. So the
/// histograms are whole only after [`Self::balance`].
#[derive(Clone)]
pub(crate) struct Tally {
    pub counts: Counts,
    pub latency: Durations,
    pub wait: Durations,
    /// The completed requests that had to wait for a worker. The summary counts them from `wait`.
    pub queued: u64,
    latencies: [Nanos; BATCH],
    waits: [Nanos; BATCH],
    pending: usize,
}

impl Default for Tally {
    fn default() -> Self {
        let (counts, latency, wait) = Default::default();
        Self {
            counts,
            latency,
            wait,
            queued: 0,
            latencies: [0; BATCH],
            waits: [0; BATCH],
            pending: 0,
        }
    }
}

impl Tally {
    pub fn merge(&mut self, other: &Self) {
        self.counts += other.counts;
        self.latency.merge(&other.latency);
        self.wait.merge(&other.wait);
        self.queued += other.queued;
    }

    #[inline(always)]
    pub(super) fn time(&mut self, arrival: Nanos, start: Nanos, finish: Nanos) {
        let place = self.pending % BATCH;
        (self.latencies[place], self.waits[place]) = (finish - arrival, start - arrival);
        self.pending = place + 1;
        if place == BATCH - 1 {
            std::hint::cold_path();
            self.flush();
        }
    }

    pub(super) fn lose(&mut self, outcome: Outcome) {
        *match outcome {
            Outcome::Rejected => &mut self.counts.rejected,
            Outcome::TimedOut => &mut self.counts.timed_out,
            _ => &mut self.counts.failed,
        } += 1;
    }

    /// In nanoseconds, at any point of the run.
    pub(super) fn mean_latency(&self) -> Option<f64> {
        let counted = self.latency.mean().unwrap_or(0.0) * self.counts.completed as f64;
        let pending: f64 =
            self.latencies[..self.pending].iter().map(|&latency| latency as f64).sum();
        let count = self.counts.completed + self.pending as u64;
        (count > 0).then(|| (counted + pending) / count as f64)
    }

    /// Counts what has no outcome as unfinished.
    pub(super) fn balance(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        self.latencies[..pending].iter().for_each(|&latency| self.latency.record(latency));
        self.waits[..pending].iter().for_each(|&wait| self.wait.record(wait));
        let counts = &mut self.counts;
        counts.completed += pending as u64;
        counts.unfinished =
            counts.arrived - counts.completed - counts.rejected - counts.timed_out - counts.failed;
    }

    #[inline(never)]
    fn flush(&mut self) {
        self.pending = 0;
        self.latency.record_all(&self.latencies);
        self.wait.record_all(&self.waits);
        self.counts.completed += BATCH as u64;
    }
}
