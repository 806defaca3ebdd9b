//! A real worker's surroundings.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::fence;
use std::time::Duration;

use poolsim_model::layout::{
    Activity, Effort, Event, Fault, Hand, Next, Parcel, Seat, stays_awake,
};
use poolsim_model::time::{MILLISECOND, NEVER, Nanos};
use poolsim_model::workload::Request;

use super::channel::Channel;
use super::{Annex, Brief, Duty};
use crate::board::{Board, Report, linger, signal};
use crate::clock;
use crate::worker::Worker;

/// Reading a processor clock is a system call, so a worker's is read no more often than this.
const CPU_COUNT_PAUSE: Nanos = 2 * MILLISECOND;

pub(crate) struct RealHand<'a> {
    pub annex: Annex<'a>,
    pub seat: Seat,
    board: &'a Board,
    worker: RefCell<Worker<'a>>,
    journal: Channel<'a, (Nanos, Event)>,
    inbox: Option<Channel<'a, Parcel>>,
    /// Whether figures are kept. Otherwise it tells only what the overseer must act on.
    is_observed: bool,
    /// Its processor clock when last counted, and when that was.
    counted: Cell<(Nanos, Nanos)>,
    /// No later than the present, from the start of the run.
    last_seen: Cell<Option<Nanos>>,
    /// How long its last wait took.
    pub last_wait: Cell<Nanos>,
}

impl<'a> RealHand<'a> {
    pub fn new(worker: Worker<'a>, brief: &'a Brief) -> Self {
        let (board, seat) = (worker.board, worker.slot);
        let annex = Annex::new(board, brief);
        // SAFETY: a seat has one worker at a time, which has one hand. It pushes to its journal and
        // pops from its inbox.
        let (journal, inbox) = unsafe { (annex.journal(seat), annex.inbox(seat)) };
        Self {
            annex,
            seat,
            board,
            worker: RefCell::new(worker),
            journal,
            inbox,
            is_observed: !matches!(brief.duty, Duty::Own(_)),
            counted: Cell::new((clock::thread_cpu(), 0)),
            last_seen: Cell::new(None),
            last_wait: Cell::new(NEVER),
        }
    }

    /// The overseer takes the initial workers to be ready, and time 0 waits until they are.
    pub fn report_ready(&self) {
        if !self.board.mailbox(self.seat).post().1 {
            self.tell(Event::Ready);
        }
        self.worker.borrow().report(Report::Ready, clock::now());
    }

    /// Adds the processor time used since the last call to the board's total.
    pub fn count_cpu(&self) {
        let used = clock::thread_cpu();
        let (before, _) = self.counted.replace((used, clock::now()));
        self.board.layout_cpu_time.fetch_add(used - before, Relaxed);
    }

    /// The time of the run when it last read the clock.
    #[inline]
    pub fn last_seen(&self) -> Nanos {
        self.last_seen.get().unwrap_or(0)
    }

    /// A time of the run on the monotonic clock.
    #[inline]
    pub fn on_clock(&self, time: Nanos) -> Nanos {
        self.board.epoch().saturating_add(time)
    }

    #[inline]
    fn read_clock(&self) -> Nanos {
        let now = clock::now();
        if now - self.counted.get().1 > CPU_COUNT_PAUSE {
            self.count_cpu();
        }
        self.last_seen.set(now.checked_sub(self.board.epoch()));
        now
    }

    fn is_dismissed(&self) -> bool {
        self.board.signals(self.seat) & signal::EXIT != 0
    }

    #[cold]
    fn push_when_there_is_room(&self, entry: (Nanos, Event)) {
        while !self.journal.push(entry) && !self.is_dismissed() {
            self.alert();
            std::thread::sleep(Duration::from_micros(50));
        }
    }
}

impl Hand for RealHand<'_> {
    #[inline]
    fn now(&self) -> Nanos {
        self.read_clock();
        self.last_seen()
    }

    #[inline]
    fn tell(&self, event: Event) {
        if !self.is_observed
            && !matches!(event, Event::Ready | Event::Resized | Event::Fault(_) | Event::Leaves)
        {
            return;
        }
        let entry = (self.now(), event);
        if !self.journal.push(entry) {
            self.push_when_there_is_room(entry);
        }
        if self.journal.is_milestone(self.journal.pushed()) {
            self.alert();
        }
    }

    #[inline]
    fn alert(&self) {
        self.board.bell().ring();
    }

    #[inline]
    fn work(&self, effort: Effort) {
        if effort != Effort::default() {
            let mut request = Request::default();
            (request.cpu, request.io, request.memory) = (effort.cpu, effort.io, effort.memory);
            if self.worker.borrow_mut().exert(&request).is_err() {
                self.tell(Event::Fault(Fault::NoMemory));
                self.alert();
            }
        }
    }

    #[inline]
    async fn catch_up(&self) {}

    #[inline]
    fn next_parcel(&self) -> Next<Parcel> {
        let Some(inbox) = self.inbox.as_ref().filter(|_| !self.is_dismissed()) else {
            return Next::End;
        };
        let mut first = inbox.peek();
        if first.is_none() {
            fence(SeqCst);
            let is_fed = self.board.is_fed.load(Acquire) != 0;
            first = inbox.peek();
            if first.is_none() && is_fed {
                return Next::End;
            }
        }
        let Some(first) = first else { return Next::After(Duration::MAX) };
        if self.last_seen.get() < Some(first.arrival) {
            let now = self.read_clock();
            if let Some(pause @ 1..) = self.on_clock(first.arrival).checked_sub(now) {
                return Next::After(Duration::from_nanos(pause));
            }
        }
        inbox.pop_if(|_| true);
        if inbox.is_milestone(inbox.popped()) {
            self.alert();
        }
        Next::Here(first)
    }

    async fn rest(&self, activity: Activity, longest: Duration, spins: bool) {
        let bell = self.annex.bell(self.seat);
        if bell.is_rung() {
            return bell.reset();
        }
        let longest = Nanos::try_from(longest.as_nanos()).ok().filter(|&nanos| nanos < NEVER / 4);
        let began = clock::now();
        let deadline = longest.map_or(NEVER, |longest| began + longest);
        self.tell(Event::Waits { activity, spins });
        if !spins {
            if longest.is_none() && stays_awake(self.last_wait.get()) {
                linger(1, || bell.is_rung());
            }
            bell.wait(deadline);
            return self.last_wait.set(clock::now() - began);
        }
        // It offers its processor now and then. With more spinners than processors, the others
        // would otherwise wait whole time slices for one.
        let is_rung = |_| {
            std::hint::spin_loop();
            bell.is_rung()
        };
        while !(0..50).any(is_rung) && self.read_clock() < deadline {
            std::thread::yield_now();
        }
        bell.reset();
    }

    #[inline]
    fn ring(&self, seat: Seat) {
        self.annex.bell(seat).ring();
    }
}
