//! This process: starting it again, holding such a copy to limits, and how it takes a hangup.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{
    Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit,
};

/// The command that starts this very program under `name`, even if its file has been replaced.
pub fn own_program(name: &str) -> io::Result<Command> {
    let mut command = Command::new("/proc/self/exe");
    command.arg0(name);
    Ok(command)
}

/// Whether SIGHUP would end this process. Under `nohup` it is ignored.
pub fn dies_on_hangup() -> bool {
    // SAFETY: all zeros is a valid `sigaction`. With no new action, the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_DFL
    }
}

/// From here on this process has at most `memory_bytes` of data, can open no file, leaves no core
/// dump, and dies with the thread that started it.
pub fn limit_own_process(memory_bytes: u64) -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    for (resource, most) in
        [(Resource::Data, memory_bytes), (Resource::Core, 0), (Resource::Nofile, 0)]
    {
        let most = Some(getrlimit(resource).current.map_or(most, |present| present.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    Ok(())
}
