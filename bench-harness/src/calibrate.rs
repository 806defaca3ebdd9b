//! Measures what workers cost on this machine.
//!
//! The probes are fixed, and know nothing of the scenario that their figures will predict.

mod queues;

use std::sync::Barrier;
use std::time::Duration;

use poolsim_model::calibration::{Calibration, FORMAT, WorkerCosts};
use poolsim_model::recorder::RequestRecord;
use poolsim_model::results::Host;
use poolsim_model::scenario::WorkerKind;
use poolsim_model::time::{Nanos, seconds};
use poolsim_model::{Scenario, Trial};

use crate::host::{Placement, Usage, on_new_thread};
use crate::measure::measure_unchecked;
use crate::worker::Region;
use crate::{Error, RunOptions, clock, describe_host, failed_to};

const PROBE_DEADLINE: Duration = Duration::from_secs(5);

/// Takes about ten seconds, and is best done on a quiet machine.
pub fn calibrate() -> Result<Calibration, Error> {
    let host = describe_host();
    let everywhere = Placement::last(None);
    let usage_before = Usage::read(&everywhere);
    let (thread, sleep_overshoot_s) = worker_costs(r#"kind = "thread""#)?;
    let (fork, _) = worker_costs(r#"kind = "process""#)?;
    let (exec, _) = worker_costs(r#"kind = "process", start = "exec""#)?;
    let one_cpu = Placement::last(Some(1)).workers;
    let (touch_mib_s, release_mib_s) = on_new_thread(&one_cpu, memory_costs)?;
    let costs = Calibration {
        format: FORMAT,
        host: host.clone(),
        thread,
        fork,
        exec,
        thread_queues: queues::queue_times(WorkerKind::Thread, &host)?,
        process_queues: queues::queue_times(WorkerKind::Process, &host)?,
        switch_s: on_new_thread(&one_cpu, switch_cost)?,
        sleep_overshoot_s,
        touch_mib_s,
        release_mib_s,
        page_fault_s: on_new_thread(&one_cpu, || Ok(fault_cost()))?,
        upkeep_share: middle_of_three(|| upkeep_share(&host))?,
        ..Calibration::default()
    };
    let usage = Usage::read(&everywhere).since(&usage_before);
    Ok(Calibration {
        interference_share: usage.interference().unwrap_or(0.0),
        throttled_share: Some(usage.throttling()).filter(|&share| share > 0.0),
        ..costs
    })
}

/// A completed request of a probe, in seconds.
#[derive(Clone, Copy)]
struct Times {
    arrival: f64,
    start: f64,
    finish: f64,
}

/// The costs of the workers that these `[workers]` keys describe, and the overshoot of a sleep.
fn worker_costs(workers: &str) -> Result<(WorkerCosts, f64), Error> {
    // Far enough apart for the processors to fall idle, as they do between real requests.
    const SPACED: &str = r#"{ kind = "constant", rate = 200 }"#;
    const AT_ONCE: &str = r#"{ kind = "at-once" }"#;
    const REQUESTS: u32 = 60;
    const WAIT_S: f64 = 0.002;
    const CPU_S: f64 = 0.004;
    let probe = |arrivals: &str, work: &str, strategy: &str| {
        probe(&format!(
            "requests = {REQUESTS}\narrivals = {arrivals}\n{work}\nworkers = {{ {workers} }}\nstrategy = [{{ {strategy} }}]"
        ))
    };
    let waiting = format!("work.io = '{WAIT_S}s'");
    let computing = format!("work.cpu = '{CPU_S}s'\nmachine.cpus = 1");
    let kept = probe(SPACED, &waiting, "kind = 'fixed', size = 2")?;
    let fresh = probe(SPACED, &waiting, "kind = 'per-request'")?;
    let crowd = probe(AT_ONCE, &waiting, "kind = 'per-request'")?;
    let handover_s = || {
        let queued = probe(AT_ONCE, &computing, "kind = 'fixed', size = 1")?;
        Ok(typical(queued.array_windows().map(|[first, next]| next.start - first.finish)))
    };
    // The processors never idle, so all the time that is not work goes to the workers' lives.
    let life_cpu_s = |cpus: usize| {
        let work = format!("work.cpu = '{CPU_S}s'\nmachine.cpus = {cpus}");
        let churn = probe(AT_ONCE, &work, "kind = 'per-request', max = 24")?;
        let churn_s = churn.iter().map(|times| times.finish).fold(0.0, f64::max);
        Ok((churn_s * cpus as f64 / churn.len() as f64 - CPU_S).max(0.0))
    };
    // A thread that is confined to the workers' processors finds none spare.
    let shared = Placement::last(Some(describe_host().usable_cpus().min(2))).workers;

    let wait =
        |requests: &[Times]| typical(requests.iter().map(|times| times.start - times.arrival));
    let starts = || crowd.iter().map(|times| times.start);
    let crowd_s = starts().fold(0.0, f64::max) - starts().fold(f64::INFINITY, f64::min);
    let create_s = (crowd_s / (crowd.len() - 1) as f64).min(wait(&fresh));
    let wake_s = wait(&kept);
    let costs = WorkerCosts {
        create_s,
        startup_s: (wait(&fresh) - create_s - wake_s).max(0.0),
        life_cpu_s: life_cpu_s(1)?,
        shared_life_cpu_s: on_new_thread(&shared, || middle_of_three(|| life_cpu_s(shared.len())))?,
        wake_s,
        handover_s: handover_s()?,
        shared_handover_s: on_new_thread(&Placement::last(Some(1)).workers, handover_s)?,
    };
    Ok((costs, typical(kept.iter().map(|times| times.finish - times.start - WAIT_S))))
}

/// Floods all processors with requests, and sees how much slower than their work they complete.
fn upkeep_share(host: &Host) -> Result<f64, Error> {
    const CPU_S: f64 = 0.005;
    let cpus = host.usable_cpus();
    let (full_rate, workers) = (f64::from(cpus) / CPU_S, 2 * cpus);
    let flood = probe(&format!(
        "duration = '600ms'\narrivals = {{ kind = 'constant', rate = {} }}\nwork.cpu = '{CPU_S}s'\n\
         machine.cpus = {cpus}\nstrategy = [{{ kind = 'fixed', size = {workers} }}]",
        1.2 * full_rate
    ))?;
    // The processors are full from the second fifth of the completions to the last but one.
    let mut finishes: Vec<f64> = flood.iter().map(|times| times.finish).collect();
    finishes.sort_by(f64::total_cmp);
    let fifth = finishes.len() / 5;
    let sum = |number: usize| finishes[number * fifth..(number + 1) * fifth].iter().sum::<f64>();
    let rate = (2 * fifth * fifth) as f64 / (sum(3) - sum(1));
    Ok((1.0 - rate / full_rate).max(0.0))
}

/// Runs a scenario's one strategy. Returns its completed requests.
fn probe(scenario: &str) -> Result<Vec<Times>, Error> {
    let scenario = Scenario::parse(scenario)?;
    let contender = &scenario.contenders[0];
    let trial = Trial::new(&scenario, contender, contender.workers.kind.unwrap_or_default(), None);
    let mut requests = Vec::new();
    let mut keep = |record: RequestRecord| {
        let times = record.start.zip(record.finish);
        requests.extend(times.map(|(start, finish)| Times {
            arrival: seconds(record.arrival),
            start: seconds(start),
            finish: seconds(finish),
        }));
    };
    let deadline = Some(PROBE_DEADLINE);
    measure_unchecked(
        &trial,
        0,
        RunOptions { deadline, per_request: Some(&mut keep), ..RunOptions::default() },
    )?;
    if requests.len() < 2 {
        return Err(refused());
    }
    Ok(requests)
}

fn refused() -> Error {
    failed_to("calibrate")(std::io::Error::other("the host would not run the probe's workers"))
}

/// For a probe that gives one total, which a single odd moment of the host would spoil.
fn middle_of_three(probe: impl Fn() -> Result<f64, Error>) -> Result<f64, Error> {
    let mut tries = [probe()?, probe()?, probe()?];
    tries.sort_by(f64::total_cmp);
    Ok(tries[1])
}

/// The mean without the slowest twentieth, which is where other programs show.
fn typical(samples: impl Iterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.collect();
    samples.sort_by(f64::total_cmp);
    samples.truncate((samples.len() * 19).div_ceil(20));
    (samples.iter().sum::<f64>() / samples.len().max(1) as f64).max(0.0)
}

/// The processor time that `action` takes this thread, in seconds.
fn cpu_seconds(action: impl FnOnce()) -> f64 {
    let before: Nanos = clock::thread_cpu();
    action();
    seconds(clock::thread_cpu() - before)
}

/// Touching and releasing one MiB.
fn memory_costs() -> Result<(f64, f64), Error> {
    const MIB: u32 = 4;
    let round = |_| {
        let mut region = Region::new(u64::from(MIB) << 20).map_err(failed_to("map memory"))?;
        let touch = cpu_seconds(|| while region.grow_towards(1.0) {});
        Ok([touch, cpu_seconds(|| drop(region))].map(|time| time / f64::from(MIB)))
    };
    let rounds: Vec<[f64; 2]> = (0..20).map(round).collect::<Result<_, Error>>()?;
    Ok((typical(rounds.iter().map(|round| round[0])), typical(rounds.iter().map(|round| round[1]))))
}

fn fault_cost() -> f64 {
    let mut region = Region::default();
    typical((0..200).map(|_| cpu_seconds(|| region.fault_afresh()) / Region::FAULTS as f64))
}

/// Two threads on one processor yield to each other.
fn switch_cost() -> Result<f64, Error> {
    const TURNS: u32 = 2000;
    let both_ready = Barrier::new(2);
    let take_turns = || {
        both_ready.wait();
        cpu_seconds(|| (0..TURNS).for_each(|_| std::thread::yield_now())) / f64::from(TURNS)
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .spawn_scoped(scope, take_turns)
            .map_err(failed_to("start a thread"))?;
        Ok(take_turns())
    })
}
