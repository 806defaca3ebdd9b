//! The running totals of one stage.

use super::{Activity, Group};
use crate::pool::Gauge;
use crate::time::Nanos;

#[derive(Debug, Clone, Default)]
pub(super) struct Meter {
    pub workers: Gauge,
    pub starting: Gauge,
    pub busy: Gauge,
    pub blocked: Gauge,
    pub queue: Queued,
    /// Workers that are told to leave and have not yet.
    pub dismissed: u32,
    /// Only its counts are kept up.
    pub counts: Sample,
}

/// Messages that wait. Its peak leaves out lengths that lasted no time.
#[derive(Debug, Clone, Default)]
pub(super) struct Queued {
    pub gauge: Gauge,
    pub peak: u64,
    changed: Nanos,
}

/// A stage's totals since time 0: integrals, in nanoseconds times the level, then counts.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sample {
    pub workers: f64,
    pub starting: f64,
    pub busy: f64,
    pub blocked: f64,
    pub queued: f64,
    pub turns: u64,
    pub messages: u64,
    pub dropped: u64,
    pub wakeups: u64,
    pub useless_wakeups: u64,
}

/// All that was recorded of one stage in one replication.
pub(crate) struct GroupRecord {
    pub group: Group,
    /// At the times of the recorder's readings, and of its window.
    pub samples: Vec<Sample>,
    pub window: [Sample; 2],
    pub queue_peak: u64,
}

impl Meter {
    /// One worker changes what it does.
    #[inline]
    pub fn shift(&mut self, now: Nanos, from: Activity, to: Activity) {
        match (from, to) {
            _ if from == to => return,
            (Activity::Absent, _) => self.workers.raise(now, 1),
            (_, Activity::Absent) => self.workers.lower(now, 1),
            _ => {}
        }
        if let Some(gauge) = self.gauge(from) {
            gauge.lower(now, 1);
        }
        if let Some(gauge) = self.gauge(to) {
            gauge.raise(now, 1);
        }
    }

    pub fn sample(&self, now: Nanos) -> Sample {
        Sample {
            workers: self.workers.area(now),
            starting: self.starting.area(now),
            busy: self.busy.area(now),
            blocked: self.blocked.area(now),
            queued: self.queue.gauge.area(now),
            ..self.counts
        }
    }

    #[inline]
    fn gauge(&mut self, activity: Activity) -> Option<&mut Gauge> {
        match activity {
            Activity::Starting => Some(&mut self.starting),
            Activity::Busy => Some(&mut self.busy),
            Activity::Blocked => Some(&mut self.blocked),
            Activity::Absent | Activity::Starved | Activity::Lingering => None,
        }
    }
}

impl Queued {
    /// The length never falls below 0, even if a coarse clock puts a take before its put.
    #[inline]
    pub fn change(&mut self, now: Nanos, by: i64) {
        if now > self.changed {
            (self.peak, self.changed) = (self.peak.max(self.gauge.level()), now);
        }
        match u64::try_from(by) {
            Ok(more) => self.gauge.raise(now, more),
            Err(_) => self.gauge.lower(now, by.unsigned_abs().min(self.gauge.level())),
        }
    }
}

impl Sample {
    /// The time of the workers that wait for work.
    pub fn starved(&self) -> f64 {
        self.workers - self.starting - self.busy - self.blocked
    }
}
