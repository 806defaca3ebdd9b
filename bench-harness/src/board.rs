//! The shared memory through which the supervisor and its workers talk.
//!
//! It holds only atomics and no lock, so a worker that is killed at any point leaves it usable.
//! A layout's annex follows it in the same mapping.
//! It has no name, so the kernel frees it when the last process that maps it ends.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::MmapRaw;
use poolsim_model::MachineLoad;
use poolsim_model::layout::{BRIEF, Post};
use poolsim_model::time::{NEVER, Nanos};
use poolsim_model::workload::Request;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::thread::futex;

use crate::clock;
use crate::sync::{Bell, Futex, Word};

/// Mailboxes. A worker keeps its own until it has really exited, so there are spare ones.
pub(crate) const SLOTS: usize = 8192;

/// What the supervisor tells a worker. They are bits of one word.
pub(crate) mod signal {
    /// A request is in the mailbox.
    pub const JOB: u32 = 1;
    /// Finish the request now.
    pub const INTERRUPT: u32 = 1 << 1;
    pub const EXIT: u32 = 1 << 2;
    /// The device has served the request.
    pub const SERVED: u32 = 1 << 3;
    /// More memory is to be paged out.
    pub const TRIM: u32 = 1 << 4;
    /// Set by the worker: it is in the kernel and needs waking.
    pub(super) const ASLEEP: u32 = 1 << 5;
}

/// What the supervisor is told about a worker, in the order in which it can happen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Report {
    Ready,
    WantsDevice,
    Finished,
    /// The request went wrong, and the worker goes on.
    Failed,
    /// The worker has ended, told to or not. This or the next is a mailbox's last report.
    Gone,
    NotCreated,
}

const REPORTS: [Report; 6] = [
    Report::Ready,
    Report::WantsDevice,
    Report::Finished,
    Report::Failed,
    Report::Gone,
    Report::NotCreated,
];

/// A mapping of the shared memory.
pub(crate) struct Board {
    mapping: MmapRaw,
    futex_flags: futex::Flags,
}

/// All zeros is its starting state.
#[repr(C)]
pub(crate) struct Layout {
    doorbell: Line<AtomicU32>,
    /// A bit for each mailbox that has reports.
    flagged: Line<[AtomicU64; SLOTS / 64]>,
    /// The monotonic clock at a layout's time 0, with its bits inverted, so that it starts as never.
    epoch: Line<AtomicU64>,
    /// The length of the text with which the annex begins.
    preface: AtomicU64,
    /// Whether the last request is in its producer's inbox.
    pub is_fed: AtomicU32,
    /// All the processor time of a layout's workers so far.
    pub layout_cpu_time: AtomicU64,
    /// The processor time of the workers' requests so far.
    pub cpu_time: AtomicU64,
    /// Workers in their computing phase.
    pub computing: AtomicU32,
    /// The part of memory to keep paged out, as the bits of an `f32`.
    paged_out: AtomicU32,
    mailboxes: [Mailbox; SLOTS],
}

/// Keeps its contents on cache lines of their own.
#[repr(C, align(64))]
pub(crate) struct Line<T>(pub T);

/// One worker's. Times are on the monotonic clock.
#[repr(C, align(64))]
pub(crate) struct Mailbox {
    signals: AtomicU32,
    reports: AtomicU32,
    /// When the request was due to start, then its `cpu`, `io`, `memory` and `id`.
    job: [AtomicU64; 5],
    class_and_attempt: AtomicU32,
    /// Whether the worker is counted in [`Layout::computing`].
    is_computing: AtomicU32,
    /// When the worker began its request, and when it made its latest report.
    pub started: AtomicU64,
    pub reported: AtomicU64,
    /// How much later than asked the request's wait ended.
    pub overslept: AtomicU64,
    /// The worker is not created before the first, nor ready before the second.
    pub create_at: AtomicU64,
    pub ready_at: AtomicU64,
    /// A process worker's id, once it has one.
    pub pid: AtomicU32,
    /// The process id of the command that the worker is running, or 0.
    pub command: AtomicU32,
    /// In a layout: the worker's group and index, and whether it is there from the start.
    post: [AtomicU32; 3],
}

impl Mailbox {
    pub fn set_post(&self, post: Post, is_initial: bool) {
        let words = [post.group, post.index, is_initial.into()];
        self.post.iter().zip(words).for_each(|(word, value)| word.store(value, Relaxed));
    }

    pub fn post(&self) -> (Post, bool) {
        let [group, index, is_initial] = self.post.each_ref().map(|word| word.load(Relaxed));
        (Post { group, index }, is_initial != 0)
    }
}

impl Board {
    /// A new board, and the file through which other processes can map it. Its `annex` has this many
    /// bytes, and begins with `preface`.
    pub fn create(
        between_processes: bool,
        preface: &[u8],
        annex: usize,
    ) -> io::Result<(Self, File)> {
        let file = File::from(memfd_create("poolsim", MemfdFlags::CLOEXEC)?);
        file.set_len((size_of::<Layout>() + annex) as u64)?;
        file.write_all_at(preface, size_of::<Layout>() as u64)?;
        let futex_flags =
            if between_processes { futex::Flags::empty() } else { futex::Flags::PRIVATE };
        let board = Self { mapping: MmapRaw::map_raw(&file)?, futex_flags };
        board.preface.store(preface.len() as u64, SeqCst);
        Ok((board, file))
    }

    /// The board that this process was given as its standard input.
    pub fn inherit() -> io::Result<Self> {
        let mapping = MmapRaw::map_raw(&io::stdin())?;
        if mapping.len() < size_of::<Layout>() {
            return Err(io::Error::other("standard input is not the harness's shared memory"));
        }
        Ok(Self { mapping, futex_flags: futex::Flags::empty() })
    }

    /// The start of `bytes` at `offset` in the annex.
    #[inline]
    pub fn annex(&self, offset: usize, bytes: usize) -> NonNull<u8> {
        let start = size_of::<Layout>() + offset;
        assert!(start + bytes <= self.mapping.len());
        NonNull::new(self.mapping.as_mut_ptr().wrapping_add(start)).expect("a mapping is not at 0")
    }

    pub fn preface(&self) -> &[u8] {
        let length = self.preface.load(Relaxed) as usize;
        // SAFETY: these bytes were written before the board was mapped, and never are again.
        unsafe { NonNull::slice_from_raw_parts(self.annex(0, length), length).as_ref() }
    }

    /// A word of this mapping as a futex.
    #[inline]
    pub fn word<'a>(&self, word: &'a AtomicU32) -> Word<'a> {
        Word(word, self.futex_flags)
    }

    /// The supervisor's.
    #[inline]
    pub fn bell(&self) -> Bell<Word<'_>> {
        Bell(self.word(&self.doorbell.0))
    }

    /// The monotonic clock at a layout's time 0, or [`NEVER`] until that is set.
    #[inline]
    pub fn epoch(&self) -> Nanos {
        !self.epoch.0.load(Relaxed)
    }

    pub fn set_epoch(&self, epoch: Nanos) {
        self.epoch.0.store(!epoch, SeqCst);
    }

    /// What the workers' requests take of the processors.
    pub fn load(&self) -> MachineLoad {
        MachineLoad {
            cpu_time: self.cpu_time.load(Relaxed) as f64,
            computing: self.computing.load(Relaxed).min(SLOTS as u32),
            io_waiting: 0,
        }
    }

    pub fn is_between_processes(&self) -> bool {
        self.futex_flags.is_empty()
    }

    #[inline]
    pub fn mailbox(&self, slot: u32) -> &Mailbox {
        &self.mailboxes[slot as usize]
    }

    /// Clears a mailbox whose worker is gone.
    pub fn reset(&self, slot: u32) {
        self.set_computing(slot, false);
        self.mailbox(slot).pid.store(0, Relaxed);
        self.mailbox(slot).command.store(0, Relaxed);
        self.mailbox(slot).signals.store(0, SeqCst);
    }

    /// Sets `signals` for a worker. If it returns true, [`Self::wake`] must follow.
    #[inline]
    #[must_use]
    pub fn signal(&self, slot: u32, signals: u32) -> bool {
        self.mailbox(slot).signals.fetch_or(signals, SeqCst) & signal::ASLEEP != 0
    }

    /// Gives a request to a worker that has none. Returns as [`Self::signal`] does.
    #[inline]
    #[must_use]
    pub fn give(&self, slot: u32, request: &Request, due: Nanos) -> bool {
        let mailbox = self.mailbox(slot);
        let fields = [due, request.cpu, request.io, request.memory, request.id];
        mailbox.job.iter().zip(fields).for_each(|(field, value)| field.store(value, Relaxed));
        mailbox
            .class_and_attempt
            .store(u32::from(request.class) << 16 | u32::from(request.attempt), Relaxed);
        self.signal(slot, signal::JOB)
    }

    pub fn wake(&self, slot: u32) {
        self.word(&self.mailbox(slot).signals).wake(1);
    }

    /// Takes the request that [`signal::JOB`] announced.
    #[inline]
    pub fn take_job(&self, slot: u32) -> Request {
        let mailbox = self.mailbox(slot);
        self.clear(slot, signal::JOB);
        let mut request = Request::default();
        [request.arrival, request.cpu, request.io, request.memory, request.id] =
            mailbox.job.each_ref().map(|field| field.load(Relaxed));
        let both = mailbox.class_and_attempt.load(Relaxed);
        (request.class, request.attempt) = ((both >> 16) as u16, both as u16);
        request
    }

    #[inline]
    pub fn signals(&self, slot: u32) -> u32 {
        self.mailbox(slot).signals.load(Acquire)
    }

    #[inline]
    pub fn clear(&self, slot: u32, signals: u32) {
        self.mailbox(slot).signals.fetch_and(!signals, SeqCst);
    }

    /// Sleeps until one of the `wanted` signals is set, or `deadline`. Returns those that are.
    pub fn await_signal(&self, slot: u32, wanted: u32, deadline: Nanos) -> u32 {
        let word = &self.mailbox(slot).signals;
        let mut seen = word.load(Acquire);
        while seen & wanted == 0 && (deadline == NEVER || clock::now() < deadline) {
            // The supervisor either sees this bit and wakes us, or has changed the word first.
            seen = word.fetch_or(signal::ASLEEP, SeqCst) | signal::ASLEEP;
            if seen & wanted == 0 {
                self.word(word).wait(seen, deadline);
            }
            seen = word.fetch_and(!signal::ASLEEP, SeqCst);
        }
        seen & wanted
    }

    /// Leaves a report for the supervisor to collect.
    #[inline]
    pub fn post(&self, slot: u32, report: Report) {
        self.mailbox(slot).reports.fetch_or(1 << report as u32, SeqCst);
        self.flagged.0[slot as usize / 64].fetch_or(1 << (slot % 64), SeqCst);
    }

    /// Takes the reports of the first `slots` mailboxes.
    #[inline]
    pub fn collect(&self, slots: usize, mut each: impl FnMut(u32, Report)) {
        for (word, first) in self.flagged.0[..slots.div_ceil(64)].iter().zip((0..).step_by(64)) {
            let mut flags = if word.load(SeqCst) == 0 { 0 } else { word.swap(0, SeqCst) };
            while flags != 0 {
                let slot = first + flags.trailing_zeros();
                flags &= flags - 1;
                let reports = self.mailbox(slot).reports.swap(0, SeqCst);
                let posted =
                    REPORTS.into_iter().filter(|&report| reports & 1 << report as u32 != 0);
                posted.for_each(|report| each(slot, report));
            }
        }
    }

    /// Counts a worker among the computing, or stops counting it. Either side may say so twice.
    pub fn set_computing(&self, slot: u32, is_computing: bool) {
        let was = self.mailbox(slot).is_computing.swap(is_computing.into(), Relaxed);
        self.computing.fetch_add(u32::from(is_computing).wrapping_sub(was), Relaxed);
    }

    pub fn paged_out(&self) -> f64 {
        f32::from_bits(self.paged_out.load(Relaxed)).into()
    }

    pub fn set_paged_out(&self, part: f64) {
        self.paged_out.store((part as f32).to_bits(), Relaxed);
    }
}

impl std::ops::Deref for Board {
    type Target = Layout;

    #[inline]
    fn deref(&self) -> &Layout {
        // SAFETY: the mapping is page-aligned, as long as a `Layout`, and lives as long as `self`.
        // A `Layout` is atomics and padding: any bytes are valid, and other processes may write them.
        unsafe { &*self.mapping.as_ptr().cast() }
    }
}

/// Stays awake until `has_come`, for at most [`BRIEF`]. It yields after looking `looks` times,
/// in case the other side is waiting for this very processor.
pub(crate) fn linger(looks: u32, has_come: impl Fn() -> bool) {
    let mut end = None;
    loop {
        for _ in 0..looks {
            if has_come() {
                return;
            }
            std::hint::spin_loop();
        }
        let now = clock::now();
        if now > *end.get_or_insert(now + BRIEF) {
            return;
        }
        std::thread::yield_now();
    }
}
