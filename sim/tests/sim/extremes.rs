//! No scenario, however damaged or extreme, panics or hangs.

use poolsim_model::scenario::{Files, Source};
use poolsim_model::{Results, Scenario};
use poolsim_sim::simulate;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::*;

const BASE: &str = "requests = 60
replications = 2
arrivals = { kind = 'poisson', rate = 100 }
work = { cpu = '2ms', io = '10ms', memory = '1MB' }
machine = { cpus = 2, memory = '8MB' }
strategy = [
  { kind = 'fixed', size = 3 },
  { kind = 'watermark', low = 1, high = 4, batch = 2 },
  { kind = 'per-request' },
  { kind = 'budget', order = 'backfill' },
]";

/// Each `T`, `N` and `S` after a `$` stands for a time, a number and a size.
const TEMPLATES: &[&str] = &[
    "duration=$T",
    "warmup=$T",
    "seed=$N",
    "arrivals = { kind = 'poisson', rate = $N }",
    "arrivals = { kind = 'constant', rate = $N, batch = $N }",
    "arrivals = { kind = 'mmpp', states = [{ rate = $N, stay = $T }, { rate = $N, stay = $T }] }",
    "arrivals = { kind = 'profile', steps = [{ rate = $N, ramp_to = $N, duration = $T }] }",
    "arrivals = { kind = 'profile', repeat = true, steps = [{ rate = $N, duration = $T }] }",
    "arrivals = { kind = 'on-off', rate = $N, on = $T, \
    off = { dist = 'pareto', mean = $T, shape = $N } }",
    "arrivals = { kind = 'hawkes', rate = $N, branching = $N, delay = $T }",
    "arrivals = { kind = 'renewal', gap = { dist = 'weibull', mean = $T, cv = $N } }",
    "arrivals = { kind = 'closed', clients = 5, think = $T }",
    "arrivals = { kind = 'at-once' }",
    "arrivals.batch = { dist = 'pareto', mean = $N, shape = $N }",
    "work.cpu=$T",
    "work.cpu = { dist = 'gamma', mean = $T, cv = $N }",
    "work.io = { dist = 'gamma', median = $T, p99 = $T }",
    "work.io = { dist = 'pareto', median = $T, p99 = $T }",
    "work.io = { dist = 'lognormal', mean = $T, cv = $N }",
    "work = { io = { dist = 'exponential', mean = $T } }",
    "work.memory = { dist = 'exponential', mean = $S }",
    "work.cores=$N",
    "class = [{ name = 'a', share = $N }, { name = 'b', share = $N, priority = $N, io = $T }]",
    "machine.cpus=$N",
    "machine.memory=$S; machine.paging_cost=$N",
    "machine.memory=$S; machine.out_of_memory=kill",
    "machine.switch_time=$T; machine.time_slice=$T",
    "machine.io_slots=1; machine.io_slowdown=$N",
    "workers.create_time=$T; workers.startup_time=$T",
    "workers.request_overhead=$T; workers.memory=$S",
    "workers.max_requests=$N; workers.max_requests_jitter=$N",
    "queue.capacity=$N",
    "queue.max_wait=$T",
    "clients.timeout=$T",
    "clients.timeout=$T; clients.on_timeout=stop; clients.retries=3",
    "clients.retries=20; clients.backoff=$T; clients.backoff_factor=$N; queue.capacity=0",
    "strategy.budget.cpus=$N; strategy.budget.memory=$S",
];

const TIMES: &[&str] = &["0", "'1ns'", "'10ns'", "'1ms'", "'1s'", "'1000h'", "'3650d'"];
const SIZES: &[&str] = &["0", "'1B'", "'1MB'", "'4TiB'", "'1PiB'"];
const NUMBERS: &[&str] = &[
    "0",
    "1e-320",
    "1e-6",
    "0.001",
    "0.999",
    "1",
    "1.000000000000001",
    "2",
    "10",
    "1000",
    "1e6",
    "1e8",
    "'18446744073709551615'",
];

fn extreme_setting() -> impl Strategy<Value = String> {
    (select(TEMPLATES), any::<[Index; 4]>()).prop_map(|(template, picks)| {
        let mut parts = template.split('$');
        let start = parts.next().unwrap().to_owned();
        parts.zip(picks).fold(start, |text, (part, pick)| {
            let (kind, rest) = part.split_at(1);
            let values = [TIMES, NUMBERS, SIZES]["TNS".find(kind).unwrap()];
            text + values[pick.index(values.len())] + rest
        })
    })
}

fn load(settings: &str) -> Result<Scenario, String> {
    let source = Source::new("base", BASE, Files::Embedded(&[]));
    source.load(&overrides(settings)).map_err(|error| error.to_string())
}

/// Runs a scenario unless it is valid but long.
fn check(loaded: Result<Scenario, String>) {
    let scenario = match loaded {
        Ok(scenario) => scenario,
        Err(error) => return assert!(error.contains("-->") && error.contains("help:"), "{error}"),
    };
    let workload = &scenario.workload;
    let (requests, span) = workload.expected_size();
    let batch = workload.batch.as_ref().map_or(1.0, |batch| batch.mean());
    let events = requests + span * workload.arrivals.changes_per_second();
    if (events + batch) * f64::from(scenario.replications) > 3e4 {
        return;
    }
    let results = simulate(&scenario);
    let saved = serde_json::to_string(&results).unwrap();
    assert!(Results::from_json("saved", &saved).unwrap() == results, "a figure is not finite");
    assert!(results.results.iter().all(|row| row.counts.unfinished == 0 || !row.valid));
}

proptest! {
    #![proptest_config(fixed_cases(600))]

    #[test]
    fn extreme_values_run_or_are_refused(settings in vec(extreme_setting(), 1..7)) {
        // Leaving out each that is refused lets the others meet.
        let mut accepted = String::new();
        for setting in settings {
            let longer = format!("{accepted}; {setting}");
            match load(&longer) {
                Ok(_) => accepted = longer,
                refused => check(refused),
            }
        }
        check(load(&accepted));
    }

    #[test]
    fn damaged_text_runs_or_is_refused(
        name in select(&["flash-crowd", "retry-storm", "memory-budget", "build-graph"][..]),
        edits in vec((any::<Index>(), 0..4usize, "[-0-9e\"=.,{}\\[\\]\né]{0,2}"), 1..3),
    ) {
        let source = built_in_source(name);
        let lines = source.text().lines().filter(|line| !line.starts_with('#'));
        let mut text = lines.collect::<Vec<_>>().join("\n");
        for (place, length, new) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), &new);
        }
        let damaged = Source::new(name, text, Files::Folder(project_folder().join("scenarios")));
        check(damaged.load(&overrides("replications=1")).map_err(|error| error.to_string()));
    }
}

#[test]
fn the_largest_queue_capacity_is_as_good_as_none() {
    let mmc = "work = { io = { dist = 'exponential', mean = '10ms' } }";
    let latency = |capacity: &str| {
        let scenario = load(&format!("{mmc}; queue.capacity={capacity}")).unwrap();
        simulate(&scenario).results.remove(0).theory.unwrap().metrics["latency_mean_s"]
    };
    assert_eq!(latency("'18446744073709551615'"), latency("unbounded"));
}

#[test]
fn clients_that_are_turned_away_with_no_pause_stop_the_run() {
    let settings = "duration=1s; arrivals = { kind = 'closed', clients = 2 }; work.io=1ms; \
        work.memory=2B; machine = { memory = '1B', out_of_memory = 'kill' }";
    let row = row(&fixed(1), settings);
    assert!(!row.valid && row.warnings[0].contains("give them a `think` time"));
}
