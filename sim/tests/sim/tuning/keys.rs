//! `--keep` and `--vary`.

use poolsim_model::scenario::{Files, Source};
use poolsim_model::{InputError, Results, Scenario};
use poolsim_sim::{Goal, TuneOptions, simulate, tune};

/// Five workers are busy.
const LOAD: &str =
    "duration = '3s'\narrivals = { kind = 'constant', rate = 100 }\nwork.io = '45ms'\n";
const POOLS: &str = "strategy = [
    { name = 'a', kind = 'fixed', size = 9 },
    { name = 'b', kind = 'elastic', min = 7, max = 'unlimited', idle_timeout = '1234ms' },
    { name = 'c', kind = 'apache-prefork', server_limit = 4, keep_alive_timeout = 0, first_tick = '1s' },
]";

fn tuned(keep: &[&str], vary: &[&str]) -> Result<Results, InputError> {
    let source = Source::new("test", format!("{LOAD}{POOLS}"), Files::Sealed(&[]));
    let [keep, vary] = [keep, vary].map(|it| Vec::from_iter(it.iter().map(ToString::to_string)));
    let reload = |varied: &[String]| source.load_varied(&[], varied);
    let options = TuneOptions { keep: &keep, vary: Some((&vary, &reload)), ..Default::default() };
    tune(&source.load(&[])?, &Goal::new(&["p99<=50ms"], None)?, options)
}

#[test]
fn a_kept_key_has_its_very_value_and_the_others_are_tuned() {
    let results = tuned(&["max", "idle_timeout", "strategy.a.size", "server_limit"], &[]).unwrap();
    let [a, b, _] = &results.results[..] else { panic!() };
    assert_eq!(a.settings["size"], 9);
    assert_eq!(
        (&b.settings["max"], &b.settings["idle_timeout"]),
        (&"unlimited".into(), &"1234ms".into())
    );
    assert!(b.settings["min"].as_u64() <= Some(5));
    let apache = results.tuning.unwrap().strategies.remove(2);
    assert!(apache.obstacle.as_ref().unwrap().contains("allow only 4 workers"), "{apache:?}");
}

#[test]
fn a_varied_key_takes_the_cheapest_of_its_values_that_will_do() {
    let results = tuned(&[], &["strategy.a.size=12,4,7", "strategy.b.max=3,20"]).unwrap();
    assert_eq!(results.results[0].settings["size"], 7);
    assert_eq!(results.results[1].settings["max"], 20);
    // The keys that depend on a varied one follow it.
    let apache = tuned(&[], &["strategy.c.max_request_workers=300"]).unwrap().results.remove(2);
    assert!(
        apache.settings["max_request_workers"] == 300 && apache.settings["server_limit"] == 300
    );
    assert!(
        tuned(&["min"], &["strategy.b.max=3"]).unwrap_err().to_string().contains("none of the")
    );
    let none = tuned(&[], &["strategy.a.size=3,4"]).unwrap().tuning.unwrap().strategies.remove(0);
    assert!(none.current.meets && none.toml.is_none());
}

#[test]
fn a_shared_key_has_one_value_and_is_in_the_lines_to_paste() {
    let results = tuned(&[], &["workers.request_overhead=4ms,0s,9ms"]).unwrap();
    let strategies = &results.tuning.as_ref().unwrap().strategies;
    let tables = String::from_iter(strategies.iter().map(|it| it.toml.clone().unwrap()));
    assert_eq!(tables.matches("workers.request_overhead").count(), 3);
    assert_eq!(
        simulate(&Scenario::parse(&format!("{LOAD}{tables}")).unwrap()).results,
        results.results
    );

    let results = tuned(&[], &["work.io=45ms,25ms"]).unwrap();
    assert_eq!(results.results[0].settings["size"], 3);
    let table = results.tuning.unwrap().strategies.remove(0).toml.unwrap();
    assert!(table.contains("set work.io = \"25ms\""), "{table}");
}

#[test]
fn a_key_that_no_strategy_has_is_refused() {
    for (key, says) in [("sise", "did you mean `size`"), ("strategy.a.max", "no strategy has")] {
        let error = tuned(&[key], &[]).unwrap_err().to_string();
        assert!(error.contains(says), "{error}");
    }
}

#[test]
fn a_key_cannot_be_both_kept_and_varied() {
    let error = tuned(&["size"], &["strategy.a.size=8,16"]).unwrap_err().to_string();
    assert!(error.contains("both kept and varied"), "{error}");
}
