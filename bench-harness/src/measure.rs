//! One replication on real workers: setting it up, watching over it, and its figures.

use std::sync::Arc;
use std::time::Duration;

use poolsim_model::layout::Layout;
use poolsim_model::recorder::{Durations, Recorder, RequestSink};
use poolsim_model::scenario::{ProcessStart, WorkerKind};
use poolsim_model::time::{Nanos, SECOND};
use poolsim_model::{Core, Summary, Trial};

use crate::board::Board;
use crate::creator::Creator;
use crate::crew::Crew;
use crate::host::{Capacity, Placement, ResidentMemory, Usage, check_cpus, on_new_thread};
use crate::supervisor::{Office, Supervisor, Timings};
use crate::watch::Watch;
use crate::worker::Orders;
use crate::{
    Error, Measurement, Progress, RunOptions, check_work, clock, failed_to, layout, lock, validity,
};

/// Plays a replication, counted from 0, in real time. When it returns, its workers have ended.
///
/// A run that would endanger the host, passes its deadline or is interrupted is cut short, which
/// [`Summary::stop`] tells.
pub fn measure(
    trial: &Trial<'_>,
    replication: u32,
    options: RunOptions<'_>,
) -> Result<Measurement, Error> {
    check_cpus(&trial.scenario.machine)?;
    measure_unchecked(trial, replication, options)
}

/// [`measure`], even if a container's quota is less than the scenario's processors.
pub(crate) fn measure_unchecked(
    trial: &Trial<'_>,
    replication: u32,
    options: RunOptions<'_>,
) -> Result<Measurement, Error> {
    let RunOptions { work, deadline, interrupt, on_progress, per_request, control, logs } = options;
    check_work(trial, &work)?;
    let placement = Placement::last(trial.scenario.machine.cpus);
    let capacity = Capacity::read();
    let trial = Trial { worker_limit: capacity.workers, ..*trial };
    let resident = ResidentMemory::new(trial.kind == WorkerKind::Process);
    let usage_before = Usage::read(&placement);
    let watch = &mut Watch { capacity, resident, deadline, interrupt, on_progress };
    let orders = Orders::new(&trial, work, &placement);
    let per_request = per_request.map(|sink| sink as _);
    let (mut summary, timings) = match trial.contender.layout {
        Layout::Pool => measure_pool(&trial, replication, orders, &placement, per_request, watch)?,
        _ => {
            let run = layout::Run { orders, placement: &placement, per_request, control, logs };
            (layout::measure(&trial, replication, run, watch)?, Timings::default())
        }
    };
    let usage = Usage::read(&placement).since(&usage_before);
    let served = timings.served.max(summary.counts().completed);
    add_figures(&mut summary, timings, &usage, watch.resident.peak());
    Ok(Measurement { doubts: validity::doubts(&summary, served), summary })
}

fn measure_pool<'a>(
    trial: &Trial<'a>,
    replication: u32,
    orders: Orders,
    placement: &Placement,
    per_request: Option<RequestSink<'a>>,
    watch: &mut Watch<'_>,
) -> Result<(Summary, Timings), Error> {
    let strategy = trial.contender.policy.boxed(trial, replication);
    let starts_too_large = strategy.initial_workers() > trial.worker_limit;
    let core = Core::new(trial, strategy, replication, per_request);

    let (board, file) = Board::create(trial.kind == WorkerKind::Process, &[], 0)
        .map_err(failed_to("create shared memory"))?;
    let office = Arc::new(Office::new(Arc::new(board)));
    let execs = trial.contender.workers.start == ProcessStart::Exec;
    let (creator, nursery) =
        on_new_thread(&placement.spare, || Creator::start(office.clone(), file, orders, execs))?;
    *lock(&office.creator) = Some(creator);
    let mut crew = Crew::new(office.board.clone(), trial, watch.capacity.memory);
    crew.danger = starts_too_large.then(|| "the strategy starts with too many workers".to_owned());
    let initial_bytes = u64::from(core.pool().workers()) * trial.contender.workers.memory;
    let supervisor = Supervisor::new(core, crew, initial_bytes);

    let (supervisor, supervised) = office.occupy(supervisor, || {
        placement.aside(|| watch.over(&*office, nursery.as_ref(), || office.supervise()))
    });
    drop(nursery);
    // Each of the run's threads holds the office. One that is stuck in a closure is left behind.
    clock::wait_a_while_for(|| Arc::strong_count(&office) == 1);
    supervised?;
    let Supervisor { core, timings, .. } = supervisor.expect("only `occupy` empties the desk");
    Ok((core.into_summary(), timings))
}

impl Progress {
    /// What the recorder knows at the time `now`.
    pub(crate) fn of(now: Nanos, recorder: &Recorder<'_>) -> Self {
        Self {
            elapsed: Duration::from_nanos(now),
            completed: recorder.completed(),
            lost: recorder.lost(),
            latency_mean_s: recorder.mean_latency().map(|nanos| nanos / SECOND as f64),
            ..Self::default()
        }
    }
}

fn add_figures(summary: &mut Summary, timings: Timings, usage: &Usage, rss_peak: Option<u64>) {
    let in_seconds = |nanos: f64| nanos / SECOND as f64;
    let percentile =
        |of: &Durations, share| of.percentile(share).map(|found| in_seconds(found.value));
    let lag = timings.generator_lag.mean().map(in_seconds);
    let [latency, wait] = ["latency_mean_s", "wait_mean_s"].map(|metric| summary.series(metric)[0]);
    let less = |whole: Option<f64>, part: Option<f64>| Some((whole? - part?).max(0.0));
    let lateness: Option<Nanos> =
        timings.lateness.checked_div(timings.served.into()).map(|mean| mean as Nanos);
    for (name, value) in [
        ("generator_lag_mean_s", lag),
        ("generator_lag_p99_s", percentile(&timings.generator_lag, 0.99)),
        ("generator_lag_max_s", percentile(&timings.generator_lag, 1.0)),
        ("queue_wait_mean_s", less(wait, lag)),
        ("service_mean_s", less(latency, wait)),
        ("handoff_p50_s", percentile(&timings.handoff, 0.5)),
        ("scheduling_delay_mean_s", lateness.map(|mean| in_seconds(mean as f64))),
        ("rss_peak_bytes", rss_peak.map(|bytes| bytes as f64)),
        ("cpu_time_s", Some(usage.own_cpu_s)),
        ("context_switches", Some(usage.context_switches)),
        ("page_faults", Some(usage.page_faults)),
        ("host_interference_share", usage.interference()),
        ("throttled_share", Some(usage.throttling())),
    ] {
        summary.add_figure(name, value);
    }
}
