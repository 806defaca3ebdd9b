//! `[[strategy]]`, and the `[workers]`, `[queue]` and `[clients]` keys that each may override.

use toml::{Table, Value};

use super::section::{Read, Section};
use super::values::{
    count, duration, number, one_of, optional, positive_duration, positive_size, text, worker_size,
};
use super::work::millionths;
use super::{
    ClientRules, Contender, Order, Pick, ProcessStart, QueueRules, WorkerKind, WorkerRules,
};
use crate::limits;
use crate::machine::Machine;
use crate::strategy::{BudgetRules, Fixed, PerRequest, Policy, Watermark};

type ReadPolicy = fn(&Section<'_>, &Machine) -> Read<Policy>;

/// Each kind with its own keys.
const KINDS: [(&str, (ReadPolicy, &[&str])); 4] = [
    ("fixed", (fixed, &["size"])),
    ("watermark", (watermark, &["low", "high", "batch", "max"])),
    ("per-request", (per_request, &["max", "ahead"])),
    ("budget", (budget, &["cpus", "memory", "order"])),
];

pub(super) type Rules = (WorkerRules, QueueRules, ClientRules);

/// The strategies, and the rules that they share unless they override them.
pub(super) fn read(top: &mut Section<'_>, machine: &Machine) -> Read<(Vec<Contender>, Rules)> {
    let shared = rules(top, Rules::default())?;
    let sections = top.sections("strategy")?;
    if !(1..=limits::STRATEGIES).contains(&sections.len()) {
        let cause = format!(
            "there are {} strategies, and 1 to {} are allowed",
            sections.len(),
            limits::STRATEGIES
        );
        return Err(top.problem(
            "strategy",
            cause,
            "each is a [[strategy]] with, for example, kind = \"fixed\" and size = 8",
        ));
    }
    let names = default_names(&sections.iter().map(|section| &*section.table).collect::<Vec<_>>());
    let mut contenders: Vec<Contender> = Vec::new();
    for (mut section, name) in sections.into_iter().zip(names) {
        let (read_policy, keys) = section.kind("kind", "\"fixed\"", &KINDS)?;
        section.allow(&[&["name", "kind"], keys, &["workers", "queue", "clients"]].concat())?;
        let name = section.get_or("name", name, text)?;
        if contenders.iter().any(|earlier| earlier.name == name) {
            return Err(section.problem(
                "name",
                format!("two strategies are named `{name}`"),
                "rename one",
            ));
        }
        let policy = read_policy(&section, machine)?;
        let (workers, queue, clients) = rules(&mut section, shared)?;
        let own_keys = section.table.iter().filter(|(key, _)| *key != "name");
        let settings =
            own_keys.map(|(key, value)| (key.clone(), serde_json::json!(value))).collect();
        contenders.push(Contender { name, policy, settings, workers, queue, clients });
    }
    Ok((contenders, shared))
}

/// Each entry's `name`, or else its kind, with -2, -3 and so on where that is taken.
pub(super) fn default_names(entries: &[&Table]) -> Vec<String> {
    let word = |entry: &Table, key: &str| entry.get(key).and_then(|value: &Value| text(value).ok());
    let mut taken: Vec<String> = entries.iter().filter_map(|entry| word(entry, "name")).collect();
    let name = |entry: &&Table| {
        word(entry, "name").unwrap_or_else(|| {
            let kind = word(entry, "kind").unwrap_or_default().trim().to_lowercase();
            let mut name = kind.clone();
            for repeat in 2.. {
                if !taken.contains(&name) {
                    break;
                }
                name = format!("{kind}-{repeat}");
            }
            taken.push(name.clone());
            name
        })
    };
    entries.iter().take(limits::STRATEGIES).map(name).collect()
}

fn fixed(section: &Section<'_>, _: &Machine) -> Read<Policy> {
    Ok(Policy::Fixed(Fixed { size: section.require("size", "8", count(1..=limits::WORKERS))? }))
}

fn max_workers(section: &Section<'_>) -> Read<Option<u32>> {
    Ok(section.get("max", optional(count(1..=limits::WORKERS)))?.flatten())
}

fn watermark(section: &Section<'_>, _: &Machine) -> Read<Policy> {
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

fn per_request(section: &Section<'_>, _: &Machine) -> Read<Policy> {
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

fn budget(section: &Section<'_>, machine: &Machine) -> Read<Policy> {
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

/// `inherited`, changed by the three tables that `holder` may have.
fn rules(holder: &mut Section<'_>, inherited: Rules) -> Read<Rules> {
    let (mut workers, mut queue, mut clients) = inherited;
    if let Some(section) = holder.section("workers")? {
        worker_rules(&section, &mut workers)?;
    }
    if let Some(section) = holder.section("queue")? {
        queue_rules(&section, &mut queue)?;
    }
    if let Some(section) = holder.section("clients")? {
        client_rules(&section, &mut clients)?;
    }
    Ok((workers, queue, clients))
}

fn worker_rules(section: &Section<'_>, rules: &mut WorkerRules) -> Read<()> {
    section.allow(&[
        "kind",
        "start",
        "create_time",
        "startup_time",
        "request_overhead",
        "memory",
        "pick",
        "max_requests",
        "max_requests_jitter",
    ])?;
    let kinds = [("thread", Some(WorkerKind::Thread)), ("process", Some(WorkerKind::Process))];
    section.update("kind", &mut rules.kind, one_of(&kinds))?;
    let starts = [("fork", ProcessStart::Fork), ("exec", ProcessStart::Exec)];
    section.update("start", &mut rules.start, one_of(&starts))?;
    section.update("create_time", &mut rules.create_time, optional(duration))?;
    section.update("startup_time", &mut rules.startup_time, optional(duration))?;
    section.update("request_overhead", &mut rules.request_overhead, optional(duration))?;
    section.update("memory", &mut rules.memory, worker_size)?;
    let picks = [("longest-idle", Pick::LongestIdle), ("most-recent", Pick::MostRecent)];
    section.update("pick", &mut rules.pick, one_of(&picks))?;
    section.update(
        "max_requests",
        &mut rules.max_requests,
        optional(count(1..=limits::REQUESTS)),
    )?;
    section.update(
        "max_requests_jitter",
        &mut rules.max_requests_jitter,
        count(0..=limits::REQUESTS),
    )
}

fn queue_rules(section: &Section<'_>, rules: &mut QueueRules) -> Read<()> {
    section.allow(&["capacity", "order", "drop", "max_wait"])?;
    if let Some(capacity) = section.get("capacity", optional(count(0..=u64::MAX)))? {
        rules.capacity = capacity.map(|capacity| usize::try_from(capacity).unwrap_or(usize::MAX));
    }
    let orders = [("fifo", Order::Fifo), ("lifo", Order::Lifo), ("priority", Order::Priority)];
    section.update("order", &mut rules.order, one_of(&orders))?;
    section.update(
        "drop",
        &mut rules.drop_oldest,
        one_of(&[("newest", false), ("oldest", true)]),
    )?;
    section.update("max_wait", &mut rules.max_wait, optional(positive_duration))
}

fn client_rules(section: &Section<'_>, rules: &mut ClientRules) -> Read<()> {
    section.allow(&[
        "timeout",
        "on_timeout",
        "retries",
        "backoff",
        "backoff_factor",
        "max_backoff",
        "jitter",
        "retry_budget",
    ])?;
    section.update("timeout", &mut rules.timeout, optional(positive_duration))?;
    section.update(
        "on_timeout",
        &mut rules.stop_on_timeout,
        one_of(&[("continue", false), ("stop", true)]),
    )?;
    section.update("retries", &mut rules.retries, count(0..=limits::RETRIES))?;
    section.update("backoff", &mut rules.backoff, duration)?;
    section.update("backoff_factor", &mut rules.backoff_factor, number(1.0..=1e3))?;
    section.update("max_backoff", &mut rules.max_backoff, optional(duration))?;
    section.update("jitter", &mut rules.jitter, number(0.0..=1.0))?;
    section.update("retry_budget", &mut rules.retry_budget, optional(number(0.0..=10.0)))
}
