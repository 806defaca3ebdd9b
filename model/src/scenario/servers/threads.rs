//! `kind = "java-executor"` and `kind = "elastic"`.

use super::settings::Settings;
use crate::limits;
use crate::scenario::policies::Context;
use crate::scenario::section::{Read, Section};
use crate::scenario::values::{count, duration, flag, optional};
use crate::scenario::{Pick, WorkerKind};
use crate::strategy::{Growth, Policy, ThreadPoolRules};

pub(in crate::scenario) const JAVA_KEYS: &[&str] =
    &["core", "max", "keep_alive", "prestart", "core_timeout"];
pub(in crate::scenario) const ELASTIC_KEYS: &[&str] = &["min", "max", "idle_timeout", "bind"];

pub(in crate::scenario) fn java_executor(
    section: &mut Section<'_>,
    context: &mut Context<'_, '_>,
) -> Read<Policy> {
    let settings = &mut Settings::new(section, context, WorkerKind::Thread);
    let core = settings.require("core", "8", count(0..=limits::WORKERS))?;
    let max = max_from(settings, "core", core)?;
    let has_core_timeout = settings.get("core_timeout", flag)?.unwrap_or(false);
    let floor = if has_core_timeout { 0 } else { core };
    let idle_timeout = if max == Some(floor) {
        // `newFixedThreadPool` passes 0.
        if settings.get("keep_alive", duration)?.is_some_and(|time| time > 0) {
            settings.note_ignored(&["keep_alive"], "while `core` equals `max`");
        }
        0
    } else {
        settings.require("keep_alive", "\"60s\"", duration)?
    };
    if has_core_timeout && idle_timeout == 0 {
        let cause = "Java refuses to time out core threads with a `keep_alive` of 0";
        return Err(settings.section.problem("keep_alive", cause, "give a longer one"));
    }

    // A queue that holds nothing is a `SynchronousQueue`, which wakes its latest waiter.
    let holds_nothing = match settings.own("queue", "capacity") {
        Some(capacity) => count(0..=0u32)(capacity).is_ok(),
        None => settings.context.queue.capacity == Some(0),
    };
    if holds_nothing && !settings.context.workers.is_pick_stated {
        settings.context.workers.pick = Pick::MostRecent;
    }
    let start = if settings.get("prestart", flag)?.unwrap_or(false) { core } else { 0 };
    let growth = Growth::QueueFirst { core };
    Ok(Policy::ThreadPool(ThreadPoolRules { growth, start, floor, max, idle_timeout }))
}

pub(in crate::scenario) fn elastic(
    section: &mut Section<'_>,
    context: &mut Context<'_, '_>,
) -> Read<Policy> {
    let settings = &mut Settings::new(section, context, WorkerKind::Thread);
    let min = settings.get_or("min", 0, count(0..=limits::WORKERS))?;
    let max = max_from(settings, "min", min)?;
    if max == Some(min) {
        settings.note_ignored(&["idle_timeout"], "while `min` equals `max`");
    }
    let idle_timeout = settings.get_or("idle_timeout", "60s", duration)?;
    let binds = settings.get("bind", flag)?.unwrap_or(true);
    let growth = if binds { Growth::Bound } else { Growth::Unbound };
    Ok(Policy::ThreadPool(ThreadPoolRules { growth, start: min, floor: min, max, idle_timeout }))
}

/// `max`, which cannot be below the value `least` of `least_key`.
fn max_from(
    settings: &mut Settings<'_, '_, '_, '_>,
    least_key: &str,
    least: u32,
) -> Read<Option<u32>> {
    // `Integer.MAX_VALUE` is how Java says that there is no limit.
    let max = settings.require("max", "200", optional(count(1..=i32::MAX as u32)))?;
    match max {
        Some(max) if max < least => Err(settings.problem(
            "max",
            format!("`max` is below `{least_key}`"),
            format!("raise `max` to {least} or more"),
        )),
        _ => Ok(max.filter(|&max| max <= limits::WORKERS)),
    }
}
