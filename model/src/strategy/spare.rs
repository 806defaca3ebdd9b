//! PHP-FPM's `dynamic` mode and Apache's prefork MPM: a master that counts its idle children once a
//! second.

use super::explanation::{at_max, short_of};
use super::roster::Roster;
use super::ticker::{Ticker, Ticks};
use super::{Act, Decision, Dial, Placement, Strategy, eldest_idle};
use crate::pool::{PoolState, WorkerId};
use crate::random::Seed;
use crate::time::{NEVER, Nanos};
use crate::workload::Request;

/// The settings that the two servers share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SpareRules {
    /// Workers at time 0. At most `max`.
    pub start: u32,
    /// With fewer idle workers, a tick forks. At least 1.
    pub min_spare: u32,
    /// With more idle workers, a tick retires one. At least `min_spare`.
    pub max_spare: u32,
    /// The most workers.
    pub max: u32,
    /// The forks that a tick may make double while they are below this.
    pub max_rate: u32,
    /// When the master ticks.
    pub ticks: Ticks,
}

/// What a tick asks for.
enum Verdict {
    Retire,
    Fork(u32),
    Nothing,
}

#[derive(Debug, Clone, Copy)]
struct Master {
    rules: SpareRules,
    ticker: Ticker,
    /// The most that the next tick may fork.
    rate: u32,
    /// The idle workers that the latest tick counted.
    counted: u32,
}

impl Master {
    fn new(rules: SpareRules, seed: Seed) -> Self {
        Self { rules, ticker: Ticker::new(rules.ticks, seed), rate: 1, counted: 0 }
    }

    /// `total` also counts the workers that have exited and are not reaped. The rest are `alive`.
    fn tick(&mut self, idle: u32, total: u32, alive: u32) -> Verdict {
        let SpareRules { min_spare, max_spare, max, max_rate, .. } = self.rules;
        let rate = std::mem::replace(&mut self.rate, 1);
        self.counted = idle;
        let verdict = if idle > max_spare {
            Verdict::Retire
        } else if idle < min_spare && total < max {
            self.rate = if rate < max_rate { rate.saturating_mul(2) } else { rate };
            Verdict::Fork(rate.min(max - total))
        } else {
            Verdict::Nothing
        };
        let is_settled = matches!(verdict, Verdict::Nothing) && total == alive;
        self.ticker.advance(if is_settled { NEVER } else { 0 });
        verdict
    }

    fn explain(&self, act: Act, pool: &PoolState) -> Option<String> {
        let (SpareRules { min_spare, max_spare, max, .. }, idle) = (self.rules, self.counted);
        match act {
            Act::Decide(Decision::Create(_)) => {
                Some(format!("tick, idle {idle} < min spare {min_spare}"))
            }
            Act::Decide(_) | Act::Dismiss => {
                Some(format!("tick, idle {idle} > max spare {max_spare}"))
            }
            Act::Place(_) => at_max(act, Some(max), pool),
        }
    }

    fn dials(&self, idle: u32) -> Vec<Dial> {
        let SpareRules { min_spare, max_spare, .. } = self.rules;
        vec![Dial::count("idle", idle).mark("min spare", min_spare).mark("max spare", max_spare)]
    }
}

/// PHP-FPM with `pm = dynamic`.
#[derive(Debug, Clone, Copy)]
pub struct FpmDynamic {
    master: Master,
    roster: Roster,
    /// When the master last ticked, and whether that is now.
    ticked: (Nanos, bool),
}

impl FpmDynamic {
    /// The pool of the replication with this `seed`.
    pub fn new(rules: SpareRules, seed: Seed) -> Self {
        Self {
            master: Master::new(rules, seed),
            roster: Roster::new(rules.start),
            ticked: (NEVER, false),
        }
    }
}

impl Strategy for FpmDynamic {
    fn initial_workers(&self) -> u32 {
        self.master.rules.start
    }

    #[inline]
    fn on_arrival(&mut self, now: Nanos, _: &Request, _: &PoolState) -> Placement {
        self.master.ticker.note_arrival(now);
        Placement::Queue
    }

    #[inline]
    fn next_timer(&self, _: &PoolState) -> Nanos {
        self.master.ticker.due()
    }

    fn on_timer(&mut self, now: Nanos, pool: &PoolState) {
        self.ticked.0 = now;
        match self.master.tick(pool.idle(), pool.workers(), pool.workers()) {
            Verdict::Retire => {
                if let Some((eldest, _)) = eldest_idle(pool) {
                    self.roster.retire(eldest);
                }
            }
            Verdict::Fork(most) => {
                self.roster.add(most.min(self.master.rules.min_spare - pool.idle()));
            }
            Verdict::Nothing => {}
        }
    }

    #[inline]
    fn decide(&mut self, now: Nanos, pool: &PoolState) -> Option<Decision> {
        self.master.ticker.note_event(now);
        self.ticked.1 = self.ticked.0 == now;
        self.roster.decide(pool)
    }

    fn explain(&self, act: Act, pool: &PoolState) -> Option<String> {
        match act {
            Act::Decide(Decision::Create(missing)) if !self.ticked.1 => {
                Some(short_of(missing, pool))
            }
            _ => self.master.explain(act, pool),
        }
    }

    fn dials(&self, pool: &PoolState) -> Vec<Dial> {
        self.master.dials(pool.idle())
    }
}

/// Apache httpd's prefork MPM. Only a tick replaces a worker that has exited.
#[derive(Debug, Clone, Copy)]
pub struct Prefork {
    master: Master,
    fork_time: Nanos,
    /// The workers after the latest tick. The master only reaps those that have exited since once
    /// the next tick is over, so that tick finds their slots taken.
    slots: u32,
    forks: u32,
    /// Orders to exit, for the next workers that are free. One outlasts its tick only if all the
    /// spare workers are still starting.
    exits: u32,
}

impl Prefork {
    /// The most forks in a tick, which is fixed when Apache is compiled.
    pub const MAX_RATE: u32 = 32;

    /// The pool of the replication with this `seed`. A fork occupies the master for `fork_time`.
    pub fn new(rules: SpareRules, fork_time: Nanos, seed: Seed) -> Self {
        Self { master: Master::new(rules, seed), fork_time, slots: rules.start, forks: 0, exits: 0 }
    }

    #[inline]
    fn take_exit(&mut self) -> bool {
        let is_ordered = self.exits > 0;
        self.exits -= u32::from(is_ordered);
        is_ordered
    }
}

impl Strategy for Prefork {
    fn initial_workers(&self) -> u32 {
        self.master.rules.start
    }

    #[inline]
    fn on_arrival(&mut self, now: Nanos, _: &Request, _: &PoolState) -> Placement {
        self.master.ticker.note_arrival(now);
        Placement::Queue
    }

    #[inline]
    fn keeps(&mut self, _: WorkerId, _: &PoolState) -> bool {
        !self.take_exit()
    }

    #[inline]
    fn next_timer(&self, _: &PoolState) -> Nanos {
        self.master.ticker.due()
    }

    fn on_timer(&mut self, _: Nanos, pool: &PoolState) {
        // Starting workers count as idle.
        let idle = pool.unclaimed().saturating_sub(self.exits);
        let taken = std::mem::replace(&mut self.slots, pool.workers());
        match self.master.tick(idle, taken, pool.workers()) {
            Verdict::Retire => self.exits += 1,
            Verdict::Fork(workers) => {
                self.forks = workers;
                self.slots += workers;
                // Its second of sleep only begins after the forks.
                self.master.ticker.delay(self.fork_time.saturating_mul(workers.into()));
            }
            Verdict::Nothing => {}
        }
    }

    #[inline]
    fn decide(&mut self, now: Nanos, pool: &PoolState) -> Option<Decision> {
        self.master.ticker.note_event(now);
        if self.forks > 0 {
            return Some(Decision::Create(std::mem::take(&mut self.forks)));
        }
        (pool.idle() > 0 && self.take_exit()).then_some(Decision::RetireIdle(1))
    }

    fn explain(&self, act: Act, pool: &PoolState) -> Option<String> {
        self.master.explain(act, pool)
    }

    fn dials(&self, pool: &PoolState) -> Vec<Dial> {
        self.master.dials(pool.unclaimed().saturating_sub(self.exits))
    }
}
