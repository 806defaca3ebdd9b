//! The tuner against every valid setting of a small space.

use poolsim_model::Scenario;
use poolsim_model::results::Row;
use poolsim_model::scenario::Contender;
use poolsim_model::strategy::{Policy, SpareRules, Watermark};
use poolsim_model::time::seconds;
use poolsim_model::workload::Requests;
use poolsim_model::{Measure, Trial};
use poolsim_sim::{Goal, simulate_trial, tune};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rayon::prelude::*;

use crate::support::*;

const WATERMARK: &str = "kind = 'watermark', low = 2, high = 6, batch = 2";
const PHP_FPM: &str = "kind = 'php-fpm', pm = 'dynamic', max_children = 10, \
                       min_spare_servers = 2, max_spare_servers = 4";

/// A bursty scenario drawn from `seed`, and a limit for its p99 in seconds. A `recorded` one
/// replays one draw of the requests, so nothing in it is random.
fn draw(seed: u64, strategy: &str, is_recorded: bool) -> (Scenario, f64) {
    let config = Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() };
    let ranges = (40..300u32, 0.3..2.0, 4.0..9.0, 3..12u32, 1..5u32, 0..400u32, 0.2..1.0, 1.1..2.5);
    let (work, calm, burst, calm_stay, burst_stay, startup, cv, slack): (
        _,
        f64,
        f64,
        _,
        _,
        _,
        f64,
        f64,
    ) = ranges.new_tree(&mut TestRunner::new(config)).unwrap().current();
    let [calm, burst] = [calm, burst].map(|busy| 1000.0 * busy / f64::from(work));
    let common = format!(
        "duration = '{}s'; workers.startup_time = '{startup}ms'; workers.memory = '30MiB'",
        work / 2 + 20
    );
    let random = format!(
        "{common}; work.io = {{ dist = 'lognormal', mean = '{work}ms', cv = {cv} }};
         arrivals = {{ kind = 'mmpp', states = [{{ rate = {calm}, stay = '{calm_stay}s' }}, \
         {{ rate = {burst}, stay = '{burst_stay}s' }}] }}; seed = {seed}"
    );
    let scenario = scenario(strategy, &random);
    let requests = Vec::from_iter(Requests::new(&scenario.workload, 0));
    let mut times = Vec::from_iter(requests.iter().map(|request| request.io));
    times.sort_unstable();
    let limit = (1e3 * slack * seconds(times[times.len() * 99 / 100])).round() / 1e3;
    if !is_recorded {
        return (scenario, limit);
    }
    let rows = requests.iter().map(|it| format!("{},{}\n", seconds(it.arrival), seconds(it.io)));
    let csv = "arrival_s,io_s\n".to_owned() + &rows.collect::<String>();
    let tick = if strategy == PHP_FPM { "strategy.s.first_tick = '0.5s'" } else { "" };
    let settings = format!("{common}; arrivals = {{ kind = 'trace', file = 'trace.csv' }}; {tick}");
    (scenario_with_trace(&csv, strategy, &settings), limit)
}

/// Every valid policy of the scenario's kind in which no setting is above `most`.
fn policies(scenario: &Scenario, most: u32) -> Vec<Policy> {
    let mut all = Vec::new();
    for (a, b, c, max) in (0..(most + 1).pow(4)).map(|code| {
        let digit = |place| code / (most + 1).pow(place) % (most + 1);
        (digit(0), digit(1), digit(2), digit(3))
    }) {
        match scenario.contenders[0].policy {
            // A `max` of 0 stands for none. No more than `max` are ever idle.
            Policy::Watermark(_) if b >= 1 && a + b <= c && (max == 0 || c <= max) => {
                let max = Some(max).filter(|&max| max > 0);
                all.push(Policy::Watermark(Watermark { low: a, batch: b, high: c, max }));
            }
            Policy::FpmDynamic(rules) if 1 <= a && a <= b && b <= c && c <= max => {
                let (min_spare, start, max_spare) = (a, b, c);
                all.push(Policy::FpmDynamic(SpareRules {
                    start,
                    min_spare,
                    max_spare,
                    max,
                    ..rules
                }));
            }
            _ => {}
        }
    }
    all
}

/// The least mean memory of the policies whose p99 is within `limit` by the upper end of its
/// interval, on the replications of the tuner's `row`.
fn cheapest(
    scenario: &Scenario,
    policies: Vec<Policy>,
    limit: f64,
    (row, tuned): (&Row, Policy),
) -> Option<(f64, Policy)> {
    let figures = |policy: &Policy, replications: u32| {
        let contender = Contender { policy: policy.clone(), ..scenario.contenders[0].clone() };
        let trial = Trial::new(scenario, &contender, row.worker_kind, None);
        let summary = simulate_trial(&trial, replications, None, &|| ());
        ["memory", "p99", "lost"].map(|name| name.parse::<Measure>().unwrap().of(&summary))
    };
    // A few replications rule out what is plainly too slow, or dearer than the tuner's answer.
    let rounds = [4, 12, 40].into_iter().filter(|&few| few < row.replications);
    let dear = |few| 1.03 * figures(&tuned, few)[0].value.unwrap();
    let rounds = Vec::from_iter(rounds.map(|few| (few, dear(few))));
    let judge = |policy: Policy| {
        for &(few, dear) in &rounds {
            let [memory, p99, _] = figures(&policy, few);
            if p99.ci_low? > limit || memory.value? > dear {
                return None;
            }
        }
        let [memory, p99, lost] = figures(&policy, row.replications);
        (p99.ci_high.or(p99.value)? <= limit && lost.value? == 0.0)
            .then_some((memory.value?, policy))
    };
    policies.into_par_iter().filter_map(judge).min_by(|a, b| a.0.total_cmp(&b.0))
}

/// The tuner's cost over the cheapest, unless no setting up to `most` comes near it.
fn ratio(seed: u64, strategy: &str, is_recorded: bool, most: u32) -> Option<f64> {
    let (scenario, limit) = draw(seed, strategy, is_recorded);
    // With a target on the makespan a trace is judged as it is, as the enumeration judges it.
    let goal = Goal::new(&[format!("p99<={limit}s, makespan<=1h")], None).unwrap();
    let results = tune(&scenario, &goal, Default::default()).unwrap();
    let (row, answer) = (&results.results[0], &results.tuning.as_ref().unwrap().strategies[0]);
    let table = answer.toml.as_ref().unwrap_or_else(|| panic!("seed {seed}: {answer:?}"));
    let pasted = Scenario::parse(&format!("requests = 1\narrivals.kind = 'at-once'\n{table}"));
    let tuned = (row, pasted.unwrap().contenders.remove(0).policy);
    let (least, policy) = cheapest(&scenario, policies(&scenario, most), limit, tuned)?;
    let ratio = value(row, "memory_mean_bytes") / least;
    let settings = serde_json::json!(answer.outcome().settings);
    println!(
        "seed {seed}: {ratio:.4} after {} settings, {settings} against {policy:?}",
        answer.candidates
    );
    Some(ratio)
}

#[test]
fn comes_within_two_percent_of_the_cheapest_on_recorded_requests() {
    for strategy in [WATERMARK, PHP_FPM] {
        let ratios = Vec::from_iter((1..=2).filter_map(|seed| ratio(seed, strategy, true, 14)));
        assert!(!ratios.is_empty() && ratios.iter().all(|&ratio| ratio <= 1.02), "{ratios:?}");
    }
}

/// The study in `docs/performance.md`. `SEEDS` may name other scenarios, as in `SEEDS=1..5`.
#[test]
#[ignore = "takes minutes"]
fn comes_within_two_percent_of_the_cheapest_on_many_scenarios() {
    let seeds = std::env::var("SEEDS").unwrap_or("101..106".to_owned());
    let [first, last] =
        <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|it| it.parse().unwrap());
    let mut worst = 0.0;
    for (strategy, is_recorded) in
        [(WATERMARK, true), (PHP_FPM, true), (WATERMARK, false), (PHP_FPM, false)]
    {
        let ratios = (first..=last).filter_map(|seed| ratio(seed, strategy, is_recorded, 14));
        worst = ratios.fold(worst, f64::max);
    }
    assert!((0.5..=1.02).contains(&worst), "{worst}");
}
