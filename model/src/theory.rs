//! Queueing theory: the exact steady state of the trials that have one.

mod layouts;
mod load;
mod markov;
mod overload;

pub(crate) use load::{squared_cv, work_variability};
pub(crate) use overload::excess;
pub use overload::overload;

use indexmap::IndexMap;

use self::markov::{Chain, Sources};
use crate::layout::Layout;
use crate::results::Theory;
use crate::scenario::{Order, Socket};
use crate::strategy::{PerRequest, Policy};
use crate::time::{SECOND, seconds};
use crate::trial::Trial;
use crate::workload::{Arrivals, Class};

type Values = Vec<(&'static str, f64)>;

/// The trial's exact answer, if it is one of the known models. Of the costs of a worker, only
/// those that a scenario can state are part of a model.
pub(crate) fn exact(trial: &Trial<'_>) -> Option<Theory> {
    match &trial.contender.layout {
        Layout::Pool => {}
        Layout::Pipeline(pipeline) => return layouts::series(trial, pipeline),
        Layout::JobServer(_) => return None,
    }
    let (scenario, contender) = (trial.scenario, trial.contender);
    let (workload, machine) = (&scenario.workload, &scenario.machine);
    let [class] = &workload.classes[..] else { return None };
    let memory_can_run_out = machine.memory.is_some() && trial.uses_memory();
    let is_plain = workload.batch.is_none()
        && contender.clients.timeout.is_none()
        && contender.clients.retries == 0
        && contender.queue.max_wait.is_none()
        && contender.workers.max_requests.is_none()
        && contender.workers.time_limit.is_none()
        && trial.keep_alive().is_none()
        && contender.queue.socket != Some(Socket::Tcp)
        && machine.io_slots.is_none()
        && !memory_can_run_out
        && workload.mean_work() > 0.0;
    if !is_plain {
        return None;
    }
    let (model, values) = match (&workload.arrivals, &contender.policy) {
        (Arrivals::Poisson { rate }, Policy::Fixed(fixed)) => {
            markovian(trial, class, Sources::Poisson(*rate), fixed.size)
                .or_else(|| single_worker(trial, class, *rate, fixed.size))
                .or_else(|| never_full(trial, class, *rate, fixed.size))?
        }
        (Arrivals::Poisson { rate }, Policy::PerRequest(PerRequest { max: None, ahead: 0 })) => {
            own_worker(trial, class, *rate)?
        }
        (Arrivals::Closed { clients, think }, Policy::Fixed(fixed)) if think.is_exponential() => {
            let sources = Sources::Finite { clients: *clients, rate: SECOND as f64 / think.mean() };
            markovian(trial, class, sources, fixed.size)?
        }
        _ => return None,
    };
    let metrics: IndexMap<_, _> =
        values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    metrics
        .values()
        .all(|value| value.is_finite())
        .then(|| Theory { model: model.to_owned(), metrics })
}

/// Whether `workers` can all compute at full speed.
fn are_independent(trial: &Trial<'_>, class: &Class, workers: u32) -> bool {
    class.cpu.mean() == 0.0 || trial.scenario.machine.cpus.is_some_and(|cpus| cpus >= workers)
}

/// Exponential work, first come first served: M/M/c, M/M/c/K and the finite-source queue.
fn markovian(
    trial: &Trial<'_>,
    class: &Class,
    sources: Sources,
    size: u32,
) -> Option<(&'static str, Values)> {
    let queue = trial.contender.queue;
    let work = match (class.cpu.mean() > 0.0, class.io.mean() > 0.0) {
        (true, false) => &class.cpu,
        (false, true) => &class.io,
        _ => return None,
    };
    let applies = work.is_exponential()
        && trial.costs.overhead == 0
        && queue.order != Order::Lifo
        && !queue.drop_oldest
        && are_independent(trial, class, size);
    let model = match (sources, queue.capacity) {
        _ if !applies => return None,
        (Sources::Poisson(_), None) => "M/M/c",
        (Sources::Poisson(_), Some(_)) => "M/M/c/K",
        (Sources::Finite { .. }, None) => "finite-source M/M/c",
        (Sources::Finite { .. }, Some(_)) => return None,
    };
    Some((
        model,
        Chain::solve(sources, size, work.mean() / SECOND as f64, queue.capacity)?.metrics(),
    ))
}

/// M/G/1, by the Pollaczek-Khinchine formula. The order of service does not change the means.
fn single_worker(
    trial: &Trial<'_>,
    class: &Class,
    rate: f64,
    size: u32,
) -> Option<(&'static str, Values)> {
    if size != 1 || trial.contender.queue.capacity.is_some() {
        return None;
    }
    let variance = [&class.cpu, &class.io].map(|work| work.second_moment() - work.mean().powi(2));
    let service =
        (class.cpu.mean() + class.io.mean() + trial.costs.overhead as f64) / SECOND as f64;
    let second_moment = (variance[0] + variance[1]) / (SECOND as f64).powi(2) + service * service;
    let wait = single_server_wait(rate, service, second_moment)?;
    let mut values = means(rate, wait, service);
    values.extend([("queue_mean", rate * wait), ("queued_share", rate * service)]);
    Some(("M/G/1", values))
}

/// A fixed pool so large that a request finds no idle worker less than once in a billion.
fn never_full(
    trial: &Trial<'_>,
    class: &Class,
    rate: f64,
    size: u32,
) -> Option<(&'static str, Values)> {
    let (model, service) = unqueued_service(trial, class, rate)?;
    let present = rate * service;
    // Of those present, the ones computing have a geometric tail and the others a Poisson one.
    let cpu_load = trial
        .scenario
        .machine
        .cpus
        .map_or(0.0, |cpus| rate * class.cpu.mean() / SECOND as f64 / f64::from(cpus));
    let enough = present + 7.0 * present.sqrt() + 7.0 + 1e-9f64.ln() / cpu_load.ln();
    (f64::from(size) >= enough).then(|| (model, means(rate, 0.0, service)))
}

/// A worker for each request. The creator is an M/D/1 queue ahead of the work.
fn own_worker(trial: &Trial<'_>, class: &Class, rate: f64) -> Option<(&'static str, Values)> {
    let create = seconds(trial.costs.create);
    // That queue evens the arrivals out, which shared processors would notice.
    if class.cpu.mean() > 0.0 && create > 0.0 {
        return None;
    }
    let (model, service) = unqueued_service(trial, class, rate)?;
    let wait =
        single_server_wait(rate, create, create * create)? + create + seconds(trial.costs.startup);
    let mut values = means(rate, wait, service);
    values.push(("workers_mean", rate * (wait + service)));
    Some((model, values))
}

/// The mean time in service, in seconds, when every request has a worker. On shared processors it
/// is that of M/M/c whatever the distribution of the work.
fn unqueued_service(trial: &Trial<'_>, class: &Class, rate: f64) -> Option<(&'static str, f64)> {
    let machine = &trial.scenario.machine;
    let waiting = (class.io.mean() + trial.costs.overhead as f64) / SECOND as f64;
    if class.cpu.mean() == 0.0 {
        return Some(("M/G/∞", waiting));
    }
    let cpus = machine.cpus.filter(|_| machine.switch_time.unwrap_or(0) == 0)?;
    let computing =
        Chain::solve(Sources::Poisson(rate), cpus, class.cpu.mean() / SECOND as f64, None)?;
    Some((if cpus == 1 { "M/G/1-PS" } else { "M/G/c-PS" }, computing.mean_latency() + waiting))
}

fn single_server_wait(rate: f64, service: f64, second_moment: f64) -> Option<f64> {
    (rate * service < 1.0).then(|| rate * second_moment / (2.0 * (1.0 - rate * service)))
}

fn means(rate: f64, wait: f64, service: f64) -> Values {
    vec![("latency_mean_s", wait + service), ("wait_mean_s", wait), ("throughput_per_s", rate)]
}
