//! The tables that only measured results have.

use poolsim_model::results::Backend;

use super::table::Table;
use crate::entry::Entry;
use crate::quantity::{figure, lost};

pub fn against_simulated(entries: &[Entry<'_>]) -> Table {
    let pairs: Vec<_> = entries.iter().filter(|it| it.simulated.is_some()).cloned().collect();
    let gap_in = |metric: &'static str| move |entry: &Entry<'_>| entry.gap(metric);
    let mut table = Table::of_entries("Simulated against measured", &pairs)
        .share_lost("lost\nsim", |entry| Some(lost(&entry.simulated?.counts)))
        .share_lost("lost\nreal", |entry| Some(lost(&entry.row.counts)));
    for (name, metric) in [("mean", "latency_mean_s"), ("p99", "latency_p99_s")] {
        table = table
            .figures(&format!("{name}\nsim"), |entry| figure(&entry.simulated?.metrics, metric))
            .metric(&format!("{name}\nreal"), metric)
            .figures("gap", gap_in(metric));
    }
    table
        .figures("throughput\ngap", gap_in("throughput_per_s"))
        .if_any(
            |entry| entry.gap("throughput_per_s").or(entry.gap("latency_mean_s")).is_some(),
            |it| it.note("A positive gap means that the measured figure is the higher."),
        )
        .finish()
}

pub fn costs(entries: &[Entry<'_>]) -> Table {
    let real: Vec<_> =
        entries.iter().filter(|it| it.row.backend == Backend::Real).cloned().collect();
    Table::of_entries("Inside the measured runs", &real)
        .metric("generator\nlag p99", "generator_lag_p99_s")
        .metric("lag\nmax", "generator_lag_max_s")
        .metric("queue\nwait", "queue_wait_mean_s")
        .metric("service\ntime", "service_mean_s")
        .metric("CPU\ntime", "cpu_time_s")
        .metric("context\nswitches", "context_switches")
        .metric("page\nfaults", "page_faults")
        .metric("peak\nRSS", "rss_peak_bytes")
        .metric("taken by\nothers", "host_interference_share")
        .nonzero("time\nthrottled", "throttled_share")
        .finish()
}
