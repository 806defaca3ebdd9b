//! The part of a recording that is replayed, and how fast.

use std::ops::Range;

use super::InputError;
use crate::limits;
use crate::time::{Nanos, whole};
use crate::units::format_duration;

/// The `from`, `to` and `speed` of a trace or a log.
#[derive(Debug, Clone, Copy, Default)]
pub struct Window {
    /// Earlier arrivals are dropped, and time then counts from here.
    pub from: Option<Nanos>,
    /// Arrivals at this time in the recording or later are dropped.
    pub to: Option<Nanos>,
    /// Divides arrival times, never work, after the cut. Positive and finite.
    pub speed: Option<f64>,
}

impl Window {
    pub(super) fn contains(self, time: Nanos) -> bool {
        (self.from.unwrap_or(0)..self.to.unwrap_or(Nanos::MAX)).contains(&time)
    }

    /// The rows of sorted `arrivals` that it contains, which must be some.
    pub(super) fn rows(self, arrivals: &[Nanos]) -> Result<Range<usize>, InputError> {
        let first = arrivals.partition_point(|&time| time < self.from.unwrap_or(0));
        let rows = first..first + arrivals[first..].partition_point(|&time| self.contains(time));
        if rows.is_empty() { Err(Self::missed(arrivals.iter().copied())) } else { Ok(rows) }
    }

    /// The error for a window that contains none of `times`.
    pub(super) fn missed(times: impl Iterator<Item = Nanos> + Clone) -> InputError {
        let [first, last] =
            [times.clone().min(), times.max()].map(|time| format_duration(time.unwrap_or(0)));
        InputError::new("no arrival lies between `from` and `to`")
            .remedy(format!("the trace runs from {first} to {last}"))
    }

    /// Applies `from` and `speed` to sorted arrivals that the window contains.
    pub(crate) fn retime(self, mut arrivals: Vec<Nanos>) -> Result<Vec<Nanos>, InputError> {
        if let Some(from) = self.from {
            arrivals.iter_mut().for_each(|time| *time -= from);
        }
        if let Some(speed) = self.speed.filter(|&speed| speed != 1.0) {
            arrivals.iter_mut().for_each(|time| *time = whole(*time as f64 / speed));
        }
        if arrivals.last().is_some_and(|&last| last > limits::DURATION) {
            let cause = "at this `speed` the trace lasts over the limit of 10 years";
            return Err(InputError::new(cause).remedy("raise `speed`, or cut the trace with `to`"));
        }
        Ok(arrivals)
    }
}
