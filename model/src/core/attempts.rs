//! What the core does for each attempt, where counting and timing it are not enough.

use super::connections::Route;
use super::{Core, Driver, Stop};
use crate::clients::{Due, Verdict};
use crate::limits;
use crate::pool::{Ending, WorkerId};
use crate::recorder::Outcome;
use crate::strategy::Strategy;
use crate::time::Nanos;
use crate::workload::Request;

impl<S: Strategy> Core<'_, S> {
    pub(super) fn on_client_due<D: Driver>(&mut self, now: Nanos, due: Due, driver: &mut D) {
        match due {
            Due::GiveUp(request) => {
                self.pool.stop_connecting(&request);
                if self.trial.contender.clients.stop_on_timeout {
                    self.pool.withdraw(now, &request, driver);
                }
                self.lose_attempt(
                    now,
                    Ending { request, outcome: Outcome::TimedOut, served: None },
                );
            }
            Due::Send(attempt) => {
                self.recorder.count_retry(&attempt);
                self.pool.arrive(now, &attempt, driver);
            }
            Due::Fail(request) => {
                self.pool.record::<D>(|tape| tape.end(now, request.arrival, Outcome::Failed));
                self.recorder.end(now, &Ending { request, outcome: Outcome::Failed, served: None });
            }
            Due::NewRequest(previous) => {
                self.spin = (now, if self.spin.0 == now { self.spin.1 + 1 } else { 1 });
                let is_spinning = self.spin.1 > 2 * limits::SOURCES
                    && self.trial.scenario.workload.requests.is_none();
                match self.requests.next() {
                    Some(request) if !is_spinning => {
                        self.recorder.count_arrival(now);
                        self.pool.record::<D>(|tape| tape.arrive(now));
                        self.take_on(Request { arrival: now, ..request }, previous, driver);
                    }
                    _ => self.pool.halt(Stop::Spinning),
                }
            }
        }
    }

    /// A request arrives. `previous` is the one that its closed-loop client sent before it.
    #[inline(never)]
    pub(super) fn take_on(
        &mut self,
        request: Request,
        previous: Option<u64>,
        driver: &mut impl Driver,
    ) {
        self.recorder.follow(&request);
        let attempt =
            self.clients.as_mut().map_or(Some(request), |clients| clients.take_on(request));
        let Some(attempt) = attempt else { return };
        let route = self.connections.as_mut().map_or(Route::New, |connections| {
            let previous = previous.or_else(|| self.requests.previous_on_connection(request.id));
            connections.send(&attempt, previous)
        });
        match route {
            Route::New => self.pool.arrive(request.arrival, &attempt, driver),
            Route::Reuse(worker) => self.pool.reuse(request.arrival, worker, &attempt, driver),
            Route::Wait => self.pool.state.connecting += 1,
        }
    }

    /// Sends a request that has waited for its connection, and says whether there was one.
    pub(super) fn send_released(&mut self, now: Nanos, driver: &mut impl Driver) -> bool {
        let released = self.connections.as_mut().and_then(|all| all.take_released());
        let Some((request, worker)) = released else { return false };
        self.pool.state.connecting -= 1;
        match worker {
            Some(worker) => self.pool.reuse(now, worker, &request, driver),
            None => self.pool.arrive(now, &request, driver),
        }
        true
    }

    /// A worker has come to the end of its request. It is free, unless the connection stays open.
    #[inline(always)]
    pub(super) fn end_service<D: Driver>(
        &mut self,
        now: Nanos,
        worker: WorkerId,
        outcome: Outcome,
        driver: &mut D,
    ) {
        if self.answer(now, worker, outcome) {
            self.pool.keep_alive::<D>(now, worker);
            // The worker must have its next request before anything else can befall it.
            while self.send_released(now, driver) {}
        } else {
            self.pool.finish(now, worker, driver);
        }
    }

    /// An attempt has ended without an answer.
    pub(super) fn lose_attempt(&mut self, now: Nanos, ending: Ending) {
        self.end_attempt(now, ending);
        if let Some(connections) = &mut self.connections {
            connections.close(&ending.request);
        }
    }

    /// Says whether the request's connection stays open.
    #[inline(never)]
    fn answer(&mut self, now: Nanos, worker: WorkerId, outcome: Outcome) -> bool {
        let slot = self.pool.state.worker(worker);
        let (request, served) = (slot.request, Some((slot.since.min(now), slot.serial)));
        let is_useful = self.end_attempt(now, Ending { request, outcome, served });
        let Some(connections) = &mut self.connections else { return false };
        if !is_useful {
            connections.close(&request);
        }
        is_useful && connections.keep(now, worker, &request)
    }

    /// Says whether a client got the answer that it was waiting for.
    #[inline]
    fn end_attempt(&mut self, now: Nanos, ending: Ending) -> bool {
        let verdict = match &mut self.clients {
            Some(clients) => clients.judge(now, &ending.request, ending.outcome),
            None => Verdict::Final(ending.request),
        };
        let is_useful =
            ending.outcome == Outcome::Completed && matches!(verdict, Verdict::Final(_));
        if let Some((start, _)) = ending.served
            && !is_useful
        {
            self.recorder.waste(now - start);
        }
        if ending.outcome != Outcome::Completed {
            self.pool.narrate_loss(now, &ending);
        }
        if let Verdict::Final(request) = verdict {
            if let Some(tape) = &mut self.pool.tape {
                tape.end(now, request.arrival, ending.outcome);
            }
            self.recorder.end(now, &Ending { request, ..ending });
        }
        is_useful
    }
}
