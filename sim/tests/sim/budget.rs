//! The `budget` strategy.

use crate::support::*;

const BACKFILL: &str = "kind = 'budget', order = 'backfill'";

#[test]
fn a_request_needs_the_share_of_its_time_that_it_computes() {
    let settings = "requests=30; arrivals.kind=at-once; machine.cpus=2; work.cpu=1ms; work.io=9ms";
    let admitted = |strategy: &str, more: &str| {
        value(&row(strategy, &format!("{settings}; {more}")), "workers_peak")
    };
    assert_eq!(admitted(BUDGET, ""), 20.0);
    assert_eq!(admitted(BUDGET, "work.cores=0.5"), 4.0);
    assert_eq!(admitted("kind = 'budget', cpus = 0.3", ""), 3.0);
    assert_eq!(admitted("kind = 'budget', cpus = 'unlimited'", ""), 30.0);
}

#[test]
fn the_memory_of_workers_counts_and_they_are_used_again() {
    let trace = "arrival_ms,io_ms,memory_bytes 0,10,30 0,20,30 0,10,30";
    let run = replay(trace, BUDGET, "machine.memory=100B; workers.memory=20B");
    assert_eq!((run.starts(), run.workers()), (vec![0.0, 0.0, 10.0], vec![0, 1, 0]));
    assert_eq!((run.row.counts.spawned, run.row.counts.retired), (2, 0));
}

#[test]
fn idle_workers_stay_while_their_memory_fits() {
    let trace = "arrival_ms,io_ms,memory_bytes 0,10,0 0,10,0 0,10,0 0,10,0 20,10,55";
    let run = replay(trace, BUDGET, "machine.memory=100B; workers.memory=20B");
    assert_eq!((run.row.counts.spawned, run.row.counts.retired), (4, 2));
    assert_eq!(run.value("memory_peak_bytes"), 95.0);
}

#[test]
fn a_request_larger_than_the_budget_runs_alone() {
    let trace = "arrival_ms,io_ms,memory_bytes 0,10,1 1,10,500 2,10,0";
    assert_eq!(replay(trace, BUDGET, "machine.memory=100B").starts(), [0.0, 10.0, 20.0]);
}

#[test]
fn backfill_lets_a_small_task_pass_a_head_that_does_not_fit() {
    let trace = "arrival_ms,io_ms,memory_bytes 0,50,60 1,10,60 2,10,30 3,10,30";
    assert_eq!(replay(trace, BUDGET, "machine.memory=100B").starts(), [0.0, 50.0, 50.0, 60.0]);
    assert_eq!(replay(trace, BACKFILL, "machine.memory=100B").starts(), [0.0, 50.0, 2.0, 12.0]);
}

#[test]
fn backfill_does_not_starve_a_big_task() {
    // Small tasks overlap for a whole second. Those before the big one end at 10 ms, and the last
    // to pass it arrives at 8 ms.
    let small: String = (1..250).map(|task| format!(" {},10,20", 4 * task)).collect();
    let trace = format!("arrival_ms,io_ms,memory_bytes 0,10,20 1,10,100{small}");
    let starts = replay(&trace, BACKFILL, "machine.memory=100B").starts();
    assert_eq!(starts[..5], [0.0, 18.0, 4.0, 8.0, 28.0]);
}

#[test]
fn backfill_looks_further_once_queued_tasks_have_left() {
    // The small task is too far back to be seen, until the ten behind the head time out.
    let (early, late) = (" 1,10,60".repeat(11), " 50,10,60".repeat(120));
    let trace = format!("arrival_ms,io_ms,memory_bytes 0,500,60 0,60,40{early}{late} 51,10,30");
    let run = replay(&trace, BACKFILL, "machine.memory=100B; queue.max_wait=100ms");
    assert_eq!(run.starts().last(), Some(&101.0));
}

#[test]
fn backfill_keeps_its_place_when_a_task_behind_the_head_leaves() {
    // The urgent head stays, so only the timeouts at 101 ms bring the small task into view.
    let (early, late) = (" 1,10,60,low".repeat(11), " 50,10,60,low".repeat(120));
    let trace = format!(
        "arrival_ms,io_ms,memory_bytes,class 0,500,60,low 0,60,40,low{early}{late} \
        51,10,30,low 52,10,60,high"
    );
    let settings = "machine.memory=100B; queue = { max_wait = '100ms', order = 'priority' }; \
        class = [{ name = 'low' }, { name = 'high', priority = 1 }]";
    assert_eq!(replay(&trace, BACKFILL, settings).starts()[133], 101.0);
}

#[test]
fn default_cores_that_add_up_to_the_budget_fit_it() {
    for (cpu, io, cpus, fitting) in [(2, 1, 2, 3.0), (1, 5, 1, 6.0), (3, 7, 3, 10.0)] {
        let work = format!("work.cpu={cpu}ms; work.io={io}ms; machine.cpus={cpus}");
        let row = row(BUDGET, &format!("arrivals.kind=at-once; requests=20; {work}"));
        assert_eq!(value(&row, "workers_peak"), fitting);
    }
}
