//! The event loop.

use poolsim_model::recorder::RequestSink;
use poolsim_model::strategy::{Strategy, WithStrategy};
use poolsim_model::{Core, Summary, Trial};

use crate::workers::Workers;

/// Simulates one replication, counted from 0. `sink` is given each request's record.
pub fn replicate<'a>(
    trial: &Trial<'a>,
    replication: u32,
    sink: Option<RequestSink<'a>>,
) -> Summary {
    trial.contender.policy.build(trial, Replication { trial, replication, sink })
}

struct Replication<'a, 't> {
    trial: &'t Trial<'a>,
    replication: u32,
    sink: Option<RequestSink<'a>>,
}

impl WithStrategy for Replication<'_, '_> {
    type Output = Summary;

    fn run<S: Strategy>(self, strategy: S) -> Summary {
        let mut core = Core::new(self.trial, strategy, self.replication, self.sink);
        let mut workers = Workers::new(self.trial, core.pool().workers());
        play(&mut core, &mut workers);
        core.into_summary()
    }
}

/// At one instant, completions come first, then workers that became ready, then the core's timers
/// and arrivals.
#[inline(never)]
fn play<S: Strategy>(core: &mut Core<'_, S>, workers: &mut Workers) {
    while !core.is_done() {
        let (wake, other, due) = (workers.next_wake(), workers.next_other(), core.next_due());
        if wake <= due.min(other) {
            if let Some(worker) = workers.wake(wake) {
                core.on_finish(wake, worker, workers);
                workers.after_finish();
            }
        } else if due < other {
            core.on_due(due, workers);
        } else if let Some(worker) = workers.take_ready(other) {
            core.on_ready(other, worker, workers);
        }
    }
}
