//! The report as plain text.

use comfy_table::{CellAlignment, LineStyle, TableStyle};
use poolsim_model::Results;
use poolsim_model::job_server::Status;
use textwrap::Options;
use unicode_width::UnicodeWidthStr;

use crate::report::{Column, Report, Table};

/// In terminal columns, as are the other constants.
const WIDTH: usize = 100;
const GAP: usize = 2;
/// Words are wrapped down to this width before a table is split.
const NARROWEST_WORDS: usize = 16;
/// Even figures are wrapped at this width, so that any one fits beside the key columns.
const WIDEST_FIGURES: usize = 30;

/// The whole report for a terminal: plain text, with every line within 100 columns but those to
/// paste.
pub fn table(results: &Results) -> String {
    // Lines to paste come last, and are never wrapped.
    let pastes = crate::tuning::pastes(results).into_iter();
    let pastes = pastes.map(|it| format!("\n{}{}", paragraphs([&it.title], "# ", "# "), it.text));
    text(Report::of(results)) + &pastes.collect::<String>()
}

/// The status of the job server of this name, likewise.
pub fn status(name: &str, status: &Status) -> String {
    text(Report::of_status(name, status))
}

fn text(Report { title, finding, intro, tables, remarks }: Report) -> String {
    let mut blocks = vec![paragraphs([&title].into_iter().chain(&intro), "", "")];
    blocks.extend((!finding.is_empty()).then(|| paragraphs(&finding, "", "")));
    for table in &tables {
        let parts: Vec<String> =
            split(table).iter().map(|part| grid(part, table.height())).collect();
        let title = paragraphs([&table.title], "", "");
        blocks.push(title + &parts.join("\n") + &paragraphs(&table.notes, "", ""));
    }
    for (heading, sentences) in &remarks {
        blocks.push(format!("{heading}\n{}", paragraphs(sentences, "- ", "  ")));
    }
    blocks.join("\n")
}

fn paragraphs<'a>(texts: impl IntoIterator<Item = &'a String>, first: &str, rest: &str) -> String {
    let options = Options::new(WIDTH).initial_indent(first).subsequent_indent(rest);
    texts.into_iter().map(|text| wrapped(text, &options) + "\n").collect()
}

/// Breaks lines at spaces, and within a word only if it is longer than a line.
fn wrapped(text: &str, options: &Options<'_>) -> String {
    // This selector widens the character before it in some terminals only, so it is left out.
    let text = text.replace('\u{fe0f}', "");
    textwrap::fill(&text, options.clone().word_splitter(textwrap::WordSplitter::NoHyphenation))
}

/// The table's columns in as few groups as fit the width. Each group has all the key columns.
fn split(table: &Table) -> Vec<Vec<&Column>> {
    let (keys, others): (Vec<_>, Vec<_>) = table.columns.iter().partition(|column| column.is_key);
    let needed = |column: &Column| least_width(column) + GAP;
    let room = (WIDTH + GAP).saturating_sub(keys.into_iter().map(needed).sum());
    let (mut group, mut used) = (0, 0);
    let mut groups = Vec::new();
    for column in others {
        if used > 0 && used + needed(column) > room {
            (group, used) = (group + 1, 0);
        }
        used += needed(column);
        groups.push(group);
    }
    let columns_of = |wanted: usize| {
        let mut groups = groups.iter();
        table.columns.iter().filter(|it| it.is_key || groups.next() == Some(&wanted)).collect()
    };
    (0..=group).map(columns_of).collect()
}

fn grid(columns: &[&Column], height: usize) -> String {
    // Columns of words take what is left over, from left to right.
    let least: usize = columns.iter().map(|column| least_width(column) + GAP).sum();
    let mut spare = (WIDTH + GAP).saturating_sub(least);
    let widths = columns.iter().map(|column| {
        let more = spare.min(full_width(column) - least_width(column));
        spare -= more;
        Options::new(least_width(column) + more)
    });
    let widths: Vec<Options<'_>> = widths.collect();

    let mut grid = comfy_table::Table::new();
    grid.load_style(TableStyle::new().header_separator(LineStyle::none().fill('─')));
    let header_lines = columns.iter().map(|column| column.header.lines().count()).max();
    grid.set_header(columns.iter().map(|column| {
        "\n".repeat(header_lines.unwrap_or(0) - column.header.lines().count()) + &column.header
    }));
    for line in 0..height {
        let cells = columns.iter().zip(&widths);
        grid.add_row(cells.map(|(column, width)| wrapped(&column.cells[line], width)));
    }
    for (place, (drawn, column)) in grid.column_iter_mut().zip(columns).enumerate() {
        drawn.set_padding((if place == 0 { 0 } else { GAP as u16 }, 0));
        if !column.is_words {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
    }
    grid.trim_fmt() + "\n"
}

fn full_width(column: &Column) -> usize {
    let texts = column.header.lines().chain(column.cells.iter().map(String::as_str));
    texts.map(UnicodeWidthStr::width).max().unwrap_or(0)
}

fn least_width(column: &Column) -> usize {
    full_width(column).min(if column.is_words { NARROWEST_WORDS } else { WIDEST_FIGURES })
}
