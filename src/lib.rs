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
//! | To | Use |
//! |---|---|
//! | Read a scenario | [`load`], or [`Scenario::parse`] |
//! | Simulate it | [`simulate`], or [`simulate_with`] for a calibration or each request's record |
//! | Run it on real workers | [`Bench`] |
//! | Try many settings | [`sweep`], or [`tune`] for the cheapest that meet a target |
//! | Hold rows against targets | A [`Goal`] in the options, then [`Row::meets_targets`](results::Row::meets_targets) |
//! | Read the figures, or draw them | [`results`], [`reports`] |
//! | Compare a pool of your own | [`strategy`] |
//! | Run work of your own on many processes | [`job_server`] |
//!
//! What these pages show keeps working in later releases, except that a struct may gain fields and
//! an enum variants: so fill in options with `..Default::default()`. The other `poolsim-*` crates
//! are this one's insides, and change freely.

mod bench;
#[doc(hidden)]
pub mod builtin;
pub mod job_server;
#[doc(hidden)]
pub mod lessons;
pub mod sweep;

pub use bench::{Bench, BenchOptions, BenchProgress};
pub use poolsim_bench_harness::{Error, Progress, Work, calibrate};
pub use poolsim_model::calibration::Calibration;
pub use poolsim_model::recorder::{Origin, Outcome, RequestRecord, Sink};
pub use poolsim_model::scenario::{Source, WorkerKind};
pub use poolsim_model::workload::Request;
pub use poolsim_model::{InputError, Results, Scenario, results};
pub use poolsim_sim::{Goal, TuneOptions, TuneProgress, tune};
pub use poolsim_sim::{Options as SimOptions, add_replays, simulate, simulate_with};

/// Tables, charts and files from [`Results`], all made in memory.
pub mod reports {
    pub use poolsim_reports::{
        ChartError, GifOptions, RequestCsv, files, finding, gif, json, merge, summary_csv, table,
    };
}

/// A pool of your own: implement [`Strategy`](strategy::Strategy), and call
/// [`Scenario::add_strategy`]. `examples/own_strategy.rs` is a whole program.
pub mod strategy {
    pub use poolsim_model::pool::{PoolState, Worker, WorkerId};
    pub use poolsim_model::replay::Unit;
    pub use poolsim_model::strategy::{Act, Decision, Dial, Placement, Strategy};
}

/// Time as whole nanoseconds.
pub mod time {
    pub use poolsim_model::time::{MICROSECOND, MILLISECOND, NEVER, Nanos, SECOND, seconds};
}

use std::path::Path;

use poolsim_model::scenario::choices;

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
