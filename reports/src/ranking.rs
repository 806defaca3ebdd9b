//! The rules by which runs and sweeps rank their rows: what decides, what is a tie, and who may win.

use std::collections::HashMap;

use poolsim_model::Results;
use poolsim_model::results::{Backend, Difference, Metrics, Row};
use poolsim_model::scenario::WorkerKind;
use poolsim_model::sweep::describe;

use crate::quantity::Quantity;

pub const MAKESPAN: Criterion =
    Criterion { metric: "makespan_s", name: "makespan", title: "Makespan", subject: "makespan" };
pub const P99: Criterion = Criterion {
    metric: "latency_p99_s",
    name: "p99 latency",
    title: "p99 latency",
    subject: "latency",
};
pub const MEAN: Criterion = Criterion {
    metric: "latency_mean_s",
    name: "mean latency",
    title: "Mean latency",
    subject: "latency",
};

/// Goes with a ranking that rests on no interval.
pub const ONE_RUN: &str = "One run gives no confidence interval, so the ranking may be chance.";

/// A strategy that loses a larger share than this does not cope with its load.
const MOST_LOST: f64 = 0.05;
/// Each percentile is within 0.4% of the exact one, so two that are this near may be equal.
const PERCENTILE_RESOLUTION: f64 = 0.01;
/// A mean latency that is higher by this factor breaks a tie in p99.
const MEAN_TOLERANCE: f64 = 1.05;

/// A time by which rows are ranked, the lowest first.
#[derive(Clone, Copy, PartialEq)]
pub struct Criterion {
    pub metric: &'static str,
    /// Within a sentence, and over a panel.
    pub name: &'static str,
    pub title: &'static str,
    /// For the names of charts.
    pub subject: &'static str,
}

/// A point, a strategy, its baseline, and the back end and worker kind of both.
type Pair<'a> = (String, &'a str, &'a str, Backend, WorkerKind);

pub struct Ranking<'a> {
    pub criterion: Criterion,
    paired: HashMap<Pair<'a>, &'a Metrics>,
}

/// The rows that may win, each list from the lowest up.
pub struct Podium<T> {
    /// The best, then those that cannot be told apart from it.
    pub leaders: Vec<T>,
    /// Those that p99 cannot tell from the leaders, but whose mean latency is clearly higher.
    pub slower_on_average: Vec<T>,
    pub beaten: Vec<T>,
}

impl Criterion {
    /// A batch job goes by its makespan, and others by p99 if that has enough requests beyond it.
    pub fn of<'a>(mut rows: impl Iterator<Item = &'a Row> + Clone) -> Self {
        let is_rough = |row: &Row| row.metrics.get(P99.metric).is_some_and(|it| it.few_samples);
        if rows.clone().all(Row::is_batch) {
            MAKESPAN
        } else if rows.all(is_rough) {
            MEAN
        } else {
            P99
        }
    }

    /// The row's figure, or 0 if it has none.
    pub fn value(self, row: &Row) -> f64 {
        row.value(self.metric).unwrap_or(0.0)
    }

    pub fn written(self, row: &Row) -> String {
        Quantity::Seconds.format(self.value(row))
    }
}

impl<'a> Ranking<'a> {
    /// For those `rows` of `results` that are compared.
    pub fn new<'r>(results: &'a Results, rows: impl Iterator<Item = &'r Row> + Clone) -> Self {
        let keyed = |it: &'a Difference| {
            [(&it.baseline, &it.metrics)].into_iter().chain(&it.from_best).map(
                |(other, metrics)| {
                    (
                        (describe(&it.point), &*it.strategy, &**other, it.backend, it.worker_kind),
                        metrics,
                    )
                },
            )
        };
        let paired = results.differences.iter().flat_map(keyed).collect();
        Self { criterion: Criterion::of(rows), paired }
    }

    /// Those of `items` that have the criterion, the lowest first.
    pub fn ranked<T: AsRef<Row>>(&self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let has_it =
            |row: &Row| row.value(self.criterion.metric).is_some() && row.counts.completed > 0;
        let mut ranked = Vec::from_iter(items.into_iter().filter(|it| has_it(it.as_ref())));
        let value = |it: &T| self.criterion.value(it.as_ref());
        ranked.sort_by(|a, b| value(a).total_cmp(&value(b)));
        ranked
    }

    /// Those of `items` that are as sound as any and lost no more than they had to, the lowest first.
    pub fn contenders<T: AsRef<Row> + Copy>(&self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut ranked = self.ranked(items);
        let by_loss = |a: &Row, b: &Row| flaws(a).cmp(&flaws(b)).then(loss(a).total_cmp(&loss(b)));
        if let Some(fullest) = ranked.iter().copied().min_by(|a, b| by_loss(a.as_ref(), b.as_ref()))
        {
            let fullest = fullest.as_ref();
            let may_win =
                |row: &Row| flaws(row) == flaws(fullest) && !self.loses_more(row, fullest);
            ranked.retain(|it| may_win(it.as_ref()));
        }
        ranked
    }

    /// Sorts out some [`contenders`](Self::contenders).
    pub fn podium<T: AsRef<Row> + Copy>(&self, contenders: &[T]) -> Podium<T> {
        // One that is slower than a beaten one is no leader, however wide its interval.
        let is_tied =
            |it: &&T| !self.differ(contenders[0].as_ref(), it.as_ref(), self.criterion.metric);
        let (tied, beaten) = contenders.split_at(contenders.iter().take_while(is_tied).count());
        let mean = |it: &T| MEAN.value(it.as_ref());
        let quickest = tied.iter().copied().min_by(|a, b| mean(a).total_cmp(&mean(b)));
        let (slower_on_average, leaders) = tied.iter().partition(|it| {
            quickest.filter(|_| self.criterion == P99).is_some_and(|quickest| {
                mean(it) > MEAN_TOLERANCE * mean(&quickest)
                    && self.differ(it.as_ref(), quickest.as_ref(), MEAN.metric)
            })
        });
        Podium { leaders, slower_on_average, beaten: beaten.to_vec() }
    }

    /// Whether `row` lost a larger share: clearly, or so much that it alone does not cope.
    /// In a batch job, every task counts.
    pub fn loses_more(&self, row: &Row, other: &Row) -> bool {
        let is_more = match row.is_batch() {
            true => loss(row) > loss(other),
            false => !row.counts.is_lost_within(loss(other)),
        };
        let only_other_copes = loss(row) > MOST_LOST && loss(other) <= MOST_LOST;
        only_other_copes
            || (is_more && (loss(other) == 0.0 || self.differ(row, other, "lost_share")))
    }

    /// Whether the two read differently, and by more than chance if there are intervals.
    pub fn differ(&self, a: &Row, b: &Row, metric: &str) -> bool {
        let value = |row: &Row| row.value(metric).unwrap_or(0.0);
        let written = |row: &Row| Quantity::of(metric).format(value(row));
        let is_clear = self.gap(a, b, metric).is_none_or(|(low, high)| low > 0.0 || high < 0.0);
        let is_resolved = metric != P99.metric
            || (value(a) - value(b)).abs() > PERCENTILE_RESOLUTION * value(a).min(value(b));
        is_clear && is_resolved && written(a) != written(b)
    }

    /// The 95% interval of one less the other, in either order: paired if the results have that,
    /// and else from the rows' own intervals.
    pub fn gap(&self, a: &Row, b: &Row, metric: &str) -> Option<(f64, f64)> {
        self.paired_interval(a, b, metric).or_else(|| {
            let mut both = [a.metrics.get(metric)?, b.metrics.get(metric)?];
            both.sort_by(|a, b| a.value.unwrap_or(0.0).total_cmp(&b.value.unwrap_or(0.0)));
            let [lower, higher] = both;
            let (low, high) = (lower.value?, higher.value?);
            let inward = (lower.ci_high? - low).hypot(high - higher.ci_low?);
            let outward = (low - lower.ci_low?).hypot(higher.ci_high? - high);
            Some((high - low - inward, high - low + outward))
        })
    }

    /// The interval of one less the other, in either order.
    fn paired_interval(&self, a: &Row, b: &Row, metric: &str) -> Option<(f64, f64)> {
        if (&a.point, a.backend, a.worker_kind) != (&b.point, b.backend, b.worker_kind) {
            return None;
        }
        let gap = [(a, b), (b, a)].into_iter().find_map(|(own, base)| {
            let key =
                (describe(&a.point), &*own.strategy, &*base.strategy, a.backend, a.worker_kind);
            self.paired.get(&key)?.get(metric).copied()
        })?;
        gap.ci_low.zip(gap.ci_high)
    }
}

/// 0 for sound figures, 1 for a pool that is overloaded or over the machine's memory, and 2 for a
/// run that is not valid or ended early.
pub fn flaws(row: &Row) -> u8 {
    if row.valid && !row.ended_early { (!row.is_sound()).into() } else { 2 }
}

/// Whether the figures are sound and the strategy served nearly all of its load, or all of a job.
pub fn copes(row: &Row) -> bool {
    row.is_sound() && loss(row) <= if row.is_batch() { 0.0 } else { MOST_LOST }
}

fn loss(row: &Row) -> f64 {
    row.counts.lost_share()
}
