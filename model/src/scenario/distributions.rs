//! A value that is constant or drawn: `"2ms"`, or `{ dist = "lognormal", mean = "2ms", cv = 1 }`.

use toml::Value;

use super::section::{Read, Section};
use super::source::Inputs;
use super::values::{duration, number, text, within_worker_memory, worker_size};
use crate::input::{InputError, Quantity, read_samples};
use crate::limits;
use crate::units::{format_bytes, format_count, format_duration};
use crate::workload::{Distribution, Family, Spread};

/// What a distribution's values are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    Time,
    Memory,
    Count,
}

#[derive(Clone, Copy)]
enum Kind {
    Constant,
    Exponential,
    Fitted(Family),
    Mixture,
    Empirical,
}

const SPREAD: [&str; 4] = ["mean", "cv", "median", "p99"];

/// Each kind with its keys beside `dist`.
const KINDS: [(&str, (Kind, &[&str])); 9] = [
    ("constant", (Kind::Constant, &["value", "mean"])),
    ("exponential", (Kind::Exponential, &["mean", "median"])),
    ("lognormal", (Kind::Fitted(Family::Lognormal), &SPREAD)),
    ("uniform", (Kind::Fitted(Family::Uniform), &["min", "max", "mean", "cv", "median", "p99"])),
    ("gamma", (Kind::Fitted(Family::Gamma), &SPREAD)),
    ("weibull", (Kind::Fitted(Family::Weibull), &SPREAD)),
    ("pareto", (Kind::Fitted(Family::Pareto), &["mean", "cv", "median", "p99", "shape"])),
    ("mixture", (Kind::Mixture, &["parts"])),
    ("empirical", (Kind::Empirical, &["values", "file", "column"])),
];

impl Measure {
    fn parse(self, value: &Value) -> Result<f64, InputError> {
        match self {
            Self::Time => duration(value).map(|nanos| nanos as f64),
            Self::Memory => worker_size(value).map(|bytes| bytes as f64),
            Self::Count => number(0.0..=limits::SOURCES.into())(value),
        }
    }

    fn example(self) -> &'static str {
        match self {
            Self::Time => "\"40ms\"",
            Self::Memory => "\"8MiB\"",
            Self::Count => "10",
        }
    }
}

/// The distribution under `key`, if the key is there.
pub(super) fn read(
    holder: &mut Section<'_>,
    key: &str,
    measure: Measure,
    inputs: &mut Inputs<'_>,
) -> Read<Option<Distribution>> {
    if !holder.table.get(key).is_some_and(Value::is_table) {
        return Ok(holder
            .get(key, |value: &Value| measure.parse(value))?
            .map(Distribution::constant));
    }
    holder
        .section(key)?
        .map(|mut section| from_table(&mut section, &[], measure, inputs))
        .transpose()
}

/// `others` are keys of the table that are not the distribution's.
fn from_table(
    section: &mut Section<'_>,
    others: &[&str],
    measure: Measure,
    inputs: &mut Inputs<'_>,
) -> Read<Distribution> {
    let (kind, keys) = match section.has("value") && !section.has("dist") {
        true => KINDS[0].1,
        false => section.kind("dist", "\"exponential\"", &KINDS)?,
    };
    section.allow(&[&["dist"], keys, others].concat())?;
    let value =
        |key: &str| section.require(key, measure.example(), |value: &Value| measure.parse(value));
    let given: Vec<&str> = keys.iter().copied().filter(|key| section.has(key)).collect();
    let positive = |key: &str| match value(key)? {
        0.0 => Err(section.problem(
            key,
            format!("`{key}` is zero"),
            "give more, or write 0 in place of the whole distribution",
        )),
        positive => Ok(positive),
    };
    let ordered = |low: f64, key: &str, low_key: &str| match value(key)? {
        high if high > low => Ok(high),
        _ => Err(section.problem(
            key,
            format!("`{key}` is not above `{low_key}`"),
            "raise it, or write a constant",
        )),
    };
    let or_advise = |fitted: Result<Distribution, String>, key: &str| {
        fitted.map_err(|cause| {
            section.problem(key, cause, "change the spread, or choose another `dist`")
        })
    };
    match (kind, &given[..]) {
        (Kind::Constant, &[key]) => Ok(Distribution::constant(value(key)?)),
        (Kind::Exponential, ["mean"]) => Ok(Distribution::exponential(value("mean")?)),
        (Kind::Exponential, ["median"]) => {
            Ok(Distribution::exponential(value("median")? / 2f64.ln()))
        }
        (Kind::Fitted(family), ["mean", "cv"]) => {
            match section.require("cv", "1.5", number(0.0..=1e3))? {
                0.0 => Ok(Distribution::constant(value("mean")?)),
                cv => or_advise(
                    Distribution::fit(family, Spread::MeanCv { mean: positive("mean")?, cv }),
                    "cv",
                ),
            }
        }
        (Kind::Fitted(family), ["median", "p99"]) => {
            let median = positive("median")?;
            let spread = Spread::MedianP99 { median, p99: ordered(median, "p99", "median")? };
            or_advise(Distribution::fit(family, spread), "p99")
        }
        (Kind::Fitted(_), ["min", "max"]) => {
            let min = value("min")?;
            Ok(Distribution::uniform(min, ordered(min, "max", "min")?))
        }
        (Kind::Fitted(_), ["mean", "shape"]) => {
            let shape = section.require("shape", "1.5", number(0.0..=1e3))?;
            or_advise(Distribution::pareto(positive("mean")?, shape), "shape")
        }
        (Kind::Mixture, ["parts"]) => mixture(section, measure, inputs),
        (Kind::Empirical, ["values"]) => {
            section.require("values", "[]", |list: &Value| listed(list, measure))
        }
        (Kind::Empirical, ["file"] | ["file", "column"]) => sampled(section, measure, inputs),
        _ => Err(section.problem(
            "dist",
            "these keys do not describe the distribution",
            ways_to_give(kind),
        )),
    }
}

fn ways_to_give(kind: Kind) -> &'static str {
    match kind {
        Kind::Constant => "give `value`",
        Kind::Exponential => "give `mean` or `median`",
        Kind::Fitted(Family::Uniform) => {
            "give `min` and `max`, `mean` and `cv`, or `median` and `p99`"
        }
        Kind::Fitted(Family::Pareto) => {
            "give `mean` and `cv`, `median` and `p99`, or `mean` and `shape`"
        }
        Kind::Fitted(_) => "give `mean` and `cv`, or `median` and `p99`",
        Kind::Mixture => {
            r#"give parts = [{ share = 0.9, value = "5ms" }, { share = 0.1, dist = "exponential", mean = "1s" }]"#
        }
        Kind::Empirical => "give a list of `values`, or a `file` and optionally its `column`",
    }
}

fn mixture(
    section: &mut Section<'_>,
    measure: Measure,
    inputs: &mut Inputs<'_>,
) -> Read<Distribution> {
    let part = |mut part: Section<'_>| {
        let distribution = from_table(&mut part, &["share"], measure, inputs)?;
        Ok((part.require("share", "0.1", number(1e-12..=1e12))?, distribution))
    };
    let parts: Vec<_> = section.sections("parts")?.into_iter().map(part).collect::<Read<_>>()?;
    if parts.is_empty() {
        return Err(section.problem(
            "parts",
            "the mixture has no parts",
            ways_to_give(Kind::Mixture),
        ));
    }
    Ok(Distribution::mixture(parts))
}

fn listed(list: &Value, measure: Measure) -> Result<Distribution, InputError> {
    let Some(values) = list.as_array().filter(|values| !values.is_empty()) else {
        let remedy = format!("write values = [{}, ...]", measure.example());
        return Err(InputError::new("expected a list of values").remedy(remedy));
    };
    let samples = values.iter().map(|value| Ok(measure.parse(value)?.round() as u64));
    Ok(Distribution::empirical(samples.collect::<Result<_, _>>()?))
}

fn sampled(section: &Section<'_>, measure: Measure, inputs: &mut Inputs<'_>) -> Read<Distribution> {
    let (file, column) =
        (section.require("file", "\"samples.csv\"", text)?, section.get("column", text)?);
    let quantity = if measure == Measure::Time { Quantity::Duration } else { Quantity::Size };
    let how = (&column, measure == Measure::Time, measure == Measure::Memory);
    let read = inputs.read(&file, how, |name, contents| {
        let samples = read_samples(name, contents, column.as_deref(), quantity)?;
        if measure == Measure::Memory {
            within_worker_memory(samples.iter().max().copied().unwrap_or(0))?;
        }
        Ok((format_count(samples.len() as u64), Distribution::empirical(samples)))
    });
    let (count, distribution) =
        (*read.map_err(|error| section.locate("file", error))?.value).clone();
    // Bare numbers have no unit, so show how they were read.
    let mean = match measure {
        Measure::Time => format_duration(distribution.mean() as u64),
        Measure::Memory => format_bytes(distribution.mean()),
        Measure::Count => format!("{:.1}", distribution.mean()),
    };
    inputs.notes.push(format!("{file} has {count} samples with a mean of {mean}."));
    Ok(distribution)
}
