//! Judging on resamples of a trace, each of which stands for another day of the same traffic.
//!
//! A target must hold on most days, and not only on all of them pooled. A trace differs from its
//! traffic about as much as another day does, so the resamples are held to a higher share than is
//! promised of other days.

use poolsim_model::results::{Check, Tuning};

/// The fewest resamples in a block.
pub(super) const LEAST_RESAMPLES: u32 = 20;

/// How many of `done` resamples may miss a target, on the way to `all`. Before the end it is more
/// than their share, by 1.5 standard deviations.
pub(super) fn allowed_misses(done: u32, all: u32) -> usize {
    let expected = |count: u32| Tuning::RESAMPLES_MISSED * f64::from(count);
    let with_noise = (expected(done) + 1.5 * expected(done).sqrt()).round();
    with_noise.min(expected(all) + 1e-9) as usize
}

/// The worst of one target's `checks`, once the `allowed` worst are set aside.
pub(super) fn worst_that_counts<'a>(
    checks: impl Iterator<Item = &'a Check>,
    allowed: usize,
) -> Option<&'a Check> {
    let mut checks = Vec::from_iter(checks);
    checks.sort_by(|a, b| height(b.value).total_cmp(&height(a.value)));
    checks.get(allowed).or(checks.last()).copied()
}

/// The check on the trace itself, with the higher of its bound and that of the resamples.
pub(super) fn combined(recorded: Check, resampled: &Check) -> Check {
    if recorded.is_floor() || height(resampled.bound) <= height(recorded.bound) {
        return recorded;
    }
    Check { bound: resampled.bound, met: resampled.met, ..recorded }
}

/// A figure has no value when too many requests are lost.
fn height(value: Option<f64>) -> f64 {
    value.unwrap_or(f64::INFINITY)
}
