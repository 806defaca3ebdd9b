//! A pool of one size.

use super::explanation::{at_max, short_of};
use super::{Act, Decision, Strategy};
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

    fn explain(&self, act: Act, pool: &PoolState) -> Option<String> {
        match act {
            Act::Decide(Decision::Create(missing)) => Some(short_of(missing, pool)),
            _ => at_max(act, Some(self.size), pool),
        }
    }
}
