//! `kind = "php-fpm"`. It refuses what PHP-FPM refuses to start with.

use toml::Value;

use super::settings::{Settings, integer};
use crate::input::InputError;
use crate::input::config::read_fpm;
use crate::limits;
use crate::scenario::WorkerKind;
use crate::scenario::policies::Context;
use crate::scenario::section::{Read, Section};
use crate::scenario::values::{count, duration, number, one_of, text};
use crate::strategy::{Fixed, OndemandRules, Policy, SpareRules};
use crate::time::{Nanos, SECOND, whole};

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
    "listen_backlog",
    "first_tick",
    "tick_period",
    "clock_fraction",
];
const DYNAMIC_KEYS: &[&str] =
    &["start_servers", "min_spare_servers", "max_spare_servers", "max_spawn_rate"];
const ONDEMAND_KEYS: &[&str] = &["process_idle_timeout", "clock_fraction"];

/// What a backlog of -1 comes to: Linux's default for `net.core.somaxconn`.
const SYSTEM_BACKLOG: u32 = 4096;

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
    let mode = settings.require("pm", "\"dynamic\"", one_of(&modes))?;
    let name = modes[mode as usize].0;
    settings.resolve("pm", name);
    let max = settings.require("max_children", "20", count(1..=limits::WORKERS))?;
    let (policy, ignored) = match mode {
        Mode::Static => (
            Policy::Fixed(Fixed { size: max }),
            [DYNAMIC_KEYS, ONDEMAND_KEYS, &["first_tick", "tick_period"]].concat(),
        ),
        Mode::Dynamic => (dynamic(settings, max)?, ONDEMAND_KEYS.to_vec()),
        Mode::Ondemand => (ondemand(settings, max)?, DYNAMIC_KEYS.to_vec()),
    };
    settings.note_ignored(&ignored, &format!("with pm = {name}"));
    settings.recycling("max_requests")?;
    settings.listen_backlog(-1, backlog)?;
    Ok(policy)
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

    let is_rate_stated = settings.is_stated("max_spawn_rate");
    let max_rate = settings.get_or("max_spawn_rate", 32, count(1..=i32::MAX as u32))?;
    if is_rate_stated && max_rate > min_spare {
        let key = settings.mention("max_spawn_rate");
        settings.note(&format!(
            "{key} of {max_rate} has no effect: a tick forks at most `min_spare_servers`, which is \
             {min_spare}."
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

fn backlog(value: &Value) -> Result<u32, InputError> {
    // Even with a backlog of 0, the kernel holds one connection.
    Ok(u32::try_from(integer(value)?).map_or(SYSTEM_BACKLOG, |places| places.max(1)))
}
