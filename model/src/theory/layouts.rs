//! What theory says of pipelines and job servers.

use super::overload::Demand;
use crate::job_server::{Command, JobServer};
use crate::pipeline::Pipeline;
use crate::results::Theory;
use crate::scenario::{Contender, QueueRules};
use crate::time::SECOND;
use crate::trial::Trial;
use crate::workload::Distribution;

/// M/M/c stages in series, whose queues as good as never fill. Each then has Poisson arrivals
/// (Burke's theorem), so the means add up.
pub(super) fn series(whole: &Trial<'_>, pipeline: &Pipeline) -> Option<Theory> {
    let rate = whole.scenario.workload.steady_rate()?;
    let (mut latency, mut computing) = (0.0, 0);
    for (stage, plan) in pipeline.stages.iter().zip(&pipeline.plan.stages) {
        let alone = Contender { queue: QueueRules::default(), ..stage.contender().clone() };
        let theory = super::exact(&Trial { contender: &alone, ..stage.trial(whole) })?;
        let workers = alone.policy.max_workers()?;
        let load = rate * stage.pool.workload.mean_work() / SECOND as f64 / f64::from(workers);
        let applies = theory.model == "M/M/c"
            && (plan.lanes, plan.queue.take, plan.queue.broadcasts) == (1, 1, false)
            && plan.batch_work.iter().all(|work| work.mean() == 0.0)
            && load.powf(plan.queue.capacity.into()) < 1e-6;
        latency += theory.metrics.get("latency_mean_s").filter(|_| applies)?;
        computing += if plan.message_work[0].mean() > 0.0 { workers } else { 0 };
    }
    (computing <= whole.scenario.machine.cpus.unwrap_or(0)).then(|| Theory {
        model: "M/M/c in series".to_owned(),
        metrics: [("latency_mean_s".to_owned(), latency), ("throughput_per_s".to_owned(), rate)]
            .into(),
    })
}

/// What `rate` messages a second need: with full batches, at which a stage does best, and up to the
/// first queue that drops.
pub(super) fn of_stages(trial: &Trial<'_>, pipeline: &Pipeline, rate: f64) -> Vec<Demand> {
    let stages = pipeline.stages.iter().zip(&pipeline.plan.stages);
    let (mut demands, mut cpu) = (Vec::new(), 0.0);
    for (stage, plan) in stages.take_while(|(_, plan)| !plan.queue.drops) {
        let each = |turn: f64| turn / plan.messages_per_full_turn();
        let lanes = f64::from(plan.lanes.min(pipeline.plan.producers.addressees));
        let workers = stage.contender().policy.max_workers().map(|most| f64::from(most) * lanes);
        let turn = plan.full_turn(0) + plan.full_turn(1) + plan.overhead as f64;
        demands.push((format!("workers in stage `{}`", stage.name).into(), each(turn), workers));
        cpu += each(plan.full_turn(0));
    }
    at_rate(trial, rate, demands, cpu)
}

/// What `rate` tasks a second need of a server, unless it is to be stopped.
pub(super) fn of_roles(trial: &Trial<'_>, server: &JobServer, rate: f64) -> Vec<Demand> {
    let workload = &trial.scenario.workload;
    let mut allowed = server.settings.processes.unwrap_or(server.settings.max_processes);
    for (_, command) in &server.script {
        match command {
            Command::Processes(count) => allowed = allowed.max(*count),
            Command::Stop => return Vec::new(),
            _ => {}
        }
    }
    let both = |work: &[Distribution; 2]| work[0].mean() + work[1].mean();
    let demands = vec![
        ("distributors".into(), both(&server.distributor_work), Some(1.0)),
        ("workers".into(), workload.mean_work() + server.overhead as f64, Some(allowed.into())),
        ("rollups".into(), both(&server.rollup_work), Some(1.0)),
    ];
    let own_cpu = server.distributor_work[0].mean() + server.rollup_work[0].mean();
    at_rate(trial, rate, demands, own_cpu + workload.mean(|class| class.cpu.mean()))
}

/// The amounts that `rate` requests a second need, from the nanoseconds that each one takes.
fn at_rate(trial: &Trial<'_>, rate: f64, mut each: Vec<Demand>, cpu: f64) -> Vec<Demand> {
    each.push(("CPUs".into(), cpu, trial.scenario.machine.cpus.map(f64::from)));
    each.iter_mut().for_each(|(_, time, _)| *time *= rate / SECOND as f64);
    each
}
