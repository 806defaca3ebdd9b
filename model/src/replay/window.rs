//! Choosing what to record, from the arrivals alone, so that all strategies show the same ones.

use std::collections::VecDeque;

use crate::scenario::Scenario;
use crate::time::{NEVER, Nanos, SECOND, whole};
use crate::workload::{Arrivals, Requests};

/// The arrivals in a window. A quarter of them lead up to the burst.
const ARRIVALS: usize = 1200;
/// Drawn arrivals are searched this far, which bounds the cost of simulating up to the window. A
/// trace is searched whole: reading it took longer.
const SEARCHED: usize = 200_000;

/// The stretch of a run to record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    /// Time 0 or an arrival, so that an event comes just then.
    pub start: Nanos,
    /// When the worst burst begins, if the arrivals have one.
    pub burst: Option<Nanos>,
    /// The recording ends here, with the run, or when it is full.
    pub end: Nanos,
    /// How many requests were searched for the burst, unless all were.
    pub searched: Option<u64>,
    /// Whether the run is only for the recording, and stops with it.
    pub ends_run: bool,
}

impl Window {
    /// The window around the worst burst of the first replication.
    pub fn of(scenario: &Scenario) -> Self {
        let workload = &scenario.workload;
        let whole_run = Self { start: 0, burst: None, end: NEVER, searched: None, ends_run: false };
        if matches!(workload.arrivals, Arrivals::Closed { .. }) {
            let (requests, span) = workload.expected_size();
            let end = whole(span * SECOND as f64 * ARRIVALS as f64 / requests.max(1.0));
            let end = end.max(whole(10.0 * workload.mean_work()));
            return Self { end: if end > 0 { end } else { NEVER }, ..whole_run };
        }
        let reach = if workload.trace().is_some() { usize::MAX } else { SEARCHED };
        let arrivals = || Requests::new(workload, 0).map(|request| request.arrival).take(reach);
        let (count, early) = arrivals().fold((0usize, 0), |(count, early), time| {
            (count + 1, early + usize::from(time < scenario.warmup))
        });
        let skipped = if early < count { early } else { 0 };
        let onset = onset(|| arrivals().skip(skipped), count - skipped).map(|it| it + skipped);
        let first = onset.map_or(skipped, |onset| onset.saturating_sub(ARRIVALS / 4));
        let first = first.min(count.saturating_sub(ARRIVALS));
        let shown: Vec<Nanos> = arrivals().skip(first).take(ARRIVALS + 1).collect();
        let start = if first == 0 { 0 } else { shown[0] };
        let burst = onset.map(|onset| shown[onset - first]);
        let last = shown.get(ARRIVALS).or(shown.last().filter(|_| count == reach));
        // However dense the arrivals, some of their work is seen to end.
        let soonest = burst.unwrap_or(start).saturating_add(whole(5.0 * workload.mean_work()));
        Self {
            start,
            burst,
            end: last.filter(|&&last| last > start).map_or(NEVER, |&last| last.max(soonest)),
            searched: (count == reach).then_some(reach as u64),
            ends_run: false,
        }
    }
}

/// Which of `count` arrivals begins the worst burst: the one from which a queue would grow longest
/// if it were served halfway between the mean rate and the peak rate.
fn onset<I: Iterator<Item = Nanos>>(arrivals: impl Fn() -> I, count: usize) -> Option<usize> {
    let run = (count / 8).clamp(2, ARRIVALS / 8);
    let mut latest = VecDeque::with_capacity(run + 1);
    let (mut first, mut shortest) = (None, NEVER);
    for time in arrivals() {
        first.get_or_insert(time);
        latest.push_back(time);
        if let Some(earlier) = (latest.len() > run).then(|| latest.pop_front()).flatten() {
            shortest = shortest.min(time - earlier);
        }
    }
    let span = latest.back()? - first?;
    let mean = (count - 1) as f64 / span as f64;
    // Arrivals at one instant have no rate of their own.
    let peak = if shortest > 0 { run as f64 / shortest as f64 } else { 4.0 * mean };
    if span == 0 || peak < 1.1 * mean {
        return None;
    }
    let (mut queue, mut since, mut previous) = (0.0, 0, 0);
    let mut worst = (0.0, 0);
    for (index, time) in arrivals().enumerate() {
        queue -= (time - previous) as f64 * (mean + peak) / 2.0;
        if queue <= 0.0 {
            (queue, since) = (0.0, index);
        }
        (queue, previous) = (queue + 1.0, time);
        if queue > worst.0 {
            worst = (queue, since);
        }
    }
    Some(worst.1)
}
