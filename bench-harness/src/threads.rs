//! Creating the workers that are threads.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use crate::board::{Report, signal};
use crate::crew::PAUSE_AFTER_REFUSAL;
use crate::supervisor::Office;
use crate::worker::{Orders, Worker};

/// Starts the thread that creates a worker, one at a time, for each mailbox number it is sent. It
/// runs on the calling thread's processors.
pub(crate) fn start_creator(
    office: Arc<Office>,
    orders: Orders,
    wanted: mpsc::Receiver<u32>,
) -> io::Result<()> {
    let orders = Arc::new(orders);
    let create = move || {
        for slot in wanted {
            let turn = office.board.mailbox(slot).create_at.load(Relaxed);
            if office.board.await_signal(slot, signal::EXIT, turn) != 0 {
                office.board.post(slot, Report::Gone);
            } else if spawn_worker(office.clone(), orders.clone(), slot).is_err() {
                office.report(slot, Report::NotCreated);
                thread::sleep(Duration::from_nanos(PAUSE_AFTER_REFUSAL));
            }
        }
    };
    thread::Builder::new().name("pool-creator".into()).spawn(create).map(drop)
}

fn spawn_worker(office: Arc<Office>, orders: Arc<Orders>, slot: u32) -> io::Result<()> {
    let live = move || {
        // A thread runs the supervisor's code itself, which saves two switches for each request.
        let tell = |report| office.report(slot, report);
        match catch_unwind(AssertUnwindSafe(|| Worker::live(&office.board, slot, &orders, &tell))) {
            Ok(Ok(())) => office.board.post(slot, Report::Gone),
            Ok(Err(_)) => tell(Report::NotCreated),
            Err(_) => tell(Report::Gone),
        }
    };
    thread::Builder::new().name("pool-worker".into()).spawn(live).map(drop)
}
