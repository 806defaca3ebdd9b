//! Pools that grow as work is submitted and whose workers leave on their own idle timers: Java's
//! `ThreadPoolExecutor`, Tomcat's executor and Tokio's blocking pool.

use super::explanation::{at_max, short_of};
use super::roster::Roster;
use super::{Act, Decision, Dial, Placement, Strategy, room};
use crate::limits;
use crate::pool::PoolState;
use crate::time::{NEVER, Nanos};
use crate::units::format_duration;
use crate::workload::Request;

/// The settings of a [`ThreadPool`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ThreadPoolRules {
    /// When a worker is added.
    pub growth: Growth,
    /// Workers at time 0.
    pub start: u32,
    /// Idle workers leave only while there are more workers than this.
    pub floor: u32,
    /// The most workers.
    pub max: Option<u32>,
    /// A worker that has been idle this long leaves.
    pub idle_timeout: Nanos,
}

/// Which arrivals add a worker, as far as `max` allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Growth {
    /// Java: every one while there are fewer than `core`, then those that find the queue full.
    QueueFirst {
        /// At most `max`.
        core: u32,
    },
    /// Tomcat: those that make the requests outnumber the workers. The new worker takes that one.
    Bound,
    /// Tokio: those that find nobody idle. They queue for whichever worker is free first.
    Unbound,
}

impl ThreadPoolRules {
    /// The workers that a Java pool stays at if a queue of this `capacity` never fills.
    pub fn stuck_at(&self, capacity: Option<usize>) -> Option<u32> {
        let never_fills = capacity.is_none_or(|places| places > limits::BACKLOG);
        match self.growth {
            Growth::QueueFirst { core } if never_fills => Some(core.max(1)),
            _ => None,
        }
    }
}

/// A pool that follows [`ThreadPoolRules`]. A worker that dies is replaced.
#[derive(Debug, Clone, Copy)]
pub struct ThreadPool {
    rules: ThreadPoolRules,
    capacity: usize,
    roster: Roster,
}

impl ThreadPool {
    /// The pool behind a queue of this `capacity`.
    pub fn new(rules: ThreadPoolRules, capacity: Option<usize>) -> Self {
        Self { rules, capacity: capacity.unwrap_or(usize::MAX), roster: Roster::new(rules.start) }
    }
}

impl Strategy for ThreadPool {
    fn initial_workers(&self) -> u32 {
        self.rules.start
    }

    #[inline]
    fn on_arrival(&mut self, _: Nanos, _: &Request, pool: &PoolState) -> Placement {
        let (workers, is_anyone_idle) = (pool.workers(), pool.idle() > 0);
        match self.rules.growth {
            // If the queue is full too, the pool rejects the request.
            _ if room(self.rules.max, pool) == 0 => Placement::Queue,
            Growth::QueueFirst { core } if workers < core => Placement::NewWorker,
            _ if is_anyone_idle => Placement::Queue,
            _ if pool.queued() >= self.capacity => Placement::NewWorker,
            Growth::QueueFirst { .. } if workers == 0 => Placement::QueueAndCreate,
            Growth::Bound if pool.requests() >= workers.into() => Placement::NewWorker,
            Growth::Unbound => Placement::QueueAndCreate,
            _ => Placement::Queue,
        }
    }

    /// A Java thread waits without a timer if the pool was at its floor when it went idle. That
    /// needs no record: a pool only rises above its floor while nobody is idle.
    #[inline]
    fn next_timer(&self, pool: &PoolState) -> Nanos {
        if pool.workers() <= self.rules.floor {
            return NEVER;
        }
        let longest_idle = pool.idle_workers().next();
        longest_idle.map_or(NEVER, |(_, worker)| worker.since() + self.rules.idle_timeout)
    }

    fn on_timer(&mut self, _: Nanos, pool: &PoolState) {
        if let Some((longest_idle, _)) = pool.idle_workers().next() {
            self.roster.retire(longest_idle);
        }
    }

    #[inline]
    fn decide(&mut self, _: Nanos, pool: &PoolState) -> Option<Decision> {
        self.roster.decide(pool)
    }

    fn explain(&self, act: Act, pool: &PoolState) -> Option<String> {
        let ThreadPoolRules { growth, floor, max, idle_timeout, .. } = self.rules;
        let (workers, queued) = (pool.workers(), pool.queued());
        Some(match (act, growth) {
            (Act::Decide(Decision::Create(missing)), _) => short_of(missing, pool),
            (Act::Decide(_), _) => {
                format!("idle for {}, workers {workers} > {floor}", format_duration(idle_timeout))
            }
            (Act::Place(Placement::NewWorker), Growth::QueueFirst { core }) if workers < core => {
                format!("workers {workers} < core {core}")
            }
            (Act::Place(Placement::NewWorker), _) if queued >= self.capacity => {
                format!("the queue is full at {queued}")
            }
            (Act::Place(Placement::NewWorker), _) => {
                format!("requests {} > workers {workers}", pool.requests() + 1)
            }
            (Act::Place(Placement::QueueAndCreate), _) => format!("0 of {workers} workers idle"),
            (Act::Place(_), Growth::QueueFirst { core })
                if pool.idle() == 0 && queued < self.capacity =>
            {
                format!("workers {workers} ≥ core {core}, and the queue has room")
            }
            _ => at_max(act, max, pool)?,
        })
    }

    fn dials(&self, pool: &PoolState) -> Vec<Dial> {
        let workers = Dial::count("workers", pool.workers());
        let workers = match self.rules.growth {
            Growth::QueueFirst { core } => workers.mark("core", core),
            _ => workers.mark("min", Some(self.rules.floor).filter(|&floor| floor > 0)),
        };
        vec![workers.mark("max", self.rules.max)]
    }
}
