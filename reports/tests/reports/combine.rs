use poolsim_reports::{finding, merge, table};
use serde_json::json;

use crate::fixtures::*;

#[test]
fn one_run_comes_back_unchanged() {
    let run = simulated(QUEUES);
    assert_eq!(merge(vec![("only".into(), run.clone())]).unwrap(), run);
}

#[test]
fn strategies_and_differences_take_their_runs_label() {
    let run = simulated(QUEUES);
    let both = merge(vec![("a".into(), run.clone()), ("a".into(), run)]).unwrap();
    assert_eq!(
        [&both.results[0].strategy, &both.results[4].strategy],
        ["roomy (a)", "roomy (a 2)"]
    );
    let last = both.differences.last().unwrap();
    assert_eq!([&last.strategy, &last.baseline], ["small (a 2)", "roomy (a 2)"]);
    assert!(both.notes.is_empty());
}

#[test]
fn different_workloads_are_noted_and_both_scenarios_kept() {
    let (before, after) = (simulated(MEMORY_BUDGET), measured());
    let both =
        merge(vec![("before".into(), before.clone()), ("after".into(), after.clone())]).unwrap();
    assert!(both.notes[0].contains("workloads differ in `arrivals`, `work`"), "{:?}", both.notes);
    assert!(both.notes.contains(&"after: Runs were interleaved.".to_owned()));
    assert_eq!(both.scenario["runs"][0]["scenario"], before.scenario);
    assert_eq!(both.scenario["runs"][1]["scenario"], after.scenario);
    assert_eq!(both.host, after.host);
    assert!(table(&both).starts_with("Memory budget against Flash crowd\n"));
}

#[test]
fn only_the_contents_of_the_workloads_own_files_make_requests_differ() {
    let run = |trace: &str, trace_hash: &str, config_hash: &str| {
        let mut run = simulated(CLASSES);
        run.scenario["arrivals"] = json!({ "kind": "trace", "file": trace });
        run.scenario["strategy"][0]["config"] = json!("www.conf");
        run.scenario["inputs"] = json!({ trace: trace_hash, "www.conf": config_hash });
        run
    };
    let differ = |a, b| {
        let both = merge(vec![("a".into(), a), ("b".into(), b)]).unwrap();
        let is_in_finding = finding(&both).concat().contains("different workloads");
        assert_eq!(both.notes.concat().contains("the same requests"), is_in_finding);
        is_in_finding
    };
    assert!(!differ(run("day.csv", "1", "2"), run("day.csv", "1", "3")));
    assert!(!differ(run("day.csv", "1", "2"), run("copy.csv", "1", "2")));
    assert!(differ(run("day.csv", "1", "2"), run("day.csv", "4", "2")));
}
