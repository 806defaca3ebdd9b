//! All replications of all strategies, on every core.

use std::sync::Mutex;

use poolsim_model::calibration::Calibration;
use poolsim_model::recorder::RequestRecord;
use poolsim_model::results::Backend;
use poolsim_model::{Results, Scenario, Summary, Trial, differences};
use rayon::prelude::*;

use crate::engine::replicate;

/// Receives each request's record, with its trial and replication.
pub type Sink<'a> = &'a mut (dyn FnMut(&Trial<'_>, u32, RequestRecord) + Send);

/// What [`simulate_with`] can do beyond [`simulate`].
#[derive(Default)]
pub struct Options<'a> {
    /// Measured costs, for those that the scenario does not state.
    pub calibration: Option<&'a Calibration>,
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
    let Options { calibration, per_request, on_replication } = options;
    let trials: Vec<Trial<'_>> = scenario
        .contenders
        .iter()
        .map(|contender| {
            Trial::new(scenario, contender, contender.workers.kind.unwrap_or_default(), calibration)
        })
        .collect();
    let summarise = |trial: &Trial<'_>, sink: Option<Sink<'_>>| {
        let summary =
            simulate_trial(trial, scenario.replications, sink, on_replication.unwrap_or(&|| ()));
        (summary.row(trial, Backend::Sim), summary)
    };
    let rows: Vec<_> = match per_request {
        Some(sink) => trials.iter().map(|trial| summarise(trial, Some(sink))).collect(),
        None => trials.par_iter().map(|trial| summarise(trial, None)).collect(),
    };
    Results {
        differences: differences(rows.iter().map(|(row, summary)| (row, summary))),
        results: rows.into_iter().map(|(row, _)| row).collect(),
        ..Results::new(scenario, calibration)
    }
}

/// Simulates the first `replications` of a trial, at least one, and calls `on_replication` after each.
pub fn simulate_trial(
    trial: &Trial<'_>,
    replications: u32,
    per_request: Option<Sink<'_>>,
    on_replication: &(dyn Fn() + Sync),
) -> Summary {
    let is_logged = per_request.is_some();
    let sink = per_request.map(Mutex::new);
    let one = |replication: u32| {
        let summary = match sink.as_ref().and_then(|sink| sink.lock().ok()).as_deref_mut() {
            Some(sink) => {
                replicate(trial, replication, Some(&mut |record| sink(trial, replication, record)))
            }
            None => replicate(trial, replication, None),
        };
        on_replication();
        summary
    };
    let all = 0..replications.max(1);
    let summary = match is_logged {
        true => all.map(one).reduce(Summary::followed_by),
        false => all.into_par_iter().map(one).reduce_with(Summary::followed_by),
    };
    summary.expect("there is at least one replication")
}
