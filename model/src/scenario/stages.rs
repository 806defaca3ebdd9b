//! `[[stage]]` and `[producers]`, with the keys that a `[[strategy]]` sets for them.

use std::sync::Arc;

use toml::Table;

use super::contenders::worker_keys;
use super::policies::{self, Context};
use super::section::{Read, Section};
use super::source::Inputs;
use super::values::{count, duration, flag, one_of, optional, positive_duration, text};
use super::work::{self, Draft};
use super::{Contender, QueueRules, Scenario, WorkerRules};
use crate::layout::Layout;
use crate::limits;
use crate::pipeline::{Packing, Pipeline, Plan, Producers, QueuePlan, Stage, StagePlan};
use crate::strategy::Policy;
use crate::time::{Nanos, SECOND};
use crate::workload::{Arrivals, Class, Distribution, Workload};

const KEYS: [&str; 12] = [
    "work",
    "batch_work",
    "pool",
    "workers",
    "queue",
    "lanes",
    "batch",
    "linger",
    "unpack",
    "take",
    "put",
    "log",
];
/// The keys of a strategy that are not its pool's.
const STRATEGY_KEYS: [&str; 4] = ["name", "stage", "workers", "queue"];

/// A stage's keys so far. The scenario's `[queue]` and `[workers]` come first, then the stage's
/// own, then those that a strategy sets for all stages, then those that it sets for this one.
#[derive(Clone)]
pub(super) struct StageDraft {
    name: String,
    work: Draft,
    batch_work: Draft,
    /// The keys of its pool, and the place of the last table that set any.
    pool: (Table, Vec<String>),
    workers: WorkerRules,
    queue: QueuePlan,
    /// `None` is one for each addressee.
    lanes: Option<u32>,
    batch: u32,
    linger: Nanos,
    unpacks: bool,
    take: Option<u32>,
    put: u32,
    logs: bool,
}

/// Arrivals, and how many messages each brings.
pub(super) type Periodic = (Arrivals, Option<Distribution>);

/// `[producers]`, and the arrivals that its `period` stands for.
pub(super) fn producers(top: &mut Section<'_>) -> Read<(Producers, Option<Periodic>)> {
    let (has_stages, has_arrivals) = (top.has("stage"), top.has("arrivals"));
    let Some(mut section) = top.section("producers")? else {
        return Ok((Producers::default(), None));
    };
    if !has_stages {
        let remedy = "add a [[stage]], or remove [producers]";
        return Err(section.problem("", "only a pipeline has producers", remedy));
    }
    section.allow(&["count", "period", "phase", "addressees", "pick", "put"])?;
    let producers = section.get_or("count", 1, count(1..=limits::PRODUCERS))?;
    let period = section.get("period", positive_duration)?;
    let rate = period.map(|period| f64::from(producers) * SECOND as f64 / period as f64);
    if rate.is_some() && has_arrivals {
        let cause = "`period` and [arrivals] both say when messages are made";
        return Err(section.problem("period", cause, "keep one of them"));
    } else if rate.is_some_and(|rate| rate > limits::RATE) {
        let cause = "the producers would make more than 100 million messages a second";
        return Err(section.problem("period", cause, "lengthen `period`"));
    }
    let picks = [("in-turn", false), ("random", true)];
    let read = Producers {
        count: producers,
        addressees: section
            .get("addressees", count(producers..=limits::SOURCES))?
            .unwrap_or(producers),
        picks_at_random: section.get("pick", one_of(&picks))?.unwrap_or(false),
        put: section.get("put", count(1..=limits::BATCH))?.unwrap_or(1),
    };
    let together = section.get("phase", one_of(&[("together", true), ("spread", false)]))?;
    if together.is_some() && period.is_none() {
        return Err(section.problem(
            "phase",
            "`phase` has no effect without `period`",
            "remove it",
        ));
    }
    let at_a_time = if together == Some(false) { 1.0 } else { f64::from(producers) };
    let periodic = |rate: f64| {
        let batch = (at_a_time > 1.0).then(|| Distribution::constant(at_a_time));
        (Arrivals::Constant { rate: rate / at_a_time }, batch)
    };
    Ok((read, rate.map(periodic)))
}

/// The stages as the scenario has them, under its `workers`.
pub(super) fn drafts(
    top: &mut Section<'_>,
    workload: &Workload,
    workers: WorkerRules,
    inputs: &mut Inputs<'_>,
) -> Read<Vec<StageDraft>> {
    if top.has("work") {
        let remedy = "give each stage its own, such as work.cpu = \"2ms\"";
        return Err(top.problem("work", "a pipeline has no [work] of its own", remedy));
    }
    let mut queue = QueuePlan {
        capacity: 1000,
        counts_items: false,
        drops: false,
        broadcasts: false,
        item_size: 1,
        take: 1,
        linger: 0,
        is_managed: false,
    };
    queue_keys(top, &mut queue)?;
    let sections = top.sections("stage")?;
    if !(1..=limits::STAGES).contains(&sections.len()) {
        let cause =
            format!("there are {} stages, and 1 to {} are allowed", sections.len(), limits::STAGES);
        return Err(top.problem("stage", cause, "each is a [[stage]] with a name and its work"));
    }
    let mut drafts: Vec<StageDraft> = Vec::new();
    let names = names(&sections.iter().map(|section| &*section.table).collect::<Vec<_>>());
    for (mut section, name) in sections.into_iter().zip(names) {
        section.allow(&[&["name"][..], &KEYS].concat())?;
        let name = section.get_or("name", name, text)?;
        if name == Pipeline::PRODUCERS || drafts.iter().any(|earlier| earlier.name == name) {
            return Err(section.problem(
                "name",
                format!("the name `{name}` is taken"),
                "choose another",
            ));
        }
        let mut draft = StageDraft {
            name,
            work: work::nothing(),
            batch_work: work::nothing(),
            pool: (Table::new(), section.path_to("pool")),
            workers,
            queue,
            lanes: Some(1),
            batch: 1,
            linger: 0,
            unpacks: false,
            take: None,
            put: limits::BATCH,
            logs: false,
        };
        draft.apply(&mut section, inputs)?;
        if let Some(trace) = workload.trace().filter(|_| drafts.is_empty()) {
            work::adopt_trace(&mut draft.work.0, 0, trace);
        }
        drafts.push(draft);
    }
    Ok(drafts)
}

/// Each entry's `name`, or else `stage-1`, `stage-2` and so on.
pub(super) fn names(entries: &[&Table]) -> Vec<String> {
    let name = |(entry, number): (&&Table, usize)| {
        entry.get("name").and_then(|name| text(name).ok()).unwrap_or(format!("stage-{number}"))
    };
    entries.iter().zip(1..).map(name).collect()
}

/// The pipeline of one `strategy`, and its first stage's policy. `base` has no contenders.
pub(super) fn pipeline(
    strategy: &mut Section<'_>,
    drafts: &[StageDraft],
    producers: Producers,
    base: &Scenario,
    inputs: &mut Inputs<'_>,
) -> Read<(Layout, Policy)> {
    let mut pool_keys = strategy.table.clone();
    pool_keys.retain(|key, _| !STRATEGY_KEYS.contains(&key));
    if !strategy.has("kind") {
        strategy.allow(&[&STRATEGY_KEYS[..], &["kind"]].concat())?;
    }
    if let Some(own) = strategy.section("stage")? {
        own.allow(&drafts.iter().map(|draft| draft.name.as_str()).collect::<Vec<_>>())?;
    }
    let mut line = Pipeline { plan: Plan { producers, stages: Vec::new() }, stages: Vec::new() };
    for (draft, index) in drafts.iter().zip(0..) {
        let mut draft = draft.clone();
        draft.set_pool(&pool_keys, strategy.path());
        queue_keys(strategy, &mut draft.queue)?;
        worker_keys(strategy, &mut draft.workers)?;
        let mut place = vec!["stage".to_owned(), format!("{index}")];
        if let Some(mut all) = strategy.section("stage")?
            && let Some(mut own) = all.section(&draft.name)?
        {
            own.allow(&KEYS)?;
            draft.apply(&mut own, inputs)?;
            place = own.path().to_vec();
        }
        draft.join(&mut line, &Section::at(&mut Table::new(), place), base, inputs)?;
    }
    let fixed_workers = |(stage, plan): (&Stage, &StagePlan)| match stage.contender().policy {
        Policy::Fixed(fixed) => u64::from(fixed.size) * u64::from(plan.lanes),
        _ => 0,
    };
    let workers: u64 = line.stages.iter().zip(&line.plan.stages).map(fixed_workers).sum();
    if workers + u64::from(producers.count) > limits::WORKERS.into() {
        let cause = "the producers and the pools of all lanes come to more than a million workers";
        return Err(strategy.problem("stage", cause, "lower a pool's `size`, or its `lanes`"));
    }
    let policy = line.stages[0].contender().policy.clone();
    Ok((Layout::Pipeline(Arc::new(line)), policy))
}

impl StageDraft {
    fn apply(&mut self, section: &mut Section<'_>, inputs: &mut Inputs<'_>) -> Read<()> {
        work::read_table(section, "work", &mut self.work, inputs)?;
        work::read_table(section, "batch_work", &mut self.batch_work, inputs)?;
        if let Some(pool) = section.section("pool")? {
            self.set_pool(pool.table, pool.path());
        }
        if let Some(workers) = section.section("workers")?
            && let Some(key) = ["kind", "start"].into_iter().find(|key| workers.has(key))
        {
            let cause = "all workers of a pipeline are of one kind";
            return Err(workers.problem(key, cause, "set it under [workers], or for a strategy"));
        }
        worker_keys(section, &mut self.workers)?;
        queue_keys(section, &mut self.queue)?;
        section.update("lanes", &mut self.lanes, |value: &toml::Value| {
            match one_of(&[("each", ())])(value) {
                Ok(()) => Ok(None),
                Err(_) => count(1..=limits::LANES)(value).map(Some).map_err(|error| {
                    error.remedy(format!(
                        "give 1 to {} lanes, or \"each\" for one for each addressee",
                        limits::LANES
                    ))
                }),
            }
        })?;
        section.update("batch", &mut self.batch, count(1..=limits::BATCH))?;
        section.update("linger", &mut self.linger, duration)?;
        section.update("unpack", &mut self.unpacks, flag)?;
        section.update("take", &mut self.take, optional(count(1..=limits::BATCH)))?;
        section.update("put", &mut self.put, count(1..=limits::BATCH))?;
        section.update("log", &mut self.logs, flag)
    }

    /// Keys with a `kind` replace the pool's. Others change them.
    fn set_pool(&mut self, keys: &Table, place: &[String]) {
        if keys.contains_key("kind") {
            self.pool.0.clear();
        }
        if !keys.is_empty() {
            self.pool.0.extend(keys.clone());
            self.pool.1 = place.to_vec();
        }
    }

    /// Adds this stage to `line`. Errors that concern several keys are placed `here`.
    fn join(
        mut self,
        line: &mut Pipeline,
        here: &Section<'_>,
        base: &Scenario,
        inputs: &mut Inputs<'_>,
    ) -> Read<()> {
        let (name, before) = (&self.name, line.plan.stages.last());
        let lanes = self.lanes.unwrap_or(line.plan.producers.addressees);
        let item_size = before.map_or(1, |before| match before.packing {
            Packing::Keep => before.queue.item_size,
            Packing::Pack => before.queue.take,
            Packing::Unpack => 1,
        });
        let refuse = |key, cause: &str, remedy| {
            Err(here.problem(key, format!("stage `{name}` {cause}"), remedy))
        };
        if self.batch > 1 && item_size > 1 {
            return refuse(
                "batch",
                "would pack batches into batches",
                "unpack them in a stage before it",
            );
        } else if self.batch > 1 && self.unpacks {
            return refuse(
                "unpack",
                "both packs and unpacks",
                "to take several messages at once and pass them on singly, use `take`",
            );
        } else if self.batch > 1 && self.take.is_some_and(|take| take != self.batch) {
            return refuse(
                "take",
                "has both `batch` and `take`",
                "a stage that packs takes one batch's worth; remove `take`",
            );
        } else if item_size > 1 && before.is_some_and(|before| before.lanes % lanes != 0) {
            return refuse(
                "lanes",
                "has lanes, but one batch may hold messages for several of them",
                "set unpack = true in the stage before it",
            );
        } else if line.plan.lanes() + lanes > limits::LANES {
            return refuse(
                "lanes",
                "brings the lanes of all stages above 200,000",
                "use fewer lanes",
            );
        }
        let (work, batch_work) = (work::finish(self.work), work::finish(self.batch_work));
        if base.machine.cpus.is_none() && work.cpu.mean() + batch_work.cpu.mean() > 0.0 {
            return refuse(
                "work",
                "computes, but `machine.cpus` does not say on how many processors",
                "add, for example, cpus = 4 under [machine]",
            );
        }

        let (mut keys, place) = self.pool;
        if keys.keys().all(|key| key == "size") {
            keys.insert("kind".to_owned(), "fixed".into());
            keys.entry("size").or_insert(1.into());
        }
        // The strategy sees a message once it is queued, so the one that fills the queue is the
        // first that it would have had no room for.
        let take = self.take.unwrap_or(self.batch);
        let items = if self.queue.counts_items {
            self.queue.capacity
        } else {
            self.queue.capacity / item_size
        };
        let capacity = Some(items.div_ceil(take).saturating_sub(1) as usize);
        let mut queue = QueueRules { capacity, is_capacity_stated: true, ..QueueRules::default() };
        let context = &mut Context {
            machine: &base.machine,
            inputs,
            workers: &mut self.workers,
            queue: &mut queue,
            is_stage: true,
        };
        let policy = policies::read(&mut Section::at(&mut keys, place), &[], context)?;
        let is_managed = !matches!(policy, Policy::Fixed(_)) || self.workers.max_requests.is_some();
        let parts = |class: &Class| [class.cpu.clone(), class.io.clone(), class.memory.clone()];
        line.plan.stages.push(StagePlan {
            queue: QueuePlan { item_size, take, linger: self.linger, is_managed, ..self.queue },
            lanes,
            first_lane: line.plan.lanes(),
            packing: match (self.batch, self.unpacks) {
                (2.., _) => Packing::Pack,
                (_, true) => Packing::Unpack,
                _ => Packing::Keep,
            },
            put: self.put,
            message_work: parts(&work),
            batch_work: parts(&batch_work),
            overhead: self.workers.request_overhead.unwrap_or(0),
            worker_memory: self.workers.memory,
            logs: self.logs,
        });
        let settings = keys.into_iter().map(|(key, it)| (key, serde_json::json!(it))).collect();
        let contender = Contender {
            queue,
            settings,
            ..Contender::new(self.name.clone(), policy, self.workers)
        };
        let cores = work.cores.max(batch_work.cores);
        let workload = Workload { classes: vec![Class { cores, ..work }], ..base.workload.clone() };
        let pool = Scenario { workload, contenders: vec![contender], ..base.clone() };
        line.stages.push(Stage { name: self.name, pool });
        Ok(())
    }
}

fn queue_keys(holder: &mut Section<'_>, plan: &mut QueuePlan) -> Read<()> {
    let Some(section) = holder.section("queue")? else { return Ok(()) };
    section.allow(&["capacity", "counts", "when_full", "wake"])?;
    let most = limits::BACKLOG as u32;
    if let Some(capacity) = section.get("capacity", optional(count(1..=most)))? {
        plan.capacity = capacity.unwrap_or(most);
    }
    section.update(
        "counts",
        &mut plan.counts_items,
        one_of(&[("messages", false), ("batches", true)]),
    )?;
    section.update("when_full", &mut plan.drops, one_of(&[("block", false), ("drop", true)]))?;
    section.update("wake", &mut plan.broadcasts, one_of(&[("signal", false), ("broadcast", true)]))
}
