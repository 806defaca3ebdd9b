//! A pool that keeps its spare workers between two marks.

use super::explanation::at_max;
use super::{Act, Decision, Dial, Strategy, room};
use crate::pool::PoolState;
use crate::time::Nanos;

/// Grows in batches when spare workers fall below `low`; shrinks when idle ones exceed `high`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Watermark {
    /// Spare workers are the idle and the starting, less the queued requests.
    pub low: u32,
    /// At least `low + batch`, or the pool would retire the workers it has just created.
    pub high: u32,
    /// At least 1.
    pub batch: u32,
    /// The most workers.
    pub max: Option<u32>,
}

impl Watermark {
    /// The fewest workers, in whole batches, that are more than `gap`.
    fn batches_past(&self, gap: u32) -> u32 {
        (gap / self.batch + 1) * self.batch
    }
}

impl Strategy for Watermark {
    fn initial_workers(&self) -> u32 {
        self.batches_past(self.low).min(self.max.unwrap_or(u32::MAX))
    }

    #[inline]
    fn decide(&mut self, _: Nanos, pool: &PoolState) -> Option<Decision> {
        let available = pool.workers() - pool.busy();
        let wanted = self.low + pool.queued() as u32;
        if available < wanted && room(self.max, pool) > 0 {
            Some(Decision::Create(self.batches_past(wanted - available).min(room(self.max, pool))))
        } else if pool.idle() > self.high {
            Some(Decision::RetireIdle(self.batches_past(pool.idle() - self.high)))
        } else {
            None
        }
    }

    fn explain(&self, act: Act, pool: &PoolState) -> Option<String> {
        match act {
            Act::Decide(Decision::Create(_)) => {
                Some(format!("spare {} < low {}", spare(pool), self.low))
            }
            Act::Decide(_) => Some(format!("idle {} > high {}", pool.idle(), self.high)),
            _ => at_max(act, self.max, pool),
        }
    }

    fn dials(&self, pool: &PoolState) -> Vec<Dial> {
        vec![
            Dial::count("spare", spare(pool)).mark("low", self.low),
            Dial::count("idle", pool.idle()).mark("high", self.high),
        ]
    }
}

fn spare(pool: &PoolState) -> i64 {
    i64::from(pool.workers() - pool.busy()) - pool.queued() as i64
}
