//! The one-second tick of a server's master process.

use crate::random::{Purpose, Seed};
use crate::time::{HORIZON, MILLISECOND, NEVER, Nanos, SECOND};

/// When a master ticks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticks {
    /// `None` draws it from the first period for each replication, alike for every strategy.
    pub first: Option<Nanos>,
    /// A second, or a little more for a timer that wakes late.
    pub period: Nanos,
}

impl Ticks {
    /// The servers sleep for a second, and Linux lets such a sleep run a thousandth over.
    pub const USUAL_PERIOD: Nanos = SECOND + MILLISECOND;
}

/// Plays [`Ticks`]. After a tick that did nothing it sleeps until the next event, as the ticks
/// between would see the same pool: so a quiet year costs no more than a quiet second.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ticker {
    period: Nanos,
    /// The first tick that is neither done nor known to be needless.
    next: Nanos,
    /// `next`, or a later tick while it sleeps.
    due: Nanos,
    /// Whether the coming [`Self::note_event`] is for the tick itself.
    has_just_ticked: bool,
}

impl Ticker {
    pub fn new(Ticks { first, period }: Ticks, seed: Seed) -> Self {
        let next = first.unwrap_or_else(|| period - draw_below(period, seed, 0));
        Self { period, next, due: next, has_just_ticked: false }
    }

    #[inline]
    pub fn due(&self) -> Nanos {
        self.due
    }

    /// Ends the tick that was due. Barring events, none has anything to do before `quiet_until`.
    pub fn advance(&mut self, quiet_until: Nanos) {
        self.next = self.due + self.period;
        self.due = if quiet_until == NEVER { NEVER } else { self.first_from(quiet_until) };
        self.has_just_ticked = self.due > self.next;
    }

    /// Puts off all further ticks.
    pub fn delay(&mut self, time: Nanos) {
        self.next = self.next.saturating_add(time).min(HORIZON + 1);
        self.due = self.due.max(self.next);
    }

    /// To be called for every decision. A tick at `now` is still to come.
    #[inline]
    pub fn note_event(&mut self, now: Nanos) {
        if self.due > self.next && !std::mem::take(&mut self.has_just_ticked) {
            self.next = self.first_from(now);
            self.due = self.due.min(self.next);
        }
    }

    /// To be called for every arrival, which follows a tick at the same instant.
    #[inline]
    pub fn note_arrival(&mut self, now: Nanos) {
        self.note_event(now + 1);
    }

    fn first_from(&self, time: Nanos) -> Nanos {
        self.next + time.saturating_sub(self.next).next_multiple_of(self.period)
    }
}

/// Each `key` gives an independent draw.
pub(super) fn draw_below(limit: Nanos, seed: Seed, key: u64) -> Nanos {
    (seed.uniform(Purpose::FirstTick, key) * limit as f64) as Nanos
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sleeps_through_quiet_ticks_and_keeps_its_phase() {
        let mut ticker = Ticker::new(Ticks { first: Some(7), period: SECOND }, Seed::new(1, 0));
        ticker.advance(NEVER);
        ticker.note_event(7);
        assert_eq!(ticker.due(), NEVER);

        let (mut after_completion, mut after_arrival) = (ticker, ticker);
        after_completion.note_event(90 * SECOND + 7);
        after_arrival.note_arrival(90 * SECOND + 7);
        assert_eq!(after_completion.due(), 90 * SECOND + 7);
        assert_eq!(after_arrival.due(), 91 * SECOND + 7);

        after_arrival.advance(95 * SECOND + 8);
        assert_eq!(after_arrival.due(), 96 * SECOND + 7);
    }
}
