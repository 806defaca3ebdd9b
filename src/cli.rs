//! The commands. `docs/commands.md` is their reference.

mod arguments;
mod bench;
mod calibrate;
mod check;
mod completions;
mod ctl;
mod failure;
mod files;
mod gif;
mod interrupt;
mod new;
mod output;
mod run;
mod saved;
mod schema;
mod serve;
mod sweep;
mod tune;

pub use arguments::Arguments;
pub use completions::answer_shell;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use poolsim::{Results, builtin, lessons};

use self::arguments::{Command, OutputArguments};
use self::failure::{Exit, Failure, Outcome};
use self::interrupt::Interrupts;
use self::output::Output;

impl Command {
    pub fn execute(self) -> Outcome<Exit> {
        let interrupts = Interrupts::exit_at_once()?;
        match self {
            Self::Run(arguments) => return run::run(&arguments),
            Self::Bench(arguments) => return bench::bench(&arguments, interrupts),
            Self::Sweep(arguments) => return sweep::sweep(&arguments, interrupts),
            Self::Tune(arguments) => return tune::tune(&arguments, interrupts),
            Self::Report { files, output } => report(&files, &output)?,
            Self::Gif(arguments) => gif::gif(arguments)?,
            Self::Serve(arguments) => serve::serve(&arguments)?,
            Self::Ctl(arguments) => ctl::ctl(&arguments)?,
            Self::List => list()?,
            Self::Check(scenario) => check::check(&scenario)?,
            Self::New(arguments) => new::new(&arguments)?,
            Self::Calibrate { out, format } => calibrate::calibrate(out, format)?,
            Self::Schema => print(&format!("{:#}\n", schema::scenario()))?,
            Self::Completions { shell } => print(&shell.script()?)?,
        }
        Ok(Exit::Done)
    }
}

/// Writes a line to standard error, where no name in it may steer the terminal. If that is closed, there is nobody to tell.
pub fn say(line: impl Display) {
    _ = writeln!(io::stderr(), "{}", poolsim_reports::plain_lines(&line.to_string()));
}

/// Writes to standard output.
fn print(text: &str) -> Outcome<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())
        .and_then(|()| out.flush())
        .map_err(Failure::of("write to standard output"))
}

fn list() -> Outcome<()> {
    let mut listing = String::new();
    for builtin in builtin::ALL {
        let description = builtin.source().load(&[])?.description.unwrap_or_default();
        listing += &format!("{:<14} {description}\n", builtin.name);
    }
    listing += "\nLessons, in order:\n";
    for lesson in lessons::ALL {
        listing += &format!("{:<14} {}\n", lesson.name, lesson.title());
    }
    print(&listing)
}

fn report(paths: &[PathBuf], output: &OutputArguments) -> Outcome<()> {
    let mut runs = Vec::new();
    for path in paths {
        let file = saved::results_file(path)?;
        sweep::refuse_unfinished(&file)?;
        let results = Results::from_json(&file.display().to_string(), &files::read(&file)?)?;
        // A run is known by its folder, unless its file has a name of its own.
        let named = if file.ends_with(output::RESULTS) { file.parent() } else { Some(&*file) };
        let label = named.and_then(|named| named.file_stem()).unwrap_or("here".as_ref());
        runs.push((label.to_string_lossy().into_owned(), results));
    }
    // A whole path tells like names apart, and says more in errors, which alone name shards.
    let labels = Vec::from_iter(runs.iter().map(|(label, _)| label.clone()));
    for ((label, results), path) in runs.iter_mut().zip(paths) {
        let is_shard = results.sweep.as_ref().is_some_and(|sweep| sweep.shard.is_some());
        if is_shard || labels.iter().filter(|&other| other == label).count() > 1 {
            *label = path.display().to_string();
        }
    }
    let results = poolsim::reports::merge(runs)?;
    Output::reserve(output, Some(&results))?.deliver(&results)
}
