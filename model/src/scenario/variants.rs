//! A scenario with other requests, made without reading its files again.

use std::sync::Arc;

use super::Scenario;
use crate::layout::Layout;
use crate::limits;
use crate::time::{Nanos, whole};
use crate::workload::{Arrivals, Workload};

impl Scenario {
    /// Whether replications differ.
    pub fn is_random(&self) -> bool {
        self.workload.is_random() || self.contenders.iter().any(super::Contender::is_random)
    }

    /// The same with another seed.
    #[must_use]
    pub fn with_seed(&self, seed: u64) -> Self {
        self.with_workload(Workload { seed, ..self.workload.clone() })
    }

    /// The same under `factor` times the load: higher rates, a trace played faster, more clients,
    /// or more requests at once.
    #[must_use]
    pub fn with_load(&self, factor: f64) -> Self {
        let (mut workload, mut warmup) = (self.workload.clone(), self.warmup);
        let sooner = |time: Nanos| whole(time as f64 / factor);
        let more = |count: f64| (count * factor - 1e-9).ceil();
        match &mut workload.arrivals {
            Arrivals::Poisson { rate }
            | Arrivals::Constant { rate }
            | Arrivals::OnOff { rate, .. }
            | Arrivals::Hawkes { rate, .. } => *rate *= factor,
            Arrivals::Mmpp { states } => states.iter_mut().for_each(|state| state.rate *= factor),
            Arrivals::Profile { steps, .. } => steps.iter_mut().for_each(|step| {
                (step.from, step.to) = (step.from * factor, step.to * factor);
            }),
            Arrivals::Renewal { gap } => *gap = gap.scaled(factor.recip()),
            Arrivals::Closed { clients, .. } => {
                *clients = (more((*clients).into()) as u32).min(limits::SOURCES);
            }
            Arrivals::AtOnce => {
                workload.requests = workload.requests.map(|count| more(count as f64) as u64);
            }
            Arrivals::Trace(trace) => {
                Arc::make_mut(trace).arrivals.iter_mut().for_each(|time| *time = sooner(*time));
                workload.duration = workload.duration.map(|end| sooner(end).max(1));
            }
        }
        // Where the same requests come sooner, the same ones stay in the warm-up.
        if workload.trace().is_some() || workload.duration.is_none() {
            warmup = sooner(warmup);
        }
        Self { warmup, ..self.with_workload(workload) }
    }

    /// A pipeline's stages each hold a copy of the workload, with their own work.
    fn with_workload(&self, workload: Workload) -> Self {
        let mut scenario = self.clone();
        for contender in &mut scenario.contenders {
            let Layout::Pipeline(line) = &mut contender.layout else { continue };
            for stage in &mut Arc::make_mut(line).stages {
                let classes = std::mem::take(&mut stage.pool.workload.classes);
                stage.pool.workload = Workload { classes, ..workload.clone() };
            }
        }
        Self { workload, ..scenario }
    }
}
