//! The manual against the program.

use poolsim_model::Scenario;
use poolsim_sim::simulate;

use crate::support::*;

fn page(name: &str) -> String {
    std::fs::read_to_string(project_folder().join(format!("docs/{name}.md"))).unwrap()
}

#[test]
fn every_whole_scenario_loads() {
    let text = ["scenario", "results", "models", "servers", "tuning"].map(page).concat();
    let blocks = text.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next());
    let whole: Vec<&str> = blocks
        .filter(|block| block.contains("[arrivals]") && block.contains("[[strategy]]"))
        .collect();
    assert!(whole.len() >= 3);
    for block in whole {
        let scenario = Scenario::parse(block).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(scenario.notes, [""; 0]);
    }
}

#[test]
fn every_field_count_and_metric_is_described() {
    let page = page("results");
    let row = serde_json::json!(simulate(&built_in("build-graph", "")).results[0]);
    for part in [&row, &row["counts"], &row["metrics"], &row["timeline"]] {
        let names = part.as_object().unwrap().keys().filter(|name| *name != "spawn_failures");
        let missing: Vec<_> = names.filter(|name| !page.contains(&format!("`{name}`"))).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
