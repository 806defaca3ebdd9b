//! What a tuner works with: targets, the settings that it may try, and the lines that state them.

mod kinds;
mod paste;
mod space;
mod target;

pub use paste::{directives, toml};
pub use space::{Point, Space};
pub use target::{Target, Verdict};
