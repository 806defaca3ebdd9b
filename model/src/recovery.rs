//! Each request's work, from its logged latency. `docs/logs.md` describes the method.
//!
//! The pool that served the log is replayed with every request held until its logged end, which
//! gives the time that each waited. Nothing but that wait is ever taken off.

mod density;
mod replay;
mod slow_clients;
mod slowdown;
mod start;
mod weighting;

use std::ops::Range;
use std::slice::SliceIndex;
use std::sync::Arc;

use self::density::Density;
use self::replay::Replayer;
use self::slowdown::Slowdown;
use crate::input::Trace;
use crate::input::log::{Crowding, DurationFigures};
use crate::results::{Coverage, Latencies, LogEvidence};
use crate::scenario::Scenario;
use crate::time::{MILLISECOND, NEVER, Nanos, SECOND, seconds};

/// How far a logged end may lie before a start through rounding and the logger's own delay.
const JITTER: Nanos = 5 * MILLISECOND;
/// A doubt about less than this part of the waits, or of the work, is not raised.
const MATTERS: f64 = 0.1;

/// What a log says of each row of a trace.
#[derive(Debug, Clone, Default)]
pub(crate) struct Timings {
    pub latencies: Vec<Nanos>,
    /// Rows with the same number are the same kind of request.
    pub routes: Vec<u16>,
    /// The rows that got no answer, in order.
    pub unanswered: Vec<(u32, Unanswered)>,
    /// Earlier rows only bring the pool into the state that this one found.
    pub first: usize,
    /// The step of the stamps or the latencies, if they are coarse, and else 0.
    pub tick: Nanos,
    pub coverage: Coverage,
    /// Whether the work comes from elsewhere, so that the latencies only check the model.
    pub is_work_known: bool,
}

/// Why a request's logged end is not the end of its work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unanswered {
    /// The client or the proxy gave up, or the client was slow to take the answer.
    Abandoned,
    /// The pool turned it away.
    Refused,
}

/// What was logged of the rows of a trace whose work is recovered.
#[derive(Debug, Clone, PartialEq)]
pub struct Logged {
    /// [`NEVER`] for a request that got no answer.
    latencies: Vec<Nanos>,
    /// Workers that were busy when its first row arrived, or that the server had kept for them.
    busy_at_start: u32,
    /// What the log shows of its pool.
    pub evidence: LogEvidence,
}

impl Logged {
    /// The figures of the answered requests among `rows`, if there are any.
    pub fn figures(&self, rows: impl SliceIndex<[Nanos], Output = [Nanos]>) -> Option<Latencies> {
        let answered = self.latencies.get(rows)?.iter().copied().filter(|&it| it != NEVER);
        let answered = Some(Vec::from_iter(answered)).filter(|it| !it.is_empty())?;
        let DurationFigures { mean, median, p99 } = DurationFigures::of(answered);
        let [latency_mean_s, latency_p50_s, latency_p99_s] = [mean, median, p99].map(seconds);
        Some(Latencies { latency_mean_s, latency_p50_s, latency_p99_s })
    }
}

/// One account of the log.
#[derive(Default)]
struct Estimate {
    /// By row.
    work: Vec<Nanos>,
    /// The rows that cannot have come about so.
    impossible: Vec<Range<usize>>,
    /// As in [`Logged`], for the log's own first row.
    busy_at_start: u32,
}

/// The rows of `trace` from `timings.first` on, with what was logged of them. Unless the work is
/// known, `io` becomes each latency less its `cpu` and its wait in the one strategy of `pool`.
pub(crate) fn recover(mut trace: Trace, mut timings: Timings, pool: Option<&Scenario>) -> Trace {
    if timings.is_work_known && pool.is_none() {
        return trace.skip(timings.first);
    }
    let mut evidence = LogEvidence {
        is_work_stated: timings.is_work_known,
        durations_cover: timings.coverage,
        resolution_s: (timings.tick > JITTER).then(|| seconds(timings.tick)),
        ..Default::default()
    };
    let shared = Arc::new(trace);
    // A pool that grows replaces such a request's worker in the replay, and so still fits.
    if let Some(pool) = pool.filter(|pool| !pool.contenders[0].is_random())
        && timings.coverage == Coverage::Client
        && !timings.is_work_known
        && let Some(cut) = slow_clients::cut_short(&shared, &timings, pool)
    {
        evidence.slow_clients = cut.unanswered.len() - timings.unanswered.len();
        timings = cut;
    }
    let estimate =
        (!timings.is_work_known).then(|| estimate(&shared, &timings, pool, &mut evidence));
    trace = Arc::unwrap_or_clone(shared);
    let mut busy_at_start = 0;
    if let Some(Estimate { mut work, busy_at_start: at_first_row, .. }) = estimate {
        busy_at_start = match timings.first {
            0 => at_first_row,
            _ => in_service_at_first(&trace.arrivals, &timings, &work),
        };
        let computed = work.iter_mut().zip(trace.cpu.iter().flatten());
        computed.for_each(|(work, &cpu)| *work = work.saturating_sub(cpu));
        trace.io = Some(work);
    }
    let Timings { mut latencies, unanswered, first, .. } = timings;
    unanswered.iter().for_each(|&(row, _)| latencies[row as usize] = NEVER);
    latencies.drain(..first);
    Trace {
        logged: Some(Arc::new(Logged { latencies, busy_at_start, evidence })),
        ..trace.skip(first)
    }
}

fn estimate(
    trace: &Arc<Trace>,
    timings: &Timings,
    pool: Option<&Scenario>,
    evidence: &mut LogEvidence,
) -> Estimate {
    let crowding = Crowding::of(&trace.arrivals, timings.latencies.iter().copied());
    let slowdown = |work: &[Nanos]| slowdown::of(timings, &crowding, work);
    let if_clear = |it: Option<Slowdown>| it.filter(|it| it.is_clear).map(|it| it.ratio);
    let as_logged = || Estimate { work: timings.latencies.clone(), ..Estimate::default() };
    let in_progress = in_progress_at_start(&trace.arrivals, timings, &crowding);
    if timings.coverage == Coverage::Work {
        let most = pool.and_then(|pool| pool.contenders[0].policy.max_workers());
        evidence.full_share = most.map(|most| crowding.share_from(timings.first, most - 1));
        evidence.slowdown = if_clear(slowdown(&timings.latencies));
        return Estimate { busy_at_start: in_progress, ..as_logged() };
    }
    let replayer = Replayer::new(trace, timings, pool);
    let smallest = || replayer.smallest_fixed(crowding.workers_for(1.0));
    let mut estimate = pool.map_or_else(as_logged, |_| weighting::estimate(&replayer, in_progress));
    let Estimate { work, impossible, .. } = &mut estimate;
    let waited = |rows: Range<usize>| total(&timings.latencies[rows.clone()]) - total(&work[rows]);
    let all_waits = waited(timings.first..work.len());
    evidence.has_rough_waits =
        evidence.resolution_s.is_some() && all_waits > MATTERS * total(&work[timings.first..]);
    // There, the stated pool would take off waits that nobody had.
    if !impossible.is_empty() {
        let (size, more) = smallest();
        // Coarse stamps allow too small a pool, which would take off more still.
        impossible.retain(|rows| total(&more[rows.clone()]) > total(&work[rows.clone()]));
        let matters = impossible.iter().cloned().map(waited).sum::<f64>() >= MATTERS * all_waits;
        evidence.least_workers = (matters && !impossible.is_empty()).then_some(size);
        impossible.drain(..).for_each(|rows| work[rows.clone()].copy_from_slice(&more[rows]));
    }
    let left = slowdown(work);
    evidence.slowdown = if_clear(left);
    let can_tell = evidence.least_workers.is_none() && evidence.resolution_s.is_none();
    if let Some(left) = left.filter(|left| can_tell && (pool.is_some() || left.is_clear)) {
        let (size, less) = smallest();
        // Work that hardly varies allows too small a pool too, and then seems to shrink in busy periods.
        let is_steadier = |its: Slowdown| !its.is_clear && its.ratio.ln().abs() < left.ratio.ln();
        let fits =
            explains_better(timings, &less, work) && slowdown(&less).is_some_and(is_steadier);
        evidence.likely_workers = fits.then_some(size);
    }
    make_up_for_refusals(timings, work);
    estimate
}

/// The earlier requests that are on a worker when row `timings.first` arrives.
fn in_service_at_first(arrivals: &[Nanos], timings: &Timings, work: &[Nanos]) -> u32 {
    let is_in_service = |&row: &usize| {
        let end = arrivals[row] + timings.latencies[row];
        (end.saturating_sub(work[row])..end).contains(&arrivals[timings.first])
    };
    (0..timings.first).filter(is_in_service).count() as u32
}

/// The most requests in progress in the log's first second. That begins with its first end: a log
/// that is cut from a running server has only the longest requests of the time before.
fn in_progress_at_start(arrivals: &[Nanos], timings: &Timings, crowding: &Crowding) -> u32 {
    let ends = arrivals.iter().zip(&timings.latencies).map(|(arrival, latency)| arrival + latency);
    let until = ends.min().unwrap_or(0) + SECOND;
    let rows = arrivals.partition_point(|&arrival| arrival < until);
    crowding.found()[..rows].iter().copied().max().unwrap_or(0)
}

/// Whether `less` is less work than `more` by enough to matter, and is clearly more alike by route.
fn explains_better(timings: &Timings, less: &[Nanos], more: &[Nanos]) -> bool {
    const LEAST_SAVING: f64 = 0.03;
    /// As a natural logarithm.
    const LEAST_LIKELIHOOD_RATIO: f64 = 10.0;
    let likelihood = |work: &[Nanos]| {
        let rows = || (timings.first..work.len()).map(|row| (timings.routes[row], work[row]));
        let density = Density::fit(timings, rows());
        rows().map(|(route, work)| density.ln(route, work as f64)).sum::<f64>()
    };
    total(&less[timings.first..]) < (1.0 - LEAST_SAVING) * total(&more[timings.first..])
        && likelihood(less) > likelihood(more) + LEAST_LIKELIHOOD_RATIO
}

/// A larger pool would have served a request that was refused, so it gets its route's mean work.
fn make_up_for_refusals(timings: &Timings, work: &mut [Nanos]) {
    if !timings.unanswered.iter().any(|&(_, why)| why == Unanswered::Refused) {
        return;
    }
    let mut totals = vec![(0.0, 0.0); timings.route_count()];
    for row in (0..work.len()).filter(|&row| timings.is_answered(row)) {
        let (sum, count) = &mut totals[usize::from(timings.routes[row])];
        (*sum, *count) = (*sum + work[row] as f64, *count + 1.0);
    }
    let all = totals.iter().fold((0.0, 0.0), |all, route| (all.0 + route.0, all.1 + route.1));
    for &(row, why) in &timings.unanswered {
        let (row, own) = (row as usize, totals[usize::from(timings.routes[row as usize])]);
        let (sum, count) = if own.1 > 0.0 { own } else { all };
        if why == Unanswered::Refused && count > 0.0 {
            work[row] = work[row].max((sum / count) as Nanos);
        }
    }
}

/// As a float, which cannot overflow.
fn total(durations: &[Nanos]) -> f64 {
    durations.iter().map(|&it| it as f64).sum()
}

impl Timings {
    fn route_count(&self) -> usize {
        self.routes.iter().max().map_or(0, |&last| usize::from(last) + 1)
    }

    #[inline]
    fn is_answered(&self, row: usize) -> bool {
        self.unanswered.binary_search_by_key(&(row as u32), |&(row, _)| row).is_err()
    }

    /// Whether `row` ended before it could have started, had it waited for `wait` nanoseconds.
    #[inline]
    fn contradicts(&self, row: usize, wait: f32) -> bool {
        let latency = self.latencies[row];
        // One that took next to no time may have been answered by the proxy.
        f64::from(wait) > (latency + self.tick + JITTER) as f64
            && (latency > MILLISECOND || self.coverage != Coverage::Client)
            && row >= self.first
            && self.is_answered(row)
    }
}
