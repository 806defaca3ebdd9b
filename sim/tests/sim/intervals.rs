//! Confidence intervals and paired differences.

use poolsim_model::results::{Estimate, Row};
use poolsim_sim::simulate;

use crate::support::*;
use crate::theory::mmc_latency;

const MMC: &str = "arrivals = { kind = 'poisson', rate = 2.8 }; warmup=50s; \
    work.io = { dist = 'exponential', mean = '1s' }";

fn holds(estimate: &Estimate, value: f64) -> bool {
    (estimate.ci_low.unwrap()..=estimate.ci_high.unwrap()).contains(&value)
}

/// Checks that the intervals of 90 to 99% of 200 seeds hold each exact value.
fn check_coverage(size: u32, settings: &str, exact: &[(&str, f64)]) {
    let seeded = |seed| row(&fixed(size), &format!("{MMC}; {settings}; seed={seed}"));
    let rows: Vec<Row> = (1..=200).map(seeded).collect();
    for &(metric, exact) in exact {
        let held = rows.iter().filter(|row| holds(&row.metrics[metric], exact)).count();
        println!("M/M/{size}, {settings}, {metric}: {held} of 200");
        assert!((180..=198).contains(&held), "{metric}: {held} of 200");
    }
}

#[test]
fn intervals_hold_the_exact_values() {
    let [mean, p99] = mmc_latency(4, 2.8);
    let exact = [("latency_mean_s", mean), ("latency_p99_s", p99), ("idle_mean", 1.2)];
    check_coverage(4, "requests=10000", &exact);
}

#[test]
fn intervals_hold_when_few_replications_meet_a_long_queue() {
    let exact = [("latency_mean_s", 10.0), ("latency_p99_s", 10.0 * 100f64.ln())];
    check_coverage(1, "arrivals.rate=0.9; requests=10000; warmup=1000s", &exact);
}

#[test]
fn intervals_hold_over_many_short_replications() {
    let exact = [("latency_p99_s", 100f64.ln() / 0.3)];
    check_coverage(1, "arrivals.rate=0.7; requests=500; replications=60", &exact);
}

#[test]
fn one_replication_has_no_intervals() {
    let row = row(&fixed(4), &format!("{MMC}; requests=1000; replications=1"));
    assert!(row.value("latency_p99_s").is_some());
    assert!(row.metrics.values().all(|metric| metric.ci_low.or(metric.ci_high).is_none()));
}

#[test]
fn pairing_tells_apart_strategies_whose_own_intervals_overlap() {
    let strategies = "strategy = [{ kind = 'fixed', size = 20 }, { kind = 'fixed', size = 20 }, \
        { kind = 'fixed', size = 20, workers.request_overhead = '1ms' }]";
    let results = simulate(&scenario(&fixed(1), &format!("{MMC}; requests=1000; {strategies}")));
    let slower = value(&results.results[2], "latency_mean_s");
    assert!(holds(&results.results[0].metrics["latency_mean_s"], slower));
    let [same, more] = &results.differences[..] else { panic!("two are compared with the first") };
    assert_eq!((more.strategy.as_str(), more.baseline.as_str()), ("fixed-3", "fixed"));
    assert!(same.metrics.values().all(|gap| [gap.ci_low, gap.ci_high] == [Some(0.0); 2]));
    assert_near(more.metrics["latency_mean_s"].ci_low.unwrap(), 0.001, 1e-6);
}
