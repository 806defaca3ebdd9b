//! Which processors the workers get, and which are left for the supervisor.

use std::thread;

use poolsim_model::InputError;
use poolsim_model::machine::Machine;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::describe_host;
use crate::{Error, failed_to};

/// Refuses a machine with more processors than this host can give it.
pub fn check_cpus(machine: &Machine) -> Result<(), InputError> {
    let available = describe_host().usable_cpus();
    match machine.cpus {
        Some(wanted) if wanted > available => Err(InputError::new(format!(
            "the scenario has {wanted} CPUs, and this host can give it {available}"
        ))
        .remedy(format!("measure a smaller machine with --set machine.cpus={available}"))),
        _ => Ok(()),
    }
}

/// The processors that the calling thread may run on.
pub(super) fn allowed_cpus() -> Vec<usize> {
    let allowed = sched_getaffinity(None).unwrap_or_default();
    (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect()
}

pub(crate) struct Placement {
    pub workers: Vec<usize>,
    /// The rest. If there are none, the supervisor and the creator share with the workers.
    pub spare: Vec<usize>,
}

impl Placement {
    /// The workers get the last processors, since the first tends to serve the interrupts.
    pub fn choose(machine: &Machine) -> Result<Self, InputError> {
        check_cpus(machine)?;
        Ok(Self::last(machine.cpus))
    }

    pub fn last(cpus: Option<u32>) -> Self {
        let mut spare = allowed_cpus();
        let workers =
            spare.split_off(cpus.map_or(0, |cpus| spare.len().saturating_sub(cpus as usize)));
        Self { workers, spare }
    }

    /// Calls `act` with the calling thread out of the workers' way, if there is room. Threads that
    /// it starts inherit that.
    pub fn aside<T>(&self, act: impl FnOnce() -> T) -> T {
        let before = allowed_cpus();
        // If it is refused, the thread only stays where it is.
        _ = confine(&self.spare);
        let outcome = act();
        _ = confine(&before);
        outcome
    }
}

/// Calls `start` on a new thread, confined to `cpus` unless there are none. What that thread
/// changes about itself passes to the threads and processes that it starts, and not to the caller.
pub(crate) fn on_new_thread<T: Send>(
    cpus: &[usize],
    start: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let confined = || {
        confine(cpus).map_err(failed_to("choose processors"))?;
        start()
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .spawn_scoped(scope, confined)
            .map_err(failed_to("start a thread"))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Confines the calling thread to `cpus`, unless there are none.
pub(crate) fn confine(cpus: &[usize]) -> rustix::io::Result<()> {
    if cpus.is_empty() {
        return Ok(());
    }
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    sched_setaffinity(None, &set)
}
