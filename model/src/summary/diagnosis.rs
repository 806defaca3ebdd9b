//! What the readings of a run show: its limit, its recovery from a burst, a growing backlog.

use super::stalls;
use crate::layout::Layout;
use crate::recorder::{Reading, Record};
use crate::results::{Counts, Metrics, Resource, StageRow};
use crate::strategy::Policy;
use crate::time::{Nanos, seconds};
use crate::trial::Trial;
use crate::workload::Arrivals;

const RESOURCES: [Resource; 10] = [
    Resource::Workers,
    Resource::Startup,
    Resource::Cpu,
    Resource::Memory,
    Resource::IoSlots,
    Resource::Dependencies,
    Resource::Rollup,
    Resource::Distribution,
    Resource::Recycling,
    Resource::KeepAlive,
];

/// A backlog that grows by fewer requests than this in a quarter of a run may be noise.
const LEAST_GROWTH: u64 = 10;

/// The requests held up by each resource, summed over the readings.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Delays {
    /// By [`Resource`], in the order of [`RESOURCES`].
    held_up: [f64; RESOURCES.len()],
    /// The requests being served, on the same scale.
    served: f64,
    /// Whether any request queued, which the readings can miss.
    has_queued: bool,
}

impl Delays {
    pub fn of(trial: &Trial<'_>, record: &Record) -> Self {
        let machine = &trial.scenario.machine;
        let cpus = machine.cpus.map_or(f64::INFINITY, f64::from);
        let mut delays = Self { has_queued: record.queue_peak > 0, ..Self::default() };
        // The queue: by what the strategy lacks, and by what was saturated meanwhile.
        let (mut lacking, mut saturated) = (Self::default(), Self::default());
        let stalled = stalls::queues(trial, record);
        let readings = record.readings.iter().enumerate();
        for (step, at) in readings.filter(|(_, at)| at.time >= trial.scenario.warmup) {
            let computing = f64::from(at.load.computing);
            let progress = machine.paging_slowdown(at.resident).recip();
            let queued = f64::from(at.awaiting_turn);
            delays.served += f64::from(at.in_service);
            delays.add(Resource::Memory, computing * (1.0 - progress));
            delays.add(Resource::Cpu, (computing - cpus).max(0.0) * progress);
            delays.add(Resource::IoSlots, at.load.io_waiting.into());
            if let Some(&Some(queue)) = stalled.get(step) {
                delays.add(Resource::Recycling, queue);
                continue;
            }
            delays.add(Resource::Startup, at.awaiting_startup.into());
            if at.lacks.is_none() && computing < cpus {
                delays.add(Resource::Dependencies, at.held_tasks.min(1).into());
            }
            lacking.add(at.lacks.unwrap_or(Resource::Workers), queued);
            if progress < 1.0 && computing > 0.0 {
                saturated.add(Resource::Memory, queued);
            } else if computing >= cpus {
                saturated.add(Resource::Cpu, queued);
            } else if at.load.io_waiting > 0 {
                saturated.add(Resource::IoSlots, queued);
            }
        }
        // More workers would not shorten a queue behind a resource that is nearly always full.
        let queued: f64 = lacking.held_up.iter().sum();
        match saturated.largest() {
            (resource, behind_it) if behind_it >= 0.8 * queued => delays.add(resource, queued),
            _ => delays.absorb(&lacking),
        }
        delays
    }

    /// The resource that held up the most, unless all of them added little to the work itself.
    /// `waits` is [`waits_matter`].
    pub fn main_cause(
        trial: &Trial<'_>,
        replications: &[Self],
        counts: &Counts,
        metrics: &Metrics,
        waits: bool,
    ) -> Option<Resource> {
        let mut total = Self::default();
        replications.iter().for_each(|delays| total.absorb(delays));
        let is_common = |count: u64| count > counts.arrived / 100;
        let kills = super::warnings::is_killed_for_memory(trial, counts, metrics);
        if kills && is_common(counts.failed) && counts.failed >= counts.rejected {
            return Some(Resource::Memory);
        }
        let value = |name: &str| metrics[name].value.unwrap_or(0.0);
        if value("latency_max_s") < seconds(trial.costs.startup + trial.costs.create) / 2.0 {
            // The workers that were left served on, so nothing stalled.
            let restarting = std::mem::take(&mut total.held_up[Resource::Recycling as usize]);
            total.add(Resource::Startup, restarting);
        }
        // A stall may catch too few requests to show in the mean or in p99.
        let has_outliers = value("latency_max_s") > 5.0 * value("latency_p99_s");
        if has_outliers && total.largest().0 == Resource::Recycling {
            return Some(Resource::Recycling);
        }
        let is_lossy = is_common(counts.arrived - counts.completed);
        if !waits && !is_lossy {
            // The readings can catch a queue that lasts no time.
            for in_queue in
                [Resource::Workers, Resource::Startup, Resource::Recycling, Resource::KeepAlive]
            {
                total.held_up[in_queue as usize] = 0.0;
            }
        }
        let (resource, held_up) = total.largest();
        if held_up > 0.05 * total.served || (waits && held_up > 0.0) {
            Some(resource)
        } else {
            (is_common(counts.rejected) || (waits && total.has_queued)).then(|| ceiling(trial))
        }
    }

    fn add(&mut self, resource: Resource, requests: f64) {
        self.held_up[resource as usize] += requests;
    }

    fn absorb(&mut self, other: &Self) {
        RESOURCES
            .into_iter()
            .zip(other.held_up)
            .for_each(|(resource, more)| self.add(resource, more));
        self.served += other.served;
        self.has_queued |= other.has_queued;
    }

    fn largest(&self) -> (Resource, f64) {
        let all = RESOURCES.into_iter().zip(self.held_up);
        all.fold((Resource::Workers, 0.0), |best, next| if next.1 > best.1 { next } else { best })
    }
}

/// Whether waiting for a worker is a real part of the mean latency, or of the slowest requests'.
pub(super) fn waits_matter(trial: &Trial<'_>, metrics: &Metrics, stages: &[StageRow]) -> bool {
    let value = |name: &str| metrics[name].value.unwrap_or(0.0);
    // A pipeline's `wait` ends at its first stage. In one that lingers, messages wait for a batch.
    let in_stages: f64 = match &trial.contender.layout {
        Layout::Pipeline(line) => (stages.iter().rev().zip(line.plan.stages.iter().rev()))
            .filter(|(_, plan)| plan.queue.linger == 0)
            .filter_map(|(stage, _)| stage.wait_mean_s())
            .sum(),
        _ => 0.0,
    };
    value("wait_mean_s").max(in_stages) > 0.05 * value("latency_mean_s")
        || 3.0 * value("wait_p99_s") > value("latency_p99_s")
}

/// What a full pool has run out of: for a budget, that of which a mean request takes more.
fn ceiling(trial: &Trial<'_>) -> Resource {
    let Policy::Budget(budget) = trial.contender.policy else { return Resource::Workers };
    let workload = &trial.scenario.workload;
    let part = |need: f64, limit: Option<u64>| limit.map_or(0.0, |limit| need / limit as f64);
    let cores = workload.mean(|class| class.cores as f64);
    let memory = workload.mean(|class| class.memory.mean()) + trial.contender.workers.memory as f64;
    if part(cores, budget.cores) >= part(memory, budget.memory) {
        Resource::Cpu
    } else {
        Resource::Memory
    }
}

/// The readings up to the last arrival.
fn while_arriving(record: &Record) -> &[Reading] {
    &record.readings[..record.readings.partition_point(|at| at.time <= record.last_arrival)]
}

/// The requests that have a worker, and wait for neither a processor nor an I/O slot.
fn progressing(trial: &Trial<'_>, at: &Reading) -> u64 {
    let cpus = trial.scenario.machine.cpus.unwrap_or(u32::MAX);
    let held_up = at.load.computing.saturating_sub(cpus) + at.load.io_waiting;
    at.in_service.saturating_sub(held_up).into()
}

/// Whether the requests that wait, for a worker, a processor or an I/O slot, grew through each of
/// the last three quarters of the arrivals, by a real part of those that came.
pub(super) fn keeps_growing(trial: &Trial<'_>, record: &Record) -> bool {
    if trial.scenario.workload.is_batch() {
        return false;
    }
    let backlog = |at: &Reading| at.in_pool.saturating_sub(progressing(trial, at));
    let readings = while_arriving(record);
    let quarter = readings.len() / 4;
    if quarter < 2 {
        // Only a drain dozens of times as long as the arrivals leaves so few readings of them.
        let after = record.readings.get(readings.len()).filter(|_| record.last_arrival > 0);
        return after.is_some_and(|at| backlog(at) >= (at.arrived / 2).max(4 * LEAST_GROWTH));
    }
    // The least backlog of a quarter ignores bursts that drain.
    let floor = |number: usize| {
        let part = &readings[number * quarter..(number + 1) * quarter];
        part.iter().map(backlog).min().unwrap_or(0)
    };
    let came = readings[3 * quarter].arrived - readings[2 * quarter].arrived;
    let least_growth = (came / 50).max(LEAST_GROWTH);
    let (second, third, fourth) = (floor(1), floor(2), floor(3));
    let last = backlog(&readings[readings.len() - 1]);
    [(second, third), (third, fourth), (fourth, last)]
        .iter()
        .all(|&(from, to)| to >= from + least_growth)
}

/// `None` if the run has no burst that ends well before its arrivals do. Otherwise the time from
/// the end of the largest burst until about as few requests are held up as before it,
/// or `Some(None)` if that does not happen while requests still arrive.
pub(super) fn recovery(trial: &Trial<'_>, record: &Record) -> Option<Option<Nanos>> {
    let workload = &trial.scenario.workload;
    let has_no_bursts = match workload.arrivals {
        // What looks like a burst of these is the pool's own doing.
        Arrivals::Closed { .. } => true,
        Arrivals::Poisson { .. } | Arrivals::Constant { .. } => workload.batch.is_none(),
        _ => workload.is_batch(),
    };
    if has_no_bursts {
        return None;
    }
    let readings = while_arriving(record);
    let counts: Vec<f64> =
        readings.array_windows().map(|[a, b]| (b.arrived - a.arrived) as f64).collect();
    let usual = median(counts.clone())?;

    // The run of steps with the most arrivals above one and a half times the usual, less noise.
    let threshold = 1.5 * usual + 1.0;
    let (mut excess, mut rise, mut largest, mut start, mut end) = (0.0f64, 0, 0.0, 0, 0);
    for (step, count) in counts.iter().enumerate() {
        excess = (excess + count - threshold).max(0.0);
        if excess == 0.0 {
            rise = step + 1;
        } else if excess > largest {
            (largest, start, end) = (excess, rise, step + 1);
        }
    }
    if largest < 10.0 + 6.0 * usual.sqrt() || end + 1 >= counts.len() {
        return None;
    }
    let held_up = |at: &Reading| at.open_requests().saturating_sub(progressing(trial, at)) as f64;
    let in_service = usual * workload.mean_work() / record.step as f64;
    let before = median(readings[..start].iter().map(held_up).collect()).unwrap_or(0.0);
    let calm = before + 2.0 * (before + in_service).sqrt() + 1.0;
    match readings[end..].iter().find(|at| held_up(at) <= calm) {
        Some(recovered) => Some(Some(recovered.time - readings[end].time)),
        None if 4 * end > 3 * readings.len() => None,
        None => Some(None),
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
