//! The figures of each stage of a layout, and its bottleneck.

use super::figures::Figures;
use super::intervals;
use crate::layout::{GroupRecord, Sample};
use crate::recorder::Record;
use crate::results::{StageRow, StageTimeline};
use crate::time::SECOND;

/// One stage over one or more replications.
#[derive(Clone)]
pub(super) struct StageSummary {
    name: String,
    figures: Vec<Figures>,
    /// For each replication, how near the stage is to doing all it can, from 0 to 1.
    strains: Vec<f64>,
    /// Empty unless replication 0 is among them.
    timeline: StageTimeline,
}

impl StageSummary {
    pub fn of(stage: &GroupRecord, record: &Record, has_timeline: bool) -> Self {
        let [open, close] = &stage.window;
        let span = record.window[1].time.saturating_sub(record.window[0].time) as f64;
        let over = |total: fn(&Sample) -> f64, whole: f64| {
            (whole > 0.0).then(|| ((total(close) - total(open)) / whole).max(0.0))
        };
        let share = |total| over(total, close.workers - open.workers);
        let (blocked, queue_mean) = (share(|at| at.blocked), over(|at| at.queued, span));
        let figures = vec![
            ("workers_mean", over(|at| at.workers, span)),
            ("busy_share", share(|at| at.busy)),
            ("starved_share", share(Sample::starved)),
            ("blocked_share", blocked),
            ("starting_share", share(|at| at.starting)),
            ("queue_mean", queue_mean),
            ("queue_peak", Some(stage.queue_peak as f64)),
            ("batch_mean", over(|at| at.messages as f64, (close.turns - open.turns) as f64)),
            ("throughput_per_s", over(|at| at.messages as f64, span / SECOND as f64)),
            ("dropped", over(|at| at.dropped as f64, 1.0)),
            ("wakeups", over(|at| at.wakeups as f64, 1.0)),
            ("useless_wakeups", over(|at| at.useless_wakeups as f64, 1.0)),
        ];
        // A pool that can grow without a set limit is strained only as far as its queue fills.
        let most = stage.group.max_workers.map_or(f64::INFINITY, |most| most as f64);
        let backed_up = queue_mean.unwrap_or(0.0) / stage.group.capacity;
        let strain = f64::max(
            over(|at| at.busy, span).unwrap_or(0.0) / most,
            backed_up * (1.0 - blocked.unwrap_or(0.0) - share(Sample::starved).unwrap_or(0.0)),
        );
        let series = |total: fn(&Sample) -> f64| {
            let steps = stage.samples.array_windows().zip(record.readings.array_windows());
            let mean =
                |([from, to], [start, end]): (&[Sample; 2], &[crate::recorder::Reading; 2])| {
                    ((total(to) - total(from)) / (end.time - start.time).max(1) as f64).max(0.0)
                        as f32
                };
            steps.filter(|_| has_timeline).map(mean).collect()
        };
        Self {
            name: stage.group.name.clone(),
            figures: vec![figures],
            strains: vec![if stage.group.does_work { strain } else { 0.0 }],
            timeline: StageTimeline {
                busy: series(|at| at.busy),
                blocked: series(|at| at.blocked),
                starved: series(Sample::starved),
                starting: series(|at| at.starting),
                queue: series(|at| at.queued),
            },
        }
    }

    pub fn merge(&mut self, later: Self) {
        self.figures.extend(later.figures);
        self.strains.extend(later.strains);
    }

    pub fn row(&self) -> StageRow {
        let metric = |(place, &(name, _)): (usize, &(&str, _))| {
            let values: Vec<f64> = self.figures.iter().filter_map(|own| own[place].1).collect();
            (name.to_owned(), intervals::of_figure(name, &values))
        };
        StageRow {
            stage: self.name.clone(),
            metrics: self.figures[0].iter().enumerate().map(metric).collect(),
            timeline: self.timeline.clone(),
        }
    }
}

/// The stage that is nearest to its limit, if any does work. Of equals, the last: those before it
/// may only seem so for being held up by it.
pub(super) fn bottleneck(stages: &[StageSummary]) -> Option<String> {
    let strain = |stage: &StageSummary| stage.strains.iter().sum::<f64>();
    let working = stages.iter().filter(|stage| strain(stage) > 0.0);
    working.max_by(|a, b| strain(a).total_cmp(&strain(b))).map(|stage| stage.name.clone())
}
