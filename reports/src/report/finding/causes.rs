//! The sentences on what held strategies back.

use poolsim_model::results::{Resource, Row, StageRow};

use super::list;
use crate::entry::{Entry, display_name};
use crate::quantity::Quantity;
use crate::report::latency::{OUTLIER, has_outliers};

/// What cost this strategy's requests the most time, or that nothing did.
pub fn limit(entry: &Entry<'_>) -> Option<String> {
    let (row, name) = (entry.row, &entry.name);
    let has_lost = row.counts.lost_share() > 0.0;
    let cause = match row.limited_by {
        None if !row.is_sound() || has_lost || waiting_share(row, "mean") > 0.1 => return None,
        None => {
            return Some(format!(
                "Nothing held {name} back by much: its time went on the work itself."
            ));
        }
        // Both have sentences of their own.
        Some(Resource::Recycling) => return None,
        Some(_) if row.over_memory => return None,
        Some(Resource::Workers)
            if waiting_share(row, "mean").max(waiting_share(row, "p99")) < 0.05 =>
        {
            return has_lost
                .then(|| format!("{name} lost requests when all its workers were busy."));
        }
        Some(Resource::Workers) => "a lack of free workers",
        Some(Resource::KeepAlive) => {
            return Some(format!(
                "{name} was limited by idle keep-alive connections, which held most of its workers. \
                 A lower `keep_alive_timeout` frees them sooner, and 0 turns keep-alive off."
            ));
        }
        Some(Resource::Startup) => "the time that new workers take to start",
        Some(Resource::Cpu) => "the processors",
        Some(Resource::IoSlots) => "the I/O slots",
        Some(Resource::Dependencies) => "tasks waiting for other tasks",
        Some(other) => other.label(),
    };
    let stage = row.bottleneck.as_deref().map(display_name);
    let stage = stage.map(|stage| format!("; its bottleneck is the stage “{stage}”"));
    Some(format!("{name} was limited by {cause}{}.", stage.unwrap_or_default()))
}

/// Those that stall while they recycle their workers.
pub fn recycling(entries: &[Entry<'_>]) -> Option<String> {
    let stalling = || entries.iter().filter(|it| it.row.limited_by == Some(Resource::Recycling));
    let has_several = stalling().all(|it| it.row.value("workers_peak") > Some(1.0));
    let (stall, its) = match stalling().count() {
        0 => return None,
        1 => ("stalls", "its"),
        _ => ("stall", "their"),
    };
    let names = list(stalling().map(|it| it.name.clone()));
    Some(match has_several {
        true => format!(
            "{names} {stall} when most of {its} workers reach `max_requests` and restart together. \
             More `workers.max_requests_jitter` spreads the restarts out."
        ),
        false => format!("{names} {stall} while workers that reached `max_requests` restart."),
    })
}

/// The longest latency, if p99 hides it and it is a stall or one of these `entries` avoids it.
pub fn longest(entries: &[&Entry<'_>]) -> Option<String> {
    let longest = |entry: &Entry<'_>| entry.row.value("latency_max_s").unwrap_or(0.0);
    let by_longest = |a: &&&Entry<'_>, b: &&&Entry<'_>| longest(a).total_cmp(&longest(b));
    let worst = entries.iter().filter(|it| has_outliers(it.row)).max_by(by_longest)?;
    let least = entries.iter().min_by(by_longest)?;
    let [high, low] = [worst, least].map(|it| Quantity::Seconds.format(longest(it)));
    let hidden =
        format!("The slowest request of {} took {high}, which p99 does not show.", worst.name);
    match longest(worst) > OUTLIER * longest(least) {
        true => Some(format!("{hidden} That of {} took {low}.", least.name)),
        false => (worst.row.limited_by == Some(Resource::Recycling)).then_some(hidden),
    }
}

/// The wait over the latency, for a figure such as `mean`. The mean takes in the queue of every stage.
fn waiting_share(row: &Row, figure: &str) -> f64 {
    let [wait, latency] = ["wait", "latency"].map(|time| row.value(&format!("{time}_{figure}_s")));
    let in_stages =
        row.stages.iter().filter_map(StageRow::wait_mean_s).filter(|_| figure == "mean");
    let wait = wait.map(|wait| wait.max(in_stages.sum()));
    wait.zip(latency.filter(|&it| it > 0.0)).map_or(0.0, |(wait, latency)| wait / latency)
}
