//! A double-ended queue for the pool's busiest lists.

/// Like `VecDeque`, but its size is a power of two and its ends are counters, so finding a place
/// takes one mask and pushing and popping share no state.
#[derive(Debug, Clone)]
pub(super) struct Ring<T> {
    items: Vec<T>,
    /// The front is at `head`, and the back just before `tail`, both modulo the size.
    head: usize,
    tail: usize,
}

impl<T: Copy + Default> Default for Ring<T> {
    fn default() -> Self {
        Self { items: vec![T::default(); 16], head: 0, tail: 0 }
    }
}

impl<T: Copy> Ring<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.tail.wrapping_sub(self.head)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.head == self.tail
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&T> {
        (index < self.len()).then(|| &self.items[self.place(self.head.wrapping_add(index))])
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    #[inline(always)]
    pub fn push_back(&mut self, item: &T) {
        if self.len() == self.items.len() {
            self.grow();
        }
        let place = self.place(self.tail);
        self.tail = self.tail.wrapping_add(1);
        self.items[place] = *item;
    }

    #[inline(always)]
    pub fn pop_front(&mut self) -> Option<&T> {
        let place = (!self.is_empty()).then(|| self.place(self.head))?;
        self.head = self.head.wrapping_add(1);
        Some(&self.items[place])
    }

    /// Takes time in proportion to the distance from the nearer end.
    pub fn remove(&mut self, index: usize) -> Option<T> {
        let item = *self.get(index)?;
        let (head, len) = (self.head, self.len());
        let mut shift = |from: usize, to: usize| {
            let [from, to] = [from, to].map(|index| self.place(head.wrapping_add(index)));
            self.items[to] = self.items[from];
        };
        if index < len / 2 {
            (0..index).rev().for_each(|earlier| shift(earlier, earlier + 1));
            self.head = head.wrapping_add(1);
        } else {
            (index + 1..len).for_each(|later| shift(later, later - 1));
            self.tail = self.tail.wrapping_sub(1);
        }
        Some(item)
    }

    /// Removes the first item that `is_wanted`.
    #[inline]
    pub fn remove_first(&mut self, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
        if is_wanted(self.get(0)?) {
            return self.pop_front().copied();
        }
        let index = self.iter().position(is_wanted)?;
        self.remove(index)
    }

    #[inline(always)]
    fn place(&self, counter: usize) -> usize {
        counter & self.items.len().wrapping_sub(1)
    }

    /// With the items there twice, each is in its place under the longer mask too.
    #[cold]
    fn grow(&mut self) {
        self.items.extend_from_within(..);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn behaves_as_the_standard_deque() {
        let mut rng = crate::random::Rng::seed_from_u64(1);
        let (mut ring, mut deque) = (Ring::default(), VecDeque::new());
        for item in 0..3000 {
            let index = rng.random_range(0..deque.len() + 2);
            match rng.random_range(0..7) {
                0 => assert_eq!(ring.pop_front().copied(), deque.pop_front()),
                1 | 2 => assert_eq!(ring.remove(index), deque.remove(index)),
                _ => {
                    ring.push_back(&item);
                    deque.push_back(item);
                }
            }
            assert!(ring.iter().eq(&deque));
        }
        assert!(deque.len() > 100);
    }
}
