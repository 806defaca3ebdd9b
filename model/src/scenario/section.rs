//! Reading one table of a scenario, with errors that know which key they are about.

use toml::{Table, Value};

use super::choices;
use super::values::one_of;
use crate::input::InputError;

/// The way from the top of a scenario to a value: keys, and positions in lists as digits.
pub(super) type KeyPath = Vec<String>;

pub(super) type Read<T> = Result<T, Problem>;

/// An error at a key, which [`Source`](super::Source) then finds in the text or the overrides.
pub(super) struct Problem {
    pub path: KeyPath,
    /// Whether the key is at fault, and not its value.
    pub is_in_key: bool,
    pub error: InputError,
}

/// Turns a value into a `T`, or says what is wrong with it.
pub(super) trait Parser<T>: FnOnce(&Value) -> Result<T, InputError> {}

impl<T, F: FnOnce(&Value) -> Result<T, InputError>> Parser<T> for F {}

/// A table and its place. Defaults are written back to it, which makes the resolved scenario.
pub(super) struct Section<'a> {
    pub table: &'a mut Table,
    path: KeyPath,
}

impl<'a> Section<'a> {
    pub fn top(table: &'a mut Table) -> Self {
        Self { table, path: Vec::new() }
    }

    /// A table that is not in the scenario as such, with the place that its errors are put at.
    pub fn at(table: &'a mut Table, path: KeyPath) -> Self {
        Self { table, path }
    }

    pub fn path(&self) -> &[String] {
        &self.path
    }

    /// Refuses every key but these.
    pub fn allow(&self, valid: &[&str]) -> Read<()> {
        let Some(key) = self.table.keys().find(|key| !valid.contains(&key.as_str())) else {
            return Ok(());
        };
        let cause = format!("unknown key `{key}`{}", self.whereabouts());
        Err(Problem { is_in_key: true, ..self.problem(key, cause, choices(key, valid)) })
    }

    pub fn has(&self, key: &str) -> bool {
        self.table.contains_key(key)
    }

    pub fn get<T>(&self, key: &str, parse: impl Parser<T>) -> Read<Option<T>> {
        let parsed = self.table.get(key).map(parse).transpose();
        parsed.map_err(|error| self.locate(key, error))
    }

    /// Leaves `target` as it is if the key is absent.
    pub fn update<T>(&self, key: &str, target: &mut T, parse: impl Parser<T>) -> Read<()> {
        if let Some(value) = self.get(key, parse)? {
            *target = value;
        }
        Ok(())
    }

    /// `example` is a value to suggest if the key is absent.
    pub fn require<T>(&self, key: &str, example: &str, parse: impl Parser<T>) -> Read<T> {
        self.get(key, parse)?.ok_or_else(|| self.missing(key, example))
    }

    /// The key that says which of `kinds` the table is. If it is missing because it is misspelt,
    /// the misspelling is the error.
    pub fn kind<T: Copy>(&self, key: &str, example: &str, kinds: &[(&str, T)]) -> Read<T> {
        if !self.has(key)
            && let Some(typo) = self
                .table
                .keys()
                .find(|other| strsim::osa_distance(key, &other.to_lowercase()) <= 1)
        {
            let cause = format!("unknown key `{typo}`{}", self.whereabouts());
            return Err(Problem {
                is_in_key: true,
                ..self.problem(typo, cause, format!("did you mean `{key}`?"))
            });
        }
        self.require(key, example, one_of(kinds))
    }

    pub fn get_or<T>(
        &mut self,
        key: &str,
        default: impl Into<Value>,
        parse: impl Parser<T>,
    ) -> Read<T> {
        let parsed = parse(self.table.entry(key).or_insert(default.into()));
        parsed.map_err(|error| self.locate(key, error))
    }

    /// The table under `key`, if there is one.
    pub fn section(&mut self, key: &str) -> Read<Option<Section<'_>>> {
        let path = self.path_to(key);
        self.table.get_mut(key).map(|value| Section::within(value, path)).transpose()
    }

    /// The tables listed under `key`.
    pub fn sections(&mut self, key: &str) -> Read<Vec<Section<'_>>> {
        let path = self.path_to(key);
        match self.table.get_mut(key) {
            None => Ok(Vec::new()),
            Some(Value::Array(items)) => {
                let item_path = |index: usize| [&path[..], &[index.to_string()]].concat();
                items
                    .iter_mut()
                    .enumerate()
                    .map(|(index, item)| Section::within(item, item_path(index)))
                    .collect()
            }
            Some(_) => {
                let header = path.join(".");
                let error =
                    InputError::new(format!("`{key}` is a list of tables")).remedy(format!(
                        "start each with [[{header}]], or write {key} = [{{ ... }}, {{ ... }}]"
                    ));
                Err(Problem { path, is_in_key: true, error })
            }
        }
    }

    /// An error at `key`, or at this table if the key is absent.
    pub fn problem(
        &self,
        key: &str,
        cause: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Problem {
        self.locate(key, InputError::new(cause).remedy(remedy))
    }

    pub fn missing(&self, key: &str, example: &str) -> Problem {
        let cause = format!("`{key}` is missing{}", self.whereabouts());
        self.problem(key, cause, format!("add, for example, {key} = {example}"))
    }

    pub fn locate(&self, key: &str, error: InputError) -> Problem {
        Problem { path: self.path_to(key), is_in_key: false, error }
    }

    fn within(value: &'a mut Value, path: KeyPath) -> Read<Self> {
        match value {
            Value::Table(table) => Ok(Self { table, path }),
            other => {
                let error = InputError::new(format!("expected a table of keys, found {other}"))
                    .remedy("write a [section], or { key = value, ... }");
                Err(Problem { path, is_in_key: false, error })
            }
        }
    }

    pub fn path_to(&self, key: &str) -> KeyPath {
        [&self.path[..], &[key.to_owned()]].concat()
    }

    fn whereabouts(&self) -> String {
        let keys = self.path.iter().filter(|step| step.parse::<usize>().is_err());
        match keys.map(String::as_str).collect::<Vec<_>>().join(".") {
            top if top.is_empty() => top,
            keys => format!(" in `{keys}`"),
        }
    }
}
