//! The kinds of value in a scenario.

use std::ops::RangeInclusive;

use toml::Value;

use super::choices;
use super::section::Parser;
use crate::input::InputError;
use crate::limits;
use crate::time::Nanos;
use crate::units::{self, format_count};

type Parsed<T> = Result<T, InputError>;

/// A string's contents, or any other value as it is written.
fn spelling(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn advise<T>(parsed: Result<T, String>, remedy: &str) -> Parsed<T> {
    parsed.map_err(|cause| InputError::new(cause).remedy(remedy))
}

pub(super) fn duration(value: &Value) -> Parsed<Nanos> {
    let remedy = r#"write a number and a unit, in quotes: "250us", "1.5ms", "60s", "5min" or "2h""#;
    advise(units::parse_duration(&spelling(value)), remedy)
}

pub(super) fn positive_duration(value: &Value) -> Parsed<Nanos> {
    match duration(value)? {
        0 => Err(InputError::new("this duration cannot be zero").remedy("give a longer one")),
        positive => Ok(positive),
    }
}

pub(super) fn size(value: &Value) -> Parsed<u64> {
    let remedy = r#"write a number and a unit, in quotes: "512B", "180MB" or "1GiB""#;
    advise(units::parse_size(&spelling(value)), remedy)
}

pub(super) fn positive_size(value: &Value) -> Parsed<u64> {
    match size(value)? {
        0 => Err(InputError::new("this size cannot be zero")
            .remedy(r#"for no limit, write "unlimited""#)),
        positive => Ok(positive),
    }
}

/// The size of one worker or one request.
pub(super) fn worker_size(value: &Value) -> Parsed<u64> {
    within_worker_memory(size(value)?)
}

pub(super) fn within_worker_memory(bytes: u64) -> Parsed<u64> {
    match bytes {
        ..=limits::WORKER_MEMORY => Ok(bytes),
        _ => Err(InputError::new("one worker or request cannot hold more than 4 TiB")
            .remedy("check the unit")),
    }
}

pub(super) fn rate(value: &Value) -> Parsed<f64> {
    let remedy = r#"write a number per second, or in quotes with a unit: "900/s", "30/min""#;
    advise(units::parse_rate(&spelling(value)), remedy)
}

pub(super) fn positive_rate(value: &Value) -> Parsed<f64> {
    match rate(value)? {
        0.0 => {
            Err(InputError::new("at a rate of zero nothing arrives").remedy("give a higher rate"))
        }
        positive => Ok(positive),
    }
}

/// A number, or a percentage in quotes.
pub(super) fn number(range: RangeInclusive<f64>) -> impl Parser<f64> + Copy {
    let (least, most) = range.into_inner();
    move |value: &Value| {
        let text = spelling(value);
        let (digits, scale) =
            text.trim().strip_suffix('%').map_or((text.trim(), 1.0), |rest| (rest.trim(), 100.0));
        let parsed = match digits.parse::<f64>().map(|number| number / scale) {
            Ok(number) if (least..=most).contains(&number) => Ok(number),
            Ok(_) => Err(format!("`{text}` is out of range")),
            Err(_) => Err(format!("`{text}` is not a number")),
        };
        advise(parsed, &format!("give a number from {least} to {most}"))
    }
}

/// A whole number, also if written as `1e6` or in quotes.
pub(super) fn count<T>(range: RangeInclusive<T>) -> impl Parser<T> + Copy
where
    T: Copy + Into<u64> + TryFrom<u64>,
{
    let (least, most): (u64, u64) = ((*range.start()).into(), (*range.end()).into());
    move |value: &Value| {
        let text = spelling(value);
        let exact = text.trim().parse::<i128>().ok();
        let float = text.trim().parse::<f64>().ok().filter(|number| number.fract() == 0.0);
        let parsed = match exact.or(float.map(|number| number as i128)) {
            Some(whole) => u64::try_from(whole)
                .ok()
                .filter(|whole| (least..=most).contains(whole))
                .and_then(|whole| T::try_from(whole).ok())
                .ok_or(format!("`{text}` is out of range")),
            None => Err(format!("`{text}` is not a whole number")),
        };
        advise(parsed, &format!("give a whole number from {least} to {}", format_count(most)))
    }
}

/// A name or a path: one line, not empty.
pub(super) fn text(value: &Value) -> Parsed<String> {
    let text = spelling(value);
    if value.is_table()
        || value.is_array()
        || text.trim().is_empty()
        || text.contains(char::is_control)
    {
        let cause = format!(
            "expected one line of text, found {}",
            text.escape_debug().take(60).collect::<String>()
        );
        return Err(
            InputError::new(cause).remedy("write it in quotes; in a path, use / between folders")
        );
    }
    Ok(text)
}

pub(super) fn flag(value: &Value) -> Parsed<bool> {
    one_of(&[("true", true), ("false", false)])(value)
}

/// One of some words, in any letter case, with `_` or a space for `-`.
pub(super) fn one_of<T: Copy>(options: &[(&str, T)]) -> impl Parser<T> {
    move |value: &Value| {
        let text = spelling(value);
        let word = text.trim().to_lowercase().replace(['_', ' '], "-");
        options.iter().find(|(name, _)| *name == word).map(|&(_, meaning)| meaning).ok_or_else(
            || {
                let names: Vec<&str> = options.iter().map(|&(name, _)| name).collect();
                InputError::new(format!("`{text}` is not one of the choices"))
                    .remedy(choices(&word, &names))
            },
        )
    }
}

/// A value, or a word for none, with which a strategy or `--set` lifts a limit.
pub(super) fn optional<T>(parse: impl Parser<T>) -> impl Parser<Option<T>> {
    |value: &Value| match spelling(value).trim().to_lowercase().as_str() {
        "none" | "unlimited" | "unbounded" => Ok(None),
        _ => parse(value).map(Some),
    }
}
