//! Small tasks through the job server, beside the same three roles joined by Unix sockets.
//!
//! A task is a number to hash, a job is 1,000 of them, and the rollup adds the hashes up. Times
//! include starting and ending the processes.

mod support;

use std::io::{BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Instant;

use poolsim::job_server::{
    Application, Data, Distribute, Next, Placement, Process, RoleResult, RollUp, ServeOptions,
    Settings, serve,
};
use serde::{Deserialize, Serialize};
use support::take_turns;

const TASKS: u64 = 200_000;
const JOB: u64 = 1000;
const ROUNDS: usize = 5;
const WORKER: &str = "--worker";

#[derive(Default, Serialize, Deserialize)]
struct Hashes {
    next: u64,
}

impl Data for Hashes {
    /// Where it ends.
    type Job = u64;
    type Task = u64;
    type Server = u64;
}

impl Application for Hashes {
    fn distributor(&self) -> RoleResult<impl Distribute<Self>> {
        Ok(Self::default())
    }
    fn processor(&self) -> RoleResult<impl Process<Self>> {
        Ok(Self::default())
    }
    fn rollup(&self) -> RoleResult<impl RollUp<Self>> {
        Ok(Self::default())
    }
}

impl Distribute<Self> for Hashes {
    fn open_job(&mut self, _: &u64) -> RoleResult<Next<u64>> {
        Ok((self.next < TASKS).then_some(self.next + JOB).into())
    }

    fn next_task(&mut self, end: &u64) -> RoleResult<Next<u64>> {
        Ok((self.next < *end).then_some(self.next).inspect(|_| self.next += 1).into())
    }
}

impl Process<Self> for Hashes {
    fn process(&mut self, _: &u64, task: &mut u64) -> RoleResult {
        *task = hash(*task);
        Ok(())
    }
}

impl RollUp<Self> for Hashes {
    fn roll_up(&mut self, sum: &mut u64, _: &mut u64, task: &u64) -> RoleResult {
        *sum += task;
        Ok(())
    }
}

fn hash(number: u64) -> u64 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

fn main() {
    if std::env::args().any(|argument| argument == WORKER) {
        return socket_worker();
    }
    println!("Tasks a second, the median of {ROUNDS} rounds.\n");
    println!("| Workers | Sockets | 4 slots | Ratio | 32 slots | Ratio | 256 slots | Ratio |");
    println!("|---|---|---|---|---|---|---|---|");
    for workers in [1, 4, 16] {
        let [peer, ours @ ..] = take_turns(
            ROUNDS,
            [
                &|| rate(|| sockets(workers)),
                &|| rate(|| server(workers, 4)),
                &|| rate(|| server(workers, 32)),
                &|| rate(|| server(workers, 256)),
            ],
        );
        let cells = ours.map(|ours| format!("{ours:.0} | {:.2}x", ours / peer));
        println!("| {workers} | {peer:.0} | {} |", cells.join(" | "));
    }
}

fn rate(run: impl FnOnce() -> u64) -> f64 {
    let began = Instant::now();
    let sum = run();
    let rate = TASKS as f64 / began.elapsed().as_secs_f64();
    assert_eq!(sum, (0..TASKS).map(hash).sum::<u64>());
    rate
}

fn server(max_processes: u32, slots: u32) -> u64 {
    let settings =
        Settings { max_processes, slots, placement: Placement::RoundRobin, ..Settings::default() };
    serve(&Hashes::default(), ServeOptions { settings, ..ServeOptions::default() }).unwrap().server
}

/// A stream to each worker process, and one from all of them to the rollup. Each task is written
/// as it is ready, and read through a buffer. A stream holds about 280 such writes.
fn sockets(workers: u32) -> u64 {
    let (results, to_rollup) = UnixStream::pair().unwrap();
    let start = |_| {
        let (to_worker, tasks) = UnixStream::pair().unwrap();
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .arg(WORKER)
            .stdin(OwnedFd::from(tasks))
            .stdout(OwnedFd::from(to_rollup.try_clone().unwrap()));
        (to_worker, command.spawn().unwrap())
    };
    let (to_workers, children): (Vec<_>, Vec<_>) = (0..workers).map(start).unzip();
    drop(to_rollup);
    let distributor = std::thread::spawn(move || {
        let (mut role, mut turns) = (Hashes::default(), to_workers.iter().cycle());
        while let Ok(Next::Here(job)) = Distribute::open_job(&mut role, &0) {
            while let Ok(Next::Here(task)) = role.next_task(&job) {
                turns.next().unwrap().write_all(&task.to_ne_bytes()).unwrap();
            }
        }
    });
    let mut sum = 0;
    numbers(results).for_each(|task| Hashes::default().roll_up(&mut sum, &mut 0, &task).unwrap());
    distributor.join().unwrap();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    sum
}

fn socket_worker() {
    let own = |fd: std::os::fd::BorrowedFd<'_>| UnixStream::from(fd.try_clone_to_owned().unwrap());
    let mut results = own(std::io::stdout().as_fd());
    for mut task in numbers(own(std::io::stdin().as_fd())) {
        Hashes::default().process(&0, &mut task).unwrap();
        results.write_all(&task.to_ne_bytes()).unwrap();
    }
}

fn numbers(stream: UnixStream) -> impl Iterator<Item = u64> {
    let (mut stream, mut bytes) = (BufReader::new(stream), [0; 8]);
    std::iter::from_fn(move || {
        stream.read_exact(&mut bytes).ok().map(|()| u64::from_ne_bytes(bytes))
    })
}
