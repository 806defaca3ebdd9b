//! Access logs: real servers' lines, formats as pasted, the traps of a replay, and bad input.

mod formats;
mod left_out;
mod recorded;
mod replay;
mod robustness;
mod served_by;

use poolsim_model::InputError;
use poolsim_model::input::Trace;
use poolsim_model::input::log::{Log, LogFormat, LogOptions, Replay};
pub use poolsim_model::time::{MILLISECOND as MS, Nanos, SECOND};

/// nginx's end of a request and its duration, to the millisecond.
const EXACT: &str = "$msec $request_time";

fn options(server: &str, format: Option<&str>) -> Result<LogOptions, InputError> {
    let format = LogFormat::new(server.parse()?, format)?;
    Ok(LogOptions { format, upstream: true, is_other_pool: false })
}

fn open(server: &str, format: Option<&str>, log: impl AsRef<[u8]>) -> Result<Log, InputError> {
    Log::read("access.log", log.as_ref(), options(server, format)?)
}

#[track_caller]
fn read(server: &str, format: &str, log: impl AsRef<[u8]>) -> Trace {
    open(server, Some(format), log)
        .and_then(|log| log.into_trace(1, Replay::default()))
        .unwrap_or_else(|error| panic!("{format}\n{error}"))
}

#[track_caller]
fn assert_refused(server: &str, format: Option<&str>, log: impl AsRef<[u8]>, parts: &[&str]) {
    let trace = open(server, format, log).and_then(|log| log.into_trace(1, Replay::default()));
    let error = trace.expect_err("it is refused").to_string();
    for part in parts {
        assert!(error.contains(part), "`{part}` is missing from\n{error}");
    }
}

fn has_note(trace: &Trace, part: &str) -> bool {
    trace.notes.iter().any(|note| note.contains(part))
}

/// Milliseconds as nginx writes seconds.
fn decimal(ms: u64) -> String {
    format!("{}.{:03}", ms / 1000, ms % 1000)
}

/// A log in the format [`EXACT`], from each request's arrival and duration in milliseconds.
fn exact_log(requests: impl IntoIterator<Item = (u64, u64)>) -> String {
    let mut ends: Vec<_> = requests.into_iter().map(|(at, took)| (at + took, took)).collect();
    ends.sort_by_key(|&(end, _)| end);
    let line = |(end, took)| format!("{} {}\n", decimal(1_700_000_000_000 + end), decimal(took));
    ends.into_iter().map(line).collect()
}
