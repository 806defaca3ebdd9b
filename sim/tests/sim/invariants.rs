//! A wrapper that checks a strategy's rule each time the pool has settled.

use std::sync::Arc;

use poolsim_model::pool::{PoolState, WorkerId};
use poolsim_model::results::Resource;
use poolsim_model::strategy::{Decision, Growth, Placement, Policy, Strategy};
use poolsim_model::time::{Nanos, SECOND};
use poolsim_model::workload::Request;
use poolsim_model::{Scenario, Trial};

/// `scenario`, with its first strategy checked after every event.
pub fn watched(scenario: &Scenario) -> Scenario {
    let mut watched = scenario.clone();
    let scenario = Arc::new(scenario.clone());
    watched.contenders[0].policy = Policy::Custom(Arc::new(move || {
        let contender = &scenario.contenders[0];
        let trial =
            Trial::new(&scenario, contender, contender.workers.kind.unwrap_or_default(), None);
        let inner = contender.policy.boxed(&trial, 0);
        Box::new(Watched { inner, scenario: scenario.clone(), admitted: Vec::new(), now: 0 })
    }));
    watched
}

struct Watched {
    inner: Box<dyn Strategy>,
    scenario: Arc<Scenario>,
    /// The requests that the strategy itself has started.
    admitted: Vec<Request>,
    now: Nanos,
}

impl Watched {
    fn check(&self, pool: &PoolState) {
        let contender = &self.scenario.contenders[0];
        assert_eq!(pool.workers(), pool.starting() + pool.idle() + pool.busy());
        assert!(pool.workers() <= contender.policy.max_workers().unwrap_or(u32::MAX));
        assert!(pool.queued() <= contender.queue.capacity.unwrap_or(usize::MAX));
        assert!(pool.queued() == 0 || pool.idle() == 0 || self.controls_admission());
        if let (Some(head), Some(max_wait)) = (pool.queued_at(0), contender.queue.max_wait) {
            assert!(self.now - head.arrival <= max_wait);
        }
        let is_full = Some(pool.workers()) == contender.policy.max_workers();
        match contender.policy {
            Policy::Watermark(marks) => {
                let spare = i64::from(pool.idle() + pool.starting()) - pool.queued() as i64;
                assert!((spare >= marks.low.into() || is_full) && pool.idle() <= marks.high);
            }
            Policy::PerRequest(rules) => {
                assert!(pool.unclaimed() <= rules.ahead);
                assert!(is_full || (pool.queued() == 0 && pool.unclaimed() == rules.ahead));
            }
            Policy::Budget(rules) => {
                let limits = [rules.cores, rules.memory].map(|limit| limit.unwrap_or(u64::MAX));
                self.check_budget(pool, limits);
            }
            Policy::FpmDynamic(rules) => {
                assert!(pool.workers() >= rules.start.min(rules.max_spare));
                let is_settled = (rules.min_spare..=rules.max_spare).contains(&pool.idle());
                assert!(is_settled || is_full || self.ticks_soon(pool));
            }
            Policy::Prefork(rules) => {
                assert!(pool.unclaimed() >= rules.min_spare || is_full || self.ticks_soon(pool));
            }
            Policy::FpmOndemand(_) => assert!(pool.queued() == 0 || pool.workers() > 0),
            Policy::ThreadPool(rules) => {
                assert!(pool.workers() >= rules.start.min(rules.floor));
                let longest_idle = pool.idle_workers().next().map(|(_, worker)| worker.since());
                let is_overdue = longest_idle.is_some_and(|at| at + rules.idle_timeout < self.now);
                assert!(!is_overdue || pool.workers() <= rules.floor);
                match rules.growth {
                    Growth::Bound => assert!(is_full || pool.requests() <= pool.workers().into()),
                    _ => assert!(pool.queued() == 0 || pool.workers() > 0),
                }
                assert!(
                    rules
                        .stuck_at(contender.queue.capacity)
                        .is_none_or(|most| pool.workers() <= most)
                );
            }
            _ => assert!(is_full),
        }
    }

    fn ticks_soon(&self, pool: &PoolState) -> bool {
        // Apache's forks put its tick off a little.
        self.next_timer(pool) <= self.now + SECOND + SECOND / 10
    }

    fn check_budget(&self, pool: &PoolState, [cores, memory]: [u64; 2]) {
        let worker = self.scenario.contenders[0].workers.memory;
        let fits = |more: Option<&Request>, idle: u32| {
            let all = || self.admitted.iter().chain(more);
            let classes = &self.scenario.workload.classes;
            let held: u64 = all().map(|request| request.memory + worker).sum();
            all().map(|request| classes[usize::from(request.class)].cores).sum::<u64>() <= cores
                && held + u64::from(idle) * worker <= memory
        };
        assert_eq!(self.admitted.len() as u32, pool.busy() + pool.bound());
        assert!(fits(None, pool.idle()) || self.admitted.len() == 1, "over the budget");
        if let Some(head) = pool.queued_at(0) {
            assert!(!self.admitted.is_empty() && !fits(Some(head), 0), "the head could start");
        }
    }
}

impl Strategy for Watched {
    fn decide(&mut self, now: Nanos, pool: &PoolState) -> Option<Decision> {
        assert!(now >= self.now, "time ran backwards");
        self.now = now;
        let decision = self.inner.decide(now, pool);
        match decision {
            Some(Decision::Start(position)) => self.admitted.extend(pool.queued_at(position)),
            None => self.check(pool),
            _ => {}
        }
        decision
    }

    fn on_arrival(&mut self, now: Nanos, request: &Request, pool: &PoolState) -> Placement {
        let placement = self.inner.on_arrival(now, request, pool);
        self.admitted.extend((placement == Placement::Start).then_some(request));
        placement
    }

    fn on_release(&mut self, request: &Request) {
        self.admitted.retain(|other| (other.id, other.attempt) != (request.id, request.attempt));
        self.inner.on_release(request);
    }

    fn initial_workers(&self) -> u32 {
        self.inner.initial_workers()
    }

    fn keeps(&mut self, worker: WorkerId, pool: &PoolState) -> bool {
        self.inner.keeps(worker, pool)
    }

    fn controls_admission(&self) -> bool {
        self.inner.controls_admission()
    }

    fn next_timer(&self, pool: &PoolState) -> Nanos {
        self.inner.next_timer(pool)
    }

    fn on_timer(&mut self, now: Nanos, pool: &PoolState) {
        self.inner.on_timer(now, pool);
    }

    fn lacks(&self, pool: &PoolState) -> Resource {
        self.inner.lacks(pool)
    }
}
