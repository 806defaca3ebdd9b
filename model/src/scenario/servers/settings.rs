//! A server's settings: the scenario's keys, over its configuration file, over its defaults.

use std::path::Path;

use toml::Value;

use crate::input::InputError;
use crate::input::config::{Directives, File, Store};
use crate::limits;
use crate::scenario::policies::Context;
use crate::scenario::section::{Parser, Problem, Read, Section};
use crate::scenario::source::Inputs;
use crate::scenario::values::{count, duration, text};
use crate::scenario::{Socket, WorkerKind};
use crate::strategy::Ticks;
use crate::time::SECOND;

/// Each setting that is used is written to the table, which becomes the row's `settings`.
pub(super) struct Settings<'a, 's, 'c, 'f> {
    pub section: &'a mut Section<'s>,
    pub context: &'a mut Context<'c, 'f>,
    /// The file's lines that no key overrides.
    file: Directives,
}

impl<'a, 's, 'c, 'f> Settings<'a, 's, 'c, 'f> {
    /// For a server whose workers are of `kind`, unless the scenario says otherwise.
    pub fn new(
        section: &'a mut Section<'s>,
        context: &'a mut Context<'c, 'f>,
        kind: WorkerKind,
    ) -> Self {
        context.workers.kind.get_or_insert(kind);
        Self { section, context, file: Directives::new() }
    }

    /// Has `read` read the file that `config` names, if it names one.
    pub fn read_config(
        &mut self,
        read: impl FnOnce(&mut dyn Store, &str) -> Result<(Directives, Vec<String>), InputError>,
    ) -> Read<()> {
        let Some(name) = self.section.get("config", text)? else { return Ok(()) };
        let (file, notes) = read(self.context.inputs, &name)
            .map_err(|error| self.section.locate("config", error))?;
        self.file = file;
        self.file.retain(|key, _| !self.section.has(key));
        notes.iter().for_each(|note| self.note(note));
        Ok(())
    }

    /// Whether the scenario or the file sets `key`. Ask before it is resolved.
    pub fn is_stated(&self, key: &str) -> bool {
        self.section.has(key) || self.file.contains_key(key)
    }

    pub fn get<T>(&mut self, key: &str, parse: impl Parser<T>) -> Read<Option<T>> {
        let Some(line) = self.file.get(key) else { return self.section.get(key, parse) };
        let value = Value::from(line.value.as_str());
        let parsed = match line.value.contains("${") {
            true => {
                Err(InputError::new(format!("{} needs the server's environment", line.quoted()))
                    .remedy(format!("set `{key}` in the scenario, which overrides the file")))
            }
            false => parse(&value),
        };
        let parsed = parsed.map_err(|error| self.locate(key, error))?;
        self.resolve(key, line.value.parse().map_or(value, Value::Integer));
        Ok(Some(parsed))
    }

    pub fn get_or<T>(
        &mut self,
        key: &str,
        default: impl Into<Value>,
        parse: impl Parser<T> + Copy,
    ) -> Read<T> {
        self.get(key, parse)?.map_or_else(|| self.section.get_or(key, default, parse), Ok)
    }

    /// `example` is a value to suggest if it is not set.
    pub fn require<T>(&mut self, key: &str, example: &str, parse: impl Parser<T>) -> Read<T> {
        self.get(key, parse)?.ok_or_else(|| match self.section.has("config") {
            true => self.section.problem(
                "config",
                format!("`{key}` is set neither in this file nor in the scenario"),
                format!("add, for example, {key} = {example}"),
            ),
            false => self.section.missing(key, example),
        })
    }

    /// Records the value that is in effect.
    pub fn resolve(&mut self, key: &str, value: impl Into<Value>) {
        self.section.table.insert(key.to_owned(), value.into());
    }

    /// An error at the key or the line that sets `key`.
    pub fn problem(&self, key: &str, cause: String, remedy: String) -> Problem {
        self.locate(key, InputError::new(cause).remedy(remedy))
    }

    /// `key` in backticks, or else the directive that sets it and its place.
    pub fn mention(&self, key: &str) -> String {
        match self.file.get(key) {
            Some(line) => format!("`{}` ({})", line.name, line.place),
            None => format!("`{key}`"),
        }
    }

    /// Adds a sentence about this strategy to the scenario's notes.
    pub fn note(&mut self, sentence: &str) {
        let name = ["name", "kind"].iter().find_map(|key| text(self.section.table.get(*key)?).ok());
        self.context.inputs.notes.push(format!("{}: {sentence}", name.unwrap_or_default()));
    }

    /// Notes those of `keys` that are stated, though they have no effect `where_so`.
    pub fn note_ignored(&mut self, keys: &[&str], where_so: &str) {
        let name = |key: &&str| format!("`{}`", self.file.get(key).map_or(*key, |line| line.name));
        let stated = Vec::from_iter(keys.iter().filter(|key| self.is_stated(key)).map(name));
        match &stated[..] {
            [] => {}
            [only] => self.note(&format!("{only} has no effect {where_so}.")),
            [rest @ .., last] => {
                self.note(&format!("{} and {last} have no effect {where_so}.", rest.join(", ")));
            }
        }
    }

    /// The value of `table.key` in this strategy's own table.
    pub fn own(&self, table: &str, key: &str) -> Option<&Value> {
        self.section.table.get(table)?.get(key)
    }

    /// Reads `first_tick` and `tick_period`.
    pub fn ticks(&self) -> Read<Ticks> {
        let period = self.section.get("tick_period", duration)?.unwrap_or(Ticks::USUAL_PERIOD);
        if !(SECOND..=2 * SECOND).contains(&period) {
            let cause = "the server sleeps for a second between ticks, and wakes a little late";
            return Err(self.section.problem("tick_period", cause, "give a time from 1s to 2s"));
        }
        Ok(Ticks { first: self.section.get("first_tick", duration)?, period })
    }

    /// Reads `key`, the server's name for `workers.max_requests`. Less than 1 is no limit.
    pub fn recycling(&mut self, key: &str) -> Read<()> {
        let is_shared = self.context.workers.max_requests.is_some();
        if !self.yields_to(key, ["workers", "max_requests"], is_shared) {
            let requests = self.get_or(key, 0, integer)?.clamp(0, limits::REQUESTS as i64);
            self.context.workers.max_requests = (requests > 0).then_some(requests as u64);
        }
        Ok(())
    }

    /// Reads `listen_backlog` and `somaxconn`, unless `queue.capacity` replaces the listen queue.
    /// A negative backlog asks for the most that the kernel allows.
    pub fn listen_queue(
        &mut self,
        socket: Socket,
        default: i64,
        parse: impl Parser<i64> + Copy,
    ) -> Read<()> {
        let (key, is_shared) = ("listen_backlog", self.context.queue.is_capacity_stated);
        if self.yields_to(key, ["queue", "capacity"], is_shared) {
            self.note_ignored(&["somaxconn"], "beside `queue.capacity`");
            return Ok(());
        }
        let most = self.get("somaxconn", count(1..=i32::MAX as u32))?.unwrap_or(Socket::SOMAXCONN);
        let is_stated = self.is_stated(key);
        let asked = u32::try_from(self.get_or(key, default, parse)?).unwrap_or(most);
        if is_stated && asked > most {
            let key = self.mention(key);
            self.note(&format!(
                "Linux lowers {key} from {asked} to {most}, its `net.core.somaxconn`. If yours is \
                 higher, set `somaxconn`."
            ));
        }
        let backlog = asked.min(most);
        self.resolve(key, backlog);
        self.context.queue.capacity = Some(backlog as usize + 1);
        self.context.queue.socket = Some(socket);
        Ok(())
    }

    /// Whether `keys`, which only a single pool heeds, are to be read.
    pub fn is_single_pool(&mut self, keys: &[&str]) -> bool {
        if self.context.is_stage {
            self.note_ignored(keys, "in a pipeline");
        }
        !self.context.is_stage
    }

    /// The value of `key` as text, even if it needs the server's environment.
    pub fn written(&mut self, key: &str) -> Read<Option<String>> {
        let Some(line) = self.file.get(key) else {
            let spelt = |value: &Value| {
                value.as_integer().map_or_else(|| text(value), |it| Ok(it.to_string()))
            };
            return self.section.get(key, spelt);
        };
        let value = line.value.clone();
        self.resolve(key, value.as_str());
        Ok(Some(value))
    }

    /// Whether the general key for the same thing decides: always if the strategy sets it, and if
    /// only the shared section does, unless the strategy sets `key`.
    fn yields_to(&mut self, key: &str, [table, general]: [&str; 2], is_shared: bool) -> bool {
        let is_own = self.own(table, general).is_some();
        if is_own && self.section.has(key) {
            self.note_ignored(&[key], &format!("beside `{table}.{general}`"));
        }
        is_own || (is_shared && !self.section.has(key))
    }

    fn locate(&self, key: &str, error: InputError) -> Problem {
        match self.file.get(key) {
            Some(line) => self.section.locate("config", error.within(&line.place)),
            None => self.section.locate(key, error),
        }
    }
}

/// A whole number that may be negative, as the servers' `int`.
pub(super) fn integer(value: &Value) -> Result<i64, InputError> {
    let written = value.as_integer().or_else(|| value.as_str()?.trim().parse().ok());
    match written {
        Some(negative @ ..0) => Ok(negative),
        _ => count(0..=i32::MAX as u32)(value).map(i64::from),
    }
}

impl Store for Inputs<'_> {
    fn folder(&self) -> &Path {
        Inputs::folder(self)
    }

    fn open(&mut self, name: &str) -> Result<File, InputError> {
        // Its includes would be looked for on the disk.
        self.check_unsealed()?;
        Ok(std::sync::Arc::unwrap_or_clone(self.read(name, (), File::read)?.value))
    }
}
