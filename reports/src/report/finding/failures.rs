//! The sentences on strategies that do not cope with the load, or whose runs cannot be trusted.

use indexmap::IndexMap;
use poolsim_model::results::Row;

use super::{joined, list};
use crate::entry::Entry;
use crate::quantity::Quantity;
use crate::ranking::Criterion;

/// The gravest thing that is wrong with a row that does not cope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Failure {
    Overloaded,
    Invalid,
    EndedEarly,
    OverMemory,
    Loses,
}

impl Failure {
    fn of(row: &Row) -> Self {
        match row {
            Row { overloaded: true, .. } => Self::Overloaded,
            Row { valid: false, .. } => Self::Invalid,
            Row { ended_early: true, .. } => Self::EndedEarly,
            Row { over_memory: true, .. } => Self::OverMemory,
            _ => Self::Loses,
        }
    }

    /// What is said of these `entries`, after their names.
    fn predicate(self, entries: &[&Entry<'_>]) -> String {
        match self {
            Self::Overloaded if entries.len() == 1 => "is overloaded".to_owned(),
            Self::Overloaded => "are overloaded".to_owned(),
            Self::Invalid => "had a run that was not valid (see the warnings)".to_owned(),
            Self::EndedEarly => "stopped early, after only a part of the load".to_owned(),
            Self::OverMemory => "needed more memory than the machine has".to_owned(),
            Self::Loses => {
                let losses = entries.iter().map(|it| it.row.counts.lost_share());
                format!(
                    "lost {} of the requests",
                    Quantity::Share.range(losses).unwrap_or_default()
                )
            }
        }
    }
}

/// The headline where none of `entries` copes.
pub fn headline(entries: &[Entry<'_>]) -> String {
    let mut failures: IndexMap<Failure, Vec<&Entry<'_>>> = IndexMap::new();
    entries.iter().for_each(|it| failures.entry(Failure::of(it.row)).or_default().push(it));
    let is_known = !failures.keys().any(|it| matches!(it, Failure::Invalid | Failure::EndedEarly));
    let clause = |(failure, failed): (&Failure, &Vec<&Entry<'_>>)| {
        let subject = match entries.len() {
            1 => "it".to_owned(),
            _ => list(failed.iter().map(|it| it.name.clone())),
        };
        format!("{subject} {}", failure.predicate(failed))
    };
    let verdict = match (entries, is_known) {
        ([only], true) => format!("{} does not cope with this load", only.name),
        ([only], false) => format!("These results cannot tell how {} does", only.name),
        (_, true) => "No strategy copes with this load".to_owned(),
        (_, false) => "These results cannot tell which strategy is best".to_owned(),
    };
    format!("{verdict}: {}.", Vec::from_iter(failures.iter().map(clause)).join("; "))
}

/// The figure of the sound strategy that lost least, where none of `entries` copes.
pub fn least_bad(entries: &[Entry<'_>], criterion: Criterion) -> Option<String> {
    let sound = || entries.iter().filter(|it| it.row.is_sound() && it.row.counts.completed > 0);
    let lost = |entry: &Entry<'_>| entry.row.counts.lost_share();
    let least = sound().min_by(|a, b| lost(a).total_cmp(&lost(b)))?;
    let figure = format!("a {} of {}", criterion.name, criterion.written(least.row));
    Some(match entries.len() > 1 && entries.iter().all(|it| lost(it) >= lost(least)) {
        true => {
            let share = Quantity::Share.format(lost(least));
            format!("{} lost least, {share}, and served the rest with {figure}.", least.name)
        }
        false => format!("{} served the rest with {figure}.", least.name),
    })
}

/// Those that are left out of a ranking.
pub fn not_ranked(entries: &[Entry<'_>], criterion: Criterion) -> Option<String> {
    let (over_memory, others): (Vec<_>, Vec<_>) = (entries.iter().filter(|it| !it.row.is_sound()))
        .partition(|it| Failure::of(it.row) == Failure::OverMemory);
    let with_figure = |entry: &&Entry<'_>| match entry.row.value(criterion.metric) {
        Some(_) => format!("{} ({} {})", entry.name, criterion.name, criterion.written(entry.row)),
        None => entry.name.clone(),
    };
    joined([
        (!others.is_empty())
            .then(|| format!("Not ranked: {}.", list(others.iter().map(|it| it.label())))),
        (!over_memory.is_empty()).then(|| {
            let names = list(over_memory.iter().map(with_figure));
            format!("Not ranked, for needing more memory than the machine has: {names}.")
        }),
    ])
}
