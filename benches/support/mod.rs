//! What the benchmarks share.

/// The middle value.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs each contestant in turn, `rounds` times over, so that a noisy moment hits all of them
/// alike. Returns each one's median.
pub fn take_turns<const N: usize>(rounds: usize, contestants: [&dyn Fn() -> f64; N]) -> [f64; N] {
    let all: Vec<[f64; N]> = (0..rounds).map(|_| contestants.map(|measure| measure())).collect();
    std::array::from_fn(|contestant| median(all.iter().map(|round| round[contestant])))
}
