//! A pool's waits, where each request keeps its worker until its logged end.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Estimate, Timings};
use crate::core::{Core, Driver, MachineLoad};
use crate::input::Trace;
use crate::limits;
use crate::machine::{CreationLine, Earliest};
use crate::pool::WorkerId;
use crate::scenario::{Contender, Scenario};
use crate::strategy::{Fixed, Policy};
use crate::time::{NEVER, Nanos};
use crate::trial::{Costs, Trial};
use crate::workload::{Arrivals, Request};

/// The rows that waited, in order, each with its wait in nanoseconds.
pub(super) type Waits = Vec<(u32, f32)>;

/// Replays one log.
pub(super) struct Replayer<'a> {
    pub timings: &'a Timings,
    pub arrivals: &'a [Nanos],
    scenario: Scenario,
}

impl<'a> Replayer<'a> {
    /// `pool` has one strategy. Without it, only [`Self::smallest_fixed`] means anything.
    pub fn new(trace: &'a Arc<Trace>, timings: &'a Timings, pool: Option<&Scenario>) -> Self {
        let any =
            "requests = 1\narrivals.kind = 'at-once'\nstrategy = [{ kind = 'fixed', size = 1 }]";
        let mut scenario =
            pool.cloned().unwrap_or_else(|| Scenario::parse(any).expect("the text is valid"));
        scenario.workload.arrivals = Arrivals::Trace(trace.clone());
        (scenario.workload.requests, scenario.machine.memory) = (None, None);
        // The log shows what became of each request, so none is lost here.
        let Contender { queue, clients, .. } = &mut scenario.contenders[0];
        (queue.capacity, queue.max_wait, *clients) = (None, None, Default::default());
        Self { timings, arrivals: &trace.arrivals, scenario }
    }

    /// The strategy that served the log.
    pub fn stated(&self) -> &Contender {
        &self.scenario.contenders[0]
    }

    pub fn waits(&self, contender: &Contender, replication: u32) -> Waits {
        let kind = contender.workers.kind.unwrap_or_default();
        let trial = Trial::new(&self.scenario, contender, kind, None);
        let mut core =
            Core::new(&trial, contender.policy.boxed(&trial, replication), replication, None);
        let mut workers = LoggedWorkers {
            latencies: &self.timings.latencies,
            costs: trial.costs,
            ends: Earliest::default(),
            creation: CreationLine::default(),
            starting: VecDeque::new(),
            waits: Vec::new(),
        };
        while !core.is_done() {
            let (end, due) = (workers.ends.time(), core.next_due());
            let ready = workers.starting.front().map_or(NEVER, |&(ready, _)| ready);
            if end <= ready.min(due) {
                let worker = workers.ends.worker();
                workers.ends.set(worker, NEVER);
                core.on_finish(end, worker, &mut workers);
            } else if let Some((_, worker)) = workers.starting.pop_front_if(|_| ready <= due) {
                core.on_ready(ready, worker, &mut workers);
            } else {
                core.on_due(due, &mut workers);
            }
        }
        workers.waits.sort_unstable_by_key(|&(row, _)| row);
        workers.waits
    }

    /// The work that these waits leave.
    pub fn estimate(&self, waits: &Waits) -> Estimate {
        let mut work = self.timings.latencies.clone();
        for &(row, wait) in waits {
            work[row as usize] = work[row as usize].saturating_sub(wait as Nanos);
        }
        let impossible = Vec::from_iter((!self.is_possible(waits)).then_some(0..work.len()));
        Estimate { work, impossible, busy_at_start: 0 }
    }

    /// Whether no more requests end before they start than a few hiccups of the host explain.
    fn is_possible(&self, waits: &[(u32, f32)]) -> bool {
        const MOST_SHARE: f64 = 0.005;
        let timings = self.timings;
        let waited = waits.iter().filter(|&&(row, _)| row as usize >= timings.first);
        let early = waited.clone().filter(|&&(row, wait)| timings.contradicts(row as usize, wait));
        early.count() <= ((MOST_SHARE * waited.count() as f64) as usize).max(2)
    }

    /// The smallest fixed pool that can have served the log, and its work. `enough` is one that can.
    pub fn smallest_fixed(&self, enough: u32) -> (u32, Vec<Nanos>) {
        let mut fixed = self.stated().clone();
        fixed.workers.max_requests = None;
        let (mut too_few, mut enough, mut waits) = (0, enough.min(limits::WORKERS), Vec::new());
        while enough - too_few > 1 {
            let size = too_few.midpoint(enough);
            fixed.policy = Policy::Fixed(Fixed { size });
            match self.waits(&fixed, 0) {
                its if self.is_possible(&its) => (enough, waits) = (size, its),
                _ => too_few = size,
            }
        }
        (enough, self.estimate(&waits).work)
    }
}

struct LoggedWorkers<'a> {
    latencies: &'a [Nanos],
    costs: Costs,
    ends: Earliest,
    creation: CreationLine,
    /// When each is ready. All take equally long, so they are in order.
    starting: VecDeque<(Nanos, WorkerId)>,
    waits: Waits,
}

impl Driver for LoggedWorkers<'_> {
    fn create(&mut self, now: Nanos, worker: WorkerId) {
        self.starting.push_back((self.creation.join(now, &self.costs).1, worker));
    }

    #[inline]
    fn start(&mut self, now: Nanos, worker: WorkerId, request: &Request) -> Nanos {
        if now > request.arrival {
            self.waits.push((request.id as u32, (now - request.arrival) as f32));
        }
        self.ends.set(worker, now.max(request.arrival + self.latencies[request.id as usize]));
        now
    }

    fn interrupt(&mut self, now: Nanos, worker: WorkerId) {
        self.ends.set(worker, now);
    }

    fn remove(&mut self, _: Nanos, worker: WorkerId) {
        self.ends.set(worker, NEVER);
        self.starting.retain(|&(_, other)| other != worker);
    }

    fn set_resident(&mut self, _: Nanos, _: u64) {}

    fn load(&mut self, _: Nanos) -> MachineLoad {
        MachineLoad::default()
    }
}
