//! One replication on real workers: setting it up, watching over it, and its figures.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use poolsim_model::recorder::{Durations, RequestSink};
use poolsim_model::scenario::{ProcessStart, WorkerKind};
use poolsim_model::time::{Nanos, SECOND};
use poolsim_model::units::format_seconds;
use poolsim_model::{Core, InputError, Summary, Trial};

use crate::board::Board;
use crate::crew::Crew;
use crate::host::{Capacity, Placement, ResidentMemory, Usage, on_new_thread};
use crate::nursery::Nursery;
use crate::supervisor::{Creator, Office, Supervisor, Timings};
use crate::worker::{Orders, Work};
use crate::{Error, clock, failed_to, threads, validity};

/// How often a run is looked in on.
const WATCH_PAUSE: Duration = Duration::from_millis(125);

/// How to run one replication.
#[derive(Default)]
pub struct RunOptions<'a> {
    /// What workers do with a request.
    pub work: Work,
    /// A run that is not done after this long is stopped.
    pub deadline: Option<Duration>,
    /// Setting it stops the run.
    pub interrupt: Option<&'a AtomicBool>,
    /// Called on the calling thread, about 8 times a second.
    pub on_progress: Option<&'a dyn Fn(&Progress)>,
    /// Is given each request's record during the run, so it must be quick.
    pub per_request: Option<RequestSink<'a>>,
}

/// The state of a run in progress.
#[derive(Debug, Clone, Copy, Default)]
pub struct Progress {
    /// Since time 0.
    pub elapsed: Duration,
    /// All workers.
    pub workers: u32,
    /// Those with a request.
    pub busy: u32,
    /// Requests in the queue.
    pub queued: usize,
    /// Requests completed so far.
    pub completed: u64,
    /// Requests lost so far.
    pub lost: u64,
    /// Their mean latency so far.
    pub latency_mean_s: Option<f64>,
}

/// What one real run found.
pub struct Measurement {
    /// The core's figures, and those that only a real run has.
    pub summary: Summary,
    /// Why they cannot be trusted, in clauses. Empty if they can.
    pub doubts: Vec<String>,
}

/// Plays a replication, counted from 0, in real time. When it returns, its workers have ended.
///
/// A run that would endanger the host, passes its deadline or is interrupted is cut short, which
/// [`Summary::stop`] tells.
pub fn measure(
    trial: &Trial<'_>,
    replication: u32,
    options: RunOptions<'_>,
) -> Result<Measurement, Error> {
    let RunOptions { work, deadline, interrupt, on_progress, per_request } = options;
    let on_processes = trial.kind == WorkerKind::Process;
    if on_processes && matches!(work, Work::Closure(_)) {
        return Err(InputError::new("a closure cannot be sent to another process")
            .remedy("measure it on threads")
            .into());
    }
    let placement = Placement::choose(&trial.scenario.machine)?;
    let capacity = Capacity::read();
    let trial = Trial { worker_limit: capacity.workers, ..*trial };
    let strategy = trial.contender.policy.boxed(&trial, replication);
    let starts_too_large = strategy.initial_workers() > capacity.workers;
    let core = Core::new(&trial, strategy, replication, per_request.map(|sink| sink as _));

    let usage_before = Usage::read(&placement);
    let mut resident = ResidentMemory::new(on_processes);
    let orders = Orders::new(&trial, work, &placement);
    let (office, nursery) = on_new_thread(&placement.spare, || open_office(&trial, orders))?;
    let mut crew = Crew::new(office.board.clone(), &trial, capacity.memory);
    crew.danger = starts_too_large.then(|| "the strategy starts with too many workers".to_owned());
    let initial_bytes = u64::from(core.pool().workers()) * trial.contender.workers.memory;
    let supervisor = Supervisor::new(core, crew, initial_bytes);

    let began = Instant::now();
    let mut look_in = || {
        let looked =
            office.visit(|supervisor| (progress(supervisor), supervisor.crew.seats.len() as u32));
        let (progress, slots) = looked.unwrap_or_default();
        resident.sample((0..slots).map(|slot| office.board.mailbox(slot).pid.load(Relaxed)));
        on_progress.inspect(|show| show(&progress));
        if interrupt.is_some_and(|flag| flag.load(Relaxed)) {
            Some("the run was interrupted".to_owned())
        } else if let Some(deadline) = deadline.filter(|&deadline| began.elapsed() > deadline) {
            Some(format!(
                "the run passed its deadline of {}",
                format_seconds(deadline.as_secs_f64())
            ))
        } else if nursery.as_ref().is_some_and(Nursery::has_ended) {
            Some("the process that creates the workers was killed".to_owned())
        } else if office.is_poisoned() {
            Some("the strategy panicked".to_owned())
        } else {
            capacity
                .is_nearly_out_of_memory()
                .then(|| "the host was running out of memory".to_owned())
        }
    };
    let (supervisor, supervised) =
        office.occupy(supervisor, || placement.aside(|| supervise(&office, &mut look_in)));
    drop(nursery);
    // Each of the run's threads holds the office. One that is stuck in a closure is left behind.
    clock::wait_a_while_for(|| Arc::strong_count(&office) == 1);
    supervised?;
    let usage = Usage::read(&placement).since(&usage_before);

    let Supervisor { core, timings, .. } = supervisor.expect("only `occupy` empties the desk");
    let (mut summary, served) = (core.into_summary(), timings.served);
    add_figures(&mut summary, timings, &usage, resident.peak());
    Ok(Measurement { doubts: validity::doubts(&summary, served), summary })
}

/// Starts whoever creates the workers. Commands need the nursery's process group even on threads.
fn open_office(
    trial: &Trial<'_>,
    mut orders: Orders,
) -> Result<(Arc<Office>, Option<Nursery>), Error> {
    clock::be_prompt();
    let on_processes = trial.kind == WorkerKind::Process;
    let (board, file) = Board::create(on_processes).map_err(failed_to("create shared memory"))?;
    let execs = trial.contender.workers.start == ProcessStart::Exec;
    let (nursery, pipe) = (on_processes || matches!(orders.work, Work::Command(_)))
        .then(|| Nursery::start(file, orders.clone(), execs))
        .transpose()
        .map_err(failed_to("start the helper process"))?
        .unzip();
    orders.group = nursery.as_ref().map_or(0, |nursery| nursery.id().as_raw_pid());
    let (channel, wanted) = mpsc::channel();
    let office = Arc::new(Office::new(
        Arc::new(board),
        Creator { threads: (!on_processes).then_some(channel), nursery: pipe },
    ));
    if !on_processes && let Err(error) = threads::start_creator(office.clone(), orders, wanted) {
        // The nursery ends only once its pipe, which the office holds, is closed.
        drop(office);
        return Err(failed_to("start a thread")(error));
    }
    Ok((office, nursery))
}

/// Runs the supervisor on a thread of its own, while this one calls `look_in` for a reason to stop.
fn supervise(office: &Office, look_in: &mut dyn FnMut() -> Option<String>) -> Result<(), Error> {
    thread::scope(|scope| {
        let (alive, ended) = mpsc::channel::<()>();
        let supervise = move || {
            let _alive = alive;
            clock::be_prompt();
            office.supervise();
        };
        let thread = thread::Builder::new().name("pool-supervisor".into());
        thread.spawn_scoped(scope, supervise).map_err(failed_to("start a thread"))?;
        while ended.recv_timeout(WATCH_PAUSE) == Err(mpsc::RecvTimeoutError::Timeout) {
            if let Some(reason) = look_in() {
                office.stop(reason);
            }
        }
        Ok(())
    })
}

fn progress(supervisor: &Supervisor<'_>) -> Progress {
    let (pool, recorder) = (supervisor.core.pool(), supervisor.core.recorder());
    let elapsed = if supervisor.awaited.is_some() {
        0
    } else {
        clock::now().saturating_sub(supervisor.crew.epoch)
    };
    Progress {
        elapsed: Duration::from_nanos(elapsed),
        workers: pool.workers(),
        busy: pool.busy(),
        queued: pool.queued(),
        completed: recorder.completed(),
        lost: recorder.lost(),
        latency_mean_s: recorder.mean_latency().map(|nanos| nanos / SECOND as f64),
    }
}

fn add_figures(summary: &mut Summary, timings: Timings, usage: &Usage, rss_peak: u64) {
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
        ("rss_peak_bytes", Some(rss_peak as f64)),
        ("cpu_time_s", Some(usage.own_cpu_s)),
        ("context_switches", Some(usage.context_switches)),
        ("page_faults", Some(usage.page_faults)),
        ("host_interference_share", usage.interference()),
    ] {
        summary.add_figure(name, value);
    }
}
