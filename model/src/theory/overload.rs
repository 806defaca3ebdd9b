//! Whether more work arrives than a pool can do, and how long its queue takes to settle.

use std::fmt::Display;

use super::load;
use crate::layout::Layout;
use crate::limits;
use crate::scenario::{QueueRules, Socket};
use crate::strategy::{Policy, Prefork};
use crate::time::{SECOND, seconds};
use crate::trial::Trial;
use crate::units::format_number;
use crate::workload::{CORE, Class};

/// A resource, the mean amount of it that is needed, and how much there is.
pub(super) type Demand<Name> = (Name, f64, Option<f64>);

/// A limit on the queue sheds an overload only if it is reached within this part of the run.
/// Otherwise most of the run shows a growing queue, and not the losses that would follow.
const FILLING: f64 = 0.25;
/// A run shorter than this many relaxation times understates the mean wait by about 10% or more.
const LEAST_RELAXATIONS: f64 = 5.0;
/// One of this many understates it by about 1%.
const AMPLE_RELAXATIONS: f64 = 50.0;

/// What a rate of requests asks of a pool.
struct Load {
    /// Requests a second.
    rate: f64,
    demands: Vec<Demand<&'static str>>,
    /// The most workers, if the strategy limits them.
    most_workers: Option<u32>,
    /// Whether workers or a budget are limited, so that an excess waits in the queue.
    has_ceiling: bool,
}

/// A clause that says which resource the lasting load exceeds, if one does and nothing sheds the
/// excess. A pool that sheds it has a steady state, with losses.
pub fn overload(trial: &Trial<'_>) -> Option<String> {
    excess(trial, rejects(trial.contender.queue))
}

/// Whether a full queue turns requests away. Over TCP, the client only tries again.
fn rejects(queue: QueueRules) -> bool {
    queue.socket != Some(Socket::Tcp) && queue.capacity.is_some_and(|it| it <= limits::BACKLOG)
}

/// As [`overload`], where `queue_rejects` says whether a full queue counts as shedding.
pub(crate) fn excess(trial: &Trial<'_>, queue_rejects: bool) -> Option<String> {
    let (rate, cause) = super::lasting_excess(trial)?;
    (!Load::at(trial, rate).is_shed(trial, queue_rejects)).then_some(cause)
}

impl Trial<'_> {
    /// A clause that says which resource the peak of a rate profile exceeds, if one does.
    pub fn peak_overload(&self) -> Option<String> {
        let rate = load::peak_rate(&self.scenario.workload)?;
        let cause = super::exceeded_at(self, rate)?;
        Some(format!("{} requests a second need {cause}", format_number(rate)))
    }

    /// The seconds that a run needs for its waits to be those of the long run, if this one is far
    /// too short. A run starts with an empty queue, and one near full load fills slowly.
    pub fn duration_needed(&self) -> Option<f64> {
        let (scenario, Layout::Pool) = (self.scenario, &self.contender.layout) else { return None };
        let load = Load::at(self, scenario.workload.steady_rate()?);
        let relaxation = load.relaxation_time(self)?;
        // The bias dies away exponentially, so a warm-up does more for it than counted time does.
        let length = scenario.workload.expected_size().1 + seconds(scenario.warmup);
        (length < LEAST_RELAXATIONS * relaxation).then_some(AMPLE_RELAXATIONS * relaxation)
    }
}

/// The resource that `rate` requests a second exceed most, as [`most_exceeded`] words it.
pub(super) fn exceeded_at(trial: &Trial<'_>, rate: f64) -> Option<String> {
    most_exceeded(Load::at(trial, rate).demands, trial.scenario.workload.is_random())
}

impl Load {
    fn at(trial: &Trial<'_>, rate: f64) -> Self {
        let (contender, machine) = (trial.contender, &trial.scenario.machine);
        let workload = &trial.scenario.workload;
        // A time limit L cuts at most E[X²] / 4L off the mean of the work X.
        let uncut = contender.workers.time_limit.map_or(1.0, |limit| {
            let cut = workload.mean_work() * (1.0 + load::work_variability(workload)) / 4.0;
            (1.0 - cut / limit.timeout as f64).max(0.0)
        });
        // The mean number of requests in service, each weighted.
        let load =
            |time: &dyn Fn(&Class) -> f64| uncut * rate * workload.mean(time) / SECOND as f64;
        let service =
            |class: &Class| class.cpu.mean() + class.io.mean() + trial.costs.overhead as f64;

        let mut demands: Vec<Demand<&str>> = vec![
            ("CPUs", load(&|class| class.cpu.mean()), machine.cpus.map(f64::from)),
            ("I/O slots", load(&|class| class.io.mean()), machine.io_slots.map(f64::from)),
        ];
        let mut most_workers = contender.policy.max_workers();
        let mut has_ceiling = most_workers.is_some();
        let mut worker_load = load(&service);
        // What `max_requests` counts: connections with keep-alive, and otherwise requests.
        let mut counted_rate = rate;
        if let Some(keep_alive) = trial.keep_alive() {
            counted_rate *= load::last_on_connection(workload);
            worker_load += counted_rate * seconds(keep_alive.timeout);
        }
        match &contender.policy {
            Policy::PerRequest(_) => {
                worker_load += rate * seconds(trial.costs.create + trial.costs.startup);
                demands.push((
                    "creators of workers",
                    rate * seconds(trial.costs.create),
                    Some(1.0),
                ));
            }
            Policy::Budget(budget) => {
                // A request larger than the budget takes the whole of it and no more.
                let reserved = |need: &dyn Fn(&Class) -> f64, limit: u64| {
                    load(&|class| need(class).min(limit as f64) * service(class))
                };
                let memory = |class: &Class| class.memory.mean() + contender.workers.memory as f64;
                if let Some(limit) = budget.cores {
                    let cores = reserved(&|class| class.cores as f64, limit);
                    has_ceiling |= cores > 0.0;
                    demands.push((
                        "budgeted CPUs",
                        cores / CORE as f64,
                        Some(limit as f64 / CORE as f64),
                    ));
                }
                if let Some(limit) = budget.memory {
                    const MIB: f64 = (1 << 20) as f64;
                    let bytes = reserved(&memory, limit);
                    has_ceiling |= bytes > 0.0;
                    demands.push(("MiB of budget", bytes / MIB, Some(limit as f64 / MIB)));
                }
            }
            Policy::Prefork(_) => {
                // Only a tick replaces a worker that exits, and its slot is free only a second later.
                if let Some(requests) = contender.workers.max_requests {
                    let life = requests as f64 + contender.workers.max_requests_jitter as f64 / 2.0;
                    let exits = counted_rate / life;
                    demands.push(("forks a second", exits, Some(Prefork::MAX_RATE.into())));
                    worker_load += exits;
                }
            }
            Policy::ThreadPool(rules) => {
                most_workers = rules.stuck_at(contender.queue.capacity).or(most_workers);
                has_ceiling = most_workers.is_some();
            }
            _ => {}
        }
        demands.push(("workers", worker_load, most_workers.map(f64::from)));

        Self { rate, demands, most_workers, has_ceiling }
    }

    /// The part in use of the resource that is nearest to its limit, and that limit.
    fn utilization(&self) -> (f64, f64) {
        let limited =
            self.demands.iter().filter_map(|&(_, needed, all)| Some((needed / all?, all?)));
        limited.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, f64::INFINITY))
    }

    /// The seconds of waiting at which requests begin to be dropped, if they ever are.
    fn longest_wait(&self, trial: &Trial<'_>, queue_rejects: bool) -> Option<f64> {
        let (queue, clients) = (trial.contender.queue, trial.contender.clients);
        let served_rate = self.rate / self.utilization().0;
        let places = queue.capacity.filter(|_| queue_rejects && self.has_ceiling);
        let limits = [
            places.map(|places| places as f64 / served_rate),
            queue.max_wait.filter(|_| self.has_ceiling).map(seconds),
            clients.timeout.filter(|_| clients.stop_on_timeout).map(seconds),
        ];
        limits.into_iter().flatten().reduce(f64::min)
    }

    /// Whether the excess is lost from early in the run on.
    fn is_shed(&self, trial: &Trial<'_>, queue_rejects: bool) -> bool {
        let (scenario, workload) = (trial.scenario, &trial.scenario.workload);
        let each = trial.contender.workers.memory as f64
            + workload.mean(|class| class.memory.second_moment().sqrt());
        let most_memory = each * self.most_workers.map_or(f64::MAX, f64::from);
        let kills = scenario.machine.kills_above().is_some_and(|limit| most_memory > limit as f64);
        let warmup = seconds(scenario.warmup);
        let early = warmup + FILLING * (workload.expected_size().1 - warmup);
        // The wait grows by the excess, and at about full load by chance alone.
        let reached = (self.utilization().0 - 1.0) * early + (self.variance(trial) * early).sqrt();
        kills || self.longest_wait(trial, queue_rejects).is_some_and(|wait| wait <= reached)
    }

    /// The variance that each second adds to the wait while the pool is full, in seconds squared.
    fn variance(&self, trial: &Trial<'_>) -> f64 {
        let workload = &trial.scenario.workload;
        let (utilization, servers) = self.utilization();
        let mut of_work = load::work_variability(workload);
        // With servers to spare, a very long request takes one of them and holds up nobody.
        if servers * (1.0 - utilization) >= 2.0 {
            of_work = of_work.min(4.0);
        }
        let of_arrivals = load::dispersion(workload).unwrap_or(1.0);
        utilization.powi(2) / self.rate * (of_arrivals + of_work)
    }

    /// The time scale, in seconds, on which the wait nears its steady state. It is that of reflected
    /// Brownian motion, the usual approximation of a queue in heavy traffic.
    fn relaxation_time(&self, trial: &Trial<'_>) -> Option<f64> {
        let (spare, variance) = (1.0 - self.utilization().0, self.variance(trial));
        let unbounded = (spare > 0.0 && variance > 0.0).then(|| variance / spare.powi(2))?;
        let bounded = |wait: f64| 2.0 * (wait / std::f64::consts::PI).powi(2) / variance;
        let longest = self.longest_wait(trial, rejects(trial.contender.queue));
        Some(longest.map_or(unbounded, |wait| bounded(wait).min(unbounded)))
    }
}

/// The demand that exceeds its resource most, if any does: `5.00 workers, out of 4`.
pub(super) fn most_exceeded(
    demands: impl IntoIterator<Item = Demand<impl Display>>,
    is_random: bool,
) -> Option<String> {
    // At exactly full load a queue drifts without bound, unless nothing is random.
    let full = if is_random { 1.0 - 1e-9 } else { 1.0 + 1e-9 };
    let (resource, needed, available) = demands
        .into_iter()
        .filter_map(|(resource, needed, available)| Some((resource, needed, available?)))
        .filter(|(_, needed, available)| needed / available >= full)
        .max_by(|a, b| (a.1 / a.2).total_cmp(&(b.1 / b.2)))?;
    Some(format!(
        "{} {resource}, out of {available}",
        format_number(needed),
        available = (available * 1e3).round() / 1e3
    ))
}
