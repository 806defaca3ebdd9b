//! Keep-alive: which connections are open, and the worker that each one holds.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use crate::input::Trace;
use crate::machine::Earliest;
use crate::pool::WorkerId;
use crate::scenario::KeepAlive;
use crate::time::{NEVER, Nanos};
use crate::trial::Trial;
use crate::workload::{Arrivals, Request};

/// A connection goes by the id of the latest request that was sent on it.
pub(super) struct Connections {
    rules: KeepAlive,
    /// Whether a request can come on an earlier one's connection. If not, `open` stays empty.
    are_reused: bool,
    open: HashMap<u64, State>,
    /// By worker, when its idle connection times out.
    timeouts: Earliest,
    /// By worker, the latest request that it was given on a reused connection, and how many
    /// requests that connection had before it.
    reuses: Vec<(u64, u32)>,
    /// Requests that waited for an earlier one, with the worker if the connection is still open.
    released: VecDeque<(Request, Option<WorkerId>)>,
}

enum State {
    /// Its request has no answer yet. The next may be waiting for that.
    InUse(Option<Request>),
    /// With its worker, and how many requests it has had.
    Idle(WorkerId, u32),
}

/// How a request reaches a worker.
pub(super) enum Route {
    /// Through the queue, on a new connection.
    New,
    /// This worker holds its connection.
    Reuse(WorkerId),
    /// Its connection is in use. [`Connections::take_released`] gives it back later.
    Wait,
}

impl Connections {
    /// `None` if every connection is closed after its answer.
    pub fn new(trial: &Trial<'_>) -> Option<Self> {
        let workload = &trial.scenario.workload;
        Some(Self {
            rules: trial.keep_alive()?,
            are_reused: matches!(workload.arrivals, Arrivals::Closed { .. })
                || workload.trace().and_then(Trace::kept_connections).is_some(),
            open: HashMap::new(),
            timeouts: Earliest::default(),
            reuses: Vec::new(),
            released: VecDeque::new(),
        })
    }

    /// A first attempt is sent, on the connection of the request `previous` if that is open.
    pub fn send(&mut self, request: &Request, previous: Option<u64>) -> Route {
        if !self.are_reused {
            return Route::New;
        }
        self.open.insert(request.id, State::InUse(None));
        let Some(previous) = previous else { return Route::New };
        match self.open.get_mut(&previous) {
            Some(State::InUse(next @ None)) => {
                *next = Some(*request);
                Route::Wait
            }
            Some(&mut State::Idle(worker, requests)) => {
                self.close_idle(worker, previous);
                self.note_reuse(worker, request, requests);
                Route::Reuse(worker)
            }
            _ => Route::New,
        }
    }

    /// `worker` has answered `request`. Says whether the connection stays open.
    pub fn keep(&mut self, now: Nanos, worker: WorkerId, request: &Request) -> bool {
        let earlier = match self.reuses.get(worker as usize) {
            Some(&(id, earlier)) if (id, 0) == (request.id, request.attempt) => earlier,
            _ => 0,
        };
        if self.rules.max_reuses.is_some_and(|most| earlier >= most) {
            self.close(request);
            return false;
        }
        let requests = earlier.saturating_add(1);
        let idle = State::Idle(worker, requests);
        match self.are_reused.then(|| self.open.insert(request.id, idle)).flatten() {
            Some(State::InUse(Some(next))) => {
                self.open.remove(&request.id);
                self.note_reuse(worker, &next, requests);
                self.released.push_back((next, Some(worker)));
            }
            _ => self.timeouts.set(worker, now + self.rules.timeout),
        }
        true
    }

    /// An attempt has ended, and its connection with it.
    pub fn close(&mut self, attempt: &Request) {
        // An idle connection under this id is that of a later attempt.
        if let Entry::Occupied(entry) = self.open.entry(attempt.id)
            && let State::InUse(next) = *entry.get()
        {
            entry.remove();
            self.released.extend(next.map(|next| (next, None)));
        }
    }

    /// Closes the idle connection of `worker`, whose latest request was `id`.
    pub fn close_idle(&mut self, worker: WorkerId, id: u64) {
        self.timeouts.set(worker, NEVER);
        if self.are_reused {
            self.open.remove(&id);
        }
    }

    /// A request that need wait no longer, and the worker that holds its connection if any does.
    pub fn take_released(&mut self) -> Option<(Request, Option<WorkerId>)> {
        self.released.pop_front()
    }

    /// When the first idle connection times out, and its worker.
    pub fn next_timeout(&self) -> (Nanos, WorkerId) {
        (self.timeouts.time(), self.timeouts.worker())
    }

    fn note_reuse(&mut self, worker: WorkerId, request: &Request, earlier: u32) {
        self.reuses.resize(self.reuses.len().max(worker as usize + 1), (u64::MAX, 0));
        self.reuses[worker as usize] = (request.id, earlier);
    }
}
