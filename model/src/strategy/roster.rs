//! The size of a pool that replaces every worker but those it retires.

use super::Decision;
use crate::pool::{PoolState, WorkerId};

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Roster {
    wanted: u32,
    leaving: Option<WorkerId>,
}

impl Roster {
    pub fn new(wanted: u32) -> Self {
        Self { wanted, leaving: None }
    }

    pub fn add(&mut self, workers: u32) {
        self.wanted += workers;
    }

    /// `worker` must still be idle at the next decision.
    pub fn retire(&mut self, worker: WorkerId) {
        self.leaving = Some(worker);
    }

    /// What brings the pool to its size. Workers created for an arrival join the roster here.
    #[inline]
    pub fn decide(&mut self, pool: &PoolState) -> Option<Decision> {
        self.wanted = self.wanted.max(pool.workers());
        if let Some(worker) = self.leaving.take() {
            self.wanted -= 1;
            return Some(Decision::Retire(worker));
        }
        (pool.workers() < self.wanted).then(|| Decision::Create(self.wanted - pool.workers()))
    }
}
