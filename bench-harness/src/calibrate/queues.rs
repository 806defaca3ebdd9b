//! Measures what a layout's queues cost, with pipelines of one stage.

use poolsim_model::calibration::QueueTimes;
use poolsim_model::results::{Backend, Host, Row};
use poolsim_model::scenario::WorkerKind;
use poolsim_model::{Scenario, Trial};

use super::{PROBE_DEADLINE, middle_of_three};
use crate::measure::measure_unchecked;
use crate::{Error, RunOptions};

const WORK_S: f64 = 0.00005;

/// The costs between workers of one kind.
pub(super) fn queue_times(kind: WorkerKind, host: &Host) -> Result<QueueTimes, Error> {
    let pair = host.usable_cpus().min(2);
    let flood = |cpus: u32, messages: u32, keys: &str| {
        probe(kind, cpus, &format!("requests = {messages}\narrivals.kind = 'at-once'\n{keys}"))
    };
    // With room for thousands nobody waits, so a message costs one put and one take.
    let each_operation = |cpus: u32, keys: &str| {
        let keys = format!("queue.capacity = 5000\nstage = [{{ {keys} }}]");
        middle_of_three(|| flood(cpus, 20_000, &keys).map(|it| it.makespan_s / it.operations))
    };
    let operation_s = each_operation(1, "")?;
    // On one processor, with room for one, producers wake each other in turn. Being many, they sleep.
    let wake_up_s = middle_of_three(|| {
        let turns = flood(1, 3000, "producers.count = 8\nqueue.capacity = 1\nstage = [{}]")?;
        Ok(((turns.makespan_s - turns.operations * operation_s) / turns.wakeups).max(0.0))
    })?;
    // A worker that always has work, and wakes one producer or all after each message.
    let beyond_work = |wake: &str, messages: u32| {
        let keys = format!(
            "producers.count = 32\nqueue = {{ capacity = 4, wake = '{wake}' }}\nstage = [{{ work.cpu = '{WORK_S}s' }}]"
        );
        flood(pair, messages, &keys).map(|it| (it.makespan_s - f64::from(messages) * WORK_S, it))
    };
    let wake_busy_s = middle_of_three(|| {
        beyond_work("signal", 800).map(|(delay_s, it)| (delay_s / it.wakeups).max(wake_up_s / 2.0))
    })?;
    let crowded_s = middle_of_three(|| {
        let (_, herd) = beyond_work("broadcast", 400)?;
        let rest_s =
            f64::from(pair) * herd.makespan_s - 400.0 * WORK_S - herd.operations * operation_s;
        Ok((rest_s / herd.wakeups).max(0.0))
    })?;
    // Far enough apart for the worker's processor to fall idle.
    let spaced = "requests = 150\narrivals = { kind = 'constant', rate = 1000 }\nstage = [{}]";
    let spaced = probe(kind, pair, spaced)?;
    Ok(QueueTimes {
        operation_s,
        contention_s: (each_operation(pair, "")? - operation_s).max(0.0),
        wake_idle_s: spaced.putting_s,
        wake_busy_s,
        resume_s: wake_up_s / 2.0,
        // Any more is time in which a processor stood idle, or went to another program.
        useless_s: (crowded_s - wake_up_s).clamp(0.0, wake_up_s),
        latency_s: (spaced.queued_s - wake_up_s / 2.0).max(0.0),
        log_s: 2.0 * (each_operation(1, "log = true")? - operation_s).max(0.0),
    })
}

struct Probed {
    makespan_s: f64,
    /// Puts and takes, those that had to wait included.
    operations: f64,
    /// At least 1.
    wakeups: f64,
    /// For each message: the producer's time after putting it, and its time in the queue.
    putting_s: f64,
    queued_s: f64,
}

fn probe(kind: WorkerKind, cpus: u32, keys: &str) -> Result<Probed, Error> {
    let scenario = Scenario::parse(&format!("machine.cpus = {cpus}\n{keys}"))?;
    let trial = Trial::new(&scenario, &scenario.contenders[0], kind, None);
    let options = RunOptions { deadline: Some(PROBE_DEADLINE), ..RunOptions::default() };
    let row: Row = measure_unchecked(&trial, 0, options)?.summary.row(&trial, Backend::Real);
    let makespan_s = row.value("makespan_s").ok_or_else(super::refused)?;
    let of_stage =
        |stage: usize, metric: &str| row.stages[stage].metrics[metric].value.unwrap_or(0.0);
    let (messages, wakeups) =
        (row.counts.completed as f64, of_stage(0, "wakeups") + of_stage(1, "wakeups"));
    Ok(Probed {
        makespan_s,
        operations: 2.0 * messages + wakeups,
        wakeups: wakeups.max(1.0),
        putting_s: of_stage(0, "busy_share") * makespan_s / messages,
        queued_s: of_stage(1, "queue_mean") * makespan_s / messages,
    })
}
