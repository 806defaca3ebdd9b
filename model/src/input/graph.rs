//! Which rows of a trace wait for which.

use std::collections::HashMap;

use super::text::{place, quoted};
use super::{Ids, InputError, nearest};
use crate::units::format_count;

/// The dependencies between the rows of a trace. It has no cycles.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Graph {
    needs: Lists,
    dependents: Lists,
    order: Vec<u32>,
}

impl Graph {
    /// The rows that `row` waits for, ascending and without repeats.
    pub fn needs(&self, row: usize) -> &[u32] {
        self.needs.get(row)
    }

    /// The rows that wait for `row`, ascending.
    pub fn dependents(&self, row: usize) -> &[u32] {
        self.dependents.get(row)
    }

    /// All rows, each after those it needs.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// Resolves each row's `after` cell against `ids`. `lines` holds each row's line in `file`.
    pub(super) fn resolve(
        file: &str,
        ids: &Ids,
        after: &Ids,
        lines: &[u32],
    ) -> Result<Self, InputError> {
        let mut rows = HashMap::with_capacity(lines.len());
        for (row, id) in ids.iter().enumerate().filter(|(_, id)| !id.is_empty()) {
            if let Some(earlier) = rows.insert(id, row as u32) {
                let line = lines[earlier as usize];
                return Err(InputError::new(format!(
                    "the id {} is also on line {line}",
                    quoted(id)
                ))
                .remedy("give each row its own id, so that `after` can name it")
                .within(place(file, lines[row])));
            }
        }
        let (mut needs, mut needed) = (Lists::new(), Vec::new());
        for (cell, &line) in after.iter().zip(lines) {
            find_rows(cell, &rows, &mut needed)
                .map_err(|id| unknown_id(id, ids).within(place(file, line)))?;
            needs.push(&mut needed);
        }
        let graph = Self::new(needs);
        match graph.cycle().as_slice() {
            [] => Ok(graph),
            cycle => Err(cycle_error(cycle, ids).within(place(file, lines[cycle[0]]))),
        }
    }

    /// The graph among `rows`, numbered by their position there. `None` if none waits for another.
    pub(super) fn select(self, rows: &[u32]) -> Option<Self> {
        let mut positions = vec![None; self.needs.len()];
        for (position, &row) in rows.iter().enumerate() {
            positions[row as usize] = Some(position as u32);
        }
        let (mut needs, mut needed) = (Lists::new(), Vec::new());
        for &row in rows {
            needed.extend(
                self.needs(row as usize).iter().filter_map(|&need| positions[need as usize]),
            );
            needs.push(&mut needed);
        }
        drop(self);
        (!needs.items.is_empty()).then(|| Self::new(needs))
    }

    /// Rows in or behind a cycle are left out of `order`.
    fn new(needs: Lists) -> Self {
        let dependents = needs.reversed();
        let mut unmet: Vec<_> = (0..needs.len()).map(|row| needs.get(row).len()).collect();
        let mut order: Vec<_> =
            (0..needs.len() as u32).filter(|&row| unmet[row as usize] == 0).collect();
        let mut next = 0;
        while let Some(&done) = order.get(next) {
            for &row in dependents.get(done as usize) {
                unmet[row as usize] -= 1;
                if unmet[row as usize] == 0 {
                    order.push(row);
                }
            }
            next += 1;
        }
        Self { needs, dependents, order }
    }

    /// Rows that each wait for the next, and the last for the first. Empty if there are none.
    fn cycle(&self) -> Vec<usize> {
        let mut stuck = vec![true; self.needs.len()];
        self.order.iter().for_each(|&row| stuck[row as usize] = false);
        // Every stuck row needs another, so following them must come round.
        let (mut path, mut visited) = (Vec::new(), vec![false; stuck.len()]);
        let mut next = stuck.iter().position(|&stuck| stuck);
        while let Some(row) = next {
            if std::mem::replace(&mut visited[row], true) {
                return path.into_iter().skip_while(|&earlier| earlier != row).collect();
            }
            path.push(row);
            next = self.needs(row).iter().map(|&need| need as usize).find(|&need| stuck[need]);
        }
        Vec::new()
    }
}

/// A list of rows for each row, stored end to end.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Lists {
    /// Where each list starts in `items`, then where the last one ends.
    bounds: Vec<usize>,
    items: Vec<u32>,
}

impl Lists {
    fn new() -> Self {
        Self { bounds: vec![0], items: Vec::new() }
    }

    fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    fn get(&self, row: usize) -> &[u32] {
        &self.items[self.bounds[row]..self.bounds[row + 1]]
    }

    /// Moves `list` in, sorted and without repeats.
    fn push(&mut self, list: &mut Vec<u32>) {
        list.sort_unstable();
        list.dedup();
        self.items.append(list);
        self.bounds.push(self.items.len());
    }

    /// For each row, the rows whose lists hold it.
    fn reversed(&self) -> Self {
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
                items[bounds[item as usize]] = row as u32;
            }
        }
        Self { bounds, items }
    }
}

/// Adds the rows that `cell` names to `found`, or returns the id that is unknown. An id may hold a
/// separator, so text is split only where it does not match whole.
fn find_rows<'a>(
    cell: &'a str,
    rows: &HashMap<&str, u32>,
    found: &mut Vec<u32>,
) -> Result<(), &'a str> {
    let mut add = |id: &str| {
        // Data-frame tools write a list as `['a', 'b']`, and 7 as `7.0` in a column with gaps.
        let bare = || id.trim_matches(['[', ']', '\'', '"']);
        let row = (rows.get(id).or_else(|| rows.get(bare())))
            .or_else(|| rows.get(id.strip_suffix(".0")?));
        found.extend(row);
        row.is_some() || bare().is_empty()
    };
    if !add(cell) {
        for part in cell.split([';', '|', ',']).map(str::trim) {
            if !add(part)
                && let Some(unknown) = part.split_whitespace().find(|id| !add(id))
            {
                return Err(unknown);
            }
        }
    }
    Ok(())
}

fn unknown_id(id: &str, ids: &Ids) -> InputError {
    // Comparing takes time in proportion to the product of the lengths.
    let is_short = |id: &&str| id.len() <= 100;
    let similar = Some(id).filter(is_short).and_then(|id| nearest(id, ids.iter().filter(is_short)));
    InputError::new(format!("this row waits for {}, but no row has that id", quoted(id))).remedy(
        match similar {
            Some(similar) => format!("did you mean {}?", quoted(similar)),
            None => "add that row, or leave the cell empty if there is nothing to wait for".into(),
        },
    )
}

fn cycle_error(cycle: &[usize], ids: &Ids) -> InputError {
    const SHOWN_ROWS: usize = 8;
    let mut steps: Vec<_> =
        cycle.iter().take(SHOWN_ROWS).map(|&row| quoted(ids.get(row))).collect();
    if cycle.len() > SHOWN_ROWS {
        steps.push(format!("({} more)", format_count((cycle.len() - SHOWN_ROWS) as u64)));
    }
    steps.push(steps[0].clone());
    InputError::new(format!("the dependencies form a cycle: {}", steps.join(" after ")))
        .remedy("remove one of them")
}
