//! The configuration files of real servers, as far as they set up a pool. `docs/servers.md` lists
//! what is understood.

mod apache;
mod fpm;

pub(crate) use apache::read_apache;
pub(crate) use fpm::read_fpm;

use std::io::Read;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::text::{place, quoted};
use super::{InputError, read_config_text};
use crate::limits;

/// Includes nested deeper than this are taken for a loop.
const DEEPEST_INCLUDE: usize = 16;

/// Where configuration files come from.
pub(crate) trait Store {
    /// The folder that relative names start from.
    fn folder(&self) -> &Path;

    /// The file `name`.
    fn open(&mut self, name: &str) -> Result<File, InputError>;
}

/// A file's text, and its name in messages.
#[derive(Clone)]
pub(crate) struct File {
    shown: String,
    text: String,
}

/// The last line that sets something.
#[derive(Debug, Clone)]
pub(crate) struct Directive {
    /// As the server's manual spells it.
    pub name: &'static str,
    /// As the server reads it, written as a scenario would. Its range is checked if it is used.
    pub value: String,
    /// `file:line`.
    pub place: String,
}

/// By the scenario key that each stands for.
pub(crate) type Directives = IndexMap<&'static str, Directive>;

impl File {
    /// Reads all of `source`.
    pub fn read(shown: &str, source: &mut dyn Read) -> Result<Self, InputError> {
        Ok(Self { shown: shown.to_owned(), text: read_config_text(shown, source)? })
    }

    /// Each line with its number, from 1.
    fn lines(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.text.lines())
    }

    fn place(&self, line: u32) -> String {
        place(&self.shown, line)
    }
}

impl Directive {
    /// The line, for a message.
    pub fn quoted(&self) -> String {
        quoted(format!("{} {}", self.name, self.value))
    }
}

/// A file and those that it includes, opened within the limits.
struct Tree<'a> {
    store: &'a mut dyn Store,
    /// The folder of the first file, as the store names it.
    home: PathBuf,
    files: usize,
    bytes: usize,
    notes: Vec<String>,
}

impl<'a> Tree<'a> {
    fn new(store: &'a mut dyn Store, first: &str) -> Self {
        let home = Path::new(first).parent().unwrap_or(Path::new("")).to_owned();
        Self { store, home, files: 0, bytes: 0, notes: Vec::new() }
    }

    /// `depth` counts the includes that lead to it.
    fn open(&mut self, name: &str, depth: usize) -> Result<File, InputError> {
        let file = self.store.open(name)?;
        self.files += 1;
        self.bytes += file.text.len();
        let (cause, remedy) = if depth > DEEPEST_INCLUDE {
            ("includes are nested more than 16 deep", "look for a file that includes itself")
        } else if self.files > limits::CONFIG_FILES || self.bytes > limits::CONFIG_BYTES {
            let cause = "a configuration cannot have more than 100,000 files or 64 MiB";
            (cause, "name only the file with the pool's settings")
        } else {
            return Ok(file);
        };
        Err(InputError::new(cause).remedy(remedy).within(file.shown))
    }

    /// The files that `pattern` matches, in order, from the first of `roots` that has any. A folder
    /// stands for all the files below it.
    fn find(&self, roots: &[PathBuf], pattern: &str) -> Vec<String> {
        let base = std::path::absolute(self.store.folder().join(".")).unwrap_or_default();
        let escaped = |path: &Path| PathBuf::from(glob::Pattern::escape(&path.to_string_lossy()));
        let matches = |pattern: PathBuf, has_hidden: bool| {
            let found = glob::glob(&pattern.to_string_lossy());
            let is_shown = |path: &PathBuf| {
                has_hidden
                    || !path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
            };
            found.into_iter().flatten().flatten().filter(is_shown).collect::<Vec<_>>()
        };
        let contents = |path: PathBuf| {
            let mut paths = vec![path];
            // Links can make the folders endless.
            for _ in 0..DEEPEST_INCLUDE {
                if paths.len() > limits::CONFIG_FILES || !paths.iter().any(|it| it.is_dir()) {
                    break;
                }
                let open = |path: PathBuf| match path.is_dir() {
                    true => matches(escaped(&path).join("*"), true),
                    false => vec![path],
                };
                paths = paths.into_iter().flat_map(open).collect();
            }
            paths
        };
        let name = |path: PathBuf| path.strip_prefix(&base).unwrap_or(&path).display().to_string();
        let from = |root: &PathBuf| -> Vec<String> {
            let found = matches(
                escaped(&base.join(root)).join(pattern),
                !pattern.contains(['*', '?', '[']),
            );
            found.into_iter().flat_map(contents).filter(|path| path.is_file()).map(name).collect()
        };
        roots.iter().map(from).find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// Keeps the first few, so that a strange file cannot flood the report.
    fn note(&mut self, note: String) {
        const MOST_NOTES: usize = 8;
        if self.notes.len() < MOST_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Notes a value that the server takes for another than it seems to be.
    fn note_misread(&mut self, server: &str, directive: &Directive, written: &str) {
        let (Directive { name, value, place }, written) = (directive, quoted(written));
        self.note(format!("{server} reads {written} as {value}, in `{name}` ({place})."));
    }

    fn note_missing(&mut self, pattern: &str, place: &str) {
        self.note(format!(
            "{place} includes {}, which is not here. Any settings in it are left out.",
            quoted(pattern)
        ));
    }
}

/// `error` at `place`, unless it comes from an included file and has its own.
fn at_line(error: InputError, place: String) -> InputError {
    if error.has_place() { error } else { error.within(place) }
}

/// The number that `text` begins with, or 0, as C's `atoi` finds it. Also returns the rest.
fn leading_integer(text: &str) -> (i64, &str) {
    let text = text.trim_start();
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let rest = digits.trim_start_matches(|letter: char| letter.is_ascii_digit());
    if rest.len() == digits.len() {
        return (0, text);
    }
    (text[..text.len() - rest.len()].parse().unwrap_or(i64::MAX), rest)
}

/// `text` without the quotes around it, if it has them.
fn unquoted(text: &str) -> &str {
    let within = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or_else(|| within('\'')).unwrap_or(text)
}
