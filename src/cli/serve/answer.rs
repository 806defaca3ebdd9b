//! What the page asks, and what a simulator answers.

use std::io;

use poolsim::builtin::{self, Builtin};
use poolsim::{InputError, Scenario};
use poolsim_model::layout::Layout;
use poolsim_model::scenario::{Files, Source};
use poolsim_model::units::{format_count, format_number};
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::sliders::{Slider, Sliders};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::print;

/// Over all strategies and replications. More could not be simulated in the usual time limit.
const REQUESTS: u64 = 200_000_000;
/// The name of the text in errors, and the title of a scenario that has none.
const TEXT: &str = "scenario";
pub const SHRINK: &str = "shorten the run, lower `replications` or make the pools smaller; or \
                          download the scenario and use `poolsim run`";

#[derive(Deserialize)]
pub struct Question {
    /// The lesson or scenario that `text` began as, whose data files it may use.
    #[serde(default)]
    name: String,
    /// As last typed.
    text: String,
    /// Each `KEY=VALUE`, as for `--set`, to write into the text first.
    #[serde(default)]
    sets: Vec<String>,
    /// The sliders that were moved since, in order, each with its value. They count from `text`
    /// and not from each other, so a slider's scale holds still and moving back undoes a move.
    #[serde(default)]
    moves: Vec<(String, f64)>,
}

/// An answer is `Controls` unless the text as typed is wrong, and then a `Report` or an `Error`.
#[derive(Serialize)]
#[serde(tag = "part", rename_all = "lowercase")]
pub enum Part {
    Controls { text: String, sliders: Vec<Slider>, command: Repeat },
    Report { page: String },
    Error { cause: String, remedy: Option<String>, place: Option<Place> },
}

/// How to run the scenario for real.
#[derive(Serialize)]
pub struct Repeat {
    words: String,
    /// What the command needs the scenario to be saved as, unless it is built in.
    file: Option<String>,
    /// `threads` or `processes`.
    on: &'static str,
}

/// The line counts from 1, and the columns from 0 in UTF-16 units, as a browser's do.
#[derive(Serialize)]
pub struct Place {
    line: usize,
    from: usize,
    to: usize,
}

impl Part {
    pub fn error(error: &InputError) -> Self {
        let (cause, remedy) = error.words();
        let place = error.line_in(TEXT).map(|(line, text, span)| {
            let column = |byte: usize| text[..byte].encode_utf16().count();
            Place { line, from: column(span.start), to: column(span.end) }
        });
        Self::Error { cause: cause.to_owned(), remedy: remedy.map(str::to_owned), place }
    }

    pub fn line(&self) -> String {
        serde_json::to_string(self).expect("a part has only plain data") + "\n"
    }
}

/// Answers the question on standard input.
pub fn answer() -> Outcome<()> {
    let question = serde_json::from_reader(io::stdin().lock()).map_err(Failure::of("read"))?;
    match simulate(&question) {
        Err(Failure::BadInput(error)) => print(&Part::error(&error).line()),
        outcome => outcome,
    }
}

fn simulate(question: &Question) -> Outcome<()> {
    let origin = builtin::find(&question.name);
    let files = origin.map_or(&[][..], |origin| origin.files);
    let load = |text: &str| Source::new(TEXT, text, Files::Sealed(files)).load(&[]);

    let mut typed = load(&question.text)?;
    let mut document = Document::parse(&question.text)?;
    if !question.sets.is_empty() {
        document.apply(&question.sets)?;
        // The page does not have this text, so a line in it would mislead.
        typed = load(&document.text()).map_err(|error| error.within("--set"))?;
    }
    let mut sliders = Sliders::of(&typed);
    sliders.write(&question.moves, &mut document)?;
    let text = document.text();
    let command = repeat(&typed, origin, &text);
    let scenario = if question.moves.is_empty() { Ok(typed) } else { load(&text) };
    print(&Part::Controls { sliders: sliders.show(scenario.as_ref().ok()), text, command }.line())?;

    let scenario = scenario?;
    check_size(&scenario)?;
    let mut results = poolsim::simulate(&scenario);
    poolsim::add_replays(&mut results, &scenario);
    let charts = poolsim_reports::svg_charts(&results).map_err(Failure::of("draw the charts"))?;
    print(&Part::Report { page: poolsim_reports::page(&results, &charts) }.line())
}

/// Refuses at once what is sure to meet the time limit.
fn check_size(scenario: &Scenario) -> Result<(), InputError> {
    let runs = f64::from(scenario.replications) * scenario.contenders.len() as f64;
    let requests = scenario.workload.expected_size().0 * runs;
    if requests <= REQUESTS as f64 {
        return Ok(());
    }
    let (requests, limit) = (format_number(requests), format_count(REQUESTS));
    let cause = format!(
        "all strategies and replications come to about {requests} requests, and the playground \
         simulates up to {limit}"
    );
    Err(InputError::new(cause).remedy(SHRINK))
}

/// The command holds no text of the user's.
fn repeat(scenario: &Scenario, origin: Option<Builtin>, text: &str) -> Repeat {
    let name = origin.map_or(TEXT, |origin| origin.name);
    let is_built_in = origin.is_some_and(|it| it.text == text);
    let file = (!is_built_in).then(|| format!("{name}.toml"));
    let has_server = scenario.contenders.iter().any(|it| matches!(it.layout, Layout::JobServer(_)));
    let (kind, on) = if has_server { ("process", "processes") } else { ("thread", "threads") };
    let words = format!("poolsim bench {} --on {kind}", file.as_deref().unwrap_or(name));
    Repeat { words, file, on }
}
