//! Tasks that depend on others.

use crate::support::*;

const DIAMOND: &str = "id,arrival_ms,io_ms,memory_bytes,after \
    last,0,5,10,left|right first,0,10,10, left,0,20,10,first right,0,30,90,first free,0,1,10,";

#[test]
fn a_task_starts_when_all_that_it_needs_have_completed() {
    let run = replay(DIAMOND, PER_REQUEST, "");
    assert_eq!(run.starts(), [40.0, 0.0, 10.0, 10.0, 0.0]);
    assert_metrics(&run.row, &[("makespan_s", 0.045), ("makespan_bound_critical_path_s", 0.045)]);
}

#[test]
fn a_task_also_waits_for_its_own_arrival_and_for_one_that_comes_later() {
    let trace = "id,arrival_ms,io_ms,after a,0,10,b b,20,10, c,100,10,a";
    let run = replay(trace, &fixed(1), "");
    assert_eq!(run.starts(), [30.0, 20.0, 100.0]);
    assert_metrics(&run.row, &[("makespan_bound_critical_path_s", 0.11)]);
}

#[test]
fn a_task_fails_as_soon_as_one_that_it_needs_does() {
    let run = replay(DIAMOND, PER_REQUEST, "machine = { memory = '95B', out_of_memory = 'kill' }");
    assert_eq!(run.outcomes(), ["failed", "completed", "completed", "failed", "completed"]);
    assert_eq!((run.starts()[0], run.finishes()[0]), (-1.0, 10.0));
}

#[test]
fn failure_reaches_down_a_chain_and_to_tasks_that_arrive_later() {
    let trace = "id,arrival_ms,io_ms,after a,0,99, b,0,1,a c,0,1,b d,500,1,c";
    let run = replay(trace, &fixed(1), "clients.timeout=10ms");
    assert_eq!(run.outcomes(), ["timed_out", "failed", "failed", "failed"]);
    assert_eq!(run.finishes(), [10.0, 10.0, 10.0, 500.0]);
}

#[test]
fn waiting_for_other_tasks_uses_no_queue_and_no_timeout() {
    let trace = "id,arrival_ms,io_ms,after a,0,8, b,0,8,a c,0,8,b";
    let run = replay(trace, &fixed(1), "clients.timeout=10ms; queue.capacity=0");
    assert_eq!(run.finishes(), [8.0, 16.0, 24.0]);
    assert_eq!(run.row.counts.completed, 3);
}

#[test]
fn a_task_beyond_the_end_of_the_run_counts_as_done() {
    let run = replay("id,arrival_ms,io_ms,after a,0,10,b b,99,10,", &fixed(1), "duration=50ms");
    assert_eq!(run.finishes(), [10.0]);
}

#[test]
fn each_resource_bounds_the_makespan() {
    let trace = "arrival_ms,cpu_ms,io_ms,memory_bytes 0,10,30,50 0,50,0,10";
    let settings = "machine = { cpus = 2, memory = '100B', io_slots = 3 }; workers.memory=10B";
    let bounds = [
        ("makespan_bound_cpu_s", 0.03),
        ("makespan_bound_io_s", 0.01),
        ("makespan_bound_memory_s", (0.04 * 60.0 + 0.05 * 20.0) / 100.0),
        ("makespan_bound_critical_path_s", 0.05),
    ];
    assert_metrics(&replay(trace, BUDGET, settings).row, &bounds);
}
