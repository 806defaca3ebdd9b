//! Pipelines, against queueing theory, a single pool, and cases worked out by hand.

use poolsim_model::Scenario;
use poolsim_model::results::Row;
use poolsim_model::scenario::{Files, Source};
use poolsim_sim::simulate;
use proptest::prelude::*;

use crate::support::*;

/// `stages` are inline tables. Workers are created at once unless told otherwise.
fn pipeline(stages: &str, settings: &str) -> Scenario {
    let source = Source::new(
        "test",
        format!("workers.create_time = 0\nstage = [{stages}]"),
        Files::Embedded(&[]),
    );
    source.load(&overrides(settings)).unwrap_or_else(|error| panic!("{error}"))
}

fn at_once(count: u32, stages: &str, settings: &str) -> Run {
    run(&pipeline(stages, &format!("requests = {count}; arrivals.kind = at-once; {settings}")))
}

fn of_stage(row: &Row, stage: usize, metric: &str) -> f64 {
    row.stages[stage].metrics[metric].value.unwrap()
}

fn exponential(mean_ms: f64) -> String {
    format!("work.io = {{ dist = 'exponential', mean = '{mean_ms}ms' }}")
}

#[test]
fn two_markovian_stages_in_series_match_theory() {
    let stages = format!("{{ {} }}, {{ {} }}", exponential(5.0), exponential(7.0));
    let settings =
        "requests = 200000; replications = 4; arrivals = { kind = 'poisson', rate = 100 }";
    let row = simulate(&pipeline(&stages, settings)).results.remove(0);
    // Each is M/M/1, with a mean time of 1 / (mu - lambda) and rho^2 / (1 - rho) in its queue.
    let exact = 1.0 / (200.0 - 100.0) + 1.0 / (1000.0 / 7.0 - 100.0);
    assert_near(value(&row, "latency_mean_s"), exact, 0.02);
    assert_near(row.theory.as_ref().unwrap().metrics["latency_mean_s"], exact, 1e-9);
    for (stage, load) in [(1, 0.5), (2, 0.7)] {
        assert_near(of_stage(&row, stage, "busy_share"), load, 0.01);
        assert_near(of_stage(&row, stage, "queue_mean"), load * load / (1.0 - load), 0.02);
    }
    // The two times are independent exponentials, so their sum is hypoexponential.
    let (a, b, p99) = (100.0, 1000.0 / 7.0 - 100.0, value(&row, "latency_p99_s"));
    let beyond = (a * f64::exp(-b * p99) - b * f64::exp(-a * p99)) / (a - b);
    assert_near(beyond, 0.01, 0.08);
    assert_eq!(row.bottleneck.as_deref(), Some("stage-2"));
}

#[test]
fn a_blocking_pair_matches_its_markov_chain() {
    for (first_ms, second_ms, buffer) in [(1.0, 1.0, 1), (1.0, 1.5, 2), (1.5, 1.0, 3)] {
        let stages = format!(
            "{{ {} }}, {{ {}, queue.capacity = {buffer} }}",
            exponential(first_ms),
            exponential(second_ms)
        );
        let settings = "requests = 100000; replications = 2; arrivals.kind = at-once";
        let row = simulate(&pipeline(&stages, settings)).results.remove(0);
        // The state is the messages that the first stage has finished and the second has not. It is
        // a birth and death chain from 0 (starved) to the buffer + 2 (blocked).
        let weights: Vec<f64> =
            (0..buffer + 3).map(|state| f64::powi(second_ms / first_ms, state)).collect();
        let chance = |state: i32| weights[state as usize] / weights.iter().sum::<f64>();
        let queued =
            (1..buffer + 3).map(|state| chance(state) * f64::from((state - 1).min(buffer)));
        assert_near(value(&row, "throughput_per_s"), 1000.0 / second_ms * (1.0 - chance(0)), 0.02);
        assert_near(of_stage(&row, 1, "blocked_share"), chance(buffer + 2), 0.02);
        assert_near(of_stage(&row, 2, "starved_share"), chance(0), 0.02);
        assert_near(of_stage(&row, 2, "queue_mean"), queued.sum(), 0.02);
    }
}

#[test]
fn a_queue_that_drops_loses_what_the_formula_says() {
    let stage =
        format!("{{ {}, queue = {{ capacity = 2, when_full = 'drop' }} }}", exponential(10.0));
    let row = run(&pipeline(
        &stage,
        "requests = 100000; replications = 1; arrivals = { kind = 'poisson', rate = 100 }",
    ))
    .row;
    // M/M/1/3 at a load of 1 is full a quarter of the time.
    assert_near(value(&row, "lost_share"), 0.25, 0.02);
    assert_eq!(of_stage(&row, 1, "dropped"), row.counts.rejected as f64);
}

#[test]
fn one_stage_gives_each_request_the_times_of_a_single_pool() {
    let pools = [
        "kind = 'fixed', size = 3",
        "kind = 'watermark', low = 1, high = 4, batch = 2, max = 7",
        "kind = 'per-request', max = 5, ahead = 1",
        "kind = 'budget'",
        "kind = 'elastic', min = 1, max = 6, idle_timeout = '20ms'",
        "kind = 'php-fpm', pm = 'dynamic', max_children = 8, min_spare_servers = 1, max_spare_servers = 3",
    ];
    let work = "{ cpu = { dist = 'exponential', mean = '2ms' }, io = { dist = 'lognormal', mean = '6ms', cv = 1 }, memory = '1MiB' }";
    let shared = "duration = 4s; replications = 1; machine.cpus = 2; workers.create_time = 1ms; workers.startup_time = 3ms; workers.memory = 2MiB;
        arrivals = { kind = 'mmpp', states = [{ rate = 50, stay = '200ms' }, { rate = 500, stay = '100ms' }] }";
    for pool in pools {
        // In a single pool, a request that is bound to a starting worker can be overtaken.
        let binds = pool.contains("budget") || pool.contains("elastic");
        let instant = if binds { "workers.create_time = 0; workers.startup_time = 0" } else { "" };
        let shared = &format!("{shared}; {instant}");
        let single = run(&scenario(pool, &format!("{shared}; work = {work}")));
        let staged = run(&pipeline(&format!("{{ work = {work}, pool = {{ {pool} }} }}"), shared));
        assert_eq!(
            (staged.starts(), staged.finishes()),
            (single.starts(), single.finishes()),
            "{pool}"
        );
        assert_eq!(staged.row.counts.spawned, single.row.counts.spawned, "{pool}");
        for metric in
            ["workers_mean", "workers_peak", "idle_mean", "cpu_utilization", "memory_mean_bytes"]
        {
            assert_near(staged.value(metric), single.value(metric), 1e-9);
        }
    }
}

#[test]
fn a_blocked_producer_delays_its_later_messages_and_that_is_latency() {
    let run = at_once(4, "{ work.io = '10ms', queue.capacity = 1 }", "");
    assert_eq!(run.finishes(), [10.0, 20.0, 30.0, 40.0]);
    assert_near(run.value("latency_mean_s"), 0.025, 1e-9);
    assert_near(of_stage(&run.row, 0, "blocked_share"), 0.5, 1e-9);
}

#[test]
fn a_batch_takes_what_waits_and_pays_its_own_cost_once() {
    let packer = "{ batch = 3, batch_work.io = '10ms', work.io = '1ms' }";
    let run = at_once(
        5,
        &format!("{packer}, {{ unpack = true, batch_work.io = '2ms' }}, {{ work.io = '1ms' }}"),
        "",
    );
    // The first goes alone, at 11. Three follow at 11 + 13, and the last at 24 + 11.
    assert_eq!(run.finishes(), [14.0, 27.0, 28.0, 29.0, 38.0]);
    assert_near(of_stage(&run.row, 1, "batch_mean"), 5.0 / 3.0, 1e-9);
    let together = at_once(5, packer, "producers.put = 5");
    assert_eq!(together.finishes(), [13.0, 13.0, 13.0, 25.0, 25.0]);
}

#[test]
fn lingering_ends_when_the_batch_or_the_queue_is_full_or_the_oldest_is_due() {
    for pool in ["size = 2", "kind = 'per-request'"] {
        let starts = |keys: &str| {
            let stage = format!("{{ batch = 3, work.io = '1us', pool = {{ {pool} }}, {keys} }}");
            let starts = run(&pipeline(
                &stage,
                "requests = 4; arrivals = { kind = 'constant', rate = 100 }",
            ))
            .starts();
            Vec::from_iter(starts.iter().map(|start| start - starts[0]))
        };
        assert_eq!(starts("linger = '50ms'"), [0.0, 0.0, 0.0, 60.0], "{pool}");
        assert_eq!(starts("linger = '15ms'"), [0.0, 0.0, 20.0, 20.0], "{pool}");
        assert_eq!(starts("linger = '50ms', queue.capacity = 2"), [0.0, 0.0, 20.0, 20.0], "{pool}");
    }
}

#[test]
fn a_capacity_counts_messages_or_batches() {
    let peak = |counts: &str| {
        let stages = format!(
            "{{ batch = 4, linger = '1ms' }}, {{ work.io = '1ms', queue = {{ capacity = 6, counts = '{counts}' }} }}"
        );
        of_stage(&at_once(100, &stages, "").row, 2, "queue_peak")
    };
    assert_eq!((peak("messages"), peak("batches")), (4.0, 24.0));
}

#[test]
fn a_message_waits_only_for_the_lane_of_its_addressee() {
    let run = at_once(6, "{ lanes = 2, work.io = '10ms' }", "producers.addressees = 3");
    // Addressees 0 and 2 share the first lane.
    assert_eq!(run.finishes(), [10.0, 10.0, 20.0, 30.0, 20.0, 40.0]);
}

#[test]
fn each_lane_draws_its_own_recycling_jitter() {
    // The lanes get the same work at the same times, so only a restart can set them apart.
    let stage = "{ lanes = 2, work.io = '10ms', workers = { max_requests = 3, max_requests_jitter = 40, \
        startup_time = '1s' } }";
    let starts = at_once(120, stage, "replications = 1; producers.addressees = 2").starts();
    let [even, odd] = [0, 1].map(|lane| Vec::from_iter(starts.iter().skip(lane).step_by(2)));
    assert_eq!(even[..3], odd[..3]);
    assert_ne!(even, odd);
}

#[test]
fn blocked_producers_get_the_room_in_turn() {
    let costs = "machine = { cpus = 2, wake_cpu = '4us', wake_time = '20us', queue_cpu = '1us' }";
    let stage = "{ take = 5, batch_work.io = '1ms', queue.capacity = 10 }";
    for wake in ["signal", "broadcast"] {
        let settings = format!("producers.count = 4; queue.wake = {wake}; {costs}");
        let finishes = at_once(400, stage, &settings).finishes();
        // The whole takes 80 ms, and no producer is done long before the others.
        assert!(finishes[396..].iter().all(|&last| last > 65.0), "{wake}: {:?}", &finishes[396..]);
    }
}

#[test]
fn a_java_pool_grows_when_its_stages_queue_fills() {
    let stage = |capacity| {
        format!(
            "{{ work.io = '10ms', queue.capacity = {capacity}, pool = {{ kind = 'java-executor', core = 1, max = 4, keep_alive = '1s' }} }}"
        )
    };
    let peak = |capacity| at_once(30, &stage(capacity), "").value("workers_peak");
    assert_eq!((peak(5), peak(100)), (4.0, 1.0));
}

#[test]
fn broadcast_collapses_with_many_producers_and_signal_does_not() {
    let rows = |count: u32| {
        simulate(&built_in("three-stage", &format!("producers.count = {count}"))).results
    };
    let (few, many) = (rows(4), rows(256));
    assert_eq!(value(&few[0], "latency_mean_s"), value(&few[1], "latency_mean_s"));
    assert_near(value(&many[0], "throughput_per_s"), 256.0 / 0.005, 0.03);
    assert!(value(&many[1], "throughput_per_s") < 0.5 * value(&many[0], "throughput_per_s"));
    assert!(of_stage(&many[1], 0, "useless_wakeups") > 20.0 * many[1].counts.completed as f64);
    assert_eq!(of_stage(&many[0], 0, "useless_wakeups"), 0.0);
    assert_eq!(many[0].bottleneck.as_deref(), Some("transmitter"));
}

#[test]
fn a_strategy_sets_keys_for_all_stages_or_for_one() {
    let strategies = "strategy = [{ name = 'as-is' }, { name = 'all', kind = 'fixed', size = 4 }, { name = 'one', stage.b.pool.size = 2 }, { name = 'quick', stage.b.work.io = '1ms' }]";
    let settings =
        format!("requests = 4; arrivals.kind = at-once; stage.a.work.io = 1ms; {strategies}");
    let rows =
        simulate(&pipeline("{ name = 'a' }, { name = 'b', work.io = '10ms' }", &settings)).results;
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| value(row, "makespan_s"))),
        [0.041, 0.011, 0.022, 0.005]
    );
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    for (keys, cause) in [
        ("stage = [{ batch = 2 }, { batch = 2 }]", "batches into batches"),
        ("stage = [{ batch = 2 }, { lanes = 2 }]", "unpack = true"),
        ("stage = [{ lanes = 2, pool.size = 500000 }]", "a million workers"),
        ("stage = [{ queue.capacity = 0 }]", "from 1 to"),
        ("stage = [{ name = 'a' }, { name = 'a' }]", "is taken"),
        ("stage = [{ work.cpu = '1ms' }]", "machine.cpus"),
        ("stage = [{}]\nwork.io = '1ms'", "no [work] of its own"),
        ("stage = [{}]\nclients.timeout = '1s'", "cannot have `clients`"),
        (
            "stage = [{ name = 'send' }]\nstrategy = [{ stage.sned.batch = 2 }]",
            "did you mean `send`",
        ),
        ("stage = [{ pool.kind = 'job-server' }]", "cannot be a job server"),
        ("producers.count = 2\nstrategy = [{ kind = 'per-request' }]", "only a pipeline"),
    ] {
        let error = Scenario::parse(&format!("requests = 1\narrivals.kind = 'at-once'\n{keys}"))
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}

fn any_queue() -> impl Strategy<Value = String> {
    let choices = (
        1..6u32,
        prop::sample::select(&["block", "block", "drop"]),
        prop::sample::select(&["signal", "broadcast"]),
        prop::sample::select(&["messages", "batches"]),
    );
    let pools = [
        "size = 1",
        "size = 3",
        "kind = 'per-request', max = 3",
        "kind = 'watermark', low = 0, high = 2, batch = 1, max = 3",
    ];
    (choices, prop::sample::select(pools.to_vec()), 0..3u32, 0..400u32).prop_map(|((capacity, full, wake, counts), pool, linger, cpu)| {
        format!(
            "queue = {{ capacity = {capacity}, when_full = '{full}', wake = '{wake}', counts = '{counts}' }}, pool = {{ {pool} }}, \
             linger = '{linger}ms', work.cpu = '{cpu}us', {}",
            exponential(0.3)
        )
    })
}

proptest! {
    #![proptest_config(fixed_cases(200))]

    /// The overseer fails a run in which a message is lost, doubled, damaged or out of order.
    #[test]
    fn any_pipeline_drains_and_accounts_for_every_message(
        queues in prop::collection::vec(any_queue(), 3),
        (producers, put, batch, lanes, take) in (1..20u32, 1..4u32, 1..6u32, 1..5u32, 1..4u32),
        cost in 0..3u32,
    ) {
        let [first, second, third] = &queues[..] else { unreachable!() };
        let stages = format!("{{ batch = {batch}, {first} }}, {{ unpack = true, take = {take}, put = {put}, {second} }}, {{ lanes = {lanes}, {third} }}");
        let settings = format!(
            "requests = 300; replications = 1; arrivals = {{ kind = 'poisson', rate = 500, batch = 6 }}; workers.create_time = 100us;
             producers = {{ count = {producers}, put = {put} }}; machine = {{ cpus = 2, wake_cpu = '{}us', wake_time = '{}us', queue_cpu = '{cost}us' }}",
            4 * cost, 20 * cost
        );
        let Run { row, records } = run(&pipeline(&stages, &settings));
        prop_assert!(row.valid, "{:?}", row.warnings);
        prop_assert_eq!((row.counts.completed + row.counts.rejected, records.len()), (300, 300));
        prop_assert!(stages.contains("drop") || row.counts.rejected == 0);
        for stage in 0..4 {
            let shares = ["busy_share", "starved_share", "blocked_share", "starting_share"];
            let total: f64 = shares.iter().filter_map(|share| row.stages[stage].metrics[*share].value).sum();
            prop_assert!((total - 1.0).abs() < 1e-6);
        }
        prop_assert!(of_stage(&row, 3, "queue_peak") <= f64::from(5 * lanes));
    }
}
