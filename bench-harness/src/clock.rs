//! Clocks, in nanoseconds.

use std::num::NonZeroU64;

use poolsim_model::time::{Nanos, SECOND};
use rustix::time::{ClockId, Timespec, clock_gettime};

/// The monotonic clock, which all processes share.
#[inline]
pub(crate) fn now() -> Nanos {
    read(ClockId::Monotonic)
}

/// The processor time that the calling thread has used.
pub(crate) fn thread_cpu() -> Nanos {
    read(ClockId::ThreadCPUTime)
}

pub(crate) fn timespec(time: Nanos) -> Timespec {
    Timespec { tv_sec: (time / SECOND) as _, tv_nsec: (time % SECOND) as _ }
}

/// Sleeps until `has_happened`, or for some seconds.
pub(crate) fn wait_a_while_for(has_happened: impl Fn() -> bool) {
    let patience = now() + 3 * SECOND;
    while !has_happened() && now() < patience {
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
}

/// Has the calling thread's sleeps end on time, where by default Linux lets them run 50 µs over,
/// and has it get a processor soon after. Threads and processes that it creates inherit this.
pub(crate) fn be_prompt() {
    const SHORTEST_TURN: Nanos = 100_000;
    // If this is refused, calibration sees the longer sleeps.
    _ = rustix::thread::set_current_timer_slack(NonZeroU64::new(1));
    take_turns_of(SHORTEST_TURN);
}

/// Asks for turns of `length` on a processor for the calling thread, or with 0 for the usual ones.
/// A thread with shorter turns also gets ahead of others when it wakes. Linux before 6.12 ignores it.
pub(crate) fn take_turns_of(length: Nanos) {
    /// Keeps the scheduling class. `SCHED_FLAG_KEEP_POLICY` in `linux/sched.h`.
    const KEEP_POLICY: u64 = 0x08;
    let attributes = libc::sched_attr {
        size: size_of::<libc::sched_attr>() as u32,
        sched_policy: 0,
        sched_flags: KEEP_POLICY,
        sched_nice: rustix::process::getpriority_process(None).unwrap_or(0),
        sched_priority: 0,
        sched_runtime: length,
        sched_deadline: 0,
        sched_period: 0,
    };
    // SAFETY: the kernel reads `size` bytes of `attributes`, which outlives the call. If it
    // refuses, turns stay as they were.
    unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) };
}

#[inline]
fn read(clock: ClockId) -> Nanos {
    let time = clock_gettime(clock);
    time.tv_sec as Nanos * SECOND + time.tv_nsec as Nanos
}
