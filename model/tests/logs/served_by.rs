//! Work from the logs of pools that are played here, with none of poolsim's own pool code.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use poolsim_model::Scenario;
use poolsim_model::input::Window;
use poolsim_model::results::LogEvidence;
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, LogNormal};

use crate::*;

const FORMAT: &str = "$msec $uri $request_time";

/// In milliseconds.
#[derive(Clone, Copy)]
struct Sent {
    at: u64,
    path: &'static str,
    work: u64,
}

/// Three bursts of pages of about 100 ms, with health checks throughout. No two arrive at once.
fn traffic(seed: u64, burst_rate: f64, sigma: f64) -> Vec<Sent> {
    let mut rng = Rng::seed_from_u64(seed);
    let (mut now, mut all) = (0, Vec::new());
    while now < 90_000 {
        let rate = if now % 30_000 > 25_000 { burst_rate } else { 8.0 };
        let work =
            rng.sample::<f64, _>(LogNormal::new(100f64.ln(), sigma).unwrap()).max(1.0) as u64;
        let (path, work) =
            if rng.random_bool(3.0 / rate) { ("/health", 2) } else { ("/page", work) };
        all.push(Sent { at: now, path, work });
        now += 1 + (rng.sample::<f64, _>(Exp1) * 1000.0 / rate) as u64;
    }
    all
}

/// The log of a first-come pool. `work` gives a request's from how many others are being served.
fn log(size: usize, traffic: &[Sent], work: impl Fn(&Sent, usize) -> u64) -> String {
    let mut free = BinaryHeap::from(vec![Reverse(0); size]);
    let line = |sent: &Sent| {
        let start = sent.at.max(free.pop().unwrap().0);
        let end = start + work(sent, free.iter().filter(|other| other.0 > start).count());
        free.push(Reverse(end));
        format!("{} {} {}\n", decimal(1_700_000_000_000 + end), sent.path, decimal(end - sent.at))
    };
    traffic.iter().map(line).collect()
}

fn recover(log: &str, size: Option<usize>, window: Window) -> (Vec<u64>, LogEvidence) {
    let pool = size.map(|size| {
        let strategy = format!("strategy = [{{ kind = 'fixed', size = {size} }}]");
        Scenario::parse(&format!("requests = 1\narrivals.kind = 'at-once'\n{strategy}")).unwrap()
    });
    let replay = Replay { served_by: pool.as_ref(), window, ..Default::default() };
    let trace = open("nginx", Some(FORMAT), log).unwrap().into_trace(1, replay).unwrap();
    let work = trace.io.unwrap().iter().map(|work| (work + MS / 2) / MS).collect();
    (work, trace.logged.unwrap().evidence.clone())
}

fn doubts(evidence: &LogEvidence) -> (Option<u32>, Option<u32>, bool) {
    (evidence.least_workers, evidence.likely_workers, evidence.slowdown.is_some())
}

/// Whether the totals are within 1%. Stamps that tie are spread, which moves single requests a little.
fn is_near(work: &[u64], traffic: &[Sent]) -> bool {
    let sent: u64 = traffic.iter().map(|sent| sent.work).sum();
    work.len() == traffic.len() && work.iter().sum::<u64>().abs_diff(sent) * 100 < sent
}

#[test]
fn the_true_pool_gives_back_each_requests_work_and_raises_no_doubt() {
    for seed in 0..84 {
        let size = [1, 2, 3, 6, 12, 40, 500][seed as usize % 7];
        let traffic =
            traffic(seed, 12.0 * size.clamp(2, 12) as f64, [0.0, 0.1, 0.5, 1.0][seed as usize % 4]);
        let traffic =
            Vec::from_iter(traffic.into_iter().filter(|it| seed % 3 > 0 || it.path == "/page"));
        let (work, evidence) =
            recover(&log(size, &traffic, |sent, _| sent.work), Some(size), Window::default());
        let off = work.iter().zip(&traffic).filter(|(work, sent)| work.abs_diff(sent.work) > 1);
        assert!(is_near(&work, &traffic) && off.count() * 10 < work.len(), "seed {seed}");
        assert_eq!(doubts(&evidence), (None, None, false), "seed {seed}");
    }
}

#[test]
fn a_pool_that_is_stated_wrongly_never_shrinks_the_work_and_the_true_size_is_found() {
    for (seed, size) in (0..12).zip([3, 6, 10].into_iter().cycle()) {
        let traffic = traffic(seed, 14.0 * size as f64, 0.5);
        let log = log(size, &traffic, |sent, _| sent.work);
        let truth = Some(size as u32);
        for too_few in [1, size - 1] {
            let (work, evidence) = recover(&log, Some(too_few), Window::default());
            assert!(is_near(&work, &traffic), "seed {seed}");
            assert_eq!(evidence.least_workers, truth, "seed {seed}");
        }
        for too_many in [Some(size + 1), Some(10 * size), None] {
            let (work, evidence) = recover(&log, too_many, Window::default());
            assert!(work.iter().sum::<u64>() > traffic.iter().map(|sent| sent.work).sum());
            assert_eq!(evidence.likely_workers, truth, "seed {seed}, {too_many:?}");
        }
    }
}

#[test]
fn slow_downloads_do_not_pass_for_a_larger_pool() {
    let traffic = traffic(4, 90.0, 0.5);
    let mut lines =
        Vec::from_iter(log(6, &traffic, |sent, _| sent.work).lines().map(str::to_owned));
    // Two clients take 20 s more over their answers, during the same burst.
    for at in [20_000, 22_000] {
        let row = traffic.iter().position(|sent| sent.at > at).unwrap();
        let took = traffic[row].work + 20_000;
        lines[row] = format!(
            "{} /page {}",
            decimal(1_700_000_000_000 + traffic[row].at + took),
            decimal(took)
        );
    }
    let (work, evidence) = recover(&lines.join("\n"), Some(6), Window::default());
    assert!(is_near(&work, &traffic));
    assert_eq!((doubts(&evidence), evidence.slow_clients), ((None, None, false), 2));
}

#[test]
fn a_heavy_tail_is_not_put_down_to_slow_clients_to_make_too_small_a_pool_fit() {
    for seed in 0..20 {
        let traffic = traffic(seed, 60.0, 1.2);
        let (work, evidence) =
            recover(&log(6, &traffic, |sent, _| sent.work), Some(5), Window::default());
        assert!(is_near(&work, &traffic), "seed {seed}: {evidence:?}");
    }
}

#[test]
fn health_checks_in_quiet_times_do_not_pass_for_the_work() {
    let traffic = traffic(1, 150.0, 0.5);
    let (work, evidence) =
        recover(&log(999, &traffic, |sent, _| sent.work), None, Window::default());
    assert!(is_near(&work, &traffic));
    assert_eq!(doubts(&evidence), (None, None, false));
}

#[test]
fn workers_that_share_two_processors_show_as_a_slowdown() {
    let shared = |sent: &Sent, others: usize| sent.work * (others as u64 + 1).max(2) / 2;
    let (_, evidence) =
        recover(&log(6, &traffic(2, 40.0, 0.5), shared), Some(6), Window::default());
    assert!(evidence.slowdown.is_some_and(|times| (2.0..3.2).contains(&times)), "{evidence:?}");
}

#[test]
fn a_window_within_a_burst_still_knows_the_queue_that_it_found() {
    let traffic = traffic(3, 100.0, 0.5);
    let window = Window { from: Some(28 * SECOND), to: Some(40 * SECOND), speed: None };
    let (work, _) = recover(&log(6, &traffic, |sent, _| sent.work), Some(6), window);
    let within = traffic.iter().copied().filter(|sent| (28_000..40_000).contains(&sent.at));
    assert!(is_near(&work, &Vec::from_iter(within)));
}
