//! Where each calibrated cost is charged, on schedules worked by hand.

use poolsim_model::calibration::{Calibration, WorkerCosts};
use poolsim_model::results::Host;
use poolsim_sim::{Options, simulate_with};

use crate::support::*;

/// The makespan in milliseconds of `requests` that arrive at once, on a host of 2 processors.
fn makespan(costs: Calibration, requests: u32, strategy: &str, settings: &str) -> f64 {
    let calibration = Calibration { host: Host { cpus: 2, ..Host::default() }, ..costs };
    let scenario =
        scenario(strategy, &format!("arrivals.kind=at-once; requests={requests}; {settings}"));
    let results =
        simulate_with(&scenario, Options { calibration: Some(&calibration), ..Options::default() });
    (value(&results.results[0], "makespan_s") * 1e6).round() / 1e3
}

fn of_threads(thread: WorkerCosts) -> Calibration {
    Calibration { thread, ..Calibration::default() }
}

#[test]
fn a_worker_wakes_once_and_then_goes_from_request_to_request() {
    let waking =
        of_threads(WorkerCosts { wake_s: 0.005, handover_s: 0.001, ..WorkerCosts::default() });
    let costs = Calibration { sleep_overshoot_s: 0.0002, ..waking };
    assert_eq!(makespan(costs.clone(), 3, &fixed(1), "work.io=10ms"), 37.6);
    assert_eq!(makespan(costs, 3, &fixed(1), "work.cpu=10ms; machine.cpus=1"), 37.0);
}

#[test]
fn touching_memory_is_computing() {
    let costs = Calibration { touch_mib_s: 0.002, release_mib_s: 0.001, ..Calibration::default() };
    assert_eq!(makespan(costs.clone(), 2, &fixed(2), "work.memory=4MiB; machine.cpus=1"), 24.0);
    assert_eq!(makespan(costs, 1, PER_REQUEST, "workers.memory=4MiB"), 8.0);
}

#[test]
fn a_new_worker_delays_the_others_only_when_the_processors_are_full() {
    let lives =
        WorkerCosts { life_cpu_s: 0.001, shared_life_cpu_s: 0.004, ..WorkerCosts::default() };
    let on = |cpus: u32| {
        makespan(of_threads(lives), 4, PER_REQUEST, &format!("work.cpu=12ms; machine.cpus={cpus}"))
    };
    // A worker costs nothing if it finds a processor free: the first on one, the first two on two.
    assert_eq!([on(1), on(4)], [51.0, 12.0]);
    assert!((28.0..29.0).contains(&on(2)));
}

#[test]
fn upkeep_slows_only_workers_that_fill_the_host() {
    let costs = Calibration { upkeep_share: 0.1, ..Calibration::default() };
    let with = |requests, cpus| {
        makespan(costs.clone(), requests, &fixed(4), &format!("work.cpu=10ms; machine.cpus={cpus}"))
    };
    assert_eq!([with(1, 1), with(1, 2), with(2, 2), with(4, 2)], [10.0, 10.0, 11.0, 22.0]);
}
