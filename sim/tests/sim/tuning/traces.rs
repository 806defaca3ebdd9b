//! Resamples of a trace, and tuning on them.

use poolsim_model::Scenario;
use poolsim_model::results::Row;
use poolsim_model::time::{SECOND, seconds};
use poolsim_model::workload::{Request, Requests};
use poolsim_sim::simulate;

use super::tuned;
use crate::support::*;

/// A burst keeps six workers busy, and about a dozen come.
pub const BURSTY: &str = "duration = '300s'; work.io = { dist = 'gamma', mean = '120ms', cv = 0.6 };
    arrivals = { kind = 'mmpp', states = [{ rate = 5, stay = '22s' }, { rate = 50, stay = '3s' }] }";

pub fn requests(scenario: &Scenario, replication: u32) -> Vec<Request> {
    Requests::new(&scenario.workload, replication).collect()
}

/// One day of the traffic that `settings` describe, as a trace.
pub fn recorded(settings: &str, day: u32) -> String {
    let requests = requests(&scenario(&fixed(1), settings), day);
    let rows = requests.iter().map(|it| format!("{},{}\n", seconds(it.arrival), seconds(it.io)));
    "arrival_s,io_s\n".to_owned() + &String::from_iter(rows)
}

pub fn replayed(csv: &str, strategy: &str) -> Scenario {
    scenario_with_trace(csv, strategy, "arrivals = { kind = 'trace', file = 'trace.csv' }")
}

pub fn only_row(scenario: &Scenario) -> Row {
    simulate(scenario).results.remove(0)
}

/// The [`counts`] of 50 resamples.
fn resampled_counts(trace: &Scenario, width: u64) -> Vec<Vec<f64>> {
    let resampled = trace.resampled().unwrap();
    (0..50).map(|replication| counts(&requests(&resampled, replication), width)).collect()
}

/// The requests that arrive in each `width` seconds.
fn counts(requests: &[Request], width: u64) -> Vec<f64> {
    assert!(requests.is_sorted_by_key(|it| it.arrival));
    let place = |it: &Request| (it.arrival / SECOND / width) as usize;
    let mut counts = vec![0.0; place(&requests[requests.len() - 1]) + 1];
    requests.iter().for_each(|it| counts[place(it)] += 1.0);
    counts
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn the_recommendation_holds_on_other_days() {
    let p99 = |day: u32, size: u32| {
        value(&only_row(&replayed(&recorded(BURSTY, day), &fixed(size))), "latency_p99_s")
    };
    let days =
        Vec::from_iter((0..25).map(|day| Vec::from_iter((4..=10).map(|size| p99(day, size)))));
    let meeting = |size: usize| days.iter().filter(|day| day[size - 4] <= 0.7).count();
    let needed = (4..).find(|&size| meeting(size) >= 20).unwrap();
    // The days that would pass with fewer workers are those that mislead.
    let lucky = Vec::from_iter((0..25).filter(|&day| days[day][needed - 5] <= 0.7).take(3));
    assert!(!lucky.is_empty());
    for day in lucky {
        let results = tuned(&replayed(&recorded(BURSTY, day as u32), &fixed(1)), "p99<=700ms");
        let size = results.results[0].settings["size"].as_u64().unwrap() as usize;
        assert!((needed..=needed + 1).contains(&size), "day {day}: {size} for {needed}");
        assert!(value(&results.results[0], "latency_p99_s") <= 0.7);
    }
}

/// The study in `docs/performance.md`.
#[test]
#[ignore = "takes a minute"]
fn each_kind_of_pool_holds_on_four_in_five_other_days() {
    let watermark =
        "kind = 'watermark', low = 2, high = 6, batch = 2, workers.startup_time = '300ms'";
    let php = "kind = 'php-fpm', pm = 'dynamic', max_children = 40, min_spare_servers = 2, max_spare_servers = 6";
    for strategy in [&fixed(6), watermark, php] {
        let days = Vec::from_iter((100..140).map(|day| replayed(&recorded(BURSTY, day), strategy)));
        // A target on the makespan has the trace judged as it is.
        let [alone, resampled] = ["p99<=600ms, makespan<=1h", "p99<=600ms"].map(|targets| {
            let outcome = |source: &Scenario| {
                let answer = tuned(source, targets).tuning.unwrap().strategies.remove(0);
                let text = format!(
                    "requests = 1\narrivals.kind = 'at-once'\n{}",
                    answer.toml.as_ref().unwrap()
                );
                let pool = Scenario::parse(&text).unwrap().contenders;
                let meets = |day: &Scenario| {
                    let mut day = day.clone();
                    day.contenders.clone_from(&pool);
                    f64::from(value(&only_row(&day), "latency_p99_s") <= 0.6)
                };
                [mean(days[10..].iter().map(meets)), answer.outcome().cost.unwrap()]
            };
            let outcomes = Vec::from_iter(days[..10].iter().map(outcome));
            [0, 1].map(|figure| mean(outcomes.iter().map(|it| it[figure])))
        });
        println!(
            "{strategy}: share and workers {alone:.2?} on the trace alone, {resampled:.2?} on resamples"
        );
        assert!(resampled[0] >= 0.8);
    }
}

#[test]
fn bursts_keep_their_height_and_length() {
    // How many requests arrive in the same few seconds as a request does, on average.
    let crowding =
        |counts: &[f64]| counts.iter().map(|it| it * it).sum::<f64>() / counts.iter().sum::<f64>();
    for (day, width) in [(0, 1), (0, 5), (1, 1), (1, 5), (2, 1), (2, 5)] {
        let trace = replayed(&recorded(BURSTY, day), &fixed(1));
        let own = crowding(&counts(&requests(&trace, 0), width));
        assert_near(crowding(&resampled_counts(&trace, width).concat()), own, 0.15);
    }
}

#[test]
fn a_daily_cycle_stays_in_place() {
    let day = "work.io = '1s'; arrivals = { kind = 'profile', steps = [\
        { rate = 0.02, ramp_to = 0.4, duration = '12h' }, { rate = 0.4, ramp_to = 0.02, duration = '12h' }] }";
    let trace = replayed(&recorded(day, 0), &fixed(1));
    let (own, resampled) =
        (counts(&requests(&trace, 0), 4 * 3600), resampled_counts(&trace, 4 * 3600));
    for part in 0..6 {
        let mean = mean(resampled.iter().map(|counts| counts[part]));
        assert!((mean - own[part]).abs() < 0.05 * own[2], "{part}: {mean} against {own:?}");
    }
}

#[test]
fn regular_traffic_needs_no_more_workers_than_its_trace() {
    let even = (0..1500).map(|row| (10 * row, 45));
    let every_tenth_is_slow = (0..1500).map(|row| (10 * row, if row % 10 == 0 { 180 } else { 5 }));
    let batches = (0..1500).map(|row| (row / 30 * 5000, 100));
    let waves = (0..1500).map(|row| (row / 100 * 20_000 + row % 100 * 10, 100));
    let traces: [(Vec<(u32, u32)>, _); 4] = [
        (even.collect(), "p99<=46ms"),
        (every_tenth_is_slow.collect(), "p99<=181ms"),
        (batches.collect(), "p99<=501ms"),
        (waves.collect(), "p99<=1.2s"),
    ];
    for (rows, target) in traces {
        let rows = rows.iter().map(|(arrival, io)| format!("{arrival},{io}\n"));
        let trace = replayed(&format!("arrival_ms,io_ms\n{}", String::from_iter(rows)), &fixed(1));
        let (resampled, as_it_is) =
            (tuned(&trace, target), tuned(&trace, &format!("{target}, makespan<=1h")));
        assert!(resampled.tuning.unwrap().resamples.is_some());
        assert_eq!(as_it_is.tuning.unwrap().resamples, None);
        assert_eq!(resampled.results[0].settings, as_it_is.results[0].settings, "{target}");
    }
}

#[test]
fn resamples_whose_work_alone_is_too_slow_are_not_held_against_a_pool() {
    // Eight requests in 1,000 take 2 s. In about one resample in seven, more than 1% do.
    let work =
        |row: u32| if [40, 170, 300, 455, 520, 610, 790, 930].contains(&row) { 2000 } else { 20 };
    let rows = (0..1000).map(|row| format!("{},{}\n", 100 * row + row * row % 89, work(row)));
    let trace = replayed(&format!("arrival_ms,io_ms\n{}", String::from_iter(rows)), &fixed(1));
    let answer = tuned(&trace, "p99<=1.5s").tuning.unwrap().strategies.remove(0);
    let share = answer.outcome().resamples_met.unwrap();
    assert!(answer.outcome().meets && (0.8..0.95).contains(&share), "{answer:?}");
}

#[test]
fn the_warm_up_is_not_resampled() {
    let settings = "arrivals = { kind = 'trace', file = 'trace.csv' }; warmup = '100s'";
    let trace = scenario_with_trace(&recorded(BURSTY, 3), &fixed(1), settings);
    let (own, other) = (requests(&trace, 0), requests(&trace.resampled().unwrap(), 0));
    let early = own.partition_point(|it| it.arrival < 100 * SECOND);
    assert!(own[..early] == other[..early] && own != other);
}

#[test]
fn any_short_trace_can_be_resampled_and_scaled() {
    let mut random = 1u64;
    let mut draw = |choices: [u32; 5]| {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        choices[(random >> 33) as usize % 5]
    };
    for rows in (1..40).chain([100, 300]) {
        let mut now = 0;
        let lines = (0..rows).map(|_| {
            now += draw([0, 0, 1, 30, 5000]);
            format!("{now},{}\n", draw([0, 0, 1, 10, 400]))
        });
        let trace = replayed(&format!("arrival_ms,io_ms\n{}", String::from_iter(lines)), &fixed(1));
        let works = Vec::from_iter(requests(&trace, 0).iter().map(|it| it.io));
        let scaled = [1e-6, 0.7, 2.5].map(|factor| trace.with_load(factor));
        for variant in scaled.into_iter().chain(trace.resampled()) {
            let requests = requests(&variant, 0);
            assert!(!requests.is_empty() && requests.is_sorted_by_key(|it| it.arrival));
            assert!(requests.iter().all(|it| works.contains(&it.io)));
        }
    }
}
