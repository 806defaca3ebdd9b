//! `poolsim tune`, and `bench` under the keys for statistics.

use std::io::{BufRead, BufReader};

use poolsim::Results;
use rustix::process::Signal;

use crate::support::*;

const SERVERS: &str = r#"
duration = "5s"
arrivals = { kind = "constant", rate = 100 }
work.io = "45ms"
workers.memory = "30MiB"
strategy = [
    { name = "<b>php", kind = "php-fpm", pm = "static", max_children = 20 },
    { kind = "apache-prefork", first_tick = "1s", keep_alive_timeout = 0 },
]
"#;

#[test]
fn prints_the_lines_to_paste_and_report_draws_them_again() {
    let folder = Folder::with(SERVERS);
    let printed = folder.run("tune s.toml --target p99<=50ms --out first").exits(0).out;
    for part in [
        "`<b>php` with max_children=5.",
        "pm = static\npm.max_children = 5\n",
        "\nStartServers 5\n",
        "+11%",
    ] {
        assert!(printed.contains(part), "{part} is missing from\n{printed}");
    }
    let results = Results::from_json("", &folder.read("first/results.json")).unwrap();
    assert_eq!(results.results[0].settings["max_children"], 5);
    assert_eq!(folder.run("report first --out again").exits(0).out, printed);
    let page = folder.read("again/report.html");
    assert!(page.contains("pm.max_children = 5") && !page.contains("<b>php"));
}

#[test]
fn exits_3_with_results_and_the_obstacle() {
    let ran = Folder::with(SERVERS).run("tune s.toml --target p99<=9ms --format json");
    let ran = ran.exits(3).says("the work alone is too slow");
    assert_eq!(Results::from_json("", &ran.out).unwrap().tuning.unwrap().best, None);
}

#[test]
fn a_miss_is_said_once() {
    let ran = Folder::with(SERVERS).run("tune s.toml --target p99<=9ms").exits(3);
    assert_eq!((ran.out.clone() + &ran.err).matches("No setting meets").count(), 1);
    assert!(!ran.out.contains("Warnings"), "{}", ran.out);
}

#[test]
fn a_cost_that_is_a_target_has_one_column() {
    let arguments = "tune s.toml --target p99<=50ms,workers_peak<=9 --cost workers_peak";
    let printed = Folder::with(SERVERS).run(arguments).exits(0).out;
    let header = printed.lines().find(|line| line.contains("meets")).unwrap();
    assert_eq!(header.matches("peak number of workers").count(), 1, "{printed}");
}

#[test]
fn keeps_and_varies_keys_and_the_page_repeats_them() {
    let folder = Folder::with(SERVERS);
    let flags = "--keep start_servers --vary strategy.apache-prefork.max_request_workers=4,6";
    let ran = folder.run(&format!("tune s.toml --target p99<=50ms {flags} --out it")).exits(0);
    assert!(ran.out.contains("\nMaxRequestWorkers 6\nStartServers 5\n"), "{}", ran.out);
    assert!(folder.read("it/report.html").contains("--keep start_servers --vary"));
    folder.run("tune s.toml --target p99<=1s --keep max_child").exits(2).says("max_children");
    folder.run("tune s.toml --cost workers_peak").exits(2).says("no target");
}

#[test]
fn shows_progress_in_a_pipe_and_an_interruption_keeps_the_best_so_far() {
    // Far more searches than end before the first line of progress.
    let arguments = "tune s.toml --target p99<=50ms --vary seed=1..5000 --jobs 1 --format json";
    let folder = Folder::with(SERVERS);
    let mut child = folder.command(arguments).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("tried")));
    send(child.id() as i32, Signal::INT);
    let tuning = finish(child).exits(130).results().tuning.unwrap();
    assert!(tuning.interrupted);
    assert!(lines.any(|line| line.unwrap().starts_with("Interrupted")));
}

#[test]
fn bad_targets_and_costs_exit_2() {
    let folder = Folder::with(SERVERS);
    folder.run("tune s.toml").exits(2).says("--target");
    folder.run("tune s.toml --target p99<=250").exits(2).says("has no unit");
    folder.run("tune s.toml --target p99<=1s --cost p99").exits(2).says("workers_peak");
    folder.run("tune s.toml --target memory<=1GB --set workers.memory=0").exits(2).says("always 0");
}

#[test]
fn bench_takes_the_simulated_warm_up_and_keeps_its_runs() {
    let scenario = "duration = '0.3s'\nwarmup = 'auto'\nprecision = '1%'\nwork.io = '20ms'\n\
                    arrivals = { kind = 'constant', rate = 500 }\nstrategy = [{ kind = 'fixed', size = 12 }]";
    let ran = Ran::from(Folder::with(scenario).bench("--on thread").output().unwrap());
    let results = ran.says("`precision` is for simulations alone").results();
    let [simulated, real] = &results.results[..] else { panic!("{:?}", results.results) };
    assert!(real.warmup_s == simulated.warmup_s && real.warmup_s > Some(0.01));
    assert_eq!((real.counts.arrived, real.replications), (simulated.counts.arrived, 1));
}
