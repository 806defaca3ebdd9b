//! Arrival processes and distributions against their own moments and percentiles.

mod arrivals;
mod distributions;

use poolsim_model::scenario::{Files, Source};
use poolsim_model::workload::{Request, Requests, Workload};

const FILES: Files = Files::Embedded(&[
    ("rates.csv", "time_s,rate\n10,1000\n20,3000\n40,500\n"),
    ("trace.csv", "arrival_s,io_ms\n1,1\n10,2\n14,3\n19,4\n20,5\n"),
    ("samples.csv", "page,took_ms\na,10\nb,10\nc,40\n"),
]);

fn workload(keys: &str) -> Workload {
    let text = format!("strategy = [{{ kind = 'per-request' }}]\nmachine.cpus = 1\n{keys}");
    Source::new("test", text, FILES).load(&[]).unwrap_or_else(|error| panic!("{error}")).workload
}

fn requests(keys: &str) -> Vec<Request> {
    Requests::new(&workload(keys), 0).collect()
}

fn mean_and_variance(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0))
}

/// `tolerance` is a part of `expected`.
#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    let is_near = (actual - expected).abs() <= tolerance * expected;
    assert!(is_near, "{actual} is not within {tolerance} of {expected}");
}
