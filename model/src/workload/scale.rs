//! More or less load from a trace: its rows are repeated or left out, over the same time.

use std::f64::consts::GOLDEN_RATIO;

use rand::RngExt;

use super::Workload;
use super::resample::steady;
use crate::input::{Connections, Trace};
use crate::random::{Purpose, Rng, Seed};
use crate::time::Nanos;

/// Gaps that all lie within this part of their mean count as even.
const EVEN_WITHIN: f64 = 0.1;
/// A row's copies are spread over the gap after it, but over at most this many times the gap before
/// it. So those of a burst's last row stay in the burst.
const MOST_SPREAD: Nanos = 8;
/// The requests of one connection are repeated or left out together, up to this many at a time.
const LONGEST_VISIT: u32 = 64;

/// An arrival, the row that it is a copy of, and which copy that is.
type RowCopy = (Nanos, u32, u32);

/// `factor` times `count`, rounded up, and at least 1.
pub(crate) fn scaled_count(count: u64, factor: f64) -> u64 {
    ((count as f64 * factor - 1e-9).ceil() as u64).max(1)
}

/// The rows of `workload`'s trace, of which it plays at least one, with `factor` times as many
/// requests in every period. Which rows get one copy more than others depends on its seed.
pub(crate) fn scaled_trace(workload: &Workload, trace: &Trace, factor: f64) -> Trace {
    let rows = workload.trace_rows();
    let times = &trace.arrivals[..rows];
    let kept = trace.kept_connections().map(|back| &back[..rows]);
    let visits = kept.map(first_of_visit);
    let first_of = |row: usize| visits.as_ref().map_or(row, |firsts| firsts[row] as usize);
    let is_even = is_even(times);
    // Picking every second request would make random traffic more regular than it is.
    let is_random = !is_even && (factor < 1.0 || trace.graph.is_none());
    let rng = Seed::new(workload.seed, 0).stream(Purpose::Scaling);
    let mut picker = Picker::new(rows, factor, is_random, rng);
    // More load is more clients, each with as many requests on its connection as before.
    let mut copies = vec![0; rows];
    (0..rows).for_each(|row| copies[first_of(row)] += 1);
    for row in 0..rows {
        copies[row] =
            if first_of(row) == row { picker.copies(copies[row]) } else { copies[first_of(row)] };
    }
    let graph = trace.graph.as_ref().and_then(|graph| graph.repeated(&mut copies));

    let in_order = |arrivals: Vec<Nanos>| {
        let each = copies
            .iter()
            .zip(0..)
            .flat_map(|(&count, row)| (0..count).map(move |copy| (row, copy)));
        arrivals.into_iter().zip(each).map(|(arrival, (row, copy))| (arrival, row, copy)).collect()
    };
    let requests: Vec<RowCopy> = match is_even {
        true => in_order(even_times(times, copies.iter().map(|&it| it as usize).sum())),
        // Dependencies tie the rows to their order.
        false if trace.graph.is_some() => in_order(spread(times, &copies)),
        false => superposed(workload, times, &copies, first_of),
    };
    let links = kept.map(|back| Connections::Kept(relinked(back, &copies, &requests)));
    let (arrivals, sources): (_, Vec<u32>) =
        requests.into_iter().map(|(arrival, row, _)| (arrival, row)).unzip();
    Trace {
        arrivals,
        cpu: select(&trace.cpu, &sources),
        io: select(&trace.io, &sources),
        logged: trace.logged.clone(),
        memory: select(&trace.memory, &sources),
        class: select(&trace.class, &sources),
        ids: trace.ids.clone().map(|ids| ids.select(sources)),
        graph,
        connections: links.or_else(|| trace.connections.clone()),
        notes: trace.notes.clone(),
    }
}

/// Decides how many copies each row gets: a whole number for all, and one more for some.
struct Picker {
    for_all: u32,
    /// The part of the rows that get one more.
    share: f64,
    /// The rows that are still to get one more, and those that are still to come.
    wanted: f64,
    left: f64,
    /// Whether any choice of rows is as likely as any other. Otherwise they are spaced evenly.
    is_random: bool,
    /// In `0..1`. It is drawn anew for each pick, so that no period in the rows is favoured.
    threshold: f64,
    rng: Rng,
}

impl Picker {
    fn new(rows: usize, factor: f64, is_random: bool, mut rng: Rng) -> Self {
        let (total, rows) = (scaled_count(rows as u64, factor), rows as u64);
        let (for_all, wanted, left) = ((total / rows) as u32, (total % rows) as f64, rows as f64);
        Self {
            for_all,
            share: wanted / left,
            wanted,
            left,
            is_random,
            threshold: rng.random(),
            rng,
        }
    }

    /// The copies of each of the next `rows`, which stay together.
    fn copies(&mut self, rows: u32) -> u32 {
        let rows = f64::from(rows);
        let is_due = match self.is_random {
            true => self.rng.random::<f64>() * self.left < self.wanted,
            false => self.wanted - self.share * (self.left - rows) > self.threshold * rows,
        };
        let is_picked = self.wanted > 0.0 && (is_due || self.left == rows);
        self.left -= rows;
        if is_picked {
            self.wanted -= rows;
            self.threshold = self.rng.random();
        }
        self.for_all + u32::from(is_picked)
    }
}

/// For each row, the first of the requests on its connection that stay together.
fn first_of_visit(back: &[u32]) -> Vec<u32> {
    let (mut firsts, mut sizes) = (Vec::<u32>::with_capacity(back.len()), vec![0; back.len()]);
    for (row, &back) in (0..).zip(back) {
        let earlier = (back > 0).then(|| firsts[(row - back) as usize]);
        let first = earlier.filter(|&it| sizes[it as usize] < LONGEST_VISIT).unwrap_or(row);
        sizes[first as usize] += 1;
        firsts.push(first);
    }
    firsts
}

/// The n-th copy of a row takes the connection of the n-th copy of the row that it named, if that
/// is among the earlier `requests`.
fn relinked(back: &[u32], copies: &[u32], requests: &[RowCopy]) -> Vec<u32> {
    let starts = copies.iter().scan(0, |next, &count| Some(std::mem::replace(next, *next + count)));
    let (starts, mut places) = (Vec::from_iter(starts), vec![None; requests.len()]);
    let link = |(place, &(_, row, copy)): (u32, &RowCopy)| {
        let earlier = (row - back[row as usize]) as usize;
        let named = (copy < copies[earlier]).then(|| places[(starts[earlier] + copy) as usize]);
        places[(starts[row as usize] + copy) as usize] = Some(place);
        named.flatten().map_or(0, |named: u32| place - named)
    };
    (0..).zip(requests).map(link).collect()
}

fn is_even(times: &[Nanos]) -> bool {
    let mean = mean_gap(times);
    times.array_windows().all(|[a, b]| ((b - a) as f64 - mean).abs() <= EVEN_WITHIN * mean)
}

fn mean_gap(times: &[Nanos]) -> f64 {
    (times[times.len() - 1] - times[0]) as f64 / (times.len() - 1).max(1) as f64
}

fn even_times(times: &[Nanos], count: usize) -> Vec<Nanos> {
    let gap = mean_gap(times) * times.len() as f64 / count as f64;
    (0..count).map(|index| times[0] + (index as f64 * gap) as Nanos).collect()
}

/// The first copy of each row arrives at the row's time, and the others before the next row.
fn spread(times: &[Nanos], copies: &[u32]) -> Vec<Nanos> {
    let of_row = |(row, (&time, &count)): (usize, (&Nanos, &u32))| {
        let after = times.get(row + 1).map_or(0, |next| next - time);
        let before = row.checked_sub(1).map_or(after, |earlier| time - times[earlier]);
        let step = after.min(MOST_SPREAD * before) / Nanos::from(count.max(1));
        (0..count).map(move |copy| time + Nanos::from(copy) * step)
    };
    times.iter().zip(copies).enumerate().flat_map(of_row).collect()
}

/// Each further copy of a period of steady load is rotated in time against the first. So a row does
/// not meet its own copies, and random traffic stays as random as it was. A row moves as far as
/// the one that `first_of` gives for it.
fn superposed(
    workload: &Workload,
    times: &[Nanos],
    copies: &[u32],
    first_of: impl Fn(usize) -> usize,
) -> Vec<RowCopy> {
    let periods = steady(workload, times, 0..times.len());
    let of_row = |row: usize| {
        let first = first_of(row);
        let period = &periods[periods.partition_point(|it| it.end <= first)];
        let (start, length) = (times[period.start], times[period.end - 1] - times[period.start]);
        (0..copies[row]).map(move |copy| {
            let turn = ((f64::from(copy) * GOLDEN_RATIO).fract() * length as f64) as Nanos;
            let begins = start + (times[first] - start + turn) % (length + 1);
            (begins + times[row] - times[first], row as u32, copy)
        })
    };
    let mut requests = Vec::from_iter((0..times.len()).flat_map(of_row));
    requests.sort_unstable();
    requests
}

fn select<T: Copy>(column: &Option<Vec<T>>, rows: &[u32]) -> Option<Vec<T>> {
    column.as_ref().map(|values| rows.iter().map(|&row| values[row as usize]).collect())
}
