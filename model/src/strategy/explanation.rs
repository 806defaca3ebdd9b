//! What a strategy shows of its reasons, for the replay.

use super::{Decision, Placement};
use crate::pool::PoolState;
use crate::replay::Unit;

/// An answer that a strategy has just given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Act {
    /// From [`decide`](super::Strategy::decide).
    Decide(Decision),
    /// From [`on_arrival`](super::Strategy::on_arrival).
    Place(Placement),
    /// False from [`keeps`](super::Strategy::keeps).
    Dismiss,
}

/// A level that a strategy goes by, with the thresholds that it compares it to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dial {
    /// What it measures, such as `spare`.
    pub name: &'static str,
    /// The unit of `level` and `marks`.
    pub unit: Unit,
    /// Its value now.
    pub level: i64,
    /// Named thresholds, which are drawn as lines. They do not change during a run.
    pub marks: Vec<(&'static str, i64)>,
}

impl Dial {
    /// A number of workers or requests.
    pub fn count(name: &'static str, level: impl Into<i64>) -> Self {
        Self { name, unit: Unit::Count, level: level.into(), marks: Vec::new() }
    }

    /// The same with a threshold, if that is set.
    #[must_use]
    pub fn mark(mut self, name: &'static str, level: impl Into<Option<u32>>) -> Self {
        self.marks.extend(level.into().map(|level| (name, level.into())));
        self
    }
}

/// Why an arrival queues, in a pool that has its `max` workers and none idle.
pub(super) fn at_max(act: Act, max: Option<u32>, pool: &PoolState) -> Option<String> {
    let is_full = pool.idle() == 0 && pool.workers() >= max?;
    (is_full && act == Act::Place(Placement::Queue))
        .then(|| format!("0 of {} workers idle", pool.workers()))
}

/// Why a pool of a set size creates workers.
pub(super) fn short_of(missing: u32, pool: &PoolState) -> String {
    format!("workers {} < size {}", pool.workers(), pool.workers() + missing)
}
