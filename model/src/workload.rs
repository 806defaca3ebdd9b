//! What is asked of a pool: when requests arrive and how much work each brings.

mod arrivals;
mod bounds;
mod distribution;
mod modulated;
mod requests;
mod resample;
mod rows;
mod scale;

pub use arrivals::{Arrivals, RateState, RateStep};
pub use bounds::Demand;
pub use distribution::{Distribution, Family, Spread};
pub use requests::{Request, Requests};
pub use resample::Resampler;
pub(crate) use scale::{scaled_count, scaled_trace};

use crate::input::Trace;
use crate::time::{Nanos, SECOND};

/// Millionths of a processor in one processor. Whole millionths make sums exact.
pub const CORE: u64 = 1_000_000;

/// Everything that decides the requests. No strategy or driver has a say in them.
#[derive(Debug, Clone)]
pub struct Workload {
    /// When requests arrive.
    pub arrivals: Arrivals,
    /// How many requests each arrival brings, if not one.
    pub batch: Option<Distribution>,
    /// The kinds of request. A scenario without `[[class]]` has one, with an empty name.
    pub classes: Vec<Class>,
    /// No request arrives at or after this time.
    pub duration: Option<Nanos>,
    /// The most requests in one replication, warm-up included.
    pub requests: Option<u64>,
    /// The scenario's seed.
    pub seed: u64,
}

/// A kind of request.
#[derive(Debug, Clone)]
pub struct Class {
    /// Its name in results and in a trace's `class` column.
    pub name: String,
    /// Its part of all requests. The shares add up to 1.
    pub share: f64,
    /// A priority queue serves higher numbers first.
    pub priority: i64,
    /// Computing, in nanoseconds of one processor.
    pub cpu: Distribution,
    /// Waiting after the computing, in nanoseconds.
    pub io: Distribution,
    /// Bytes held from start to completion.
    pub memory: Distribution,
    /// The processors that a budget sets aside for one request, in units of [`CORE`].
    pub cores: u64,
}

impl Workload {
    /// The trace that is replayed or resampled, if any.
    pub fn trace(&self) -> Option<&Trace> {
        match &self.arrivals {
            Arrivals::Trace(trace) => Some(trace),
            Arrivals::Resampled(resampler) => Some(&resampler.trace),
            _ => None,
        }
    }

    /// Whether the requests are the tasks of one job: all arrive at once or before most of them could
    /// end, or some wait for others.
    pub fn is_batch(&self) -> bool {
        let is_job = |trace: &Trace| {
            let rows = &trace.arrivals[..self.trace_rows()];
            let span = rows.last().zip(rows.first()).map_or(0, |(last, first)| last - first) as f64;
            let outlasting =
                || (0..rows.len()).filter(|&row| self.work_of_row(row) >= span).count();
            // A median is at most twice the mean, which spares most traces the count.
            trace.graph.is_some()
                || (span <= 2.0 * self.mean_work() && 2 * outlasting() > rows.len())
        };
        matches!(self.arrivals, Arrivals::AtOnce) || self.trace().is_some_and(is_job)
    }

    /// Whether replications differ.
    pub fn is_random(&self) -> bool {
        let picks_class = self.classes.len() > 1 && self.trace().is_none_or(|t| t.class.is_none());
        let drawn = self.classes.iter().flat_map(|class| [&class.cpu, &class.io, &class.memory]);
        let rounds_batch = self.batch.as_ref().is_some_and(|size| size.mean().fract() > 0.0);
        self.arrivals.is_random()
            || picks_class
            || rounds_batch
            || drawn.chain(&self.batch).any(|d| d.is_random())
    }

    /// Whether the classes are the scenario's own.
    pub fn has_classes(&self) -> bool {
        !self.classes[0].name.is_empty()
    }

    /// The mean over all requests of a figure of their class.
    pub fn mean(&self, figure: impl Fn(&Class) -> f64) -> f64 {
        self.classes.iter().map(|class| class.share * figure(class)).sum()
    }

    /// The mean time that a request needs on an idle machine, in nanoseconds.
    pub fn mean_work(&self) -> f64 {
        self.mean(|class| class.cpu.mean() + class.io.mean())
    }

    /// Requests a second in the long run, where arrivals have such a rate of their own.
    pub fn steady_rate(&self) -> Option<f64> {
        Some(self.arrivals.steady_rate()? * self.batch.as_ref().map_or(1.0, Distribution::mean))
    }

    /// About how many requests one replication has, and over how many seconds they arrive. For
    /// closed-loop clients, if nothing delays them.
    pub fn expected_size(&self) -> (f64, f64) {
        let per_second = SECOND as f64;
        let duration = self.duration.map(|duration| duration as f64 / per_second);
        let batch = self.batch.as_ref().map_or(1.0, Distribution::mean);
        let rate = match &self.arrivals {
            Arrivals::AtOnce => return (self.requests.unwrap_or(0) as f64, 0.0),
            Arrivals::Trace(_) | Arrivals::Resampled(_) => {
                let rows = self.trace().map_or(&[][..], |it| &it.arrivals[..self.trace_rows()]);
                let last = rows.last().map_or(0.0, |&last| last as f64 / per_second);
                return (rows.len() as f64, duration.unwrap_or(last));
            }
            Arrivals::Closed { clients, think } => {
                f64::from(*clients) * per_second / (think.mean() + self.mean_work())
            }
            Arrivals::Profile { steps, repeat } => {
                batch * RateStep::mean_rate(steps, *repeat, self.duration)
            }
            _ => self.steady_rate().unwrap_or(0.0),
        };
        match (duration, self.requests) {
            (Some(duration), _) => (rate * duration, duration),
            (None, requests) => (requests.unwrap_or(0) as f64, requests.unwrap_or(0) as f64 / rate),
        }
    }

    /// How many of the trace's rows arrive before `duration` or `requests` stops them.
    pub(crate) fn trace_rows(&self) -> usize {
        let arrivals = self.trace().map_or(&[][..], |trace| &trace.arrivals);
        let in_time = arrivals.partition_point(|&at| self.duration.is_none_or(|end| at < end));
        in_time.min(self.requests.map_or(usize::MAX, |most| most as usize))
    }
}
