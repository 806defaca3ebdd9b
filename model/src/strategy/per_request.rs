//! A new worker for each request.

use super::explanation::at_max;
use super::{Act, Decision, Dial, Placement, Strategy, room};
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

    fn explain(&self, act: Act, pool: &PoolState) -> Option<String> {
        match (act, self.max) {
            (Act::Decide(Decision::Create(_)), _) => {
                Some(format!("unused {} < ahead {}", pool.unclaimed(), self.ahead))
            }
            (Act::Decide(_), Some(max)) if pool.workers() < max => {
                Some(format!("workers {} < max {max}", pool.workers()))
            }
            (Act::Place(Placement::Start), _) => {
                Some(format!("{} unused workers", pool.unclaimed()))
            }
            (Act::Dismiss, _) => Some("1 request served".to_owned()),
            _ => at_max(act, self.max, pool),
        }
    }

    fn dials(&self, pool: &PoolState) -> Vec<Dial> {
        Vec::from_iter(self.max.map(|max| Dial::count("workers", pool.workers()).mark("max", max)))
    }
}
