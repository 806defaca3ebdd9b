//! `poolsim bench`.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use poolsim::job_server::Control;
use poolsim::results::Backend;
use poolsim::{Bench, BenchOptions, BenchProgress, InputError, Work};
use poolsim_model::layout::Layout;
use poolsim_model::scenario::Contender;
use poolsim_model::units::{format_count, format_counted, format_seconds};

use super::arguments::{BenchArguments, Kind};
use super::failure::{Exit, Failure, Outcome};
use super::interrupt::Interrupts;
use super::output::{Output, RequestFile};
use super::{files, say};

/// Redraws a second of the live line: few, as the terminal shares processors with the workers.
const REDRAWS: u8 = 4;

pub fn bench(arguments: &BenchArguments, interrupts: Interrupts) -> Outcome<Exit> {
    let common = &arguments.common;
    let goal = arguments.targets.goal()?;
    let (scenario, calibration) = common.load()?;
    poolsim_bench_harness::check_cpus(&scenario.machine)?;
    if arguments.control.is_some() && !scenario.contenders.iter().any(Contender::is_job_server) {
        let error = InputError::new("only a job server can be controlled").within("--control");
        return Err(error
            .remedy("give a strategy kind = \"job-server\", as in `dispatcher`")
            .into());
    }
    // The logs may share the results' folder, which has its own lock.
    let _lock = (arguments.logs.as_deref())
        .map(|folder| files::lock(&folder.join("strategy-*"), "--logs"))
        .transpose()?;
    if let Some(folder) = &arguments.logs
        && folder.exists()
        && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none())
    {
        let error = InputError::new(format!("{} is already in use", folder.display()));
        return Err(error.within("--logs").remedy("name a new or empty folder").into());
    }
    let logs = |contender: &Contender| matches!(&contender.layout, Layout::Pipeline(line) if line.plan.stages.iter().any(|it| it.logs));
    if arguments.logs.is_some() && !scenario.contenders.iter().any(logs) {
        let error = InputError::new("no stage writes a log").within("--logs");
        return Err(error.remedy("set log = true in a [[stage]]").into());
    }
    let control = arguments.control.as_deref().map(Control::open).transpose()?;
    let output = Output::reserve(&common.output, None)?;
    let mut requests = RequestFile::reserve(common)?;
    if calibration.is_none() {
        say("Calibrating, for a few seconds.");
    }
    let in_shell =
        |command: &String| Work::Command(vec!["/bin/sh".into(), "-c".into(), command.clone()]);
    let options = BenchOptions {
        on: arguments.on.iter().map(Kind::of_worker).collect(),
        runs: arguments.runs.unwrap_or(if control.is_some() {
            1
        } else {
            BenchOptions::default().runs
        }),
        logs: arguments.logs.clone(),
        calibration,
        goal,
        work: arguments.command.as_ref().map(in_shell).unwrap_or_default(),
        deadline: arguments.deadline,
    };
    let mut bench = Bench::prepare(&scenario, options)?;
    if let Some(control) = &control {
        bench = bench.controlled_by(control);
    }

    let interrupted = interrupts.defer()?;
    let expected = format_seconds(bench.expected_time().as_secs_f64());
    say(format!(
        "Measuring {}, in about {expected}. Ctrl-C keeps the results so far.",
        format_counted(bench.runs() as u64, "run")
    ));

    let display = Display::new(bench.runs());
    let show = |progress: &BenchProgress<'_>| display.show(progress);
    let mut write = requests.as_mut().map(RequestFile::sink);
    let bench = bench.interrupted_by(&interrupted).on_progress(&show);
    let results = match &mut write {
        Some(write) => bench.per_request(write).run(),
        None => bench.run(),
    };
    drop(write);
    display.bar.finish_and_clear();
    let mut results = results?;
    if !output.writes_files() {
        results.results.iter_mut().for_each(|row| row.replay = None);
    }
    output.deliver(&results).and(requests.map_or(Ok(()), RequestFile::save))?;

    let mut real = results.results.iter().filter(|row| row.backend == Backend::Real);
    if let Some((row, failure)) = real.find_map(|row| Some((row, row.failure.as_ref()?)))
        && !interrupted.load(Ordering::SeqCst)
    {
        return Err(Failure::Failed(format!("the run of `{}` failed: {failure}", row.strategy)));
    }
    Ok(if interrupted.load(Ordering::SeqCst) { Exit::Interrupted } else { Exit::of(&results) })
}

/// A live line on a terminal; elsewhere, a line as each run begins.
struct Display {
    bar: ProgressBar,
    runs: usize,
    announced: Cell<Option<usize>>,
}

impl Display {
    const STEPS: u64 = 1000;

    fn new(runs: usize) -> Self {
        let style = ProgressStyle::with_template("{percent:>3}% {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::with_draw_target(
            Some(Self::STEPS),
            ProgressDrawTarget::stderr_with_hz(REDRAWS),
        );
        Self { bar: bar.with_style(style), runs, announced: Cell::new(None) }
    }

    fn show(&self, progress: &BenchProgress<'_>) {
        let BenchProgress { strategy, worker_kind, runs_done, part_done, run } = progress;
        let (number, kind) = (runs_done + 1, worker_kind.name());
        let which = format!("run {number}/{}: {strategy} ({kind})", self.runs);
        if !self.bar.is_hidden() {
            let latency = run.latency_mean_s.map_or("-".to_owned(), format_seconds);
            let queue = format_count(run.queued as u64);
            self.bar.set_position((part_done * Self::STEPS as f64) as u64);
            self.bar.set_message(format!(
                "busy {}/{}  queue {queue}  mean latency {latency}  {which}",
                run.busy, run.workers
            ));
        } else if self.announced.replace(Some(*runs_done)) != Some(*runs_done) {
            say(which);
        }
    }
}
