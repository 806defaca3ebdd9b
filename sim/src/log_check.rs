//! The simulation of the pool that served a log, beside that log.

use std::sync::Arc;

use poolsim_model::calibration::Calibration;
use poolsim_model::results::{Backend, Latencies, LogCheck, Row};
use poolsim_model::workload::Arrivals;
use poolsim_model::{Results, Scenario, Trial};
use rayon::prelude::*;

use crate::engine::replicate;
use crate::experiment::{simulate_trial, trial_of};

const METRICS: [&str; 3] = ["latency_mean_s", "latency_p50_s", "latency_p99_s"];
/// For a pool that has no row in the results, if its replications differ.
const REPLICATIONS: u32 = 10;
/// To see how far they differ, up to ten times as many have about this many requests between them.
const REQUESTS_FOR_A_RANGE: f64 = 2e6;

/// Fills in [`Results::log_check`], and `logged` in the row of the pool that served the log. If no
/// row has that pool under the recorded load, it is simulated apart.
pub fn add_log_check(
    results: &mut Results,
    scenario: &Scenario,
    calibration: Option<&Calibration>,
) {
    results.log_check = check(&mut results.results, scenario, calibration);
    results.withhold_verdicts();
}

fn check(
    rows: &mut [Row],
    scenario: &Scenario,
    calibration: Option<&Calibration>,
) -> Option<LogCheck> {
    if scenario.has_guessed_work() {
        return Some(LogCheck { is_work_guessed: true, ..LogCheck::default() });
    }
    let evidence = scenario.workload.trace()?.logged.as_ref()?.evidence.clone();
    let Some(recorded) = scenario.as_recorded.as_deref() else {
        return Some(LogCheck { evidence, ..LogCheck::default() });
    };
    let pool = &recorded.contenders[0];
    let has_same_load = matches!(
        (&scenario.workload.arrivals, &recorded.workload.arrivals),
        (Arrivals::Trace(ours), Arrivals::Trace(theirs)) if Arc::ptr_eq(ours, theirs)
    );
    let own = rows.iter_mut().find(|row| {
        has_same_load
            && row.backend == Backend::Sim
            && (&row.strategy, &row.settings) == (&pool.name, &pool.settings)
    });
    let apart;
    let (row, logged) = match own {
        Some(row) => {
            row.logged = logged(scenario, row.warmup_s);
            (&*row, row.logged)
        }
        None => {
            let trial = trial_of(recorded, pool, calibration);
            let replications = if recorded.is_random() { REPLICATIONS } else { 1 };
            apart = simulate_trial(&trial, replications, None, &|| ()).row(&trial, Backend::Sim);
            (&apart, logged(recorded, None))
        }
    };
    let simulated = match METRICS.map(|metric| row.value(metric)) {
        [Some(latency_mean_s), Some(latency_p50_s), Some(latency_p99_s)] => {
            Some(Latencies { latency_mean_s, latency_p50_s, latency_p99_s })
        }
        _ => None,
    };
    let check = LogCheck {
        served_by: Some(pool.name.clone()),
        settings: pool.settings.clone(),
        logged,
        simulated,
        evidence,
        ..LogCheck::default()
    };
    let is_within_chance = match logged {
        Some(logged)
            if check.disagreement().is_some()
                && pool.is_random()
                && check.evidence.least_workers.is_none() =>
        {
            is_within_chance(&trial_of(recorded, pool, calibration), logged)
        }
        _ => false,
    };
    Some(LogCheck { is_within_chance, ..check })
}

/// Whether each of the `logged` figures is near those that single replications have.
fn is_within_chance(trial: &Trial<'_>, logged: Latencies) -> bool {
    let count = (REQUESTS_FOR_A_RANGE / trial.scenario.workload.expected_size().0) as u32;
    let one = |replication| {
        let row = replicate(trial, replication, None).row(trial, Backend::Sim);
        METRICS.map(|metric| row.value(metric).unwrap_or(f64::NAN))
    };
    let all: Vec<_> =
        (0..count.clamp(REPLICATIONS, 10 * REPLICATIONS)).into_par_iter().map(one).collect();
    logged.all().into_iter().enumerate().all(|(figure, logged)| {
        all.iter().any(|one| one[figure] <= (1.0 + LogCheck::TOLERANCE) * logged)
            && all.iter().any(|one| one[figure] >= (1.0 - LogCheck::TOLERANCE) * logged)
    })
}

/// The log's figures for the requests that `scenario` counts, after a warm-up that it `found`.
fn logged(scenario: &Scenario, found: Option<f64>) -> Option<Latencies> {
    let (workload, trace) = (&scenario.workload, scenario.workload.trace()?);
    let warmup = found.map_or(scenario.warmup, |seconds| (seconds * 1e9).round() as u64);
    let first = trace.arrivals.partition_point(|&arrival| arrival < warmup);
    trace.logged.as_ref()?.figures(first..workload.expected_size().0 as usize)
}
