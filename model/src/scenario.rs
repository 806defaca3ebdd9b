//! The scenario: a workload, a machine, and the strategies to compare. `docs/scenario.md` is the
//! reference for its keys.

mod advice;
mod arrivals;
mod contenders;
mod distributions;
mod job_server;
mod overrides;
mod policies;
mod read;
mod section;
mod servers;
mod shelf;
mod source;
mod stages;
mod statistics;
mod values;
mod variants;
mod work;

pub use source::{Files, Source};
pub use statistics::Precision;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::input::{InputError, nearest};
use crate::layout::Layout;
use crate::machine::Machine;
use crate::strategy::{Policy, Strategy};
use crate::time::{HORIZON, NEVER, Nanos};
use crate::workload::Workload;

/// The version of the scenario format.
pub const FORMAT: u64 = 1;

/// A scenario that has been read and checked. To change a key, read it with an override.
#[derive(Debug, Clone)]
pub struct Scenario {
    /// Its title.
    pub name: String,
    /// A line on what it shows.
    pub description: Option<String>,
    /// The requests.
    #[doc(hidden)]
    pub workload: Workload,
    /// Requests that arrive before this time are served but not counted.
    #[doc(hidden)]
    pub warmup: Nanos,
    /// Whether `warmup` is "auto". It is then 0 until the simulator has found it.
    #[doc(hidden)]
    pub finds_warmup: bool,
    /// How many times each strategy is simulated, each time on other requests.
    pub replications: u32,
    /// Whether the scenario leaves their number to poolsim.
    #[doc(hidden)]
    pub chooses_replications: bool,
    /// If set, replications go on until the figures are this precise.
    #[doc(hidden)]
    pub precision: Option<Precision>,
    /// What the workers share.
    #[doc(hidden)]
    pub machine: Machine,
    /// The `[[strategy]]` entries, in order.
    #[doc(hidden)]
    pub contenders: Vec<Contender>,
    /// The keys with overrides and defaults applied, and the hashes of the files read.
    #[doc(hidden)]
    pub resolved: Value,
    /// The pool that served the log or trace, alone under its load as it was recorded.
    #[doc(hidden)]
    pub as_recorded: Option<Arc<Scenario>>,
    /// Things about the input that its author should know, in sentences.
    pub notes: Vec<String>,
    shared_rules: contenders::Rules,
}

/// A named strategy with the rules of its pool.
#[derive(Debug, Clone)]
pub struct Contender {
    /// Unique in the scenario.
    pub name: String,
    /// The strategy. In a layout, that of its first workers.
    pub policy: Policy,
    /// How its workers are arranged.
    pub layout: Layout,
    /// Its keys, for the results.
    pub settings: Map<String, Value>,
    /// `[workers]`, with this strategy's overrides.
    pub workers: WorkerRules,
    /// `[queue]`, with this strategy's overrides.
    pub queue: QueueRules,
    /// `[clients]`, with this strategy's overrides.
    pub clients: ClientRules,
}

/// The `[workers]` keys. A time that is `None` is not stated: see [`Costs`](crate::Costs).
#[derive(Debug, Clone, Copy, Default)]
pub struct WorkerRules {
    /// `None` simulates threads and measures both kinds.
    pub kind: Option<WorkerKind>,
    /// How a process is started.
    pub start: ProcessStart,
    /// The creator's time for each worker.
    pub create_time: Option<Nanos>,
    /// Each worker's time to get ready.
    pub startup_time: Option<Nanos>,
    /// A worker's time per request beyond its work.
    pub request_overhead: Option<Nanos>,
    /// Bytes for each worker, from when it is asked for until it exits.
    pub memory: u64,
    /// Which idle worker gets a request.
    pub pick: Pick,
    /// Whether the scenario sets `pick`. If not, a kind of strategy may.
    pub is_pick_stated: bool,
    /// A worker exits after this many requests,
    pub max_requests: Option<u64>,
    /// plus a number of its own from 0 to this.
    pub max_requests_jitter: u64,
    /// As the server is set. [`Trial::keep_alive`](crate::Trial::keep_alive) is what applies.
    pub keep_alive: Option<KeepAlive>,
    /// When a worker is killed for taking too long over a request.
    pub time_limit: Option<TimeLimit>,
}

/// After an answer, a worker serves only that connection until it is closed. `max_requests` then
/// counts connections.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KeepAlive {
    /// The longest wait for the connection's next request. More than 0.
    pub timeout: Nanos,
    /// How many requests may follow a connection's first.
    pub max_reuses: Option<u32>,
}

/// PHP-FPM's `request_terminate_timeout`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeLimit {
    /// A worker that has spent this long on a request is killed at the next check.
    pub timeout: Nanos,
    /// The time between checks. More than 0, and at most `timeout`.
    pub check_period: Nanos,
}

/// What a worker is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkerKind {
    /// A thread of the supervisor's process.
    #[default]
    Thread,
    /// A process of its own.
    Process,
}

/// How a process worker is started.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ProcessStart {
    /// As a copy of a running process.
    #[default]
    Fork,
    /// By loading the program afresh.
    Exec,
}

/// Which idle worker gets a request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pick {
    /// Work rotates through all workers.
    #[default]
    LongestIdle,
    /// Work stays with a few.
    MostRecent,
}

/// The `[queue]` keys.
#[derive(Debug, Clone, Copy, Default)]
pub struct QueueRules {
    /// The most requests queued.
    pub capacity: Option<usize>,
    /// Whether the scenario sets `capacity`, if only to lift it. If not, a kind of strategy may.
    pub is_capacity_stated: bool,
    /// Who is served next.
    pub order: Order,
    /// Whether a full queue drops its oldest request to take a new one.
    pub drop_oldest: bool,
    /// A request that has been queued this long times out.
    pub max_wait: Option<Nanos>,
    /// Set if the queue is a server's listen queue, whose backlog is one less than `capacity`.
    pub socket: Option<Socket>,
}

/// What a server listens on, which decides what a full listen queue does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Socket {
    /// It ignores a new connection, which the client's kernel tries again.
    Tcp,
    /// It refuses a new connection.
    Unix,
}

/// Who is served next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    /// The oldest.
    #[default]
    Fifo,
    /// The newest.
    Lifo,
    /// The oldest of the highest priority.
    Priority,
}

/// The `[clients]` keys.
#[derive(Debug, Clone, Copy)]
pub struct ClientRules {
    /// A client gives up an attempt this long after sending it.
    pub timeout: Option<Nanos>,
    /// Whether the pool then drops the attempt. Otherwise it is served for nobody.
    pub stop_on_timeout: bool,
    /// How many more attempts may follow one that was rejected, timed out or failed.
    pub retries: u16,
    /// The pause before the first retry.
    pub backoff: Nanos,
    /// Each later pause is this many times the one before,
    pub backoff_factor: f64,
    /// up to this.
    pub max_backoff: Option<Nanos>,
    /// A pause is shortened by a random part of itself, from 0 to this.
    pub jitter: f64,
    /// The retries that each new request earns for all clients together.
    pub retry_budget: Option<f64>,
}

impl Default for ClientRules {
    fn default() -> Self {
        Self {
            timeout: None,
            stop_on_timeout: false,
            retries: 0,
            backoff: 0,
            backoff_factor: 2.0,
            max_backoff: None,
            jitter: 0.0,
            retry_budget: None,
        }
    }
}

impl Scenario {
    /// Reads a scenario from TOML text. Paths in it are relative to the current directory.
    pub fn parse(text: &str) -> Result<Self, InputError> {
        Source::new("scenario", text, Files::Folder(".".into())).load(&[])
    }

    /// Adds a strategy of your own, under the scenario's `[workers]`, `[queue]` and `[clients]`.
    /// `make` is called for each replication. In a pipeline it runs each lane of every stage, and
    /// the stages are otherwise the first strategy's.
    pub fn add_strategy<S: Strategy>(
        &mut self,
        name: &str,
        make: impl Fn() -> S + Send + Sync + 'static,
    ) -> Result<(), InputError> {
        if self.contenders.iter().any(|contender| contender.name == name) {
            return Err(
                InputError::new(format!("two strategies are named `{name}`")).remedy("rename one")
            );
        }
        let (workers, queue, clients) = self.shared_rules;
        let policy = Policy::Custom(Arc::new(move || Box::new(make())));
        let settings = Map::from_iter([("kind".to_owned(), "custom".into())]);
        let mut contender = Contender {
            settings,
            queue,
            clients,
            ..Contender::new(name.to_owned(), policy, workers)
        };
        if let Some(Layout::Pipeline(first)) = self.contenders.first().map(|first| &first.layout) {
            let mut pipeline = crate::pipeline::Pipeline::clone(first);
            for (stage, plan) in pipeline.stages.iter_mut().zip(&mut pipeline.plan.stages) {
                stage.pool.contenders[0].policy = contender.policy.clone();
                plan.queue.is_managed = true;
            }
            contender.layout = Layout::Pipeline(Arc::new(pipeline));
        }
        self.contenders.push(contender);
        Ok(())
    }

    /// Keeps only the strategies with these names.
    pub fn keep_only(&mut self, names: &[String]) -> Result<(), InputError> {
        let known = || self.contenders.iter().map(|contender| contender.name.as_str());
        if let Some(name) = names.iter().find(|name| !known().any(|known| known == *name)) {
            return Err(InputError::new(format!("no strategy is named `{name}`"))
                .within("--only")
                .remedy(choices(name, &known().collect::<Vec<_>>())));
        }
        self.contenders.retain(|contender| names.contains(&contender.name));
        Ok(())
    }
}

impl Contender {
    /// One pool with an unbounded queue and patient clients.
    fn new(name: String, policy: Policy, workers: WorkerRules) -> Self {
        let (layout, settings, queue, clients) = Default::default();
        Self { name, policy, layout, settings, workers, queue, clients }
    }

    /// The most workers that its pool can reach, if limited. A Java pool may stay below its `max`.
    pub(crate) fn most_workers(&self) -> Option<u32> {
        match &self.policy {
            Policy::ThreadPool(rules) => rules.stuck_at(self.queue.capacity).or(rules.max),
            other => other.max_workers(),
        }
    }

    /// Whether its layout is a job server.
    pub fn is_job_server(&self) -> bool {
        matches!(self.layout, Layout::JobServer(_))
    }

    /// Whether replications differ on the same requests.
    pub fn is_random(&self) -> bool {
        let in_layout = match &self.layout {
            Layout::Pool => false,
            Layout::Pipeline(pipeline) => pipeline.is_random(),
            Layout::JobServer(server) => server.is_random(),
        };
        in_layout
            || (self.clients.retries > 0 && self.clients.jitter > 0.0)
            || self.workers.max_requests_jitter > 0
            || self.policy.is_random()
    }
}

impl Socket {
    /// Linux's default for `net.core.somaxconn`, which caps every backlog.
    pub const SOMAXCONN: u32 = 4096;
}

impl TimeLimit {
    /// The check that would kill a request begun at `start`. When the server began its checks is
    /// not known, so the first comes half a period after time 0.
    pub(crate) fn due(self, start: Nanos) -> Nanos {
        if start > HORIZON {
            return NEVER;
        }
        let half = self.check_period / 2;
        (start + self.timeout - half).next_multiple_of(self.check_period) + half
    }
}

impl WorkerKind {
    /// Its name in scenarios and results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Thread => "thread",
            Self::Process => "process",
        }
    }
}

/// The remedy for a `word` that is none of `valid`.
pub fn choices(word: &str, valid: &[&str]) -> String {
    let all = valid.join(", ");
    match nearest(word, valid.iter().copied()) {
        Some(near) => format!("did you mean `{near}`? The choices are: {all}"),
        None => format!("the choices are: {all}"),
    }
}
