//! Things that go wrong during `bench`, and what is left afterwards.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Folder, Ran, await_processes, eventually, finish, processes, send};

/// Two requests that would take an hour.
const STUCK: &str = "requests = 2\narrivals.kind = 'at-once'\nwork.io = '1h'\nstrategy = [{ kind = 'fixed', size = 2 }]";

#[test]
fn a_killed_worker_fails_only_its_request_and_is_replaced() {
    let folder = Folder::with(
        "requests = 6\narrivals.kind = 'at-once'\nstrategy = [{ kind = 'fixed', size = 2 }]",
    );
    let kill_own_worker = "[ $POOLSIM_ID != 1 ] || kill -9 $PPID";
    let counts =
        finish(folder.bench("--on process --command").arg(kill_own_worker).spawn().unwrap())
            .last_row()
            .counts;
    assert_eq!((counts.completed, counts.failed, counts.killed, counts.spawned), (5, 1, 1, 1));
}

#[test]
fn the_ledger_balances_when_workers_are_killed_at_any_moment() {
    let folder = Folder::with(
        "duration = '2s'\narrivals = { kind = 'poisson', rate = 2000 }\nwork = { cpu = '20us', io = '200us' }\n\
         machine = { cpus = 1, io_slots = 2 }\nstrategy = [{ kind = 'fixed', size = 4 }]",
    );
    let mut child = folder.bench("--on process").spawn().unwrap();
    for _ in 0..30 {
        let victim = eventually("a worker", || {
            processes(&folder, "pool-worker").pop().or(child.try_wait().unwrap().map(|_| 0))
        });
        _ = Pid::from_raw(victim).map(|victim| kill_process(victim, Signal::KILL));
        std::thread::sleep(std::time::Duration::from_millis(7));
    }
    let counts = finish(child).last_row().counts;
    assert!(counts.killed > 0 && counts.failed <= counts.killed, "{counts:?}");
    assert_eq!((counts.arrived, counts.spawned), (counts.completed + counts.failed, counts.killed));
}

#[test]
fn nothing_outlives_a_harness_that_is_killed() {
    for (arguments, waiting) in [
        (&["--on", "process"][..], "pool-worker"),
        (&["--on", "process", "--set", "workers.start=exec"], "pool-worker"),
        (&["--on", "process", "--command", "sleep 600; true"], "sleep"),
        (&["--on", "thread", "--command", "sleep 600; true"], "sleep"),
        (&["--on", "process", "--command", "(env -i setsid sleep 600 &); tail -f s.toml"], "sleep"),
        (&["--on", "thread", "--command", "(setsid sleep 600 &); tail -f s.toml"], "sleep"),
        (&["--on", "thread", "--command", "env -i timeout 600 sleep 600; true"], "sleep"),
    ] {
        let folder = Folder::with(STUCK);
        let mut child =
            folder.bench("--per-request requests.csv --out out").args(arguments).spawn().unwrap();
        await_processes(&folder, waiting, 2);
        child.kill().unwrap();
        child.wait().unwrap();
        await_processes(&folder, "", 0);
        assert_eq!(folder.list(""), ["free.json", "s.toml"]);
    }
}

#[test]
fn what_a_command_leaves_behind_ends_with_the_run() {
    for (command, completed) in [("setsid sleep 600 & true", 2), ("timeout 600 sleep 600; true", 0)]
    {
        let folder = Folder::with(STUCK);
        let deadline = if completed == 0 { "--deadline 300ms" } else { "" };
        let bench = folder.bench(&format!("{deadline} --command")).arg(command).spawn().unwrap();
        assert_eq!(finish(bench).last_row().counts.completed, completed);
        await_processes(&folder, "", 0);
    }
}

#[test]
fn a_request_that_is_cancelled_takes_its_processes_with_it() {
    let folder = Folder::with(
        "requests = 1\narrivals.kind = 'at-once'\nclients = { timeout = '1s', on_timeout = 'stop', retries = 1, backoff = '1h' }\n\
         strategy = [{ kind = 'fixed', size = 1 }]",
    );
    let mut bench =
        folder.bench("--on thread --command").arg("timeout 600 sleep 600; true").spawn().unwrap();
    await_processes(&folder, "sleep", 1);
    await_processes(&folder, "sleep", 0);
    assert_eq!(bench.try_wait().unwrap(), None, "the run goes on until the retry");
    bench.kill().unwrap();
    bench.wait().unwrap();
}

#[test]
fn nohup_still_shields_a_measurement() {
    let folder = Folder::with(STUCK);
    let mut nohup = Command::new("nohup");
    let bench = folder.bench("--on process --command");
    nohup.arg(bench.get_program()).args(bench.get_args()).current_dir(folder.path(""));
    let hang_up = "kill -HUP $(cut -d ' ' -f 4 /proc/$(cut -d ' ' -f 4 /proc/$PPID/stat)/stat)";
    let ran = Ran::from(nohup.arg(hang_up).output().unwrap());
    assert!(ran.code != Some(130) && ran.last_row().counts.completed == 2, "{ran:?}");
}

#[test]
fn a_killed_nursery_ends_the_run_with_its_workers() {
    let folder = Folder::with(STUCK);
    let child =
        folder.bench("--on process --command").arg("setsid sleep 600; true").spawn().unwrap();
    await_processes(&folder, "sleep", 2);
    send(await_processes(&folder, "pool-nursery", 1)[0], Signal::KILL);
    assert_eq!(finish(child).exits(3).says("was killed").last_row().counts.unfinished, 2);
    await_processes(&folder, "", 0);
}

#[test]
fn ctrl_c_keeps_the_results_so_far() {
    let folder = Folder::with(STUCK);
    let command = "[ $POOLSIM_ID = 0 ] || sleep 600";
    let child = folder
        .bench("--on process --out out --set strategy.fixed.size=1 --command")
        .arg(command)
        .spawn()
        .unwrap();
    await_processes(&folder, "sleep", 1);
    send(child.id() as i32, Signal::INT);
    let row = finish(child).exits(130).last_row();
    assert_eq!((row.valid, row.counts.completed, row.counts.unfinished), (false, 1, 1));
    assert!(folder.read("out/results.json").contains("interrupted"));
    await_processes(&folder, "", 0);
}

#[test]
fn a_stuck_run_ends_by_its_deadline() {
    let ran = finish(Folder::with(STUCK).bench("--deadline 300ms").spawn().unwrap())
        .exits(3)
        .says("deadline");
    assert!(ran.results().results.iter().skip(1).step_by(2).all(|row| row.counts.unfinished == 2));
}

#[test]
fn a_strategy_that_would_endanger_the_host_is_stopped_and_the_others_go_on() {
    for (greed, reason) in [("", "asked for more than"), ("workers.memory = '1TB'", "can spare")] {
        let folder = Folder::with(&format!(
            "requests = 50_000\narrivals.kind = 'at-once'\nworkers.create_time = '1ms'\n\
             [[strategy]]\nkind = 'per-request'\n{greed}\n[[strategy]]\nkind = 'fixed'\nsize = 1\nqueue.capacity = 9"
        ));
        let rows = finish(folder.bench("--on process").spawn().unwrap())
            .exits(3)
            .says(reason)
            .results()
            .results;
        assert!(!rows[1].valid && rows[1].counts.unfinished > 0 && rows[1].counts.spawned <= 4096);
        assert_eq!(rows[3].counts.completed, 10);
    }
}

#[test]
fn a_pool_that_starts_too_large_creates_no_worker() {
    let ran = finish(
        Folder::with(STUCK).bench("--on process --set strategy.fixed.size=100000").spawn().unwrap(),
    );
    let row = ran.exits(3).says("asked for more than").last_row();
    assert!(row.value("context_switches") < Some(1000.0));
}

#[test]
fn a_refused_creation_is_counted_and_the_run_goes_on() {
    // Root is exempt from the limit on tasks, so the program runs as a user that has no others. Any
    // other user's own tasks would count, so for them a worker's memory is what cannot be had.
    let folder = Folder::with(
        "requests = 40\narrivals = { kind = 'constant', rate = 100 }\nwork.io = '150ms'\nstrategy = [{ kind = 'per-request', max = 12 }]",
    );
    std::fs::copy(env!("CARGO_BIN_EXE_poolsim"), folder.path("poolsim")).unwrap();
    std::fs::set_permissions(folder.path(""), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let is_root = rustix::process::getuid().is_root();
    for kind in if is_root { &["thread", "process"][..] } else { &["thread"] } {
        let (limit, more) = match is_root {
            true => (
                "ulimit -u 24; for i in $(seq 12); do sleep 30 >&- 2>&- & done; trap 'kill $(jobs -p); wait' EXIT",
                "",
            ),
            false => ("ulimit -v 600000; export MALLOC_ARENA_MAX=1", "--set workers.memory=100MB"),
        };
        let script = format!(
            "{limit}; ./poolsim bench s.toml --calibration free.json --format json --runs 1 --jobs 1 --on {kind} {more}"
        );
        let mut shell = Command::new("bash");
        shell.args(["-c", &script]).current_dir(folder.path(""));
        if is_root {
            shell.uid(1_000_000 + std::process::id());
        }
        let counts = Ran::from(shell.output().unwrap()).says("refused to create").last_row().counts;
        assert!(counts.completed > 0 && counts.spawn_failures > 0, "{counts:?}");
        assert_eq!((counts.failed, counts.completed + counts.failed), (counts.spawn_failures, 40));
    }
}

#[test]
fn a_generator_that_falls_behind_makes_the_run_not_valid() {
    let folder = Folder::with(
        "duration = '2s'\narrivals = { kind = 'constant', rate = 100 }\nwork.io = '1ms'\nstrategy = [{ kind = 'fixed', size = 2 }]",
    );
    let child = folder.bench("--on process --command").arg("echo >> served").spawn().unwrap();
    eventually("the first request", || folder.path("served").exists().then_some(()));
    send(child.id() as i32, Signal::STOP);
    std::thread::sleep(std::time::Duration::from_secs(1));
    send(child.id() as i32, Signal::CONT);
    let row = finish(child).exits(3).says("fell behind").last_row();
    assert_eq!(row.counts.completed, 200);
}

#[test]
fn a_busy_host_makes_the_run_not_valid() {
    let folder = Folder::with(
        "duration = '1s'\narrivals = { kind = 'constant', rate = 10 }\nwork.cpu = '5ms'\nmachine.cpus = 1\nstrategy = [{ kind = 'fixed', size = 2 }]",
    );
    let is_over = std::sync::atomic::AtomicBool::new(false);
    let ran = std::thread::scope(|scope| {
        for _ in 0..2 * std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !is_over.load(std::sync::atomic::Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let output = folder.bench("--on thread").output();
        is_over.store(true, std::sync::atomic::Ordering::Relaxed);
        output
    });
    Ran::from(ran.unwrap()).exits(3).says("other programs took");
}
