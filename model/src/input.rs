//! Reading the files that users write: errors that show the place, and tables of numbers.

mod error;

pub use error::{InputError, nearest};
