//! Finds the queues that form when most workers are recycled at once.
//!
//! Such a stall can fall between two readings, so it is sought in their integrals.

use crate::recorder::{Reading, Record};
use crate::trial::Trial;

/// For each step of the timeline, the mean queue if a stall caused it. Empty without recycling.
pub(super) fn queues(trial: &Trial<'_>, record: &Record) -> Vec<Option<f64>> {
    let readings = &record.readings;
    if trial.contender.workers.max_requests.is_none() || readings.len() < 2 {
        return Vec::new();
    }
    let mean_queue = |[from, to]: &[Reading; 2]| from.mean_until(to, |at| at.queued).unwrap_or(0.0);
    let queues = Vec::from_iter(readings.array_windows().map(mean_queue));
    let usual = *queues.clone().select_nth_unstable_by(queues.len() / 4, f64::total_cmp).1;
    let is_long = |queue: &f64| *queue > 3.0 * usual + 0.01;

    let mut stalled = Vec::with_capacity(queues.len());
    for episode in queues.chunk_by(|a, b| is_long(a) == is_long(b)) {
        let first = stalled.len();
        let is_stall = is_long(&episode[0]) && follows_restarts(trial, record, first, episode);
        stalled.extend(episode.iter().map(|&queue| is_stall.then_some(queue)));
    }
    stalled
}

/// Whether most workers were replaced as the mean `queues` began, at step `first`, and no more
/// requests queued than arrive while they start.
fn follows_restarts(trial: &Trial<'_>, record: &Record, first: usize, queues: &[f64]) -> bool {
    let (readings, step) = (&record.readings, record.step as f64);
    let at = |step: usize| &readings[step.min(readings.len() - 1)];
    let workers_in =
        |step: usize| at(step).mean_until(at(step + 1), |it| it.workers).unwrap_or(0.0);
    let workers = workers_in(first);
    let restart = trial.costs.startup as f64 + trial.costs.create as f64 * (1.0 + workers) / 2.0;
    let reach = (restart / step).ceil() as usize;
    let (before, after) = (first.saturating_sub(reach), first.saturating_add(reach + 1));
    let (from, to) = (at(before), at(after));
    // A pool that grows has starting workers too.
    let added = (workers_in(after.min(readings.len() - 2)) - workers_in(before)).max(0.0);
    let replaced = (to.starting - from.starting) / restart.max(1.0) - added;
    let rate = from.mean_until(to, |it| it.arrived as f64).unwrap_or(0.0);
    let longest = queues.iter().copied().fold(0.0, f64::max);
    replaced > workers / 2.0 && added < workers / 4.0 && longest <= 1.5 * rate * restart
}
