//! Locks, condition variables and bells that work between processes, made of futexes.
//!
//! They are written against [`Futex`], so that the code that runs is the code that is model-checked.

#[cfg(test)]
mod model_checks;

use std::num::NonZeroU32;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use poolsim_model::pipeline::Step;
use poolsim_model::time::{NEVER, Nanos};
use rustix::thread::futex;

use crate::clock;

/// An atomic word that can be slept on. Deadlines are on the monotonic clock.
pub(crate) trait Futex {
    /// How often to look at a held lock before sleeping on it.
    const SPINS: u32;

    fn load(&self, order: Ordering) -> u32;
    fn swap(&self, value: u32, order: Ordering) -> u32;
    /// Says whether the word was `from`, and is now `to`.
    fn change(&self, from: u32, to: u32, order: Ordering) -> bool;
    fn increment(&self);
    fn fence(&self);
    /// Sleeps if the word is `expected`, and says whether `deadline` is still ahead. May return early.
    fn wait(&self, expected: u32, deadline: Nanos) -> bool;
    fn wake(&self, count: u32);
}

/// A word of a mapping, with the flags that say whether other processes share it.
#[derive(Clone, Copy)]
pub(crate) struct Word<'a>(pub &'a AtomicU32, pub futex::Flags);

impl Futex for Word<'_> {
    const SPINS: u32 = 100;

    #[inline]
    fn load(&self, order: Ordering) -> u32 {
        self.0.load(order)
    }

    #[inline]
    fn swap(&self, value: u32, order: Ordering) -> u32 {
        self.0.swap(value, order)
    }

    #[inline]
    fn change(&self, from: u32, to: u32, order: Ordering) -> bool {
        self.0.compare_exchange(from, to, order, Relaxed).is_ok()
    }

    #[inline]
    fn increment(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    #[inline]
    fn fence(&self) {
        std::sync::atomic::fence(SeqCst);
    }

    fn wait(&self, expected: u32, deadline: Nanos) -> bool {
        let deadline = (deadline != NEVER).then(|| clock::timespec(deadline));
        let outcome =
            futex::wait_bitset(self.0, self.1, expected, deadline.as_ref(), NonZeroU32::MAX);
        outcome != Err(rustix::io::Errno::TIMEDOUT)
    }

    fn wake(&self, count: u32) {
        // It fails only for a bad address. The kernel takes a count of 0 for 1.
        if count > 0 {
            _ = futex::wake(self.0, self.1, count.min(i32::MAX as u32));
        }
    }
}

/// Lets any number of others wake its one owner. It starts as 0.
pub(crate) struct Bell<F>(pub F);

const AWAKE: u32 = 0;
const ASLEEP: u32 = 1;
const RUNG: u32 = 2;

impl<F: Futex> Bell<F> {
    /// Once its wait has returned, the owner sees all that was written before this.
    #[inline]
    pub fn ring(&self) {
        // While the owner is busy the bell stays rung, and ringers only read it. If this reads it
        // as rung, the owner has yet to reset it, and passes a fence after that.
        self.0.fence();
        if self.0.load(Relaxed) != RUNG && self.0.swap(RUNG, AcqRel) == ASLEEP {
            self.0.wake(1);
        }
    }

    /// [`Self::ring`], even if a ringer was killed halfway.
    pub fn ring_hard(&self) {
        self.0.swap(RUNG, AcqRel);
        self.0.wake(1);
    }

    #[inline]
    pub fn is_rung(&self) -> bool {
        self.0.load(Relaxed) == RUNG
    }

    /// Returns once the bell has rung since the last return, or at `deadline`, or early.
    #[inline]
    pub fn wait(&self, deadline: Nanos) {
        if self.0.change(AWAKE, ASLEEP, Relaxed) {
            self.0.wait(ASLEEP, deadline);
        }
        self.reset();
    }

    /// [`Self::wait`] with no time to wait.
    #[inline]
    pub fn reset(&self) {
        self.0.swap(AWAKE, AcqRel);
        self.0.fence();
    }
}

/// A lock and two condition variables, which start as 0.
pub(crate) struct Monitor<F> {
    pub lock: F,
    /// By side. Each counts its wake-ups, so that one between unlocking and sleeping is not lost.
    pub conditions: [F; 2],
}

const FREE: u32 = 0;
const HELD: u32 = 1;
const CONTENDED: u32 = 2;

impl<F: Futex> Monitor<F> {
    /// Calls `visit` under the lock and does what its step says, until one has no wait. `alert` is
    /// called for a step that asks for it, and `before_sleep` with a test for the wake-up. Returns
    /// false if the lock was not had by `patience`, as
    /// happens if its holder was killed.
    #[inline]
    pub fn transact(
        &self,
        patience: Nanos,
        mut visit: impl FnMut() -> Step,
        alert: impl Fn(),
        before_sleep: impl Fn(&dyn Fn() -> bool),
    ) -> bool {
        loop {
            if !self.lock.change(FREE, HELD, Acquire) && !self.contend(patience) {
                return false;
            }
            let step = visit();
            let wakes = [step.wake, step.also_wake].into_iter().flatten();
            wakes.clone().for_each(|(side, _)| self.conditions[side as usize].increment());
            let wait = step.wait.map(|(side, deadline)| {
                let condition = &self.conditions[side as usize];
                (condition, condition.load(Relaxed), deadline)
            });
            if self.lock.swap(FREE, Release) == CONTENDED {
                self.lock.wake(1);
            }
            wakes.for_each(|(side, count)| self.conditions[side as usize].wake(count));
            if step.alerts {
                alert();
            }
            let Some((condition, seen, deadline)) = wait else { return true };
            let is_woken = || condition.load(Relaxed) != seen;
            before_sleep(&is_woken);
            if !is_woken() {
                condition.wait(seen, deadline);
            }
        }
    }

    #[cold]
    fn contend(&self, patience: Nanos) -> bool {
        for _ in 0..F::SPINS {
            if self.lock.load(Relaxed) == FREE && self.lock.change(FREE, HELD, Acquire) {
                return true;
            }
            std::hint::spin_loop();
        }
        // One who has slept cannot know that it was the last, so it leaves the lock contended.
        while self.lock.swap(CONTENDED, Acquire) != FREE {
            if !self.lock.wait(CONTENDED, patience) {
                return false;
            }
        }
        true
    }
}
