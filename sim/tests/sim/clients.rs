//! Timeouts, retries and closed loops.

use crate::support::*;

const SLOW_THEN_QUICK: &str = "arrival_ms,io_ms 0,50 15,10";

#[test]
fn a_worker_goes_on_for_a_client_that_has_left() {
    let run = replay(SLOW_THEN_QUICK, &fixed(1), "clients.timeout=20ms");
    assert_eq!((run.outcomes(), run.finishes()), (vec!["timed_out"; 2], vec![20.0, 35.0]));
    let expected = [("wasted_work_s", 0.06), ("wasted_share", 1.0), ("throughput_per_s", 0.0)];
    assert_metrics(&run.row, &expected);
    assert_eq!(run.row.value("latency_p99_s"), None);
}

#[test]
fn or_stops_when_the_client_leaves() {
    let settings = "clients = { timeout = '20ms', on_timeout = 'stop' }";
    let run = replay(SLOW_THEN_QUICK, &fixed(1), settings);
    assert_eq!(
        (run.outcomes(), run.finishes()),
        (vec!["timed_out", "completed"], vec![20.0, 30.0])
    );
    assert_metrics(&run.row, &[("wasted_work_s", 0.02), ("wasted_share", 2.0 / 3.0)]);
}

#[test]
fn a_stopped_request_is_not_begun_by_the_worker_that_was_starting_for_it() {
    let settings = "clients = { timeout = '5ms', on_timeout = 'stop' }; workers.startup_time=10ms";
    let run = replay("arrival_ms,io_ms 0,50", PER_REQUEST, settings);
    assert_metrics(&run.row, &[("wasted_work_s", 0.0), ("makespan_s", 0.01)]);
}

#[test]
fn an_answer_at_the_deadline_is_in_time() {
    let run = replay("arrival_ms,io_ms 0,20", &fixed(1), "clients.timeout=20ms");
    assert_eq!(run.outcomes(), ["completed"]);
}

/// A request that is rejected until the one before it ends at 100 ms.
fn blocked(clients: &str) -> Run {
    let settings = format!("queue.capacity=0; clients = {{ backoff = '10ms', {clients} }}");
    replay("arrival_ms,io_ms 0,100 0,1", &fixed(1), &settings)
}

#[test]
fn pauses_grow_by_the_factor_up_to_the_longest() {
    let run = blocked("retries = 9");
    assert_eq!(run.starts()[1], 10.0 + 20.0 + 40.0 + 80.0);
    assert_metrics(&run.row, &[("attempts_mean", 3.0), ("latency_max_s", 0.151)]);
    assert_metrics(&run.row, &[("attempts_per_s", 6.0 / 0.151)]);
    assert_eq!(blocked("retries = 9, backoff_factor = 3").starts()[1], 10.0 + 30.0 + 90.0);
    assert_eq!(blocked("retries = 9, max_backoff = '25ms'").starts()[1], 30.0 + 3.0 * 25.0);
}

#[test]
fn a_request_counts_once_with_its_last_outcome() {
    let counts = blocked("retries = 3").row.counts;
    assert_eq!((counts.arrived, counts.completed, counts.rejected), (2, 1, 1));
}

#[test]
fn each_attempt_has_its_own_timeout_and_a_late_answer_is_wasted() {
    let settings = "clients = { timeout = '20ms', retries = 2, backoff = '5ms' }";
    let run = replay("arrival_ms,io_ms 0,30", PER_REQUEST, settings);
    assert_eq!((run.outcomes(), run.finishes()), (vec!["timed_out"], vec![75.0]));
    assert_metrics(&run.row, &[("wasted_work_s", 0.09), ("attempts_mean", 3.0)]);
}

/// Requests a second apart, each of which times out whenever it is sent.
const HOPELESS: &str = "replications=1; arrivals = { kind = 'constant', rate = 1 }; work.io=1s; \
    clients = { timeout = '1ms', on_timeout = 'stop', retries = 1 }";

#[test]
fn jitter_shortens_a_pause_by_an_even_part() {
    let settings = format!("{HOPELESS}; requests=4000; clients.backoff=100ms; clients.jitter=40%");
    let records = run(&scenario(&fixed(1), &settings)).records;
    let pause = |id: usize| (records[id].finish.unwrap() - records[id].arrival) as f64 / 1e6 - 2.0;
    let mut pauses: Vec<f64> = (0..4000).map(pause).collect();
    pauses.sort_by(f64::total_cmp);
    assert!(pauses[0] >= 60.0 && pauses[3999] <= 100.0);
    for (rank, expected) in [(0, 60.0), (1000, 70.0), (2000, 80.0), (3000, 90.0), (3999, 100.0)] {
        assert_near(pauses[rank], expected, 0.015);
    }
}

#[test]
fn a_retry_budget_allows_its_reserve_and_then_its_share() {
    for (requests, retries) in [(10, 10.0), (20, 11.0), (21, 12.0), (1001, 110.0)] {
        let settings = format!("{HOPELESS}; requests={requests}; clients.retry_budget=10%");
        let attempts = 1.0 + retries / f64::from(requests);
        assert_metrics(&row(&fixed(1), &settings), &[("attempts_mean", attempts)]);
    }
}

#[test]
fn a_closed_loop_client_thinks_sends_and_waits() {
    let settings = "duration=50ms; arrivals = { kind = 'closed', clients = 2, think = '5ms' }; \
        work.io=10ms";
    let run = run(&scenario(&fixed(1), settings));
    let arrivals: Vec<u64> = run.records.iter().map(|record| record.arrival / 1_000_000).collect();
    assert_eq!(arrivals, [5, 5, 20, 30, 40]);
    assert_eq!(run.finishes(), [15.0, 25.0, 35.0, 45.0, 55.0]);
}

#[test]
fn a_closed_loop_sends_exactly_the_requests_asked_for() {
    for clients in [3, 500] {
        let settings = format!(
            "requests=100; arrivals = {{ kind = 'closed', clients = {clients} }}; work.io=1ms"
        );
        assert_eq!(row(&fixed(2), &settings).counts.completed, 100);
    }
}
