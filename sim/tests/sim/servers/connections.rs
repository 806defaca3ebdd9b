//! Keep-alive, full listen queues and PHP-FPM's time limit, on schedules worked by hand.

use std::sync::Arc;

use poolsim_model::input::Connections;
use poolsim_model::workload::Arrivals;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

const ONE_CHILD: &str = "kind = 'php-fpm', pm = 'static', max_children = 1";

/// An Apache that has all its workers from the start.
fn apache(workers: u32, keys: &str) -> String {
    format!(
        "kind = 'apache-prefork', max_request_workers = {workers}, start_servers = {workers}, \
         min_spare_servers = {workers}, first_tick = '0.5s', tick_period = '1s'{keys}"
    )
}

/// Replays rows of `arrival_ms,io_ms` as a log that tells of these connections.
fn replay_log(rows: &str, connections: Connections, strategy: &str, settings: &str) -> Run {
    let csv = format!("arrival_ms,io_ms\n{}", rows.replace(' ', "\n"));
    let settings = format!("arrivals = {{ kind = 'trace', file = 'trace.csv' }}; {settings}");
    let mut scenario = scenario_with_trace(&csv, strategy, &settings);
    let Arrivals::Trace(trace) = &mut scenario.workload.arrivals else { unreachable!() };
    Arc::make_mut(trace).connections = Some(connections);
    run(&scenario)
}

#[test]
fn an_open_connection_holds_its_worker_until_the_timeout() {
    let starts = |keys| replay("arrival_ms,io_ms 0,10 20,10", &apache(1, keys), "").starts();
    assert_eq!(starts(""), [0.0, 5010.0]);
    assert_eq!(starts(", keep_alive_timeout = '300ms'"), [0.0, 310.0]);
    assert_eq!(starts(", keep_alive_timeout = 0"), [0.0, 20.0]);
}

#[test]
fn the_hold_is_no_part_of_the_latency_or_the_makespan() {
    let run = replay("arrival_ms,io_ms 0,10", &apache(1, ""), "");
    assert_metrics(&run.row, &[("latency_max_s", 0.01), ("makespan_s", 0.01)]);
}

#[test]
fn busy_workers_follow_littles_law_for_connections() {
    let load =
        "duration=400s; warmup=10s; arrivals = { kind = 'poisson', rate = 20 }; work.io=250ms";
    let row = row(&apache(200, ", keep_alive_timeout = '2s'"), load);
    assert_near(value(&row, "workers_mean") - value(&row, "idle_mean"), 20.0 * 2.25, 0.02);
}

#[test]
fn a_closed_loop_client_keeps_its_worker_until_the_connection_is_used_up() {
    // Apache answers one request more than `MaxKeepAliveRequests` before it closes.
    let load =
        "requests=6; arrivals = { kind = 'closed', clients = 2, think = '100ms' }; work.io=10ms";
    let starts = |keys| run(&scenario(&apache(1, keys), load)).starts();
    assert_eq!(
        starts(", max_keep_alive_requests = 2"),
        [100.0, 330.0, 210.0, 320.0, 5450.0, 440.0]
    );
    // It thinks for longer than this, so each request needs a new connection.
    assert_eq!(starts(", keep_alive_timeout = '40ms'")[..4], [100.0, 150.0, 210.0, 260.0]);
}

#[test]
fn a_worker_is_recycled_by_its_connections_and_not_its_requests() {
    let load = "requests=20; arrivals = { kind = 'closed', clients = 1 }; work.io=10ms";
    let keys = ", max_keep_alive_requests = 3, max_connections_per_child = 2";
    let workers = run(&scenario(&apache(1, keys), load)).workers();
    assert_eq!(workers, [&[0; 8][..], &[1; 8], &[2; 4]].concat());
}

#[test]
fn a_client_that_has_given_up_holds_no_worker() {
    let run = replay("arrival_ms,io_ms 0,100 90,10", &apache(1, ""), "clients.timeout=50ms");
    assert_eq!((run.outcomes(), run.starts()[1]), (vec!["timed_out", "completed"], 100.0));
}

#[test]
fn a_log_says_which_requests_share_a_connection() {
    let starts = |connections| {
        replay_log("0,10 20,10 30,10 9000,10", connections, &apache(1, ""), "").starts()
    };
    assert_eq!(starts(Connections::Closed), [0.0, 20.0, 30.0, 9000.0]);
    // The third overtakes the second. By the fourth, that connection has timed out.
    assert_eq!(starts(Connections::Kept(vec![0, 0, 2, 1])), [0.0, 5040.0, 30.0, 10050.0]);
}

#[test]
fn a_request_waits_for_its_connection_unless_that_closes() {
    let play = |keys, settings| {
        let chain = Connections::Kept(vec![0, 1, 1]);
        let run = replay_log("0,100 50,10 60,10", chain, &apache(3, keys), settings);
        (run.starts(), run.workers())
    };
    assert_eq!(play("", ""), (vec![0.0, 100.0, 110.0], vec![0, 0, 0]));
    assert_eq!(play(", max_keep_alive_requests = 1", ""), (vec![0.0, 100.0, 110.0], vec![0, 0, 1]));
    assert_eq!(play("", "clients.timeout=70ms").0[1..], [70.0, 80.0]);
}

#[test]
fn a_full_backlog_refuses_on_a_unix_socket_and_delays_over_tcp() {
    // Linux holds one more than the backlog.
    let starts = |listen: &str| {
        let strategy = format!("{ONE_CHILD}, listen_backlog = 1{listen}");
        replay("arrival_ms,io_ms 0,10 1,10 2,10 3,10", &strategy, "").starts()
    };
    assert_eq!(starts(""), [0.0, 10.0, 20.0, -1.0]);
    assert_eq!(starts(", listen = '/run/php.sock'"), [0.0, 10.0, 20.0, -1.0]);
    assert_eq!(starts(", listen = 9000"), [0.0, 10.0, 20.0, 1003.0]);
}

/// What becomes of a request at time 0 while the backlog is full for so many seconds.
fn behind_a_full_backlog(seconds: f64, settings: &str) -> (&'static str, f64) {
    let strategy = format!("{ONE_CHILD}, listen = '[::1]:9000', listen_backlog = 0");
    let run = replay(&format!("arrival_s,io_s 0,{seconds} 0,0 0,0"), &strategy, settings);
    (run.outcomes()[2], run.starts()[2] / 1e3)
}

#[test]
fn a_syn_is_sent_again_on_linuxs_schedule() {
    // The kernel's manual: the last is sent after 67 s, and the attempt fails after 131 s.
    for (full, start) in [(0.5, 1.0), (4.5, 5.0), (5.5, 7.0), (12.0, 19.0), (66.0, 67.0)] {
        assert_eq!(behind_a_full_backlog(full, ""), ("completed", start));
    }
    assert_eq!(behind_a_full_backlog(68.0, "").0, "timed_out");
}

#[test]
fn no_syn_is_sent_for_a_request_that_has_timed_out() {
    for limit in ["clients.timeout=800ms", "queue.max_wait=800ms"] {
        assert_eq!(behind_a_full_backlog(0.5, limit).0, "timed_out");
    }
    let strategy = format!("{ONE_CHILD}, listen = 9000, listen_backlog = 0");
    let run = replay("arrival_ms,io_ms 0,500 0,0 0,500", &strategy, "clients.timeout=800ms");
    assert_eq!(run.value("wasted_work_s"), 0.0);
}

#[test]
fn php_fpm_kills_a_slow_request_at_its_next_check_and_replaces_the_worker() {
    // Checks are a third of the timeout apart: at 0.5 s, 1.5 s and so on.
    let strategy = format!("{ONE_CHILD}, request_terminate_timeout = '3s'");
    let run = replay("arrival_s,io_s 0,60 1,3.2 100000000,9", &strategy, "");
    assert_eq!(run.outcomes(), ["failed", "failed", "failed"]);
    assert_eq!(run.finishes(), [3500.0, 6500.0, 100_000_003_500.0]);
    assert_eq!((run.workers(), run.row.counts.killed), (vec![0, 1, 2], 3));
    assert_eq!(replay("arrival_s,io_s 0,3.4", &strategy, "").outcomes(), ["completed"]);
}

proptest! {
    #![proptest_config(fixed_cases(300))]

    #[test]
    fn on_any_connections_each_request_ends_and_no_worker_serves_two(
        rows in prop::collection::vec((0..40u32, 0..90u32, any::<bool>()), 1..60),
        keys in select(&["", ", max_keep_alive_requests = 2", ", max_connections_per_child = 2"][..]),
        backlog in select(&[1, 511][..]),
        settings in select(&[
            "",
            "queue.max_wait=1500ms",
            "queue.capacity=1; clients.retries=2",
            "clients.timeout=60ms; clients.retries=1",
            "clients.timeout=60ms; clients.on_timeout=stop",
            "work.memory=60B; machine.memory=100B; machine.out_of_memory=kill",
        ][..]),
    ) {
        let (mut now, mut lines, mut back) = (0, Vec::new(), Vec::new());
        for (row, &(gap, work, reuses)) in rows.iter().enumerate() {
            now += gap;
            lines.push(format!("{now},{work}"));
            // Two clients take turns.
            back.push(if reuses && row >= 2 { 2 } else { 0 });
        }
        let keys = format!("{keys}, keep_alive_timeout = '70ms', listen_backlog = {backlog}");
        let run = replay_log(&lines.join(" "), Connections::Kept(back), &apache(2, &keys), settings);
        prop_assert!(run.row.valid && run.row.counts.unfinished == 0);
        prop_assert_eq!(run.records.len(), rows.len());
        let turns = run.records.iter().filter_map(|it| Some((it.worker?, it.start?, it.finish?)));
        let mut turns = Vec::from_iter(turns);
        turns.sort_unstable();
        prop_assert!(turns.array_windows().all(|[a, b]| a.0 != b.0 || a.2 <= b.1));
    }
}
