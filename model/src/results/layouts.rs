//! The parts of a row that only pipelines and job servers have.

use serde::{Deserialize, Serialize};

use super::Metrics;
use crate::job_server::{Diagnosis, Stalls};

/// The figures of one stage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StageRow {
    /// The stage's name.
    pub stage: String,
    /// Means over replications. Shares are of its workers' time.
    pub metrics: Metrics,
    /// The course of the first replication.
    #[serde(default)]
    pub timeline: StageTimeline,
}

/// Means across the steps of the row's [`Timeline`](super::Timeline).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StageTimeline {
    /// Workers that have something to do.
    pub busy: Vec<f32>,
    /// Workers that wait for room downstream.
    pub blocked: Vec<f32>,
    /// Workers that wait for work.
    pub starved: Vec<f32>,
    /// Workers not ready yet.
    pub starting: Vec<f32>,
    /// Messages or tasks that wait for this stage.
    pub queue: Vec<f32>,
}

/// A job server's figures, warm-up included. Counts are summed over replications.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ServerRow {
    /// How often the distributor was held up, and what it then saw.
    #[serde(flatten)]
    pub stalls: Stalls,
    /// What that shows.
    pub diagnosis: Option<Diagnosis>,
    /// Further tries at tasks whose worker died.
    pub retries: u64,
    /// By process, the tasks placed on it.
    pub tasks: Vec<u64>,
    /// By process, the part of the run for which it was busy.
    pub busy_shares: Vec<f64>,
}

impl StageRow {
    /// The mean time in its queue, in seconds, by Little's law.
    pub fn wait_mean_s(&self) -> Option<f64> {
        let value = |metric: &str| self.metrics.get(metric)?.value;
        Some(value("queue_mean")? / value("throughput_per_s")?).filter(|wait| wait.is_finite())
    }
}

impl ServerRow {
    /// The figures of these replications together.
    pub(crate) fn of_all(replications: &[Self]) -> Option<Self> {
        let (first, later) = replications.split_first()?;
        let mut all = first.clone();
        for one in later {
            all.stalls += one.stalls;
            all.retries += one.retries;
            all.tasks.iter_mut().zip(&one.tasks).for_each(|(sum, more)| *sum += more);
            all.busy_shares.iter_mut().zip(&one.busy_shares).for_each(|(sum, more)| *sum += more);
        }
        all.busy_shares.iter_mut().for_each(|sum| *sum /= replications.len() as f64);
        Some(Self { diagnosis: all.stalls.diagnosis(), ..all })
    }
}
