//! The rate and the variability of the load, as the scenario states them.

use crate::input::Trace;
use crate::time::{Nanos, SECOND, whole};
use crate::workload::{Arrivals, Distribution, RateStep, Workload};

/// A trace with fewer requests has no rate to speak of.
const LEAST_TRACE_ROWS: usize = 100;

impl Workload {
    /// The work of a row of the trace in nanoseconds, with the mean for a part that is drawn.
    #[doc(hidden)]
    pub fn work_of_row(&self, row: usize) -> f64 {
        let [cpu, io] = self.trace().map_or([&None, &None], |it| [&it.cpu, &it.io]);
        let recorded = |column: &Option<Vec<Nanos>>| Some(column.as_ref()?[row] as f64);
        recorded(cpu).unwrap_or_else(|| self.mean(|class| class.cpu.mean()))
            + recorded(io).unwrap_or_else(|| self.mean(|class| class.io.mean()))
    }

    /// About how many bursts one replication has, where the rate switches at random.
    pub(crate) fn bursts(&self) -> Option<f64> {
        let span = self.expected_size().1 * SECOND as f64;
        match &self.arrivals {
            Arrivals::Mmpp { states } if states.iter().any(|it| it.rate != states[0].rate) => {
                let cycle: f64 = states.iter().map(|state| state.stay as f64).sum();
                let starts_with_one = states.iter().all(|state| state.rate <= states[0].rate);
                Some(span / cycle + f64::from(starts_with_one))
            }
            Arrivals::OnOff { sources, on, off, .. } => {
                Some(f64::from(*sources) * (span + on.mean()) / (on.mean() + off.mean()))
            }
            _ => None,
        }
    }
}

/// The requests a second that the pool would face if the run went on: the long-run rate, or the
/// rate at which a profile or a trace ends. `None` for closed-loop clients and batch jobs.
pub(super) fn lasting_rate(workload: &Workload) -> Option<f64> {
    let (requests, span) = workload.expected_size();
    let end = whole(span * SECOND as f64);
    match &workload.arrivals {
        // The last quarter keeps a short final peak from counting as the lasting load.
        Arrivals::Profile { steps, repeat: false } => {
            let lowest = profile_rate(steps, end..end).min(profile_rate(steps, end / 4 * 3..end));
            Some(lowest * batch_size(workload))
        }
        Arrivals::Trace(trace) if requests >= LEAST_TRACE_ROWS as f64 && !workload.is_batch() => {
            let rows = &trace.arrivals[..requests as usize];
            let late = rows.len() - rows.partition_point(|&at| at < end / 2);
            Some(requests.min(2.0 * late as f64) / span).filter(|rate| rate.is_finite())
        }
        _ => workload.steady_rate(),
    }
}

/// The highest rate of a profile within the run.
pub(super) fn peak_rate(workload: &Workload) -> Option<f64> {
    let Arrivals::Profile { steps, .. } = &workload.arrivals else { return None };
    let end = whole(workload.expected_size().1 * SECOND as f64);
    let rates = within(steps, 0..end).map(|step| step.from.max(step.to));
    Some(rates.reduce(f64::max)? * batch_size(workload))
}

/// The part of the mean work that is due while requests arrive. It is below 1 where a trace's mean
/// is raised by requests that outlast the arrivals, or that the run leaves out.
pub(super) fn work_in_time(workload: &Workload) -> f64 {
    let Some(trace) = workload.trace().filter(|it| it.cpu.is_some() || it.io.is_some()) else {
        return 1.0;
    };
    let (requests, span) = workload.expected_size();
    let due = |row: usize| {
        let left = span * SECOND as f64 - trace.arrivals[row] as f64;
        workload.work_of_row(row).min(left.max(0.0))
    };
    ((0..requests as usize).map(due).sum::<f64>() / (requests * workload.mean_work())).min(1.0)
}

/// The part of the requests after which no other comes on the same connection.
pub(super) fn last_on_connection(workload: &Workload) -> f64 {
    workload.trace().and_then(Trace::kept_connections).map_or(1.0, |earlier| {
        earlier.iter().filter(|&&rows| rows == 0).count() as f64 / earlier.len() as f64
    })
}

/// The variance of the number of requests in a long time, over its mean: 1 for Poisson arrivals.
/// `None` where the arrivals have no long-run rate.
pub(super) fn dispersion(workload: &Workload) -> Option<f64> {
    let size = batch_size(workload);
    let rate = workload.steady_rate()? / size / SECOND as f64;
    // Each phase of a cycle has a rate, and a length with a mean and a variance.
    let of_cycle = |mean_rate: f64, phases: &[(f64, f64, f64)]| {
        let spread = |&(own, _, variance): &(f64, f64, f64)| {
            (own / SECOND as f64 - mean_rate).powi(2) * variance
        };
        let cycle: f64 = phases.iter().map(|phase| phase.1).sum();
        1.0 + phases.iter().map(spread).sum::<f64>() / (mean_rate * cycle)
    };
    let of_arrivals = match &workload.arrivals {
        Arrivals::Constant { .. } => 0.0,
        Arrivals::Renewal { gap } => squared_cv(gap),
        Arrivals::Hawkes { branching, .. } => (1.0 - branching).powi(-2),
        Arrivals::Mmpp { states } => {
            let phases =
                states.iter().map(|it| (it.rate, it.stay as f64, (it.stay as f64).powi(2)));
            of_cycle(rate, &Vec::from_iter(phases))
        }
        Arrivals::OnOff { sources, rate: while_on, on, off } => {
            let phase = |rate, length: &Distribution| {
                (rate, length.mean(), squared_cv(length) * length.mean().powi(2))
            };
            of_cycle(rate / f64::from(*sources), &[phase(*while_on, on), phase(0.0, off)])
        }
        _ => 1.0,
    };
    Some(size * (of_arrivals + workload.batch.as_ref().map_or(0.0, squared_cv)))
}

/// The variance of a request's work over the square of its mean.
pub(crate) fn work_variability(workload: &Workload) -> f64 {
    let second_moment = workload.mean(|it| {
        it.cpu.second_moment() + it.io.second_moment() + 2.0 * it.cpu.mean() * it.io.mean()
    });
    relative_variance(workload.mean_work(), second_moment)
}

/// The variance over the square of the mean.
pub(crate) fn squared_cv(distribution: &Distribution) -> f64 {
    relative_variance(distribution.mean(), distribution.second_moment())
}

/// At most 100: a heavier tail, up to an infinite variance, shows in no run of a usual length.
fn relative_variance(mean: f64, second_moment: f64) -> f64 {
    if mean > 0.0 { (second_moment / (mean * mean) - 1.0).clamp(0.0, 100.0) } else { 0.0 }
}

fn batch_size(workload: &Workload) -> f64 {
    workload.batch.as_ref().map_or(1.0, Distribution::mean)
}

/// The mean rate of a profile over `times`, or its rate just before that if it is an instant.
fn profile_rate(steps: &[RateStep], times: std::ops::Range<Nanos>) -> f64 {
    let times = times.start.min(times.end.saturating_sub(1))..times.end;
    let length = (times.end - times.start).max(1) as f64;
    within(steps, times).map(|it| it.from.midpoint(it.to) * it.length as f64 / length).sum()
}

/// The parts of one pass of a profile that lie in `times`. The last rate holds after it.
fn within(steps: &[RateStep], times: std::ops::Range<Nanos>) -> impl Iterator<Item = RateStep> {
    let held = steps.last().map(|last| RateStep { from: last.to, to: last.to, length: times.end });
    let mut next: Nanos = 0;
    steps.iter().copied().chain(held).filter_map(move |step| {
        let start = next;
        next = start.saturating_add(step.length);
        let (first, last) = (start.max(times.start), next.min(times.end));
        let at = |time: Nanos| {
            step.from + (step.to - step.from) * (time - start) as f64 / step.length as f64
        };
        (first < last).then(|| RateStep { from: at(first), to: at(last), length: last - first })
    })
}
