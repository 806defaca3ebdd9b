//! A scenario's job server on real processes, and `poolsim ctl`.

use std::process::Child;

use poolsim::job_server::{Diagnosis, State, Status};
use poolsim::{Scenario, WorkerKind};
use rustix::process::Signal;

use crate::support::{Folder, await_processes, eventually, finish, play, send};

const STEADY: &str =
    "duration = '10min'\narrivals = { kind = 'constant', rate = 100, batch = 4 }\nwork.io = '1ms'
    strategy = [{ name = 's', kind = 'job-server', max_processes = 3, placement = 'round-robin' }]";

struct Server {
    folder: Folder,
    name: String,
    child: Option<Child>,
}

impl Server {
    /// Names are shared by all of a user's processes, so each holds this one's id.
    fn start(name: &str, arguments: &str) -> Self {
        let (folder, name) = (Folder::with(STEADY), format!("{name}-{}", std::process::id()));
        let child = Some(folder.bench(&format!("--control {name} {arguments}")).spawn().unwrap());
        let server = Self { folder, name, child };
        let status = || server.folder.run(&format!("ctl {} status --format json", server.name));
        eventually("the first task", || {
            serde_json::from_str(&status().out).ok().filter(|it: &Status| it.rolled_up > 0)
        });
        server
    }

    fn ctl(&self, command: &str) -> Status {
        serde_json::from_str(
            &self.folder.run(&format!("ctl {} {command} --format json", self.name)).exits(0).out,
        )
        .unwrap()
    }

    fn until(&self, what: &str, holds: impl Fn(&Status) -> bool) -> Status {
        eventually(what, || Some(self.ctl("status")).filter(&holds))
    }

    fn finish(&mut self) -> crate::support::Ran {
        finish(self.child.take().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.take().map(|mut child| (child.kill(), child.wait()));
    }
}

#[test]
fn pause_resume_and_stop_take_effect_between_jobs() {
    let mut server = Server::start("cycle", "");
    let paused = server.ctl("pause");
    assert_eq!((paused.state, paused.jobs.len()), (State::Paused, 0));
    assert_eq!(
        (paused.rolled_up, paused.distributed),
        (4 * paused.jobs_opened, 4 * paused.jobs_closed)
    );
    std::thread::sleep(std::time::Duration::from_millis(100));
    assert_eq!(server.ctl("status").rolled_up, paused.rolled_up);
    assert!((paused.server["io_s"].as_f64().unwrap() - paused.rolled_up as f64 / 1e3).abs() < 1e-9);
    let table = server.folder.run(&format!("ctl {}", server.name)).exits(0).out;
    assert!(
        table.contains(": paused")
            && table.contains(&format!("{} rolled up", paused.rolled_up % 1000)),
        "{table}"
    );

    server.ctl("resume");
    server.until("more tasks", |status| status.rolled_up > paused.rolled_up);
    let watcher = server
        .folder
        .command(&format!("ctl {} --watch --format json", server.name))
        .spawn()
        .unwrap();
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert_eq!(server.ctl("stop").state, State::Stopped);
    let counts = server.finish().last_row().counts;
    assert!(
        counts.completed > paused.rolled_up
            && counts.completed.is_multiple_of(4)
            && counts.failed == 0
    );
    let watched = finish(watcher);
    assert!(watched.code == Some(1) || watched.out.lines().last().unwrap().contains("\"stopped\""));
    server.folder.run(&format!("ctl {} status", server.name)).exits(1).says("no server of yours");
}

#[test]
fn processes_and_sleep_change_while_it_runs() {
    let mut server = Server::start("resize", "");
    let living =
        |status: &Status| status.processes.iter().filter(|process| process.pid.is_some()).count();
    assert_eq!(server.ctl("processes 1").allowed_processes, 1);
    let shrunk = server.until("two to exit", |status| living(status) == 1);
    let later = server.until("more tasks", |status| status.rolled_up > shrunk.rolled_up + 8);
    assert_eq!(later.processes[1..], shrunk.processes[1..]);
    server.ctl("processes 3");
    server.until("the third to work again", |status| {
        status.processes[2].tasks > later.processes[2].tasks && living(status) == 3
    });
    assert!(server.ctl("sleep off").spins.workers && !server.ctl("sleep on").spins.rollup);
    server.folder.run(&format!("ctl {} processes 4", server.name)).exits(2).says("allow 1 to 3");
    server.ctl("stop");
    assert_eq!(server.finish().last_row().counts.killed, 0);
}

#[test]
fn two_servers_do_not_collide_and_a_dead_ones_name_is_free() {
    let (mut first, second) = (Server::start("first", ""), Server::start("second", ""));
    finish(second.folder.bench(&format!("--control {}", first.name)).spawn().unwrap())
        .exits(2)
        .says("already has the name");
    assert_eq!(
        (first.ctl("pause").state, second.ctl("status").state),
        (State::Paused, State::Running)
    );
    send(first.child.as_ref().unwrap().id() as i32, Signal::KILL);
    first.finish();
    await_processes(&first.folder, "pool", 0);
    assert_eq!(Server::start("first", "").ctl("status").state, State::Running);
}

#[test]
fn a_server_that_waits_for_jobs_outlasts_them() {
    let mut server = Server::start("waiting", "--set requests=8 --set strategy.s.when_no_job=wait");
    server.until("it to wait", |status| (status.state, status.rolled_up) == (State::Waiting, 8));
    server.ctl("stop");
    assert_eq!(server.finish().last_row().counts.completed, 8);
}

#[test]
fn a_death_that_is_not_allowed_for_ends_everything() {
    type Victim = fn(&Status) -> Option<u32>;
    let victims: [(&str, Victim); 3] = [
        ("the distributor died", |status| status.distributor_pid),
        ("the rollup died", |status| status.rollup_pid),
        ("worker 1 died", |status| status.processes[1].pid),
    ];
    for (reason, victim) in victims {
        let mut server = Server::start("doomed", "--set strategy.s.on_crash=stop");
        send(victim(&server.ctl("status")).unwrap() as i32, Signal::KILL);
        server.finish().exits(1).says(reason);
        await_processes(&server.folder, "pool", 0);
    }
}

#[test]
fn both_diagnoses_come_out_right_simulated_and_real() {
    for (keys, expected) in [
        ("rollup.io = '0s'", Diagnosis::TooFewWorkers),
        ("rollup.io = '5ms'", Diagnosis::SlowRollup),
    ] {
        let text = format!(
            "requests = 80\narrivals.kind = 'at-once'\nwork.io = '5ms'\nstrategy = [{{ kind = 'job-server', max_processes = 4, {keys} }}]"
        );
        for kind in [None, Some(WorkerKind::Process)] {
            let row = play(&Scenario::parse(&text).unwrap(), kind, Default::default()).row;
            assert_eq!(
                (row.counts.completed, row.job_server.unwrap().diagnosis),
                (80, Some(expected))
            );
        }
    }
}

#[test]
fn a_scenario_scripts_commands_and_crashes_in_both_back_ends() {
    let text =
        "requests = 200\narrivals = { kind = 'constant', rate = 100, batch = 5 }\nwork.io = '2ms'
        [[strategy]]\nkind = 'job-server'\nmax_processes = 3\ncrash_every = '10ms'\nretries = 1
        script = [{ at = '100ms', do = 'pause' }, { at = '600ms', do = 'resume' }]";
    for kind in [None, Some(WorkerKind::Process)] {
        let played = play(&Scenario::parse(text).unwrap(), kind, Default::default());
        let counts = played.row.counts;
        assert_eq!((counts.completed + counts.failed, played.row.failure), (200, None));
        assert!(counts.killed >= 10 && 2 * counts.failed <= counts.killed, "{counts:?}");
        assert!(
            played
                .requests
                .iter()
                .filter(|it| it.arrival > 350_000_000)
                .all(|it| it.finish > Some(600_000_000))
        );
    }
}
