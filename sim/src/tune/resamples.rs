//! Judging on resamples of a trace, each of which stands for another day of the same traffic.
//!
//! A target must hold on most days, and not only on all of them pooled. A trace differs from its
//! traffic about as much as another day does. So that four in five other days meet a target, a
//! higher share of the resamples must.

use std::ops::Range;

use poolsim_model::results::{Check, Estimate};
use poolsim_model::{Summary, Trial};
use rayon::prelude::*;

use super::{Goal, work_alone};
use crate::engine::replicate;

/// The fewest resamples in a block.
pub(super) const LEAST_RESAMPLES: u32 = 20;
/// The share of the resamples that may miss a target.
const MISSES: f64 = 0.05;
/// Those whose work alone misses it would miss under any pool, and add to that share up to this.
pub(super) const MOST_MISSES: f64 = 0.2;

/// How one setting fared on each resample in which requests arrived.
#[derive(Default)]
pub(super) struct Resamples(Vec<Vec<Outcome>>);

/// One resample against one of [`Goal::all`].
struct Outcome {
    check: Check,
    is_work_too_slow: bool,
}

impl Resamples {
    /// Simulates and adds these `replications`, at least one. Returns their figures together.
    pub fn simulate(
        &mut self,
        goal: &Goal,
        trial: &Trial<'_>,
        replications: Range<u32>,
    ) -> Summary {
        let one = |replication: u32| {
            let summary = replicate(trial, replication, None);
            let outcome = |(target, check): (_, Check)| {
                // Far from the limit it would decide nothing, and it takes a pass over the requests.
                let is_near_miss = !check.met && height(check.value) < 2.0 * check.limit;
                let least = || work_alone::latency(trial, target, replication..replication + 1);
                let is_work_too_slow = is_near_miss && least().is_some_and(|it| !check.allows(it));
                Outcome { check, is_work_too_slow }
            };
            let outcomes = (summary.counts().arrived > 0)
                .then(|| goal.all().zip(goal.judge(trial, &summary)).map(outcome).collect());
            (summary, Vec::from_iter(outcomes))
        };
        let all = replications.into_par_iter().map(one).reduce_with(|mut earlier, later| {
            earlier.1.extend(later.1);
            (earlier.0.followed_by(later.0), earlier.1)
        });
        let (summary, outcomes) = all.expect("there is at least one replication");
        self.0.extend(outcomes);
        summary
    }

    /// Replaces the check of each target by that of the worst resample which must meet it, when
    /// `done` of a block of `all` have been simulated.
    pub fn decide(&self, goal: &Goal, checks: &mut [Check], done: u32, all: u32) {
        for (index, target) in goal.all().enumerate() {
            let mut outcomes = Vec::from_iter(self.0.iter().map(|outcomes| &outcomes[index]));
            outcomes.sort_by(|a, b| height(b.check.value).total_cmp(&height(a.check.value)));
            let excused = outcomes.iter().filter(|it| it.is_work_too_slow).count();
            let allowed =
                (allowed(MISSES, done, all) + excused).min(allowed(MOST_MISSES, done, all));
            checks[index] = match outcomes.get(allowed).or(outcomes.last()) {
                None => continue,
                // A resample's throughput is its own rate of arrivals, so only the trace's counts.
                Some(_) if target.is_floor() => {
                    target.check(&Estimate { value: Some(target.limit), ..Estimate::default() })
                }
                Some(outcome) => outcome.check.clone(),
            };
        }
    }

    /// The share that meets every target, if there are any resamples.
    pub fn share_met(&self) -> Option<f64> {
        let is_met = |outcome: &Outcome| outcome.check.met || outcome.check.is_floor();
        let met = self.0.iter().filter(|outcomes| outcomes.iter().all(is_met)).count();
        (!self.0.is_empty()).then(|| met as f64 / self.0.len() as f64)
    }
}

/// How many of `done` resamples may miss, if a `share` of `all` may. Before the end it is more than
/// their share, by 1.5 standard deviations.
pub(super) fn allowed(share: f64, done: u32, all: u32) -> usize {
    let expected = |count: u32| share * f64::from(count);
    let with_noise = (expected(done) + 1.5 * expected(done).sqrt()).round();
    with_noise.min(expected(all) + 1e-9) as usize
}

/// The check on the trace itself, with the higher of its bound and that of the resamples.
pub(super) fn combined(recorded: Check, resampled: &Check) -> Check {
    if recorded.is_floor() || height(resampled.bound) <= height(recorded.bound) {
        return recorded;
    }
    Check { bound: resampled.bound, met: resampled.met, ..recorded }
}

/// A figure has no value when too many requests are lost.
fn height(value: Option<f64>) -> f64 {
    value.unwrap_or(f64::INFINITY)
}
