//! The rows of results as tables and charts present them: named, and paired with their simulation.

use std::collections::HashMap;

use indexmap::IndexSet;
use poolsim_model::Results;
use poolsim_model::results::{Backend, Row};
use poolsim_model::scenario::WorkerKind;

use crate::quantity::{gap, lost};
use crate::text::{plain, shortened};

/// Longer names lose their middle.
const LONGEST_NAME: usize = 80;

/// A row that is compared with the others.
#[derive(Clone)]
pub struct Entry<'a> {
    pub row: &'a Row,
    /// For a measured row, the simulation of the same requests.
    pub simulated: Option<&'a Row>,
    /// The strategy's place among the strategies, which decides its colour.
    pub strategy: usize,
    /// Safe to show. Includes the worker kind and the back end where they tell entries apart.
    pub name: String,
}

/// Every row, except that a simulated row belongs to the measured one that follows it.
pub fn entries(results: &Results) -> Vec<Entry<'_>> {
    let mut strategies = IndexSet::new();
    let mut entries: Vec<Entry<'_>> = Vec::new();
    for row in &results.results {
        let name = match point(row) {
            point if point.is_empty() => display_name(&row.strategy),
            point => display_name(&format!("{} {point}", row.strategy)),
        };
        let (strategy, _) = strategies.insert_full((&row.strategy, point(row)));
        let simulation = entries.pop_if(|last| {
            (last.strategy, last.row.worker_kind) == (strategy, row.worker_kind)
                && (last.row.backend, row.backend) == (Backend::Sim, Backend::Real)
        });
        entries.push(Entry { row, simulated: simulation.map(|entry| entry.row), strategy, name });
    }
    let has_both_kinds = has_both_kinds(&entries);
    let has_both_backends = entries.windows(2).any(|two| two[0].row.backend != two[1].row.backend);
    for entry in &mut entries {
        if has_both_kinds {
            entry.name = format!("{}, {}", entry.name, entry.row.worker_kind.name());
        }
        if has_both_backends {
            entry.name = format!("{}, {}", entry.name, method(entry.row.backend));
        }
    }
    entries
}

impl<'a> Entry<'a> {
    /// The simulated row, if there is one, then the entry's own.
    pub fn rows(&self) -> impl Iterator<Item = &'a Row> + use<'a> {
        self.simulated.into_iter().chain([self.row])
    }

    /// How far a measured metric lies from the simulated one, unless the real run was cut short.
    pub fn gap(&self, metric: &str) -> Option<String> {
        let (simulated, counts) = (self.simulated?, self.row.counts);
        let is_whole = (self.row.valid && self.row.job_server.is_none())
            || (counts.unfinished == 0 && counts.arrived == simulated.counts.arrived);
        gap(simulated.value(metric), self.row.value(metric)).filter(|_| is_whole)
    }

    /// Whether a metric is above 0.
    pub fn has(&self, metric: &str) -> bool {
        self.row.value(metric).is_some_and(|value| value > 0.0)
    }

    /// The confidence interval of a metric.
    pub fn interval(&self, metric: &str) -> Option<(f64, f64)> {
        let estimate = self.row.metrics.get(metric)?;
        estimate.ci_low.zip(estimate.ci_high)
    }

    /// The name, with any reason not to take the figures at face value.
    pub fn label(&self) -> String {
        match flags(self.row).join(", ") {
            flags if flags.is_empty() => self.name.clone(),
            flags => format!("{} ({flags})", self.name),
        }
    }
}

impl AsRef<Row> for Entry<'_> {
    fn as_ref(&self) -> &Row {
        self.row
    }
}

/// Whether some strategy ran on threads and on processes.
pub fn has_both_kinds(entries: &[Entry<'_>]) -> bool {
    let mut kinds = HashMap::new();
    entries.iter().any(|entry| {
        let kind = entry.row.worker_kind;
        *kinds.entry(entry.strategy).or_insert(kind) != kind
    })
}

/// What a chart says under a strategy's name: `12.3% lost, overloaded`.
pub fn status(row: &Row) -> String {
    [&[format!("{} lost", lost(&row.counts)).as_str()][..], &flags(row)].concat().join(", ")
}

/// A strategy's or a class's name, safe to show.
pub fn display_name(name: &str) -> String {
    shortened(&plain(name), LONGEST_NAME)
}

/// The keys that a sweep varied, as `key=value` with spaces between.
pub fn point(row: &Row) -> String {
    poolsim_model::sweep::describe(&row.point)
}

/// The name and the metric of what a pool costs: its memory, or its workers if none has any.
pub fn cost<'a>(mut entries: impl Iterator<Item = &'a Entry<'a>>) -> (&'static str, &'static str) {
    match entries.any(|entry| entry.has("memory_mean_bytes")) {
        true => ("Mean memory", "memory_mean_bytes"),
        false => ("Mean workers", "workers_mean"),
    }
}

/// The mean over the row's replications of one of its counts.
pub fn per_run(row: &Row, count: u64) -> f64 {
    count as f64 / f64::from(row.replications.max(1))
}

/// A back end, for people.
pub fn method(backend: Backend) -> &'static str {
    match backend {
        Backend::Sim => "simulated",
        Backend::Real => "measured",
    }
}

/// A worker kind, for people.
pub fn workers(kind: WorkerKind) -> &'static str {
    match kind {
        WorkerKind::Thread => "threads",
        WorkerKind::Process => "processes",
    }
}

fn flags(row: &Row) -> Vec<&'static str> {
    [
        row.overloaded.then_some("overloaded"),
        row.over_memory.then_some("over memory"),
        row.duration_needed_s.map(|_| "not settled"),
        row.ended_early.then_some("ended early"),
        (!row.valid).then_some("invalid"),
    ]
    .into_iter()
    .flatten()
    .collect()
}
