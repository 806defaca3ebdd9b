//! The requests that a proxy answered itself, in a log that has no time upstream to tell them by.

use super::entries::Entry;
use crate::input::route::{Content, NO_PATH};
use crate::time::{MILLISECOND, Nanos};

/// About the least that a request takes through a pool, as a log rounds it.
const QUICK: Nanos = 2 * MILLISECOND;
/// Longer than a small file takes to send, and shorter than an application takes to make one.
const SLOW: Nanos = 5 * MILLISECOND;

/// How many of a route's requests took how long.
#[derive(Clone, Copy, Default)]
struct Counts {
    all: usize,
    instant: usize,
    quick: usize,
    slow: usize,
}

/// Removes static files, and answers that took no time, such as redirects and hits in the proxy's
/// cache. `contents` is by route. A log of nothing else stays whole. Returns how many it removed.
pub(super) fn remove(
    entries: &mut Vec<Entry>,
    contents: &[Content],
    has_fine_durations: bool,
) -> u64 {
    let mut routes = vec![Counts::default(); contents.len()];
    for entry in entries.iter().filter(|_| has_fine_durations) {
        let route = &mut routes[usize::from(entry.route)];
        route.all += 1;
        match entry.work() {
            0 => route.instant += 1,
            1..=QUICK => route.quick += 1,
            SLOW.. => route.slow += 1,
            _ => {}
        }
    }
    let is_local = |entry: &Entry| {
        let Counts { all, instant, quick, slow } = routes[usize::from(entry.route)];
        let is_generated = all >= 5 && 10 * slow >= 9 * all;
        match contents[usize::from(entry.route)] {
            Content::Page if entry.unanswered.is_some() => false,
            Content::Download => true,
            Content::Asset if !is_generated => true,
            // A health check that passes through the pool is logged as 0 only some of the time.
            // Without paths, all routes count as one, and those checks would keep the files in.
            _ => {
                entry.work() == 0 && (if entry.route == NO_PATH { 1 } else { 4 }) * quick < instant
            }
        }
    };
    let before = entries.len();
    if !entries.iter().all(is_local) {
        entries.retain(|entry| !is_local(entry));
    }
    (before - entries.len()) as u64
}
