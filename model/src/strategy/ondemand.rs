//! PHP-FPM's `ondemand` mode.

use super::explanation::at_max;
use super::roster::Roster;
use super::ticker::{Ticker, Ticks, draw_below};
use super::{Act, Decision, Dial, Placement, Strategy, eldest_idle};
use crate::pool::PoolState;
use crate::random::Seed;
use crate::time::{NEVER, Nanos, SECOND};
use crate::units::format_duration;
use crate::workload::Request;

/// The settings of [`FpmOndemand`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OndemandRules {
    /// The most workers.
    pub max: u32,
    /// Whole seconds, at least one.
    pub idle_timeout: Nanos,
    /// When the master ticks.
    pub ticks: Ticks,
    /// How far the system's clock is past a whole second at time 0. `None` draws it anew.
    pub clock_fraction: Option<Nanos>,
}

/// Forks one worker each time that connections wake the master and none is idle. Each tick retires
/// the eldest idle worker if it has timed out.
#[derive(Debug, Clone, Copy)]
pub struct FpmOndemand {
    rules: OndemandRules,
    clock_fraction: Nanos,
    fork_time: Nanos,
    ticker: Ticker,
    roster: Roster,
    /// When the master has finished its latest fork.
    free_at: Nanos,
    /// `free_at` if connections have come during that fork: they share one wake-up.
    wake_up: Nanos,
}

impl FpmOndemand {
    /// The pool of the replication with this `seed`. A fork occupies the master for `fork_time`.
    pub fn new(rules: OndemandRules, fork_time: Nanos, seed: Seed) -> Self {
        Self {
            rules,
            clock_fraction: rules.clock_fraction.unwrap_or_else(|| draw_below(SECOND, seed, 1)),
            fork_time,
            ticker: Ticker::new(rules.ticks, seed),
            roster: Roster::default(),
            free_at: 0,
            wake_up: NEVER,
        }
    }

    fn fork(&mut self, now: Nanos) {
        self.roster.add(1);
        (self.free_at, self.wake_up) = (now + self.fork_time, NEVER);
    }

    /// When the clock's whole seconds first exceed those of `idle_since` by more than the timeout.
    fn expiry(&self, idle_since: Nanos) -> Nanos {
        let into_its_second = (idle_since + self.clock_fraction) % SECOND;
        idle_since + self.rules.idle_timeout + SECOND - into_its_second
    }

    fn tick(&mut self, now: Nanos, pool: &PoolState) {
        let Some((eldest, worker)) = eldest_idle(pool) else { return self.ticker.advance(NEVER) };
        let expiry = self.expiry(worker.since());
        if expiry <= now {
            self.roster.retire(eldest);
        }
        self.ticker.advance(expiry);
    }
}

impl Strategy for FpmOndemand {
    fn initial_workers(&self) -> u32 {
        0
    }

    #[inline]
    fn on_arrival(&mut self, now: Nanos, _: &Request, pool: &PoolState) -> Placement {
        self.ticker.note_arrival(now);
        if pool.idle() == 0 && pool.workers() < self.rules.max {
            match now < self.free_at {
                true => self.wake_up = self.free_at,
                false => self.fork(now),
            }
        }
        Placement::Queue
    }

    #[inline]
    fn next_timer(&self, _: &PoolState) -> Nanos {
        self.ticker.due().min(self.wake_up)
    }

    fn on_timer(&mut self, now: Nanos, pool: &PoolState) {
        if self.wake_up > now {
            return self.tick(now, pool);
        }
        self.wake_up = NEVER;
        // The kernel drops the wake-up if workers have taken all the connections meanwhile.
        if pool.queued() > 0 && pool.workers() < self.rules.max {
            self.fork(now);
        }
    }

    #[inline]
    fn decide(&mut self, now: Nanos, pool: &PoolState) -> Option<Decision> {
        self.ticker.note_event(now);
        self.roster.decide(pool)
    }

    fn explain(&self, act: Act, pool: &PoolState) -> Option<String> {
        let OndemandRules { max, idle_timeout, .. } = self.rules;
        match act {
            Act::Decide(Decision::Create(_)) => {
                Some(format!("{} queued, workers {} < max {max}", pool.queued(), pool.workers()))
            }
            Act::Decide(_) => {
                Some(format!("tick, the eldest idle for over {}", format_duration(idle_timeout)))
            }
            _ => at_max(act, Some(max), pool),
        }
    }

    fn dials(&self, pool: &PoolState) -> Vec<Dial> {
        vec![Dial::count("workers", pool.workers()).mark("max", self.rules.max)]
    }
}
