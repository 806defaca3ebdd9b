//! `kind = "apache-prefork"`. Like Apache, it corrects values that are out of range.

use super::settings::{Settings, integer};
use crate::input::config::read_apache;
use crate::scenario::policies::Context;
use crate::scenario::section::{Read, Section};
use crate::scenario::values::{count, duration};
use crate::scenario::{KeepAlive, Socket, WorkerKind};
use crate::strategy::{Policy, Prefork, SpareRules};

pub(in crate::scenario) const APACHE_KEYS: &[&str] = &[
    "config",
    "start_servers",
    "min_spare_servers",
    "max_spare_servers",
    "max_request_workers",
    "server_limit",
    "max_connections_per_child",
    "keep_alive_timeout",
    "max_keep_alive_requests",
    "listen_backlog",
    "somaxconn",
    "first_tick",
    "tick_period",
];

/// A limit, and the words for it.
type Bound = (u32, &'static str);

const ONE: Bound = (1, "the least allowed");
const NO_LIMIT: Bound = (u32::MAX, "");

pub(in crate::scenario) fn apache_prefork(
    section: &mut Section<'_>,
    context: &mut Context<'_, '_>,
) -> Read<Policy> {
    let settings = &mut Settings::new(section, context, WorkerKind::Process);
    settings.read_config(read_apache)?;
    let is_max_spare_stated = settings.is_stated("max_spare_servers");
    let slots = corrected(settings, "server_limit", 256, [ONE, (200_000, "the most allowed")])?;
    let max = corrected(settings, "max_request_workers", 256, [ONE, (slots, "the server limit")])?;
    let start = corrected(settings, "start_servers", 5, [ONE, (max, "the most workers")])?;
    let min_spare = corrected(settings, "min_spare_servers", 5, [ONE, NO_LIMIT])?;
    let above_min = (min_spare + 1, "one more than the fewest spare workers");
    let max_spare = corrected(settings, "max_spare_servers", 10, [above_min, NO_LIMIT])?;
    if is_max_spare_stated && max_spare >= max && start < max {
        let key = settings.mention("max_spare_servers");
        settings.note(&format!(
            "{key} is not below `max_request_workers`, so no idle worker is ever retired."
        ));
    }
    settings.recycling("max_connections_per_child")?;
    if settings.is_single_pool(&["keep_alive_timeout", "max_keep_alive_requests"]) {
        settings.context.workers.keep_alive = keep_alive(settings)?;
    }
    let backlog = |value: &_| count(1..=i32::MAX as u32)(value).map(i64::from);
    settings.listen_queue(Socket::Tcp, 511, backlog)?;
    let (ticks, max_rate) = (settings.ticks()?, Prefork::MAX_RATE);
    Ok(Policy::Prefork(SpareRules { start, min_spare, max_spare, max, max_rate, ticks }))
}

fn keep_alive(settings: &mut Settings<'_, '_, '_, '_>) -> Read<Option<KeepAlive>> {
    let timeout = settings.get_or("keep_alive_timeout", "5s", duration)?;
    if timeout == 0 {
        // Stock files set it beside `KeepAlive Off`, so it gets no note.
        settings.section.get("max_keep_alive_requests", integer)?;
        return Ok(None);
    }
    Ok(match settings.get_or("max_keep_alive_requests", 100, integer)? {
        // Apache takes a negative limit as used up from the start.
        ..0 => None,
        most => Some(KeepAlive { timeout, max_reuses: (most > 0).then_some(most as u32) }),
    })
}

/// The value of `key`, brought within its bounds: with a note, unless it was only the default.
fn corrected(
    settings: &mut Settings<'_, '_, '_, '_>,
    key: &str,
    default: i64,
    [least, most]: [Bound; 2],
) -> Read<u32> {
    let stated = settings.get(key, integer)?;
    let value = stated.unwrap_or(default).clamp(least.0.into(), most.0.into());
    if let Some(stated) = stated.filter(|&stated| stated != value) {
        let (verb, reason) = if stated < value { ("raises", least.1) } else { ("lowers", most.1) };
        let key = settings.mention(key);
        settings.note(&format!("Apache {verb} {key} from {stated} to {value}, {reason}."));
    }
    settings.resolve(key, value);
    Ok(value as u32)
}
