//! The lower bounds on the makespan of a finite job.

use poolsim_model::results::Row;

use crate::entry::per_run;
use crate::quantity::Quantity;

/// Each bound's name and metric.
pub const BOUNDS: [(&str, &str); 4] = [
    ("CPU", "makespan_bound_cpu_s"),
    ("memory", "makespan_bound_memory_s"),
    ("I/O", "makespan_bound_io_s"),
    ("critical path", "makespan_bound_critical_path_s"),
];

/// The highest of the row's bounds: no schedule completes every request sooner.
pub fn highest(row: &Row) -> Option<f64> {
    BOUNDS.iter().filter_map(|(_, metric)| row.value(metric)).reduce(f64::max)
}

/// Whether the bounds say more than that a run cannot end before its last arrival.
pub fn matter(row: &Row) -> bool {
    let arrivals = per_run(row, row.counts.arrived);
    let arrival_span = row.value("arrival_rate_mean_per_s").map_or(0.0, |rate| arrivals / rate);
    highest(row).is_some_and(|bound| bound > 1.1 * arrival_span)
}

/// The makespan as a multiple of the highest bound: `1.26×`.
pub fn ratio(row: &Row) -> Option<String> {
    let ratio = row.value("makespan_s")? / highest(row)?;
    ratio.is_finite().then(|| match ratio {
        0.0..10.0 => format!("{ratio:.2}×"),
        _ => format!("{}×", Quantity::Number.format(ratio)),
    })
}
