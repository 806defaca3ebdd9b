//! The contents of `results.json`. `docs/results.md` is the reference.

mod layouts;
mod log_check;
mod tuning;

pub use layouts::{ServerRow, StageRow, StageTimeline};
pub use log_check::*;
pub use tuning::*;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::calibration::Calibration;
use crate::input::InputError;
use crate::replay::Recording;
use crate::scenario::WorkerKind;

/// The version of the results format.
pub const FORMAT: u32 = 1;

/// Figures by name, such as `latency_p99_s`. A name ends in its unit.
pub type Metrics = IndexMap<String, Estimate>;

/// Everything that one command found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// [`FORMAT`] at the time of writing.
    pub format: u32,
    /// The version of poolsim that wrote them.
    pub tool_version: String,
    /// The scenario with overrides and defaults applied. `inputs` holds its files' hashes.
    pub scenario: Value,
    /// Remarks on the input and the method, in sentences.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The machine on which the real rows were measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<Host>,
    /// The measured costs that the simulated rows used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calibration: Option<Calibration>,
    /// What `tune` was asked and what it recommends. The rows then have the tuned settings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Tuning>,
    /// How well the model reproduces the log or trace that the work was taken from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_check: Option<LogCheck>,
    /// What was varied, if these are a sweep's results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sweep: Option<crate::sweep::Outline>,
    /// Ordered by point, then strategy, then worker kind, the simulated row before the real one.
    pub results: Vec<Row>,
    /// Strategies compared on the same requests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
}

/// One strategy on one back end, over all its replications.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The strategy's name.
    pub strategy: String,
    /// Its keys in the scenario, `kind` included.
    pub settings: Map<String, Value>,
    /// Simulated or measured.
    pub backend: Backend,
    /// Threads or processes.
    pub worker_kind: WorkerKind,
    /// The keys that a sweep varied.
    pub point: Map<String, Value>,
    /// How many replications, or real runs, the figures cover.
    pub replications: u32,
    /// The warm-up that `warmup = "auto"` chose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warmup_s: Option<f64>,
    /// False if a run was cut short or a measurement was disturbed. `warnings` says why.
    pub valid: bool,
    /// Whether the backlog grows without bound, so that latencies only reflect the run's length.
    #[serde(default)]
    pub overloaded: bool,
    /// Whether a job server was told to stop, so that it did not get all the requests.
    #[serde(default)]
    pub ended_early: bool,
    /// Whether its workers and requests needed more than `machine.memory`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub over_memory: bool,
    /// Whether the requests are one batch job. [`Self::is_batch`] also knows older results.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub batch: bool,
    /// If the run ended long before its queue settled, about the duration that it needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_needed_s: Option<f64>,
    /// Whether the load's bursts are too rare for so few runs to show them reliably.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub few_bursts: bool,
    /// Reasons to doubt the figures, in sentences.
    pub warnings: Vec<String>,
    /// Summed over replications.
    pub counts: Counts,
    /// The figures.
    pub metrics: Metrics,
    /// What cost requests the most time, if they lost much.
    #[serde(default)]
    pub limited_by: Option<Resource>,
    /// The exact answer, where queueing theory has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub theory: Option<Theory>,
    /// The log's own figures, if this pool served it under this load.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logged: Option<Latencies>,
    /// The row against each `--target`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// Figures for each `[[class]]`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<ClassRow>,
    /// Why a layout broke down, as a clause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The stage of a layout that is nearest to its limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bottleneck: Option<String>,
    /// Figures for a pipeline's producers and stages, or a job server's three roles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<StageRow>,
    /// What only a job server has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job_server: Option<ServerRow>,
    /// Pairs of a share of completed requests and the latency, in seconds, that they stay within.
    #[serde(default)]
    pub latency_curve: Vec<[f64; 2]>,
    /// The course of the first replication.
    #[serde(default)]
    pub timeline: Timeline,
    /// The events around its worst burst.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Recording>,
}

/// What produced a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// The simulator.
    Sim,
    /// Real threads or processes.
    Real,
}

/// The ledger of the requests that arrived after the warm-up: `arrived` is the sum of the next
/// five. A request that was retried counts once, with its last outcome.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Sent by a client.
    pub arrived: u64,
    /// Answered while the client was still waiting.
    pub completed: u64,
    /// Turned away or dropped by a full queue.
    pub rejected: u64,
    /// Given up by the client, or queued for longer than allowed.
    pub timed_out: u64,
    /// Its worker died, or a task that it needed did not complete.
    pub failed: u64,
    /// Still there when the run was cut short.
    pub unfinished: u64,
    /// Workers created after the warm-up. Those ready at time 0 do not count.
    pub spawned: u64,
    /// Workers that exited in good order after the warm-up.
    pub retired: u64,
    /// Workers that were killed or died after the warm-up.
    #[serde(default)]
    pub killed: u64,
    /// Workers that the operating system would not create.
    #[serde(default)]
    pub spawn_failures: u64,
}

/// A figure with its 95% confidence interval.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// `None` where there is nothing to measure, such as latency when no request completed.
    pub value: Option<f64>,
    /// `None` with one replication.
    pub ci_low: Option<f64>,
    /// `None` with one replication.
    pub ci_high: Option<f64>,
    /// A percentile with fewer than 10 requests beyond it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub few_samples: bool,
}

/// Something that requests can be held up by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    /// All the workers that the strategy allows were busy.
    Workers,
    /// New workers were not ready yet.
    Startup,
    /// The processors, or the budget for them.
    Cpu,
    /// Paging, kills, or the budget for memory.
    Memory,
    /// The slots of the disk or database.
    IoSlots,
    /// Tasks that had to complete first.
    Dependencies,
    /// A job server's rollup.
    Rollup,
    /// A job server's distributor, its placement, its `max_jobs` or a pause.
    Distribution,
    /// Most workers were restarting at once, after `max_requests`.
    Recycling,
    /// Most busy workers were held by idle keep-alive connections.
    KeepAlive,
}

/// The exact steady state of a row's queueing model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Theory {
    /// The model's name, such as `M/M/c`.
    pub model: String,
    /// Exact values, under the names of the metrics.
    pub metrics: IndexMap<String, f64>,
}

/// The figures of one request class.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClassRow {
    /// The class's name.
    pub class: String,
    /// Its requests. The counts of workers are 0.
    pub counts: Counts,
    /// Its latency, wait and `lost_share`.
    pub metrics: Metrics,
}

/// A run cut into steps of equal length from time 0; the last may be shorter. Each series has one
/// value a step: a rate over it or a mean across it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// The length of a step.
    pub step_s: f64,
    /// New requests, without retries.
    pub arrivals_per_s: Vec<f32>,
    /// Requests completed for a client that was still waiting.
    pub completed_per_s: Vec<f32>,
    /// Requests rejected, timed out or failed for good.
    pub lost_per_s: Vec<f32>,
    /// Workers with a request.
    pub busy: Vec<f32>,
    /// Workers ready for one.
    pub idle: Vec<f32>,
    /// Workers not ready yet.
    pub starting: Vec<f32>,
    /// Requests in the queue.
    pub queue: Vec<f32>,
    /// Memory of workers and requests.
    pub memory_bytes: Vec<f32>,
}

/// The figures of one strategy less those of another, paired by replication.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The strategy compared.
    pub strategy: String,
    /// The strategy subtracted.
    pub baseline: String,
    /// The back end of both.
    pub backend: Backend,
    /// The worker kind of both.
    pub worker_kind: WorkerKind,
    /// The point of both, in a sweep.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub point: Map<String, Value>,
    /// Mean differences. An interval that holds 0 means that the two cannot be told apart.
    pub metrics: Metrics,
    /// The same differences from the strategies with the lowest figures, by their names, so that
    /// the ranking is paired too.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub from_best: IndexMap<String, Metrics>,
}

/// A machine that ran real workers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    /// The processor's model.
    pub cpu_model: String,
    /// The processors that poolsim was allowed to run on.
    pub cpus: u32,
    /// Physical memory.
    pub memory_bytes: u64,
    /// The kernel's name and release.
    pub kernel: String,
    /// The container's CPU quota, in processors.
    pub container_cpus: Option<f64>,
    /// The container's memory limit.
    pub container_memory_bytes: Option<u64>,
}

impl Results {
    /// Results of this version, with no rows yet.
    #[doc(hidden)]
    pub fn new(scenario: &crate::Scenario, calibration: Option<&Calibration>) -> Self {
        Self {
            format: FORMAT,
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            scenario: scenario.resolved.clone(),
            notes: scenario
                .notes
                .iter()
                .cloned()
                .chain(calibration.and_then(Calibration::doubt))
                .collect(),
            host: None,
            tuning: None,
            log_check: None,
            calibration: calibration.cloned(),
            sweep: None,
            results: Vec::new(),
            differences: Vec::new(),
        }
    }

    /// Reads the text of a `results.json`. `file` names it in errors.
    pub fn from_json(file: &str, text: &str) -> Result<Self, InputError> {
        crate::stored::read(file, text, FORMAT, "a results.json that poolsim wrote")
    }

    /// The scenario's name.
    pub fn name(&self) -> &str {
        self.scenario["name"].as_str().unwrap_or("poolsim")
    }
}

impl Host {
    /// The whole processors that workers can have.
    pub fn usable_cpus(&self) -> u32 {
        self.container_cpus.map_or(self.cpus, |quota| (quota as u32).clamp(1, self.cpus.max(1)))
    }
}

impl Row {
    /// The value of a metric, if the row has one.
    pub fn value(&self, metric: &str) -> Option<f64> {
        self.metrics.get(metric)?.value
    }

    /// Whether the run was whole and valid, and the pool kept up within the machine's memory.
    pub fn is_sound(&self) -> bool {
        self.valid && !self.ended_early && !self.overloaded && !self.over_memory
    }

    /// Whether the requests are one batch job, which is judged by its makespan.
    pub fn is_batch(&self) -> bool {
        // Results without `batch` show a job by its bounds, and by arrivals that took no time.
        let has = |metric| self.value(metric).is_some();
        self.batch || (has("makespan_bound_critical_path_s") && !has("arrival_rate_mean_per_s"))
    }
}

impl Counts {
    /// The part of the arrivals that did not complete.
    pub fn lost_share(&self) -> f64 {
        self.arrived.saturating_sub(self.completed) as f64 / self.arrived.max(1) as f64
    }

    /// Whether the share lost is at most 0.1 percentage points above `share`, and so counts as equal.
    pub fn is_lost_within(&self, share: f64) -> bool {
        self.lost_share() <= share + 0.001
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.arrived += other.arrived;
        self.completed += other.completed;
        self.rejected += other.rejected;
        self.timed_out += other.timed_out;
        self.failed += other.failed;
        self.unfinished += other.unfinished;
        self.spawned += other.spawned;
        self.retired += other.retired;
        self.killed += other.killed;
        self.spawn_failures += other.spawn_failures;
    }
}

impl Backend {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sim => "sim",
            Self::Real => "real",
        }
    }
}

impl Resource {
    /// A short name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Workers => "workers",
            Self::Startup => "worker start-up",
            Self::Cpu => "CPU",
            Self::Memory => "memory",
            Self::IoSlots => "I/O slots",
            Self::Dependencies => "dependencies",
            Self::Rollup => "the rollup",
            Self::Distribution => "the distribution of tasks",
            Self::Recycling => "recycling",
            Self::KeepAlive => "keep-alive",
        }
    }
}
