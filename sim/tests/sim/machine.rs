//! Processors, memory and I/O slots, on schedules worked by hand.

use crate::support::*;

#[test]
fn computing_requests_share_the_processors() {
    let trace = "arrival_ms,cpu_ms 0,10 0,20 0,30 0,30";
    let run = replay(trace, PER_REQUEST, "machine.cpus=2");
    assert_eq!(run.finishes(), [20.0, 35.0, 45.0, 45.0]);
    assert_eq!(run.value("cpu_utilization"), 1.0);
}

#[test]
fn a_waiting_request_leaves_the_processor_to_others() {
    let run = replay("arrival_ms,cpu_ms,io_ms 0,10,80 0,30,0", PER_REQUEST, "machine.cpus=1");
    assert_eq!(run.finishes(), [100.0, 40.0]);
    assert_metrics(&run.row, &[("cpu_utilization", 0.4)]);
}

#[test]
fn switches_cost_only_while_workers_outnumber_processors() {
    let settings = "machine = { cpus = 1, switch_time = '1ms', time_slice = '4ms' }";
    let run = replay("arrival_ms,cpu_ms 0,10 0,30", PER_REQUEST, settings);
    assert_eq!(run.finishes(), [25.0, 45.0]);
}

#[test]
fn paging_slows_computing_by_the_part_that_does_not_fit() {
    let trace = "arrival_ms,cpu_ms,io_ms,memory_bytes 0,10,0,100 0,0,30,100";
    // Half is paged out for 30 ms, and 5 ms of computing gets done in that time.
    let run = replay(trace, PER_REQUEST, "machine = { cpus = 4, memory = '100B' }");
    assert_eq!(run.finishes(), [35.0, 30.0]);
    let settings = "machine = { cpus = 4, memory = '100B', paging_cost = 2 }";
    assert_eq!(replay(trace, PER_REQUEST, settings).finishes(), [20.0, 30.0]);
}

#[test]
fn idle_workers_can_cause_paging() {
    let settings = "machine = { cpus = 1, memory = '100B' }; workers.memory=50B";
    assert_eq!(replay("arrival_ms,cpu_ms 0,10", &fixed(2), settings).finishes(), [10.0]);
    assert_eq!(replay("arrival_ms,cpu_ms 0,10", &fixed(4), settings).finishes(), [60.0]);
}

const KILL: &str = "machine = { cpus = 1, memory = '100B', out_of_memory = 'kill' }";

#[test]
fn the_largest_request_is_killed_and_its_worker_replaced() {
    let run = replay("arrival_ms,cpu_ms,memory_bytes 0,50,70 5,10,40 6,10,10", &fixed(2), KILL);
    assert_eq!(run.outcomes(), ["failed", "completed", "completed"]);
    assert_eq!((run.finishes(), run.workers()), (vec![5.0, 24.0, 25.0], vec![0, 1, 2]));
    assert_eq!((run.row.counts.killed, run.row.counts.spawned), (1, 1));
    assert_metrics(&run.row, &[("wasted_work_s", 0.005)]);
}

#[test]
fn the_newest_among_equals_is_killed() {
    let run = replay("arrival_ms,io_ms,memory_bytes 0,9,50 1,9,50 2,9,50", PER_REQUEST, KILL);
    assert_eq!(run.outcomes(), ["completed", "completed", "failed"]);
}

#[test]
fn io_slots_are_given_in_order() {
    let run = replay("arrival_ms,io_ms 0,10 1,30 2,10 3,5 4,0", PER_REQUEST, "machine.io_slots=2");
    assert_eq!(run.finishes(), [10.0, 31.0, 20.0, 25.0, 4.0]);
}

#[test]
fn each_request_beyond_the_slots_slows_those_in_them() {
    let settings = "machine = { io_slots = 1, io_slowdown = 0.5 }";
    let run = replay("arrival_ms,io_ms 0,10 0,10 0,10", PER_REQUEST, settings);
    assert_eq!(run.finishes(), [20.0, 35.0, 45.0]);
}

#[test]
fn a_stopped_request_frees_its_slot_its_place_in_line_and_its_processor() {
    let stop = "clients = { timeout = '20ms', on_timeout = 'stop' }";
    let trace = "arrival_ms,io_ms 0,99 0,99 10,5";
    let run = replay(trace, PER_REQUEST, &format!("{stop}; machine.io_slots=1"));
    assert_eq!(run.finishes(), [20.0, 20.0, 25.0]);
    let run =
        replay("arrival_ms,cpu_ms 0,99 10,8", PER_REQUEST, &format!("{stop}; machine.cpus=1"));
    assert_eq!(run.finishes(), [20.0, 23.0]);
}

#[test]
fn a_hundred_thousand_equal_tasks_finish_together() {
    let row = row(PER_REQUEST, "requests=1e5; arrivals.kind=at-once; work.cpu=1ms; machine.cpus=4");
    assert_metrics(&row, &[("latency_mean_s", 25.0), ("makespan_s", 25.0)]);
}
