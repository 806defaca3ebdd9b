//! MSER-5, the marginal standard error rule on batches of five.

const BATCH: usize = 5;
/// Fewer batches than this cannot show where a series settles.
const LEAST_BATCHES: usize = 4;
/// A spread below this part of the mean is rounding, which must not decide.
const ROUNDING: f64 = 1e-5;

/// How many observations to drop from the start so that the mean of the rest has the least
/// standard error. `None` if the series is too short, or is still settling at its middle.
pub fn mser5(series: &[f64]) -> Option<usize> {
    let (batches, _) = series.as_chunks::<BATCH>();
    let half = batches.len() / 2;
    if batches.len() < LEAST_BATCHES {
        return None;
    }
    // Welford's running variance, from the end backwards.
    let (mut count, mut mean, mut squares) = (0.0, 0.0, 0.0);
    let mut best = (f64::INFINITY, half);
    for (dropped, batch) in batches.iter().enumerate().rev() {
        let value = batch.iter().sum::<f64>() / BATCH as f64;
        let gap = value - mean;
        count += 1.0;
        mean += gap / count;
        squares += gap * (value - mean);
        let error = (squares / count).max((ROUNDING * mean).powi(2)) / count;
        if dropped <= half && error <= best.0 {
            best = (error, dropped);
        }
    }
    (best.1 < half).then_some(best.1 * BATCH)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn batches(means: &[f64]) -> Vec<f64> {
        means.iter().flat_map(|mean| [-2.0, -1.0, 0.0, 1.0, 2.0].map(|gap| mean + gap)).collect()
    }

    #[test]
    fn matches_a_case_worked_by_hand() {
        // Dropping 0 to 4 batches gives 78.9/64, 17.7/49, 6/36, 4.8/25 and 4/16.
        assert_eq!(mser5(&batches(&[1.0, 6.3, 9.0, 11.0, 9.0, 11.0, 9.0, 11.0])), Some(10));
    }

    #[test]
    fn finds_the_end_of_a_known_bias_under_noise() {
        let mut rng = crate::random::Rng::seed_from_u64(1);
        let mut cut = || {
            let bias = |index| if index < 200 { 3.0 } else { 0.0 };
            mser5(&Vec::from_iter((0..2000).map(|index| bias(index) + rng.random::<f64>())))
        };
        let mut cuts = [(); 101].map(|()| cut().unwrap());
        cuts.sort_unstable();
        assert_eq!((cuts[0], cuts[50]), (200, 200));
    }

    #[test]
    fn a_level_series_is_kept_whole_and_a_rising_one_has_no_answer() {
        assert_eq!(mser5(&[0.0; 100]), Some(0));
        assert_eq!(mser5(&[0.1; 100]), Some(0));
        assert_eq!(mser5(&Vec::from_iter((0..100).map(f64::from))), None);
        assert_eq!(mser5(&[1.0; 19]), None);
    }
}
