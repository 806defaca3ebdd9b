//! Several runs as one comparison.

use indexmap::IndexSet;
use poolsim_model::Results;
use poolsim_model::results::FORMAT;
use serde_json::json;

/// The scenario keys that decide which requests there are and which of them count.
pub const WORKLOAD_KEYS: [&str; 8] =
    ["arrivals", "work", "class", "duration", "requests", "warmup", "seed", "inputs"];

/// Puts labelled runs side by side. A single run comes back unchanged.
///
/// Each strategy becomes `name (label)`. The scenario's `runs` lists each run's label, scenario,
/// tool version, host and calibration.
pub fn combine(runs: Vec<(String, Results)>) -> Results {
    let (labels, mut runs): (Vec<String>, Vec<Results>) = runs.into_iter().unzip();
    if runs.len() == 1 {
        return runs.remove(0);
    }
    let labels = distinct(labels);
    let origin = |(label, run): (&String, &Results)| {
        json!({
            "label": label,
            "tool_version": run.tool_version,
            "scenario": run.scenario,
            "host": run.host,
            "calibration": run.calibration,
        })
    };
    let names = Vec::from_iter(runs.iter().map(Results::name).collect::<IndexSet<_>>());
    let origins: Vec<_> = labels.iter().zip(&runs).map(origin).collect();
    let mut combined = Results {
        format: FORMAT,
        tool_version: env!("CARGO_PKG_VERSION").to_owned(),
        scenario: json!({ "name": names.join(" against "), "runs": origins }),
        notes: notes(&labels, &runs),
        host: common(runs.iter().filter_map(|run| run.host.as_ref())).cloned(),
        calibration: common(runs.iter().map(|run| &run.calibration)).cloned().flatten(),
        results: Vec::new(),
        differences: Vec::new(),
    };
    for (label, mut run) in labels.iter().zip(runs) {
        let strategies = run.results.iter_mut().map(|row| &mut row.strategy);
        let compared =
            run.differences.iter_mut().flat_map(|of| [&mut of.strategy, &mut of.baseline]);
        strategies.chain(compared).for_each(|name| *name = format!("{name} ({label})"));
        combined.results.append(&mut run.results);
        combined.differences.append(&mut run.differences);
    }
    combined
}

/// Numbers the labels that repeat.
fn distinct(labels: Vec<String>) -> IndexSet<String> {
    let mut taken = IndexSet::new();
    for label in labels {
        let (mut candidate, mut number) = (label.clone(), 1);
        while !taken.insert(candidate) {
            number += 1;
            candidate = format!("{label} {number}");
        }
    }
    taken
}

/// How the runs differ, then their own notes: labelled, unless every run has them.
fn notes(labels: &IndexSet<String>, runs: &[Results]) -> Vec<String> {
    let mut notes = IndexSet::new();
    let differs =
        |key: &&str| runs.windows(2).any(|two| two[0].scenario[key] != two[1].scenario[key]);
    let differing: Vec<&str> = WORKLOAD_KEYS.into_iter().filter(differs).collect();
    if !differing.is_empty() {
        notes.insert(format!(
            "The runs' workloads differ in `{}`, so their strategies did not get the same requests.",
            differing.join("`, `")
        ));
    }
    if differs(&"machine") {
        notes.insert("The runs' scenarios differ in `machine`.".to_owned());
    }
    let hosts: Vec<_> = runs.iter().filter_map(|run| run.host.as_ref()).collect();
    if hosts.windows(2).any(|two| two[0] != two[1]) {
        notes.insert("The runs were measured on different hosts.".to_owned());
    }
    for (label, run) in labels.iter().zip(runs) {
        notes.extend(run.notes.iter().map(|note| {
            let is_shared = runs.iter().all(|other| other.notes.contains(note));
            if is_shared { note.clone() } else { format!("{label}: {note}") }
        }));
    }
    notes.into_iter().collect()
}

/// The value, if there is one and all agree on it.
fn common<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}
