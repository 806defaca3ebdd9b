//! Settings that are left alone because they have a purpose outside the model, but that cost workers.

use serde_json::{Value, json};

use crate::layout::Layout;
use crate::scenario::Contender;
use crate::strategy::Policy;

/// One such setting that a strategy has switched on.
pub struct Untuned {
    /// What it is called in a sentence.
    pub name: &'static str,
    /// The strategy's key for it.
    pub key: &'static str,
    /// The value that switches it off.
    pub off: Value,
    switch_off: fn(&mut Contender),
}

/// A spawn rate that no pool's `min_spare_servers` is likely to reach.
const HIGH_SPAWN_RATE: u32 = 1024;

impl Untuned {
    /// Those of `contender`.
    pub fn of(contender: &Contender) -> Vec<Self> {
        let Layout::Pool = contender.layout else { return Vec::new() };
        let is_set = |key: &&str| contender.settings.get(*key).is_some_and(|value| value != 0);
        let (key, off) =
            match ["max_requests", "max_connections_per_child"].into_iter().find(is_set) {
                Some(key) => (key, json!(0)),
                None => ("workers.max_requests", json!("unlimited")),
            };
        let recycling = contender.workers.max_requests.map(|_| Self {
            name: "recycling",
            key,
            off,
            switch_off: |it| it.workers.max_requests = None,
        });
        let keep_alive = contender.workers.keep_alive.map(|_| Self {
            name: "keep-alive",
            key: "keep_alive_timeout",
            off: json!(0),
            switch_off: |it| it.workers.keep_alive = None,
        });
        let is_rate_reached = matches!(contender.policy, Policy::FpmDynamic(rules)
            if rules.max_rate < rules.min_spare.min(HIGH_SPAWN_RATE));
        let spawn_rate = is_rate_reached.then(|| Self {
            name: "the limit on forks",
            key: "max_spawn_rate",
            off: json!(HIGH_SPAWN_RATE),
            // A search reads each policy from the settings.
            switch_off: |it| it.settings["max_spawn_rate"] = json!(HIGH_SPAWN_RATE),
        });
        [recycling, keep_alive, spawn_rate].into_iter().flatten().collect()
    }

    /// Switches it off in `contender`, for a search of the other settings.
    pub fn switch_off(&self, contender: &mut Contender) {
        (self.switch_off)(contender);
    }
}
