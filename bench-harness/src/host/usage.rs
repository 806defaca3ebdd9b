//! What a run used, and what other programs used meanwhile.

use std::fs;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use poolsim_model::time::{MICROSECOND, Nanos, SECOND, seconds};
use procfs::process::Process;
use rustix::process::{Pid, getpid};

use super::{Cgroup, Placement};
use crate::board::Board;
use crate::{clock, process_tree};

/// Totals for this process and the children that it has reaped.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Usage {
    pub own_cpu_s: f64,
    pub context_switches: f64,
    pub page_faults: f64,
    wall_s: f64,
    throttled_s: f64,
    /// The idle time of the workers' processors, and how many they are.
    idle_s: Option<f64>,
    cpus: f64,
}

impl Usage {
    pub fn read(placement: &Placement) -> Self {
        let both = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(|who| {
            // SAFETY: all zeros is a valid `rusage`, and `getrusage` writes only to it.
            unsafe {
                let mut usage = std::mem::zeroed();
                libc::getrusage(who, &mut usage);
                usage
            }
        });
        let sum = |figure: fn(&libc::rusage) -> f64| both.iter().map(figure).sum();
        Self {
            own_cpu_s: sum(|of| seconds(cpu_time(of))),
            context_switches: sum(|of| (of.ru_nvcsw + of.ru_nivcsw) as f64),
            page_faults: sum(|of| (of.ru_minflt + of.ru_majflt) as f64),
            wall_s: seconds(clock::now()),
            throttled_s: Cgroup::own().throttled_s(),
            idle_s: fs::read_to_string("/proc/stat")
                .ok()
                .and_then(|stat| idle_seconds(&stat, &placement.workers)),
            cpus: placement.workers.len() as f64,
        }
    }

    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            own_cpu_s: self.own_cpu_s - earlier.own_cpu_s,
            context_switches: self.context_switches - earlier.context_switches,
            page_faults: self.page_faults - earlier.page_faults,
            wall_s: self.wall_s - earlier.wall_s,
            throttled_s: self.throttled_s - earlier.throttled_s,
            idle_s: self.idle_s.zip(earlier.idle_s).map(|(now, then)| now - then),
            cpus: self.cpus,
        }
    }

    /// The time for which a container's CPU quota held a processor back, over the time that passed.
    /// Processors that are held back together each count, so it is cut off at 1.
    pub fn throttling(&self) -> f64 {
        if self.throttled_s > 0.0 { (self.throttled_s / self.wall_s).min(1.0) } else { 0.0 }
    }

    /// The least part of the workers' processors that went to other programs or to the hypervisor:
    /// the time that they were not idle, less all that the run used.
    pub fn interference(&self) -> Option<f64> {
        let capacity = self.cpus * self.wall_s;
        // Idle time comes in whole ticks, so each processor may seem busy for one tick too many.
        let rounding = self.cpus / procfs::ticks_per_second() as f64;
        Some(((capacity - self.idle_s? - self.own_cpu_s - rounding) / capacity).clamp(0.0, 1.0))
    }
}

/// In user and in kernel mode together.
pub(crate) fn cpu_time(usage: &libc::rusage) -> Nanos {
    let nanos = |it: libc::timeval| it.tv_sec as Nanos * SECOND + it.tv_usec as Nanos * MICROSECOND;
    nanos(usage.ru_utime) + nanos(usage.ru_stime)
}

/// The idle and I/O-wait time of `cpus`, from the text of `/proc/stat`.
fn idle_seconds(stat: &str, cpus: &[usize]) -> Option<f64> {
    let ticks = |cpu: &usize| {
        let name = format!("cpu{cpu} ");
        let fields = stat.lines().find_map(|line| line.strip_prefix(&name))?.split_whitespace();
        fields.skip(3).take(2).map(|field| field.parse::<u64>().ok()).sum::<Option<u64>>()
    };
    Some(cpus.iter().map(ticks).sum::<Option<u64>>()? as f64 / procfs::ticks_per_second() as f64)
}

/// Samples the anonymous memory of the workers and their commands.
pub(crate) struct ResidentMemory {
    /// For threads: what this process held before them.
    baseline: Option<u64>,
    peak: u64,
    next_sample: Nanos,
}

impl ResidentMemory {
    pub fn new(on_processes: bool) -> Self {
        let baseline = (!on_processes).then(|| {
            // Workers would otherwise reuse what earlier runs freed, and seem to take nothing.
            #[cfg(target_env = "gnu")]
            // SAFETY: it only gives free pages of the heap back to the kernel.
            unsafe {
                libc::malloc_trim(0);
            }
            anonymous_bytes(getpid())
        });
        Self { baseline, peak: 0, next_sample: 0 }
    }

    /// [`Self::sample`], but so seldom that it takes at most 0.2% of a processor.
    pub fn sample_if_due(&mut self, board: &Board, slots: u32) {
        if clock::now() >= self.next_sample {
            let before = clock::thread_cpu();
            self.sample(board, slots);
            self.next_sample = clock::now() + 500 * (clock::thread_cpu() - before);
        }
    }

    /// Of the workers in the first `slots` mailboxes.
    pub fn sample(&mut self, board: &Board, slots: u32) {
        let mailboxes = || (0..slots).map(|slot| board.mailbox(slot));
        let id = |word: &AtomicU32| Pid::from_raw(word.load(Relaxed) as i32);
        let of_workers = match self.baseline {
            Some(baseline) => anonymous_bytes(getpid()).saturating_sub(baseline),
            None => mailboxes().filter_map(|it| id(&it.pid)).map(anonymous_bytes).sum(),
        };
        let commands = mailboxes().filter_map(|it| id(&it.command)).collect();
        let of_commands = process_tree::walk(commands, |_| ()).into_iter().map(anonymous_bytes);
        self.peak = self.peak.max(of_workers + of_commands.sum::<u64>());
    }

    /// `None` if no sample saw a worker's memory.
    pub fn peak(&self) -> Option<u64> {
        Some(self.peak).filter(|&bytes| bytes > 0)
    }
}

/// 0 for a process that has ended.
fn anonymous_bytes(process: Pid) -> u64 {
    let pages = Process::new(process.as_raw_pid()).and_then(|process| process.statm());
    pages.map_or(0, |pages| pages.resident.saturating_sub(pages.shared) * procfs::page_size())
}
