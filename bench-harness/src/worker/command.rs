//! A request that runs the user's command.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;

use poolsim_model::time::{MILLISECOND, seconds};
use poolsim_model::workload::Request;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::Worker;
use crate::host::cpu_time;
use crate::{clock, helper, process_tree};

impl Worker<'_> {
    /// Runs `command`, and kills it with its descendants if the request is called off. Returns
    /// whether it succeeded.
    pub(super) fn run_command(&self, command: &[String], request: &Request) -> bool {
        let Some((program, arguments)) = command.split_first() else { return false };
        let spawned = Command::new(program)
            .args(arguments)
            .env_remove(helper::ROLE)
            .envs(self.orders.mark.iter().map(|mark| (process_tree::MARK, mark)))
            .env("POOLSIM_ID", request.id.to_string())
            .env("POOLSIM_CPU_S", seconds(request.cpu).to_string())
            .env("POOLSIM_IO_S", seconds(request.io).to_string())
            .env("POOLSIM_MEMORY_BYTES", request.memory.to_string())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .process_group(self.orders.group)
            .spawn();
        let Ok(child) = spawned.as_ref().map(Pid::from_child) else { return false };
        let running = &self.board.mailbox(self.slot).command;
        running.store(child.as_raw_pid() as u32, Relaxed);
        // Without pidfds (Linux 5.3) the command cannot be watched, and runs to its end.
        if matches!(self.sees_end_of(child), Ok(false)) {
            process_tree::kill(vec![child]);
        }
        let ended = reap(child);
        running.store(0, Relaxed);
        let Ok((status, usage)) = ended else { return false };
        self.board.cpu_time.fetch_add(cpu_time(&usage), Relaxed);
        status == 0
    }

    /// Whether `child` ends before the request is called off.
    fn sees_end_of(&self, child: Pid) -> io::Result<bool> {
        let handle = pidfd_open(child, PidfdFlags::empty())?;
        while !self.is_called_off() {
            let pause = clock::timespec(5 * MILLISECOND);
            if poll(&mut [PollFd::new(&handle, PollFlags::IN)], Some(&pause)) == Ok(1) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Waits for `child`. Returns its wait status, and what it and the children it waited for used.
fn reap(child: Pid) -> io::Result<(i32, libc::rusage)> {
    // SAFETY: all zeros is a valid `rusage`.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: `wait4` writes only to these two.
    while unsafe { libc::wait4(child.as_raw_pid(), &mut status, 0, &mut usage) } == -1 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok((status, usage))
}
