//! The loops of a pipeline's producers and workers, simulated and real alike.

use super::{Floor, Message, Packing, Plan, Queue, StagePlan};
use crate::layout::{Activity, Effort, Event, Fault, Hand, Next, Post};
use crate::random::{Purpose, Seed};
use crate::recorder::Outcome;
use crate::time::{NEVER, whole};
use crate::workload::Distribution;

/// Does the work of `post` until there is no more for it.
pub async fn perform(floor: &impl Floor, plan: &Plan, post: Post, seed: Seed) {
    let next = plan.stages.get(post.group as usize);
    match plan.stage(post) {
        None => produce(floor, &plan.stages[0], plan.producers.put).await,
        Some(stage) => Worker { stage, next, post, seed }.serve(floor).await,
    }
    floor.hand().tell(Event::Leaves);
}

async fn produce(floor: &impl Floor, first: &StagePlan, most: u32) {
    let mut due = Vec::new();
    loop {
        let next = floor.hand().next_parcel();
        let has_more = matches!(next, Next::Here(_));
        if due.len() == most as usize || !(has_more || due.is_empty()) {
            if pass_on(floor, first, &due, most, has_more).await.is_none() {
                return;
            }
            due.clear();
            if !has_more {
                // Time has passed, so it looks again.
                continue;
            }
        }
        match next {
            Next::Here(parcel) => due.push(Message::sealed(parcel)),
            Next::After(pause) => floor.hand().rest(Activity::Starved, pause, false).await,
            Next::End => return,
        }
    }
}

struct Worker<'a> {
    stage: &'a StagePlan,
    next: Option<&'a StagePlan>,
    post: Post,
    seed: Seed,
}

impl Worker<'_> {
    async fn serve(&self, floor: &impl Floor) {
        let stage = self.stage;
        let queue = Queue { lane: stage.first_lane + self.post.index, plan: stage.queue };
        let holds_memory = stage.message_work[2].mean() + stage.batch_work[2].mean() > 0.0;
        let mut taken = Vec::new();
        loop {
            let memory = |all: &[Message]| if holds_memory { self.effort(all).memory } else { 0 };
            queue.take(floor, &mut taken, memory).await;
            if taken.is_empty() {
                return;
            }
            if self.post.group == 1 {
                let start = floor.hand().now();
                taken.iter_mut().for_each(|message| message.start = start);
            }
            floor.hand().work(self.effort(&taken));
            if stage.logs {
                floor.log(&taken);
            }
            floor.hand().catch_up().await;
            if stage.packing != Packing::Keep {
                let last = taken.len() - 1;
                for (place, message) in taken.iter_mut().enumerate() {
                    message.parcel.is_last = stage.packing == Packing::Unpack || place == last;
                }
            }
            match self.next {
                Some(next) if pass_on(floor, next, &taken, stage.put, false).await.is_none() => {
                    return;
                }
                Some(_) => {}
                None => taken.iter().for_each(|message| end(floor, message, Outcome::Completed)),
            }
            if stage.queue.is_managed || holds_memory {
                floor.hand().tell(Event::Freed);
            }
            if stage.queue.is_managed {
                floor.hand().alert();
            }
        }
    }

    /// The work of a turn. A batch's own is drawn for its last message.
    #[inline]
    fn effort(&self, taken: &[Message]) -> Effort {
        let stage = self.stage;
        let mut effort = Effort { io: stage.overhead, ..Effort::default() };
        for (message, place) in taken.iter().zip(1..) {
            effort += match self.post.group {
                1 => message.parcel.effort,
                _ => self.draw(&stage.message_work, 0, message),
            };
            if place == taken.len() || (stage.queue.item_size > 1 && message.parcel.is_last) {
                effort += self.draw(&stage.batch_work, 3, message);
            }
        }
        effort
    }

    /// Each draw depends on the stage, the quantity and the message alone.
    #[inline]
    fn draw(&self, work: &[Distribution; 3], first_quantity: u64, message: &Message) -> Effort {
        let draw = |part: usize| {
            let quantity = u64::from(self.post.group) * 6 + first_quantity + part as u64;
            let key = quantity << 48 | message.parcel.id;
            whole(work[part].sample_for(self.seed, Purpose::StageWork, key))
        };
        Effort { cpu: draw(0), io: draw(1), memory: draw(2) }
    }
}

/// Puts whole items on the lanes of their addressees, at most `most` in one operation. `None` if
/// the pipeline has closed.
async fn pass_on(
    floor: &impl Floor,
    to: &StagePlan,
    mut messages: &[Message],
    most: u32,
    has_more: bool,
) -> Option<()> {
    let lane_of = |message: &Message| match to.lanes {
        1 => 0,
        lanes => message.parcel.addressee % lanes,
    };
    while let Some(lane) = messages.first().map(lane_of) {
        let items = messages.split_inclusive(|message| message.parcel.is_last).take(most as usize);
        let length = items.take_while(|item| lane_of(&item[0]) == lane).map(<[_]>::len).sum();
        let (these, rest) = messages.split_at(length);
        let has_more = rest.first().map_or(has_more, |next| lane_of(next) == lane);
        let queue = Queue { lane: to.first_lane + lane, plan: to.queue };
        let put = queue.put(floor, these, has_more).await?;
        these[put..].iter().for_each(|dropped| end(floor, dropped, Outcome::Rejected));
        messages = rest;
    }
    Some(())
}

#[inline]
fn end(floor: &impl Floor, message: &Message, outcome: Outcome) {
    let parcel = &message.parcel;
    if !message.is_intact() {
        floor.hand().tell(Event::Fault(Fault::Damaged(parcel.id)));
        return floor.hand().alert();
    }
    let start = if message.start == NEVER { parcel.arrival } else { message.start };
    let (id, arrival, addressee) = (parcel.id, parcel.arrival, parcel.addressee);
    floor.hand().tell(Event::Ended { id, arrival, start, addressee, done_by: None, outcome });
}
