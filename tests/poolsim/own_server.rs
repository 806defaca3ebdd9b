//! A job server with roles of its user's own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use poolsim::Error;
use poolsim::job_server::{
    Application, Control, Data, Distribute, Next, Placement, Process, RoleError, RoleResult,
    RollUp, ServeOptions, Served, Settings, State, control, serve,
};
use rand::{RngExt, SeedableRng};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use crate::support::eventually;

const JOB: u64 = 10;

/// Squares the numbers below `end`. At the number `at`, the role named in `trouble` does that.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Squares {
    end: u64,
    trouble: String,
    at: u64,
    next: u64,
    /// The rollup's own count of each number, to see one that comes twice.
    seen: Vec<u8>,
}

impl Data for Squares {
    /// Where it ends.
    type Job = u64;
    /// The number, then its square.
    type Task = [u64; 2];
    /// Tasks rolled up, tasks failed, and tasks that were wrong or came twice.
    type Server = [u64; 3];
}

impl Squares {
    fn meet(&self, role: &str, number: u64) -> RoleResult {
        match self.trouble.strip_prefix(role).filter(|_| number == self.at) {
            Some(" data") => Err(RoleError::Data(format!("{number} is bad"))),
            Some(" fatal") => Err(RoleError::Fatal("the disk is full".into())),
            Some(" abort") => {
                kill_process(rustix::process::getpid(), Signal::KILL).map_err(|_| unreachable!())
            }
            _ => Ok(()),
        }
    }

    fn is_new(&mut self, number: u64) -> bool {
        self.seen.resize(self.seen.len().max(number as usize + 1), 0);
        self.seen[number as usize] += 1;
        self.seen[number as usize] == 1
    }
}

impl Application for Squares {
    fn distributor(&self) -> RoleResult<impl Distribute<Self>> {
        Ok(self.clone())
    }
    fn processor(&self) -> RoleResult<impl Process<Self>> {
        self.meet("start", self.at).map(|()| self.clone())
    }
    fn rollup(&self) -> RoleResult<impl RollUp<Self>> {
        Ok(self.clone())
    }
}

impl Distribute<Self> for Squares {
    fn open_job(&mut self, _: &[u64; 3]) -> RoleResult<Next<u64>> {
        Ok((self.next < self.end).then_some(self.next + JOB).into())
    }

    fn next_task(&mut self, end: &u64) -> RoleResult<Next<[u64; 2]>> {
        if self.next == *end {
            return Ok(Next::End);
        }
        self.next += 1;
        self.meet("distributor", self.next - 1).map(|()| Next::Here([self.next - 1, 0]))
    }
}

impl Process<Self> for Squares {
    /// It adds, so that a task that kept the changes of a dead worker would come out wrong.
    fn process(&mut self, _: &u64, [number, square]: &mut [u64; 2]) -> RoleResult {
        *square += *number * *number;
        if number.is_multiple_of(64) {
            std::thread::sleep(Duration::from_micros(100));
        }
        self.meet("worker", *number)
    }
}

impl RollUp<Self> for Squares {
    fn roll_up(
        &mut self,
        counts: &mut [u64; 3],
        _: &mut u64,
        &[number, square]: &[u64; 2],
    ) -> RoleResult {
        self.meet("rollup", number)?;
        counts[if self.is_new(number) && square == number * number { 0 } else { 2 }] += 1;
        Ok(())
    }

    fn note_failure(
        &mut self,
        counts: &mut [u64; 3],
        _: &mut u64,
        &[number, square]: &[u64; 2],
    ) -> RoleResult {
        counts[if self.is_new(number) && square == 0 { 1 } else { 2 }] += 1;
        Ok(())
    }
}

fn with_trouble(trouble: &str) -> Result<Served<Squares>, Error> {
    serve(
        &Squares { end: 100, trouble: trouble.into(), at: 42, ..Default::default() },
        ServeOptions::default(),
    )
}

#[test]
fn a_data_error_fails_one_task_and_the_server_goes_on() {
    for (role, noted) in [("distributor", 0), ("worker", 1), ("rollup", 0)] {
        let Served { server, status } = with_trouble(&format!("{role} data")).unwrap();
        assert_eq!(
            (server, status.rolled_up, status.failed, status.jobs_closed),
            ([99, noted, 0], 99, 1, 10)
        );
        assert!(
            matches!(&status.errors[..], [only] if only.contains(role) && only.ends_with(": 42 is bad"))
        );
    }
}

#[test]
fn a_fatal_error_stops_the_server_and_is_returned() {
    for role in ["distributor", "worker", "rollup", "start"] {
        let error = with_trouble(&format!("{role} fatal")).err().unwrap();
        assert!(
            matches!(&error, Error::Failed(text) if text.ends_with("fatal error: the disk is full")),
            "{error}"
        );
    }
}

#[test]
fn a_task_that_kills_its_workers_fails_after_its_retries() {
    let Served { server, status } = with_trouble("worker abort").unwrap();
    assert_eq!((server, status.restarts, status.retries), ([99, 1, 0], 3, 2));
    assert!(with_trouble("start abort").err().unwrap().to_string().contains("before it was ready"));
}

/// Kills workers from outside, at random moments, while a server works as fast as it can.
fn survives(kills: u64) {
    let name = format!("kills-{kills}-{}", std::process::id());
    let (handle, is_over) = (Control::open(&name).unwrap(), AtomicBool::new(false));
    let settings =
        Settings { retries: 1, slots: 3, placement: Placement::RoundRobin, ..Settings::default() };
    let status = || control(&name, None).unwrap().unwrap();
    let served = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut rng = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(kills);
            let seen =
                eventually("an open job", || Some(status()).filter(|it| !it.jobs.is_empty()));
            assert!(
                seen.jobs[0].data.as_u64() == Some(JOB * seen.jobs[0].number)
                    && seen.server.is_array()
            );
            while !is_over.load(Ordering::SeqCst)
                && let now = status()
                && now.restarts < kills
            {
                if let Some(pid) = now.processes[rng.random_range(0..4)].pid {
                    _ = kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL);
                }
                std::thread::sleep(Duration::from_micros(rng.random_range(0..4000)));
            }
            control(&name, Some("stop".parse().unwrap())).unwrap();
        });
        let endless = Squares { end: u64::MAX, at: u64::MAX, ..Default::default() };
        let served =
            serve(&endless, ServeOptions { settings, control: Some(&handle), interrupt: None });
        is_over.store(true, Ordering::SeqCst);
        served
    });
    let Served { server: [rolled_up, failed, wrong], status } = served.unwrap();
    println!(
        "{} kills: {rolled_up} rolled up, {failed} failed, {} retries",
        status.restarts, status.retries
    );
    assert!(status.restarts >= kills && status.state == State::Stopped);
    assert_eq!((rolled_up, failed, wrong), (status.rolled_up, status.failed, 0));
    assert_eq!(
        (rolled_up + failed, status.jobs_closed),
        (JOB * status.jobs_opened, status.jobs_opened)
    );
    assert!(2 * failed <= status.restarts);
}

#[test]
fn every_task_ends_once_through_100_kills() {
    survives(100);
}

#[test]
#[ignore = "the long version"]
fn every_task_ends_once_through_1000_kills() {
    survives(1000);
}
