//! A full TCP listen queue. It ignores a new connection's SYN, and the client's kernel sends that
//! again.

use std::collections::{BTreeMap, HashMap};

use super::Pool;
use crate::core::{Driver, Stop};
use crate::limits;
use crate::recorder::Outcome;
use crate::strategy::Strategy;
use crate::time::{NEVER, Nanos, SECOND};
use crate::workload::Request;

/// The seconds that a client waits after each SYN. It gives up after the last wait. These are
/// Linux's since 6.5, with `tcp_syn_retries` 6 and `tcp_syn_linear_timeouts` 4.
const SYN_TIMEOUTS: [u64; 11] = [1, 1, 1, 1, 1, 2, 4, 8, 16, 32, 64];

/// A request's id and the number of its attempt.
type Attempt = (u64, u16);

/// The attempts whose latest SYN was ignored.
#[derive(Default)]
pub(super) struct Retransmissions {
    /// By when its wait ends, each attempt and the SYNs that it has sent.
    waiting: BTreeMap<(Nanos, Attempt), (Request, usize)>,
    ends: HashMap<Attempt, Nanos>,
}

impl<S: Strategy> Pool<S> {
    /// When [`Self::retransmit`] is next due.
    #[inline]
    pub fn next_retransmission(&self) -> Nanos {
        self.retransmissions.waiting.first_key_value().map_or(NEVER, |(&(end, _), _)| end)
    }

    /// Sends the SYN that is due, unless its client gives up.
    pub fn retransmit(&mut self, now: Nanos, driver: &mut impl Driver) {
        let Some((_, &(request, sent))) = self.retransmissions.waiting.first_key_value() else {
            return;
        };
        self.stop_connecting(&request);
        if sent == SYN_TIMEOUTS.len() || self.deadline(&request) <= now {
            self.lose(&request, Outcome::TimedOut, None);
        } else if self.state.queued() < self.room {
            self.arrive(now, &request, driver);
        } else {
            self.ignore_syn(now, &request, sent + 1);
        }
    }

    /// Sends no more SYNs for an attempt, if it is waiting to.
    pub fn stop_connecting(&mut self, attempt: &Request) {
        let (Retransmissions { waiting, ends }, key) =
            (&mut self.retransmissions, (attempt.id, attempt.attempt));
        if !ends.is_empty()
            && let Some(end) = ends.remove(&key)
        {
            waiting.remove(&(end, key));
            self.state.connecting -= 1;
        }
    }

    /// The queue has no room for `request`, which has now `sent` this many SYNs.
    pub(super) fn ignore_syn(&mut self, now: Nanos, request: &Request, sent: usize) {
        let end = (now + SYN_TIMEOUTS[sent - 1] * SECOND).min(self.deadline(request));
        let key = (request.id, request.attempt);
        self.retransmissions.waiting.insert((end, key), (*request, sent));
        self.retransmissions.ends.insert(key, end);
        self.state.connecting += 1;
        self.needs_attention = true;
        if self.state.connecting as usize + self.state.queued() > limits::BACKLOG {
            self.halt(Stop::Backlog);
        }
    }
}
