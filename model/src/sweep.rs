//! A sweep's points, its shards, and how their results fit together. `docs/sweeps.md` is the
//! reference.

mod grid;
mod range;
mod shard;

pub use grid::{Grid, Varied, spelling};
pub use shard::{Shard, check_shards};

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::results::{Difference, Row};
use crate::{Results, Scenario};

/// The `sweep` of a results file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// The same for two sweeps only if their points can be mixed: a hash of every point's scenario
    /// and files, of the method, and of poolsim's version.
    pub id: String,
    /// The keys and their values.
    pub vary: Grid,
    /// The part of the points that the file covers, unless it is all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// For each point that has notes, its number and then their places in the results' `notes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub noted: Vec<Vec<usize>>,
}

/// The results at one point.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// Its place in the [`Grid`], from 0.
    pub number: usize,
    /// Remarks on its input and method.
    pub notes: Vec<String>,
    /// Its rows, without their timelines and latency curves.
    pub rows: Vec<Row>,
    /// Its strategies, compared with each other.
    pub differences: Vec<Difference>,
}

impl Point {
    /// Point `number` of `grid`, from the results of its scenario.
    pub fn new(grid: &Grid, number: usize, results: Results) -> Self {
        let Results { notes, results: mut rows, mut differences, .. } = results;
        let values = grid.point(number);
        for row in &mut rows {
            row.point = values.clone();
            // These are most of a row's size, and no chart of a sweep draws them.
            (row.timeline, row.latency_curve) = Default::default();
            row.stages.iter_mut().for_each(|stage| stage.timeline = Default::default());
        }
        differences.iter_mut().for_each(|difference| difference.point = values.clone());
        Self { number, notes, rows, differences }
    }
}

/// Puts `points` into `empty`, a sweep's results that have none yet. Their order does not matter.
pub fn assemble(mut empty: Results, mut points: Vec<Point>) -> Results {
    points.sort_by_key(|point| point.number);
    let (mut notes, mut noted) = (IndexSet::new(), Vec::new());
    for mut point in points {
        if !point.notes.is_empty() {
            let places = point.notes.into_iter().map(|note| notes.insert_full(note).0);
            noted.push([point.number].into_iter().chain(places).collect());
        }
        empty.results.append(&mut point.rows);
        empty.differences.append(&mut point.differences);
    }
    empty.notes = notes.into_iter().collect();
    if let Some(outline) = &mut empty.sweep {
        outline.noted = noted;
    }
    empty.withhold_verdicts();
    empty
}

/// The opposite of [`assemble`]. Rows that lie on no point of the grid are dropped.
pub fn take_points(results: &mut Results) -> Vec<Point> {
    let Some(outline) = &mut results.sweep else { return Vec::new() };
    let mut points: HashMap<usize, Point> = HashMap::new();
    let number_of = outline.vary.numbering();
    for row in results.results.drain(..) {
        if let Some(number) = number_of(&row.point) {
            points.entry(number).or_default().rows.push(row);
        }
    }
    for difference in results.differences.drain(..) {
        if let Some(point) = number_of(&difference.point).and_then(|it| points.get_mut(&it)) {
            point.differences.push(difference);
        }
    }
    let notes = std::mem::take(&mut results.notes);
    for noted in outline.noted.drain(..) {
        if let [number, places @ ..] = &noted[..]
            && let Some(point) = points.get_mut(number)
        {
            point.notes = places.iter().filter_map(|&place| notes.get(place).cloned()).collect();
        }
    }
    points.into_iter().map(|(number, point)| Point { number, ..point }).collect()
}

/// A point's keys and values, as `key=value` with spaces between.
pub fn describe(point: &Map<String, Value>) -> String {
    Vec::from_iter(point.iter().map(|(key, value)| format!("{key}={}", spelling(value)))).join(" ")
}

/// A hash of all in `scenario` that its results depend on.
pub fn fingerprint(scenario: &Scenario) -> String {
    // A server's settings may come from its own configuration file.
    let strategies = Vec::from_iter(scenario.contenders.iter().map(|it| (&it.name, &it.settings)));
    hash(&(&scenario.resolved, strategies))
}

/// 128 bits of the SHA-256 of `value`'s JSON, in hexadecimal.
pub fn hash(value: &impl Serialize) -> String {
    let text = serde_json::to_vec(value).expect("all keys are strings");
    format!("{:.32x}", Sha256::digest(text))
}
