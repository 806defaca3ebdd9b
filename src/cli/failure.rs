//! How a command ends.

use std::fmt::{self, Display};

use poolsim::results::{Backend, Row};
use poolsim::{InputError, Results};

pub type Outcome<T> = Result<T, Failure>;

/// The exit codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    /// Or a target is missed.
    NotValid = 3,
    Interrupted = 130,
}

impl Exit {
    /// For results that were delivered: whether every measurement is valid and every target met.
    pub fn of(results: &Results) -> Self {
        let fails = |row: &Row| {
            (row.backend == Backend::Real && !row.valid) || row.meets_targets() == Some(false)
        };
        if results.results.iter().any(fails) { Self::NotValid } else { Self::Done }
    }
}

#[derive(Debug)]
pub enum Failure {
    BadInput(InputError),
    Failed(String),
}

impl Failure {
    /// Names what was being done when an error came.
    pub fn of<E: Display>(doing: impl Display) -> impl FnOnce(E) -> Self {
        move |cause| Self::Failed(format!("cannot {doing}: {cause}"))
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::BadInput(_) => Exit::BadInput,
            Self::Failed(_) => Exit::Failed,
        }
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadInput(error) => error.fmt(out),
            Self::Failed(cause) => write!(out, "error: {cause}"),
        }
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::BadInput(error)
    }
}

impl From<poolsim::Error> for Failure {
    fn from(error: poolsim::Error) -> Self {
        match error {
            poolsim::Error::Refused(error) => Self::BadInput(error),
            other => Self::Failed(other.to_string()),
        }
    }
}
