//! The core of poolsim.

pub mod input;
pub mod limits;
pub mod time;
pub mod units;
