//! The simulator: drives the core of `poolsim-model` in virtual time.
//!
//! ```
//! let scenario = poolsim_model::Scenario::parse(r#"
//!     requests = 20
//!     arrivals = { kind = "constant", rate = 1000 }
//!     work = { io = "100ms" }
//!     workers = { create_time = "0s" }
//!     strategy = [{ kind = "watermark", low = 5, high = 11, batch = 3 }]
//! "#)?;
//! let results = poolsim_sim::simulate(&scenario);
//! assert_eq!(results.results[0].counts.spawned, 21);
//! # Ok::<(), poolsim_model::InputError>(())
//! ```

mod allowance;
mod engine;
mod experiment;
mod layout;
mod log_check;
mod precision;
mod processors;
mod replay;
mod sweep;
mod tune;
mod warmup;
mod workers;

pub use engine::replicate;
pub use experiment::{Options, simulate, simulate_trial, simulate_with};
pub use log_check::add_log_check;
pub use replay::add_replays;
pub use sweep::{Adjust, Sweep, SweepOptions};
pub use tune::{Goal, TuneOptions, TuneProgress, tune};
pub use warmup::with_warmup;
