//! `warmup = "auto"`: one warm-up for all strategies, found by MSER-5 in pilot runs.

use std::borrow::Cow;

use poolsim_model::calibration::Calibration;
use poolsim_model::results::Timeline;
use poolsim_model::time::{Nanos, SECOND, whole};
use poolsim_model::units::format_duration;
use poolsim_model::{Scenario, Trial, mser5};
use rayon::prelude::*;

use crate::engine::replicate;
use crate::experiment::trial_of;

const PILOTS: u64 = 10;
/// Sets the pilots' seeds apart, so that the cut does not depend on the requests that are counted.
const PILOT_SEEDS: u64 = 0x7761_726d << 32;

/// The scenario with its warm-up found and a note on it, if that is "auto". Otherwise as it is.
pub fn with_warmup<'a>(
    scenario: &'a Scenario,
    calibration: Option<&Calibration>,
) -> Cow<'a, Scenario> {
    if !scenario.finds_warmup {
        return Cow::Borrowed(scenario);
    }
    let pilot = |number| {
        let mut pilot =
            scenario.with_seed((scenario.workload.seed ^ PILOT_SEEDS).wrapping_add(number));
        pilot.warmup = 0;
        pilot
    };
    let pilots = Vec::from_iter((0..if scenario.is_random() { PILOTS } else { 1 }).map(pilot));
    let of_strategy = |index: usize| {
        let trials = pilots.par_iter().map(|it| trial_of(it, &it.contenders[index], calibration));
        let timeline = |trial: Trial<'_>| replicate(&trial, 0, None).timeline().clone();
        settling_time(&trials.map(timeline).collect::<Vec<_>>())
    };
    let times: Vec<_> = (0..scenario.contenders.len()).into_par_iter().map(of_strategy).collect();

    let mut found = scenario.clone();
    found.warmup = times.iter().flatten().copied().max().unwrap_or(0);
    found.notes.push(match found.warmup {
        0 if times.iter().all(Option::is_none) => "No warm-up is left out.".to_owned(),
        0 => "MSER-5 found that no warm-up is needed.".to_owned(),
        time => format!("MSER-5 chose a warm-up of {} for all strategies.", format_duration(time)),
    });
    let unsettled = scenario.contenders.iter().zip(times).filter(|(_, time)| time.is_none());
    let names = Vec::from_iter(unsettled.map(|(contender, _)| contender.name.as_str()));
    if !names.is_empty() {
        found.notes.push(format!(
            "MSER-5 found no steady state in the first half of the run for {}. If there is one, \
             lengthen the run.",
            names.join(", ")
        ));
    }
    Cow::Owned(found)
}

/// When both the requests in the pool and its workers have settled, in the mean of the timelines.
fn settling_time(timelines: &[Timeline]) -> Option<Nanos> {
    // A timeline that ran long has joined its steps in pairs, perhaps several times.
    let step = timelines.iter().map(|it| it.step_s).reduce(f64::max)?;
    let joined = |timeline: &Timeline| (step / timeline.step_s).round() as usize;
    let while_arriving = |timeline: &Timeline| {
        let last = timeline.arrivals_per_s.iter().rposition(|&rate| rate > 0.0);
        last.unwrap_or(0) / joined(timeline)
    };
    let steps = timelines.iter().map(while_arriving).min()?;
    let cut = |level: fn(&Timeline, usize) -> f32| {
        let mean = |timeline: &Timeline, at: usize| {
            let parts = joined(timeline);
            let levels =
                (at * parts..(at + 1) * parts).map(|part| f64::from(level(timeline, part)));
            levels.sum::<f64>() / parts as f64
        };
        mser5(&Vec::from_iter((0..steps).map(|at| timelines.iter().map(|it| mean(it, at)).sum())))
    };
    let requests = cut(|it, at| it.busy[at] + it.queue[at])?;
    let workers = cut(|it, at| it.busy[at] + it.idle[at] + it.starting[at])?;
    Some(requests.max(workers) as u64 * whole(step * SECOND as f64))
}
