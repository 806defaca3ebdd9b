//! Jobs that all advance at one changing speed.

use super::Earliest;
use crate::pool::WorkerId;
use crate::time::{HORIZON, NEVER, Nanos, whole};

/// Keeps one running total of the progress that each job has been given, and for each job the
/// total at which it is done. A change of speed then touches no job, so it costs O(1), and adding
/// or removing one costs O(log n).
#[derive(Debug, Clone)]
pub struct Sharing {
    done_at: Earliest,
    jobs: u32,
    /// Progress per nanosecond, and its inverse.
    speed: f64,
    pace: f64,
    /// The total as of `updated`, in whole nanoseconds of work and a fraction. It starts high,
    /// so that it can be set back.
    progress: Nanos,
    fraction: f64,
    updated: Nanos,
}

impl Default for Sharing {
    fn default() -> Self {
        let done_at = Earliest::default();
        Self {
            done_at,
            jobs: 0,
            speed: 1.0,
            pace: 1.0,
            progress: HORIZON,
            fraction: 0.0,
            updated: 0,
        }
    }
}

impl Sharing {
    /// How many jobs there are.
    #[inline]
    pub fn jobs(&self) -> u32 {
        self.jobs
    }

    /// Adds a job for a worker that has none.
    #[inline]
    pub fn add(&mut self, now: Nanos, worker: WorkerId, work: Nanos) {
        self.advance(now);
        self.jobs += 1;
        self.done_at.set(worker, self.progress + work);
    }

    /// Removes a worker's job, done or not.
    #[inline]
    pub fn remove(&mut self, now: Nanos, worker: WorkerId) {
        self.advance(now);
        self.jobs -= 1;
        self.done_at.set(worker, NEVER);
    }

    /// From `now` on, a nanosecond of work takes `pace` nanoseconds, which is at least 1.
    #[inline]
    pub fn set_pace(&mut self, now: Nanos, pace: f64) {
        if pace != self.pace {
            self.advance(now);
            (self.pace, self.speed) = (pace, pace.recip());
        }
    }

    /// Gives every job `work` more to do.
    pub fn set_back(&mut self, now: Nanos, work: Nanos) {
        self.advance(now);
        self.progress = self.progress.saturating_sub(work);
    }

    /// When the first job is done if nothing changes, or [`NEVER`].
    #[inline]
    pub fn next_done(&self) -> Nanos {
        if self.jobs == 0 {
            return NEVER;
        }
        let left = self.done_at.time().saturating_sub(self.progress);
        if self.pace == 1.0 {
            return self.updated + left;
        }
        self.updated + whole((left as i64 as f64 - self.fraction).max(0.0) * self.pace)
    }

    /// The worker whose job is done first.
    #[inline]
    pub fn first(&self) -> WorkerId {
        self.done_at.worker()
    }

    #[inline]
    fn advance(&mut self, now: Nanos) {
        let elapsed = now - self.updated;
        self.updated = now;
        if self.pace == 1.0 {
            self.progress += elapsed;
        } else {
            let gained = elapsed as i64 as f64 * self.speed + self.fraction;
            // Whole units round to nearest, so the fraction lies between -1/2 and 1/2.
            let units = whole(gained.max(0.0));
            self.progress += units;
            self.fraction = gained - units as i64 as f64;
        }
    }
}
