//! The main table, and the one for request classes.

use poolsim_model::results::{ClassRow, Latencies, Metrics, Row, Theory};

use super::table::Table;
use crate::entry::{Entry, display_name};
use crate::quantity::{Quantity, figure, lost};

/// A longest latency of over this many times p99 tells another story than p99 does.
pub const OUTLIER: f64 = 5.0;

/// A line of the main table: an entry's own figures, or those that they can be checked against.
struct Line<'a> {
    entry: &'a Entry<'a>,
    source: Source<'a>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Own,
    Exact(&'a Theory),
    Logged(&'a Latencies),
}

/// The share lost comes first, so that a narrow screen never shows latency without it.
pub fn main(entries: &[Entry<'_>]) -> Table {
    let mut lines = Vec::new();
    for entry in entries {
        let exact = entry.row.theory.iter().map(Source::Exact);
        let logged = entry.rows().find_map(|row| row.logged.as_ref()).map(Source::Logged);
        let sources = [Source::Own].into_iter().chain(exact).chain(logged);
        lines.extend(sources.map(|source| Line { entry, source }));
    }
    let workers = if entries.iter().any(varies_in_size) { "workers\nmean" } else { "workers" };
    Table::build("Latency and cost", &lines)
        .name("strategy", |line| match line.source {
            Source::Own => line.entry.label(),
            Source::Exact(theory) => format!("└ exact {}", display_name(&theory.model)),
            Source::Logged(_) => "└ logged".to_owned(),
        })
        .share_lost("lost", |line| match line.source {
            Source::Own => Some(lost(&line.entry.row.counts)),
            Source::Exact(theory) => {
                Some(Quantity::Share.format(theory.metrics.get("lost_share").map_or(0.0, |it| *it)))
            }
            Source::Logged(_) => Some(String::new()),
        })
        .figures("latency\nmean", |line| line.cell("latency_mean_s"))
        .figures("95%\ninterval", |line| line.interval("latency_mean_s"))
        .figures("p50", |line| line.cell("latency_p50_s"))
        .figures("p99", |line| line.cell("latency_p99_s"))
        .figures("95%\ninterval", |line| line.interval("latency_p99_s"))
        .if_any(
            |line| has_outliers(line.entry.row),
            |table| table.figures("longest", |line| line.cell("latency_max_s")),
        )
        .figures("throughput", |line| line.cell("throughput_per_s"))
        .figures(workers, |line| line.cell("workers_mean"))
        .if_any(
            |line| line.entry.row.overloaded,
            |table| {
                table.note("An overloaded row has no steady state: its figures depend on the run's length.")
            },
        )
        .if_any(
            |line| line.entry.row.counts.lost_share() > 0.0,
            |table| {
                table.note("Latency covers completed requests only: read it with the share lost.")
            },
        )
        .finish()
}

/// Whether the longest latency is far beyond p99.
pub fn has_outliers(row: &Row) -> bool {
    let both = row.value("latency_max_s").zip(row.value("latency_p99_s"));
    both.is_some_and(|(longest, p99)| longest > OUTLIER * p99)
}

/// Whether the pool's peak reads differently from its mean.
pub fn varies_in_size(entry: &Entry<'_>) -> bool {
    figure(&entry.row.metrics, "workers_mean") != figure(&entry.row.metrics, "workers_peak")
}

pub fn classes(entries: &[Entry<'_>]) -> Table {
    type Line<'a> = (&'a Entry<'a>, &'a ClassRow);
    let lines: Vec<Line<'_>> = entries
        .iter()
        .flat_map(|entry| entry.row.classes.iter().map(move |class| (entry, class)))
        .collect();
    let metric = |metric: &'static str| move |(_, class): &Line<'_>| figure(&class.metrics, metric);
    Table::build("Request classes", &lines)
        .name("strategy", |(entry, _)| entry.label())
        .name("class", |(_, class)| display_name(&class.class))
        .share_lost("lost", |(_, class)| Some(lost(&class.counts)))
        .figures("share of\nrequests", |(entry, class)| {
            let all = entry.row.counts.arrived.max(1);
            Some(Quantity::Share.format(class.counts.arrived as f64 / all as f64))
        })
        .figures("latency\nmean", metric("latency_mean_s"))
        .figures("95%\ninterval", |(_, class)| margin(&class.metrics, "latency_mean_s"))
        .figures("p50", metric("latency_p50_s"))
        .figures("p99", metric("latency_p99_s"))
        .figures("wait\nmean", metric("wait_mean_s"))
        .finish()
}

/// The longer arm of a metric's confidence interval: `±2.30 ms`.
pub fn margin(metrics: &Metrics, metric: &str) -> Option<String> {
    let estimate = metrics.get(metric)?;
    let margin = (estimate.ci_high? - estimate.value?).max(estimate.value? - estimate.ci_low?);
    // Replications that agree can still differ by the rounding of their sums.
    let margin = if margin > 1e-9 * estimate.value?.abs() { margin } else { 0.0 };
    // A figure that is never negative cannot reach as far down.
    let sign = if estimate.ci_low? >= 0.0 && margin > estimate.value? { '+' } else { '±' };
    Some(format!("{sign}{}", Quantity::of(metric).format(margin)))
}

impl Line<'_> {
    fn cell(&self, metric: &str) -> Option<String> {
        let value = match (self.source, metric) {
            (Source::Own, _) => return figure(&self.entry.row.metrics, metric),
            (Source::Exact(theory), _) => theory.metrics.get(metric).copied(),
            (Source::Logged(log), "latency_mean_s") => Some(log.latency_mean_s),
            (Source::Logged(log), "latency_p50_s") => Some(log.latency_p50_s),
            (Source::Logged(log), "latency_p99_s") => Some(log.latency_p99_s),
            (Source::Logged(_), _) => None,
        };
        Some(value.map(|value| Quantity::of(metric).format(value)).unwrap_or_default())
    }

    fn interval(&self, metric: &str) -> Option<String> {
        match self.source {
            Source::Own => margin(&self.entry.row.metrics, metric),
            _ => Some(String::new()),
        }
    }
}
