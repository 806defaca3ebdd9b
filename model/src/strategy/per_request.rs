//! A new worker for each request.

use super::{Decision, Placement, Strategy, room};
use crate::pool::{PoolState, WorkerId};
use crate::time::Nanos;
use crate::workload::Request;

/// Each request gets a worker of its own, which exits afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PerRequest {
    /// The most workers, those made ahead included. Beyond it, requests queue.
    pub max: Option<u32>,
    /// How many workers are kept created before their requests come. At most `max`.
    pub ahead: u32,
}

impl PerRequest {
    #[inline]
    fn can_start(&self, pool: &PoolState) -> bool {
        room(self.max, pool) > 0 || pool.unclaimed() > 0
    }
}

impl Strategy for PerRequest {
    fn initial_workers(&self) -> u32 {
        self.ahead
    }

    #[inline]
    fn on_arrival(&mut self, _: Nanos, _: &Request, pool: &PoolState) -> Placement {
        if self.can_start(pool) { Placement::Start } else { Placement::Queue }
    }

    #[inline]
    fn keeps(&mut self, _: WorkerId, _: &PoolState) -> bool {
        false
    }

    #[inline]
    fn decide(&mut self, _: Nanos, pool: &PoolState) -> Option<Decision> {
        if pool.queued() > 0 {
            return self.can_start(pool).then_some(Decision::Start(0));
        }
        let missing = self.ahead.saturating_sub(pool.unclaimed()).min(room(self.max, pool));
        (missing > 0).then_some(Decision::Create(missing))
    }
}
