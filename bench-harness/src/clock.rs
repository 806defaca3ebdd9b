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

/// Has the calling thread's sleeps, and those of threads and processes that it creates, end on
/// time. By default Linux lets them run 50 µs over.
pub(crate) fn sleep_precisely() {
    // If this is refused, calibration sees the longer sleeps.
    _ = rustix::thread::set_current_timer_slack(NonZeroU64::new(1));
}

#[inline]
fn read(clock: ClockId) -> Nanos {
    let time = clock_gettime(clock);
    time.tv_sec as Nanos * SECOND + time.tv_nsec as Nanos
}
