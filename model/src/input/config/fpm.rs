//! PHP-FPM's INI files: `php-fpm.conf`, or a pool's own such as `www.conf`.

use indexmap::IndexMap;

use super::{Directive, Directives, Store, Tree, at_line, leading_integer, unquoted};
use crate::input::text::{listed, quoted};
use crate::input::{InputError, nearest};

/// Each directive, and the scenario key that it stands for if it has one.
const DIRECTIVES: [(&str, Option<&str>); 14] = [
    ("pm", Some("pm")),
    ("pm.max_children", Some("max_children")),
    ("pm.start_servers", Some("start_servers")),
    ("pm.min_spare_servers", Some("min_spare_servers")),
    ("pm.max_spare_servers", Some("max_spare_servers")),
    ("pm.max_spawn_rate", Some("max_spawn_rate")),
    ("pm.process_idle_timeout", Some("process_idle_timeout")),
    ("pm.max_requests", Some("max_requests")),
    ("request_terminate_timeout", Some("request_terminate_timeout")),
    ("request_slowlog_timeout", Some("request_slowlog_timeout")),
    ("listen", Some("listen")),
    ("listen.backlog", Some("listen_backlog")),
    ("pm.status_path", None),
    ("pm.status_listen", None),
];

/// Reads the pool named `wanted`, or the only one. Also returns notes for the user.
pub(crate) fn read_fpm(
    store: &mut dyn Store,
    name: &str,
    wanted: Option<&str>,
) -> Result<(Directives, Vec<String>), InputError> {
    let (tree, pools) = (Tree::new(store, name), IndexMap::new());
    let mut reader = Reader { tree, pools, section: String::new(), process_max: None };
    reader.read(name, 0)?;
    let Reader { mut tree, mut pools, process_max, .. } = reader;
    // Lines above the first section are a pool only in a snippet that has no section.
    if pools.len() > 1
        && let Some(stray) = pools.shift_remove("").and_then(|lines| lines.into_values().next())
    {
        return Err(outside_a_pool(stray.name).within(stray.place));
    }
    if let Some(limit) = process_max.filter(|limit| limit.value != "0") {
        if pools.len() > 1 {
            tree.note(format!(
                "`process.max` ({}) limits all pools together. This pool is taken to have all of it.",
                limit.place
            ));
        }
        pools.values_mut().for_each(|pool| _ = pool.insert("process_max", limit.clone()));
    }
    let names = listed(&Vec::from_iter(pools.keys()));
    let (cause, remedy) = match (wanted, pools.len()) {
        (_, 0) => (
            format!("{name} defines no PHP-FPM pool. {}", tree.notes.join(" ")),
            "name the pool's own file, such as pool.d/www.conf".to_owned(),
        ),
        (None, 2..) => (
            format!("{name} defines several pools: {names}"),
            "choose one, as in pool = \"www\", or with --pool for `new`".to_owned(),
        ),
        _ => match wanted.map_or(Some(0), |pool| pools.get_index_of(&pool.to_lowercase())) {
            Some(index) => return Ok((std::mem::take(&mut pools[index]), tree.notes)),
            None => (
                format!("{name} has no pool named {}", quoted(wanted.unwrap_or_default())),
                format!("set `pool` to one of: {names}"),
            ),
        },
    };
    Err(InputError::new(cause.trim_end_matches([' ', '.'])).remedy(remedy))
}

struct Reader<'a> {
    tree: Tree<'a>,
    /// By name in lower case. A section that comes again adds to its pool.
    pools: IndexMap<String, Directives>,
    /// It carries on into an included file, and out of it.
    section: String,
    process_max: Option<Directive>,
}

impl Reader<'_> {
    fn read(&mut self, name: &str, depth: usize) -> Result<(), InputError> {
        let file = self.tree.open(name, depth)?;
        for (number, line) in file.lines() {
            let place = file.place(number);
            self.obey(line.trim(), &place, depth).map_err(|error| at_line(error, place))?;
        }
        Ok(())
    }

    /// PHP-FPM parses each line on its own.
    fn obey(&mut self, line: &str, place: &str, depth: usize) -> Result<(), InputError> {
        if line.is_empty() || line.starts_with(';') {
            return Ok(());
        }
        if let Some(header) = line.strip_prefix('[') {
            let unclosed =
                || InputError::new("the section's name has no end").remedy("write it as [www]");
            self.section =
                unquoted(header.split_once(']').ok_or_else(unclosed)?.0.trim()).to_lowercase();
            if self.section != "global" {
                self.pools.entry(self.section.clone()).or_default();
            }
            return Ok(());
        }
        if line.starts_with(['#', '/']) {
            return Err(InputError::new("PHP-FPM will not start with this kind of comment")
                .remedy("begin a comment with `;`"));
        }
        let Some((key, rest)) = line.split_once('=') else {
            return Err(InputError::new(format!("{} is no setting of PHP-FPM's", quoted(line)))
                .remedy(
                    "write NAME = VALUE. If this is Apache's file, write kind = \"apache-prefork\"",
                ));
        };
        let value = value(rest.trim())?;
        match key.trim() {
            "include" => self.include(value, place, depth),
            key => self.set(&key.to_lowercase(), value, place),
        }
    }

    fn include(&mut self, pattern: &str, place: &str, depth: usize) -> Result<(), InputError> {
        // A relative path starts from PHP's prefix, which is usually the folder above.
        let roots = [self.tree.home.clone(), self.tree.home.join("..")];
        let files = self.tree.find(&roots, pattern);
        if files.is_empty() {
            self.tree.note_missing(pattern, place);
        }
        files.iter().try_for_each(|file| self.read(file, depth + 1))
    }

    fn set(&mut self, key: &str, written: &str, place: &str) -> Result<(), InputError> {
        let (name, key) = match DIRECTIVES.iter().find(|(name, _)| *name == key) {
            Some(&(name, Some(key))) => (name, key),
            None if key == "process.max" => ("process.max", "process_max"),
            None if key == "include" => return Err(unknown("`include` in capitals", "include")),
            None if ["pm.", "pm ", "pm_", "pm:"].iter().any(|start| key.starts_with(start)) => {
                let meant = nearest(key, DIRECTIVES.map(|(name, _)| name));
                return Err(unknown(&quoted(key), meant.unwrap_or("pm")));
            }
            _ => return Ok(()),
        };
        let (value, is_misread) = match key {
            _ if written.contains("${") => (written.to_owned(), false),
            "pm" | "listen" => (written.to_owned(), false),
            _ if key.ends_with("_timeout") => time(written)?,
            _ => (number(written)?.to_owned(), false),
        };
        let directive = Directive { name, value, place: place.to_owned() };
        if is_misread {
            self.tree.note_misread("PHP-FPM", &directive, written);
        }
        if key == "process_max" {
            self.process_max = Some(directive);
        } else if self.section == "global" {
            return Err(outside_a_pool(name));
        } else {
            self.pools.entry(self.section.clone()).or_default().insert(key, directive);
        }
        Ok(())
    }
}

fn unknown(written: &str, meant: &str) -> InputError {
    InputError::new(format!("PHP-FPM has no directive {written}"))
        .remedy(format!("write `{meant} = VALUE`"))
}

fn outside_a_pool(name: &str) -> InputError {
    InputError::new(format!("`{name}` is outside any pool"))
        .remedy("move it below the pool's name, such as [www]")
}

fn refused(written: &str, expected: &str, remedy: &str) -> InputError {
    let remedy = if written.contains('#') { "begin a comment with `;`" } else { remedy };
    InputError::new(format!("{} is not {expected} to PHP-FPM", quoted(written))).remedy(remedy)
}

fn number(written: &str) -> Result<&str, InputError> {
    match written.strip_prefix('-').unwrap_or(written) {
        "" => Ok("0"),
        digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => Ok(written),
        _ => Err(refused(written, "a whole number", "write digits alone, as in 500")),
    }
}

/// PHP-FPM takes the digits at the start, and the last letter for their unit. Also says whether
/// that leaves anything out.
fn time(written: &str) -> Result<(String, bool), InputError> {
    let unit = match written.chars().next_back() {
        Some('0'..='9' | 's') => 1,
        Some('m') => 60,
        Some('h') => 3600,
        Some('d') => 86_400,
        _ => {
            return Err(refused(
                written,
                "a time",
                "write a number and s, m, h or d, or 0 for none",
            ));
        }
    };
    let (number, rest) = leading_integer(written);
    let is_misread = !matches!(rest.trim(), "" | "s" | "m" | "h" | "d");
    Ok((format!("{}s", number.saturating_mul(unit)), is_misread))
}

/// What follows `=`, without its quotes and its comment. A bare word for true or false is PHP's
/// text for that.
fn value(text: &str) -> Result<&str, InputError> {
    if let Some(quote @ ('"' | '\'')) = text.chars().next() {
        let unclosed =
            || InputError::new("this quote is not closed").remedy("close it on this line");
        return Ok(text[1..].split_once(quote).ok_or_else(unclosed)?.0);
    }
    let bare = text.split(';').next().unwrap_or(text).trim();
    Ok(match bare.to_lowercase().as_str() {
        "on" | "yes" | "true" => "1",
        "off" | "no" | "false" | "none" | "null" => "",
        _ => bare,
    })
}
