//! Watching over a real run from the calling thread, for reasons to stop it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use poolsim_model::units::format_seconds;

use crate::creator::Reception;
use crate::host::{Capacity, ResidentMemory};
use crate::nursery::Nursery;
use crate::{Error, Progress, clock, failed_to};

/// How often a run is looked in on.
const PAUSE: Duration = Duration::from_millis(125);
/// The pauses grow from this one, so that a short run has samples of its memory too.
const FIRST_PAUSE: Duration = Duration::from_millis(8);

pub(crate) struct Watch<'a> {
    pub capacity: Capacity,
    pub resident: ResidentMemory,
    pub deadline: Option<Duration>,
    pub interrupt: Option<&'a AtomicBool>,
    pub on_progress: Option<&'a dyn Fn(&Progress)>,
}

/// A run, as far as it can be reached while its supervisor is at work.
pub(crate) trait Watched: Reception {
    /// Its state, and how many mailboxes it uses.
    fn progress(&self) -> (Progress, u32);
    /// Cuts it short, for the reason in this clause.
    fn stop(&self, reason: String);
}

impl Watch<'_> {
    /// Runs `supervise` on a thread of its own, and looks in on `run` until that returns.
    pub fn over<T: Send>(
        &mut self,
        run: &impl Watched,
        nursery: Option<&Nursery>,
        supervise: impl FnOnce() -> T + Send,
    ) -> Result<T, Error> {
        let began = Instant::now();
        thread::scope(|scope| {
            let (alive, ended) = mpsc::channel::<()>();
            let supervise = move || {
                let _alive = alive;
                clock::be_prompt();
                supervise()
            };
            let thread = thread::Builder::new().name("pool-supervisor".into());
            let thread =
                thread.spawn_scoped(scope, supervise).map_err(failed_to("start a thread"))?;
            let pause = || began.elapsed().clamp(FIRST_PAUSE, PAUSE);
            while ended.recv_timeout(pause()) == Err(mpsc::RecvTimeoutError::Timeout) {
                let (progress, slots) = run.progress();
                self.resident.sample_if_due(run.board(), slots);
                self.on_progress.inspect(|show| show(&progress));
                if let Some(reason) = self.reason_to_stop(began, nursery) {
                    run.stop(reason);
                }
            }
            self.resident.sample(run.board(), run.progress().1);
            Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    fn reason_to_stop(&self, began: Instant, nursery: Option<&Nursery>) -> Option<String> {
        if self.interrupt.is_some_and(|flag| flag.load(Relaxed)) {
            Some("the run was interrupted".to_owned())
        } else if let Some(deadline) = self.deadline.filter(|&deadline| began.elapsed() > deadline)
        {
            Some(format!(
                "the run passed its deadline of {}",
                format_seconds(deadline.as_secs_f64())
            ))
        } else if nursery.is_some_and(Nursery::has_ended) {
            Some("the process that creates the workers was killed".to_owned())
        } else {
            let is_short = self.capacity.is_nearly_out_of_memory();
            is_short.then(|| "the host was running out of memory".to_owned())
        }
    }
}
