//! Reading the files that users write: errors that show the place, and tables of numbers.
//!
//! Traces, rate profiles and samples share one table reader. `docs/data-files.md` lists what it
//! accepts. Access logs have a reader of their own, in [`log`].

mod after;
mod column;
pub(crate) mod config;
mod error;
mod file;
mod graph;
mod header;
mod ids;
mod lines;
pub mod log;
mod names;
mod number;
mod packed;
mod rates;
mod roles;
mod route;
mod samples;
mod stamp;
mod table;
mod text;
mod times;
mod trace;
mod window;
mod zone;

pub use error::{InputError, nearest};
pub use file::{open_file, read_config_text, read_text_file, unreadable};
pub use graph::Graph;
pub use ids::Ids;
pub use names::Quantity;
pub use rates::read_rates;
pub use roles::TRACE_ROLES;
pub use samples::read_samples;
pub use stamp::DateOrder;
pub(crate) use trace::TraceRows;
pub use trace::{Connections, LatencyUse, Trace, TraceOptions};
pub use window::Window;
