//! What things cost on one machine, as `poolsim calibrate` saves it.

use serde::{Deserialize, Serialize};

use crate::input::InputError;
use crate::results::Host;
use crate::scenario::{ProcessStart, WorkerKind};

/// The version of the calibration format.
pub const FORMAT: u32 = 1;

/// Measured costs, in seconds. They stand in for those that a scenario does not state.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// [`FORMAT`] at the time of writing.
    pub format: u32,
    /// The machine measured.
    pub host: Host,
    /// Workers that are threads.
    pub thread: WorkerCosts,
    /// Workers that are forked processes.
    pub fork: WorkerCosts,
    /// Workers that are processes with a program loaded afresh.
    pub exec: WorkerCosts,
    /// The queues of a layout, between threads.
    #[serde(default)]
    pub thread_queues: QueueTimes,
    /// The same between processes.
    #[serde(default)]
    pub process_queues: QueueTimes,
    /// One switch between two workers that share a processor.
    pub switch_s: f64,
    /// How much later than asked a sleep ends.
    pub sleep_overshoot_s: f64,
    /// Mapping and touching one MiB of fresh memory.
    pub touch_mib_s: f64,
    /// Giving one touched MiB back.
    pub release_mib_s: f64,
    /// Evicting one page and faulting it in again.
    pub page_fault_s: f64,
    /// The part of the processors that goes to the harness and the system when workers fill all.
    pub upkeep_share: f64,
    /// The part of the processors that other programs took meanwhile.
    pub interference_share: f64,
    /// The part of that time for which a container's CPU quota throttled the probes, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub throttled_share: Option<f64>,
}

/// The costs of one kind of worker, in seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkerCosts {
    /// How long creating one keeps the creator busy.
    pub create_s: f64,
    /// From then until it is ready.
    pub startup_s: f64,
    /// What starting and ending one takes of its own processor.
    pub life_cpu_s: f64,
    /// The same if the creator has to share the workers' processors.
    pub shared_life_cpu_s: f64,
    /// From a request's arrival until an idle worker starts on it.
    pub wake_s: f64,
    /// From finishing one request until starting the next, which was waiting.
    pub handover_s: f64,
    /// The same if the supervisor shares the worker's processor, so that neither falls idle.
    pub shared_handover_s: f64,
}

/// The costs of a layout's queues, in seconds. Each is described in
/// [`QueueCosts`](crate::QueueCosts).
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "see `QueueCosts`")]
pub struct QueueTimes {
    pub operation_s: f64,
    pub contention_s: f64,
    pub wake_idle_s: f64,
    pub wake_busy_s: f64,
    pub resume_s: f64,
    pub useless_s: f64,
    pub latency_s: f64,
    pub log_s: f64,
}

impl Calibration {
    /// The costs of queues between workers of one kind.
    #[doc(hidden)]
    pub fn queues(&self, kind: WorkerKind) -> &QueueTimes {
        match kind {
            WorkerKind::Thread => &self.thread_queues,
            WorkerKind::Process => &self.process_queues,
        }
    }

    /// The costs of one kind of worker.
    #[doc(hidden)]
    pub fn of(&self, kind: WorkerKind, start: ProcessStart) -> &WorkerCosts {
        match (kind, start) {
            (WorkerKind::Thread, _) => &self.thread,
            (WorkerKind::Process, ProcessStart::Fork) => &self.fork,
            (WorkerKind::Process, ProcessStart::Exec) => &self.exec,
        }
    }

    /// A sentence, if the host was too busy or too throttled for the costs to be its own.
    pub fn doubt(&self) -> Option<String> {
        let throttled = self.throttled_share.unwrap_or(0.0);
        let cause = match (100.0 * throttled, 100.0 * self.interference_share) {
            (percent @ 3.0.., _) => {
                format!("The container's CPU quota throttled poolsim {percent:.0}% of the time")
            }
            (_, percent @ 10.0..) => format!("Other programs took {percent:.0}% of the processors"),
            _ => return None,
        };
        Some(format!("{cause} during calibration, so its costs may be too high."))
    }

    /// Reads a saved calibration. `file` names it in errors.
    pub fn from_json(file: &str, text: &str) -> Result<Self, InputError> {
        let expected = "a file that `poolsim calibrate` wrote";
        let read: Self = crate::stored::read(file, text, FORMAT, expected)?;
        let of_workers = [read.thread, read.fork, read.exec].into_iter().flat_map(|of| {
            [
                of.create_s,
                of.startup_s,
                of.life_cpu_s,
                of.shared_life_cpu_s,
                of.wake_s,
                of.handover_s,
                of.shared_handover_s,
            ]
        });
        let of_queues = [read.thread_queues, read.process_queues].into_iter().flat_map(|of| {
            [
                of.operation_s,
                of.contention_s,
                of.wake_idle_s,
                of.wake_busy_s,
                of.resume_s,
                of.useless_s,
                of.latency_s,
                of.log_s,
            ]
        });
        let others = [
            read.switch_s,
            read.sleep_overshoot_s,
            read.touch_mib_s,
            read.release_mib_s,
            read.page_fault_s,
            read.upkeep_share,
        ];
        match of_workers.chain(of_queues).chain(others).find(|cost| !(0.0..=60.0).contains(cost)) {
            None => Ok(read),
            Some(cost) => Err(InputError::new(format!("a cost of {cost} s is outside 0 to 60 s"))
                .within(file)
                .remedy(format!("give {expected}"))),
        }
    }
}
