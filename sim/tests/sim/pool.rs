//! The rules that every pool follows.

use crate::support::*;

#[test]
fn a_completion_comes_before_an_arrival_at_the_same_instant() {
    for work in ["io_ms", "cpu_ms"] {
        let trace = format!("arrival_ms,{work} 0,10 10,10");
        for machine in ["machine.cpus=1", "machine = { cpus = 1, io_slots = 1 }"] {
            let run = replay(&trace, &fixed(1), &format!("queue.capacity=0; {machine}"));
            assert_eq!(run.finishes(), [10.0, 20.0], "{work}, {machine}");
        }
    }
}

#[test]
fn a_completion_comes_before_a_worker_that_becomes_ready() {
    let watermark = "kind = 'watermark', low = 1, high = 9, batch = 1";
    let trace = "arrival_ms,io_ms 0,10 0,50 0,50";
    let run = replay(trace, watermark, "workers.startup_time=10ms");
    assert_eq!(run.workers(), [0, 1, 0]);
}

#[test]
fn a_worker_that_becomes_ready_comes_before_timers_and_arrivals() {
    let settings = "workers.max_requests=1; workers.startup_time=10ms; queue.capacity=1; \
        queue.max_wait=10ms";
    let run = replay("arrival_ms,io_ms 0,10 10,0 20,0", &fixed(1), settings);
    assert_eq!(run.starts(), [0.0, 20.0, 30.0]);
}

#[test]
fn a_timer_comes_before_an_arrival() {
    let trace = "arrival_ms,io_ms 0,15 0,1 10,1";
    let run = replay(trace, &fixed(1), "queue.capacity=1; queue.max_wait=10ms");
    assert_eq!(run.outcomes(), ["completed", "timed_out", "completed"]);
    assert_eq!(run.finishes(), [15.0, 10.0, 16.0]);
}

#[test]
fn workers_are_used_in_rotation_or_most_recent_first() {
    let trace = "arrival_ms,io_ms 0,1 10,1 20,1 30,1 40,1";
    assert_eq!(replay(trace, &fixed(3), "").workers(), [0, 1, 2, 0, 1]);
    assert_eq!(replay(trace, &fixed(3), "workers.pick=most-recent").workers(), [2; 5]);
}

#[test]
fn the_pick_follows_the_order_in_which_workers_became_idle() {
    let trace = "arrival_ms,io_ms 0,9 0,3 0,6 20,1";
    assert_eq!(replay(trace, &fixed(3), "").workers(), [0, 1, 2, 1]);
    assert_eq!(replay(trace, &fixed(3), "workers.pick=most-recent").workers(), [2, 1, 0, 2]);
}

const FOUR: &str = "arrival_ms,io_ms 0,10 1,10 2,10 3,10";

#[test]
fn a_full_queue_drops_the_newest_or_the_oldest() {
    let newest = replay(FOUR, &fixed(1), "queue.capacity=2");
    assert_eq!(newest.finishes(), [10.0, 20.0, 30.0, -1.0]);
    let oldest = replay(FOUR, &fixed(1), "queue = { capacity = 2, drop = 'oldest' }");
    assert_eq!(oldest.finishes(), [10.0, -1.0, 20.0, 30.0]);
    assert_eq!((newest.row.counts.rejected, oldest.row.counts.rejected), (1, 1));
    let no_queue = replay(FOUR, &fixed(1), "queue = { capacity = 0, drop = 'oldest' }");
    assert_eq!(no_queue.finishes(), [10.0, -1.0, -1.0, -1.0]);
}

#[test]
fn lifo_serves_the_newest_and_expires_the_oldest() {
    assert_eq!(replay(FOUR, &fixed(1), "queue.order=lifo").starts(), [0.0, 30.0, 20.0, 10.0]);
    let run = replay(FOUR, &fixed(1), "queue = { order = 'lifo', max_wait = '18.5ms' }");
    assert_eq!(run.finishes(), [10.0, 19.5, 30.0, 20.0]);
}

#[test]
fn priority_serves_higher_classes_first_and_each_in_order() {
    let trace = "arrival_ms,io_ms,class 0,10,low 1,10,low 2,10,high 3,10,mid 4,10,high";
    let classes = "class = [{ name = 'mid', priority = 1 }, { name = 'low' }, \
        { name = 'high', priority = 7 }]";
    let run = replay(trace, &fixed(1), &format!("{classes}; queue.order=priority"));
    assert_eq!(run.starts(), [0.0, 40.0, 10.0, 30.0, 20.0]);
    let high = &run.row.classes[2];
    assert_eq!((high.class.as_str(), high.counts.completed), ("high", 2));
    assert_eq!(high.metrics["wait_mean_s"].value, Some(0.012));
}

#[test]
fn a_bound_request_takes_no_place_in_the_queue() {
    let settings = "workers.startup_time=50ms; queue.capacity=1";
    let run = replay(FOUR, "kind = 'per-request', max = 2", settings);
    assert_eq!(run.starts(), [50.0, 51.0, 110.0, -1.0]);
    assert_eq!(run.value("queue_peak"), 1.0);
}

#[test]
fn workers_are_created_one_at_a_time_and_start_up_together() {
    let settings = "workers = { create_time = '5ms', startup_time = '100ms', memory = '1kB' }";
    let run = replay("arrival_ms,io_ms 0,10 0,10 0,10", PER_REQUEST, settings);
    assert_eq!(run.starts(), [105.0, 110.0, 115.0]);
    let workers = (115.0 + 120.0 + 125.0) / 125.0;
    assert_metrics(&run.row, &[("workers_mean", workers), ("memory_mean_bytes", 1e3 * workers)]);
}

#[test]
fn a_thread_takes_50_us_to_create_and_a_process_1_ms() {
    for (kind, start) in [("thread", 0.05), ("process", 1.0)] {
        let settings = format!("workers = {{ kind = '{kind}' }}");
        assert_eq!(replay("arrival_ms,io_ms 0,1", PER_REQUEST, &settings).starts(), [start]);
    }
}

#[test]
fn overhead_keeps_a_worker_busy_after_the_work() {
    for work in ["io_ms", "cpu_ms"] {
        let trace = format!("arrival_ms,{work} 0,10 0,10");
        let run = replay(&trace, &fixed(1), "workers.request_overhead=2ms; machine.cpus=1");
        assert_eq!((run.starts(), run.finishes()), (vec![0.0, 12.0], vec![12.0, 24.0]));
    }
}

#[test]
fn a_recycled_worker_is_replaced() {
    let run = replay(FOUR, &fixed(1), "workers.max_requests=2; workers.startup_time=5ms");
    assert_eq!(run.starts(), [0.0, 10.0, 25.0, 35.0]);
    assert_eq!(run.workers(), [0, 0, 1, 1]);
    assert_eq!((run.row.counts.spawned, run.row.counts.retired), (2, 2));
}

#[test]
fn recycling_jitter_covers_its_range_evenly() {
    let settings = "requests=13000; replications=1; arrivals.kind=at-once; work.io=1ms; \
        workers.max_requests=5; workers.max_requests_jitter=3";
    let workers = run(&scenario(&fixed(1), settings)).workers();
    let lives: Vec<usize> = workers.chunk_by(|a, b| a == b).map(<[u64]>::len).collect();
    let whole_lives = &lives[..lives.len() - 1];
    assert!(whole_lives.iter().all(|life| (5..=8).contains(life)));
    for length in 5..=8 {
        assert_near(whole_lives.iter().filter(|&&life| life == length).count() as f64, 500.0, 0.15);
    }
}
