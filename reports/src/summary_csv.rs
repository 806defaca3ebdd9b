//! `summary.csv`.

use std::collections::HashMap;

use indexmap::IndexSet;
use poolsim_model::Results;
use poolsim_model::results::{Counts, Metrics, Row};
use poolsim_model::sweep::Grid;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::entry::point;
use crate::text::csv_cell;

const IDENTITY: [&str; 13] = [
    "strategy",
    "kind",
    "backend",
    "worker_kind",
    "point",
    "class",
    "replications",
    "valid",
    "overloaded",
    "ended_early",
    "limited_by",
    "over_memory",
    "duration_needed_s",
];

/// One line for each row of results, followed by one for each of its classes. Values are exact,
/// and empty where they do not exist. A sweep has no lines for classes, and starts with a column for
/// each varied key.
pub fn summary_csv(results: &Results) -> String {
    let most_parts = if results.sweep.is_some() { 1 } else { usize::MAX };
    let lines = || results.results.iter().flat_map(|row| parts(row).take(most_parts));
    let varied = results.sweep.as_ref().map_or_else(Vec::new, |it| varied_columns(&it.vary));
    let names: IndexSet<&String> = lines().flat_map(|part| part.metrics.keys()).collect();
    let count_names = fields(Counts::default()).into_iter().map(|(name, _)| name);
    let identity_names = varied.iter().map(|it| it.name.clone()).chain(IDENTITY.map(String::from));
    let has_targets = results.results.iter().any(|row| !row.checks.is_empty());
    let identity_names = identity_names.chain(has_targets.then(|| "meets_targets".to_owned()));
    let header = identity_names.chain(count_names).chain(estimate_names(&names));

    let records = lines().map(|Part { row, class, counts, metrics }| {
        let identity: [Value; IDENTITY.len()] = [
            json!(row.strategy),
            json!(row.settings.get("kind")),
            json!(row.backend),
            json!(row.worker_kind),
            json!(point(row)),
            json!(class),
            json!(row.replications),
            json!(row.valid),
            json!(row.overloaded),
            json!(row.ended_early),
            json!(row.limited_by),
            json!(row.over_memory),
            json!(row.duration_needed_s),
        ];
        let estimates = estimate_cells(&names, metrics);
        let values = varied.iter().map(|column| column.value(row));
        let identity = identity.into_iter().chain(has_targets.then(|| json!(row.meets_targets())));
        values.chain(identity).chain(fields(counts).into_values()).chain(estimates).collect()
    });
    write(header, records)
}

/// Three columns for each metric: its value, and the ends of its interval.
pub fn estimate_names<'a>(names: &'a IndexSet<&String>) -> impl Iterator<Item = String> + 'a {
    names.iter().flat_map(|name| ["", "_ci_low", "_ci_high"].map(|end| format!("{name}{end}")))
}

pub fn estimate_cells<'a>(
    names: &'a IndexSet<&String>,
    metrics: &'a Metrics,
) -> impl Iterator<Item = Value> + 'a {
    names.iter().flat_map(|&name| {
        let estimate = metrics.get(name).copied().unwrap_or_default();
        [estimate.value, estimate.ci_low, estimate.ci_high].map(Value::from)
    })
}

/// A CSV file whose text cells stay text in a spreadsheet.
pub fn write(
    header: impl Iterator<Item = String>,
    records: impl Iterator<Item = Vec<Value>>,
) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in [header.map(Value::from).collect::<Vec<_>>()].into_iter().chain(records) {
        writer.write_record(record.iter().map(cell)).expect("all records have the header's length");
    }
    let bytes = writer.into_inner().expect("memory takes any write");
    String::from_utf8(bytes).expect("all cells are UTF-8")
}

/// A varied key's values as they were given, or as numbers.
struct VariedColumn<'a> {
    name: String,
    key: &'a str,
    numbers: Option<HashMap<&'a Value, f64>>,
}

impl VariedColumn<'_> {
    fn value(&self, row: &Row) -> Value {
        let given = row.point.get(self.key);
        match &self.numbers {
            Some(numbers) => json!(given.and_then(|given| numbers.get(given))),
            None => json!(given),
        }
    }
}

/// A key whose values have units gets a second column, whose name ends in its unit.
fn varied_columns(grid: &Grid) -> Vec<VariedColumn<'_>> {
    let mut columns = Vec::new();
    for varied in grid.keys().iter().filter(|varied| !IDENTITY.contains(&varied.key.as_str())) {
        let key = varied.key.as_str();
        columns.push(VariedColumn { name: key.to_owned(), key, numbers: None });
        if let Some((numbers, unit)) = varied.magnitudes().filter(|(_, unit)| !unit.is_empty()) {
            let numbers = Some(varied.values.iter().zip(numbers).collect());
            columns.push(VariedColumn { name: format!("{key}{unit}"), key, numbers });
        }
    }
    columns
}

/// All of a row's requests, or those of one class.
struct Part<'a> {
    row: &'a Row,
    class: Option<&'a str>,
    counts: Counts,
    metrics: &'a Metrics,
}

fn parts(row: &Row) -> impl Iterator<Item = Part<'_>> {
    let classes = row.classes.iter().map(move |of| Part {
        row,
        class: Some(&of.class),
        counts: of.counts,
        metrics: &of.metrics,
    });
    [Part { row, class: None, counts: row.counts, metrics: &row.metrics }]
        .into_iter()
        .chain(classes)
}

/// A struct's fields under their names in `results.json`.
fn fields(value: impl Serialize) -> Map<String, Value> {
    json!(value).as_object().cloned().unwrap_or_default()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => csv_cell(text).into_owned(),
        other => csv_cell(&other.to_string()).into_owned(),
    }
}
