//! A log's format, and which of its fields give a request's time and duration.

use super::field::{Detail, Edge, Role, parts};
use super::pattern::{Mismatch, Pattern};
use super::{Server, directives, pasted};
use crate::input::InputError;
use crate::input::route::hash;
use crate::limits;
use crate::time::{Nanos, SECOND};
use crate::units::format_bytes;

/// The layout of a log's lines.
#[derive(Debug, Clone)]
pub struct LogFormat {
    server: Server,
    is_standard: bool,
    /// The ways to take the format. The one that fitted the latest line is first.
    readings: Vec<(Pattern, Meaning)>,
}

/// What a format's fields say about a request. Fields are known by their positions.
#[derive(Debug, Clone)]
pub(super) struct Meaning {
    pub stamp: Clock,
    pub duration: Option<Elapsed>,
    pub upstream: Option<usize>,
    request: Option<usize>,
    status: Option<usize>,
    /// Only in Apache's log: the client, its port, `%k` and `%X`.
    connection: [Option<usize>; 4],
}

/// The fields that add up to one instant.
#[derive(Debug, Clone)]
pub(super) struct Clock {
    fields: Vec<usize>,
    pub edge: Edge,
    pub step: Nanos,
    pub has_zone: bool,
}

/// Where the duration of a whole request comes from.
#[derive(Debug, Clone)]
pub(super) enum Elapsed {
    Field {
        index: usize,
        step: Nanos,
    },
    /// The time from the stamp to this one.
    Until(Clock),
}

/// What one line says.
pub(super) struct Line<'a> {
    /// Since 1970.
    pub stamp: Nanos,
    pub duration: Option<Nanos>,
    pub upstream: Option<Nanos>,
    /// Its path or its request line.
    pub request: Option<&'a [u8]>,
    pub status: Option<i64>,
    /// A hash of who sent it, or 0 if that is not logged.
    pub client: u32,
    pub reuse: Reuse,
}

/// What a line says of its connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reuse {
    Possible,
    /// It is the first request on it.
    Opens,
    /// It was closed after the answer.
    Never,
}

impl LogFormat {
    /// The format `written` as in `server`'s configuration, or else the server's standard one.
    pub fn new(server: Server, written: Option<&str>) -> Result<Self, InputError> {
        let formats = match written {
            None => server.standard_formats(),
            Some(text) if text.len() <= limits::LOG_FORMAT_BYTES => pasted::readings(server, text)?,
            Some(_) => {
                let limit = format_bytes(limits::LOG_FORMAT_BYTES as f64);
                return Err(InputError::new(format!("the format is over the limit of {limit}"))
                    .remedy(format!("copy only the `{}` line", server.settings()[0])));
            }
        };
        let (mut readings, mut last_error) = (Vec::new(), None);
        for format in formats {
            match reading(server, format.trim()) {
                Ok(reading) => readings.push(reading),
                Err(error) => last_error = Some(error),
            }
        }
        match last_error {
            Some(error) if readings.is_empty() => Err(error),
            _ => Ok(Self { server, is_standard: written.is_none(), readings }),
        }
    }

    /// Whether the lines say how long requests took.
    pub fn has_durations(&self) -> bool {
        self.meaning().duration.is_some() || self.meaning().upstream.is_some()
    }

    pub(super) fn server(&self) -> Server {
        self.server
    }

    /// Whether the lines end in a number that is a stamp or a duration.
    pub(super) fn ends_in_time(&self) -> bool {
        self.readings.iter().any(|(pattern, _)| pattern.ends_in_time())
    }

    pub(super) fn meaning(&self) -> &Meaning {
        &self.readings[0].1
    }

    /// `None` if the line does not fit the format.
    #[inline]
    pub(super) fn read<'a>(&mut self, line: &'a [u8]) -> Option<Line<'a>> {
        let fitting = self.readings.iter_mut().position(|(it, _)| it.read(line).is_ok())?;
        if fitting > 0 {
            self.readings.swap(0, fitting);
        }
        let (pattern, meaning) = &self.readings[0];
        let stamp = meaning.stamp.instant(pattern)?;
        let duration = match &meaning.duration {
            None => None,
            Some(Elapsed::Field { index, .. }) => Some(pattern.value(*index)? as Nanos),
            Some(Elapsed::Until(end)) => Some(end.instant(pattern)?.checked_sub(stamp)?),
        };
        let upstream = meaning.upstream.and_then(|index| Some(pattern.value(index)? as Nanos));
        if duration.max(upstream) > Some(limits::DURATION) {
            return None;
        }
        let text = |index: Option<usize>| index.map(|index| pattern.text(index, line));
        let number = |index: Option<usize>| pattern.value(index?);
        let (request, [address, port, earlier, afterwards]) =
            (text(meaning.request), meaning.connection);
        let client = text(address)
            .map_or(0, |address| (hash(number(port).unwrap_or(0) as u64, address) as u32).max(1));
        // HTTP/1.0 closes unless it asks not to, which proxies and most tools never do.
        let reuse = match text(afterwards) {
            Some(b"-" | b"X") => Reuse::Never,
            None if request.is_some_and(|it| it.ends_with(b" HTTP/1.0")) => Reuse::Never,
            _ if number(earlier) == Some(0) => Reuse::Opens,
            _ => Reuse::Possible,
        };
        Some(Line {
            stamp,
            duration,
            upstream,
            request,
            status: number(meaning.status),
            client,
            reuse,
        })
    }

    /// Says why `line` cannot be read.
    pub(super) fn explain(&mut self, line: &[u8]) -> String {
        let attempts = self.readings.iter_mut().map(|(pattern, _)| {
            pattern.read(line).err().map(|mismatch| (mismatch, pattern.explain(line, mismatch)))
        });
        let failures: Option<Vec<(Mismatch, String)>> = attempts.collect();
        match failures.and_then(|failures| failures.into_iter().max()) {
            Some((_, explanation)) => explanation,
            None => "its time or its duration is missing or out of range".to_owned(),
        }
    }

    /// What to do about a log that does not fit.
    pub(super) fn remedy(&self) -> String {
        let (name, setting) = (self.server.name(), self.server.settings()[0]);
        let first = match self.is_standard {
            true => format!("this is not {name}'s standard format"),
            false => format!("check that {name} wrote the whole log in this format"),
        };
        format!("{first}: copy its `{setting}` line into `log_format`, or `--log-format` for `new`")
    }
}

fn reading(server: Server, format: &str) -> Result<(Pattern, Meaning), InputError> {
    if format.contains('\n') {
        return Err(InputError::new("the format has a line break, but a request must be one line")
            .remedy("write it on one line, or keep the quotes around each of its parts"));
    }
    let pattern = Pattern::new(directives::pieces(server, format)?)?;
    let roles: Vec<Role> = pattern.fields().map(|field| field.role).collect();
    let meaning = Meaning::of(&roles).ok_or_else(|| {
        let stamp = match server {
            Server::Nginx => "`$msec`, `$time_local` or `$time_iso8601`",
            Server::Apache | Server::PhpFpm => "`%t`",
            Server::Gunicorn => "`%(t)s`",
        };
        InputError::new("the format has no time stamp with a year, a day and seconds")
            .remedy(format!("check that {} wrote the log, and have it log {stamp}", server.name()))
    })?;
    Ok((pattern, meaning))
}

impl Meaning {
    /// Picks the fields that place the arrival most exactly.
    fn of(roles: &[Role]) -> Option<Self> {
        let durations = roles.iter().enumerate().filter_map(|(index, role)| match *role {
            Role::Duration { step } => Some((step, index)),
            _ => None,
        });
        let finest = durations.min();
        let mut duration = finest.map(|(step, index)| Elapsed::Field { index, step });
        let stamp = match [Edge::Start, Edge::End].map(|edge| Clock::of(roles, edge)) {
            [Some(start), Some(end)] => match finest.map_or(SECOND, |(step, _)| step) {
                SECOND if start.step.max(end.step) < SECOND => {
                    duration = Some(Elapsed::Until(end));
                    start
                }
                step if end.step.max(step) < start.step => end,
                _ => start,
            },
            [start, end] => start.or(end)?,
        };
        let find = |detail| roles.iter().position(|it| *it == Role::Detail(detail));
        Some(Self {
            stamp,
            duration,
            upstream: roles.iter().position(|it| *it == Role::Upstream),
            request: find(Detail::Request).or(find(Detail::Script)),
            status: find(Detail::Status),
            connection: [Detail::Client, Detail::Port, Detail::Earlier, Detail::Afterwards]
                .map(find),
        })
    }

    /// Whether the durations are cut to whole seconds.
    pub fn has_coarse_durations(&self) -> bool {
        matches!(self.duration, Some(Elapsed::Field { step: SECOND, .. }))
    }
}

impl Clock {
    /// The finest whole instant that the fields give for `edge`.
    fn of(roles: &[Role], edge: Edge) -> Option<Self> {
        let stamps = roles.iter().enumerate().filter_map(|(index, role)| match *role {
            Role::Stamp { edge: its, parts, step } if its == edge && parts != 0 => {
                Some((step, parts, index))
            }
            _ => None,
        });
        let mut stamps: Vec<_> = stamps.collect();
        stamps.sort_by_key(|&(step, parts, _)| (parts.count_zeros(), step));
        let mut clock = Self { fields: Vec::new(), edge, step: SECOND, has_zone: false };
        let mut covered = 0;
        for (step, parts, index) in stamps {
            if covered & parts == 0 {
                covered |= parts;
                clock.fields.push(index);
                clock.step = clock.step.min(step);
            }
        }
        clock.has_zone = covered & parts::ZONE != 0;
        (covered & parts::DATE != 0 && covered & parts::TIME != 0).then_some(clock)
    }

    #[inline]
    fn instant(&self, pattern: &Pattern) -> Option<Nanos> {
        let add = |sum: i64, &index: &usize| sum.checked_add(pattern.value(index)?);
        self.fields.iter().try_fold(0, add)?.try_into().ok()
    }
}
