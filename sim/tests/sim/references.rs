//! Every request's times against slow and plain algorithms.

use poolsim_model::workload::{Request, Requests};

use crate::support::*;

const BURSTS: &str = "requests=5000; replications=1; arrivals = { kind = 'mmpp', \
    states = [{ rate = 100, stay = '1s' }, { rate = 900, stay = '200ms' }] }";
const WORK: &str = "{ dist = 'lognormal', mean = '10ms', cv = 2 }";

/// The Kiefer-Wolfowitz recursion: each request takes the server that is free first.
fn first_come_first_served(requests: impl Iterator<Item = Request>, servers: usize) -> Vec<u64> {
    let mut free_at = vec![0; servers];
    let serve = |request: Request| {
        let earliest = free_at.iter_mut().min().unwrap();
        *earliest = request.arrival.max(*earliest) + request.io;
        *earliest
    };
    requests.map(serve).collect()
}

#[test]
fn every_way_to_serve_three_at_once_follows_kiefer_wolfowitz() {
    for (strategy, limit) in [
        (&*fixed(3), ""),
        ("kind = 'per-request', max = 3", ""),
        ("kind = 'watermark', low = 1, high = 2, batch = 1, max = 3", ""),
        ("kind = 'budget', memory = '3B'", "work.memory=1B"),
        (PER_REQUEST, "machine.io_slots=3"),
    ] {
        let scenario = scenario(strategy, &format!("{BURSTS}; work.io={WORK}; {limit}"));
        let expected = first_come_first_served(Requests::new(&scenario.workload, 0), 3);
        let finishes = run(&scenario).records.into_iter().map(|record| record.finish.unwrap());
        assert!(finishes.eq(expected), "{strategy} {limit}");
    }
}

/// Takes work off every request present at each event. `speed` is given their number.
fn share_processors(requests: &[Request], speed: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut finishes = vec![0.0; requests.len()];
    let mut present: Vec<(usize, f64)> = Vec::new();
    let (mut now, mut next) = (0.0, 0);
    while next < requests.len() || !present.is_empty() {
        let speed = speed(present.len() as f64);
        let to_arrival = requests.get(next).map_or(f64::INFINITY, |r| r.arrival as f64 - now);
        let least = present.iter().map(|job| job.1).fold(f64::INFINITY, f64::min);
        let done = least.min(to_arrival * speed);
        now += done / speed;
        present.iter_mut().for_each(|job| job.1 -= done);
        present.extract_if(.., |job| job.1 <= 0.0).for_each(|(id, _)| finishes[id] = now);
        if done < least {
            present.push((next, requests[next].cpu as f64));
            next += 1;
        }
    }
    finishes
}

#[test]
fn sharing_switching_and_paging_follow_a_plain_loop() {
    let machine = "machine = { cpus = 4, memory = '40B', paging_cost = 0.2, switch_time = '90us' }";
    let settings = format!("{BURSTS}; work.cpu={WORK}; work.memory=1B; {machine}");
    let scenario = scenario(PER_REQUEST, &settings);
    let requests: Vec<Request> = Requests::new(&scenario.workload, 0).collect();
    let expected = share_processors(&requests, |present| {
        let share = if present > 4.0 { 4.0 / present / 1.03 } else { 1.0 };
        share / (1.0 + 0.2 * (1.0 - 40.0 / present).max(0.0))
    });
    let run = run(&scenario);
    assert!(run.value("workers_peak") > 100.0);
    for (record, expected) in run.records.iter().zip(expected) {
        let error = record.finish.unwrap() as f64 - expected;
        assert!(error.abs() < 100.0, "{record:?} is {error} ns off");
    }
}
