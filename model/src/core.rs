//! One replication: requests, clients, pool and recorder, moved along by a driver.

mod attempts;
mod connections;
mod driver;
mod stop;

pub use driver::{Driver, MachineLoad};
pub use stop::Stop;

use std::hint::cold_path;

use self::connections::Connections;
use crate::clients::Clients;
use crate::limits;
use crate::pool::{Pool, PoolState, WorkerId};
use crate::random::Seed;
use crate::recorder::{Outcome, Reading, Recorder, RequestSink};
use crate::scenario::{Contender, Order, Pick};
use crate::strategy::Strategy;
use crate::summary::Summary;
use crate::time::{HORIZON, NEVER, Nanos};
use crate::trial::Trial;
use crate::workload::{Arrivals, Request, Requests};

/// About what the pool and the simulator keep of each worker.
pub const WORKER_BYTES: usize = 256;

/// One replication of a [`Trial`].
///
/// A driver first readies the initial workers, ids 0 to `pool().workers()`. Then, until
/// [`is_done`](Self::is_done), it reports events in order of time: [`on_finish`](Self::on_finish),
/// [`on_ready`](Self::on_ready), [`on_lost`](Self::on_lost), and [`on_due`](Self::on_due) when
/// [`next_due`](Self::next_due) comes. At one instant it reports them in that order.
pub struct Core<'a, S> {
    /// The earlier of the next two.
    next_due: Nanos,
    next_arrival: Nanos,
    /// Of the recorder, and `next_deadline`. The strategy is asked for its own.
    next_timer: Nanos,
    /// Of the queue, the clients, their connections and the time limit.
    next_deadline: Nanos,
    /// When to look for workers that are over the time limit.
    next_time_check: Nanos,
    is_done: bool,
    /// Whether attempts need more than counting and timing: clients, keep-alive, classes, a log.
    follows_attempts: bool,
    /// Whether every event is followed by [`Self::attend`].
    always_attends: bool,
    requests: Requests<'a>,
    pool: Pool<S>,
    recorder: Recorder<'a>,
    clients: Option<Clients<'a>>,
    connections: Option<Connections>,
    /// The instant of the latest closed-loop request, and how many were sent at it.
    spin: (Nanos, u32),
    trial: Trial<'a>,
    replication: u32,
}

impl<'a, S: Strategy> Core<'a, S> {
    /// A replication, counted from 0, at time 0. `sink` is given each request's record, by id.
    pub fn new(
        trial: &Trial<'a>,
        strategy: S,
        replication: u32,
        sink: Option<RequestSink<'a>>,
    ) -> Self {
        let workload = &trial.scenario.workload;
        let seed = Seed::new(workload.seed, replication);
        let requests = Requests::new(workload, replication);
        let clients = Clients::new(trial, seed);
        let is_closed = matches!(workload.arrivals, Arrivals::Closed { .. });
        let connections = Connections::new(trial);
        let has_state = clients.is_some() || connections.is_some();
        let follows_attempts = has_state || workload.has_classes() || sink.is_some();
        let has_deadlines = trial.contender.queue.max_wait.is_some();
        Self {
            // The first event is a timer at time 0, which takes the first reading.
            next_due: 0,
            next_timer: 0,
            next_deadline: 0,
            next_time_check: trial.contender.workers.time_limit.map_or(NEVER, |it| it.due(0)),
            next_arrival: if is_closed { NEVER } else { requests.next_arrival() },
            is_done: false,
            follows_attempts,
            always_attends: has_state || has_deadlines || trial.uses_memory(),
            requests,
            pool: Pool::new(strategy, trial, seed),
            recorder: Recorder::new(trial, sink),
            clients,
            connections,
            spin: (0, 0),
            trial: *trial,
            replication,
        }
    }

    /// The workers and the queue.
    pub fn pool(&self) -> &PoolState {
        &self.pool.state
    }

    /// The figures so far.
    pub fn recorder(&self) -> &Recorder<'a> {
        &self.recorder
    }

    /// Whether requests are sent once, hold no memory and are served in order of arrival, by the
    /// longest idle of workers that are never recycled, with no record of each.
    pub fn is_plain(&self) -> bool {
        let Contender { workers, queue, .. } = self.trial.contender;
        !self.follows_attempts
            && !self.pool.tracks
            && self.pool.tape.is_none()
            && (queue.order, workers.pick, workers.max_requests)
                == (Order::Fifo, Pick::LongestIdle, None)
    }

    /// Whether the run has drained or been stopped.
    #[inline(always)]
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// The time of the next timer or arrival.
    #[inline(always)]
    pub fn next_due(&self) -> Nanos {
        self.next_due.min(self.pool.strategy.next_timer(&self.pool.state))
    }

    /// [`next_due`](Self::next_due) without the recorder's readings, which can be taken late.
    pub fn next_action(&self) -> Nanos {
        self.next_arrival
            .min(self.next_deadline)
            .min(self.pool.strategy.next_timer(&self.pool.state))
    }

    /// Handles one timer or arrival. `now` is [`next_due`](Self::next_due).
    #[inline(always)]
    pub fn on_due<D: Driver>(&mut self, now: Nanos, driver: &mut D) {
        if self.next_timer <= now || self.pool.strategy.next_timer(&self.pool.state) <= now {
            cold_path();
            return self.on_timer(now, driver);
        }
        // The next event's time comes first: the processor must know it to find that it has
        // mispredicted which event is next, which it does about once a request.
        let (request, next_arrival) = self.requests.pop();
        self.next_arrival = next_arrival;
        self.next_due = next_arrival.min(self.next_timer);
        self.recorder.count_arrival(now);
        self.pool.record::<D>(|tape| tape.arrive(now));
        if !D::PLAIN && self.follows_attempts {
            let request = *request;
            self.take_on(request, None, driver);
        } else {
            self.pool.arrive(now, request, driver);
        }
        if next_arrival == NEVER {
            cold_path();
            self.requests.refill();
            self.next_arrival = self.requests.next_arrival();
            self.next_due = self.next_arrival.min(self.next_timer);
            self.pool.needs_attention = true;
        }
        self.settle(now, driver);
        self.recorder.note_queue(self.pool.state.queued());
    }

    /// A worker has finished its request.
    #[inline(always)]
    pub fn on_finish<D: Driver>(&mut self, now: Nanos, worker: WorkerId, driver: &mut D) {
        if !D::PLAIN && self.follows_attempts {
            self.end_service(now, worker, Outcome::Completed, driver);
        } else {
            let slot = self.pool.state.worker(worker);
            let (arrival, start) = (slot.request.arrival, slot.since);
            self.recorder.time_completion(arrival, start, now);
            self.pool.finish(now, worker, driver);
            self.pool.record::<D>(|tape| tape.end(now, arrival, Outcome::Completed));
        }
        self.settle(now, driver);
    }

    /// A worker's request went wrong, and the worker goes on.
    pub fn on_failure(&mut self, now: Nanos, worker: WorkerId, driver: &mut impl Driver) {
        self.end_service(now, worker, Outcome::Failed, driver);
        self.settle(now, driver);
    }

    /// A worker that was being created is ready.
    #[inline(always)]
    pub fn on_ready(&mut self, now: Nanos, worker: WorkerId, driver: &mut impl Driver) {
        self.pool.ready(now, worker, driver);
        self.settle(now, driver);
    }

    /// A worker died, or, if it never `existed`, could not be created.
    pub fn on_lost(
        &mut self,
        now: Nanos,
        worker: WorkerId,
        existed: bool,
        driver: &mut impl Driver,
    ) {
        let turnover = &mut self.pool.turnover;
        *if existed { &mut turnover.killed } else { &mut turnover.spawn_failures } += 1;
        let slot = self.pool.state.worker(worker);
        if let Some(connections) = self.connections.as_mut().filter(|_| slot.is_kept_alive()) {
            connections.close_idle(worker, slot.request.id);
        }
        self.pool.lose_worker(now, worker, driver);
        self.settle(now, driver);
    }

    /// Says when a busy worker really began, before [`on_finish`](Self::on_finish) for it.
    pub fn set_start(&mut self, worker: WorkerId, start: Nanos) {
        self.pool.set_start(worker, start);
    }

    /// Cuts the run short. What is left counts as unfinished.
    pub fn stop(&mut self, now: Nanos, reason: Stop, driver: &mut impl Driver) {
        if !self.is_done {
            self.pool.halt(reason);
            self.attend(now, driver);
        }
    }

    /// The figures of a run that [`is_done`](Self::is_done).
    pub fn into_summary(self) -> Summary {
        // The bounds on a graph's makespan take as much memory as its clients did.
        drop(self.clients);
        let Pool { turnover, stop, tape, .. } = self.pool;
        let record = self.recorder.into_record(turnover);
        let mut summary = Summary::of(&self.trial, self.replication, record, &[], stop);
        summary.replay = tape.and_then(|tape| tape.finish());
        summary
    }

    #[inline(always)]
    fn settle(&mut self, now: Nanos, driver: &mut impl Driver) {
        self.pool.settle(now, driver);
        if self.pool.needs_attention {
            cold_path();
            self.attend(now, driver);
        }
    }

    /// All that may follow an event and that most events of a plain scenario do not need.
    #[inline(never)]
    fn attend(&mut self, now: Nanos, driver: &mut impl Driver) {
        loop {
            if let Some(limit) = self.trial.scenario.machine.kills_above() {
                while self.pool.resident() > limit && self.pool.kill_largest(now, driver) {
                    self.pool.settle(now, driver);
                }
            }
            if !self.pool.losses.is_empty() {
                let mut losses = std::mem::take(&mut self.pool.losses);
                losses.drain(..).for_each(|ending| self.lose_attempt(now, ending));
                self.pool.losses = losses;
            }
            if self.connections.is_none() || !self.send_released(now, driver) {
                break;
            }
            self.pool.settle(now, driver);
        }
        driver.set_resident(now, self.pool.resident());
        self.recorder.note_memory(self.pool.resident());

        driver.note_footprint(self.footprint());
        // A request that joins the queue late may be overdue by the time it is at the front.
        self.next_deadline = (self.pool.next_expiry().max(now))
            .min(self.pool.next_retransmission())
            .min(self.next_time_check);
        if let Some(connections) = &self.connections {
            self.next_deadline = self.next_deadline.min(connections.next_timeout().0);
            if self.pool.state.connecting() as usize > limits::BACKLOG {
                self.pool.halt(Stop::Backlog);
            }
        }
        if let Some(clients) = &mut self.clients {
            self.next_deadline = self.next_deadline.min(clients.next_due());
            if clients.open() > limits::BACKLOG {
                self.pool.halt(Stop::Backlog);
            }
        }
        self.next_timer = self.next_deadline.min(self.recorder.next_reading());
        self.next_due = self.next_arrival.min(self.next_timer);

        let is_draining = self.next_arrival == NEVER;
        self.pool.needs_attention = self.always_attends || is_draining;
        let is_empty = is_draining
            && self.pool.state.requests() == 0
            && self.clients.as_ref().is_none_or(Clients::are_done);
        if is_empty {
            self.recorder.note_drained(now);
        }
        if self.pool.stop.is_some() || (is_empty && !self.recorder.awaits_duration()) {
            let reading = self.reading(now, driver);
            self.recorder.close(reading, self.pool.workers_peak);
            self.is_done = true;
        }
    }

    #[inline(never)]
    fn on_timer(&mut self, now: Nanos, driver: &mut impl Driver) {
        if self.recorder.next_reading() <= now {
            let reading = self.reading(now, driver);
            if self.recorder.take_reading(reading) {
                self.pool.turnover = Default::default();
                self.pool.workers_peak = self.pool.state.workers();
            }
            if now >= HORIZON {
                self.pool.halt(Stop::Stuck);
            }
        } else if self.pool.next_expiry() <= now {
            self.pool.drop_oldest(now, Outcome::TimedOut);
        } else if let Some(connections) = &mut self.connections
            && let (timeout, worker) = connections.next_timeout()
            && timeout <= now
        {
            connections.close_idle(worker, self.pool.state.worker(worker).request.id);
            self.pool.close_connection(now, worker, driver);
        } else if self.next_time_check <= now {
            self.check_time_limit(now, driver);
        } else if self.pool.strategy.next_timer(&self.pool.state) <= now {
            self.pool.strategy.on_timer(now, &self.pool.state);
        } else if self.pool.next_retransmission() <= now {
            self.pool.retransmit(now, driver);
        } else if let Some(due) = self.clients.as_mut().and_then(|clients| clients.take_due(now)) {
            self.on_client_due(now, due, driver);
        }
        self.pool.settle(now, driver);
        self.attend(now, driver);
        self.recorder.note_queue(self.pool.state.queued());
    }

    /// Kills the workers that are over the time limit, and skips the checks that can find none.
    fn check_time_limit(&mut self, now: Nanos, driver: &mut impl Driver) {
        let Some(limit) = self.trial.contender.workers.time_limit else { return };
        let earliest_start = self.pool.kill_overdue(now, limit.timeout, driver);
        let is_quiet = self.pool.state.requests() == 0 && self.pool.losses.is_empty();
        let next_sent = self.clients.as_mut().map_or(NEVER, Clients::next_due);
        let next_start = if is_quiet { self.next_arrival.min(next_sent) } else { now };
        self.next_time_check = limit.due(earliest_start.min(next_start));
    }

    /// About the bytes that grow with an overload.
    #[inline]
    fn footprint(&self) -> usize {
        let (state, clients) = (&self.pool.state, self.clients.as_ref().map_or(0, Clients::open));
        state.queued() * size_of::<Request>()
            + (clients + state.connecting() as usize) * 128
            + state.workers() as usize * WORKER_BYTES
    }

    fn reading(&self, now: Nanos, driver: &mut impl Driver) -> Reading {
        let held_tasks = self.clients.as_ref().map_or(0, Clients::held);
        Reading::of(now, &self.pool, &self.recorder, driver.load(now), held_tasks)
    }
}
