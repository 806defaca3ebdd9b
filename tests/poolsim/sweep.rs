//! `poolsim sweep`, its shards, and going on after an interruption.

use std::process::Child;

use poolsim::results::Backend;
use poolsim::sweep::{Sweep, SweepOptions};
use poolsim::{Results, reports};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const POOLS: &str = r#"
requests = 400
replications = 3
arrivals = { kind = "poisson", rate = 300 }
work.io = { dist = "exponential", mean = "10ms" }
strategy = [
  { name = "open", kind = "fixed", size = 4 },
  { name = "bounded", kind = "fixed", size = 4, queue.capacity = 2 },
]"#;
/// Dropping the oldest needs a capacity, so some points have a note and some have none.
const GRID: &str =
    "sweep s.toml --vary queue.drop=newest,oldest --vary work.io.mean=5ms..25ms:10ms";
const JOURNAL: &str = "out/unfinished-sweep.jsonl";

fn swept(scenario: &str, vary: &[&str]) -> Results {
    let folder = Folder::with(scenario);
    let vary = vary.iter().map(|&text| text.to_owned()).collect();
    let source = poolsim::source(folder.path("s.toml")).unwrap();
    Sweep::plan(source, SweepOptions { vary, ..Default::default() }).unwrap().simulate().unwrap()
}

fn finished_points(folder: &Folder) -> usize {
    let text = std::fs::read(folder.path(JOURNAL)).unwrap_or_default();
    text.iter().filter(|&&byte| byte == b'\n').count().saturating_sub(1)
}

/// Sends `signal` once the journal has more than `points`.
fn interrupt(folder: &Folder, sweep: Child, points: usize, signal: Signal) -> Ran {
    eventually("a finished point", || (finished_points(folder) > points).then_some(()));
    kill_process(Pid::from_child(&sweep), signal).unwrap();
    sweep.wait_with_output().unwrap().into()
}

#[test]
fn each_point_has_the_figures_and_differences_of_its_own_run() {
    let folder = Folder::with(POOLS);
    let sweep = folder.run(&format!("{GRID} --format json")).exits(0).results();
    assert_eq!((sweep.results.len(), sweep.differences.len()), (12, 6));
    let run = folder
        .run("run s.toml --set queue.drop=oldest --set work.io.mean=15ms --format json")
        .results();
    for (swept, alone) in sweep.results[8..10].iter().zip(&run.results) {
        assert_eq!(
            serde_json::json!(swept.point).to_string(),
            r#"{"queue.drop":"oldest","work.io.mean":"15ms"}"#
        );
        assert_eq!(
            (&swept.metrics, swept.counts, &swept.theory),
            (&alone.metrics, alone.counts, &alone.theory)
        );
    }
    assert_eq!(sweep.differences[4].point, sweep.results[8].point);
    assert_eq!(sweep.differences[4].metrics, run.differences[0].metrics);
    assert_eq!(folder.run(&format!("{GRID} --format json --jobs 1")).results(), sweep);
    assert_eq!(folder.list(""), ["free.json", "s.toml"]);
}

#[test]
fn the_csv_has_a_line_for_each_point_and_strategy() {
    let folder = Folder::with(POOLS);
    folder.write("s.csv", &folder.run(&format!("{GRID} --only bounded --format csv")).exits(0).out);
    let lines = folder.csv("s.csv");
    let cells =
        ["queue.drop", "work.io.mean", "work.io.mean_s", "strategy"].map(|it| &lines[4][it]);
    assert_eq!(
        (lines.len(), cells.map(String::as_str)),
        (6, ["oldest", "15ms", "0.015", "bounded"])
    );
}

#[test]
fn a_bad_point_is_named_before_any_work() {
    let folder = Folder::with(POOLS);
    folder
        .run("sweep s.toml --vary strategy.open.size=4..0")
        .exits(2)
        .says("at strategy.open.size=0:");
    folder
        .run("sweep s.toml --vary arrivals.rat=1,2")
        .exits(2)
        .says("did you mean `rate`")
        .says("--vary");
    folder.run("sweep s.toml --vary seed=1,2 --shard 0/2").exits(2).says("from 1 to 2");
    folder.run("sweep s.toml --vary seed=1..900 --set requests=1e9").exits(2).says("--shard");
    folder
        .run("sweep s.toml --vary machine.cpus=1,9999 --real")
        .exits(2)
        .says("at machine.cpus=9999");
    folder.run("sweep s.toml --vary seed=1,2 --runs 2").exits(2).says("--real");
    assert_eq!(folder.list(""), ["free.json", "s.toml"]);
}

#[test]
fn traces_and_logs_are_read_once_and_give_what_a_fresh_reading_does() {
    let trace =
        (0..50).fold("arrival_s,io_s\n".to_owned(), |text, row| text + &format!("{row},1.5\n"));
    let log = String::from_iter((0..50).map(|row| {
        format!(
            "127.0.0.1 - - [02/Jan/2026:10:00:{:02} +0000] \"GET / HTTP/1.1\" 200 5 \"-\" \"-\"\n",
            row / 2
        )
    }));
    for (kind, text) in [("'trace'", trace), ("'log', server = 'nginx'", log)] {
        let folder = Folder::with(&format!(
            "arrivals = {{ kind = {kind}, file = 'data' }}\nwork.cpu = '1s'\nmachine.cpus = 2\nstrategy = [{{ kind = 'fixed', size = 2 }}]"
        ));
        folder.write("data", &text);
        let source = || poolsim::source(folder.path("s.toml")).unwrap();
        let vary =
            ["seed=1,2", "arrivals.from=0s,10s", "arrivals.speed=1..3"].map(String::from).into();
        let sweep = Sweep::plan(source(), SweepOptions { vary, ..Default::default() }).unwrap();
        let fresh =
            |number| poolsim::simulate(&source().load(&sweep.grid().overrides(number)).unwrap());
        let expected =
            Vec::from_iter((0..12).map(|number| fresh(number).results.remove(0).metrics));
        assert_ne!(expected[0], expected[1]);
        std::fs::remove_file(folder.path("data")).unwrap();
        let rows = sweep.simulate().unwrap().results;
        assert_eq!(Vec::from_iter(rows.into_iter().map(|row| row.metrics)), expected);
    }
}

#[test]
fn shards_merge_in_any_order_and_a_wrong_set_is_named() {
    let folder = Folder::with(POOLS);
    let save = |name: &str, more: &str| {
        folder.write(name, &folder.run(&format!("{GRID} --format json {more}")).exits(0).out)
    };
    (1..=4).for_each(|shard| save(&format!("{shard}.json"), &format!("--shard {shard}/4")));
    save("whole.json", "");
    assert!(folder.read("whole.json").contains("has no effect"));
    for order in ["1.json 2.json 3.json 4.json", "4.json 2.json 1.json 3.json"] {
        assert_eq!(
            folder.run(&format!("report {order} --format json")).exits(0).out,
            folder.read("whole.json")
        );
    }
    save("seed.json", "--shard 3/4 --set seed=2");
    save("fifth.json", "--shard 3/5");
    for (files, error) in [
        ("1.json 2.json 4.json", "shard 3/4 is missing"),
        ("2.json", "shards 1/4, 3/4, 4/4 are missing"),
        ("1.json 2.json 3.json 4.json 2.json", "shard 2/4 is repeated"),
        ("seed.json 1.json 2.json 4.json", "`seed.json` does not belong"),
        ("1.json 2.json seed.json 4.json", "differs in `seed`"),
        ("1.json 2.json fifth.json 4.json", "another number of shards"),
        ("1.json 2.json 3.json 4.json whole.json", "it is not a shard"),
    ] {
        folder.run(&format!("report {files}")).exits(2).says(error);
    }
    let compared = folder.run("report whole.json whole.json --format json").exits(0).results();
    assert_eq!(
        (compared.results.len(), &compared.results[3].point),
        (24, &compared.results[0].point)
    );
}

#[test]
fn an_interrupted_sweep_goes_on_from_its_own_points_only() {
    let folder = Folder::with(POOLS);
    let command =
        "sweep s.toml --vary seed=1..60 --set requests=20000 --only open --jobs 1 --format json";
    let start = || folder.command(&format!("{command} --out out")).spawn().unwrap();
    interrupt(&folder, start(), 0, Signal::INT).exits(130).says("The same command goes on");
    interrupt(&folder, start(), finished_points(&folder), Signal::HUP).exits(130);
    interrupt(&folder, start(), finished_points(&folder), Signal::KILL).says("Going on from");

    let kept = folder.read(JOURNAL);
    folder
        .run(&format!("{command} --set arrivals.rate=301 --out out"))
        .exits(2)
        .says("another sweep");
    folder.run("run s.toml --out out").exits(2).says("overwrites nothing");
    folder.run("report out").exits(2).says("is not finished");
    assert_eq!(folder.read(JOURNAL), kept);

    // A mark on a finished point shows that it is not simulated again.
    let marked = kept.replacen(r#""warnings":[]"#, r#""warnings":["kept"]"#, 1);
    folder.write(JOURNAL, &(marked + r#"{"number":59,"no"#));
    let resumed = Ran::from(start().wait_with_output().unwrap()).exits(0).out;
    assert_eq!(resumed.replacen(r#"["kept"]"#, "[]", 1), folder.run(command).out);
    assert!(resumed.contains("kept") && !folder.path(JOURNAL).exists());

    folder.write("out/summary.csv", "edited");
    folder.run(&format!("{command} --out out")).exits(0).says("already finished");
    assert_eq!(folder.read("out/summary.csv"), "edited");
    folder
        .run(&format!("{command} --set arrivals.rate=301 --out out"))
        .exits(2)
        .says("overwrites nothing");
    assert_eq!(folder.read("out/results.json"), resumed);
}

#[test]
fn a_sweep_that_was_killed_before_its_first_point_leaves_the_folder_free() {
    let folder = Folder::with(POOLS);
    let header = serde_json::to_string(&swept(POOLS, &["seed=7"])).unwrap() + "\n";
    for (journal, command) in [(&header[..5], GRID), (&header, GRID), (&header, "run s.toml")] {
        std::fs::create_dir(folder.path("out")).unwrap();
        folder.write(JOURNAL, journal);
        folder.run(&format!("{command} --out out")).exits(0);
        std::fs::remove_dir_all(folder.path("out")).unwrap();
    }
}

#[test]
fn measured_points_stand_beside_their_simulations_and_survive_an_interruption() {
    let folder = Folder::with(POOLS);
    let command = "sweep s.toml --vary strategy.open.size=3..6 --only open --set requests=60 --real \
        --on thread --runs 1 --calibration free.json --format json --out out";
    interrupt(&folder, folder.command(command).spawn().unwrap(), 0, Signal::INT).exits(130);
    let kept: poolsim_model::sweep::Point =
        serde_json::from_str(folder.read(JOURNAL).lines().nth(1).unwrap()).unwrap();
    let rows = folder.run(command).says("Going on from").results().results;
    assert_eq!(rows[2 * kept.number..][..2], kept.rows);
    let seen = rows.iter().map(|row| {
        (row.point["strategy.open.size"].as_u64().unwrap(), row.backend, row.counts.arrived)
    });
    assert!(
        seen.eq((3..=6).flat_map(|size| [(size, Backend::Sim, 60), (size, Backend::Real, 60)]))
    );
    assert!(folder.read("out/sweep-throughput.svg").contains("simulated"));
}

#[test]
fn dropping_load_never_wins() {
    let results = swept(POOLS, &["strategy.bounded.queue.capacity=0..2"]);
    let p99 = |row: usize| results.results[row].value("latency_p99_s");
    assert!(p99(1) < p99(0), "the pool that drops requests looks quicker");
    let finding = reports::finding(&results).join(" ");
    for part in [
        "Of the points that cope and lose least, the lowest p99 latency is that of open: ",
        "open does best at 3",
        "bounded loses requests at 3 points",
    ] {
        assert!(finding.contains(part), "{finding}");
    }
    let charts = poolsim_reports::charts(&results).unwrap();
    assert!(charts.iter().all(|chart| chart.svg.contains("% lost")));
    assert!(charts[0].svg.contains("exact") && charts[0].svg.contains("Share lost"));
}

#[test]
fn the_finding_names_no_best_point_where_none_copes() {
    // Both pools can serve 400 a second.
    let finding = |rates: &str| {
        let scenario = POOLS.replace("rate = 300", "rate = 900");
        reports::finding(&swept(&scenario, &[rates])).join(" ")
    };
    let none = finding("strategy.bounded.size=1..3");
    assert!(none.starts_with("No point copes") && !none.contains("does best"), "{none}");
    let some = finding("arrivals.rate=100,900");
    assert!(
        some.contains("no strategy copes at 1 of them") && some.contains("(overloaded)"),
        "{some}"
    );
}

#[test]
fn a_finite_job_is_ranked_tabled_and_charted_by_its_makespan() {
    let job = "requests = 12\narrivals.kind = 'at-once'\nwork.cpu = '1s'\nmachine.cpus = 4
               strategy = [{ name = 'a', kind = 'fixed', size = 1 }, { kind = 'fixed', size = 2 }]";
    let results = swept(job, &["strategy.a.size=1..4", "work.io=0s,1ms"]);
    let charts = poolsim_reports::svg_charts(&results).unwrap();
    for name in ["sweep-map-makespan", "sweep-makespan", "sweep-frontier"] {
        assert!(charts.iter().any(|it| it.name == name && it.svg.contains("Makespan")), "{name}");
    }
    let results = swept(job, &["strategy.a.size=1..4"]);
    let finding = reports::finding(&results).join(" ");
    for part in [
        "The lowest makespan is that of a at strategy.a.size=4: 3.00 s",
        "makespan goes from 12.0 s to 3.00 s.",
        "by makespan, a does best at 2 of them; fixed at 1 of them",
    ] {
        assert!(finding.contains(part), "{finding}");
    }
    let table = reports::table(&results);
    assert!(table.contains("Makespan and cost") && !table.contains("p99"), "{table}");
}

#[test]
fn a_strategy_that_a_key_cannot_touch_has_one_line() {
    let lines_of_open = |key: &str| {
        let table = reports::table(&swept(POOLS, &[key]));
        let main = table.split("\n\n").find(|it| it.starts_with("Latency and cost")).unwrap();
        let lines = main.lines().filter(|line| line.contains(" open "));
        Vec::from_iter(lines.map(|line| line.split(' ').next().unwrap().to_owned()))
    };
    assert_eq!(lines_of_open("strategy.bounded.size=4..6"), ["any"]);
    assert_eq!(lines_of_open("strategy.open.size=4..6"), ["4", "5", "6"]);
}

#[test]
fn a_key_without_effect_is_pointed_out() {
    let finding = reports::finding(&swept(POOLS, &["machine.paging_cost=1,2"]));
    assert!(finding[0].starts_with("machine.paging_cost changes no figure"), "{finding:?}");
}

#[test]
fn a_thousand_points_make_a_short_table_and_a_small_page() {
    let scenario = POOLS.replace("400", "50").replace("replications = 3", "replications = 2");
    let results =
        swept(&scenario, &["strategy.open.size=1..25", "arrivals.rate=20..400:20", "name=<b>,x"]);
    let (table, charts) = (reports::table(&results), poolsim_reports::charts(&results).unwrap());
    assert!(
        table.lines().count() < 250 && table.lines().all(|line| line.chars().count() <= 100),
        "{table}"
    );
    assert!(charts.iter().any(|chart| chart.name == "sweep-map-lost"));
    let page = poolsim_reports::page(&results, &charts);
    assert!(page.len() < 2_000_000 && !page.contains("<b>"));
}
