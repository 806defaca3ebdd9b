//! A pipeline's real queues: each is a lock, two condition variables and a ring, in shared memory.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;

use poolsim_model::layout::{Event, Fault, Hand, Post, stays_awake};
use poolsim_model::pipeline::{Floor, Ledger, Message, Plan, Shelf, Step};
use poolsim_model::time::{NEVER, Nanos};

use super::RealHand;
use crate::board::{Board, linger};
use crate::sync::Monitor;

/// A view of one queue.
#[derive(Clone, Copy)]
pub(crate) struct Lane<'a> {
    board: &'a Board,
    head: &'a Head,
    messages: NonNull<Message>,
    room: u32,
}

/// All zeros is an empty queue. With its lock it fits one cache line, and its ring follows.
#[repr(C, align(64))]
struct Head {
    lock: AtomicU32,
    conditions: [AtomicU32; 2],
    guarded: UnsafeCell<(Ledger, Span)>,
}

/// Where the first message is, and how many there are.
#[derive(Clone, Copy)]
struct Span {
    first: u32,
    length: u32,
}

/// A queue's messages, while its lock is held.
pub(crate) struct Ring {
    span: Span,
    messages: NonNull<Message>,
    room: u32,
}

pub(super) struct RealFloor<'h, 'a> {
    hand: &'h RealHand<'a>,
    /// Its own lane and the first of the next stage, which saves working out their places.
    near: Vec<(u32, Lane<'a>)>,
    log: Option<RefCell<(io::Result<File>, Vec<u8>)>>,
}

impl<'a> Lane<'a> {
    pub fn bytes(room: u64) -> usize {
        (size_of::<Head>() + room as usize * size_of::<Message>())
            .next_multiple_of(align_of::<Head>())
    }

    /// The bytes of all lanes before this one.
    pub fn offset(plan: &Plan, lane: u32) -> usize {
        let of_stage = |stage: &poolsim_model::pipeline::StagePlan| {
            let before = lane.saturating_sub(stage.first_lane).min(stage.lanes);
            before as usize * Self::bytes(stage.queue.most_messages())
        };
        plan.stages.iter().map(of_stage).sum()
    }

    /// # Safety
    /// `place` is within `board`, is aligned to a cache line, has [`Self::bytes`] that started as
    /// zeros, and is used only as a lane of this `room`, by the same program.
    pub unsafe fn new(board: &'a Board, place: NonNull<u8>, room: u64) -> Self {
        // SAFETY: the caller's promise. What is not atomic in a `Head` is in a cell.
        let (head, messages) =
            unsafe { (place.cast().as_ref(), place.add(size_of::<Head>()).cast()) };
        Self { board, head, messages, room: room.min(u32::MAX.into()) as u32 }
    }

    /// A change by the supervisor, which has no wait. Says whether the lock was had by `patience`.
    pub fn change(&self, patience: Nanos, change: impl Fn(&mut Ledger) -> Step) -> bool {
        self.transact(patience, |ledger, _| change(ledger), || false)
    }

    /// See [`Monitor::transact`]. The deadlines of steps are on the monotonic clock.
    #[inline]
    fn transact(
        &self,
        patience: Nanos,
        mut visit: impl FnMut(&mut Ledger, &mut Ring) -> Step,
        stays_awake: impl Fn() -> bool,
    ) -> bool {
        let Self { board, head, messages, room } = *self;
        let monitor = Monitor {
            lock: board.word(&head.lock),
            conditions: head.conditions.each_ref().map(|word| board.word(word)),
        };
        let is_alone = Cell::new(false);
        let locked = || {
            // SAFETY: the monitor calls this under the lock, which guards the cell and the ring.
            let (ledger, span) = unsafe { &mut *head.guarded.get() };
            let mut ring = Ring { span: *span, messages, room };
            let step = visit(ledger, &mut ring);
            *span = ring.span;
            is_alone.set(step.wait.is_some_and(|(side, _)| ledger.has_sole_waiter(side)));
            step
        };
        let before_sleep = |is_woken: &dyn Fn() -> bool| {
            if is_alone.get() && stays_awake() {
                linger(1, is_woken);
            }
        };
        monitor.transact(patience, locked, || board.bell().ring(), before_sleep)
    }
}

impl Shelf for Ring {
    #[inline]
    fn push(&mut self, message: &Message) {
        let Span { first, length } = self.span;
        assert!(length < self.room);
        let place = length.checked_sub(self.room - first).unwrap_or_else(|| first + length);
        // SAFETY: the place is below `room`, and the lock is held.
        unsafe { self.messages.add(place as usize).write(*message) };
        self.span.length += 1;
    }

    #[inline]
    fn first(&self) -> &Message {
        assert!(self.span.length > 0);
        // SAFETY: a message was written there and has not been popped, and the lock is held.
        unsafe { self.messages.add(self.span.first as usize).as_ref() }
    }

    /// An empty ring starts again from its front, so that a large one touches few pages.
    #[inline]
    fn pop(&mut self) {
        let Span { first, length } = &mut self.span;
        *length = length.saturating_sub(1);
        *first = if *length == 0 || *first + 1 == self.room { 0 } else { *first + 1 };
    }
}

impl<'h, 'a> RealFloor<'h, 'a> {
    pub fn new(hand: &'h RealHand<'a>, plan: &Plan, post: Post, logs: Option<&Path>) -> Self {
        let stage = plan.stage(post);
        let own = stage.map(|stage| stage.first_lane + post.index);
        let next = plan.stages.get(post.group as usize).map(|next| next.first_lane);
        let open = || match logs {
            None => tempfile::tempfile(),
            Some(folder) => {
                let name = format!("stage-{}-lane-{}.log", post.group, post.index);
                File::options().create(true).append(true).open(folder.join(name))
            }
        };
        Self {
            hand,
            near: own.into_iter().chain(next).map(|lane| (lane, hand.annex.lane(lane))).collect(),
            log: stage.filter(|stage| stage.logs).map(|_| RefCell::new((open(), Vec::new()))),
        }
    }
}

impl Floor for RealFloor<'_, '_> {
    type Shelf = Ring;

    #[inline]
    fn hand(&self) -> &impl Hand {
        self.hand
    }

    #[inline]
    async fn transact(&self, number: u32, mut visit: impl FnMut(&mut Ledger, &mut Ring) -> Step) {
        let near = self.near.iter().find(|(near, _)| *near == number);
        let lane = near.map_or_else(|| self.hand.annex.lane(number), |&(_, lane)| lane);
        let mut began_waiting = None;
        let timed_visit = |ledger: &mut Ledger, ring: &mut Ring| {
            let step = visit(ledger, ring);
            // Each visit tells an event, and so has just read the clock.
            match (step.wait, began_waiting) {
                (Some(_), None) => began_waiting = Some(self.hand.last_seen()),
                (None, Some(began)) => self.hand.last_wait.set(self.hand.last_seen() - began),
                _ => {}
            }
            Step { wait: step.wait.map(|(side, until)| (side, self.hand.on_clock(until))), ..step }
        };
        lane.transact(NEVER, timed_visit, || stays_awake(self.hand.last_wait.get()));
    }

    /// One write for each turn, so that lines stay whole and none is left in a buffer.
    fn log(&self, messages: &[Message]) {
        let Some(log) = &self.log else { return };
        let (file, lines) = &mut *log.borrow_mut();
        lines.clear();
        for Message { parcel, checksum, .. } in messages {
            _ = writeln!(lines, "{} {} {checksum:016x}", parcel.id, parcel.addressee);
        }
        let code = |error: &io::Error| error.raw_os_error().unwrap_or(libc::EIO);
        let written = file.as_mut().map_err(|error| code(error));
        if let Err(code) =
            written.and_then(|file| file.write_all(lines).map_err(|error| code(&error)))
        {
            self.hand.tell(Event::Fault(Fault::Log(code)));
            self.hand.alert();
        }
    }
}
