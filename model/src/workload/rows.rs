//! Which row of a trace each request of a replication is.

use std::ops::Range;

use super::{Arrivals, Request};
use crate::input::{Connections, Trace};
use crate::random::Rng;
use crate::time::Nanos;

/// The rows that one replication plays: the whole trace, or a resample of it. It copies none.
pub(super) struct Rows<'a> {
    pub trace: &'a Trace,
    /// In order, each with the id of its first request.
    runs: Vec<(usize, Run)>,
}

/// Consecutive rows of the trace.
pub(super) struct Run {
    pub rows: Range<usize>,
    /// Nanoseconds added to their arrivals.
    pub shift: i64,
}

impl<'a> Rows<'a> {
    /// `None` unless `arrivals` are a trace's.
    pub fn of(arrivals: &'a Arrivals, rng: &mut Rng) -> Option<Self> {
        match arrivals {
            Arrivals::Trace(trace) => Some(Self::first(trace, trace.arrivals.len())),
            Arrivals::Resampled(blocks) => Some(blocks.draw(rng)),
            _ => None,
        }
    }

    /// The first `count` rows, as they were recorded.
    pub fn first(trace: &'a Trace, count: usize) -> Self {
        Self { trace, runs: vec![(0, Run { rows: 0..count, shift: 0 })] }
    }

    /// Adds rows at the end.
    pub fn push(&mut self, next: Run) {
        let (first_id, last) = self.runs.last_mut().expect("there is always a run");
        let id = *first_id + last.rows.len();
        if (last.rows.end, last.shift) == (next.rows.start, next.shift) {
            last.rows.end = next.rows.end;
        } else {
            self.runs.push((id, next));
        }
    }

    pub fn into_arrivals(self) -> impl Iterator<Item = Nanos> + Send + use<'a> {
        self.runs.into_iter().flat_map(move |(_, Run { rows, shift })| {
            self.trace.arrivals[rows].iter().map(move |time| time.wrapping_add_signed(shift))
        })
    }

    /// Gives `requests`, whose ids are consecutive, all that the trace records but the arrival.
    pub fn fill(&self, mut requests: &mut [Request]) {
        let Trace { cpu, io, memory, class, .. } = self.trace;
        while let Some(first) = requests.first() {
            let (row, run) = self.find(first.id);
            let (part, rest) = requests.split_at_mut(requests.len().min(run.rows.end - row));
            copy(cpu, row, part, |request, value| request.cpu = value);
            copy(io, row, part, |request, value| request.io = value);
            copy(memory, row, part, |request, value| request.memory = value);
            copy(class, row, part, |request, value| request.class = value.into());
            requests = rest;
        }
    }

    /// A connection does not outlast the run of rows that it is in.
    pub fn previous_on_connection(&self, id: u64) -> Option<u64> {
        let Some(Connections::Kept(back)) = &self.trace.connections else { return None };
        let (row, run) = self.find(id);
        (1..=row - run.rows.start)
            .contains(&(back[row] as usize))
            .then(|| id - u64::from(back[row]))
    }

    /// The row of the request `id`, and the run that holds it.
    fn find(&self, id: u64) -> (usize, &Run) {
        let after = self.runs.partition_point(|&(first_id, _)| first_id as u64 <= id);
        let (first_id, run) = &self.runs[after - 1];
        (run.rows.start + id as usize - first_id, run)
    }
}

#[inline]
fn copy<T: Copy>(
    column: &Option<Vec<T>>,
    first_row: usize,
    requests: &mut [Request],
    set: impl Fn(&mut Request, T),
) {
    let values = column.as_ref().map_or(&[][..], |values| &values[first_row..]);
    requests.iter_mut().zip(values).for_each(|(request, &value)| set(request, value));
}
