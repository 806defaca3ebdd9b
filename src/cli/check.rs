//! `poolsim check`.

use poolsim::time::{SECOND, seconds};
use poolsim_model::units::{format_bytes, format_number, format_seconds};
use poolsim_model::{Trial, overload};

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
    let [cpu, io] =
        [workload.mean(|class| class.cpu.mean()), workload.mean(|class| class.io.mean())]
            .map(|nanos| format_seconds(nanos / SECOND as f64));
    let memory = format_bytes(workload.mean(|class| class.memory.mean()));
    let unlimited = || "unlimited".to_owned();
    let mut lines = vec![
        format!("{} is a valid scenario.\n", scenario.name),
        format!(
            "Requests      {about}{} {arriving}",
            poolsim_model::units::format_count(requests.round() as u64)
        ),
        format!("Mean work     {cpu} of CPU, {io} of waiting, {memory}"),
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
        let trial =
            Trial::new(&scenario, contender, contender.workers.kind.unwrap_or_default(), None);
        remarks.extend(
            overload(&trial)
                .map(|cause| format!("{} will be overloaded: {cause}.", contender.name)),
        );
    }
    lines.extend(remarks.iter().map(|remark| format!("note: {remark}")));
    print(&(lines.join("\n") + "\n"))
}
