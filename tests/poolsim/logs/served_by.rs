//! The pool that served a log or a trace, and what the finding says of it.

use poolsim::Results;
use poolsim::reports::finding;

use crate::support::*;

const LOG: &str =
    r#"kind = "log", file = "a.log", server = "nginx", log_format = "$msec $uri $request_time""#;

/// Each request's arrival, work and latency in milliseconds, from two first-come workers. Every
/// 10 s has 20 lone requests and then a burst of 40.
fn served() -> Vec<[u64; 3]> {
    let mut free = [0; 2];
    let request = |index: u64| {
        let (cycle, place) = (index / 60, index % 60);
        let at = 10_000 * cycle + if place < 20 { 300 * place } else { 6000 + 11 * place };
        let work = 20 + index * 7919 % 163;
        free.sort_unstable();
        free[0] = free[0].max(at) + work;
        [at, work, free[0] - at]
    };
    (0..600).map(request).collect()
}

/// With `a.log` and `a.csv`, a strategy `current` of `size` workers, and one of 50.
fn folder(arrivals: &str, size: u32) -> Folder {
    let folder = Folder::with(&format!(
        "arrivals = {{ {arrivals} }}
        strategy = [{{ name = 'current', kind = 'fixed', size = {size} }}, {{ name = 'large', kind = 'fixed', size = 50 }}]"
    ));
    let seconds = |ms: u64| format!("{}.{:03}", ms / 1000, ms % 1000);
    let lines = served()
        .into_iter()
        .map(|[at, _, took]| format!("{} /secret {}\n", seconds(at + took), seconds(took)));
    folder.write("a.log", &String::from_iter(lines));
    let rows = served().into_iter().map(|[at, _, took]| format!("{at},{took}\n"));
    folder.write("a.csv", &format!("arrival_ms,Latency (ms)\n{}", String::from_iter(rows)));
    folder
}

fn results(folder: &Folder, command: &str) -> Results {
    folder.run(&format!("{command} --format json")).exits(0).results()
}

#[track_caller]
fn assert_mean(value: Option<f64>, column: usize) {
    let expected = served().iter().map(|request| request[column] as f64).sum::<f64>() / 600_000.0;
    assert!((value.unwrap() / expected - 1.0).abs() < 0.002, "{value:?} for {expected}");
}

const WORK: usize = 1;
const LATENCY: usize = 2;

#[test]
fn a_log_a_trace_and_a_stored_quiet_scenario_all_give_the_work() {
    for arrivals in [
        format!("{LOG}, served_by = 'current'"),
        format!("{LOG}, durations = 'quiet'"),
        "kind = 'trace', file = 'a.csv', served_by = 'current'".to_owned(),
    ] {
        let folder = folder(&arrivals, 2);
        let results = results(&folder, "run s.toml");
        let [current, large] = &results.results[..] else { panic!() };
        assert_mean(current.value("latency_mean_s"), LATENCY);
        assert_mean(current.logged.map(|logged| logged.latency_mean_s), LATENCY);
        assert_mean(large.value("latency_mean_s"), WORK);
        assert!(large.logged.is_none() && !poolsim::reports::json(&results).contains("secret"));
        let finding = finding(&results);
        assert!(
            finding[0].contains("large") && finding.last().unwrap().contains("current matches its"),
            "{finding:?}"
        );
    }
}

#[test]
fn changing_the_pool_or_the_load_does_not_change_what_was_recorded() {
    let folder = folder(&format!("{LOG}, served_by = 'current'"), 2);
    for command in [
        "run s.toml --only current --set strategy.current.size=50",
        "run s.toml --only large --set arrivals.speed=1.5",
        "run s.toml --only current --set arrivals.scale=2 --set strategy.current.size=99",
        "sweep s.toml --only current --vary strategy.current.size=40,50",
    ] {
        let results = results(&folder, command);
        assert_mean(results.results[0].value("latency_mean_s"), WORK);
        assert!(results.results[0].logged.is_none(), "{command}");
        assert_mean(results.log_check.unwrap().simulated.map(|it| it.latency_mean_s), LATENCY);
    }
}

#[test]
fn stated_work_is_checked_against_the_log_too() {
    let folder = folder(&format!("{LOG}, served_by = 'current', durations = 'ignore'"), 2);
    let results = results(&folder, "run s.toml --set work.io=10ms");
    assert_eq!(results.results[1].value("latency_max_s"), Some(0.01));
    assert_mean(results.results[0].logged.map(|logged| logged.latency_mean_s), LATENCY);
    assert!(finding(&results)[0].contains("does not match"));
}

#[test]
fn the_scenario_on_the_page_keeps_the_pool_that_was_recorded() {
    let folder = folder(&format!("{LOG}, served_by = 'current'"), 2);
    let changed = results(&folder, "run s.toml --set strategy.current.size=50");
    let page = poolsim_reports::page(&changed, &[]);
    assert!(page.contains("run scenario.toml --only current --only large"));
    let (_, rest) = page.split_once("<pre id=\"scenario.toml\"").unwrap();
    let text = &rest[rest.find('>').unwrap() + 1..rest.find("</pre>").unwrap()];
    folder.write("again.toml", &text.replace("&#34;", "\""));
    assert!(
        results(&folder, "run again.toml --only current --only large").results == changed.results
    );
}

#[test]
fn without_a_pool_the_work_is_an_upper_bound_and_the_finding_says_so() {
    let results = results(&folder(LOG, 2), "run s.toml");
    assert_mean(results.results[1].value("latency_mean_s"), LATENCY);
    let first = &finding(&results)[0];
    assert!(
        ["upper bound", "served_by", "probably 2."].iter().all(|it| first.contains(it)),
        "{first}"
    );
}

#[test]
fn run_and_tune_open_with_a_model_that_does_not_match_the_log() {
    let folder = folder(&format!("{LOG}, served_by = 'current'"), 1);
    for command in ["run s.toml", "tune s.toml --only large --target p99<=1s"] {
        let ran = folder.run(&format!("{command} --format json")).exits(0).says("does not match");
        let finding = finding(&ran.results());
        assert!(finding[0].contains("current does not match its log"), "{finding:?}");
        assert!(finding[1].contains("fixed pool of 2"), "{finding:?}");
    }
}

#[test]
fn runs_side_by_side_keep_their_doubts_and_share_work_if_one_pool_served_both() {
    let run = |size, more: &str| {
        let folder = folder(&format!("{LOG}, served_by = 'current'"), size);
        results(&folder, &format!("run s.toml {more}"))
    };
    let beside_right = |other| {
        let runs = vec![("right".into(), run(2, "")), ("other".into(), other)];
        finding(&poolsim::reports::merge(runs).unwrap())
    };
    let wrong = beside_right(run(1, ""));
    assert!(wrong[0].starts_with("other: Do not rely"), "{wrong:?}");
    assert!(wrong.concat().contains("different workloads"), "{wrong:?}");
    let resized = beside_right(run(2, "--set strategy.current.size=5")).concat();
    assert!(!resized.contains("different workloads"), "{resized}");
    assert_eq!(resized.matches("current matches its log").count(), 1, "{resized}");
}

#[test]
fn a_gate_cannot_tell_on_a_model_that_does_not_match_or_on_guessed_work() {
    let wrong = folder(&format!("{LOG}, served_by = 'current'"), 1);
    for command in ["run s.toml", "sweep s.toml --vary strategy.large.size=40,50"] {
        wrong
            .run(&format!("{command} --only large --target p99<=1s --format json"))
            .exits(3)
            .says("fits the log");
    }
    wrong.write("bare.log", "1.000\n2.000\n");
    wrong.run("new b.toml --from bare.log --server nginx --log-format $msec").exits(0);
    let gate = |more: &str| wrong.run(&format!("run b.toml --target p99<=1h --format json {more}"));
    gate("").exits(3).says("still the guess");
    gate("--set work.io=80ms").exits(0);
}

#[test]
fn a_trace_of_latencies_alone_gives_an_upper_bound() {
    let results = results(&folder("kind = 'trace', file = 'a.csv'", 2), "run s.toml");
    assert_mean(results.results[1].value("latency_mean_s"), LATENCY);
    assert!(finding(&results)[0].contains("upper bound"));
}

#[test]
fn stamps_in_whole_seconds_put_the_recovered_work_in_doubt() {
    let coarse = LOG.replace("$msec", "$time_iso8601");
    let folder = folder(&format!("{coarse}, served_by = 'current'"), 2);
    let line = |[at, _, took]: [u64; 3]| {
        let (minute, second) = ((at + took) / 60_000, (at + took) / 1000 % 60);
        format!(
            "2026-01-01T00:{minute:02}:{second:02}+00:00 /a {}.{:03}\n",
            took / 1000,
            took % 1000
        )
    };
    folder.write("a.log", &String::from_iter(served().into_iter().map(line)));
    let first = &finding(&results(&folder, "run s.toml"))[0];
    assert!(first.contains("rounded to 1.00 s"), "{first}");
}

#[test]
fn a_pool_that_was_full_in_its_own_log_is_not_called_fine() {
    let own = "kind = 'log', file = 'own.log', server = 'apache', log_format = '%{msec}t %{ms}T'";
    let folder = Folder::with("");
    let lines =
        served().into_iter().map(|[at, work, took]| format!("{} {work}\n", at + took - work));
    folder.write("own.log", &String::from_iter(lines));
    let pool = "name = 'p', kind = 'apache-prefork', start_servers = 2, max_request_workers = 2, keep_alive_timeout = 0";
    folder.write(
        "s.toml",
        &format!("arrivals = {{ {own}, served_by = 'p' }}\nstrategy = [{{ {pool} }}]"),
    );
    let first = &finding(&results(&folder, "run s.toml"))[0];
    assert!(first.contains("took the last worker of p"), "{first}");
}

#[test]
fn a_log_that_is_cut_from_a_busy_server_finds_its_pool_grown() {
    let pool = "name = 'p', kind = 'php-fpm', pm = 'dynamic', max_children = 99, min_spare_servers = 3, \
                max_spare_servers = 9";
    for window in ["", ", from = '10s'"] {
        let folder = Folder::with(&format!(
            "arrivals = {{ {LOG}, served_by = 'p'{window} }}\nstrategy = [{{ {pool} }}]"
        ));
        // 40 requests of 400 ms are in progress throughout, and none waits.
        let lines = (0..3000)
            .map(|index| format!("{}.{:02}0 /page 0.400\n", 100 + index / 100, index % 100));
        folder.write("a.log", &String::from_iter(lines));
        let results = results(&folder, "run s.toml");
        let row = &results.results[0];
        assert!(
            ["latency_mean_s", "latency_p99_s"]
                .iter()
                .all(|it| (row.value(it).unwrap() - 0.4).abs() < 0.01),
            "{:?}",
            finding(&results)
        );
    }
}

#[test]
fn what_served_by_cannot_use_is_refused() {
    for (arrivals, part) in [
        (format!("{LOG}, served_by = 'curent'"), "did you mean `current`"),
        (
            "kind = 'log', file = 'a.log', server = 'nginx', served_by = 'current'".to_owned(),
            "needs durations",
        ),
        (
            "kind = 'trace', file = 'b.csv', served_by = 'current'".to_owned(),
            "latency = \"elapsed_ms\"",
        ),
        ("kind = 'poisson', rate = 1, served_by = 'current'".to_owned(), "unknown key `served_by`"),
    ] {
        let folder = folder(&arrivals, 2);
        folder.write("b.csv", "arrival_s,elapsed_ms\n0,5\n");
        folder.run("check s.toml --set requests=5").exits(2).says(part);
    }
}
