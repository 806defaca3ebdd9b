//! The core of poolsim: scenarios, workloads, pool strategies, and the figures that come of them.
//!
//! Nothing here reads a clock or starts a thread. A [`Scenario`] gives a [`Trial`] for each
//! strategy; a [`Core`] plays one replication of a trial and is told by its [`Driver`] what the
//! workers did; the [`Summary`] of all replications becomes a [`Row`](results::Row) of
//! [`Results`]. The simulator and the harness of real workers are the drivers.

pub mod calibration;
mod clients;
mod core;
pub mod input;
pub mod job_server;
pub mod layout;
pub mod limits;
pub mod machine;
mod numeric;
pub mod pipeline;
pub mod pool;
pub mod random;
pub mod recorder;
pub mod recovery;
pub mod replay;
pub mod results;
pub mod scenario;
mod stored;
pub mod strategy;
mod summary;
pub mod sweep;
mod theory;
pub mod time;
mod trial;
pub mod tuning;
pub mod units;
pub mod workload;

pub use self::core::{Core, Driver, MachineLoad, Stop, WORKER_BYTES};
pub use input::InputError;
pub use results::Results;
pub use scenario::Scenario;
pub use summary::{Measure, Summary, differences, mser5};
pub use theory::overload;
pub use trial::{Costs, QueueCosts, Trial};
