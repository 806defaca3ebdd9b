//! The kinds of strategy, and the keys of each.

use super::section::{Read, Section};
use super::source::Inputs;
use super::values::{count, number, one_of, optional, positive_size};
use super::work::millionths;
use super::{QueueRules, WorkerRules, job_server, servers};
use crate::limits;
use crate::machine::Machine;
use crate::strategy::{BudgetRules, Fixed, PerRequest, Policy, Watermark};

/// What a kind may consult, and the rules that it may change. The table's own `workers` and
/// `queue` keys are applied afterwards.
pub(super) struct Context<'a, 'f> {
    pub machine: &'a Machine,
    pub inputs: &'a mut Inputs<'f>,
    pub workers: &'a mut WorkerRules,
    pub queue: &'a mut QueueRules,
    /// Whether the pool is a pipeline's, which has messages and no connections.
    pub is_stage: bool,
}

type ReadPolicy = fn(&mut Section<'_>, &mut Context<'_, '_>) -> Read<Policy>;

/// Each kind with its own keys.
const KINDS: [(&str, (ReadPolicy, &[&str])); 9] = [
    ("fixed", (fixed, &["size"])),
    ("watermark", (watermark, &["low", "high", "batch", "max"])),
    ("per-request", (per_request, &["max", "ahead"])),
    ("budget", (budget, &["cpus", "memory", "order"])),
    ("php-fpm", (servers::php_fpm, servers::PHP_FPM_KEYS)),
    ("apache-prefork", (servers::apache_prefork, servers::APACHE_KEYS)),
    ("java-executor", (servers::java_executor, servers::JAVA_KEYS)),
    ("elastic", (servers::elastic, servers::ELASTIC_KEYS)),
    (job_server::KIND, (job_server, &job_server::KEYS)),
];

/// The policy of a table that may also have `other_keys`.
pub(super) fn read(
    section: &mut Section<'_>,
    other_keys: &[&str],
    context: &mut Context<'_, '_>,
) -> Read<Policy> {
    let (read_policy, keys) = section.kind("kind", "\"fixed\"", &KINDS)?;
    section.allow(&[&["name", "kind"], keys, other_keys].concat())?;
    read_policy(section, context)
}

/// A job server is read where it can stand, which is not in a stage.
fn job_server(section: &mut Section<'_>, _: &mut Context<'_, '_>) -> Read<Policy> {
    Err(section.problem("kind", "a stage's pool cannot be a job server", "choose another kind"))
}

fn fixed(section: &mut Section<'_>, _: &mut Context<'_, '_>) -> Read<Policy> {
    Ok(Policy::Fixed(Fixed { size: section.require("size", "8", count(1..=limits::WORKERS))? }))
}

fn max_workers(section: &Section<'_>) -> Read<Option<u32>> {
    Ok(section.get("max", optional(count(1..=limits::WORKERS)))?.flatten())
}

fn watermark(section: &mut Section<'_>, _: &mut Context<'_, '_>) -> Read<Policy> {
    let low = section.require("low", "5", count(0..=limits::WORKERS))?;
    let high = section.require("high", "11", count(1..=limits::WORKERS))?;
    let batch = section.require("batch", "3", count(1..=limits::WORKERS))?;
    if high < low + batch {
        let cause = "`high` is below `low` + `batch`, so the pool would retire the workers it has just created";
        return Err(section.problem(
            "high",
            cause,
            format!("raise `high` to {} or more", low + batch),
        ));
    }
    Ok(Policy::Watermark(Watermark { low, high, batch, max: max_workers(section)? }))
}

fn per_request(section: &mut Section<'_>, _: &mut Context<'_, '_>) -> Read<Policy> {
    let max = max_workers(section)?;
    let ahead = section.get("ahead", count(0..=limits::WORKERS))?.unwrap_or(0);
    if max.is_some_and(|max| ahead > max) {
        return Err(section.problem(
            "ahead",
            "`ahead` is above `max`",
            "lower `ahead` or raise `max`",
        ));
    }
    Ok(Policy::PerRequest(PerRequest { max, ahead }))
}

fn budget(section: &mut Section<'_>, context: &mut Context<'_, '_>) -> Read<Policy> {
    let machine = context.machine;
    let cpus = section.get("cpus", optional(number(1e-6..=limits::WORKERS.into())))?;
    let cpus = cpus.unwrap_or(machine.cpus.map(f64::from));
    Ok(Policy::Budget(BudgetRules {
        cores: cpus.map(millionths),
        memory: section.get("memory", optional(positive_size))?.unwrap_or(machine.memory),
        backfill: section
            .get("order", one_of(&[("fifo", false), ("backfill", true)]))?
            .unwrap_or(false),
    }))
}
