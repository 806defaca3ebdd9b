//! A log is cut from a running server, whose pool has already grown for the load at its start.

use crate::strategy::{Policy, SpareRules};
use crate::time::whole;
use crate::trial::Trial;

impl SpareRules {
    /// The same, starting with enough for `busy` requests if there are any.
    fn grown_for(self, busy: u32) -> Self {
        let needed = if busy > 0 { (busy + self.min_spare).min(self.max) } else { 0 };
        Self { start: self.start.max(needed), ..self }
    }

    /// The same, as the log of `trial` finds it.
    pub(crate) fn at_start_of(self, trial: &Trial<'_>) -> Self {
        let logged = trial.scenario.workload.trace().and_then(|trace| trace.logged.as_ref());
        self.grown_for(logged.map_or(0, |logged| logged.busy_at_start))
    }
}

impl Policy {
    /// The same, grown for `busy` requests, and with its first tick at `phase` of the period unless
    /// that is stated. Only the pools that grow on a tick differ: the others catch up at once.
    pub(super) fn begun_at(&self, phase: f64, busy: u32) -> Self {
        let begun = |mut rules: SpareRules| {
            rules.ticks.first.get_or_insert(whole(phase * rules.ticks.period as f64));
            rules.grown_for(busy)
        };
        match *self {
            Self::FpmDynamic(rules) => Self::FpmDynamic(begun(rules)),
            Self::Prefork(rules) => Self::Prefork(begun(rules)),
            _ => self.clone(),
        }
    }
}
