//! What clients do beyond sending a request once: wait for other tasks, give up, retry, and in a
//! closed loop think and send the next.

mod dependencies;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use self::dependencies::{Dependencies, Readiness};
use crate::random::{Purpose, Rng, Seed};
use crate::recorder::Outcome;
use crate::scenario::ClientRules;
use crate::time::{HORIZON, NEVER, Nanos, whole};
use crate::trial::Trial;
use crate::workload::{Arrivals, Distribution, Request};

/// The tokens that a retry takes from a retry budget. Whole tokens make sums exact.
const RETRY: u64 = 1_000_000_000;
/// The tokens that a retry budget starts with and can save up.
const RETRY_RESERVE: u64 = 10 * RETRY;
/// About this many deadlines of answered attempts may gather behind one that is not answered.
const STALE_DEADLINES: usize = 512;

/// The state of every request whose outcome is still open.
pub(crate) struct Clients<'a> {
    rules: ClientRules,
    seed: Seed,
    /// By [`Request::ticket`].
    tickets: Vec<Ticket>,
    free_tickets: Vec<u32>,
    /// Each attempt's deadline, ticket, id and number. The timeout is constant, so they are in
    /// order. One that ended in time stays until it is at the front, or many have gathered.
    deadlines: VecDeque<(Nanos, u32, u64, u16)>,
    /// The second field keeps actions at one instant in the order in which they were planned.
    agenda: BinaryHeap<Reverse<(Nanos, u64, Action)>>,
    planned: u64,
    retry_tokens: u64,
    closed_loop: Option<ClosedLoop<'a>>,
    dependencies: Option<Dependencies<'a>>,
}

/// Something that a client does at a set time.
pub(crate) enum Due {
    /// It stops waiting for this attempt.
    GiveUp(Request),
    /// It sends this attempt.
    Send(Request),
    /// This request can never be sent: one that it needs did not complete.
    Fail(Request),
    /// A closed-loop client has done thinking. With the id of its latest request, if it has had one.
    NewRequest(Option<u64>),
}

/// What the end of an attempt means for its client.
pub(crate) enum Verdict {
    /// The client had left already.
    Abandoned,
    /// Another attempt will follow.
    Retrying,
    /// It is the outcome of this request, as it first arrived.
    Final(Request),
}

struct Ticket {
    /// With the first attempt's arrival and the latest attempt's number.
    request: Request,
    awaiting_answer: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Action {
    Send(u32),
    Fail(u32),
    NewRequest(Option<u64>),
}

struct ClosedLoop<'a> {
    think: &'a Distribution,
    rng: Rng,
    end: Nanos,
    /// How many more requests may be sent.
    left: u64,
}

impl<'a> Clients<'a> {
    /// `None` if each request is simply sent once, when it arrives.
    pub fn new(trial: &Trial<'a>, seed: Seed) -> Option<Self> {
        let (workload, rules) = (&trial.scenario.workload, trial.contender.clients);
        let (thinkers, think) = match &workload.arrivals {
            Arrivals::Closed { clients, think } => (*clients, Some(think)),
            _ => (0, None),
        };
        let dependencies = Dependencies::of(workload);
        if rules.timeout.is_none()
            && rules.retries == 0
            && think.is_none()
            && dependencies.is_none()
        {
            return None;
        }
        let mut clients = Self {
            rules,
            seed,
            tickets: Vec::new(),
            free_tickets: Vec::new(),
            deadlines: VecDeque::new(),
            agenda: BinaryHeap::new(),
            planned: 0,
            retry_tokens: RETRY_RESERVE,
            closed_loop: think.map(|think| ClosedLoop {
                think,
                rng: seed.stream(Purpose::Think),
                end: workload.duration.unwrap_or(HORIZON),
                left: workload.requests.unwrap_or(u64::MAX),
            }),
            dependencies,
        };
        (0..thinkers).for_each(|_| clients.think(0, None));
        Some(clients)
    }

    /// Requests whose outcome is open.
    pub fn open(&self) -> usize {
        self.tickets.len() - self.free_tickets.len()
    }

    /// Tasks that wait for others.
    pub fn held(&self) -> u32 {
        self.dependencies.as_ref().map_or(0, Dependencies::held)
    }

    /// Whether no client is waiting or has anything planned.
    pub fn are_done(&self) -> bool {
        self.open() == 0 && self.agenda.is_empty()
    }

    /// Takes on a request that has just arrived. Returns its first attempt, unless it must wait.
    pub fn take_on(&mut self, request: Request) -> Option<Request> {
        let ticket = self.free_tickets.pop().unwrap_or(self.tickets.len() as u32);
        let entry = Ticket { request: Request { ticket, ..request }, awaiting_answer: false };
        match self.tickets.get_mut(ticket as usize) {
            Some(reused) => *reused = entry,
            None => self.tickets.push(entry),
        }
        if let Some(earned) = self.rules.retry_budget {
            self.retry_tokens =
                (self.retry_tokens + whole(earned * RETRY as f64)).min(RETRY_RESERVE);
        }
        match self.dependencies.as_mut().map(|all| all.arrive(request.id as usize, ticket)) {
            None | Some(Readiness::Ready) => return Some(self.send(request.arrival, ticket)),
            Some(Readiness::Doomed) => self.plan(request.arrival, Action::Fail(ticket)),
            Some(Readiness::Waiting) => {}
        }
        None
    }

    /// When [`Self::take_due`] next has something.
    pub fn next_due(&mut self) -> Nanos {
        while let Some(&(_, ticket, id, attempt)) = self.deadlines.front()
            && !self.awaits(ticket, id, attempt)
        {
            self.deadlines.pop_front();
        }
        let deadline = self.deadlines.front().map_or(NEVER, |first| first.0);
        deadline.min(self.agenda.peek().map_or(NEVER, |Reverse(first)| first.0))
    }

    /// The next thing due at `now`, which [`Self::next_due`] has just named.
    pub fn take_due(&mut self, now: Nanos) -> Option<Due> {
        if let Some((_, ticket, ..)) = self.deadlines.pop_front_if(|first| first.0 <= now) {
            return Some(Due::GiveUp(self.tickets[ticket as usize].request));
        }
        let Reverse((.., action)) = self.agenda.pop()?;
        Some(match action {
            Action::Send(ticket) => Due::Send(self.send(now, ticket)),
            Action::Fail(ticket) => Due::Fail(self.close(now, ticket, Outcome::Failed)),
            Action::NewRequest(previous) => Due::NewRequest(previous),
        })
    }

    /// An attempt has ended, in the pool or by its deadline.
    pub fn judge(&mut self, now: Nanos, attempt: &Request, outcome: Outcome) -> Verdict {
        if !self.awaits(attempt.ticket, attempt.id, attempt.attempt) {
            return Verdict::Abandoned;
        }
        let ticket = &mut self.tickets[attempt.ticket as usize];
        ticket.awaiting_answer = false;
        let may_retry = attempt.attempt < self.rules.retries && self.retry_tokens >= RETRY;
        if outcome == Outcome::Completed || !may_retry {
            return Verdict::Final(self.close(now, attempt.ticket, outcome));
        }
        ticket.request.attempt += 1;
        if self.rules.retry_budget.is_some() {
            self.retry_tokens -= RETRY;
        }
        self.plan(now + self.pause_after(attempt), Action::Send(attempt.ticket));
        Verdict::Retrying
    }

    /// The jitter depends on the request and the attempt alone, so all strategies get the same.
    fn pause_after(&self, attempt: &Request) -> Nanos {
        let growth = self.rules.backoff_factor.powi(attempt.attempt.into()).min(HORIZON as f64);
        let longest = self.rules.max_backoff.unwrap_or(HORIZON) as f64;
        let draw =
            self.seed.uniform(Purpose::Backoff, attempt.id << 16 | u64::from(attempt.attempt));
        whole((self.rules.backoff as f64 * growth).min(longest) * (1.0 - self.rules.jitter * draw))
    }

    fn awaits(&self, ticket: u32, id: u64, attempt: u16) -> bool {
        let Ticket { request, awaiting_answer } = &self.tickets[ticket as usize];
        *awaiting_answer && (request.id, request.attempt) == (id, attempt)
    }

    fn send(&mut self, now: Nanos, ticket: u32) -> Request {
        let Ticket { request, awaiting_answer } = &mut self.tickets[ticket as usize];
        *awaiting_answer = true;
        if let Some(timeout) = self.rules.timeout {
            self.deadlines.push_back((now + timeout, ticket, request.id, request.attempt));
        }
        let attempt = Request { arrival: now, ..*request };
        if self.deadlines.len() > 4 * self.tickets.len() + STALE_DEADLINES {
            let mut deadlines = std::mem::take(&mut self.deadlines);
            deadlines.retain(|&(_, ticket, id, attempt)| self.awaits(ticket, id, attempt));
            self.deadlines = deadlines;
        }
        attempt
    }

    fn close(&mut self, now: Nanos, ticket: u32, outcome: Outcome) -> Request {
        let request = self.tickets[ticket as usize].request;
        self.free_tickets.push(ticket);
        self.think(now, Some(request.id));
        if let Some(dependencies) = &mut self.dependencies {
            let completed = outcome == Outcome::Completed;
            for freed in dependencies.resolve(request.id as usize, completed) {
                self.plan(now, if completed { Action::Send(freed) } else { Action::Fail(freed) });
            }
        }
        request
    }

    fn think(&mut self, now: Nanos, previous: Option<u64>) {
        let Some(closed) = &mut self.closed_loop else { return };
        let next = now + whole(closed.think.sample(&mut closed.rng));
        if next < closed.end && closed.left > 0 {
            closed.left -= 1;
            self.plan(next, Action::NewRequest(previous));
        }
    }

    fn plan(&mut self, time: Nanos, action: Action) {
        self.planned += 1;
        self.agenda.push(Reverse((time, self.planned, action)));
    }
}
