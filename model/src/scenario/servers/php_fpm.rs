//! `kind = "php-fpm"`. It refuses what PHP-FPM refuses to start with.

use toml::Value;

use super::settings::{Settings, integer};
use crate::input::InputError;
use crate::input::config::read_fpm;
use crate::limits;
use crate::scenario::policies::Context;
use crate::scenario::section::{Read, Section};
use crate::scenario::values::{count, duration, number, one_of, text};
use crate::scenario::{Socket, TimeLimit, WorkerKind};
use crate::strategy::{Fixed, OndemandRules, Policy, SpareRules};
use crate::time::{MILLISECOND, Nanos, SECOND, whole};

pub(in crate::scenario) const PHP_FPM_KEYS: &[&str] = &[
    "config",
    "pool",
    "pm",
    "max_children",
    "start_servers",
    "min_spare_servers",
    "max_spare_servers",
    "max_spawn_rate",
    "process_idle_timeout",
    "max_requests",
    "process_max",
    "request_terminate_timeout",
    "request_slowlog_timeout",
    "listen",
    "listen_backlog",
    "somaxconn",
    "first_tick",
    "tick_period",
    "clock_fraction",
];
const DYNAMIC_KEYS: &[&str] =
    &["start_servers", "min_spare_servers", "max_spare_servers", "max_spawn_rate"];
const ONDEMAND_KEYS: &[&str] = &["process_idle_timeout", "clock_fraction"];

const DEFAULT_SPAWN_RATE: u32 = 32;

#[derive(Clone, Copy)]
enum Mode {
    Static,
    Dynamic,
    Ondemand,
}

pub(in crate::scenario) fn php_fpm(
    section: &mut Section<'_>,
    context: &mut Context<'_, '_>,
) -> Read<Policy> {
    let pool = section.get("pool", text)?;
    let settings = &mut Settings::new(section, context, WorkerKind::Process);
    settings.read_config(|store, name| read_fpm(store, name, pool.as_deref()))?;
    if !settings.is_stated("config") {
        settings.note_ignored(&["pool"], "without `config`");
    }
    let modes =
        [("static", Mode::Static), ("dynamic", Mode::Dynamic), ("ondemand", Mode::Ondemand)];
    let is_mode_overridden = settings.section.has("pm");
    let mode = settings.require("pm", "\"dynamic\"", one_of(&modes))?;
    let name = modes[mode as usize].0;
    settings.resolve("pm", name);
    let max = settings.require("max_children", "20", count(1..=limits::WORKERS))?;
    let (mut policy, mut ignored) = match mode {
        Mode::Static => (
            Policy::Fixed(Fixed { size: max }),
            [DYNAMIC_KEYS, ONDEMAND_KEYS, &["first_tick", "tick_period"]].concat(),
        ),
        Mode::Dynamic => (dynamic(settings, max)?, ONDEMAND_KEYS.to_vec()),
        Mode::Ondemand => (ondemand(settings, max)?, DYNAMIC_KEYS.to_vec()),
    };
    // The file's lines were written for the file's own mode.
    ignored.retain(|key| !is_mode_overridden || settings.section.has(key));
    settings.note_ignored(&ignored, &format!("with pm = {name}"));
    settings.recycling("max_requests")?;
    limit_processes(settings, &mut policy)?;
    if settings.is_single_pool(&["request_terminate_timeout"]) {
        settings.context.workers.time_limit = time_limit(settings)?;
    }
    let socket = socket(settings)?;
    settings.listen_queue(socket, -1, integer)?;
    Ok(policy)
}

/// Applies `process.max`, at which the master forks no more.
fn limit_processes(settings: &mut Settings<'_, '_, '_, '_>, policy: &mut Policy) -> Read<()> {
    let limit = settings.get("process_max", count(0..=i32::MAX as u32))?;
    let is_binding = |&limit: &u32| limit > 0 && Some(limit) < policy.max_workers();
    let Some(limit) = limit.filter(is_binding) else { return Ok(()) };
    let sizes = match policy {
        Policy::Fixed(fixed) => vec![&mut fixed.size],
        Policy::FpmDynamic(SpareRules { start, min_spare, max_spare, max, .. }) => {
            vec![start, min_spare, max_spare, max]
        }
        Policy::FpmOndemand(rules) => vec![&mut rules.max],
        _ => Vec::new(),
    };
    sizes.into_iter().for_each(|size| *size = limit.min(*size));
    let key = settings.mention("process_max");
    settings.note(&format!("{key} holds the pool to {limit} workers, below `max_children`."));
    Ok(())
}

fn time_limit(settings: &mut Settings<'_, '_, '_, '_>) -> Read<Option<TimeLimit>> {
    let seconds_or_off = |value: &Value| match duration(value)? {
        0 => Ok(None),
        _ => whole_seconds(value).map(Some),
    };
    let Some(timeout) = settings.get("request_terminate_timeout", seconds_or_off)?.flatten() else {
        return Ok(None);
    };
    let slow = settings.get("request_slowlog_timeout", seconds_or_off)?.flatten();
    if slow > Some(timeout) {
        let cause = "PHP-FPM will not start with `request_slowlog_timeout` above \
                     `request_terminate_timeout`";
        let remedy = "lower the first or raise the second";
        return Err(settings.problem("request_slowlog_timeout", cause.into(), remedy.into()));
    }
    // One timer serves both, at a third of the shorter, in whole milliseconds.
    let check_period = slow.unwrap_or(timeout) / MILLISECOND / 3 * MILLISECOND;
    Ok(Some(TimeLimit { timeout, check_period }))
}

/// As PHP-FPM reads `listen`: a port, or an address with one, is TCP, and all else is a path.
fn socket(settings: &mut Settings<'_, '_, '_, '_>) -> Read<Socket> {
    let Some(address) = settings.written("listen")? else { return Ok(Socket::Unix) };
    if address.contains(':') || address.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(Socket::Tcp);
    }
    if !address.contains(['/', '.']) {
        let key = settings.mention("listen");
        settings.note(&format!(
            "{key} is taken for a Unix socket. For TCP, set listen = \"127.0.0.1:9000\"."
        ));
    }
    Ok(Socket::Unix)
}

fn dynamic(settings: &mut Settings<'_, '_, '_, '_>, max: u32) -> Read<Policy> {
    let workers = count(1..=limits::WORKERS);
    let min_spare = settings.require("min_spare_servers", "2", workers)?;
    let max_spare = settings.require("max_spare_servers", "6", workers)?;
    let start = match settings.get("start_servers", count(0..=limits::WORKERS))? {
        None | Some(0) => min_spare.midpoint(max_spare),
        Some(start) => start,
    };
    settings.resolve("start_servers", start);
    let (least, most) = (("min_spare_servers", min_spare), ("max_spare_servers", max_spare));
    let (start_servers, children) = (("start_servers", start), ("max_children", max));
    for ((low_key, low), (high_key, high)) in [
        (least, children),
        (most, children),
        (least, most),
        (least, start_servers),
        (start_servers, most),
    ] {
        if low > high {
            return Err(settings.problem(
                if high_key == "start_servers" { high_key } else { low_key },
                format!(
                    "PHP-FPM will not start with `{low_key}` ({low}) above `{high_key}` ({high})"
                ),
                format!("lower `{low_key}` or raise `{high_key}`"),
            ));
        }
    }

    let rates = count(1..=i32::MAX as u32);
    let max_rate = settings.get_or("max_spawn_rate", DEFAULT_SPAWN_RATE, rates)?;
    if max_rate != DEFAULT_SPAWN_RATE && max_rate > min_spare {
        let key = settings.mention("max_spawn_rate");
        settings.note(&format!(
            "{key} of {max_rate} acts as {min_spare}: a tick forks at most `min_spare_servers`."
        ));
    }
    if max_spare == max && start < max {
        let key = settings.mention("max_spare_servers");
        settings.note(&format!("{key} equals `max_children`, so the pool never shrinks."));
    }
    let ticks = settings.ticks()?;
    Ok(Policy::FpmDynamic(SpareRules { start, min_spare, max_spare, max, max_rate, ticks }))
}

fn ondemand(settings: &mut Settings<'_, '_, '_, '_>, max: u32) -> Read<Policy> {
    let idle_timeout = settings.get_or("process_idle_timeout", "10s", whole_seconds)?;
    settings.resolve("process_idle_timeout", format!("{}s", idle_timeout / SECOND));
    let fraction = settings.get("clock_fraction", number(0.0..=1.0))?;
    Ok(Policy::FpmOndemand(OndemandRules {
        max,
        idle_timeout,
        ticks: settings.ticks()?,
        clock_fraction: fraction.map(|fraction| whole(fraction * SECOND as f64)),
    }))
}

fn whole_seconds(value: &Value) -> Result<Nanos, InputError> {
    match duration(value)? {
        time @ SECOND.. if time.is_multiple_of(SECOND) => Ok(time),
        _ => Err(InputError::new("PHP-FPM takes this time in whole seconds, from 1")
            .remedy("write, for example, \"10s\"")),
    }
}
