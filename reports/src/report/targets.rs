//! A run against its `--target`s: who meets them, and by how much the others miss.

use poolsim_model::results::{Backend, Check, Row};
use poolsim_model::tuning::Verdict;

use super::table::{Builder, Table};
use crate::entry::Entry;
use crate::targets::{by_targets, check_of, doubt, mark, reasons, stated, verdict, written};
use crate::tuning::{checked, label};

/// More misses than this are left to the table.
const MOST_EXPLAINED: usize = 6;

pub fn sentences(entries: &[Entry<'_>]) -> Vec<String> {
    by_targets(entries)
        .iter()
        .flat_map(|(targets, entries)| on_one_goal(targets, entries))
        .collect()
}

fn on_one_goal(targets: &str, entries: &[&Entry<'_>]) -> Vec<String> {
    let (meeting, others): (Vec<&Entry<'_>>, Vec<_>) =
        entries.iter().partition(|entry| verdict(entry.row) == Some(Verdict::Meets));
    let is_undecided = |entry: &&&Entry<'_>| verdict(entry.row) == Some(Verdict::Undecided);
    let undecided = others.iter().find(is_undecided);
    let mut sentences = Vec::from_iter(match (&meeting[..], others.len()) {
        ([], 1) => None,
        ([], _) if undecided.is_some() => Some(format!("No strategy is sure to meet {targets}.")),
        ([], _) => Some(format!("No strategy meets {targets}.")),
        ([only], _) => Some(format!("{} meets {targets}.", only.name)),
        (_, 0) => Some(format!("Every strategy meets {targets}.")),
        _ => {
            let names = Vec::from_iter(meeting.iter().map(|entry| entry.name.as_str())).join("; ");
            Some(format!("{} of {} meet {targets}: {names}.", meeting.len(), entries.len()))
        }
    });
    let object = match sentences.is_empty() {
        true => targets,
        false if stated([entries[0].row]).len() == 1 => "the target",
        false => "the targets",
    };
    sentences.extend(others.iter().take(MOST_EXPLAINED).map(|entry| {
        let (name, reasons) = (&entry.name, reasons(entry.row));
        match is_undecided(&entry) {
            true => format!("{} whether {name} meets {object}: {reasons}.", doubt(entry.row).0),
            false => format!("{name} misses {object}: {reasons}."),
        }
    }));
    if others.len() > MOST_EXPLAINED {
        sentences.push(format!("The table has the other {}.", others.len() - MOST_EXPLAINED));
    }
    sentences.extend(
        undecided
            .map(|entry| format!("What cannot be told counts as a miss. {}", doubt(entry.row).1)),
    );
    if meeting.iter().any(|it| it.row.backend == Backend::Real && it.row.replications == 1) {
        sentences.push("One run has no interval, so another might miss.".to_owned());
    }
    sentences
}

pub fn table(entries: &[Entry<'_>]) -> Table {
    let targets = stated(entries.iter().map(|entry| entry.row));
    let table = Table::of_entries(format!("Against {}", written(&targets)), entries).lost();
    with_checks(table, &targets, |entry| entry.row).finish()
}

/// Adds a column for each of `targets`, and one that says whether a line's row meets its own.
pub(super) fn with_checks<'b, 'r, Line>(
    mut table: Builder<'b, Line>,
    targets: &[&Check],
    row: impl Fn(&Line) -> &'r Row,
) -> Builder<'b, Line> {
    for target in targets {
        table = table.figures(&label(&target.metric), |it| checked(check_of(row(it), target)?));
    }
    let has = |line: &Line, test: fn(&Check) -> bool| row(line).checks.iter().any(test);
    table
        .words("meets", |line| mark(row(line)))
        .if_any(
            |line| has(line, |check| !check.implied && check.bound != check.value),
            |it| it.note("In brackets, the worse end of the 95% interval, which must meet the target."),
        )
        .if_any(
            |line| has(line, |check| check.implied),
            |it| it.note("To meet a target, a pool must also keep up, fit in memory, and lose only what a target allows, in runs that are valid and long enough."),
        )
}
