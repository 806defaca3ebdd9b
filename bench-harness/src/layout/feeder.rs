//! Keeps each producer's inbox filled ahead of time, so that it makes its messages by its own clock.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Release, SeqCst};
use std::sync::atomic::fence;

use poolsim_model::layout::{Feed, Parcel};
use poolsim_model::limits;
use poolsim_model::time::{MILLISECOND, NEVER, Nanos};

use super::Annex;
use super::channel::Channel;

/// Several times the longest that the supervisor sleeps.
const LOOK_AHEAD: Nanos = 250 * MILLISECOND;

pub(super) struct Feeder<'a> {
    feed: Feed<'a>,
    annex: Annex<'a>,
    producers: Vec<Producer<'a>>,
    /// The requests that have found their inbox full, and the producers that have any such.
    held: usize,
    full: usize,
}

struct Producer<'a> {
    inbox: Channel<'a, Parcel>,
    held: VecDeque<Parcel>,
    /// The inbox's count of pushes when it was last seen to.
    announced: usize,
}

impl<'a> Feeder<'a> {
    pub fn new(feed: Feed<'a>, annex: Annex<'a>) -> Self {
        // SAFETY: a run has one feeder, on the supervisor's thread, and it only pushes.
        let inboxes = (0..).map_while(|seat| unsafe { annex.inbox(seat) });
        let producer = |inbox| Producer { inbox, held: VecDeque::new(), announced: 0 };
        Self { feed, annex, producers: inboxes.map(producer).collect(), held: 0, full: 0 }
    }

    pub fn top_up(&mut self, now: Nanos) {
        let is_fed = &self.annex.board.is_fed;
        if is_fed.load(SeqCst) != 0 {
            return;
        }
        for producer in self.producers.iter_mut().filter(|producer| !producer.held.is_empty()) {
            while producer.held.pop_front_if(|parcel| producer.inbox.push(*parcel)).is_some() {
                self.held -= 1;
            }
            self.full -= usize::from(producer.held.is_empty());
        }
        while self.feed.next_arrival() <= now + LOOK_AHEAD
            && self.full < self.producers.len()
            && self.held < limits::BACKLOG
            && let Some((seat, parcel)) = self.feed.next()
        {
            let producer = &mut self.producers[seat as usize];
            if !producer.held.is_empty() || !producer.inbox.push(parcel) {
                self.full += usize::from(producer.held.is_empty());
                self.held += 1;
                producer.held.push_back(parcel);
            }
        }
        let has_ended = self.held == 0 && self.feed.next_arrival() == NEVER;
        is_fed.store(has_ended.into(), Release);
        // A producer passes a fence before it takes its inbox for empty, so it has either seen
        // these requests, or is seen here to have used up all earlier ones.
        fence(SeqCst);
        for (seat, producer) in (0..).zip(&mut self.producers) {
            let earlier = std::mem::replace(&mut producer.announced, producer.inbox.pushed());
            if (has_ended || producer.announced > earlier) && producer.inbox.popped() >= earlier {
                self.annex.bell(seat).ring();
            }
        }
    }
}
