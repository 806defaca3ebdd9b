//! One field of a line: how it is written, and what it says.

use jiff::civil::{Time, date};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::TimeZone;

use crate::input::zone::standard_time;
use crate::time::{MILLISECOND, Nanos, SECOND};

/// The value of a field that is empty or `-`.
pub(super) const ABSENT: i64 = i64::MIN;

#[derive(Debug, Clone)]
pub(super) struct Field {
    /// As in the format.
    pub name: String,
    pub shape: Shape,
    pub role: Role,
}

/// How a field is written. A number's value is in nanoseconds: each shape holds its unit.
#[derive(Debug, Clone)]
pub(super) enum Shape {
    /// Anything, up to what follows it in the format.
    Text,
    /// At most `digits` digits, so that another number may follow directly.
    Whole {
        unit: Nanos,
        digits: usize,
    },
    Decimal(Nanos),
    /// nginx's values for each upstream server that it tried, like `0.5, 0.1 : 0.2`: their sum.
    Sum(Nanos),
    Calendar(Calendar),
}

/// What a field says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Nothing,
    /// Some [`parts`] of an instant, in steps of `step`. The instant is the sum of its parts.
    Stamp {
        edge: Edge,
        parts: u8,
        step: Nanos,
    },
    /// How long the request took, in steps of `step`.
    Duration {
        step: Nanos,
    },
    /// How long it took behind nginx.
    Upstream,
    /// Something about it other than its time.
    Detail(Detail),
}

/// What tells requests apart. Of two fields for one purpose, the earlier here is the better.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// Its path as it was sent, or its whole request line.
    Request,
    /// Its path after rewrites, which may be the same script for every page.
    Script,
    Status,
    /// The client's address.
    Client,
    /// The client's port, which tells its connections apart.
    Port,
    /// How many requests came before it on its connection.
    Earlier,
    /// Apache's `%X`: `-` if the connection was closed after the answer.
    Afterwards,
}

impl Role {
    /// Whether it is a stamp or a duration.
    pub fn is_time(self) -> bool {
        !matches!(self, Self::Nothing | Self::Detail(_))
    }
}

/// The moment of a request that a stamp marks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Edge {
    Start,
    End,
}

/// Apache can write each of these in a field of its own.
pub(super) mod parts {
    pub const DATE: u8 = 1;
    pub const TIME: u8 = 2;
    pub const ZONE: u8 = 4;
    pub const FRACTION: u8 = 8;
    pub const UNIX: u8 = DATE | TIME | ZONE;
}

impl Shape {
    /// A whole number of any length that fits a value.
    pub const fn whole(unit: Nanos) -> Self {
        Self::Whole { unit, digits: 19 }
    }

    /// The value at the start of `text`, and its length. Not for [`Shape::Text`].
    #[inline]
    pub fn read(&mut self, text: &[u8]) -> Option<(i64, usize)> {
        match self {
            Self::Text => None,
            Self::Whole { unit, digits } => match number(text, *digits) {
                (_, 0) => Some(absent(text)),
                (count, length) => Some((count.checked_mul(*unit)?.try_into().ok()?, length)),
            },
            // PHP writes the decimal mark of the locale that the script has set.
            Self::Decimal(unit) => decimal(text, *unit, b".,"),
            Self::Sum(unit) => sum(text, *unit),
            Self::Calendar(calendar) => calendar.read(text),
        }
    }
}

#[inline]
fn number(text: &[u8], most_digits: usize) -> (u64, usize) {
    let digits = text.iter().take(most_digits).take_while(|byte| byte.is_ascii_digit());
    digits.fold((0, 0), |(value, length), digit| (value * 10 + u64::from(digit - b'0'), length + 1))
}

fn absent(text: &[u8]) -> (i64, usize) {
    (ABSENT, usize::from(text.starts_with(b"-")))
}

#[inline]
fn decimal(text: &[u8], unit: Nanos, marks: &[u8]) -> Option<(i64, usize)> {
    /// Billionths in the last of so many decimals.
    const WORTH: [u64; 10] =
        [0, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
    let (whole, mut length) = number(text, 19);
    if length == 0 {
        return Some(absent(text));
    }
    let mut value = whole.checked_mul(unit)?;
    if let [mark, rest @ ..] = &text[length..]
        && marks.contains(mark)
        && let (fraction, decimals @ 1..) = number(rest, 9)
    {
        value = value.checked_add(fraction * WORTH[decimals] * unit / SECOND)?;
        length += 1 + decimals;
    }
    Some((value.try_into().ok()?, length))
}

fn sum(text: &[u8], unit: Nanos) -> Option<(i64, usize)> {
    /// Far more servers than nginx tries. It bounds the time that a line can take.
    const MOST_VALUES: usize = 100;
    let (mut total, mut length) = decimal(text, unit, b".")?;
    for _ in 1..MOST_VALUES {
        let ([b',', b' ', rest @ ..] | [b' ', b':', b' ', rest @ ..]) = &text[length..] else {
            break;
        };
        let Some((value, more @ 1..)) = decimal(rest, unit, b".") else { break };
        if value != ABSENT {
            total = total.max(0).checked_add(value)?;
        }
        length = text.len() - rest.len() + more;
    }
    Some((total, length))
}

/// A date, a time of day or a zone, or several of them, in a `strftime` layout.
#[derive(Debug, Clone)]
pub(super) struct Calendar {
    /// With a plain `Z` for `%Z`.
    layout: String,
    /// Where `%Z` stood. A zone's abbreviation means no one offset, but it tells summer time.
    zone_name_at: Option<usize>,
    /// The last text read, and its value. In a busy log most lines repeat it.
    last: (Vec<u8>, i64),
}

impl Calendar {
    /// A field in `layout`. `None` if what that writes cannot be read back.
    pub fn field(layout: &str, edge: Edge) -> Option<(Shape, Role)> {
        // The C locale's layouts, which servers keep to.
        let layout = [("%c", "%a %b %e %T %Y"), ("%x", "%D"), ("%X", "%T"), ("%r", "%I:%M:%S %p")]
            .iter()
            .fold(layout.to_owned(), |layout, (short, long)| layout.replace(short, long));
        let zone_name_at = layout.find("%Z");
        let layout = layout.replacen("%Z", "Z", 1);
        let sample = date(2024, 11, 23).at(14, 35, 46, 0).to_zoned_datetime(TimeZone::UTC).ok()?;
        let written = strtime::format(&layout, &sample).ok()?;
        let (read, _) = BrokenDownTime::parse_prefix(&layout, written).ok()?;
        let found = [
            (read.timestamp().is_some(), parts::UNIX),
            (read.to_date().is_ok(), parts::DATE),
            (read.to_time().is_ok_and(|time| time == sample.time()), parts::TIME),
            (read.offset().is_some() || zone_name_at.is_some(), parts::ZONE),
        ];
        let parts = found.iter().filter(|(is_there, _)| *is_there).fold(0, |all, it| all | it.1);
        let shape = Shape::Calendar(Self { layout, zone_name_at, last: (Vec::new(), 0) });
        Some((shape, Role::Stamp { edge, parts, step: SECOND }))
    }

    #[inline]
    fn read(&mut self, text: &[u8]) -> Option<(i64, usize)> {
        let (last, value) = &self.last;
        match text.strip_prefix(&last[..]) {
            // A layout may end in a number without padding, which a digit would continue.
            Some(rest) if !last.is_empty() && !rest.first().is_some_and(u8::is_ascii_digit) => {
                Some((*value, last.len()))
            }
            _ => self.read_anew(text),
        }
    }

    fn read_anew(&mut self, text: &[u8]) -> Option<(i64, usize)> {
        /// Longer than any stamp. It bounds the time that a line can take.
        const MOST_BYTES: usize = 256;
        let text = &text[..text.len().min(MOST_BYTES)];
        let (read, length, ahead) = self.parse(text)?;
        let seconds = match read.timestamp() {
            Some(instant) => instant.as_second(),
            None => {
                // A field may have no date, but it may not have an impossible one.
                let days = match (read.year(), read.day()) {
                    (Some(_), Some(_)) => Some(read.to_date().ok()?),
                    _ => read.to_date().ok(),
                };
                let midnight = days.map_or(0, |day| day.duration_since(date(1970, 1, 1)).as_secs());
                let time = read.to_time().ok()?.duration_since(Time::midnight());
                midnight + time.as_secs()
                    - read.offset().map_or(ahead, |it| i64::from(it.seconds()))
            }
        };
        let value = seconds.checked_mul(SECOND as i64)?;
        self.last.0.clear();
        self.last.0.extend(&text[..length]);
        self.last.1 = value;
        Some((value, length))
    }

    /// The stamp, its length, and the seconds by which its zone's name puts it ahead.
    fn parse(&self, text: &[u8]) -> Option<(BrokenDownTime, usize, i64)> {
        let parse = |layout: &str, text: &[u8]| BrokenDownTime::parse_prefix(layout, text).ok();
        let Some(at) = self.zone_name_at else {
            return parse(&self.layout, text).map(|(read, length)| (read, length, 0));
        };
        let (before, rest) = text.split_at(parse(&self.layout[..at], text)?.1);
        // A zone with no abbreviation is written like `+03`.
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-".contains(byte);
        let name = rest.iter().take_while(is_in_name).count();
        let (read, length) = parse(&self.layout, &[before, b"Z", &rest[name..]].concat())?;
        let offset = parse("%z", &[&rest[..name], b"00"].concat()).and_then(|(it, _)| it.offset());
        let ahead = offset.map_or(standard_time(&rest[..name]).1, |it| it.seconds().into());
        Some((read, (length + name).checked_sub(1)?, ahead))
    }
}

/// A duration in whole `unit`s.
pub(super) fn whole_duration(unit: Nanos) -> (Shape, Role) {
    (Shape::whole(unit), Role::Duration { step: unit })
}

/// A duration in `unit`s with three decimals.
pub(super) fn decimal_duration(unit: Nanos) -> (Shape, Role) {
    (Shape::Decimal(unit), Role::Duration { step: unit * MILLISECOND / SECOND })
}
