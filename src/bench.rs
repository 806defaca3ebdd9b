//! Measuring a scenario: every strategy for real, each beside its simulation on the same requests.

mod notes;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use poolsim_bench_harness::{
    Control, Error, Progress, RunOptions, Work, calibrate, check_cpus, check_work, describe_host,
    measure,
};
use poolsim_model::calibration::Calibration;
use poolsim_model::random::Rng;
use poolsim_model::recorder::{Origin, RequestRecord, Sink};
use poolsim_model::replay::{self, Window};
use poolsim_model::results::{Backend, Check, Row};
use poolsim_model::scenario::{Contender, WorkerKind};
use poolsim_model::{InputError, Results, Scenario, Stop, Summary, Trial, differences};
use poolsim_sim::{Goal, add_replays, simulate_trial, with_warmup};
use rand::SeedableRng;
use rand::seq::SliceRandom;

/// What to measure, and how.
#[derive(Clone)]
pub struct BenchOptions {
    /// The kinds of worker. If empty, each strategy's `workers.kind`, or else both.
    pub on: Vec<WorkerKind>,
    /// How many times each strategy is run, each time on other requests.
    pub runs: u32,
    /// The costs for the simulations. If `None`, they are measured first.
    pub calibration: Option<Calibration>,
    /// What real workers do. The simulations always use the scenario's work.
    pub work: Work,
    /// The longest that one run may take. By default, several times its simulated length.
    pub deadline: Option<Duration>,
    /// The folder in which a pipeline's logs are kept, each run's in a folder of its own.
    pub logs: Option<PathBuf>,
    /// Targets to hold each measured row against. The verdicts are in its `checks`.
    pub goal: Option<Goal>,
}

impl Default for BenchOptions {
    fn default() -> Self {
        Self {
            on: Vec::new(),
            runs: 3,
            calibration: None,
            work: Work::Synthetic,
            deadline: None,
            logs: None,
            goal: None,
        }
    }
}

/// Where a measurement has got to.
#[derive(Debug, Clone, Copy)]
pub struct BenchProgress<'a> {
    /// The strategy being run.
    pub strategy: &'a str,
    /// On threads or on processes.
    pub worker_kind: WorkerKind,
    /// The runs that have ended, of all strategies.
    pub runs_done: usize,
    /// The part of the expected time that has passed, from 0 to 1.
    pub part_done: f64,
    /// The run in progress.
    pub run: Progress,
}

/// A measurement that is calibrated and ready to run.
///
/// ```no_run
/// let scenario = poolsim::load("flash-crowd", &[])?;
/// let results = poolsim::Bench::prepare(&scenario, Default::default())?.run()?;
/// # Ok::<(), poolsim::Error>(())
/// ```
pub struct Bench<'a> {
    /// With its warm-up found.
    scenario: Cow<'a, Scenario>,
    options: BenchOptions,
    calibration: Calibration,
    trials: Vec<(&'a Contender, WorkerKind)>,
    control: Option<&'a Control>,
    /// Each trial once, in shuffled order, then each again: a drift of the host favours none.
    schedule: Vec<PlannedRun>,
    interrupt: Option<&'a AtomicBool>,
    on_progress: Option<&'a dyn Fn(&BenchProgress<'_>)>,
    per_request: Option<Sink<'a>>,
}

struct PlannedRun {
    trial: usize,
    replication: u32,
    expected: Duration,
}

/// The runs of one trial so far.
#[derive(Default)]
struct Measured {
    summary: Option<Summary>,
    runs: u32,
    doubts: Vec<String>,
    requests: Vec<(u32, RequestRecord)>,
}

impl<'a> Bench<'a> {
    /// Checks that this host can run `scenario`, calibrates, and plans the runs.
    pub fn prepare(scenario: &'a Scenario, mut options: BenchOptions) -> Result<Self, Error> {
        check_cpus(&scenario.machine)?;
        options.goal.as_ref().map_or(Ok(()), |goal| goal.check_against(scenario))?;
        let mut trials = Vec::new();
        for contender in &scenario.contenders {
            let is_wanted = |kind: &WorkerKind| match (&options.on[..], &options.work) {
                (_, Work::Synthetic)
                    if contender.is_job_server() && *kind == WorkerKind::Thread =>
                {
                    false
                }
                ([], Work::Closure(_)) => *kind == WorkerKind::Thread,
                ([], _) => contender.workers.kind.is_none_or(|own| own == *kind),
                (listed, _) => listed.contains(kind),
            };
            let kinds = [WorkerKind::Thread, WorkerKind::Process].into_iter().filter(is_wanted);
            for kind in kinds {
                check_work(&Trial::new(scenario, contender, kind, None), &options.work)?;
                trials.push((contender, kind));
            }
        }
        if trials.is_empty() {
            let error = InputError::new("a job server's workers are processes");
            return Err(error.remedy("measure it with --on process").into());
        }
        let calibration = options.calibration.take().map_or_else(calibrate, Ok)?;
        let scenario = with_warmup(scenario, Some(&calibration));
        let lengths: Vec<_> = trials
            .iter()
            .map(|&(contender, kind)| Trial::new(&scenario, contender, kind, Some(&calibration)))
            .map(|trial| simulate_trial(&trial, options.runs, None, &|| ()).series("makespan_s"))
            .collect();
        let at_least = Duration::from_nanos(scenario.workload.duration.unwrap_or(0));
        let mut rng = Rng::seed_from_u64(scenario.workload.seed);
        let mut schedule = Vec::new();
        for replication in 0..options.runs {
            let round = schedule.len();
            schedule.extend(lengths.iter().enumerate().map(|(trial, lengths)| {
                let expected =
                    Duration::from_secs_f64(lengths[replication as usize].unwrap_or(0.0));
                PlannedRun { trial, replication, expected: expected.max(at_least) }
            }));
            schedule[round..].shuffle(&mut rng);
        }
        Ok(Self {
            scenario,
            options,
            calibration,
            trials,
            schedule,
            control: None,
            interrupt: None,
            on_progress: None,
            per_request: None,
        })
    }

    /// How many runs there will be.
    pub fn runs(&self) -> usize {
        self.schedule.len()
    }

    /// How long they will take together, if the simulations are right.
    pub fn expected_time(&self) -> Duration {
        self.schedule.iter().map(|run| run.expected).sum()
    }

    /// Setting `flag` ends the measurement early, with the results so far.
    #[must_use]
    pub fn interrupted_by(self, flag: &'a AtomicBool) -> Self {
        Self { interrupt: Some(flag), ..self }
    }

    /// Makes each job server reachable through `control` while it runs. It then has no deadline but
    /// a stated one, and once it is told to stop, no more runs follow.
    #[must_use]
    pub fn controlled_by(self, control: &'a Control) -> Self {
        Self { control: Some(control), ..self }
    }

    /// Calls `show` as each run begins, and about 8 times a second.
    #[must_use]
    pub fn on_progress(self, show: &'a dyn Fn(&BenchProgress<'_>)) -> Self {
        Self { on_progress: Some(show), ..self }
    }

    /// Gives `sink` every request, simulated and real, once all runs have ended.
    #[must_use]
    pub fn per_request(self, sink: Sink<'a>) -> Self {
        Self { per_request: Some(sink), ..self }
    }

    /// Does the runs. A row that cannot be trusted has `valid` false and says why.
    pub fn run(mut self) -> Result<Results, Error> {
        let mut measured: Vec<Measured> = self.trials.iter().map(|_| Measured::default()).collect();
        let mut results = Results {
            host: Some(describe_host()),
            ..Results::new(&self.scenario, Some(&self.calibration))
        };
        for (done, planned) in self.schedule.iter().enumerate() {
            let early_end = match self.run_once(done, planned, &mut measured[planned.trial]) {
                Err(error) if done == 0 => return Err(error),
                Err(error) => Some(format!("The measurement ended early: {error}.")),
                Ok(()) if self.control.is_some_and(Control::is_stopped) => {
                    Some("The server was told to stop.".to_owned())
                }
                Ok(()) => {
                    self.is_interrupted().then(|| "The measurement was interrupted.".to_owned())
                }
            };
            if let Some(why) = early_end {
                results.notes.push(format!("{why} These are the runs up to then."));
                break;
            }
        }
        if self.control.is_some_and(Control::has_had_commands) {
            let note =
                "The real server was given commands by `poolsim ctl`, and its simulation was not.";
            results.notes.push(note.to_owned());
        }
        let mut sink = self.per_request.take();
        let rows: Vec<_> = (0..)
            .zip(measured)
            .flat_map(|(trial, measured)| self.rows(trial, measured, &mut sink))
            .flatten()
            .collect();
        results.differences = differences(rows.iter().map(|(row, summary)| (row, summary)));
        results.results = rows.into_iter().map(|(row, _)| row).collect();
        add_replays(&mut results, &self.scenario);
        poolsim_sim::add_log_check(&mut results, &self.scenario, Some(&self.calibration));
        results.notes.extend(notes::on_method(
            &self.scenario,
            &self.options.work,
            &results.results,
        ));
        Ok(results)
    }

    fn trial(&self, index: usize) -> Trial<'_> {
        let (contender, kind) = self.trials[index];
        Trial::new(&self.scenario, contender, kind, Some(&self.calibration))
    }

    /// Counted from 1.
    fn place_of(&self, contender: &Contender) -> usize {
        1 + self.scenario.contenders.iter().take_while(|other| other.name != contender.name).count()
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    fn run_once(
        &self,
        runs_done: usize,
        planned: &PlannedRun,
        measured: &mut Measured,
    ) -> Result<(), Error> {
        let earlier_stop = measured.summary.as_ref().and_then(Summary::stop);
        if earlier_stop.is_some_and(|stop| *stop != Stop::Commanded) {
            // What stopped one run would stop the next.
            return Ok(());
        }
        let trial = &self.trial(planned.trial);
        let before: Duration = self.schedule[..runs_done].iter().map(|run| run.expected).sum();
        let total = self.expected_time().max(Duration::from_nanos(1));
        let show = |run: &Progress| {
            let part_done = (before + run.elapsed.min(planned.expected)).div_duration_f64(total);
            let (strategy, worker_kind) = (trial.contender.name.as_str(), trial.kind);
            let progress = BenchProgress { strategy, worker_kind, runs_done, part_done, run: *run };
            self.on_progress.inspect(|show| show(&progress));
        };
        show(&Progress::default());
        let generous = match self.options.work {
            Work::Synthetic => 4 * planned.expected + Duration::from_secs(20),
            _ => 10 * planned.expected + Duration::from_secs(120),
        };
        let mut requests = Vec::new();
        let mut keep = |record| requests.push((planned.replication, record));
        let control = self.control.filter(|_| trial.contender.is_job_server());
        let run_name = format!(
            "strategy-{}-{}-run-{}",
            self.place_of(trial.contender),
            trial.kind.name(),
            planned.replication + 1
        );
        let logs = self.options.logs.as_ref().map(|folder| folder.join(run_name));
        let options = RunOptions {
            control,
            logs: logs.as_deref(),
            work: self.options.work.clone(),
            deadline: self.options.deadline.or(control.is_none().then_some(generous)),
            interrupt: self.interrupt,
            on_progress: Some(&show),
            per_request: self.per_request.is_some().then_some(&mut keep),
        };
        let is_recorded =
            planned.replication == 0 && self.place_of(trial.contender) <= replay::STRATEGIES;
        let replay = is_recorded.then(|| Window::of(&self.scenario));
        let run = measure(&Trial { replay, ..*trial }, planned.replication, options)?;
        // Half a run would spoil the whole ones.
        if self.is_interrupted() && run.summary.stop().is_some() && measured.runs > 0 {
            return Ok(());
        }
        measured.runs += 1;
        measured.requests.append(&mut requests);
        measured.doubts.extend(
            run.doubts.iter().map(|doubt| format!("Not valid: in run {}, {doubt}.", measured.runs)),
        );
        measured.summary = Some(match measured.summary.take() {
            Some(earlier) => earlier.followed_by(run.summary),
            None => run.summary,
        });
        Ok(())
    }

    /// The simulated and the real row of a trial, if it was run at all.
    fn rows(
        &self,
        trial: usize,
        measured: Measured,
        sink: &mut Option<Sink<'_>>,
    ) -> Option<[(Row, Summary); 2]> {
        let (trial, real) = (&self.trial(trial), measured.summary?);
        let simulated =
            simulate_trial(trial, measured.runs, sink.as_mut().map(|it| it as _), &|| ());
        if let Some(sink) = sink {
            for (run, record) in measured.requests {
                sink(&Origin::new(trial, Backend::Real, run), record);
            }
        }
        let mut real_row = real.row(trial, Backend::Real);
        real_row.valid &= measured.doubts.is_empty();
        real_row.warnings.extend(measured.doubts);
        real_row.warnings.extend(notes::on_costs(trial, &self.calibration));
        if let Some(failures) = notes::on_failures(&real_row.counts, &self.options.work) {
            // Code that never succeeds has not been measured.
            real_row.valid &= real_row.counts.completed > 0;
            real_row.warnings.push(failures);
        }
        if let Some(goal) = &self.options.goal {
            real_row.checks = goal.checks(trial, &real);
            // The summary knows of a run that was cut short, but not of one that was disturbed.
            let is_disturbed = real.stop().is_none() && !real_row.valid;
            real_row.checks.extend(is_disturbed.then(|| Check::failed(Check::NOT_VALID, 0.0, 1.0)));
        }
        Some([(simulated.row(trial, Backend::Sim), simulated), (real_row, real)])
    }
}
