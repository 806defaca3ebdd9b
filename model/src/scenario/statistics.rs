//! `warmup = "auto"`, the usual number of replications, and replications until a `precision`.

use toml::Value;

use super::Scenario;
use super::section::{Read, Section};
use super::values::{count, duration, number, one_of, optional, text};
use crate::input::InputError;
use crate::limits;
use crate::summary::Measure;
use crate::theory::{squared_cv, work_variability};
use crate::time::Nanos;
use crate::workload::{Arrivals, Workload};

const USUAL_MOST_REPLICATIONS: u32 = 1_000;
/// The least and the most replications of a random scenario that does not state them.
const UNSTATED_REPLICATIONS: (f64, f64) = (10.0, 5_000.0);
/// How often its rarest event should occur in them all. About two of these then lie beyond p99.
const RARE_EVENTS: f64 = 200.0;
/// Replications are added for that until a strategy has this many requests.
const MOST_REQUESTS_FOR_RARE_EVENTS: f64 = 10e6;
/// The most replications of a trace for the moments of a server's tick, and their requests.
const FOR_TICKS: (f64, f64) = (100.0, 200e3);

/// When there have been enough replications.
#[derive(Debug, Clone)]
pub struct Precision {
    /// How far an interval may reach on either side, as a part of its value.
    pub within: f64,
    /// The figures that must be so precise, for every strategy.
    pub of: Vec<Measure>,
    /// The most replications.
    pub most: u32,
}

/// A time, or `None` for "auto".
pub(super) fn warmup(value: &Value) -> Result<Option<Nanos>, InputError> {
    if one_of(&[("auto", ())])(value).is_ok() {
        return Ok(None);
    }
    let remedy = r#"write a number and a unit, in quotes, such as "5s", or write "auto""#;
    duration(value).map(Some).map_err(|error| error.remedy(remedy))
}

/// The replications of a scenario that does not state them: enough to see its rarest event.
pub(super) fn usual_replications(scenario: &Scenario) -> u32 {
    if !scenario.is_random() {
        return 1;
    }
    let (workload, (least, most)) = (&scenario.workload, UNSTATED_REPLICATIONS);
    let (requests, span) = workload.expected_size();
    let cost = requests.max(span * workload.arrivals.changes_per_second());
    let events = workload.bursts().unwrap_or(f64::INFINITY).min(rare_draws(workload));
    let mut wanted = (RARE_EVENTS / events).min(MOST_REQUESTS_FOR_RARE_EVENTS / cost).min(most);
    // A short trace has few bursts, and a few unlucky ticks decide its p99.
    if workload.trace().is_some() && scenario.contenders.iter().any(|it| it.policy.is_random()) {
        wanted = wanted.max(FOR_TICKS.0.min(FOR_TICKS.1 / cost));
    }
    ((wanted / least).round().max(1.0) * least) as u32
}

/// About how many requests of one replication are of the rarest kind: in a small class, or far out
/// in a heavy tail of the work, the gaps or the batch sizes.
fn rare_draws(workload: &Workload) -> f64 {
    if workload.trace().is_some_and(|trace| trace.cpu.is_some() || trace.io.is_some()) {
        return f64::INFINITY;
    }
    let requests = workload.expected_size().0;
    // Draws from so far out supply most of the variance, and so most of the waiting.
    let in_tail = |draws: f64, squared_cv: f64| match squared_cv > 4.0 {
        true => draws / (1.0 + squared_cv).powi(2),
        false => f64::INFINITY,
    };
    let arrivals = requests / workload.batch.as_ref().map_or(1.0, |size| size.mean());
    let of_arrivals = match &workload.arrivals {
        Arrivals::Renewal { gap } => in_tail(arrivals, squared_cv(gap)),
        // The size of a cluster has this squared cv.
        Arrivals::Hawkes { branching, .. } => {
            in_tail(arrivals * (1.0 - branching), branching / (1.0 - branching))
        }
        _ => f64::INFINITY,
    };
    let small_classes = workload.classes.iter().filter(|it| it.share > 0.0 && it.share < 0.05);
    (small_classes.map(|class| requests * class.share))
        .chain(workload.batch.as_ref().map(|size| in_tail(arrivals, squared_cv(size))))
        .fold(of_arrivals.min(in_tail(requests, work_variability(workload))), f64::min)
}

/// The precision of a scenario that has all else.
pub(super) fn precision(top: &mut Section<'_>, scenario: &Scenario) -> Read<Option<Precision>> {
    let share = |value: &Value| {
        number(1e-4..=0.5)(value).map_err(|error| error.remedy(r#"give "0.01%" to "50%""#))
    };
    let Some(within) = top.get("precision", optional(share))?.flatten() else {
        let stray = ["precision_of", "max_replications"].into_iter().find(|key| top.has(key));
        return match stray.filter(|_| !top.has("precision")) {
            None => Ok(None),
            Some(key) => Err(top.problem(
                key,
                format!("`{key}` has no effect without `precision`"),
                "add, for example, precision = \"2%\"",
            )),
        };
    };
    let of = top.get_or("precision_of", vec!["mean", "p99"], measures)?;
    let strategies = scenario.contenders.len() as u64;
    let requests = (scenario.workload.expected_size().0 as u64).max(1);
    let allowed = (limits::TOTAL_REPLICATIONS.min(limits::TOTAL_REQUESTS / requests) / strategies)
        .min(limits::REPLICATIONS) as u32;
    let least = scenario.replications;
    let usual = USUAL_MOST_REPLICATIONS.min(allowed).max(least);
    let most = top.get_or("max_replications", usual, count(least..=allowed.max(least)))?;
    Ok(Some(Precision { within, of, most }))
}

/// A list of names, or one text with commas between them.
fn measures(value: &Value) -> Result<Vec<Measure>, InputError> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let names = items.iter().map(text).collect::<Result<Vec<_>, _>>()?;
    names.join(",").split(',').map(str::parse).collect()
}
