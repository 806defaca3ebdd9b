//! The definitions of counts and metrics.

use crate::support::*;

/// One worker serves these during 0-30, 30-60, 60-90, 90-120 and 120-150 ms.
const BACKLOG: &str = "arrival_ms,io_ms,memory_bytes 0,30,900 10,30,10 20,30,10 40,30,10 80,30,40";

#[test]
fn the_window_runs_from_the_warm_up_to_the_duration_and_the_run_drains() {
    let run = replay(BACKLOG, &fixed(1), "warmup=40ms; duration=100ms");
    assert_eq!((run.row.counts.arrived, run.row.counts.completed, run.records.len()), (2, 2, 5));
    let expected = [
        ("latency_mean_s", 0.075),
        ("latency_max_s", 0.08),
        ("wait_mean_s", 0.045),
        ("throughput_per_s", 2.0 / 0.06),
        ("queue_mean", (20.0 + 50.0 + 20.0) / 60.0),
        ("queue_peak", 2.0),
        ("memory_mean_bytes", 10.0),
        ("memory_peak_bytes", 40.0),
        ("makespan_s", 0.15),
        ("arrival_rate_mean_per_s", 2.0 / 0.06),
    ];
    assert_metrics(&run.row, &expected);
}

#[test]
fn without_a_duration_the_window_ends_at_the_last_completion() {
    let expected = [("throughput_per_s", 5.0 / 0.15), ("queue_mean", 1.0), ("idle_mean", 0.0)];
    assert_metrics(&replay(BACKLOG, &fixed(1), "").row, &expected);
}

#[test]
fn the_window_covers_quiet_time_before_the_duration() {
    let expected = [("throughput_per_s", 5.0), ("idle_mean", 0.85), ("makespan_s", 0.15)];
    assert_metrics(&replay(BACKLOG, &fixed(1), "duration=1s").row, &expected);
}

#[test]
fn nothing_arrives_at_the_duration() {
    let row = row(&fixed(1), "duration=1s; arrivals = { kind = 'constant', rate = 10 }");
    assert_eq!(row.counts.arrived, 10);
}

#[test]
fn workers_and_peaks_of_the_warm_up_do_not_count() {
    let run = replay("arrival_ms,io_ms 0,5 0,5 0,5 20,5", PER_REQUEST, "warmup=10ms");
    assert_eq!((run.row.counts.spawned, run.row.counts.retired), (1, 1));
    assert_eq!(run.value("workers_peak"), 1.0);
}

#[test]
fn a_run_that_ends_within_its_warm_up_says_so() {
    let row = replay(BACKLOG, &fixed(1), "warmup=1s").row;
    assert_eq!((row.counts.arrived, row.value("throughput_per_s")), (0, None));
    assert!(row.warnings[0].contains("Shorten `warmup`"));
}

#[test]
fn latency_and_wait_pool_the_counted_requests_of_all_replications() {
    let settings = "duration=20s; warmup=2s; replications=4; queue.capacity=30; \
        arrivals = { kind = 'poisson', rate = 300 }; \
        work.io = { dist = 'lognormal', mean = '12ms', cv = 3 }";
    let run = run(&scenario(&fixed(4), settings));
    let counted = || run.records.iter().filter(|record| record.arrival >= 2_000_000_000);
    let sorted = |is_latency: bool| {
        let mut times: Vec<u64> = counted()
            .filter_map(|r| Some(if is_latency { r.finish? } else { r.start? } - r.arrival))
            .collect();
        times.sort_unstable();
        times
    };
    let (latencies, waits) = (sorted(true), sorted(false));
    let rank = |times: &[u64], per_mille: usize| {
        times[(times.len() * per_mille).div_ceil(1000) - 1] as f64 / 1e9
    };
    for (name, per_mille) in [("p50", 500), ("p90", 900), ("p99", 990), ("p999", 999)] {
        assert_near(run.value(&format!("latency_{name}_s")), rank(&latencies, per_mille), 0.005);
    }
    assert_near(run.value("wait_p99_s"), rank(&waits, 990), 0.005);
    let mean = |times: &[u64]| times.iter().sum::<u64>() as f64 / 1e9 / times.len() as f64;
    let lost = 1.0 - latencies.len() as f64 / counted().count() as f64;
    assert!(lost > 0.01);
    let expected = [
        ("latency_mean_s", mean(&latencies)),
        ("wait_mean_s", mean(&waits)),
        ("latency_max_s", rank(&latencies, 1000)),
        ("lost_share", lost),
    ];
    assert_metrics(&run.row, &expected);
    for &[share, latency] in &run.row.latency_curve {
        let index = ((share * latencies.len() as f64).ceil() as usize).max(1) - 1;
        assert_near(latency, latencies[index] as f64 / 1e9, 0.005);
    }
}

#[test]
fn a_percentile_needs_ten_requests_beyond_it() {
    let marked = |requests: u32| {
        let row =
            row(&fixed(1), &format!("requests={requests}; arrivals.kind=at-once; work.io=1s"));
        ["p90", "p99", "p999"].map(|name| row.metrics[&format!("latency_{name}_s")].few_samples)
    };
    assert_eq!(marked(999), [false, true, true]);
    assert_eq!(marked(1000), [false, false, true]);
}

fn arrival_figures(arrivals: &str) -> [f64; 3] {
    let row = row(&fixed(1), &format!("duration=1000s; arrivals = {{ {arrivals} }}"));
    ["arrival_rate_mean_per_s", "arrival_rate_peak_per_s", "arrival_burstiness"]
        .map(|metric| value(&row, metric))
}

#[test]
fn a_run_reports_its_mean_rate_peak_rate_and_burstiness() {
    assert_eq!(arrival_figures("kind = 'constant', rate = 20"), [20.0, 20.0, 0.0]);
    let [mean, _, burstiness] = arrival_figures("kind = 'poisson', rate = 5, batch = 4");
    assert_near(mean, 20.0, 0.02);
    assert_near(burstiness, 4.0, 0.05);
    // One second in four has 8 requests.
    let [mean, peak, burstiness] = arrival_figures("kind = 'constant', rate = 0.25, batch = 8");
    assert_eq!([mean, peak], [2.0, 8.0]);
    assert_near(burstiness, 6.0 * 1000.0 / 999.0, 1e-9);
}

#[test]
fn the_mean_rate_of_a_number_of_requests_is_not_raised_by_the_first_at_time_zero() {
    let row = row(&fixed(1), "requests=20; arrivals = { kind = 'constant', rate = 10 }");
    assert_metrics(&row, &[("arrival_rate_mean_per_s", 10.0)]);
}
