//! Telling work from waiting for a worker, by the requests that arrived in quiet periods.

use super::Crowding;
use crate::time::Nanos;

/// The requests that found the fewest others in progress.
///
/// They are chosen by what they found on arrival and never by their own duration, which would
/// favour the short ones.
#[derive(Clone)]
pub(super) struct Quiet {
    /// A quiet request found fewer others than this.
    pub below: u32,
    /// Theirs. Never empty.
    pub durations: Vec<Nanos>,
    /// Of their durations, in nanoseconds.
    pub mean: f64,
    /// Of all durations.
    pub overall_mean: f64,
    overall_deviation: f64,
}

impl Quiet {
    /// Takes the quietest tenth, or more to reach 100 requests, but for that no more than half.
    pub fn find(arrivals: &[Nanos], all: &[Nanos]) -> Self {
        let crowding = Crowding::of(arrivals, all.iter().copied());
        let below = crowding.workers_for((100.0 / all.len() as f64).clamp(0.1, 0.5));
        let quiet = all.iter().zip(crowding.found).filter(|&(_, found)| found < below);
        let durations: Vec<_> = quiet.map(|(&duration, _)| duration).collect();
        let (mean, overall_mean) = (moment(&durations, 1), moment(all, 1));
        let overall_deviation = (moment(all, 2) - overall_mean.powi(2)).max(0.0).sqrt();
        Self { below, durations, mean, overall_mean, overall_deviation }
    }

    /// Whether quiet requests are faster than the rest by enough to matter, and by more than
    /// chance explains.
    pub fn is_faster(&self) -> bool {
        let error = self.overall_deviation / (self.durations.len() as f64).sqrt();
        self.overall_mean - self.mean > (3.0 * error).max(0.2 * self.mean)
    }
}

#[inline]
fn moment(durations: &[Nanos], power: i32) -> f64 {
    durations.iter().map(|&it| (it as f64).powi(power)).sum::<f64>() / durations.len() as f64
}
