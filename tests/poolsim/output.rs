//! What `run` prints and writes.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Folder, Ran, eventually, finish};

#[test]
fn a_run_prints_a_table_and_fills_a_new_folder() {
    let folder = Folder::with("");
    let table =
        folder.run("run flash-crowd").exits(0).says("results/flash-crowd-001/report.html").out;
    assert!(table.contains("watermark") && table.lines().all(|line| line.chars().count() <= 100));
    folder.run("run flash-crowd").exits(0);
    assert_eq!(folder.list("results"), ["flash-crowd-001", "flash-crowd-002"]);
    let charts = ["latency-cost", "latency-percentiles", "throughput-latency", "timeline"];
    let mut expected: Vec<String> =
        charts.iter().flat_map(|chart| [format!("{chart}.png"), format!("{chart}.svg")]).collect();
    expected.extend(["report.html", "results.json", "summary.csv"].map(String::from));
    expected.sort();
    assert_eq!(folder.list("results/flash-crowd-001"), expected);
}

#[test]
fn json_and_csv_write_no_files_and_do_not_depend_on_jobs() {
    let folder = Folder::with("");
    for format in ["json", "csv"] {
        let [one, three] = [1, 3].map(|jobs| {
            folder.run(&format!("run starter --format {format} --jobs {jobs}")).exits(0).out
        });
        assert!(one == three && one.contains("latency_p99_s"));
    }
    assert_eq!(folder.list(""), ["free.json", "s.toml"]);
}

#[test]
fn earlier_results_are_never_overwritten() {
    let folder = Folder::with("");
    folder.run("run memory-budget --out out --per-request r.csv").exits(0);
    let before = [folder.read("out/results.json"), folder.read("r.csv")];
    folder.run("run starter --out out").exits(2).says("--out");
    folder.run("run starter --per-request r.csv").exits(2).says("--per-request");
    folder
        .run("run starter --out new --per-request ./new/results.json")
        .exits(2)
        .says("need the name");
    folder.run("run starter --out new --per-request new/requests.csv").exits(0);
    assert_eq!([folder.read("out/results.json"), folder.read("r.csv")], before);
}

#[test]
fn a_users_own_file_is_kept_under_any_name_that_results_use() {
    for name in ["timeline.png", "latency-cost.svg", "timeline-2.svg", "sweep-map-lost.png"] {
        let folder = Folder::with("");
        folder.write(name, "mine");
        folder.run("run starter --out .").exits(2).says(name);
        folder.run("sweep starter --vary seed=1,2 --out .").exits(2).says(name);
        assert_eq!((folder.read(name).as_str(), folder.list("").len()), ("mine", 3));
    }
    let folder = Folder::with("");
    folder.write("timeline-of-the-outage.png", "mine");
    folder.run("run memory-budget --out .").exits(0);

    let beside_bare_results = Folder::with("");
    beside_bare_results.write("results.json", &folder.read("results.json"));
    beside_bare_results.write("timeline.png", "mine");
    beside_bare_results.run("report . --out .").exits(0);
    assert_eq!(beside_bare_results.read("timeline.png"), "mine");
}

/// A `bench` that has begun to measure, and ends once the file `go` exists.
fn waiting_bench(arguments: &str) -> (Folder, Child) {
    let folder = Folder::with(
        "requests = 1\narrivals.kind = 'at-once'\nstrategy = [{ kind = 'fixed', size = 1 }]",
    );
    let child = (folder.bench(&format!("--on thread {arguments} --command")))
        .arg("touch begun; until [ -e go ]; do sleep 0.02; done")
        .spawn()
        .unwrap();
    eventually("the run to begin", || folder.path("begun").exists().then_some(()));
    (folder, child)
}

#[test]
fn two_commands_cannot_write_to_one_place_but_a_killed_one_frees_it() {
    let (folder, mut first) = waiting_bench("--out out --per-request r.csv");
    std::os::unix::fs::symlink("out", folder.path("link")).unwrap();
    for second in [
        "run s.toml --out out",
        "run s.toml --out link",
        "run s.toml --out nowhere/../out/",
        "run s.toml --format csv --per-request ./r.csv",
        "sweep s.toml --vary seed=1,2 --out out",
        "tune s.toml --target max<=1s --out out",
        "calibrate --out r.csv",
    ] {
        folder.run(second).exits(2).says("another poolsim command is writing");
    }
    first.kill().unwrap();
    first.wait().unwrap();
    folder.run("run s.toml --out link --per-request r.csv").exits(0);
    assert!(folder.path("out/results.json").exists());
}

#[test]
fn a_file_that_appears_during_the_run_is_kept_and_so_are_the_results() {
    let (folder, bench) = waiting_bench("--out .");
    folder.write("summary.csv", "mine");
    folder.write("go", "");
    finish(bench).exits(2).says("summary.csv exists").says("results/s-001/report.html");
    assert_eq!(folder.read("summary.csv"), "mine");
    assert!(!folder.path("results.json").exists());
}

#[test]
fn a_hangup_keeps_the_results_though_nothing_can_be_printed() {
    let (folder, mut bench) = waiting_bench("");
    drop((bench.stdout.take(), bench.stderr.take()));
    kill_process(Pid::from_child(&bench), Signal::HUP).unwrap();
    assert_eq!(bench.wait().unwrap().code(), Some(130));
    assert!(folder.read("results/s-001/results.json").contains("interrupted"));
}

#[test]
fn per_request_rows_agree_with_the_results_and_keep_a_traces_ids() {
    let folder = Folder::with("");
    let row =
        folder.run("run build-graph --only backfill --format json --per-request r.csv").last_row();
    let requests = folder.csv("r.csv");
    assert_eq!((requests.len() as u64, &*requests[0]["id"]), (row.counts.arrived, "fetch-core"));
    let latency = |request: &std::collections::HashMap<String, String>| {
        request["finish_s"].parse::<f64>().unwrap() - request["arrival_s"].parse::<f64>().unwrap()
    };
    let mean = requests.iter().map(latency).sum::<f64>() / requests.len() as f64;
    assert!((mean - row.value("latency_mean_s").unwrap()).abs() < 1e-9);
}

#[test]
fn a_full_standard_output_is_an_error_and_the_files_are_still_written() {
    let folder = Folder::with("");
    let output = folder
        .command("run memory-budget --out out")
        .stdout(File::create("/dev/full").unwrap())
        .output();
    Ran::from(output.unwrap()).exits(1).says("cannot write to standard output");
    assert!(folder.path("out/results.json").exists());
}

#[test]
fn an_unwritable_folder_is_found_before_the_run() {
    Folder::with("x")
        .run("run starter --out s.toml/below --set duration=1000h")
        .exits(1)
        .says("cannot write to s.toml/below");
}

#[test]
fn ctrl_c_exits_130_and_leaves_nothing() {
    let folder = Folder::with("");
    let child = folder
        .command("run starter --set duration=1000h --per-request r.csv --out out")
        .spawn()
        .unwrap();
    let process = procfs::process::Process::new(child.id() as i32).unwrap();
    eventually("the simulation to start", || {
        (process.stat().unwrap().num_threads > 1).then_some(())
    });
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let status = child.wait_with_output().unwrap().status;
    assert_eq!((status.code(), status.signal()), (Some(130), None));
    assert_eq!(folder.list(""), ["free.json", "s.toml"]);
}
