//! The command line's shape and help.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use poolsim::{Calibration, Goal, InputError, Scenario, WorkerKind};
use poolsim_model::{limits, units};

use super::completions::{self, Shell};
use super::failure::{Failure, Outcome};
use super::files;

/// Which worker pool, with which settings, for this bursty load?
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  poolsim run flash-crowd      # simulate a built-in scenario and chart it
  poolsim bench flash-crowd    # measure it on real workers too
  poolsim new my.toml          # start a scenario of your own
  poolsim serve                # take the lessons, in a browser

Exit codes: 0 done, 1 the run failed, 2 bad input, 3 target not met or measurement not valid, 130 interrupted"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Simulate every strategy of a scenario
    #[command(after_help = "\
Examples:
  poolsim run flash-crowd
  poolsim run flash-crowd --set strategy.fixed-10.size=16
  poolsim run my.toml --only fixed,watermark --format json
  poolsim run my.toml --only current --target \"p99<=250ms\"    # exits with 3 on a miss")]
    Run(RunArguments),
    /// Run the strategies on real threads and processes, each beside its simulation
    #[command(after_help = "\
Examples:
  poolsim bench flash-crowd --on thread,process --runs 1
  poolsim bench my.toml --command 'gzip -c sample.log'")]
    Bench(BenchArguments),
    /// Simulate a scenario at many values of one or more keys
    Sweep(super::sweep::SweepArguments),
    /// Find the cheapest settings of each strategy that meet a target
    Tune(super::tune::TuneArguments),
    /// Draw saved results again, merge a sweep's shards, or compare several runs
    #[command(after_help = "\
Examples:
  poolsim report results/flash-crowd-001 --format csv
  poolsim report results/before results/after --out comparison")]
    Report {
        /// A results.json, or the folder that holds one
        #[arg(required = true, value_name = "RESULTS")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        output: OutputArguments,
    },
    /// Export the replay of saved results as an animated GIF
    #[command(after_help = "\
Examples:
  poolsim gif results/flash-crowd-001
  poolsim gif results/flash-crowd-001 --only fixed-10,watermark --to 3s --out slide.gif")]
    Gif(super::gif::GifArguments),
    /// Open the playground: lessons and scenarios, with sliders, in a browser
    #[command(after_help = "\
Examples:
  poolsim serve
  poolsim serve --port 8080 --no-open --time-limit 30s")]
    Serve(super::serve::ServeArguments),
    /// Look at a running job server, or give it a command
    #[command(after_help = "\
Examples:
  poolsim bench dispatcher --set duration=10min --control jobs &
  poolsim ctl jobs status --watch
  poolsim ctl jobs processes 2
  poolsim ctl jobs stop")]
    Ctl(CtlArguments),
    /// List the built-in scenarios
    #[command(after_help = "\
Examples:
  poolsim list
  poolsim new --like retry-storm    # print one of them")]
    List,
    /// Check a scenario and say how it is understood, without running it
    #[command(after_help = "\
Examples:
  poolsim check my.toml
  poolsim check flash-crowd --set work.io=80ms")]
    Check(ScenarioArguments),
    /// Write a commented scenario to start from, or one that replays an access log
    #[command(after_help = "\
Examples:
  poolsim new my.toml
  poolsim new copy.toml --like flash-crowd
  poolsim new site.toml --from access.log --server nginx --config www.conf")]
    New(NewArguments),
    /// Measure what workers cost on this machine, for --calibration
    #[command(after_help = "\
Examples:
  poolsim calibrate --out costs.json
  poolsim run flash-crowd --calibration costs.json")]
    Calibrate {
        /// The file to create [default: calibration.json]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// What to print. With json, no file is written unless --out is given
        #[arg(long, default_value = "table", ignore_case = true)]
        format: TableOrJson,
    },
    /// Print the JSON Schema of scenario files, for an editor to complete and check them
    #[command(after_help = "\
Examples:
  poolsim schema > poolsim.schema.json

Then make this the first line of each scenario beside it:
  #:schema ./poolsim.schema.json")]
    Schema,
    /// Print the script with which a shell completes commands, flags and scenarios
    #[command(after_help = "\
Examples:
  source <(poolsim completions bash)    # in ~/.bashrc
  source <(poolsim completions zsh)     # in ~/.zshrc, after compinit
  poolsim completions fish | source     # in ~/.config/fish/config.fish")]
    Completions {
        /// The shell that will read the script
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

#[derive(Args)]
pub struct ScenarioArguments {
    /// A scenario file, or the name of a built-in one (see `poolsim list`)
    #[arg(add = completions::scenarios())]
    pub scenario: PathBuf,
    /// Change any scenario key; strategy.NAME.size=8 for one strategy
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Keep only these strategies
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
}

#[derive(Args)]
pub struct OutputArguments {
    /// The folder for results and charts [default: a new one under results/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// What to print. With json or csv, no files are written unless --out is given
    #[arg(long, default_value = "table", ignore_case = true)]
    pub format: Format,
}

/// The arguments of both `run` and `bench`.
#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    pub scenario: ScenarioArguments,
    #[command(flatten)]
    pub output: OutputArguments,
    /// Write a CSV row for each request
    #[arg(long, value_name = "FILE")]
    pub per_request: Option<PathBuf>,
    /// Simulate with the costs that `poolsim calibrate` saved
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
    /// Threads that simulate; the results do not depend on it [default: one a processor]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

#[derive(Args)]
pub struct TargetArguments {
    /// A limit to meet, in quotes: "p99<=250ms", "rejected<=0.1%", "memory_peak<=2GiB". Repeatable
    #[arg(long, value_name = "FIGURE<=LIMIT")]
    target: Vec<String>,
}

#[derive(Args)]
pub struct RunArguments {
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub targets: TargetArguments,
}

#[derive(Args)]
pub struct BenchArguments {
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub targets: TargetArguments,
    /// The kinds of worker [default: the scenario's workers.kind, else both]
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', ignore_case = true)]
    pub on: Vec<Kind>,
    /// Runs of each strategy, in place of the scenario's replications [default: 3, or 1 with --control]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=limits::RUNS as i64))]
    pub runs: Option<u32>,
    /// Have each request run this shell command, in place of the scenario's work
    #[arg(long, value_name = "COMMAND")]
    pub command: Option<String>,
    /// Stop a run that takes longer, such as 90s [default: several times its simulated length]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub deadline: Option<Duration>,
    /// Make the job server reachable as `poolsim ctl NAME`
    #[arg(long, value_name = "NAME")]
    pub control: Option<String>,
    /// Keep the logs that a pipeline's stages write, in this new folder
    #[arg(long, value_name = "DIR")]
    pub logs: Option<PathBuf>,
}

#[derive(Args)]
pub struct CtlArguments {
    /// The name that the server was given with --control
    pub name: String,
    /// status, pause, resume, stop, processes N, sleep on, sleep off, or kill worker N [default: status]
    #[arg(value_name = "COMMAND")]
    pub words: Vec<String>,
    /// Show the status twice a second, until the server ends
    #[arg(long)]
    pub watch: bool,
    /// Return from pause and stop at once, not when the open jobs are done
    #[arg(long)]
    pub no_wait: bool,
    /// What to print. With json, each status is one line
    #[arg(long, default_value = "table", ignore_case = true)]
    pub format: TableOrJson,
}

#[derive(Args)]
pub struct NewArguments {
    /// The file to create [default: standard output]
    pub file: Option<PathBuf>,
    /// The built-in scenario to copy
    #[arg(long, value_name = "NAME", default_value = "starter", add = completions::built_ins())]
    #[arg(conflicts_with_all = ["from", "server", "log_format", "config", "workers"])]
    pub like: String,
    /// The access log to replay, plain or gzip
    #[arg(long, value_name = "LOG", requires = "server")]
    pub from: Option<PathBuf>,
    /// What wrote the log: nginx, apache, php-fpm or gunicorn
    #[arg(long, value_name = "SERVER", requires = "from")]
    pub server: Option<String>,
    /// The log's format, as in the server's configuration [default: the server's standard one]
    #[arg(long, value_name = "FORMAT", requires = "from", allow_hyphen_values = true)]
    pub log_format: Option<String>,
    /// The pool's configuration file, PHP-FPM's or Apache's, to compare with other settings
    #[arg(long, value_name = "FILE", requires = "from")]
    pub config: Option<PathBuf>,
    /// The PHP-FPM pool to take, if the configuration has several
    #[arg(long, value_name = "NAME", requires = "config")]
    pub pool: Option<String>,
    /// The size of the fixed pool that served the log
    #[arg(long, value_name = "N", requires = "from", conflicts_with = "config")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub workers: Option<u32>,
    /// Change any scenario key; strategy.NAME.size=8 for one strategy
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum TableOrJson {
    Table,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    #[value(alias = "threads")]
    Thread,
    #[value(alias = "processes")]
    Process,
}

pub fn duration(text: &str) -> Result<Duration, String> {
    units::parse_duration(text).map(Duration::from_nanos)
}

impl Kind {
    pub fn of_worker(&self) -> WorkerKind {
        match self {
            Self::Thread => WorkerKind::Thread,
            Self::Process => WorkerKind::Process,
        }
    }
}

impl ScenarioArguments {
    pub fn load(&self) -> Outcome<Scenario> {
        let mut scenario = poolsim::load(&self.scenario, &self.set)?;
        self.keep_chosen(&mut scenario).map(|()| scenario).map_err(Failure::from)
    }

    /// Applies `--only`.
    pub fn keep_chosen(&self, scenario: &mut Scenario) -> Result<(), InputError> {
        // A name may itself have commas.
        let whole = self.only.join(",");
        if scenario.contenders.iter().any(|contender| contender.name == whole) {
            scenario.keep_only(&[whole])?;
        } else if !self.only.is_empty() {
            scenario.keep_only(
                &self.only.iter().map(|name| name.trim().to_owned()).collect::<Vec<_>>(),
            )?;
        }
        Ok(())
    }
}

impl TargetArguments {
    pub fn goal(&self) -> Result<Option<Goal>, InputError> {
        (!self.target.is_empty()).then(|| Goal::new(&self.target, None)).transpose()
    }
}

impl Common {
    /// Reads the scenario and the calibration, and sizes the pool of threads that simulate.
    pub fn load(&self) -> Outcome<(Scenario, Option<Calibration>)> {
        Ok((self.scenario.load()?, self.prepare()?))
    }

    /// All of [`load`](Self::load) but the scenario.
    pub fn prepare(&self) -> Outcome<Option<Calibration>> {
        let read = |path: &PathBuf| {
            Calibration::from_json(&path.display().to_string(), &files::read(path)?)
        };
        let calibration = self.calibration.as_ref().map(read).transpose()?;
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.unwrap_or(0).into());
        threads.build_global().map_err(Failure::of("start threads"))?;
        Ok(calibration)
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    /// The words of each example in the help of `command`, without the shell's own.
    fn examples(command: &clap::Command) -> Vec<Vec<String>> {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let lines = help.lines().skip_while(|line| *line != "Examples:").skip(1);
        let words = |line: &str| {
            let line = line.trim().replace("source <(", "").replace(')', "");
            let words = shlex::split(&line).expect("quotes are closed").into_iter();
            words.take_while(|word| !["&", ">", "|"].contains(&word.as_str())).collect()
        };
        lines.take_while(|line| !line.is_empty()).map(words).collect()
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        let program = Arguments::command();
        for command in program.get_subcommands().chain([&program]) {
            let (name, examples) = (command.get_name(), examples(command));
            let shows_it = |words: &Vec<String>| words[..2].iter().any(|word| word == name);
            assert!(examples.iter().any(shows_it), "`{name}` has no example");
            for words in examples {
                assert_eq!(words[0], "poolsim");
                if let Err(error) = Arguments::try_parse_from(&words) {
                    panic!("{words:?}: {error}");
                }
            }
        }
    }
}
