//! The cheapest points of a sweep that meet its `--target`s.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use poolsim_model::results::{Check, Row};
use poolsim_model::tuning::Verdict;
use poolsim_model::units::format_count;

use super::{Cell, Survey};
use crate::quantity::figure;
use crate::targets::{by_targets, doubt, reasons, verdict};

type Cells<'c, 'a> = Vec<&'c Cell<'a>>;

impl<'a> Survey<'a> {
    /// For each workload and series: its cheapest cell that meets the targets, or else its nearest.
    pub fn cheapest_of_each(&self) -> Cells<'_, 'a> {
        let of_workload = |mut cells: Vec<_>| {
            cells.sort_by_key(|cell: &&Cell<'_>| cell.series);
            let series = cells.chunk_by(|a, b| a.series == b.series);
            let mut best = Vec::from_iter(series.filter_map(|cells| self.best(cells)));
            best.sort_by(|a, b| self.by_merit(a, b));
            best
        };
        self.by_workload(&self.cells).into_iter().flat_map(of_workload).collect()
    }

    /// Sentences that name the cheapest point that meets the targets. None without targets.
    pub fn on_targets(&self) -> Vec<String> {
        let groups = by_targets(&self.cells);
        groups.into_iter().flat_map(|(targets, cells)| self.on_one_goal(&targets, cells)).collect()
    }

    fn on_one_goal(&self, targets: &str, cells: Cells<'_, 'a>) -> Vec<String> {
        let workloads = self.by_workload(cells.iter().copied());
        let (met, unmet): (Vec<_>, Vec<_>) =
            workloads.iter().partition(|cells| cells.iter().any(|cell| meets(cell)));
        let point = if self.outline.shard.is_some() { "point of this shard" } else { "point" };
        let Some(cheapest) = met.last().and_then(|cells| self.best(cells)) else {
            let Some(nearest) = self.best(&cells) else { return Vec::new() };
            let (name, row) = (self.name(nearest), nearest.row());
            let verb = if is_undecided(nearest) { "is sure to meet" } else { "meets" };
            let mut sentences = vec![
                format!("No {point} {verb} {targets}."),
                format!("The nearest is {name}: {}.", reasons(row)),
            ];
            sentences.extend(is_undecided(nearest).then(|| undecided(row)));
            return sentences;
        };
        let mut own_keys = self.keys_of(cheapest.series);
        own_keys.retain(|key| !self.workload_keys().contains(key));
        let name = format!("{}{}", cheapest.entry.name, self.at(cheapest, own_keys));
        let cost = self.cost_of(cheapest);
        let mut sentences = match workloads.len() {
            1 => vec![format!("The cheapest {point} that meets {targets} is {name}, with {cost}.")],
            all => {
                let some = match [met.len(), all].map(|count| format_count(count as u64)) {
                    [some, all] if some == all => format!("all {all}"),
                    [some, all] => format!("{some} of the {all}"),
                };
                let at = |cell: &Cell<'_>| self.settings(&cell.places, self.workload_keys());
                let first_unmet = unmet.first().map(|cells| match unmet.len() - 1 {
                    0 => format!(", but not at {}", at(cells[0])),
                    more => format!(", but not at {} or {more} more", at(cells[0])),
                });
                vec![
                    format!(
                        "A {point} meets {targets} under {some} workloads{}.",
                        first_unmet.unwrap_or_default()
                    ),
                    format!("At {}, the cheapest that does is {name}, with {cost}.", at(cheapest)),
                ]
            }
        };
        let peers = met.last().into_iter().copied().flatten().copied();
        let open = peers.filter(|it| is_undecided(it) && self.price(it) < self.price(cheapest));
        sentences.extend(open.min_by(|a, b| self.price(a).total_cmp(&self.price(b))).map(|cell| {
            let (name, cost, row) = (self.name(cell), self.cost_of(cell), cell.row());
            format!("{name}, with {cost}, may do too: {}. {}", reasons(row), undecided(row))
        }));
        sentences
    }

    /// Those of `cells` that were judged, grouped by their requests, in the order of the values.
    fn by_workload<'c>(&self, cells: impl IntoIterator<Item = &'c Cell<'a>>) -> Vec<Cells<'c, 'a>> {
        let keys = self.workload_keys();
        let ranks = Vec::from_iter(keys.iter().map(|&key| (key, self.keys[key].ranks())));
        let mut groups: BTreeMap<Vec<usize>, Cells<'c, 'a>> = BTreeMap::new();
        for cell in cells.into_iter().filter(|cell| !cell.row().checks.is_empty()) {
            let workload = ranks.iter().map(|(key, ranks)| ranks[cell.places[*key]]).collect();
            groups.entry(workload).or_default().push(cell);
        }
        groups.into_values().collect()
    }

    fn best<'c>(&self, cells: &[&'c Cell<'a>]) -> Option<&'c Cell<'a>> {
        cells.iter().copied().min_by(|a, b| self.by_merit(a, b))
    }

    /// Those that meet the targets by their cost, then the others by how far they miss.
    fn by_merit(&self, a: &Cell<'_>, b: &Cell<'_>) -> Ordering {
        let standing = |cell: &Cell<'_>| {
            let failed = || cell.row().checks.iter().filter(|check| !check.met);
            let implied = failed().filter(|check| check.implied).count();
            let distance: f64 = failed().map(distance).sum();
            let time = self.ranking.criterion.value(cell.row());
            (verdict(cell.row()), implied, distance, self.price(cell), cell.lost(), time)
        };
        standing(a).partial_cmp(&standing(b)).unwrap_or(Ordering::Equal)
    }

    fn price(&self, cell: &Cell<'_>) -> f64 {
        cell.value(self.cost().1).unwrap_or(f64::INFINITY)
    }

    fn cost_of(&self, cell: &Cell<'_>) -> String {
        let (name, metric) = self.cost();
        let amount = figure(&cell.row().metrics, metric).unwrap_or_default();
        format!("{} {amount}", name.to_lowercase())
    }

    fn name(&self, cell: &Cell<'_>) -> String {
        format!("{}{}", cell.entry.name, self.whereabouts(cell))
    }
}

fn meets(cell: &Cell<'_>) -> bool {
    verdict(cell.row()) == Some(Verdict::Meets)
}

fn is_undecided(cell: &Cell<'_>) -> bool {
    verdict(cell.row()) == Some(Verdict::Undecided)
}

fn undecided(row: &Row) -> String {
    let (cause, remedy) = doubt(row);
    format!("{cause}. {remedy}")
}

/// How far a failed check lies from its limit, as a logarithm. Without a figure it is the furthest.
fn distance(check: &Check) -> f64 {
    match check.bound {
        Some(bound) if check.limit > 0.0 => (bound / check.limit).abs().ln().abs(),
        Some(bound) => bound,
        None => f64::INFINITY,
    }
}
