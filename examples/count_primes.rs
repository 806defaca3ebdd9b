//! Counts the primes below ten million on a job server of four processes, and checks the answer.
//!
//!     cargo run --release --example count_primes
//!
//! Each job is a million numbers, and each task a stretch of them to sieve. Give a name as the
//! argument to watch it with `poolsim ctl NAME status`.

use poolsim::job_server::{
    Application, Control, Data, Distribute, Next, Process, RoleResult, RollUp, ServeOptions, serve,
};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

const JOB: u64 = 1_000_000;
const TASK: u64 = 50_000;

#[derive(Serialize, Deserialize)]
struct Primes {
    below: u64,
}

/// The numbers from `from` up to `to`, and the primes found among them so far.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Serialize)]
#[repr(C)]
struct Stretch {
    from: u64,
    to: u64,
    primes: u64,
}

impl Data for Primes {
    type Job = Stretch;
    type Task = Stretch;
    /// The primes of all closed jobs.
    type Server = u64;
}

impl Application for Primes {
    fn distributor(&self) -> RoleResult<impl Distribute<Self>> {
        Ok(Cutter { next: 0, below: self.below })
    }

    fn processor(&self) -> RoleResult<impl Process<Self>> {
        Ok(Sieve)
    }

    fn rollup(&self) -> RoleResult<impl RollUp<Self>> {
        Ok(Adder)
    }
}

struct Cutter {
    next: u64,
    below: u64,
}

impl Cutter {
    fn stretch(&self, length: u64, end: u64) -> Option<Stretch> {
        let (from, to) = (self.next, end.min(self.next + length));
        (from < end).then_some(Stretch { from, to, primes: 0 })
    }
}

impl Distribute<Primes> for Cutter {
    fn open_job(&mut self, _: &u64) -> RoleResult<Next<Stretch>> {
        Ok(self.stretch(JOB, self.below).into())
    }

    fn next_task(&mut self, job: &Stretch) -> RoleResult<Next<Stretch>> {
        Ok(self.stretch(TASK, job.to).inspect(|task| self.next = task.to).into())
    }
}

struct Sieve;

impl Process<Primes> for Sieve {
    fn process(&mut self, _: &Stretch, task: &mut Stretch) -> RoleResult {
        let mut is_prime: Vec<bool> = (task.from..task.to).map(|number| number >= 2).collect();
        for factor in 2..=task.to.isqrt() {
            let first = task.from.next_multiple_of(factor).max(factor * factor);
            for multiple in (first..task.to).step_by(factor as usize) {
                is_prime[(multiple - task.from) as usize] = false;
            }
        }
        task.primes = is_prime.into_iter().map(u64::from).sum();
        Ok(())
    }
}

struct Adder;

impl RollUp<Primes> for Adder {
    fn roll_up(&mut self, _: &mut u64, job: &mut Stretch, task: &Stretch) -> RoleResult {
        job.primes += task.primes;
        Ok(())
    }

    fn close_job(&mut self, total: &mut u64, job: &Stretch) -> RoleResult {
        *total += job.primes;
        Ok(())
    }
}

/// An error ends the program with exit code 1.
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let control = std::env::args().nth(1).map(|name| Control::open(&name)).transpose()?;
    let options = ServeOptions { control: control.as_ref(), ..ServeOptions::default() };
    let served = serve(&Primes { below: 10_000_000 }, options)?;
    println!("{} primes, from {} tasks", served.server, served.status.rolled_up);
    // The prime-counting function at 10^7: sequence A006880 of the OEIS.
    if served.server == 664_579 { Ok(()) } else { Err("that is not all of them".into()) }
}

#[test]
fn finds_the_known_number_of_primes() {
    let served = serve(&Primes { below: 10_000_000 }, ServeOptions::default()).unwrap();
    assert_eq!(
        (served.server, served.status.rolled_up, served.status.jobs_closed),
        (664_579, 200, 10)
    );
}
