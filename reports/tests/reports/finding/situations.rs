//! Situations in which a ranking by the lowest figure alone would mislead.

use poolsim_model::scenario::{Files, Source};
use poolsim_reports::{finding, table};

use crate::fixtures::simulated;

/// The finding for these `strategies`, after the scenario's other keys.
fn of(keys: &str, strategies: &str) -> Vec<String> {
    finding(&simulated(&format!("{keys}\nstrategy = [{strategies}]")))
}

#[test]
fn one_slow_request_makes_no_batch_job_of_a_trace() {
    let rows = String::from_iter((0..2000).map(|row| format!("{},20\n", row / 10 * 100)));
    let csv = format!("arrival_ms,io_ms\n{rows}19950,60000\n");
    let text = "arrivals = { kind = 'trace', file = 'day.csv' }
        strategy = [{ name = 'small', kind = 'fixed', size = 3 }, { name = 'large', kind = 'fixed', size = 10 }]";
    let files = Files::Embedded(vec![("day.csv", &*csv.leak())].leak());
    let results = poolsim_sim::simulate(&Source::new("day", text, files).load(&[]).unwrap());
    assert!(finding(&results)[0].starts_with("large did best: a p99 latency of 20.0 ms"));
    assert!(!table(&results).contains("Makespan"));
}

#[test]
fn the_lead_is_over_the_runner_up_in_whatever_order_they_are_listed() {
    let burst = "work.io = { dist = 'exponential', mean = '30ms' }
        arrivals = { kind = 'profile', steps = [{ rate = 30, duration = '1s' }, { rate = 500, duration = '1s' }, { rate = 30, duration = '2s' }] }";
    let pools = |sizes: [u32; 3]| {
        sizes.map(|it| format!("{{ name = 'of-{it}', kind = 'fixed', size = {it} }}")).join(",")
    };
    let headline = of(burst, &pools([8, 11, 13])).remove(0);
    assert!(
        headline.starts_with("of-13 did best: a p99") && headline.ends_with("of-11."),
        "{headline}"
    );
    assert_eq!(of(burst, &pools([13, 8, 11]))[0], headline);
    assert_eq!(of(burst, &pools([11, 13, 8]))[0], headline);
}

#[test]
fn a_pool_that_loses_most_requests_does_not_beat_an_overloaded_one() {
    let said = of(
        "duration = '20s'\narrivals = { kind = 'constant', rate = 100 }\nwork.io = '95ms'",
        "{ name = 'tiny', kind = 'fixed', size = 1, queue.capacity = 0 },
         { name = 'short', kind = 'fixed', size = 9 }",
    );
    let expected =
        "No strategy copes with this load: tiny lost 90.0% of the requests; short is overloaded.";
    assert_eq!(said[0], expected);
    assert!(!said.concat().contains("lack of free workers"), "{said:?}");
}

#[test]
fn a_pool_that_does_not_fit_in_memory_neither_wins_nor_is_called_unhindered() {
    let keys = "duration = '20s'\narrivals = { kind = 'poisson', rate = 100 }\nwork.io = '50ms'
        machine.memory = '1GiB'\nworkers.memory = '128MiB'";
    let large = "{ name = 'large', kind = 'fixed', size = 30 }";
    let expected =
        "large does not cope with this load: it needed more memory than the machine has.";
    assert_eq!(of(keys, large), [expected]);
    let said = of(keys, &format!("{large}, {{ name = 'fits', kind = 'fixed', size = 7 }}"));
    assert!(said[0].starts_with("fits did best"), "{said:?}");
}

#[test]
fn a_figure_that_has_not_settled_says_so_in_the_headline() {
    let said = of(
        "duration = '20s'\narrivals = { kind = 'poisson', rate = 198 }
         work.io = { dist = 'exponential', mean = '20ms' }",
        "{ kind = 'fixed', size = 4 }",
    );
    assert!(said[0].ends_with("but that depends on the run's length."), "{said:?}");
}

#[test]
fn a_recycling_stall_is_named_though_p99_hides_it() {
    let results = simulated(
        "duration = '10min'\narrivals = { kind = 'constant', rate = 80 }\nwork.io = '10ms'
         strategy = [
           { name = 'recycled', kind = 'fixed', size = 4, workers = { max_requests = 9000, startup_time = '2s' } },
           { name = 'kept', kind = 'fixed', size = 4 },
         ]",
    );
    let said = finding(&results).join(" ");
    assert!(said.starts_with("kept did best: a mean latency of 10.0 ms"), "{said}");
    assert!(
        said.contains("recycled stalls when most of its workers reach `max_requests`"),
        "{said}"
    );
    assert!(said.contains("The slowest request of recycled took 1.97 s"), "{said}");
    assert!(table(&results).contains("longest"));
}

#[test]
fn bursts_too_rare_for_the_stated_replications_are_in_the_headline() {
    let keys = "duration = '10s'\nwork.io = '20ms'
        arrivals = { kind = 'mmpp', states = [{ rate = 20, stay = '3min' }, { rate = 600, stay = '1s' }] }";
    let pool = "{ kind = 'fixed', size = 3 }";
    let few = of(&format!("replications = 5\n{keys}"), pool).remove(0);
    assert!(few.ends_with("too few bursts to rely on."), "{few}");
    // Without the bursts p99 is the 20 ms of work. Each leaves a queue of seconds.
    let usual = simulated(&format!("{keys}\nstrategy = [{pool}]")).results.remove(0);
    assert!(!usual.few_bursts && usual.value("latency_p99_s") > Some(1.0));
}

#[test]
fn a_queue_behind_the_first_stage_is_a_wait_too() {
    let stages = "duration = '20s'
        arrivals = { kind = 'poisson', rate = 80 }
        stage = [{ name = 'parse', work.io = '1ms', pool.size = 4 }, { name = 'store', work.io = { dist = 'exponential', mean = '10ms' } }]";
    let said = of(stages, "{ name = 'line' }").concat();
    assert!(said.contains("free workers; its bottleneck is the stage “store”"), "{said}");
    let goal = poolsim_sim::Goal::new(&["wait_p99<=5ms"], None).unwrap();
    let refusal = goal.check_against(&poolsim_model::Scenario::parse(stages).unwrap()).unwrap_err();
    assert!(refusal.to_string().contains("only the first stage"));
}
