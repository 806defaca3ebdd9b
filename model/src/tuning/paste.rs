//! A strategy's settings as lines to paste.

use serde_json::{Map, Value};

use crate::layout::Layout;
use crate::scenario::{Contender, Socket};
use crate::strategy::Policy;
use crate::time::{MILLISECOND, SECOND};

/// The `[[strategy]]` table that states `contender`.
pub fn toml(contender: &Contender) -> String {
    let mut settings = contender.settings.clone();
    // The reader fills this in, and would refuse it.
    settings.retain(|key, value| key != "kind" || value != "pipeline");
    table(&contender.name, &settings)
}

/// The lines for PHP-FPM's pool file or Apache's configuration, if `contender` is one of those.
/// They hold every setting that the simulation heeded, defaults included.
pub fn directives(contender: &Contender) -> Option<String> {
    let Layout::Pool = contender.layout else { return None };
    let settings = &contender.settings;
    let sizes = match contender.policy {
        Policy::Fixed(fixed) if settings.contains_key("pm") => {
            format!("pm = static\npm.max_children = {}\n", fixed.size)
        }
        Policy::FpmDynamic(rules) => format!(
            "pm = dynamic\npm.max_children = {}\npm.start_servers = {}\n\
             pm.min_spare_servers = {}\npm.max_spare_servers = {}\npm.max_spawn_rate = {}\n",
            rules.max, rules.start, rules.min_spare, rules.max_spare, rules.max_rate
        ),
        Policy::FpmOndemand(rules) => format!(
            "pm = ondemand\npm.max_children = {}\npm.process_idle_timeout = {}s\n",
            rules.max,
            rules.idle_timeout / SECOND
        ),
        Policy::Prefork(rules) => {
            return Some(format!(
                "# A new ServerLimit needs a full restart: stop Apache, then start it.\n\
                 ServerLimit {}\nMaxRequestWorkers {}\nStartServers {}\n\
                 MinSpareServers {}\nMaxSpareServers {}\n{}{}",
                settings.get("server_limit")?,
                rules.max,
                rules.start,
                rules.min_spare,
                rules.max_spare,
                limits(contender, '#', ["MaxConnectionsPerChild", "ListenBacklog"]),
                keep_alive(contender)
            ));
        }
        _ => return None,
    };
    let limits = limits(contender, ';', ["pm.max_requests =", "listen.backlog ="]);
    let timeout = contender.workers.time_limit.map_or(0, |limit| limit.timeout / SECOND);
    // A scenario that is silent on it must not switch off the server's own.
    let time_limit = match settings.contains_key("request_terminate_timeout") {
        true => format!("request_terminate_timeout = {timeout}s\n"),
        false => String::new(),
    };
    Some(sizes + &limits + &time_limit)
}

/// The lines for recycling and the backlog, each begun as the server spells it.
fn limits(contender: &Contender, comment: char, [recycling, backlog]: [&str; 2]) -> String {
    let Contender { workers, queue, .. } = contender;
    let mut lines = String::new();
    if workers.max_requests.is_some() && workers.max_requests_jitter > 0 {
        lines += &format!("{comment} This was judged with jitter, which the server cannot add.\n");
    }
    lines += &format!("{recycling} {}\n", workers.max_requests.unwrap_or(0));
    // The kernel holds one connection more than the backlog.
    if let Some(length) = queue.capacity.map(|it| it.saturating_sub(1).min(i32::MAX as usize)) {
        if length > Socket::SOMAXCONN as usize {
            lines += &format!("{comment} The kernel's net.core.somaxconn must be at least this.\n");
        }
        let least = usize::from(matches!(contender.policy, Policy::Prefork(_)));
        lines += &format!("{backlog} {}\n", length.max(least));
    }
    lines
}

fn keep_alive(contender: &Contender) -> String {
    let Some(rules) = contender.workers.keep_alive else { return "KeepAlive Off\n".to_owned() };
    let timeout = match rules.timeout.is_multiple_of(SECOND) {
        true => (rules.timeout / SECOND).to_string(),
        false => format!("{}ms", rules.timeout.div_ceil(MILLISECOND)),
    };
    let reuses = rules.max_reuses.unwrap_or(0);
    format!("KeepAlive On\nKeepAliveTimeout {timeout}\nMaxKeepAliveRequests {reuses}\n")
}

pub(super) fn table(name: &str, settings: &Map<String, Value>) -> String {
    let mut text = format!("[[strategy]]\nname = {}\n", toml::Value::from(name));
    add_lines(&mut text, "", settings);
    text
}

/// Tables within the table become dotted keys.
fn add_lines(text: &mut String, prefix: &str, table: &Map<String, Value>) {
    for (key, value) in table {
        let is_bare = key.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        let key = if is_bare { key.clone() } else { toml::Value::from(&**key).to_string() };
        if let Value::Object(inner) = value {
            add_lines(text, &format!("{prefix}{key}."), inner);
        } else if let Ok(value) = toml::Value::try_from(value) {
            *text += &format!("{prefix}{key} = {value}\n");
        }
    }
}
