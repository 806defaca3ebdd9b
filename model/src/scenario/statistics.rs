//! `warmup = "auto"`, and replications until a `precision`.

use toml::Value;

use super::Scenario;
use super::section::{Read, Section};
use super::values::{count, duration, number, one_of, optional, text};
use crate::input::InputError;
use crate::limits;
use crate::summary::Measure;
use crate::time::Nanos;

const USUAL_MOST_REPLICATIONS: u32 = 1_000;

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

/// The replications of a scenario that does not state them.
pub(super) fn usual_replications(scenario: &Scenario) -> u32 {
    if scenario.is_random() { 10 } else { 1 }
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
