//! `tune`: against formulas, for every kind, and when it cannot succeed.

mod keys;
mod scaling;
mod traces;

use std::sync::atomic::{AtomicBool, Ordering};

use poolsim_model::pool::PoolState;
use poolsim_model::results::Recommendation;
use poolsim_model::scenario::{Files, Source};
use poolsim_model::strategy::{Decision, Strategy};
use poolsim_model::time::Nanos;
use poolsim_model::{Results, Scenario};
use poolsim_sim::{Goal, TuneOptions, TuneProgress, simulate, tune};

use crate::support::*;

/// Nothing in it is random: 100 requests a second of 45 ms keep 5 workers busy.
const STEADY: &str =
    "duration = '3s'; arrivals = { kind = 'constant', rate = 100 }; work.io = '45ms'";

fn tuned(scenario: &Scenario, targets: &str) -> Results {
    tune(scenario, &Goal::new(&[targets], None).unwrap(), Default::default()).unwrap()
}

fn answer(strategy: &str, settings: &str, targets: &str) -> Recommendation {
    tuned(&scenario(strategy, settings), targets).tuning.unwrap().strategies.remove(0)
}

/// The chance of waiting in M/M/c at `load` erlangs.
fn erlang_c(workers: u32, load: f64) -> f64 {
    let blocked = (1..=workers).fold(1.0, |b, n| load * b / (f64::from(n) + load * b));
    blocked * f64::from(workers) / (f64::from(workers) - load + load * blocked)
}

/// The chance that latency exceeds `time` in M/M/c, for work of mean 1 at `load` erlangs.
fn mmc_tail(workers: u32, load: f64, time: f64) -> f64 {
    let (spare, waits) = (f64::from(workers) - load, erlang_c(workers, load));
    let if_waiting = (spare * (-time).exp() - (-spare * time).exp()) / (spare - 1.0);
    (1.0 - waits) * (-time).exp() + waits * if_waiting
}

#[test]
fn finds_the_size_that_the_mmc_formula_gives() {
    for (load, limit) in [(3.5, 5.0), (20.5, 5.0), (20.5, 5.6)] {
        let exact = (load as u32 + 1..).find(|&size| mmc_tail(size, load, limit) <= 0.01).unwrap();
        let settings = format!(
            "requests = 2000; warmup = '20s'; arrivals = {{ kind = 'poisson', rate = {load} }};
             work.io = {{ dist = 'exponential', mean = '1s' }}"
        );
        let answer = answer(&fixed(1), &settings, &format!("p99<={limit}s"));
        assert_eq!(answer.outcome().settings["size"], exact);
        let check = &answer.outcome().checks[0];
        assert!(check.value < check.bound && check.bound <= Some(limit), "{check:?}");
    }
}

#[test]
fn the_pasted_table_of_every_kind_gives_the_recommended_row() {
    let pool = "duration = '8s'\nwork = { io = '45ms', cpu = '1ms' }\nmachine.cpus = 2\n\
                workers = { memory = '10MiB', startup_time = '30ms' }\n\
                arrivals = { kind = 'constant', rate = 50, batch = 2 }\n";
    let line = "duration = '1s'\narrivals = { kind = 'constant', rate = 100 }\n\
                stage = [{ name = 'a.\"b', work.io = '25ms' }, { work.io = '45ms', pool.size = 9 }]\n";
    let php = "kind = 'php-fpm', max_children = 30, first_tick = '1s', pm";
    for (base, strategy) in [
        (pool, "kind = 'fixed', size = 30, queue.capacity = 9"),
        (pool, "kind = 'watermark', low = 9, high = 30, batch = 3"),
        (pool, "kind = 'per-request', ahead = 20"),
        (pool, "kind = 'budget', cpus = 0.01"),
        (pool, &format!("{php} = 'static'")),
        (pool, &format!("{php} = 'dynamic', min_spare_servers = 9, max_spare_servers = 20")),
        (pool, &format!("{php} = 'ondemand', clock_fraction = 0, workers.startup_time = '90ms'")),
        (pool, "kind = 'apache-prefork', server_limit = 2, first_tick = '1s'"),
        (pool, "kind = 'java-executor', core = 30, max = 30"),
        (pool, "kind = 'java-executor', core = 30, max = 30, queue.capacity = 2"),
        (pool, "kind = 'elastic', min = 20, max = 'unlimited'"),
        (pool, "kind = 'job-server', max_processes = 30, placement = 'round-robin'"),
        (line, "queue.wake = 'signal'"),
        (line, "kind = 'fixed', size = 20"),
    ] {
        let text = format!("{base}strategy = [{{ name = 'it\"s', {strategy} }}]");
        let results = tuned(&Scenario::parse(&text).unwrap(), "p99<=200ms");
        let answer = &results.tuning.as_ref().unwrap().strategies[0];
        let (current, tuned) = (&answer.current, answer.outcome());
        assert!(tuned.meets && (!current.meets || tuned.cost < current.cost), "{answer:?}");
        let pasted = Scenario::parse(&format!("{base}{}", answer.toml.as_ref().unwrap())).unwrap();
        assert!(!pasted.notes.concat().contains("Apache"), "{:?}", pasted.notes);
        assert_eq!(simulate(&pasted).results, results.results, "{strategy}");
    }
}

#[test]
fn loss_counts_against_a_setting_unless_a_target_allows_that_kind() {
    let settings = format!("{STEADY}; queue.capacity = 0");
    let size = |targets| answer(&fixed(9), &settings, targets).outcome().settings["size"].clone();
    // Each worker takes every fifth request.
    assert_eq!(size("p99<=50ms"), 5);
    // With four, a fifth are lost, and each of those misses the target.
    assert_eq!((size("p75<=50ms"), size("p85<=50ms")), (4.into(), 5.into()));
    assert_eq!(size("p75<=50ms, mean<=50ms"), 5);
    assert_eq!(size("p99<=50ms, timed_out<=50%"), 5);
    assert_eq!(size("p99<=50ms, rejected<=21%"), 4);
    assert_eq!(size("p95<=50ms, lost<=41%"), 3);
}

#[test]
fn a_budgets_current_settings_are_the_machines_own() {
    let settings = format!(
        "{STEADY}; work.cpu = 7ms; work.memory = 3MiB; machine = {{ cpus = 2, memory = '100MiB' }}"
    );
    let current = answer(BUDGET, &settings, "p99<=1s").current.settings;
    assert_eq!((&current["cpus"], &current["memory"]), (&2.0.into(), &"100MiB".into()));
}

#[test]
fn a_peak_is_that_of_the_worst_replication() {
    let settings = "requests = 50; arrivals = { kind = 'poisson', rate = 100 }; work.io = '45ms'";
    let results = tuned(&scenario(&fixed(1), settings), "queue_peak<=2");
    let answer = &results.tuning.as_ref().unwrap().strategies[0];
    let worst = answer.outcome().checks[0].value.unwrap();
    assert!(worst <= 2.0 && worst.fract() == 0.0, "{worst}");
    assert!(value(&results.results[0], "queue_peak") < 0.1);
}

#[test]
fn headroom_is_the_load_at_which_the_pool_fills() {
    // Five workers can do 111 requests a second.
    assert_eq!(answer(&fixed(9), STEADY, "p99<=46ms").headroom, Some(0.11));
}

#[test]
fn a_backlog_that_a_short_run_never_fills_hides_no_overload() {
    let php = "kind = 'php-fpm', pm = 'static', max_children = 60";
    let load = "duration = '10s'; arrivals = { kind = 'poisson', rate = 305 }; work.io = '100ms'";
    let size = answer(php, load, "p99<=5s").outcome().settings["max_children"].as_u64().unwrap();
    assert!((31..=33).contains(&size), "{size}");
}

#[test]
fn no_recommended_pool_can_outgrow_the_memory() {
    let memory =
        |size| format!("{STEADY}; workers.memory = '100MiB'; machine.memory = '{size}MiB'");
    for (strategy, key) in [
        ("kind = 'fixed', size = 9", "size"),
        ("kind = 'elastic', min = 5, max = 'unlimited'", "max"),
        ("kind = 'php-fpm', pm = 'ondemand', max_children = 50, first_tick = '1s'", "max_children"),
    ] {
        let roomy = answer(strategy, &memory(650), "p99<=100ms");
        assert!(roomy.outcome().meets && !roomy.current.meets, "{roomy:?}");
        assert!(roomy.outcome().settings[key].as_u64() <= Some(6), "{roomy:?}");

        let tight = answer(strategy, &memory(450), "p99<=100ms");
        assert_eq!(tight.toml, None);
        assert!(tight.obstacle.as_ref().unwrap().contains("holds only 4 workers"), "{tight:?}");
    }
}

#[test]
fn says_what_recycling_and_keep_alive_cost() {
    let apache = "kind = 'apache-prefork', first_tick = '1s', max_connections_per_child = 4, \
                  keep_alive_timeout = '1s'";
    let load = "duration = '10s'; arrivals = { kind = 'constant', rate = 20 }; work.io = '90ms'";
    let answer = answer(apache, load, "p99<=200ms");
    let both = answer.alternatives.last().unwrap();
    assert_eq!(both.without, ["recycling", "keep-alive"]);
    // Two workers do the work itself, and keep-alive holds twenty more.
    assert!(both.cost == 2.0 && answer.outcome().cost > Some(22.0), "{answer:?}");
    assert!(self::answer(&fixed(9), STEADY, "p99<=1s").alternatives.is_empty());
}

#[test]
fn apaches_settings_hold_for_later_bursts_too() {
    let apache = "kind = 'apache-prefork', keep_alive_timeout = 0, first_tick = '1s'";
    let load = "work.io = '100ms'; arrivals = { kind = 'profile', repeat = true, steps = [\
                { rate = 5, duration = '1s' }, { rate = 100, duration = '2s' }, { rate = 5, duration = '27s' }] }";
    let settings =
        answer(apache, &format!("duration = '30s'; {load}"), "p99<=300ms").tuned.unwrap().settings;
    let keys = String::from_iter(settings.iter().map(|(key, value)| format!(", {key} = {value}")));
    let later =
        row(&format!("{apache}{keys}"), &format!("duration = '300s'; warmup = '30s'; {load}"));
    assert!(value(&later, "latency_p99_s") <= 0.33, "{keys}");
}

#[test]
fn the_fastest_settings_fit_the_memory() {
    let job =
        "requests = 24; arrivals = { kind = 'at-once' }; work.io = '1s'; work.memory = '1GiB'";
    let fastest = |settings: &str| {
        let goal = Goal::new(&[""; 0], Some("makespan")).unwrap();
        let results = tune(&scenario(&fixed(1), settings), &goal, Default::default()).unwrap();
        (results.results[0].settings["size"].clone(), value(&results.results[0], "makespan_s"))
    };
    assert_eq!(fastest(job), (24.into(), 1.0));
    // Seven fit, but take four rounds as six do.
    assert_eq!(fastest(&format!("{job}; machine.memory = '7GiB'")), (6.into(), 4.0));
}

#[test]
fn an_interruption_gives_the_best_so_far() {
    let scenario = scenario("kind = 'watermark', low = 0, high = 1, batch = 1, max = 2", STEADY);
    let goal = Goal::new(&["p99<=50ms"], None).unwrap();
    let until = |most: u64| {
        let flag = AtomicBool::new(most == 0);
        let stop = |it: TuneProgress| _ = flag.fetch_or(it.candidates >= most, Ordering::Relaxed);
        let options = TuneOptions {
            interrupted: Some(&flag),
            on_progress: Some(&stop),
            ..Default::default()
        };
        let mut tuning = tune(&scenario, &goal, options).unwrap().tuning.unwrap();
        (tuning.interrupted, tuning.strategies.remove(0))
    };
    let [(_, at_once), (is_marked, early), (is_whole_marked, whole)] = [0, 25, u64::MAX].map(until);
    assert!(is_marked && !is_whole_marked && !at_once.outcome().meets);
    assert!(early.outcome().meets && early.outcome().cost >= whole.outcome().cost, "{early:?}");
    assert!(early.candidates < whole.candidates);
}

#[test]
fn says_what_is_in_the_way() {
    let burst = "requests = 40; arrivals = { kind = 'at-once' }";
    for (settings, targets, obstacle) in [
        (STEADY, "p99<=40ms", "the work alone is too slow"),
        (
            &format!("{STEADY}; work.cpu = '30ms'; machine.cpus = 2"),
            "p99<=1s",
            "3.00 CPUs, out of 2",
        ),
        (
            &format!("{burst}; work.cpu = '30ms'; machine.cpus = 2"),
            "p99<=0.1s",
            "the CPUs are too few",
        ),
        (&format!("{burst}; work.io = '30ms'; machine.io_slots = 2"), "p99<=0.1s", "I/O slots"),
        (
            &format!("{STEADY}; workers.memory = '1GiB'"),
            "p99<=1s, memory_peak<=2GiB",
            "of 5.00 GiB",
        ),
        (
            &format!(
                "{burst}; work = {{ cpu = '1ms', io = '30ms' }}; workers.memory = '1GiB';
                 machine = {{ cpus = 64, memory = '4GiB', paging_cost = 1000 }}"
            ),
            "p99<=0.1s",
            "memory holds only 4 workers",
        ),
        (&format!("{STEADY}; clients.timeout = '9ms'"), "workers_peak<=50", "timed_out<=1%"),
    ] {
        let results = tuned(&scenario(&fixed(3), settings), targets);
        let tuning = results.tuning.unwrap();
        let answer = &tuning.strategies[0];
        assert_eq!((&tuning.best, &answer.toml), (&None, &None), "{settings}");
        assert!(answer.obstacle.as_ref().unwrap().contains(obstacle), "{settings}: {answer:?}");
    }
}

/// A few tasks in a thousand need more than the machine has.
const HEAVY_TASKS: &str = "requests = 50; arrivals = { kind = 'at-once' };
    work = { cpu = '4s', memory = { dist = 'lognormal', median = '1GiB', p99 = '10GiB' } };
    machine = { cpus = 16, memory = '16GiB', out_of_memory = 'kill' }";

#[test]
fn a_loss_that_no_setting_cures_is_named_and_the_nearest_is_never_further_off() {
    let budget = answer(BUDGET, HEAVY_TASKS, "makespan<=1min");
    let obstacle = budget.obstacle.as_ref().unwrap();
    assert!(
        obstacle.starts_with("some requests need more than the machine's 16.0 GiB"),
        "{obstacle}"
    );
    assert_eq!(budget.outcome(), &budget.current);
    assert_eq!(budget.current.settings["memory"], "16GiB");

    let few = answer(&fixed(2), HEAVY_TASKS, "makespan<=20s");
    assert!(few.outcome().lost_share <= few.current.lost_share, "{few:?}");
}

#[test]
fn a_loss_too_rare_for_the_scenarios_own_seeds_is_named() {
    let scenario = Scenario::parse(
        "requests = 60
        arrivals.kind = 'at-once'
        work.cpu = { dist = 'lognormal', mean = '3min', cv = 0.6 }
        work.io = '30s'
        work.memory = { dist = 'uniform', min = '500MB', max = '4GB' }
        machine = { cpus = 8, memory = '12GB', out_of_memory = 'kill' }
        workers = { kind = 'process', memory = '200MB' }
        strategy = [{ kind = 'fixed', size = 8, clients.retries = 5 }]",
    );
    let mut tuning = tuned(&scenario.unwrap(), "makespan<=100min").tuning.unwrap();
    let obstacle = tuning.strategies.remove(0).obstacle.unwrap();
    assert!(obstacle.contains("killed for lack of memory"), "{obstacle}");
}

#[test]
fn a_server_that_stops_early_meets_no_target() {
    let server = "kind = 'job-server', max_processes = 8, script = [{ at = '1s', do = 'stop' }]";
    let load = "duration=10s; arrivals={ kind = 'constant', rate = 10 }; work.io=10ms";
    let answer = answer(server, load, "p99<=1s");
    assert!(!answer.outcome().meets && answer.obstacle.unwrap().contains("`script` stops it"));
}

#[test]
fn settings_that_only_seemed_to_serve_are_not_held_against_a_target_on_memory() {
    let job = "requests = 200; arrivals = { kind = 'at-once' }; workers.memory = '100MiB';
        work.cpu = { dist = 'lognormal', mean = '80s', cv = 0.5 }; work.io = '20s';
        work.memory = { dist = 'uniform', min = '200MiB', max = '3GiB' };
        machine = { cpus = 16, memory = '16GiB' }";
    let obstacle = |targets| answer(&fixed(16), job, targets).obstacle.unwrap();
    let alone = obstacle("makespan<=45min");
    assert!(alone.contains("memory holds only 9 workers"), "{alone}");
    assert_eq!(obstacle("makespan<=45min, memory_peak<=16GiB"), alone);
}

#[test]
fn budgets_are_written_in_round_figures_or_left_as_they_are() {
    let settings = |work: &str| {
        let job =
            "requests = 10; arrivals = { kind = 'at-once' }; machine.cpus = 2; work.io = '45ms'";
        answer(BUDGET, &format!("{job}; {work}"), "p99<=120ms").tuned.unwrap().settings
    };
    // Five at once, each of 0.042553 cores or of 1100 KiB.
    assert_eq!(settings("work.cpu = '2ms'")["cpus"], 0.22);
    assert_eq!(settings("workers.memory = '1100KiB'")["memory"], "6MiB");
    let idle = answer(
        BUDGET,
        &format!("{STEADY}; work.cpu = '2ms'; work.memory = '1MiB'; machine.cpus = 2"),
        "p99<=50ms",
    );
    assert_eq!(idle.outcome().settings["cpus"], 2.0);
}

#[test]
fn a_strategy_that_cannot_be_tuned_is_named() {
    struct Own;
    impl Strategy for Own {
        fn initial_workers(&self) -> u32 {
            7
        }
        fn decide(&mut self, _: Nanos, _: &PoolState) -> Option<Decision> {
            None
        }
    }
    let mut scenario = scenario(BUDGET, STEADY);
    scenario.add_strategy("own", || Own).unwrap();
    let results = tuned(&scenario, "p99<=50ms");
    assert_eq!(results.results.len(), 2);
    assert!(
        results
            .tuning
            .unwrap()
            .strategies
            .iter()
            .all(|it| it.tuned.is_none() && it.obstacle.is_some())
    );
}

#[test]
fn files_are_read_once_and_threads_do_not_change_the_answer() {
    let folder = tempfile::tempdir().unwrap();
    let times = (0..100).map(|index| format!("{}\n", f64::from(index * index) / 2e3));
    std::fs::write(
        folder.path().join("t.csv"),
        "arrival_s\n".to_owned() + &times.collect::<String>(),
    )
    .unwrap();
    std::fs::write(folder.path().join("www.conf"), "[www]\npm = ondemand\npm.max_children = 3\n")
        .unwrap();
    let text = "arrivals = { kind = 'trace', file = 't.csv' }\nwork.io = '100ms'\n\
                strategy = [{ kind = 'php-fpm', config = 'www.conf' }]";
    let scenario =
        Source::new("test", text, Files::Folder(folder.path().into())).load(&[]).unwrap();
    folder.close().unwrap();
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| tuned(&scenario, "p99<=150ms"))
    });
    assert!(one == three && one.tuning.unwrap().best.is_some());
}
