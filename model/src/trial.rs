//! One strategy of a scenario on one kind of worker, with every cost settled.

use crate::calibration::{Calibration, QueueTimes};
use crate::input::Connections;
use crate::layout::Layout;
use crate::limits;
use crate::replay::Window;
use crate::scenario::{Contender, KeepAlive, Scenario, WorkerKind};
use crate::time::{MICROSECOND, MILLISECOND, Nanos, SECOND, whole};

/// What a driver needs to play replications of one strategy.
#[derive(Debug, Clone, Copy)]
pub struct Trial<'a> {
    /// The workload and the machine.
    pub scenario: &'a Scenario,
    /// The strategy and its rules.
    pub contender: &'a Contender,
    /// Threads or processes.
    pub kind: WorkerKind,
    /// What workers cost in time.
    pub costs: Costs,
    /// The measured costs behind those, if any.
    pub calibration: Option<&'a Calibration>,
    /// A replication that needs more workers than this is stopped.
    pub worker_limit: u32,
    /// What to record for the replay, if anything.
    pub replay: Option<Window>,
}

/// Times that the simulator charges: as the scenario states them, else as calibrated, else the
/// defaults.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Costs {
    /// Workers are created one at a time, each taking this long.
    pub create: Nanos,
    /// After that, each gets ready on its own.
    pub startup: Nanos,
    /// A worker's time per request beyond its work, after the work.
    pub overhead: Nanos,
    /// The time lost to context switches for each unit of computing, while computing workers
    /// outnumber processors.
    pub switching: f64,
    /// The same for the system's own work, while computing workers fill the processors.
    pub upkeep: f64,
    /// Processor time for creating a worker and ending it.
    pub life_cpu: Nanos,
    /// Before an idle worker starts on a request.
    pub wake: Nanos,
    /// Before a worker that has just finished starts on the next request.
    pub handover: Nanos,
    /// Added to each wait.
    pub sleep_overshoot: Nanos,
    /// Computing, in nanoseconds, for each byte of a request's memory.
    pub touch_per_byte: f64,
    /// Whether the scenario states `create` or `startup`, so that real workers are held to them.
    pub is_creation_stated: bool,
}

/// What the simulator charges in a layout, as computing unless it says otherwise.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct QueueCosts {
    /// An operation on a queue or a slot. A queue's lock is held for this long.
    pub operation: Nanos,
    /// More for one that finds the lock held.
    pub contention: Nanos,
    /// For the waker, for each that it wakes: onto a processor that is idle, and otherwise.
    pub wake_idle: Nanos,
    #[allow(missing_docs, reason = "described with `wake_idle`")]
    pub wake_busy: Nanos,
    /// In place of those, for each further one that the same call wakes.
    pub wake_more: Nanos,
    /// For each that is woken, and more if it finds nothing to do.
    pub resume: Nanos,
    #[allow(missing_docs, reason = "described with `resume`")]
    pub useless: Nanos,
    /// Not computing: the time that an idle processor takes to run one that is woken.
    pub latency: Nanos,
    /// Writing to a log, once a turn.
    pub log: Nanos,
}

impl<'a> Trial<'a> {
    /// The trial of `contender`, which is one of the scenario's.
    pub fn new(
        scenario: &'a Scenario,
        contender: &'a Contender,
        kind: WorkerKind,
        calibration: Option<&'a Calibration>,
    ) -> Self {
        let (workers, machine) = (&contender.workers, &scenario.machine);
        let mut costs = match calibration {
            Some(calibration) => Costs::calibrated(calibration, contender, kind, machine.cpus),
            None => Costs::defaults(kind),
        };
        costs.create = workers.create_time.unwrap_or(costs.create);
        costs.startup = workers.startup_time.unwrap_or(costs.startup);
        costs.is_creation_stated = workers.create_time.or(workers.startup_time).is_some();
        let measured_switch = calibration.map_or(0.0, |costs| costs.switch_s * SECOND as f64);
        let switch = machine.switch_time.map_or(measured_switch, |stated| stated as f64);
        costs.switching = switch / machine.time_slice as f64;
        if let Some(overhead) = workers.request_overhead {
            costs = Costs { overhead, wake: 0, handover: 0, sleep_overshoot: 0, ..costs };
        }
        Self {
            scenario,
            contender,
            kind,
            costs,
            calibration,
            worker_limit: limits::WORKERS,
            replay: None,
        }
    }

    /// As the scenario states them, else as calibrated. By default a pipeline pays only for broadcasts and
    /// useless wake-ups, so that one that signals agrees with queueing theory.
    pub fn queue_costs(&self) -> QueueCosts {
        const USUAL_WAKE_CPU: Nanos = 5 * MICROSECOND;
        let mut costs = match (self.calibration, &self.contender.layout) {
            (Some(calibration), _) => QueueCosts::calibrated(calibration.queues(self.kind)),
            (None, Layout::JobServer(_)) => QueueCosts {
                resume: USUAL_WAKE_CPU,
                latency: 30 * MICROSECOND,
                ..Default::default()
            },
            (None, _) => QueueCosts {
                wake_more: USUAL_WAKE_CPU / 2,
                useless: USUAL_WAKE_CPU / 2,
                ..Default::default()
            },
        };
        let machine = &self.scenario.machine;
        if let Some(cpu) = machine.wake_cpu {
            (costs.wake_idle, costs.wake_busy, costs.resume, costs.useless) =
                (cpu / 2, cpu / 2, cpu - cpu / 2, 0);
        }
        costs.wake_more = machine.wake_cpu.map_or(costs.wake_more, |cpu| cpu / 2);
        costs.latency = machine.wake_time.unwrap_or(costs.latency);
        costs.operation = machine.queue_cpu.unwrap_or(costs.operation);
        costs
    }

    /// The server's keep-alive, unless the log shows that its clients close every connection.
    pub fn keep_alive(&self) -> Option<KeepAlive> {
        let logged = self.scenario.workload.trace().and_then(|trace| trace.connections.as_ref());
        self.contender.workers.keep_alive.filter(|_| !matches!(logged, Some(Connections::Closed)))
    }

    /// Whether workers or requests take any memory.
    pub fn uses_memory(&self) -> bool {
        let request_memory = self.scenario.workload.mean(|class| class.memory.mean());
        self.contender.workers.memory > 0 || request_memory > 0.0
    }
}

impl QueueCosts {
    fn calibrated(measured: &QueueTimes) -> Self {
        let nanos = |seconds: f64| whole(seconds * SECOND as f64);
        Self {
            operation: nanos(measured.operation_s),
            contention: nanos(measured.contention_s),
            wake_idle: nanos(measured.wake_idle_s),
            wake_busy: nanos(measured.wake_busy_s),
            wake_more: nanos(measured.resume_s),
            resume: nanos(measured.resume_s),
            useless: nanos(measured.useless_s),
            latency: nanos(measured.latency_s),
            log: nanos(measured.log_s),
        }
    }
}

impl Costs {
    fn defaults(kind: WorkerKind) -> Self {
        let create = match kind {
            WorkerKind::Thread => 50 * MICROSECOND,
            WorkerKind::Process => MILLISECOND,
        };
        Self { create, ..Self::default() }
    }

    fn calibrated(
        calibration: &Calibration,
        contender: &Contender,
        kind: WorkerKind,
        cpus: Option<u32>,
    ) -> Self {
        let worker = calibration.of(kind, contender.workers.start);
        // Unless the workers leave the host a processor, they share with the creator and the system.
        let fills_host = cpus.is_some_and(|cpus| cpus >= calibration.host.cpus);
        let (life_cpu_s, handover_s) = match fills_host {
            true => (worker.shared_life_cpu_s, worker.shared_handover_s),
            false => (worker.life_cpu_s, worker.handover_s),
        };
        let nanos = |seconds: f64| whole(seconds * SECOND as f64);
        let per_byte = |per_mib: f64| per_mib * SECOND as f64 / f64::from(1 << 20);
        let own_memory = |per_mib: f64| per_byte(per_mib) * contender.workers.memory as f64;
        Self {
            create: nanos(worker.create_s),
            startup: nanos(worker.startup_s) + whole(own_memory(calibration.touch_mib_s)),
            overhead: 0,
            switching: 0.0,
            upkeep: if fills_host { calibration.upkeep_share } else { 0.0 },
            life_cpu: nanos(life_cpu_s)
                + whole(own_memory(calibration.touch_mib_s + calibration.release_mib_s)),
            wake: nanos(worker.wake_s),
            handover: nanos(handover_s),
            sleep_overshoot: nanos(calibration.sleep_overshoot_s),
            touch_per_byte: per_byte(calibration.touch_mib_s + calibration.release_mib_s),
            is_creation_stated: false,
        }
    }
}
