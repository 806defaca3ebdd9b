//! `watermark`, `per-request` and strategies from the library, on schedules worked by hand.

use std::sync::Arc;

use poolsim_model::pool::PoolState;
use poolsim_model::strategy::{Decision, Policy, Strategy};
use poolsim_model::time::{MILLISECOND, NEVER, Nanos};

use crate::support::*;

const WATERMARK: &str = "kind = 'watermark', low = 5, high = 11, batch = 3";
const TWENTY: &str = "requests=20; arrivals = { kind = 'constant', rate = 1000 }; work.io=100ms";

#[test]
fn watermark_starts_with_6_creates_21_peaks_at_27_and_ends_with_9() {
    let row = row(WATERMARK, TWENTY);
    assert_eq!(row.timeline.busy[0] + row.timeline.idle[0], 6.0);
    assert_eq!((row.counts.spawned, value(&row, "workers_peak")), (21, 27.0));
    assert_eq!(6 + row.counts.spawned - row.counts.retired, 9);
    assert_metrics(&row, &[("latency_max_s", 0.1), ("makespan_s", 0.119)]);
}

#[test]
fn watermark_max_cuts_the_last_batch_short() {
    for (max, spawned) in [(4, 0), (13, 7)] {
        let row = row(&format!("{WATERMARK}, max = {max}"), TWENTY);
        assert_eq!((row.counts.spawned, value(&row, "workers_peak")), (spawned, f64::from(max)));
    }
}

#[test]
fn watermark_counts_starting_workers_as_spare_and_queued_requests_against_them() {
    let row = row(WATERMARK, &format!("{TWENTY}; workers.startup_time=1s"));
    assert_eq!((row.counts.spawned, value(&row, "queue_peak")), (21, 14.0));
}

#[test]
fn per_request_never_uses_a_worker_twice() {
    let trace = "arrival_ms,io_ms 0,10 0,10 0,10 50,10";
    let run = replay(trace, "kind = 'per-request', max = 2", "workers.startup_time=1ms");
    assert_eq!(run.starts(), [1.0, 1.0, 12.0, 51.0]);
    assert_eq!(run.workers(), [0, 1, 2, 3]);
    assert_eq!((run.row.counts.spawned, run.row.counts.retired), (4, 4));
    assert_eq!((run.value("workers_peak"), run.value("idle_mean")), (2.0, 0.0));
}

#[test]
fn workers_made_ahead_hide_start_up_until_they_run_out() {
    let trace = "arrival_ms,io_ms 0,5 1,5 2,5 3,5 4,5 100,5";
    let run = replay(trace, "kind = 'per-request', ahead = 2", "workers.startup_time=20ms");
    assert_eq!(run.starts(), [0.0, 1.0, 20.0, 21.0, 22.0, 100.0]);
    assert_eq!((run.row.counts.spawned, run.row.counts.retired), (6, 6));
}

#[test]
fn workers_made_ahead_count_towards_max() {
    let trace = "arrival_ms,io_ms 0,10 0,30 0,10";
    let strategy = "kind = 'per-request', ahead = 2, max = 2";
    let run = replay(trace, strategy, "workers.startup_time=5ms");
    assert_eq!((run.starts(), run.value("workers_peak")), (vec![0.0, 0.0, 15.0], 2.0));
}

/// Starts with three workers and retires each that has been idle for 30 ms.
struct IdleTimeout;

impl Strategy for IdleTimeout {
    fn initial_workers(&self) -> u32 {
        3
    }

    fn next_timer(&self, pool: &PoolState) -> Nanos {
        pool.idle_workers().next().map_or(NEVER, |(_, worker)| worker.since() + 30 * MILLISECOND)
    }

    fn decide(&mut self, now: Nanos, pool: &PoolState) -> Option<Decision> {
        let (longest_idle, _) = pool.idle_workers().next()?;
        (self.next_timer(pool) <= now).then_some(Decision::Retire(longest_idle))
    }
}

struct RetiresNobody;

impl Strategy for RetiresNobody {
    fn initial_workers(&self) -> u32 {
        0
    }

    fn decide(&mut self, _: Nanos, pool: &PoolState) -> Option<Decision> {
        (pool.queued() > 0).then_some(Decision::RetireIdle(1))
    }
}

fn run_custom(make: fn() -> Box<dyn Strategy>, settings: &str) -> Run {
    let mut scenario = scenario(&fixed(1), settings);
    scenario.contenders[0].policy = Policy::Custom(Arc::new(make));
    run(&scenario)
}

#[test]
fn a_custom_strategy_gets_its_timers() {
    let settings = "duration=100ms; arrivals = { kind = 'constant', rate = 50 }; work.io=5ms; \
        workers.pick=most-recent";
    let run = run_custom(|| Box::new(IdleTimeout), settings);
    assert_eq!((run.row.counts.retired, run.row.counts.completed), (2, 5));
    assert_metrics(&run.row, &[("workers_mean", 1.6)]);
}

#[test]
fn requests_that_no_worker_will_ever_take_end_as_unfinished() {
    let settings = "requests=2; arrivals = { kind = 'constant', rate = 1 }; work.io=5ms";
    let run = run_custom(|| Box::new(IdleTimeout), settings);
    assert_eq!((run.outcomes(), run.row.valid), (vec!["completed", "unfinished"], false));
}

#[test]
fn an_impossible_decision_stops_the_run_and_is_named() {
    let row = run_custom(|| Box::new(RetiresNobody), TWENTY).row;
    assert_eq!((row.valid, row.counts.unfinished), (false, 1));
    assert!(row.warnings[0].contains("RetireIdle(1)"), "{:?}", row.warnings);
}
