//! What a pool tells the replay's [`Tape`]. None of it is compiled into a plain run.

use super::state::Stage;
use super::{Ending, Pool, PoolState};
use crate::core::{Driver, Stop};
use crate::recorder::Outcome;
use crate::replay::{State, Tape};
use crate::strategy::{Act, Decision, Placement, Strategy};
use crate::time::{Nanos, seconds};
use crate::units::format_seconds;
use crate::workload::Request;

impl<S: Strategy> Pool<S> {
    /// Lets `write` use the tape, if there is one.
    #[inline(always)]
    pub fn record<D: Driver>(&mut self, write: impl FnOnce(&mut Tape)) {
        if !D::PLAIN
            && let Some(tape) = &mut self.tape
        {
            std::hint::cold_path();
            write(tape);
        }
    }

    /// Records the pool as it is now.
    #[inline(always)]
    pub(super) fn show<D: Driver>(&mut self, now: Nanos, driver: &mut D) {
        if !D::PLAIN && self.tape.is_some() {
            self.show_all(now);
        } else if let Some((tape, post)) = driver.tape()
            && let Some(tick) = tape.rolling(now).filter(|_| post.index == 0)
        {
            tape.show_dials(tick, post.group, &self.strategy.dials(&self.state));
        }
    }

    /// Records what the strategy has just answered, before it is carried out.
    #[inline(always)]
    pub(super) fn narrate<D: Driver>(&mut self, now: Nanos, act: Act, driver: &mut D) {
        let own = self.tape.as_deref_mut().filter(|_| !D::PLAIN).map(|tape| (tape, 0));
        if let Some((tape, stage)) = own.or(driver.tape().map(|(tape, post)| (tape, post.group))) {
            std::hint::cold_path();
            tape.say(now, stage, || caption(&self.strategy, act, &self.state));
        }
    }

    /// Records why an attempt came to nothing.
    pub fn narrate_loss(&mut self, now: Nanos, ending: &Ending) {
        let Some(tape) = &mut self.tape else { return };
        let Ending { request, outcome, .. } = ending;
        let what = if request.attempt > 0 { "a retry" } else { "a request" };
        tape.say(now, 0, || match outcome {
            Outcome::Rejected => Some(format!("{} queued: reject {what}", self.state.queued())),
            Outcome::TimedOut => {
                let waited = format_seconds(seconds(now.saturating_sub(request.arrival)));
                Some(format!("no answer in {waited}: {what} times out"))
            }
            Outcome::Failed => Some(format!("{what} fails")),
            Outcome::Completed | Outcome::Unfinished => None,
        });
    }

    #[inline(always)]
    pub(super) fn note_queue<D: Driver>(&mut self, now: Nanos, request: &Request, joins: bool) {
        self.record::<D>(|tape| tape.note_queue(now, request, joins));
    }

    #[inline(never)]
    fn show_all(&mut self, now: Nanos) {
        let (Some(tape), pool) = (&mut self.tape, &self.state) else { return };
        let Some(tick) = tape.rolling(now) else {
            if tape.ends_run() {
                self.halt(Stop::Commanded);
            }
            return;
        };
        if tape.begin() {
            let mut queued = (0..pool.queued()).filter_map(|position| pool.queued_at(position));
            queued.all(|request| tape.join(request));
        }
        let counts = [pool.serving(), pool.kept_alive(), pool.idle(), pool.starting()];
        tape.show_counts(tick, pool.queued(), counts);
        tape.show_dials(tick, 0, &self.strategy.dials(pool));
        let state = |stage| match stage {
            Stage::Gone => State::Absent,
            Stage::Starting => State::Starting,
            Stage::Bound => State::Bound,
            Stage::Idle => State::Idle,
            Stage::Busy => State::Busy,
            Stage::KeptAlive => State::Blocked,
        };
        tape.show_workers(tick, pool.slots.iter().map(|slot| (state(slot.stage), &slot.request)));
    }
}

/// The strategy's reason, or else the state of the pool, and what follows. An ordinary placement
/// has a caption only if the strategy gives a reason.
#[inline(never)]
fn caption(strategy: &impl Strategy, act: Act, pool: &PoolState) -> Option<String> {
    let reason = strategy.explain(act, pool);
    let start = match (pool.idle(), pool.unclaimed()) {
        (1.., _) => "use an idle worker",
        (_, 1..) => "await a starting worker",
        _ => "create 1 for it",
    };
    let action = match act {
        Act::Decide(Decision::Create(count)) => format!("create {count}"),
        Act::Decide(Decision::RetireIdle(count)) => format!("retire {count}"),
        Act::Decide(Decision::Retire(_)) => "retire 1".to_owned(),
        Act::Decide(Decision::Start(0)) => "admit the next".to_owned(),
        Act::Decide(Decision::Start(passed)) => format!("admit one past {passed} queued"),
        Act::Place(Placement::Queue) => reason.as_ref().map(|_| "queue".to_owned())?,
        Act::Place(Placement::QueueAndCreate) => "queue, and create 1".to_owned(),
        Act::Place(Placement::Start) => start.to_owned(),
        Act::Place(Placement::NewWorker) => "create 1 for it".to_owned(),
        Act::Place(Placement::Reject) => "reject".to_owned(),
        Act::Dismiss => reason.as_ref().map(|_| "exit".to_owned())?,
    };
    let state = || format!("{} busy, {} idle, {} queued", pool.busy(), pool.idle(), pool.queued());
    Some(format!("{}: {action}", reason.unwrap_or_else(state)))
}
