//! How much more load a setting bears.

use poolsim_model::Scenario;
use poolsim_model::results::Tuning;
use poolsim_model::scenario::Contender;

use super::judge::Judge;

/// The most extra load, as a part of the scenario's, at which `tuned` still meets the goal. It is
/// found to a percentage point, or to a tenth of itself. `None` without a target, or if interrupted.
pub(super) fn of(judge: Judge<'_>, tuned: &Contender) -> Option<f64> {
    if judge.goal.targets.is_empty() {
        return None;
    }
    let mut alone: Scenario = judge.scenario.clone();
    alone.contenders = vec![tuned.clone()];
    let bears = |percent: u32| {
        (!judge.is_interrupted()).then(|| {
            let scenario = &alone.with_load(1.0 + f64::from(percent) / 100.0);
            let resampled = judge.resampled.and_then(|usual| {
                let mut resampled = scenario.resampled()?;
                resampled.replications = usual.replications;
                Some(resampled)
            });
            let judge = Judge { scenario, resampled: resampled.as_ref(), ..judge };
            judge.passes(&scenario.contenders[0], 0)
        })
    };
    let most = (100.0 * Tuning::MOST_HEADROOM) as u32;
    let (mut borne, mut too_much) = (0, 4);
    while bears(too_much)? {
        if too_much == most {
            return Some(Tuning::MOST_HEADROOM);
        }
        (borne, too_much) = (too_much, (3 * too_much).min(most));
    }
    while too_much - borne > (borne / 10).max(1) {
        let middle = borne.midpoint(too_much);
        *if bears(middle)? { &mut borne } else { &mut too_much } = middle;
    }
    Some(f64::from(borne) / 100.0)
}
