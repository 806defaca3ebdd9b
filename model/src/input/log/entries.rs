//! From the bytes of a log to a stamp and a duration for each request.

use std::io::Read;

use super::format::{Line, Reuse};
use super::{LogFormat, LogOptions, local};
use crate::input::InputError;
use crate::input::error::out_of_memory;
use crate::input::file::too_many_lines;
use crate::input::lines::{BUFFER_BYTES, Lines, failure};
use crate::input::route::{NO_PATH, Routes};
use crate::input::text::quoted_up_to;
use crate::limits;
use crate::recovery::Unanswered;
use crate::time::{MICROSECOND, Nanos};
use crate::units::format_count;

/// One request, in 24 bytes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Entry {
    /// Its stamp, and later its arrival. Counted from ten years before 1970, so that any
    /// duration can be taken from it.
    pub time: Nanos,
    whole: Span,
    work: Span,
    /// As in [`Line`].
    pub client: u32,
    pub reuse: Reuse,
    pub route: u16,
    pub unanswered: Option<Unanswered>,
}

/// A duration in 32 bits: microseconds up to 35 minutes, and whole seconds from there on.
#[derive(Debug, Clone, Copy)]
struct Span(u32);

/// The requests in the file's order. Never empty.
#[derive(Clone)]
pub(super) struct Entries {
    pub list: Vec<Entry>,
    pub tally: Tally,
    routes: Routes,
}

/// What became of the lines.
#[derive(Clone, Default)]
pub(super) struct Tally {
    /// Whether the work is the time upstream.
    pub is_upstream: bool,
    /// Requests that were left out because the proxy answered them itself.
    pub local: u64,
    /// Those that were left out because their connections became WebSockets or the like.
    pub upgraded: u64,
    /// Those that the server sent to itself.
    pub internal: u64,
    pub unreadable: u64,
    /// The number and the start of the first unreadable line.
    pub first_unreadable: Option<(u64, Vec<u8>)>,
}

impl Entry {
    /// From its arrival to its end.
    pub fn whole(&self) -> Nanos {
        self.whole.nanos()
    }

    /// The part of that which the pool had it.
    pub fn work(&self) -> Nanos {
        self.work.nanos()
    }
}

impl Span {
    const IN_SECONDS: u32 = 1 << 31;
    const MICROS_PER_SECOND: u64 = 1_000_000;

    /// `duration` is at most [`limits::DURATION`], whose seconds fit 31 bits.
    fn new(duration: Nanos) -> Self {
        match duration / MICROSECOND {
            micros if micros < Self::IN_SECONDS.into() => Self(micros as u32),
            micros => Self((micros / Self::MICROS_PER_SECOND) as u32 | Self::IN_SECONDS),
        }
    }

    fn nanos(self) -> Nanos {
        let unit = if self.0 < Self::IN_SECONDS { 1 } else { Self::MICROS_PER_SECOND };
        u64::from(self.0 & !Self::IN_SECONDS) * unit * MICROSECOND
    }
}

/// Reads every line, and keeps the requests that reached the pool.
pub(super) fn read(
    file: &str,
    reader: impl Read,
    options: &mut LogOptions,
) -> Result<Entries, InputError> {
    let (is_proxy, filters) = (options.is_proxy(), options.is_proxy() && options.upstream);
    let format: &mut LogFormat = &mut options.format;
    // A format with no other duration leaves no choice.
    let upstream = options.upstream || format.meaning().duration.is_none();
    let mut entries =
        Entries { list: Vec::new(), tally: Tally::default(), routes: Routes::default() };
    let (mut number, mut explanation) = (0, String::new());
    // A number that ends the line has nothing after it to show that it is whole. In a last line
    // with no end, it counts as cut if it is shorter than in all of a hundred lines or more.
    let (ends_in_time, mut fewest_digits) = (format.ends_in_time(), None);
    for_each_line(reader, |line, has_end| {
        number += 1;
        if number > limits::ROWS as u64 + 1 {
            return Err(too_many_lines());
        }
        let digits = if ends_in_time { last_number_length(line) } else { None };
        let is_cut = !has_end && number > 100 && digits.is_some() && digits < fewest_digits;
        match format.read(line).filter(|_| !is_cut) {
            Some(line) => {
                fewest_digits = fewest_digits.min(digits).or(fewest_digits).or(digits);
                entries.list.try_reserve(1).map_err(out_of_memory)?;
                match line.status {
                    Some(101) if filters => entries.tally.upgraded += 1,
                    // Apache's parent wakes its children with these.
                    _ if line.request.is_some_and(|it| it == b"OPTIONS * HTTP/1.0") => {
                        entries.tally.internal += 1
                    }
                    _ => entries.push(line, upstream, is_proxy),
                }
                return Ok(Seen::Request);
            }
            None if line.trim_ascii().is_empty() => {}
            None => {
                entries.tally.unreadable += 1;
                if entries.tally.first_unreadable.is_none() {
                    entries.tally.first_unreadable = Some((number, line.to_vec()));
                    explanation = format.explain(line);
                }
            }
        }
        Ok(if entries.is_hopeless() { Seen::Enough } else { Seen::Nothing })
    })
    .map_err(|error| error.within(file))?;

    let (readable, unreadable) = (entries.readable(), entries.tally.unreadable);
    let lines = readable + unreadable;
    match &entries.tally.first_unreadable {
        // This goes to the terminal and never into results, so it may show the line as it is.
        Some((number, line)) if unreadable > (lines / 100).max(5) || unreadable > readable => {
            let of = if entries.is_hopeless() { "the first " } else { "" };
            let [unreadable, lines] = [unreadable, lines].map(format_count);
            Err(InputError::new(format!(
                "the format does not fit {unreadable} of {of}{lines} lines, such as\n{}:\n\
                 {explanation}",
                quoted_up_to(300, line)
            ))
            .remedy(format.remedy())
            .within(format!("{file}:{number}")))
        }
        _ if readable == 0 => Err(InputError::new("the log has no requests")
            .remedy("if it has just been rotated, take the one before")
            .within(file)),
        _ if entries.list.is_empty() => Err(InputError::new(
            "the log has only upgraded connections and the server's own requests",
        )
        .remedy("take the log of the requests that the pool serves")
        .within(file)),
        _ => {
            if filters && !entries.tally.is_upstream {
                let is_fine = format.has_durations() && !format.meaning().has_coarse_durations();
                entries.tally.local =
                    local::remove(&mut entries.list, &entries.routes.contents, is_fine);
            }
            Ok(entries)
        }
    }
}

impl Entries {
    #[inline]
    fn push(&mut self, line: Line<'_>, use_upstream: bool, is_proxy: bool) {
        let tally = &mut self.tally;
        let work = match line.upstream.filter(|_| use_upstream) {
            Some(upstream) => {
                if !tally.is_upstream {
                    tally.is_upstream = true;
                    tally.local = self.list.drain(..).len() as u64;
                }
                upstream
            }
            None if tally.is_upstream => return tally.local += 1,
            None => line.duration.unwrap_or(0),
        };
        let (whole, work) = (Span::new(line.duration.unwrap_or(work)), Span::new(work));
        let unanswered = match line.status.filter(|_| is_proxy) {
            // nginx's own code for a client that left, and the proxy's timeout.
            Some(499 | 504) => Some(Unanswered::Abandoned),
            Some(502) => Some(Unanswered::Refused),
            _ => None,
        };
        let Line { client, reuse, .. } = line;
        let route = line.request.map_or(NO_PATH, |request| self.routes.number(request));
        let time = line.stamp + limits::DURATION;
        self.list.push(Entry { time, whole, work, client, reuse, route, unanswered });
    }

    fn readable(&self) -> u64 {
        self.list.len() as u64 + self.tally.local + self.tally.upgraded + self.tally.internal
    }

    /// Whether so much is unreadable that the rest of the file is not worth reading.
    fn is_hopeless(&self) -> bool {
        self.tally.unreadable >= 10_000 && self.tally.unreadable > self.readable()
    }
}

/// The bytes of the number that ends `line`, if one does.
fn last_number_length(line: &[u8]) -> Option<usize> {
    let digits = line.iter().rev().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','));
    Some(digits.count()).filter(|&length| length > 0)
}

/// What a line turned out to be.
enum Seen {
    Request,
    Nothing,
    /// The last that is worth reading.
    Enough,
}

/// Shows `visit` each line, and whether the file has an end for it.
fn for_each_line(
    reader: impl Read,
    mut visit: impl FnMut(&[u8], bool) -> Result<Seen, InputError>,
) -> Result<(), InputError> {
    let mut source = Lines::open(reader)?;
    // The start of a line that the last read cut, and room for the next read.
    let (mut buffer, mut kept) = (Vec::new(), 0);
    loop {
        buffer.resize(buffer.len().max(kept + BUFFER_BYTES), 0);
        let end = kept + source.read(&mut buffer[kept..kept + BUFFER_BYTES]).map_err(failure)?;
        if end == kept {
            return Ok(());
        }
        // Rotating a log by truncation can leave a stretch of zero bytes before its next line.
        let after_zeros =
            |at: usize| at + buffer[at..end].iter().take_while(|&&byte| byte == 0).count();
        let mut start = after_zeros(0);
        for newline in memchr::memchr_iter(b'\n', &buffer[kept..end]) {
            match visit(&buffer[start..kept + newline], !source.added_last_end())? {
                Seen::Request => source.found_values(),
                Seen::Nothing => {}
                Seen::Enough => return Ok(()),
            }
            start = after_zeros(kept + newline + 1);
        }
        if start > 0 {
            source.start_row();
            buffer.copy_within(start..end, 0);
        }
        kept = end - start;
    }
}
