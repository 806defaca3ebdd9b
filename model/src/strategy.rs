//! Pool strategies: plain logic that is told what happened and answers with decisions.
//!
//! A strategy reads no clock, starts no thread and does no I/O, so the simulator, real threads and
//! real processes all run the same one.

mod budget;
mod explanation;
mod fixed;
mod ondemand;
mod per_request;
mod roster;
mod spare;
mod thread_pool;
mod ticker;
mod watermark;

pub use budget::{Budget, BudgetRules};
pub use explanation::{Act, Dial};
pub use fixed::Fixed;
pub use ondemand::{FpmOndemand, OndemandRules};
pub use per_request::PerRequest;
pub use spare::{FpmDynamic, Prefork, SpareRules};
pub use thread_pool::{Growth, ThreadPool, ThreadPoolRules};
pub use ticker::Ticks;
pub use watermark::Watermark;

use std::fmt;
use std::sync::Arc;

use crate::pool::{PoolState, Worker, WorkerId};
use crate::random::Seed;
use crate::results::Resource;
use crate::time::{NEVER, Nanos};
use crate::trial::Trial;
use crate::workload::Request;

/// The policy of a pool.
///
/// After each event (an arrival, a completion, a worker that became ready or was lost, a timer)
/// the pool gives waiting requests to idle workers, then calls [`decide`](Self::decide) until it
/// answers `None`. Each decision is carried out before the next call.
#[allow(unused_variables, reason = "the names document the arguments")]
pub trait Strategy: Send + 'static {
    /// How many workers are ready at time 0.
    fn initial_workers(&self) -> u32;

    /// The next thing to do, if any.
    fn decide(&mut self, now: Nanos, pool: &PoolState) -> Option<Decision>;

    /// Where a request that has just arrived goes.
    #[inline]
    fn on_arrival(&mut self, now: Nanos, request: &Request, pool: &PoolState) -> Placement {
        Placement::Queue
    }

    /// A request that had a worker has left it, whatever the outcome.
    #[inline]
    fn on_release(&mut self, request: &Request) {}

    /// Whether a worker that has just finished a request stays in the pool.
    #[inline]
    fn keeps(&mut self, worker: WorkerId, pool: &PoolState) -> bool {
        true
    }

    /// If true, a queued request waits for [`Decision::Start`] even while workers are idle.
    #[inline]
    fn controls_admission(&self) -> bool {
        false
    }

    /// When [`on_timer`](Self::on_timer) is next due. Asked again after each event.
    #[inline]
    fn next_timer(&self, pool: &PoolState) -> Nanos {
        NEVER
    }

    /// The timer is due. This call, or the decisions that follow it, must move the timer on.
    fn on_timer(&mut self, now: Nanos, pool: &PoolState) {}

    /// What the head of the queue is waiting for, to name the limit of a run.
    fn lacks(&self, pool: &PoolState) -> Resource {
        Resource::Workers
    }

    /// Why it has just answered with `act`, as a clause with the numbers: `spare 4 < low 5`. The
    /// pool has not acted on it yet. The replay adds what was done. Asked only while recording.
    fn explain(&self, act: Act, pool: &PoolState) -> Option<String> {
        None
    }

    /// Up to three levels for the replay to draw, always the same ones. Asked only while recording.
    fn dials(&self, pool: &PoolState) -> Vec<Dial> {
        Vec::new()
    }
}

/// Where an arriving request goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// To an idle worker, else into the queue. If the queue is full, a request is rejected.
    Queue,
    /// As [`Queue`](Self::Queue), and a worker is created for whoever is first when it is ready.
    QueueAndCreate,
    /// To an idle worker; else it is bound to a starting one that has no request, or to a new one.
    Start,
    /// It is bound to a new worker, even if others are idle.
    NewWorker,
    /// It is rejected.
    Reject,
}

/// Something for the pool to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    /// Create this many workers, at least one, bound to no request.
    Create(u32),
    /// Place the request at this position in the queue (0 is the head) by [`Placement::Start`].
    Start(usize),
    /// Retire this many idle workers, at least one, the longest idle first.
    RetireIdle(u32),
    /// Retire this idle worker.
    Retire(WorkerId),
}

/// A strategy with its settings, from which each replication gets a fresh one.
#[derive(Clone)]
#[allow(missing_docs, reason = "each variant is documented by its type")]
pub enum Policy {
    Fixed(Fixed),
    Watermark(Watermark),
    PerRequest(PerRequest),
    Budget(BudgetRules),
    FpmDynamic(SpareRules),
    FpmOndemand(OndemandRules),
    Prefork(SpareRules),
    ThreadPool(ThreadPoolRules),
    /// A strategy supplied through the library.
    Custom(Arc<dyn Fn() -> Box<dyn Strategy> + Send + Sync>),
}

/// Code that is generic over the strategy, so that its calls can be inlined.
pub trait WithStrategy {
    /// What the code returns.
    type Output;

    /// Runs the code.
    fn run<S: Strategy>(self, strategy: S) -> Self::Output;
}

impl Policy {
    /// Hands a fresh strategy for a replication of `trial` to `code`.
    pub fn build<C: WithStrategy>(
        &self,
        trial: &Trial<'_>,
        replication: u32,
        code: C,
    ) -> C::Output {
        self.build_from(Seed::new(trial.scenario.workload.seed, replication), trial, code)
    }

    fn build_from<C: WithStrategy>(&self, seed: Seed, trial: &Trial<'_>, code: C) -> C::Output {
        match self {
            Self::Fixed(fixed) => code.run(*fixed),
            Self::Watermark(watermark) => code.run(*watermark),
            Self::PerRequest(per_request) => code.run(*per_request),
            Self::Budget(rules) => code.run(Budget::new(*rules, trial)),
            Self::FpmDynamic(rules) => code.run(FpmDynamic::new(rules.at_start_of(trial), seed)),
            Self::FpmOndemand(rules) => {
                code.run(FpmOndemand::new(*rules, trial.costs.create, seed))
            }
            Self::Prefork(rules) => {
                code.run(Prefork::new(rules.at_start_of(trial), trial.costs.create, seed))
            }
            Self::ThreadPool(rules) => {
                code.run(ThreadPool::new(*rules, trial.contender.queue.capacity))
            }
            Self::Custom(make) => code.run(make()),
        }
    }

    /// Whether it behaves differently in each replication, on the same requests.
    pub fn is_random(&self) -> bool {
        match self {
            Self::FpmDynamic(rules) | Self::Prefork(rules) => rules.ticks.first.is_none(),
            Self::FpmOndemand(rules) => rules.ticks.first.and(rules.clock_fraction).is_none(),
            _ => false,
        }
    }

    /// A fresh strategy for a replication of `trial`, where its calls need not be inlined.
    pub fn boxed(&self, trial: &Trial<'_>, replication: u32) -> Box<dyn Strategy> {
        self.boxed_from(Seed::new(trial.scenario.workload.seed, replication), trial)
    }

    /// As [`Self::boxed`], for a pool that has a seed of its own.
    pub(crate) fn boxed_from(&self, seed: Seed, trial: &Trial<'_>) -> Box<dyn Strategy> {
        struct Boxed;
        impl WithStrategy for Boxed {
            type Output = Box<dyn Strategy>;

            fn run<S: Strategy>(self, strategy: S) -> Self::Output {
                Box::new(strategy)
            }
        }
        self.build_from(seed, trial, Boxed)
    }

    /// The most workers that the settings allow, if they set a number.
    pub fn max_workers(&self) -> Option<u32> {
        match self {
            Self::Fixed(fixed) => Some(fixed.size),
            Self::Watermark(watermark) => watermark.max,
            Self::PerRequest(per_request) => per_request.max,
            Self::FpmDynamic(rules) | Self::Prefork(rules) => Some(rules.max),
            Self::FpmOndemand(rules) => Some(rules.max),
            Self::ThreadPool(rules) => rules.max,
            Self::Budget(_) | Self::Custom(_) => None,
        }
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(settings) => settings.fmt(out),
            Self::Watermark(settings) => settings.fmt(out),
            Self::PerRequest(settings) => settings.fmt(out),
            Self::Budget(settings) => settings.fmt(out),
            Self::FpmDynamic(settings) => write!(out, "FpmDynamic({settings:?})"),
            Self::FpmOndemand(settings) => settings.fmt(out),
            Self::Prefork(settings) => write!(out, "Prefork({settings:?})"),
            Self::ThreadPool(settings) => settings.fmt(out),
            Self::Custom(_) => out.write_str("Custom"),
        }
    }
}

impl Strategy for Box<dyn Strategy> {
    fn initial_workers(&self) -> u32 {
        (**self).initial_workers()
    }
    fn decide(&mut self, now: Nanos, pool: &PoolState) -> Option<Decision> {
        (**self).decide(now, pool)
    }
    fn on_arrival(&mut self, now: Nanos, request: &Request, pool: &PoolState) -> Placement {
        (**self).on_arrival(now, request, pool)
    }
    fn on_release(&mut self, request: &Request) {
        (**self).on_release(request);
    }
    fn keeps(&mut self, worker: WorkerId, pool: &PoolState) -> bool {
        (**self).keeps(worker, pool)
    }
    fn controls_admission(&self) -> bool {
        (**self).controls_admission()
    }
    fn next_timer(&self, pool: &PoolState) -> Nanos {
        (**self).next_timer(pool)
    }
    fn on_timer(&mut self, now: Nanos, pool: &PoolState) {
        (**self).on_timer(now, pool);
    }
    fn lacks(&self, pool: &PoolState) -> Resource {
        (**self).lacks(pool)
    }
    fn explain(&self, act: Act, pool: &PoolState) -> Option<String> {
        (**self).explain(act, pool)
    }
    fn dials(&self, pool: &PoolState) -> Vec<Dial> {
        (**self).dials(pool)
    }
}

/// The idle worker that was created first.
fn eldest_idle(pool: &PoolState) -> Option<(WorkerId, &Worker)> {
    pool.idle_workers().min_by_key(|(_, worker)| worker.serial())
}

/// How many more workers `max` leaves room for.
#[inline]
fn room(max: Option<u32>, pool: &PoolState) -> u32 {
    max.unwrap_or(u32::MAX).saturating_sub(pool.workers())
}
