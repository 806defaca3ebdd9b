//! The running totals and the state of a replication at one instant.

use super::Recorder;
use crate::core::MachineLoad;
use crate::pool::Pool;
use crate::results::Resource;
use crate::strategy::Strategy;
use crate::time::{Nanos, float};

/// Any rate or time average is the difference of two readings over the time between them.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Reading {
    pub time: Nanos,
    // Counts since time 0.
    pub arrived: u64,
    pub completed: u64,
    pub lost: u64,
    pub retries: u64,
    // Integrals since time 0, in nanoseconds times the level.
    pub workers: f64,
    pub starting: f64,
    pub busy: f64,
    pub queued: f64,
    pub held_memory: f64,
    pub wasted: f64,
    // The state at this instant.
    pub load: MachineLoad,
    pub resident: u64,
    pub in_pool: u64,
    pub in_service: u32,
    /// Requests for which a worker is starting.
    pub awaiting_startup: u32,
    /// The other queued requests, and what the strategy lacks for them.
    pub awaiting_turn: u32,
    pub lacks: Option<Resource>,
    pub held_tasks: u32,
}

impl Reading {
    #[inline]
    pub fn of<S: Strategy>(
        now: Nanos,
        pool: &Pool<S>,
        recorder: &Recorder<'_>,
        load: MachineLoad,
        held_tasks: u32,
    ) -> Self {
        let (state, levels) = (&pool.state, &pool.state.levels);
        let queued = state.queued() as u32;
        let expected = queued.min(state.starting() - state.bound());
        Self {
            workers: levels.workers.area(now),
            starting: levels.starting.area(now),
            busy: levels.busy.area(now),
            queued: levels.queued.area(now),
            held_memory: levels.held.area(now),
            resident: pool.resident(),
            in_pool: state.requests(),
            in_service: state.serving(),
            awaiting_startup: state.bound() + expected,
            awaiting_turn: queued - expected + state.connecting(),
            lacks: (queued > 0).then(|| match state.kept_alive() > state.serving() {
                true => Resource::KeepAlive,
                false => pool.strategy.lacks(state),
            }),
            held_tasks,
            ..Self::of_counts(now, recorder, load)
        }
    }

    /// What the recorder and the driver know, and 0 for the rest.
    #[inline]
    pub fn of_counts(time: Nanos, recorder: &Recorder<'_>, load: MachineLoad) -> Self {
        let Recorder { arrived, completed, lost, retries, wasted, .. } = *recorder;
        let wasted = float(wasted);
        Self { time, arrived, completed, lost, retries, wasted, load, ..Self::default() }
    }

    /// The mean per nanosecond of `total` from this reading to a `later` one.
    pub fn mean_until(&self, later: &Self, total: impl Fn(&Self) -> f64) -> Option<f64> {
        let elapsed = later.time.saturating_sub(self.time);
        (elapsed > 0).then(|| ((total(later) - total(self)) / elapsed as f64).max(0.0))
    }

    pub fn idle(&self) -> f64 {
        self.workers - self.starting - self.busy
    }

    pub fn memory(&self, of_each_worker: u64) -> f64 {
        self.workers * of_each_worker as f64 + self.held_memory
    }

    /// Requests whose clients are waiting at this instant.
    pub fn open_requests(&self) -> u64 {
        self.arrived - self.completed - self.lost
    }
}
