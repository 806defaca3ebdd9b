//! From the bytes of a log to a stamp and a duration for each request.

use std::io::{self, BufReader, Cursor, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

use super::LogFormat;
use super::format::Line;
use crate::input::InputError;
use crate::input::lines::{BUFFER_BYTES, Lines};
use crate::input::text::{decode, quoted_up_to};
use crate::limits;
use crate::time::{MICROSECOND, Nanos};
use crate::units::format_count;

/// One request, in 16 bytes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Entry {
    /// Its stamp, and later its arrival. Counted from ten years before 1970, so that any
    /// duration can be taken from it.
    pub time: Nanos,
    whole: Span,
    work: Span,
}

/// A duration in 32 bits: microseconds up to 35 minutes, and whole seconds from there on.
#[derive(Debug, Clone, Copy)]
struct Span(u32);

/// The requests in the file's order. Never empty.
#[derive(Clone)]
pub(super) struct Entries {
    pub list: Vec<Entry>,
    pub tally: Tally,
}

/// What became of the lines.
#[derive(Clone, Default)]
pub(super) struct Tally {
    /// Whether the work is the time upstream.
    pub is_upstream: bool,
    /// Requests that were left out because nginx answered them itself.
    pub local: u64,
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

/// Reads every line. With `upstream`, the time upstream counts where the log has any.
pub(super) fn read(
    file: &str,
    reader: impl Read,
    format: &mut LogFormat,
    upstream: bool,
) -> Result<Entries, InputError> {
    // A format with no other duration leaves no choice.
    let upstream = upstream || format.meaning().duration.is_none();
    let mut entries = Entries { list: Vec::new(), tally: Tally::default() };
    let (mut number, mut explanation) = (0, String::new());
    for_each_line(reader, |line| {
        number += 1;
        match format.read(line) {
            Some(line) => entries.push(line, upstream),
            None if line.trim_ascii().is_empty() => {}
            None => {
                entries.tally.unreadable += 1;
                if entries.tally.first_unreadable.is_none() {
                    entries.tally.first_unreadable = Some((number, line.to_vec()));
                    explanation = format.explain(line);
                }
            }
        }
        !entries.is_hopeless() && entries.list.len() <= limits::ROWS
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
        _ if entries.list.len() > limits::ROWS => {
            let limit = format_count(limits::ROWS as u64);
            Err(InputError::new(format!("the log has more than the limit of {limit} requests"))
                .remedy("keep the lines of a shorter time")
                .within(file))
        }
        _ => Ok(entries),
    }
}

impl Entries {
    #[inline]
    fn push(&mut self, line: Line, use_upstream: bool) {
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
        self.list.push(Entry { time: line.stamp + limits::DURATION, whole, work });
    }

    fn readable(&self) -> u64 {
        self.list.len() as u64 + self.tally.local
    }

    /// Whether so much is unreadable that the rest of the file is not worth reading.
    fn is_hopeless(&self) -> bool {
        self.tally.unreadable >= 10_000 && self.tally.unreadable > self.readable()
    }
}

/// Shows `visit` each line, without its end, for as long as it answers `true`.
fn for_each_line(
    reader: impl Read,
    mut visit: impl FnMut(&[u8]) -> bool,
) -> Result<(), InputError> {
    let mut source = Lines::new(decode(unpacked(reader)?));
    // The start of a line that the last read cut, and room for the next read.
    let (mut buffer, mut kept) = (Vec::new(), 0);
    loop {
        buffer.resize(buffer.len().max(kept + BUFFER_BYTES), 0);
        let end = kept + source.read(&mut buffer[kept..kept + BUFFER_BYTES]).map_err(failed)?;
        if end == kept {
            return Ok(());
        }
        // Rotating a log by truncation can leave a stretch of zero bytes before its next line.
        let after_zeros =
            |at: usize| at + buffer[at..end].iter().take_while(|&&byte| byte == 0).count();
        let mut start = after_zeros(0);
        for newline in memchr::memchr_iter(b'\n', &buffer[kept..end]) {
            if !visit(&buffer[start..kept + newline]) {
                return Ok(());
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

/// The contents of `reader`, which is gzip if it starts so, whatever its name.
fn unpacked<'a>(mut reader: impl Read + 'a) -> Result<Box<dyn Read + 'a>, InputError> {
    let mut magic = Vec::new();
    reader.by_ref().take(4).read_to_end(&mut magic).map_err(failed)?;
    let whole = Cursor::new(magic.clone()).chain(reader);
    let packer = match magic[..] {
        [0x1f, 0x8b, ..] => {
            return Ok(Box::new(MultiGzDecoder::new(BufReader::with_capacity(
                BUFFER_BYTES,
                whole,
            ))));
        }
        [b'B', b'Z', b'h', b'1'..=b'9'] => "bzip2",
        [0xfd, b'7', b'z', b'X'] => "xz",
        [0x28, 0xb5, 0x2f, 0xfd] => "zstd",
        [b'P', b'K', 3, 4] => "zip",
        _ => return Ok(Box::new(whole)),
    };
    Err(InputError::new(format!("the log is packed with {packer}"))
        .remedy("unpack it: only plain text and gzip can be read"))
}

fn failed(error: io::Error) -> InputError {
    let remedy = match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::InvalidInput | ErrorKind::InvalidData => {
            "the gzip file is cut short or damaged: copy it again, or save what `zcat` gets out"
        }
        _ => "check that this is an access log",
    };
    InputError::new(format!("cannot read the log: {error}")).remedy(remedy)
}
