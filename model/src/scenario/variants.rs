//! A scenario with other requests, made without reading its files again.

use std::sync::Arc;

use super::{Contender, Scenario};
use crate::layout::Layout;
use crate::limits;
use crate::time::whole;
use crate::workload::{Arrivals, Resampler, Workload, scaled_count, scaled_trace};

impl Scenario {
    /// Whether replications differ.
    pub fn is_random(&self) -> bool {
        self.workload.is_random() || self.contenders.iter().any(Contender::is_random)
    }

    /// The same with another seed.
    #[must_use]
    pub fn with_seed(&self, seed: u64) -> Self {
        self.with_workload(Workload { seed, ..self.workload.clone() })
    }

    /// The same with another resample of its trace in each replication. `None` if it has no trace,
    /// or one that is a batch job or too short.
    pub fn resampled(&self) -> Option<Self> {
        let arrivals = Arrivals::Resampled(Arc::new(Resampler::of(&self.workload, self.warmup)?));
        Some(self.with_workload(Workload { arrivals, ..self.workload.clone() }))
    }

    /// The same under `factor` times the load: higher rates, more clients, more tasks in a batch job,
    /// or more rows in each stretch of a trace. Bursts keep their length. `factor` is positive.
    #[must_use]
    pub fn with_load(&self, factor: f64) -> Self {
        let (mut workload, mut warmup) = (self.workload.clone(), self.warmup);
        let more = |count: u64| scaled_count(count, factor);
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
                *clients = more((*clients).into()).min(limits::SOURCES.into()) as u32;
            }
            Arrivals::AtOnce => workload.requests = workload.requests.map(more),
            Arrivals::Trace(trace) => {
                if self.workload.trace_rows() > 0 && factor != 1.0 {
                    *trace = Arc::new(scaled_trace(&self.workload, trace, factor));
                    workload.requests = workload.requests.map(|_| trace.arrivals.len() as u64);
                }
            }
            Arrivals::Resampled(resampler) => {
                workload.arrivals = Arrivals::Trace(resampler.trace.clone());
                let scaled = self.with_workload(workload).with_load(factor);
                return scaled.resampled().unwrap_or(scaled);
            }
        }
        // Where a number of requests ends the run, the same ones stay in the warm-up.
        if workload.trace().is_none() && workload.duration.is_none() {
            warmup = whole(warmup as f64 / factor);
        }
        Self { warmup, ..self.with_workload(workload) }
    }

    /// `contender`, of another variant of this scenario, on this one's requests. A pipeline's stages
    /// each hold a copy of the workload, with their own work.
    pub fn on_own_requests(&self, contender: &Contender) -> Contender {
        let mut contender = contender.clone();
        if let Layout::Pipeline(line) = &mut contender.layout {
            for stage in &mut Arc::make_mut(line).stages {
                let classes = std::mem::take(&mut stage.pool.workload.classes);
                stage.pool.workload = Workload { classes, ..self.workload.clone() };
            }
        }
        contender
    }

    fn with_workload(&self, workload: Workload) -> Self {
        let mut scenario = Self { workload, ..self.clone() };
        scenario.contenders =
            self.contenders.iter().map(|it| scenario.on_own_requests(it)).collect();
        scenario
    }
}
