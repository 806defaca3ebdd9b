//! Which column of a trace plays which role.

use std::io::Read;

use super::header::{Layout, missing_column};
use super::names::{is_about, same_name, words};
use super::table::Table;
use super::text::quoted;
use super::{InputError, LatencyUse, Quantity, TraceOptions, nearest};

/// What a column of a trace can hold: the keys of a scenario's `columns`.
pub const TRACE_ROLES: [&str; 9] =
    ["arrival", "cpu", "io", "memory", "id", "after", "class", "latency", "route"];

/// The column of each of [`TRACE_ROLES`].
pub(super) type Positions = [Option<usize>; TRACE_ROLES.len()];

/// Opens a trace at the header that has its arrival column.
pub(super) fn open<'a>(
    file: &'a str,
    reader: impl Read + 'a,
    options: &TraceOptions,
) -> Result<Table<'a>, InputError> {
    let arrival = Role::new("arrival", options);
    Table::open(file, reader, |head| {
        Layout::with_column(head, |header| arrival.matches(header))
            .map_err(|headers| arrival.missing(&headers))
    })
}

/// Finds each role's column, and adds a note for each ignored one that seems meant for a role.
pub(super) fn assign(
    table: &Table,
    options: &TraceOptions,
    notes: &mut Vec<String>,
) -> Result<Positions, InputError> {
    let roles = TRACE_ROLES.map(|name| Role::new(name, options));
    let headers = &table.layout.headers;
    let is_there = |name| headers.iter().any(|header| Role::new(name, options).matches(header));
    let has_latency = Role::new("latency", options).is_mapped
        || match options.latency {
            LatencyUse::IfNamed => false,
            LatencyUse::IfNoWork => is_there("latency") && !is_there("cpu") && !is_there("io"),
            LatencyUse::Required => true,
        };
    let wanted = || {
        roles.iter().enumerate().filter(|(_, role)| match role.name {
            "class" => !options.classes.is_empty(),
            "latency" | "route" => has_latency,
            _ => true,
        })
    };
    let mut positions = Positions::default();
    for (slot, role) in wanted() {
        // A column that the scenario gives to one role is not another's by default.
        let is_taken =
            |header: &str| roles.iter().any(|other| other.is_mapped && other.matches(header));
        let is_free = |header: &str| role.is_mapped || role.name == "arrival" || !is_taken(header);
        positions[slot] =
            table.find(role.header, |header| role.matches(header) && is_free(header))?;
        if (role.is_mapped || role.name == "latency") && positions[slot].is_none() {
            return Err(table.at_header(role.missing(headers)));
        }
    }
    for (_, role) in wanted().filter(|&(slot, _)| positions[slot].is_none()) {
        let unused = headers.iter().enumerate().filter(|&(at, _)| !positions.contains(&Some(at)));
        notes.extend(unused.filter(|(_, header)| role.resembles(header)).map(|(_, header)| {
            let or_latency = match role.name {
                "io" if words(header)[0] == "latency" => {
                    " If it includes the wait for a worker, name that pool in `served_by` instead."
                }
                _ => "",
            };
            let (quoted, mapping) = (quoted(header), role.mapping(header));
            format!("Column {quoted} is ignored. To use it, set {mapping}.{or_latency}")
        }));
    }
    Ok(positions)
}

/// The error for dependencies in a trace with no ids.
pub(super) fn missing_ids(headers: &[String], options: &TraceOptions) -> InputError {
    Role::new("id", options).missing(headers)
}

struct Role<'a> {
    name: &'static str,
    /// The scenario's choice, or else the default.
    header: &'a str,
    is_mapped: bool,
    quantity: Option<Quantity>,
}

impl<'a> Role<'a> {
    fn new(name: &'static str, options: &'a TraceOptions) -> Self {
        let (default, quantity) = match name {
            "arrival" => ("arrival_s", Some(Quantity::Duration)),
            "cpu" => ("cpu_s", Some(Quantity::Duration)),
            "io" => ("io_s", Some(Quantity::Duration)),
            "latency" => ("latency_s", Some(Quantity::Duration)),
            "memory" => ("memory_bytes", Some(Quantity::Size)),
            _ => (name, None),
        };
        let mapped = options.columns.iter().find(|(role, _)| role == name);
        let header = mapped.map_or(default, |(_, header)| header.trim());
        Self { name, header, is_mapped: mapped.is_some(), quantity }
    }

    fn matches(&self, header: &str) -> bool {
        if self.is_mapped {
            same_name(header, self.header)
        } else {
            is_about(header, self.name, self.quantity)
        }
    }

    /// Whether `header` looks like a slip for this role's, or another name for it.
    fn resembles(&self, header: &str) -> bool {
        let other_names: &[&str] = match self.name {
            "after" => &["depends", "dependencies", "deps", "needs", "parents"],
            "io" => &["duration", "elapsed", "latency"],
            "memory" => &["mem", "ram", "rss"],
            "route" => &["path", "url", "uri", "endpoint"],
            // Too many unrelated names are one letter away.
            "id" => return false,
            _ => &[],
        };
        let words = words(header);
        let is_slip = |written: &str, meant: &str| {
            written.len().abs_diff(meant.len()) <= 2
                && strsim::osa_distance(written, meant) <= 1 + meant.len() / 8
        };
        let has_unit = self.quantity.is_some_and(|kind| kind.unit_in_header(header).is_some());
        words.first().is_some_and(|first| {
            first == self.name
                || other_names.contains(&first.as_str())
                || has_unit && is_slip(first, self.name)
                || is_slip(&words.join("_"), self.header)
        })
    }

    fn missing(&self, headers: &[String]) -> InputError {
        let names = || headers.iter().map(String::as_str);
        let about_time = |header: &&str| {
            self.name == "arrival"
                && ["time", "date"].iter().any(|word| header.to_lowercase().contains(word))
        };
        let is_duration = |header: &&str| {
            self.name == "latency"
                && ["duration", "elapsed", "response"]
                    .iter()
                    .any(|it| header.to_lowercase().contains(it))
        };
        let likely = nearest(self.header, names().filter(|name| name.len() <= 100))
            .or_else(|| names().find(about_time))
            .or_else(|| names().find(is_duration));
        missing_column(self.header, headers).remedy(format!(
            "name the {} column with {}, or give a CSV file the header `{}`",
            self.name,
            self.mapping(likely.unwrap_or("...")),
            self.header
        ))
    }

    fn mapping(&self, header: &str) -> String {
        format!("`columns = {{ {} = {header:?} }}`", self.name)
    }
}
