//! What the user should know about a log before trusting its replay.

use super::field::Edge;
use super::{DurationFigures, Log, Server};
use crate::input::text::quoted_up_to;
use crate::results::Coverage;
use crate::time::{Nanos, SECOND, seconds};
use crate::units::{format_counted, format_duration, format_number};

/// The notes for a replay of `arrivals`, which are not empty, and whose stamps were spread within
/// `tick`. `durations` are theirs, if the work is taken from them.
pub(super) fn on(
    log: &Log,
    arrivals: &[Nanos],
    durations: Option<&[Nanos]>,
    tick: Option<Nanos>,
) -> Vec<String> {
    let is_coarse = durations.is_some() && log.meaning.has_coarse_durations();
    let notes = [
        Some(summary(log, arrivals, durations)),
        unreadable(log),
        never_served(log),
        (log.tally.internal > 0).then(|| {
            let requests = format_counted(log.tally.internal, "request");
            format!("Left out as Apache's own, sent to wake its workers: {requests}.")
        }),
        silences(arrivals),
        stamps(log, tick),
        missing_wait(log).filter(|_| durations.is_none()),
        is_coarse.then(|| {
            let field = log.server.duration_field();
            format!("The durations are cut to whole seconds, so the work is too low: log {field} instead.")
        }),
    ];
    notes.into_iter().flatten().collect()
}

/// A wrong unit shows in the median, and in how many requests it keeps in progress.
fn summary(log: &Log, arrivals: &[Nanos], durations: Option<&[Nanos]>) -> String {
    let span = arrivals[arrivals.len() - 1] - arrivals[0];
    let requests = format_counted(arrivals.len() as u64, "request");
    let size = format!("The log gives {requests} over {}.", format_duration(span));
    match durations.map(|all| DurationFigures::of(all.to_vec())) {
        Some(DurationFigures { median, mean, .. }) => format!(
            "{size} Their median duration is {}, and the durations imply {} in progress on \
             average. The log takes the place of `cpu` and `io` in [work].",
            format_duration(median),
            format_number(seconds(mean) * arrivals.len() as f64 / seconds(span + mean).max(1e-9))
        ),
        None if log.has_durations => format!("{size} Their work comes from [work]."),
        None => format!(
            "{size} It has no durations, so their work comes from [work]. To get them, log {}.",
            log.server.duration_field()
        ),
    }
}

fn unreadable(log: &Log) -> Option<String> {
    let (number, line) = log.tally.first_unreadable.as_ref()?;
    Some(format!(
        "Left out as unreadable: {}. The first is line {number}, shown with `x` for each word and \
         `0` for each number: {}.",
        format_counted(log.tally.unreadable, "line"),
        quoted_up_to(120, masked(line))
    ))
}

/// Only the punctuation of `line`, which shows its layout and no address, URL or name.
fn masked(line: &[u8]) -> Vec<u8> {
    let is_kept = |byte: &u8| byte.is_ascii_punctuation() || byte.is_ascii_whitespace();
    let mask = |run: &[u8]| match run {
        [kept] if is_kept(kept) => *kept,
        _ if run.iter().all(u8::is_ascii_digit) => b'0',
        _ => b'x',
    };
    line.chunk_by(|a, b| !is_kept(a) && !is_kept(b)).map(mask).collect()
}

fn never_served(log: &Log) -> Option<String> {
    let local = format_counted(log.tally.local, "request");
    let kinds = [
        (log.tally.local > 0).then(|| match log.tally.is_upstream {
            true => format!("{local} with no `$upstream_response_time`"),
            false => format!("{local} for static files, or answered in no time"),
        }),
        (log.tally.upgraded > 0).then(|| format_counted(log.tally.upgraded, "upgraded connection")),
    ];
    let kinds = Vec::from_iter(kinds.into_iter().flatten()).join(", and ");
    let remedy = match log.server {
        Server::Nginx if !log.tally.is_upstream => {
            " To tell for certain, log `$upstream_response_time`. `upstream = false` keeps them."
        }
        _ if log.tally.is_upstream && log.meaning.duration.is_none() => "",
        _ => " `upstream = false` keeps them.",
    };
    (!kinds.is_empty()).then(|| format!("Left out as never reaching the pool: {kinds}.{remedy}"))
}

/// Long silences between stretches of steady traffic suggest that lines are missing.
fn silences(arrivals: &[Nanos]) -> Option<String> {
    const LONG: Nanos = 300 * SECOND;
    let gaps = arrivals.array_windows().map(|[a, b]| b - a).filter(|&gap| gap >= LONG);
    let (count, total) = gaps.fold((0, 0), |(count, total), gap| (count + 1, total + gap));
    let span = arrivals[arrivals.len() - 1] - arrivals[0];
    (total > span / 2 && count * 20 < arrivals.len() as u64).then(|| {
        format!(
            "Nothing arrives for {:.0}% of the time, in {} of {} on average. The log may be \
             sampled, filtered or wrongly stamped, and then is not fit for sizing a pool. Time \
             averages include the gaps; `from` and `to` pick one stretch.",
            100.0 * total as f64 / span as f64,
            format_counted(count, "gap"),
            format_duration(total / count)
        )
    })
}

fn stamps(log: &Log, tick: Option<Nanos>) -> Option<String> {
    let stamp = &log.meaning.stamp;
    let mut sentences = Vec::new();
    if let Some(tick) = tick {
        sentences.push(format!(
            "The stamps have a resolution of {}, so each is spread at random within its tick, by \
             the seed and alike in every replication. That smooths out shorter bursts, and \
             flatters the tail.",
            format_duration(tick)
        ));
        match log.server {
            _ if stamp.step < SECOND => {}
            Server::Nginx => sentences.push("`$msec` is finer.".into()),
            Server::Apache => sentences.push("`%{usec}t` is finer.".into()),
            Server::PhpFpm | Server::Gunicorn => {}
        }
    }
    if stamp.edge == Edge::End && !log.has_durations {
        sentences.push("The stamps mark the ends of requests, which stand in for arrivals.".into());
    }
    if !stamp.has_zone {
        sentences.push("The stamps have no offset, so a change of the clocks shifts them.".into());
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// Where the log has durations, the finding says this.
fn missing_wait(log: &Log) -> Option<String> {
    (log.coverage == Coverage::Work).then(|| {
        format!(
            "The clock of {} starts once one of its workers has the request, so the wait in its \
             backlog is missing, and a burst that filled its pool looks flatter than it was. If a \
             proxy stands in front, prefer the proxy's log.",
            log.server.name()
        )
    })
}
