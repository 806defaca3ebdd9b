//! A sweep of 1,000 points against one long run, and against one of its points alone: speed for each core, and memory.

mod support;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use poolsim::sweep::{Sweep, SweepOptions};
use poolsim::{Results, Scenario};
use support::take_turns;

const POINTS: u64 = 1000;
const REPLICATIONS: u64 = 5;
/// The requests of a replication, unless some are given as arguments.
const SIZES: [u64; 3] = [2_000, 20_000, 100_000];
const LONG_RUN: u64 = 50_000_000;
const ROUNDS: usize = 3;
/// Each point has the work of the single run, and yet has a scenario and an exact answer of its own.
const VARY: [&str; 2] = ["seed=1..40", "arrivals.rate=14388..14412"];

fn scenario(requests: u64, replications: u64) -> String {
    format!(
        r#"requests = {requests}
        replications = {replications}
        arrivals = {{ kind = "poisson", rate = 14400 }}
        work.io = {{ dist = "exponential", mean = "1ms" }}
        strategy = [{{ kind = "fixed", size = 16 }}]"#
    )
}

fn main() {
    let given = Vec::from_iter(std::env::args().filter_map(|argument| argument.parse().ok()));
    let cores = rayon::current_num_threads();
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    println!("M/M/16 at 90% load, millions of requests a second and core (median of {ROUNDS})");
    println!(
        "The sweeps use {cores} cores, and the command writes every file. Shares are of the long run."
    );
    println!(
        "{:>12} {:>9} {:>12} {:>12} {:>12} {:>8}",
        "a point", "long run", "point alone", "library", "command", "memory"
    );
    for requests in if given.is_empty() { SIZES.to_vec() } else { given } {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("point.toml");
        std::fs::write(&file, scenario(requests, REPLICATIONS)).unwrap();
        let total = POINTS * REPLICATIONS * requests;
        let alone = |requests, replications, times: u64| {
            let scenario = Scenario::parse(&scenario(requests, replications)).unwrap();
            let run = |_| completed(&poolsim::simulate(&scenario));
            speed(1, || one_thread.install(|| (0..times).map(run).sum()))
        };
        let in_library = || {
            let options =
                SweepOptions { vary: VARY.map(String::from).into(), ..Default::default() };
            completed(
                &Sweep::plan(poolsim::source(&file).unwrap(), options).unwrap().simulate().unwrap(),
            )
        };
        let by_command = || {
            let out = tempfile::tempdir().unwrap();
            let speed =
                speed(cores, || command(&file, out.path()).status().map(|_| total).unwrap());
            let saved = std::fs::read_to_string(out.path().join("results.json")).unwrap();
            assert_eq!(completed(&Results::from_json("results.json", &saved).unwrap()), total);
            speed
        };
        let [long_run, others @ ..] = take_turns(
            ROUNDS,
            [
                &|| alone(LONG_RUN, 1, 1),
                &|| alone(requests, REPLICATIONS, 100),
                &|| speed(cores, in_library),
                &by_command,
            ],
        );
        let [point, library, by_command] =
            others.map(|speed| format!("{speed:.1} ({:.0}%)", 100.0 * speed / long_run));
        let memory = peak_mib(command(&file, &folder.path().join("out")));
        let size = format!("{REPLICATIONS} x {requests}");
        println!(
            "{size:>12} {long_run:>9.1} {point:>12} {library:>12} {by_command:>12} {memory:>4} MiB"
        );
    }
}

/// Millions a second and core, of the requests that `work` counts.
fn speed(cores: usize, work: impl FnOnce() -> u64) -> f64 {
    let began = Instant::now();
    work() as f64 / began.elapsed().as_secs_f64() / cores as f64 / 1e6
}

fn completed(results: &Results) -> u64 {
    results.results.iter().map(|row| row.counts.completed).sum()
}

fn command(scenario: &Path, out: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_poolsim"));
    command.arg("sweep").arg(scenario).arg("--out").arg(out);
    command.args(VARY.into_iter().flat_map(|vary| ["--vary", vary]));
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// The high-water mark of resident memory, as last seen before the process ended.
fn peak_mib(mut command: Command) -> u64 {
    let mut child = command.spawn().unwrap();
    let process = procfs::process::Process::new(child.id() as i32).unwrap();
    let mut peak_kib = 0;
    while child.try_wait().unwrap().is_none() {
        peak_kib = process.status().ok().and_then(|status| status.vmhwm).unwrap_or(peak_kib);
        std::thread::sleep(Duration::from_millis(1));
    }
    peak_kib / 1024
}
