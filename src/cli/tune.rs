//! `poolsim tune`.

mod progress;

use clap::Args;
use poolsim::{Goal, InputError, TuneOptions};

use super::arguments::{Common, Format};
use super::failure::{Exit, Outcome};
use super::interrupt::Interrupts;
use super::output::Output;
use super::say;

#[derive(Args)]
#[command(
    mut_arg("per_request", |argument| argument.hide(true)),
    after_help = "\
Examples:
  poolsim tune flash-crowd --target \"p99<=250ms\"
  poolsim tune site.toml --target \"p95<=1s\" --target \"rejected<=0.1%\" --cost memory_peak
  poolsim tune site.toml --target \"p99<=1s\" --keep max_children --vary strategy.current.max_requests=0,500
  poolsim tune build-graph --cost makespan

A lost request misses the latency target, unless a target allows loss. Exits with 3 if no strategy can meet the targets.
Ctrl-C ends the search, and gives the best settings so far."
)]
pub struct TuneArguments {
    /// A limit to meet, in quotes: "p99<=250ms", "rejected<=0.1%", "memory_peak<=2GiB". Repeatable
    #[arg(long, value_name = "FIGURE<=LIMIT", required_unless_present = "cost")]
    target: Vec<String>,
    /// What to minimise: memory_mean, memory_peak, workers_mean, workers_peak, idle_mean,
    /// cpu_utilization or makespan [default: memory_mean, or workers_mean if nothing takes memory]
    #[arg(long, value_name = "FIGURE")]
    cost: Option<String>,
    /// Leave this key as it is: max_children, or strategy.NAME.max_children for one strategy. Repeatable
    #[arg(long, value_name = "KEY")]
    keep: Vec<String>,
    /// Search any key among these values only: A,B,C or A..B or A..B:STEP or A..B:xFACTOR. Repeatable
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,
    #[command(flatten)]
    common: Common,
}

pub fn tune(arguments: &TuneArguments, interrupts: Interrupts) -> Outcome<Exit> {
    let TuneArguments { target, cost, keep, vary, common } = arguments;
    if common.per_request.is_some() {
        let remedy = "paste the recommended settings into the scenario, and use `poolsim run`";
        let error = InputError::new("`tune` keeps no record of each request");
        return Err(error.within("--per-request").remedy(remedy).into());
    }
    let goal = Goal::new(target, cost.as_deref())?;
    let calibration = common.prepare()?;
    let (chosen, source) = (&common.scenario, poolsim::source(&common.scenario.scenario)?);
    let source = if vary.is_empty() { source } else { source.reading_files_once() };
    let load = |varied: &[String]| {
        let mut scenario = source.load_varied(&chosen.set, varied)?;
        chosen.keep_chosen(&mut scenario).map(|()| scenario)
    };
    let scenario = load(&[])?;
    let output = Output::reserve(&common.output, None)?;

    let interrupted = interrupts.defer()?;
    let results = progress::showing(scenario.contenders.len(), &interrupted, |show| {
        let options = TuneOptions {
            calibration: calibration.as_ref(),
            keep,
            vary: Some((vary, &load)),
            interrupted: Some(&interrupted),
            on_progress: Some(show),
        };
        poolsim::tune(&scenario, &goal, options)
    })?;
    output.deliver(&results)?;
    let exit = match &results.tuning {
        Some(tuning) if tuning.interrupted => Exit::Interrupted,
        Some(tuning) if tuning.best.is_some() => return Ok(Exit::Done),
        _ => Exit::NotValid,
    };
    // The table opens with the finding.
    if common.output.format != Format::Table {
        let said = poolsim_reports::verdicts(&results);
        poolsim_reports::finding(&results).iter().filter(|it| !said.contains(it)).for_each(say);
    }
    Ok(exit)
}
