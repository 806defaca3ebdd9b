//! A strategy's settings as lines to paste.

use serde_json::{Map, Value};

use crate::layout::Layout;
use crate::scenario::Contender;
use crate::strategy::Policy;
use crate::time::SECOND;

/// The `[[strategy]]` table that states `contender`.
pub fn toml(contender: &Contender) -> String {
    let mut settings = contender.settings.clone();
    // Both are filled in by the reader, which would refuse the first and remark on the second.
    let has_config = settings.contains_key("config");
    settings.retain(|key, value| match key.as_str() {
        "kind" => value != "pipeline",
        "max_spawn_rate" => has_config || value != 32,
        _ => true,
    });
    table(&contender.name, &settings)
}

/// The lines for PHP-FPM's pool file or Apache's configuration, if `contender` is one of those.
pub fn directives(contender: &Contender) -> Option<String> {
    let Layout::Pool = contender.layout else { return None };
    let settings = &contender.settings;
    Some(match contender.policy {
        Policy::Fixed(fixed) if settings.contains_key("pm") => {
            format!("pm = static\npm.max_children = {}\n", fixed.size)
        }
        Policy::FpmDynamic(rules) => format!(
            "pm = dynamic\npm.max_children = {}\npm.start_servers = {}\n\
             pm.min_spare_servers = {}\npm.max_spare_servers = {}\n",
            rules.max, rules.start, rules.min_spare, rules.max_spare
        ),
        Policy::FpmOndemand(rules) => format!(
            "pm = ondemand\npm.max_children = {}\npm.process_idle_timeout = {}s\n",
            rules.max,
            rules.idle_timeout / SECOND
        ),
        Policy::Prefork(rules) => format!(
            "ServerLimit {}\nMaxRequestWorkers {}\nStartServers {}\n\
             MinSpareServers {}\nMaxSpareServers {}\n",
            settings.get("server_limit")?,
            rules.max,
            rules.start,
            rules.min_spare,
            rules.max_spare
        ),
        _ => return None,
    })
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
