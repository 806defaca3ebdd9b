//! Ctrl-C, SIGTERM, and the hangup of a terminal that is closed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use super::failure::{Exit, Failure, Outcome};

/// A signal that comes this soon after the first is the same one: `timeout` sends it to the process
/// and then to its group.
const ECHO: Duration = Duration::from_millis(250);

static HAS_HUNG_UP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Whether a SIGHUP has come since [`Interrupts::defer`], so that nobody may be there to read.
pub fn has_hung_up() -> bool {
    HAS_HUNG_UP.load(Ordering::SeqCst)
}

/// Has Ctrl-C end the process at once, until a command has results to keep.
pub struct Interrupts {
    exits_at_once: Arc<AtomicBool>,
}

impl Interrupts {
    pub fn exit_at_once() -> Outcome<Self> {
        let (exits_at_once, code) = (Arc::new(AtomicBool::new(true)), Exit::Interrupted as i32);
        signal_hook::flag::register_conditional_shutdown(SIGINT, code, exits_at_once.clone())
            .map_err(Failure::of("handle Ctrl-C"))?;
        // Unless this is caught, a limit on the size of files kills the process in mid-write.
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())
            .map_err(Failure::of("handle signals"))?;
        Ok(Self { exits_at_once })
    }

    /// From now on the first Ctrl-C, SIGTERM or SIGHUP only sets the flag that this returns.
    pub fn defer(self) -> Outcome<Arc<AtomicBool>> {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, interrupted.clone())
                .map_err(Failure::of("handle signals"))?;
        }
        #[cfg(unix)]
        if poolsim_bench_harness::dies_on_hangup() {
            for flag in [&*HAS_HUNG_UP, &interrupted] {
                signal_hook::flag::register(signal_hook::consts::SIGHUP, flag.clone())
                    .map_err(Failure::of("handle signals"))?;
            }
        }
        self.exits_at_once.store(false, Ordering::SeqCst);
        let flag = interrupted.clone();
        let watch = move || {
            // Windows has no call that waits for a signal.
            while !flag.load(Ordering::SeqCst) {
                std::thread::sleep(ECHO);
            }
            std::thread::sleep(ECHO);
            self.exits_at_once.store(true, Ordering::SeqCst);
        };
        std::thread::Builder::new().spawn(watch).map_err(Failure::of("start a thread"))?;
        Ok(interrupted)
    }
}
