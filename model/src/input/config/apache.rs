//! Apache httpd's configuration, as a server with the prefork MPM reads it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::{Directive, Directives, File, Store, Tree, unquoted};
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
/// By [`module_stem`].
const OTHER_MPMS: [&str; 8] =
    ["event", "worker", "winnt", "netware", "mpmt_os2", "beos", "perchild", "peruser"];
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
        modules: HashSet::new(),
        keeps_alive: None,
    };
    reader.read(name, 0, &Scope { is_active: true, guess: None })?;
    let Reader { mut tree, directives, keeps_alive, .. } = reader;
    if directives.is_empty() {
        tree.notes.push(format!("{name} has no settings for prefork, so Apache's defaults apply."));
    }
    if let Some(place) = keeps_alive {
        tree.notes.push(format!(
            "with `KeepAlive On` ({place}) a worker stays with its client between requests. That \
             time is not modelled unless it is part of the work."
        ));
    }
    Ok((directives, tree.notes))
}

struct Reader<'a> {
    tree: Tree<'a>,
    /// Where a relative include may start from.
    roots: Vec<PathBuf>,
    directives: Directives,
    /// From `Define`, which need not give a value.
    variables: HashMap<String, Option<String>>,
    /// From `LoadModule`, by [`module_stem`].
    modules: HashSet<String>,
    /// The place of `KeepAlive On`.
    keeps_alive: Option<String>,
}

/// Whether the lines of a section apply to the server as a whole.
#[derive(Clone)]
struct Scope {
    is_active: bool,
    /// A note on the condition that this rests on, if the files do not settle it.
    guess: Option<String>,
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
                sections.push((tag.to_owned(), self.enter(tag, test, scope, &place)));
            } else if !line.is_empty() && !line.starts_with('#') {
                self.obey(&line, scope, &place, depth).map_err(|error| {
                    match error.has_place() {
                        true => error,
                        false => error.within(place),
                    }
                })?;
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
        let stem = module_stem(subject);
        // `None` if it depends on the command line or the installation.
        let is_so = match tag.to_lowercase().as_str() {
            "ifmodule" if OTHER_MPMS.contains(&stem) => Some(false),
            "ifmodule" if matches!(subject, "mpm_prefork_module" | "prefork.c") => Some(true),
            "ifmodule" => self.modules.contains(stem).then_some(true),
            "ifdefine" => self.variables.contains_key(subject).then_some(true),
            "ifversion" => is_version(subject),
            "ifdirective" | "ifsection" | "iffile" => None,
            _ => return Scope { is_active: false, guess: None },
        };
        let is_active = is_so.unwrap_or(false) != written.starts_with('!');
        let guess = match is_so {
            Some(_) => outer.guess.clone().filter(|_| is_active),
            None => Some(format!(
                "{} ({place}) holds pool settings, and the files do not say whether it applies. \
                 They are {}.",
                quoted(format!("<{tag} {test}>")),
                if is_active { "used" } else { "left out" }
            )),
        };
        Scope { is_active, guess }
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
        let known = DIRECTIVES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
        if let (Some(_), Some(guess)) = (known, &scope.guess) {
            self.tree.note(guess.clone());
        }
        if !scope.is_active {
            return Ok(());
        }
        if let Some(&(name, key)) = known {
            let value = match rest.split_once('#') {
                Some((value, _)) => {
                    self.tree.note(format!(
                        "Apache will not start with a comment after `{name}` ({place}). Give the \
                         comment a line of its own."
                    ));
                    value.trim()
                }
                None => rest,
            };
            let value = unquoted(value).to_owned();
            self.directives.insert(key, Directive { name, value, place: place.to_owned() });
            return Ok(());
        }
        match word.to_lowercase().as_str() {
            "define" => {
                let value = Some(unquoted(second).to_owned()).filter(|_| !second.is_empty());
                self.variables.insert(first.to_owned(), value);
            }
            "undefine" => _ = self.variables.remove(first),
            "keepalive" => {
                self.keeps_alive = first.eq_ignore_ascii_case("on").then(|| place.to_owned());
            }
            // A copy of the tree comes before the installation that it names.
            "serverroot" => {
                let home = &self.tree.home;
                self.roots = vec![home.clone(), home.join(".."), unquoted(rest).into()];
            }
            "loadmodule" if OTHER_MPMS.contains(&module_stem(first)) => {
                return Err(threaded(first));
            }
            "loadmodule" => _ = self.modules.insert(module_stem(first).to_owned()),
            include @ ("include" | "includeoptional") => {
                let pattern = unquoted(rest);
                let files = self.tree.find(&self.roots, pattern);
                // An optional include may well match nothing, but its folder is there.
                let folder = pattern.rsplit_once('/').map_or("", |(folder, _)| folder);
                let base = self.tree.store.folder();
                let has_folder = self.roots.iter().any(|it| base.join(it).join(folder).is_dir());
                if files.is_empty() && (include == "include" || !has_folder) {
                    self.tree.note_missing(pattern, place);
                }
                files.iter().try_for_each(|file| self.read(file, depth + 1, scope))?;
            }
            other if THREADED.contains(&other) => return Err(threaded(word)),
            other => refuse_mistakes(other, rest)?,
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

/// What a module's two names share: `event` for `mpm_event_module` and `event.c`.
fn module_stem(name: &str) -> &str {
    let name = name.trim_end_matches(".c").trim_end_matches("_module");
    name.trim_start_matches("mod_").trim_start_matches("mpm_")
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
