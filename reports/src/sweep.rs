//! A sweep's rows, arranged by point and by strategy.

mod finding;
mod targets;

use std::collections::HashMap;

use indexmap::IndexSet;
use poolsim_model::Results;
use poolsim_model::results::Row;
use poolsim_model::sweep::{Outline, Varied, spelling};

use crate::entry::{Entry, cost, display_name, entries, has_both_kinds};
use crate::quantity::Quantity;
use crate::ranking::{Ranking, copes};
use crate::text::{plain, shortened};

pub const THROUGHPUT: &str = "throughput_per_s";
/// Longer keys and values lose their middle.
const LONGEST_LABEL: usize = 40;
/// The starts of the keys that change the requests, and not how they are served.
const WORKLOAD_KEYS: [&str; 7] =
    ["arrivals", "work", "class", "producers", "duration", "requests", "seed"];

pub struct Survey<'a> {
    pub outline: &'a Outline,
    pub ranking: Ranking<'a>,
    pub keys: Vec<Key>,
    pub series: Vec<Series>,
    /// In the order of the results: by point, then strategy.
    pub cells: Vec<Cell<'a>>,
    cost: (&'static str, &'static str),
}

/// A varied key. Its text is safe to show.
pub struct Key {
    pub name: String,
    pub labels: Vec<String>,
    /// The values as numbers, if all are.
    pub magnitudes: Option<(Vec<f64>, Quantity)>,
    /// The places of the values, from least to greatest if they are numbers.
    pub order: Vec<usize>,
}

/// A strategy on one kind of worker.
pub struct Series {
    pub name: String,
    /// The strategy's place among the strategies, which decides its colour.
    pub strategy: usize,
    /// The keys whose values all give it the same figures, such as another strategy's.
    pub ignored: Vec<usize>,
}

/// One series at one point.
pub struct Cell<'a> {
    /// Its `name` and `strategy` are the series'.
    pub entry: Entry<'a>,
    pub series: usize,
    pub number: usize,
    /// For each key, the place of its value.
    pub places: Vec<usize>,
}

impl<'a> Survey<'a> {
    /// `None` unless `results` are a sweep's.
    pub fn of(results: &'a Results) -> Option<Self> {
        let outline = results.sweep.as_ref()?;
        let number_of = outline.vary.numbering();
        let entries = entries(results);
        let has_both_kinds = has_both_kinds(&entries);
        let (mut strategies, mut known) = (IndexSet::new(), IndexSet::new());
        let (mut series, mut cells) = (Vec::new(), Vec::new());
        for Entry { row, simulated, .. } in entries {
            let Some(number) = number_of(&row.point) else { continue };
            let (strategy, _) = strategies.insert_full(&row.strategy);
            let kind = has_both_kinds.then_some(row.worker_kind);
            let name = display_name(&row.strategy)
                + &kind.map_or(String::new(), |it| format!(", {}", it.name()));
            let (place, is_new) = known.insert_full((strategy, kind));
            series.extend(is_new.then(|| Series {
                name: name.clone(),
                strategy,
                ignored: Vec::new(),
            }));
            let entry = Entry { row, simulated, strategy, name };
            cells.push(Cell { entry, series: place, number, places: outline.vary.places(number) });
        }
        let keys = outline.vary.keys().iter().map(Key::of).collect();
        let ranking = Ranking::new(results, cells.iter().map(Cell::row));
        // A pool that states no memory would otherwise be the cheapest, at 0.
        let without_memory = cells.iter().find(|cell| !cell.entry.has("memory_mean_bytes"));
        let cost = cost(without_memory.or(cells.first()).map(|cell| &cell.entry).into_iter());
        let mut survey = Self { outline, ranking, keys, series, cells, cost };
        survey.moving_keys().into_iter().for_each(|key| survey.note_who_ignores(key));
        Some(survey)
    }

    fn note_who_ignores(&mut self, key: usize) {
        let values = self.keys[key].order.len();
        let stride: usize = self.keys[key + 1..].iter().map(|later| later.order.len()).product();
        let by_place: HashMap<_, _> =
            self.cells.iter().map(|it| ((it.series, it.number), it.row())).collect();
        let mut ignores = vec![true; self.series.len()];
        for cell in &self.cells {
            // The next value, and after the last the first. A shard may lack it.
            let place = cell.places[key];
            let next = cell.number - place * stride + (place + 1) % values * stride;
            ignores[cell.series] = ignores[cell.series]
                && by_place
                    .get(&(cell.series, next))
                    .is_some_and(|it| it.metrics == cell.row().metrics);
        }
        let ignoring = self.series.iter_mut().zip(ignores).filter(|(_, ignores)| *ignores);
        ignoring.for_each(|(series, _)| series.ignored.push(key));
    }

    /// The keys that have several values and matter to `series`.
    pub fn keys_of(&self, series: usize) -> Vec<usize> {
        let matters = |key: &usize| {
            self.keys[*key].order.len() > 1 && !self.series[series].ignored.contains(key)
        };
        (0..self.keys.len()).filter(matters).collect()
    }

    /// ` at key=value` for the keys that matter to `cell`, or nothing.
    pub fn whereabouts(&self, cell: &Cell<'_>) -> String {
        self.at(cell, self.keys_of(cell.series))
    }

    /// ` at key=value` for these keys, or nothing.
    fn at(&self, cell: &Cell<'_>, keys: Vec<usize>) -> String {
        match self.settings(&cell.places, keys) {
            settings if settings.is_empty() => settings,
            settings => format!(" at {settings}"),
        }
    }

    /// The cells of each point.
    pub fn points(&self) -> impl Iterator<Item = &[Cell<'a>]> {
        self.cells.chunk_by(|a, b| a.number == b.number)
    }

    /// The places of the keys that have several values, the one with the most first.
    pub fn moving_keys(&self) -> Vec<usize> {
        let mut moving =
            Vec::from_iter((0..self.keys.len()).filter(|&key| self.keys[key].order.len() > 1));
        moving.sort_by_key(|&key| std::cmp::Reverse(self.keys[key].order.len()));
        moving
    }

    /// Whether the points differ in their requests, so that a cheaper one may only have less to do.
    pub fn varies_workload(&self) -> bool {
        !self.workload_keys().is_empty()
    }

    /// The [`moving_keys`](Self::moving_keys) that change the requests.
    fn workload_keys(&self) -> Vec<usize> {
        let mut keys = self.moving_keys();
        keys.retain(
            |&key| match Vec::from_iter(self.outline.vary.keys()[key].key.split('.'))[..] {
                ["stage", _, "work" | "batch_work", ..] => true,
                ref parts => WORKLOAD_KEYS.contains(&parts[0]),
            },
        );
        keys
    }

    /// `key=value` for each of `keys`, with commas between.
    pub fn settings(&self, places: &[usize], keys: impl IntoIterator<Item = usize>) -> String {
        let setting =
            |key: usize| format!("{}={}", self.keys[key].name, self.keys[key].labels[places[key]]);
        Vec::from_iter(keys.into_iter().map(setting)).join(", ")
    }

    /// All the [`settings`](Self::settings) of a point.
    pub fn describe(&self, places: &[usize]) -> String {
        self.settings(places, 0..self.keys.len())
    }

    /// The name and the metric of what a pool costs.
    pub fn cost(&self) -> (&'static str, &'static str) {
        self.cost
    }

    /// Of `cells`, those that no other beats in both cost and the criterion, cheapest first.
    pub fn frontier<'c>(&self, cells: impl IntoIterator<Item = &'c Cell<'a>>) -> Vec<&'c Cell<'a>> {
        let (cost, time) = (self.cost().1, self.ranking.criterion.metric);
        let with_figures = |cell: &'c Cell<'a>| Some((cell.value(cost)?, cell.value(time)?, cell));
        let mut ranked = Vec::from_iter(cells.into_iter().filter_map(with_figures));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        ranked.dedup_by(|dearer, kept| dearer.1 >= kept.1);
        ranked.into_iter().map(|(.., cell)| cell).collect()
    }

    /// The contenders among `cells`, the lowest first. Each copes with its load.
    pub fn rankable<'c>(&self, cells: &'c [Cell<'a>]) -> Vec<&'c Cell<'a>> {
        self.ranking.contenders(cells.iter().filter(|cell| copes(cell.row())))
    }
}

/// At most `most` of `items`, evenly spaced, with the first and the last.
pub fn spread<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let count = most.min(items.len());
    (0..count).map(|pick| items[pick * (items.len() - 1) / (count - 1).max(1)]).collect()
}

/// What a chart says beside the name of some `rows`: `up to 12.3% lost, overloaded at 4 points`.
pub fn status<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> String {
    let most = rows.clone().map(|row| row.counts.lost_share()).fold(0.0, f64::max);
    let mut parts = vec![format!(
        "{}{} lost",
        if most > 0.0 { "up to " } else { "" },
        Quantity::Share.format(most)
    )];
    let overloaded = rows.clone().filter(|row| row.overloaded).count();
    let over_memory = rows.clone().filter(|row| row.over_memory).count();
    let invalid = rows.filter(|row| !row.valid).count();
    for (count, word) in
        [(overloaded, "overloaded"), (over_memory, "over memory"), (invalid, "invalid")]
    {
        parts.extend(
            (count > 0).then(|| format!("{} {word}", Quantity::Number.format(count as f64))),
        );
    }
    parts.join(", ")
}

impl<'a> Cell<'a> {
    pub fn row(&self) -> &'a Row {
        self.entry.row
    }

    pub fn value(&self, metric: &str) -> Option<f64> {
        self.row().value(metric)
    }

    pub fn lost(&self) -> f64 {
        self.row().counts.lost_share()
    }
}

impl AsRef<Row> for Cell<'_> {
    fn as_ref(&self) -> &Row {
        self.row()
    }
}

impl Key {
    /// For each value, its place in [`Self::order`].
    fn ranks(&self) -> Vec<usize> {
        let mut ranks = vec![0; self.order.len()];
        self.order.iter().enumerate().for_each(|(rank, &place)| ranks[place] = rank);
        ranks
    }

    fn of(varied: &Varied) -> Self {
        let label = |text: &str| shortened(&plain(text), LONGEST_LABEL);
        let magnitudes =
            varied.magnitudes().map(|(numbers, suffix)| (numbers, Quantity::of(suffix)));
        let mut order = Vec::from_iter(0..varied.values.len());
        if let Some((numbers, _)) = &magnitudes {
            order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
        }
        let labels = varied.values.iter().map(|value| label(&spelling(value))).collect();
        Self { name: label(&varied.key), labels, magnitudes, order }
    }
}
