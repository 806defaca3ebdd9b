//! Tables on why the strategies did as they did.

use poolsim_model::results::Row;

use super::latency::{margin, varies_in_size};
use super::table::Table;
use crate::bounds::{self, BOUNDS};
use crate::entry::{Entry, per_run};
use crate::quantity::{Quantity, figure};

/// What held each strategy back, and how it came through a burst.
pub fn limits(entries: &[Entry<'_>]) -> Table {
    Table::of_entries("Limits", entries)
        .words("limited by", |entry| {
            Some(entry.row.limited_by.map_or("nothing", |resource| resource.label()).to_owned())
        })
        .nonzero("had to\nwait", "queued_share")
        .nonzero("wait\nmean", "wait_mean_s")
        .nonzero("wait\np99", "wait_p99_s")
        .nonzero("queue\npeak", "queue_peak")
        .figures("recovery\nfrom burst", |entry| recovery(entry.row))
        .finish()
}

/// Empty for pools of one size that use neither processors nor memory.
pub fn resources(entries: &[Entry<'_>]) -> Table {
    let created = |entry: &Entry<'_>| {
        let each_run = per_run(entry.row, entry.row.counts.spawned);
        Some(Quantity::Number.format(each_run))
    };
    Table::of_entries("Resources", entries)
        .if_any(varies_in_size, |it| it.metric("workers\npeak", "workers_peak"))
        .if_any(|entry| entry.row.counts.spawned > 0, |it| it.figures("workers\ncreated", created))
        .nonzero("CPU\nin use", "cpu_utilization")
        .nonzero("memory\nmean", "memory_mean_bytes")
        .nonzero("memory\npeak", "memory_peak_bytes")
        .finish()
}

/// Empty unless clients retry or time out.
pub fn clients(entries: &[Entry<'_>]) -> Table {
    let is_impatient = |entry: &Entry<'_>| {
        entry.row.counts.timed_out > 0
            || entry.row.value("attempts_mean").is_some_and(|attempts| attempts > 1.0)
    };
    Table::of_entries("Timeouts and retries", entries)
        .if_any(is_impatient, |table| {
            table
                .metric("useful\nthroughput", "throughput_per_s")
                .metric("attempts", "attempts_per_s")
                .metric("attempts\nper request", "attempts_mean")
                .lost()
                .metric("wasted\nwork", "wasted_work_s")
                .metric("share of\nall work", "wasted_share")
        })
        .finish()
}

/// Empty unless the requests are a batch job.
pub fn makespan(entries: &[Entry<'_>]) -> Table {
    let jobs = Vec::from_iter(entries.iter().filter(|entry| entry.row.is_batch()).cloned());
    let is_mean = jobs.iter().any(|entry| entry.row.replications > 1);
    let has_bounds = jobs.iter().any(|entry| bounds::matter(entry.row));
    let title = if has_bounds { "Makespan and its lower bounds" } else { "Makespan" };
    let table = Table::of_entries(title, &jobs)
        .metric(if is_mean { "makespan\nmean" } else { "makespan" }, "makespan_s")
        .figures("95%\ninterval", |entry| margin(&entry.row.metrics, "makespan_s"))
        .lost()
        .figures("over highest\nbound", |entry| bounds::ratio(entry.row))
        .if_any(
            |entry| has_bounds && entry.row.counts.lost_share() > 0.0,
            |table| table.note("The bounds hold only for a run that completes every task."),
        );
    BOUNDS
        .iter()
        .fold(table, |it, (name, metric)| it.nonzero(&format!("{name}\nbound"), metric))
        .finish()
}

fn recovery(row: &Row) -> Option<String> {
    match row.value("recovered_share")? {
        ..=0.0 => Some("never".to_owned()),
        share @ ..1.0 => Some(format!("only in {} of runs", Quantity::Share.format(share))),
        _ => figure(&row.metrics, "recovery_s"),
    }
}
