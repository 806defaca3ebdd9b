//! A table of text, built a column at a time.

use crate::entry::Entry;
use crate::quantity::{ABSENT, ROUGH, ROUGH_NOTE, figure, lost};

/// All columns have the same length.
pub struct Table {
    pub title: String,
    pub columns: Vec<Column>,
    /// Sentences that go under it.
    pub notes: Vec<String>,
}

pub struct Column {
    /// May have two lines.
    pub header: String,
    pub cells: Vec<String>,
    /// Words are aligned left and may wrap; figures are aligned right.
    pub is_words: bool,
    /// Names the line or gives its share lost, so it is repeated wherever a table is split.
    pub is_key: bool,
}

/// Makes a [`Table`] with one line for each of `lines`.
pub struct Builder<'a, Line> {
    lines: &'a [Line],
    table: Table,
}

impl Table {
    pub fn build<Line>(title: impl Into<String>, lines: &[Line]) -> Builder<'_, Line> {
        Builder {
            lines,
            table: Self { title: title.into(), columns: Vec::new(), notes: Vec::new() },
        }
    }

    /// A table whose lines are entries, starting with their names.
    pub fn of_entries<'a, 'b>(
        title: impl Into<String>,
        entries: &'a [Entry<'b>],
    ) -> Builder<'a, Entry<'b>> {
        Self::build(title, entries).name("strategy", Entry::label)
    }

    /// The number of lines.
    pub fn height(&self) -> usize {
        self.columns.first().map_or(0, |column| column.cells.len())
    }

    pub(super) fn has_figures(&self) -> bool {
        self.columns.iter().any(|column| !column.is_key)
    }
}

impl<Line> Builder<'_, Line> {
    /// A column that names the lines.
    pub fn name(self, header: &str, cell: impl Fn(&Line) -> String) -> Self {
        self.column(header, true, true, |line| Some(cell(line)))
    }

    /// A column of the share lost.
    pub fn share_lost(self, header: &str, cell: impl Fn(&Line) -> Option<String>) -> Self {
        self.column(header, false, true, cell)
    }

    /// A column of words, left out if no line has any.
    pub fn words(self, header: &str, cell: impl Fn(&Line) -> Option<String>) -> Self {
        self.column(header, true, false, cell)
    }

    /// A column of figures, left out if no line has one.
    pub fn figures(self, header: &str, cell: impl Fn(&Line) -> Option<String>) -> Self {
        self.column(header, false, false, cell)
    }

    /// Applies `add` only if some line meets `condition`.
    pub fn if_any(self, condition: impl Fn(&Line) -> bool, add: impl FnOnce(Self) -> Self) -> Self {
        if self.lines.iter().any(condition) { add(self) } else { self }
    }

    pub fn note(mut self, sentence: impl Into<String>) -> Self {
        self.table.notes.push(sentence.into());
        self
    }

    pub fn finish(self) -> Table {
        self.table
    }

    fn column(
        mut self,
        header: &str,
        is_words: bool,
        is_key: bool,
        cell: impl Fn(&Line) -> Option<String>,
    ) -> Self {
        let cells: Vec<Option<String>> = self.lines.iter().map(cell).collect();
        if cells.iter().flatten().any(|cell| !cell.is_empty()) {
            let cells = cells.into_iter().map(|cell| cell.unwrap_or(ABSENT.to_owned())).collect();
            self.table.columns.push(Column { header: header.to_owned(), cells, is_words, is_key });
        }
        self
    }
}

impl Builder<'_, Entry<'_>> {
    /// A column of each entry's value of `metric`.
    pub fn metric(self, header: &str, metric: &str) -> Self {
        self.figures(header, |entry| figure(&entry.row.metrics, metric))
    }

    /// [`metric`](Self::metric), left out if it is 0 throughout.
    pub fn nonzero(self, header: &str, metric: &str) -> Self {
        self.if_any(|entry| entry.has(metric), |table| table.metric(header, metric))
    }

    /// A column of each entry's share lost.
    pub fn lost(self) -> Self {
        self.share_lost("lost", |entry| Some(lost(&entry.row.counts)))
    }
}

/// Explains the mark under the first table that has it.
pub fn explain_rough_percentiles(tables: &mut [Table]) {
    let has_mark =
        |column: &Column| !column.is_words && column.cells.iter().any(|it| it.starts_with(ROUGH));
    if let Some(table) = tables.iter_mut().find(|table| table.columns.iter().any(has_mark)) {
        table.notes.push(ROUGH_NOTE.to_owned());
    }
}
