//! `[work]` and `[[class]]`.

use super::distributions::{self, Measure};
use super::section::{Read, Section};
use super::source::Inputs;
use super::values::{count, number, text};
use crate::input::Trace;
use crate::limits;
use crate::workload::{Arrivals, CORE, Class, Distribution};

const WORK_KEYS: [&str; 4] = ["cpu", "io", "memory", "cores"];

/// A class, and its `cores` if they are stated.
pub(super) type Draft = (Class, Option<f64>);

pub(super) fn class_names(top: &mut Section<'_>) -> Read<Vec<String>> {
    let mut names = Vec::new();
    for class in top.sections("class")? {
        class.allow(&[&["name", "share", "priority"][..], &WORK_KEYS].concat())?;
        let name = class.require("name", "\"search\"", text)?;
        if names.contains(&name) {
            return Err(class.problem(
                "name",
                format!("two classes are named `{name}`"),
                "rename one",
            ));
        } else if names.len() == limits::CLASSES {
            return Err(class.problem(
                "name",
                format!("there are more than {} classes", limits::CLASSES),
                "join some",
            ));
        }
        names.push(name);
    }
    Ok(names)
}

/// The classes, or the one that `[work]` describes. What a class leaves out comes from `[work]`.
pub(super) fn classes(
    top: &mut Section<'_>,
    inputs: &mut Inputs<'_>,
    arrivals: &Arrivals,
) -> Read<Vec<Class>> {
    let mut base = nothing();
    read_table(top, "work", &mut base, inputs)?;
    let trace = if let Arrivals::Trace(trace) = arrivals { Some(&**trace) } else { None };
    let needs_shares = trace.is_none_or(|trace| trace.class.is_none());
    let mut drafts = Vec::new();
    for mut section in top.sections("class")? {
        let mut draft = base.clone();
        draft.0.name = section.require("name", "\"search\"", text)?;
        draft.0.priority = section.get("priority", count(0..=1_000_000u32))?.unwrap_or(0).into();
        if needs_shares {
            draft.0.share = section.require("share", "0.2", number(0.0..=1e12))?;
        }
        read_work(&mut section, &mut draft, inputs)?;
        drafts.push(draft);
    }
    if drafts.is_empty() {
        drafts.push(base);
    }
    if let Some(trace) = trace {
        drafts
            .iter_mut()
            .enumerate()
            .for_each(|(index, (class, _))| adopt_trace(class, index, trace));
    }
    let total: f64 = drafts.iter().map(|(class, _)| class.share).sum();
    if total == 0.0 {
        return Err(top.problem(
            "class",
            "no class has a share of the requests",
            "raise a `share`",
        ));
    }
    let classes = drafts.into_iter().map(finish);
    Ok(classes.map(|class| Class { share: class.share / total, ..class }).collect())
}

/// No work at all.
pub(super) fn nothing() -> Draft {
    let [cpu, io, memory] = [(); 3].map(|()| Distribution::constant(0.0));
    (Class { name: String::new(), share: 1.0, priority: 0, cpu, io, memory, cores: 0 }, None)
}

/// Changes `draft` by the table of work under `key`, if there is one.
pub(super) fn read_table(
    holder: &mut Section<'_>,
    key: &str,
    draft: &mut Draft,
    inputs: &mut Inputs<'_>,
) -> Read<()> {
    let Some(mut work) = holder.section(key)? else { return Ok(()) };
    work.allow(&WORK_KEYS)?;
    read_work(&mut work, draft, inputs)
}

pub(super) fn finish((class, cores): Draft) -> Class {
    let work = class.cpu.mean() + class.io.mean();
    let cores = cores.unwrap_or(if work > 0.0 { class.cpu.mean() / work } else { 0.0 });
    Class { cores: millionths(cores), ..class }
}

/// Rounds down, so that three requests of 2/3 fit two processors. The allowance keeps 0.3 whole.
pub(super) fn millionths(processors: f64) -> u64 {
    (processors * CORE as f64 * (1.0 + 1e-14)) as u64
}

fn read_work(
    section: &mut Section<'_>,
    (class, cores): &mut Draft,
    inputs: &mut Inputs<'_>,
) -> Read<()> {
    for (key, measure, target) in [
        ("cpu", Measure::Time, &mut class.cpu),
        ("io", Measure::Time, &mut class.io),
        ("memory", Measure::Memory, &mut class.memory),
    ] {
        if let Some(distribution) = distributions::read(section, key, measure, inputs)? {
            *target = distribution;
        }
    }
    *cores = section.get("cores", number(0.0..=limits::WORKERS.into()))?.or(*cores);
    Ok(())
}

/// Where the trace records the work, its means stand in for the class's distributions.
pub(super) fn adopt_trace(class: &mut Class, index: usize, trace: &Trace) {
    let is_member =
        |row: &usize| trace.class.as_ref().is_none_or(|of| usize::from(of[*row]) == index);
    let rows = || (0..trace.arrivals.len()).filter(is_member);
    let members = rows().count() as f64;
    if trace.class.is_some() {
        class.share = members;
    }
    for (recorded, target) in [
        (&trace.cpu, &mut class.cpu),
        (&trace.io, &mut class.io),
        (&trace.memory, &mut class.memory),
    ] {
        if let Some(values) = recorded {
            *target = Distribution::constant(
                rows().map(|row| values[row] as f64).sum::<f64>() / members.max(1.0),
            );
        }
    }
}
