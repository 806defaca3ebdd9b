//! Keeping the page under 5 MB. Each part has its share, in bytes; the replay keeps to its own 2 MB.

use super::recipe::Recipe;
use crate::charts::Chart;
use crate::report::{Report, Table};
use crate::text::shortened;

const CHARTS: usize = 1_600_000;
const TABLES: usize = 700_000;
/// For each of the finding, the introduction, the warnings and the notes.
const SENTENCES: usize = 50_000;
const SCENARIOS: usize = 300_000;
/// The most markup around a cell or a sentence, and around a table, a chart or a scenario.
const MARKUP: [usize; 2] = [48, 400];
/// In characters.
const LONGEST_SENTENCE: usize = 4000;

/// Cuts `report` and `recipes` down to their shares, and returns the charts that fit theirs.
pub fn fit<'a>(
    report: &mut Report,
    charts: &'a [Chart],
    recipes: &mut Vec<Recipe>,
) -> Vec<&'a Chart> {
    let mut left_out = Vec::new();
    report.title = shortened(&report.title, 200);
    let lists = report.remarks.iter_mut().map(|(_, sentences)| sentences);
    lists.chain([&mut report.finding, &mut report.intro]).for_each(fit_sentences);
    if fit_tables(&mut report.tables) {
        left_out.push("some lines of its tables, whose figures are in results.json".to_owned());
    }
    let (mut room, all) = (Room(SCENARIOS), recipes.len());
    recipes.retain(|it| {
        room.take(
            MARKUP[1] + size(&it.toml) + size(&it.lead) + it.command.as_deref().map_or(0, size),
        )
    });
    if recipes.len() < all {
        left_out.push("a scenario, which is in results.json".to_owned());
    }
    let mut room = Room(CHARTS);
    let (kept, others): (Vec<_>, Vec<_>) = charts
        .iter()
        .partition(|chart| room.take(MARKUP[1] + size(&chart.title) + chart.svg.len()));
    if !others.is_empty() {
        let files: Vec<String> = others.iter().map(|chart| format!("{}.svg", chart.name)).collect();
        left_out.push(format!("the charts {}", shortened(&files.join(", "), LONGEST_SENTENCE)));
    }
    if !left_out.is_empty() {
        report
            .intro
            .push(format!("To stay small, this page leaves out {}.", left_out.join("; and ")));
    }
    kept
}

struct Room(usize);

impl Room {
    fn take(&mut self, bytes: usize) -> bool {
        self.0.checked_sub(bytes).map(|left| self.0 = left).is_some()
    }
}

fn fit_sentences(sentences: &mut Vec<String>) {
    let (mut room, all) = (Room(SENTENCES), sentences.len());
    sentences.iter_mut().for_each(|sentence| *sentence = shortened(sentence, LONGEST_SENTENCE));
    sentences.retain(|sentence| room.take(size(sentence)));
    if sentences.len() < all {
        sentences.push(format!("{} more are in results.json.", all - sentences.len()));
    }
}

/// Each table may take half of what is left, or all if it is the last. Says whether any was cut.
fn fit_tables(tables: &mut Vec<Table>) -> bool {
    let (mut left, mut to_come, mut is_cut) = (TABLES, tables.len(), false);
    tables.retain_mut(|table| {
        to_come -= 1;
        let share = if to_come == 0 { left } else { left / 2 };
        let (mut room, all) = (Room(share), table.height());
        let headers = table.columns.iter().map(|column| &column.header);
        let words = headers.chain(&table.notes).chain([&table.title]).map(|it| size(it));
        let line = |line: usize| table.columns.iter().map(|column| size(&column.cells[line])).sum();
        let has_room = room.take(MARKUP[1] + words.sum::<usize>());
        let kept = (0..all).take_while(|&index| has_room && room.take(line(index))).count();
        table.columns.iter_mut().for_each(|column| column.cells.truncate(kept));
        if kept < all {
            table.notes.push(format!("Only the first {kept} of {all} lines are shown."));
            is_cut = true;
        }
        left -= share - room.0;
        kept > 0
    });
    is_cut
}

/// The most bytes that `text` takes on the page.
fn size(text: &str) -> usize {
    MARKUP[0] + text.len() + 5 * text.matches(['<', '>', '&', '"', '\'']).count()
}
