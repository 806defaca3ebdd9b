//! What `poolsim ctl` says of a running job server.

use poolsim_model::job_server::{ProcessStatus, Spins, State, Status};
use poolsim_model::units::{format_count, format_counted};

use super::{Report, Table, stages};
use crate::text::{plain, shortened};

/// More open jobs than this are only counted.
const MOST_JOBS: usize = 10;
/// In characters. `--format json` has the whole.
const LONGEST_DATA: usize = 400;

impl Report {
    pub fn of_status(name: &str, status: &Status) -> Self {
        let state = serde_json::json!(status.state);
        let title = format!("{}: {}", plain(name), state.as_str().unwrap_or_default());
        if status.state == State::Starting {
            return Self {
                title,
                finding: Vec::new(),
                intro: Vec::new(),
                tables: Vec::new(),
                remarks: Vec::new(),
            };
        }
        let Status {
            rolled_up, failed, jobs_opened, jobs_closed, restarts, retries, stalls, ..
        } = *status;
        let data = |value: &serde_json::Value| shortened(&plain(&value.to_string()), LONGEST_DATA);
        let mut intro = vec![
            format!(
                "Tasks: {} rolled up, {} failed.",
                format_count(rolled_up),
                format_count(failed)
            ),
            format!(
                "Jobs: {} open, {} closed.",
                jobs_opened.saturating_sub(jobs_closed),
                format_count(jobs_closed)
            ),
            format!(
                "Processes: {} allowed of {}. {}",
                status.allowed_processes,
                status.processes.len(),
                habits(status.spins)
            ),
            format!(
                "Held up by {} and {} at max_jobs: {}.",
                format_counted(stalls.failed_distributions, "failed distribution"),
                format_counted(stalls.job_waits, "wait"),
                stages::diagnosis(&stalls)
            ),
            format!("Server data: {}", data(&status.server)),
        ];
        if restarts > 0 {
            let restarts = format_counted(restarts, "worker");
            intro.insert(
                3,
                format!(
                    "Crashes: {restarts} replaced, {} tried again.",
                    format_counted(retries, "task")
                ),
            );
        }
        let numbered: Vec<(usize, &ProcessStatus)> = status.processes.iter().enumerate().collect();
        let count = |of: fn(&ProcessStatus) -> u64| {
            move |line: &(usize, &ProcessStatus)| Some(format_count(of(line.1)))
        };
        let slots = Table::build("Slots", &numbered)
            .name("worker", |line| line.0.to_string())
            .figures("pid", |line| line.1.pid.map(|pid| pid.to_string()))
            .figures("new", count(|it| it.new))
            .figures("done", count(|it| it.done))
            .figures("empty", count(|it| it.empty))
            .figures("tasks so far", count(|it| it.tasks));
        let jobs = status
            .jobs
            .iter()
            .take(MOST_JOBS)
            .map(|job| format!("{}: {}", job.number, data(&job.data)));
        let errors = status.errors.iter().map(|error| plain(error).into_owned());
        let mut remarks: Vec<(_, Vec<String>)> =
            vec![("Open jobs", jobs.collect()), ("Latest errors", errors.collect())];
        remarks.retain(|(_, sentences)| !sentences.is_empty());
        Self { title, finding: Vec::new(), intro, tables: vec![slots.finish()], remarks }
    }
}

fn habits(spins: Spins) -> String {
    let roles = [
        (spins.distributor, "the distributor"),
        (spins.workers, "the workers"),
        (spins.rollup, "the rollup"),
    ];
    let spinning: Vec<&str> =
        roles.into_iter().filter_map(|(spins, role)| spins.then_some(role)).collect();
    match spinning.len() {
        0 => "Sleep is on.".to_owned(),
        3 => "Sleep is off.".to_owned(),
        _ => format!("Sleep is off for {}.", spinning.join(" and ")),
    }
}
