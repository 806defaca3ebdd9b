//! A `[[strategy]]` of the kind `job-server`.

use std::sync::Arc;

use super::distributions::{self, Measure};
use super::section::{Read, Section};
use super::source::Inputs;
use super::values::{count, duration, one_of, optional, positive_duration, text};
use super::{ClientRules, Order, QueueRules, Scenario, WorkerKind, WorkerRules};
use crate::job_server::{Command, JobServer, Placement, Settings, Spins};
use crate::layout::Layout;
use crate::limits;
use crate::machine::Machine;
use crate::strategy::{Fixed, Policy};
use crate::time::{MICROSECOND, Nanos};
use crate::workload::Distribution;

pub(super) const KIND: &str = "job-server";

pub(super) const KEYS: [&str; 17] = [
    "name",
    "kind",
    "workers",
    "max_processes",
    "processes",
    "slots",
    "max_jobs",
    "job_size",
    "placement",
    "idle",
    "distributor",
    "rollup",
    "when_no_job",
    "on_crash",
    "retries",
    "crash_every",
    "script",
];
const IDLE: [(&str, bool); 2] = [("sleep", false), ("spin", true)];

/// The layout, and a policy that has as many workers.
pub(super) fn read(
    section: &mut Section<'_>,
    base: &Scenario,
    workers: &mut WorkerRules,
    (queue, clients): (&QueueRules, &ClientRules),
    inputs: &mut Inputs<'_>,
) -> Read<(Layout, Policy)> {
    section.allow(&KEYS)?;
    let machine = &base.machine;
    let sheds = queue.capacity.is_some() || queue.max_wait.is_some() || queue.order != Order::Fifo;
    if sheds || clients.timeout.is_some() || clients.retries > 0 || workers.max_requests.is_some() {
        let cause = "a job server cannot follow the scenario's [queue], [clients] or `workers.max_requests`";
        return Err(section.problem("kind", cause, "move those keys into the other strategies"));
    }
    if workers.kind.replace(WorkerKind::Process) == Some(WorkerKind::Thread) {
        let cause = "a job server's workers are processes";
        return Err(section.problem("workers", cause, "remove `workers.kind`"));
    }
    let (usual, number) = (Settings::default(), count(0..=u32::MAX));
    let placements = [
        ("first-fit", Placement::FirstFit),
        ("round-robin", Placement::RoundRobin),
        ("shortest-queue", Placement::ShortestQueue),
    ];
    let mut settings = Settings {
        max_processes: section.require("max_processes", "4", number)?,
        processes: section.get("processes", number)?,
        slots: section.get_or("slots", usual.slots, number)?,
        max_jobs: section.get_or("max_jobs", usual.max_jobs, number)?,
        placement: section.get_or("placement", "first-fit", one_of(&placements))?,
        spins: Spins::all(section.get_or("idle", "sleep", one_of(&IDLE))?),
        ..usual
    };
    settings.check().map_err(|(key, error)| section.locate(key, error))?;
    section.update(
        "when_no_job",
        &mut settings.waits_for_jobs,
        one_of(&[("exit", false), ("wait", true)]),
    )?;
    section.update(
        "on_crash",
        &mut settings.restarts,
        one_of(&[("restart", true), ("stop", false)]),
    )?;
    section.update("retries", &mut settings.retries, count(0..=limits::RETRIES))?;
    let crash_every = section.get("crash_every", optional(positive_duration))?.flatten();
    if crash_every.is_some_and(|mean| mean < 100 * MICROSECOND) {
        let cause = "workers cannot be replaced that fast";
        return Err(section.problem("crash_every", cause, "give 100us or more"));
    }
    let server = JobServer {
        job_size: section
            .get("job_size", optional(count(1..=limits::REQUESTS)))?
            .flatten()
            .unwrap_or(u64::MAX),
        distributor_work: role(
            section,
            "distributor",
            &mut settings.spins.distributor,
            machine,
            inputs,
        )?,
        rollup_work: role(section, "rollup", &mut settings.spins.rollup, machine, inputs)?,
        overhead: workers.request_overhead.unwrap_or(0),
        duration: base.workload.duration.unwrap_or(0),
        script: script(section, &settings)?,
        crash_every,
        settings,
    };
    Ok((Layout::JobServer(Arc::new(server)), Policy::Fixed(Fixed { size: settings.max_processes })))
}

/// The computing and waiting of the distributor or the rollup, and how it waits.
fn role(
    holder: &mut Section<'_>,
    key: &str,
    spins: &mut bool,
    machine: &Machine,
    inputs: &mut Inputs<'_>,
) -> Read<[Distribution; 2]> {
    let mut work = [(); 2].map(|()| Distribution::constant(0.0));
    let Some(mut section) = holder.section(key)? else { return Ok(work) };
    section.allow(&["cpu", "io", "idle"])?;
    section.update("idle", spins, one_of(&IDLE))?;
    for (part, target) in ["cpu", "io"].into_iter().zip(&mut work) {
        if let Some(stated) = distributions::read(&mut section, part, Measure::Time, inputs)? {
            *target = stated;
        }
    }
    if machine.cpus.is_none() && work[0].mean() > 0.0 {
        let cause =
            format!("the {key} computes, but `machine.cpus` does not say on how many processors");
        return Err(section.problem("cpu", cause, "add, for example, cpus = 4 under [machine]"));
    }
    Ok(work)
}

fn script(section: &mut Section<'_>, settings: &Settings) -> Read<Vec<(Nanos, Command)>> {
    let step = |step: Section<'_>| {
        step.allow(&["at", "do"])?;
        let command = |value: &toml::Value| text(value)?.parse::<Command>()?.check(settings);
        Ok((step.require("at", "\"5s\"", duration)?, step.require("do", "\"pause\"", command)?))
    };
    let mut script: Vec<_> =
        section.sections("script")?.into_iter().map(step).collect::<Read<_>>()?;
    script.sort_by_key(|&(at, _)| at);
    let mut commands = script.iter().map(|&(_, command)| command);
    let is_stopped = commands.clone().any(|command| command == Command::Stop);
    if !is_stopped
        && commands.rfind(|it| matches!(it, Command::Pause | Command::Resume))
            == Some(Command::Pause)
    {
        let remedy = "add a later step with do = \"resume\" or \"stop\"";
        return Err(section.problem(
            "script",
            "the script leaves the server paused for ever",
            remedy,
        ));
    }
    Ok(script)
}
