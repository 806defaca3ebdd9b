//! Layouts of several pools: what pipelines and job servers have in common.
//!
//! In a single pool the core hands each request to a worker. In these layouts the workers help
//! themselves, from queues that they share. Their loops are written once, as `async` functions of a
//! [`Hand`]: a simulated hand suspends them for virtual time, and a real one blocks. They tell an
//! [`Overseer`] what they do, which keeps the figures and hires and dismisses.

mod feed;
mod meter;
mod observer;
mod overseer;

pub use feed::{Feed, Parcel};
pub use overseer::{Order, Overseer};

pub(crate) use meter::{GroupRecord, Sample};
pub(crate) use observer::{Group, Observer};
pub(crate) use overseer::{Management, Office};

use std::num::NonZeroU32;
use std::sync::Arc;

use crate::job_server::{JobServer, SlotState};
use crate::pipeline::Pipeline;
use crate::recorder::Outcome;
use crate::time::{MICROSECOND, Nanos};

/// A computing worker offers its processor this often. Linux's own slices of some milliseconds
/// would share it in lumps, and keep workers whose wait has ended from finishing. The CPU time of
/// these extra switches counts as work, so that they do not add to it.
pub const TIME_SLICE: Nanos = 250 * MICROSECOND;

/// Falling asleep and being woken takes about as long as this. So a worker whose last wait was
/// shorter than twice this stays awake for this long at the next, offering its processor meanwhile.
pub const BRIEF: Nanos = 30 * MICROSECOND;

/// Whether a worker whose last wait took this long stays awake at first. See [`BRIEF`].
#[inline]
pub fn stays_awake(last_wait: Nanos) -> bool {
    last_wait < 2 * BRIEF
}

/// How a contender's workers are arranged.
#[derive(Debug, Clone, Default)]
pub enum Layout {
    /// One pool behind one queue.
    #[default]
    Pool,
    /// Stages joined by bounded queues.
    Pipeline(Arc<Pipeline>),
    /// A distributor, processes with a ring of slots each, and a rollup.
    JobServer(Arc<JobServer>),
}

/// A worker's number in a layout. That of one that is gone is used again.
pub type Seat = u32;

/// What a worker is there for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Post {
    /// Its stage. The producers, or the distributor, are 0.
    pub group: u32,
    /// Which producer, lane or process of that stage.
    pub index: u32,
}

/// Work to do at one go: computing, then waiting.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Effort {
    /// On one processor.
    pub cpu: Nanos,
    /// After the computing.
    pub io: Nanos,
    /// Bytes held meanwhile.
    pub memory: u64,
}

/// The next of a series that comes over time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next<T> {
    /// Here it is.
    Here(T),
    /// Ask again after this long, or sooner.
    After(std::time::Duration),
    /// There are no more.
    End,
}

/// What a worker needs of its surroundings, simulated or real.
#[allow(async_fn_in_trait, reason = "each worker's future stays on one thread")]
pub trait Hand {
    /// The time since the start of the run.
    fn now(&self) -> Nanos;

    /// Leaves the overseer an event, stamped once the work so far is done.
    fn tell(&self, event: Event);

    /// Has the overseer read the events now, rather than some time soon.
    fn alert(&self);

    /// Does `effort`. A simulated hand only notes it, for [`catch_up`](Self::catch_up).
    fn work(&self, effort: Effort);

    /// Lets the time of the work so far pass.
    async fn catch_up(&self);

    /// This worker's next request of the [`Feed`], once it has arrived.
    fn next_parcel(&self) -> Next<Parcel>;

    /// Waits until this worker's bell has rung since the last return, or for at most `longest`. If
    /// it has to wait at all, it tells the overseer of its `activity`.
    async fn rest(&self, activity: Activity, longest: std::time::Duration, spins: bool);

    /// Rings another worker's bell. It then sees all that this worker has written.
    fn ring(&self, seat: Seat);
}

/// What a worker is doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Activity {
    /// It does not exist.
    #[default]
    Absent,
    /// It has been asked for.
    Starting,
    /// It has something to do, whether or not it has a processor.
    Busy,
    /// It has nothing to do.
    Starved,
    /// It waits for a batch to fill.
    Lingering,
    /// It waits for room downstream.
    Blocked,
}

/// Something that a worker did, or that happened to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are named in the variants' text")]
pub enum Event {
    /// It has started up.
    Ready,
    /// It begins to wait, asleep unless it `spins`.
    Waits { activity: Activity, spins: bool },
    /// It took `messages` from its queue, and holds `memory` until it is [`Freed`](Self::Freed).
    Took { messages: u32, memory: u64 },
    /// It put `messages`, as `items`, on the queue of a `lane` of the next stage.
    Put { lane: u32, messages: u32, items: u32 },
    /// It has passed on all that it took.
    Freed,
    /// The slots of a job server's `process` have now been in `state` this `count` of times.
    Slots { process: u32, state: SlotState, count: u64 },
    /// A job server's distributor now uses another number of processes.
    Resized,
    /// The request `id`, for `addressee`, has its `outcome`. Its first work began at `start`. It
    /// counts as this worker's, or as that of the seat it was `done_by`.
    Ended {
        id: u64,
        arrival: Nanos,
        start: Nanos,
        addressee: u32,
        done_by: Option<NonZeroU32>,
        outcome: Outcome,
    },
    /// It met something that must end the run.
    Fault(Fault),
    /// It is about to exit in good order.
    Leaves,
    /// It is no more, or if it never `existed`, could not be created.
    Gone { existed: bool },
}

/// See [`Event::Fault`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The message with this id fails its checksum.
    Damaged(u64),
    /// Its log cannot be written, for the operating system's error of this number.
    Log(i32),
    /// The host refused the memory of its work.
    NoMemory,
    /// A job server's role returned a fatal error.
    Fatal,
}

/// Runs a worker's loop to its end, on a [`Hand`] that blocks and so never suspends it.
pub fn run_blocking<T>(work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    let context = &mut std::task::Context::from_waker(std::task::Waker::noop());
    loop {
        if let std::task::Poll::Ready(outcome) = work.as_mut().poll(context) {
            return outcome;
        }
    }
}

impl<T> Next<T> {
    /// The same, with `change` applied to what is here.
    #[inline]
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Next<U> {
        match self {
            Self::Here(value) => Next::Here(change(value)),
            Self::After(pause) => Next::After(pause),
            Self::End => Next::End,
        }
    }
}

impl<T> From<Option<T>> for Next<T> {
    fn from(next: Option<T>) -> Self {
        next.map_or(Self::End, Self::Here)
    }
}

impl std::ops::AddAssign for Effort {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        let capped = |sum: u64| sum.min(crate::time::HORIZON);
        (self.cpu, self.io) = (capped(self.cpu + more.cpu), capped(self.io + more.io));
        self.memory = (self.memory + more.memory).min(crate::limits::WORKER_MEMORY);
    }
}
