//! Root finding, for fitting distributions and inverting exact formulas.

/// The `x` in `low..high` at which the increasing function `curve` reaches `target`.
pub(crate) fn solve(curve: impl Fn(f64) -> f64, target: f64, mut low: f64, mut high: f64) -> f64 {
    for _ in 0..100 {
        let middle = low.midpoint(high);
        if curve(middle) < target {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}
