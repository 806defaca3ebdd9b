//! `precision`: more replications for all strategies, until every interval is narrow enough.

use poolsim_model::scenario::Precision;
use poolsim_model::units::{format_counted, format_number};
use poolsim_model::{Measure, Summary, Trial};
use rayon::prelude::*;

use crate::experiment::simulate_range;

/// Fewer replications may look precise by luck.
const LEAST: u32 = 10;

/// Each trial's summary, all over the same replications.
pub(crate) struct Precise {
    pub summaries: Vec<Summary>,
    pub replications: u32,
    /// A sentence on how many there were, and why.
    pub note: String,
}

/// Simulates `trials`, which are of one scenario, in rounds. A round's size depends only on the
/// figures so far, so the results do not depend on the threads.
pub(crate) fn simulate(
    trials: &[Trial<'_>],
    precision: &Precision,
    on_replication: &(dyn Fn() + Sync),
) -> Option<Precise> {
    let scenario = trials.first()?.scenario;
    let run = |range: std::ops::Range<u32>| -> Vec<Summary> {
        trials
            .par_iter()
            .map(|trial| simulate_range(trial, range.clone(), on_replication))
            .collect()
    };
    if !scenario.is_random() {
        let note = "Nothing is random, so `precision` needs no more replications.".to_owned();
        let replications = scenario.replications;
        return Some(Precise { summaries: run(0..replications), replications, note });
    }
    let mut done = scenario.replications.max(LEAST).min(precision.most);
    let mut summaries = run(0..done);
    loop {
        let widest = widest(trials, &summaries, &precision.of);
        let lack = widest.map_or(0.0, |(reach, ..)| reach / precision.within);
        if lack <= 1.0 || done == precision.most {
            let note = note(precision, done, widest);
            return Some(Precise { summaries, replications: done, note });
        }
        // An interval narrows with the root of the replications.
        let next = (f64::from(done) * (1.1 * lack * lack).clamp(1.25, 4.0)).ceil() as u32;
        let more = run(done..next.min(precision.most));
        summaries = summaries.into_iter().zip(more).map(|(a, b)| a.followed_by(b)).collect();
        done = next.min(precision.most);
    }
}

/// The reach of an interval as a part of its value, with its strategy and its figure.
type Reach<'a> = (f64, &'a str, &'a str);

/// Rows that are overloaded or cut short have no steady value to come near, and are left out.
fn widest<'a>(trials: &[Trial<'a>], summaries: &[Summary], of: &'a [Measure]) -> Option<Reach<'a>> {
    let rows = trials.iter().zip(summaries);
    let steady =
        rows.filter(|(trial, summary)| summary.is_valid() && !summary.is_overloaded(trial));
    let reaches = steady.flat_map(|(trial, summary)| {
        of.iter().filter_map(move |measure| {
            let estimate = measure.of(summary);
            let value = estimate.value?;
            let reach = match estimate.ci_low.zip(estimate.ci_high) {
                Some((low, high)) if low == high => 0.0,
                Some((low, high)) => f64::max(value - low, high - value) / value,
                None => f64::INFINITY,
            };
            Some((reach, trial.contender.name.as_str(), measure.name()))
        })
    });
    reaches.max_by(|a, b| a.0.total_cmp(&b.0))
}

fn note(precision: &Precision, done: u32, widest: Option<Reach<'_>>) -> String {
    let replications = format_counted(done.into(), "replication");
    let percent = |share: f64| format!("±{}%", format_number(100.0 * share));
    let within = percent(precision.within);
    let Some((reach, strategy, figure)) = widest else {
        return format!(
            "No strategy has steady figures, so `precision` stopped at {replications}."
        );
    };
    let widest = match reach.is_finite() {
        true => format!("The widest interval is {strategy}'s {figure}, at {}.", percent(reach)),
        false => format!("The {figure} of {strategy} has no bound relative to its value."),
    };
    match reach <= precision.within {
        true => format!("The precision of {within} was reached with {replications}. {widest}"),
        false => format!(
            "The precision of {within} was not reached within the cap of {replications}. {widest} \
             Raise `max_replications`, or lengthen the run."
        ),
    }
}
