//! Which rows of a trace wait for which.

/// A row is not left out of a graph if that would take more dependencies than this to replace it.
const MOST_BYPASSES: usize = 1024;

/// The dependencies between the rows of a trace. It has no cycles.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Graph {
    dependents: Lists,
}

impl Graph {
    /// The rows that wait for `row`, ascending and without repeats.
    pub fn dependents(&self, row: usize) -> &[u32] {
        self.dependents.get(row)
    }

    /// Works out an order of all rows in which each comes after those it waits for.
    pub fn order(&self) -> Vec<u32> {
        let rows = self.dependents.len();
        let mut unmet = vec![0u32; rows];
        self.dependents.items.iter().for_each(|&row| unmet[row as usize] += 1);
        let mut order = Vec::with_capacity(rows);
        order.extend((0..rows as u32).filter(|&row| unmet[row as usize] == 0));
        let mut next = 0;
        while let Some(&done) = order.get(next) {
            for &row in self.dependents(done as usize) {
                unmet[row as usize] -= 1;
                if unmet[row as usize] == 0 {
                    order.push(row);
                }
            }
            next += 1;
        }
        order
    }

    /// The graph in which each row waits for its `needs`. Fails with rows that each wait for the
    /// next, and the last for the first.
    pub(super) fn new(needs: Lists) -> Result<Self, Vec<usize>> {
        let graph = Self { dependents: needs.reversed() };
        let order = graph.order();
        if order.len() == graph.dependents.len() {
            return Ok(graph);
        }
        let needs = graph.dependents.reversed();
        let mut stuck = vec![true; needs.len()];
        order.iter().for_each(|&row| stuck[row as usize] = false);
        // Every stuck row needs another, so following them must come round.
        let (mut path, mut visited) = (Vec::new(), vec![false; stuck.len()]);
        let mut next = stuck.iter().position(|&stuck| stuck);
        while let Some(row) = next.filter(|&row| !visited[row]) {
            visited[row] = true;
            path.push(row);
            next = needs.get(row).iter().map(|&need| need as usize).find(|&need| stuck[need]);
        }
        Err(path.into_iter().skip_while(|&row| Some(row) != next).collect())
    }

    /// The graph among `rows`, numbered by their position there. `None` if none waits for another.
    pub(super) fn select(self, rows: &[u32]) -> Option<Self> {
        const LEFT_OUT: u32 = u32::MAX;
        let mut positions = vec![LEFT_OUT; self.dependents.len()];
        rows.iter().zip(0..).for_each(|(&row, position)| positions[row as usize] = position);
        let (mut dependents, mut list) = (Lists::with_rows(rows.len()), Vec::new());
        for &row in rows {
            let moved = self.dependents(row as usize).iter().map(|&row| positions[row as usize]);
            list.extend(moved.filter(|&position| position != LEFT_OUT));
            dependents.push(&mut list);
        }
        (dependents.total() > 0).then_some(Self { dependents })
    }

    /// The graph in which each of the first rows stands `copies` times in succession. A row's n-th
    /// copy waits for the n-th copy of each row that it needs, and counting starts over for the one
    /// with fewer. `None` if no row waits for another.
    pub(crate) fn repeated(&self, copies: &mut [u32]) -> Option<Self> {
        let kept = self.bypassing(copies);
        let mut firsts = vec![0];
        copies.iter().for_each(|count| firsts.push(firsts[firsts.len() - 1] + count));
        let mut dependents = Lists::with_rows(firsts[copies.len()] as usize);
        let mut list = Vec::new();
        for (row, &count) in copies.iter().enumerate() {
            for copy in 0..count {
                for dependent in kept[row].iter().map(|&it| it as usize) {
                    let (first, theirs) = (firsts[dependent], copies[dependent]);
                    let pairs = (copy..count.max(theirs)).step_by(count as usize);
                    list.extend(pairs.map(|pair| first + pair % theirs));
                }
                dependents.push(&mut list);
            }
        }
        (dependents.total() > 0).then_some(Self { dependents })
    }

    /// For each row, the rows with copies that wait for it, directly or through rows with none.
    /// Gives one copy to a row that too many would have to bypass.
    fn bypassing(&self, copies: &mut [u32]) -> Vec<Vec<u32>> {
        let mut needs = vec![0; self.dependents.len()];
        self.dependents.items.iter().for_each(|&row| needs[row as usize] += 1);
        let mut kept = vec![Vec::new(); copies.len()];
        for row in self.order().into_iter().rev().map(|row| row as usize) {
            let mut list = Vec::new();
            for &dependent in self.dependents(row) {
                match copies.get(dependent as usize) {
                    Some(0) => list.extend_from_slice(&kept[dependent as usize]),
                    Some(_) => list.push(dependent),
                    None => {}
                }
            }
            list.sort_unstable();
            list.dedup();
            if let Some(count) = copies.get_mut(row) {
                *count = (*count).max((needs[row] * list.len() > MOST_BYPASSES).into());
                kept[row] = list;
            }
        }
        kept
    }
}

/// A list of rows for each row, stored end to end. Their total length must fit 32 bits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Lists {
    /// Where each list starts in `items`, then where the last one ends.
    bounds: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    /// No lists yet, and room for `rows` lists of one.
    pub fn with_rows(rows: usize) -> Self {
        let mut bounds = Vec::with_capacity(rows + 1);
        bounds.push(0);
        Self { bounds, items: Vec::with_capacity(rows) }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The length of all lists together.
    pub fn total(&self) -> usize {
        self.items.len()
    }

    /// Moves `list` in, sorted and without repeats.
    pub fn push(&mut self, list: &mut Vec<u32>) {
        list.sort_unstable();
        list.dedup();
        self.items.append(list);
        self.bounds.push(self.items.len() as u32);
    }

    fn get(&self, row: usize) -> &[u32] {
        &self.items[self.bounds[row] as usize..self.bounds[row + 1] as usize]
    }

    /// For each row, the rows whose lists hold it.
    fn reversed(self) -> Self {
        let mut bounds = vec![0; self.bounds.len()];
        self.items.iter().for_each(|&item| bounds[item as usize] += 1);
        for row in 1..bounds.len() {
            bounds[row] += bounds[row - 1];
        }
        // Each bound is now its list's end. Filling backwards moves it to the start.
        let mut items = vec![0; self.items.len()];
        for row in (0..self.len()).rev() {
            for &item in self.get(row) {
                bounds[item as usize] -= 1;
                items[bounds[item as usize] as usize] = row as u32;
            }
        }
        Self { bounds, items }
    }
}
