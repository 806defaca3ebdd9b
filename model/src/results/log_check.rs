//! The model beside the log that it was made from. `docs/logs.md` is the reference.

use serde::{Deserialize, Serialize};

/// The latency of a set of requests, in seconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are the metrics of the same names")]
pub struct Latencies {
    pub latency_mean_s: f64,
    pub latency_p50_s: f64,
    pub latency_p99_s: f64,
}

/// What can be said of work that was taken from logged latencies.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogCheck {
    /// The strategy that served the log. Without one, the work includes the waits.
    pub served_by: Option<String>,
}
