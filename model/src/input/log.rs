//! Access logs of nginx, Apache, PHP-FPM and gunicorn. `docs/logs.md` is the reference.
//!
//! Of each line only a time and a duration are kept. Notes end up in results, so none may hold
//! text from the log.

mod directives;
mod entries;
mod field;
mod format;
mod load;
mod notes;
mod pasted;
mod pattern;
mod quiet;
mod server;
mod spread;

pub use format::LogFormat;
pub use load::{Crowding, DurationFigures, Traffic};
pub use server::Server;

use std::io::Read;

use self::entries::{Entries, Entry, Tally};
use self::format::Meaning;
use self::quiet::Quiet;
use super::{InputError, Trace, Window};
use crate::limits;
use crate::random::{Purpose, Seed};
use crate::time::{Nanos, whole};
use crate::units::format_duration;

/// How a log is read.
#[derive(Debug, Clone)]
pub struct LogOptions {
    /// The layout of its lines.
    pub format: LogFormat,
    /// Whether nginx's `$upstream_response_time`, if it is logged, says which requests reached
    /// the pool and how long they took there.
    pub upstream: bool,
    /// The scenario's seed.
    pub seed: u64,
}

/// How a log is replayed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Replay {
    /// The part to replay, and how fast.
    pub window: Window,
    /// What becomes of the logged durations.
    pub durations: Durations,
    /// The part of each duration that is computing, from 0 to 1. The rest is waiting.
    pub cpu_share: f64,
}

/// What becomes of the logged durations.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Durations {
    /// Each is its request's work.
    #[default]
    Logged,
    /// Work is drawn from the durations of requests that met no crowd.
    Quiet,
    /// The work comes from `[work]`.
    Ignore,
}

/// The requests of a log, in order of arrival and counted from the first. Never empty.
#[derive(Clone)]
pub struct Log {
    file: String,
    arrivals: Vec<Nanos>,
    durations: Option<Vec<Nanos>>,
    quiet: Option<Quiet>,
    server: Server,
    meaning: Meaning,
    tally: Tally,
    /// The step within which the stamps were spread, if they were.
    tick: Option<Nanos>,
}

/// A log's lines, with their stamps as they were written.
#[derive(Clone)]
pub(crate) struct LogLines {
    file: String,
    format: LogFormat,
    entries: Entries,
}

impl LogLines {
    /// The arguments are those of [`Log::read`].
    pub fn read(
        file: &str,
        reader: impl Read,
        mut format: LogFormat,
        upstream: bool,
    ) -> Result<Self, InputError> {
        let entries = entries::read(file, reader, &mut format, upstream)?;
        Ok(Self { file: file.to_owned(), format, entries })
    }
}

impl Log {
    /// Reads a plain or gzip log as a stream. `file` is its name in messages.
    pub fn read(file: &str, reader: impl Read, options: LogOptions) -> Result<Self, InputError> {
        let LogOptions { format, upstream, seed } = options;
        Self::of(LogLines::read(file, reader, format, upstream)?, seed)
    }

    pub(crate) fn of(lines: LogLines, seed: u64) -> Result<Self, InputError> {
        let LogLines { file, format, entries: Entries { mut list, tally } } = lines;
        let meaning = format.meaning().clone();
        let mut rng = Seed::new(seed, 0).stream(Purpose::StampSpread);
        let tick = spread::stamps_to_arrivals(&mut list, &meaning, &mut rng);

        let first = list[0].time;
        let span = list[list.len() - 1].time - first;
        if span > limits::DURATION {
            let span = format_duration(span);
            let cause = format!("the requests span {span}, over the limit of 10 years");
            return Err(InputError::new(cause)
                .remedy("look for a line with a wrong year, and check the duration's unit")
                .within(file));
        }
        let arrivals: Vec<_> = list.iter().map(|entry| entry.time - first).collect();
        let durations: Option<Vec<_>> =
            format.has_durations().then(|| list.iter().map(Entry::work).collect());
        drop(list);
        let quiet = durations.as_ref().map(|durations| Quiet::find(&arrivals, durations));
        let server = format.server();
        Ok(Self { file, arrivals, durations, quiet, server, meaning, tally, tick })
    }

    /// When each request arrived.
    pub fn arrivals(&self) -> &[Nanos] {
        &self.arrivals
    }

    /// How long each request took, if that is logged.
    pub fn durations(&self) -> Option<&[Nanos]> {
        self.durations.as_deref()
    }

    /// Whether the durations can include waiting for a worker, and grow with the crowd as if
    /// they do.
    pub fn shows_queueing(&self) -> bool {
        self.server.may_be_proxy() && self.quiet.as_ref().is_some_and(Quiet::is_faster)
    }

    /// The requests as a trace, with notes on what was assumed.
    pub fn into_trace(self, replay: Replay) -> Result<Trace, InputError> {
        let Replay { window, durations: chosen, cpu_share } = replay;
        let first = self.arrivals.partition_point(|&time| time < window.from.unwrap_or(0));
        let rows = first..first + self.arrivals[first..].partition_point(|&at| window.contains(at));
        if rows.is_empty() {
            return Err(Window::missed(self.arrivals.into_iter()).within(self.file));
        }
        let notes = notes::on(&self, rows.clone(), chosen);
        let cut = |mut values: Vec<Nanos>| {
            values.truncate(rows.end);
            values.drain(..rows.start);
            values.shrink_to_fit();
            values
        };
        // The quiet requests of the whole log count, so that a window may hold just the burst.
        let samples = self.quiet.filter(|_| chosen == Durations::Quiet).map(|it| it.durations);
        let work =
            self.durations.filter(|_| chosen != Durations::Ignore).map(cut).map(|mut work| {
                let typical = samples.iter().flatten().cycle();
                work.iter_mut().zip(typical).for_each(|(work, &sample)| *work = sample);
                work
            });
        let work_samples = samples.map(|samples| split(samples, cpu_share).into());
        let (cpu, io) = work.map(|work| split(work, cpu_share)).unzip();
        let arrivals =
            window.retime(cut(self.arrivals)).map_err(|error| error.within(self.file))?;
        Ok(Trace {
            arrivals,
            cpu,
            io,
            work_samples,
            memory: None,
            class: None,
            ids: None,
            graph: None,
            connections: None,
            notes,
        })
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
