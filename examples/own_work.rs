//! Your own code as the work of real threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use poolsim::{Bench, BenchOptions, Request, Results, Scenario, Work};

/// Returns the results, and the number of primes that the requests found between them.
fn count_primes() -> Result<(Results, u64), poolsim::Error> {
    // The simulated rows use `work`, so it should describe the closure.
    let scenario = Scenario::parse(
        r#"
        requests = 100
        arrivals = { kind = "poisson", rate = 400 }
        work.cpu = "500us"
        machine.cpus = 1
        strategy = [{ kind = "fixed", size = 2 }]
        "#,
    )?;
    let primes = Arc::new(AtomicU64::new(0));
    let tally = primes.clone();
    let work = Work::Closure(Arc::new(move |request: &Request| {
        let is_prime = |n: &u64| *n > 1 && (2..=n.isqrt()).all(|factor| !n.is_multiple_of(factor));
        let found = (request.id * 10_000..(request.id + 1) * 10_000).filter(is_prime).count();
        tally.fetch_add(found as u64, Ordering::Relaxed);
    }));
    let options = BenchOptions { runs: 1, work, ..BenchOptions::default() };
    let results = Bench::prepare(&scenario, options)?.run()?;
    Ok((results, primes.load(Ordering::Relaxed)))
}

fn main() -> Result<(), poolsim::Error> {
    let (results, primes) = count_primes()?;
    println!("{}\nThere are {primes} primes below a million.", poolsim::reports::table(&results));
    Ok(())
}

#[test]
fn each_request_runs_the_closure_once() {
    let (results, primes) = count_primes().unwrap();
    assert_eq!(primes, 78_498);
    assert_eq!(results.results[1].counts.completed, 100);
}
