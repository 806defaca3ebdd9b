//! Bytes as text, and text as it is quoted in messages.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use super::InputError;

/// The text of the file at `path`. `remedy` is for a file of more than `limit` bytes.
pub fn read_text_file(path: &Path, limit: u64, remedy: &str) -> Result<String, InputError> {
    read_text(&path.display().to_string(), &read_file(path, limit, remedy)?)
}

/// [`read_text_file`] without the decoding.
pub fn read_file(path: &Path, limit: u64, remedy: &str) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, &error))?;
    if bytes.len() as u64 > limit {
        let cause = format!("this file is larger than {} MiB", limit >> 20);
        return Err(InputError::new(cause).within(path.display().to_string()).remedy(remedy));
    }
    Ok(bytes)
}

/// Decodes a server's configuration, with `\n` for each line end. Servers read bytes, so a comment
/// may be in any encoding.
pub fn read_any_text(bytes: &[u8]) -> String {
    let text = read_text("", bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned());
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The error for a file that cannot be opened or read.
pub fn unreadable(path: &Path, error: &io::Error) -> InputError {
    InputError::new(format!("cannot read {}: {error}", path.display())).remedy("check the path")
}

/// Decodes a whole small text file: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(file: &str, bytes: &[u8]) -> Result<String, InputError> {
    io::read_to_string(decode(bytes))
        .map_err(|_| InputError::new("the file is not UTF-8 text").remedy("save it as UTF-8"))
        .map_err(|error| error.within(file))
}

/// `reader` as UTF-8 if it starts with a byte-order mark, and otherwise as it is.
pub(super) fn decode<R: Read>(reader: R) -> DecodeReaderBytes<R, Vec<u8>> {
    DecodeReaderBytes::new(reader)
}

/// A value from a file in backticks, cut short and safe to print on a terminal.
pub(super) fn quoted(value: impl AsRef<[u8]>) -> String {
    quoted_up_to(60, value)
}

/// [`quoted`], cut after `chars` characters.
pub(super) fn quoted_up_to(chars: usize, value: impl AsRef<[u8]>) -> String {
    let mut shown = String::from("`");
    for (index, letter) in String::from_utf8_lossy(value.as_ref()).chars().enumerate() {
        match letter {
            _ if index == chars => return shown + "...`",
            _ if letter.is_control() => shown.extend(letter.escape_debug()),
            _ => shown.push(letter),
        }
    }
    shown + "`"
}

/// The first few `values`, each [`quoted`].
pub(super) fn listed(values: &[impl AsRef<[u8]>]) -> String {
    const SHOWN_VALUES: usize = 20;
    let shown: Vec<_> = values.iter().take(SHOWN_VALUES).map(quoted).collect();
    shown.join(", ") + if values.len() > SHOWN_VALUES { ", ..." } else { "" }
}

/// The place of an error on one line of a file.
pub(super) fn place(file: &str, line: u32) -> String {
    format!("{file}:{line}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_order_marks_choose_the_encoding() {
        for bytes in [&b"\xC3\xA9=1"[..], b"\xEF\xBB\xBF\xC3\xA9=1", b"\xFF\xFE\xE9\0=\x001\0"] {
            assert_eq!(read_text("a.toml", bytes).unwrap(), "é=1");
        }
        let error = read_text("a.toml", b"\xE9=1").unwrap_err().to_string();
        assert!(error.contains("a.toml") && error.contains("save it as UTF-8"), "{error}");
    }

    #[test]
    fn quoted_values_are_short_and_hold_no_control_codes() {
        assert_eq!(quoted("a\n\x1b"), "`a\\n\\u{1b}`");
        assert_eq!(quoted("é".repeat(99)), format!("`{}...`", "é".repeat(60)));
    }
}
