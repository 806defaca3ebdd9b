//! The roles that do a scenario's work. They use the job server as anyone's roles do.

use std::time::Duration;

use serde::Serialize;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{
    Data, Distribute, JobServer, Memory, Process, Role, RoleResult, RollUp, Words, distribute,
    process, roll_up,
};
use crate::layout::{Effort, Event, Hand, Next, Parcel, Seat};
use crate::random::{Purpose, Seed};
use crate::recorder::Outcome;
use crate::time::{Nanos, seconds, whole};
use crate::workload::Distribution;

/// The [`Data`] of a scenario's job server.
pub struct Synthetic;

impl Data for Synthetic {
    type Job = Job;
    type Task = Task;
    type Server = Totals;
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Serialize)]
#[repr(C)]
pub struct Job {
    arrival_s: f64,
    first_task: u64,
    collected: u64,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Task {
    id: u64,
    arrival: Nanos,
    start: Nanos,
    cpu: Nanos,
    io: Nanos,
    memory: u64,
    worker: u64,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Serialize)]
#[repr(C)]
pub struct Totals {
    cpu_s: f64,
    io_s: f64,
}

/// Plays the role of `seat` in a scenario's job server.
pub async fn perform<W: Words + ?Sized>(
    hand: &impl Hand,
    memory: Memory<'_, W>,
    server: &JobServer,
    seat: Seat,
    seed: Seed,
) {
    let roles = &mut Roles { hand, server, seat, seed, first: None, is_cut: false };
    match Role::of(seat) {
        Role::Distributor => distribute(hand, memory, roles).await,
        Role::Worker(number) => process(hand, memory, number, roles).await,
        Role::Rollup => roll_up(hand, memory, roles).await,
    }
}

struct Roles<'a, H> {
    hand: &'a H,
    server: &'a JobServer,
    seat: Seat,
    seed: Seed,
    /// The distributor's: the open job's first task, and whether its last has been given.
    first: Option<Parcel>,
    is_cut: bool,
}

impl<H: Hand> Roles<'_, H> {
    /// The distributor's or the rollup's own work for a task.
    fn attend(&self, work: &[Distribution; 2], id: u64) {
        let draw = |part: usize| {
            let key = (u64::from(self.seat) * 2 + part as u64) << 48 | id;
            whole(work[part].sample_for(self.seed, Purpose::StageWork, key))
        };
        self.hand.work(Effort { cpu: draw(0), io: draw(1), memory: 0 });
    }

    fn end(&self, job: &mut Job, task: &Task, outcome: Outcome) -> RoleResult {
        self.attend(&self.server.rollup_work, task.id);
        job.collected += 1;
        let Task { id, arrival, start, worker, .. } = *task;
        let done_by = std::num::NonZeroU32::new(worker as u32);
        self.hand.tell(Event::Ended { id, arrival, start, addressee: 0, done_by, outcome });
        Ok(())
    }
}

impl<H: Hand> Distribute<Synthetic> for Roles<'_, H> {
    fn open_job(&mut self, _: &Totals) -> RoleResult<Next<Job>> {
        let next = match self.hand.next_parcel() {
            Next::End
                if let Some(left @ 1..) = self.server.duration.checked_sub(self.hand.now()) =>
            {
                Next::After(Duration::from_nanos(left))
            }
            next => next,
        };
        Ok(next.map(|first| {
            (self.first, self.is_cut) = (Some(first), false);
            Job { arrival_s: seconds(first.arrival), first_task: first.id, collected: 0 }
        }))
    }

    fn next_task(&mut self, _: &Job) -> RoleResult<Next<Task>> {
        let next = match self.first.take() {
            Some(first) => Next::Here(first),
            None if self.is_cut => Next::End,
            None => self.hand.next_parcel(),
        };
        Ok(next.map(
            |Parcel { id, arrival, effort: Effort { cpu, io, memory }, is_last, .. }| {
                self.is_cut = is_last;
                self.attend(&self.server.distributor_work, id);
                Task { id, arrival, start: arrival, cpu, io, memory, worker: 0 }
            },
        ))
    }
}

impl<H: Hand> Process<Synthetic> for Roles<'_, H> {
    fn process(&mut self, _: &Job, task: &mut Task) -> RoleResult {
        (task.start, task.worker) = (self.hand.now(), self.seat.into());
        let Task { cpu, io, memory, .. } = *task;
        if memory > 0 {
            self.hand.tell(Event::Took { messages: 0, memory });
        }
        self.hand.work(Effort { cpu, io: io + self.server.overhead, memory });
        if memory > 0 {
            self.hand.tell(Event::Freed);
        }
        Ok(())
    }
}

impl<H: Hand> RollUp<Synthetic> for Roles<'_, H> {
    fn roll_up(&mut self, totals: &mut Totals, job: &mut Job, task: &Task) -> RoleResult {
        totals.cpu_s += seconds(task.cpu);
        totals.io_s += seconds(task.io);
        self.end(job, task, Outcome::Completed)
    }

    fn note_failure(&mut self, _: &mut Totals, job: &mut Job, task: &Task) -> RoleResult {
        self.end(job, task, Outcome::Failed)
    }
}
