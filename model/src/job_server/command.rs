//! What a running job server can be told, by `poolsim ctl` or by a scenario's script.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Settings;
use crate::input::InputError;

/// An order to a job server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    /// Open no more jobs. Those that are open are finished.
    Pause,
    /// Open jobs again.
    Resume,
    /// Finish the open jobs, then exit.
    Stop,
    /// Use this many worker processes. One that is no longer allowed finishes its tasks and exits.
    Processes(u32),
    /// Whether the roles sleep when they have to wait. Otherwise they spin.
    Sleep(bool),
    /// Kill a process, to see what follows.
    Kill(Role),
}

/// One of a job server's processes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It opens jobs and cuts them into tasks.
    Distributor,
    /// It does tasks. They are numbered from 0.
    Worker(u32),
    /// It collects what the workers have done.
    Rollup,
}

impl Command {
    /// Refuses a number that a server with these settings has no process for.
    pub fn check(self, settings: &Settings) -> Result<Self, InputError> {
        let most = settings.max_processes;
        let remedy = match self {
            Self::Processes(count) if !(1..=most).contains(&count) => {
                format!("allow 1 to {most} processes")
            }
            Self::Kill(Role::Worker(number)) if number >= most => {
                format!("workers are numbered 0 to {}", most - 1)
            }
            _ => return Ok(self),
        };
        Err(InputError::new(format!("the number is out of range, as `max_processes` is {most}"))
            .remedy(remedy))
    }
}

impl FromStr for Command {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let lowercase = text.to_lowercase();
        let words: Vec<&str> =
            lowercase.split([' ', '=']).filter(|word| !word.is_empty()).collect();
        let command = match words[..] {
            ["pause"] => Some(Self::Pause),
            ["resume"] => Some(Self::Resume),
            ["stop"] => Some(Self::Stop),
            ["processes", count] => count.parse().ok().map(Self::Processes),
            ["sleep", "on"] => Some(Self::Sleep(true)),
            ["sleep", "off"] => Some(Self::Sleep(false)),
            ["kill", "distributor"] => Some(Self::Kill(Role::Distributor)),
            ["kill", "rollup"] => Some(Self::Kill(Role::Rollup)),
            ["kill", "worker", number] | ["kill", number] => {
                number.parse().ok().map(|number| Self::Kill(Role::Worker(number)))
            }
            _ => None,
        };
        command.ok_or_else(|| {
            InputError::new(format!("`{text}` is not a command")).remedy(
                "the commands are: pause, resume, stop, processes N, sleep on, sleep off, kill worker N, kill distributor, kill rollup",
            )
        })
    }
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Distributor => out.write_str("the distributor"),
            Self::Worker(number) => write!(out, "worker {number}"),
            Self::Rollup => out.write_str("the rollup"),
        }
    }
}
