//! Arrival processes: the times at which requests come.

use std::sync::Arc;

use rand::RngExt;

use super::modulated::{Markov, Modulated, OnOff, Profile};
use super::{Distribution, Request, Resampler};
use crate::input::Trace;
use crate::random::{Exponential, Rng};
use crate::time::{NEVER, Nanos, SECOND, seconds, whole};

/// When requests arrive. Rates are per second.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the fields are the scenario's keys of the same names")]
pub enum Arrivals {
    /// Independent arrivals.
    Poisson { rate: f64 },
    /// Even gaps, the first request at time 0.
    Constant { rate: f64 },
    /// Poisson at the rate of a state. States are visited in turn, with exponential stays.
    Mmpp { states: Vec<RateState> },
    /// All requests at time 0.
    AtOnce,
    /// Poisson at a rate that follows `steps`. Without `repeat`, the last rate holds.
    Profile { steps: Vec<RateStep>, repeat: bool },
    /// Independent sources, each Poisson at `rate` while on and silent while off.
    OnOff { sources: u32, rate: f64, on: Distribution, off: Distribution },
    /// Each request causes `branching` more on average, after exponential delays of mean `delay`.
    /// `rate` is the mean of all of them together.
    Hawkes { rate: f64, branching: f64, delay: Nanos },
    /// Independent gaps.
    Renewal { gap: Distribution },
    /// Each client thinks, sends a request, waits for its outcome and starts over.
    Closed { clients: u32, think: Distribution },
    /// Recorded times.
    Trace(Arc<Trace>),
    /// Another resample of a trace in each replication.
    Resampled(Arc<Resampler>),
}

/// One state of [`Arrivals::Mmpp`].
#[derive(Debug, Clone, Copy)]
pub struct RateState {
    /// Arrivals a second.
    pub rate: f64,
    /// The mean length of a visit. Positive.
    pub stay: Nanos,
}

/// One step of [`Arrivals::Profile`], over which the rate changes linearly.
#[derive(Debug, Clone, Copy)]
pub struct RateStep {
    /// Arrivals a second at its start.
    pub from: f64,
    /// Arrivals a second at its end.
    pub to: f64,
    /// Positive.
    pub length: Nanos,
}

impl Arrivals {
    pub(super) fn is_random(&self) -> bool {
        match self {
            Self::Constant { .. } | Self::AtOnce | Self::Trace(_) => false,
            Self::Renewal { gap: drawn } | Self::Closed { think: drawn, .. } => drawn.is_random(),
            _ => true,
        }
    }

    pub(super) fn steady_rate(&self) -> Option<f64> {
        match self {
            Self::Poisson { rate } | Self::Constant { rate } | Self::Hawkes { rate, .. } => {
                Some(*rate)
            }
            Self::Mmpp { states } => {
                let cycle: f64 = states.iter().map(|state| state.stay as f64).sum();
                Some(states.iter().map(|state| state.rate * state.stay as f64 / cycle).sum())
            }
            Self::Profile { steps, repeat: true } => Some(RateStep::mean_rate(steps, true, None)),
            Self::OnOff { sources, rate, on, off } => {
                Some(f64::from(*sources) * rate * on.mean() / (on.mean() + off.mean()))
            }
            Self::Renewal { gap } => Some(SECOND as f64 / gap.mean()),
            Self::Profile { .. }
            | Self::AtOnce
            | Self::Closed { .. }
            | Self::Trace(_)
            | Self::Resampled(_) => None,
        }
    }

    /// How often, in a second, the rate changes. Each change costs about as much as a request.
    pub fn changes_per_second(&self) -> f64 {
        let (changes, cycle) = match self {
            Self::Mmpp { states } => (states.len(), states.iter().map(|s| s.stay as f64).sum()),
            Self::Profile { steps, repeat: true } => {
                (steps.len(), steps.iter().map(|step| step.length as f64).sum())
            }
            Self::OnOff { sources, on, off, .. } => (2 * *sources as usize, on.mean() + off.mean()),
            _ => return 0.0,
        };
        changes as f64 * SECOND as f64 / cycle
    }

    /// The process for one replication. What it yields from `end` on is thrown away.
    pub(super) fn process(&self, end: Nanos, rng: &mut Rng) -> Box<dyn Process + '_> {
        let gap_at = |rate: &f64| SECOND as f64 / rate;
        match self {
            Self::Poisson { rate } => {
                Box::new(Renewal { gap: Distribution::exponential(gap_at(rate)), last: 0 })
            }
            Self::Renewal { gap } => Box::new(Renewal { gap: gap.clone(), last: 0 }),
            Self::Constant { rate } => {
                let gap = gap_at(rate);
                Box::new(Listed((0u32..).map(move |index| whole(f64::from(index) * gap))))
            }
            // The core stamps a closed-loop request when its client sends it.
            Self::AtOnce | Self::Closed { .. } => Box::new(Listed(std::iter::repeat(0))),
            Self::Trace(trace) => Box::new(Listed(trace.arrivals.iter().copied())),
            Self::Resampled(resampler) => Box::new(Listed(resampler.draw(rng).into_arrivals())),
            Self::Mmpp { states } => Box::new(Modulated::new(Markov::new(states), end)),
            Self::Profile { steps, repeat } => {
                Box::new(Modulated::new(Profile::new(steps, *repeat), end))
            }
            Self::OnOff { sources, rate, on, off } => {
                Box::new(Modulated::new(OnOff::new(*sources, *rate, [off, on], rng), end))
            }
            Self::Hawkes { rate, branching, delay } => Box::new(Hawkes {
                background_gap: gap_at(rate) / (1.0 - branching),
                branching: *branching,
                delay: *delay as f64,
                pending: branching * rate * seconds(*delay),
                last: 0,
            }),
        }
    }
}

impl RateStep {
    /// The mean rate of a profile up to `end`, or over one pass.
    pub(super) fn mean_rate(steps: &[Self], repeat: bool, end: Option<Nanos>) -> f64 {
        let pass: f64 = steps.iter().map(|step| step.length as f64).sum();
        let end = end.map_or(pass, |end| end as f64);
        let area_until = |mut left: f64| {
            let mut area = 0.0;
            for step in steps {
                let part = left.min(step.length as f64);
                let rise = (step.to - step.from) * part / step.length as f64;
                area += part * (step.from + rise / 2.0);
                left -= part;
            }
            area + left * steps.last().map_or(0.0, |last| last.to)
        };
        let passes = if repeat { (end / pass).floor() } else { 0.0 };
        (passes * area_until(pass) + area_until(end - passes * pass)) / end
    }
}

/// Arrival times in order. One that has no more yields [`NEVER`].
pub(super) trait Process: Send {
    fn next(&mut self, rng: &mut Rng) -> Nanos;

    fn fill(&mut self, rng: &mut Rng, block: &mut [Request]) {
        for request in block {
            request.arrival = self.next(rng);
        }
    }
}

/// Repeats each time of another process for a drawn number of requests.
pub(super) struct Batches<'a> {
    process: Box<dyn Process + 'a>,
    size: &'a Distribution,
    time: Nanos,
    left: u64,
}

impl<'a> Batches<'a> {
    pub(super) fn new(process: Box<dyn Process + 'a>, size: &'a Distribution) -> Self {
        Self { process, size, time: 0, left: 0 }
    }
}

impl Process for Batches<'_> {
    fn next(&mut self, rng: &mut Rng) -> Nanos {
        while self.left == 0 {
            self.time = self.process.next(rng);
            // Rounding up with the chance of the fraction keeps the mean.
            self.left = (self.size.sample(rng) + rng.random::<f64>()) as u64;
        }
        self.left -= 1;
        self.time
    }
}

struct Listed<I>(I);

impl<I: Iterator<Item = Nanos> + Send> Process for Listed<I> {
    fn next(&mut self, _: &mut Rng) -> Nanos {
        self.0.next().unwrap_or(NEVER)
    }
}

struct Renewal {
    gap: Distribution,
    last: Nanos,
}

impl Process for Renewal {
    fn next(&mut self, rng: &mut Rng) -> Nanos {
        let mut one = [Request::default()];
        self.fill(rng, &mut one);
        one[0].arrival
    }

    fn fill(&mut self, rng: &mut Rng, block: &mut [Request]) {
        let mut last = self.last;
        self.gap.sample_each(rng, block, |request, gap| {
            last = last.saturating_add(whole(gap));
            request.arrival = last;
        });
        self.last = last;
    }
}

/// Sampled exactly, as the earlier of the next background request and the next one caused by an
/// earlier request (Dassios and Zhao, 2013).
struct Hawkes {
    background_gap: f64,
    branching: f64,
    delay: f64,
    /// The expected number of requests still to be caused directly by past ones. It starts at its
    /// long-run mean, so the mean rate holds from time 0.
    pending: f64,
    last: Nanos,
}

impl Process for Hawkes {
    fn next(&mut self, rng: &mut Rng) -> Nanos {
        let mut gap = self.background_gap * Exponential::default().draw(rng);
        let mass = Exponential::default().draw(rng);
        if mass < self.pending {
            gap = gap.min(-self.delay * (-mass / self.pending).ln_1p());
        }
        self.pending = self.pending * (-gap / self.delay).exp() + self.branching;
        self.last = self.last.saturating_add(whole(gap));
        self.last
    }
}
