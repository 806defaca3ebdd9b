//! The search of one strategy's settings.
//!
//! It doubles the size of a few shapes of pool until more stops helping. Then it walks along the
//! edge of what meets the targets, from both sides and in ever smaller steps; with one key to tune,
//! it bisects. All settings get the
//! same requests, and one gets more replications only while it may still win.

use std::collections::{BTreeMap, BTreeSet};

use poolsim_model::limits;
use poolsim_model::scenario::Contender;
use poolsim_model::time::SECOND;
use poolsim_model::tuning::{Point, Space};
use rayon::prelude::*;

use super::judge::{Judge, Run, SEARCH_BLOCK, Verdict};
use super::work_alone::is_hopeless;

/// The most settings of one strategy that are simulated before the steps become the smallest.
const MOST_CANDIDATES: u32 = 4_000;
/// The doubling ends after this many sizes that bring nothing.
const IDLE_DOUBLINGS: u32 = 3;
/// From each side of the edge, the walk goes on from this many settings.
const BREADTH: usize = 3;
/// A setting that is dearer than the best by this part in the first round is dropped.
const NOISE: f64 = 0.005;
/// A setting must save this part to replace the best, unless only one key is tuned.
const WORTH_SAVING: f64 = 0.001;
/// The part that may be paid for keeping a setting as it is, or for room under a ceiling.
const WORTH_PAYING: f64 = 0.002;
/// The same for a ceiling on a trace, since another day may have a larger burst than any resample.
const WORTH_PAYING_FOR_ROOM: f64 = 0.02;
/// Settings are simulated this many at a time, which bounds the memory of their histograms.
const AT_ONCE: usize = 64;

pub(super) struct Search<'a> {
    judge: Judge<'a>,
    space: &'a Space<'a>,
    /// Whether there is one setting, and more of it costs more.
    bisects: bool,
    rounds: Vec<u32>,
    /// `None` for a setting that is not valid or is ruled out on paper.
    probes: BTreeMap<Point, Option<Probe>>,
    /// The cheapest so far that meets the goal on every block.
    best: Option<Point>,
    /// Each that has been the best, in turn.
    winners: Vec<Point>,
    /// The blocks beside the search's own that a winner must pass.
    required: Vec<u32>,
    /// The largest size that was started from.
    size: u32,
}

struct Probe {
    /// The shape that it descends from.
    family: usize,
    /// One for each round that it was in.
    verdicts: Vec<Verdict>,
    /// Whether it has missed on a whole block.
    is_refuted: bool,
}

impl<'a> Search<'a> {
    pub fn new(judge: Judge<'a>, space: &'a Space<'a>) -> Self {
        let (probes, best, winners, required, size) = Default::default();
        let bisects = space.is_size_alone() && judge.cost.name() != "makespan";
        Self {
            judge,
            space,
            bisects,
            rounds: judge.rounds(),
            probes,
            best,
            winners,
            required,
            size,
        }
    }

    /// The cheapest setting found that meets the goal. `None` once tuning is interrupted.
    pub fn winner(&mut self) -> Option<Contender> {
        let is_first = self.probes.is_empty();
        if is_first {
            self.double();
        }
        if self.judge.is_interrupted()
            || self.best.is_none() && is_hopeless(self.judge, self.space.strategy())
        {
            return None;
        }
        if let Some(least) = self.bisect() {
            return self.space.contender(&least);
        }
        self.revisit();
        let mut part = if is_first { 0.5 } else { 0.125 };
        loop {
            self.walk(part);
            let largest = self.leads(part).into_iter().flatten().max().unwrap_or(0);
            let is_fine = !self.bisects && part < 0.01;
            if is_fine || f64::from(largest) * part < 2.0 {
                break;
            }
            part /= 2.0;
        }
        let tidy = self.tidied(self.best.clone().filter(|_| !self.judge.is_interrupted())?);
        self.space.contender(&tidy)
    }

    /// The settings that have passed a whole block of the search, the latest first.
    pub fn winners(&self) -> impl Iterator<Item = Contender> {
        self.winners.iter().rev().filter_map(|point| self.space.contender(point))
    }

    /// What the latest winner is ranked by.
    pub fn price(&self) -> f64 {
        let latest = self.winners.last().and_then(|point| self.probe(point));
        latest.map_or(f64::INFINITY, |probe| probe.latest().price)
    }

    /// How near the nearest setting came to the goal.
    pub fn least_shortfall(&self) -> f64 {
        self.simulated().map(|(_, it)| it.latest().shortfall).fold(f64::INFINITY, f64::min)
    }

    /// Has every later winner pass `block` too.
    pub fn require(&mut self, block: u32) {
        self.required.push(block);
        self.best = None;
    }

    /// The simulated settings with their latest verdicts, from the least by `key` up.
    pub fn ranked(&self, key: impl Fn(&Verdict) -> (f64, f64)) -> Vec<(&Point, &Verdict)> {
        let mut all = Vec::from_iter(self.simulated().map(|(point, it)| (point, it.latest())));
        all.sort_by(|(_, a), (_, b)| {
            let (a, b) = (key(a), key(b));
            a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))
        });
        all
    }

    pub fn largest_size(&self) -> u32 {
        self.size
    }

    pub fn candidates(&self) -> u32 {
        self.simulated().count() as u32
    }

    fn simulated(&self) -> impl Iterator<Item = (&Point, &Probe)> {
        self.probes.iter().filter_map(|(point, probe)| Some((point, probe.as_ref()?)))
    }

    fn probe(&self, point: &Point) -> Option<&Probe> {
        self.probes.get(point)?.as_ref()
    }

    fn double(&mut self) {
        let workload = &self.judge.scenario.workload;
        let (requests, span) = workload.expected_size();
        let in_service = requests * workload.mean_work() / SECOND as f64 / span;
        let needed = if in_service.is_finite() { in_service } else { 0.0 };
        let (mut idle, mut nearest) = (0, f64::INFINITY);
        while idle < IDLE_DOUBLINGS && self.size < limits::WORKERS {
            self.size = (2 * self.size).max(1);
            let before = self.best.clone();
            self.try_all(self.space.starts(self.size).into_iter().zip(0..).collect());
            let now = Some(self.least_shortfall()).filter(|it| it.is_finite());
            let helped = now.is_none_or(|now| now < nearest - 0.002) || self.best != before;
            idle = if helped || f64::from(self.size) < needed { 0 } else { idle + 1 };
            nearest = now.unwrap_or(nearest);
        }
        let family = self.space.starts(1).len();
        self.try_all(self.space.current().map(|point| (point, family)).into_iter().collect());
    }

    /// Where one key is tuned, more of it costs more. So this finds the least value that meets the
    /// goal, if any that was tried may.
    fn bisect(&mut self) -> Option<Point> {
        while self.bisects && !self.judge.is_interrupted() {
            let least = self.simulated().find(|(_, probe)| probe.may_meet())?.0.clone();
            let [above] = least[..] else { return None };
            let below = self.probes.range(..least.clone()).next_back().map_or(above, |it| it.0[0]);
            if above - below > 1 {
                self.try_all(vec![(vec![below.midpoint(above)], 0)]);
            } else if self.best.as_ref() == Some(&least) {
                return Some(least);
            } else {
                // With nothing to beat it gets every round, which makes it the best or refutes it.
                self.best = None;
                self.probes.remove(&least);
                self.try_all(vec![(least, 0)]);
            }
        }
        None
    }

    /// Without a best, gives another chance to the settings that were dropped only for their price.
    fn revisit(&mut self) {
        let open = self.simulated().filter(|(_, probe)| probe.may_meet());
        let mut open =
            Vec::from_iter(open.map(|(point, it)| (it.price(), point.clone(), it.family)));
        open.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, point, family) in open.into_iter().take(AT_ONCE) {
            if self.best.is_none() {
                self.probes.remove(&point);
                self.try_all(vec![(point, family)]);
            }
        }
    }

    /// Tries the neighbours of the leading settings until those stay the same.
    fn walk(&mut self, part: f64) {
        let mut visited = BTreeSet::new();
        while self.candidates() < MOST_CANDIDATES {
            let Some(lead) = self.leads(part).into_iter().find(|it| !visited.contains(it)) else {
                break;
            };
            let family = self.probe(&lead).map_or(0, |probe| probe.family);
            let neighbours = self.space.neighbours(&lead, part);
            self.try_all(neighbours.into_iter().map(|point| (point, family)).collect());
            visited.insert(lead);
        }
    }

    /// The best; the cheapest that may meet the goal, of all and of each family that is within
    /// reach of steps of this `part`; and the nearest misses among those cheaper than the best.
    fn leads(&self, part: f64) -> Vec<Point> {
        let best = self.best.as_ref().and_then(|best| self.probe(best));
        let price = best.map_or(f64::INFINITY, Probe::price);
        let (mut inside, mut outside): (Vec<_>, Vec<_>) =
            self.simulated().partition(|(_, probe)| probe.may_meet());
        inside.sort_by(|a, b| a.1.price().total_cmp(&b.1.price()));
        outside.retain(|(_, probe)| probe.price() < price * (1.0 - WORTH_SAVING - part / 10.0));
        // Among near misses, a saving is worth a little distance. Far from a goal, only gains count.
        let distance = |it: &Probe| it.latest().shortfall + 0.01 * it.price().ln();
        outside.sort_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
        // Settings that differ only in a limit that is never reached have the very same figures.
        for side in [&mut inside, &mut outside] {
            side.dedup_by(|a, b| a.1.price() == b.1.price());
        }
        let mut families = BTreeSet::new();
        let heads = inside.iter().filter(|(_, it)| {
            families.insert(it.family) && it.price() < price * (1.02 + 2.0 * part)
        });
        let leads = inside.iter().take(BREADTH).chain(heads).chain(outside.iter().take(BREADTH));
        self.best.iter().chain(leads.map(|(point, _)| *point)).cloned().collect()
    }

    /// Gives each new setting the first round, then the cheapest of them the others.
    fn try_all(&mut self, mut points: Vec<(Point, usize)>) {
        points.retain(|(point, _)| {
            !self.probes.contains_key(point) && self.probes.insert(point.clone(), None).is_none()
        });
        for some in points.chunks(AT_ONCE) {
            let begin = |(point, family): &(Point, usize)| {
                let contender = self.space.contender(point)?;
                (!self.judge.is_interrupted() && !self.judge.rules_out(&contender)).then_some(())?;
                let mut run = Run::default();
                let verdict = run.extend(&self.judge, &contender, SEARCH_BLOCK, self.rounds[0]);
                (self.judge.on_candidate)();
                let probe = Probe { family: *family, verdicts: vec![verdict], is_refuted: false };
                Some((point.clone(), contender, run, probe))
            };
            let mut begun: Vec<_> = some.par_iter().filter_map(begin).collect();
            begun.sort_by(|a, b| a.3.price().total_cmp(&b.3.price()));
            for (point, contender, run, mut probe) in begun {
                if self.race(&contender, run, &mut probe) {
                    self.best = Some(point.clone());
                    self.winners.push(point.clone());
                }
                self.probes.insert(point, Some(probe));
            }
        }
    }

    /// Adds rounds while the setting may beat the best. Returns whether it does.
    fn race(&self, contender: &Contender, mut run: Run, probe: &mut Probe) -> bool {
        let best = self.best.as_ref().and_then(|best| self.probe(best));
        let saving = if self.space.is_size_alone() { 0.0 } else { WORTH_SAVING };
        for round in 0..self.rounds.len() {
            if round > 0 {
                let upto = self.rounds[round];
                probe.verdicts.push(run.extend(&self.judge, contender, SEARCH_BLOCK, upto));
            }
            let is_noisy = round == 0 && self.rounds.len() > 1;
            let bar = if is_noisy { 1.0 + NOISE } else { 1.0 - saving };
            let Verdict { price, is_lost, .. } = *probe.latest();
            // After an interruption, only a first winner is worth the wait.
            let is_stopped = self.judge.is_interrupted() && !self.winners.is_empty();
            if is_lost
                || is_stopped
                || best.is_some_and(|best| price >= bar * best.verdicts[round].price)
            {
                return false;
            }
        }
        probe.is_refuted = !(probe.latest().meets && self.passes_required(contender));
        !probe.is_refuted
    }

    fn passes_required(&self, contender: &Contender) -> bool {
        self.required.iter().all(|&block| self.judge.passes(contender, block))
    }

    /// `best`, with each setting at a value that is preferred, where that costs next to nothing.
    fn tidied(&self, mut best: Point) -> Point {
        let Some(found) = self.probe(&best).filter(|_| !self.bisects) else {
            return best;
        };
        let will_do = |point: &Point, worth_paying: f64| {
            let Some(contender) = self.space.contender(point) else { return false };
            let mut run = Run::default();
            let keeps_up = |(&upto, found): (&u32, &Verdict)| {
                let verdict = run.extend(&self.judge, &contender, SEARCH_BLOCK, upto);
                let is_last = upto == self.judge.sampled().replications;
                verdict.price <= found.price * (1.0 + worth_paying)
                    && if is_last { verdict.meets } else { !verdict.is_lost }
            };
            !self.judge.is_interrupted()
                && !self.judge.rules_out(&contender)
                && self.rounds.iter().zip(&found.verdicts).all(keeps_up)
                && self.passes_required(&contender)
        };
        for at in (0..best.len()).rev() {
            let preferred = self.space.preferred(&best, at);
            let is_room = self.judge.resampled.is_some() && self.space.is_ceiling(at);
            let worth_paying = if is_room { WORTH_PAYING_FOR_ROOM } else { WORTH_PAYING };
            best = preferred
                .into_iter()
                .find(|it| *it == best || will_do(it, worth_paying))
                .unwrap_or(best);
        }
        best
    }
}

impl Probe {
    /// In the first round, which all settings have.
    fn price(&self) -> f64 {
        self.verdicts[0].price
    }

    fn latest(&self) -> &Verdict {
        &self.verdicts[self.verdicts.len() - 1]
    }

    fn may_meet(&self) -> bool {
        !self.is_refuted && self.latest().shortfall == 0.0
    }
}
