//! How much the share of requests beyond a percentile varies between replications.

use super::intervals;
use crate::recorder::Durations;
use crate::time::Nanos;

/// This many replications show the spread well enough, and bound the memory.
const KEPT: usize = 100;

/// The histograms of the first replications, each as the starts and counts of its filled buckets.
#[derive(Clone)]
pub(super) struct Tails {
    kept: Vec<Vec<(Nanos, u64)>>,
    replications: usize,
}

impl Tails {
    pub fn of(durations: &Durations) -> Self {
        let mut buckets = Vec::with_capacity(durations.filled_buckets().count());
        buckets.extend(durations.filled_buckets());
        Self { kept: vec![buckets], replications: 1 }
    }

    pub fn merge(&mut self, later: Self) {
        self.kept.extend(later.kept.into_iter().take(KEPT - self.kept.len()));
        self.replications += later.replications;
    }

    /// Half the width of the 95% interval for the pooled share of values above `threshold`.
    pub fn reach(&self, threshold: f64) -> Option<f64> {
        let count_above = |buckets: &Vec<(Nanos, u64)>, least: f64| {
            let above = buckets.iter().filter(|(start, _)| *start as f64 > least);
            above.map(|(_, count)| count).sum::<u64>() as f64
        };
        let counts = |least| self.kept.iter().map(move |buckets| count_above(buckets, least));
        let (kept, total) = (self.kept.len() as f64, counts(-1.0).sum::<f64>().max(1.0));
        let share = counts(threshold).sum::<f64>() / total;
        let deviation = |(above, all): (f64, f64)| (above - share * all) / (total / kept);
        let spread = intervals::around(0.0, counts(threshold).zip(counts(-1.0)).map(deviation));
        Some(spread.ci_high? * (kept / self.replications as f64).sqrt())
    }
}
