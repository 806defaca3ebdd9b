use std::sync::Arc;
use std::sync::atomic::Ordering::{self, SeqCst};
use std::task::{Context, Waker};
use std::time::Duration;

use loom::sync::atomic::{AtomicU64, fence};
use poolsim_model::job_server::{
    Data, Distribute, Memory, Process, ROLLUP, RoleResult, RollUp, Settings, Shape, Words,
    distribute, process, roll_up, seat_of,
};
use poolsim_model::layout::{
    Activity, Effort, Event, Hand, Next, Overseer, Parcel, Seat, run_blocking,
};
use poolsim_model::time::{NEVER, Nanos};

use super::{ModelFutex, check, spawn};
use crate::sync::Bell;

struct Shared {
    words: Vec<AtomicU64>,
    bells: [ModelFutex; 3],
    shape: Shape,
}

impl Words for Shared {
    fn load(&self, index: usize, order: Ordering) -> u64 {
        self.words[index].load(order)
    }

    fn store(&self, index: usize, value: u64, order: Ordering) {
        self.words[index].store(value, order);
    }

    fn fence(&self) {
        fence(SeqCst);
    }
}

/// A hand whose process is killed at its pause number `dies_at`: a task's work, or a ring.
struct Mortal {
    shared: Arc<Shared>,
    seat: Seat,
    dies_at: std::cell::Cell<Option<u32>>,
}

impl Mortal {
    fn is_killed_now(&self) -> bool {
        let left = self.dies_at.get().map(|left| left.saturating_sub(1));
        self.dies_at.set(left);
        left == Some(0)
    }

    fn memory(&self) -> Memory<'_, Shared> {
        Memory::new(&*self.shared, self.shared.shape)
    }
}

impl Hand for Mortal {
    fn now(&self) -> Nanos {
        0
    }
    fn tell(&self, _: Event) {}
    fn alert(&self) {}
    fn work(&self, _: Effort) {}
    async fn catch_up(&self) {
        if self.is_killed_now() {
            std::future::pending().await
        }
    }
    fn next_parcel(&self) -> Next<Parcel> {
        Next::End
    }
    async fn rest(&self, _: Activity, _: Duration, _: bool) {
        if self.dies_at.get() == Some(0) {
            std::future::pending().await
        }
        Bell(&self.shared.bells[self.seat as usize]).wait(NEVER);
    }
    fn ring(&self, seat: Seat) {
        if !self.is_killed_now() {
            Bell(&self.shared.bells[seat as usize]).ring();
        }
    }
}

/// Jobs of these sizes. Task `n` is `1 << n`, its worker triples it, and the rollup adds them up.
struct Sums {
    jobs: std::slice::Iter<'static, u64>,
    left: u64,
    next: u64,
}

impl Data for Sums {
    type Job = u64;
    type Task = u64;
    type Server = ();
}

impl Distribute<Sums> for Sums {
    fn open_job(&mut self, _: &()) -> RoleResult<Next<u64>> {
        Ok(self.jobs.next().map(|&tasks| (self.left = tasks, 3).1).into())
    }

    fn next_task(&mut self, _: &u64) -> RoleResult<Next<u64>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(Next::End) };
        (self.left, self.next) = (left, self.next + 1);
        Ok(Next::Here(1 << (self.next - 1)))
    }
}

impl Process<Sums> for () {
    fn process(&mut self, factor: &u64, task: &mut u64) -> RoleResult {
        *task *= factor;
        Ok(())
    }
}

/// The sum of the results, that of the tasks that failed, and the jobs closed.
impl RollUp<Sums> for [u64; 3] {
    fn roll_up(&mut self, _: &mut (), _: &mut u64, result: &u64) -> RoleResult {
        self[0] += result;
        Ok(())
    }

    fn note_failure(&mut self, _: &mut (), _: &mut u64, task: &u64) -> RoleResult {
        self[1] += task;
        Ok(())
    }

    fn close_job(&mut self, _: &mut (), _: &u64) -> RoleResult {
        self[2] += 1;
        Ok(())
    }
}

/// Runs a server of one worker to its end, and returns its sums. With fewer slots than a real one
/// may have, they are used again sooner.
fn serve(jobs: &'static [u64], slots: u32, retries: u16, dies_at: Option<u32>) -> [u64; 3] {
    let settings =
        Settings { max_processes: 1, slots, max_jobs: 1, retries, ..Settings::default() };
    let shape = Shape::of::<Sums>(&settings);
    let words = (0..shape.words()).map(|_| AtomicU64::new(0)).collect();
    let shared = Arc::new(Shared { words, bells: Default::default(), shape });
    let hand = |seat, dies_at: Option<u32>| Mortal {
        shared: shared.clone(),
        seat,
        dies_at: dies_at.into(),
    };
    let (distributor, rollup) = (hand(0, None), hand(ROLLUP, None));
    Overseer::of_own_server(distributor.memory());
    let (first, heir) = (hand(seat_of(0), dies_at), hand(seat_of(0), None));
    let worker = spawn(move || {
        let context = &mut Context::from_waker(Waker::noop());
        if std::pin::pin!(process::<Sums, _>(&first, first.memory(), 0, &mut ()))
            .poll(context)
            .is_pending()
        {
            // As the foreman does.
            Bell(&heir.shared.bells[ROLLUP as usize]).ring_hard();
            run_blocking(process::<Sums, _>(&heir, heir.memory(), 0, &mut ()));
        }
    });
    let rollup = spawn(move || {
        let mut sums = [0; 3];
        run_blocking(roll_up::<Sums, _>(&rollup, rollup.memory(), &mut sums));
        sums
    });
    let distributor = spawn(move || {
        let role = &mut Sums { jobs: jobs.iter(), left: 0, next: 0 };
        run_blocking(distribute(&distributor, distributor.memory(), role));
    });
    [distributor, worker].into_iter().for_each(|thread| thread.join().unwrap());
    rollup.join().unwrap()
}

#[test]
fn a_slot_is_used_again_only_once_it_is_collected() {
    check(1, || assert_eq!(serve(&[2], 1, 0, None), [3 * 0b11, 0, 1]));
}

#[test]
fn a_job_is_closed_whenever_its_last_task_is_done_and_even_with_none() {
    check(1, || assert_eq!(serve(&[1, 0], 3, 0, None), [3, 0, 2]));
}

#[test]
fn a_task_whose_worker_dies_is_rolled_up_once_or_failed() {
    // In its work; after it, with the result written; and after saying so, before ringing.
    for dies_at in 1..=3 {
        check(1, move || assert_eq!(serve(&[1], 3, 1, Some(dies_at)), [3, 0, 1]));
    }
    check(1, || assert_eq!(serve(&[1], 3, 0, Some(1)), [0, 1, 1]));
}
