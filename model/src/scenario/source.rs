//! A scenario's text and the files beside it.

use std::fmt::Debug;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};
use toml::de::{DeTable, DeValue};

use super::overrides::{self, Applied};
use super::section::Problem;
use super::shelf::{Parsed, Shelf};
use super::{Scenario, read};
use crate::input::{InputError, open_file, read_text_file};
use crate::limits;

/// A scenario that has not been read yet.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    text: String,
    files: Files,
    shelf: Option<Arc<Shelf>>,
}

/// Where the files that a scenario names are.
#[derive(Debug, Clone)]
pub enum Files {
    /// Relative paths start from this folder.
    Folder(PathBuf),
    /// Names with their contents. Any other relative path starts from the current folder.
    Embedded(&'static [(&'static str, &'static str)]),
    /// Names with their contents, and no others: the disk is never consulted.
    Sealed(&'static [(&'static str, &'static str)]),
}

impl Source {
    /// A scenario's `text`. `name` stands for it in errors, and is its title if it has none.
    pub fn new(name: impl Into<String>, text: impl Into<String>, files: Files) -> Self {
        Self { name: name.into(), text: text.into(), files, shelf: None }
    }

    /// Has all later loads share one reading of each trace, log or other data file.
    #[must_use]
    pub fn reading_files_once(self) -> Self {
        Self { shelf: Some(self.shelf.unwrap_or_default()), ..self }
    }

    /// The scenario file at `path`.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let remedy = "keep requests in a CSV file, and name it in [arrivals] with kind = \"trace\"";
        let text = read_text_file(path, limits::SCENARIO_BYTES, remedy)?;
        let name = path.display().to_string();
        Ok(Self::new(name, text, Files::Folder(path.parent().unwrap_or(path).to_owned())))
    }

    /// The TOML text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Reads and checks the scenario. Each of `overrides` is a `KEY=VALUE`, as for `--set`.
    pub fn load(&self, overrides: &[String]) -> Result<Scenario, InputError> {
        self.load_varied(overrides, &[])
    }

    /// [`load`](Self::load), with a sweep's `varied` keys set last.
    pub fn load_varied(
        &self,
        overrides: &[String],
        varied: &[String],
    ) -> Result<Scenario, InputError> {
        let mut table = parse(&self.name, &self.text)?;
        let mut as_written = table.clone();
        let mut applied = overrides::apply(&mut table, "--set", overrides)?;
        // The pool that served a log is as it stands where it is named.
        if applied
            .iter()
            .any(|set| set.path == ["arrivals"] || set.path == ["arrivals", "served_by"])
        {
            as_written = table.clone();
        }
        applied.extend(overrides::apply(&mut table, "--vary", varied)?);
        let title = Path::new(&self.name).file_stem().unwrap_or_default().to_string_lossy();
        let inputs = &mut Inputs {
            files: &self.files,
            shelf: self.shelf.as_deref(),
            hashes: Default::default(),
            notes: Vec::new(),
        };
        read::scenario(table, &as_written, &title, inputs)
            .map_err(|problem| self.place(problem, &applied))
    }

    /// For each `KEY=VALUE` of `overrides`, the way to that key in the scenario `text`, as keys and
    /// positions in lists, and the value as it is written.
    #[doc(hidden)]
    pub fn locate<'a>(
        text: &str,
        overrides: &'a [String],
    ) -> Result<Vec<(Vec<String>, &'a str)>, InputError> {
        let applied = overrides::apply(&mut parse("scenario", text)?, "--set", overrides)?;
        let values = overrides.iter().filter_map(|set| Some(set.split_once('=')?.1.trim()));
        Ok(applied.into_iter().map(|set| set.path).zip(values).collect())
    }

    fn place(&self, problem: Problem, applied: &[Applied]) -> InputError {
        let Problem { path, is_in_key, error } = problem;
        let span = self.span(&path, is_in_key);
        // An override is at fault for what it set, and for a table that only it brought about.
        let shared =
            |set: &&Applied| set.path.iter().zip(&path).take_while(|(a, b)| a == b).count();
        let in_text = span.as_ref().map_or(0, |(depth, _)| *depth);
        let culprit = (applied.iter().rfind(|set| shared(set) == set.path.len()))
            .or(applied.iter().max_by_key(shared).filter(|set| shared(set) > in_text));
        match (culprit, &span) {
            _ if error.has_place() => error,
            (Some(set), _) => error.within(&set.argument),
            (None, Some((_, span))) => error.at(&self.name, &self.text, span.clone()),
            (None, None) => error.within(&self.name),
        }
    }

    /// How many steps of `path` are in the text, and the bytes of the last of them.
    fn span(&self, path: &[String], is_in_key: bool) -> Option<(usize, Range<usize>)> {
        let top = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let (mut value, mut found) = (&top, None);
        for (step, depth) in path.iter().zip(1..) {
            let (key_span, next) = match value {
                DeValue::Table(table) => {
                    match table.iter().find(|(key, _)| key.get_ref() == step) {
                        Some((key, next)) => (key.span(), next),
                        None => break,
                    }
                }
                DeValue::Array(items) => {
                    match step.parse().ok().and_then(|at: usize| items.get(at)) {
                        Some(next) => (next.span(), next),
                        None => break,
                    }
                }
                _ => break,
            };
            found = Some((depth, if is_in_key { key_span } else { next.span() }));
            value = next.get_ref();
        }
        found
    }
}

/// Opens the files that a scenario names, and keeps their hashes.
pub(super) struct Inputs<'a> {
    files: &'a Files,
    shelf: Option<&'a Shelf>,
    pub hashes: serde_json::Map<String, serde_json::Value>,
    pub notes: Vec<String>,
}

impl<'a> Inputs<'a> {
    /// The folder that relative names start from.
    pub fn folder(&self) -> &Path {
        match self.files {
            Files::Folder(folder) => folder,
            Files::Embedded(_) | Files::Sealed(_) => Path::new(""),
        }
    }

    /// The same files, with hashes and notes of their own.
    pub fn apart(&self) -> Self {
        Self { files: self.files, shelf: self.shelf, hashes: Default::default(), notes: Vec::new() }
    }

    /// Fails if the disk may not be looked at.
    pub fn check_unsealed(&self) -> Result<(), InputError> {
        if matches!(self.files, Files::Sealed(_)) { Err(sealed()) } else { Ok(()) }
    }

    /// Has `parse` read the file `name`. It is given the name to show and the contents.
    /// `how` holds all else that its outcome depends on.
    pub fn read<T: Send + Sync + 'static>(
        &mut self,
        name: &str,
        how: impl Debug,
        parse: impl FnOnce(&str, &mut dyn Read) -> Result<T, InputError>,
    ) -> Result<Parsed<'a, T>, InputError> {
        let parsed = Parsed::read(self.shelf, (name, how), || self.parse_file(name, parse))?;
        self.hashes.insert(name.to_owned(), parsed.hash.as_str().into());
        Ok(parsed)
    }

    /// What `parse` makes of the file, and the file's hash.
    fn parse_file<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&str, &mut dyn Read) -> Result<T, InputError>,
    ) -> Result<(T, String), InputError> {
        let (path, embedded) = match self.files {
            Files::Folder(folder) => (folder.join(name), None),
            Files::Embedded(files) => (name.into(), files.iter().find(|(file, _)| *file == name)),
            Files::Sealed(files) => {
                let found = files.iter().find(|(file, _)| *file == name).ok_or_else(sealed)?;
                (name.into(), Some(found))
            }
        };
        let source: Box<dyn Read> = match embedded {
            Some((_, text)) => Box::new(text.as_bytes()),
            None => Box::new(open_file(&path).map_err(|error| match error.has_place() {
                true => error,
                false => error.remedy(path_remedy(name)),
            })?),
        };
        let mut hashing = Hashing { source, hash: Sha256::new() };
        let parsed = parse(&path.display().to_string(), &mut hashing)?;
        Ok((parsed, format!("sha256:{:x}", hashing.hash.finalize())))
    }
}

fn parse(name: &str, text: &str) -> Result<toml::Table, InputError> {
    text.parse().map_err(|error: toml::de::Error| {
        let span = error.span().unwrap_or_default();
        let remedy = syntax_remedy(text, span.start);
        InputError::new(error.message()).at(name, text, span).remedy(remedy)
    })
}

/// What to do about TOML that cannot be read from the byte `at` of `text`.
fn syntax_remedy(text: &str, at: usize) -> &'static str {
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[start..].split('\n').next().unwrap_or_default();
    let is_unseen =
        |it: char| !it.is_ascii() && it.is_whitespace() || "\u{200b}\u{feff}".contains(it);
    if line.contains(['“', '”', '„', '‘', '’']) {
        "this line has curly quotes: write straight ones, as in \"60s\""
    } else if line.contains(is_unseen) {
        "this line has a no-break space or another that looks like none: type its spaces again"
    } else if line.trim_end().contains('\r') {
        "the lines end in CR alone: save the file with LF or CRLF"
    } else if before[start..].contains('\\') || after.starts_with('\\') {
        "within \"...\" a backslash starts an escape: write a path with /, and other text in '...'"
    } else {
        "a scenario is TOML: one `key = value` a line, each key once, with straight quotes around \
         text and around values with units, such as \"60s\""
    }
}

/// What to do about the file `name`, which cannot be opened.
fn path_remedy(name: &str) -> &'static str {
    match name {
        _ if name.contains('\\') => "write the path with / between folders",
        _ if name.starts_with(['~', '$']) => "write the path in full: `~` and `$` are the shell's",
        _ => "check the path: it starts from the scenario file's folder",
    }
}

fn sealed() -> InputError {
    InputError::new("the playground reads no files")
        .remedy("write the values in the scenario, or download it and use `poolsim run`")
}

struct Hashing<R> {
    source: R,
    hash: Sha256,
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.hash.update(&buffer[..length]);
        Ok(length)
    }
}
