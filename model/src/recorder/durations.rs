//! A histogram of durations, with their exact sum and extremes.

use histogram::Histogram;

use crate::time::{NEVER, Nanos};

/// Buckets are at most 2^-7 of their value wide, so their middles are within 0.4% of it.
const PRECISION_BITS: u8 = 7;
/// Values are set aside and counted together, in a loop that keeps its state in registers.
const BATCH: usize = 64;

#[derive(Clone)]
pub(crate) struct Durations {
    pending: [Nanos; BATCH],
    pending_count: usize,
    buckets: Histogram,
    count: u64,
    sum: u128,
    min: Nanos,
    max: Nanos,
}

/// A percentile, and the range in which the exact one lies.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Percentile {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Default for Durations {
    fn default() -> Self {
        let buckets = Histogram::new(PRECISION_BITS, 64).expect("the two powers are valid");
        Self {
            pending: [0; BATCH],
            pending_count: 0,
            buckets,
            count: 0,
            sum: 0,
            min: NEVER,
            max: 0,
        }
    }
}

impl Durations {
    #[inline(always)]
    pub fn record(&mut self, duration: Nanos) {
        self.pending[self.pending_count % BATCH] = duration;
        self.pending_count += 1;
        if self.pending_count == BATCH {
            self.flush();
        }
    }

    /// Must come before any question but [`Self::mean`].
    #[inline(never)]
    pub fn flush(&mut self) {
        count_into(&mut self.buckets, &self.pending[..self.pending_count]);
        let (mut sum, mut min, mut max) = (self.sum, self.min, self.max);
        for &duration in &self.pending[..self.pending_count] {
            sum += u128::from(duration);
            min = min.min(duration);
            max = max.max(duration);
        }
        (self.sum, self.min, self.max) = (sum, min, max);
        self.count += std::mem::take(&mut self.pending_count) as u64;
    }

    pub fn merge(&mut self, other: &Self) {
        let theirs = other.buckets.as_slice();
        self.buckets
            .as_mut_slice()
            .iter_mut()
            .zip(theirs)
            .for_each(|(ours, theirs)| *ours += theirs);
        self.count += other.count;
        self.sum += other.sum;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn mean(&self) -> Option<f64> {
        let pending = &self.pending[..self.pending_count];
        let sum = self.sum + pending.iter().map(|&duration| u128::from(duration)).sum::<u128>();
        let count = self.count + pending.len() as u64;
        (count > 0).then(|| sum as f64 / count as f64)
    }

    /// The start and the count of each bucket that has any.
    pub fn filled_buckets(&self) -> impl Iterator<Item = (Nanos, u64)> {
        self.buckets.iter().map(|bucket| (bucket.start(), bucket.count())).filter(|b| b.1 > 0)
    }

    /// The least value that `share` of all stay within: the nearest rank.
    pub fn percentile(&self, share: f64) -> Option<Percentile> {
        let bucket = self.buckets.quantile_bucket(share).ok()??;
        let is_largest = (share * self.count as f64).ceil() >= self.count as f64;
        let low = if is_largest { self.max } else { bucket.start().max(self.min) } as f64;
        let high = bucket.end().min(self.max) as f64;
        Some(Percentile { value: low.midpoint(high), low, high })
    }
}

#[inline]
fn count_into(buckets: &mut Histogram, durations: &[Nanos]) {
    for &duration in durations {
        // The buckets cover every 64-bit value, so this cannot fail.
        _ = buckets.increment(duration);
    }
}
