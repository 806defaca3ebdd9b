//! What runs in the processes that the harness starts: the nursery, and its workers.
//!
//! The nursery is this program started again, so it has one thread and can fork safely. It creates
//! the process workers one at a time and reports their deaths. It kills all of the run's
//! processes when its pipe from the supervisor closes: that happens however the supervisor ends.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, FromRawFd};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use poolsim_model::time::Nanos;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{self, Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};

use crate::board::{Board, Report, signal};
use crate::creator::PAUSE_AFTER_REFUSAL;
use crate::layout::Brief;
use crate::worker::{Orders, Worker};
use crate::{Work, clock, own_program, process_tree};

/// The environment variable that holds a [`Role`].
pub(crate) const ROLE: &str = "POOLSIM_HELPER_ROLE";

/// Set in a mailbox number on the nursery's pipe, it asks for that worker to be killed.
pub(crate) const KILL: u32 = 1 << 31;

/// What a helper process is to be. Its standard input is the board.
#[derive(Serialize, Deserialize)]
pub(crate) enum Role {
    /// Its standard output is the reading end of a pipe of mailbox numbers.
    Nursery {
        orders: Orders,
        execs: bool,
    },
    Worker {
        orders: Orders,
        slot: u32,
    },
}

impl Role {
    /// The command that starts this program in this role.
    pub fn command(&self) -> io::Result<Command> {
        // Not "poolsim", so that killing by that name leaves the nursery to clean up.
        let name =
            if matches!(self, Self::Nursery { .. }) { "pool-nursery" } else { "pool-worker" };
        let mut command = own_program(name)?;
        command.env(ROLE, serde_json::to_string(self)?);
        Ok(command)
    }
}

#[used]
// SAFETY: the loader calls each pointer in this section before `main`, as a C function. This one
// ignores any arguments, and needs nothing that Rust sets up in `main`.
#[unsafe(link_section = ".init_array")]
static TAKE_OVER: extern "C" fn() = take_over;

/// Plays this process's role and exits, if it has one.
extern "C" fn take_over() {
    let Ok(role) = std::env::var(ROLE) else { return };
    // SAFETY: it only reads the vector that the kernel passed to this process.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        // A set-user-ID program must not take orders from its environment.
        return;
    }
    let played = Board::inherit().and_then(|board| {
        let brief = Brief::read(&board)?.map(Arc::new);
        let mut role = serde_json::from_str(&role)?;
        let (Role::Nursery { orders, .. } | Role::Worker { orders, .. }) = &mut role;
        orders.brief = brief;
        match role {
            Role::Nursery { orders, execs } => Nursery::run(&board, orders, execs),
            Role::Worker { orders, slot } => work(&board, slot, &orders, orders.group),
        }
    });
    exit(played);
}

fn exit(outcome: io::Result<()>) -> ! {
    if let Err(error) = &outcome {
        _ = writeln!(io::stderr(), "error: a poolsim helper process failed: {error}");
    }
    // SAFETY: it ends the process at once, without the exit handlers of a `main` that never ran.
    unsafe { libc::_exit(outcome.is_err().into()) }
}

fn work(board: &Board, slot: u32, orders: &Orders, nursery: i32) -> io::Result<()> {
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if process::getppid() != Pid::from_raw(nursery) {
        // The nursery died before the line above.
        return Ok(());
    }
    rustix::thread::set_name(c"pool-worker")?;
    if matches!(orders.work, Work::Command(_)) || orders.brief.is_some() {
        // Commands, and what a user's roles start, would inherit the nursery's mask.
        mask_child_signal(libc::SIG_UNBLOCK);
    }
    Worker::live(board, slot, orders, &|report| {
        board.post(slot, report);
        board.bell().ring();
    })
}

struct Nursery<'a> {
    board: &'a Board,
    orders: Orders,
    execs: bool,
    /// The mailboxes of the workers to create, and of those that live.
    wanted: VecDeque<u32>,
    children: HashMap<Pid, u32>,
    paused_until: Nanos,
}

impl Nursery<'_> {
    fn run(board: &Board, mut orders: Orders, execs: bool) -> io::Result<()> {
        let own_id = process::getpid();
        orders.group = own_id.as_raw_pid();
        // What the workers leave behind then becomes this process's child, and not init's.
        _ = process::set_child_subreaper(Some(own_id));
        let mut nursery = Nursery {
            board,
            orders,
            execs,
            wanted: VecDeque::new(),
            children: HashMap::new(),
            paused_until: 0,
        };
        let served = nursery.serve();
        // The workers are reaped here, so that their processor time is counted and none is left
        // as a zombie. Killing the group at last ends this process too.
        nursery.children.keys().for_each(|&child| _ = process::kill_process(child, Signal::KILL));
        nursery
            .children
            .keys()
            .for_each(|&child| _ = process::waitpid(Some(child), WaitOptions::empty()));
        process_tree::kill_leftovers(own_id, nursery.orders.mark.as_deref());
        nursery.reap();
        served?;
        Ok(process::kill_process_group(own_id, Signal::KILL)?)
    }

    /// Returns when the supervisor's pipe closes.
    fn serve(&mut self) -> io::Result<()> {
        rustix::thread::set_name(c"pool-nursery")?;
        let mut pipe = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let mut deaths = child_signals()?;
        loop {
            let next_turn = self.wanted.front().map(|&slot| self.turn_of(slot));
            let pause = next_turn.map(|turn| clock::timespec(turn.saturating_sub(clock::now())));
            let mut watched =
                [PollFd::new(&pipe, PollFlags::IN), PollFd::new(&deaths, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut watched, pause.as_ref()))?;
            let [has_orders, has_deaths] = watched.map(|file| !file.revents().is_empty());
            // Each number is written whole, so a read of a multiple of 4 bytes splits none.
            let mut buffer = [0; 1024];
            if has_orders {
                match pipe.read(&mut buffer)? {
                    0 => return Ok(()),
                    length => {
                        let words = buffer[..length].as_chunks().0.iter().copied();
                        words.map(u32::from_ne_bytes).for_each(|word| self.obey(word));
                    }
                }
            }
            if has_deaths {
                _ = deaths.read(&mut buffer)?;
                self.reap();
            }
            if let Some(&slot) =
                self.wanted.front().filter(|&&slot| self.turn_of(slot) <= clock::now())
            {
                self.wanted.pop_front();
                self.create(slot);
            }
        }
    }

    fn obey(&mut self, word: u32) {
        if word & KILL == 0 {
            self.wanted.push_back(word);
        } else if let Some((&child, _)) =
            self.children.iter().find(|(_, slot)| **slot | KILL == word)
        {
            _ = process::kill_process(child, Signal::KILL);
        }
    }

    fn turn_of(&self, slot: u32) -> Nanos {
        self.board.mailbox(slot).create_at.load(Relaxed).max(self.paused_until)
    }

    fn create(&mut self, slot: u32) {
        if self.board.signals(slot) & signal::EXIT != 0 {
            return self.board.post(slot, Report::Gone);
        }
        match if self.execs { self.exec(slot) } else { self.fork(slot) } {
            Ok(child) => {
                self.board.mailbox(slot).pid.store(child.as_raw_pid() as u32, Relaxed);
                self.children.insert(child, slot);
            }
            Err(_) => {
                self.paused_until = clock::now() + PAUSE_AFTER_REFUSAL;
                self.board.post(slot, Report::NotCreated);
                self.board.bell().ring();
            }
        }
    }

    fn fork(&self, slot: u32) -> io::Result<Pid> {
        // SAFETY: this process has one thread, so the child inherits no lock that is held.
        match unsafe { libc::fork() } {
            0 => exit(work(self.board, slot, &self.orders, self.orders.group)),
            child => Pid::from_raw(child.max(0)).ok_or_else(io::Error::last_os_error),
        }
    }

    fn exec(&self, slot: u32) -> io::Result<Pid> {
        let mut command = Role::Worker { orders: self.orders.clone(), slot }.command()?;
        Ok(Pid::from_child(&command.stdout(Stdio::null()).spawn()?))
    }

    fn reap(&mut self) {
        while let Ok(Some((child, _))) = process::wait(WaitOptions::NOHANG) {
            let Some(slot) = self.children.remove(&child) else { continue };
            let was_told = self.board.signals(slot) & signal::EXIT != 0;
            self.board.post(slot, Report::Gone);
            if !was_told {
                self.board.bell().ring_hard();
            }
        }
    }
}

/// Blocks or unblocks the signal that a child has ended, and returns the set that holds it.
fn mask_child_signal(how: libc::c_int) -> libc::sigset_t {
    // SAFETY: the set is initialised before it is read. The default action is restored in case the
    // caller ignored the signal, which would have the kernel reap children unseen.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGCHLD);
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(how, &set, std::ptr::null_mut());
        set
    }
}

/// A file that becomes readable when a child has ended.
fn child_signals() -> io::Result<File> {
    let set = mask_child_signal(libc::SIG_BLOCK);
    // SAFETY: `signalfd` only reads the set, and returns a new descriptor that nothing else owns.
    unsafe {
        match libc::signalfd(-1, &set, libc::SFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}
