//! From the records of replications to a row of results.

mod diagnosis;
mod differences;
mod figures;
mod intervals;
mod measure;
mod mser;
mod stages;
mod stalls;
mod tails;
mod warnings;

pub use differences::differences;
pub use measure::Measure;
pub use mser::mser5;

use self::diagnosis::Delays;
use self::figures::{Figures, Pooled};
use self::stages::StageSummary;
use crate::core::Stop;
use crate::layout::GroupRecord;
use crate::recorder::Record;
use crate::replay::Recording;
use crate::results::{Backend, ClassRow, Counts, Resource, Row, ServerRow, Timeline};
use crate::theory;
use crate::time::seconds;
use crate::trial::Trial;

/// The figures of one or more replications of a trial.
#[derive(Clone)]
pub struct Summary {
    all: Pooled,
    classes: Vec<Pooled>,
    /// For each replication, the figures that are averaged over replications.
    figures: Vec<Figures>,
    delays: Vec<Delays>,
    stages: Vec<StageSummary>,
    /// For each replication of a job server.
    servers: Vec<ServerRow>,
    /// How many replications ended with a backlog that was still growing.
    growing: usize,
    stop: Option<Stop>,
    /// Empty unless replication 0 is among them.
    timeline: Timeline,
    /// Of the first replication, if its trial asked for it.
    pub(crate) replay: Option<Box<Recording>>,
}

impl Summary {
    pub(crate) fn of(
        trial: &Trial<'_>,
        replication: u32,
        record: Record,
        groups: &[GroupRecord],
        stop: Option<Stop>,
    ) -> Self {
        Self {
            figures: vec![figures::averaged(trial, replication, &record)],
            delays: vec![Delays::of(trial, &record)],
            stages: groups
                .iter()
                .map(|it| StageSummary::of(it, &record, replication == 0))
                .collect(),
            servers: Vec::new(),
            replay: None,
            growing: usize::from(diagnosis::keeps_growing(trial, &record)),
            timeline: if replication == 0 {
                figures::timeline(trial, &record)
            } else {
                Timeline::default()
            },
            stop,
            all: Pooled::of(trial, record.all),
            classes: record.classes.into_iter().map(|it| Pooled::of(trial, it)).collect(),
        }
    }

    /// Adds replications that come after this one's. However they are grouped, the row is the same.
    #[must_use]
    pub fn followed_by(mut self, later: Self) -> Self {
        self.all.merge(later.all);
        self.classes.iter_mut().zip(later.classes).for_each(|(ours, theirs)| ours.merge(theirs));
        self.figures.extend(later.figures);
        self.delays.extend(later.delays);
        self.stages.iter_mut().zip(later.stages).for_each(|(ours, theirs)| ours.merge(theirs));
        self.servers.extend(later.servers);
        self.growing += later.growing;
        if self.is_valid() {
            self.stop = later.stop.or(self.stop);
        }
        self
    }

    /// Adds a figure of the driver's own to the latest replication.
    pub fn add_figure(&mut self, name: &'static str, value: Option<f64>) {
        if let Some(latest) = self.figures.last_mut() {
            latest.push((name, value));
        }
    }

    pub(crate) fn set_server(&mut self, server: ServerRow) {
        self.servers = vec![server];
    }

    /// The recording of the first replication, if its trial asked for one.
    pub fn into_replay(self) -> Option<Recording> {
        self.replay.map(|recording| *recording)
    }

    /// Why the first replication to be cut short was.
    pub fn stop(&self) -> Option<&Stop> {
        self.stop.as_ref()
    }

    /// Whether no replication was cut short.
    pub fn is_valid(&self) -> bool {
        matches!(self.stop, None | Some(Stop::Commanded))
    }

    /// Whether the backlog grows without bound.
    pub fn is_overloaded(&self, trial: &Trial<'_>) -> bool {
        warnings::overload(trial, self).is_some()
    }

    /// The course of replication 0. Empty unless that is among them.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// The ledger, summed over replications.
    pub fn counts(&self) -> Counts {
        self.all.counts()
    }

    /// One metric for each replication.
    pub fn series(&self, metric: &str) -> Vec<Option<f64>> {
        self.all.series(metric).unwrap_or_else(|| {
            let value = |figures: &Figures| figures.iter().find(|figure| figure.0 == metric)?.1;
            self.figures.iter().map(value).collect()
        })
    }

    /// The row of results.
    pub fn row(&self, trial: &Trial<'_>, backend: Backend) -> Row {
        let mut metrics = self.all.metrics();
        for &(name, _) in &self.figures[0] {
            let values: Vec<f64> = self.series(name).into_iter().flatten().collect();
            metrics.insert(name.to_owned(), intervals::of_figure(name, &values));
        }
        // A mean over only the replications that recovered would flatter a pool that often does not.
        if metrics
            .get("recovered_share")
            .and_then(|share| share.value)
            .is_some_and(|share| share < 1.0)
        {
            metrics.insert("recovery_s".to_owned(), Default::default());
        }
        let counts = self.counts();
        let overload = warnings::overload(trial, self);
        let memory = warnings::memory(trial, backend, &counts, &metrics);
        let stages = Vec::from_iter(self.stages.iter().map(StageSummary::row));
        let waits = diagnosis::waits_matter(trial, &metrics, &stages);
        let limited_by = Delays::main_cause(trial, &self.delays, &counts, &metrics, waits);
        let is_queueing = overload.is_none() && waits;
        let duration_needed_s = trial.duration_needed().filter(|_| is_queueing && self.is_valid());
        let class_row = |(class, pooled): (&crate::workload::Class, &Pooled)| ClassRow {
            class: class.name.clone(),
            counts: pooled.counts(),
            metrics: pooled.metrics(),
        };
        Row {
            strategy: trial.contender.name.clone(),
            settings: trial.contender.settings.clone(),
            backend,
            worker_kind: trial.kind,
            point: Default::default(),
            replications: self.figures.len() as u32,
            warmup_s: trial.scenario.finds_warmup.then(|| seconds(trial.scenario.warmup)),
            valid: self.is_valid(),
            overloaded: overload.is_some(),
            ended_early: self.stop == Some(Stop::Commanded),
            over_memory: memory.is_some(),
            batch: trial.scenario.workload.is_batch(),
            duration_needed_s,
            few_bursts: warnings::has_few_bursts(trial, self),
            limited_by: limited_by.or(memory.as_ref().map(|_| Resource::Memory)),
            warnings: (overload.into_iter().chain(duration_needed_s.map(warnings::unsettled)))
                .chain(warnings::others(trial, self))
                .chain(memory.or_else(|| warnings::time_limit(trial, &counts)))
                .collect(),
            counts,
            metrics,
            theory: theory::exact(trial),
            logged: None,
            checks: Vec::new(),
            classes: trial
                .scenario
                .workload
                .classes
                .iter()
                .zip(&self.classes)
                .map(class_row)
                .collect(),
            failure: match &self.stop {
                Some(Stop::Failure(reason)) => Some(reason.clone()),
                _ => None,
            },
            bottleneck: stages::bottleneck(&self.stages),
            stages,
            job_server: ServerRow::of_all(&self.servers),
            latency_curve: self.all.latency_curve(),
            timeline: self.timeline.clone(),
            replay: self.replay.as_deref().cloned(),
        }
    }
}
