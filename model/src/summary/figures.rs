//! The definition of each metric.

use self::Time::{Latency, Wait};
use super::tails::Tails;
use super::{diagnosis, intervals};
use crate::layout::Layout;
use crate::recorder::{Durations, Reading, Record, Tally, rate_window};
use crate::results::{Counts, Estimate, Metrics, Timeline};
use crate::time::{MILLISECOND, Nanos, SECOND, seconds};
use crate::trial::Trial;
use crate::workload::{Arrivals, Demand};

/// Named values of one replication. All replications of a trial have the same names.
pub(super) type Figures = Vec<(&'static str, Option<f64>)>;

/// A percentile with fewer requests than this beyond it is marked.
const ENOUGH_BEYOND: f64 = 10.0;
/// Where an idle worker takes time to wake, a wait up to this long does not count as queueing.
const LONGEST_WAKE_UP: Nanos = MILLISECOND;
const PER_SECOND: f64 = SECOND as f64;

/// The metrics that pool the requests of all replications.
const POOLED: [(&str, Pooling); 10] = [
    ("latency_mean_s", Pooling::Mean(Latency)),
    ("latency_p50_s", Pooling::Percentile(Latency, 0.5)),
    ("latency_p90_s", Pooling::Percentile(Latency, 0.9)),
    ("latency_p99_s", Pooling::Percentile(Latency, 0.99)),
    ("latency_p999_s", Pooling::Percentile(Latency, 0.999)),
    ("latency_max_s", Pooling::Percentile(Latency, 1.0)),
    ("wait_mean_s", Pooling::Mean(Wait)),
    ("wait_p99_s", Pooling::Percentile(Wait, 0.99)),
    ("lost_share", Pooling::LostShare),
    ("queued_share", Pooling::QueuedShare),
];

#[derive(Clone, Copy)]
enum Pooling {
    Mean(Time),
    Percentile(Time, f64),
    LostShare,
    QueuedShare,
}

#[derive(Clone, Copy)]
enum Time {
    Latency,
    Wait,
}

impl Time {
    fn of(self, tally: &Tally) -> &Durations {
        match self {
            Latency => &tally.latency,
            Wait => &tally.wait,
        }
    }
}

impl Pooling {
    fn value(self, tally: &Tally) -> Option<f64> {
        match self {
            Self::Mean(time) => Some(time.of(tally).mean()? / PER_SECOND),
            Self::Percentile(time, share) => {
                Some(time.of(tally).percentile(share)?.value / PER_SECOND)
            }
            Self::LostShare => (tally.counts.arrived > 0).then(|| tally.counts.lost_share()),
            Self::QueuedShare => {
                (tally.wait.count() > 0).then(|| tally.queued as f64 / tally.wait.count() as f64)
            }
        }
    }
}

/// The requests of all replications together, and each replication's own figures.
#[derive(Clone)]
pub(super) struct Pooled {
    tally: Tally,
    replications: Vec<(Counts, [Option<f64>; POOLED.len()])>,
    /// By [`Time`].
    tails: [Tails; 2],
}

impl Pooled {
    pub fn of(trial: &Trial<'_>, mut tally: Tally) -> Self {
        let wakes_at_once = trial.calibration.is_none()
            && (matches!(trial.contender.layout, Layout::Pool) || trial.queue_costs().latency == 0);
        tally.queued = tally.wait.count_above(if wakes_at_once { 0 } else { LONGEST_WAKE_UP });
        let own = POOLED.map(|(_, pooling)| pooling.value(&tally));
        let tails = [Latency, Wait].map(|time| Tails::of(time.of(&tally)));
        Self { replications: vec![(tally.counts, own)], tails, tally }
    }

    pub fn merge(&mut self, later: Self) {
        self.tally.merge(&later.tally);
        self.replications.extend(later.replications);
        self.tails.iter_mut().zip(later.tails).for_each(|(ours, theirs)| ours.merge(theirs));
    }

    pub fn counts(&self) -> Counts {
        self.tally.counts
    }

    /// Each replication's value, if `metric` is pooled.
    pub fn series(&self, metric: &str) -> Option<Vec<Option<f64>>> {
        let index = POOLED.iter().position(|(name, _)| *name == metric)?;
        Some(self.replications.iter().map(|(_, own)| own[index]).collect())
    }

    pub fn metrics(&self) -> Metrics {
        let estimate =
            |index: usize| (POOLED[index].0.to_owned(), self.estimate(index).unwrap_or_default());
        (0..POOLED.len()).map(estimate).collect()
    }

    /// The estimate of `metric`, if it is pooled.
    pub fn metric(&self, metric: &str) -> Option<Estimate> {
        let index = POOLED.iter().position(|(name, _)| *name == metric)?;
        Some(self.estimate(index).unwrap_or_default())
    }

    /// The part of the arrivals that `count` counts.
    pub fn share_of(&self, count: fn(&Counts) -> u64) -> Estimate {
        let arrived = self.tally.counts.arrived.max(1) as f64;
        let share = count(&self.tally.counts) as f64 / arrived;
        let mean_arrived = arrived / self.replications.len() as f64;
        let deviation =
            |own: &Counts| (count(own) as f64 - share * own.arrived as f64) / mean_arrived;
        let deviations = self.replications.iter().map(|(own, _)| deviation(own));
        intervals::within(intervals::around(share, deviations), 0.0, 1.0)
    }

    /// Any percentile of latency. No replication keeps its own, so the interval is Woodruff's alone.
    pub fn latency_percentile(&self, share: f64) -> Option<Estimate> {
        let value = Pooling::Percentile(Latency, share).value(&self.tally);
        let ends = self.woodruff(Latency, share).filter(|_| self.replications.len() > 1);
        let (ci_low, ci_high) = ends.unzip();
        value.map(|_| Estimate { value, ci_low, ci_high, few_samples: false })
    }

    /// The percentiles at the ends of the interval for the share of requests beyond this one.
    fn woodruff(&self, time: Time, share: f64) -> Option<(f64, f64)> {
        let durations = time.of(&self.tally);
        let bucket = durations.percentile(share)?;
        let [down, up] = self.tails[time as usize].reach(bucket.high).unwrap_or_default();
        let least = durations.percentile((share - down).max(0.0))?.low;
        let most = durations.percentile((share + up).min(1.0))?.high;
        Some((least / PER_SECOND, most / PER_SECOND))
    }

    /// Latency at shares that are evenly spaced on an axis of nines, as far as the requests reach.
    pub fn latency_curve(&self) -> Vec<[f64; 2]> {
        let latency = &self.tally.latency;
        let steps = (20.0 * (latency.count() as f64).log10().clamp(1.0, 6.0)) as i32;
        let point = |step: i32| {
            let share = 1.0 - 10f64.powf(f64::from(-step) / 20.0);
            let share = (share * 1e9).round() / 1e9;
            Some([share, latency.percentile(share)?.value / PER_SECOND])
        };
        (0..=steps).filter_map(point).collect()
    }

    fn estimate(&self, index: usize) -> Option<Estimate> {
        let pooling = POOLED[index].1;
        let value = pooling.value(&self.tally)?;
        let deviation = |own: &[Option<f64>]| own[index].map(|own| own - value);
        // A pooled mean is a ratio of two sums, so a replication weighs as its requests do.
        let ratio = |weight: fn(&Counts) -> u64, most: f64| {
            let mean_weight = weight(&self.tally.counts) as f64 / self.replications.len() as f64;
            let weighted = self.replications.iter().map(|(counts, own)| {
                deviation(own).unwrap_or(0.0) * weight(counts) as f64 / mean_weight
            });
            intervals::within(intervals::around(value, weighted), 0.0, most)
        };
        Some(match pooling {
            Pooling::Mean(_) => ratio(|counts| counts.completed, f64::INFINITY),
            Pooling::LostShare => ratio(|counts| counts.arrived, 1.0),
            Pooling::QueuedShare => ratio(|counts| counts.completed, 1.0),
            // Sectioning: the replications' own percentiles give the spread around the pooled one.
            Pooling::Percentile(time, share) => {
                let deviations = self.replications.iter().filter_map(|(_, own)| deviation(own));
                let spread = intervals::around(value, deviations);
                // That is too narrow if few replications meet a long queue. So the interval also
                // spans Woodruff's.
                let (least, most) = self.woodruff(time, share)?;
                let beyond = time.of(&self.tally).count() as f64 * (1.0 - share);
                Estimate {
                    value: Some(value),
                    ci_low: spread.ci_low.map(|low| low.min(least).max(0.0)),
                    ci_high: spread.ci_high.map(|high| high.max(most)),
                    few_samples: share < 1.0 && beyond + 1e-6 < ENOUGH_BEYOND,
                }
            }
        })
    }
}

/// The metrics of one replication that are averaged over replications.
pub(super) fn averaged(trial: &Trial<'_>, replication: u32, record: &Record) -> Figures {
    let scenario = trial.scenario;
    let [open, close] = &record.window;
    let last = record.readings.last().unwrap_or(close);
    let mean = |total: &dyn Fn(&Reading) -> f64| open.mean_until(close, total);
    let rate = |count: fn(&Reading) -> u64| mean(&|at| count(at) as f64 * PER_SECOND);
    let worker_memory = trial.contender.workers.memory;
    let cpus = scenario.machine.cpus.map_or(f64::INFINITY, f64::from);
    let (wasted, worked) = (last.wasted - open.wasted, last.busy - open.busy);
    let arrived = record.all.counts.arrived as f64;
    let recovery = diagnosis::recovery(trial, record);
    let mut figures = vec![
        ("throughput_per_s", rate(|at| at.completed)),
        ("workers_mean", mean(&|at| at.workers)),
        ("workers_peak", Some(record.workers_peak.into())),
        ("idle_mean", mean(&Reading::idle)),
        ("queue_mean", mean(&|at| at.queued)),
        ("queue_peak", Some(record.queue_peak as f64)),
        ("memory_mean_bytes", mean(&|at| at.memory(worker_memory))),
        ("memory_peak_bytes", Some(record.memory_peak as f64)),
        ("cpu_utilization", mean(&|at| at.load.cpu_time / cpus)),
        ("makespan_s", record.drained.map(seconds)),
        ("arrival_rate_mean_per_s", record.rates.mean),
        ("arrival_rate_peak_per_s", record.rates.peak),
        ("arrival_burstiness", record.rates.burstiness),
        ("arrival_window_s", Some(seconds(rate_window(scenario)))),
        ("attempts_mean", (arrived > 0.0).then(|| 1.0 + record.retries as f64 / arrived)),
        ("attempts_per_s", rate(|at| at.arrived + at.retries)),
        ("wasted_work_s", Some(wasted / PER_SECOND)),
        ("wasted_share", (worked > 0.0).then(|| wasted / worked)),
        ("recovery_s", recovery.flatten().map(seconds)),
        ("recovered_share", recovery.map(|time| f64::from(time.is_some()))),
    ];
    let is_pipeline = matches!(trial.contender.layout, Layout::Pipeline(_));
    if matches!(scenario.workload.arrivals, Arrivals::AtOnce | Arrivals::Trace(_)) && !is_pipeline {
        figures.extend(makespan_bounds(trial, replication));
    }
    figures
}

/// The least time in which each resource alone would let every request complete.
fn makespan_bounds(trial: &Trial<'_>, replication: u32) -> Figures {
    let machine = &trial.scenario.machine;
    let demand = Demand::of(&trial.scenario.workload, replication);
    let work = demand.cpu + demand.io;
    let memory_time = demand.memory_time + work * trial.contender.workers.memory as f64;
    let spread = |total: f64, over: Option<f64>| over.map(|over| total / over / PER_SECOND);
    vec![
        ("makespan_bound_cpu_s", spread(demand.cpu, machine.cpus.map(f64::from))),
        ("makespan_bound_memory_s", spread(memory_time, machine.memory.map(|bytes| bytes as f64))),
        ("makespan_bound_io_s", spread(demand.io, machine.io_slots.map(f64::from))),
        ("makespan_bound_critical_path_s", Some(seconds(demand.critical_path))),
    ]
}

pub(super) fn timeline(trial: &Trial<'_>, record: &Record) -> Timeline {
    let series = |total: &dyn Fn(&Reading) -> f64| {
        let mean = |[from, to]: &[Reading; 2]| from.mean_until(to, total).unwrap_or(0.0) as f32;
        record.readings.array_windows().map(mean).collect()
    };
    Timeline {
        step_s: seconds(record.step),
        arrivals_per_s: series(&|at| at.arrived as f64 * PER_SECOND),
        completed_per_s: series(&|at| at.completed as f64 * PER_SECOND),
        lost_per_s: series(&|at| at.lost as f64 * PER_SECOND),
        busy: series(&|at| at.busy),
        idle: series(&Reading::idle),
        starting: series(&|at| at.starting),
        queue: series(&|at| at.queued),
        memory_bytes: series(&|at| at.memory(trial.contender.workers.memory)),
    }
}
