//! The simulated job server.

use poolsim_model::Scenario;
use poolsim_model::job_server::Diagnosis;
use poolsim_model::results::{Resource, Row, ServerRow};
use poolsim_sim::simulate;
use proptest::prelude::*;

use crate::support::*;

/// Waking costs nothing here, so that times can be worked out by hand.
fn serve(keys: &str, settings: &str) -> Run {
    let settings =
        format!("replications = 1; machine.wake_cpu = 0s; machine.wake_time = 0s; {settings}");
    run(&scenario(&format!("kind = 'job-server', {keys}"), &settings))
}

fn at_once(count: u32, keys: &str) -> Run {
    serve(keys, &format!("requests = {count}; arrivals.kind = at-once; work.io = 10ms"))
}

fn server(row: &Row) -> &ServerRow {
    row.job_server.as_ref().unwrap()
}

#[test]
fn each_placement_puts_tasks_where_it_says() {
    let tasks = |placement: &str, settings: &str| {
        let keys = format!("max_processes = 3, slots = 3, placement = '{placement}'");
        server(&serve(&keys, &format!("work.io = 10ms; {settings}")).row).tasks.clone()
    };
    let five = "requests = 5; arrivals.kind = at-once";
    assert_eq!(tasks("first-fit", five), [3, 2, 0]);
    assert_eq!(tasks("round-robin", five), [2, 2, 1]);
    assert_eq!(tasks("shortest-queue", five), [2, 2, 1]);
}

#[test]
fn one_process_is_an_mm1_queue_and_rotation_makes_erlang_arrivals() {
    let latency = |keys: &str, rate: u32| {
        let settings = format!(
            "requests = 300000; arrivals = {{ kind = 'poisson', rate = {rate} }}; work.io = {{ dist = 'exponential', mean = '5ms' }}"
        );
        serve(&format!("slots = 1000, max_jobs = 1000, {keys}"), &settings).value("latency_mean_s")
    };
    assert_near(latency("max_processes = 1", 100), 0.01, 0.02);
    // E2/M/1 at a load of 1/2: the root of s = (1 / (2 - s))^2, and a mean time of 5 ms / (1 - s).
    let root = (3.0 - 5f64.sqrt()) / 2.0;
    assert_near(
        latency("max_processes = 2, placement = 'round-robin'", 200),
        0.005 / (1.0 - root),
        0.02,
    );
}

#[test]
fn a_slot_is_taken_until_the_rollup_has_collected_it() {
    let run = at_once(4, "max_processes = 1, slots = 3, rollup.io = '25ms'");
    assert_eq!(run.starts(), [0.0, 10.0, 20.0, 35.0]);
    assert_eq!(run.finishes(), [35.0, 60.0, 85.0, 110.0]);
    assert_eq!(server(&run.row).stalls.failed_distributions, 1);
}

#[test]
fn no_more_than_max_jobs_are_open() {
    let run =
        at_once(6, "max_processes = 6, placement = 'round-robin', job_size = 2, max_jobs = 2");
    assert_eq!(run.starts(), [0.0, 0.0, 0.0, 0.0, 10.0, 10.0]);
}

#[test]
fn each_diagnosis_comes_of_its_cause() {
    for (keys, diagnosis, limit) in [
        ("rollup.io = '1ms'", Some(Diagnosis::TooFewWorkers), Resource::Workers),
        ("rollup.io = '5ms'", Some(Diagnosis::SlowRollup), Resource::Rollup),
        ("job_size = 2, max_jobs = 1", Some(Diagnosis::TooFewJobs), Resource::Distribution),
        ("distributor.io = '20ms'", None, Resource::Distribution),
    ] {
        let row = at_once(400, &format!("max_processes = 4, {keys}")).row;
        assert_eq!((server(&row).diagnosis, row.limited_by), (diagnosis, Some(limit)), "{keys}");
    }
}

#[test]
fn pause_and_stop_wait_for_the_end_of_the_open_jobs() {
    let keys = "max_processes = 1, job_size = 5, max_jobs = 1";
    let paused = at_once(
        7,
        &format!(
            "{keys}, script = [{{ at = '5ms', do = 'pause' }}, {{ at = '200ms', do = 'resume' }}]"
        ),
    );
    assert_eq!(paused.starts(), [0.0, 10.0, 20.0, 30.0, 40.0, 200.0, 210.0]);
    let stopped = at_once(7, &format!("{keys}, script = [{{ at = '5ms', do = 'stop' }}]")).row;
    assert_eq!((stopped.counts.completed, stopped.counts.unfinished, stopped.valid), (5, 2, true));
}

#[test]
fn a_process_that_is_no_longer_allowed_finishes_its_tasks_and_exits() {
    let script = "[{ at = '5ms', do = 'processes 1' }, { at = '100ms', do = 'processes 2' }]";
    let row = at_once(30, &format!("max_processes = 2, slots = 3, script = {script}")).row;
    assert_eq!((row.counts.completed, row.counts.spawned), (30, 1));
    // By 100 ms the first has done 10 tasks and the second 3. The other 17 take 9 turns.
    assert_near(value(&row, "makespan_s"), 0.19, 1e-9);
}

#[test]
fn a_dead_workers_tasks_are_done_and_the_one_in_hand_is_tried_a_bounded_number_of_times() {
    let kills =
        "script = [{ at = '15ms', do = 'kill worker 0' }, { at = '20ms', do = 'kill worker 0' }]";
    let patient = at_once(3, &format!("max_processes = 1, retries = 2, {kills}"));
    assert_eq!(patient.finishes(), [10.0, 30.0, 40.0]);
    assert_eq!((patient.row.counts.killed, server(&patient.row).retries), (2, 2));
    let impatient = at_once(3, &format!("max_processes = 1, retries = 1, {kills}"));
    assert_eq!(impatient.outcomes(), ["completed", "failed", "completed"]);
    assert_eq!(impatient.finishes(), [10.0, 20.0, 30.0]);
}

#[test]
fn a_death_that_is_not_allowed_for_ends_the_run() {
    for (victim, keys, reason) in [
        ("worker 0", "on_crash = 'stop',", "worker 0 died"),
        ("rollup", "", "the rollup died"),
        ("distributor", "", "the distributor died"),
    ] {
        let row = at_once(
            9,
            &format!(
                "max_processes = 1, {keys} script = [{{ at = '15ms', do = 'kill {victim}' }}]"
            ),
        )
        .row;
        assert_eq!(
            (row.failure.as_deref(), row.valid, row.counts.unfinished),
            (Some(reason), false, 8)
        );
    }
}

#[test]
fn spinning_buys_latency_with_processor_time() {
    let row = |idle: &str| {
        simulate(&built_in("dispatcher", &format!("duration = 1s; strategy.server.idle = {idle}")))
            .results
            .remove(0)
    };
    let (sleeps, spins) = (row("sleep"), row("spin"));
    assert!(value(&sleeps, "cpu_utilization") < 0.1 && value(&spins, "cpu_utilization") > 0.95);
    assert!(value(&spins, "latency_mean_s") < value(&sleeps, "latency_mean_s"));
}

#[test]
fn with_heavy_tailed_work_one_shared_queue_beats_a_queue_each() {
    let rows = simulate(&built_in("own-queues", "")).results;
    assert!(
        rows.array_windows()
            .all(|[first, next]| 1.2 * value(first, "latency_mean_s")
                < value(next, "latency_mean_s"))
    );
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    for (keys, cause) in [
        ("slots = 2", "from 3 to"),
        ("processes = 5", "from 1 to 4"),
        ("script = [{ at = '1s', do = 'pause' }]", "paused for ever"),
        ("script = [{ at = '1s', do = 'processes 9' }]", "allow 1 to 4"),
        ("script = [{ at = '1s', do = 'halt' }]", "the commands are"),
        ("workers.kind = 'thread'", "are processes"),
        ("rollup.cpu = '1ms'", "machine.cpus"),
    ] {
        let text = format!(
            "requests = 1\narrivals.kind = 'at-once'\nstrategy = [{{ kind = 'job-server', max_processes = 4, {keys} }}]"
        );
        let error = Scenario::parse(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(fixed_cases(200))]

    /// The overseer fails a run in which a task ends twice or never.
    #[test]
    fn every_task_ends_once_whatever_is_killed_and_commanded(
        (processes, slots, jobs, retries, seed) in (1..6u32, 3..6u32, 1..5u32, 0..3u32, 0..1000u32),
        placement in prop::sample::select(&["first-fit", "round-robin", "shortest-queue"]),
        (idle, no_job) in (prop::sample::select(&["sleep", "spin"]), prop::sample::select(&["exit", "wait"])),
        steps in prop::collection::vec((0..200u32, 0..9u32), 0..8),
    ) {
        let step = |&(at, command): &(u32, u32)| {
            let command = match command {
                0..4 => ["pause", "resume", "sleep on", "sleep off"][command as usize].to_owned(),
                _ => format!("processes {}", command % processes + 1),
            };
            format!("{{ at = '{at}ms', do = '{command}' }},")
        };
        let keys = format!(
            "kind = 'job-server', max_processes = {processes}, slots = {slots}, max_jobs = {jobs}, retries = {retries}, \
             placement = '{placement}', idle = '{idle}', when_no_job = '{no_job}', crash_every = '2ms', rollup.cpu = '50us', \
             script = [{} {{ at = '200ms', do = 'resume' }}]",
            steps.iter().map(step).collect::<String>()
        );
        let settings = format!(
            "seed = {seed}; requests = 300; replications = 1; machine.cpus = 2; workers.create_time = 200us; work.cpu = 100us; work.memory = 1MiB;
             work.io = {{ dist = 'exponential', mean = '1ms' }}; arrivals = {{ kind = 'poisson', rate = 300, batch = 5 }}"
        );
        let Run { row, records } = run(&scenario(&keys, &settings));
        prop_assert!(row.valid, "{:?}", row.warnings);
        prop_assert_eq!((row.counts.completed + row.counts.failed, records.len()), (300, 300));
        prop_assert!(row.counts.killed > 0 && row.counts.failed * u64::from(retries + 1) <= row.counts.killed);
        prop_assert_eq!(server(&row).tasks.iter().sum::<u64>(), 300);
        prop_assert!(value(&row, "memory_peak_bytes") <= f64::from(processes << 20));
    }
}
