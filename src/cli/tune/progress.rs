//! How far tuning has got: a live line on a terminal, and elsewhere a line now and then.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use poolsim::TuneProgress;
use poolsim_model::units::format_counted;

use crate::cli::say;

/// Before the first line in a log, and between the others.
const PAUSES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(5)];
/// Between redraws, and looks for an interruption.
const TICK: Duration = Duration::from_millis(100);

/// Does `work`, which reports its progress to the function that it is given.
pub fn showing<T>(
    strategies: usize,
    interrupted: &AtomicBool,
    work: impl FnOnce(&(dyn Fn(TuneProgress) + Sync)) -> T,
) -> T {
    let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}");
    let bar = &ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
    let show = |TuneProgress { strategies_done, candidates }| {
        let tried = format_counted(candidates, "setting");
        bar.set_message(match strategies_done {
            0 => format!("{tried} tried"),
            done => format!("{tried} tried, {done} of {strategies} strategies done"),
        });
    };
    show(TuneProgress { strategies_done: 0, candidates: 0 });
    let (working, ended) = mpsc::channel::<()>();
    let watch = move || {
        let (mut next_line, mut is_announced) = (PAUSES[0], false);
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            bar.tick();
            if interrupted.load(Ordering::SeqCst) && !std::mem::replace(&mut is_announced, true) {
                bar.suspend(|| say("Checking the best settings so far. Interrupt again to quit."));
            } else if bar.is_hidden() && bar.elapsed() >= next_line {
                next_line = bar.elapsed() + PAUSES[1];
                say(bar.message());
            }
        }
        bar.finish_and_clear();
    };
    std::thread::scope(|scope| {
        scope.spawn(watch);
        let _working = working;
        work(&show)
    })
}
