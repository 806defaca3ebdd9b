//! What a run used, and what other programs used meanwhile.

use std::fs;

use poolsim_model::time::{Nanos, seconds};
use procfs::process::Process;

use super::Placement;
use crate::clock;

/// Totals for this process and the children that it has reaped.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Usage {
    pub own_cpu_s: f64,
    pub context_switches: f64,
    pub page_faults: f64,
    wall_s: f64,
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
            own_cpu_s: sum(|of| {
                [of.ru_utime, of.ru_stime]
                    .iter()
                    .map(|t| t.tv_sec as f64 + t.tv_usec as f64 / 1e6)
                    .sum()
            }),
            context_switches: sum(|of| (of.ru_nvcsw + of.ru_nivcsw) as f64),
            page_faults: sum(|of| (of.ru_minflt + of.ru_majflt) as f64),
            wall_s: seconds(clock::now()),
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
            idle_s: self.idle_s.zip(earlier.idle_s).map(|(now, then)| now - then),
            cpus: self.cpus,
        }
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

/// The idle and I/O-wait time of `cpus`, from the text of `/proc/stat`.
fn idle_seconds(stat: &str, cpus: &[usize]) -> Option<f64> {
    let ticks = |cpu: &usize| {
        let name = format!("cpu{cpu} ");
        let fields = stat.lines().find_map(|line| line.strip_prefix(&name))?.split_whitespace();
        fields.skip(3).take(2).map(|field| field.parse::<u64>().ok()).sum::<Option<u64>>()
    };
    Some(cpus.iter().map(ticks).sum::<Option<u64>>()? as f64 / procfs::ticks_per_second() as f64)
}

/// Samples the anonymous memory of the workers.
pub(crate) struct ResidentMemory {
    /// For threads: what this process held before them.
    baseline: Option<u64>,
    peak: u64,
    next_sample: Nanos,
}

impl ResidentMemory {
    pub fn new(on_processes: bool) -> Self {
        Self {
            baseline: (!on_processes).then(|| anonymous_bytes(std::process::id())),
            peak: 0,
            next_sample: 0,
        }
    }

    /// `workers` are process ids, or 0. Samples are spaced to take at most 0.2% of a processor.
    pub fn sample(&mut self, workers: impl Iterator<Item = u32>) {
        if clock::now() < self.next_sample {
            return;
        }
        let before = clock::thread_cpu();
        self.peak = self.peak.max(match self.baseline {
            Some(baseline) => anonymous_bytes(std::process::id()).saturating_sub(baseline),
            None => workers.filter(|&id| id != 0).map(anonymous_bytes).sum(),
        });
        self.next_sample = clock::now() + 500 * (clock::thread_cpu() - before);
    }

    pub fn peak(&self) -> u64 {
        self.peak
    }
}

/// 0 for a process that has ended.
fn anonymous_bytes(process: u32) -> u64 {
    let pages = Process::new(process as i32).and_then(|process| process.statm());
    pages.map_or(0, |pages| pages.resident.saturating_sub(pages.shared) * procfs::page_size())
}
