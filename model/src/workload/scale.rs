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

/// `factor` times `count`, rounded up, and at least 1.
pub(crate) fn scaled_count(count: u64, factor: f64) -> u64 {
    ((count as f64 * factor - 1e-9).ceil() as u64).max(1)
}

/// The rows of `workload`'s trace, of which it plays at least one, with `factor` times as many
/// requests in every period. Which rows get one copy more than others depends on its seed.
pub(crate) fn scaled_trace(workload: &Workload, trace: &Trace, factor: f64) -> Trace {
    let rows = workload.trace_rows();
    let times = &trace.arrivals[..rows];
    let kept = match &trace.connections {
        Some(Connections::Kept(back)) => Some(&back[..rows]),
        _ => None,
    };
    let is_even = is_even(times);
    // Dependencies and connections tie the rows to their order.
    let is_ordered = kept.is_some() || trace.graph.is_some();
    // Picking every second request would make random traffic more regular than it is.
    let is_random = !is_even && (factor < 1.0 || !is_ordered);
    let rng = Seed::new(workload.seed, 0).stream(Purpose::Scaling);
    let mut picker = Picker::new(rows, factor, is_random, rng);
    let mut copies = match kept {
        Some(back) => copies_by_connection(back, &mut picker),
        None => (0..rows).map(|_| picker.copies(1)).collect(),
    };
    let graph = trace.graph.as_ref().and_then(|graph| graph.repeated(&mut copies));

    let in_order = |arrivals: Vec<Nanos>| {
        let each = copies.iter().zip(0..).flat_map(|(&count, row)| (0..count).map(move |_| row));
        (arrivals, each.collect())
    };
    let (arrivals, sources) = match (is_even, is_ordered) {
        (true, _) => in_order(even_times(times, copies.iter().map(|&it| it as usize).sum())),
        (false, true) => in_order(spread(times, &copies)),
        (false, false) => superposed(workload, times, &copies),
    };
    Trace {
        arrivals,
        cpu: select(&trace.cpu, &sources),
        io: select(&trace.io, &sources),
        logged: trace.logged.clone(),
        memory: select(&trace.memory, &sources),
        class: select(&trace.class, &sources),
        ids: trace.ids.clone().map(|ids| ids.select(sources)),
        graph,
        connections: match kept {
            Some(back) => Some(Connections::Kept(relinked(back, &copies))),
            None => trace.connections.clone(),
        },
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

/// More load is more clients, each with as many requests on its connection as before.
fn copies_by_connection(back: &[u32], picker: &mut Picker) -> Vec<u32> {
    let (mut visit_of, mut sizes) = (Vec::<u32>::with_capacity(back.len()), Vec::<u32>::new());
    for (row, &back) in back.iter().enumerate() {
        let earlier = (back > 0).then(|| visit_of[row - back as usize]);
        let visit = earlier.filter(|&it| sizes[it as usize] < LONGEST_VISIT).unwrap_or_else(|| {
            sizes.push(0);
            sizes.len() as u32 - 1
        });
        sizes[visit as usize] += 1;
        visit_of.push(visit);
    }
    let copies = Vec::from_iter(sizes.into_iter().map(|size| picker.copies(size)));
    visit_of.into_iter().map(|visit| copies[visit as usize]).collect()
}

/// The n-th copy of a row takes the connection of the n-th copy of the row that it named.
fn relinked(back: &[u32], copies: &[u32]) -> Vec<u32> {
    let (mut firsts, mut links) = (Vec::with_capacity(back.len()), Vec::new());
    for (row, (&back, &count)) in back.iter().zip(copies).enumerate() {
        firsts.push(links.len() as u32);
        let earlier = row - back as usize;
        let distance = firsts[row] - firsts[earlier];
        links.extend((0..count).map(|copy| if copy < copies[earlier] { distance } else { 0 }));
    }
    links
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
/// not meet its own copies, and random traffic stays as random as it was. Returns the arrivals,
/// and the row of each.
fn superposed(workload: &Workload, times: &[Nanos], copies: &[u32]) -> (Vec<Nanos>, Vec<u32>) {
    let mut all = (Vec::new(), Vec::new());
    for rows in steady(workload, times, 0..times.len()) {
        let (start, length) = (times[rows.start], times[rows.end - 1] - times[rows.start]);
        let of_row = |row: usize| {
            (0..copies[row]).map(move |copy| {
                let turn = ((f64::from(copy) * GOLDEN_RATIO).fract() * length as f64) as Nanos;
                (start + (times[row] - start + turn) % (length + 1), row as u32)
            })
        };
        let mut requests = Vec::from_iter(rows.flat_map(of_row));
        requests.sort_unstable();
        all.extend(requests);
    }
    all
}

fn select<T: Copy>(column: &Option<Vec<T>>, rows: &[u32]) -> Option<Vec<T>> {
    column.as_ref().map(|values| rows.iter().map(|&row| values[row as usize]).collect())
}
