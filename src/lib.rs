//! Which worker pool, with which settings, for this bursty load?
//!
//! poolsim simulates pool strategies, runs the same strategy code on real threads and processes,
//! and reports latency, throughput and cost side by side.
//!
//! ```
//! let scenario = poolsim::load("flash-crowd", &["replications=2".into()])?;
//! let results = poolsim::simulate(&scenario);
//! assert_eq!(results.results[0].strategy, "fixed-10");
//! println!("{}", poolsim::reports::table(&results));
//! # Ok::<(), poolsim::InputError>(())
//! ```
//!
//! [`Bench`] measures a scenario for real. To compare a pool of your own, implement
//! [`Strategy`](strategy::Strategy) and call [`Scenario::add_strategy`].

mod bench;
pub mod builtin;
pub mod job_server;
pub mod lessons;
pub mod sweep;

pub use bench::{Bench, BenchOptions, BenchProgress};
pub use poolsim_bench_harness::{Error, Progress, Work, calibrate};
pub use poolsim_model::calibration::Calibration;
pub use poolsim_model::recorder::{Outcome, RequestRecord};
pub use poolsim_model::scenario::WorkerKind;
pub use poolsim_model::workload::Request;
pub use poolsim_model::{
    InputError, Results, Scenario, Trial, pool, replay, results, strategy, time,
};
pub use poolsim_reports as reports;
pub use poolsim_sim::{Goal, TuneOptions, TuneProgress, tune};
pub use poolsim_sim::{Options as SimOptions, add_replays, simulate, simulate_with};

use std::path::Path;

use poolsim_model::scenario::{Source, choices};

/// Reads a scenario file, or else the built-in scenario of that name. Each of `overrides` is a
/// `KEY=VALUE`, as for `--set`.
pub fn load(file_or_name: impl AsRef<Path>, overrides: &[String]) -> Result<Scenario, InputError> {
    source(file_or_name)?.load(overrides)
}

/// The text of a scenario file, or else of the built-in scenario of that name.
pub fn source(file_or_name: impl AsRef<Path>) -> Result<Source, InputError> {
    let path = file_or_name.as_ref();
    let name = path.to_string_lossy();
    Ok(match builtin::find(&name) {
        Some(builtin) if !path.is_file() => builtin.source(),
        _ if path.exists() || name.contains(['/', '.']) => Source::open(path)?,
        _ => {
            let cause = format!("`{name}` is neither a file nor a built-in scenario");
            return Err(InputError::new(cause).remedy(choices(&name, &builtin::names())));
        }
    })
}
