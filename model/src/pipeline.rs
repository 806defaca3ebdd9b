//! Pipelines: stages joined by bounded queues. `docs/pipelines.md` is the reference.

mod message;
mod queue;
mod staffing;
mod worker;

pub use message::Message;
pub use queue::{Floor, Ledger, Queue, Shelf, Side, Step};
pub use worker::perform;

pub(crate) use staffing::Staffing;

use serde::{Deserialize, Serialize};

use crate::layout::{Group, Post};
use crate::scenario::{Contender, Scenario};
use crate::time::Nanos;
use crate::trial::Trial;
use crate::workload::Distribution;

/// The stages as one strategy sets them.
#[derive(Debug, Clone)]
pub struct Pipeline {
    /// What the workers go by.
    pub plan: Plan,
    /// What the overseer goes by.
    pub stages: Vec<Stage>,
}

/// A stage, as the pool that each of its lanes is.
#[derive(Debug, Clone)]
pub struct Stage {
    /// Unique in the pipeline.
    pub name: String,
    /// The scenario with this stage's work, and its pool as the only contender.
    pub pool: Scenario,
}

/// All that the workers of a pipeline need to know. Process workers get it as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    /// Who makes the messages.
    pub producers: Producers,
    /// In order. There is at least one.
    pub stages: Vec<StagePlan>,
}

/// The `[producers]` keys.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Producers {
    /// How many there are.
    pub count: u32,
    /// At least `count`. The messages for one addressee come from one producer.
    pub addressees: u32,
    /// Whether a message's addressee is drawn. Otherwise they take turns.
    pub picks_at_random: bool,
    /// The most messages, of those that are due, to put in one operation.
    pub put: u32,
}

/// What the workers of one stage do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StagePlan {
    /// The queue of each lane, and how its workers take from it.
    pub queue: QueuePlan,
    /// How many lanes there are, and the number of the first among those of all stages.
    pub lanes: u32,
    #[allow(missing_docs, reason = "described with `lanes`")]
    pub first_lane: u32,
    /// What becomes of the items of a turn.
    pub packing: Packing,
    /// The most items to put on the next queue in one operation.
    pub put: u32,
    /// Computing, waiting and memory for each message. The first stage's come with the message.
    pub message_work: [Distribution; 3],
    /// The same for each batch, or for each turn if it takes single messages.
    pub batch_work: [Distribution; 3],
    /// A worker's time per turn beyond its work.
    pub overhead: Nanos,
    /// Bytes for each worker.
    pub worker_memory: u64,
    /// Whether each message is written to the lane's log.
    pub logs: bool,
}

/// The rules of a queue. An item is a batch, or a message that is in none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueuePlan {
    /// At least 1.
    pub capacity: u32,
    /// Whether the capacity counts items. Otherwise it counts messages.
    pub counts_items: bool,
    /// Whether an item that finds no room is dropped. Otherwise whoever brings it waits.
    pub drops: bool,
    /// Whether a change wakes all who wait for one. Otherwise it wakes as many as it can serve.
    pub broadcasts: bool,
    /// The most messages in one of its items.
    pub item_size: u32,
    /// The most items that a worker takes in one turn.
    pub take: u32,
    /// A worker waits for `take` items until the oldest has been queued this long.
    pub linger: Nanos,
    /// Whether a strategy grants each turn. The workers of a fixed pool need no leave.
    pub is_managed: bool,
}

/// What becomes of the items that a worker has taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Packing {
    /// They go on as they came.
    Keep,
    /// They go on as one batch.
    Pack,
    /// Their messages go on singly.
    Unpack,
}

impl Default for Producers {
    fn default() -> Self {
        Self { count: 1, addressees: 1, picks_at_random: false, put: 1 }
    }
}

impl QueuePlan {
    /// The most messages that the queue can hold. An empty one takes any item.
    pub fn most_messages(&self) -> u64 {
        match self.counts_items {
            true => u64::from(self.capacity) * u64::from(self.item_size),
            false => self.capacity.max(self.item_size).into(),
        }
    }
}

impl Plan {
    /// The lanes of all stages.
    pub fn lanes(&self) -> u32 {
        self.stages.last().map_or(0, |last| last.first_lane + last.lanes)
    }

    /// The queue with this number among those of all stages.
    pub fn queue(&self, lane: u32) -> Queue {
        let stage = self.stages.partition_point(|stage| stage.first_lane <= lane) - 1;
        Queue { lane, plan: self.stages[stage].queue }
    }

    /// The stage of a post, unless it is a producer's.
    pub fn stage(&self, post: Post) -> Option<&StagePlan> {
        self.stages.get(post.group.checked_sub(1)? as usize)
    }
}

impl StagePlan {
    /// The mean of a part of the work (computing, waiting, memory) in a turn that takes all it may.
    pub fn full_turn(&self, part: usize) -> f64 {
        let batches = if self.queue.item_size > 1 { self.queue.take } else { 1 };
        self.messages_per_full_turn() * self.message_work[part].mean()
            + f64::from(batches) * self.batch_work[part].mean()
    }

    /// The messages in such a turn.
    pub fn messages_per_full_turn(&self) -> f64 {
        f64::from(self.queue.take) * f64::from(self.queue.item_size)
    }
}

impl Stage {
    /// The strategy of each lane, with its rules.
    pub fn contender(&self) -> &Contender {
        &self.pool.contenders[0]
    }

    /// One lane of this stage, within the `whole` pipeline's trial.
    pub fn trial<'a>(&'a self, whole: &Trial<'a>) -> Trial<'a> {
        let own = Trial::new(&self.pool, self.contender(), whole.kind, whole.calibration);
        Trial { worker_limit: whole.worker_limit, ..own }
    }
}

impl Pipeline {
    /// The name of the first group in results.
    pub const PRODUCERS: &str = "producers";

    /// Whether replications differ on the same arrivals.
    pub fn is_random(&self) -> bool {
        let mut work =
            self.plan.stages.iter().flat_map(|it| it.message_work.iter().chain(&it.batch_work));
        let has_jitter = |stage: &Stage| stage.contender().is_random();
        self.plan.producers.picks_at_random
            || work.any(Distribution::is_random)
            || self.stages.iter().any(has_jitter)
    }

    /// Whether the messages for one addressee cannot overtake each other.
    pub fn keeps_order(&self) -> bool {
        self.stages.iter().all(|stage| stage.contender().policy.max_workers() == Some(1))
    }

    pub(crate) fn groups(&self) -> Vec<Group> {
        let producers = Group {
            name: Self::PRODUCERS.to_owned(),
            is_counted: false,
            does_work: false,
            worker_memory: 0,
            max_workers: None,
            capacity: f64::INFINITY,
        };
        let stages = self.stages.iter().zip(&self.plan.stages).map(|(stage, plan)| {
            let each = stage.contender().policy.max_workers();
            Group {
                name: stage.name.clone(),
                is_counted: true,
                does_work: true,
                worker_memory: plan.worker_memory,
                max_workers: each.map(|most| u64::from(most) * u64::from(plan.lanes)),
                capacity: plan.queue.most_messages() as f64 * f64::from(plan.lanes),
            }
        });
        std::iter::once(producers).chain(stages).collect()
    }
}
