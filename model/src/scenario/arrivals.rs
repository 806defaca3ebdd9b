//! `[arrivals]`.

mod recorded;

pub(super) use recorded::{Recorded, served_by};

use super::distributions::{self, Measure};
use super::section::{Read, Section};
use super::source::Inputs;
use super::values::{count, flag, number, one_of, positive_duration, positive_rate, rate, text};
use crate::input::{DateOrder, read_rates};
use crate::limits;
use crate::time::Nanos;
use crate::workload::{Arrivals, Distribution, RateState, RateStep};

#[derive(Clone, Copy)]
enum Kind {
    Poisson,
    Constant,
    Mmpp,
    AtOnce,
    Profile,
    OnOff,
    Hawkes,
    Renewal,
    Closed,
    Trace,
    Log,
}

/// Each kind with its keys beside `kind`.
const KINDS: [(&str, (Kind, &[&str])); 11] = [
    ("poisson", (Kind::Poisson, &["rate", "batch"])),
    ("constant", (Kind::Constant, &["rate", "batch"])),
    ("mmpp", (Kind::Mmpp, &["states", "batch"])),
    ("at-once", (Kind::AtOnce, &[])),
    ("profile", (Kind::Profile, &["steps", "file", "ramp", "repeat", "date_order", "batch"])),
    ("on-off", (Kind::OnOff, &["sources", "rate", "on", "off", "batch"])),
    ("hawkes", (Kind::Hawkes, &["rate", "branching", "delay", "batch"])),
    ("renewal", (Kind::Renewal, &["gap", "batch"])),
    ("closed", (Kind::Closed, &["clients", "think"])),
    (
        "trace",
        (Kind::Trace, &["file", "columns", "from", "to", "speed", "date_order", "served_by"]),
    ),
    (
        "log",
        (
            Kind::Log,
            &[
                "file",
                "server",
                "log_format",
                "served_by",
                "durations",
                "cpu_share",
                "upstream",
                "from",
                "to",
                "speed",
            ],
        ),
    ),
];

/// The arrivals, and the size of a batch.
pub(super) fn read(
    section: &mut Section<'_>,
    inputs: &mut Inputs<'_>,
    recorded: &mut Recorded,
) -> Read<(Arrivals, Option<Distribution>)> {
    let (kind, keys) = section.kind("kind", "\"poisson\"", &KINDS)?;
    section.allow(&[&["kind", "scale"], keys].concat())?;
    let mut period = |section: &mut Section<'_>, key: &str| {
        let drawn = pacing(section, key, Measure::Time, inputs)?;
        match drawn
            .ok_or_else(|| section.missing(key, r#"{ dist = "exponential", mean = "1s" }"#))?
        {
            zero if zero.mean() < 10.0 => Err(section.problem(
                key,
                format!("`{key}` is too short"),
                "give it a mean of 10ns or more",
            )),
            positive => Ok(positive),
        }
    };
    let arrivals = match kind {
        Kind::Poisson => Arrivals::Poisson { rate: section.require("rate", "100", positive_rate)? },
        Kind::Constant => {
            Arrivals::Constant { rate: section.require("rate", "100", positive_rate)? }
        }
        Kind::Mmpp => mmpp(section)?,
        Kind::AtOnce => Arrivals::AtOnce,
        Kind::OnOff => Arrivals::OnOff {
            sources: section.get_or("sources", 1, count(1..=limits::SOURCES))?,
            rate: section.require("rate", "100", positive_rate)?,
            on: period(section, "on")?,
            off: period(section, "off")?,
        },
        Kind::Hawkes => hawkes(section)?,
        Kind::Renewal => Arrivals::Renewal { gap: period(section, "gap")? },
        Kind::Closed => Arrivals::Closed {
            clients: section.require("clients", "50", count(1..=limits::SOURCES))?,
            think: pacing(section, "think", Measure::Time, inputs)?
                .unwrap_or(Distribution::constant(0.0)),
        },
        Kind::Profile => profile(section, inputs)?,
        Kind::Trace => recorded.trace(section, inputs)?,
        Kind::Log => recorded.log(section, inputs)?,
    };
    let batch = pacing(section, "batch", Measure::Count, inputs)?;
    if batch.as_ref().is_some_and(|size| size.mean() < 1.0) {
        return Err(section.problem(
            "batch",
            "a batch has less than one request on average",
            "give a mean of 1 or more",
        ));
    }
    Ok((arrivals, batch))
}

/// A distribution that moves the arrivals along. If nearly every draw were zero, they would stall.
fn pacing(
    section: &mut Section<'_>,
    key: &str,
    measure: Measure,
    inputs: &mut Inputs<'_>,
) -> Read<Option<Distribution>> {
    let is_uneven = |drawn: &Distribution| {
        drawn.second_moment().is_finite() && drawn.second_moment() > 1.001e6 * drawn.mean().powi(2)
    };
    match distributions::read(section, key, measure, inputs)? {
        Some(drawn) if is_uneven(&drawn) => Err(section.problem(
            key,
            format!("`{key}` is too uneven: its cv is above 1000"),
            "make its large values smaller or more common",
        )),
        other => Ok(other),
    }
}

fn mmpp(section: &mut Section<'_>) -> Read<Arrivals> {
    let state = |state: Section<'_>| {
        state.allow(&["rate", "stay"])?;
        let rate = state.require("rate", "100", rate)?;
        Ok(RateState { rate, stay: state.require("stay", "\"5s\"", positive_duration)? })
    };
    let states: Vec<RateState> =
        section.sections("states")?.into_iter().map(state).collect::<Read<_>>()?;
    if states.iter().all(|state| state.rate == 0.0) {
        let example = r#"write, for example, states = [{ rate = 50, stay = "8s" }, { rate = 900, stay = "2s" }]"#;
        return Err(section.problem(
            "states",
            "there is no state in which requests arrive",
            example,
        ));
    }
    Ok(Arrivals::Mmpp { states })
}

fn hawkes(section: &Section<'_>) -> Read<Arrivals> {
    let branching = section.require("branching", "0.7", number(0.0..=1e6))?;
    if branching > 0.999 {
        let cause = "when each request causes one more or above, the rate explodes";
        return Err(section.problem("branching", cause, "give a number from 0 to 0.999"));
    }
    let rate = section.require("rate", "100", positive_rate)?;
    Ok(Arrivals::Hawkes {
        rate,
        branching,
        delay: section.require("delay", "\"500ms\"", positive_duration)?,
    })
}

fn profile(section: &mut Section<'_>, inputs: &mut Inputs<'_>) -> Read<Arrivals> {
    let repeat = section.get_or("repeat", false, flag)?;
    let step = |step: Section<'_>| {
        step.allow(&["rate", "ramp_to", "duration"])?;
        let from = step.require("rate", "100", rate)?;
        let to = step.get("ramp_to", rate)?.unwrap_or(from);
        Ok(RateStep { from, to, length: step.require("duration", "\"10s\"", positive_duration)? })
    };
    let (key, steps) = match section.get("file", text)? {
        None => {
            section.allow(&["kind", "scale", "steps", "file", "repeat", "batch"])?;
            ("steps", section.sections("steps")?.into_iter().map(step).collect::<Read<_>>()?)
        }
        Some(_) if section.has("steps") => {
            return Err(section.problem(
                "steps",
                "`steps` and `file` both give the rate",
                "keep one of them",
            ));
        }
        Some(file) => {
            let order = date_order(section)?;
            let points =
                inputs.read(&file, order, |name, contents| read_rates(name, contents, order));
            let points = points.map_err(|error| section.locate("file", error))?.value;
            if points.len() < 2 {
                return Err(section.problem(
                    "file",
                    "a profile needs two rows or more",
                    "for one rate, use kind = \"poisson\"",
                ));
            }
            ("file", steps_through(&points, section.get_or("ramp", false, flag)?))
        }
    };
    if steps.iter().all(|step| step.from + step.to == 0.0) {
        let example = r#"write, for example, steps = [{ rate = 50, duration = "10s" }, { rate = 50, ramp_to = 400, duration = "5s" }]"#;
        return Err(section.problem(key, "there is no step in which requests arrive", example));
    }
    Ok(Arrivals::Profile { steps, repeat })
}

/// Nothing arrives before the first of two or more `points`. A ramp ends at the last one; otherwise
/// the last rate holds for as long as the one before it.
fn steps_through(points: &[(Nanos, f64)], ramp: bool) -> Vec<RateStep> {
    let silence = RateStep { from: 0.0, to: 0.0, length: points[0].0 };
    let between = points.array_windows().map(|&[(start, from), (end, next)]| RateStep {
        from,
        to: if ramp { next } else { from },
        length: end - start,
    });
    let [(before, _), (last, rate)] = [points[points.len() - 2], points[points.len() - 1]];
    let held = RateStep { from: rate, to: rate, length: if ramp { 0 } else { last - before } };
    [silence].into_iter().chain(between).chain([held]).filter(|step| step.length > 0).collect()
}

fn date_order(section: &Section<'_>) -> Read<Option<DateOrder>> {
    let orders = [("day-first", DateOrder::DayFirst), ("month-first", DateOrder::MonthFirst)];
    section.get("date_order", one_of(&orders))
}
