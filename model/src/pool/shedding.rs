//! The ways in which an attempt leaves the pool unfinished: a full queue, too long a wait, a
//! client that withdraws it, a worker that dies or is killed.

use super::state::Stage;
use super::{Ending, Pool, Worker, WorkerId, remove_from};
use crate::core::{Driver, Stop};
use crate::recorder::Outcome;
use crate::scenario::Socket;
use crate::strategy::Strategy;
use crate::time::{NEVER, Nanos};
use crate::workload::Request;

impl<S: Strategy> Pool<S> {
    /// When the oldest queued request will have waited too long.
    #[inline]
    pub fn next_expiry(&self) -> Nanos {
        let oldest = self.queue_rules.max_wait.and_then(|_| self.state.queue.oldest());
        oldest.map_or(NEVER, |oldest| self.deadline(oldest))
    }

    /// When `request` will have waited too long.
    #[inline]
    pub(super) fn deadline(&self, request: &Request) -> Nanos {
        self.queue_rules.max_wait.map_or(NEVER, |max_wait| request.arrival + max_wait)
    }

    /// Drops the request that has been queued longest, and says whether there was one.
    pub fn drop_oldest(&mut self, now: Nanos, outcome: Outcome) -> bool {
        let Some(oldest) = self.state.queue.oldest().copied() else { return false };
        self.unqueue(now, &oldest);
        self.lose(&oldest, outcome, None);
        true
    }

    /// Ends an attempt whose client has left, as soon as its place allows.
    pub fn withdraw(&mut self, now: Nanos, attempt: &Request, driver: &mut impl Driver) {
        let holder = self.holders.as_ref().and_then(|holders| holders.get(attempt.ticket as usize));
        if let Some(&worker) = holder
            && let Some(slot) = self.state.slots.get_mut(worker as usize)
            && slot.request.is_attempt(attempt)
        {
            match slot.stage {
                Stage::Busy => return driver.interrupt(now, worker),
                // The worker is on its way, and will find nothing to do.
                Stage::Bound => return (slot.request.cpu, slot.request.io) = (0, 0),
                _ => {}
            }
        }
        self.unqueue(now, attempt);
    }

    /// Kills the worker whose request holds the most memory, and says whether any had a request.
    pub fn kill_largest(&mut self, now: Nanos, driver: &mut impl Driver) -> bool {
        let Some(&(_, _, worker)) = self.by_memory.as_ref().and_then(|all| all.last()) else {
            return false;
        };
        self.turnover.killed += 1;
        self.lose_worker(now, worker, driver);
        true
    }

    /// Kills each worker that has spent `timeout` on its request. Returns when the oldest of the
    /// other requests in service began.
    pub fn kill_overdue(&mut self, now: Nanos, timeout: Nanos, driver: &mut impl Driver) -> Nanos {
        let mut earliest = NEVER;
        for worker in 0..self.state.slots.len() as WorkerId {
            match *self.state.worker(worker) {
                Worker { stage: Stage::Busy, since, .. } if since + timeout <= now => {
                    self.turnover.killed += 1;
                    self.lose_worker(now, worker, driver);
                }
                Worker { stage: Stage::Busy, since, .. } => earliest = earliest.min(since),
                _ => {}
            }
        }
        earliest
    }

    /// A worker is gone, whatever it was doing. Only its own request fails.
    pub fn lose_worker<D: Driver>(&mut self, now: Nanos, worker: WorkerId, driver: &mut D) {
        let slot = *self.state.worker(worker);
        match slot.stage {
            Stage::Gone => return,
            Stage::Idle => _ = remove_from(&mut self.state.idle, worker),
            Stage::Starting => {
                remove_from(&mut self.state.unbound, worker);
                self.state.levels.starting.lower(now, 1);
            }
            Stage::Bound => {
                self.release::<D>(now, worker);
                self.state.levels.starting.lower(now, 1);
                self.lose(&slot.request, Outcome::Failed, None);
            }
            Stage::KeptAlive => {
                self.state.kept_alive -= 1;
                self.state.levels.busy.lower(now, 1);
            }
            Stage::Busy => {
                self.release::<D>(now, worker);
                self.state.levels.busy.lower(now, 1);
                self.lose(&slot.request, Outcome::Failed, Some((slot.since.min(now), slot.serial)));
            }
        }
        self.drop_worker(now, worker, driver);
    }

    /// Deals with a full queue, and says whether `request` may now join it.
    #[cold]
    pub(super) fn make_room(&mut self, now: Nanos, request: &Request) -> bool {
        if self.queue_rules.capacity != Some(self.room) {
            self.halt(Stop::Backlog);
        } else if self.queue_rules.drop_oldest && self.drop_oldest(now, Outcome::Rejected) {
            return true;
        } else if self.queue_rules.socket == Some(Socket::Tcp) {
            self.ignore_syn(now, request, 1);
        } else {
            self.lose(request, Outcome::Rejected, None);
        }
        false
    }

    pub(super) fn lose(
        &mut self,
        request: &Request,
        outcome: Outcome,
        served: Option<(Nanos, u64)>,
    ) {
        self.losses.push(Ending { request: *request, outcome, served });
        self.needs_attention = true;
    }

    /// Notes a worker that has just been bound to its request or has begun it.
    #[inline(never)]
    pub(super) fn track(&mut self, now: Nanos, worker: WorkerId) {
        let (memory, request) = self.holding(worker);
        self.state.levels.held.raise(now, memory);
        if let Some(by_memory) = &mut self.by_memory {
            by_memory.insert((memory, request.id, worker));
        }
    }

    /// Notes where to find the request that a worker has just been given.
    #[inline]
    pub(super) fn note_holder(&mut self, worker: WorkerId) {
        if let Some(holders) = &mut self.holders {
            let ticket = self.state.worker(worker).request.ticket as usize;
            holders.resize(holders.len().max(ticket + 1), WorkerId::MAX);
            holders[ticket] = worker;
        }
    }

    /// Undoes [`Self::track`].
    #[inline(never)]
    pub(super) fn untrack(&mut self, now: Nanos, worker: WorkerId) {
        let (memory, request) = self.holding(worker);
        self.state.levels.held.lower(now, memory);
        if let Some(by_memory) = &mut self.by_memory {
            by_memory.remove(&(memory, request.id, worker));
        }
    }

    /// A worker's request, and the memory that it holds by now.
    #[inline]
    fn holding(&self, worker: WorkerId) -> (u64, Request) {
        let slot = self.state.worker(worker);
        (if slot.stage == Stage::Busy { slot.request.memory } else { 0 }, slot.request)
    }

    fn unqueue(&mut self, now: Nanos, attempt: &Request) {
        if self.state.queue.remove(attempt).is_some() {
            self.state.levels.queued.lower(now, 1);
            if let Some(tape) = &mut self.tape {
                tape.note_queue(now, attempt, false);
            }
        }
    }
}
