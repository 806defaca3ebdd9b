//! Reading scenarios: defaults, overrides, notes and errors.

mod defaults;
mod errors;
mod overrides;
mod servers;

use poolsim_model::Scenario;
use poolsim_model::scenario::{Files, Source};

const BASE: &str = r#"duration = "60s"

[arrivals]
kind = "poisson"
rate = 100

[work]
io = { dist = "lognormal", mean = "40ms", cv = 1.5 }

[[strategy]]
kind = "fixed"
size = 8

[[strategy]]
name = "marks.v2"
kind = "watermark"
low = 5
high = 11
batch = 3
"#;

fn load(text: &str, overrides: &[&str]) -> Result<Scenario, String> {
    let overrides: Vec<String> = overrides.iter().map(|&text| text.to_owned()).collect();
    let files = Files::Embedded(&[("huge.csv", "memory\n5TiB\n")]);
    Source::new("pool.toml", text, files).load(&overrides).map_err(|error| error.to_string())
}

#[track_caller]
fn with(overrides: &[&str]) -> Scenario {
    load(BASE, overrides).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_refused(loaded: Result<Scenario, String>, parts: &[&str]) {
    let Err(error) = loaded else { panic!("accepted, though {parts:?} was expected") };
    for part in parts.iter().chain(&["help: "]) {
        assert!(error.contains(part), "`{part}` is missing from\n{error}");
    }
}
