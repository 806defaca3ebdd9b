//! Arrivals from a trace or a log, and the pool that served them.

use std::sync::Arc;

use toml::{Table, Value};

use super::date_order;
use crate::input::log::{Log, LogFormat, LogOptions, Replay};
use crate::input::{LatencyUse, TRACE_ROLES, Trace, TraceOptions, TraceRows, Window};
use crate::layout::Layout;
use crate::results::LogCheck;
use crate::scenario::contenders::default_names;
use crate::scenario::section::{Read, Section};
use crate::scenario::shelf::Parsed;
use crate::scenario::source::Inputs;
use crate::scenario::values::{
    duration, flag, number, one_of, positive_duration, text, within_worker_memory,
};
use crate::scenario::{Contender, Scenario, choices, read};
use crate::strategy::Policy;
use crate::workload::Arrivals;

/// The name that `poolsim new` gives the user's own pool.
const CURRENT: &str = "current";

/// What the reading of a trace or a log needs from the rest of the scenario, and leaves for it.
#[derive(Default)]
pub(in crate::scenario) struct Recorded {
    pub seed: u64,
    pub classes: Vec<String>,
    /// Whether the scenario has `[work]`, classes or stages.
    pub states_work: bool,
    /// As [`served_by`] gives it.
    pub served_by: Option<Scenario>,
    /// The requests at the speed of their recording, if they are played at another and were served.
    pub at_recorded_speed: Option<Arc<Trace>>,
}

/// A scenario with no load, and only the strategy that `arrivals.served_by` names. Its settings
/// are those of `as_written`: an override changes what is simulated, not what was recorded.
pub(in crate::scenario) fn served_by(
    top: &mut Section<'_>,
    as_written: &Table,
    inputs: &Inputs<'_>,
) -> Read<Option<Scenario>> {
    let listed = as_written.get("strategy").and_then(Value::as_array).into_iter().flatten();
    let names = default_names(&Vec::from_iter(listed.filter_map(Value::as_table)));
    let has_stages = top.has("stage");
    let Some(arrivals) = top.section("arrivals")? else { return Ok(None) };
    if !arrivals.get("kind", one_of(&[("trace", ()), ("log", ())])).is_ok_and(|it| it.is_some()) {
        return Ok(None);
    }
    // Scenarios of format 1 say so of a log whose durations include the wait in `current`.
    let is_quiet = arrivals.get("durations", one_of(&[("quiet", ())])).is_ok_and(|it| it.is_some());
    if is_quiet && !has_stages && names.iter().any(|name| name == CURRENT) {
        arrivals.table.entry("served_by").or_insert(CURRENT.into());
    }
    let Some(name) = arrivals.get("served_by", text)? else { return Ok(None) };
    let not_a_pool = || {
        let cause = "only the wait in a single pool can be taken off the latencies";
        arrivals.problem("served_by", cause, "name such a strategy, or remove `served_by`")
    };
    if has_stages {
        return Err(not_a_pool());
    } else if !names.contains(&name) {
        let remedy = choices(&name, &Vec::from_iter(names.iter().map(String::as_str)));
        return Err(arrivals.problem(
            "served_by",
            format!("no strategy is named `{name}`"),
            remedy,
        ));
    }

    let mut table: Table = toml::toml! { requests = 1
    arrivals = { kind = "at-once" } };
    for key in ["work", "class", "machine", "workers", "queue", "clients", "strategy"] {
        table.extend(as_written.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    // A trace may give the classes in place of their shares.
    let classes = table.get_mut("class").and_then(Value::as_array_mut).into_iter().flatten();
    for class in classes.filter_map(Value::as_table_mut) {
        class.entry("share").or_insert(1.into());
    }
    let mut pool = read::scenario(table, &Table::new(), &name, &mut inputs.apart())?;
    pool.contenders.retain(|contender| contender.name == name);
    match pool.contenders[..] {
        [Contender { layout: Layout::Pool, .. }] => Ok(Some(pool)),
        _ => Err(not_a_pool()),
    }
}

impl Scenario {
    /// Whether a log gives the arrivals, and the work is still what `poolsim new` guessed for it.
    #[doc(hidden)]
    pub fn has_guessed_work(&self) -> bool {
        let guess: Option<Value> = LogCheck::GUESSED_WORK.parse().ok();
        self.resolved["arrivals"]["kind"] == "log"
            && self
                .workload
                .trace()
                .is_some_and(|trace| trace.io.is_none() && trace.logged.is_none())
            && self.resolved["work"]["io"] == serde_json::json!(guess)
    }
}

impl Recorded {
    /// `scenario` as it was recorded: only the pool that served it, under the load that it had.
    pub fn scenario(self, scenario: &Scenario) -> Option<Scenario> {
        let mut recorded = Scenario { contenders: self.served_by?.contenders, ..scenario.clone() };
        if let Some(trace) = self.at_recorded_speed {
            recorded.workload.arrivals = Arrivals::Trace(trace);
            (recorded.workload.duration, recorded.warmup) = (None, 0);
        }
        Some(recorded)
    }

    pub(super) fn trace(
        &mut self,
        section: &mut Section<'_>,
        inputs: &mut Inputs<'_>,
    ) -> Read<Arrivals> {
        let file = section.require("file", "\"trace.csv\"", text)?;
        let mut columns = Vec::new();
        if let Some(mapped) = section.section("columns")? {
            mapped.allow(&TRACE_ROLES)?;
            for role in TRACE_ROLES {
                columns.extend(mapped.get(role, text)?.map(|header| (role.to_owned(), header)));
            }
        }
        let options = TraceOptions {
            columns,
            window: window(section)?,
            classes: self.classes.clone(),
            date_order: date_order(section)?,
            latency: match self.served_by {
                Some(_) => LatencyUse::Required,
                None if self.states_work => LatencyUse::IfNamed,
                None => LatencyUse::IfNoWork,
            },
        };
        let how = (&options.columns, &options.classes, options.date_order, options.latency);
        let cut = |rows: TraceRows| {
            let trace = rows.into_trace(&options, self.served_by.as_ref())?;
            within_worker_memory(trace.memory.iter().flatten().max().copied().unwrap_or(0))?;
            Ok(trace)
        };
        let trace = inputs
            .read(&file, how, |name, contents| TraceRows::read(name, contents, &options))
            .and_then(|rows| rows.then((options.window, self.pool()), cut))
            .map_err(|error| section.locate("file", error))?;
        self.at_speed(trace, section, inputs)
    }

    pub(super) fn log(
        &mut self,
        section: &mut Section<'_>,
        inputs: &mut Inputs<'_>,
    ) -> Read<Arrivals> {
        let file = section.require("file", "\"access.log\"", text)?;
        let server =
            section.require("server", "\"nginx\"", |value: &Value| text(value)?.parse())?;
        // As it stands in the server's configuration, a format may have tabs and several lines.
        let written =
            |value: &Value| value.as_str().map_or_else(|| text(value), |all| Ok(all.into()));
        let format = LogFormat::new(server, section.get("log_format", written)?.as_deref())
            .map_err(|error| section.locate("log_format", error))?;
        let uses = [("logged", true), ("quiet", true), ("ignore", false)];
        let uses_durations = section.get("durations", one_of(&uses))?;
        let cpu_share = section.get("cpu_share", number(0.0..=1.0))?;
        for (key, needs_durations) in [
            ("durations", uses_durations == Some(true)),
            ("cpu_share", cpu_share.is_some()),
            ("served_by", self.served_by.is_some()),
        ] {
            if needs_durations && !format.has_durations() {
                let cause = format!("`{key}` needs durations, and the log's format has none");
                let remedy =
                    format!("remove it and use [work], or log {}", server.duration_field());
                return Err(section.problem(key, cause, remedy));
            }
        }
        if cpu_share.is_some() && uses_durations == Some(false) {
            let cause = "`cpu_share` splits the logged durations, which are ignored";
            return Err(section.problem(
                "cpu_share",
                cause,
                "remove it, and set `cpu` under [work]",
            ));
        }
        let upstream = section.get("upstream", flag)?.unwrap_or(true);
        let is_other_pool =
            self.pool().is_some_and(|pool| !matches!(pool.policy, Policy::Prefork(_)));
        let (window, cpu_share) = (window(section)?, cpu_share.unwrap_or(0.0));
        let ignores_durations = uses_durations == Some(false);
        let replay =
            Replay { window, ignores_durations, cpu_share, served_by: self.served_by.as_ref() };
        let how_read = (server, section.table.get("log_format"), upstream, is_other_pool);
        let how_played = (self.seed, window, ignores_durations, cpu_share, self.pool());
        let options = LogOptions { format, upstream, is_other_pool };
        let trace = inputs
            .read(&file, how_read, |name, contents| Log::read(name, contents, options))
            .and_then(|log| log.then(how_played, |log| log.into_trace(self.seed, replay)))
            .map_err(|error| section.locate("file", error))?;
        self.at_speed(trace, section, inputs)
    }

    fn pool(&self) -> Option<&Contender> {
        self.served_by.as_ref().map(|pool| &pool.contenders[0])
    }

    fn at_speed(
        &mut self,
        mut trace: Parsed<'_, Trace>,
        section: &Section<'_>,
        inputs: &mut Inputs<'_>,
    ) -> Read<Arrivals> {
        inputs.notes.extend_from_slice(&trace.value.notes);
        if let Some(speed) = section.get("speed", number(1e-6..=1e6))?.filter(|&it| it != 1.0) {
            self.at_recorded_speed = self.served_by.is_some().then(|| trace.value.clone());
            let window = Window { speed: Some(speed), ..Window::default() };
            let retime =
                |trace: Trace| Ok(Trace { arrivals: window.retime(trace.arrivals)?, ..trace });
            trace = trace.then(speed, retime).map_err(|error| section.locate("speed", error))?;
        }
        Ok(Arrivals::Trace(trace.value))
    }
}

/// `from` and `to`.
fn window(section: &Section<'_>) -> Read<Window> {
    let (from, to) = (section.get("from", duration)?, section.get("to", positive_duration)?);
    if to.is_some_and(|to| Some(to) <= from) {
        let remedy = "`to` is a time in the trace, later than `from`";
        return Err(section.problem("to", "the window ends before it starts", remedy));
    }
    Ok(Window { from, to, speed: None })
}
