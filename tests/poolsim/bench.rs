//! `poolsim bench` and `poolsim calibrate`.

use poolsim::Calibration;
use poolsim::results::Backend;

use crate::support::{Folder, Ran};

const SHORT: &str = "requests = 12\narrivals = { kind = 'poisson', rate = 400 }\nwork.io = { dist = 'exponential', mean = '3ms' }\n\
    strategy = [{ kind = 'fixed', size = 2 }, { kind = 'per-request' }, { kind = 'budget', workers.kind = 'process' }]";

#[test]
fn each_real_row_follows_its_simulation_on_the_same_requests() {
    let folder = Folder::with(SHORT);
    let ran = folder
        .run("bench s.toml --calibration free.json --format json --per-request r.csv --out out")
        .says("Measuring 15 runs, in about");
    let results = ran.results();
    let label = |row: &poolsim::results::Row| {
        format!("{} {} {}", row.strategy, row.worker_kind.name(), row.backend.name())
    };
    let trials = [
        "fixed thread",
        "fixed process",
        "per-request thread",
        "per-request process",
        "budget process",
    ];
    let expected: Vec<_> =
        trials.iter().flat_map(|trial| [format!("{trial} sim"), format!("{trial} real")]).collect();
    assert_eq!(results.results.iter().map(label).collect::<Vec<_>>(), expected);
    for row in &results.results {
        assert_eq!((row.replications, row.counts.completed), (3, 36));
        for metric in [
            "rss_peak_bytes",
            "generator_lag_p99_s",
            "queue_wait_mean_s",
            "service_mean_s",
            "cpu_time_s",
            "context_switches",
            "page_faults",
        ] {
            assert_eq!(row.value(metric).is_some(), row.backend == Backend::Real, "{metric}");
        }
    }
    assert!(results.host.is_some_and(|host| host.cpus > 0 && host.memory_bytes > 0));
    assert_eq!(results.differences.len(), 6);
    assert!(
        results
            .differences
            .iter()
            .all(|difference| difference.metrics["latency_mean_s"].ci_low.is_some())
    );
    assert!(folder.list("out").contains(&"simulated-measured.png".to_owned()));

    let requests = folder.csv("r.csv");
    let arrivals: Vec<Vec<_>> = requests
        .chunks(36)
        .map(|row| row.iter().map(|request| &request["arrival_s"]).collect())
        .collect();
    assert!(arrivals.len() == 10 && arrivals.iter().all(|row| *row == arrivals[0]));

    // Each round has every trial once, and the rounds are not all in one order.
    let order: Vec<_> = ran
        .err
        .lines()
        .filter_map(|line| Some(line.strip_prefix("run ")?.split_once(": ")?.1))
        .collect();
    let rounds: Vec<_> = order.chunks(5).collect();
    assert!(
        rounds.len() == 3
            && rounds.iter().all(|round| rounds[0].iter().all(|trial| round.contains(trial)))
    );
    assert!(rounds.iter().any(|round| *round != rounds[0]));
}

#[test]
fn more_cpus_than_the_host_has_are_refused_with_the_remedy() {
    let ran = Folder::with(SHORT)
        .run("bench s.toml --set machine.cpus=100000")
        .exits(2)
        .says("--set machine.cpus=");
    let offered: usize = ran.err.rsplit('=').next().unwrap().trim().parse().unwrap();
    assert_eq!(offered, std::thread::available_parallelism().unwrap().get());
}

#[test]
fn a_calibration_supplies_the_times_that_the_scenario_does_not_state() {
    let folder = Folder::with(
        "requests = 1\narrivals.kind = 'at-once'\nwork.io = '1s'\nworkers.kind = 'process'\nstrategy = [{ kind = 'per-request' }]",
    );
    folder.run("calibrate").exits(0).says("calibration.json");
    let saved = Calibration::from_json("", &folder.read("calibration.json")).unwrap();
    for costs in [saved.thread, saved.fork, saved.exec] {
        assert!(costs.create_s > 0.0 && costs.wake_s > 0.0 && costs.handover_s > 0.0, "{saved:?}");
    }
    assert!(
        saved.switch_s > 0.0
            && saved.sleep_overshoot_s > 0.0
            && saved.touch_mib_s > 0.0
            && saved.page_fault_s > 0.0
    );
    folder.run("calibrate").exits(2).says("overwrites nothing");

    let run = |set: &str| {
        folder
            .run(&format!("run s.toml --format json --calibration calibration.json {set}"))
            .last_row()
    };
    let row = run("");
    let added =
        saved.fork.create_s + saved.fork.startup_s + saved.fork.wake_s + saved.sleep_overshoot_s;
    assert!((row.value("latency_mean_s").unwrap() - 1.0 - added).abs() < 1e-8);
    assert_eq!(row.value("memory_peak_bytes"), Some(0.0));
    let stated = "--set workers.create_time=1s --set workers.startup_time=2s --set workers.request_overhead=4s";
    assert_eq!(run(stated).value("latency_mean_s"), Some(8.0));
}

#[test]
fn a_stated_cost_below_the_real_one_is_pointed_out() {
    let folder = Folder::with(SHORT);
    let ran: Ran = folder.run("bench s.toml --runs 1 --only per-request --on process --set workers.create_time=1ns --format json");
    assert!(
        ran.last_row()
            .warnings
            .iter()
            .any(|warning| warning.contains("`workers.create_time` is 1.00 ns, but the real cost"))
    );
}
