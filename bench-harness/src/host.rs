//! The machine that runs the workers: what it is, and what it can spare.

mod cgroup;
mod paging;
mod placement;
mod usage;

pub use placement::check_cpus;

pub(crate) use paging::Paging;
pub(crate) use placement::{Placement, confine, on_new_thread};
pub(crate) use usage::{ResidentMemory, Usage, cpu_time};

use poolsim_model::results::Host;
use procfs::{CpuInfo, Current, Meminfo};
use rustix::process::{Resource, getrlimit};

use self::cgroup::Cgroup;
use crate::board::SLOTS;

/// What one idle worker costs the host at most, kernel included, in bytes.
const WORKER_FOOTPRINT: u64 = 512 << 10;

/// Describes this machine, with the limits of the container that poolsim is in.
pub fn describe_host() -> Host {
    let (cgroup, system) = (Cgroup::own(), rustix::system::uname());
    let cpu_model = CpuInfo::current().ok().and_then(|cpus| cpus.model_name(0).map(str::to_owned));
    Host {
        cpu_model: cpu_model.unwrap_or_else(|| system.machine().to_string_lossy().into_owned()),
        cpus: placement::allowed_cpus().len() as u32,
        memory_bytes: Meminfo::current().map_or(0, |memory| memory.mem_total),
        kernel: format!(
            "{} {}",
            system.sysname().to_string_lossy(),
            system.release().to_string_lossy()
        ),
        container_cpus: cgroup.cpus(),
        container_memory_bytes: cgroup.memory_limit(),
    }
}

/// What a run may take without endangering the host.
pub(crate) struct Capacity {
    /// The most workers at once.
    pub workers: u32,
    /// The most bytes for the scenario's memory.
    pub memory: u64,
    /// The run stops if the host has fewer bytes available than this.
    reserve: u64,
    cgroup: Cgroup,
}

impl Capacity {
    /// Half of each limit on tasks, and most of the memory that is available now.
    pub fn read() -> Self {
        let cgroup = Cgroup::own();
        let available = available_memory(&cgroup);
        let task_limits = [
            getrlimit(Resource::Nproc).current,
            procfs::sys::kernel::threads_max().ok().map(u64::from),
            procfs::sys::kernel::pid_max().ok().map(|most| most as u64),
            cgroup.task_limit(),
        ];
        let by_tasks = task_limits.into_iter().flatten().map(|limit| limit / 2);
        let workers =
            by_tasks.chain([available / 5 / WORKER_FOOTPRINT]).fold(SLOTS as u64 / 2, u64::min);
        Self {
            workers: workers as u32,
            memory: available / 10 * 6,
            reserve: available / 10,
            cgroup,
        }
    }

    /// Catches what the scenario does not account for, such as a command's memory.
    pub fn is_nearly_out_of_memory(&self) -> bool {
        available_memory(&self.cgroup) < self.reserve
    }
}

fn available_memory(cgroup: &Cgroup) -> u64 {
    let on_host = Meminfo::current().ok().and_then(|memory| memory.mem_available);
    on_host.into_iter().chain(cgroup.memory_left()).min().unwrap_or(1 << 30)
}
