//! How well the calibrated simulator predicts real threads and processes, as work gets shorter.
//!
//! Arguments choose among the cases, as in `cargo bench --bench accuracy -- 10ms computing`.

use poolsim::{Bench, BenchOptions, Scenario};

/// The mean work, and how many times that long a run lasts.
const SIZES: [(&str, f64, f64); 3] =
    [("10ms", 1e-2, 400.0), ("1ms", 1e-3, 1000.0), ("100us", 1e-4, 4000.0)];

fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!(
        "Simulated less measured, over measured: mean latency / p99. A run marked * is not valid.\n"
    );
    println!(
        "| Work | Workers | `fixed` | `watermark` | `per-request` | `budget` |\n|---|---|---|---|---|---|"
    );
    for (size, work_s, lengths) in SIZES {
        for (work, cpus) in [("waiting", None), ("computing", Some(1)), ("computing", Some(2))] {
            if wanted.iter().all(|word| word == size || word == work) {
                let on = cpus.map_or(String::new(), |cpus| format!(" on {cpus}"));
                compare(&format!("{size}, {work}{on}"), &bursty(cpus, work_s, work_s * lengths));
            }
        }
    }
}

/// Bursts of 30 work times on average at 130% of what the fixed pool can serve, between calm
/// spells of 70 at 30%. The work computes if there are `cpus`, and waits otherwise.
fn bursty(cpus: Option<u32>, work_s: f64, duration_s: f64) -> Scenario {
    let (phase, capacity, size, machine) = match cpus {
        Some(cpus) => ("cpu", f64::from(cpus), 2 * cpus, format!("machine.cpus = {cpus}")),
        None => ("io", 4.0, 4, String::new()),
    };
    let [calm, burst] = [0.3, 1.3].map(|load| load * capacity / work_s);
    let span = |seconds: f64| format!("\"{}us\"", (seconds * 1e6).round());
    Scenario::parse(&format!(
        r#"
        duration = {}
        arrivals.kind = "mmpp"
        arrivals.states = [{{ rate = {calm}, stay = {} }}, {{ rate = {burst}, stay = {} }}]
        work.{phase} = {{ dist = "lognormal", mean = {}, cv = 0.5 }}
        work.cores = 1
        {machine}
        strategy = [
            {{ kind = "fixed", size = {size} }},
            {{ kind = "watermark", low = 1, high = 4, batch = 2, max = 8 }},
            {{ kind = "per-request" }},
            {{ kind = "budget", cpus = {capacity} }},
        ]
        "#,
        span(duration_s),
        span(70.0 * work_s),
        span(30.0 * work_s),
        span(work_s),
    ))
    .unwrap()
}

fn compare(label: &str, scenario: &Scenario) {
    let rows =
        Bench::prepare(scenario, BenchOptions::default()).and_then(Bench::run).unwrap().results;
    for kind in [poolsim::WorkerKind::Thread, poolsim::WorkerKind::Process] {
        let cell = |[simulated, real]: &[poolsim::results::Row; 2]| {
            let gap = |metric| {
                100.0 * (simulated.value(metric).unwrap() / real.value(metric).unwrap() - 1.0)
            };
            let mark = if real.valid { "" } else { " *" };
            format!("{:+.1}% / {:+.1}%{mark}", gap("latency_mean_s"), gap("latency_p99_s"))
        };
        let cells: Vec<String> = rows
            .as_chunks()
            .0
            .iter()
            .filter(|pair| pair[0].worker_kind == kind)
            .map(cell)
            .collect();
        println!("| {label} | {} | {} |", kind.name(), cells.join(" | "));
    }
}
