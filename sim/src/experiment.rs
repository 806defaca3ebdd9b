//! All replications of all strategies, on every core.

use std::ops::Range;

use poolsim_model::calibration::Calibration;
use poolsim_model::recorder::{Origin, Sink};
use poolsim_model::results::{Backend, Row};
use poolsim_model::scenario::Contender;
use poolsim_model::units::format_count;
use poolsim_model::{Results, Scenario, Summary, Trial, differences};
use rayon::prelude::*;

use crate::engine::replicate;
use crate::{Goal, precision, with_warmup};

/// What [`simulate_with`] can do beyond [`simulate`].
#[derive(Default)]
pub struct Options<'a> {
    /// Measured costs, for those that the scenario does not state.
    pub calibration: Option<&'a Calibration>,
    /// Targets to hold each row against. The verdicts are in its `checks`.
    pub goal: Option<&'a Goal>,
    /// Receives every request, by strategy, replication and id. Replications then run one at a time.
    pub per_request: Option<Sink<'a>>,
    /// Called after each replication of each strategy.
    pub on_replication: Option<&'a (dyn Fn() + Sync)>,
}

/// Simulates every strategy, on rayon's current pool. The results do not depend on its size.
pub fn simulate(scenario: &Scenario) -> Results {
    simulate_with(scenario, Options::default())
}

/// [`simulate`], with options.
pub fn simulate_with(scenario: &Scenario, options: Options<'_>) -> Results {
    simulate_settled(&with_warmup(scenario, options.calibration), options)
}

/// [`simulate_with`], where the warm-up has been found.
pub(crate) fn simulate_settled(scenario: &Scenario, options: Options<'_>) -> Results {
    let Options { calibration, goal, per_request, on_replication } = options;
    let on_replication = on_replication.unwrap_or(&|| ());
    let trials = scenario.contenders.iter().map(|it| trial_of(scenario, it, calibration));
    let trials = Vec::from_iter(trials);
    let mut results = Results::new(scenario, calibration);
    let precise =
        scenario.precision.as_ref().and_then(|it| precision::simulate(&trials, it, on_replication));
    results.notes.extend(precise.as_ref().map(|precise| precise.note.clone()));
    let (replications, simulated) = match (precise, goal) {
        (Some(precise), _) => (precise.replications, Some(precise.summaries)),
        (None, Some(goal)) if scenario.chooses_replications => {
            let (replications, summaries) = until_decided(scenario, &trials, goal, on_replication);
            results.notes.extend((replications > scenario.replications).then(|| {
                let [first, all] =
                    [scenario.replications, replications].map(u64::from).map(format_count);
                format!("{first} replications could not decide a target, so {all} were run.")
            }));
            (replications, Some(summaries))
        }
        (None, _) => (scenario.replications, None),
    };
    let summarise = |trial: &Trial<'_>, sink: Option<Sink<'_>>| {
        simulate_trial(trial, replications, sink, on_replication)
    };
    let summaries: Vec<_> = match (per_request, simulated) {
        // Records go out by strategy, so the rounds that chose the replications cannot supply them.
        (Some(sink), _) => trials.iter().map(|trial| summarise(trial, Some(sink))).collect(),
        (None, Some(summaries)) => summaries,
        (None, None) => trials.par_iter().map(|trial| summarise(trial, None)).collect(),
    };
    let row = |(trial, summary): (&Trial<'_>, &Summary)| Row {
        checks: goal.map_or_else(Vec::new, |goal| goal.checks(trial, summary)),
        ..summary.row(trial, Backend::Sim)
    };
    results.results = trials.par_iter().zip(&summaries).map(row).collect();
    results.differences = differences(results.results.iter().zip(&summaries));
    crate::add_log_check(&mut results, scenario, calibration);
    results
}

/// Simulates the scenario's replications and, if those leave a verdict open, as many as `tune` would.
/// Going on in small steps until it is decided would let a pool pass by luck.
fn until_decided(
    scenario: &Scenario,
    trials: &[Trial<'_>],
    goal: &Goal,
    on_replication: &(dyn Fn() + Sync),
) -> (u32, Vec<Summary>) {
    let run = |range: Range<u32>| -> Vec<Summary> {
        trials.par_iter().map(|it| simulate_range(it, range.clone(), on_replication)).collect()
    };
    let (done, first) = (scenario.replications, run(0..scenario.replications));
    match goal.replications_to_decide(trials, &first).filter(|&all| all > done) {
        None => (done, first),
        Some(all) => {
            (all, first.into_iter().zip(run(done..all)).map(|(a, b)| a.followed_by(b)).collect())
        }
    }
}

/// Simulates the first `replications` of a trial, at least one, and calls `on_replication` after each.
pub fn simulate_trial(
    trial: &Trial<'_>,
    replications: u32,
    per_request: Option<Sink<'_>>,
    on_replication: &(dyn Fn() + Sync),
) -> Summary {
    let all = 0..replications.max(1);
    let Some(sink) = per_request else { return simulate_range(trial, all, on_replication) };
    let one = |replication: u32| {
        let origin = Origin::new(trial, Backend::Sim, replication);
        let summary = replicate(trial, replication, Some(&mut |record| sink(&origin, record)));
        on_replication();
        summary
    };
    all.map(one).reduce(Summary::followed_by).expect("there is at least one replication")
}

/// Simulates these replications of a trial, which must be at least one, in parallel.
pub(crate) fn simulate_range(
    trial: &Trial<'_>,
    replications: Range<u32>,
    on_replication: &(dyn Fn() + Sync),
) -> Summary {
    let one = |replication: u32| {
        let summary = replicate(trial, replication, None);
        on_replication();
        summary
    };
    let summary = replications.into_par_iter().map(one).reduce_with(Summary::followed_by);
    summary.expect("there is at least one replication")
}

/// A strategy on the kind of worker that it states, or else on threads.
pub(crate) fn trial_of<'a>(
    scenario: &'a Scenario,
    contender: &'a Contender,
    calibration: Option<&'a Calibration>,
) -> Trial<'a> {
    Trial::new(scenario, contender, contender.workers.kind.unwrap_or_default(), calibration)
}
