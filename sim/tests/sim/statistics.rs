//! `warmup = "auto"` and `precision`.

use poolsim_model::{Results, Scenario};
use poolsim_sim::simulate;

use crate::support::*;

const MM4: &str = "requests = 2000; arrivals = { kind = 'poisson', rate = 300 };
    work.io = { dist = 'exponential', mean = '10ms' };
    strategy = [{ kind = 'fixed', size = 4 }, { kind = 'fixed', size = 9 }, { kind = 'fixed', size = 2 }]";

fn on_threads(threads: usize, scenario: &Scenario) -> Results {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| simulate(scenario))
}

#[test]
fn the_warm_up_ends_when_the_slowest_strategy_has_settled() {
    // Apache retires one worker a second, and all are idle as it ticks: from 30 to 9 takes 21 s.
    let settings =
        "duration = '100s'; warmup = 'auto'; arrivals = { kind = 'constant', rate = 10 };
        work.io = '100ms'; strategy = [{ kind = 'fixed', size = 2 }, { kind = 'apache-prefork', \
        start_servers = 30, max_spare_servers = 9, first_tick = '1s', tick_period = '1s', \
        keep_alive_timeout = 0 }]";
    let results = simulate(&scenario(&fixed(1), settings));
    for row in &results.results {
        assert_eq!((row.warmup_s, row.counts.arrived), (Some(21.0), 790));
    }
    assert_metrics(&results.results[1], &[("workers_mean", 9.0)]);
    assert_eq!(results.notes, ["MSER-5 chose a warm-up of 21.0 s for all strategies."]);
}

#[test]
fn the_warm_up_removes_the_bias_of_an_empty_start() {
    // With enough workers, the number busy rises to 1,000 as 1 - exp(-t / 10 s).
    let settings =
        "duration = '200s'; replications = 3; arrivals = { kind = 'poisson', rate = 100 };
        work.io = { dist = 'exponential', mean = '10s' }";
    let busy = |warmup| {
        value(&row(PER_REQUEST, &format!("{settings}; warmup = {warmup}")), "workers_mean")
    };
    assert_near(busy("0"), 950.0, 0.015);
    assert_near(busy("'auto'"), 1000.0, 0.015);
}

#[test]
fn replications_go_on_until_every_steady_strategy_is_precise() {
    let scenario = scenario(&fixed(1), &format!("{MM4}; precision = '3%'; warmup = 'auto'"));
    let results = on_threads(1, &scenario);
    assert!(results == on_threads(3, &scenario));
    let first = &results.results[0];
    assert!((11..1000).contains(&first.replications), "{}", first.replications);
    for row in &results.results {
        assert_eq!((row.counts.arrived, row.warmup_s), (first.counts.arrived, first.warmup_s));
        for metric in ["latency_mean_s", "latency_p99_s"].into_iter().filter(|_| !row.overloaded) {
            assert_near(row.metrics[metric].ci_high.unwrap(), value(row, metric), 0.03);
        }
    }
    let notes = results.notes.concat();
    assert!(
        notes.contains(&format!("reached with {} replications", first.replications)),
        "{notes}"
    );
    assert!(notes.contains("no steady state in the first half of the run for fixed-3"), "{notes}");
    assert_eq!(run(&scenario).row, *first);
}

#[test]
fn the_cap_is_kept_and_named() {
    let settings =
        format!("{MM4}; precision = '0.1%'; precision_of = 'p95, mean'; max_replications = 25");
    let results = simulate(&scenario(&fixed(1), &settings));
    assert!(results.results.iter().all(|row| row.replications == 25));
    assert!(results.notes.concat().contains("not reached within the cap of 25 replications"));
}

#[test]
fn bad_keys_are_refused() {
    for (keys, words) in [
        ("warmup = 'atuo'", "or write \"auto\""),
        ("precision = 2", "to \"50%\""),
        ("max_replications = 50", "without `precision`"),
        ("precision = '2%'\nmax_replications = 5", "from 10"),
        ("precision = '2%'\nprecision_of = ['men']", "did you mean `mean`"),
    ] {
        let rest = "requests = 9\narrivals = { kind = 'poisson', rate = 1 }\nstrategy = [{ kind = 'per-request' }]";
        let error = Scenario::parse(&format!("{keys}\n{rest}")).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
