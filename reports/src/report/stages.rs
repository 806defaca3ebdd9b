//! Tables on the stages of a pipeline and the roles of a job server.

use poolsim_model::job_server::Stalls;
use poolsim_model::results::{Row, ServerRow, StageRow};

use super::table::Table;
use crate::entry::{Entry, display_name, method, per_run};
use crate::quantity::Quantity::{Number, Share};
use crate::quantity::figure;

/// More of a job server's processes than this are shown in groups.
const MOST_PROCESSES: usize = 16;

/// A table of stages for each entry that has any, then those on job servers.
pub fn tables(entries: &[Entry<'_>]) -> Vec<Table> {
    let mut tables: Vec<Table> = entries.iter().map(stages).collect();
    tables.extend([servers(entries), processes(entries)]);
    tables
}

fn stages(entry: &Entry<'_>) -> Table {
    let value = |stage: &StageRow, metric: &str| stage.metrics.get(metric).and_then(|it| it.value);
    let above = |metric: &'static str, least: f64| {
        move |stage: &StageRow| value(stage, metric) > Some(least)
    };
    let cell = |metric: &'static str| move |stage: &StageRow| figure(&stage.metrics, metric);
    let count = |metric: &'static str| {
        move |stage: &StageRow| Some(Number.format(value(stage, metric)?.round()))
    };
    let mut table = Table::build(format!("Stages of {}", entry.label()), &entry.row.stages)
        .name("stage", |stage| display_name(&stage.stage))
        .figures("workers", cell("workers_mean"))
        .figures("busy", cell("busy_share"))
        .figures("starved", cell("starved_share"))
        .figures("blocked", cell("blocked_share"))
        .if_any(above("starting_share", 0.0), |it| it.figures("starting", cell("starting_share")))
        .figures("queue\nmean", cell("queue_mean"))
        .figures("queue\npeak", count("queue_peak"))
        .if_any(above("batch_mean", 1.0), |it| it.figures("batch\nmean", cell("batch_mean")))
        .if_any(above("dropped", 0.0), |it| it.figures("dropped", count("dropped")))
        .figures("wake-ups", count("wakeups"))
        .figures("useless\nwake-ups", count("useless_wakeups"));
    let verdict = |row: &Row| {
        let stage =
            row.stages.iter().find(|stage| Some(&stage.stage) == row.bottleneck.as_ref())?;
        let (name, busy) = (display_name(&stage.stage), value(stage, "busy_share")?);
        let spare = if busy < 0.5 { "only " } else { "" };
        Some(format!("{name}, busy {spare}{} of the time", Share.format(busy)))
    };
    if let Some(own) = verdict(entry.row) {
        let simulated = entry.simulated.and_then(verdict).map(|it| format!(" Simulated: {it}."));
        table = table.note(format!("Bottleneck: {own}.{}", simulated.unwrap_or_default()));
    }
    table.finish()
}

/// Each row of a job server, with its name.
fn server_rows<'a>(entries: &[Entry<'a>]) -> Vec<(String, &'a Row, &'a ServerRow)> {
    let of_entry = |entry: &Entry<'a>| {
        let name = |row: &Row| match entry.simulated {
            Some(_) => format!("{}, {}", entry.name, method(row.backend)),
            None => entry.name.clone(),
        };
        Vec::from_iter(
            entry.rows().filter_map(|row| Some((name(row), row, row.job_server.as_ref()?))),
        )
    };
    entries.iter().flat_map(of_entry).collect()
}

fn servers(entries: &[Entry<'_>]) -> Table {
    type Line<'a> = (String, &'a Row, &'a ServerRow);
    let each_run = |count: fn(&Line<'_>) -> u64| {
        move |line: &Line<'_>| Some(Number.format(per_run(line.1, count(line)).round()))
    };
    let lines = server_rows(entries);
    Table::build("Job server", &lines)
        .name("strategy", |line| line.0.clone())
        .figures("failed\ndistributions", each_run(|line| line.2.stalls.failed_distributions))
        .if_any(
            |line| line.2.stalls.job_waits > 0,
            |it| it.figures("waits at\nmax_jobs", each_run(|line| line.2.stalls.job_waits)),
        )
        .if_any(
            |line| line.1.counts.killed > 0,
            |it| {
                it.figures("crashes", each_run(|line| line.1.counts.killed))
                    .figures("retries", each_run(|line| line.2.retries))
            },
        )
        .words("diagnosis", |line| Some(diagnosis(&line.2.stalls)))
        .finish()
}

/// What the slots showed when the distributor was held up.
pub fn diagnosis(stalls: &Stalls) -> String {
    match (stalls.diagnosis(), stalls.done_share()) {
        (Some(found), Some(done)) if done > 0.5 => {
            format!("{} (slots {} done)", found.label(), Share.format(done))
        }
        (Some(found), Some(done)) => {
            format!("{} (slots {} new)", found.label(), Share.format(1.0 - done))
        }
        (Some(found), None) => found.label().to_owned(),
        (None, _) => "the distributor was never held up".to_owned(),
    }
}

fn processes(entries: &[Entry<'_>]) -> Table {
    let lines = server_rows(entries);
    let most = lines.iter().map(|line| line.2.busy_shares.len()).max().unwrap_or(0);
    let stride = most.div_ceil(MOST_PROCESSES).max(1);
    let mut table = Table::build("Time that each worker process is busy", &lines)
        .name("strategy", |line| line.0.clone());
    for first in (0..most).step_by(stride) {
        let last = (first + stride).min(most) - 1;
        let header = if first == last { first.to_string() } else { format!("{first}-{last}") };
        table = table.figures(&header, |(_, _, server)| {
            let shares = server.busy_shares.chunks(stride).nth(first / stride)?;
            Some(Share.format(shares.iter().sum::<f64>() / shares.len() as f64))
        });
    }
    table.finish()
}
