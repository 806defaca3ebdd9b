//! What a reader must know about how real runs were made.

use poolsim_bench_harness::Work;
use poolsim_model::calibration::Calibration;
use poolsim_model::machine::OutOfMemory;
use poolsim_model::results::{Counts, Row};
use poolsim_model::scenario::{Contender, WorkerRules};
use poolsim_model::units::{format_counted, format_duration};
use poolsim_model::{Scenario, Trial};

/// How the harness imposes the scenario's machine.
pub(super) fn on_method(scenario: &Scenario, work: &Work, rows: &[Row]) -> Vec<String> {
    let machine = &scenario.machine;
    // The peak is a mean over runs, so one that nears the limit may have passed it in some.
    let nears = |limit: u64, row: &Row| {
        row.value("memory_peak_bytes") > Some(limit as f64 / f64::from(row.replications))
    };
    let memory = match (machine.memory, machine.out_of_memory) {
        (None, _) => None,
        (Some(limit), OutOfMemory::Page) if !rows.iter().any(|row| nears(limit, row)) => None,
        (_, OutOfMemory::Page) => Some(
            "Real workers evict what they hold beyond the machine's memory, and spend the time that the paging model loses on real page faults.",
        ),
        (_, OutOfMemory::Kill) => Some(
            "Beyond the machine's memory, the harness ends the real worker that the model would kill.",
        ),
    };
    let device = machine
        .io_slots
        .map(|_| "The harness plays the I/O slots: a real worker sleeps until it is served.");
    let notes = match work {
        Work::Synthetic => vec![memory, device],
        _ => vec![Some(
            "Real workers ran your code, and simulated ones the scenario's [work], so the gap also shows how well that describes your code.",
        )],
    };
    let precision = (scenario.precision.as_ref())
        .map(|_| "`precision` is for simulations alone. Real runs are as many as --runs says.");
    notes.into_iter().chain([precision]).flatten().map(str::to_owned).collect()
}

/// Each stated cost that is lower than the real one, which no padding can bring down.
pub(super) fn on_costs(trial: &Trial<'_>, calibration: &Calibration) -> Vec<String> {
    let stated = trial.contender.workers;
    let unstated =
        WorkerRules { create_time: None, startup_time: None, request_overhead: None, ..stated };
    let contender = Contender { workers: unstated, ..trial.contender.clone() };
    let real = Trial::new(trial.scenario, &contender, trial.kind, Some(calibration)).costs;
    [
        ("workers.create_time", stated.create_time, real.create),
        ("workers.startup_time", stated.startup_time, real.startup),
        ("workers.request_overhead", stated.request_overhead, real.wake + real.sleep_overshoot),
    ]
    .into_iter()
    .filter_map(|(key, stated, real)| {
        let stated = format_duration(stated.filter(|&stated| stated < real)?);
        Some(format!(
            "`{key}` is {stated}, but the real cost here is higher: {}.",
            format_duration(real)
        ))
    })
    .collect()
}

pub(super) fn on_failures(counts: &Counts, work: &Work) -> Option<String> {
    let cause = match work {
        Work::Synthetic => return None,
        Work::Command(_) => "the command did not exit with 0, or its worker was lost",
        Work::Closure(_) => "the closure panicked, or its worker was lost",
    };
    (counts.failed > 0)
        .then(|| format!("{} failed: {cause}.", format_counted(counts.failed, "request")))
}
