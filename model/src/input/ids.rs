//! Many short strings in one allocation.

use super::InputError;
use super::error::out_of_memory;

/// Follows each id. No cell holds it, as every line end is read as `\n`.
const END: u8 = b'\r';
/// The start of every so many ids is kept. The others are found by counting from there.
const STRIDE: usize = 8;

/// The ids of a trace's rows.
#[derive(Debug, Clone, Default)]
pub struct Ids {
    /// In the file's order.
    text: String,
    starts: Vec<usize>,
    len: usize,
    /// Each row's position in the file, if that differs. Moving the text would need a second copy.
    positions: Option<Vec<u32>>,
}

impl Ids {
    /// The id of `row`, which must be a row of the trace.
    #[inline]
    pub fn get(&self, row: usize) -> &str {
        let position = self.positions.as_ref().map_or(row, |positions| positions[row] as usize);
        let text = &self.text[self.starts[position / STRIDE]..];
        let mut ends = memchr::memchr_iter(END, text.as_bytes());
        let start = ends.by_ref().take(position % STRIDE).last().map_or(0, |end| end + 1);
        &text[start..ends.next().expect("the row is in the trace")]
    }

    pub(super) fn len(&self) -> usize {
        self.positions.as_ref().map_or(self.len, Vec::len)
    }

    #[inline]
    pub(super) fn push(&mut self, cell: &[u8]) -> Result<(), InputError> {
        if self.len.is_multiple_of(STRIDE) {
            self.starts.try_reserve(1).map_err(out_of_memory)?;
            self.starts.push(self.text.len());
        }
        let id = String::from_utf8_lossy(cell);
        self.text.try_reserve(id.len() + 1).map_err(out_of_memory)?;
        self.text.push_str(&id);
        self.text.push(END.into());
        self.len += 1;
        Ok(())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Hands `take` each id in the file's order, and gives their memory back as it goes.
    pub(super) fn drain<E>(self, mut take: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        let Self { mut text, starts, .. } = self;
        drop(starts);
        let portion = text.len() / 8;
        while !text.is_empty() {
            let mut taken = 0;
            for id in text.split_terminator(char::from(END)) {
                take(id)?;
                taken += id.len() + 1;
                if taken > portion {
                    break;
                }
            }
            text.drain(..taken);
            text.shrink_to_fit();
        }
        Ok(())
    }

    /// The ids of `rows`, in that order.
    pub(crate) fn select(self, mut rows: Vec<u32>) -> Self {
        if let Some(positions) = &self.positions {
            rows.iter_mut().for_each(|row| *row = positions[*row as usize]);
        }
        Self { positions: Some(rows), ..self }
    }
}

impl PartialEq for Ids {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}
