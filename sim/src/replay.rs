//! Recordings for the replay.

use poolsim_model::replay::{self, Window};
use poolsim_model::results::Backend;
use poolsim_model::{Results, Scenario, Trial};
use rayon::prelude::*;

use crate::engine::replicate;

/// Gives the simulated rows of `results`, which came of `scenario`, their recordings. It simulates
/// the first replication again, as far as the end of the [`Window`].
pub fn add_replays(results: &mut Results, scenario: &Scenario) {
    let window = Window { ends_run: true, ..Window::of(scenario) };
    let calibration = results.calibration.as_ref();
    results.results.par_iter_mut().filter(|row| row.backend == Backend::Sim).for_each(|row| {
        let mut recorded = scenario.contenders.iter().take(replay::STRATEGIES);
        if let Some(contender) = recorded.find(|contender| contender.name == row.strategy) {
            let trial = Trial::new(scenario, contender, row.worker_kind, calibration);
            row.replay = replicate(&Trial { replay: Some(window), ..trial }, 0, None).into_replay();
        }
    });
}
