//! What a scenario means where it is silent.

use super::*;

#[test]
fn defaults_are_written_into_the_resolved_scenario() {
    let resolved = with(&[]).resolved;
    let expected =
        serde_json::json!({ "name": "pool", "seed": 1, "warmup": "0s", "replications": 10 });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&resolved[key], value));
}

#[test]
fn a_name_that_looks_like_a_number_or_a_date_is_still_the_name() {
    for name in ["2024", "2024-01-31"] {
        assert_eq!(
            poolsim_model::Results::new(&with(&[&format!("name={name}")]), None).name(),
            name
        );
    }
}

#[test]
fn there_is_one_replication_when_nothing_is_random() {
    let replications = |more: &[&str]| {
        with(&[&["arrivals.kind=constant", "work.io=1ms"], more].concat()).replications
    };
    assert_eq!(replications(&[]), 1);
    assert_eq!(replications(&["clients.retries=1", "clients.jitter=0.5"]), 10);
    assert_eq!(replications(&["arrivals.batch=2"]), 1);
    assert_eq!(replications(&["arrivals.batch=2.5"]), 10);
}

#[test]
fn a_strategy_is_named_after_its_kind() {
    let list = "strategy=[{kind='budget'}, {kind='budget'}, {kind='budget', name='budget-2'}]";
    let names: Vec<_> = with(&[list]).contenders.into_iter().map(|each| each.name).collect();
    assert_eq!(names, ["budget", "budget-3", "budget-2"]);
}

#[test]
fn a_strategy_inherits_the_keys_that_it_does_not_override() {
    let shared = "queue={ capacity = 500, max_wait = '1us' }";
    let scenario = with(&[shared, "strategy.fixed.queue.capacity=unbounded"]);
    let queues = [0, 1].map(|index| scenario.contenders[index].queue);
    assert_eq!(queues.map(|queue| queue.capacity), [None, Some(500)]);
    assert_eq!(queues.map(|queue| queue.max_wait), [Some(1000); 2]);
}

#[test]
fn settings_without_effect_get_a_note() {
    assert_eq!(with(&[]).notes, [""; 0]);
    for (setting, note) in [
        ("work.io=0", "Requests take no time"),
        ("machine.io_slowdown=1", "without `machine.io_slots`"),
        ("queue.drop=oldest", "without `queue.capacity`"),
        ("queue.order=priority", "all requests have the same"),
        ("strategy.fixed={ kind = 'budget' }", "all are admitted at once"),
    ] {
        assert!(with(&[setting]).notes[0].contains(note), "{setting}");
    }
}
