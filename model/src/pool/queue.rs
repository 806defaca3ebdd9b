//! The requests that wait for a worker, in the order of service.

use super::ring::Ring;
use crate::scenario::Order;
use crate::workload::{Class, Request};

/// One lane for each priority, each in order of arrival. Timeouts and `max_wait` are constant, so
/// whatever expires is at the front of its lane and is found at once. Only a request that was
/// slow to connect can expire behind another, and it then leaves on reaching the front.
#[derive(Debug, Clone)]
pub(super) struct Queue {
    order: Order,
    /// The lane of the highest priority, and the only one unless the order is by priority.
    first: Ring<Request>,
    lower: Vec<Ring<Request>>,
    /// By class: 0 for `first`, else an index into `lower` plus 1.
    ranks: Vec<usize>,
    /// The request last taken from anywhere but the front of `first`.
    taken: Request,
}

impl Queue {
    pub(super) fn new(order: Order, classes: &[Class]) -> Self {
        let priority = |class: &Class| if order == Order::Priority { class.priority } else { 0 };
        let mut priorities: Vec<i64> = classes.iter().map(priority).collect();
        priorities.sort_unstable();
        priorities.dedup();
        let rank = |class| priorities.iter().filter(|&&other| other > priority(class)).count();
        Self {
            order,
            first: Ring::default(),
            lower: vec![Ring::default(); priorities.len() - 1],
            taken: Request::default(),
            ranks: classes.iter().map(rank).collect(),
        }
    }

    /// `known_fifo` is a constant with which the caller spares the check of the order.
    #[inline(always)]
    pub(super) fn push(&mut self, request: &Request, known_fifo: bool) {
        if !known_fifo && self.order == Order::Priority {
            std::hint::cold_path();
            self.lane(self.ranks[usize::from(request.class)]).push_back(request);
        } else {
            self.first.push_back(request);
        }
    }

    #[inline(always)]
    pub(super) fn take_head(&mut self, known_fifo: bool) -> Option<&Request> {
        if known_fifo || self.order == Order::Fifo {
            self.first.pop_front()
        } else {
            self.take_any(0)
        }
    }

    /// Removes the request at `position` in the order of service.
    #[inline(always)]
    pub(super) fn take(&mut self, position: usize) -> Option<Request> {
        if position == 0 { self.take_head(false) } else { self.take_any(position) }.copied()
    }

    #[inline(always)]
    pub(super) fn get(&self, position: usize) -> Option<&Request> {
        if self.order == Order::Fifo { self.first.get(position) } else { self.get_any(position) }
    }

    /// Whether `request` would be served before all that are queued.
    pub(super) fn goes_first(&self, request: &Request) -> bool {
        let ahead = self.ranks[usize::from(request.class)] + 1;
        self.order == Order::Lifo || self.lanes().take(ahead).all(Ring::is_empty)
    }

    /// The request that has waited longest.
    pub(super) fn oldest(&self) -> Option<&Request> {
        self.lanes().filter_map(|lane| lane.get(0)).min_by_key(|request| request.arrival)
    }

    /// Removes an attempt, if it is here.
    pub(super) fn remove(&mut self, attempt: &Request) -> Option<Request> {
        let lane = self.lane(self.ranks[usize::from(attempt.class)]);
        lane.remove_first(|queued| queued.is_attempt(attempt))
    }

    #[inline(never)]
    fn get_any(&self, position: usize) -> Option<&Request> {
        let (rank, index) = self.locate(position)?;
        self.lanes().nth(rank)?.get(index)
    }

    #[inline(never)]
    fn take_any(&mut self, position: usize) -> Option<&Request> {
        let (rank, index) = self.locate(position)?;
        self.taken = self.lane(rank).remove(index)?;
        Some(&self.taken)
    }

    /// The lane of a position in the order of service, and the index in that lane.
    fn locate(&self, mut position: usize) -> Option<(usize, usize)> {
        if self.order == Order::Lifo {
            return Some((0, self.first.len().checked_sub(position + 1)?));
        }
        for (rank, lane) in self.lanes().enumerate() {
            if position < lane.len() {
                return Some((rank, position));
            }
            position -= lane.len();
        }
        None
    }

    fn lanes(&self) -> impl Iterator<Item = &Ring<Request>> {
        std::iter::once(&self.first).chain(&self.lower)
    }

    fn lane(&mut self, rank: usize) -> &mut Ring<Request> {
        match rank {
            0 => &mut self.first,
            _ => &mut self.lower[rank - 1],
        }
    }
}
