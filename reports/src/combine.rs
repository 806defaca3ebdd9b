//! Several runs as one comparison, and a sweep's shards as one sweep.

use indexmap::IndexSet;
use poolsim_model::results::FORMAT;
use poolsim_model::sweep::{self, Outline};
use poolsim_model::{InputError, Results};
use serde_json::{Value, json};

/// The scenario keys that decide which requests there are and which of them count.
const WORKLOAD_KEYS: [&str; 8] =
    ["arrivals", "work", "class", "producers", "duration", "requests", "warmup", "seed"];

/// Makes one result of labelled ones. Shards give their whole sweep, whatever their order. Other
/// results are put side by side, with each strategy as `name (label)`, and sweeps point by point.
pub fn merge(runs: Vec<(String, Results)>) -> Result<Results, InputError> {
    if sweep::check_shards(&runs)? {
        return Ok(join_shards(runs.into_iter().map(|(_, shard)| shard).collect()));
    }
    let sweeps = || runs.iter().filter_map(|(label, run)| Some((label, run.sweep.as_ref()?)));
    let Some((first, outline)) = sweeps().next().filter(|_| runs.len() > 1) else {
        return Ok(combine(runs));
    };
    let is_alike = |run: &Results| run.sweep.as_ref().is_some_and(|it| it.vary == outline.vary);
    if let Some((label, _)) = runs.iter().find(|(_, run)| !is_alike(run)) {
        return Err(InputError::new(format!("`{label}` does not have the points of `{first}`"))
            .remedy("compare sweeps with the same --vary, or report each by itself"));
    }
    let id = sweep::hash(&Vec::from_iter(sweeps().map(|(_, outline)| &outline.id)));
    let outline = Outline { id, noted: Vec::new(), ..outline.clone() };
    let mut combined = combine(runs);
    let number_of = outline.vary.numbering();
    combined.results.sort_by_cached_key(|row| number_of(&row.point));
    combined.differences.sort_by_cached_key(|difference| number_of(&difference.point));
    Ok(Results { sweep: Some(outline.clone()), ..combined })
}

/// `shards` are all those of one sweep.
fn join_shards(mut shards: Vec<Results>) -> Results {
    let points = shards.iter_mut().flat_map(sweep::take_points).collect();
    let host = common(shards.iter().map(|shard| &shard.host)).cloned();
    let calibration = common(shards.iter().map(|shard| &shard.calibration)).cloned();
    let doubts = [
        host.is_none().then_some("The shards were measured on different hosts."),
        calibration.is_none().then_some("Each shard's simulations use a calibration of its own."),
    ];
    let mut empty = Results {
        host: host.flatten(),
        calibration: calibration.flatten(),
        ..shards.swap_remove(0)
    };
    empty.sweep.iter_mut().for_each(|outline| outline.shard = None);
    let mut whole = sweep::assemble(empty, points);
    whole.notes.extend(doubts.into_iter().flatten().map(str::to_owned));
    whole
}

/// Puts labelled runs side by side. A single run comes back unchanged.
///
/// Each strategy becomes `name (label)`. The scenario's `runs` lists each run's label, scenario,
/// tool version, host, calibration and log check.
fn combine(runs: Vec<(String, Results)>) -> Results {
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
            "log_check": run.log_check,
        })
    };
    let names = Vec::from_iter(runs.iter().map(Results::name).collect::<IndexSet<_>>());
    let origins: Vec<_> = labels.iter().zip(&runs).map(origin).collect();
    let notes = notes(&labels, &runs, &origins);
    let mut combined = Results {
        format: FORMAT,
        tool_version: env!("CARGO_PKG_VERSION").to_owned(),
        scenario: json!({ "name": names.join(" against "), "runs": origins }),
        notes,
        host: common(runs.iter().filter_map(|run| run.host.as_ref())).cloned(),
        calibration: common(runs.iter().map(|run| &run.calibration)).cloned().flatten(),
        log_check: common(runs.iter().map(|run| &run.log_check)).cloned().flatten(),
        sweep: None,
        tuning: None,
        results: Vec::new(),
        differences: Vec::new(),
    };
    for (label, mut run) in labels.iter().zip(runs) {
        let strategies = run.results.iter_mut().map(|row| &mut row.strategy);
        let compared =
            run.differences.iter_mut().flat_map(|of| [&mut of.strategy, &mut of.baseline]);
        let labelled = |name: &str| format!("{name} ({label})");
        strategies.chain(compared).for_each(|name| *name = labelled(name));
        for from_best in run.differences.iter_mut().map(|of| &mut of.from_best) {
            *from_best = from_best.drain(..).map(|(name, of)| (labelled(&name), of)).collect();
        }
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
fn notes(labels: &IndexSet<String>, runs: &[Results], origins: &[Value]) -> Vec<String> {
    let mut notes = IndexSet::new();
    let differing = differing_workload_keys(origins);
    if !differing.is_empty() {
        notes.insert(format!(
            "The runs' workloads differ in `{}`, so their strategies did not get the same requests.",
            differing.join("`, `")
        ));
    }
    if runs.windows(2).any(|two| two[0].scenario["machine"] != two[1].scenario["machine"]) {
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

/// The keys in which the requests of a combined scenario's `runs` differ. A data file counts by its
/// contents.
pub fn differing_workload_keys(runs: &[Value]) -> Vec<&'static str> {
    let meaning = |run: &Value, key: &str| {
        let scenario = &run["scenario"];
        // Work that is taken from a log depends on the pool that served it.
        let pool = scenario[key].get("served_by").map(|_| &run["log_check"]["settings"]);
        with_hashes(&json!([scenario[key], pool]), &scenario["inputs"])
    };
    let differs =
        |key: &&str| runs.windows(2).any(|two| meaning(&two[0], key) != meaning(&two[1], key));
    WORKLOAD_KEYS.into_iter().filter(differs).collect()
}

/// `value` with the name of each file replaced by its entry in `hashes`.
fn with_hashes(value: &Value, hashes: &Value) -> Value {
    match value {
        Value::String(name) => hashes.get(name).unwrap_or(value).clone(),
        Value::Array(items) => items.iter().map(|it| with_hashes(it, hashes)).collect(),
        Value::Object(keys) => {
            keys.iter().map(|(key, it)| (key.clone(), with_hashes(it, hashes))).collect()
        }
        _ => value.clone(),
    }
}

/// The value, if there is one and all agree on it.
fn common<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}
