//! `--target` on `run`, `bench` and `sweep`.

use poolsim::{Goal, Results, Scenario, SimOptions};

use crate::support::{Folder, Ran};

/// Ten requests at once, of 100 ms each. With n workers the last ends after 100 ms × ⌈10 / n⌉.
const BURST: &str = "requests = 10\narrivals.kind = 'at-once'\nwork.io = '100ms'\nworkers.memory = '1MiB'
    strategy = [{ name = 'two', kind = 'fixed', size = 2 }, { name = 'five', kind = 'fixed', size = 5 }]";
/// M/M/1 at half load, whose mean latency is 20 ms.
const QUEUE: &str = "requests = 2000\narrivals = { kind = 'poisson', rate = 50 }
    work.io = { dist = 'exponential', mean = '10ms' }\nstrategy = [{ kind = 'fixed', size = 1 }]";

fn results(ran: &Ran) -> Results {
    Results::from_json("output", &ran.out).unwrap()
}

fn verdicts(ran: &Ran) -> Vec<Option<bool>> {
    results(ran).results.iter().map(|row| row.meets_targets()).collect()
}

#[test]
fn a_run_exits_3_if_any_strategy_misses_and_says_by_how_much() {
    let folder = Folder::with(BURST);
    let table = folder.run("run s.toml --target max<=300ms --out out").exits(3).out;
    assert!(table.contains("five meets max latency <= 300 ms."), "{table}");
    assert!(
        table.contains("two misses the target: its max latency is 500 ms at worst, 200 ms over")
    );
    let marks = folder.csv("out/summary.csv").into_iter().map(|line| line["meets_targets"].clone());
    assert_eq!(Vec::from_iter(marks), ["false", "true"]);
    assert!(folder.read("out/targets.svg").contains("max latency &lt;= 300 ms"));
    assert_eq!(folder.run("report out --out again").exits(0).out, table);

    folder.run("run s.toml --target max<=300ms --only five --format csv").exits(0).says("meets");
    folder.run("run s.toml --target max<=500ms --format csv").exits(0).says("Every strategy meets");
    assert!(!folder.run("run s.toml --format csv").exits(0).out.contains("meets_targets"));
}

#[test]
fn a_bad_target_is_refused_before_anything_runs() {
    let folder = Folder::with(QUEUE);
    for command in ["run s.toml", "bench s.toml", "sweep s.toml --vary seed=1,2"] {
        folder.run(&format!("{command} --target p99<=1")).exits(2).says("no unit");
        folder.run(&format!("{command} --target memory_peak<=1GiB")).exits(2).says("always 0");
    }
    assert_eq!(folder.list(""), ["free.json", "s.toml"]);
}

#[test]
fn run_and_tune_agree_on_losses_overload_and_memory() {
    for (scenario, arguments, miss) in [
        (QUEUE, "--target p99<=1s", None),
        (QUEUE, "--target p99<=1s --set queue.capacity=1", Some("lost requests count as too slow")),
        (QUEUE, "--target p50<=1s --set queue.capacity=1", None),
        (QUEUE, "--target mean<=1s --set queue.capacity=1", Some("which no target allows")),
        (QUEUE, "--target p99<=1s,lost<=20% --set queue.capacity=1", None),
        (QUEUE, "--target p99<=1h --set arrivals.rate=110", Some("it is overloaded")),
        (QUEUE, "--target p99<=1h,throughput>=9 --set arrivals.rate=110", Some("overloaded")),
        // In the long run p99 is ln(100) / (100 - 98) = 2.3 s, and this run shows about half of that.
        (QUEUE, "--target p99<=2s --set arrivals.rate=98", Some("too short to tell")),
        (QUEUE, "--target p99<=1min --set arrivals.rate=98", None),
        (QUEUE, "--target throughput>=9 --set arrivals.rate=110", None),
        (BURST, "--target max<=1s --only five --set machine.memory=4MiB", Some("needs 5.00 MiB")),
    ] {
        let folder = Folder::with(scenario);
        let ran = folder.run(&format!("run s.toml --format json {arguments}"));
        ran.exits(if miss.is_some() { 3 } else { 0 }).says(miss.unwrap_or("meets"));
        let tuned = folder.run(&format!("tune s.toml --format json {arguments}"));
        let current = results(&tuned).tuning.unwrap().strategies.remove(0).current;
        assert_eq!(current.meets, miss.is_none(), "{arguments}");
    }
}

#[test]
fn a_close_verdict_gets_more_replications_unless_they_are_stated() {
    let simulate = |text: &str| {
        let goal = Goal::new(&["mean<=20.3ms"], None).unwrap();
        let options = SimOptions { goal: Some(&goal), ..Default::default() };
        poolsim::simulate_with(&Scenario::parse(text).unwrap(), options)
    };
    let stated = simulate(&format!("replications = 10\n{QUEUE}"));
    assert_eq!(stated.results[0].meets_targets(), Some(false));
    let finding = poolsim::reports::finding(&stated).remove(0);
    assert!(finding.starts_with("10 replications are too few to tell"), "{finding}");

    let row = simulate(QUEUE).results.remove(0);
    assert!(row.replications > 10 && row.meets_targets() == Some(true), "{row:?}");
}

#[test]
fn bench_judges_what_it_measured() {
    let folder = Folder::with(BURST);
    // The simulation would meet it.
    let mut slow = folder.bench("--only five --on thread --target max<=250ms --command");
    let ran = Ran::from(slow.arg("sleep 0.2").output().unwrap()).exits(3).says("over the limit");
    assert_eq!(verdicts(&ran), [None, Some(false)]);

    // A busy host makes the run not valid, which is no pass.
    let ran =
        Ran::from(folder.bench("--only five --on thread --target max<=1min").output().unwrap());
    let row = ran.last_row();
    assert_eq!((row.checks[0].met, row.meets_targets()), (true, Some(row.valid)));
}

#[test]
fn a_sweep_names_its_cheapest_point_that_meets_the_target() {
    let folder = Folder::with(BURST);
    let sweep = "sweep s.toml --only two --vary strategy.two.size=6..1";
    let cheapest =
        "that meets max latency <= 300 ms is two at strategy.two.size=4, with mean memory";
    let whole = folder.run(&format!("{sweep} --target max<=300ms --format json")).exits(0);
    assert_eq!(verdicts(&whole), [true, true, true, false, false, false].map(Some));
    let whole = whole.says(cheapest);

    for shard in [1, 2] {
        let more = format!("--target max<=300ms --shard {shard}/2 --out {shard} --format csv");
        folder.run(&format!("{sweep} {more}")).exits(0).says("point of this shard");
    }
    assert_eq!(folder.run("report 2 1 --format json").exits(0).says(cheapest).out, whole.out);
    assert!(folder.read("1/sweep-targets.svg").contains("max latency &lt;= 300 ms"));

    // Points that were judged by another target are not these.
    let other = format!("{sweep} --target max<=1ms --format csv");
    folder.run(&format!("{other} --shard 1/2 --out 1")).exits(2).says("overwrites nothing");
    folder.run(&format!("{other} --shard 1/2 --out 3")).exits(0);
    folder.run("report 3 2").exits(2).says("different sweep");
    folder.run(&other).exits(3).says("No point meets").says("its max latency is 200 ms");
}

#[test]
fn a_lighter_load_is_not_a_cheaper_point() {
    let vary = "--vary requests=30,10,90 --vary strategy.two.size=1..12";
    Folder::with(BURST)
        .run(&format!("sweep s.toml --only two {vary} --target max<=300ms --format csv"))
        .exits(0)
        .says("under 2 of the 3 workloads, but not at requests=90")
        .says("At requests=30, the cheapest that does is two at strategy.two.size=10");
}
