//! A recorded list of requests.

use std::io::Read;
use std::sync::Arc;

use super::after::After;
use super::column::Column;
use super::packed::Packed;
use super::route::Routes;
use super::table::{Row, Table};
use super::text::{listed, quoted};
use super::times::{TimeColumn, Times, rows_by_time};
use super::{DateOrder, Graph, Ids, InputError, Quantity, Window, roles};
use crate::recovery::{Logged, Timings, recover};
use crate::scenario::Scenario;
use crate::time::{Nanos, SECOND};
use crate::units::format_duration;

/// How a scenario wants its trace read.
#[derive(Debug, Clone, Default)]
pub struct TraceOptions {
    /// Pairs of a role, one of [`TRACE_ROLES`](super::TRACE_ROLES), and the header of its column.
    pub columns: Vec<(String, String)>,
    /// The part to replay, and how fast.
    pub window: Window,
    /// The names of the request classes, at most 256. With none, a `class` column is ignored.
    pub classes: Vec<String>,
    /// Needed only when the file cannot settle a date like `01/02/2024`.
    pub date_order: Option<DateOrder>,
    /// When its `latency` column is read.
    pub latency: LatencyUse,
}

/// When a trace's `latency` column is read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LatencyUse {
    /// If [`TraceOptions::columns`] names it.
    #[default]
    IfNamed,
    /// Or if the trace has no `cpu` or `io`, so that nothing else gives the work.
    IfNoWork,
    /// It must be there.
    Required,
}

/// Requests in order of arrival, and in the file's order at one instant. Never empty.
///
/// A row is a position in `arrivals`. Every other column of rows has the same length.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trace {
    /// When each request arrives.
    pub arrivals: Vec<Nanos>,
    /// How long each computes.
    pub cpu: Option<Vec<Nanos>>,
    /// How long each waits for I/O.
    pub io: Option<Vec<Nanos>>,
    /// The bytes each holds.
    pub memory: Option<Vec<u64>>,
    /// Each one's position in [`TraceOptions::classes`].
    pub class: Option<Vec<u8>>,
    /// The file's own ids.
    pub ids: Option<Ids>,
    /// `None` when no row waits for another.
    pub graph: Option<Graph>,
    /// What an access log tells of its requests' connections. `None` for a CSV trace.
    pub connections: Option<Connections>,
    /// The latencies that were recorded, if the rows are those that had them.
    pub logged: Option<Arc<Logged>>,
    /// Sentences for the user about what was assumed or ignored.
    pub notes: Vec<String>,
}

/// How a log's requests came to the pool, which matters where a worker is held for keep-alive.
#[derive(Debug, Clone, PartialEq)]
pub enum Connections {
    /// Each on a connection of its own, which was closed after the answer.
    Closed,
    /// From clients that leave their connections open. For each row, how many rows earlier the
    /// request is whose connection it takes if that is still open, or 0 if it opens a new one.
    /// No two rows name the same one.
    Kept(Vec<u32>),
}

impl Trace {
    /// Reads a CSV trace as a stream. `file` is its name in messages.
    pub fn read(file: &str, reader: impl Read, options: &TraceOptions) -> Result<Self, InputError> {
        TraceRows::read(file, reader, options)?.into_trace(options, None)
    }

    /// The rows of [`Connections::Kept`], if its clients keep their connections open.
    pub fn kept_connections(&self) -> Option<&[u32]> {
        match &self.connections {
            Some(Connections::Kept(earlier)) => Some(earlier),
            _ => None,
        }
    }

    /// Without its first `count` rows. It has no graph.
    pub(crate) fn skip(mut self, count: usize) -> Self {
        fn cut<T>(column: &mut Vec<T>, count: usize) {
            column.drain(..count);
            column.shrink_to_fit();
        }
        if count == 0 {
            return self;
        }
        self.ids =
            self.ids.map(|ids| ids.select((count as u32..self.arrivals.len() as u32).collect()));
        let work = [&mut self.cpu, &mut self.io, &mut self.memory].into_iter().flatten();
        work.chain([&mut self.arrivals]).for_each(|column| cut(column, count));
        self.class.iter_mut().for_each(|column| cut(column, count));
        if let Some(Connections::Kept(earlier)) = &mut self.connections {
            cut(earlier, count);
            (0..).zip(earlier).filter(|(row, back)| **back > *row).for_each(|(_, back)| *back = 0);
        }
        self
    }
}

/// All of a trace's rows, in the file's order.
#[derive(Clone)]
pub(crate) struct TraceRows {
    file: String,
    times: Times,
    /// CPU, I/O, memory and latency.
    work: [Option<Packed>; 4],
    class: Option<Packed>,
    routes: Option<Packed>,
    ids: Option<Ids>,
    graph: Option<Graph>,
    notes: Vec<String>,
}

impl TraceRows {
    /// The window of `options` plays no part yet.
    pub fn read(file: &str, reader: impl Read, options: &TraceOptions) -> Result<Self, InputError> {
        let table = roles::open(file, reader, options)?;
        let mut notes = Vec::new();
        let mut columns = Columns::new(&table, options, &mut notes)?;
        table.for_each_row(|row| columns.push(row))?;
        let Columns { arrivals, work, class, routes, ids, after, .. } = columns;

        let mut times = arrivals.finish(file)?;
        notes.extend(times.unit_note.take());
        notes.extend(work.iter().flatten().filter_map(|(column, _)| column.unit_note()));
        let work = work.map(|work| work.map(|(_, values)| values));
        let (class, ids) = (class.map(|(_, classes)| classes), ids.map(|(_, ids)| ids));
        let graph = match (&ids, after) {
            (Some(ids), Some(after)) => after.resolve(file, ids)?,
            _ => None,
        };
        if graph.is_some() && work[3].is_some() {
            return Err(InputError::new(
                "the latency of a task with dependencies does not tell its work",
            )
            .remedy("give the work in a `cpu` or `io` column, and remove `served_by`")
            .within(file));
        }
        let routes = routes.map(|(_, _, routes)| routes);
        Ok(Self { file: file.to_owned(), times, work, class, routes, ids, graph, notes })
    }

    /// The rows within the window of `options`. The one strategy of `served_by` gave the latencies.
    pub fn into_trace(
        mut self,
        options: &TraceOptions,
        served_by: Option<&Scenario>,
    ) -> Result<Trace, InputError> {
        let (window, times) = (options.window, &self.times.values);
        if !times.iter().any(|&time| window.contains(time)) {
            return Err(Window::missed(times.iter().copied()).within(self.file));
        }
        // Earlier requests made the first in the window wait.
        let kept = if self.work[3].is_some() { Window { from: None, ..window } } else { window };
        if !(times.is_sorted() && times.iter().all(|&time| kept.contains(time))) {
            self.select(rows_by_time(times, |time| kept.contains(time)));
        }
        let Self { file, times, work, class, routes, ids, graph, mut notes } = self;
        notes.extend(time_note(&times, options));
        let [cpu, io, memory, latencies] = work.map(|work| work.map(Packed::into_vec));
        let rows = 0..times.values.len();
        let timings = match latencies {
            None => None,
            Some(latencies) => Some(Timings {
                latencies,
                routes: match routes.as_ref().or(class.as_ref()) {
                    Some(routes) => rows.clone().map(|row| routes.get(row) as u16).collect(),
                    None => vec![0; rows.end],
                },
                first: window.rows(&times.values)?.start,
                tick: if times.are_coarse { SECOND } else { 0 },
                is_work_known: io.is_some(),
                ..Timings::default()
            }),
        };
        let class = class.map(|classes| rows.map(|row| classes.get(row) as u8).collect());
        let arrivals = times.values;
        let mut trace =
            Trace { arrivals, cpu, io, memory, class, ids, graph, notes, ..Trace::default() };
        if let Some(timings) = timings {
            trace = recover(trace, timings, served_by);
        }
        trace.arrivals = window.retime(trace.arrivals).map_err(|error| error.within(file))?;
        Ok(trace)
    }

    /// Keeps `rows`, in that order. Each column is freed as soon as its copy is made.
    fn select(&mut self, rows: Vec<u32>) {
        self.times.values = rows.iter().map(|&row| self.times.values[row as usize]).collect();
        for column in self.work.iter_mut().chain([&mut self.class, &mut self.routes]) {
            *column = column.take().map(|values| values.select(&rows));
        }
        self.graph = self.graph.take().and_then(|graph| graph.select(&rows));
        self.ids = self.ids.take().map(|ids| ids.select(rows));
    }
}

/// The values read so far, in the file's order, each beside the column they come from.
struct Columns<'a> {
    arrivals: TimeColumn,
    /// CPU, I/O, memory and latency.
    work: [Option<(Column, Packed)>; 4],
    routes: Option<(usize, Routes, Packed)>,
    class: Option<(usize, Packed)>,
    class_names: &'a [String],
    ids: Option<(usize, Ids)>,
    after: Option<After>,
}

impl<'a> Columns<'a> {
    fn new(
        table: &Table,
        options: &'a TraceOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self, InputError> {
        let [arrival, cpu, io, memory, id, after, class, latency, route] =
            roles::assign(table, options, notes)?;
        let arrival = arrival.unwrap_or(table.layout.required_column);
        let numeric: Vec<_> =
            [Some(arrival), cpu, io, memory, latency].into_iter().flatten().collect();
        let work = |index: Option<usize>, quantity| {
            let Some(index) = index else { return Ok(None) };
            let remedy = match Some(index) == latency {
                true => {
                    "give every request its latency, or remove the rows of those that got no answer"
                }
                false => "write 0 for none, or remove the column to take its values from `[work]`",
            };
            Column::new(table, index, quantity, &numeric)
                .map(|column| Some((column.if_empty(remedy), Packed::default())))
        };
        let arrivals = Column::new(table, arrival, Quantity::Duration, &numeric)?;
        Ok(Self {
            arrivals: TimeColumn::new(arrivals, options.date_order),
            work: [
                work(cpu, Quantity::Duration)?,
                work(io, Quantity::Duration)?,
                work(memory, Quantity::Size)?,
                work(latency, Quantity::Duration)?,
            ],
            routes: route.map(|column| (column, Routes::default(), Packed::default())),
            class: class.map(|column| (column, Packed::default())),
            class_names: &options.classes,
            ids: id.map(|column| (column, Ids::default())),
            after: after.map(|column| {
                let headers = &table.layout.headers;
                After::new(column, id.is_none().then(|| roles::missing_ids(headers, options)))
            }),
        })
    }

    #[inline]
    fn push(&mut self, row: &Row) -> Result<(), InputError> {
        self.arrivals.push(row)?;
        for (column, values) in self.work.iter_mut().flatten() {
            values.push(column.read(row)?)?;
        }
        if let Some((column, classes)) = &mut self.class {
            classes.push(find_class(row.cell(*column), self.class_names)?.into())?;
        }
        if let Some((column, known, routes)) = &mut self.routes {
            routes.push(known.number(row.cell(*column)).into())?;
        }
        if let Some((column, ids)) = &mut self.ids {
            ids.push(row.cell(*column))?;
        }
        self.after.as_mut().map_or(Ok(()), |after| after.push(row))
    }
}

fn find_class(cell: &[u8], classes: &[String]) -> Result<u8, InputError> {
    let names = || classes.iter().map(String::as_bytes);
    let position = (names().position(|name| name == cell))
        .or_else(|| names().position(|name| name.eq_ignore_ascii_case(cell)));
    position.and_then(|position| position.try_into().ok()).ok_or_else(|| {
        let cause = match cell {
            [] => "the class is empty".to_owned(),
            _ => format!("the scenario has no class {}", quoted(cell)),
        };
        InputError::new(cause).remedy(format!("write one of {}", listed(classes)))
    })
}

/// What would make these sorted arrivals misleading, if anything.
fn time_note(times: &Times, options: &TraceOptions) -> Option<String> {
    let (&first, &last) = (times.values.first()?, times.values.last()?);
    if times.resemble_day_numbers {
        Some(
            "The arrivals are read as seconds but look like a spreadsheet's day numbers. If they \
              are dates, save them as date-times."
                .into(),
        )
    } else if times.are_coarse && times.values.windows(2).any(|pair| pair[0] == pair[1]) {
        Some(
            "The arrival times have whole-second resolution at best, so requests that share a \
              time arrive at once and bursts are exaggerated."
                .into(),
        )
    } else if options.window.from.is_none() && first > (last - first).max(60 * SECOND) {
        let first = format_duration(first);
        Some(format!(
            "Nothing arrives for the first {first}, which lowers every time average. \
             Set `from` to skip it."
        ))
    } else {
        None
    }
}
