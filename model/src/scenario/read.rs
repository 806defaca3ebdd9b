//! The top level of a scenario, and `[machine]`.

use std::sync::Arc;

use toml::Table;

use super::arrivals::Recorded;
use super::section::{Read, Section};
use super::source::Inputs;
use super::values::{
    count, duration, number, one_of, optional, positive_duration, positive_size, text,
};
use super::{Contender, FORMAT, Scenario, advice, arrivals, contenders, stages, statistics, work};
use crate::limits;
use crate::machine::{Machine, OutOfMemory};
use crate::time::{MILLISECOND, seconds};
use crate::units::{format_count, format_duration, format_number};
use crate::workload::{Arrivals, Workload};

pub(super) const KEYS: [&str; 21] = [
    "format",
    "name",
    "description",
    "duration",
    "requests",
    "warmup",
    "seed",
    "replications",
    "precision",
    "precision_of",
    "max_replications",
    "arrivals",
    "work",
    "class",
    "machine",
    "workers",
    "queue",
    "clients",
    "producers",
    "stage",
    "strategy",
];

/// `as_written` is `table` before the overrides that ask what would happen with another pool.
pub(super) fn scenario(
    mut table: Table,
    as_written: &Table,
    title: &str,
    inputs: &mut Inputs<'_>,
) -> Read<Scenario> {
    let mut top = Section::top(&mut table);
    if top.get_or("format", FORMAT as i64, count(1..=u64::MAX))? > FORMAT {
        return Err(top.problem(
            "format",
            "this format is newer than this poolsim reads",
            "upgrade poolsim",
        ));
    }
    top.allow(&KEYS)?;
    let name = top.get_or("name", title, text)?;
    let description = top.get("description", text)?;
    let (producers, periodic) = stages::producers(&mut top)?;
    let served_by = arrivals::served_by(&mut top, as_written, inputs)?;
    let states_work = ["work", "class", "stage"].iter().any(|key| top.has(key));
    let mut recorded = Recorded { served_by, states_work, ..Recorded::default() };
    let workload = workload(&mut top, periodic, inputs, &mut recorded)?;
    let stated_warmup = top.get_or("warmup", "0s", statistics::warmup)?;
    let warmup = stated_warmup.unwrap_or(0);
    if let Some(end) = workload.duration.filter(|&end| warmup >= end) {
        let cause = format!("the warm-up takes up the whole run of {}", format_duration(end));
        return Err(top.problem("warmup", cause, "shorten `warmup` or lengthen `duration`"));
    }
    let machine = machine(&mut top, &workload)?;
    let mut scenario = Scenario {
        name,
        description,
        workload,
        warmup,
        finds_warmup: stated_warmup.is_none(),
        replications: 1,
        chooses_replications: !top.has("replications"),
        precision: None,
        machine,
        contenders: Vec::new(),
        shared_rules: Default::default(),
        resolved: Default::default(),
        as_recorded: None,
        notes: Vec::new(),
    };
    (scenario.contenders, scenario.shared_rules) =
        contenders::read(&mut top, &scenario, producers, inputs)?;
    scenario.as_recorded = recorded.scenario(&scenario).map(Arc::new);
    if let Some(section) = top.section("arrivals")? {
        scenario = scaled(scenario, &section)?;
    }
    let Scenario { workload, contenders, .. } = &scenario;
    let usual = statistics::usual_replications(&scenario);
    let replications = top.get_or("replications", usual, count(1..=limits::REPLICATIONS as u32))?;
    check_size(&top, workload, contenders, replications)?;

    if u64::from(replications) * contenders.len() as u64 > limits::TOTAL_REPLICATIONS {
        let limit = format_count(limits::TOTAL_REPLICATIONS);
        let cause = format!("the strategies have more than {limit} replications between them");
        return Err(top.problem("replications", cause, "run fewer and longer replications"));
    }

    scenario.replications = replications;
    scenario.precision = statistics::precision(&mut top, &scenario)?;
    scenario.resolved = serde_json::json!(table);
    scenario.resolved["name"] = scenario.name.as_str().into();
    scenario.resolved["inputs"] = std::mem::take(&mut inputs.hashes).into();
    scenario.notes = std::mem::take(&mut inputs.notes);
    scenario.notes.extend(advice::on(&scenario));
    Ok(scenario)
}

/// `scenario` under the load that `arrivals.scale` asks for.
fn scaled(scenario: Scenario, arrivals: &Section<'_>) -> Read<Scenario> {
    let Some(scale) = arrivals.get("scale", number(1e-3..=1e3))?.filter(|&it| it != 1.0) else {
        return Ok(scenario);
    };
    let rows = scenario.workload.trace().map_or(0, |trace| trace.arrivals.len()) as f64 * scale;
    if rows > limits::ROWS as f64 {
        let (rows, limit) = (format_number(rows), format_count(limits::ROWS as u64));
        let cause = format!("the trace would have {rows} requests; the limit is {limit}");
        return Err(arrivals.problem("scale", cause, "lower it, or cut the trace with `to`"));
    }
    Ok(scenario.with_load(scale))
}

/// `periodic` stands in for `[arrivals]`.
fn workload(
    top: &mut Section<'_>,
    periodic: Option<stages::Periodic>,
    inputs: &mut Inputs<'_>,
    recorded: &mut Recorded,
) -> Read<Workload> {
    let mut duration = top.get("duration", positive_duration)?;
    let requests = top.get("requests", count(1..=limits::REQUESTS))?;
    if duration.is_some() && requests.is_some() {
        return Err(top.problem(
            "requests",
            "`duration` and `requests` both end the arrivals",
            "keep one of them",
        ));
    }
    let seed = top.get_or("seed", 1, count(0..=u64::MAX))?;
    (recorded.seed, recorded.classes) = (seed, work::class_names(top)?);
    let (arrivals, batch) = match (top.section("arrivals")?, periodic) {
        (Some(mut section), _) => arrivals::read(&mut section, inputs, recorded)?,
        (None, Some(periodic)) => periodic,
        (None, None) => {
            return Err(top.problem(
                "arrivals",
                "there is no [arrivals]",
                "add it, with kind = \"poisson\" and rate = 100, for example",
            ));
        }
    };
    match (&arrivals, duration, requests) {
        (Arrivals::AtOnce, _, None) => {
            return Err(top.problem(
                "duration",
                "`at-once` arrivals need a number of requests",
                "write, for example, requests = 100, and no `duration`",
            ));
        }
        (Arrivals::Profile { steps, repeat: false }, None, None) => {
            duration =
                Some(steps.iter().fold(0, |sum, step| (sum + step.length).min(limits::DURATION)));
        }
        (Arrivals::Trace(_), ..) | (_, Some(_), _) | (_, _, Some(_)) => {}
        (_, None, None) => {
            return Err(top.problem(
                "duration",
                "nothing says when arrivals stop",
                "add duration = \"60s\" or requests = 100_000, above the first [section]",
            ));
        }
    }
    let classes = work::classes(top, inputs, &arrivals)?;
    Ok(Workload { arrivals, batch, classes, duration, requests, seed })
}

fn machine(top: &mut Section<'_>, workload: &Workload) -> Read<Machine> {
    let mut machine = Machine {
        cpus: None,
        memory: None,
        out_of_memory: OutOfMemory::Page,
        paging_cost: 10.0,
        switch_time: None,
        wake_time: None,
        wake_cpu: None,
        queue_cpu: None,
        time_slice: 3 * MILLISECOND,
        io_slots: None,
        io_slowdown: 0.0,
    };
    if let Some(section) = top.section("machine")? {
        section.allow(&[
            "cpus",
            "memory",
            "out_of_memory",
            "paging_cost",
            "switch_time",
            "time_slice",
            "wake_time",
            "wake_cpu",
            "queue_cpu",
            "io_slots",
            "io_slowdown",
        ])?;
        machine.cpus = section.get("cpus", count(1..=limits::WORKERS))?;
        section.update("memory", &mut machine.memory, optional(positive_size))?;
        let outcomes = [("page", OutOfMemory::Page), ("kill", OutOfMemory::Kill)];
        section.update("out_of_memory", &mut machine.out_of_memory, one_of(&outcomes))?;
        section.update("paging_cost", &mut machine.paging_cost, number(0.0..=1e6))?;
        machine.switch_time = section.get("switch_time", duration)?;
        machine.wake_time = section.get("wake_time", duration)?;
        machine.wake_cpu = section.get("wake_cpu", duration)?;
        machine.queue_cpu = section.get("queue_cpu", duration)?;
        section.update("time_slice", &mut machine.time_slice, positive_duration)?;
        section.update("io_slots", &mut machine.io_slots, optional(count(1..=limits::WORKERS)))?;
        section.update("io_slowdown", &mut machine.io_slowdown, number(0.0..=1e3))?;
    }
    if machine.cpus.is_none() && workload.mean(|class| class.cpu.mean()) > 0.0 {
        let cause = "the work computes, but `machine.cpus` does not say on how many processors";
        return Err(top.problem("machine", cause, "add, for example, cpus = 4 under [machine]"));
    }
    Ok(machine)
}

/// The requests that closed-loop clients send if each is lost as soon as `contender` allows.
fn requests_if_lost(workload: &Workload, contender: &Contender) -> Option<f64> {
    let Arrivals::Closed { clients, think } = &workload.arrivals else { return None };
    let (queue, rules) = (contender.queue, contender.clients);
    // Workers and places in the queue are enough for all, or some clients are kept out.
    let left_out = contender.policy.max_workers().map_or(0, |most| clients.saturating_sub(most));
    let rejection = queue.capacity.filter(|&places| places < left_out as usize).map(|_| 0);
    let expiry = queue.max_wait.filter(|_| left_out > 0);
    let soonest = [rejection, expiry, rules.timeout].into_iter().flatten().min()?;
    let pause = if rules.retries > 0 { rules.backoff } else { 0 };
    let cycle = think.mean() + (soonest + pause) as f64;
    Some(f64::from(*clients) * workload.duration? as f64 / cycle)
}

/// Refuses a run that would take too long or would never end.
fn check_size(
    top: &Section<'_>,
    workload: &Workload,
    contenders: &[Contender],
    replications: u32,
) -> Read<()> {
    let runs = f64::from(replications) * contenders.len() as f64;
    let key = if workload.requests.is_some() { "requests" } else { "duration" };
    let (requests, span) = workload.expected_size();
    let if_lost = contenders.iter().filter_map(|contender| requests_if_lost(workload, contender));
    let requests = if_lost.fold(requests, f64::max);
    let refuse = |cause: String, remedy: &str| Err(top.problem(key, cause, remedy));
    let too_many = |what: &str, count: f64, limit: u64| {
        format!("{what} about {}; the limit is {}", format_number(count), format_count(limit))
    };
    let changes = span * workload.arrivals.changes_per_second();
    if matches!(workload.arrivals, Arrivals::Closed { .. }) && requests.is_infinite() {
        refuse(
            "clients that are answered or rejected at once would send requests without end".into(),
            "give `arrivals.think` some time",
        )
    } else if span > 5.0 * seconds(limits::DURATION) {
        refuse(
            "at this rate the requests would take more than 50 years to arrive".into(),
            "raise the rate",
        )
    } else if requests > limits::REQUESTS as f64 {
        refuse(
            too_many("the requests in one replication would be", requests, limits::REQUESTS),
            "shorten the run or lower the rate",
        )
    } else if changes > limits::REQUESTS as f64 {
        refuse(
            too_many("the changes of rate in one replication would be", changes, limits::REQUESTS),
            "shorten the run, or lengthen the periods in [arrivals]",
        )
    } else if requests.max(changes) * runs > limits::TOTAL_REQUESTS as f64 {
        refuse(
            too_many(
                "the requests over all strategies and replications would be",
                requests.max(changes) * runs,
                limits::TOTAL_REQUESTS,
            ),
            "shorten the run or lower `replications`",
        )
    } else if matches!(workload.arrivals, Arrivals::AtOnce) && requests > limits::BACKLOG as f64 {
        refuse(
            too_many("the requests waiting at once would be", requests, limits::BACKLOG as u64),
            "lower `requests`",
        )
    } else {
        Ok(())
    }
}
