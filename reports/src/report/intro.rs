//! The sentences above the tables.

use poolsim_model::Results;
use poolsim_model::results::{Backend, Host};

use crate::entry::{Entry, method, per_run, workers};
use crate::quantity::Quantity::{self, Bytes, Number};

pub fn sentences(results: &Results, entries: &[Entry<'_>]) -> Vec<String> {
    let calibrated = results.calibration.as_ref().map(|calibration| {
        match results.host.as_ref() == Some(&calibration.host) {
            true => "The simulation uses costs calibrated on this host.".to_owned(),
            false => {
                format!("The simulation uses costs calibrated on {}.", host(&calibration.host))
            }
        }
    });
    let sentences = [
        results.scenario["description"].as_str().map(str::to_owned),
        entries.is_empty().then(|| "There are no results.".to_owned()),
        size(entries, Backend::Sim),
        size(entries, Backend::Real),
        arrivals(entries),
        results.host.as_ref().map(|measured_on| format!("Host: {}.", host(measured_on))),
        calibrated,
    ];
    sentences.into_iter().flatten().collect()
}

/// How much lies behind the figures of one back end.
fn size(entries: &[Entry<'_>], backend: Backend) -> Option<String> {
    let rows = || entries.iter().map(|entry| entry.row).filter(|row| row.backend == backend);
    let repeats = Number.range(rows().map(|row| row.replications.into()))?;
    let requests = Number.range(rows().map(|row| per_run(row, row.counts.arrived).round()))?;
    let kinds: indexmap::IndexSet<_> = rows().map(|row| workers(row.worker_kind)).collect();
    let noun = if backend == Backend::Sim { "replication" } else { "run" };
    let plural = |count: &str| if count == "1" { "" } else { "s" };
    Some(format!(
        "{repeats} {} {noun}{} of {requests} request{} on {}{}.",
        method(backend),
        plural(&repeats),
        plural(&requests),
        Vec::from_iter(kinds).join(" and "),
        if repeats == "1" { ", so no confidence intervals" } else { "" },
    ))
}

/// Ranges, where strategies saw different arrivals, as they do in a closed loop.
fn arrivals(entries: &[Entry<'_>]) -> Option<String> {
    let range = |metric: &str| {
        Quantity::of(metric).range(entries.iter().filter_map(|entry| entry.row.value(metric)))
    };
    let mut parts = vec![format!("mean {}", range("arrival_rate_mean_per_s")?)];
    let peak = range("arrival_rate_peak_per_s").zip(range("arrival_window_s"));
    parts.extend(peak.map(|(rate, window)| format!("peak {rate} over {window}")));
    parts.extend(range("arrival_burstiness").map(|it| format!("burstiness {it} (Poisson is 1)")));
    Some(format!("Arrivals: {}.", parts.join(", ")))
}

fn host(host: &Host) -> String {
    let processors =
        |count: f64| format!("{} CPU{}", Number.format(count), if count == 1.0 { "" } else { "s" });
    let memory = |bytes: u64| Bytes.format(bytes as f64);
    let Host { cpu_model, kernel, .. } = host;
    let machine = format!(
        "{cpu_model}, {}, {}, {kernel}",
        processors(host.cpus.into()),
        memory(host.memory_bytes)
    );
    let limits = [host.container_cpus.map(processors), host.container_memory_bytes.map(memory)];
    match Vec::from_iter(limits.into_iter().flatten()).join(" and ") {
        limits if limits.is_empty() => machine,
        limits => format!("{machine}, in a container limited to {limits}"),
    }
}
