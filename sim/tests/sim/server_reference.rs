//! The servers' pools against a naive model of their rules, which plays every tick and gives every
//! thread a timer of its own.

use std::collections::VecDeque;

use poolsim_model::Scenario;
use poolsim_model::strategy::{Growth, Policy, SpareRules};
use poolsim_model::time::{NEVER, Nanos, SECOND};
use poolsim_model::workload::{Request, Requests};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

const FIRST_TICK: Nanos = 370_000_000;
const TICK_PERIOD: Nanos = 1_001_000_000;
const CLOCK_FRACTION: Nanos = 810_000_000;

#[derive(Clone, Copy, Default)]
struct Worker {
    serial: u64,
    is_starting: bool,
    request: Option<Request>,
    /// Whether it has answered `request`, and waits for the connection to time out.
    is_kept_alive: bool,
    served: u64,
    /// When it went idle.
    since: Nanos,
    /// When it is ready, finishes or times out.
    alarm: Nanos,
}

struct Naive<'a> {
    scenario: &'a Scenario,
    now: Nanos,
    /// The idle among them are in the order in which they went idle.
    workers: Vec<Worker>,
    queue: VecDeque<Request>,
    created: u64,
    rate: u32,
    /// Apache's children that have exited since its latest tick.
    unreaped: u32,
    /// The id of each request that was served, its start and its worker.
    served: Vec<(u64, Nanos, u64)>,
}

impl Naive<'_> {
    fn idle(&self) -> Vec<usize> {
        let is_idle = |worker: &Worker| !worker.is_starting && worker.request.is_none();
        (0..self.workers.len()).filter(|&at| is_idle(&self.workers[at])).collect()
    }

    fn total(&self) -> u32 {
        self.workers.len() as u32 + self.unreaped
    }

    fn create(&mut self, request: Option<Request>) {
        let alarm = self.now + self.scenario.contenders[0].workers.startup_time.unwrap_or(0);
        let serial = self.created;
        self.workers.push(Worker {
            serial,
            is_starting: true,
            request,
            alarm,
            ..Worker::default()
        });
        self.created += 1;
    }

    /// Has a free worker serve `request`, or else wait.
    fn occupy(&mut self, at: usize, request: Option<Request>) {
        let timeout = match self.scenario.contenders[0].policy {
            Policy::ThreadPool(rules) if self.total() > rules.floor => rules.idle_timeout,
            _ => NEVER,
        };
        let worker = self.workers.remove(at);
        self.served.extend(request.map(|request| (request.id, self.now, worker.serial)));
        let alarm = self.now.saturating_add(request.map_or(timeout, |request| request.io));
        self.workers.push(Worker { is_starting: false, request, since: self.now, alarm, ..worker });
    }

    fn ring(&mut self, at: usize) {
        let contender = &self.scenario.contenders[0];
        let worker = self.workers[at];
        match (worker.is_starting, worker.request, &contender.policy) {
            (true, Some(own), _) => return self.occupy(at, Some(own)),
            (false, None, Policy::ThreadPool(rules)) if self.total() > rules.floor => {
                self.workers.remove(at);
                return;
            }
            (false, None, _) => return self.workers[at].alarm = NEVER,
            (false, Some(_), _) => {
                if let Some(rules) = contender.workers.keep_alive.filter(|_| !worker.is_kept_alive)
                {
                    let alarm = self.now + rules.timeout;
                    return self.workers[at] = Worker { is_kept_alive: true, alarm, ..worker };
                }
                self.workers[at] =
                    Worker { is_kept_alive: false, served: worker.served + 1, ..worker };
            }
            (true, None, _) => {}
        }
        if Some(self.workers[at].served) != contender.workers.max_requests {
            let next = self.queue.pop_front();
            return self.occupy(at, next);
        }
        self.workers.remove(at);
        match contender.policy {
            Policy::Prefork(_) => self.unreaped += 1,
            _ => self.create(None),
        }
    }

    fn arrive(&mut self, request: Request) {
        let contender = &self.scenario.contenders[0];
        let (total, idle) = (self.total(), self.idle());
        let has_room = total < contender.policy.max_workers().unwrap();
        let fits = !idle.is_empty() || Some(self.queue.len()) != contender.queue.capacity;
        let unfinished = self.queue.len() + self.workers.iter().flat_map(|it| it.request).count();
        let (binds, adds) = match contender.policy {
            Policy::FpmOndemand(_) => (false, idle.is_empty()),
            Policy::ThreadPool(rules) => match rules.growth {
                Growth::QueueFirst { core } => (total < core || !fits, total == 0),
                Growth::Bound => (unfinished + 1 > total as usize || !fits, false),
                Growth::Unbound => (!fits, idle.is_empty()),
            },
            _ => (false, false),
        };
        if binds && has_room {
            return self.create(Some(request));
        }
        match idle.first() {
            Some(&longest_idle) => self.occupy(longest_idle, Some(request)),
            None => self.queue.extend(fits.then_some(request)),
        }
        if adds && has_room {
            self.create(None);
        }
    }

    fn tick(&mut self) {
        let idle = self.idle();
        let eldest = idle.iter().copied().min_by_key(|&at| self.workers[at].serial);
        let leaver = match self.scenario.contenders[0].policy {
            Policy::FpmDynamic(rules) => {
                let shortfall = rules.min_spare.saturating_sub(idle.len() as u32);
                self.fork(rules, idle.len(), shortfall);
                eldest.filter(|_| idle.len() as u32 > rules.max_spare)
            }
            Policy::Prefork(rules) => {
                let spare = idle.len() + self.workers.iter().filter(|it| it.is_starting).count();
                self.fork(rules, spare, u32::MAX);
                let leaver = idle.first().copied().filter(|_| spare as u32 > rules.max_spare);
                self.unreaped = leaver.is_some().into();
                leaver
            }
            Policy::FpmOndemand(rules) => eldest.filter(|&at| {
                let clock = |time: Nanos| (time + CLOCK_FRACTION) / SECOND;
                clock(self.now) - clock(self.workers[at].since) > rules.idle_timeout / SECOND
            }),
            _ => None,
        };
        leaver.map(|at| self.workers.remove(at));
    }

    fn fork(&mut self, rules: SpareRules, idle: usize, most: u32) {
        if idle as u32 >= rules.min_spare || self.total() >= rules.max {
            return self.rate = 1;
        }
        (0..self.rate.min(most).min(rules.max - self.total())).for_each(|_| self.create(None));
        self.rate *= if self.rate < rules.max_rate { 2 } else { 1 };
    }
}

fn play(scenario: &Scenario) -> Vec<(u64, Nanos, u64)> {
    let (workers, queue, served) = Default::default();
    let mut pool =
        Naive { scenario, now: 0, workers, queue, created: 0, rate: 1, unreaped: 0, served };
    let start = match scenario.contenders[0].policy {
        Policy::FpmDynamic(rules) | Policy::Prefork(rules) => rules.start,
        Policy::ThreadPool(rules) => rules.start,
        _ => 0,
    };
    for last in 0..start as usize {
        pool.create(None);
        pool.occupy(last, None);
    }
    let (mut requests, mut tick) = (Requests::new(&scenario.workload, 0).peekable(), FIRST_TICK);
    loop {
        let arrival = requests.peek().map_or(NEVER, |request| request.arrival);
        let is_busy = pool.workers.iter().any(|worker| worker.request.is_some());
        if arrival == NEVER && pool.queue.is_empty() && !is_busy {
            pool.served.sort_unstable();
            return pool.served;
        }
        let first = pool.workers.iter().zip(0..).map(|(worker, at)| (worker.alarm, at)).min();
        pool.now = first.map_or(NEVER, |(alarm, _)| alarm).min(tick).min(arrival);
        match first {
            Some((alarm, at)) if alarm == pool.now => pool.ring(at),
            _ if tick == pool.now => {
                pool.tick();
                tick += TICK_PERIOD;
            }
            _ => pool.arrive(requests.next().unwrap()),
        }
    }
}

fn strategies() -> impl Strategy<Value = String> {
    (0..7, 1..6u32, 0..5u32, 0..20u32, 1..6u32).prop_map(|(kind, low, gap, more, small)| {
        let (high, max) = (low + gap, low + gap + more);
        let spare = format!("first_tick = '0.37s', min_spare_servers = {low}, max_spare_servers = {high}");
        let (core, time) = (low - 1, small - 1);
        let java = format!("kind = 'java-executor', core = {core}, max = {max}");
        match kind {
            0 => format!("kind = 'php-fpm', pm = 'dynamic', max_children = {max}, {spare}, max_spawn_rate = {small}"),
            1 => format!("kind = 'apache-prefork', max_request_workers = {max}, {spare}, start_servers = {small}, keep_alive_timeout = '{}s'", more % 3),
            2 => format!(
                "kind = 'php-fpm', pm = 'ondemand', max_children = {max}, first_tick = '0.37s', \
                 clock_fraction = 0.81, process_idle_timeout = '{small}s'"
            ),
            3 => format!("{java}, keep_alive = '{time}s'"),
            4 => format!("{java}, keep_alive = '{small}s', core_timeout = true, prestart = true"),
            _ => format!("kind = 'elastic', min = {core}, max = {max}, idle_timeout = '{time}s', bind = {}", kind == 5),
        }
    })
}

proptest! {
    #![proptest_config(fixed_cases(700))]

    #[test]
    fn every_request_starts_when_and_where_the_rules_say(
        strategy in strategies(),
        startup in select(&["0s", "30ms", "900ms"][..]),
        max_requests in select(&["none", "none", "4"][..]),
        capacity in select(&["none", "0", "5"][..]),
        seed in 0..1000,
    ) {
        let settings = format!(
            "requests=250; replications=1; seed={seed}; arrivals.kind=mmpp; \
             arrivals.states = [{{ rate = 0.2, stay = '20s' }}, {{ rate = 20, stay = '3s' }}]; \
             work.io = {{ dist = 'exponential', mean = '600ms' }}; workers.pick=longest-idle; \
             workers.startup_time={startup}; workers.max_requests={max_requests}; \
             queue.capacity={capacity}"
        );
        let scenario = scenario(&strategy, &settings);
        let records = run(&scenario).records;
        let served = records.iter().filter_map(|it| Some((it.id, it.start?, it.worker?)));
        prop_assert_eq!(Vec::from_iter(served), play(&scenario));
    }
}
