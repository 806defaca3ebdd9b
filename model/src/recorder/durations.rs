//! A histogram of durations, with their exact sum and extremes.

use crate::time::{NEVER, Nanos};

// A duration's bucket is the low 6 bits of its exponent and the top 7 of its mantissa as an `f64`:
// three instructions, where a histogram crate takes ten and a range check. Buckets are then at most
// 2^-7 of their value wide, so their middles are within 0.4% of it.
const PRECISION_BITS: u32 = 7;
const BUCKETS: usize = 64 << PRECISION_BITS;
const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - 1 - PRECISION_BITS;
/// Added to each duration. The exponent of 2 is the first whose low bits are 0.
const OFFSET: Nanos = 2;
/// How many durations [`Durations::record_all`] takes.
pub(super) const BATCH: usize = 64;

/// Durations in nanoseconds, below 2^63, in constant memory.
#[derive(Clone)]
pub struct Durations {
    buckets: Box<[u64; BUCKETS]>,
    count: u64,
    sum: u128,
    min: Nanos,
    max: Nanos,
}

/// A percentile, and the range in which the exact one lies.
#[derive(Debug, Clone, Copy)]
pub struct Percentile {
    /// Within 0.4% of the exact one.
    pub value: f64,
    /// The least that the exact one can be.
    pub low: f64,
    /// The most that it can be.
    pub high: f64,
}

impl Default for Durations {
    fn default() -> Self {
        let buckets = vec![0; BUCKETS].try_into().expect("the length is the array's");
        Self { buckets, count: 0, sum: 0, min: NEVER, max: 0 }
    }
}

impl Durations {
    /// Adds one.
    #[inline]
    pub fn record(&mut self, duration: Nanos) {
        self.buckets[bucket(duration)] += 1;
        self.count += 1;
        self.sum += u128::from(duration);
        (self.min, self.max) = (self.min.min(duration), self.max.max(duration));
    }

    /// Adds many. Nearly always none is a new extreme, and vector instructions then do most of it.
    pub(crate) fn record_all(&mut self, durations: &[Nanos; BATCH]) {
        // Below this, a number becomes a float by taking the place of this one's mantissa.
        const SHIFT: f64 = (1u64 << 52) as f64;
        let (least, most) = (self.min.min(1 << 62), self.max.min(SHIFT as Nanos - 1 - OFFSET));
        let (mut indices, mut sum, mut margins) = ([0; BATCH], 0u64, 0);
        for at in 0..BATCH {
            let duration = durations[at];
            sum = sum.wrapping_add(duration);
            margins |= duration.wrapping_sub(least) | most.wrapping_sub(duration);
            let shifted = f64::from_bits(duration.wrapping_add(SHIFT.to_bits() + OFFSET));
            indices[at] = (shifted - SHIFT).to_bits() >> DROPPED_BITS;
        }
        if (margins as i64) < 0 {
            return durations.iter().for_each(|&duration| self.record(duration));
        }
        indices.iter().for_each(|&index| self.buckets[index as usize % BUCKETS] += 1);
        self.count += BATCH as u64;
        self.sum += u128::from(sum);
    }

    /// The exact mean, if there are any.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum as f64 / self.count as f64)
    }

    /// The least value that `share` of all stay within: the nearest rank.
    pub fn percentile(&self, share: f64) -> Option<Percentile> {
        let count = self.count;
        // The allowance keeps 0.9 of 10 at rank 9, whichever way the product rounds.
        let rank = ((share * count as f64 * (1.0 - 1e-15)).ceil() as u64).max(1);
        let (mut seen, mut first) = (0, self.used().start);
        // Whole stretches are summed with vector instructions, and skipped.
        for stretch in self.buckets[self.used()].as_chunks::<32>().0 {
            match seen + stretch.iter().sum::<u64>() {
                further if further < rank => (seen, first) = (further, first + stretch.len()),
                _ => break,
            }
        }
        let index = (first..self.used().end).find(|&index| {
            seen += self.buckets[index];
            seen >= rank
        })?;
        let low = if rank == count { self.max } else { first_in(index).max(self.min) } as f64;
        let high = (first_in(index + 1) - 1).min(self.max) as f64;
        Some(Percentile { value: low.midpoint(high), low, high: high.max(low) })
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// How many are longer than `duration`. That is exact for 0, and else to the end of its bucket.
    pub(crate) fn count_above(&self, duration: Nanos) -> u64 {
        let within = self.used().start.min(bucket(duration) + 1)..=bucket(duration);
        self.count - self.buckets[within].iter().sum::<u64>()
    }

    /// The start and the count of each bucket that has any.
    pub(crate) fn filled_buckets(&self) -> Vec<(Nanos, u64)> {
        const STRETCH: usize = 16;
        let mut filled = Vec::with_capacity(self.used().len().min(self.count as usize));
        let stretches = self.buckets[self.used()].chunks(STRETCH);
        for (counts, first) in stretches.zip(self.used().step_by(STRETCH)) {
            if counts.iter().sum::<u64>() > 0 {
                let own = counts.iter().zip(first..).filter(|&(&count, _)| count > 0);
                filled.extend(own.map(|(&count, index)| (first_in(index), count)));
            }
        }
        filled.shrink_to_fit();
        filled
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        let pairs = self.buckets[other.used()].iter_mut().zip(&other.buckets[other.used()]);
        pairs.for_each(|(ours, theirs)| *ours += theirs);
        self.count += other.count;
        self.sum += other.sum;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    fn used(&self) -> std::ops::Range<usize> {
        if self.min <= self.max { bucket(self.min)..bucket(self.max) + 1 } else { 0..0 }
    }
}

#[inline(always)]
fn bucket(duration: Nanos) -> usize {
    (((duration + OFFSET) as i64 as f64).to_bits() >> DROPPED_BITS) as usize % BUCKETS
}

/// The least duration that falls in bucket `index` or a later one.
fn first_in(index: usize) -> Nanos {
    let start = f64::from_bits((OFFSET as f64).to_bits() + ((index as u64) << DROPPED_BITS));
    // Rounds up. `ceil` is a library call on the processors that a default build must run on.
    let below = start as Nanos;
    below + Nanos::from((below as f64) < start) - OFFSET
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn batches_count_as_their_durations_do_one_by_one() {
        let mut rng = crate::random::Rng::seed_from_u64(1);
        for bits in [0, 1, 9, 40, 52, 53, 62] {
            let [mut batched, mut single] = [(); 2].map(|()| Durations::default());
            for _ in 0..200 {
                let batch = std::array::from_fn(|_| rng.random_range(0..1 << bits));
                batched.record_all(&batch);
                batch.iter().for_each(|&duration| single.record(duration));
            }
            let all = |it: Durations| (it.filled_buckets(), it.count, it.sum, it.min, it.max);
            assert_eq!(all(batched), all(single), "{bits} bits");
        }
    }

    #[test]
    fn percentiles_are_within_half_a_percent_of_a_sorted_list_at_every_scale() {
        let mut rng = crate::random::Rng::seed_from_u64(1);
        for bits in [1, 8, 9, 20, 40, 62] {
            let mut exact: Vec<Nanos> = (0..1000).map(|_| rng.random_range(0..1 << bits)).collect();
            let mut durations = Durations::default();
            exact.iter().for_each(|&duration| durations.record(duration));
            exact.sort_unstable();
            for (rank, &exact) in (1..).zip(&exact) {
                let found = durations.percentile(f64::from(rank) / 1000.0).unwrap();
                assert!(
                    (found.value - exact as f64).abs() <= 0.004 * exact as f64,
                    "{found:?} {exact}"
                );
                assert!((found.low..=found.high).contains(&(exact as f64)), "{found:?} {exact}");
            }
        }
    }
}
