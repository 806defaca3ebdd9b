//! `poolsim sweep`.

mod journal;
mod progress;

pub use journal::{discard_empty_journal, refuse_unfinished};

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::Duration;

use clap::{Args, value_parser};
use poolsim::results::{Backend, Row};
use poolsim::sweep::{RealSweep, Shard, Sweep, SweepOptions};
use poolsim::{BenchOptions, BenchProgress, InputError, Results, Scenario};
use poolsim_model::limits;
use poolsim_model::sweep::{Point, assemble, describe};
use poolsim_model::units::{format_counted, format_seconds};

use self::journal::{Found, Journal};
use self::progress::Progress;
use super::arguments::{Common, Kind, OutputArguments, TargetArguments, duration};
use super::failure::{Exit, Failure, Outcome};
use super::files::Existing;
use super::interrupt::Interrupts;
use super::output::{self, Output};
use super::say;

#[derive(Args)]
#[command(mut_arg("per_request", |it| it.hide(true)), after_help = "\
Examples:
  poolsim sweep flash-crowd --vary strategy.fixed-10.size=8..24:2 --target \"p99<=250ms\"
  poolsim sweep my.toml --vary arrivals.rate=100,200,400 --vary work.io=10ms..50ms:10ms
  poolsim sweep three-stage --vary producers.count=1..256:x4 --real

After an interruption, the same command goes on from the points that are finished.")]
pub struct SweepArguments {
    #[command(flatten)]
    common: Common,
    /// A key and its values: A,B,C or A..B or A..B:STEP or A..B:xFACTOR. Repeat it for a grid
    #[arg(long, value_name = "KEY=VALUES", required = true)]
    vary: Vec<String>,
    #[command(flatten)]
    targets: TargetArguments,
    /// Do only part K of N; `poolsim report` merges the parts
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Measure each point on real workers too, as `bench` does
    #[arg(long)]
    real: bool,
    /// With --real, the kinds of worker [default: the scenario's workers.kind, else both]
    #[arg(
        long,
        value_name = "KIND,...",
        value_delimiter = ',',
        ignore_case = true,
        requires = "real"
    )]
    on: Vec<Kind>,
    /// With --real, runs of each strategy at each point [default: 3]
    #[arg(long, value_name = "N", requires = "real", value_parser = value_parser!(u32).range(1..=limits::RUNS as i64))]
    runs: Option<u32>,
    /// With --real, stop a run that takes longer [default: several times its simulated length]
    #[arg(long, value_name = "DURATION", requires = "real", value_parser = duration)]
    deadline: Option<Duration>,
}

pub fn sweep(arguments: &SweepArguments, interrupts: Interrupts) -> Outcome<Exit> {
    let common = &arguments.common;
    if common.per_request.is_some() {
        return Err(InputError::new("a sweep keeps no single requests")
            .within("--per-request")
            .remedy("repeat one point with `poolsim run` and --set, which gives the same requests")
            .into());
    }
    let keep_chosen = |scenario: &mut Scenario| common.scenario.keep_chosen(scenario);
    let options = SweepOptions {
        vary: arguments.vary.clone(),
        set: common.scenario.set.clone(),
        shard: arguments.shard,
        goal: arguments.targets.goal()?,
        calibration: common.prepare()?,
        adjust: Some(&keep_chosen),
    };
    let sweep = Sweep::plan(poolsim::source(&common.scenario.scenario)?, options)?;
    let mut real =
        (arguments.real.then(|| RealSweep::plan(&sweep, arguments.bench_options()))).transpose()?;
    let empty_results = |real: &Option<RealSweep<'_>>| {
        real.as_ref().map_or_else(|| sweep.empty_results().clone(), RealSweep::empty_results)
    };

    let _lock = output::lock(&common.output)?;
    let (journal, mut points) = match journal::find(&common.output, &empty_results(&real))? {
        Found::Nothing => (None, Vec::new()),
        Found::Finished(results) => {
            say("This sweep is already finished in that folder. These are its saved results.");
            Output::unchecked(&common.output, Existing::Keep).deliver(&results)?;
            return verdict(&results);
        }
        Found::Unfinished(journal, calibration, points) => {
            if let Some((real, calibration)) = real.as_mut().zip(calibration) {
                real.set_calibration(*calibration);
            }
            let finished = format_counted(points.len() as u64, "finished point");
            say(format!("Going on from {finished} in {}.", journal.folder().display()));
            (Some(journal), points)
        }
    };
    let finished: HashSet<usize> = points.iter().map(|point| point.number).collect();
    let mut numbers = sweep.numbers();
    numbers.retain(|number| !finished.contains(number));
    if let Some(real) = &mut real {
        if real.empty_results().calibration.is_none() {
            say("Calibrating, for a few seconds.");
        }
        let expected = format_seconds(real.expected_time(&numbers)?.as_secs_f64());
        say(format!(
            "Measuring {}, in about {expected}.",
            format_counted(numbers.len() as u64, "point")
        ));
    }
    let empty = empty_results(&real);
    let journal = match journal {
        None => Journal::begin(&common.output, &empty)?,
        resumed => resumed,
    };

    let interrupted = interrupts.defer()?;
    let progress = Progress::new(points.len(), points.len() + numbers.len(), journal.as_ref());
    let keep = |point: &Point| {
        journal.as_ref().map_or(Ok(()), |journal| journal.add(point)).map(|()| progress.advance())
    };
    let show =
        |number, run: &BenchProgress<'_>| progress.show_run(&sweep.grid().point(number), run);
    let new_points = match &mut real {
        Some(real) => real.measure_points(&numbers, &interrupted, &show, keep),
        None => progress.exiting_on(&interrupted, || sweep.simulate_points(&numbers, keep)),
    };
    progress.clear();
    let new_points = new_points.inspect_err(|_| progress.say_where_it_stands("Stopped"))?;
    if new_points.len() < numbers.len() {
        progress.say_where_it_stands("Interrupted");
        return Ok(Exit::Interrupted);
    }
    interrupted.store(true, Ordering::SeqCst);

    points.extend(new_points);
    let results = assemble(empty, points);
    let out = journal.as_ref().map(|journal| journal.folder().to_owned());
    let output = OutputArguments { out, ..common.output };
    let delivered = Output::unchecked(&output, Existing::Refuse).deliver(&results);
    journal.map_or(Ok(()), Journal::end).and(delivered)?;
    verdict(&results)
}

/// How the measurements went, and whether some point meets the targets.
fn verdict(results: &Results) -> Outcome<Exit> {
    let real = || results.results.iter().filter(|row| row.backend == Backend::Real);
    // Another shard may have the point that meets them.
    let is_whole = results.sweep.as_ref().is_some_and(|sweep| sweep.shard.is_none());
    let misses_everywhere =
        is_whole && results.results.iter().filter_map(Row::meets_targets).max() == Some(false);
    match real().find_map(|row| Some((row, row.failure.as_ref()?))) {
        Some((row, failure)) => Err(Failure::Failed(format!(
            "at {}, the run of `{}` failed: {failure}",
            describe(&row.point),
            row.strategy
        ))),
        None if real().any(|row| !row.valid) || misses_everywhere => Ok(Exit::NotValid),
        None => Ok(Exit::Done),
    }
}

impl SweepArguments {
    fn bench_options(&self) -> BenchOptions {
        let usual = BenchOptions::default();
        BenchOptions {
            on: self.on.iter().map(Kind::of_worker).collect(),
            runs: self.runs.unwrap_or(usual.runs),
            deadline: self.deadline,
            ..usual
        }
    }
}
