//! From stamps to arrivals. A stamp is cut to its clock's tick, and may mark the request's end.

use rand::RngExt;

use super::entries::Entry;
use super::field::Edge;
use super::format::Meaning;
use crate::random::Rng;
use crate::time::{Nanos, SECOND};

/// Turns each stamp into an arrival, and sorts by it. Returns the tick if stamps were spread.
pub(super) fn stamps_to_arrivals(
    entries: &mut [Entry],
    meaning: &Meaning,
    rng: &mut Rng,
) -> Option<Nanos> {
    entries.sort_by_key(|entry| entry.time);
    let marks_end = meaning.stamp.edge == Edge::End;
    let tick = tick(entries, meaning.stamp.step);
    if let Some(tick) = tick {
        let mut offsets = Vec::new();
        for group in entries.chunk_by_mut(|a, b| a.time == b.time) {
            offsets.clear();
            offsets.extend(group.iter().map(|_| rng.random_range(0..tick as u32)));
            // Lines are written as requests end, so their order places the ends within the tick.
            if marks_end {
                offsets.sort_unstable();
            }
            group.iter_mut().zip(&offsets).for_each(|(entry, &by)| entry.time += Nanos::from(by));
        }
    }
    if marks_end {
        entries.iter_mut().for_each(|entry| entry.time -= entry.whole());
    }
    entries.sort_by_key(|entry| entry.time);
    tick
}

/// The tick of sorted stamps that are written in steps of `step`, if it is coarse enough to
/// invent bursts. At most a second.
fn tick(entries: &[Entry], step: Nanos) -> Option<Nanos> {
    /// Enough gaps to judge by.
    const SAMPLE: usize = 100_000;
    if step >= SECOND {
        return Some(SECOND);
    }
    let gaps = || entries.array_windows().map(|[a, b]| b.time - a.time);
    if gaps().filter(|&gap| gap == 0).count() * 10 < entries.len() {
        return None;
    }
    let mut gaps: Vec<Nanos> = gaps().filter(|&gap| gap > 0).take(SAMPLE).collect();
    gaps.sort_unstable();
    let exact = || Some(common_divisor(&gaps)).filter(|_| gaps.len() >= 4);
    Some(drifting_tick(&gaps).max(exact()).unwrap_or(step).clamp(step, SECOND))
}

fn common_divisor(gaps: &[Nanos]) -> Nanos {
    gaps.iter().fold(0, |mut divisor, &(mut gap)| {
        while gap > 0 {
            (divisor, gap) = (gap, divisor % gap);
        }
        divisor
    })
}

/// The period of a timer that is not exact, like nginx's `timer_resolution`: nearly all of the
/// shorter gaps are close to its multiples. `gaps` are sorted.
fn drifting_tick(gaps: &[Nanos]) -> Option<Nanos> {
    let short = *gaps.get(gaps.len() / 20)?;
    let single = gaps.partition_point(|&gap| gap <= short + short / 2);
    let period = gaps[single / 2];
    let near = &gaps[..gaps.partition_point(|&gap| gap / 5 <= period)];
    let is_multiple = |gap: &&Nanos| (*gap % period).min(period - *gap % period) <= period / 8;
    let fits = near.len() >= 20 && near.iter().filter(is_multiple).count() * 10 >= near.len() * 9;
    (fits && period <= SECOND + SECOND / 8).then_some(period)
}
