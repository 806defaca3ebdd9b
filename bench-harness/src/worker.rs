//! The life of a real worker, thread or process alike.

mod command;
mod compute;
mod region;

pub(crate) use region::Region;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use poolsim_model::Trial;
use poolsim_model::layout::{BRIEF, TIME_SLICE};
use poolsim_model::time::{NEVER, Nanos};
use poolsim_model::workload::Request;
use serde::{Deserialize, Serialize};

use crate::board::{self, Board, Report, signal};
use crate::host::{Placement, confine};
use crate::layout::{self, Brief};
use crate::{Work, clock};

/// What all workers of a run need to know. Process workers get it as JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Orders {
    pub work: Work,
    /// For a layout's workers. It can be long, so processes get it through the board.
    #[serde(skip)]
    pub brief: Option<Arc<Brief>>,
    /// Whether computing offers its processor after each time slice.
    yields: bool,
    /// The process group that is killed when the run ends, for commands to join.
    pub group: i32,
    /// For commands: a value that no other run has, by which those that leave the group are found.
    pub mark: Option<String>,
    processors: Vec<usize>,
    /// Whether the supervisor and the creator must share those processors.
    gives_way: bool,
    memory: u64,
    overhead: Nanos,
    has_device: bool,
    cpus: u32,
    /// Time to lose for each unit of computing: to switches, and to faults if all is paged out.
    switching: f64,
    paging_cost: f64,
    /// The computing that the model charges for each byte of a request's memory.
    touch_per_byte: f64,
}

impl Orders {
    pub fn new(trial: &Trial<'_>, work: Work, placement: &Placement) -> Self {
        let machine = &trial.scenario.machine;
        Self {
            yields: matches!(work, Work::Synthetic),
            mark: matches!(work, Work::Command(_))
                .then(|| format!("{}-{}", std::process::id(), clock::now())),
            work,
            brief: None,
            group: 0,
            processors: placement.workers.clone(),
            gives_way: machine.cpus.is_some() && placement.spare.is_empty(),
            memory: trial.contender.workers.memory,
            overhead: trial.costs.overhead,
            has_device: machine.io_slots.is_some(),
            cpus: machine.cpus.unwrap_or(u32::MAX),
            switching: trial.costs.switching,
            paging_cost: machine.paging_cost,
            touch_per_byte: trial.costs.touch_per_byte,
        }
    }
}

pub(crate) struct Worker<'a> {
    pub board: &'a Board,
    pub slot: u32,
    orders: &'a Orders,
    tell: &'a dyn Fn(Report),
    own_memory: Region,
    request_memory: Region,
    /// Pages to fault on while memory is short.
    scratch: Region,
}

/// Either ends the request at once.
const CALLED_OFF: u32 = signal::INTERRUPT | signal::EXIT;

impl<'a> Worker<'a> {
    /// Serves requests from mailbox `slot` until told to exit. `tell` carries a report to the
    /// supervisor. Fails if the worker cannot have its processors or its memory.
    pub fn live(
        board: &'a Board,
        slot: u32,
        orders: &'a Orders,
        tell: &'a dyn Fn(Report),
    ) -> io::Result<()> {
        confine(&orders.processors)?;
        // A thread that yields may forfeit the rest of its turn, which would make sharing uneven.
        clock::take_turns_of(if orders.yields { TIME_SLICE } else { 0 });
        if orders.gives_way {
            // As an equal among dozens that compute, the creator would fall behind. Any thread may
            // lower its own priority, and on Linux it is that thread's alone.
            _ = rustix::process::nice(10);
        }
        let (mailbox, brief) = (board.mailbox(slot), orders.brief.as_deref());
        let (post, _) = mailbox.post();
        let own_memory = Region::new(
            brief.map_or(orders.memory, |brief| brief.worker_memory(post, orders.memory)),
        )?;
        let mut worker = Self {
            board,
            slot,
            orders,
            tell,
            own_memory,
            request_memory: Region::default(),
            scratch: Region::default(),
        };
        worker.touch(|worker| &mut worker.own_memory);
        worker.wait(signal::EXIT, mailbox.ready_at.load(Relaxed));
        if let Some(brief) = brief {
            layout::perform(worker, brief, post);
            return Ok(());
        }
        worker.report(Report::Ready, clock::now());
        while worker.wait(signal::JOB | signal::EXIT, NEVER) == signal::JOB {
            let request = board.take_job(slot);
            let started = clock::now();
            mailbox.started.store(started, Relaxed);
            let outcome =
                if worker.serve(&request, started) { Report::Finished } else { Report::Failed };
            let finished = clock::now();
            worker.report(outcome, finished);
            if finished - started < BRIEF {
                board::linger(100, || board.signals(slot) != 0);
            }
        }
        Ok(())
    }

    /// Does a layout's work. Fails if it cannot have the memory.
    pub fn exert(&mut self, request: &Request) -> io::Result<()> {
        self.compute(request)?;
        if request.io > 0 {
            self.wait(CALLED_OFF, clock::now() + request.io);
        }
        self.request_memory = Region::default();
        Ok(())
    }

    /// Returns whether the request succeeded.
    fn serve(&mut self, request: &Request, started: Nanos) -> bool {
        let mut io = 0;
        let succeeded = match &self.orders.work {
            Work::Synthetic => {
                let has_memory = self.compute(request).is_ok();
                io = request.io;
                has_memory
            }
            Work::Command(command) => self.run_command(command, request),
            Work::Closure(closure) => {
                closure(request);
                true
            }
        };
        if io > 0 && self.orders.has_device && !self.is_called_off() {
            self.report(Report::WantsDevice, clock::now());
            self.wait(signal::SERVED | CALLED_OFF, NEVER);
            io = 0;
        }
        // The real delay in starting is part of the stated overhead, so only the rest is added.
        let pause =
            io + self.orders.overhead.saturating_sub(started.saturating_sub(request.arrival));
        let mut overslept = 0;
        if pause > 0 {
            let deadline = clock::now() + pause;
            self.wait(CALLED_OFF, deadline);
            overslept = clock::now().saturating_sub(deadline);
        }
        self.board.mailbox(self.slot).overslept.store(overslept, Relaxed);
        self.request_memory = Region::default();
        succeeded
    }

    /// Sleeps until one of the `wanted` signals or `deadline`, giving up memory meanwhile if asked.
    fn wait(&mut self, wanted: u32, deadline: Nanos) -> u32 {
        loop {
            let signals = self.board.await_signal(self.slot, wanted | signal::TRIM, deadline);
            if signals != signal::TRIM {
                return signals & wanted;
            }
            self.trim();
        }
    }

    /// Evicts as much of this worker's memory as the machine has paged out.
    fn trim(&mut self) {
        self.board.clear(self.slot, signal::TRIM);
        let kept = 1.0 - self.board.paged_out();
        self.own_memory.shrink_to(kept);
        self.request_memory.shrink_to(kept);
    }

    /// Touches a region's pages, but for the part that is paged out.
    fn touch(&mut self, region: fn(&mut Self) -> &mut Region) {
        while !self.is_called_off() {
            let kept = 1.0 - self.board.paged_out();
            if !region(self).grow_towards(kept) {
                return;
            }
            std::thread::yield_now();
        }
    }

    fn is_called_off(&self) -> bool {
        self.board.signals(self.slot) & CALLED_OFF != 0
    }

    pub fn report(&self, report: Report, time: Nanos) {
        self.board.mailbox(self.slot).reported.store(time, Relaxed);
        (self.tell)(report);
    }
}
