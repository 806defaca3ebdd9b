//! `[[strategy]]`, and the `[workers]`, `[queue]` and `[clients]` keys that each may override.

use serde_json::Map;
use toml::{Table, Value};

use super::policies::{self, Context};
use super::section::{Read, Section};
use super::source::Inputs;
use super::values::{
    count, duration, number, one_of, optional, positive_duration, text, worker_size,
};
use super::{
    ClientRules, Contender, Order, Pick, ProcessStart, QueueRules, Scenario, WorkerKind,
    WorkerRules, job_server, stages,
};
use crate::layout::Layout;
use crate::limits;
use crate::pipeline::Producers;
use crate::workload::Arrivals;

/// The kind, and default name, of a strategy that states none.
const PIPELINE: &str = "pipeline";

pub(super) type Rules = (WorkerRules, QueueRules, ClientRules);

/// The strategies of a scenario that has all else, and the rules that they share unless they
/// override them.
pub(super) fn read(
    top: &mut Section<'_>,
    base: &Scenario,
    producers: Producers,
    inputs: &mut Inputs<'_>,
) -> Read<(Vec<Contender>, Rules)> {
    let (mut shared, mut drafts) = (Rules::default(), Vec::new());
    if top.has("stage") {
        check_layout(top, "stage", "a pipeline", &["class", "clients"], base)?;
        worker_keys(top, &mut shared.0)?;
        drafts = stages::drafts(top, &base.workload, shared.0, inputs)?;
        top.table.entry("strategy").or_insert(vec![Table::new()].into());
    } else {
        shared = rules(top, shared)?;
    }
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
        let (mut workers, mut queue, mut clients) = shared;
        let is_server =
            section.get("kind", one_of(&[(job_server::KIND, ())])).is_ok_and(|kind| kind.is_some());
        let (layout, policy) = if !drafts.is_empty() {
            worker_keys(&mut section, &mut workers)?;
            stages::pipeline(&mut section, &drafts, producers, base, inputs)?
        } else if is_server {
            check_layout(&section, "kind", "a job server", &[], base)?;
            workers.kind = None;
            worker_keys(&mut section, &mut workers)?;
            job_server::read(&mut section, base, &mut workers, (&queue, &clients), inputs)?
        } else {
            let machine = &base.machine;
            let context = &mut Context {
                machine,
                inputs,
                workers: &mut workers,
                queue: &mut queue,
                is_stage: false,
            };
            let policy = policies::read(&mut section, &["workers", "queue", "clients"], context)?;
            (workers, queue, clients) = rules(&mut section, (workers, queue, clients))?;
            (Layout::Pool, policy)
        };
        if contenders.iter().any(|earlier| earlier.name == name) {
            return Err(section.problem(
                "name",
                format!("two strategies are named `{name}`"),
                "rename one",
            ));
        }
        let own_keys = section.table.iter().filter(|(key, _)| *key != "name");
        let mut settings: Map<_, _> =
            own_keys.map(|(key, value)| (key.clone(), serde_json::json!(value))).collect();
        settings.entry("kind").or_insert(PIPELINE.into());
        contenders.push(Contender { name, policy, layout, settings, workers, queue, clients });
    }
    Ok((contenders, shared))
}

/// Refuses what only a single pool can do: `keys` of `section`, and some of `base`. The rest is
/// blamed on the key that asks for the `layout`.
fn check_layout(
    section: &Section<'_>,
    asking: &str,
    layout: &str,
    keys: &[&str],
    base: &Scenario,
) -> Read<()> {
    let (workload, machine) = (&base.workload, &base.machine);
    if let Some(key) = keys.iter().find(|key| section.has(key)) {
        return Err(section.problem(key, format!("{layout} cannot have `{key}`"), "remove it"));
    }
    let unsupported = [
        (
            matches!(workload.arrivals, Arrivals::Closed { .. }),
            "closed-loop clients",
            "use open arrivals, such as `poisson`",
        ),
        (workload.has_classes(), "classes", "use a `mixture` distribution for the work"),
        (
            workload.trace().is_some_and(|trace| trace.graph.is_some()),
            "dependencies",
            "remove the trace's `after` column",
        ),
        (
            machine.io_slots.is_some(),
            "`machine.io_slots`",
            "remove it; a stage with that many workers does the same",
        ),
        (machine.kills_above().is_some(), "out_of_memory = \"kill\"", "use \"page\""),
    ];
    match unsupported.into_iter().find(|(is_used, ..)| *is_used) {
        Some((_, what, remedy)) => {
            Err(section.problem(asking, format!("{layout} cannot have {what}"), remedy))
        }
        None => Ok(()),
    }
}

/// Each entry's `name`, or else its kind, with -2, -3 and so on where that is taken.
pub(super) fn default_names(entries: &[&Table]) -> Vec<String> {
    let word = |entry: &Table, key: &str| entry.get(key).and_then(|value: &Value| text(value).ok());
    let mut taken: Vec<String> = entries.iter().filter_map(|entry| word(entry, "name")).collect();
    let name = |entry: &&Table| {
        word(entry, "name").unwrap_or_else(|| {
            let kind = word(entry, "kind").unwrap_or(PIPELINE.to_owned()).trim().to_lowercase();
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
    worker_keys(holder, &mut workers)?;
    if let Some(section) = holder.section("queue")? {
        queue_rules(&section, &mut queue)?;
    }
    if let Some(section) = holder.section("clients")? {
        client_rules(&section, &mut clients)?;
    }
    Ok((workers, queue, clients))
}

/// Changes `rules` by the `workers` table of `holder`, if it has one.
pub(super) fn worker_keys(holder: &mut Section<'_>, rules: &mut WorkerRules) -> Read<()> {
    let Some(section) = holder.section("workers")? else { return Ok(()) };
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
        (rules.is_capacity_stated, rules.socket) = (true, None);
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
