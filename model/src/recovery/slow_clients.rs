//! Requests whose logged end came long after their worker was free: nginx had the whole answer, and
//! the client was slow to take it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::replay::Replayer;
use super::{Timings, Unanswered, total};
use crate::input::Trace;
use crate::scenario::Scenario;
use crate::time::Nanos;

/// Only the longest hundredth of the requests can be such,
const ONE_IN: usize = 100;
/// if they also took this many times the mean work.
const LEAST_RATIO: Nanos = 5;
/// One that hides behind a longer one is found in the next round.
const ROUNDS: usize = 4;

/// If the pool fits the log once a few very long requests have the mean work, the timings with those
/// cut short. Each of them held a worker in the replay when some other request must have had it.
pub(super) fn cut_short(trace: &Arc<Trace>, timings: &Timings, pool: &Scenario) -> Option<Timings> {
    let mut cut: Option<Timings> = None;
    for _ in 0..=ROUNDS {
        let timings = cut.as_ref().unwrap_or(timings);
        let replayer = Replayer::new(trace, timings, Some(pool));
        let waits = replayer.waits(replayer.stated(), 0);
        let estimate = replayer.estimate(&waits);
        if estimate.impossible.is_empty() {
            return cut;
        }
        let (work, end) =
            (estimate.work, |row: usize| trace.arrivals[row] + timings.latencies[row]);
        let mean = (total(&work) / work.len() as f64) as Nanos;
        let mut longest =
            Vec::from_iter((0..work.len()).filter(|&row| work[row] > LEAST_RATIO * mean));
        longest.sort_unstable_by_key(|&row| std::cmp::Reverse(work[row]));
        longest.truncate(work.len().div_ceil(ONE_IN));

        // The ends of the requests that came too early, and that no longer request is blamed for yet.
        let early = waits.iter().filter(|&&(row, wait)| timings.contradicts(row as usize, wait));
        let mut early = BTreeSet::from_iter(early.map(|&(row, _)| end(row as usize)));
        longest
            .retain(|&row| early.extract_if(end(row) - work[row]..end(row), |_| true).count() > 0);
        if longest.is_empty() {
            return None;
        }
        let mut next = timings.clone();
        for row in longest {
            next.latencies[row] -= work[row] - mean;
            next.unanswered.push((row as u32, Unanswered::Abandoned));
        }
        next.unanswered.sort_unstable_by_key(|&(row, _)| row);
        cut = Some(next);
    }
    None
}
