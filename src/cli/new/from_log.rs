//! A scenario made from an access log.

use std::fs;
use std::path::{self, Path};

use poolsim::results::{Coverage, LogCheck};
use poolsim::{InputError, Scenario};
use poolsim_model::input::log::{DurationFigures, LogFormat, Server, Traffic};
use poolsim_model::input::{Trace, unreadable};
use poolsim_model::units::{format_count, format_duration, format_number, format_seconds};
use toml::Value;

use super::Draft;
use super::comparison::{self, CURRENT, Pool};
use super::config::Config;
use super::need::Need;
use crate::cli::arguments::NewArguments;
use crate::cli::say;

const MACHINE_AND_WORKERS: &str = r#"
[machine]
# cpus = 4
# memory = "4GiB"

[workers]
kind = "process"
# memory = "40MiB"        # each, to see what the pools cost
# startup_time = "100ms"  # if a new worker loads your application first
"#;

/// Reads the log at `path`, says what it holds, and returns the scenario's text.
pub fn scenario(
    path: &Path,
    server: &str,
    arguments: &NewArguments,
    draft: &Draft<'_>,
) -> Result<String, InputError> {
    let server: Server = server.parse().map_err(|error: InputError| error.within("--server"))?;
    let named = |path| path_from(arguments.file.as_deref(), path);
    let log_name = named(path)?;
    let config = match &arguments.config {
        Some(path) => Some(Config::read(path, named(path)?, arguments.pool.as_deref())?),
        None => None,
    };
    let (written, origin) = match (&arguments.log_format, &config) {
        (None, Some(config)) => (config.log_format(server), "--config"),
        (given, _) => (given.as_deref(), "--log-format"),
    };
    let format = LogFormat::new(server, written).map_err(|error| error.within(origin))?;
    let pool = Pool::new(server, config.as_ref());
    let current = pool.current(arguments.workers);

    let mut arrivals =
        vec![format!("file = {log_name}"), format!("server = \"{}\"", server.name())];
    arrivals.extend(written.map(|format| format!("log_format = {}", Value::from(format))));
    let load = |durations| {
        let text = tables(&arrivals, durations, current.is_some());
        // Without a pool of the user's, any of its server's will do to read the log.
        let strategy = current.clone().unwrap_or_else(|| pool.fixed(1));
        let is_early = |key: &str| {
            !key.starts_with("strategy.") || key.starts_with(&format!("strategy.{CURRENT}."))
        };
        draft.load(&format!("{text}\n{strategy}"), is_early).map(|(_, scenario)| (text, scenario))
    };
    let mut durations = if format.has_durations() { Durations::Logged } else { Durations::Missing };
    let (mut text, mut scenario) = load(durations)?;
    if scenario.workload.mean_work() == 0.0 {
        durations = Durations::Zero;
        (text, scenario) = load(durations)?;
    }

    let trace = scenario.workload.trace().ok_or_else(|| {
        InputError::new("the arrivals are those of --from")
            .within("--set")
            .remedy("leave their `kind`")
    })?;
    let found = findings(&scenario, trace);
    say(found.join("\n"));
    trace.notes.iter().for_each(|note| say(format!("note: {note}")));
    if durations != Durations::Logged {
        say("note: The scenario's [work] is a guess. Replace it before you trust any result.");
    } else if current.is_none() && matches!(server, Server::Nginx) {
        say(
            "note: The durations include any wait for a worker, so the work is an upper bound. To take \
             that wait off, add --config FILE with the pool's settings, or --workers N for a fixed pool.",
        );
    }
    let comments = Vec::from_iter(found.iter().map(|line| format!("# {line}"))).join("\n");
    let strategies = comparison::strategies(&pool, current, &scenario, Need::of(&scenario, trace));
    Ok(format!("{comments}\n\n{text}\n{strategies}"))
}

#[derive(Clone, Copy, PartialEq)]
enum Durations {
    Logged,
    /// Logged, but all 0.
    Zero,
    Missing,
}

/// All but the strategies. `keys` say how the log is read.
fn tables(keys: &[String], durations: Durations, knows_pool: bool) -> String {
    let mut lines = vec!["[arrivals]\nkind = \"log\"".to_owned()];
    lines.extend_from_slice(keys);
    lines.extend(match (durations, knows_pool) {
        (Durations::Logged, true) => Some(format!(
            "served_by = \"{CURRENT}\"  # the pool that served the log: keep its settings as they were"
        )),
        (Durations::Logged, false) => Some(
            "# served_by = \"NAME\"  # the strategy that served the log, whose wait is then taken off".into(),
        ),
        (Durations::Zero, _) => Some("durations = \"ignore\"  # the logged ones are all 0".into()),
        (Durations::Missing, _) => None,
    });
    lines.push("# from = \"10m\"      # with `to`, replays a part of the log".into());
    lines.push("# scale = 2         # twice the traffic".into());
    lines.push(match durations {
        Durations::Logged => {
            "# cpu_share = 0.3   # the part of the work that computes; set `cpus` too".into()
        }
        _ => format!(
            "\n# A guess, as are the sizes of the pools below: the log does not say how long \
             requests take.\n[work]\nio = {}",
            LogCheck::GUESSED_WORK
        ),
    });
    lines.push(MACHINE_AND_WORKERS.into());
    lines.join("\n")
}

fn findings(scenario: &Scenario, trace: &Trace) -> Vec<String> {
    let Traffic { span, mean_rate, peak_rate, peak_at, burstiness } = Traffic::of(&trace.arrivals);
    let [span, peak_at] = [span, peak_at].map(format_duration);
    let [requests, peak_rate] =
        [trace.arrivals.len(), peak_rate].map(|count| format_count(count as u64));
    let [mean_rate, burstiness] = [mean_rate, burstiness].map(format_number);
    let figures =
        |[mean, median, p99]: [String; 3]| format!("median {median}, mean {mean}, p99 {p99}");
    let logged = trace.logged.as_ref().and_then(|logged| logged.figures(..));
    let durations =
        logged.map_or("not logged".to_owned(), |it| figures(it.all().map(format_seconds)));
    let has_waits =
        trace.logged.as_ref().is_some_and(|it| it.evidence.durations_cover != Coverage::Work);
    let work = (trace.io.is_some() && has_waits && scenario.as_recorded.is_some()).then(|| {
        let work = (0..trace.arrivals.len()).map(|row| scenario.workload.work_of_row(row) as u64);
        let DurationFigures { mean, median, p99 } = DurationFigures::of(work.collect());
        format!(
            "Work        {} (less the wait for a worker)",
            figures([mean, median, p99].map(format_duration))
        )
    });
    let lines = [
        format!("Requests    {requests} over a span of {span}"),
        format!(
            "Rate        mean {mean_rate} a second, peak {peak_rate} in the second from {peak_at}"
        ),
        format!(
            "Burstiness  {burstiness} (variance over mean of each second's count; 1 is Poisson)"
        ),
        format!("Durations   {durations}"),
    ];
    lines.into_iter().chain(work).collect()
}

/// `path` as the scenario `file` must name it: a TOML string, relative if it lies below `file`.
fn path_from(file: Option<&Path>, path: &Path) -> Result<Value, InputError> {
    let refuse = |cause: &str, remedy| {
        InputError::new(format!("a scenario cannot name {}: {cause}", path.display()))
            .remedy(remedy)
    };
    if !fs::metadata(path).map_err(|error| unreadable(path, &error))?.is_file() {
        return Err(refuse("it is not a file", "give a file that can be read again at each run"));
    }
    let folder = file.and_then(Path::parent).filter(|folder| *folder != "" && *folder != ".");
    let absolute = |path| path::absolute(path).map_err(|error| unreadable(path, &error));
    let named = match folder {
        None => path.to_owned(),
        Some(folder) => {
            let whole = absolute(path)?;
            whole.strip_prefix(absolute(folder)?).map_or(whole.clone(), Path::to_owned)
        }
    };
    let text = named.to_str().filter(|text| !text.contains(char::is_control));
    text.map(Value::from).ok_or_else(|| refuse("its path is not plain text", "rename it"))
}
