//! From the steps of a timeline to the points of a curve.

use super::figure::Point;

/// More points than a panel has pixels would only make the SVG larger.
const MOST_POINTS: usize = 800;

/// A level, such as the queue's length: one point in the middle of each step.
pub fn level(values: &[f32], step_s: f64) -> Vec<Point> {
    averaged(values, step_s, 1)
}

/// A rate: its moving average over about `window_s`.
pub fn rate(values: &[f32], step_s: f64, window_s: f64) -> Vec<Point> {
    // The last step may be so short that one request in it is an enormous rate.
    let whole_steps = &values[..values.len().saturating_sub(1)];
    averaged(whole_steps, step_s, (window_s / step_s).round() as usize)
}

/// The sums of `layers`, step by step, as far as all of them reach.
pub fn stacked(layers: &[&[f32]]) -> Vec<f32> {
    let steps = layers.iter().map(|layer| layer.len()).min().unwrap_or(0);
    (0..steps).map(|step| layers.iter().map(|layer| layer[step]).sum()).collect()
}

/// The means of `width` steps in a row, each at their middle. The first and the last also hold out
/// to the ends of the run.
fn averaged(values: &[f32], step_s: f64, width: usize) -> Vec<Point> {
    let stride = values.len().div_ceil(MOST_POINTS).max(1);
    let width = width.max(stride).min(values.len()).max(1);
    let mean = |(start, steps): (usize, &[f32])| {
        let sum: f64 = steps.iter().copied().map(f64::from).sum();
        ((start as f64 + width as f64 / 2.0) * step_s, sum / width as f64)
    };
    let points: Vec<Point> = values.windows(width).enumerate().step_by(stride).map(mean).collect();
    let start = points.first().map(|&(_, value)| (0.0, value));
    let end = points.last().map(|&(_, value)| (values.len() as f64 * step_s, value));
    start.into_iter().chain(points).chain(end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_smoothed_and_ignores_the_short_last_step() {
        let points = rate(&[0.0, 8.0, 0.0, 8.0, 1e9], 0.5, 1.0);
        assert_eq!(points, [(0.0, 4.0), (0.5, 4.0), (1.0, 4.0), (1.5, 4.0), (2.0, 4.0)]);
    }

    #[test]
    fn a_level_keeps_its_peak() {
        assert_eq!(level(&[1.0, 9.0], 2.0), [(0.0, 1.0), (1.0, 1.0), (3.0, 9.0), (4.0, 9.0)]);
    }
}
