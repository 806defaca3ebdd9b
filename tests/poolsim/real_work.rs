//! Real workers really compute, hold memory and page, and users' code runs in them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use poolsim::{Outcome, Request, Scenario, Work, WorkerKind};
use poolsim_bench_harness::RunOptions;

use crate::support::{Folder, Ran, play};

const MIB: f64 = (1 << 20) as f64;

fn real_rows(scenario: &str, arguments: &str) -> Vec<poolsim::results::Row> {
    let ran: Ran = Folder::with(scenario).bench(arguments).output().unwrap().into();
    ran.results().results.into_iter().skip(1).step_by(2).collect()
}

#[test]
fn work_uses_processor_time_and_touches_memory() {
    let scenario = "requests = 4\narrivals.kind = 'at-once'\nwork = { cpu = '30ms', io = '1500ms', memory = '16MiB' }\n\
        workers.memory = '8MiB'\nmachine.cpus = 1\nstrategy = [{ kind = 'fixed', size = 4 }]";
    let rows = real_rows(scenario, "");
    assert_eq!(
        rows.iter().map(|row| row.worker_kind).collect::<Vec<_>>(),
        [WorkerKind::Thread, WorkerKind::Process]
    );
    for row in rows {
        // Waiting takes no processor time, and would add 6 s.
        assert!((0.12..3.0).contains(&row.value("cpu_time_s").unwrap()), "{:?}", row.metrics);
        assert!(
            (90.0..130.0).contains(&(row.value("rss_peak_bytes").unwrap() / MIB)),
            "{:?}",
            row.metrics
        );
        assert!(row.value("page_faults").unwrap() >= 96.0 * MIB / procfs::page_size() as f64);
    }
}

#[test]
fn memory_beyond_the_machines_is_evicted() {
    let scenario = "requests = 8\narrivals = { kind = 'constant', rate = 20 }\nwork = { io = '1s', memory = '32MiB' }\n\
        machine.memory = '64MiB'\nstrategy = [{ kind = 'fixed', size = 8 }]";
    for row in real_rows(scenario, "") {
        assert_eq!(row.value("memory_peak_bytes"), Some(256.0 * MIB));
        assert!(
            (30.0..128.0).contains(&(row.value("rss_peak_bytes").unwrap() / MIB)),
            "{:?}",
            row.metrics
        );
    }
}

#[test]
fn a_scaled_down_memory_budget_thrashes_for_real() {
    let cpus = std::thread::available_parallelism().unwrap().get().min(2);
    let arguments = format!(
        "--on process --set machine.cpus={cpus} --set requests=24 --set work.cpu=15ms --set work.memory=1.8MB --set machine.memory=10MB"
    );
    let rows = real_rows(poolsim::builtin::find("memory-budget").unwrap().text, &arguments);
    // Processor time and faults tell the same as the makespan, whatever else the host is doing.
    for metric in ["cpu_time_s", "page_faults"] {
        let [serial, all_at_once, budget] = [0, 1, 2].map(|row| rows[row].value(metric).unwrap());
        assert!(
            all_at_once > 3.0 * serial && all_at_once > 3.0 * budget,
            "{metric}: {serial} {all_at_once} {budget}"
        );
    }
    assert_eq!(rows[2].value("workers_peak"), Some(cpus as f64));
}

#[test]
fn each_request_runs_the_command_within_the_machines_processors() {
    let folder = Folder::with(
        "requests = 6\narrivals.kind = 'at-once'\nwork.io = '250ms'\nmachine.cpus = 1\nstrategy = [{ kind = 'fixed', size = 2 }]",
    );
    let command =
        "echo $POOLSIM_ID $POOLSIM_IO_S $(nproc) >> log; echo noise; [ $POOLSIM_ID != 4 ]";
    let ran: Ran = folder.bench("--command").arg(command).output().unwrap().into();
    for real in ran.results().results.iter().skip(1).step_by(2) {
        assert_eq!((real.counts.completed, real.counts.failed, real.counts.killed), (5, 1, 0));
    }
    ran.says("did not exit with 0");
    let mut lines: Vec<String> = folder.read("log").lines().map(str::to_owned).collect();
    lines.sort();
    assert_eq!(lines, (0..12).map(|line| format!("{} 0.25 1", line / 2)).collect::<Vec<_>>());
}

#[test]
fn a_short_run_has_its_workers_memory() {
    let scenario = "requests = 2\narrivals.kind = 'at-once'\nwork.io = '1ms'\nworkers.memory = '8MiB'\n\
        strategy = [{ kind = 'fixed', size = 2 }]";
    for row in real_rows(scenario, "") {
        assert!(row.value("rss_peak_bytes") > Some(14.0 * MIB), "{:?}", row.metrics);
    }
}

#[test]
fn a_commands_processor_time_and_memory_count() {
    let folder = Folder::with(
        "requests = 1\narrivals.kind = 'at-once'\nmachine.cpus = 1\nstrategy = [{ kind = 'fixed', size = 1 }]",
    );
    // The shell holds 16 MB while it sleeps.
    let command = "held=$(head -c 16000000 /dev/zero | tr '\\0' x); sleep 0.6; true";
    let ran: Ran = folder.bench("--on thread --command").arg(command).output().unwrap().into();
    let row = ran.last_row();
    let [rss, used, length, all] =
        ["rss_peak_bytes", "cpu_utilization", "makespan_s", "cpu_time_s"]
            .map(|metric| row.value(metric).unwrap());
    assert!(rss > 15e6 && used * length > 0.2 * all, "{:?}", row.metrics);
}

#[test]
fn a_command_that_never_succeeds_is_no_measurement() {
    let folder = Folder::with(
        "requests = 2\narrivals.kind = 'at-once'\nstrategy = [{ kind = 'fixed', size = 1 }]",
    );
    Ran::from(folder.bench("--command false").output().unwrap()).exits(3).says("2 requests failed");
}

#[test]
fn paging_slows_the_touching_of_memory_as_in_the_simulator() {
    let folder = Folder::with(
        "requests = 2\narrivals.kind = 'at-once'\nwork = { io = '1s', memory = '1MiB' }\nworkers.memory = '1MiB'\n\
        machine = { cpus = 1, memory = '1MiB' }\nstrategy = [{ kind = 'fixed', size = 2 }]",
    );
    let costs = poolsim::Calibration { format: 1, touch_mib_s: 0.02, ..Default::default() };
    folder.write("free.json", &serde_json::to_string(&costs).unwrap());
    // Three quarters are paged out, so 40 ms of touching take 8.5 times as long.
    let rows = Ran::from(folder.bench("--on thread").output().unwrap()).results().results;
    assert!((rows[0].value("makespan_s").unwrap() - 1.34).abs() < 1e-6);
    assert!(rows[1].value("cpu_time_s") > Some(0.25));
}

#[test]
fn commands_start_with_no_signal_blocked() {
    let scenario = Scenario::parse(
        "requests = 1\narrivals.kind = 'at-once'\nstrategy = [{ kind = 'fixed', size = 1 }]",
    )
    .unwrap();
    let work =
        Work::Command(["grep", "-q", "^SigBlk:.0*$", "/proc/self/status"].map(String::from).into());
    let played =
        play(&scenario, Some(WorkerKind::Process), RunOptions { work, ..Default::default() });
    assert_eq!(played.row.counts.completed, 1);
}

#[test]
fn a_scenario_file_cannot_name_a_command() {
    let folder = Folder::with(
        "requests = 1\narrivals.kind = 'at-once'\nwork.command = 'touch ran'\nstrategy = [{ kind = 'fixed', size = 1 }]",
    );
    Ran::from(folder.bench("").output().unwrap()).exits(2).says("unknown key `command`");
}

#[test]
fn single_use_processes_are_really_new() {
    let folder = Folder::with(
        "requests = 5\narrivals.kind = 'at-once'\nstrategy = [{ kind = 'per-request', max = 1 }]",
    );
    Ran::from(
        folder.bench("--on process --command").arg("echo $PPID >> parents").output().unwrap(),
    )
    .results();
    assert_eq!(folder.read("parents").lines().collect::<std::collections::HashSet<_>>().len(), 5);
}

fn with_closure(
    strategy: &str,
    deadline: Option<Duration>,
    closure: impl Fn(&Request) + Send + Sync + 'static,
) -> crate::support::Played {
    let scenario = Scenario::parse(&format!(
        "requests = 6\narrivals.kind = 'at-once'\nstrategy = [{strategy}]"
    ))
    .unwrap();
    let options =
        RunOptions { work: Work::Closure(Arc::new(closure)), deadline, ..Default::default() };
    play(&scenario, Some(WorkerKind::Thread), options)
}

#[test]
fn single_use_threads_are_really_new() {
    let threads = Arc::new(Mutex::new(std::collections::HashSet::new()));
    let seen = threads.clone();
    with_closure("{ kind = 'per-request', max = 1 }", None, move |_| {
        _ = seen.lock().unwrap().insert(std::thread::current().id())
    });
    assert_eq!(threads.lock().unwrap().len(), 6);
}

#[test]
fn a_panic_fails_only_its_request_and_the_worker_is_replaced() {
    let played =
        with_closure("{ kind = 'fixed', size = 1 }", None, |request| assert_ne!(request.id, 2));
    let failed: Vec<_> =
        played.requests.iter().filter(|request| request.outcome != Outcome::Completed).collect();
    assert_eq!(
        failed.iter().map(|request| (request.id, request.outcome)).collect::<Vec<_>>(),
        [(2, Outcome::Failed)]
    );
    assert_eq!((played.row.counts.killed, played.row.counts.spawned), (1, 1));
}

#[test]
fn a_closure_that_hangs_ends_by_the_deadline() {
    let hang = |request: &Request| {
        if request.id == 3 {
            std::thread::sleep(Duration::from_secs(3600));
        }
    };
    let row = with_closure("{ kind = 'fixed', size = 1 }", Some(Duration::from_secs(1)), hang).row;
    assert_eq!((row.valid, row.counts.completed, row.counts.unfinished), (false, 3, 3));
    assert!(row.warnings[0].contains("deadline"));
}
