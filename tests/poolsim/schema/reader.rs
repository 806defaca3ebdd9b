//! The schema against the reader. Both are given each table of a scenario with one key changed.
//! The reader's own lists of keys and choices come from its errors.

use std::collections::{BTreeMap, BTreeSet};

use boon::ErrorKind;
use poolsim::InputError;
use poolsim_model::scenario::{Files, Source};
use serde_json::{Value, json};

use super::{Schema, parse};

type Names = BTreeSet<String>;

const NONSENSE: &str = "zzz";
/// Values of every shape, in the manual's spellings.
const SAMPLES: &str = r#"[0, 1, 3, 1000, 1e6, 0.5, -1, true, "0", "1.5s", "1h30m", "8MiB", "30/min",
    "10%", "none", "auto", "each"]"#;
const FILES: &[(&str, &str)] = &[
    ("trace.csv", "arrival_s\n0\n1\n"),
    ("rates.csv", "time_s,rate\n0,5\n1,5\n"),
    ("access.log", "1700000000.000 0.010\n1700000001.000 0.010\n"),
];

const POOL: &str = "duration = '10s'
arrivals = { kind = 'poisson', rate = 5 }
machine.cpus = 1
work.io = '1ms'
class = [{ name = 'a', share = 1 }]
strategy = [{ kind = 'fixed', size = 1 }]";
const PIPELINE: &str = "duration = '10s'
producers.period = '1s'
machine.cpus = 1
stage = [{ name = 's', pool = { kind = 'fixed', size = 1 } }]
strategy = [{ stage.s = {} }]";

/// One valid table of each kind.
const KINDS: &str = r#"
arrivals = [
    { kind = "poisson", rate = 5 },
    { kind = "constant", rate = 5 },
    { kind = "mmpp", states = [{ rate = 5, stay = "1s" }] },
    { kind = "at-once" },
    { kind = "profile", steps = [{ rate = 5, duration = "1s" }] },
    { kind = "profile", file = "rates.csv" },
    { kind = "on-off", rate = 5, on = "1s", off = "1s" },
    { kind = "hawkes", rate = 5, branching = 0.5, delay = "1s" },
    { kind = "renewal", gap = "1s" },
    { kind = "closed", clients = 2 },
    { kind = "trace", file = "trace.csv" },
    { kind = "log", file = "access.log", server = "nginx", log_format = "$msec $request_time" },
]
distributions = [
    { value = "1s" },
    { dist = "constant", value = "1s" },
    { dist = "exponential", mean = "1s" },
    { dist = "lognormal", mean = "1s", cv = 1 },
    { dist = "uniform", min = "1s", max = "2s" },
    { dist = "gamma", median = "1s", p99 = "2s" },
    { dist = "weibull", mean = "1s", cv = 1 },
    { dist = "pareto", mean = "1s", shape = 3 },
    { dist = "mixture", parts = [{ share = 1, dist = "exponential", mean = "1s" }] },
    { dist = "empirical", values = ["1s"] },
]
pools = [
    { kind = "fixed", size = 1 },
    { kind = "watermark", low = 1, high = 9, batch = 1 },
    { kind = "per-request" },
    { kind = "budget" },
    { kind = "php-fpm", pm = "dynamic", max_children = 9, min_spare_servers = 1, max_spare_servers = 3 },
    { kind = "php-fpm", pm = "ondemand", max_children = 9 },
    { kind = "apache-prefork" },
    { kind = "java-executor", core = 1, max = 9, keep_alive = "1s" },
    { kind = "elastic", max = 9 },
]
job_server = { kind = "job-server", max_processes = 3, script = [{ at = "1s", do = "stop" }] }
"#;

#[test]
fn the_schema_and_the_reader_agree_on_every_key_and_choice() {
    let (schema, kinds) = (Schema::printed(), parse(KINDS));
    let mut survey = Survey::new(&schema);
    let (pool, pipeline) = (parse(POOL), parse(PIPELINE));
    survey.visit(&pool, "");
    survey.visit(&pipeline, "");

    let mut counted = with(&pool, "", "requests", json!(10));
    counted.as_object_mut().unwrap().retain(|key, _| key != "duration" && key != "class");
    let all = |group: &str| kinds[group].as_array().unwrap().iter().cloned();
    for arrivals in all("arrivals") {
        survey.visit(&with(&counted, "", "arrivals", arrivals), "/arrivals");
    }
    for distribution in all("distributions") {
        survey.visit(&with(&pool, "/work", "io", distribution), "/work/io");
    }
    for strategy in all("pools").chain([kinds["job_server"].clone()]) {
        survey.visit(&with(&counted, "", "strategy", json!([strategy])), "/strategy/0");
    }
    for keys in all("pools") {
        survey.visit(&with(&pipeline, "", "strategy", json!([keys])), "/strategy/0");
        let in_stage = with(&pipeline, "/stage/0", "pool", keys);
        survey.visit(&in_stage, "/stage/0/pool");
        let changed = with(&in_stage, "/strategy/0/stage/s", "pool", json!({}));
        survey.visit(&changed, "/strategy/0/stage/s/pool");
    }

    for (table, [read, listed]) in &survey.keys {
        let differing = Vec::from_iter(read.symmetric_difference(listed));
        assert!(differing.is_empty(), "{table}: only one of the two knows {differing:?}");
    }
    let untried = Vec::from_iter(survey.kinds_offered.difference(&survey.kinds_tried));
    assert!(untried.is_empty(), "KINDS lacks {untried:?}");
    assert!(survey.disagreements.is_empty(), "{:#?}", survey.disagreements);
}

struct Survey<'a> {
    schema: &'a Schema,
    /// Each key that the schema has anywhere.
    schema_keys: Names,
    /// For each place and kind of table: the keys that the reader knows, and that the schema does.
    keys: BTreeMap<String, [Names; 2]>,
    kinds_offered: Names,
    kinds_tried: Names,
    disagreements: Names,
}

impl<'a> Survey<'a> {
    fn new(schema: &'a Schema) -> Self {
        let (mut schema_keys, mut pending) = (Names::new(), vec![&schema.json]);
        while let Some(part) = pending.pop() {
            let properties = part.get("properties").and_then(Value::as_object);
            schema_keys.extend(properties.into_iter().flat_map(|keys| keys.keys().cloned()));
            pending.extend(part.as_object().into_iter().flat_map(|object| object.values()));
            pending.extend(part.as_array().into_iter().flatten());
        }
        let [kinds_offered, kinds_tried, disagreements] = Default::default();
        Self {
            schema,
            schema_keys,
            keys: BTreeMap::new(),
            kinds_offered,
            kinds_tried,
            disagreements,
        }
    }

    /// Tries the table at `place` of a valid scenario, and all tables that it has or may have.
    fn visit(&mut self, scenario: &Value, place: &str) {
        read(scenario).unwrap_or_else(|error| panic!("{error}"));
        let table = scenario.pointer(place).unwrap();
        // The keys of this one are the names of stages.
        if place == "/strategy/0/stage" {
            return self.visit(scenario, &format!("{place}/s"));
        }
        let kind = table.get("kind").or(table.get("dist")).and_then(Value::as_str).unwrap_or("");
        self.kinds_tried.insert(kind.to_owned());
        let layout = if scenario.get("stage").is_some() { "pipeline" } else { "pool" };
        let title = format!("{layout} {place} {kind}");

        let refusal = read(&with(scenario, place, NONSENSE, json!(1))).unwrap_err();
        for key in &self.schema_keys | &choices(&refusal) {
            let changed = with(scenario, place, &key, json!(NONSENSE));
            let is_unknown =
                |error: InputError| error.words().0.starts_with(&format!("unknown key `{key}`"));
            let is_read = !read(&changed).is_err_and(is_unknown);
            let is_listed = !self.schema.complaints(&changed).iter().any(|(at, kind)| {
                matches!(kind, ErrorKind::AdditionalProperties { got } if at == place && got.contains(&key.as_str().into()))
            });
            let known = self.keys.entry(title.clone()).or_default();
            known[0].extend(is_read.then(|| key.clone()));
            known[1].extend(is_listed.then(|| key.clone()));
            if is_read {
                self.try_choices(&changed, &format!("{place}/{key}"));
                self.try_values(scenario, place, &key);
                self.descend(scenario, place, &key);
            }
        }
    }

    /// `scenario` has nonsense at `place`.
    fn try_choices(&mut self, scenario: &Value, place: &str) {
        let error = read(scenario).err().filter(|error| error.words().0.contains(NONSENSE));
        let mut read = error.map(|error| choices(&error)).unwrap_or_default();
        if place.ends_with("/precision_of")
            || place.ends_with("/log_format")
            || place.ends_with("/served_by")
            || read.contains("true")
        {
            // The choices of those three are open, and flags have a type of their own.
            return;
        }
        if (place.ends_with("/kind") && !place.contains("/workers")) || place.ends_with("/dist") {
            self.kinds_offered.extend(read.iter().cloned());
        }
        if scenario.get("stage").is_some() {
            // The reader knows it there only to refuse it.
            read.remove("job-server");
        }
        let listed =
            self.schema.complaints(scenario).into_iter().find_map(|(at, kind)| match kind {
                ErrorKind::Enum { want } if at == place => Some(json!(want)),
                _ => None,
            });
        let listed: Names =
            listed.map(|all| serde_json::from_value(all).unwrap()).unwrap_or_default();
        if !read.is_empty() && read != listed {
            self.disagreements.insert(format!("{place}: the reader has {read:?}, not {listed:?}"));
        }
    }

    /// The schema takes what the reader takes, and refuses what the reader finds of the wrong shape.
    fn try_values(&mut self, scenario: &Value, place: &str, key: &str) {
        // The reader takes a number for text, and ignores some keys beside others.
        if read(&with(scenario, place, key, json!(NONSENSE))).is_ok() || place.ends_with("/columns")
        {
            return;
        }
        for sample in serde_json::from_str::<Vec<Value>>(SAMPLES).unwrap() {
            let changed = with(scenario, place, key, sample.clone());
            let is_valid = self.schema.complaints(&changed).is_empty();
            let is_misshapen = |cause: &str| {
                ["duration", "size", "rate", "number", "whole number"]
                    .iter()
                    .any(|shape| cause.ends_with(&format!("is not a {shape}")))
                    || cause.ends_with("has no unit")
            };
            let is_wrong = match read(&changed) {
                // The reader also takes any number in quotes.
                Ok(()) => !is_valid && sample != "0",
                Err(error) => is_valid && is_misshapen(error.words().0),
            };
            if is_wrong {
                self.disagreements.insert(format!("{place}/{key} = {sample}, valid: {is_valid}"));
            }
        }
    }

    fn descend(&mut self, scenario: &Value, place: &str, key: &str) {
        let below = format!("{place}/{key}");
        match scenario.pointer(&below) {
            Some(Value::Object(_)) => self.visit(scenario, &below),
            Some(Value::Array(items)) if items[0].is_object() => {
                self.visit(scenario, &format!("{below}/0"));
            }
            Some(_) => {}
            None => {
                let takes = |table| read(&with(scenario, place, key, table)).is_ok();
                let is_table = takes(json!({})) && !takes(json!({ NONSENSE: 1 }));
                // Those below a kind are the same for every kind.
                let layout = if scenario.get("stage").is_some() { "pipeline" } else { "pool" };
                let is_new = !self.keys.contains_key(&format!("{layout} {below} "));
                if is_table && is_new && key != "stage" {
                    self.visit(&with(scenario, place, key, json!({})), &below);
                }
            }
        }
    }
}

/// `scenario` with `key` set in the table at `place`.
fn with(scenario: &Value, place: &str, key: &str, value: Value) -> Value {
    let mut changed = scenario.clone();
    changed.pointer_mut(place).unwrap()[key] = value;
    changed
}

fn read(scenario: &Value) -> Result<(), InputError> {
    Source::new("s", toml::to_string(scenario).unwrap(), Files::Sealed(FILES)).load(&[]).map(drop)
}

fn choices(error: &InputError) -> Names {
    let listed = error.words().1.and_then(|remedy| remedy.split_once("choices are: "));
    listed.into_iter().flat_map(|(_, all)| all.split(", ")).map(str::to_owned).collect()
}
