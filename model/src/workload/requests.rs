//! The requests of one replication, drawn a block at a time.

use rand::RngExt;

use super::arrivals::{Batches, Process};
use super::rows::Rows;
use super::{Class, Distribution, Workload};
use crate::limits;
use crate::random::{Purpose, Rng, Seed};
use crate::time::{HORIZON, NEVER, Nanos, whole};

/// Requests drawn at once: enough to pay for the set-up, few enough to stay in the first cache.
const BLOCK: usize = 128;

/// One request, or one attempt at it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Request {
    /// When it is scheduled to reach the pool.
    pub arrival: Nanos,
    /// Computing, on one processor.
    pub cpu: Nanos,
    /// Waiting, after the computing.
    pub io: Nanos,
    /// Bytes held from start to completion.
    pub memory: u64,
    /// Counts from 0 in order of arrival. For a trace that is not resampled, the row.
    pub id: u64,
    /// Where its client's state is kept, if clients have any.
    pub(crate) ticket: u32,
    /// 0 for the first attempt, then 1 for the first retry, and so on.
    pub attempt: u16,
    /// An index into [`Workload::classes`].
    pub class: u16,
}

impl Request {
    /// Whether both are the same attempt at the same request.
    pub(crate) fn is_attempt(&self, other: &Self) -> bool {
        (self.id, self.attempt) == (other.id, other.attempt)
    }
}

/// The requests of one replication, in order of arrival.
pub struct Requests<'a> {
    /// `block[taken]` is next. After the last request of a block comes one that arrives [`NEVER`].
    block: Box<[Request; BLOCK]>,
    taken: usize,
    /// The arrival of `block[taken + 1]`, which the event loop then need not wait for.
    after_next: Nanos,
    drawn: u64,
    workload: &'a Workload,
    process: Box<dyn Process + 'a>,
    rows: Option<Rows<'a>>,
    arrival_rng: Rng,
    class_rng: Rng,
    work_rngs: [Rng; 3],
}

impl<'a> Requests<'a> {
    /// The requests of `workload` for a replication, counted from 0.
    pub fn new(workload: &'a Workload, replication: u32) -> Self {
        let seed = Seed::new(workload.seed, replication);
        let mut arrival_rng = seed.stream(Purpose::Arrivals);
        let end = workload.duration.unwrap_or(HORIZON);
        // From the same numbers as the process, so that both play the same resample.
        let rows = Rows::of(&workload.arrivals, &mut arrival_rng.clone());
        let mut process = workload.arrivals.process(end, &mut arrival_rng);
        if let Some(size) = &workload.batch {
            process = Box::new(Batches::new(process, size));
        }
        let mut requests = Self {
            block: Box::new([Request::default(); BLOCK]),
            taken: 0,
            after_next: 0,
            drawn: 0,
            workload,
            process,
            rows,
            arrival_rng,
            class_rng: seed.stream(Purpose::Class),
            work_rngs: [Purpose::Cpu, Purpose::Io, Purpose::Memory].map(|work| seed.stream(work)),
        };
        requests.draw_block();
        requests
    }

    /// The earlier request whose connection the request `id` takes, if a log tells of one.
    pub fn previous_on_connection(&self, id: u64) -> Option<u64> {
        self.rows.as_ref()?.previous_on_connection(id)
    }

    /// The arrival of the next request. [`NEVER`] calls for [`Self::refill`].
    #[inline(always)]
    pub(crate) fn next_arrival(&self) -> Nanos {
        self.block[self.taken % BLOCK].arrival
    }

    /// The next request, which must not arrive [`NEVER`], and the new [`Self::next_arrival`].
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> (&Request, Nanos) {
        let (request, next) = (&self.block[self.taken % BLOCK], self.after_next);
        self.after_next = self.block[(self.taken + 2) % BLOCK].arrival;
        self.taken += 1;
        (request, next)
    }

    /// Follows a block that is used up with the next, unless it was the last.
    #[inline]
    pub(crate) fn refill(&mut self) {
        if self.taken == BLOCK - 1 {
            self.draw_block();
        }
    }

    #[inline(never)]
    fn draw_block(&mut self) {
        let workload = self.workload;
        let first = self.drawn;
        let left = workload.requests.unwrap_or(2 * limits::REQUESTS) - first;
        let block = &mut self.block[..left.min(BLOCK as u64 - 1) as usize];
        self.process.fill(&mut self.arrival_rng, block);
        let end = workload.duration.unwrap_or(HORIZON);
        let count = match block.last() {
            Some(last) if last.arrival < end => block.len(),
            _ => block.partition_point(|request| request.arrival < end),
        };
        let block = &mut block[..count];
        block.iter_mut().zip(first..).for_each(|(request, id)| request.id = id);
        self.rows.as_ref().inspect(|rows| rows.fill(block));

        // What no trace records is drawn.
        let trace = self.rows.as_ref().map(|rows| rows.trace);
        if workload.classes.len() > 1 && trace.is_none_or(|trace| trace.class.is_none()) {
            for request in block.iter_mut() {
                request.class = pick_class(&workload.classes, self.class_rng.random());
            }
        }

        let [cpu_rng, io_rng, memory_rng] = &mut self.work_rngs;
        let mut column = Column { block, classes: &workload.classes, is_first: first == 0 };
        let [cpu, io, memory] = trace.map_or([false; 3], |trace| {
            [&trace.cpu, &trace.io, &trace.memory].map(Option::is_some)
        });
        column.fill(cpu, |class| &class.cpu, cpu_rng, |request| &mut request.cpu);
        column.fill(io, |class| &class.io, io_rng, |request| &mut request.io);
        column.fill(memory, |class| &class.memory, memory_rng, |request| &mut request.memory);
        if workload.classes.iter().any(|class| class.memory.is_random()) {
            column.block.iter_mut().for_each(|to| to.memory = to.memory.min(limits::WORKER_MEMORY));
        }

        self.block[count].arrival = NEVER;
        self.drawn += count as u64;
        (self.taken, self.after_next) = (0, self.block[1].arrival);
    }
}

impl Iterator for Requests<'_> {
    type Item = Request;

    #[inline]
    fn next(&mut self) -> Option<Request> {
        self.refill();
        (self.next_arrival() != NEVER).then(|| *self.pop().0)
    }
}

/// Fills one field of a block's requests.
struct Column<'a> {
    block: &'a mut [Request],
    classes: &'a [Class],
    is_first: bool,
}

impl Column<'_> {
    #[inline]
    fn fill(
        &mut self,
        is_recorded: bool,
        distribution: impl Fn(&Class) -> &Distribution,
        rng: &mut Rng,
        field: impl Fn(&mut Request) -> &mut u64,
    ) {
        let requests = self.block.iter_mut();
        match self.classes {
            _ if is_recorded => {}
            // A constant is still there from the first block.
            [only] if !self.is_first && !distribution(only).is_random() => {}
            [only] => {
                distribution(only)
                    .sample_each(rng, requests, |to, value| *field(to) = whole(value));
            }
            classes => requests.for_each(|to| {
                *field(to) = whole(distribution(&classes[usize::from(to.class)]).sample(rng));
            }),
        }
    }
}

/// The class within whose share `point`, in `0..1`, falls.
fn pick_class(classes: &[Class], mut point: f64) -> u16 {
    let mut class = 0;
    for earlier in &classes[..classes.len() - 1] {
        point -= earlier.share;
        class += u16::from(point >= 0.0);
    }
    class
}
