//! `poolsim tune`.

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use poolsim::{Goal, InputError, TuneOptions, TuneProgress};
use poolsim_model::units::format_counted;

use super::arguments::{Common, Format};
use super::failure::{Exit, Outcome};
use super::output::Output;
use super::say;

#[derive(Args)]
#[command(
    mut_arg("per_request", |argument| argument.hide(true)),
    after_help = "\
Examples:
  poolsim tune flash-crowd --target \"p99<=250ms\"
  poolsim tune site.toml --target \"p95<=1s\" --target \"rejected<=0.1%\" --cost memory_peak

A lost request misses the latency target, unless a target allows loss. Exits with 3 if no strategy can meet the targets."
)]
pub struct TuneArguments {
    /// A limit to meet, in quotes: "p99<=250ms", "rejected<=0.1%", "memory_peak<=2GiB". Repeatable
    #[arg(long, value_name = "FIGURE<=LIMIT", required = true)]
    target: Vec<String>,
    /// What to minimise: memory_mean, memory_peak, workers_mean, workers_peak, idle_mean or
    /// cpu_utilization [default: memory_mean, or workers_mean if nothing takes memory]
    #[arg(long, value_name = "FIGURE")]
    cost: Option<String>,
    #[command(flatten)]
    common: Common,
}

pub fn tune(arguments: &TuneArguments, _: super::interrupt::Interrupts) -> Outcome<Exit> {
    let TuneArguments { target, cost, common } = arguments;
    if common.per_request.is_some() {
        let remedy = "paste the recommended settings into the scenario, and use `poolsim run`";
        let error = InputError::new("`tune` keeps no record of each request");
        return Err(error.within("--per-request").remedy(remedy).into());
    }
    let goal = Goal::new(target, cost.as_deref())?;
    let (scenario, calibration) = common.load()?;
    let output = Output::reserve(&common.output, None)?;

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} strategies, {msg}, {elapsed}");
    let bar = ProgressBar::new(scenario.contenders.len() as u64)
        .with_style(style.expect("the template is valid"));
    let show = |progress: TuneProgress| {
        bar.set_position(progress.strategies_done);
        bar.set_message(format_counted(progress.candidates, "setting") + " tried");
    };
    let options = TuneOptions { calibration: calibration.as_ref(), on_progress: Some(&show) };
    let results = poolsim::tune(&scenario, &goal, options);
    bar.finish_and_clear();
    let results = results?;
    output.deliver(&results)?;
    if results.tuning.as_ref().is_some_and(|tuning| tuning.best.is_some()) {
        return Ok(Exit::Done);
    }
    // The table opens with the finding.
    if common.output.format != Format::Table {
        poolsim::reports::finding(&results).into_iter().for_each(say);
    }
    Ok(Exit::NotValid)
}
