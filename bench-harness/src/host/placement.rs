//! Which processors the workers get, and which are left for the supervisor.

use std::thread;

use poolsim_model::InputError;
use poolsim_model::machine::Machine;
use poolsim_model::results::Host;
use poolsim_model::units::{format_counted, format_number};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::describe_host;
use crate::{Error, failed_to};

/// Refuses a machine with more processors than this host can give it.
pub fn check_cpus(machine: &Machine) -> Result<(), InputError> {
    machine.cpus.map_or(Ok(()), |wanted| check_against(wanted, &describe_host()))
}

fn check_against(wanted: u32, host: &Host) -> Result<(), InputError> {
    let quota = host.container_cpus.filter(|&quota| quota < host.cpus.into());
    let available = quota.map_or(host.cpus, |quota| quota as u32);
    if wanted <= available {
        return Ok(());
    }
    let limit = match quota {
        Some(quota) => format!("this container's CPU quota is {}", format_number(quota)),
        None => format!("this host can give it {available}"),
    };
    let remedy = match available {
        0 => format!("raise the quota to {wanted} or more, or measure outside the container"),
        _ => format!("measure a smaller machine with --set machine.cpus={available}"),
    };
    let wanted = format_counted(wanted.into(), "CPU");
    Err(InputError::new(format!("the scenario has {wanted}, and {limit}")).remedy(remedy))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_cpus_of_a_quota_count() {
        let check = |wanted, quota| {
            let host = Host { cpus: 4, container_cpus: Some(quota), ..Host::default() };
            check_against(wanted, &host).map_err(|error| error.to_string())
        };
        assert!(check(1, 0.5).unwrap_err().contains("raise the quota to 1"));
        assert!(check(2, 1.5).unwrap_err().contains("--set machine.cpus=1"));
        assert!(check(5, 16.0).unwrap_err().contains("--set machine.cpus=4"));
        assert_eq!([check(1, 1.0), check(2, 2.5)], [Ok(()), Ok(())]);
    }
}
