//! The scenario as TOML, with the command that repeats the run.

use indexmap::IndexSet;
use poolsim_model::Results;
use poolsim_model::results::{Backend, LogCheck};
use poolsim_model::sweep::{Grid, Outline, spelling};
use serde_json::Value;

use crate::text::{is_unprintable, plain};

/// A scenario to save, and what to do with it.
pub struct Recipe {
    /// The sentences before it.
    pub lead: String,
    /// It holds no text from the results. What `command` has of that is quoted for a shell.
    pub file: String,
    pub command: Option<String>,
    pub toml: String,
}

/// One, or one for each of several runs that are compared.
pub fn of(results: &Results) -> Vec<Recipe> {
    let Some(runs) = results.scenario["runs"].as_array() else { return vec![of_run(results)] };
    let of_compared = |(run, number): (&Value, usize)| Recipe {
        lead: format!("The run {}.", plain(run["label"].as_str().unwrap_or_default())),
        file: format!("scenario-{number}.toml"),
        command: None,
        toml: toml(&run["scenario"], |_| true),
    };
    runs.iter().zip(1..).map(of_compared).collect()
}

fn of_run(results: &Results) -> Recipe {
    let names: IndexSet<&str> = results.results.iter().map(|row| &row.strategy[..]).collect();
    let real = || results.results.iter().filter(|row| row.backend == Backend::Real);
    let kinds: IndexSet<&str> = real().map(|row| row.worker_kind.name()).collect();
    let mut lead = "Save this scenario, which has every default and override written out, and run \
                    the command to repeat the run."
        .to_owned();
    let runs = real().map(|row| row.replications).max();
    let (verb, mut flags) = match (&results.sweep, &results.tuning, runs) {
        (Some(sweep), ..) => ("sweep", sweep_flags(sweep, runs.is_some())),
        (_, Some(tuning), _) => {
            let targets = tuning.targets.iter().map(|target| flag("target", target));
            let keep = tuning.keep.iter().map(|key| flag("keep", key));
            let vary = tuning.vary.iter().flat_map(vary_flags);
            ("tune", targets.chain([flag("cost", &tuning.cost)]).chain(keep).chain(vary).collect())
        }
        (.., Some(_)) => ("bench", String::new()),
        _ => ("run", String::new()),
    };
    if let Some(runs) = runs {
        flags += &format!(" --on {} --runs {runs}", Vec::from_iter(kinds).join(","));
    } else if results.calibration.is_some() {
        lead += " Save the `calibration` of results.json as calibration.json.";
        flags += " --calibration calibration.json";
    }
    // The requests' work depends on the pool that served them, even if that was not run.
    let scenario = &with_recorded_pool(results);
    let served_by = scenario["arrivals"]["served_by"].as_str();
    if !names.is_empty() && served_by.is_some_and(|name| !names.contains(name)) {
        flags.extend(names.iter().map(|name| flag("only", name)));
    }
    let command = format!("poolsim {verb} scenario.toml{flags}");
    let toml =
        toml(scenario, |name| names.is_empty() || names.contains(name) || Some(name) == served_by);
    Recipe { lead, file: "scenario.toml".to_owned(), command: Some(command), toml }
}

/// The scenario, with a strategy of its own for the pool that served its log if an override has
/// changed that one.
fn with_recorded_pool(results: &Results) -> Value {
    let mut scenario = results.scenario.clone();
    if let Some(LogCheck { served_by: Some(name), settings, .. }) = &results.log_check
        && let Some(Value::Array(strategies)) = scenario.get_mut("strategy")
    {
        let table = |name: &str| {
            Value::from_iter([("name".to_owned(), name.into())].into_iter().chain(settings.clone()))
        };
        if !strategies.contains(&table(name)) {
            let name = format!("{name}-recorded");
            strategies.push(table(&name));
            if let Some(Value::Object(arrivals)) = scenario.get_mut("arrivals") {
                arrivals.insert("served_by".to_owned(), name.into());
            }
        }
    }
    scenario
}

fn sweep_flags(sweep: &Outline, is_real: bool) -> String {
    let shard = sweep.shard.map(|shard| flag("shard", &shard.to_string()));
    let real = is_real.then(|| " --real".to_owned());
    vary_flags(&sweep.vary).chain(shard).chain(real).collect()
}

fn vary_flags(grid: &Grid) -> impl Iterator<Item = String> {
    grid.keys().iter().map(|varied| {
        let values = Vec::from_iter(varied.values.iter().map(spelling));
        flag("vary", &format!("{}={}", varied.key, values.join(",")))
    })
}

fn flag(name: &str, value: &str) -> String {
    format!(" --{name} {}", shlex::try_quote(&plain(value)).unwrap_or_default())
}

/// With only the strategies that are needed, and the hashes of its files as comments.
fn toml(scenario: &Value, is_needed: impl Fn(&str) -> bool) -> String {
    let mut keys = scenario.as_object().cloned().unwrap_or_default();
    let inputs = keys.shift_remove("inputs").unwrap_or_default();
    if let Some(Value::Array(strategies)) = keys.get_mut("strategy") {
        strategies.retain(|strategy| strategy["name"].as_str().is_none_or(&is_needed));
    }
    let needs = inputs.as_object().into_iter().flatten().map(|(file, hash)| {
        format!("# Needs {} ({})\n", plain(file), plain(hash.as_str().unwrap_or_default()))
    });
    let text = toml::to_string(&keys)
        .unwrap_or_else(|_| "# This is no scenario that poolsim wrote.\n".to_owned());
    // TOML lets a string hold some characters that do not show.
    let hidden = |character: char| is_unprintable(character) && character != '\n';
    needs.collect::<String>() + &text.replace(hidden, "\u{fffd}")
}
