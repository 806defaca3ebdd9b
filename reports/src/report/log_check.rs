//! What the finding says of work that was taken from a log.

use poolsim_model::Results;
use poolsim_model::results::{Coverage, LogCheck, LogEvidence};
use poolsim_model::units::{format_count, format_counted, format_number, format_seconds};
use serde_json::Value;

use crate::entry::display_name;
use crate::quantity::Quantity;

const FIGURES: [&str; 3] = ["mean latency", "median latency", "p99"];
/// A pool that is full for a smaller share of its requests hardly shows it in p99.
const LEAST_FULL_SHARE: f64 = 0.01;

/// `finding`, opened by what puts all of it in doubt, and followed by what only qualifies it.
pub fn around(results: &Results, mut finding: Vec<String>) -> Vec<String> {
    let (doubts, remarks) = sentences(&results.scenario, results.log_check.as_ref());
    finding.splice(..0, doubts);
    finding.extend(remarks);
    finding
}

/// Those that go first, and those that go last. Runs that were put side by side and share no check
/// each have their own, after their label.
fn sentences(scenario: &Value, check: Option<&LogCheck>) -> (Vec<String>, Vec<String>) {
    if let Some(check) = check {
        let source = if scenario["arrivals"]["kind"] == "trace" { "trace" } else { "log" };
        let name = check.served_by.as_deref().map(display_name);
        return Words { check, evidence: &check.evidence, source, name }.sentences();
    }
    let (mut doubts, mut remarks) = (Vec::new(), Vec::new());
    for run in scenario["runs"].as_array().into_iter().flatten() {
        let check = serde_json::from_value(run["log_check"].clone()).ok();
        let own = sentences(&run["scenario"], check.as_ref());
        let label = display_name(run["label"].as_str().unwrap_or_default());
        let labelled = |sentence| format!("{label}: {sentence}");
        doubts.extend(own.0.into_iter().map(labelled));
        remarks.extend(own.1.into_iter().map(labelled));
    }
    (doubts, remarks)
}

struct Words<'a> {
    check: &'a LogCheck,
    evidence: &'a LogEvidence,
    /// "log" or "trace".
    source: &'a str,
    /// The pool that served it.
    name: Option<String>,
}

impl Words<'_> {
    fn sentences(&self) -> (Vec<String>, Vec<String>) {
        let (mut doubts, mut remarks) = (Vec::new(), Vec::new());
        let omits_wait = self.evidence.durations_cover == Coverage::Work;
        match &self.name {
            _ if self.check.is_work_guessed => doubts.push(
                "Do not rely on these figures: the log has no durations, and the work is still the guess that \
                 `poolsim new` wrote under [work]. Log the durations, or state the real work there."
                    .to_owned(),
            ),
            None if omits_wait => doubts.extend(self.slowdown()),
            None if self.evidence.slowdown.is_some() => doubts.push(self.upper_bound()),
            None => remarks.push(self.upper_bound()),
            Some(name) => {
                let gap = self.check.disagreement();
                let faults =
                    [self.wrong_size(name).or_else(|| self.slowdown()), self.full_pool(name)];
                let faults = Vec::from_iter(faults.into_iter().flatten());
                match gap {
                    Some(gap) => doubts.extend(self.mismatch(name, gap, !faults.is_empty())),
                    None if faults.is_empty() => remarks.extend(self.agreement(name)),
                    None => {}
                }
                doubts.extend(faults);
                match self.evidence.has_rough_waits {
                    true => doubts.insert(0, self.unknown_waits()),
                    false => remarks.extend(self.rounding().filter(|_| !omits_wait)),
                }
            }
        }
        remarks.extend((self.evidence.slow_clients > 0).then(|| {
            format!(
                "The pool can only have served this log if slow clients caused {}, which then have the mean \
                 work and are not in the log's figures. Log `$upstream_response_time` to be sure.",
                format_counted(self.evidence.slow_clients as u64, "very long duration")
            )
        }));
        if omits_wait && !self.is_full() && self.check.disagreement().is_none() {
            remarks.push(
                "This log leaves out the wait for a worker, so its bursts can look flatter than they \
                 were: prefer the log of a proxy in front of the pool."
                    .to_owned(),
            );
        }
        (doubts, remarks)
    }

    fn upper_bound(&self) -> String {
        let source = self.source;
        let extent = self.evidence.slowdown.map_or(String::new(), |slowdown| {
            let times = format_number(slowdown);
            format!(" They are probably far too high: requests took {times} times as long in busy periods as in quiet ones.")
        });
        let hint = self.evidence.likely_workers.map_or(String::new(), |size| {
            format!(
                " If that pool had a fixed size, it was probably {}.",
                format_count(size.into())
            )
        });
        let or_new = match source {
            "log" => ", or give `poolsim new` its `--config FILE` or `--workers N`",
            _ => "",
        };
        format!(
            "These figures are an upper bound, because the work is each request's whole logged \
             duration, with any wait for a worker.{extent} To take that wait off, name the pool that \
             served the {source} in `served_by` under [arrivals]{or_new}.{hint}"
        )
    }

    /// `is_explained` if the next sentences name a cause that the log itself shows.
    fn mismatch(
        &self,
        name: &str,
        (figure, gap): (usize, f64),
        is_explained: bool,
    ) -> Option<String> {
        let Self { check, evidence, source, .. } = self;
        let [simulated, logged] =
            [check.simulated?, check.logged?].map(|it| format_seconds(it.all()[figure]));
        let (figure, gap_text) = (FIGURES[figure], format!("{:+.0}%", 100.0 * gap));
        let figures =
            format!("its {figure} is {simulated}, and the {source} shows {logged} ({gap_text})");
        let is_harmless = !check.refutes_model() && !is_explained;
        if is_harmless && evidence.durations_cover == Coverage::Work && gap > 0.0 {
            return Some(format!(
                "The simulation of {name} is slower than its log: {figures}. The likely cause is that this \
                 log leaves out the wait for a worker. It also shows each request only once a worker had \
                 it, so the real waits may be longer still: use the log of a proxy in front of the pool."
            ));
        } else if is_harmless {
            return Some(format!(
                "The simulation of {name} differs from its {source}: {figures}. The likely cause is \
                 chance, such as when in each second the server looks at its pool: the {source} is \
                 one run, the simulation is the mean of many, and single runs differ this much."
            ));
        }
        let opening = format!(
            "Do not rely on these figures: the simulation of {name} does not match its {source}. \
             In the simulation {figures}."
        );
        let causes = [
            (
                gap > 0.0,
                "limits under [machine] or [workers] that the server did not have, or whose delays the logged durations already hold",
            ),
            (gap < 0.0, "something else that held requests up, such as the CPUs or a database"),
            (evidence.is_work_stated, "other work than the scenario states"),
            (true, "pool settings other than those that were in force"),
            (evidence.resolution_s.is_some(), "times that are rounded in the log"),
        ];
        let causes = Vec::from_iter(causes.into_iter().filter(|it| it.0).map(|it| it.1));
        Some(match is_explained {
            true => opening,
            false => format!("{opening} Likely causes: {}.", causes.join("; ")),
        })
    }

    fn wrong_size(&self, name: &str) -> Option<String> {
        let source = self.source;
        if let Some(least) = self.evidence.least_workers {
            let others = match self.evidence.durations_cover {
                Coverage::Client => {
                    "the log holds requests that it did not serve, or the durations include slow \
                     clients (log `$upstream_response_time` to rule both out)"
                        .to_owned()
                }
                _ => format!("or the {source} holds requests that it did not serve"),
            };
            let least = format_count(least.into());
            return Some(format!(
                "{name} cannot have served this {source}: some requests end before it would have started \
                 them. Either the pool was larger, {others}. The work assumes a fixed pool of {least}, \
                 the smallest that fits."
            ));
        }
        let size = format_count(self.evidence.likely_workers?.into());
        Some(format!(
            "The work may be too high: the {source} fits a fixed pool of {size} better than it fits {name}. \
             Check that {name} has the settings that were in force, and that nothing else lets only {size} \
             requests run at once."
        ))
    }

    fn slowdown(&self) -> Option<String> {
        let times = format_number(self.evidence.slowdown?);
        let smaller = match self.evidence.durations_cover {
            Coverage::Work => "",
            _ => ", or the pool was smaller than stated",
        };
        Some(format!(
            "More workers may not help, whatever these figures say: beyond any wait for a worker, requests \
             took {times} times as long in busy periods as in quiet ones. Unless bursts bring heavier \
             requests, they competed for the CPUs or a database{smaller}."
        ))
    }

    fn is_full(&self) -> bool {
        self.evidence.full_share.is_some_and(|share| share >= LEAST_FULL_SHARE)
    }

    fn full_pool(&self, name: &str) -> Option<String> {
        let share = Quantity::Share.format(self.evidence.full_share.filter(|_| self.is_full())?);
        Some(format!(
            "The real latency was probably higher than any shown here: {share} of the requests took the last \
             worker of {name}, and this log leaves out the wait for one. Use the log of a proxy in front \
             of the pool."
        ))
    }

    fn agreement(&self, name: &str) -> Option<String> {
        let [[mean, _, p99], [logged_mean, _, logged_p99]] =
            [self.check.simulated?, self.check.logged?].map(|it| it.all().map(format_seconds));
        Some(format!(
            "As it was recorded, {name} matches its {}: a mean of {mean} against {logged_mean}, and a p99 of \
             {p99} against {logged_p99}.",
            self.source
        ))
    }

    fn unknown_waits(&self) -> String {
        let step = format_seconds(self.evidence.resolution_s.unwrap_or(0.0));
        format!(
            "These figures can be off by half or more: the {}'s times are rounded to {step}, which hides how \
             much of each duration was a wait. Record times in milliseconds, as nginx's `$msec` does.",
            self.source
        )
    }

    fn rounding(&self) -> Option<String> {
        let step = format_seconds(self.evidence.resolution_s?);
        Some(format!(
            "The {}'s times are rounded to {step}, which blurs its bursts, so the figures of other pools can \
             be off by a fifth.",
            self.source
        ))
    }
}
