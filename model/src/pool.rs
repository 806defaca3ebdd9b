//! The pool's bookkeeping: the queue, the workers, and carrying out a strategy's decisions.

mod gauge;
mod keep_alive;
mod queue;
mod recording;
mod retransmission;
mod ring;
mod shedding;
mod state;

pub use state::{PoolState, Worker, WorkerId};

pub(crate) use gauge::Gauge;

use std::collections::BTreeSet;

use self::queue::Queue;
use self::retransmission::Retransmissions;
use self::ring::Ring;
use self::state::{Levels, Stage};
use crate::core::{Driver, Stop};
use crate::limits;
use crate::random::{Purpose, Seed};
use crate::recorder::Outcome;
use crate::replay::Tape;
use crate::results::Counts;
use crate::scenario::{Pick, QueueRules, WorkerRules};
use crate::strategy::{Act, Decision, Placement, Strategy};
use crate::time::Nanos;
use crate::trial::Trial;
use crate::workload::Request;

/// A strategy and the pool that it runs. Each event is followed by [`Self::settle`].
pub(crate) struct Pool<S> {
    pub strategy: S,
    pub state: PoolState,
    /// Attempts that left without finishing, until the core collects them.
    pub losses: Vec<Ending>,
    pub stop: Option<Stop>,
    /// Set with `losses` and `stop`, so that the usual event checks one flag.
    pub needs_attention: bool,
    /// Only the counts of workers are used.
    pub turnover: Counts,
    pub workers_peak: u32,
    /// The recording for the replay, if the trial asks for one.
    pub tape: Option<Box<Tape>>,
    free_slots: Vec<WorkerId>,
    created: u64,
    worker_rules: WorkerRules,
    queue_rules: QueueRules,
    /// The queue's capacity or the backlog limit, whichever is lower.
    room: usize,
    retransmissions: Retransmissions,
    worker_limit: u32,
    seed: Seed,
    /// Whether [`Self::track`] has anything to do.
    pub tracks: bool,
    /// By ticket, the worker last given that client's attempt, if attempts can be withdrawn.
    holders: Option<Vec<WorkerId>>,
    /// The workers that have a request, by the memory it holds and its id, if any can be killed.
    by_memory: Option<BTreeSet<(u64, u64, WorkerId)>>,
}

/// How an attempt left the pool.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ending {
    pub request: Request,
    pub outcome: Outcome,
    /// When a worker started on it, and that worker's serial number.
    pub served: Option<(Nanos, u64)>,
}

impl<S: Strategy> Pool<S> {
    /// A pool whose initial workers are idle, in slots from 0.
    pub fn new(strategy: S, trial: &Trial<'_>, seed: Seed) -> Self {
        let contender = trial.contender;
        let holders = contender.clients.stop_on_timeout.then(Vec::new);
        let by_memory = trial.scenario.machine.kills_above().map(|_| BTreeSet::new());
        let mut pool = Self {
            state: PoolState {
                slots: Vec::new(),
                idle: Default::default(),
                unbound: Default::default(),
                queue: Queue::new(contender.queue.order, &trial.scenario.workload.classes),
                levels: Levels::default(),
                kept_alive: 0,
                connecting: 0,
            },
            strategy,
            losses: Vec::new(),
            stop: None,
            needs_attention: true,
            turnover: Counts::default(),
            workers_peak: 0,
            tape: trial.replay.map(|window| {
                Tape::new(window, [(String::new(), contender.queue.capacity.map(|it| it as u64))])
            }),
            free_slots: Vec::new(),
            created: 0,
            worker_rules: contender.workers,
            queue_rules: contender.queue,
            room: contender.queue.capacity.unwrap_or(usize::MAX).min(limits::BACKLOG),
            retransmissions: Retransmissions::default(),
            worker_limit: trial.worker_limit,
            seed,
            tracks: trial.uses_memory() || holders.is_some() || by_memory.is_some(),
            holders,
            by_memory,
        };
        for _ in 0..pool.strategy.initial_workers() {
            let Some(worker) = pool.add_worker(0) else { break };
            pool.rest(0, worker);
        }
        pool
    }

    /// Bytes held by workers and requests.
    pub fn resident(&self) -> u64 {
        u64::from(self.state.workers()) * self.worker_rules.memory + self.state.levels.held.level()
    }

    #[inline(always)]
    pub fn arrive<D: Driver>(&mut self, now: Nanos, request: &Request, driver: &mut D) {
        let placement = self.strategy.on_arrival(now, request, &self.state);
        self.narrate(now, Act::Place(placement), driver);
        match placement {
            Placement::Queue | Placement::QueueAndCreate => {
                if !self.strategy.controls_admission()
                    && let Some(worker) = self.take_idle::<D>(now)
                {
                    self.assign(now, worker, request, driver);
                } else {
                    self.enqueue::<D>(now, request);
                }
                if placement == Placement::QueueAndCreate {
                    self.create_unbound(now, 1, driver);
                }
            }
            Placement::Start => self.place(now, request, driver),
            Placement::NewWorker => {
                if let Some(worker) = self.create(now, driver) {
                    self.bind::<D>(worker, request);
                }
            }
            Placement::Reject => self.lose(request, Outcome::Rejected, None),
        }
    }

    /// A busy worker has finished its request.
    #[inline(always)]
    pub fn finish<D: Driver>(&mut self, now: Nanos, worker: WorkerId, driver: &mut D) {
        self.release::<D>(now, worker);
        self.free(now, worker, driver);
    }

    /// A busy worker that has no request any more takes the next, rests or exits.
    #[inline(always)]
    fn free<D: Driver>(&mut self, now: Nanos, worker: WorkerId, driver: &mut D) {
        let is_worn_out = !D::PLAIN && self.state.slots[worker as usize].wear();
        if !is_worn_out && self.strategy.keeps(worker, &self.state) {
            if self.serve_next(now, worker, driver) {
                return;
            }
            self.rest(now, worker);
        } else {
            if is_worn_out {
                let text = || Some("max_requests served: exit".to_owned());
                self.record::<D>(|tape| tape.say(now, 0, text));
            } else {
                self.narrate(now, Act::Dismiss, driver);
            }
            self.retire(now, worker, driver);
        }
        self.state.levels.busy.lower(now, 1);
    }

    /// A starting worker has become ready.
    #[inline]
    pub fn ready<D: Driver>(&mut self, now: Nanos, worker: WorkerId, driver: &mut D) {
        self.state.levels.starting.lower(now, 1);
        if self.state.worker(worker).stage == Stage::Bound {
            self.state.levels.busy.raise(now, 1);
            if !D::PLAIN && self.tracks {
                self.untrack(now, worker);
            }
            let slot = &mut self.state.slots[worker as usize];
            slot.serve(now, worker, &{ slot.request }, driver);
            if !D::PLAIN && self.tracks {
                self.track(now, worker);
            }
            return;
        }
        remove_from(&mut self.state.unbound, worker);
        if self.serve_next(now, worker, driver) {
            self.state.levels.busy.raise(now, 1);
        } else {
            self.rest(now, worker);
        }
    }

    /// Corrects the start of a busy worker's request with the worker's own reading.
    pub fn set_start(&mut self, worker: WorkerId, start: Nanos) {
        let slot = &mut self.state.slots[worker as usize];
        slot.since = start.max(slot.request.arrival);
    }

    /// Carries out the strategy's decisions until it has no more.
    #[inline(always)]
    pub fn settle(&mut self, now: Nanos, driver: &mut impl Driver) {
        self.show(now, driver);
        if let Some(decision) = self.strategy.decide(now, &self.state) {
            self.carry_out(now, decision, driver);
        }
    }

    #[inline(never)]
    fn carry_out<D: Driver>(&mut self, now: Nanos, first: Decision, driver: &mut D) {
        let mut next = Some(first);
        while let Some(decision) = next
            && self.stop.is_none()
        {
            self.narrate(now, Act::Decide(decision), driver);
            match decision {
                Decision::Create(count @ 1..) => self.create_unbound(now, count, driver),
                Decision::Start(position) if position < self.state.queued() => {
                    if let Some(request) = self.state.queue.take(position) {
                        self.state.levels.queued.lower(now, 1);
                        self.note_queue::<D>(now, &request, false);
                        self.place(now, &request, driver);
                    }
                }
                Decision::RetireIdle(count @ 1..) if count <= self.state.idle() => {
                    for _ in 0..count {
                        if let Some(&worker) = self.state.idle.pop_front() {
                            self.retire(now, worker, driver);
                        }
                    }
                }
                Decision::Retire(worker) if remove_from(&mut self.state.idle, worker) => {
                    self.retire(now, worker, driver);
                }
                _ => self.halt(Stop::ImpossibleDecision(decision)),
            }
            next = self.strategy.decide(now, &self.state);
        }
        self.show(now, driver);
    }

    #[cold]
    pub fn halt(&mut self, reason: Stop) {
        self.stop.get_or_insert(reason);
        self.needs_attention = true;
    }

    #[inline(always)]
    fn enqueue<D: Driver>(&mut self, now: Nanos, request: &Request) {
        if self.state.queued() < self.room || self.make_room(now, request) {
            self.state.levels.queued.raise(now, 1);
            self.state.queue.push(request, D::PLAIN);
            self.note_queue::<D>(now, request, true);
        }
    }

    /// Gives a free worker the head of the queue, and says whether there was one to give.
    #[inline(always)]
    fn serve_next<D: Driver>(&mut self, now: Nanos, worker: WorkerId, driver: &mut D) -> bool {
        if self.strategy.controls_admission() {
            return false;
        }
        let Some(request) = self.state.queue.take_head(D::PLAIN) else { return false };
        self.state.levels.queued.lower(now, 1);
        self.state.slots[worker as usize].serve(now, worker, request, driver);
        self.note_assignment::<D>(now, worker);
        if !D::PLAIN
            && let Some(tape) = &mut self.tape
        {
            tape.note_queue(now, &self.state.worker(worker).request, false);
        }
        true
    }

    /// An idle worker, counted as busy from `now`.
    #[inline(always)]
    fn take_idle<D: Driver>(&mut self, now: Nanos) -> Option<WorkerId> {
        if self.state.idle.is_empty() {
            return None;
        }
        self.state.levels.busy.raise(now, 1);
        match self.worker_rules.pick {
            Pick::MostRecent if !D::PLAIN => self.state.idle.remove(self.state.idle.len() - 1),
            _ => self.state.idle.pop_front().copied(),
        }
    }

    /// [`Placement::Start`].
    #[inline(always)]
    fn place<D: Driver>(&mut self, now: Nanos, request: &Request, driver: &mut D) {
        if let Some(worker) = self.take_idle::<D>(now) {
            self.assign(now, worker, request, driver);
        } else if let Some(worker) =
            self.state.unbound.pop_front().copied().or_else(|| self.create(now, driver))
        {
            self.bind::<D>(worker, request);
        }
    }

    #[inline(always)]
    fn bind<D: Driver>(&mut self, worker: WorkerId, request: &Request) {
        let slot = &mut self.state.slots[worker as usize];
        slot.request = *request;
        slot.stage = Stage::Bound;
        if !D::PLAIN && self.tracks {
            self.track(0, worker);
            self.note_holder(worker);
        }
    }

    /// Gives a request to a worker, which the caller counts as busy.
    #[inline(always)]
    fn assign<D: Driver>(
        &mut self,
        now: Nanos,
        worker: WorkerId,
        request: &Request,
        driver: &mut D,
    ) {
        self.state.slots[worker as usize].serve(now, worker, request, driver);
        self.note_assignment::<D>(now, worker);
    }

    #[inline(always)]
    fn note_assignment<D: Driver>(&mut self, now: Nanos, worker: WorkerId) {
        if !D::PLAIN && self.tracks {
            self.track(now, worker);
            self.note_holder(worker);
        }
    }

    /// A bound or busy worker's request leaves it.
    #[inline(always)]
    fn release<D: Driver>(&mut self, now: Nanos, worker: WorkerId) {
        self.strategy.on_release(&self.state.worker(worker).request);
        if !D::PLAIN && self.tracks {
            self.untrack(now, worker);
        }
    }

    #[inline(always)]
    fn rest(&mut self, now: Nanos, worker: WorkerId) {
        let slot = &mut self.state.slots[worker as usize];
        (slot.stage, slot.since) = (Stage::Idle, now);
        self.state.idle.push_back(&worker);
    }

    fn create_unbound(&mut self, now: Nanos, count: u32, driver: &mut impl Driver) {
        for _ in 0..count {
            let Some(worker) = self.create(now, driver) else { return };
            self.state.unbound.push_back(&worker);
        }
    }

    #[inline(always)]
    fn create(&mut self, now: Nanos, driver: &mut impl Driver) -> Option<WorkerId> {
        let worker = self.add_worker(now)?;
        self.state.levels.starting.raise(now, 1);
        self.turnover.spawned += 1;
        driver.create(now, worker);
        Some(worker)
    }

    #[inline(always)]
    fn add_worker(&mut self, now: Nanos) -> Option<WorkerId> {
        if self.state.workers() >= self.worker_limit {
            self.halt(Stop::Workers(self.worker_limit));
            return None;
        }
        let id = self.free_slots.pop().unwrap_or_else(|| {
            self.state.slots.push(Worker::default());
            self.state.slots.len() as WorkerId - 1
        });
        let slot = &mut self.state.slots[id as usize];
        (slot.stage, slot.since, slot.serial) = (Stage::Starting, now, self.created);
        slot.allowance = self.worker_rules.max_requests.map_or(u64::MAX, |requests| {
            let choices = (self.worker_rules.max_requests_jitter + 1) as f64;
            requests + (choices * self.seed.uniform(Purpose::Recycling, self.created)) as u64
        });
        self.created += 1;
        self.state.levels.workers.raise(now, 1);
        self.workers_peak = self.workers_peak.max(self.state.workers());
        Some(id)
    }

    #[inline(always)]
    fn retire(&mut self, now: Nanos, worker: WorkerId, driver: &mut impl Driver) {
        self.turnover.retired += 1;
        self.drop_worker(now, worker, driver);
    }

    #[inline(always)]
    fn drop_worker(&mut self, now: Nanos, worker: WorkerId, driver: &mut impl Driver) {
        self.state.slots[worker as usize].stage = Stage::Gone;
        self.state.levels.workers.lower(now, 1);
        self.free_slots.push(worker);
        driver.remove(now, worker);
    }
}

/// Removes `worker` and says whether it was there. It is nearly always at the front.
#[inline]
fn remove_from(workers: &mut Ring<WorkerId>, worker: WorkerId) -> bool {
    workers.remove_first(|&other| other == worker).is_some()
}
