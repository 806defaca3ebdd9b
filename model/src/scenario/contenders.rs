//! `[[strategy]]`, and the `[workers]`, `[queue]` and `[clients]` keys that each may override.

use toml::{Table, Value};

use super::policies::{self, Context};
use super::section::{Read, Section};
use super::source::Inputs;
use super::values::{
    count, duration, number, one_of, optional, positive_duration, text, worker_size,
};
use super::{
    ClientRules, Contender, Order, Pick, ProcessStart, QueueRules, WorkerKind, WorkerRules,
};
use crate::limits;
use crate::machine::Machine;

pub(super) type Rules = (WorkerRules, QueueRules, ClientRules);

/// The strategies, and the rules that they share unless they override them.
pub(super) fn read(
    top: &mut Section<'_>,
    machine: &Machine,
    inputs: &mut Inputs<'_>,
) -> Read<(Vec<Contender>, Rules)> {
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
        let name = section.get_or("name", name, text)?;
        let (mut workers, mut queue, clients) = shared;
        let context = &mut Context { machine, inputs, workers: &mut workers, queue: &mut queue };
        let policy = policies::read(&mut section, &["workers", "queue", "clients"], context)?;
        if contenders.iter().any(|earlier| earlier.name == name) {
            return Err(section.problem(
                "name",
                format!("two strategies are named `{name}`"),
                "rename one",
            ));
        }
        let (workers, queue, clients) = rules(&mut section, (workers, queue, clients))?;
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
    rules.is_pick_stated |= section.has("pick");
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
        rules.is_capacity_stated = true;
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
