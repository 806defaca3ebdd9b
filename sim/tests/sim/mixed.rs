//! Properties of random scenarios that mix all features.

use poolsim_model::Scenario;
use poolsim_model::recorder::{Outcome, RequestRecord};
use poolsim_model::strategy::Policy;
use poolsim_model::time::seconds;
use poolsim_model::workload::Requests;
use poolsim_sim::simulate;
use proptest::prelude::*;
use proptest::sample::select;

use crate::invariants::watched;
use crate::support::*;

const STRATEGIES: &[&str] = &[
    "kind = 'fixed', size = 1",
    "kind = 'fixed', size = 5",
    "kind = 'watermark', low = 0, high = 1, batch = 1",
    "kind = 'watermark', low = 2, high = 6, batch = 3, max = 7",
    "kind = 'per-request'",
    "kind = 'per-request', max = 3",
    "kind = 'per-request', max = 6, ahead = 2",
    "kind = 'budget'",
    "kind = 'budget', memory = '90B', order = 'backfill'",
    "kind = 'php-fpm', pm = 'dynamic', max_children = 6, min_spare_servers = 2, max_spare_servers = 3",
    "kind = 'php-fpm', pm = 'ondemand', max_children = 5, process_idle_timeout = '1s'",
    "kind = 'apache-prefork', start_servers = 4, min_spare_servers = 1, max_spare_servers = 2, max_request_workers = 7, keep_alive_timeout = 0",
    "kind = 'apache-prefork', start_servers = 3, max_request_workers = 3, keep_alive_timeout = '10ms', max_keep_alive_requests = 3",
    "kind = 'java-executor', core = 2, max = 5, keep_alive = '10ms'",
    "kind = 'java-executor', core = 0, max = 3, keep_alive = 0",
    "kind = 'elastic', min = 1, max = 5, idle_timeout = '10ms'",
    "kind = 'elastic', max = 4, idle_timeout = '5ms', bind = false",
];

/// A scenario takes one from each list. Round numbers make many events coincide.
const WORKLOADS: &[&[&str]] = &[
    &[
        "arrivals = { kind = 'poisson', rate = 300 }; requests=150",
        "arrivals = { kind = 'constant', rate = 100, batch = 3 }; duration=500ms",
        "arrivals = { kind = 'hawkes', rate = 200, branching = 0.7, delay = '5ms' }; duration=1s",
        "arrivals = { kind = 'at-once' }; requests=40",
        "arrivals = { kind = 'closed', clients = 8, think = '5ms' }; duration=300ms",
        "arrivals = { kind = 'closed', clients = 6 }; requests=100",
        "arrivals = { kind = 'trace', file = 'trace.csv' }",
    ],
    &["", "work.cpu=5ms", "work.cpu = { dist = 'exponential', mean = '4ms' }"],
    &["", "work.io=10ms", "work.io = { dist = 'empirical', values = [0, '5ms', '40ms'] }"],
    &["", "work.memory=20B", "work.memory = { dist = 'exponential', mean = '25B' }"],
    &[
        "",
        "class = [{ name = 'a', share = 3 }, { name = 'b', share = 1, priority = 1, cpu = '10ms', \
        cores = 1.5 }]",
    ],
    &["machine.cpus=1", "machine.cpus=3; machine.switch_time=1ms"],
    &["", "machine.memory=100B"],
    &["", "machine.io_slots=2", "machine.io_slots=3; machine.io_slowdown=0.1"],
    &["", "workers.create_time=1ms", "workers.create_time=1ms; workers.startup_time=20ms"],
    &["", "workers.memory=10B"],
    &["", "workers.request_overhead=1ms"],
    &["", "workers.pick=most-recent"],
    &["", "", "workers.max_requests=1", "workers.max_requests=3; workers.max_requests_jitter=2"],
    &["", "queue.order=lifo", "queue.order=priority"],
];

/// The ways to lose requests, and the warm-up.
const COMPLICATIONS: &[&[&str]] = &[
    &["", "", "queue.capacity=0", "queue.capacity=4", "queue.capacity=4; queue.drop=oldest"],
    &["", "", "queue.max_wait=15ms"],
    &["", "clients.timeout=20ms", "clients.timeout=20ms; clients.on_timeout=stop"],
    &[
        "",
        "clients.retries=2",
        "clients.retries=4; clients.backoff=5ms; clients.jitter=0.5; clients.retry_budget=0.3",
    ],
    &["", "machine.out_of_memory=kill"],
    &["", "", "warmup=50ms"],
];

/// Tasks in groups of three, of which most need one or two earlier ones.
fn graph() -> String {
    let task = |id: u32| {
        let needs =
            [id / 2, id * 7 / 9].into_iter().filter(|&need| need < id).take(id as usize % 3);
        let after: Vec<String> = needs.map(|need| need.to_string()).collect();
        format!("{id},{},{}\n", id / 3 * 10, after.join(" "))
    };
    format!("id,arrival_ms,after\n{}", (0..60).map(task).collect::<String>())
}

fn one_of_each(lists: &[&'static [&'static str]]) -> impl Strategy<Value = String> + use<> {
    let picks: Vec<_> = lists.iter().map(|&list| select(list)).collect();
    picks.prop_map(|picks| picks.join("; "))
}

fn load(strategy: &str, settings: &str) -> Option<Scenario> {
    let scenario = scenario_with_trace(&graph(), strategy, &format!("{settings}; replications=1"));
    (scenario.workload.mean_work() > 0.0).then_some(scenario)
}

fn check_ledger(scenario: &Scenario, run: &Run) {
    let counted = || run.records.iter().filter(|record| record.arrival >= scenario.warmup);
    let count = |outcome| counted().filter(|record| record.outcome == outcome).count() as u64;
    let counts = run.row.counts;
    let ledger = [counts.completed, counts.rejected, counts.timed_out, counts.failed];
    let outcomes = [Outcome::Completed, Outcome::Rejected, Outcome::TimedOut, Outcome::Failed];
    assert_eq!(ledger, outcomes.map(count));
    assert_eq!((ledger.iter().sum::<u64>(), counts.unfinished), (counts.arrived, 0));
    assert_eq!(counted().count() as u64, counts.arrived);
    assert!(run.records.iter().zip(0..).all(|(record, id)| record.id == id));
    if !run.row.classes.is_empty() {
        let by_class = run.row.classes.iter().map(|class| class.counts.completed);
        assert_eq!(by_class.sum::<u64>(), counts.completed);
    }
}

fn check_schedule(scenario: &Scenario, records: &[RequestRecord]) {
    let graph = scenario.workload.trace().and_then(|trace| trace.graph.as_ref());
    let mut turns = Vec::new();
    for (record, request) in records.iter().zip(Requests::new(&scenario.workload, 0)) {
        for &dependent in graph.map_or(&[][..], |graph| graph.dependents(record.id as usize)) {
            let Some(start) = records.get(dependent as usize).and_then(|it| it.start) else {
                continue;
            };
            assert!(record.outcome == Outcome::Completed && record.finish <= Some(start));
        }
        let (Some(start), Some(finish)) = (record.start, record.finish) else { continue };
        let work = if record.outcome == Outcome::Completed { request.cpu + request.io } else { 0 };
        assert!(record.arrival <= start && start + work <= finish + 2, "{record:?}");
        turns.push((record.worker, start, finish));
    }
    turns.sort_unstable();
    for [earlier, later] in turns.array_windows() {
        assert!(earlier.0 != later.0 || earlier.2 <= later.1, "{earlier:?} overlaps {later:?}");
    }
}

/// Without keep-alive, busy time is the service of the completed requests and the wasted work.
fn check_busy_time(run: &Run) {
    let completed = run.records.iter().filter(|record| record.outcome == Outcome::Completed);
    let useful = seconds(completed.map(|r| r.finish.unwrap() - r.start.unwrap()).sum());
    let wasted = run.value("wasted_work_s");
    assert_near(run.row.value("wasted_share").unwrap_or(0.0) * (useful + wasted), wasted, 1e-9);
}

proptest! {
    #![proptest_config(fixed_cases(3000))]

    #[test]
    fn any_mix_keeps_the_ledger_the_schedule_and_the_strategys_rule(
        strategy in select(STRATEGIES),
        workload in one_of_each(WORKLOADS),
        complications in one_of_each(COMPLICATIONS),
        seed in 0..1000,
    ) {
        let settings = format!("{workload}; {complications}; seed={seed}");
        let Some(scenario) = load(strategy, &settings) else { return Ok(()) };
        let run = run(&watched(&scenario));
        prop_assert!(run.row.valid, "{:?}", run.row.warnings);
        check_ledger(&scenario, &run);
        check_schedule(&scenario, &run.records);
        if scenario.warmup == 0 && scenario.contenders[0].workers.keep_alive.is_none() {
            check_busy_time(&run);
        }
        if let Some(limit) = scenario.machine.kills_above() {
            let of_each = scenario.contenders[0].workers.memory as f64;
            let idle_workers = run.value("workers_peak") * of_each;
            prop_assert!(run.value("memory_peak_bytes") <= idle_workers.max(limit as f64));
        }
        // Without a log or a wrapper, the engine takes shorter paths.
        let plain = simulate(&scenario).results.remove(0);
        prop_assert_eq!((plain.counts, plain.metrics), (run.row.counts, run.row.metrics));
    }
}

proptest! {
    #![proptest_config(fixed_cases(500))]

    #[test]
    fn littles_law_and_the_makespan_bounds_hold(
        strategy in select(STRATEGIES),
        workload in one_of_each(WORKLOADS),
    ) {
        // Over a whole run, in which no request waits outside the pool.
        let settings = format!("{workload}; requests=100");
        let scenario = load(strategy, &settings).filter(|loaded| loaded.workload.trace().is_none());
        let Some(scenario) = scenario else { return Ok(()) };
        let row = simulate(&scenario).results.remove(0);
        let [throughput, queue, wait, latency, workers, idle] = [
            "throughput_per_s", "queue_mean", "wait_mean_s", "latency_mean_s",
            "workers_mean", "idle_mean",
        ].map(|metric| value(&row, metric));
        match scenario.contenders[0].policy {
            Policy::Fixed(_) | Policy::Watermark(_) | Policy::FpmDynamic(_) | Policy::FpmOndemand(_)
            | Policy::Prefork(_) => assert_near(queue, throughput * wait, 1e-9),
            // Some of the waiting is in the queue, and some for a worker of the request's own.
            Policy::ThreadPool(_) => prop_assert!(queue <= throughput * wait * (1.0 + 1e-9)),
            Policy::PerRequest(rules) if rules.ahead > 0 => {}
            _ => assert_near(queue + workers - idle, throughput * latency, 1e-9),
        }
        for resource in ["cpu", "io", "critical_path"] {
            let bound = row.value(&format!("makespan_bound_{resource}_s")).unwrap_or(0.0);
            prop_assert!(value(&row, "makespan_s") >= bound - 1e-7);
        }
    }
}
