//! What `tune` adds to the results. `docs/tuning.md` is the reference.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The question that was asked, and the answer for each strategy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// The targets, such as `p99 <= 250ms`.
    pub targets: Vec<String>,
    /// The metric that was minimised.
    pub cost: String,
    /// The strategy that meets the targets at the least cost, if any does.
    pub best: Option<String>,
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
    /// The `[[strategy]]` table with the tuned settings, if they meet the targets.
    pub toml: Option<String>,
    /// The same as lines for the server's own configuration.
    pub directives: Option<String>,
}

/// How some settings fare.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The keys that are tuned. A null is a limit that is not set.
    pub settings: Map<String, Value>,
    /// Whether they meet every target, with no loss or overload that none allows.
    pub meets: bool,
    /// The value of the cost.
    pub cost: Option<f64>,
    /// The part of the arrivals that did not complete.
    pub lost_share: f64,
    /// One for each target.
    pub checks: Vec<Check>,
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

impl Tuning {
    /// The most headroom that is looked for: ten times the load.
    pub const MOST_HEADROOM: f64 = 9.0;
    /// The warning on a row whose settings are only the nearest.
    pub const MISSED: &str = "Misses the targets.";
}
