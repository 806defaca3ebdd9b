//! The earliest of one time for each worker.

use std::hint::select_unpredictable;

use crate::pool::WorkerId;
use crate::time::{NEVER, Nanos};

/// A tournament tree with a leaf for each worker. An update takes O(log workers) and no branch
/// that depends on the times, which a heap would mispredict at every level.
#[derive(Debug, Clone)]
pub struct Earliest {
    /// Node `n` has children `2n` and `2n + 1`, and holds the earliest leaf below it. The leaves
    /// are the second half. Node 1 is kept in `root` instead.
    nodes: Vec<(Nanos, WorkerId)>,
    /// A power of two.
    leaves: usize,
    root: (Nanos, WorkerId),
}

impl Default for Earliest {
    fn default() -> Self {
        Self { nodes: vec![(NEVER, 0); 2], leaves: 1, root: (NEVER, 0) }
    }
}

impl Earliest {
    /// The earliest time, or [`NEVER`].
    #[inline(always)]
    pub fn time(&self) -> Nanos {
        self.root.0
    }

    /// The worker that has the earliest time. Ties fall the same way in every run.
    #[inline(always)]
    pub fn worker(&self) -> WorkerId {
        self.root.1
    }

    /// Sets a worker's time. [`NEVER`] clears it.
    #[inline(always)]
    pub fn set(&mut self, worker: WorkerId, time: Nanos) {
        if worker as usize >= self.leaves {
            self.grow(worker);
        }
        let mut node = self.leaves + worker as usize;
        let nodes = &mut self.nodes[..];
        let (mut time, mut worker) = (time, worker);
        while node > 1 {
            nodes[node] = (time, worker);
            let (other_time, other_worker) = nodes[node ^ 1];
            let other_wins = other_time < time;
            time = select_unpredictable(other_wins, other_time, time);
            worker = select_unpredictable(other_wins, other_worker, worker);
            node /= 2;
        }
        self.root = (time, worker);
    }

    /// Makes room for `worker`.
    #[cold]
    fn grow(&mut self, worker: WorkerId) {
        let leaves = (worker as usize + 1).next_power_of_two();
        self.nodes[1] = self.root;
        let old = &self.nodes[self.leaves..];
        let mut nodes = vec![(NEVER, 0); 2 * leaves];
        nodes[leaves..leaves + old.len()].copy_from_slice(old);
        for node in (1..leaves).rev() {
            nodes[node] = nodes[2 * node].min(nodes[2 * node + 1]);
        }
        (self.nodes, self.leaves) = (nodes, leaves);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn agrees_with_a_plain_search_while_growing() {
        let mut rng = crate::random::Rng::seed_from_u64(1);
        let (mut tree, mut times) = (Earliest::default(), [NEVER; 100]);
        for step in 0..5000 {
            let worker = rng.random_range(0..=(step / 40).min(99));
            times[worker] = if rng.random_bool(0.4) { NEVER } else { rng.random_range(0..50) };
            tree.set(worker as WorkerId, times[worker]);
            assert_eq!(Some(&tree.time()), times.iter().min());
            assert!(tree.time() == NEVER || times[tree.worker() as usize] == tree.time());
        }
    }
}
