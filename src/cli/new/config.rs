//! The configuration file of the pool that served a log.

use std::path::Path;

use poolsim::InputError;
use poolsim_model::input::log::Server;
use poolsim_model::input::{open_file, read_config_text};
use toml::Value;

use super::comparison::Kind;

/// A server's configuration file that a strategy can read.
pub struct Config {
    pub kind: Kind,
    /// The keys with which a strategy reads it.
    pub keys: String,
    log_format: Option<String>,
}

impl Config {
    /// Tells whose the file is. `chosen` is one of its pools.
    pub fn read(path: &Path, name: Value, chosen: Option<&str>) -> Result<Self, InputError> {
        let remedy = "give PHP-FPM's pool file, such as www.conf, or Apache's mpm_prefork.conf";
        let text = read_config_text(&path.display().to_string(), open_file(path)?)?;
        let kind_of = |line: &str| match setting(line).to_lowercase().as_str() {
            "pm" | "pm.max_children" | "[global]" => Some(Kind::PhpFpm),
            "<ifmodule" | "startservers" | "minspareservers" | "maxspareservers"
            | "maxrequestworkers" | "maxclients" | "serverlimit" | "serverroot" | "loadmodule"
            | "includeoptional" => Some(Kind::Prefork),
            _ => None,
        };
        let kind = text.lines().find_map(kind_of).ok_or_else(|| {
            InputError::new("this file has neither PHP-FPM's nor Apache's pool settings")
                .within(path.display().to_string())
                .remedy(remedy)
        })?;
        if chosen.is_some() && kind == Kind::Prefork {
            let error = InputError::new("Apache's configuration has only one pool");
            return Err(error.within("--pool").remedy("leave --pool out"));
        }
        let keys = match chosen {
            Some(chosen) => format!("config = {name}\npool = {}\n", Value::from(chosen)),
            None => format!("config = {name}\n"),
        };
        Ok(Self { kind, keys, log_format: access_format(&text, chosen).map(str::to_owned) })
    }

    /// The format that the file sets for `server`'s log, if it does.
    pub fn log_format(&self, server: Server) -> Option<&str> {
        self.log_format.as_deref().filter(|_| server == Server::PhpFpm)
    }
}

/// The last `access.format` line of the `chosen` pool, or of the only one.
fn access_format<'a>(text: &'a str, chosen: Option<&str>) -> Option<&'a str> {
    let (mut is_in_pool, mut found) = (chosen.is_none(), None);
    for line in text.lines().map(str::trim) {
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_in_pool = chosen.is_none_or(|chosen| name.trim().eq_ignore_ascii_case(chosen));
        } else if is_in_pool && setting(line).eq_ignore_ascii_case("access.format") {
            found = Some(line);
        }
    }
    found
}

/// The name that starts a line of a configuration.
fn setting(line: &str) -> &str {
    line.trim_start().split([' ', '\t', '=']).next().unwrap_or_default()
}
