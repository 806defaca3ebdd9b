//! The keep-alive directives, which a virtual host may set for itself.

use indexmap::IndexMap;

use super::count;
use crate::input::InputError;
use crate::input::config::{Directive, Directives, Tree, leading_integer};
use crate::input::text::quoted;

const SWITCH: &str = "KeepAlive";
const TIMEOUT: &str = "KeepAliveTimeout";
const REQUESTS: &str = "MaxKeepAliveRequests";

/// By the directive's name.
type Lines = IndexMap<&'static str, Directive>;

#[derive(Default)]
pub(super) struct KeepAlive {
    main: Lines,
    hosts: Vec<Lines>,
}

/// The keep-alive directive that `word` names.
pub(super) fn directive(word: &str) -> Option<&'static str> {
    [SWITCH, TIMEOUT, REQUESTS].into_iter().find(|name| name.eq_ignore_ascii_case(word))
}

impl KeepAlive {
    pub fn add_host(&mut self) {
        self.hosts.push(Lines::new());
    }

    /// A line of the main server, or of the latest host.
    pub fn set(
        &mut self,
        name: &'static str,
        written: &str,
        place: &str,
        is_in_host: bool,
        tree: &mut Tree<'_>,
    ) -> Result<(), InputError> {
        let line = |value: String| Directive { name, value, place: place.to_owned() };
        let directive = match name {
            _ if written.contains("${") => line(written.to_owned()),
            SWITCH => line(switch(written)?),
            TIMEOUT => line(timeout(written)?),
            _ => count(name, written, place, tree),
        };
        let host = self.hosts.last_mut().filter(|_| is_in_host);
        host.unwrap_or(&mut self.main).insert(name, directive);
        Ok(())
    }

    /// The settings that all hosts share, or else the main server's.
    pub fn settle(self, tree: &mut Tree<'_>) -> Directives {
        let of_host = |host: &Lines| keys(|name| host.get(name).or(self.main.get(name)));
        let values = |keys: &Directives| {
            let value = |key: &str, default| {
                keys.get(key).map_or(default, |it| it.value.as_str()).to_owned()
            };
            [value("keep_alive_timeout", "5s"), value("max_keep_alive_requests", "100")]
        };
        let hosts = Vec::from_iter(self.hosts.iter().map(of_host));
        match &hosts[..] {
            [first, rest @ ..] if rest.iter().all(|it| values(it) == values(first)) => {
                return first.clone();
            }
            [] => {}
            _ => tree.note(
                "the virtual hosts differ in their keep-alive settings, so the main server's are \
                 used. For another host's, set `keep_alive_timeout`."
                    .to_owned(),
            ),
        }
        of_host(&Lines::new())
    }
}

/// The scenario keys that the three directives come to.
fn keys<'a>(line: impl Fn(&str) -> Option<&'a Directive>) -> Directives {
    let timeout = match line(SWITCH) {
        Some(off) if off.value == "off" => Some(Directive { value: "0s".into(), ..off.clone() }),
        // It needs the environment, which is reported if the key is used.
        Some(unknown) if unknown.value != "on" => Some(unknown.clone()),
        _ => line(TIMEOUT).cloned(),
    };
    let keys =
        [("keep_alive_timeout", timeout), ("max_keep_alive_requests", line(REQUESTS).cloned())];
    keys.into_iter().filter_map(|(key, line)| Some((key, line?))).collect()
}

fn switch(written: &str) -> Result<String, InputError> {
    let word = written.to_lowercase();
    if word == "on" || word == "off" {
        return Ok(word);
    }
    Err(InputError::new(format!(
        "Apache will not start with `{SWITCH}` set to {}",
        quoted(written)
    ))
    .remedy("write On or Off"))
}

/// Apache looks at no more of the unit than tells it from the others.
fn timeout(written: &str) -> Result<String, InputError> {
    let (number, unit) = leading_integer(written);
    let unit = match unit.as_bytes() {
        _ if number < 0 || unit == written => None,
        [] | [b's', ..] => Some("s"),
        [b'h', ..] => Some("h"),
        [b'm', b's', ..] => Some("ms"),
        [b'm', b'i', ..] => Some("min"),
        _ => None,
    };
    unit.map(|unit| format!("{number}{unit}")).ok_or_else(|| {
        InputError::new(format!("{} is not a time to Apache", quoted(written)))
            .remedy("write whole seconds or milliseconds, as in 5 or 500ms")
    })
}
