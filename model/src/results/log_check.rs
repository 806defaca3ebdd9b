//! The model beside the log that its work was taken from. `docs/logs.md` is the reference.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Check, Results};

/// The latency of a set of requests, in seconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are the metrics of the same names")]
pub struct Latencies {
    pub latency_mean_s: f64,
    pub latency_p50_s: f64,
    pub latency_p99_s: f64,
}

/// How far work that was taken from logged latencies can be trusted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LogCheck {
    /// The strategy that served the log. Without one, the work includes any wait for a worker.
    pub served_by: Option<String>,
    /// Its keys, `kind` included. A row of the same name may have others.
    pub settings: Map<String, Value>,
    /// The log's own figures, if it names that.
    pub logged: Option<Latencies>,
    /// Those of `served_by`, under the load as it was recorded.
    pub simulated: Option<Latencies>,
    /// Whether single replications differ enough to explain the gap between those two.
    pub is_within_chance: bool,
    /// Whether the log has no durations, and the work is still [`Self::GUESSED_WORK`].
    pub is_work_guessed: bool,
    /// What the log itself shows.
    #[serde(flatten)]
    pub evidence: LogEvidence,
}

/// What a log shows of the pool that served it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LogEvidence {
    /// Whether the work comes from elsewhere, so that the log only checks the model.
    pub is_work_stated: bool,
    /// What the logged durations cover.
    pub durations_cover: Coverage,
    /// The step of its stamps or durations, if that is too coarse to order the requests.
    pub resolution_s: Option<f64>,
    /// Whether much of the durations was waiting, which that step makes uncertain.
    pub has_rough_waits: bool,
    /// How many very long requests must have been slow clients, and were given the mean work.
    pub slow_clients: usize,
    /// The smallest fixed pool that can have served it, if the stated pool cannot have.
    pub least_workers: Option<u32>,
    /// The size of a fixed pool that explains it clearly better than the stated pool, or than none.
    pub likely_workers: Option<u32>,
    /// How many times more work its requests seem to need in busy periods than in quiet ones, route
    /// for route, if that is clearly more.
    pub slowdown: Option<f64>,
    /// In a log that leaves out the wait, the share of requests that took the pool's last worker.
    pub full_share: Option<f64>,
}

/// What a logged duration covers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    /// The time on a worker: the pool wrote the log itself.
    Work,
    /// That, and the wait for a worker.
    #[default]
    Wait,
    /// Those, and the time that a client takes to send and to receive.
    Client,
}

impl Latencies {
    /// The mean, p50 and p99.
    pub fn all(&self) -> [f64; 3] {
        [self.latency_mean_s, self.latency_p50_s, self.latency_p99_s]
    }
}

impl Results {
    /// Where the model is known not to fit its log, no row can be told to meet its targets.
    #[doc(hidden)]
    pub fn withhold_verdicts(&mut self) {
        let doubt = Check::failed(Check::NOT_SUPPORTED, 0.0, 1.0);
        if self.log_check.as_ref().is_some_and(LogCheck::refutes_model) {
            let judged = self.results.iter_mut().map(|row| &mut row.checks);
            for checks in judged.filter(|checks| !checks.is_empty() && !checks.contains(&doubt)) {
                checks.push(doubt.clone());
            }
        }
    }
}

impl LogCheck {
    /// The `work.io` that `poolsim new` writes for a log with no durations.
    pub const GUESSED_WORK: &str = r#"{ dist = "lognormal", mean = "100ms", cv = 1 }"#;

    /// Whether the work is a guess, or the simulation is off by more than chance explains, or a
    /// log that leaves out the wait.
    pub fn refutes_model(&self) -> bool {
        let omits_wait = self.evidence.durations_cover == Coverage::Work;
        let is_unexplained = |(_, gap)| !(self.is_within_chance || (omits_wait && gap > 0.0));
        self.is_work_guessed || self.disagreement().is_some_and(is_unexplained)
    }

    /// The largest part of a logged figure by which the simulated one may differ and still agree.
    pub const TOLERANCE: f64 = 0.1;

    /// If the simulation and the log disagree: the position in [`Latencies::all`] of the figure that
    /// is furthest off, and the gap as a part of the log's, positive if the simulation is slower.
    pub fn disagreement(&self) -> Option<(usize, f64)> {
        // Logs keep milliseconds, so a smaller gap in a smaller figure is rounding.
        const LEAST_SECONDS: f64 = 0.01;
        let pairs = self.simulated?.all().into_iter().zip(self.logged?.all());
        let gaps =
            pairs.map(|(simulated, logged)| (simulated - logged) / logged.max(LEAST_SECONDS));
        gaps.enumerate()
            .filter(|gap| gap.1.abs() > Self::TOLERANCE)
            .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
    }
}
