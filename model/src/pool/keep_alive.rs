//! A worker that stays with its connection between requests. It counts as busy all the while.

use super::state::Stage;
use super::{Pool, WorkerId};
use crate::core::Driver;
use crate::strategy::Strategy;
use crate::time::Nanos;
use crate::workload::Request;

impl<S: Strategy> Pool<S> {
    /// A busy worker has finished its request, and waits for the connection's next.
    pub fn keep_alive<D: Driver>(&mut self, now: Nanos, worker: WorkerId) {
        self.release::<D>(now, worker);
        let slot = &mut self.state.slots[worker as usize];
        (slot.stage, slot.since) = (Stage::KeptAlive, now);
        self.state.kept_alive += 1;
    }

    /// The next request comes on a worker's connection. Neither queue nor strategy sees it.
    pub fn reuse(
        &mut self,
        now: Nanos,
        worker: WorkerId,
        request: &Request,
        driver: &mut impl Driver,
    ) {
        self.state.kept_alive -= 1;
        self.assign(now, worker, request, driver);
    }

    /// A worker's idle connection has timed out.
    pub fn close_connection(&mut self, now: Nanos, worker: WorkerId, driver: &mut impl Driver) {
        self.state.kept_alive -= 1;
        self.free(now, worker, driver);
    }
}
