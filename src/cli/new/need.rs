//! The sizes of pool that a log's requests call for.

use poolsim::Scenario;
use poolsim::time::Nanos;
use poolsim_model::input::Trace;
use poolsim_model::input::log::Crowding;
use poolsim_model::{Trial, limits};

#[derive(Clone, Copy)]
pub struct Need {
    /// Enough for the average, with a little to spare.
    pub lean: u32,
    /// Enough that 99% of the requests find a worker free.
    pub ample: u32,
}

impl Need {
    /// For the server of the scenario's first strategy. `trace` is the scenario's.
    pub fn of(scenario: &Scenario, trace: &Trace) -> Self {
        let work = |row| scenario.workload.work_of_row(row) as Nanos;
        let mut held = Vec::from_iter((0..trace.arrivals.len()).map(work));

        let trial = Trial::new(scenario, &scenario.contenders[0], Default::default(), None);
        if let Some((keep_alive, earlier)) = trial.keep_alive().zip(trace.kept_connections()) {
            // A worker waits on its connection until the timeout, or until the next request on it.
            held.iter_mut().for_each(|held| *held += keep_alive.timeout);
            for (row, &back) in earlier.iter().enumerate().filter(|it| *it.1 > 0) {
                let before = row - back as usize;
                held[before] = held[before].min(trace.arrivals[row] - trace.arrivals[before]);
            }
        }
        let ends = trace.arrivals.iter().zip(&held).map(|(arrival, held)| arrival + held);
        let mean =
            held.iter().map(|&it| it as f64).sum::<f64>() / ends.max().unwrap_or(0).max(1) as f64;
        let ample =
            Crowding::of(&trace.arrivals, held).workers_for(0.99).clamp(2, limits::WORKERS / 10);
        Self { lean: ((1.5 * mean).ceil() as u32).clamp(1, ample - 1), ample }
    }
}
