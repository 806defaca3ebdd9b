//! The models of PHP-FPM, Apache and Java against the recordings in `recordings/`.
//!
//! `cargo run --example real_servers -- docs/servers.svg` prints the tables of `docs/performance.md`
//! and draws their chart, as a PNG if the name ends so.

use std::error::Error;
use std::path::{Path, PathBuf};

use poolsim::results::Row;
use poolsim_reports::{WorkerCounts, workers_chart};

type Outcome<T> = Result<T, Box<dyn Error>>;

const RECORDINGS: [&str; 3] = ["three-bursts", "waves", "spikes"];
/// The scenarios in `recordings/repeated`, each run five times on its server.
const REPEATED: [&str; 9] = [
    "keep-alive",
    "keep-alive-full",
    "keep-alive-reused",
    "recycling",
    "three-bursts",
    "waves",
    "backlog-tcp",
    "backlog-unix",
    "terminate",
];
const METRICS: [&str; 3] = ["latency_mean_s", "latency_p99_s", "workers_mean"];
/// Between two counts of a real server's workers.
const SAMPLE_S: f64 = 0.1;

/// A run of a real server, and its simulation.
struct Run {
    simulated: Row,
    /// By [`METRICS`].
    measured: [f64; 3],
    rejected: u64,
    workers: Vec<f64>,
}

impl Run {
    /// Simulated less measured, over measured.
    fn errors(&self) -> [f64; 3] {
        let simulated = figures(&self.simulated);
        std::array::from_fn(|metric| simulated[metric] / self.measured[metric] - 1.0)
    }

    fn table_row(&self, recording: &str) -> String {
        let [mean, p99, workers] = self.measured;
        let [of_mean, of_p99, of_workers] = self.errors().map(|it| format!("{:+.1}%", 100.0 * it));
        format!(
            "| {recording} | {} | {mean:.3} s, {of_mean} | {p99:.3} s, {of_p99} | {workers:.2}, {of_workers} | {} / {} |",
            self.simulated.strategy, self.rejected, self.simulated.counts.rejected
        )
    }

    fn worker_counts(&self) -> WorkerCounts<'_> {
        let times = (0..).map(|sample| f64::from(sample) * SAMPLE_S);
        let real = times.zip(self.workers.iter().copied()).collect();
        WorkerCounts { simulated: &self.simulated, real }
    }
}

/// Five runs of a real server, and a simulation that knows nothing but its configuration and load.
struct Repeated {
    name: &'static str,
    /// By [`METRICS`], then the requests lost in a run.
    simulated: [f64; 4],
    /// The least and the most of each.
    measured: [[f64; 2]; 4],
}

impl Repeated {
    fn read(name: &'static str) -> Outcome<Self> {
        let file = folder("repeated").join(name);
        let scenario = poolsim::load(file.with_extension("toml"), &["replications=100".into()])?;
        let row = poolsim::simulate(&scenario).results.remove(0);
        let [mean, p99, workers] = figures(&row);
        let lost = (row.counts.arrived - row.counts.completed) as f64 / f64::from(row.replications);
        let mut reader = csv::Reader::from_path(file.with_extension("measured.csv"))?;
        let runs: Vec<[f64; 6]> = reader.deserialize().collect::<Result<_, _>>()?;
        let range = |column: usize| {
            let values = runs.iter().map(|run| run[column]);
            [values.clone().fold(f64::NAN, f64::min), values.fold(f64::NAN, f64::max)]
        };
        Ok(Self { name, simulated: [mean, p99, workers, lost], measured: [1, 2, 3, 4].map(range) })
    }

    fn table_row(&self) -> String {
        let cell = |(column, digits): (usize, usize)| {
            let ([least, most], simulated) = (self.measured[column], self.simulated[column]);
            format!("{least:.digits$} to {most:.digits$}; {simulated:.digits$}")
        };
        format!("| {} | {} |", self.name, [(0, 3), (1, 2), (2, 1), (3, 0)].map(cell).join(" | "))
    }
}

fn folder(recording: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("recordings").join(recording)
}

fn figures(row: &Row) -> [f64; 3] {
    METRICS.map(|metric| row.value(metric).unwrap_or(f64::NAN))
}

fn runs(recording: &str) -> Outcome<Vec<Run>> {
    let folder = folder(recording);
    let rows = poolsim::simulate(&poolsim::load(folder.join("scenario.toml"), &[])?).results;
    let mut counts = csv::Reader::from_path(folder.join("workers.csv"))?;
    let names = counts.headers()?.clone();
    let samples: Vec<Vec<f64>> = counts.deserialize().collect::<Result<_, _>>()?;
    let mut runs = Vec::new();
    for line in csv::Reader::from_path(folder.join("measured.csv"))?.deserialize() {
        let (name, measured, rejected): (String, _, _) = line?;
        let simulated =
            rows.iter().find(|row| row.strategy == name).ok_or("no such strategy")?.clone();
        let column = names.iter().position(|other| other == name).ok_or("no such column")?;
        let workers = samples.iter().map(|sample| sample[column]).collect();
        runs.push(Run { simulated, measured, rejected, workers });
    }
    Ok(runs)
}

fn main() -> Outcome<()> {
    let all: Vec<Vec<Run>> = RECORDINGS.into_iter().map(runs).collect::<Outcome<_>>()?;
    println!("| Recording | Run | Mean latency | p99 | Mean workers | Rejected |");
    println!("|---|---|---|---|---|---|");
    let mut columns = Vec::new();
    for (recording, runs) in RECORDINGS.into_iter().zip(&all) {
        runs.iter().for_each(|run| println!("{}", run.table_row(recording)));
        columns.push((recording, runs.iter().map(Run::worker_counts).collect()));
    }
    println!("\n| Scenario | Mean latency, s | p99, s | Mean workers | Lost |");
    println!("|---|---|---|---|---|");
    for name in REPEATED {
        println!("{}", Repeated::read(name)?.table_row());
    }
    if let Some(file) = std::env::args().nth(1) {
        let chart = workers_chart(&columns)?;
        let contents = if file.ends_with(".png") { chart.png } else { chart.svg.into_bytes() };
        std::fs::write(file, contents)?;
    }
    Ok(())
}

#[test]
fn every_run_is_predicted_and_the_manual_has_its_figures() {
    for recording in RECORDINGS {
        let runs = runs(recording).unwrap();
        assert_eq!(runs.len(), 4);
        for run in runs {
            let tolerance = match (recording, run.simulated.strategy.as_str()) {
                // The manual says why these two miss.
                ("three-bursts", "apache-prefork") => 0.21,
                ("waves", "apache-prefork") => 0.12,
                _ => 0.03,
            };
            let row = run.table_row(recording);
            assert!(run.errors().iter().all(|it| it.abs() <= tolerance), "{row}");
            assert!(include_str!("../docs/performance.md").contains(&row), "{row}");
        }
    }
}

#[test]
fn default_settings_come_within_a_tenth_of_five_real_runs() {
    for name in REPEATED {
        let runs = Repeated::read(name).unwrap();
        let row = runs.table_row();
        for (simulated, [least, most]) in runs.simulated.into_iter().zip(runs.measured) {
            assert!((0.9 * least..=1.1 * most).contains(&simulated), "{row}");
        }
        assert!(include_str!("../docs/performance.md").contains(&row), "{row}");
    }
}
