//! A bounded queue as a monitor: who may put and take, who waits, and who is woken.
//!
//! These are the rules only. The lock and the two condition variables are the [`Floor`]'s.

use std::collections::VecDeque;

use super::{Message, QueuePlan};
use crate::layout::{Activity, Event, Hand};
use crate::time::{NEVER, Nanos};

/// A pipeline's queues, as one worker reaches them.
#[allow(async_fn_in_trait, reason = "each worker's future stays on one thread")]
pub trait Floor {
    /// Where a queue's messages are kept.
    type Shelf: Shelf;

    /// The rest of its surroundings.
    fn hand(&self) -> &impl Hand;

    /// Calls `visit` under the lock of queue `lane` and does what its [`Step`] says, again and
    /// again until one has no wait.
    async fn transact(&self, lane: u32, visit: impl FnMut(&mut Ledger, &mut Self::Shelf) -> Step);

    /// Writes a line for each message to the log of this worker's lane.
    fn log(&self, messages: &[Message]);
}

/// Messages, first in and first out, with room for [`QueuePlan::most_messages`].
pub trait Shelf {
    /// Adds one at the back.
    fn push(&mut self, message: &Message);
    /// The one at the front, which is there.
    fn first(&self) -> &Message;
    /// Removes that one.
    fn pop(&mut self);
}

impl Shelf for VecDeque<Message> {
    #[inline]
    fn push(&mut self, message: &Message) {
        self.push_back(*message);
    }

    #[inline]
    fn first(&self) -> &Message {
        &self[0]
    }

    #[inline]
    fn pop(&mut self) {
        self.pop_front();
    }
}

/// What to do after a visit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Step {
    /// Wake this many of those who wait on a side.
    pub wake: Option<(Side, u32)>,
    /// The same, for the other side.
    pub also_wake: Option<(Side, u32)>,
    /// Whether to [`alert`](Hand::alert) the overseer, once the lock is released.
    pub alerts: bool,
    /// Release the lock and wait on a side, at most until a time.
    pub wait: Option<(Side, Nanos)>,
}

/// One of a queue's condition variables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// For those who wait for messages.
    Takers,
    /// For those who wait for room.
    Putters,
}

/// A queue's counts. It holds no pointer, and all zeros is an empty queue.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ledger {
    messages: u32,
    items: u32,
    /// By [`Side`]: those who wait, and how many of them are sure to return with no further wake-up.
    waiting: [u32; 2],
    woken: [u32; 2],
    /// Takers that wait with a deadline.
    lingering: u32,
    /// In a managed queue: turns granted and not taken, their items, and workers that are to leave.
    turns: u32,
    granted: u32,
    dismissals: u32,
    is_closed: bool,
}

/// The queue of one lane.
#[derive(Debug, Clone, Copy)]
pub struct Queue {
    /// Its number among those of all stages.
    pub lane: u32,
    /// Its rules.
    pub plan: QueuePlan,
}

impl Queue {
    /// Puts whole items, in order. Returns how many messages that was: all, unless the rest found
    /// the queue full and are to be dropped. `None` if the queue is closed.
    pub async fn put(&self, floor: &impl Floor, messages: &[Message]) -> Option<usize> {
        let (mut done, mut has_waited, mut is_closed) = (0, false, false);
        let visit = |ledger: &mut Ledger, shelf: &mut _| {
            if has_waited {
                ledger.come_back(Side::Putters);
            }
            is_closed = ledger.is_closed;
            let mut step = Step::default();
            let (before, items_before) = (done, ledger.items);
            let queued_at = if self.plan.linger > 0 { floor.hand().now() } else { 0 };
            for item in messages[done..].split_inclusive(|message| message.parcel.is_last) {
                if is_closed || !self.fits(ledger, item.len() as u32) {
                    break;
                }
                item.iter()
                    .for_each(|message| Shelf::push(shelf, &Message { queued_at, ..*message }));
                ledger.messages += item.len() as u32;
                ledger.items += 1;
                done += item.len();
            }
            if done > before {
                let (messages, items) = ((done - before) as u32, ledger.items - items_before);
                floor.hand().tell(Event::Put { lane: self.lane, messages, items });
                if self.plan.is_managed {
                    step.alerts = true;
                } else {
                    step.wake = self.rouse(ledger, Side::Takers, self.takers_wanted(ledger));
                }
                if !self.plan.broadcasts {
                    step.also_wake = self.offer_room(ledger);
                }
            }
            if done < messages.len() && !self.plan.drops && !is_closed {
                has_waited = true;
                step.wait = Some(ledger.wait(floor, Activity::Blocked, NEVER));
            }
            step
        };
        floor.transact(self.lane, visit).await;
        (!is_closed).then_some(done)
    }

    /// Fills `taken` with the messages of one turn, and tells the overseer that they hold `memory`.
    /// Leaves it empty if the queue is closed or this worker is dismissed.
    pub async fn take(
        &self,
        floor: &impl Floor,
        taken: &mut Vec<Message>,
        memory: impl Fn(&[Message]) -> u64,
    ) {
        taken.clear();
        let mut waited = None;
        let visit = |ledger: &mut Ledger, shelf: &mut _| {
            if let Some(activity) = waited {
                ledger.come_back(Side::Takers);
                ledger.lingering -= u32::from(activity == Activity::Lingering);
            }
            let mut wait = |ledger: &mut Ledger, activity, deadline| {
                waited = Some(activity);
                Step { wait: Some(ledger.wait(floor, activity, deadline)), ..Step::default() }
            };
            let items = if ledger.is_closed {
                return Step::default();
            } else if ledger.turns > 0 {
                ledger.turns -= 1;
                let items = self.plan.take.min(ledger.granted - ledger.turns);
                ledger.granted -= items;
                items
            } else if ledger.dismissals > 0 {
                ledger.dismissals -= 1;
                return Step::default();
            } else if self.plan.is_managed || ledger.items == 0 {
                return wait(ledger, Activity::Starved, NEVER);
            } else if self.is_worth_lingering(ledger)
                && let deadline = Shelf::first(shelf).queued_at + self.plan.linger
                && floor.hand().now() < deadline
            {
                return wait(ledger, Activity::Lingering, deadline);
            } else {
                self.plan.take.min(ledger.items)
            };
            let last_item = ledger.items - items;
            while ledger.items > last_item {
                let message = *Shelf::first(shelf);
                Shelf::pop(shelf);
                ledger.items -= u32::from(message.parcel.is_last);
                taken.push(message);
            }
            ledger.messages -= taken.len() as u32;
            floor.hand().tell(Event::Took { messages: taken.len() as u32, memory: memory(taken) });
            // What is left may have lost the worker that was woken for it, or that lingered for it.
            let takers = if self.plan.is_managed { 0 } else { self.takers_wanted(ledger) };
            Step {
                wake: self.offer_room(ledger),
                also_wake: self.rouse(ledger, Side::Takers, takers),
                ..Step::default()
            }
        };
        floor.transact(self.lane, visit).await;
    }

    /// Carries out an [`Order::Grant`](crate::layout::Order::Grant).
    pub fn grant(&self, ledger: &mut Ledger, items: u32) -> Step {
        ledger.turns += u32::from(items > 0);
        ledger.dismissals += u32::from(items == 0);
        ledger.granted += items;
        let wanted = ledger.turns + ledger.dismissals;
        Step { wake: self.rouse(ledger, Side::Takers, wanted), ..Step::default() }
    }

    /// Ends all waiting, now and later. What is queued stays there.
    pub fn close(ledger: &mut Ledger) -> Step {
        ledger.is_closed = true;
        let all = |side: Side| Some((side, ledger.waiting[side as usize]));
        Step { wake: all(Side::Takers), also_wake: all(Side::Putters), ..Step::default() }
    }

    #[inline]
    fn used(&self, ledger: &Ledger) -> u32 {
        if self.plan.counts_items { ledger.items } else { ledger.messages }
    }

    /// A batch that is larger than the whole queue fits an empty one.
    #[inline]
    fn fits(&self, ledger: &Ledger, messages: u32) -> bool {
        let needed = if self.plan.counts_items { 1 } else { messages };
        ledger.items == 0 || self.used(ledger) + needed <= self.plan.capacity
    }

    #[inline]
    fn is_worth_lingering(&self, ledger: &Ledger) -> bool {
        self.plan.linger > 0
            && ledger.items < self.plan.take
            && self.fits(ledger, self.plan.item_size)
    }

    /// One for each turn's worth, but for a part of a turn that someone already lingers over.
    #[inline]
    fn takers_wanted(&self, ledger: &Ledger) -> u32 {
        let is_watched = ledger.lingering > 0 && self.is_worth_lingering(ledger);
        if is_watched { 0 } else { ledger.items.div_ceil(self.plan.take) }
    }

    /// One putter may fill all the room, so a signal wakes one, which wakes the next if it does not.
    #[inline]
    fn offer_room(&self, ledger: &mut Ledger) -> Option<(Side, u32)> {
        self.rouse(ledger, Side::Putters, (self.used(ledger) < self.plan.capacity).into())
    }

    /// Wakes enough of `side` for `wanted` to be on their way, or all if the queue broadcasts.
    #[inline]
    fn rouse(&self, ledger: &mut Ledger, side: Side, wanted: u32) -> Option<(Side, u32)> {
        let (waiting, woken) = (ledger.waiting[side as usize], &mut ledger.woken[side as usize]);
        let wanted = if self.plan.broadcasts && wanted > 0 { waiting } else { wanted.min(waiting) };
        let more = wanted.checked_sub(*woken).filter(|&more| more > 0)?;
        *woken += more;
        Some((side, more))
    }
}

impl Ledger {
    /// Whether one worker is all that waits on `side`. Only such a one may wait awake, since every
    /// one that did would come for each signal.
    #[inline]
    pub fn has_sole_waiter(&self, side: Side) -> bool {
        self.waiting[side as usize] == 1
    }

    #[inline]
    fn wait(&mut self, floor: &impl Floor, activity: Activity, deadline: Nanos) -> (Side, Nanos) {
        let side = if activity == Activity::Blocked { Side::Putters } else { Side::Takers };
        self.waiting[side as usize] += 1;
        self.lingering += u32::from(activity == Activity::Lingering);
        floor.hand().tell(Event::Waits { activity, spins: false });
        (side, deadline)
    }

    /// One who returns unwoken makes `woken` too low, which costs a wake-up and never loses one.
    #[inline]
    fn come_back(&mut self, side: Side) {
        self.waiting[side as usize] -= 1;
        self.woken[side as usize] = self.woken[side as usize].saturating_sub(1);
    }
}
