//! What a tuner works with: targets, the settings that it may try, and the lines that state them.

mod kinds;
mod knob;
mod memory;
mod paste;
mod space;
mod target;
mod untuned;

pub use memory::{memory_at_limit, workers_in_memory};
pub use paste::{directives, toml};
pub use space::{Point, Space};
pub use target::{Target, Verdict};
pub use untuned::Untuned;
