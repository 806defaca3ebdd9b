//! A ring in shared memory, from one writer to one reader, that takes no lock.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::board::Line;

/// One end's view. A value is whole before it is counted, so a writer may be killed at any point,
/// and another take its place.
pub(crate) struct Channel<'a, T> {
    counts: &'a Counts,
    values: NonNull<T>,
    /// A power of two.
    length: usize,
    /// The other end's count when last read, which spares reading its cache line each time.
    seen: Cell<usize>,
    shares: PhantomData<&'a T>,
}

#[repr(C)]
struct Counts {
    pushed: Line<AtomicUsize>,
    popped: Line<AtomicUsize>,
}

// SAFETY: it is a view of shared memory that belongs to no thread.
unsafe impl<T: Send> Send for Channel<'_, T> {}

impl<T: Copy> Channel<'_, T> {
    pub fn bytes(length: usize) -> usize {
        (size_of::<Counts>() + length * size_of::<T>()).next_multiple_of(align_of::<Counts>())
    }

    /// # Safety
    /// `place` is aligned to a cache line, has [`Self::bytes`] that started as zeros, outlives the
    /// view, and is used only by one view that pushes and one that pops, of the same program.
    pub unsafe fn new(place: NonNull<u8>, length: usize) -> Self {
        // SAFETY: the caller's promise; the counts are atomics, for which any bytes are valid.
        let (counts, values) =
            unsafe { (place.cast().as_ref(), place.add(size_of::<Counts>()).cast()) };
        let counts: &Counts = counts;
        let seen = Cell::new(counts.popped.0.load(Acquire));
        Self { counts, values, length, seen, shares: PhantomData }
    }

    /// Returns false if it is full.
    #[inline]
    pub fn push(&self, value: T) -> bool {
        let pushed = self.counts.pushed.0.load(Relaxed);
        if pushed - self.seen.get() == self.length {
            self.seen.set(self.counts.popped.0.load(Acquire));
            if pushed - self.seen.get() == self.length {
                return false;
            }
        }
        // SAFETY: the place is within the ring, and the reader has left it and waits for the count.
        unsafe { self.values.add(pushed & (self.length - 1)).write(value) };
        self.counts.pushed.0.store(pushed + 1, Release);
        true
    }

    /// The oldest value.
    #[inline]
    pub fn peek(&self) -> Option<T> {
        let popped = self.counts.popped.0.load(Relaxed);
        if popped == self.seen.get() {
            self.seen.set(self.counts.pushed.0.load(Acquire));
        }
        // SAFETY: the writer wrote a whole value here before it counted it, and waits for our count.
        (popped < self.seen.get())
            .then(|| unsafe { self.values.add(popped & (self.length - 1)).read() })
    }

    /// Removes the oldest value if it `is_wanted`.
    #[inline]
    pub fn pop_if(&self, is_wanted: impl FnOnce(&T) -> bool) -> Option<T> {
        let value = self.peek().filter(is_wanted)?;
        self.counts.popped.0.store(self.counts.popped.0.load(Relaxed) + 1, Release);
        Some(value)
    }

    /// How many values have been pushed, and how many popped.
    #[inline]
    pub fn pushed(&self) -> usize {
        self.counts.pushed.0.load(Relaxed)
    }

    #[inline]
    pub fn popped(&self) -> usize {
        self.counts.popped.0.load(Relaxed)
    }

    /// Whether `count` ends a quarter of the ring, when the supervisor should see to it.
    #[inline]
    pub fn is_milestone(&self, count: usize) -> bool {
        count & (self.length / 4 - 1) == 0
    }
}
