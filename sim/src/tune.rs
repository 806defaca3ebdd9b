//! The cheapest settings of each strategy that meet some targets. `docs/tuning.md` describes the
//! method.

mod goal;
mod headroom;
mod judge;
mod keys;
mod nearest;
mod obstacle;
mod recommend;
mod resamples;
mod search;
mod work_alone;

pub use goal::Goal;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use poolsim_model::calibration::Calibration;
use poolsim_model::layout::Layout;
use poolsim_model::results::{Recommendation, Tuning};
use poolsim_model::scenario::Contender;
use poolsim_model::tuning::Space;
use poolsim_model::{InputError, Measure, Results, Scenario};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use self::judge::Judge;
use self::keys::{Group, Groups, Reload, Variant};
use self::recommend::{Found, current, find, recommendation};
use self::resamples::LEAST_RESAMPLES;
use crate::experiment::{Options, simulate_settled, trial_of};
use crate::{precision, with_warmup};

/// A setting that may win is judged on about this many requests,
const REQUESTS: f64 = 1e6;
/// or this many where each strategy has one setting to tune, so that few are tried,
const REQUESTS_FOR_ONE_SETTING: f64 = 5e6;
/// or this many in a layout, where each takes far longer to simulate,
const REQUESTS_IN_A_LAYOUT: f64 = 2e5;
/// within these numbers of replications, unless the scenario asks for more.
const REPLICATIONS: (u32, u32) = (10, 400);
/// The most winners of one strategy that are put to fresh seeds.
const CONFIRMATIONS: u32 = 10;

/// What [`tune`] can do beyond its scenario and goal.
#[derive(Default, Clone, Copy)]
pub struct TuneOptions<'a> {
    /// Measured costs, for those that the scenario does not state.
    pub calibration: Option<&'a Calibration>,
    /// Keys to leave as they are, as for `--keep`.
    pub keep: &'a [String],
    /// Keys to search among given values only, each a `KEY=VALUES` as for `--vary`. With them comes
    /// a function that reads the scenario again, with some `KEY=VALUE`s set last.
    pub vary: Option<(&'a [String], Reload<'a>)>,
    /// Once this is set, the search ends with the best settings so far.
    pub interrupted: Option<&'a AtomicBool>,
    /// Called after each setting that is tried, and as each strategy is done.
    pub on_progress: Option<&'a (dyn Fn(TuneProgress) + Sync)>,
}

/// Where tuning has got to.
#[derive(Debug, Clone, Copy)]
pub struct TuneProgress {
    /// The strategies that have their answer.
    pub strategies_done: u64,
    /// The settings tried so far, over all strategies.
    pub candidates: u64,
}

/// Tunes every strategy, on rayon's current pool. The results do not depend on its size. Their rows
/// have the tuned settings, and [`Results::tuning`] has the recommendations.
///
/// ```
/// let scenario = poolsim_model::Scenario::parse(r#"
///     requests = 100
///     arrivals = { kind = "constant", rate = 100 }
///     work = { io = "45ms" }
///     strategy = [{ kind = "fixed", size = 20 }]
/// "#)?;
/// let goal = poolsim_sim::Goal::new(&["p99<=50ms"], None)?;
/// let results = poolsim_sim::tune(&scenario, &goal, Default::default())?;
/// assert_eq!(results.results[0].settings["size"], 5);
/// # Ok::<(), poolsim_model::InputError>(())
/// ```
pub fn tune(
    scenario: &Scenario,
    goal: &Goal,
    options: TuneOptions<'_>,
) -> Result<Results, InputError> {
    let TuneOptions { calibration, keep, vary, interrupted, on_progress } = options;
    let groups = Groups::new(scenario, keep, vary)?;
    let first = groups.get(0)?;
    // A varied key may be what gives workers their memory.
    let cost = goal.cost_in(&first.scenario)?;
    let (done, tried) = (AtomicU64::new(0), AtomicU64::new(0));
    let count = |counter: &AtomicU64| {
        counter.fetch_add(1, Ordering::Relaxed);
        let [strategies_done, candidates] = [&done, &tried].map(|it| it.load(Ordering::Relaxed));
        on_progress.inspect(|show| show(TuneProgress { strategies_done, candidates }));
    };
    let base = Prepared::of(scenario.clone(), None, (goal, &cost), calibration);
    let judge = Judge {
        scenario: &base.scenario,
        resampled: base.resampled.as_ref(),
        calibration,
        goal,
        cost: &cost,
        interrupted: interrupted.unwrap_or(&NEVER_INTERRUPTED),
        on_candidate: &|| count(&tried),
    };
    let currents: Vec<_> = scenario.contenders.par_iter().map(|it| current(judge, it)).collect();

    let search = |Group { scenario, variants }: Group| {
        let prepared = match groups.grid() {
            Some(_) => Prepared::of(scenario, Some(&variants), (goal, &cost), calibration),
            None => base.clone(),
        };
        let one =
            |(variants, current): (&Vec<_>, _)| find(prepared.judge(judge), variants, current);
        let found = variants.par_iter().zip(&currents).map(one).collect();
        Searched { prepared, variants, found }
    };
    let mut chosen = search(first);
    for at in (1..groups.count()).take_while(|_| !judge.is_interrupted()) {
        let next = search(groups.get(at)?);
        if next.rank() < chosen.rank() {
            chosen = next;
        }
    }
    let Searched { prepared, variants, found } = chosen;
    let answer = |(index, current): (usize, _)| {
        let (found, original) = (&found[index], &scenario.contenders[index]);
        let variant = &variants[index][found.variant];
        let answer =
            recommendation(prepared.judge(judge), found, variant, (scenario, original, current));
        count(&done);
        answer
    };
    let strategies: Vec<_> = currents.into_par_iter().enumerate().map(answer).collect();
    let interrupted = judge.is_interrupted();

    let Prepared { mut scenario, resampled } = prepared;
    adopt(&mut scenario, found.into_iter().map(|it| it.contender).collect());
    let mut results = simulate_settled(&scenario, Options { calibration, ..Options::default() });
    let meeting = strategies.iter().filter(|it| it.outcome().meets);
    let cost_of = |it: &Recommendation| it.outcome().cost.unwrap_or(f64::INFINITY);
    let is_changed = |it: &Recommendation| it.outcome().settings != it.current.settings;
    let best = meeting
        .min_by(|a, b| cost_of(a).total_cmp(&cost_of(b)).then(is_changed(a).cmp(&is_changed(b))));
    for (row, it) in results.results.iter_mut().zip(&strategies) {
        row.warnings.extend((!it.outcome().meets).then(|| Tuning::MISSED.to_owned()));
    }
    results.tuning = Some(Tuning {
        targets: goal.targets.iter().map(ToString::to_string).collect(),
        cost: cost.metric().to_owned(),
        best: best.map(|it| it.strategy.clone()),
        keep: keep.to_vec(),
        vary: groups.grid().cloned(),
        resamples: resampled.map(|it| it.replications),
        batch: scenario.workload.is_batch(),
        interrupted,
        strategies,
    });
    Ok(results)
}

static NEVER_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// A scenario with its warm-up and its replications settled.
#[derive(Clone)]
struct Prepared {
    scenario: Scenario,
    resampled: Option<Scenario>,
}

impl Prepared {
    /// `variants` are those of `--vary`, which stand in for the scenario's strategies.
    fn of(
        scenario: Scenario,
        variants: Option<&[Vec<Variant>]>,
        (goal, cost): (&Goal, &Measure),
        calibration: Option<&Calibration>,
    ) -> Self {
        let mut scenario = with_warmup(&scenario, calibration).into_owned();
        let count = |scenario: &Scenario| match variants {
            None => replications(scenario, calibration),
            Some(_) => replications_within(scenario, REQUESTS, calibration),
        };
        if let Some(variants) = variants {
            scenario.contenders =
                variants.iter().flatten().map(|it| it.contender.clone()).collect();
        }
        let is_makespan = |measure: &Measure| measure.name() == "makespan";
        // A makespan is that of one job, and a resample would be another job.
        let mut resampled = scenario
            .resampled()
            .filter(|_| !goal.all().any(|it| is_makespan(&it.measure)) && !is_makespan(cost));
        if let Some(resampled) = &mut resampled {
            resampled.precision = None;
            resampled.replications = count(resampled).max(LEAST_RESAMPLES);
        }
        (scenario.replications, scenario.precision) = (count(&scenario), None);
        Self { scenario, resampled }
    }

    /// `like`, on this scenario.
    fn judge<'a>(&'a self, like: Judge<'a>) -> Judge<'a> {
        Judge { scenario: &self.scenario, resampled: self.resampled.as_ref(), ..like }
    }
}

/// What was found for each strategy, under one value for each varied key that they share.
struct Searched {
    prepared: Prepared,
    variants: Vec<Vec<Variant>>,
    found: Vec<Found>,
}

impl Searched {
    /// The least cost that meets the goal, and then the least shortfall.
    fn rank(&self) -> (f64, f64) {
        let meeting = self.found.iter().flat_map(|it| &it.standing).filter(|it| it.meets);
        let cost = meeting.filter_map(|it| it.cost).fold(f64::INFINITY, f64::min);
        (cost, self.found.iter().map(|it| it.shortfall).fold(f64::INFINITY, f64::min))
    }
}

/// The replications on which a setting is judged.
fn replications(scenario: &Scenario, calibration: Option<&Calibration>) -> u32 {
    replications_within(scenario, f64::INFINITY, calibration)
}

/// [`replications`], aiming at no more than `most` requests.
fn replications_within(scenario: &Scenario, most: f64, calibration: Option<&Calibration>) -> u32 {
    if !scenario.is_random() {
        return 1;
    }
    let affordable = |it: &Contender| match (&it.layout, Space::of(scenario, it, &[])) {
        (Layout::Pool, Ok(space)) if space.is_size_alone() => REQUESTS_FOR_ONE_SETTING,
        (Layout::Pool, _) => REQUESTS,
        _ => REQUESTS_IN_A_LAYOUT,
    };
    let requests = scenario.contenders.iter().map(affordable).reduce(f64::min).unwrap_or(REQUESTS);
    let usual = (requests.min(most) / scenario.workload.expected_size().0) as u32;
    let precise = scenario.precision.as_ref().and_then(|wanted| {
        let trials = scenario.contenders.iter().map(|it| trial_of(scenario, it, calibration));
        precision::simulate(&Vec::from_iter(trials), wanted, &|| ())
    });
    let asked = precise.map_or(scenario.replications, |precise| precise.replications);
    usual.clamp(REPLICATIONS.0, REPLICATIONS.1).max(asked)
}

/// Gives the scenario the tuned strategies, in its keys too. There, the pool that served a log stays
/// as it was, since the requests' work depends on it.
fn adopt(scenario: &mut Scenario, tuned: Vec<Contender>) {
    scenario.resolved["replications"] = json!(scenario.replications);
    let table = |contender: &Contender| {
        let mut table = Map::from_iter([("name".to_owned(), json!(contender.name))]);
        table.extend(contender.settings.clone().into_iter().filter(|(_, it)| it != "pipeline"));
        Value::Object(table)
    };
    let served = scenario.as_recorded.as_ref().map(|recorded| &recorded.contenders[0]);
    let others = tuned.iter().filter(|it| served.is_none_or(|pool| pool.name != it.name));
    scenario.resolved["strategy"] = served.into_iter().chain(others).map(table).collect();
    scenario.contenders = tuned;
}
