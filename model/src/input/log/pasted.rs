//! A format as users copy it from a configuration: with the setting's name, quotes and escapes.

use super::Server;
use crate::input::InputError;
use crate::input::text::quoted;
use crate::scenario::choices;

/// The format strings that `pasted` may stand for, the likeliest last.
///
/// There are two if it is in quotes, which may be the configuration's or part of each line.
pub(super) fn readings(server: Server, pasted: &str) -> Result<Vec<String>, InputError> {
    // PHP-FPM ships its sample format as a comment.
    let pasted = pasted.trim().trim_start_matches(['\u{feff}', ';']).trim_start();
    let words = words(pasted);
    let is_setting = |word: &Word| {
        !word.is_quoted && server.settings().iter().any(|name| word.text.eq_ignore_ascii_case(name))
    };
    let readings = match words.as_deref() {
        Some([setting, rest @ ..]) if is_setting(setting) => {
            if rest.iter().any(is_setting) {
                return Err(InputError::new("this is more than one setting")
                    .remedy("keep only the format that the log is written in"));
            }
            vec![value_of(server, &setting.text, rest)]
        }
        Some(words) if is_quoted_value(words) && pasted.contains('\n') => vec![joined(words)],
        Some(words) if is_quoted_value(words) => vec![unescaped(pasted), joined(words)],
        _ => vec![unescaped(pasted)],
    };
    match readings.last() {
        Some(name) if !name.contains(server.marker()) => Ok(vec![nicknamed(server, name)?]),
        _ => Ok(readings),
    }
}

struct Word {
    text: String,
    is_quoted: bool,
}

/// The format among the words that follow `setting`.
fn value_of(server: Server, setting: &str, words: &[Word]) -> String {
    let names_file = ["CustomLog", "access_log"].iter().any(|it| it.eq_ignore_ascii_case(setting));
    let words = if names_file { words.get(1..).unwrap_or_default() } else { words };
    if names_file || server == Server::Apache {
        return words.first().map_or("combined".to_owned(), |word| word.text.clone());
    }
    let is_part = |word: &&Word| word.is_quoted || !word.text.starts_with("escape=");
    match server {
        Server::Nginx => words.iter().skip(1).filter(is_part).map(|word| &*word.text).collect(),
        _ if words.iter().any(|word| word.is_quoted) => joined(words),
        _ => words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "),
    }
}

/// Whether `words` are strings in quotes, with at most names and options around them.
fn is_quoted_value(words: &[Word]) -> bool {
    let is_name = |word: &&Word| {
        !word.is_quoted && word.text.chars().all(|it| it.is_alphanumeric() || "_-=".contains(it))
    };
    let mut rest = words.iter().skip_while(is_name).peekable();
    rest.peek().is_some_and(|word| word.is_quoted)
        && rest.skip_while(|word| word.is_quoted).all(|word| is_name(&word))
}

fn joined(words: &[Word]) -> String {
    words.iter().filter(|word| word.is_quoted).map(|word| &*word.text).collect()
}

/// Splits as the four configuration languages do. `None` if a quote never closes.
fn words(mut text: &str) -> Option<Vec<Word>> {
    let mut words = Vec::new();
    loop {
        text = text.trim_start_matches(|it: char| it.is_whitespace() || "=()\\".contains(it));
        let Some(first) = text.chars().next() else { return Some(words) };
        let length = match first {
            '#' | ';' => text.find('\n').unwrap_or(text.len()),
            '"' | '\'' => {
                let end = closing_quote(text)?;
                words.push(Word { text: unescaped(&text[1..end]), is_quoted: true });
                end + 1
            }
            _ => {
                // `=` ends a setting's name, but not an option such as `escape=json`.
                let ends_word =
                    |it: char| it.is_whitespace() || it == ';' || (it == '=' && words.is_empty());
                let end = text.find(ends_word).unwrap_or(text.len());
                words.push(Word { text: text[..end].to_owned(), is_quoted: false });
                end
            }
        };
        text = &text[length..];
    }
}

/// Where the quote that starts `text` closes.
fn closing_quote(text: &str) -> Option<usize> {
    let (bytes, mut index) = (text.as_bytes(), 1);
    while *bytes.get(index)? != bytes[0] {
        index += if bytes[index] == b'\\' { 2 } else { 1 };
    }
    Some(index)
}

fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut letters = text.chars().filter(|&letter| letter != '\r');
    while let Some(letter) = letters.next() {
        match (letter == '\\').then(|| letters.next()).flatten() {
            None => plain.push(letter),
            Some('\n') => {}
            Some('t') => plain.push('\t'),
            Some('n') => plain.push('\n'),
            Some(escaped @ ('"' | '\'' | '\\')) => plain.push(escaped),
            Some(other) => plain.extend(['\\', other]),
        }
    }
    plain
}

fn nicknamed(server: Server, name: &str) -> Result<String, InputError> {
    let known = server.nicknames();
    if let Some((_, format)) = known.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        return Ok(format.clone());
    }
    let mut remedy = format!("check `server`, and copy the whole `{}` line", server.settings()[0]);
    if !known.is_empty() {
        let names: Vec<_> = known.iter().map(|&(name, _)| name).collect();
        remedy += &format!(". For a name, {}", choices(name, &names));
    }
    let cause = format!("{} has none of {}'s fields", quoted(name), server.name());
    Err(InputError::new(cause).remedy(remedy))
}
