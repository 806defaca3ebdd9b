//! Simulating one setting, and holding its figures against the goal.

use std::sync::atomic::{AtomicBool, Ordering};

use poolsim_model::calibration::Calibration;
use poolsim_model::results::{Check, Standing};
use poolsim_model::scenario::Contender;
use poolsim_model::tuning::{Target, memory_at_limit};
use poolsim_model::{Measure, Scenario, Summary, Trial, overload};

use super::resamples::{Resamples, combined};
use super::{CONFIRMATIONS, Goal};
use crate::experiment::{simulate_range, trial_of};

/// Replications come in blocks. Block 0 is the scenario's own, and those below this one confirm.
pub(super) const SEARCH_BLOCK: u32 = CONFIRMATIONS;

/// The shortfall of a figure that does not exist, of a run that is cut short, and of too much memory.
const HOPELESS: f64 = 20.0;
/// Decides between equal costs for the fewer workers. Twice as many count as 0.35% dearer.
const WORKERS_EXPONENT: f64 = 0.005;

#[derive(Clone, Copy)]
pub(super) struct Judge<'a> {
    pub scenario: &'a Scenario,
    /// The same on resamples of its trace, if settings are judged on those too.
    pub resampled: Option<&'a Scenario>,
    pub calibration: Option<&'a Calibration>,
    pub goal: &'a Goal,
    pub cost: &'a Measure,
    pub interrupted: &'a AtomicBool,
    /// Called for each setting that a search simulates.
    pub on_candidate: &'a (dyn Fn() + Sync),
}

/// What some replications say of a setting.
#[derive(Clone)]
pub(super) struct Verdict {
    /// What settings are ranked by.
    pub price: f64,
    /// One for each of [`Goal::all`], then one for each other reason to miss the goal.
    pub checks: Vec<Check>,
    /// How far the estimates lie beyond their limits, as a sum of logarithms.
    pub shortfall: f64,
    /// The part of that which is not about memory or workers.
    pub service_shortfall: f64,
    /// Whether every check is met.
    pub meets: bool,
    /// Whether more replications would hardly change that it misses.
    pub is_lost: bool,
    /// The share of the resamples that meet every target, if it was judged on any.
    pub resamples_met: Option<f64>,
}

impl<'a> Judge<'a> {
    pub fn trial<'t>(&self, contender: &'t Contender) -> Trial<'t>
    where
        'a: 't,
    {
        trial_of(self.scenario, contender, self.calibration)
    }

    /// The scenario whose replications make up the blocks. Its `replications` are the length of one.
    pub fn sampled(&self) -> &'a Scenario {
        self.resampled.unwrap_or(self.scenario)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// Why the mean load is too much for a setting, if it is.
    pub fn overload(&self, contender: &Contender) -> Option<String> {
        overload(&self.trial(contender)).filter(|_| !self.goal.allows_overload())
    }

    /// A failed check if the setting lets the pool outgrow the machine's memory.
    pub fn outgrows_memory(&self, contender: &Contender) -> Option<Check> {
        let (room, most) =
            (self.scenario.machine.memory?, memory_at_limit(self.scenario, contender)?);
        (most > room).then(|| Check::failed(Check::MEMORY_AT_LIMIT, room as f64, most as f64))
    }

    /// Whether a setting misses the goal without any simulation.
    pub fn rules_out(&self, contender: &Contender) -> bool {
        self.overload(contender).is_some() || self.outgrows_memory(contender).is_some()
    }

    /// The growing numbers of replications after which a setting may be dropped, up to a block.
    pub fn rounds(&self) -> Vec<u32> {
        // Resamples are judged one by one, and need no interval.
        let least = if self.resampled.is_some() { 2 } else { 3 };
        let fewer = |count: &u32| Some(count / 3).filter(|&fewer| fewer >= least);
        let mut rounds =
            Vec::from_iter(std::iter::successors(Some(self.sampled().replications), fewer));
        rounds.reverse();
        rounds
    }

    /// Whether a setting meets the goal on a whole block. A clear miss is not simulated to the end.
    pub fn passes(&self, contender: &Contender, block: u32) -> bool {
        let mut run = Run::default();
        let mut verdicts =
            self.rounds().into_iter().map(|upto| run.extend(self, contender, block, upto));
        !self.rules_out(contender)
            && verdicts.try_fold(false, |_, it| (!it.is_lost).then_some(it.meets)) == Some(true)
    }

    /// The verdict of a whole block, and the figures on the scenario's own requests.
    pub fn whole_block(&self, contender: &Contender, block: u32) -> (Summary, Verdict) {
        let mut run = Run::default();
        let (summary, verdict) = run.add(self, contender, block, self.sampled().replications);
        match self.resampled {
            Some(_) => self.with_recorded(contender, verdict),
            None => (summary.clone(), verdict),
        }
    }

    /// How a setting fares on a whole block, without its keys.
    pub fn standing(&self, contender: &Contender, block: u32) -> Standing {
        let (summary, Verdict { mut checks, meets, resamples_met, .. }) =
            self.whole_block(contender, block);
        checks.retain(|check| !(check.implied && check.met));
        Standing {
            settings: Default::default(),
            meets,
            cost: self.cost.at_worst(&summary).value,
            lost_share: summary.counts().lost_share(),
            checks,
            resamples_met,
        }
    }

    /// Adds the trace itself to the verdict of its resamples.
    fn with_recorded(&self, contender: &Contender, resampled: Verdict) -> (Summary, Verdict) {
        let is_random = self.scenario.workload.is_random() || contender.is_random();
        let (trial, count) = (self.trial(contender), self.scenario.replications);
        let summary = simulate_range(&trial, 0..if is_random { count } else { 1 }, &|| ());
        let recorded = self.verdict(contender, &summary, self.goal.judge(&trial, &summary));

        let (mut checks, targets) = (recorded.checks, self.goal.all().count());
        let mut others = checks.split_off(targets);
        for check in &resampled.checks[targets..] {
            if others.iter().all(|it| it.metric != check.metric) {
                others.push(check.clone());
            }
        }
        let both =
            checks.into_iter().zip(&resampled.checks).map(|(own, other)| combined(own, other));
        let verdict = Verdict {
            price: resampled.price,
            checks: both.chain(others).collect(),
            shortfall: recorded.shortfall.max(resampled.shortfall),
            service_shortfall: recorded.service_shortfall.max(resampled.service_shortfall),
            meets: recorded.meets && resampled.meets,
            is_lost: recorded.is_lost || resampled.is_lost,
            resamples_met: resampled.resamples_met,
        };
        (summary, verdict)
    }

    /// `checks` are those of [`Goal::judge`].
    fn verdict(&self, contender: &Contender, summary: &Summary, mut checks: Vec<Check>) -> Verdict {
        checks.extend(self.outgrows_memory(contender));
        let workers = summary.series("workers_mean");
        let workers = workers.iter().flatten().sum::<f64>() / workers.len() as f64;
        let cost = self.cost.at_worst(summary).value.unwrap_or(f64::INFINITY);
        let (mut on_service, mut on_resources, mut is_lost) = (0.0, 0.0, false);
        let lost = summary.counts().lost_share();
        for (target, check) in self.goal.all().zip(&checks) {
            let beyond = match check.value {
                // Too many are lost. The search is led to where fewer are.
                None if self.goal.counts_losses_as_slow && lost > 0.0 => {
                    0.01 + (100.0 * lost).ln_1p()
                        + shortfall(target, target.measure.of(summary).value)
                }
                value => shortfall(target, value),
            };
            *if is_on_resources(target) { &mut on_resources } else { &mut on_service } += beyond;
            // To pass, a whole block must lie well inside the limit, so half the interval is enough.
            let hope = check.best.zip(check.value).map(|(best, value)| best.midpoint(value));
            is_lost |= !hope.is_some_and(|hope| target.allows(hope));
        }
        for check in &checks[self.goal.all().count()..] {
            match check.metric.as_str() {
                Check::NOT_VALID => (on_service, is_lost) = (on_service + HOPELESS, true),
                _ if is_on_memory(check) => {
                    let excess = check.value.map_or(0.0, |bytes| (bytes / check.limit).ln());
                    (on_resources, is_lost) = (on_resources + HOPELESS + excess, true);
                }
                // A few replications may all show a growing backlog by chance.
                _ => on_service += 1.0,
            }
        }
        Verdict {
            price: (cost + 1e-9) * (1.0 + workers).powf(WORKERS_EXPONENT),
            shortfall: on_service + on_resources,
            service_shortfall: on_service,
            meets: checks.iter().all(|check| check.met),
            is_lost,
            resamples_met: None,
            checks,
        }
    }
}

/// The replications of one setting so far.
#[derive(Default)]
pub(super) struct Run {
    summary: Option<Summary>,
    resamples: Resamples,
    done: u32,
}

impl Run {
    /// Goes on to `upto` replications of `block`. A setting that passes a whole block of resamples
    /// is also held to the trace itself.
    pub fn extend(
        &mut self,
        judge: &Judge<'_>,
        contender: &Contender,
        block: u32,
        upto: u32,
    ) -> Verdict {
        let (_, verdict) = self.add(judge, contender, block, upto);
        match judge.resampled {
            Some(it) if verdict.meets && upto == it.replications => {
                judge.with_recorded(contender, verdict).1
            }
            _ => verdict,
        }
    }

    fn add(
        &mut self,
        judge: &Judge<'_>,
        contender: &Contender,
        block: u32,
        upto: u32,
    ) -> (&Summary, Verdict) {
        let contender = &judge.sampled().on_own_requests(contender);
        let trial = trial_of(judge.sampled(), contender, judge.calibration);
        let length = trial.scenario.replications;
        let replications = block * length + self.done..block * length + upto;
        let more = match judge.resampled {
            Some(_) => self.resamples.simulate(judge.goal, &trial, replications),
            None => simulate_range(&trial, replications, &|| ()),
        };
        self.done = upto;
        let summary = match self.summary.take() {
            Some(earlier) => earlier.followed_by(more),
            None => more,
        };
        let summary = self.summary.insert(summary);

        let mut checks = judge.goal.judge(&trial, summary);
        self.resamples.decide(judge.goal, &mut checks, upto, length);
        let verdict = judge.verdict(contender, summary, checks);
        (summary, Verdict { resamples_met: self.resamples.share_met(), ..verdict })
    }
}

/// Whether `target` limits what a pool takes, and not how it serves.
pub(super) fn is_on_resources(target: &Target) -> bool {
    ["memory", "workers", "idle", "cpu"].iter().any(|it| target.measure.name().starts_with(it))
}

/// Whether `check` is one against the machine's memory.
pub(super) fn is_on_memory(check: &Check) -> bool {
    check.implied && check.metric.starts_with("memory")
}

/// Whether `target` limits a share of the requests that is lost.
pub(super) fn is_on_loss(target: &Target) -> bool {
    ["lost", "rejected", "timed_out", "failed"].contains(&target.measure.name())
}

fn shortfall(target: &Target, value: Option<f64>) -> f64 {
    match value {
        None => HOPELESS,
        Some(value) if target.allows(value) => 0.0,
        Some(value) if target.limit == 0.0 => 0.01 + (100.0 * value).ln_1p(),
        Some(value) => (value / target.limit).ln().abs().min(HOPELESS),
    }
}
