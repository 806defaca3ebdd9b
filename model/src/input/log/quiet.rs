//! Telling work from waiting for a worker, by the requests that arrived in quiet periods.

use rand::seq::IndexedRandom;

use super::Crowding;
use crate::random::Rng;
use crate::time::Nanos;

/// The requests that found the fewest others in progress.
///
/// They are chosen by what they found on arrival and never by their own duration, which would
/// favour the short ones.
pub(super) struct Quiet {
    crowding: Crowding,
    /// A quiet request found fewer others than this.
    pub below: u32,
    /// At least 1.
    pub count: usize,
    /// Of their durations, in nanoseconds.
    pub mean: f64,
    /// Of all durations.
    pub overall_mean: f64,
    overall_deviation: f64,
}

impl Quiet {
    /// Takes the quietest tenth, or more to reach 100 requests, but for that no more than half.
    pub fn find(arrivals: &[Nanos], durations: &[Nanos]) -> Self {
        let crowding = Crowding::of(arrivals, durations.iter().copied());
        let requests = durations.len() as f64;
        let below = crowding.workers_for((100.0 / requests).clamp(0.1, 0.5));
        let (mut count, mut quiet_sum, mut sum, mut squares) = (0, 0.0, 0.0, 0.0);
        for (&found, &duration) in crowding.found.iter().zip(durations) {
            let duration = duration as f64;
            count += usize::from(found < below);
            quiet_sum += if found < below { duration } else { 0.0 };
            sum += duration;
            squares += duration * duration;
        }
        let overall_mean = sum / requests;
        let overall_deviation = (squares / requests - overall_mean.powi(2)).max(0.0).sqrt();
        let mean = quiet_sum / count as f64;
        Self { crowding, below, count, mean, overall_mean, overall_deviation }
    }

    /// Whether quiet requests are faster than the rest by enough to matter, and by more than
    /// chance explains.
    pub fn is_faster(&self) -> bool {
        let error = self.overall_deviation / (self.count as f64).sqrt();
        self.overall_mean - self.mean > (3.0 * error).max(0.2 * self.mean)
    }

    /// Gives each request that is not quiet the duration of one that is, picked at random.
    pub fn refit(&self, durations: &mut [Nanos], rng: &mut Rng) {
        let are_quiet = || self.crowding.found.iter().map(|&found| found < self.below);
        let quiet = durations.iter().zip(are_quiet()).filter(|&(_, is_quiet)| is_quiet);
        let samples: Vec<Nanos> = quiet.map(|(&duration, _)| duration).collect();
        for (duration, _) in durations.iter_mut().zip(are_quiet()).filter(|(_, quiet)| !quiet) {
            *duration = *samples.choose(rng).unwrap_or(duration);
        }
    }
}
