//! The computing phase of synthetic work.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use poolsim_model::layout::TIME_SLICE;
use poolsim_model::time::{MICROSECOND, Nanos, whole};
use poolsim_model::workload::Request;

use super::{Region, Worker};
use crate::board::signal;
use crate::clock;

impl Worker<'_> {
    /// Touches the request's memory, then uses `cpu` of this worker's own processor time. Time
    /// spent on the memory, on the model's switches and on page faults is not work done.
    pub(super) fn compute(&mut self, request: &Request) -> io::Result<()> {
        if request.cpu == 0 && request.memory == 0 {
            return Ok(());
        }
        self.request_memory = Region::new(request.memory)?;
        self.board.set_computing(self.slot, true);
        let mut counted = clock::thread_cpu();
        self.touch(|worker| &mut worker.request_memory);
        let (mut left, mut used) = (request.cpu, clock::thread_cpu());
        // Paging slows the touching as it slows any computing. The part that was left out, being
        // paged out, is made up in faults too.
        let mut touching = whole(request.memory as f64 * self.orders.touch_per_byte);
        while touching > 0 && self.board.paged_out() > 0.0 && !self.is_called_off() {
            let slice = touching.min(TIME_SLICE);
            touching -= slice;
            let lost = slice as f64 * (self.orders.paging_cost + 1.0) * self.board.paged_out();
            used = self.fault(used, whole(lost));
            self.board.cpu_time.fetch_add(used - std::mem::replace(&mut counted, used), Relaxed);
        }
        let mut owed = 0.0;
        while left > 0 && !self.is_called_off() {
            let slice = burn(used, left.min(TIME_SLICE)) - used;
            left = left.saturating_sub(slice);
            used += slice;
            let paged_out = self.board.paged_out();
            if paged_out > 0.0 {
                used = self.fault(used, whole(slice as f64 * self.orders.paging_cost * paged_out));
            }
            if self.orders.switching > 0.0 && self.board.computing.load(Relaxed) > self.orders.cpus
            {
                let slowed = slice as f64 * (1.0 + self.orders.paging_cost * paged_out);
                used = lose(used, &mut owed, slowed * self.orders.switching);
            }
            if left > 0 {
                std::thread::yield_now();
            }
            self.board.cpu_time.fetch_add(used - std::mem::replace(&mut counted, used), Relaxed);
        }
        self.board.cpu_time.fetch_add(used - counted, Relaxed);
        self.board.set_computing(self.slot, false);
        Ok(())
    }

    /// Spends `time` from the processor clock's `since` on real page faults. Returns that clock.
    fn fault(&mut self, since: Nanos, time: Nanos) -> Nanos {
        if self.board.signals(self.slot) & signal::TRIM != 0 {
            self.trim();
        }
        let (mut used, mut yielded) = (since, since);
        while used - since < time && !self.is_called_off() {
            self.scratch.fault_afresh();
            used = clock::thread_cpu();
            if used - yielded > TIME_SLICE {
                yielded = used;
                std::thread::yield_now();
            }
        }
        used
    }
}

/// Adds `time` to what is `owed`, and burns that from the processor clock's `since` once it is
/// long enough to time. Returns that clock.
fn lose(since: Nanos, owed: &mut f64, time: f64) -> Nanos {
    *owed += time;
    if *owed < (20 * MICROSECOND) as f64 {
        return since;
    }
    let used = burn(since, whole(*owed));
    *owed -= (used - since) as f64;
    used
}

/// Computes until this thread's processor clock is `time` past `since`, and returns that clock.
fn burn(since: Nanos, time: Nanos) -> Nanos {
    loop {
        let used = clock::thread_cpu();
        if used - since >= time {
            return used;
        }
        // Reading the processor clock is a system call. It runs no faster than the wall clock,
        // which is cheap to read and so says when to look again.
        let look_again = clock::now() + (time - (used - since)).min(TIME_SLICE);
        while clock::now() < look_again {}
    }
}
