//! A request that runs the user's command.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use poolsim_model::time::{MILLISECOND, seconds};
use poolsim_model::workload::Request;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use crate::{clock, helper};

/// Runs `command` in the process `group`, and kills it if the request `is_called_off`. Returns
/// whether it succeeded.
pub(super) fn run(
    command: &[String],
    request: &Request,
    group: i32,
    is_called_off: impl Fn() -> bool,
) -> bool {
    let Some((program, arguments)) = command.split_first() else { return false };
    let spawned = Command::new(program)
        .args(arguments)
        .env_remove(helper::ROLE)
        .env("POOLSIM_ID", request.id.to_string())
        .env("POOLSIM_CPU_S", seconds(request.cpu).to_string())
        .env("POOLSIM_IO_S", seconds(request.io).to_string())
        .env("POOLSIM_MEMORY_BYTES", request.memory.to_string())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .process_group(group)
        .spawn();
    let Ok(mut child) = spawned else { return false };
    // Without pidfds (Linux 5.3) the command cannot be watched, and runs to its end.
    if matches!(ends_in_time(&child, is_called_off), Ok(false)) {
        _ = child.kill();
    }
    child.wait().is_ok_and(|status| status.success())
}

fn ends_in_time(child: &Child, is_called_off: impl Fn() -> bool) -> io::Result<bool> {
    let handle = pidfd_open(Pid::from_child(child), PidfdFlags::empty())?;
    while !is_called_off() {
        let pause = clock::timespec(5 * MILLISECOND);
        if poll(&mut [PollFd::new(&handle, PollFlags::IN)], Some(&pause)) == Ok(1) {
            return Ok(true);
        }
    }
    Ok(false)
}
