//! The lower bounds on the makespan of a finite job.

use poolsim_model::results::Row;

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
    let binds = |metric: &str| !(row.over_memory && metric == "makespan_bound_memory_s");
    BOUNDS.iter().filter(|it| binds(it.1)).filter_map(|it| row.value(it.1)).reduce(f64::max)
}

/// Whether the row is a batch job with bounds.
pub fn matter(row: &Row) -> bool {
    row.is_batch() && highest(row).is_some()
}

/// The makespan as a multiple of the highest bound: `1.26×`. A run that lost tasks has none, as it
/// did less than the work that the bounds count.
pub fn ratio(row: &Row) -> Option<String> {
    let ratio = row.value("makespan_s").filter(|_| row.counts.lost_share() == 0.0)? / highest(row)?;
    ratio.is_finite().then(|| match ratio {
        0.0..10.0 => format!("{ratio:.2}×"),
        _ => format!("{}×", Quantity::Number.format(ratio)),
    })
}
