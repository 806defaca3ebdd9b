//! What is in the way when no setting meets the goal.

use poolsim_model::layout::Layout;
use poolsim_model::recorder::Durations;
use poolsim_model::results::{Backend, Resource};
use poolsim_model::scenario::Contender;
use poolsim_model::time::SECOND;
use poolsim_model::tuning::{Space, Target};
use poolsim_model::units::{format_bytes, format_number, format_seconds};
use poolsim_model::workload::{Requests, Workload};

use super::judge::{Judge, SEARCH_BLOCK, is_on_resources};
use super::search::Search;

/// The work alone is judged on about this many requests.
const SAMPLE: usize = 1_000_000;

/// A clause that names the obstacle.
pub(super) fn of(
    judge: Judge<'_>,
    space: &Space<'_>,
    search: &Search<'_>,
    nearest: &Contender,
) -> String {
    let sized = |size| space.contender(space.starts(size).first()?);
    if let Some(cause) = judge.goal.targets.iter().find_map(|it| slow_work(judge, nearest, it)) {
        return cause;
    }
    let Some((point, verdict)) = search.least(|it| (it.service_shortfall, it.shortfall)) else {
        let largest = sized(search.largest_size()).unwrap_or_else(|| nearest.clone());
        return match judge.overload(&largest) {
            Some(cause) => format!("however many workers there are, {cause}"),
            None => "none of the settings that were tried is valid for it".to_owned(),
        };
    };
    let mut checks = judge.goal.all().zip(&verdict.checks);
    if verdict.service_shortfall == 0.0 {
        return match checks.find(|(target, check)| is_on_resources(target) && !check.met) {
            Some((target, check)) => too_much(target, check.value.unwrap_or(0.0)),
            None => "the nearest settings are too close to the limit to be confirmed; \
                     raise `replications`, or loosen the target a little"
                .to_owned(),
        };
    }
    let limit_of = |contender: &Contender| {
        let summary = judge.simulate(contender, SEARCH_BLOCK, 0..judge.rounds()[0]);
        summary.row(&judge.trial(contender), Backend::Sim).limited_by
    };
    // Where the best pool is short of workers, something else kept a larger one from doing better.
    let limit = match space.contender(point).and_then(|best| limit_of(&best)) {
        Some(Resource::Workers) => sized(search.largest_size()).and_then(|it| limit_of(&it)),
        other => other,
    };
    let is_slow_or_lossy = |target: &Target| !is_on_resources(target);
    let missed = checks.filter(|(target, check)| is_slow_or_lossy(target) && !check.met);
    let missed = Vec::from_iter(missed.map(|(target, _)| target));
    let cause = match limit {
        Some(Resource::Cpu) => "the CPUs are too few, and more workers only share them",
        Some(Resource::Memory) => "the memory is too small for the workers that it would take",
        Some(Resource::IoSlots) => "the I/O slots are too few, and more workers only wait for them",
        Some(Resource::Startup) => "new workers take too long to start",
        Some(Resource::Dependencies) => "tasks wait too long for those that they depend on",
        Some(Resource::Rollup) => "the rollup cannot keep up",
        Some(Resource::Distribution) => "the distributor, or its `max_jobs`, holds tasks back",
        Some(Resource::Workers) => "requests wait for a worker under every setting",
        None if missed.iter().any(|target| target.is_floor()) => "too few requests arrive",
        None => "the work alone is too slow, though hardly any request waits",
    };
    match missed.into_iter().find(|target| judge.goal.implied.contains(target)) {
        None => cause.to_owned(),
        Some(loss) => format!(
            "{cause}; requests are lost, which only a target such as \"{}<=1%\" allows",
            loss.measure.name()
        ),
    }
}

/// Whether the work alone misses a target. Where requests may be lost, the slowest might be.
pub(super) fn is_hopeless(judge: Judge<'_>, contender: &Contender) -> bool {
    let targets = || judge.goal.targets.iter();
    !targets().any(|it| it.measure.metric().ends_with("_share"))
        && targets().any(|it| slow_work(judge, contender, it).is_some())
}

fn too_much(target: &Target, value: f64) -> String {
    let (what, amount) = match target.measure.name() {
        name if name.starts_with("memory") => ("the memory", format_bytes(value)),
        "cpu_utilization" => ("the CPUs", format!("{}%", format_number(100.0 * value))),
        _ => ("the limit on workers", format_number(value)),
    };
    format!(
        "{what}: the leanest settings that serve well enough have a {} of {amount}",
        target.measure.name()
    )
}

/// Says so if the requests would miss a target on latency even if none ever waited.
fn slow_work(judge: Judge<'_>, contender: &Contender, target: &Target) -> Option<String> {
    let name = target.measure.name();
    let overhead = judge.trial(contender).costs.overhead;
    let of_work = |workload: &Workload| {
        let mut work = Durations::default();
        let requests = (0..judge.scenario.replications).flat_map(|it| Requests::new(workload, it));
        let times = requests.take(SAMPLE).map(|it| it.cpu + it.io + overhead);
        times.for_each(|time| work.record(time));
        let nanos = match target.measure.latency_share() {
            Some(share) => work.percentile(share)?.value,
            None => work.mean().filter(|_| name == "mean")?,
        };
        Some(nanos / SECOND as f64)
    };
    // A message takes at least as long as its slowest stage.
    let least = match &contender.layout {
        Layout::Pipeline(line) => {
            line.stages.iter().filter_map(|stage| of_work(&stage.pool.workload)).reduce(f64::max)
        }
        _ => of_work(&judge.scenario.workload),
    };
    let least = format_seconds(least.filter(|&least| !target.allows(least))?);
    Some(format!("the work alone is too slow: with no waiting at all, its {name} is {least}"))
}
