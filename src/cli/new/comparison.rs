//! The strategies worth comparing on a log's requests: only pools that the user's server has.

use poolsim::Scenario;
use poolsim_model::input::log::Server;
use poolsim_model::strategy::Policy;

use super::config::Config;
use super::need::Need;

/// The name of the user's own pool.
pub const CURRENT: &str = "current";

/// The server whose pool it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    PhpFpm,
    Prefork,
    /// gunicorn, or whatever stands behind nginx. Any server has a pool of a fixed size.
    Other,
}

/// Writes `[[strategy]]` tables for one server.
pub struct Pool<'a> {
    kind: Kind,
    /// The keys that read the user's file, so that all else in it holds for each strategy.
    file: &'a str,
}

impl<'a> Pool<'a> {
    pub fn new(server: Server, config: Option<&'a Config>) -> Self {
        let kind = match (config, server) {
            (Some(config), _) => config.kind,
            (None, Server::PhpFpm) => Kind::PhpFpm,
            (None, Server::Apache) => Kind::Prefork,
            (None, Server::Nginx | Server::Gunicorn) => Kind::Other,
        };
        Self { kind, file: config.map_or("", |config| &config.keys) }
    }

    /// The pool that served the log, if its file or its number of `workers` is known.
    pub fn current(&self, workers: Option<u32>) -> Option<String> {
        let keys = workers.map(|size| self.fixed_keys(size));
        keys.or((!self.file.is_empty()).then(String::new)).map(|keys| self.table(CURRENT, &keys))
    }

    pub fn fixed(&self, size: u32) -> String {
        self.table(&format!("fixed-{size}"), &self.fixed_keys(size))
    }

    fn fixed_keys(&self, size: u32) -> String {
        match self.kind {
            Kind::PhpFpm => format!("pm = \"static\"\nmax_children = {size}"),
            // Apache has no fixed mode, but never has more idle workers than these allow.
            Kind::Prefork => self.dynamic_keys([size, size + 1], size),
            Kind::Other => format!("size = {size}"),
        }
    }

    /// The keys for `spare` to `max_spare` idle workers, and at most `most` in all.
    fn dynamic_keys(&self, [spare, max_spare]: [u32; 2], most: u32) -> String {
        let limit = match self.kind {
            Kind::Prefork => format!("max_request_workers = {most}\nserver_limit = {most}"),
            _ => format!("pm = \"dynamic\"\nmax_children = {most}"),
        };
        format!(
            "{limit}\nstart_servers = {spare}\nmin_spare_servers = {spare}\n\
             max_spare_servers = {max_spare}"
        )
    }

    fn table(&self, name: &str, keys: &str) -> String {
        let kind = match self.kind {
            Kind::PhpFpm => "php-fpm",
            Kind::Prefork => "apache-prefork",
            Kind::Other => "fixed",
        };
        let keys = format!("{}{keys}", self.file);
        format!("[[strategy]]\nname = \"{name}\"\nkind = \"{kind}\"\n{}\n", keys.trim_end())
    }
}

/// The `[[strategy]]` tables: `current`, which is then the first of `scenario`, and others sized to `need`.
pub fn strategies(
    pool: &Pool<'_>,
    current: Option<String>,
    scenario: &Scenario,
    need: Need,
) -> String {
    let Need { lean, ample } = need;
    let policy = current.as_ref().map(|_| &scenario.contenders[0].policy);
    let size = match policy {
        Some(Policy::Fixed(fixed)) => Some(fixed.size),
        _ => None,
    };
    let mut tables = Vec::new();
    let mut add = |comment: &str, table: String| tables.push(format!("# {comment}\n{table}"));
    match current {
        Some(current) => add("Your pool as it is.", current),
        None => add("Enough for the average load, with a little to spare.", pool.fixed(lean)),
    }
    if pool.kind != Kind::Other {
        let half = ample.div_ceil(2);
        let (name, comment, spares) = match policy {
            Some(Policy::FpmDynamic(own) | Policy::Prefork(own)) => {
                let spare = half.max(own.min_spare + own.min_spare.div_ceil(2));
                let max_spare = ample.max(spare + own.max_spare - own.min_spare);
                (
                    "more-spare",
                    "Keeps more idle workers: enough for half a burst.",
                    [spare, max_spare],
                )
            }
            _ => ("dynamic", "Keeps enough idle workers for half a burst.", [half, ample]),
        };
        let most =
            policy.and_then(Policy::max_workers).unwrap_or(0).max(ample + half).max(spares[1]);
        add(comment, pool.table(name, &pool.dynamic_keys(spares, most)));
        if pool.kind == Kind::PhpFpm && !matches!(policy, Some(Policy::FpmOndemand(_))) {
            let keys = format!("pm = \"ondemand\"\nmax_children = {most}");
            add("Forks as requests come, not once a second.", pool.table("ondemand", &keys));
        }
    } else if let Some(between) = Some(size.unwrap_or(lean).midpoint(ample))
        .filter(|&between| between != ample && between != size.unwrap_or(lean))
    {
        add("Midway between the other two.", pool.fixed(between));
    }
    if size != Some(ample) {
        add("Enough that about 99% of the requests find a worker free.", pool.fixed(ample));
    }
    tables.join("\n")
}
