//! What the comments in `scenarios/` claim.

use poolsim_model::results::{Resource, Row};
use poolsim_sim::simulate;

use crate::support::*;

fn rows<const N: usize>(name: &str, settings: &str) -> [Row; N] {
    let results = simulate(&built_in(name, settings));
    assert_eq!(results.notes, [""; 0]);
    results.results.try_into().unwrap()
}

fn makespan(row: &Row) -> f64 {
    value(row, "makespan_s")
}

#[test]
fn memory_budget() {
    let [serial, all, budget] = rows("memory-budget", "");
    assert_eq!(makespan(&serial), 48.0);
    assert!(makespan(&all) > 48.0 && all.limited_by == Some(Resource::Memory));
    assert_near(makespan(&budget), 12.0, 1e-4);
    assert_eq!((value(&budget, "workers_peak"), budget.limited_by), (4.0, Some(Resource::Cpu)));

    let [.., budget] = rows::<3>("memory-budget", "machine.cpus=8");
    assert_near(makespan(&budget), 10.0, 1e-4);
    assert_eq!((value(&budget, "workers_peak"), budget.limited_by), (5.0, Some(Resource::Memory)));

    let small = "machine.cpus=2; work.cpu=40ms; work.memory=18MB; machine.memory=100MB";
    let [serial, all, budget] = rows("memory-budget", small).map(|row| makespan(&row));
    assert!(budget < serial && serial < all);
}

#[test]
fn build_graph() {
    let rows: [Row; 4] = rows("build-graph", "");
    let [jobs, unlimited, budget, backfill] = rows.each_ref().map(makespan);
    assert!(backfill < budget && budget < jobs && jobs < unlimited);
    assert!(backfill >= value(&rows[3], "makespan_bound_cpu_s"));
    let pages = rows.each_ref().map(|row| value(row, "memory_peak_bytes") > 1e9);
    assert_eq!(pages, [true, true, false, false]);
    assert!(rows.iter().all(|row| row.counts.completed == 49));
}

#[test]
fn retry_storm() {
    let [storm, cures @ ..] = rows::<4>("retry-storm", "");
    assert!(storm.overloaded && value(&storm, "recovered_share") == 0.0);
    for cure in cures {
        assert!(!cure.overloaded && value(&cure, "recovered_share") == 1.0, "{}", cure.strategy);
        assert!(value(&cure, "lost_share") < value(&storm, "lost_share") / 2.0);
    }
    let [without_burst, ..] = rows::<4>("retry-storm", "arrivals.steps.1.rate=120");
    assert_eq!(value(&without_burst, "lost_share"), 0.0);
}

#[test]
fn flash_crowd() {
    let [fixed, watermark, per_request, budget] = rows("flash-crowd", "");
    assert!(value(&fixed, "queue_peak") > 100.0);
    let workers_at_end = |row: &Row| row.timeline.busy[350] + row.timeline.idle[350];
    assert_eq!(watermark.timeline.step_s, 0.01);
    assert!(value(&watermark, "workers_peak") > 30.0 && workers_at_end(&watermark) < 16.0);
    assert!(value(&per_request, "queue_peak") == 0.0 && value(&per_request, "wait_mean_s") > 0.15);
    assert!(budget.counts.retired == 0 && workers_at_end(&budget) > 30.0);
}
