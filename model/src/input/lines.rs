//! A stream whose lines can be counted and cannot grow without end.

use std::io::{self, Read};

use crate::limits;
use crate::units::format_bytes;

/// The most that a reader of [`Lines`] may buffer beyond the row it is on.
pub(super) const BUFFER_BYTES: usize = 64 << 10;

/// Ends every line, the last one too, with one `\n`. Fails when too much is read for one row.
pub(super) struct Lines<R> {
    source: R,
    /// The last byte that `source` gave.
    previous: u8,
    row_bytes: usize,
    ended: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source, previous: b'\n', row_bytes: 0, ended: false }
    }

    /// Renews the allowance of [`limits::LINE_BYTES`].
    pub fn start_row(&mut self) {
        self.row_bytes = 0;
    }

    /// Whether something was asked for past the last line end.
    pub fn ended(&self) -> bool {
        self.ended
    }

    /// Clears [`Self::ended`] for a caller that is about to go over earlier lines again.
    pub fn forget_end(&mut self) {
        self.ended = false;
    }

    /// Rewrites CR and CRLF as LF in place, and returns the new length.
    fn unify_line_ends(&mut self, bytes: &mut [u8]) -> usize {
        if self.previous != b'\r' && memchr::memchr(b'\r', bytes).is_none() {
            self.previous = bytes.last().copied().unwrap_or(self.previous);
            return bytes.len();
        }
        let mut kept = 0;
        for index in 0..bytes.len() {
            let byte = bytes[index];
            bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += usize::from((self.previous, byte) != (b'\r', b'\n'));
            self.previous = byte;
        }
        kept
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.row_bytes > limits::LINE_BYTES {
            let limit = format_bytes(limits::LINE_BYTES as f64);
            return Err(io::Error::other(format!("a row is longer than the limit of {limit}")));
        }
        while !buffer.is_empty() && !self.ended {
            let length = match self.source.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) if !matches!(self.previous, b'\n' | b'\r') => {
                    buffer[0] = b'\n';
                    1
                }
                length => length?,
            };
            self.ended = length == 0;
            self.row_bytes += length;
            if let kept @ 1.. = self.unify_line_ends(&mut buffer[..length]) {
                return Ok(kept);
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_are_unified_wherever_reads_split_them() {
        let text = b"a\r\nb\rc\n\r\nd";
        for split in 0..text.len() {
            let lines = Lines::new(text[..split].chain(&text[split..]));
            assert_eq!(io::read_to_string(lines).unwrap(), "a\nb\nc\n\nd\n");
        }
    }
}
