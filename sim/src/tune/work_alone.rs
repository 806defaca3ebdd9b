//! What the requests themselves rule out, under every setting.

use poolsim_model::layout::Layout;
use poolsim_model::recorder::Durations;
use poolsim_model::scenario::Contender;
use poolsim_model::time::SECOND;
use poolsim_model::tuning::Target;
use poolsim_model::units::{format_bytes, format_seconds};
use poolsim_model::workload::{Request, Requests, Workload};

use super::judge::{Judge, is_on_loss};
use super::resamples::allowed_misses;

/// The work alone is judged on about this many requests.
const SAMPLE: usize = 1_000_000;

/// Says so if some requests are killed even when they run alone.
pub(super) fn oversized(judge: Judge<'_>, contender: &Contender) -> Option<String> {
    let limit = judge.scenario.machine.kills_above()?;
    let is_oversized = |it: Request| it.memory + contender.workers.memory > limit;
    sample(judge, &judge.scenario.workload).any(is_oversized).then(|| {
        format!(
            "some requests need more than the machine's {} of memory, and are killed under every setting",
            format_bytes(limit as f64)
        )
    })
}

fn sample<'a>(judge: Judge<'_>, workload: &'a Workload) -> impl Iterator<Item = Request> + use<'a> {
    (0..judge.scenario.replications).flat_map(|it| Requests::new(workload, it)).take(SAMPLE)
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
    let name = target.measure.name();
    let overhead = judge.trial(contender).costs.overhead;
    let of_work = |requests: &mut dyn Iterator<Item = Request>| {
        let mut work = Durations::default();
        requests.for_each(|it| work.record(it.cpu + it.io + overhead));
        let nanos = match target.measure.latency_share() {
            Some(share) => work.percentile(share)?.value,
            None => work.mean().filter(|_| name == "mean")?,
        };
        Some(nanos / SECOND as f64)
    };
    let too_slow = |least: f64, on: &str| {
        (!target.allows(least)).then(|| {
            let least = format_seconds(least);
            format!(
                "the work alone is too slow{on}, with a {name} of {least} even if no request waits"
            )
        })
    };
    // A message takes at least as long as its slowest stage.
    if let Layout::Pipeline(line) = &contender.layout {
        let stages = line.stages.iter().map(|stage| &stage.pool.workload);
        return too_slow(
            stages.filter_map(|it| of_work(&mut sample(judge, it))).reduce(f64::max)?,
            "",
        );
    }
    too_slow(of_work(&mut sample(judge, &judge.scenario.workload))?, "").or_else(|| {
        let (workload, count) = judge.resampled.map(|it| (&it.workload, it.replications))?;
        let mut each =
            Vec::from_iter((0..count).filter_map(|it| of_work(&mut Requests::new(workload, it))));
        each.sort_by(|a, b| b.total_cmp(a));
        too_slow(*each.get(allowed_misses(count, count))?, " on some resamples of the trace")
    })
}
