//! The waits in a pool whose replays differ, as they do with the moment of a server's tick.
//!
//! A log does not tell that moment, and it drifts. So the pool is replayed many times, and for each
//! stretch of queueing a replay counts by how likely it makes the work: the right one leaves each
//! route with the work that it has at other times.

use std::f64::consts::GOLDEN_RATIO;
use std::ops::Range;

use super::density::Density;
use super::replay::{Replayer, Waits};
use super::{Estimate, Timings};
use crate::scenario::Contender;
use crate::time::{Nanos, SECOND};

/// The fewest and the most replays,
const REPLAYS: (usize, usize) = (32, 128);
/// which have about this many requests between them,
const REQUESTS: usize = 40_000_000;
/// and stop once they hold this many waits, of 8 bytes each, or this many for each request.
const MOST_WAITS: (usize, usize) = (24_000_000, 8);
/// A stretch ends once nobody has waited for this long,
const PAUSE: Nanos = SECOND;
/// or once a tick may have drifted by a few hundredths of its period.
const LONGEST_STRETCH: Nanos = 30 * SECOND;
/// The densities come first from the requests that never waited, and then from all, in turns.
const ROUNDS: usize = 3;

/// The work under the stated pool. The log begins with `in_progress` requests.
pub(super) fn estimate(replayer: &Replayer<'_>, in_progress: u32) -> Estimate {
    let (timings, stated) = (replayer.timings, replayer.stated());
    let rows = timings.latencies.len();
    if !stated.is_random() {
        return replayer.estimate(&replayer.waits(stated, 0));
    }
    let count = (REQUESTS / rows).clamp(REPLAYS.0, REPLAYS.1);
    // The server may have been idle before the log, or have grown for those requests or some of them.
    let busy_in = |replay: usize| match replay % 4 {
        0 | 2 => 0,
        1 => in_progress,
        _ => (in_progress as usize * replay / count) as u32,
    };
    let (mut replays, mut held) = (Vec::new(), 0);
    while replays.len() < count && held < MOST_WAITS.0.max(MOST_WAITS.1 * rows) {
        let policy = {
            // Steps of the golden ratio spread any number of replays evenly over the period.
            let phase = (replays.len() as f64 * GOLDEN_RATIO).fract();
            stated.policy.begun_at(phase, busy_in(replays.len()))
        };
        let waits = replayer.waits(&Contender { policy, ..stated.clone() }, replays.len() as u32);
        held += waits.len();
        replays.push(waits);
    }
    let mut longest = vec![0f32; rows];
    for &(row, wait) in replays.iter().flatten() {
        longest[row as usize] = longest[row as usize].max(wait);
    }
    let stretches = stretches(replayer.arrivals, &longest);

    let mut estimate = Estimate { work: timings.latencies.clone(), ..Estimate::default() };
    for round in 0..ROUNDS {
        let known = (0..rows).filter(|&row| round > 0 || longest[row] == 0.0);
        let known = known.filter(|&row| timings.is_answered(row));
        let density =
            Density::fit(timings, known.map(|row| (timings.routes[row], estimate.work[row])));
        estimate.impossible.clear();
        for rows in &stretches {
            let parts = Vec::from_iter(replays.iter().map(|waits| within(waits, rows)));
            let best = weigh(replayer, &density, &parts, rows.clone(), &mut estimate.work);
            estimate.impossible.extend(is_far_off(timings, parts[best]).then(|| rows.clone()));
            if rows == &stretches[0] {
                estimate.busy_at_start = busy_in(best);
            }
        }
    }
    estimate
}

/// Sets the work of `rows` to the weighted mean over `replays`, and returns the first of the likeliest.
fn weigh(
    replayer: &Replayer<'_>,
    density: &Density,
    replays: &[&[(u32, f32)]],
    rows: Range<usize>,
    work: &mut [Nanos],
) -> usize {
    /// A replay with less of the weight changes nothing.
    const NEGLIGIBLE: f64 = 1e-4;
    let timings = replayer.timings;
    let ln = |row: usize, wait: f32| match timings.is_answered(row) {
        true => density.ln(timings.routes[row], timings.latencies[row] as f64 - f64::from(wait)),
        false => 0.0,
    };
    let without_wait = Vec::from_iter(rows.clone().map(|row| ln(row, 0.0)));
    let gain = |&(row, wait): &(u32, f32)| {
        ln(row as usize, wait) - without_wait[row as usize - rows.start]
    };
    let scores = Vec::from_iter(replays.iter().map(|waits| waits.iter().map(gain).sum::<f64>()));
    let best =
        (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0);
    let weights = scores.iter().map(|score| (score - scores[best]).exp());
    let total: f64 = weights.clone().sum();

    work[rows.clone()].copy_from_slice(&timings.latencies[rows]);
    for (waits, weight) in replays.iter().zip(weights).filter(|it| it.1 > NEGLIGIBLE) {
        for &(row, wait) in *waits {
            let wait = f64::from(wait).min(timings.latencies[row as usize] as f64);
            work[row as usize] =
                work[row as usize].saturating_sub((weight / total * wait) as Nanos);
        }
    }
    best
}

/// Whether requests end so long before they would start that the pool must have been another. The
/// likeliest replay is often a worker short for a moment, which the quickest requests show.
fn is_far_off(timings: &Timings, waits: &[(u32, f32)]) -> bool {
    const LEAST_REQUESTS: usize = 3;
    /// Of the work.
    const LEAST_SHARE: f64 = 0.02;
    let work = |&(row, wait): &(u32, f32)| timings.latencies[row as usize] as f64 - f64::from(wait);
    let early = waits.iter().filter(|&&(row, wait)| timings.contradicts(row as usize, wait));
    early.clone().count() >= LEAST_REQUESTS
        && -early.map(work).sum::<f64>() > LEAST_SHARE * waits.iter().map(work).sum::<f64>()
}

/// The ranges of rows in which some replay has a queue. `longest` is each row's longest wait.
fn stretches(arrivals: &[Nanos], longest: &[f32]) -> Vec<Range<usize>> {
    let (mut stretches, mut queued_until) = (Vec::<Range<usize>>::new(), 0);
    for (row, (&arrival, &wait)) in arrivals.iter().zip(longest).enumerate() {
        match stretches.last_mut() {
            _ if wait == 0.0 => continue,
            Some(last)
                if arrival <= queued_until + PAUSE
                    && arrival <= arrivals[last.start] + LONGEST_STRETCH =>
            {
                last.end = row + 1;
            }
            _ => stretches.push(row..row + 1),
        }
        queued_until = queued_until.max(arrival + wait as Nanos);
    }
    stretches
}

fn within<'a>(waits: &'a Waits, rows: &Range<usize>) -> &'a [(u32, f32)] {
    let from = |first: usize| waits.partition_point(|&(row, _)| (row as usize) < first);
    &waits[from(rows.start)..from(rows.end)]
}
