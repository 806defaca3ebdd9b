//! What stands in for the harness on systems other than Linux: all that needs real workers refuses.

use std::io;

use poolsim_model::calibration::Calibration;
use poolsim_model::job_server::{Command, Status};
use poolsim_model::machine::Machine;
use poolsim_model::results::Host;
use poolsim_model::{InputError, Trial};

use crate::{Application, Error, Measurement, RunOptions, ServeOptions, Served};

fn refusal() -> InputError {
    InputError::new(format!("real workers need Linux, and this is {}", std::env::consts::OS))
        .remedy("simulate with `poolsim run`, or measure on a Linux machine")
}

/// Refuses: it needs Linux.
pub fn check_cpus(_: &Machine) -> Result<(), InputError> {
    Err(refusal())
}

/// Refuses: it needs Linux.
pub fn calibrate() -> Result<Calibration, Error> {
    Err(refusal().into())
}

/// Refuses: it needs Linux.
pub fn measure(_: &Trial<'_>, _: u32, _: RunOptions<'_>) -> Result<Measurement, Error> {
    Err(refusal().into())
}

/// Refuses: it needs Linux.
pub fn serve<A: Application>(_: &A, _: ServeOptions<'_>) -> Result<Served<A>, Error> {
    Err(refusal().into())
}

/// Refuses: it needs Linux.
pub fn control(_: &str, _: Option<Command>) -> Result<Option<Status>, Error> {
    Err(refusal().into())
}

/// A job server's name, which only Linux can hold.
pub enum Control {}

impl Control {
    /// Refuses: it needs Linux.
    pub fn open(_: &str) -> Result<Self, Error> {
        Err(refusal().into())
    }

    /// Whether it has been told to stop.
    pub fn is_stopped(&self) -> bool {
        match *self {}
    }

    /// Whether it has been given any command.
    pub fn has_had_commands(&self) -> bool {
        match *self {}
    }
}

/// Knows nothing of this machine, on which nothing is measured.
pub fn describe_host() -> Host {
    Host::default()
}

/// The command that starts this program again. Only Linux gives it another name.
pub fn own_program(_: &str) -> io::Result<std::process::Command> {
    std::env::current_exe().map(std::process::Command::new)
}

/// Does nothing: only Linux sets these limits.
pub fn limit_own_process(_: u64) -> io::Result<()> {
    Ok(())
}

/// Always false: only on Linux is it known.
pub fn dies_on_hangup() -> bool {
    false
}

/// A lock on a path, which only Linux holds.
pub struct PathLock;

impl PathLock {
    /// Always succeeds, and locks nothing.
    pub fn try_new(_: &std::path::Path) -> Option<Self> {
        Some(Self)
    }
}
