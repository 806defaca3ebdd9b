//! The main table, and the one for request classes.

use poolsim_model::results::{ClassRow, Metrics, Theory};

use super::table::Table;
use crate::entry::{Entry, display_name};
use crate::quantity::{Quantity, figure, lost};

/// A line of the main table: an entry's own figures, or the exact ones that go under them.
struct Line<'a> {
    entry: &'a Entry<'a>,
    exact: Option<&'a Theory>,
}

/// The share lost comes first, so that a narrow screen never shows latency without it.
pub fn main(entries: &[Entry<'_>]) -> Table {
    let mut lines = Vec::new();
    for entry in entries {
        lines.push(Line { entry, exact: None });
        lines.extend(entry.row.theory.iter().map(|theory| Line { entry, exact: Some(theory) }));
    }
    let has_peaks = |line: &Line<'_>| {
        let workers = |metric| figure(&line.entry.row.metrics, metric);
        workers("workers_mean") != workers("workers_peak")
    };
    let workers = if lines.iter().any(has_peaks) { "workers\nmean" } else { "workers" };
    Table::build("Latency and cost", &lines)
        .name("strategy", |line| match line.exact {
            Some(theory) => format!("└ exact {}", display_name(&theory.model)),
            None => line.entry.label(),
        })
        .share_lost("lost", |line| match line.exact {
            Some(theory) => {
                Some(Quantity::Share.format(theory.metrics.get("lost_share").map_or(0.0, |it| *it)))
            }
            None => Some(lost(&line.entry.row.counts)),
        })
        .figures("latency\nmean", |line| line.cell("latency_mean_s"))
        .figures("95%\ninterval", |line| match line.exact {
            Some(_) => Some(String::new()),
            None => margin(&line.entry.row.metrics, "latency_mean_s"),
        })
        .figures("p50", |line| line.cell("latency_p50_s"))
        .figures("p99", |line| line.cell("latency_p99_s"))
        .figures("throughput", |line| line.cell("throughput_per_s"))
        .figures(workers, |line| line.cell("workers_mean"))
        .if_any(has_peaks, |table| table.figures("peak", |line| line.cell("workers_peak")))
        .if_any(
            |line| line.entry.has("memory_mean_bytes"),
            |table| table.figures("memory\nmean", |line| line.cell("memory_mean_bytes")),
        )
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
    Some(format!("±{}", Quantity::of(metric).format(margin)))
}

impl Line<'_> {
    fn cell(&self, metric: &str) -> Option<String> {
        let Some(theory) = self.exact else { return figure(&self.entry.row.metrics, metric) };
        let exact = theory.metrics.get(metric).map(|&value| Quantity::of(metric).format(value));
        Some(exact.unwrap_or_default())
    }
}
