//! A log is cut from a running server, whose pool has already grown for the load at its start.

use crate::strategy::{Policy, SpareRules};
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
    /// Only the pools that grow on a tick differ: the others catch up at once.
    pub(super) fn grown_for(&self, busy: u32) -> Self {
        match self {
            Self::FpmDynamic(rules) => Self::FpmDynamic(rules.grown_for(busy)),
            Self::Prefork(rules) => Self::Prefork(rules.grown_for(busy)),
            other => other.clone(),
        }
    }
}
