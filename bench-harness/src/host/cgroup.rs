//! The limits of the control groups that this process is in, version 1 or 2.

use std::fs;
use std::path::{Path, PathBuf};

/// The folders of this process's groups and of their ancestors, any of which can set a limit.
pub(super) struct Cgroup {
    folders: Vec<PathBuf>,
}

impl Cgroup {
    pub fn own() -> Self {
        Self::under(
            Path::new("/sys/fs/cgroup"),
            &fs::read_to_string("/proc/self/cgroup").unwrap_or_default(),
        )
    }

    /// Each line of `membership` is `id:controllers:path`. Version 2 names no controllers, and
    /// version 1 mounts each set of them in a folder of that name.
    fn under(root: &Path, membership: &str) -> Self {
        let mut folders = Vec::new();
        for (controllers, path) in
            membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'))
        {
            let ancestors = Path::new(path.trim_start_matches('/')).ancestors();
            folders.extend(
                ancestors
                    .map(|group| root.join(controllers).join(group))
                    .filter(|folder| folder.is_dir()),
            );
        }
        Self { folders }
    }

    /// The CPU quota, in processors.
    pub fn cpus(&self) -> Option<f64> {
        let quota = |folder: &PathBuf| {
            let [quota, period] = match read(folder, "cpu.max")
                .as_deref()
                .and_then(|both| both.split_once(' '))
            {
                Some((quota, period)) => {
                    [quota, period].map(|text| text.trim().parse::<u64>().ok())
                }
                None => ["cpu.cfs_quota_us", "cpu.cfs_period_us"].map(|file| number(folder, file)),
            };
            Some(quota? as f64 / period? as f64)
        };
        self.folders.iter().filter_map(quota).min_by(f64::total_cmp)
    }

    /// How long CPU quotas have held these groups back, in seconds, summed over the processors.
    pub fn throttled_s(&self) -> f64 {
        let seconds = |line: &str| match line.split_once(' ')? {
            ("throttled_usec", micros) => Some(micros.parse::<f64>().ok()? / 1e6),
            ("throttled_time", nanos) => Some(nanos.parse::<f64>().ok()? / 1e9),
            _ => None,
        };
        let of_group = |folder: &PathBuf| read(folder, "cpu.stat")?.lines().find_map(seconds);
        self.folders.iter().filter_map(of_group).sum()
    }

    pub fn memory_limit(&self) -> Option<u64> {
        self.folders.iter().filter_map(|folder| memory_limit(folder)).min()
    }

    /// The limit less what is in use and cannot be dropped, as cached files can.
    pub fn memory_left(&self) -> Option<u64> {
        let left = |folder: &PathBuf| {
            let limit = memory_limit(folder)?;
            let statistics = read(folder, "memory.stat").unwrap_or_default();
            let used = statistics.lines().filter_map(|line| match line.split_once(' ')? {
                ("anon" | "shmem" | "total_rss", bytes) => bytes.parse::<u64>().ok(),
                _ => None,
            });
            Some(limit.saturating_sub(used.sum()))
        };
        self.folders.iter().filter_map(left).min()
    }

    pub fn task_limit(&self) -> Option<u64> {
        self.folders.iter().filter_map(|folder| number(folder, "pids.max")).min()
    }
}

/// No limit is `max` in version 2, and a number near 2^63 in version 1.
fn memory_limit(folder: &Path) -> Option<u64> {
    number(folder, "memory.max")
        .or_else(|| number(folder, "memory.limit_in_bytes"))
        .filter(|&bytes| bytes < 1 << 62)
}

fn read(folder: &Path, file: &str) -> Option<String> {
    fs::read_to_string(folder.join(file)).ok()
}

fn number(folder: &Path, file: &str) -> Option<u64> {
    read(folder, file)?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask<T>(membership: &str, files: &[(&str, &str)], question: fn(&Cgroup) -> T) -> T {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in files {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        question(&Cgroup::under(root.path(), membership))
    }

    fn limits(
        membership: &str,
        files: &[(&str, &str)],
    ) -> (Option<f64>, Option<u64>, Option<u64>, Option<u64>) {
        ask(membership, files, |it| {
            (it.cpus(), it.memory_limit(), it.memory_left(), it.task_limit())
        })
    }

    #[test]
    fn throttling_is_read_in_each_versions_unit_and_from_ancestors() {
        let version_2 = [
            ("pod/cpu.stat", "usage_usec 9\nnr_throttled 30\nthrottled_usec 1500000\n"),
            ("pod/app/cpu.stat", "usage_usec 9\nnr_throttled 0\nthrottled_usec 0\n"),
        ];
        assert_eq!(ask("0::/pod/app\n", &version_2, Cgroup::throttled_s), 1.5);
        let version_1 = [("cpu/cpu.stat", "nr_throttled 5\nthrottled_time 250000000\n")];
        assert_eq!(ask("1:cpu:/docker/1f\n", &version_1, Cgroup::throttled_s), 0.25);
    }

    #[test]
    fn version_2_takes_the_tightest_ancestor() {
        let files = [
            ("a/cpu.max", "150000 100000\n"),
            ("a/b/cpu.max", "max 100000\n"),
            ("a/memory.max", "1000\n"),
            ("a/memory.stat", "anon 300\nfile 600\n"),
            ("a/b/memory.max", "max\n"),
            ("a/b/pids.max", "64\n"),
        ];
        assert_eq!(limits("0::/a/b\n", &files), (Some(1.5), Some(1000), Some(700), Some(64)));
    }

    #[test]
    fn version_1_in_a_container_has_its_limits_at_the_root() {
        let files = [
            ("cpu,cpuacct/cpu.cfs_quota_us", "50000\n"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
        ];
        assert_eq!(
            limits("4:cpu,cpuacct:/docker/1f\n3:memory:/docker/1f\n", &files),
            (Some(0.5), None, None, None)
        );
    }
}
