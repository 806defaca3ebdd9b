//! `poolsim check`.

use poolsim::time::{SECOND, seconds};
use poolsim_model::layout::Layout;
use poolsim_model::pipeline::{Stage, StagePlan};
use poolsim_model::units::{format_bytes, format_counted, format_number, format_seconds};
use poolsim_model::workload::{Class, Distribution};
use poolsim_model::{Trial, overload};
use poolsim_reports::plain_lines;

use super::arguments::ScenarioArguments;
use super::failure::Outcome;
use super::print;

/// Says how the scenario is understood, in the figures that show a wrong unit at a glance.
pub fn check(arguments: &ScenarioArguments) -> Outcome<()> {
    let scenario = arguments.load()?;
    let (workload, machine) = (&scenario.workload, &scenario.machine);
    let (requests, span) = workload.expected_size();
    let about = if workload.is_random() && workload.requests.is_none() && workload.trace().is_none()
    {
        "about "
    } else {
        ""
    };
    let arriving = match span > 0.0 {
        true => format!(
            "over {}, {} a second on average",
            format_seconds(span),
            format_number(requests / span)
        ),
        false => "at once".to_owned(),
    };
    let parts: [fn(&Class) -> f64; 3] =
        [|it| it.cpu.mean(), |it| it.io.mean(), |it| it.memory.mean()];
    let mean_work =
        match scenario.contenders.iter().any(|it| matches!(it.layout, Layout::Pipeline(_))) {
            true => "each stage's own, below".to_owned(),
            false => work(parts.map(|part| workload.mean(part))),
        };
    let unlimited = || "unlimited".to_owned();
    let mut lines = vec![
        format!("{} is a valid scenario.\n", scenario.name),
        format!(
            "Requests      {about}{} {arriving}",
            poolsim_model::units::format_count(requests.round() as u64)
        ),
        format!("Mean work     {mean_work}"),
        format!(
            "Machine       CPUs: {}, memory: {}",
            machine.cpus.map_or_else(unlimited, |cpus| cpus.to_string()),
            machine.memory.map_or_else(unlimited, |bytes| format_bytes(bytes as f64))
        ),
        format!(
            "Replications  {}, after a warm-up of {}",
            match &scenario.precision {
                Some(precision) => format!("{} to {}", scenario.replications, precision.most),
                None => scenario.replications.to_string(),
            },
            match scenario.finds_warmup {
                true => "the length that MSER-5 finds".to_owned(),
                false => format_seconds(seconds(scenario.warmup)),
            }
        ),
    ];
    let mut remarks = scenario.notes.clone();
    for contender in &scenario.contenders {
        let settings: Vec<String> =
            contender.settings.iter().map(|(key, value)| format!("{key} = {value}")).collect();
        lines.push(format!("Strategy      {}: {}", contender.name, settings.join(", ")));
        if let Layout::Pipeline(line) = &contender.layout {
            lines.extend(
                line.stages.iter().zip(&line.plan.stages).map(|(it, plan)| stage(it, plan)),
            );
        }
        let trial =
            Trial::new(&scenario, contender, contender.workers.kind.unwrap_or_default(), None);
        let trouble = (overload(&trial).map(|cause| format!("overloaded: {cause}")))
            .or_else(|| Some(format!("overloaded at the peak: {}", trial.peak_overload()?)));
        remarks.extend(trouble.map(|it| format!("{} will be {it}.", contender.name)));
    }
    lines.extend(remarks.iter().map(|remark| format!("note: {remark}")));
    print(&plain_lines(&(lines.join("\n") + "\n")))
}

/// Mean nanoseconds of computing and of waiting, and bytes.
fn work([cpu, io, memory]: [f64; 3]) -> String {
    let [cpu, io] = [cpu, io].map(|nanos| format_seconds(nanos / SECOND as f64));
    format!("{cpu} of CPU, {io} of waiting, {} of memory", format_bytes(memory))
}

fn stage(stage: &Stage, plan: &StagePlan) -> String {
    let means = |work: &[Distribution; 3]| work.each_ref().map(Distribution::mean);
    let workers = stage.contender().policy.max_workers();
    let mut text = format!(
        "  Stage       {}: {}, each with {} and room for {} {}\n              a message: {}",
        stage.name,
        format_counted(plan.lanes.into(), "lane"),
        workers.map_or("any number of workers".to_owned(), |most| format!(
            "up to {}",
            format_counted(most.into(), "worker")
        )),
        plan.queue.capacity,
        if plan.queue.counts_items { "batches" } else { "messages" },
        work(means(&plan.message_work)),
    );
    if means(&plan.batch_work) != [0.0; 3] {
        text += &format!("\n              a batch: {}", work(means(&plan.batch_work)));
    }
    text
}
