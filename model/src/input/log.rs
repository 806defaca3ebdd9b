//! Access logs of nginx, Apache, PHP-FPM and gunicorn. `docs/logs.md` is the reference.
//!
//! Of each line only times are kept, and numbers that stand for its route and its client. Notes end
//! up in results, so none may hold text from the log.

mod connections;
mod directives;
mod entries;
mod field;
mod format;
mod load;
mod local;
mod notes;
mod pasted;
mod pattern;
mod server;
mod spread;

pub use format::LogFormat;
pub use load::{Crowding, DurationFigures, Traffic};
pub use server::Server;

use std::io::Read;

use self::entries::{Entries, Entry, Tally};
use self::format::Meaning;
use super::{Connections, InputError, Trace, Window};
use crate::limits;
use crate::random::{Purpose, Seed};
use crate::recovery::{Timings, recover};
use crate::results::Coverage;
use crate::scenario::Scenario;
use crate::time::{Nanos, SECOND, whole};
use crate::units::format_duration;

/// How a log is read.
#[derive(Debug, Clone)]
pub struct LogOptions {
    /// The layout of its lines.
    pub format: LogFormat,
    /// Whether a proxy's log is cut down to the requests that reached the pool, and their time there.
    pub upstream: bool,
    /// Whether the pool is known not to be Apache's own, so that Apache is a proxy if it wrote the log.
    pub is_other_pool: bool,
}

/// How a log is replayed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Replay<'a> {
    /// The part to replay, and how fast.
    pub window: Window,
    /// Whether the work comes from `[work]` even if the log has durations.
    pub ignores_durations: bool,
    /// The part of each request's work that is computing, from 0 to 1. The rest is waiting.
    pub cpu_share: f64,
    /// A scenario whose one strategy served the log.
    pub served_by: Option<&'a Scenario>,
}

/// The requests of a log that reached the pool. Never empty.
#[derive(Clone)]
pub struct Log {
    file: String,
    entries: Vec<Entry>,
    server: Server,
    coverage: Coverage,
    has_durations: bool,
    meaning: Meaning,
    tally: Tally,
}

impl LogOptions {
    /// Whether the log was written in front of the pool.
    fn is_proxy(&self) -> bool {
        let server = self.format.server();
        server == Server::Nginx || (server == Server::Apache && self.is_other_pool)
    }
}

impl Log {
    /// Reads a plain or gzip log as a stream. `file` is its name in messages.
    pub fn read(
        file: &str,
        reader: impl Read,
        mut options: LogOptions,
    ) -> Result<Self, InputError> {
        let Entries { list, tally, .. } = entries::read(file, reader, &mut options)?;
        let coverage = match options.is_proxy() {
            true if tally.is_upstream => Coverage::Wait,
            true => Coverage::Client,
            false => Coverage::Work,
        };
        let format = options.format;
        Ok(Self {
            file: file.to_owned(),
            entries: list,
            server: format.server(),
            coverage,
            has_durations: format.has_durations(),
            meaning: format.meaning().clone(),
            tally,
        })
    }

    /// The requests as a trace, with notes on what was assumed. `seed` spreads coarse stamps.
    pub fn into_trace(mut self, seed: u64, replay: Replay<'_>) -> Result<Trace, InputError> {
        let Replay { window, ignores_durations, cpu_share, served_by } = replay;
        let mut entries = std::mem::take(&mut self.entries);
        let mut rng = Seed::new(seed, 0).stream(Purpose::StampSpread);
        let tick = spread::stamps_to_arrivals(&mut entries, &self.meaning, &mut rng);
        let start = entries[0].time;
        let span = entries[entries.len() - 1].time - start;
        if span > limits::DURATION {
            let span = format_duration(span);
            let cause = format!("the requests span {span}, over the limit of 10 years");
            return Err(InputError::new(cause)
                .remedy("look for a line with a wrong year, and check the duration's unit")
                .within(self.file));
        }
        let mut arrivals = Vec::from_iter(entries.iter().map(|entry| entry.time - start));
        let rows = window.rows(&arrivals).map_err(|error| error.within(&self.file))?;
        arrivals.truncate(rows.end);
        entries.truncate(rows.end);

        let connections = match (self.server, self.coverage) {
            (Server::Apache, Coverage::Work) => connections::of(&entries),
            _ => Connections::Closed,
        };
        let timings = self.has_durations.then(|| Timings {
            latencies: entries.iter().map(Entry::work).collect(),
            routes: entries.iter().map(|entry| entry.route).collect(),
            unanswered: (0..)
                .zip(&entries)
                .filter_map(|(row, it)| Some((row, it.unanswered?)))
                .collect(),
            first: rows.start,
            tick: if self.meaning.has_coarse_durations() { SECOND } else { tick.unwrap_or(0) },
            coverage: self.coverage,
            is_work_known: ignores_durations,
        });
        drop(entries);
        let durations =
            timings.as_ref().filter(|_| !ignores_durations).map(|it| &it.latencies[rows.clone()]);
        let notes = notes::on(&self, &arrivals[rows.clone()], durations, tick);
        let trace = Trace { arrivals, connections: Some(connections), notes, ..Trace::default() };
        let mut trace = match timings {
            Some(timings) => recover(trace, timings, served_by),
            None => trace.skip(rows.start),
        };
        (trace.cpu, trace.io) = trace.io.map(|work| split(work, cpu_share)).unzip();
        trace.arrivals = window.retime(trace.arrivals).map_err(|error| error.within(self.file))?;
        Ok(trace)
    }
}

/// The computing and the waiting that add up to each of `work`.
fn split(mut work: Vec<Nanos>, cpu_share: f64) -> (Vec<Nanos>, Vec<Nanos>) {
    // Zeros that are never written take up no memory.
    let mut cpu = vec![0; work.len()];
    if cpu_share > 0.0 {
        for (cpu, rest) in cpu.iter_mut().zip(&mut work) {
            *cpu = whole(*rest as f64 * cpu_share).min(*rest);
            *rest -= *cpu;
        }
    }
    (cpu, work)
}
