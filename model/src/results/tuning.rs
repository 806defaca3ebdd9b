//! What `tune` adds to the results. `docs/tuning.md` is the reference.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::sweep::Grid;

/// The question that was asked, and the answer for each strategy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// The targets, such as `p99 <= 250ms`.
    pub targets: Vec<String>,
    /// The metric that was minimised.
    pub cost: String,
    /// The strategy that meets the targets at the least cost, if any does.
    pub best: Option<String>,
    /// The keys that were left as they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
    /// The keys that were searched among given values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vary: Option<Grid>,
    /// On how many resamples of the trace each setting was judged, if on any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resamples: Option<u32>,
    /// Whether the requests are the tasks of a batch job, so that more load is more tasks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub batch: bool,
    /// Whether the search was interrupted, so that the settings are only the best so far.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// In the order of the rows.
    pub strategies: Vec<Recommendation>,
}

/// What to set for one strategy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recommendation {
    /// The strategy's name.
    pub strategy: String,
    /// The settings in the scenario.
    pub current: Standing,
    /// The cheapest that meet the targets, or else the nearest. `None` if it cannot be tuned.
    pub tuned: Option<Standing>,
    /// How much more load the tuned settings bear, as a part of the scenario's.
    pub headroom: Option<f64>,
    /// What is in the way of the targets, or why it cannot be tuned, as a clause.
    pub obstacle: Option<String>,
    /// How many settings were simulated.
    pub candidates: u32,
    /// What it would cost without settings that are not tuned, where that is clearly less.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Alternative>,
    /// The `[[strategy]]` table with the tuned settings, if they meet the targets.
    pub toml: Option<String>,
    /// The same as lines for the server's own configuration.
    pub directives: Option<String>,
}

/// The cheapest settings that meet the targets, if some that are not tuned are switched off.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    /// What is switched off, in words.
    pub without: Vec<String>,
    /// The keys and values that do so.
    pub changes: Map<String, Value>,
    /// The keys that are tuned.
    pub settings: Map<String, Value>,
    /// The value of the cost.
    pub cost: f64,
}

/// How some settings fare.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The keys that are tuned. A null is a limit that is not set.
    pub settings: Map<String, Value>,
    /// Whether they meet every target, with no loss or overload that none allows, and fit the memory.
    pub meets: bool,
    /// The value of the cost.
    pub cost: Option<f64>,
    /// The part of the arrivals that did not complete.
    pub lost_share: f64,
    /// One for each target, then one for each other reason that they miss.
    pub checks: Vec<Check>,
    /// The share of the trace's resamples on which they meet every target, if judged on any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resamples_met: Option<f64>,
}

/// One target against the figures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// The figure's name, which ends in its unit.
    pub metric: String,
    /// What it must not pass.
    pub limit: f64,
    /// Its estimate. For a peak, the worst replication's.
    pub value: Option<f64>,
    /// What is held against the limit: the worse end of the interval, or the value if it has none.
    pub bound: Option<f64>,
    /// Whether that keeps to the limit.
    pub met: bool,
    /// The better end of the interval. If only this keeps to the limit, more replications may decide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best: Option<f64>,
    /// Whether no target states it: a kind of loss that none allows, overload, or the machine's memory.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub implied: bool,
}

impl Recommendation {
    /// The tuned settings, or the current ones if it cannot be tuned.
    pub fn outcome(&self) -> &Standing {
        self.tuned.as_ref().unwrap_or(&self.current)
    }
}

impl Check {
    /// The `metric` of a check that fails because the pool may grow beyond the machine's memory.
    pub const MEMORY_AT_LIMIT: &str = "memory_at_limit_bytes";
}

impl Tuning {
    /// The most headroom that is looked for: ten times the load.
    pub const MOST_HEADROOM: f64 = 9.0;
    /// The warning on a row whose settings are only the nearest.
    pub const MISSED: &str = "Misses the targets.";
}
