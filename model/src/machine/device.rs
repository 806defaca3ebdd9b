//! A disk or database that serves a limited number of requests at once.

use std::collections::VecDeque;

use super::{Machine, Sharing};
use crate::pool::WorkerId;
use crate::time::Nanos;

/// Gives its slots to workers in the order in which they ask.
#[derive(Debug, Clone)]
pub struct Device {
    slots: u32,
    slowdown: f64,
    serving: Sharing,
    /// Each worker with the number of its turn. One that has left stays until it is at the front.
    line: VecDeque<(WorkerId, u64, Nanos)>,
    /// By worker: the number of its turn while it is in line, else 0.
    turns: Vec<u64>,
    turns_given: u64,
    waiting: u32,
}

impl Device {
    /// The machine's device, if it limits `io_slots`.
    pub fn of(machine: &Machine) -> Option<Self> {
        Some(Self {
            slots: machine.io_slots?,
            slowdown: machine.io_slowdown,
            serving: Sharing::default(),
            line: VecDeque::new(),
            turns: Vec::new(),
            turns_given: 0,
            waiting: 0,
        })
    }

    /// A worker asks for `work` of the device's time.
    pub fn enter(&mut self, now: Nanos, worker: WorkerId, work: Nanos) {
        if self.turns.len() <= worker as usize {
            self.turns.resize(worker as usize + 1, 0);
        }
        self.turns_given += 1;
        self.turns[worker as usize] = self.turns_given;
        self.line.push_back((worker, self.turns_given, work));
        self.waiting += 1;
        self.fill_slots(now);
    }

    /// A worker that entered leaves, served or not.
    pub fn leave(&mut self, now: Nanos, worker: WorkerId) {
        if std::mem::take(&mut self.turns[worker as usize]) == 0 {
            self.serving.remove(now, worker);
        } else {
            self.waiting -= 1;
        }
        self.fill_slots(now);
    }

    /// When the next worker has been served, or [`NEVER`](crate::time::NEVER).
    pub fn next_done(&self) -> Nanos {
        self.serving.next_done()
    }

    /// The worker that is served next. It keeps its slot until it leaves.
    pub fn first(&self) -> WorkerId {
        self.serving.first()
    }

    /// How many workers wait for a slot.
    pub fn waiting(&self) -> u32 {
        self.waiting
    }

    fn fill_slots(&mut self, now: Nanos) {
        while self.serving.jobs() < self.slots
            && let Some((worker, turn, work)) = self.line.pop_front()
        {
            if self.turns[worker as usize] == turn {
                self.turns[worker as usize] = 0;
                self.waiting -= 1;
                self.serving.add(now, worker, work);
            }
        }
        self.serving.set_pace(now, 1.0 + self.slowdown * f64::from(self.waiting));
    }
}
