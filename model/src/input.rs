//! Reading the files that users write: errors that show the place, and tables of numbers.
//!
//! Traces, rate profiles and samples share one table reader. `docs/data-files.md` lists what it
//! accepts.

mod column;
pub(crate) mod config;
mod error;
mod graph;
mod header;
mod ids;
mod lines;
mod names;
mod number;
mod rates;
mod roles;
mod samples;
mod stamp;
mod table;
mod text;
mod times;
mod trace;

pub use error::{InputError, nearest};
pub use graph::Graph;
pub use ids::Ids;
pub use names::Quantity;
pub use rates::read_rates;
pub use roles::TRACE_ROLES;
pub use samples::read_samples;
pub use stamp::DateOrder;
pub use text::read_text;
pub use trace::{Trace, TraceOptions};
