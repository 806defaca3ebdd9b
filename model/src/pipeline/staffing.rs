//! Who works in a pipeline: each lane is a [`Pool`] under its stage's strategy.
//!
//! The pool's requests are turns at the lane's queue. Giving one to a worker becomes a grant, which
//! whichever worker of the lane is free takes up; retiring one becomes a dismissal, likewise.

use std::collections::VecDeque;

use super::{Pipeline, QueuePlan};
use crate::core::{Driver, MachineLoad, Stop};
use crate::layout::{Event, Fault, Management, Office, Order, Post, Seat};
use crate::machine::Earliest;
use crate::pool::{Pool, WorkerId};
use crate::random::Seed;
use crate::recorder::Outcome;
use crate::replay::Tape;
use crate::scenario::{Contender, QueueRules};
use crate::strategy::Strategy;
use crate::time::{NEVER, Nanos, whole};
use crate::trial::{Costs, Trial};
use crate::workload::Request;

pub(crate) struct Staffing<'a> {
    pipeline: &'a Pipeline,
    /// `None` for a lane that is not managed.
    lanes: Vec<Option<Box<Lane>>>,
    /// By lane.
    timers: Earliest,
    roster: Roster,
    /// By addressee, the least id that may complete next. Empty if messages can overtake.
    next_ids: Vec<u64>,
}

struct Roster {
    seats: Vec<Occupant>,
    free: Vec<Seat>,
    limit: u32,
}

#[derive(Debug, Clone, Copy, Default)]
struct Occupant {
    post: Post,
    /// The pool's worker that it stands for, while it starts or has a turn.
    worker: WorkerId,
    is_leaving: bool,
}

struct Lane {
    pool: Pool<Box<dyn Strategy>>,
    desk: Desk,
    /// When the items that no turn covers must have one.
    deadline: Nanos,
    turn: Request,
}

/// What a lane's pool changes as it decides.
struct Desk {
    lane: u32,
    post: Post,
    plan: QueuePlan,
    costs: Costs,
    /// Queued items that are not granted yet, and the pool's turns for them.
    items: u32,
    turns: u32,
    /// The pool's workers whose grants nobody has taken up yet.
    granted: VecDeque<WorkerId>,
}

/// A lane's [`Driver`].
struct Clerk<'s, 'o> {
    desk: &'s mut Desk,
    roster: &'s mut Roster,
    office: &'s mut Office<'o>,
}

impl<'a> Staffing<'a> {
    /// Hires the producers, in the first seats, and each lane's initial workers.
    pub fn new(
        pipeline: &'a Pipeline,
        trial: &Trial<'a>,
        replication: u32,
        office: &mut Office<'_>,
    ) -> Self {
        let mut roster = Roster { seats: Vec::new(), free: Vec::new(), limit: trial.worker_limit };
        let (plan, mut lanes, mut timers) = (&pipeline.plan, Vec::new(), Earliest::default());
        for index in 0..plan.producers.count {
            roster.hire(0, Post { group: 0, index }, 0, &trial.costs, office);
        }
        for ((stage, plan), group) in pipeline.stages.iter().zip(&plan.stages).zip(1..) {
            let trial = stage.trial(trial);
            // The real queue turns messages away, so the pool's own never does.
            let patient = Contender { queue: QueueRules::default(), ..stage.contender().clone() };
            for index in 0..plan.lanes {
                let (post, lane) = (Post { group, index }, plan.first_lane + index);
                // Each lane draws its own ticks and jitter. The first has those of a single pool.
                let seed = trial.scenario.workload.seed ^ (u64::from(lane) << 32);
                let seed = Seed::new(seed, replication);
                let strategy = stage.contender().policy.boxed_from(seed, &trial);
                for _ in 0..strategy.initial_workers() {
                    if !roster.hire(0, post, 0, &trial.costs, office) {
                        break;
                    }
                }
                let is_managed = plan.queue.is_managed && office.stop.is_none();
                lanes.push(is_managed.then(|| {
                    timers.set(lane, 0);
                    let (costs, granted) = (trial.costs, VecDeque::new());
                    Box::new(Lane {
                        pool: Pool::new(strategy, &Trial { contender: &patient, ..trial }, seed),
                        desk: Desk {
                            lane,
                            post,
                            plan: plan.queue,
                            costs,
                            items: 0,
                            turns: 0,
                            granted,
                        },
                        deadline: NEVER,
                        turn: Request { memory: whole(plan.full_turn(2)), ..Request::default() },
                    })
                }));
            }
        }
        let checked = if pipeline.keeps_order() { plan.producers.addressees } else { 0 };
        Self { pipeline, lanes, timers, roster, next_ids: vec![0; checked as usize] }
    }

    /// Lets `act` change a managed lane, and its strategy answer.
    fn manage(
        &mut self,
        now: Nanos,
        lane: u32,
        office: &mut Office<'_>,
        act: impl FnOnce(&mut Pool<Box<dyn Strategy>>, &mut Clerk<'_, '_>),
    ) {
        let Some(Lane { pool, desk, deadline, turn }) = self.lanes[lane as usize].as_deref_mut()
        else {
            return;
        };
        let clerk = &mut Clerk { desk, roster: &mut self.roster, office };
        act(pool, clerk);
        pool.settle(now, clerk);
        loop {
            let Desk { plan, items, turns, .. } = *clerk.desk;
            let uncovered =
                u64::from(items).saturating_sub(u64::from(turns) * u64::from(plan.take));
            if uncovered == 0 || pool.stop.is_some() {
                *deadline = NEVER;
                break;
            }
            *deadline = (*deadline).min(now + plan.linger);
            let is_full = u64::from(items) * u64::from(plan.item_size) >= plan.most_messages();
            if uncovered < plan.take.into() && now < *deadline && !is_full {
                break;
            }
            (turn.id, turn.arrival, *deadline) = (turn.id + 1, now, NEVER);
            clerk.desk.turns += 1;
            pool.arrive(now, turn, clerk);
            pool.settle(now, clerk);
        }
        if !pool.losses.is_empty() {
            office
                .fail("a strategy rejected a message, which in a pipeline only a queue can".into());
        }
        if let Some(stop) = pool.stop.take() {
            office.stop.get_or_insert(stop);
        }
        self.timers.set(lane, pool.strategy.next_timer(&pool.state).min(*deadline).max(now));
    }

    fn name(&self, post: Post) -> String {
        match post.group.checked_sub(1) {
            None => format!("producer {}", post.index),
            Some(stage) => {
                format!("a worker of stage `{}`", self.pipeline.stages[stage as usize].name)
            }
        }
    }
}

impl Management for Staffing<'_> {
    #[inline]
    fn next_timer(&self) -> Nanos {
        self.timers.time()
    }

    fn on_timer(&mut self, now: Nanos, office: &mut Office<'_>) {
        self.manage(now, self.timers.worker(), office, |pool, _| {
            if pool.strategy.next_timer(&pool.state) <= now {
                pool.strategy.on_timer(now, &pool.state);
            }
        });
    }

    fn on_event(&mut self, now: Nanos, seat: Seat, event: &Event, office: &mut Office<'_>) {
        let occupant = &mut self.roster.seats[seat as usize];
        let Occupant { post, worker, is_leaving } = *occupant;
        let own_lane = self.pipeline.plan.stage(post).map(|stage| stage.first_lane + post.index);
        let Some(observer) = office.watching() else { return };
        match (*event, own_lane) {
            (Event::Put { lane, messages, items }, _) => {
                if post.group == 0 {
                    observer.change_queue(now, 0, -i64::from(messages));
                    observer.count_turn(0, messages);
                }
                observer.change_queue(now, post.group + 1, messages.into());
                self.manage(now, lane, office, |_, clerk| clerk.desk.items += items);
            }
            (Event::Took { messages, .. }, Some(lane)) => {
                observer.change_queue(now, post.group, -i64::from(messages));
                if let Some(lane) = &mut self.lanes[lane as usize] {
                    occupant.worker = lane.desk.granted.pop_front().unwrap_or_default();
                }
            }
            (Event::Freed, Some(lane)) => {
                self.manage(now, lane, office, |pool, clerk| pool.finish(now, worker, clerk));
            }
            (Event::Ready, Some(lane)) => {
                self.manage(now, lane, office, |pool, clerk| pool.ready(now, worker, clerk));
            }
            (Event::Ended { .. }, None) => observer.change_queue(now, 0, -1),
            (Event::Ended { id, addressee, outcome: Outcome::Completed, .. }, _) => {
                if let Some(next) = self.next_ids.get_mut(addressee as usize)
                    && std::mem::replace(next, id + 1) > id
                {
                    office.fail(format!("message {id} reached addressee {addressee} out of order"));
                }
            }
            (Event::Fault(Fault::Damaged(id)), _) => {
                office.fail(format!("message {id} reached {} damaged", self.name(post)));
            }
            (Event::Fault(Fault::Log(code)), _) => {
                let cause = std::io::Error::from_raw_os_error(code);
                office.fail(format!("{} cannot write its log: {cause}", self.name(post)));
            }
            (Event::Leaves, _) => occupant.is_leaving = true,
            (Event::Gone { .. }, Some(_)) if is_leaving => self.roster.free.push(seat),
            (Event::Gone { existed }, _) if !is_leaving => {
                let fate = if existed { "was killed" } else { "could not be created" };
                office.fail(format!("{} {fate}", self.name(post)));
            }
            _ => {}
        }
    }
}

impl Roster {
    /// Says whether the limit left a seat.
    fn hire(
        &mut self,
        now: Nanos,
        post: Post,
        worker: WorkerId,
        costs: &Costs,
        office: &mut Office<'_>,
    ) -> bool {
        let seat = self.free.pop().unwrap_or(self.seats.len() as Seat);
        if seat >= self.limit {
            office.stop.get_or_insert(Stop::Workers(self.limit));
            return false;
        }
        self.seats.resize(self.seats.len().max(seat as usize + 1), Occupant::default());
        self.seats[seat as usize] = Occupant { post, worker, is_leaving: false };
        office.hire(now, seat, post, costs);
        true
    }
}

impl Driver for Clerk<'_, '_> {
    fn create(&mut self, now: Nanos, worker: WorkerId) {
        self.roster.hire(now, self.desk.post, worker, &self.desk.costs, self.office);
    }

    fn start(&mut self, now: Nanos, worker: WorkerId, _: &Request) -> Nanos {
        let desk = &mut *self.desk;
        desk.turns -= 1;
        let items = desk.plan.take.min(desk.items - desk.turns);
        desk.items -= items;
        desk.granted.push_back(worker);
        self.office.orders.push_back(Order::Grant { lane: desk.lane, items });
        now
    }

    fn remove(&mut self, now: Nanos, _: WorkerId) {
        if let Some(observer) = self.office.watching() {
            observer.dismiss(now, self.desk.post.group);
        }
        self.office.orders.push_back(Order::Grant { lane: self.desk.lane, items: 0 });
    }

    fn tape(&mut self) -> Option<(&mut Tape, Post)> {
        Some((self.office.watching()?.tape.as_deref_mut()?, self.desk.post))
    }

    // A pool calls these only for a core's clients, memory and readings.
    fn interrupt(&mut self, _: Nanos, _: WorkerId) {}

    fn set_resident(&mut self, _: Nanos, _: u64) {}

    fn load(&mut self, _: Nanos) -> MachineLoad {
        MachineLoad::default()
    }
}
