//! Whether more work arrives than a pool can do, and how long its queue takes to settle.

use std::borrow::Cow;

use super::{layouts, load};
use crate::layout::Layout;
use crate::limits;
use crate::scenario::{QueueRules, Socket};
use crate::strategy::{Policy, Prefork};
use crate::time::{SECOND, seconds};
use crate::trial::Trial;
use crate::units::format_number;
use crate::workload::{Arrivals, CORE, Class};

/// A resource, the mean amount of it that is needed, and how much there is.
pub(super) type Demand = (Cow<'static, str>, f64, Option<f64>);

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
    demands: Vec<Demand>,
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
    let workload = &trial.scenario.workload;
    let rate = load::lasting_rate(workload)?;
    // This spares a trace the pass over its rows, unless its means suggest an overload.
    Load::at(trial, rate).most_exceeded(trial)?;
    let load = Load::at(trial, rate * load::work_in_time(workload));
    let subject = match workload.arrivals {
        Arrivals::Profile { repeat: false, .. } => "the load at the end of the profile",
        _ => "the mean load",
    };
    let need = load.most_exceeded(trial).filter(|_| !load.is_shed(trial, queue_rejects))?;
    Some(format!("{subject} needs {need}"))
}

impl Trial<'_> {
    /// A clause that says which resource the peak of a rate profile exceeds, if one does.
    pub fn peak_overload(&self) -> Option<String> {
        let rate = load::peak_rate(&self.scenario.workload)?;
        let cause = Load::at(self, rate).most_exceeded(self)?;
        Some(format!("{} requests a second need {cause}", format_number(rate)))
    }

    /// The seconds that a run needs for its waits to be those of the long run, if this one is far
    /// too short. A run starts with an empty queue, and one near full load fills slowly.
    pub fn duration_needed(&self) -> Option<f64> {
        let scenario = self.scenario;
        let load = Load::at(self, scenario.workload.steady_rate()?);
        let relaxation = load.relaxation_time(self)?;
        // The bias dies away exponentially, so a warm-up does more for it than counted time does.
        let length = scenario.workload.expected_size().1 + seconds(scenario.warmup);
        (length < LEAST_RELAXATIONS * relaxation).then_some(AMPLE_RELAXATIONS * relaxation)
    }

    /// About how many times as long the waits of the long run may be, if [`Self::duration_needed`].
    /// In reflected Brownian motion, waits grow with the root of the time until the relaxation time.
    pub fn most_wait_growth(&self) -> Option<f64> {
        let length = self.scenario.workload.expected_size().1;
        Some(1.0 + (self.duration_needed()? / AMPLE_RELAXATIONS / length).sqrt())
    }
}

impl Load {
    fn at(trial: &Trial<'_>, rate: f64) -> Self {
        let demands = match &trial.contender.layout {
            Layout::Pool => return Self::of_pool(trial, rate),
            Layout::Pipeline(pipeline) => layouts::of_stages(trial, pipeline, rate),
            Layout::JobServer(server) => layouts::of_roles(trial, server, rate),
        };
        Self { rate, demands, most_workers: None, has_ceiling: false }
    }

    fn of_pool(trial: &Trial<'_>, rate: f64) -> Self {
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

        let mut demands = vec![
            ("CPUs", load(&|class| class.cpu.mean()), machine.cpus.map(f64::from)),
            ("I/O slots", load(&|class| class.io.mean()), machine.io_slots.map(f64::from)),
        ];
        let most_workers = contender.most_workers();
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
            _ => {}
        }
        demands.push(("workers", worker_load, most_workers.map(f64::from)));

        let demands = demands.into_iter().map(|(name, needed, all)| (name.into(), needed, all));
        Self { rate, demands: demands.collect(), most_workers, has_ceiling }
    }

    /// The resource that is nearest to its limit: its name, the amount needed, and the limit.
    fn bottleneck(&self) -> Option<(&str, f64, f64)> {
        let limited = self.demands.iter().filter_map(|it| Some((&*it.0, it.1, it.2?)));
        let needed = limited.filter(|it| it.1 > 0.0);
        needed.max_by(|a, b| (a.1 / a.2).total_cmp(&(b.1 / b.2)))
    }

    /// What is needed of the bottleneck, if that is too much: `5.00 workers, out of 4`.
    fn most_exceeded(&self, trial: &Trial<'_>) -> Option<String> {
        let is_random = trial.scenario.workload.is_random()
            || (!matches!(trial.contender.layout, Layout::Pool) && trial.contender.is_random());
        // At exactly full load a queue drifts without bound, unless nothing is random.
        let full = if is_random { 1.0 - 1e-9 } else { 1.0 + 1e-9 };
        let (resource, needed, limit) = self.bottleneck().filter(|it| it.1 / it.2 >= full)?;
        Some(format!(
            "{} {resource}, out of {}",
            format_number(needed),
            (limit * 1e3).round() / 1e3
        ))
    }

    /// The part of the bottleneck that is needed.
    fn utilization(&self) -> f64 {
        self.bottleneck().map_or(0.0, |(_, needed, limit)| needed / limit)
    }

    /// The seconds of waiting at which requests begin to be dropped, if they ever are.
    fn longest_wait(&self, trial: &Trial<'_>, queue_rejects: bool) -> Option<f64> {
        let (queue, clients) = (trial.contender.queue, trial.contender.clients);
        let served_rate = self.rate / self.utilization();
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
        let kills = matches!(trial.contender.layout, Layout::Pool)
            && scenario.machine.kills_above().is_some_and(|limit| most_memory > limit as f64);
        let warmup = seconds(scenario.warmup);
        let early = warmup + FILLING * (workload.expected_size().1 - warmup);
        // The wait grows by the excess, and at about full load by chance alone.
        let reached = (self.utilization() - 1.0) * early + (self.variance(trial) * early).sqrt();
        kills || self.longest_wait(trial, queue_rejects).is_some_and(|wait| wait <= reached)
    }

    /// The variance that each second adds to the wait while the pool is full, in seconds squared.
    fn variance(&self, trial: &Trial<'_>) -> f64 {
        let workload = &trial.scenario.workload;
        let mut of_work = match &trial.contender.layout {
            Layout::Pipeline(line) => (line.stages.iter())
                .map(|stage| load::work_variability(&stage.pool.workload))
                .fold(0.0, f64::max),
            _ => load::work_variability(workload),
        };
        // With servers to spare, a very long request takes one of them and holds up nobody.
        if self.bottleneck().is_none_or(|(_, needed, limit)| limit - needed >= 2.0) {
            of_work = of_work.min(4.0);
        }
        let of_arrivals = load::dispersion(workload).unwrap_or(1.0);
        self.utilization().powi(2) / self.rate * (of_arrivals + of_work)
    }

    /// The time scale, in seconds, on which the wait nears its steady state. It is that of reflected
    /// Brownian motion, the usual approximation of a queue in heavy traffic.
    fn relaxation_time(&self, trial: &Trial<'_>) -> Option<f64> {
        let (spare, variance) = (1.0 - self.utilization(), self.variance(trial));
        let unbounded = (spare > 0.0 && variance > 0.0).then(|| variance / spare.powi(2))?;
        let bounded = |wait: f64| 2.0 * (wait / std::f64::consts::PI).powi(2) / variance;
        let longest = self.longest_wait(trial, rejects(trial.contender.queue));
        Some(longest.map_or(unbounded, |wait| bounded(wait).min(unbounded)))
    }
}
