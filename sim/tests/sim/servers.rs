//! PHP-FPM, Apache, Java and `elastic`, on schedules worked by hand.

mod connections;

use std::collections::BTreeSet;

use poolsim_model::results::Row;
use poolsim_sim::simulate;

use crate::support::*;

const DYNAMIC: &str = "kind = 'php-fpm', pm = 'dynamic', max_children = 99";
const ONDEMAND: &str = "kind = 'php-fpm', pm = 'ondemand', max_children = 30";
const APACHE: &str = "kind = 'apache-prefork', keep_alive_timeout = 0";
/// Ticks on the whole seconds.
const TICKS: &str = "first_tick = '1s', tick_period = '1s'";
const JAVA: &str = "kind = 'java-executor', core = 2, max = 4, keep_alive = '1s'";

/// The requests that start in each of the first seconds, when 200 arrive at once and stay.
fn growth(strategy: &str, settings: &str) -> [usize; 9] {
    let settings = format!("requests=200; arrivals.kind=at-once; work.io=1h; {settings}");
    let starts = run(&scenario(&format!("{strategy}, {TICKS}"), &settings)).starts();
    std::array::from_fn(|second| starts.iter().filter(|&&ms| ms as usize / 1000 == second).count())
}

fn spare(start: u32, min: u32, max: u32) -> String {
    format!("start_servers = {start}, min_spare_servers = {min}, max_spare_servers = {max}")
}

#[test]
fn dynamic_doubles_its_forks_up_to_the_shortfall() {
    assert_eq!(growth(&format!("{DYNAMIC}, {}", spare(6, 5, 8)), ""), [6, 1, 2, 4, 5, 5, 5, 5, 5]);
}

#[test]
fn max_spawn_rate_rounds_up_to_a_power_of_two() {
    let strategy = format!("{DYNAMIC}, {}, max_spawn_rate = 5", spare(20, 20, 20));
    assert_eq!(growth(&strategy, ""), [20, 1, 2, 4, 8, 8, 8, 8, 8]);
}

#[test]
fn apache_doubles_up_to_32_whatever_the_shortfall() {
    let strategy = format!("{APACHE}, {}, max_request_workers = 100", spare(2, 1, 2));
    assert_eq!(growth(&strategy, ""), [2, 1, 2, 4, 8, 16, 32, 32, 3]);
}

#[test]
fn a_starting_worker_is_idle_to_apache_but_not_to_php_fpm() {
    let spawned = |server: &str| {
        let strategy = format!("{server}, {}, {TICKS}", spare(1, 1, 9));
        let settings = "duration=9s; workers.startup_time=3500ms";
        replay("arrival_s,io_s 0,9", &strategy, settings).row.counts.spawned
    };
    assert_eq!([DYNAMIC, APACHE].map(spawned), [4, 1]);
}

#[test]
fn apache_retires_a_surplus_that_was_still_starting_once_it_is_ready() {
    // Ticks fork 1, 2 and 4 workers, of which 2 are too many.
    let strategy = format!("{APACHE}, {}, {TICKS}", spare(1, 4, 5));
    let run = replay("arrival_s,io_s 0,60", &strategy, "workers.startup_time=20s");
    assert_eq!((run.row.counts.spawned, run.row.counts.retired), (7, 2));
}

#[test]
fn php_fpm_retires_the_eldest_and_apache_the_longest_idle() {
    // Worker 2 is forked at 1 s. Then 1 goes idle, 0 after it, and one must go at 2 s.
    let trace = "arrival_ms,io_ms 0,1500 0,1200 2100,10 2101,10";
    let workers = |server: &str| {
        let strategy = format!("{server}, {}, {TICKS}", spare(2, 1, 2));
        replay(trace, &strategy, "").workers()
    };
    assert_eq!([DYNAMIC, APACHE].map(workers), [[0, 1, 2, 1], [0, 1, 1, 0]]);
}

#[test]
fn php_fpm_replaces_a_worn_out_worker_at_once_and_apache_at_the_second_tick() {
    let starts = |strategy: &str| {
        let strategy = format!("{strategy}, {TICKS}");
        replay("arrival_ms,io_ms 0,10 0,10 0,10", &strategy, "replications=1").starts()
    };
    for pm in ["static", "ondemand", "dynamic"] {
        let sizes = format!("max_children = 1, max_requests = 2, {}", spare(1, 1, 1));
        assert_eq!(starts(&format!("kind = 'php-fpm', pm = '{pm}', {sizes}")), [0.0, 10.0, 20.0]);
    }
    let apache = format!("{APACHE}, max_request_workers = 1, max_connections_per_child = 2");
    // At the first, the parent has not reaped it yet, and its slot is still taken.
    assert_eq!(starts(&apache), [0.0, 10.0, 2000.0]);
    let with_a_free_slot = format!(
        "{APACHE}, {}, max_request_workers = 2, max_connections_per_child = 2",
        spare(1, 1, 2)
    );
    assert_eq!(starts(&with_a_free_slot), [0.0, 10.0, 1000.0]);
}

#[test]
fn a_tick_follows_the_completions_of_its_instant_and_precedes_the_arrivals() {
    let strategy = format!("{DYNAMIC}, {}, {TICKS}", spare(1, 1, 9));
    let spawned = |trace| replay(trace, &strategy, "duration=20s").row.counts.spawned;
    assert_eq!(["arrival_ms,io_ms 7000,1000", "arrival_ms,io_ms 7000,1001"].map(spawned), [0, 1]);
}

#[test]
fn connections_that_come_during_a_fork_share_one_wake_up() {
    // As measured on PHP-FPM: 2 or 3 workers and 2.8 to 4.0 s, against 20 workers and 0.4 s.
    let outcome = |rate: u32| {
        let settings = format!(
            "requests=20; arrivals = {{ kind = 'constant', rate = {rate} }}; work.io=400ms; \
             workers.create_time=1ms; replications=1"
        );
        let row = row(ONDEMAND, &settings);
        (row.counts.spawned, (value(&row, "latency_max_s") * 10.0).round())
    };
    assert_eq!([50_000, 15_000, 200].map(outcome), [(2, 40.0), (3, 28.0), (20, 4.0)]);
}

#[test]
fn ondemand_compares_whole_seconds_of_the_clock() {
    // The worker is idle from 0.3 s, and ticks come at 0.5 s, 1.5 s and so on.
    for (fraction, leaves_at) in [(0.0, 3.5), (0.6, 2.5), (0.8, 3.5)] {
        let strategy = format!(
            "{ONDEMAND}, process_idle_timeout = '2s', first_tick = '0.5s', tick_period = '1s', clock_fraction = {fraction}"
        );
        let run = replay("arrival_ms,io_ms 0,300", &strategy, "duration=10s");
        assert_metrics(&run.row, &[("workers_mean", leaves_at / 10.0)]);
    }
}

#[test]
fn ondemand_retires_nobody_while_its_eldest_worker_is_in_use() {
    let trace = "arrival_ms,io_ms 0,200 1,100 2,100 900,1 1900,1 2900,1 3900,1 4900,1";
    let strategy = format!("{ONDEMAND}, process_idle_timeout = '1s', {TICKS}, clock_fraction = 0");
    let run = replay(trace, &strategy, "duration=5500ms; workers.pick=most-recent");
    assert_eq!((run.row.counts.spawned, run.row.counts.retired), (3, 0));
}

#[test]
fn java_fills_its_core_then_its_queue_then_its_maximum_and_then_rejects() {
    let trace = "arrival_ms,io_ms 0,10 1,10 2,10 3,10 4,10 5,10 6,10";
    let run = replay(trace, JAVA, "queue.capacity=2");
    assert_eq!(run.starts(), [0.0, 1.0, 10.0, 11.0, 4.0, 5.0, -1.0]);
    assert_eq!(run.row.counts.rejected, 1);
    assert_eq!(replay(trace, JAVA, "").value("workers_peak"), 2.0);
}

#[test]
fn java_starts_a_core_thread_though_another_is_idle() {
    assert_eq!(replay("arrival_ms,io_ms 0,1 10,1 20,1", JAVA, "").workers(), [0, 1, 0]);
}

#[test]
fn java_shrinks_to_its_core_unless_that_times_out_too() {
    let mean = |more: &str| {
        let trace = "arrival_s,io_s 0,1 0,1 0,1 0,1";
        replay(trace, &format!("{JAVA}{more}"), "duration=4s; queue.capacity=0")
            .value("workers_mean")
    };
    assert_eq!(["", ", core_timeout = true"].map(mean), [3.0, 2.0]);
}

#[test]
fn a_cached_thread_pool_keeps_using_its_latest_thread() {
    let cached = "kind = 'java-executor', core = 0, max = 'unlimited', keep_alive = '60s'";
    let workers = |more: &str| {
        let trace = "arrival_ms,io_ms 0,5 1,5 10,1 20,1";
        replay(trace, &format!("{cached}, queue.capacity = 0"), more).workers()
    };
    assert_eq!(["", "workers.pick=longest-idle"].map(workers), [[0, 1, 1, 1], [0, 1, 0, 1]]);
}

#[test]
fn elastic_grows_before_it_queues_and_binds_the_new_worker_or_not() {
    let starts = |bind: bool| {
        let strategy = format!("kind = 'elastic', min = 1, max = 2, bind = {bind}");
        replay("arrival_ms,io_ms 0,5 1,50 2,50", &strategy, "workers.startup_time=20ms").starts()
    };
    assert_eq!([true, false].map(starts), [[0.0, 21.0, 5.0], [0.0, 5.0, 21.0]]);
}

#[test]
fn the_first_tick_is_drawn_for_each_replication_unless_it_is_given() {
    let ticks = |more: &str| {
        let strategy = format!("{DYNAMIC}, {}{more}", spare(1, 1, 1));
        let starts = replay("arrival_s,io_s 0,5 0,5", &strategy, "").starts();
        Vec::from_iter(starts.into_iter().skip(1).step_by(2))
    };
    let drawn = ticks("");
    assert_eq!(BTreeSet::from_iter(drawn.iter().map(|ms| ms.to_bits())).len(), 100);
    assert!(drawn.iter().all(|&ms| ms > 0.0 && ms <= 1001.0));
    assert_eq!(ticks(", first_tick = '250ms'"), [250.0]);
}

#[test]
fn late_ticks_fall_ever_further_behind() {
    for (period, tick) in [("", 100_100.0), (", tick_period = '1003ms'", 100_300.0)] {
        let strategy = format!("{DYNAMIC}, {}, first_tick = 0{period}", spare(1, 1, 1));
        let run = replay("arrival_s,io_s 100,5 100,5", &strategy, "");
        assert_eq!(run.starts(), [100_000.0, tick]);
    }
}

#[test]
fn forking_puts_off_apaches_next_tick_but_not_that_of_php_fpm() {
    let starts = |server: &str| {
        let strategy = format!("{server}, {}, {TICKS}", spare(1, 1, 2));
        replay("arrival_s,io_s 0,9 0,9 0,9", &strategy, "workers.create_time=10ms").starts()
    };
    assert_eq!([DYNAMIC, APACHE].map(starts), [[0.0, 1010.0, 2010.0], [0.0, 1010.0, 2020.0]]);
}

/// If every tick were played, this would take minutes.
#[test]
fn quiet_years_cost_nothing() {
    let ondemand = format!("{ONDEMAND}, process_idle_timeout = '300d'");
    for strategy in [&format!("{DYNAMIC}, {}", spare(2, 1, 3)), &ondemand, APACHE, JAVA] {
        let trace = "arrival_s,io_s 0,1 100000000,100000000 300000000,1";
        let row = replay(trace, strategy, "replications=20").row;
        assert_eq!((row.counts.completed, row.valid), (60, true));
    }
}

#[test]
fn overload_is_judged_by_the_workers_that_the_pool_can_reach() {
    let load = "duration=2s; arrivals = { kind = 'poisson', rate = 100 }; work.io=30ms";
    let warning = |row: Row| row.warnings.concat();
    assert!(warning(row(JAVA, load)).contains("needs 3.00 workers, out of 2"));
    assert!(!row(&format!("{JAVA}, queue.capacity = 5"), load).overloaded);
    assert!(warning(row("kind = 'elastic', max = 2", load)).contains("out of 2"));

    let recycling = format!("{APACHE}, max_connections_per_child = 2");
    assert!(warning(row(&recycling, load)).contains("50.0 forks a second, out of 32"));
}

#[test]
fn the_built_in_scenario_shows_what_it_says() {
    let results = simulate(&built_in("real-servers", ""));
    assert_eq!(results.notes, [""; 0]);
    let rows: [Row; 5] = results.results.try_into().unwrap();
    let [dynamic, ondemand, apache, java, tomcat] =
        rows.each_ref().map(|it| value(it, "wait_mean_s"));
    assert!(dynamic > apache && apache > 0.3 && java > 0.3 && ondemand.max(tomcat) < 0.005);
    assert_eq!(value(&rows[3], "queue_peak"), 100.0);
}
