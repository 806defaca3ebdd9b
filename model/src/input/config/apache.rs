//! Apache httpd's configuration, as a server with the prefork MPM reads it.

mod keep_alive;
mod modules;

use std::collections::HashMap;
use std::path::PathBuf;

use self::keep_alive::KeepAlive;
use self::modules::{Modules, is_other_mpm};
use super::{Directive, Directives, File, Store, Tree, at_line, leading_integer, unquoted};
use crate::input::InputError;
use crate::input::text::quoted;

/// Each directive, old names last, and the scenario key that it stands for.
const DIRECTIVES: [(&str, &str); 9] = [
    ("StartServers", "start_servers"),
    ("MinSpareServers", "min_spare_servers"),
    ("MaxSpareServers", "max_spare_servers"),
    ("MaxRequestWorkers", "max_request_workers"),
    ("ServerLimit", "server_limit"),
    ("MaxConnectionsPerChild", "max_connections_per_child"),
    ("ListenBacklog", "listen_backlog"),
    ("MaxClients", "max_request_workers"),
    ("MaxRequestsPerChild", "max_connections_per_child"),
];
/// Only the threaded MPMs know these.
const THREADED: [&str; 4] =
    ["threadsperchild", "threadlimit", "minsparethreads", "maxsparethreads"];
/// What `<IfVersion>` is compared with: the version whose rules are modelled.
const VERSION: [u32; 3] = [2, 4, 72];
/// Variables are left as they are beyond this many bytes of a line. It is far above any number or
/// path, and keeps definitions that repeat each other from filling the memory.
const LONGEST_EXPANSION: usize = 4096;

/// Reads the settings of the prefork MPM. Also returns notes for the user.
pub(crate) fn read_apache(
    store: &mut dyn Store,
    name: &str,
) -> Result<(Directives, Vec<String>), InputError> {
    let tree = Tree::new(store, name);
    let mut reader = Reader {
        roots: vec![tree.home.clone()],
        tree,
        directives: Directives::new(),
        variables: HashMap::new(),
        modules: Modules::default(),
        keep_alive: KeepAlive::default(),
        skipped_mpm: None,
    };
    reader.read(name, 0, &Scope { is_active: true, ..Scope::default() })?;
    let Reader { mut tree, mut directives, modules, keep_alive, skipped_mpm, .. } = reader;
    if directives.is_empty() {
        if let Some(error) = skipped_mpm.filter(|_| !modules.has_loaded_prefork()) {
            return Err(error);
        }
        tree.notes.push(format!("{name} has no settings for prefork, so Apache's defaults apply."));
    }
    directives.extend(keep_alive.settle(&mut tree));
    Ok((directives, tree.notes))
}

struct Reader<'a> {
    tree: Tree<'a>,
    /// Where a relative include may start from.
    roots: Vec<PathBuf>,
    directives: Directives,
    /// From `Define`, which need not give a value.
    variables: HashMap<String, Option<String>>,
    modules: Modules,
    keep_alive: KeepAlive,
    /// For the first pool setting in a section for another MPM.
    skipped_mpm: Option<InputError>,
}

/// Whether the lines of a section apply, and to what.
#[derive(Clone, Default)]
struct Scope {
    is_active: bool,
    /// A note on the condition that this rests on, for when the section holds pool settings.
    doubt: Option<String>,
    /// The module's name, if the section is for another MPM.
    other_mpm: Option<String>,
    /// The innermost section that is not a condition, such as `VirtualHost`.
    container: Option<String>,
}

impl Reader<'_> {
    fn read(&mut self, name: &str, depth: usize, outer: &Scope) -> Result<(), InputError> {
        let file = self.tree.open(name, depth)?;
        let mut sections: Vec<(String, Scope)> = Vec::new();
        for (number, line) in joined_lines(&file) {
            let (line, place) = (self.expand(line.trim()), file.place(number));
            let scope = sections.last().map_or(outer, |(_, scope)| scope);
            if let Some(tag) = line.strip_prefix("</") {
                let tag = tag.split('>').next().unwrap_or(tag).trim();
                if !sections.pop().is_some_and(|(open, _)| open.eq_ignore_ascii_case(tag)) {
                    let cause =
                        format!("{} does not match the section that is open", quoted(&line));
                    let remedy = "close each section once, the innermost first";
                    return Err(InputError::new(cause).remedy(remedy).within(place));
                }
            } else if let Some(tag) = line.strip_prefix('<') {
                let (tag, test) = split_word(tag.rsplit_once('>').map_or(tag, |(tag, _)| tag));
                if scope.is_active && tag.eq_ignore_ascii_case("virtualhost") {
                    self.keep_alive.add_host();
                }
                sections.push((tag.to_owned(), self.enter(tag, test, scope, &place)));
            } else if !line.is_empty() && !line.starts_with('#') {
                self.obey(&line, scope, &place, depth).map_err(|error| at_line(error, place))?;
            }
        }
        Ok(())
    }

    /// The scope of the section `<tag test>`.
    fn enter(&self, tag: &str, test: &str, outer: &Scope, place: &str) -> Scope {
        if !outer.is_active {
            return outer.clone();
        }
        let written = unquoted(test);
        let subject = unquoted(written.trim_start_matches('!').trim());
        let section = quoted(format!("<{tag} {test}>"));
        // `None` if it depends on the command line or the installation.
        let is_so = match tag.to_lowercase().as_str() {
            "ifmodule" => self.modules.has(subject),
            "ifdefine" => self.variables.contains_key(subject).then_some(true),
            "ifversion" => is_version(subject),
            "ifdirective" if directive(subject).is_some() => Some(true),
            "ifdirective" if THREADED.contains(&subject.to_lowercase().as_str()) => Some(false),
            "ifdirective" | "ifsection" | "iffile" => None,
            // A macro's lines only apply where it is used.
            "macro" => return Scope::default(),
            _ => return Scope { container: Some(tag.to_owned()), ..outer.clone() },
        };
        let is_active = is_so.unwrap_or(false) != written.starts_with('!');
        let doubt = match is_so {
            Some(false) if !is_active && subject.to_lowercase().contains("prefork") => {
                Some(format!(
                    "Apache skips {section} ({place}) and the pool settings in it. The module's name \
                 is `mpm_prefork_module`."
                ))
            }
            Some(_) => outer.doubt.clone().filter(|_| is_active),
            None => Some(format!(
                "{section} ({place}) holds pool settings, and the files do not say whether it \
                 applies. They are {}.",
                if is_active { "used" } else { "left out" }
            )),
        };
        let other_mpm = (!is_active && is_other_mpm(subject)).then(|| subject.to_owned());
        Scope { is_active, doubt, other_mpm, container: outer.container.clone() }
    }

    fn obey(
        &mut self,
        line: &str,
        scope: &Scope,
        place: &str,
        depth: usize,
    ) -> Result<(), InputError> {
        let (word, rest) = split_word(line);
        let (first, second) = split_word(rest);
        let (known, word) = (directive(word), word.to_lowercase());
        let is_threaded = THREADED.contains(&word.as_str());
        if let Some(doubt) = &scope.doubt
            && (known.is_some() || keep_alive::directive(&word).is_some())
        {
            self.tree.note(doubt.clone());
        }
        if let Some(mpm) = scope.other_mpm.as_ref().filter(|_| known.is_some() || is_threaded) {
            self.skipped_mpm.get_or_insert_with(|| threaded(mpm).within(place));
        }
        if !scope.is_active {
            return Ok(());
        }
        if let Some((name, key)) = known {
            if let Some(container) = &scope.container {
                return Err(misplaced(name, container));
            }
            let directive = count(name, argument(name, rest)?, place, &mut self.tree);
            self.directives.insert(key, directive);
            return Ok(());
        }
        if let Some(name) = keep_alive::directive(&word) {
            let is_in_host = match &scope.container {
                Some(tag) if !tag.eq_ignore_ascii_case("virtualhost") => {
                    return Err(misplaced(name, tag));
                }
                container => container.is_some(),
            };
            return self.keep_alive.set(
                name,
                argument(name, rest)?,
                place,
                is_in_host,
                &mut self.tree,
            );
        }
        match word.as_str() {
            "define" => {
                let value = self.variables.entry(first.to_owned()).or_default();
                if !second.is_empty() {
                    *value = Some(unquoted(second).to_owned());
                }
            }
            "undefine" => _ = self.variables.remove(first),
            // A copy of the tree comes before the installation that it names.
            "serverroot" => {
                let home = &self.tree.home;
                self.roots = vec![home.clone(), home.join(".."), unquoted(rest).into()];
            }
            "loadmodule" if is_other_mpm(first) => return Err(threaded(first)),
            "loadmodule" => self.modules.load(first),
            include @ ("include" | "includeoptional") => {
                let pattern = unquoted(rest);
                let mut files = self.tree.find(&self.roots, pattern);
                // An optional include may well match nothing, but its folder is there.
                let folder = pattern.rsplit_once('/').map_or("", |(folder, _)| folder);
                let base = self.tree.store.folder();
                let has_folder = self.roots.iter().any(|it| base.join(it).join(folder).is_dir());
                if scope.container.is_some() {
                    // A site's includes, such as its TLS settings, are often for root's eyes only.
                    files.retain(|file| std::fs::File::open(base.join(file)).is_ok());
                } else if files.is_empty() && (include == "include" || !has_folder) {
                    self.tree.note_missing(pattern, place);
                }
                files.iter().try_for_each(|file| self.read(file, depth + 1, scope))?;
            }
            _ if is_threaded => return Err(threaded(split_word(line).0)),
            other if scope.container.is_none() => refuse_mistakes(other, rest)?,
            _ => {}
        }
        Ok(())
    }

    /// `line` with each `${NAME}` that `Define` has given a value replaced.
    fn expand(&self, line: &str) -> String {
        let mut parts = line.split("${");
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let defined = part
                .split_once('}')
                .and_then(|(name, tail)| Some([self.variables.get(name)?.as_deref()?, tail]));
            let has_room =
                |[value, _]: &[&str; 2]| expanded.len() + value.len() < LONGEST_EXPANSION;
            expanded.extend(defined.filter(has_room).unwrap_or(["${", part]));
        }
        expanded
    }
}

/// The lines, with each that ends in a backslash joined to the next, comments too.
fn joined_lines(file: &File) -> impl Iterator<Item = (u32, String)> {
    let mut lines = file.lines();
    std::iter::from_fn(move || {
        let (number, first) = lines.next()?;
        let mut line = first.to_owned();
        while line.ends_with('\\') {
            line.pop();
            line.extend(lines.next().map(|(_, more)| more));
        }
        Some((number, line))
    })
}

/// The first word without its quotes, and the rest.
fn split_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (unquoted(word), rest.trim())
}

/// The pool's directive that `word` names, and its key.
fn directive(word: &str) -> Option<(&'static str, &'static str)> {
    DIRECTIVES.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word))
}

/// The one argument that the directive `name` takes.
fn argument<'a>(name: &str, rest: &'a str) -> Result<&'a str, InputError> {
    let remedy = match split_word(rest) {
        (only, "") if !only.is_empty() => return Ok(only),
        (_, more) if more.starts_with('#') => "give the comment a line of its own",
        _ => "give it one value",
    };
    Err(InputError::new(format!("Apache will not start: `{name}` takes one argument"))
        .remedy(remedy))
}

/// A directive that takes a number. Apache reads the digits at the start and ignores the rest.
fn count(name: &'static str, written: &str, place: &str, tree: &mut Tree<'_>) -> Directive {
    let (number, rest) = leading_integer(written);
    let is_known = !written.contains("${");
    let value = if is_known { number.to_string() } else { written.to_owned() };
    let directive = Directive { name, value, place: place.to_owned() };
    if is_known && !rest.is_empty() {
        tree.note_misread("Apache", &directive, written);
    }
    directive
}

fn misplaced(name: &str, container: &str) -> InputError {
    let section = quoted(format!("<{container}>"));
    InputError::new(format!("Apache will not start with `{name}` inside {section}"))
        .remedy("move it out of that section")
}

/// Whether a test such as `>= 2.4` holds. `None` for a regular expression.
fn is_version(test: &str) -> Option<bool> {
    let (operator, number) = test.split_at(test.find(|letter: char| letter.is_ascii_digit())?);
    let mut version = [0; 3];
    for (part, digits) in version.iter_mut().zip(number.split('.')) {
        *part = digits.parse().ok()?;
    }
    match operator.trim() {
        "" | "=" | "==" => Some(VERSION == version),
        "<" => Some(VERSION < version),
        "<=" => Some(VERSION <= version),
        ">" => Some(VERSION > version),
        ">=" => Some(VERSION >= version),
        _ => None,
    }
}

fn threaded(word: &str) -> InputError {
    InputError::new(format!("{} belongs to another MPM than prefork", quoted(word)))
        .remedy("only prefork is modelled: name its file, such as mods-available/mpm_prefork.conf")
}

/// Refuses a line that Apache would, and that a silent reader would take for a default.
fn refuse_mistakes(word: &str, rest: &str) -> Result<(), InputError> {
    let stem = word.split(['=', ':']).next().unwrap_or(word);
    let is_near = |name: &&str| {
        name.len().abs_diff(stem.len()) <= 2
            && strsim::osa_distance(&name.to_lowercase(), stem) <= 2
    };
    let remedy = match DIRECTIVES.map(|(name, _)| name).into_iter().find(is_near) {
        Some(name) => format!("write `{name}`, a space and the number"),
        None if word.starts_with('[') || word.contains('=') || rest.starts_with('=') => {
            "if this is PHP-FPM's file, write kind = \"php-fpm\"".to_owned()
        }
        None => return Ok(()),
    };
    Err(InputError::new(format!("Apache has no directive {}", quoted(word))).remedy(remedy))
}
