//! The harness: drives the core of `poolsim-model` with real threads and processes, on Linux.
//!
//! [`measure`] plays one replication in real time, and [`calibrate`] measures what workers cost
//! here. [`serve`] runs a job server of your own. All of poolsim's `unsafe` and OS-specific code is in this crate.
//!
//! Process workers are children of a helper, which is the calling program started again. This
//! crate takes that process over before `main`, so the program needs no code for it.

#![allow(unsafe_code, reason = "shared memory, fork and the helper's entry point")]

mod board;
mod calibrate;
mod clock;
mod control;
mod creator;
mod crew;
mod helper;
mod host;
mod layout;
mod measure;
mod nursery;
mod serve;
mod supervisor;
mod sync;
mod validity;
mod watch;
mod worker;

pub use calibrate::calibrate;
pub use control::{Control, control};
pub use host::{check_cpus, describe_host};
pub use measure::{Measurement, Progress, RunOptions, check_work, measure};
pub use serve::{Application, ServeOptions, Served, serve};
pub use worker::Work;

use std::sync::{Mutex, MutexGuard, PoisonError};

use poolsim_model::InputError;

/// Why nothing could be measured.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What was asked cannot be done on this host.
    #[error(transparent)]
    Refused(#[from] InputError),
    /// A job server broke down, for the reason in this clause.
    #[error("{0}")]
    Failed(String),
    /// The operating system refused something that the harness itself needs.
    #[error("cannot {doing}: {source}")]
    System {
        /// What the harness was doing.
        doing: &'static str,
        /// The cause.
        source: std::io::Error,
    },
}

/// Locks a mutex, whether or not a thread has panicked with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Names what was being done when an error of the operating system came.
fn failed_to<E: Into<std::io::Error>>(doing: &'static str) -> impl FnOnce(E) -> Error {
    move |source| Error::System { doing, source: source.into() }
}
