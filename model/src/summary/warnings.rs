//! Reasons to doubt a row's figures, or to read them with care.

use super::Summary;
use crate::core::Stop;
use crate::limits;
use crate::results::{Backend, Counts, Metrics};
use crate::theory;
use crate::trial::Trial;
use crate::units::{format_bytes, format_count, format_counted, format_seconds};

/// With fewer bursts than this in all replications, even the intervals are a matter of luck.
const LEAST_BURSTS: f64 = 10.0;

/// Why the row is overloaded, if it is.
pub(super) fn overload(trial: &Trial<'_>, summary: &Summary) -> Option<String> {
    let cause = if let Some(cause) = theory::overload(trial) {
        cause
    } else if matches!(summary.stop, Some(Stop::Commanded | Stop::Failure(_))) {
        // What had not been served by then says nothing of a steady state.
        return None;
    } else if matches!(summary.stop, Some(Stop::Backlog | Stop::Workers(limits::WORKERS))) {
        "the backlog reached its limit".to_owned()
    } else if 10 * summary.growing >= 8 * summary.figures.len() {
        "the backlog was still growing when arrivals stopped".to_owned()
    } else {
        return None;
    };
    Some(format!(
        "Overloaded: {cause}. Waits and queues grow with the length of the run and are no steady state."
    ))
}

/// For a run that needs `duration_needed` seconds.
pub(super) fn unsettled(duration_needed: f64) -> String {
    format!(
        "Not settled: the run starts with an empty queue, and is too short for it to reach its \
         usual length. Waits depend on `duration` until that is about {}.",
        format_seconds(duration_needed)
    )
}

pub(super) fn has_few_bursts(trial: &Trial<'_>, summary: &Summary) -> bool {
    let each_run = trial.scenario.workload.bursts();
    each_run.is_some_and(|bursts| bursts * (summary.figures.len() as f64) < LEAST_BURSTS)
}

pub(super) fn others(trial: &Trial<'_>, summary: &Summary) -> Vec<String> {
    let counts = summary.counts();
    let mut warnings = Vec::new();
    if let Some(stop) = &summary.stop {
        let left_out = match counts.unfinished {
            0 => String::new(),
            count => {
                format!(" Latencies leave out {}.", format_counted(count, "unfinished request"))
            }
        };
        let how = if *stop == Stop::Commanded { "Ended early" } else { "Cut short" };
        warnings.push(format!("{how}: {}.{left_out}", reason(stop)));
    } else if counts.arrived == 0 {
        warnings.push(match trial.scenario.warmup {
            0 => "No request arrived. Raise the rate or the duration.".to_owned(),
            _ => "No request arrived after the warm-up. Shorten `warmup`.".to_owned(),
        });
    }
    if has_few_bursts(trial, summary) {
        warnings.push(format!(
            "Few bursts: fewer than {LEAST_BURSTS} are expected in all replications, so the figures \
             and their intervals may miss them. Raise `duration` or `replications`."
        ));
    }
    if counts.spawn_failures > 0 {
        let failures = format_counted(counts.spawn_failures, "worker");
        warnings.push(format!("The operating system refused to create {failures}."));
    }
    warnings
}

/// Whether workers were killed, and memory came so near the limit that it may have been for that.
pub(super) fn is_killed_for_memory(trial: &Trial<'_>, counts: &Counts, metrics: &Metrics) -> bool {
    let peak = metrics.get("memory_peak_bytes").and_then(|it| it.value).unwrap_or(0.0);
    let has_no_other_cause = trial.contender.workers.time_limit.is_none();
    let limit = trial.scenario.machine.kills_above().filter(|_| counts.killed > 0);
    limit.is_some_and(|limit| has_no_other_cause || peak > 0.9 * limit as f64)
}

/// Says so if workers were killed for taking too long.
pub(super) fn time_limit(trial: &Trial<'_>, counts: &Counts) -> Option<String> {
    trial.contender.workers.time_limit.filter(|_| counts.killed > 0)?;
    let [failed, all] = [counts.failed, counts.arrived].map(format_count);
    let killed = format_counted(counts.killed, "worker");
    Some(format!(
        "`request_terminate_timeout` killed {killed}, and {failed} of {all} requests failed."
    ))
}

/// Says so if workers were killed for memory, or if they needed more than the machine has.
pub(super) fn memory(
    trial: &Trial<'_>,
    backend: Backend,
    counts: &Counts,
    metrics: &Metrics,
) -> Option<String> {
    let machine = &trial.scenario.machine;
    if is_killed_for_memory(trial, counts, metrics) {
        let [killed, failed, all] =
            [counts.killed, counts.failed, counts.arrived].map(format_count);
        return Some(format!(
            "Out of memory: the workers that held most were killed ({killed} in all), \
             and {failed} of {all} requests failed."
        ));
    }
    let (peak, room) = (metrics.get("memory_peak_bytes")?.value?, machine.memory?);
    (peak > room as f64).then(|| {
        let [peak, room] = [peak, room as f64].map(format_bytes);
        let computes = metrics.get("cpu_utilization").is_some_and(|it| it.value > Some(0.0));
        let effect = match backend == Backend::Sim && computes {
            true => "That slows all computing, and the time lost counts as CPU in use",
            false => "Such a machine would swap or kill workers, which these figures leave out",
        };
        format!("Paging: memory peaked at {peak} on a machine with {room}. {effect}.")
    })
}

fn reason(stop: &Stop) -> String {
    match stop {
        Stop::Backlog => format!("{} requests were waiting", format_count(limits::BACKLOG as u64)),
        Stop::Workers(limit) => {
            format!("the strategy asked for more than {} workers", format_count((*limit).into()))
        }
        Stop::Spinning => "clients sent requests without end; give them a `think` time".to_owned(),
        Stop::Stuck => "requests were still open after 73 years".to_owned(),
        Stop::ImpossibleDecision(decision) => {
            format!("the strategy decided `{decision:?}`, which the pool's state does not allow")
        }
        Stop::Driver(reason) | Stop::Failure(reason) => reason.clone(),
        Stop::Commanded => "the server was told to stop".to_owned(),
    }
}
