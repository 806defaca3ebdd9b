//! The shared memory of a job server: fixed arrays of words, with no pointer and no lock.
//!
//! Every word has one writer, and is read and written whole, so looking at it is always safe.
//! A slot's state is not stored. Each ring has three counts that only grow: the slots that the
//! distributor has made new, that the worker has made done, and that the rollup has emptied. Task
//! `n` of a ring is in slot `n % slots`, and each count is raised after the slot's data is written
//! or read. A process can therefore die between any two writes and leave a state that is true.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, fence};

use super::{Data, Plain, Role, RoleError, Settings, Spins};
use crate::layout::{Event, Fault, Hand};

/// Words that several processes reach. A model checker has its own.
pub trait Words {
    /// Reads one.
    fn load(&self, index: usize, order: Ordering) -> u64;
    /// Writes one.
    fn store(&self, index: usize, value: u64, order: Ordering);
    /// Keeps the caller's later reads from passing its earlier writes.
    fn fence(&self);
}

impl Words for [AtomicU64] {
    #[inline]
    fn load(&self, index: usize, order: Ordering) -> u64 {
        self[index].load(order)
    }

    #[inline]
    fn store(&self, index: usize, value: u64, order: Ordering) {
        self[index].store(value, order);
    }

    #[inline]
    fn fence(&self) {
        fence(SeqCst);
    }
}

/// The states through which a slot goes, again and again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SlotState {
    /// The distributor has put a task in it.
    New,
    /// Its worker has begun. To others it is still new.
    Begun,
    /// Its worker has finished.
    Done,
    /// The rollup has collected it.
    Empty,
}

/// Words in a cache line. Those of different writers are kept on different lines.
const LINE: usize = 8;
/// Words for the text of a role's latest error.
const NOTE: usize = 32;

/// The words of the header, by writer.
#[derive(Clone, Copy)]
pub(super) enum Word {
    // The foreman's.
    /// A [`Mode`] in the low two bits, and above them how often it has been set.
    Mode = 0,
    Allowed,
    /// A bit for each of [`Spins`].
    Spins,
    Restarts,
    // The distributor's that others go by.
    /// The processes that it places tasks on.
    InUse = LINE as isize,
    /// The `Mode` word under which it has found no job open.
    Drained,
    HasNoJobs,
    HasFinished,
    /// Set while it waits for the rollup.
    WantsRoom = 2 * LINE as isize,
    JobsOpened,
    JobsCut,
    // Its counts.
    Refused = 3 * LINE as isize,
    FailedDistributions,
    JobWaits,
    SeenNew,
    SeenDone,
    SeenIdle,
    // The rollup's.
    RolledUp = 4 * LINE as isize,
    Failed,
    JobsClosed,
}

const HEADER: usize = 5 * LINE;

/// What the foreman wants of the roles.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Run,
    Pause,
    Stop,
    /// Exit now, whatever is open.
    Quit,
}

impl Mode {
    #[inline]
    pub fn of(word: u64) -> Self {
        [Self::Run, Self::Pause, Self::Stop, Self::Quit][word as usize % 4]
    }
}

/// Where everything is, in words.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub(super) settings: Settings,
    job: usize,
    task: usize,
    /// The lengths of a job's entry, of a slot, and of a process's counts and slots.
    entry: usize,
    slot: usize,
    ring: usize,
    /// Where these begin.
    entries: usize,
    cut: usize,
    freed: usize,
    rings: usize,
    notes: usize,
}

impl Shape {
    /// For a server of `D` with settings that pass [`Settings::check`].
    pub fn of<D: Data>(settings: &Settings) -> Self {
        let lines = |words: usize| words.next_multiple_of(LINE);
        let [job, task, server] =
            [size_of::<D::Job>(), size_of::<D::Task>(), size_of::<D::Server>()]
                .map(|bytes| bytes.div_ceil(8));
        let (entry, slot) = (lines(2 + job) + lines(3 + job), lines(2 + 2 * task));
        let (jobs, ring) = (settings.max_jobs as usize, 3 * LINE + settings.slots as usize * slot);
        let entries = HEADER + lines(1 + server);
        let cut = entries + jobs * entry;
        let (freed, rings) = (cut + lines(jobs), cut + 2 * lines(jobs));
        let notes = rings + settings.max_processes as usize * ring;
        Self {
            settings: *settings,
            job,
            task,
            entry,
            slot,
            ring,
            entries,
            cut,
            freed,
            rings,
            notes,
        }
    }

    /// The length of the whole.
    pub fn words(&self) -> usize {
        self.notes + self.settings.seats() as usize * NOTE
    }
}

/// A view of a job server's memory, which starts as all zeros.
pub struct Memory<'a, W: ?Sized = [AtomicU64]> {
    words: &'a W,
    pub(super) shape: Shape,
}

impl<W: ?Sized> Clone for Memory<'_, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<W: ?Sized> Copy for Memory<'_, W> {}

/// The places of one process's counts.
#[derive(Clone, Copy)]
pub(super) struct Ring {
    pub placed: usize,
    pub done: usize,
    /// The task last begun, plus 1, above the low 16 bits, and in them the earlier tries at it.
    pub attempt: usize,
    pub retried: usize,
    pub collected: usize,
}

/// The places of one slot's parts. The worker writes the last two, so a task outlives its death.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// The entry of the task's job.
    pub entry: usize,
    pub task: usize,
    pub has_failed: usize,
    pub result: usize,
}

/// The places of one open job's parts: three of the distributor's, then the rollup's.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Jobs are numbered from 1.
    pub number: usize,
    /// Set when the job is cut.
    pub tasks: usize,
    pub job: usize,
    /// The number of the job that the rest is about, and the last that was closed here.
    pub rolling: usize,
    pub closed: usize,
    /// Published, as by [`Memory::publish`].
    pub rolled_job: usize,
}

impl<'a, W: Words + ?Sized> Memory<'a, W> {
    /// `words` has at least [`Shape::words`].
    pub fn new(words: &'a W, shape: Shape) -> Self {
        Self { words, shape }
    }

    /// Sets the words that do not start as 0.
    pub(super) fn prepare(&self) {
        let settings = &self.shape.settings;
        let processes = settings.processes.unwrap_or(settings.max_processes).into();
        self.set(Word::Allowed, processes);
        self.set(Word::InUse, processes);
        self.set_spins(settings.spins);
    }

    /// Has every role of the server in `words` exit, once it is rung and out of the call it is in.
    pub fn quit(words: &W) {
        words.store(Word::Mode.index(), Mode::Quit as u64, Release);
    }

    /// The server-wide data.
    pub fn server<D: Data>(&self) -> D::Server {
        self.published(HEADER)
    }

    pub(super) fn publish_server<T: Plain>(&self, server: &T) {
        self.publish(HEADER, server);
    }

    /// Sees all that the word's writer wrote before it.
    #[inline]
    pub(super) fn get(&self, place: impl Place) -> u64 {
        self.words.load(place.index(), Acquire)
    }

    #[inline]
    pub(super) fn set(&self, place: impl Place, value: u64) {
        self.words.store(place.index(), value, Release);
    }

    /// For the word's one writer.
    #[inline]
    pub(super) fn add(&self, place: impl Place, more: u64) {
        self.set(place, self.words.load(place.index(), Relaxed) + more);
    }

    #[inline]
    pub(super) fn fence(&self) {
        self.words.fence();
    }

    /// Data that a count, read before, has handed over.
    #[inline]
    pub(super) fn read<T: Plain>(&self, start: usize) -> T {
        self.read_with(start, Relaxed)
    }

    /// Data that a count, set after, will hand over.
    #[inline]
    pub(super) fn write<T: Plain>(&self, start: usize, value: &T) {
        self.write_with(start, value, Relaxed);
    }

    /// Writes data that others may read at any time, after a word that is odd meanwhile.
    #[inline]
    pub(super) fn publish<T: Plain>(&self, start: usize, value: &T) {
        if size_of::<T>() > 0 {
            self.add(start, 1);
            self.write_with(start + 1, value, Release);
            self.add(start, 1);
        }
    }

    /// A whole version of published data. Only if its writer has died or is stopped halfway may
    /// it be a mix of two, which is still a valid value.
    pub(super) fn published<T: Plain>(&self, start: usize) -> T {
        for _ in 0..10_000 {
            let version = self.get(start);
            let value = self.read_with(start + 1, Acquire);
            if version.is_multiple_of(2) && self.get(start) == version {
                return value;
            }
            std::thread::yield_now();
        }
        self.read(start + 1)
    }

    #[inline]
    pub(super) fn mode(&self) -> Mode {
        Mode::of(self.get(Word::Mode))
    }

    pub(super) fn set_mode(&self, mode: Mode) {
        self.set(Word::Mode, (self.get(Word::Mode) / 4 + 1) * 4 + mode as u64);
    }

    /// Whether the workers and the rollup are to exit.
    #[inline]
    pub(super) fn is_over(&self) -> bool {
        self.mode() == Mode::Quit || self.get(Word::HasFinished) != 0
    }

    pub(super) fn spins(&self) -> Spins {
        let has = |bit: u32| self.get(Word::Spins) >> bit & 1 != 0;
        Spins { distributor: has(0), workers: has(1), rollup: has(2) }
    }

    pub(super) fn set_spins(&self, spins: Spins) {
        let [first, second, third] =
            [spins.distributor, spins.workers, spins.rollup].map(u64::from);
        self.set(Word::Spins, first | second << 1 | third << 2);
    }

    #[inline]
    pub(super) fn ring(&self, process: u32) -> Ring {
        let placed = self.shape.rings + process as usize * self.shape.ring;
        let done = placed + LINE;
        Ring { placed, done, attempt: done + 1, retried: done + 2, collected: done + LINE }
    }

    /// How many of a process's slots are new, and how many done. The counts are read in the order
    /// that keeps both from being negative.
    #[inline]
    pub(super) fn slots_of(&self, process: u32) -> (u64, u64) {
        let ring = self.ring(process);
        let [collected, done, placed] =
            [ring.collected, ring.done, ring.placed].map(|at| self.get(at));
        (placed - done, done - collected)
    }

    /// The slot of a ring's task number `count`.
    #[inline]
    pub(super) fn slot(&self, ring: Ring, count: u64) -> Slot {
        let place = (count % u64::from(self.shape.settings.slots)) as usize;
        let entry = ring.collected + LINE + place * self.shape.slot;
        Slot { entry, has_failed: entry + 1, task: entry + 2, result: entry + 2 + self.shape.task }
    }

    #[inline]
    pub(super) fn entry(&self, entry: u64) -> Entry {
        let number = self.shape.entries + entry as usize * self.shape.entry;
        let rolling = number + (2 + self.shape.job).next_multiple_of(LINE);
        let (tasks, job, closed, rolled_job) = (number + 1, number + 2, rolling + 1, rolling + 2);
        Entry { number, tasks, job, rolling, closed, rolled_job }
    }

    /// The places of the entries of the `count`th job to be cut, and of the `count`th to be closed.
    #[inline]
    pub(super) fn notices(&self, count: u64) -> (usize, usize) {
        let place = (count % u64::from(self.shape.settings.max_jobs)) as usize;
        (self.shape.cut + place, self.shape.freed + place)
    }

    /// Keeps the text of a role's error. If it is fatal, tells the overseer and returns `None`.
    pub fn report(&self, hand: &impl Hand, role: Role, error: &RoleError) -> Option<()> {
        let (RoleError::Data(text) | RoleError::Fatal(text)) = error;
        let mut note = [0u8; (NOTE - 1) * 8];
        let length = text.floor_char_boundary(note.len());
        note[..length].copy_from_slice(&text.as_bytes()[..length]);
        let start = self.shape.notes + role.seat() as usize * NOTE;
        // The worker before this one may have died halfway through a note.
        self.add(start, self.get(start) % 2);
        self.publish(start, &note);
        if matches!(error, RoleError::Data(_)) {
            return Some(());
        }
        hand.tell(Event::Fault(Fault::Fatal));
        hand.alert();
        None
    }

    /// The text of a role's latest error.
    pub(super) fn note(&self, role: Role) -> Option<String> {
        let note: [u8; (NOTE - 1) * 8] =
            self.published(self.shape.notes + role.seat() as usize * NOTE);
        let text = String::from_utf8_lossy(&note).trim_end_matches('\0').to_owned();
        Some(text).filter(|text| !text.is_empty())
    }

    #[inline]
    fn read_with<T: Plain>(&self, start: usize, order: Ordering) -> T {
        let mut value = T::new_zeroed();
        for (bytes, index) in value.as_mut_bytes().chunks_mut(8).zip(start..) {
            bytes.copy_from_slice(&self.words.load(index, order).to_ne_bytes()[..bytes.len()]);
        }
        value
    }

    #[inline]
    fn write_with<T: Plain>(&self, start: usize, value: &T, order: Ordering) {
        for (bytes, index) in value.as_bytes().chunks(8).zip(start..) {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            self.words.store(index, u64::from_ne_bytes(word), order);
        }
    }
}

/// A word of the header, or any word by its index.
pub(super) trait Place: Copy {
    fn index(self) -> usize;
}

impl Place for Word {
    #[inline]
    fn index(self) -> usize {
        self as usize
    }
}

impl Place for usize {
    #[inline]
    fn index(self) -> usize {
        self
    }
}
