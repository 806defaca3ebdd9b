//! Whether requests seem to need more work in busy periods, as they do when the work still holds a
//! wait: for a worker, a CPU or a database.

use super::{Timings, total};
use crate::input::log::Crowding;
use crate::time::Nanos;

/// A route with fewer quiet requests is not compared, and fewer busy ones in all show nothing.
const FEWEST: usize = 20;
const LEAST_RATIO: f64 = 1.3;
/// Of the busy requests, at least this share is slower than nine in ten of their route's quiet ones.
/// A shift between the kinds of request that share a route raises the mean, but seldom this.
const LEAST_SHARE_SLOWER: f64 = 0.3;

/// The busier half of the requests against the quietest of the same routes.
#[derive(Clone, Copy)]
pub(super) struct Slowdown {
    /// Of their work.
    pub ratio: f64,
    /// Whether that is clearly above 1.
    pub is_clear: bool,
}

/// `None` with too few requests. They are sorted by what they found on arrival, never by their own time.
pub(super) fn of(timings: &Timings, crowding: &Crowding, work: &[Nanos]) -> Option<Slowdown> {
    let quiet_below = crowding.workers_for((100.0 / work.len() as f64).clamp(0.1, 0.5));
    let busy_from = quiet_below.max(crowding.workers_for(0.5) - 1);
    let rows = || {
        let all = crowding.found().iter().enumerate().filter(|&(row, _)| timings.is_answered(row));
        all.map(|(row, &found)| (row, usize::from(timings.routes[row]), found))
    };
    let mut quiet = vec![Vec::new(); timings.route_count()];
    rows().filter(|it| it.2 < quiet_below).for_each(|(row, route, _)| quiet[route].push(work[row]));
    let mean_and_p90 = |mut work: Vec<Nanos>| {
        let count = Some(work.len()).filter(|&count| count >= FEWEST)?;
        let mean = total(&work) / count as f64;
        Some((mean, *work.select_nth_unstable(count * 9 / 10).1))
    };
    let usual = Vec::from_iter(quiet.into_iter().map(mean_and_p90));

    let (mut count, mut slower, mut taken, mut expected) = (0, 0, 0.0, 0.0);
    for (row, route, _) in rows().filter(|it| it.0 >= timings.first && it.2 >= busy_from) {
        let Some((mean, p90)) = usual[route] else { continue };
        (count, slower) = (count + 1, slower + usize::from(work[row] > p90));
        (taken, expected) = (taken + work[row] as f64, expected + mean);
    }
    let ratio = Some(taken / expected).filter(|ratio| count >= FEWEST && ratio.is_finite())?;
    let is_clear = ratio >= LEAST_RATIO && slower as f64 >= LEAST_SHARE_SLOWER * count as f64;
    Some(Slowdown { ratio, is_clear })
}
