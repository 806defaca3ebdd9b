//! What the report says, as plain data that the terminal and the page both render.

mod behaviour;
mod differences;
mod finding;
mod intro;
mod latency;
mod log_check;
mod measured;
mod stages;
mod status;
mod sweep;
mod table;
mod targets;

use indexmap::IndexMap;
use poolsim_model::Results;
use poolsim_model::results::Tuning;

pub use self::sweep::sweep_remarks;
pub use self::table::{Column, Table};
use crate::entry::{Entry, entries, method};
use crate::text::plain;

/// All text in it is safe to print, but not yet escaped for HTML.
pub struct Report {
    pub title: String,
    /// What the results come to, in sentences. The first is the headline.
    pub finding: Vec<String>,
    /// Sentences on the scenario, the method, the arrivals and the host.
    pub intro: Vec<String>,
    pub tables: Vec<Table>,
    /// Headed lists of sentences, none of them empty.
    pub remarks: Vec<(&'static str, Vec<String>)>,
}

impl Report {
    pub fn of(results: &Results) -> Self {
        if let Some(survey) = crate::sweep::Survey::of(results) {
            return Self::of_sweep(results, &survey);
        }
        let entries = entries(results);
        let mut tables = vec![
            targets::table(&entries),
            latency::main(&entries),
            behaviour::makespan(&entries),
            behaviour::clients(&entries),
            behaviour::limits(&entries),
            behaviour::resources(&entries),
            latency::classes(&entries),
        ];
        tables.extend(stages::tables(&entries));
        tables.extend(differences::tables(results, &entries));
        tables.extend([measured::against_simulated(&entries), measured::costs(&entries)]);
        tables.splice(..0, crate::tuning::tables(results));
        tables.retain(Table::has_figures);
        table::explain_rough_percentiles(&mut tables);

        let safe = |lines: &[String]| lines.iter().map(|line| plain(line).into_owned()).collect();
        let mut remarks: Vec<(_, Vec<String>)> =
            vec![("Warnings", safe(&warnings(&entries))), ("Notes", safe(&results.notes))];
        remarks.retain(|(_, sentences)| !sentences.is_empty());
        Self {
            title: plain(results.name()).into_owned(),
            finding: finding(results),
            intro: safe(&intro::sentences(results, &entries)),
            tables,
            remarks,
        }
    }
}

/// What `results` come to, in plain sentences that are safe to print. The first is the headline.
pub fn finding(results: &Results) -> Vec<String> {
    let sentences = match crate::sweep::Survey::of(results) {
        Some(survey) => survey.finding(),
        None if results.tuning.is_some() => crate::tuning::recommendation(results),
        None => finding::sentences(results, &entries(results)),
    };
    with_log_check(results, [on_targets(results), sentences].concat())
}

/// The part of the [`finding`] that a script's user must not miss: who meets the targets of a run or
/// a sweep, and how far work from a log can be trusted.
pub fn verdicts(results: &Results) -> Vec<String> {
    with_log_check(results, on_targets(results))
}

fn on_targets(results: &Results) -> Vec<String> {
    if results.results.iter().all(|row| row.checks.is_empty()) {
        return Vec::new();
    }
    match crate::sweep::Survey::of(results) {
        Some(survey) => survey.on_targets(),
        None => targets::sentences(&entries(results)),
    }
}

/// `sentences` and those on the log, safe to print.
fn with_log_check(results: &Results, sentences: Vec<String>) -> Vec<String> {
    log_check::around(results, sentences).iter().map(|it| plain(it).into_owned()).collect()
}

/// Each warning once, after the names of all that it concerns.
fn warnings(entries: &[Entry<'_>]) -> Vec<String> {
    let mut concerned: IndexMap<&String, Vec<String>> = IndexMap::new();
    for entry in entries {
        for row in entry.rows() {
            // The finding and the table of targets have said this one.
            for warning in row.warnings.iter().filter(|it| *it != Tuning::MISSED) {
                concerned.entry(warning).or_default().push(match entry.simulated {
                    Some(_) => format!("{} ({})", entry.name, method(row.backend)),
                    None => entry.name.clone(),
                });
            }
        }
    }
    concerned.iter().map(|(warning, names)| format!("{}: {warning}", names.join("; "))).collect()
}
