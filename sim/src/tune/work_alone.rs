//! What the requests themselves rule out, under every setting.

use std::ops::Range;

use poolsim_model::Trial;
use poolsim_model::layout::Layout;
use poolsim_model::recorder::Durations;
use poolsim_model::scenario::Contender;
use poolsim_model::time::SECOND;
use poolsim_model::tuning::Target;
use poolsim_model::units::{format_bytes, format_seconds};
use poolsim_model::workload::{Request, Requests, Workload};

use super::judge::{Judge, is_on_loss};
use super::resamples::{MOST_MISSES, allowed};
use crate::experiment::trial_of;

/// The work alone is judged on about this many requests.
const SAMPLE: f64 = 1e6;

/// Says so if some requests are killed even when they run alone.
pub(super) fn oversized(judge: Judge<'_>, contender: &Contender) -> Option<String> {
    let limit = judge.scenario.machine.kills_above()?;
    let is_oversized = |it: Request| it.memory + contender.workers.memory > limit;
    sample(&judge.scenario.workload, 0..judge.scenario.replications).any(is_oversized).then(|| {
        format!(
            "some requests need more than the machine's {} of memory, and are killed under every setting",
            format_bytes(limit as f64)
        )
    })
}

/// Whether the work alone misses a target. Where requests may be lost, the slowest might be.
pub(super) fn is_hopeless(judge: Judge<'_>, contender: &Contender) -> bool {
    let targets = || judge.goal.targets.iter();
    !targets().any(is_on_loss) && targets().any(|it| slow_work(judge, contender, it).is_some())
}

/// Says so if the requests would miss a target on latency even if none ever waited.
pub(super) fn slow_work(
    judge: Judge<'_>,
    contender: &Contender,
    target: &Target,
) -> Option<String> {
    let too_slow = |least: f64, on: &str| {
        let (name, time) = (target.measure.name(), format_seconds(least));
        (!target.allows(least)).then(|| {
            format!(
                "the work alone is too slow{on}, with a {name} of {time} even if no request waits"
            )
        })
    };
    let own = latency(&judge.trial(contender), target, 0..judge.scenario.replications)?;
    too_slow(own, "").or_else(|| {
        let resampled = judge.resampled?;
        let (contender, count) = (resampled.on_own_requests(contender), resampled.replications);
        let trial = trial_of(resampled, &contender, judge.calibration);
        let mut each =
            Vec::from_iter((0..count).filter_map(|it| latency(&trial, target, it..it + 1)));
        each.sort_by(|a, b| b.total_cmp(a));
        too_slow(*each.get(allowed(MOST_MISSES, count, count))?, " on a fifth of the resamples")
    })
}

/// The figure of `target` in seconds if no request of these `replications` waited. `None` unless it
/// is one of latency.
pub(super) fn latency(trial: &Trial<'_>, target: &Target, replications: Range<u32>) -> Option<f64> {
    let share = target.measure.latency_share();
    (share.is_some() || target.measure.name() == "mean").then_some(())?;
    let of_work = |workload: &Workload| {
        let mut work = Durations::default();
        let requests = sample(workload, replications.clone());
        requests.for_each(|it| work.record(it.cpu + it.io + trial.costs.overhead));
        let nanos = share.map_or(work.mean(), |share| Some(work.percentile(share)?.value));
        Some(nanos? / SECOND as f64)
    };
    // A message takes at least as long as its slowest stage.
    match &trial.contender.layout {
        Layout::Pipeline(line) => {
            line.stages.iter().filter_map(|stage| of_work(&stage.pool.workload)).reduce(f64::max)
        }
        _ => of_work(&trial.scenario.workload),
    }
}

/// Whole replications, as the start of a trace need not be like its end.
fn sample(workload: &Workload, replications: Range<u32>) -> impl Iterator<Item = Request> {
    let count = (SAMPLE / workload.expected_size().0).ceil() as usize;
    replications.take(count.max(1)).flat_map(|it| Requests::new(workload, it))
}
