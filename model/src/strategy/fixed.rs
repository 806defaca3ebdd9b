//! A pool of one size.

use super::{Decision, Strategy};
use crate::pool::PoolState;
use crate::time::Nanos;

/// `size` workers, for ever. One that exits is replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fixed {
    /// At least 1.
    pub size: u32,
}

impl Strategy for Fixed {
    fn initial_workers(&self) -> u32 {
        self.size
    }

    #[inline]
    fn decide(&mut self, _: Nanos, pool: &PoolState) -> Option<Decision> {
        (pool.workers() < self.size).then(|| Decision::Create(self.size - pool.workers()))
    }
}
