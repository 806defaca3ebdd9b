//! What is in the way when no setting meets the goal.

use poolsim_model::results::{Backend, Resource};
use poolsim_model::scenario::Contender;
use poolsim_model::strategy::Policy;
use poolsim_model::tuning::{Space, Target, workers_in_memory};
use poolsim_model::units::{format_bytes, format_counted, format_number};
use poolsim_model::workload::CORE;
use poolsim_model::{Stop, Summary, limits};

use super::judge::{Judge, SEARCH_BLOCK, Verdict, is_on_loss, is_on_memory, is_on_resources};
use super::search::Search;
use super::work_alone::{oversized, slow_work};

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
    let largest = sized(search.largest_size()).unwrap_or_else(|| nearest.clone());
    let bound = size_bound(judge, space, &largest);
    if search.candidates() == 0
        && judge.outgrows_memory(&largest).is_none()
        && let Some((bound, cause)) = bound.as_ref().zip(judge.overload(&largest))
    {
        return format!("{bound}, and {cause}");
    }
    let Some((best, mut summary, mut verdict)) = best_serving(judge, space, search, nearest) else {
        return match judge.overload(&largest) {
            _ if judge.outgrows_memory(&largest).is_some() => {
                "every setting that may be tried lets the pool outgrow the machine's memory"
                    .to_owned()
            }
            Some(cause) => format!("however many workers there are, {cause}"),
            None => "none of the settings that were tried is valid for it".to_owned(),
        };
    };
    if summary.stop() == Some(&Stop::Commanded) {
        return "its `script` stops it before all requests are served".to_owned();
    }
    // What kept it from being confirmed, such as a rare loss, may show only on other seeds.
    for block in 1..=SEARCH_BLOCK {
        if verdict.meets {
            (summary, verdict) = judge.whole_block(&best, block);
        }
    }
    let missed = judge.goal.all().zip(&verdict.checks).filter(|(_, check)| !check.met);
    let (excesses, missed): (Vec<_>, Vec<_>) = missed.partition(|it| is_on_resources(it.0));
    let missed = Vec::from_iter(missed.into_iter().map(|(target, _)| target));
    if verdict.service_shortfall == 0.0 {
        if let Some(check) = verdict.checks.iter().find(|it| missed.is_empty() && is_on_memory(it))
        {
            let [peak, room] = [check.value.unwrap_or(0.0), check.limit].map(format_bytes);
            return format!(
                "the leanest settings found that serve well enough take up to {peak}, \
                 and the machine has {room}"
            );
        }
        return match excesses.first().filter(|_| missed.is_empty()) {
            Some((target, check)) => too_much(target, check.value.unwrap_or(0.0)),
            None => "the nearest settings are too close to the limit to be confirmed; \
                     raise `replications`, or loosen the target a little"
                .to_owned(),
        };
    }
    let limit_of = |contender: &Contender, summary: &Summary| {
        summary.row(&judge.trial(contender), Backend::Sim).limited_by
    };
    // Where the best pool is held back by its own settings, something else kept a larger one from
    // doing better.
    let limit = match limit_of(&best, &summary) {
        Some(limit) if is_own_limit(judge, &best, limit) => {
            limit_of(&largest, &judge.whole_block(&largest, SEARCH_BLOCK).0)
        }
        other => other,
    };
    let cause = match limit {
        Some(Resource::Cpu) => "the CPUs are too few, and more workers only share them",
        Some(Resource::Memory) => "the memory is too small for the workers that it would take",
        Some(Resource::IoSlots) => "the I/O slots are too few, and more workers only wait for them",
        Some(Resource::Startup) => "new workers take too long to start",
        Some(Resource::Dependencies) => "tasks wait too long for those that they depend on",
        Some(Resource::Rollup) => "the rollup cannot keep up",
        Some(Resource::Distribution) => {
            "the distributor, its `placement` or `max_jobs` holds tasks back"
        }
        Some(Resource::Workers) => {
            bound.as_deref().unwrap_or("requests wait for a worker under every setting")
        }
        None if missed.iter().any(|target| target.is_floor()) => "too few requests arrive",
        Some(Resource::Recycling) => "most workers reach `max_requests` and restart together",
        Some(Resource::KeepAlive) => "idle keep-alive connections hold the workers",
        None if judge.resampled.is_some() && bound.is_some() => {
            bound.as_deref().unwrap_or_default()
        }
        None => "the work alone is too slow, though hardly any request waits",
    };
    let is_only_loss = !missed.is_empty() && missed.iter().all(|target| is_on_loss(target));
    let counts = summary.counts();
    let is_killed = judge.scenario.machine.kills_above().is_some() && counts.failed > 0;
    let cause = match (is_killed.then(|| oversized(judge, &best)).flatten(), is_only_loss) {
        (Some(oversized), true) => oversized,
        (Some(oversized), false) => format!("{cause}; {oversized}"),
        (None, true) if is_killed => "workers are killed for lack of memory".to_owned(),
        (None, _) => cause.to_owned(),
    };
    match missed.into_iter().find(|target| judge.goal.implied.contains(target)) {
        None if judge.goal.counts_losses_as_slow
            && verdict.checks.iter().any(|it| it.value.is_none()) =>
        {
            format!(
                "{cause}; too many requests are lost, which only a target such as \"lost<=5%\" allows"
            )
        }
        None => cause,
        Some(loss) => format!(
            "{cause}; requests are lost, which only a target such as \"{}<=1%\" allows",
            loss.measure.name()
        ),
    }
}

/// The leanest setting found that serves well enough, or else the one that serves best, with its
/// figures on the scenario's own seeds. The search's verdicts rest on as few as three replications,
/// so those that seemed to serve best are tried again, in growing strides from the leanest.
fn best_serving(
    judge: Judge<'_>,
    space: &Space<'_>,
    search: &Search<'_>,
    nearest: &Contender,
) -> Option<(Contender, Summary, Verdict)> {
    let ranked = search.ranked(|it| (it.service_shortfall, it.shortfall));
    let least = ranked.first()?.1.service_shortfall;
    let last = ranked.partition_point(|it| it.1.service_shortfall <= least).saturating_sub(1);
    let next = |&place: &usize| (place < last).then(|| (2 * place).clamp(1, last));
    let tried = std::iter::successors(Some(0), next).filter_map(|it| space.contender(ranked[it].0));
    let distance = |verdict: &Verdict| {
        let checks = judge.goal.all().zip(&verdict.checks);
        let missed = checks.filter(|(target, check)| !check.met && !is_on_resources(target));
        (verdict.service_shortfall, missed.count())
    };
    let mut best: Option<(Contender, Summary, Verdict)> = None;
    for contender in tried.chain([nearest.clone()]).filter(|it| judge.outgrows_memory(it).is_none())
    {
        let (summary, verdict) = judge.whole_block(&contender, 0);
        if distance(&verdict) == (0.0, 0) {
            return Some((contender, summary, verdict));
        } else if best.as_ref().is_none_or(|best| distance(&verdict) < distance(&best.2)) {
            best = Some((contender, summary, verdict));
        }
    }
    best
}

/// What keeps the pool from growing beyond `largest`, if the memory or the user does.
fn size_bound(judge: Judge<'_>, space: &Space<'_>, largest: &Contender) -> Option<String> {
    let most = largest.policy.max_workers()?;
    let workers = format_counted(most.into(), "worker");
    if workers_in_memory(judge.scenario, largest) == Some(most) {
        let memory = format_bytes(judge.scenario.machine.memory? as f64);
        return Some(format!("the machine's {memory} of memory holds only {workers}"));
    }
    let unbounded = space.contender(space.starts(limits::WORKERS).first()?)?;
    (unbounded.policy.max_workers() == Some(most) && space.keeps_any())
        .then(|| format!("`--keep` and `--vary` allow only {workers}"))
}

/// Whether `limit` is a setting of the pool, and not all that the machine has.
fn is_own_limit(judge: Judge<'_>, contender: &Contender, limit: Resource) -> bool {
    let machine = &judge.scenario.machine;
    let is_less =
        |own: Option<u64>, all: Option<u64>| own.is_some_and(|own| own < all.unwrap_or(u64::MAX));
    match (limit, &contender.policy) {
        (Resource::Cpu, Policy::Budget(budget)) => {
            is_less(budget.cores, machine.cpus.map(|cpus| u64::from(cpus) * CORE))
        }
        (Resource::Memory, Policy::Budget(budget)) => is_less(budget.memory, machine.memory),
        _ => limit == Resource::Workers,
    }
}

fn too_much(target: &Target, value: f64) -> String {
    let name = target.measure.name();
    let amount = match name {
        _ if name.starts_with("memory") => format_bytes(value),
        "cpu_utilization" => format!("{}%", format_number(100.0 * value)),
        _ => format_number(value),
    };
    format!("the leanest settings found that serve well enough have a {name} of {amount}")
}
