//! Seeds. Every random quantity has its own stream, so changing one leaves the others as they were.

mod exponential;

pub(crate) use exponential::Exponential;

use rand::SeedableRng;

/// The generator behind every draw. Its output is fixed across platforms and `rand` releases.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// The seed of one replication.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Seed(u64);

/// What a stream of random numbers is for. The numbers are part of what a seed means: keep them.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Purpose {
    Arrivals = 1,
    Cpu = 2,
    Io = 3,
    Memory = 4,
    Class = 5,
    Think = 6,
    Backoff = 7,
    Recycling = 8,
    FirstTick = 9,
    StampSpread = 10,
    Addressee = 11,
    StageWork = 12,
    Crash = 13,
    Scaling = 20,
}

impl Seed {
    /// The seed for a replication, counted from 0, of a scenario with `seed`.
    pub fn new(seed: u64, replication: u32) -> Self {
        Self(mix(mix(0, seed), replication.into()))
    }

    pub(crate) fn stream(self, purpose: Purpose) -> Rng {
        Rng::seed_from_u64(mix(self.0, purpose as u64))
    }

    /// A stream that depends on `key` alone, not on what was drawn before.
    #[inline]
    pub(crate) fn keyed_stream(self, purpose: Purpose, key: u64) -> Rng {
        Rng::seed_from_u64(mix(mix(self.0, purpose as u64), key))
    }

    /// A number in `0..1` that depends on `key` alone, not on what was drawn before.
    pub(crate) fn uniform(self, purpose: Purpose, key: u64) -> f64 {
        (mix(mix(self.0, purpose as u64), key) >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// Output number `index` of the SplitMix64 generator started at `state`.
pub(crate) fn mix(state: u64, index: u64) -> u64 {
    let mut bits = state.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
