//! Finding and killing all the processes that a command or a worker started.
//!
//! Killing a process group is not enough: `timeout`, `setsid` and shells with job control leave it.

use std::collections::HashSet;
use std::ffi::OsStr;

use procfs::process::{Process, all_processes};
use rustix::process::{Pid, Signal, getpid, kill_process};

/// The environment variable that marks a run's commands, and so whatever they start.
pub(crate) const MARK: &str = "POOLSIM_RUN";

/// The children of all of `parent`'s threads. None if the kernel lacks `CONFIG_PROC_CHILDREN`.
pub(crate) fn children(parent: Pid) -> Vec<Pid> {
    let threads = Process::new(parent.as_raw_pid()).and_then(|process| process.tasks());
    let ids = threads.into_iter().flatten().flatten().flat_map(|thread| thread.children());
    ids.flatten().filter_map(|id| Pid::from_raw(id as i32)).collect()
}

/// `roots` and their descendants. Each is given to `visit` before its children are listed.
pub(crate) fn walk(mut roots: Vec<Pid>, visit: impl Fn(Pid)) -> HashSet<Pid> {
    let mut found = HashSet::new();
    while let Some(process) = roots.pop() {
        if found.insert(process) {
            visit(process);
            roots.extend(children(process));
        }
    }
    found
}

/// Kills `roots` and their descendants, and returns them all.
pub(crate) fn kill(roots: Vec<Pid>) -> HashSet<Pid> {
    // A stopped process starts no more children, and keeps the ids of those that it has.
    let found = walk(roots, |process| _ = kill_process(process, Signal::STOP));
    found.iter().for_each(|&process| _ = kill_process(process, Signal::KILL));
    found
}

/// Kills what is left of a run, but for the caller: the nursery's children and process group, each
/// process whose [`MARK`] is `mark`, and their descendants.
pub(crate) fn kill_leftovers(nursery: Pid, mark: Option<&str>) {
    // A process that may not be killed, such as one of `sudo`, is tried only once.
    let mut tried = HashSet::from([getpid(), nursery]);
    loop {
        let mut roots = children(nursery);
        roots.extend(mark.into_iter().flat_map(|mark| members(nursery, mark)));
        roots.retain(|process| !tried.contains(process));
        if roots.is_empty() {
            return;
        }
        tried.extend(kill(roots));
    }
}

fn members(nursery: Pid, mark: &str) -> Vec<Pid> {
    let nursery = nursery.as_raw_pid();
    let Ok(first) = Process::new(nursery).and_then(|it| it.stat()) else { return Vec::new() };
    let is_marked = |process: &Process| {
        process.environ().is_ok_and(|all| all.get(OsStr::new(MARK)).is_some_and(|it| it == mark))
    };
    // Older processes cannot be the run's, so their environments are not read.
    let is_member = |process: &Process| {
        process.stat().is_ok_and(|stat| {
            stat.starttime >= first.starttime && (stat.pgrp == nursery || is_marked(process))
        })
    };
    let all = all_processes().into_iter().flatten().flatten();
    all.filter(is_member).filter_map(|process| Pid::from_raw(process.pid)).collect()
}
