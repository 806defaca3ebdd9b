//! More or less load, for every kind of arrivals.

use std::sync::Arc;

use poolsim_model::Scenario;
use poolsim_model::input::{Connections, Trace};
use poolsim_model::time::{MILLISECOND, SECOND};
use poolsim_model::workload::{Arrivals, Demand, Requests};

use super::traces::{BURSTY, only_row, recorded, replayed, requests};
use super::{answer, erlang_c};
use crate::support::*;

#[test]
fn more_load_means_that_many_more_requests_of_every_arrival_process() {
    for arrivals in [
        "kind = 'poisson', rate = 500",
        "kind = 'mmpp', states = [{ rate = 100, stay = '9ms' }, { rate = 900, stay = '9ms' }]",
        "kind = 'renewal', gap = { dist = 'lognormal', mean = '2ms', cv = 1 }",
        "kind = 'renewal', gap = { dist = 'gamma', mean = '2ms', cv = 0.5 }",
    ] {
        let usual = scenario(&fixed(1), &format!("duration = '60s'; arrivals = {{ {arrivals} }}"));
        let count = Requests::new(&usual.with_load(1.5).workload, 0).count();
        assert_near(count as f64, 45_000.0, 0.03);
    }
}

#[test]
fn a_scaled_trace_keeps_its_bursts_in_place() {
    let trace = replayed(&recorded(BURSTY, 1), &fixed(1));
    let counts = |scenario: &Scenario| {
        let mut counts = [0.0f64; 30];
        requests(scenario, 0)
            .iter()
            .for_each(|it| counts[(it.arrival / SECOND / 10) as usize] += 1.0);
        counts
    };
    for factor in [0.5, 1.3, 4.0] {
        let (before, after) = (counts(&trace), counts(&trace.with_load(factor)));
        assert_eq!(after.iter().sum::<f64>(), (factor * before.iter().sum::<f64>() - 1e-9).ceil());
        for (before, after) in before.into_iter().zip(after) {
            assert!(
                (after - factor * before).abs() < 4.0 * (factor * before).sqrt(),
                "{factor}: {before}, {after}"
            );
        }
    }
}

#[test]
fn a_scaled_poisson_trace_queues_as_the_formula_says() {
    let load = "requests = 60000; arrivals = { kind = 'poisson', rate = 8 };
                work.io = { dist = 'exponential', mean = '1s' }";
    let csv = recorded(load, 0);
    for (factor, size) in [(0.5, 6), (1.5, 15), (4.0, 38)] {
        let exact = erlang_c(size, 8.0 * factor);
        let mut scenario = replayed(&csv, &fixed(size));
        let alone = scenario.with_load(factor);
        // As in Apache's own log, where every second request reuses a connection.
        let trace = Trace::clone(scenario.workload.trace().unwrap());
        let back = (0..trace.arrivals.len()).map(|row| if row % 200 < 100 { 0 } else { 100 });
        let connections = Some(Connections::Kept(back.collect()));
        scenario.workload.arrivals = Arrivals::Trace(Arc::new(Trace { connections, ..trace }));
        for scaled in [alone, scenario.with_load(factor)] {
            assert_near(value(&only_row(&scaled), "queued_share"), exact, 0.1);
        }
    }
}

#[test]
fn an_even_trace_stays_even_and_keeps_its_mix_of_work() {
    let rows = (0..4000).map(|row| format!("{},{}\n", 10 * row, if row % 4 == 0 { 37 } else { 1 }));
    let trace = replayed(&format!("arrival_ms,io_ms\n{}", String::from_iter(rows)), &fixed(1));
    for (factor, gap) in [(0.25, 40), (0.5, 20), (1.25, 8), (2.0, 5)] {
        let scaled = requests(&trace.with_load(factor), 0);
        assert!(scaled.array_windows().all(|[a, b]| b.arrival - a.arrival == gap * MILLISECOND));
        let work = scaled.iter().map(|it| it.io as f64).sum::<f64>() / scaled.len() as f64;
        assert_near(work, 1e7, 0.15);
    }
}

#[test]
fn a_batchs_headroom_is_more_tasks() {
    // Five workers do 30 tasks in six rounds.
    let at_once = "requests = 28; arrivals = { kind = 'at-once' }; work.io = '2s'";
    let csv = "arrival_s,io_s\n".to_owned() + &"0,2\n".repeat(28);
    let tuning = super::tuned(&replayed(&csv, &fixed(1)), "makespan<=13s").tuning.unwrap();
    assert!(tuning.batch && tuning.resamples.is_none());
    assert_eq!(tuning.strategies[0].headroom, Some(0.07));
    assert_eq!(answer(&fixed(1), at_once, "makespan<=13s").headroom, Some(0.07));
}

#[test]
fn a_scaled_graph_is_wider_and_keeps_its_order() {
    let leaves = String::from_iter((0..38).map(|leaf| format!("0,1,c{leaf},configure\n")));
    let all = Vec::from_iter((0..38).map(|leaf| format!("c{leaf}"))).join(" ");
    let csv = format!("arrival_s,io_s,id,after\n0,1,configure,\n{leaves}0,1,link,{all}\n");
    let graph = replayed(&csv, &fixed(1000));
    for (factor, tasks) in [(1.25, 50), (3.0, 120)] {
        let scaled = graph.with_load(factor);
        assert_eq!(Demand::of(&scaled.workload, 0).critical_path, 3 * SECOND);
        let (row, ids) = (only_row(&scaled), scaled.workload.trace().unwrap().ids.clone().unwrap());
        assert_eq!((row.counts.completed, value(&row, "makespan_s")), (tasks, 3.0));
        assert_eq!(ids.get(tasks as usize - 1), "link");
    }
    // Those that are left of a chain still wait for each other.
    let chain = String::from_iter((1..40).map(|task| format!("0,1,t{task},t{}\n", task - 1)));
    let chain = replayed(&format!("arrival_s,io_s,id,after\n0,1,t0,\n{chain}"), &fixed(1000));
    assert_eq!(value(&only_row(&chain.with_load(0.25)), "makespan_s"), 10.0);
}

#[test]
fn connections_keep_their_number_of_requests() {
    let mut scenario = replayed(&recorded(BURSTY, 2), &fixed(1));
    let trace = Trace::clone(scenario.workload.trace().unwrap());
    // Two clients at a time, with four requests each.
    let back = (0..trace.arrivals.len()).map(|row| if row % 8 < 2 { 0 } else { 2 }).collect();
    let connections = Some(Connections::Kept(back));
    scenario.workload.arrivals = Arrivals::Trace(Arc::new(Trace { connections, ..trace }));
    let scaled = [0.4, 1.5, 3.0].map(|factor| scenario.with_load(factor));
    for variant in scaled.into_iter().chain(scenario.resampled()) {
        let (played, count) = (Requests::new(&variant.workload, 0), requests(&variant, 0).len());
        let mut taken =
            Vec::from_iter((0..count as u64).filter_map(|id| played.previous_on_connection(id)));
        assert_near(taken.len() as f64, 0.75 * count as f64, 0.05);
        taken.sort_unstable();
        assert!(taken.array_windows().all(|[a, b]| a < b));
    }
}
