//! The exact answers against textbook formulas, and the simulation against both.

use poolsim_model::results::Row;

use crate::support::*;

/// Work with a mean of one second.
const EXPONENTIAL: &str = "{ dist = 'exponential', mean = '1s' }";

fn poisson(rate: f64, requests: u32) -> String {
    format!("arrivals = {{ kind = 'poisson', rate = {rate} }}; requests={requests}; warmup=500s")
}

#[track_caller]
fn check(row: &Row, model: &str, exact: &[(&str, f64)]) {
    let theory = row.theory.as_ref().expect("the row has an exact answer");
    assert_eq!(theory.model, model);
    for &(metric, exact) in exact {
        assert_near(theory.metrics[metric], exact, 1e-6);
    }
    for (metric, &exact) in &theory.metrics {
        println!("{model} {metric}: {:+.2}%", 100.0 * (value(row, metric) / exact - 1.0));
        assert_near(value(row, metric), exact, 0.02);
    }
    assert!(!row.overloaded);
}

fn factorial(number: i32) -> f64 {
    (1..=number).map(f64::from).product()
}

/// The time at which `survival` has fallen to 1%.
fn p99(survival: impl Fn(f64) -> f64) -> f64 {
    let halve = |(low, high): (f64, f64), _| match low.midpoint(high) {
        middle if survival(middle) > 0.01 => (middle, high),
        middle => (low, middle),
    };
    (0..60).fold((0.0, 1e3), halve).0
}

/// The chance of waiting in M/M/c with a mean work of 1.
fn erlang_c(servers: i32, load: f64) -> f64 {
    let full = load.powi(servers) / factorial(servers) / (1.0 - load / f64::from(servers));
    full / (full + (0..servers).map(|k| load.powi(k) / factorial(k)).sum::<f64>())
}

/// The mean and p99 of latency in M/M/c with a mean work of 1.
pub fn mmc_latency(servers: i32, load: f64) -> [f64; 2] {
    let (waits, drain) = (erlang_c(servers, load), f64::from(servers) - load);
    let both = |t: f64| (drain * (-t).exp() - (-drain * t).exp()) / (drain - 1.0);
    [1.0 + waits / drain, p99(|t| (1.0 - waits) * (-t).exp() + waits * both(t))]
}

/// Normalises the weights of the states, and gives the mean of `figure` over them.
fn mean_over(weights: &[f64], figure: impl Fn(f64) -> f64) -> f64 {
    let sum: f64 = weights.iter().zip(0..).map(|(weight, n)| weight * figure(f64::from(n))).sum();
    sum / weights.iter().sum::<f64>()
}

/// The product of the rates of service up to `present` requests.
fn service_product(present: i32, servers: i32) -> f64 {
    (1..=present).map(|n| f64::from(n.min(servers))).product()
}

#[test]
fn mmc() {
    for (servers, load, work) in [(1, 0.6, "io"), (4, 2.8, "cpu"), (16, 12.0, "io")] {
        let settings =
            format!("{}; work.{work}={EXPONENTIAL}; machine.cpus=4", poisson(load, 800_000));
        let [mean, p99] = mmc_latency(servers, load);
        let (waits, drain) = (erlang_c(servers, load), f64::from(servers) - load);
        let exact = [
            ("latency_mean_s", mean),
            ("latency_p99_s", p99),
            ("wait_p99_s", (100.0 * waits).ln() / drain),
            ("queue_mean", load * waits / drain),
            ("idle_mean", drain),
        ];
        check(&row(&fixed(servers as u32), &settings), "M/M/c", &exact);
    }
}

#[test]
fn mmck() {
    for (servers, places, load) in [(3, 5, 4.0f64), (5, 0, 3.0)] {
        let full = servers + places;
        let weights: Vec<f64> =
            (0..=full).map(|n| load.powi(n) / service_product(n, servers)).collect();
        let lost = mean_over(&weights, |n| f64::from(n == f64::from(full)));
        let served = load * (1.0 - lost);
        let latency = mean_over(&weights, |n| n) / served;
        let exact =
            [("lost_share", lost), ("throughput_per_s", served), ("latency_mean_s", latency)];
        let settings =
            format!("{}; work.io={EXPONENTIAL}; queue.capacity={places}", poisson(load, 200_000));
        check(&row(&fixed(servers as u32), &settings), "M/M/c/K", &exact);
    }
}

#[test]
fn mg1() {
    for (work, variance) in [
        ("work.io=1s", 0.0),
        ("work.io = { dist = 'gamma', mean = '1s', cv = 1.5 }; queue.order=lifo", 2.25),
        (
            "work.cpu = { dist = 'uniform', min = 0, max = '600ms' }; machine.cpus=1; \
            work.io = { dist = 'exponential', mean = '500ms' }; workers.request_overhead=200ms",
            0.03 + 0.25,
        ),
    ] {
        let wait = 0.5 * (1.0 + variance) / (2.0 * (1.0 - 0.5));
        let row = row(&fixed(1), &format!("{}; {work}", poisson(0.5, 300_000)));
        check(&row, "M/G/1", &[("wait_mean_s", wait), ("latency_mean_s", wait + 1.0)]);
    }
}

#[test]
fn shared_processors() {
    let work = "work.cpu = { dist = 'lognormal', mean = '1s', cv = 1.5 }";
    for strategy in [PER_REQUEST, &fixed(200)] {
        let row = row(strategy, &format!("{}; {work}; machine.cpus=1", poisson(0.6, 200_000)));
        check(&row, "M/G/1-PS", &[("latency_mean_s", 1.0 / (1.0 - 0.6))]);
    }
    let settings = format!("{}; {work}; work.io=2s; machine.cpus=4", poisson(2.8, 200_000));
    let latency = mmc_latency(4, 2.8)[0] + 2.0;
    check(&row(PER_REQUEST, &settings), "M/G/c-PS", &[("latency_mean_s", latency)]);
}

#[test]
fn mg_infinity() {
    let settings = format!(
        "{}; work.io = {{ dist = 'weibull', mean = '1s', cv = 2 }}",
        poisson(20.0, 100_000)
    );
    check(
        &row(PER_REQUEST, &settings),
        "M/G/∞",
        &[("latency_mean_s", 1.0), ("workers_mean", 20.0)],
    );
    // The creator is an M/D/1 queue at half load.
    let costs = "workers = { create_time = '25ms', startup_time = '100ms' }";
    let wait = 0.0125 + 0.025 + 0.1;
    check(&row(PER_REQUEST, &format!("{settings}; {costs}")), "M/G/∞", &[("wait_mean_s", wait)]);
}

#[test]
fn finite_source() {
    let (clients, servers, think) = (12, 3, 4.0f64);
    let weight = |n: i32| {
        factorial(clients) / factorial(clients - n) / think.powi(n) / service_product(n, servers)
    };
    let weights: Vec<f64> = (0..=clients).map(weight).collect();
    let present = mean_over(&weights, |n| n);
    let served = (f64::from(clients) - present) / think;
    let settings = format!(
        "requests=200000; warmup=100s; work.io={EXPONENTIAL}; arrivals = {{ kind = 'closed', \
        clients = {clients}, think = {{ dist = 'exponential', mean = '4s' }} }}"
    );
    let exact = [("latency_mean_s", present / served), ("throughput_per_s", served)];
    check(&row(&fixed(3), &settings), "finite-source M/M/c", &exact);
}

#[test]
fn a_large_pool_is_solved_without_overflow() {
    // Erlang's B formula by its recursion, and C from B.
    let (servers, load) = (5000.0, 4950.0);
    let b = (1..=5000).fold(1.0, |b, n| load * b / (f64::from(n) + load * b));
    let waits = servers * b / (servers - load * (1.0 - b));
    let settings = format!("{}; work.io={EXPONENTIAL}; replications=1", poisson(load, 1));
    let exact = row(&fixed(5000), &settings).theory.unwrap().metrics;
    assert_near(exact["wait_mean_s"], waits / 50.0, 1e-6);
    assert_near(exact["wait_p99_s"], (100.0 * waits).ln() / 50.0, 1e-6);
}

#[test]
fn there_is_no_exact_answer_when_an_assumption_fails() {
    let mmc = format!("{}; work.cpu={EXPONENTIAL}; machine.cpus=2", poisson(1.5, 10));
    assert!(row(&fixed(2), &mmc).theory.is_some());
    for change in [
        "arrivals.rate=2",
        "arrivals.kind=constant",
        "arrivals.batch=2; arrivals.rate=0.1",
        "work.cpu=1s",
        "work.io=1ms",
        "machine.cpus=1; arrivals.rate=0.5",
        "machine.memory=1B; work.memory=1B",
        "workers.request_overhead=1ms",
        "workers.max_requests=9",
        "queue.order=lifo",
        "queue.max_wait=1s",
        "queue = { capacity = 3, drop = 'oldest' }",
        "clients.timeout=1s",
        "queue.capacity=1; clients.retries=1",
        "class = [{ name = 'a', share = 1 }, { name = 'b', share = 1, cpu = '1ms' }]",
        "strategy.s = { kind = 'budget' }",
        "strategy.s = { kind = 'per-request', max = 2 }",
        "strategy.s = { kind = 'per-request' }; machine.switch_time=1ms",
        "strategy.s = { kind = 'per-request' }; work.io=1s; machine.io_slots=2",
        "strategy.s.size=1; work.cpu = { dist = 'pareto', mean = '1ms', shape = 1.5 }",
    ] {
        assert_eq!(row(&fixed(2), &format!("{mmc}; {change}")).theory, None, "{change}");
    }
}
