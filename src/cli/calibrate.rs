//! `poolsim calibrate`.

use std::path::PathBuf;

use poolsim::Calibration;
use poolsim_model::calibration::{QueueTimes, WorkerCosts};
use poolsim_model::units::format_seconds;

use super::arguments::TableOrJson;
use super::failure::{Failure, Outcome};
use super::{files, print, say};

pub fn calibrate(out: Option<PathBuf>, format: TableOrJson) -> Outcome<()> {
    let path = match out {
        Some(folder) if folder.is_dir() => Some(folder.join("calibration.json")),
        None if format == TableOrJson::Table => Some("calibration.json".into()),
        file => file,
    };
    let _lock = path.as_deref().map(|path| files::reserve(path, "--out")).transpose()?;
    path.as_deref().filter(|path| !path.exists()).map(files::check_writable).transpose()?;
    let calibration = poolsim::calibrate()?;
    let json =
        serde_json::to_string_pretty(&calibration).map_err(Failure::of("write JSON"))? + "\n";
    let printed = print(&match format {
        TableOrJson::Table => table(&calibration),
        TableOrJson::Json => json.clone(),
    });
    calibration.doubt().inspect(|doubt| say(format!("warning: {doubt}")));
    if let Some(path) = path {
        files::write_all([(path.clone(), json.as_bytes())])?;
        say(format!("\nSaved. Use it with: poolsim run SCENARIO --calibration {}", path.display()));
    }
    printed
}

fn table(calibration: &Calibration) -> String {
    let line = |label: &str, cells: &[String]| {
        format!(
            "{label:<34}{}\n",
            cells.iter().map(|cell| format!("{cell:>10}")).collect::<String>()
        )
    };
    let by_kind = |label: &str, cost: fn(&WorkerCosts) -> f64| {
        line(
            label,
            &[calibration.thread, calibration.fork, calibration.exec]
                .map(|of| format_seconds(cost(&of))),
        )
    };
    let of_queues = |label: &str, cost: fn(&QueueTimes) -> f64| {
        line(
            label,
            &[calibration.thread_queues, calibration.process_queues]
                .map(|of| format_seconds(cost(&of))),
        )
    };
    let single = |label: &str, cost: f64| line(label, &[format_seconds(cost)]);
    [
        line("", &["thread", "fork", "exec"].map(String::from)),
        by_kind("Creating a worker", |of| of.create_s),
        by_kind("Then, until it is ready", |of| of.startup_s),
        by_kind("CPU time to start and end one", |of| of.life_cpu_s),
        by_kind("The same with no CPU spare", |of| of.shared_life_cpu_s),
        by_kind("Waking an idle worker", |of| of.wake_s),
        by_kind("From one request to the next", |of| of.handover_s),
        by_kind("The same with no CPU spare", |of| of.shared_handover_s),
        "\n".to_owned(),
        line("Queues of pipelines and servers", &["thread", "process"].map(String::from)),
        of_queues("A put or a take", |of| of.operation_s),
        of_queues("More if its lock is held", |of| of.contention_s),
        of_queues("Waking one onto an idle CPU", |of| of.wake_idle_s),
        of_queues("Waking one onto a busy CPU", |of| of.wake_busy_s),
        of_queues("Until an idle CPU runs it", |of| of.latency_s),
        of_queues("Being woken", |of| of.resume_s),
        of_queues("More if it is for nothing", |of| of.useless_s),
        of_queues("A write to a log", |of| of.log_s),
        "\n".to_owned(),
        single("A context switch", calibration.switch_s),
        single("Sleep overshoot", calibration.sleep_overshoot_s),
        single("Touching 1 MiB", calibration.touch_mib_s),
        single("Releasing 1 MiB", calibration.release_mib_s),
        single("Evicting and faulting a page", calibration.page_fault_s),
        line(
            "Upkeep, with all CPUs computing",
            &[format!("{:.1}%", 100.0 * calibration.upkeep_share)],
        ),
    ]
    .concat()
}
