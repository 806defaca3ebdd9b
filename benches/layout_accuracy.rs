//! How well the calibrated simulator predicts real pipelines and job servers whose work is 1 ms or
//! more. An argument keeps only the cases whose name holds it.

use poolsim::{Bench, BenchOptions, Scenario};

const FLOOD: &str = "requests = 800\narrivals.kind = 'at-once'";
const THREE_STAGES: &str = "queue.capacity = 10
    [[stage]]
    batch = 5
    batch_work.WORK = '2ms'
    [[stage]]
    unpack = true
    batch_work.WORK = '1ms'
    [[stage]]
    lanes = 'each'
    log = true
    work.io = '1ms'";
const SERVER: &str = "[[strategy]]\nkind = 'job-server'\njob_size = 20";

fn cases() -> Vec<(String, String)> {
    let mut cases = Vec::new();
    for (work, verb) in [("cpu", "computing"), ("io", "waiting")] {
        let mut add = |name: &str, text: String| {
            cases.push((format!("{name}, {verb}"), text.replace("WORK", work)))
        };
        for (pairs, wake) in [(4, "signal"), (64, "signal"), (64, "broadcast")] {
            let keys = format!(
                "requests = 2000\narrivals.kind = 'at-once'\nproducers.count = {pairs}\nqueue.wake = '{wake}'"
            );
            add(&format!("Three stages, P = {pairs}, {wake}"), format!("{keys}\n{THREE_STAGES}"));
        }
        let drawn = "{ work.WORK = { dist = 'exponential', mean = '1ms' } }";
        add(
            "Two stages, room for 1",
            format!("{FLOOD}\nqueue.capacity = 1\nstage = [{drawn}, {drawn}]"),
        );
        let half_loaded = "duration = '1500ms'\narrivals = { kind = 'poisson', rate = 500 }";
        add("Two stages at half load", format!("{half_loaded}\nstage = [{drawn}, {drawn}]"));
        for idle in ["sleep", "spin"] {
            let keys = format!(
                "requests = 2000\narrivals.kind = 'at-once'\nwork.WORK = '1ms'\n{SERVER}\nmax_processes = 4\nidle = '{idle}'"
            );
            add(&format!("Job server, {idle}"), keys);
        }
        add(
            "Job server, slow rollup",
            format!("{FLOOD}\nwork.io = '1ms'\n{SERVER}\nmax_processes = 4\nrollup.WORK = '1ms'"),
        );
    }
    cases
}

fn main() {
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let calibration = poolsim::calibrate().unwrap();
    println!("Simulated less measured, over measured, in 3 runs: throughput / mean latency.\n");
    println!("| Case | Threads | Processes |\n|---|---|---|");
    for (name, text) in cases().into_iter().filter(|(name, _)| name.contains(&wanted)) {
        let scenario = Scenario::parse(&format!("machine.cpus = 2\n{text}"))
            .unwrap_or_else(|error| panic!("{error}"));
        let options =
            BenchOptions { calibration: Some(calibration.clone()), ..BenchOptions::default() };
        let rows = Bench::prepare(&scenario, options).unwrap().run().unwrap().results;
        let cell = |[simulated, real]: &[poolsim::results::Row; 2]| {
            let gap = |metric| {
                100.0 * (simulated.value(metric).unwrap() / real.value(metric).unwrap() - 1.0)
            };
            let mark = if real.valid { "" } else { " (not valid)" };
            format!("{:+.1}% / {:+.1}%{mark}", gap("throughput_per_s"), gap("latency_mean_s"))
        };
        let cells: Vec<String> = rows.as_chunks().0.iter().map(cell).collect();
        println!(
            "| {name} | {}{} |",
            if cells.len() == 1 { "- | " } else { "" },
            cells.join(" | ")
        );
    }
}
