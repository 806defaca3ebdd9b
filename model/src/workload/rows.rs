//! Which row of a trace each request of a replication is.

use std::ops::Range;

use super::{Arrivals, Request};
use crate::input::Trace;
use crate::random::Rng;
use crate::time::Nanos;

/// The rows that one replication plays: the whole trace, or a resample of it. It copies none.
pub(super) struct Rows<'a> {
    pub trace: &'a Trace,
    /// In order, each with the id of its first request.
    runs: Vec<(usize, Run)>,
    /// The same for the rows whose pattern of connections the requests follow. It changes less often
    /// than `runs`, as no connection outlasts a change.
    connection_runs: Vec<(usize, usize)>,
}

/// Consecutive rows of the trace.
struct Run {
    rows: Range<usize>,
    /// Nanoseconds added to their arrivals.
    shift: i64,
}

impl<'a> Rows<'a> {
    /// `None` unless `arrivals` are a trace's.
    pub fn of(arrivals: &'a Arrivals, rng: &mut Rng) -> Option<Self> {
        match arrivals {
            Arrivals::Trace(trace) => Some(Self::first(trace, trace.arrivals.len())),
            Arrivals::Resampled(resampler) => Some(resampler.draw(rng)),
            _ => None,
        }
    }

    /// The first `count` rows, as they were recorded.
    pub fn first(trace: &'a Trace, count: usize) -> Self {
        Self {
            trace,
            runs: vec![(0, Run { rows: 0..count, shift: 0 })],
            connection_runs: vec![(0, 0)],
        }
    }

    /// Adds `rows` at the end, `shift` nanoseconds after their recorded times.
    pub fn push(&mut self, rows: Range<usize>, shift: i64) {
        let id = self.next_id();
        match self.runs.last_mut() {
            Some((_, last)) if (last.rows.end, last.shift) == (rows.start, shift) => {
                last.rows.end = rows.end;
            }
            _ => self.runs.push((id, Run { rows, shift })),
        }
    }

    /// Has the requests that are added next share connections as the rows from `row` on do.
    pub fn take_connections_from(&mut self, row: usize) {
        let id = self.next_id();
        if self.connection_runs.last().is_none_or(|(first_id, first)| first + id - first_id != row)
        {
            self.connection_runs.push((id, row));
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
            let (offset, run) = find(&self.runs, first.id);
            let row = run.rows.start + offset;
            let (part, rest) = requests.split_at_mut(requests.len().min(run.rows.end - row));
            copy(cpu, row, part, |request, value| request.cpu = value);
            copy(io, row, part, |request, value| request.io = value);
            copy(memory, row, part, |request, value| request.memory = value);
            copy(class, row, part, |request, value| request.class = value.into());
            requests = rest;
        }
    }

    pub fn previous_on_connection(&self, id: u64) -> Option<u64> {
        let back = self.trace.kept_connections()?;
        let (offset, first_row) = find(&self.connection_runs, id);
        let back = *back.get(first_row + offset)? as usize;
        (1..=offset).contains(&back).then(|| id - back as u64)
    }

    fn next_id(&self) -> usize {
        self.runs.last().map_or(0, |(first_id, run)| first_id + run.rows.len())
    }
}

/// How far into one of `runs` the request `id` is, and that run.
fn find<T>(runs: &[(usize, T)], id: u64) -> (usize, &T) {
    let (first_id, run) = &runs[runs.partition_point(|(first, _)| *first as u64 <= id) - 1];
    (id as usize - first_id, run)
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
