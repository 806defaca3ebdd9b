//! The modules that `<IfModule>` finds. Each has two exact names, such as `php_module` and
//! `mod_php.c`.

use std::collections::HashSet;

/// The modules of every server with prefork. An MPM's file has no `mod_` in its name.
const ALWAYS: [&str; 6] =
    ["mpm_prefork_module", "prefork.c", "core_module", "core.c", "http_module", "http_core.c"];
const OTHER_MPMS: [&str; 8] =
    ["event", "worker", "winnt", "netware", "mpmt_os2", "beos", "perchild", "peruser"];

/// The names from `LoadModule`.
#[derive(Default)]
pub(super) struct Modules(HashSet<String>);

impl Modules {
    pub fn load(&mut self, name: &str) {
        self.0.insert(name.to_owned());
    }

    pub fn has_loaded_prefork(&self) -> bool {
        self.0.contains(ALWAYS[0])
    }

    /// `None` for a module that may be compiled in, or loaded by a file that was not read.
    pub fn has(&self, name: &str) -> Option<bool> {
        if ALWAYS.contains(&name) {
            return Some(true);
        }
        let of_file = name.strip_prefix("mod_").and_then(|rest| rest.strip_suffix(".c"));
        let is_well_formed = name.ends_with(".c") || name.ends_with("_module");
        if !is_well_formed || is_other_mpm(name) || stem(name) == "prefork" {
            return Some(false);
        }
        let identifier = of_file.map_or(name.to_owned(), |stem| format!("{stem}_module"));
        self.0.contains(&identifier).then_some(true)
    }
}

/// Whether `name` stands for an MPM other than prefork, however it is misspelt.
pub(super) fn is_other_mpm(name: &str) -> bool {
    OTHER_MPMS.contains(&stem(name))
}

fn stem(name: &str) -> &str {
    let name = name.trim_end_matches(".c").trim_end_matches("_module");
    name.trim_start_matches("mod_").trim_start_matches("mpm_")
}
