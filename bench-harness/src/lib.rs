//! The harness: drives the core of `poolsim-model` with real threads and processes, on Linux.
//!
//! [`measure`] plays one replication in real time, and [`calibrate`] measures what workers cost
//! here. [`serve`] runs a job server of your own. All of poolsim's `unsafe` and Linux-specific code
//! is in this crate. On other systems it compiles, and refuses with [`Error::Refused`].
//!
//! Process workers are children of a helper, which is the calling program started again. This
//! crate takes that process over before `main`, so the program needs no code for it.

#![allow(unsafe_code, reason = "shared memory, fork and the helper's entry point")]

mod application;
mod run;

// Only this file asks which system this is. Its attributes are not gathered in a `cfg_select!`,
// because rustfmt would skip the modules in one.
#[cfg(target_os = "linux")]
mod board;
#[cfg(target_os = "linux")]
mod calibrate;
#[cfg(target_os = "linux")]
mod clock;
#[cfg(target_os = "linux")]
mod control;
#[cfg(target_os = "linux")]
mod creator;
#[cfg(target_os = "linux")]
mod crew;
#[cfg(target_os = "linux")]
mod helper;
#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod layout;
#[cfg(target_os = "linux")]
mod measure;
#[cfg(target_os = "linux")]
mod nursery;
#[cfg(target_os = "linux")]
mod own_process;
#[cfg(target_os = "linux")]
mod path_lock;
#[cfg(target_os = "linux")]
mod process_tree;
#[cfg(target_os = "linux")]
mod serve;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(target_os = "linux")]
mod sync;
#[cfg(target_os = "linux")]
mod validity;
#[cfg(target_os = "linux")]
mod watch;
#[cfg(target_os = "linux")]
mod worker;

#[cfg(not(target_os = "linux"))]
mod elsewhere;

pub use application::{Application, ServeOptions, Served};
pub use run::{Measurement, Progress, RunOptions, Work, check_work};

#[cfg(target_os = "linux")]
pub use {
    calibrate::calibrate,
    control::{Control, control},
    host::{check_cpus, describe_host},
    measure::measure,
    own_process::{dies_on_hangup, limit_own_process, own_program},
    path_lock::PathLock,
    serve::serve,
};

#[cfg(not(target_os = "linux"))]
pub use elsewhere::*;

#[cfg(target_os = "linux")]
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
#[cfg(target_os = "linux")]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Names what was being done when an error of the operating system came.
#[cfg(target_os = "linux")]
fn failed_to<E: Into<std::io::Error>>(doing: &'static str) -> impl FnOnce(E) -> Error {
    move |source| Error::System { doing, source: source.into() }
}
