use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use loom::cell::UnsafeCell;
use poolsim_model::layout::{Activity, Effort, Event, Hand, Next, Parcel, Seat, run_blocking};
use poolsim_model::pipeline::{Floor, Ledger, Message, Queue, QueuePlan, Step};
use poolsim_model::time::{NEVER, Nanos};

use super::{ModelFutex, check, spawn};
use crate::sync::Monitor;

#[derive(Default)]
struct Shared {
    words: [ModelFutex; 3],
    guarded: UnsafeCell<(Ledger, VecDeque<Message>)>,
}

// SAFETY: loom checks each access to the cell.
unsafe impl Sync for Shared {}

/// One thread's view. Its clock stands at 0 until it has waited out a deadline.
struct Visitor(Arc<Shared>, Cell<Nanos>);

impl Visitor {
    fn visit(&self, mut visit: impl FnMut(&mut Ledger, &mut VecDeque<Message>) -> Step) {
        let [lock, takers, putters] = &self.0.words;
        let locked = || {
            // SAFETY: loom fails the test if the monitor lets two threads in.
            let step = self
                .0
                .guarded
                .with_mut(|guarded| unsafe { visit(&mut (*guarded).0, &mut (*guarded).1) });
            if let Some((_, deadline)) = step.wait.filter(|wait| wait.1 != NEVER) {
                self.1.set(deadline);
            }
            step
        };
        assert!(Monitor { lock, conditions: [takers, putters] }.transact(
            NEVER,
            locked,
            || (),
            |_| ()
        ));
    }

    /// Puts each of `items`, which is the ids of a batch. Returns whether the queue took them all.
    fn put(&self, queue: Queue, items: &[&[u64]]) -> bool {
        items.iter().all(|ids| {
            let message = |&id: &u64| {
                let parcel = Parcel { id, is_last: Some(&id) == ids.last(), ..Parcel::default() };
                Message { parcel, ..Message::default() }
            };
            let messages: Vec<_> = ids.iter().map(message).collect();
            run_blocking(queue.put(self, &messages)) == Some(ids.len())
        })
    }

    /// Takes turns until it has `count` messages, or one is empty.
    fn take(&self, queue: Queue, count: usize) -> Vec<u64> {
        let (mut ids, mut turn) = (Vec::new(), Vec::new());
        while ids.len() < count {
            run_blocking(queue.take(self, &mut turn, |_| 0));
            if turn.is_empty() {
                break;
            }
            ids.extend(turn.iter().map(|message| message.parcel.id));
        }
        ids
    }
}

impl Floor for Visitor {
    type Shelf = VecDeque<Message>;

    fn hand(&self) -> &impl Hand {
        self
    }

    async fn transact(&self, _: u32, visit: impl FnMut(&mut Ledger, &mut Self::Shelf) -> Step) {
        self.visit(visit);
    }

    fn log(&self, _: &[Message]) {}
}

impl Hand for Visitor {
    fn now(&self) -> Nanos {
        self.1.get()
    }
    fn tell(&self, _: Event) {}
    fn alert(&self) {}
    fn work(&self, _: Effort) {}
    async fn catch_up(&self) {}
    fn next_parcel(&self) -> Next<Parcel> {
        Next::End
    }
    async fn rest(&self, _: Activity, _: Duration, _: bool) {}
    fn ring(&self, _: Seat) {}
}

const PLAIN: QueuePlan = QueuePlan {
    capacity: 1,
    counts_items: false,
    drops: false,
    broadcasts: false,
    item_size: 1,
    take: 1,
    linger: 0,
    is_managed: false,
};

/// Checks `test` with signals and with broadcasts.
fn for_both(plan: QueuePlan, test: fn(Queue, &dyn Fn() -> Visitor)) {
    for broadcasts in [false, true] {
        check(2, move || {
            let shared = Arc::new(Shared::default());
            let queue = Queue { lane: 0, plan: QueuePlan { broadcasts, ..plan } };
            test(queue, &|| Visitor(shared.clone(), Cell::new(0)));
        });
    }
}

fn sorted(mut ids: Vec<u64>) -> Vec<u64> {
    ids.sort_unstable();
    ids
}

#[test]
fn two_producers_get_through_one_place_in_their_own_order() {
    for_both(PLAIN, |queue, visitor| {
        let (first, second) = (visitor(), visitor());
        let producers = [
            spawn(move || first.put(queue, &[&[1], &[2]])),
            spawn(move || second.put(queue, &[&[3]])),
        ];
        let taken = visitor().take(queue, 3);
        assert!(producers.into_iter().all(|producer| producer.join().unwrap()));
        assert!(taken.iter().position(|&id| id == 1) < taken.iter().position(|&id| id == 2));
        assert_eq!(sorted(taken), [1, 2, 3]);
    });
}

#[test]
fn each_of_two_takers_is_woken_for_its_message() {
    for_both(QueuePlan { capacity: 2, ..PLAIN }, |queue, visitor| {
        let takers = [visitor(), visitor()].map(|taker| spawn(move || taker.take(queue, 1)));
        assert!(visitor().put(queue, &[&[1], &[2]]));
        assert_eq!(
            sorted(takers.into_iter().flat_map(|taker| taker.join().unwrap()).collect()),
            [1, 2]
        );
    });
}

#[test]
fn batches_of_unequal_size_stay_whole_and_all_get_in() {
    for_both(QueuePlan { capacity: 2, item_size: 3, ..PLAIN }, |queue, visitor| {
        let (first, second) = (visitor(), visitor());
        let producers = [
            spawn(move || first.put(queue, &[&[1, 2, 3]])),
            spawn(move || second.put(queue, &[&[4], &[5]])),
        ];
        let taken = visitor().take(queue, 5);
        assert!(producers.into_iter().all(|producer| producer.join().unwrap()));
        assert!(taken.windows(3).any(|three| three == [1, 2, 3]));
        assert_eq!(sorted(taken), [1, 2, 3, 4, 5]);
    });
}

#[test]
fn a_lingering_taker_gets_a_batch_that_never_fills() {
    for_both(QueuePlan { capacity: 2, take: 2, linger: 10, ..PLAIN }, |queue, visitor| {
        let producer = visitor();
        let producer = spawn(move || producer.put(queue, &[&[1], &[2], &[3]]));
        assert_eq!(visitor().take(queue, 3), [1, 2, 3]);
        assert!(producer.join().unwrap());
    });
}

#[test]
fn closing_frees_whoever_waits_or_is_about_to() {
    for_both(PLAIN, |queue, visitor| {
        let (producer, taker) = (visitor(), visitor());
        let producer = spawn(move || producer.put(queue, &[&[1], &[2]]));
        let taker = spawn(move || taker.take(queue, usize::MAX));
        visitor().visit(|ledger, _| Queue::close(ledger));
        let (has_put_all, taken) = (producer.join().unwrap(), taker.join().unwrap());
        assert!([1, 2].starts_with(&taken) && (has_put_all || taken.len() < 2));
    });
}

#[test]
fn a_grant_and_a_dismissal_each_reach_one_worker() {
    for_both(QueuePlan { is_managed: true, ..PLAIN }, |queue, visitor| {
        let takers = [visitor(), visitor()].map(|taker| spawn(move || taker.take(queue, 1)));
        let overseer = visitor();
        assert!(overseer.put(queue, &[&[1]]));
        [1, 0].into_iter().for_each(|items| overseer.visit(|ledger, _| queue.grant(ledger, items)));
        assert_eq!(Vec::from_iter(takers.into_iter().flat_map(|taker| taker.join().unwrap())), [1]);
    });
}
