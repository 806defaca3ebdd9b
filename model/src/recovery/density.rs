//! How likely each amount of work is for a route: a smoothed histogram on a logarithmic scale.

use super::{JITTER, Timings, total};
use crate::time::{MILLISECOND, Nanos};

const BINS_PER_DOUBLING: f64 = 16.0;
const BINS: usize = 320;
/// The widest smoothing, as a standard deviation in bins: about 17% of the work.
const WIDEST: f64 = 4.0;
/// Each route starts with this many requests' worth of all routes together.
const POOLED: f64 = 5.0;
/// The share that is spread over all bins, so that one odd request cannot rule out a replay.
const OUTLIERS: f64 = 0.01;

pub(super) struct Density {
    /// Nanoseconds below which the bins are even, since the log tells no finer.
    grain: f64,
    /// By route, the logarithm of the density at each bin.
    routes: Vec<[f64; BINS]>,
    /// For work that ends before it starts.
    impossible: f64,
}

impl Density {
    /// The density of `samples`, each a route and its work.
    pub fn fit(timings: &Timings, samples: impl Iterator<Item = (u16, Nanos)>) -> Self {
        let latencies = &timings.latencies;
        let mean = total(latencies) / latencies.len() as f64;
        let grain =
            (mean / 16.0).clamp(1.0, 4.0 * MILLISECOND as f64).max(timings.tick as f64 / 20.0);
        let mut density = Self {
            grain,
            routes: vec![[0.0; BINS]; timings.route_count()],
            impossible: (OUTLIERS / BINS as f64 / mean.max(grain)).ln(),
        };
        for (route, work) in samples {
            let (bin, beyond) = density.place(work as f64);
            let counts = &mut density.routes[usize::from(route)];
            counts[bin] += 1.0 - beyond;
            counts[bin + 1] += beyond;
        }
        density.routes.iter_mut().for_each(|counts| smooth(counts, timings.tick > JITTER));
        let mut pooled = [1.0 / BINS as f64; BINS];
        for counts in &density.routes {
            pooled.iter_mut().zip(counts).for_each(|(all, count)| *all += count);
        }
        let all: f64 = pooled.iter().sum();
        for counts in &mut density.routes {
            let own: f64 = counts.iter().sum();
            for (bin, count) in counts.iter_mut().enumerate() {
                let share = (*count + POOLED * pooled[bin] / all) / (own + POOLED);
                let width = grain * (bin as f64 / BINS_PER_DOUBLING).exp2();
                *count = (((1.0 - OUTLIERS) * share + OUTLIERS / BINS as f64) / width).ln();
            }
        }
        density
    }

    /// The logarithm of the density, but for a constant, at `work` nanoseconds.
    #[inline]
    pub fn ln(&self, route: u16, work: f64) -> f64 {
        if work < -self.grain {
            return self.impossible;
        }
        let (bin, beyond) = self.place(work);
        let bins = &self.routes[usize::from(route)];
        bins[bin] * (1.0 - beyond) + bins[bin + 1] * beyond
    }

    /// The bin below `work`, and the part of the way to the next.
    #[inline]
    fn place(&self, work: f64) -> (usize, f64) {
        let position =
            BINS_PER_DOUBLING as f32 * (1.0 + (work.max(0.0) / self.grain) as f32).log2();
        let position = f64::from(position).min((BINS - 2) as f64);
        (position as usize, position - (position as usize) as f64)
    }
}

/// Smooths by Silverman's rule, or as widely as allowed if the samples are few or `are_rough`.
fn smooth(counts: &mut [f64; BINS], are_rough: bool) {
    let moment = |power| {
        counts.iter().zip(0..).map(|(count, bin)| count * f64::from(bin).powi(power)).sum::<f64>()
    };
    let [samples, sum, squares] = [0, 1, 2].map(moment);
    let deviation = (squares / samples - (sum / samples).powi(2)).max(0.0).sqrt();
    let width = match are_rough || samples < POOLED {
        true => WIDEST,
        false => (deviation * samples.powf(-0.2)).clamp(1.0, WIDEST),
    };
    // Each pass adds a variance of half a bin squared.
    for _ in 0..(2.0 * width * width) as usize {
        *counts = std::array::from_fn(|bin| {
            (counts[bin.saturating_sub(1)] + 2.0 * counts[bin] + counts[(bin + 1).min(BINS - 1)])
                / 4.0
        });
    }
}
