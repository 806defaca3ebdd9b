//! The pool as a strategy sees it.

use super::gauge::Gauge;
use super::queue::Queue;
use super::ring::Ring;
use crate::core::Driver;
use crate::time::Nanos;
use crate::workload::Request;

/// A worker's slot in the pool. The slot of one that has exited is used again, so drivers can
/// keep their own state in arrays no longer than the most workers there have been at once.
pub type WorkerId = u32;

/// The workers and the queue.
#[derive(Debug, Clone)]
pub struct PoolState {
    pub(super) slots: Vec<Worker>,
    /// The longest idle first.
    pub(super) idle: Ring<WorkerId>,
    /// The starting workers that are bound to no request, the oldest first.
    pub(super) unbound: Ring<WorkerId>,
    pub(super) queue: Queue,
    pub(crate) levels: Levels,
    pub(super) kept_alive: u32,
    pub(crate) connecting: u32,
}

/// One worker.
#[derive(Debug, Clone, Copy, Default)]
pub struct Worker {
    /// Its request while it is [`Stage::Bound`] or [`Stage::Busy`].
    pub(crate) request: Request,
    pub(crate) since: Nanos,
    pub(crate) serial: u64,
    /// The requests, or with keep-alive the connections, that it may still serve before it is recycled.
    pub(super) allowance: u64,
    pub(crate) stage: Stage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Stage {
    #[default]
    Gone,
    Starting,
    /// Starting, for a request of its own.
    Bound,
    Idle,
    Busy,
    /// Waiting for the next request of its connection. It still knows the last.
    KeptAlive,
}

/// The counts that are averaged over time. Idle workers are the rest of `workers`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Levels {
    pub workers: Gauge,
    pub starting: Gauge,
    pub busy: Gauge,
    pub queued: Gauge,
    /// Bytes held by the requests being served.
    pub held: Gauge,
}

impl PoolState {
    /// All workers: starting, idle and busy.
    #[inline(always)]
    pub fn workers(&self) -> u32 {
        self.levels.workers.level() as u32
    }

    /// Workers that have been asked for and are not ready yet.
    #[inline(always)]
    pub fn starting(&self) -> u32 {
        self.levels.starting.level() as u32
    }

    /// Workers that are ready and have no request.
    #[inline(always)]
    pub fn idle(&self) -> u32 {
        self.idle.len() as u32
    }

    /// Workers that are serving a request, or are [`kept_alive`](Self::kept_alive).
    #[inline(always)]
    pub fn busy(&self) -> u32 {
        self.levels.busy.level() as u32
    }

    /// Busy workers that only wait for the next request of a keep-alive connection.
    #[inline(always)]
    pub fn kept_alive(&self) -> u32 {
        self.kept_alive
    }

    /// Workers that are serving a request.
    #[inline(always)]
    pub fn serving(&self) -> u32 {
        self.busy() - self.kept_alive
    }

    /// Requests that wait outside the queue: for room in a TCP listen queue, or for an earlier
    /// request on their connection.
    #[inline(always)]
    pub fn connecting(&self) -> u32 {
        self.connecting
    }

    /// Starting workers that are bound to a request.
    #[inline(always)]
    pub fn bound(&self) -> u32 {
        self.starting() - self.unbound.len() as u32
    }

    /// Workers that have no request: the idle, and the starting that are not bound.
    #[inline(always)]
    pub fn unclaimed(&self) -> u32 {
        (self.idle.len() + self.unbound.len()) as u32
    }

    /// Requests in the queue. Those bound to a starting worker are not among them.
    #[inline(always)]
    pub fn queued(&self) -> usize {
        self.levels.queued.level() as usize
    }

    /// Requests in the pool: connecting, queued, bound or being served.
    pub fn requests(&self) -> u64 {
        self.queued() as u64 + u64::from(self.connecting + self.bound() + self.serving())
    }

    /// The request at a position in the order of service. The head is at 0.
    #[inline]
    pub fn queued_at(&self, position: usize) -> Option<&Request> {
        self.queue.get(position)
    }

    /// Whether `request`, if it were queued, would be the head.
    pub fn goes_first(&self, request: &Request) -> bool {
        self.queue.goes_first(request)
    }

    /// The idle workers, the longest idle first.
    pub fn idle_workers(&self) -> impl DoubleEndedIterator<Item = (WorkerId, &Worker)> {
        self.idle.iter().map(|&id| (id, &self.slots[id as usize]))
    }

    #[inline(always)]
    pub(crate) fn worker(&self, id: WorkerId) -> &Worker {
        &self.slots[id as usize]
    }
}

impl Worker {
    /// When it began to do what it does now: start, idle or serve.
    pub fn since(&self) -> Nanos {
        self.since
    }

    pub(crate) fn is_kept_alive(&self) -> bool {
        self.stage == Stage::KeptAlive
    }

    /// Starts on `request`.
    #[inline(always)]
    pub(super) fn serve(
        &mut self,
        now: Nanos,
        id: WorkerId,
        request: &Request,
        driver: &mut impl Driver,
    ) {
        self.since = driver.start(now, id, request);
        (self.request, self.stage) = (*request, Stage::Busy);
    }

    /// Counts a request served, and says whether that was its last.
    #[inline]
    pub(super) fn wear(&mut self) -> bool {
        self.allowance -= 1;
        self.allowance == 0
    }

    /// Its number in order of creation, from 0.
    pub fn serial(&self) -> u64 {
        self.serial
    }
}
