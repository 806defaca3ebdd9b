//! Many short strings in one allocation.

/// The ids of a trace's rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ids {
    text: String,
    /// Where each row's id ends in `text`.
    ends: Vec<usize>,
}

impl Ids {
    /// The id of `row`, which must be a row of the trace.
    pub fn get(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start..self.ends[row]]
    }

    pub(super) fn push(&mut self, id: &str) {
        self.text.push_str(id);
        self.ends.push(self.text.len());
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|row| self.get(row))
    }

    /// The ids of `rows`, in that order.
    pub(super) fn select(&self, rows: &[u32]) -> Self {
        let mut selected = Self::default();
        rows.iter().for_each(|&row| selected.push(self.get(row as usize)));
        selected
    }
}
