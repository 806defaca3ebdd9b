//! Sliders and lessons' changes, and the text that they leave.

use poolsim::{builtin, lessons};
use poolsim_model::scenario::{Files, Source};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::Server;

const MARKS: &str = r#"# A burst.
[arrivals]
kind = "profile"
steps = [
  { rate = "600/min", duration = "1s" },
  { rate = 10,  ramp_to = 90, duration = "1s" }, # up
  { rate = 90, duration = "1s" },
]

[work]
io = { dist = "exponential", mean = "40 ms" }   # measured

[[strategy]]
name = "a.b"
kind = "watermark"
low = 3 # spare
high = 9
batch = 3

# The last.
[[strategy]]
kind = "per-request"
"#;

fn moved(server: &Server, moves: Value) -> String {
    server.controls(json!({ "text": MARKS, "moves": moves }))["text"].as_str().unwrap().to_owned()
}

#[test]
fn a_move_changes_its_value_and_nothing_else() {
    let server = Server::start("");
    let check = |moves, expected: String| assert_eq!(moved(&server, moves), expected);
    check(json!([["a.b: low", 4]]), MARKS.replace("low = 3", "low = 4"));
    check(json!([["Load: work.io.mean", 2.5e6]]), MARKS.replace("40 ms", "2.5ms"));
    check(json!([["Load: burst rate", 120.5]]), MARKS.replace("= 90", "= 120.5"));
    check(json!([["per-request: ahead", 2]]), format!("{MARKS}ahead = 2\n"));
    check(json!([["Load: quiet rate", 10], ["gone: size", 1]]), MARKS.into());
}

#[test]
fn a_move_pushes_the_settings_that_it_must() {
    let server = Server::start("");
    let marks = |low, high| {
        MARKS
            .replace("low = 3", &format!("low = {low}"))
            .replace("high = 9", &format!("high = {high}"))
    };
    assert_eq!(moved(&server, json!([["a.b: low", 20]])), marks(20, 23));
    assert_eq!(moved(&server, json!([["a.b: high", 4]])), marks(1, 4));
    assert_eq!(moved(&server, json!([["a.b: high", 1]])), marks(0, 3));
}

#[test]
fn pipelines_and_job_servers_have_sliders() {
    let server = Server::start("");
    for (name, ids) in [
        (
            "three-stage",
            &["Load: producers.count", "Stage transmitter: batch", "Stage receiver: pool.size"][..],
        ),
        ("boss-workers", &["8-workers: stage.serve.pool.size"]),
        ("dispatcher", &["server: max_processes", "server: slots", "server: rollup.cpu"]),
    ] {
        let controls = server.controls(json!({ "text": builtin::find(name).unwrap().text }));
        let sliders = controls["sliders"].as_array().unwrap();
        assert!(ids.iter().all(|id| sliders.iter().any(|it| it["id"] == *id)), "{name}");
    }
}

#[test]
fn any_moves_leave_a_valid_scenario_with_its_comments() {
    let (server, mut random) = (Server::start(""), Xoshiro256PlusPlus::seed_from_u64(1));
    for name in builtin::names() {
        let builtin::Builtin { text, files, .. } = builtin::find(name).unwrap();
        let controls = server.controls(json!({ "name": name, "text": text }));
        for round in 0..6 {
            let mut moves: Vec<Value> = Vec::new();
            for slider in controls["sliders"].as_array().unwrap() {
                let stops = slider["stops"].as_array().unwrap();
                let stop = [0, stops.len() - 1].get(round).copied();
                let stop = stop.unwrap_or_else(|| random.random_range(0..stops.len()));
                let place = random.random_range(0..=moves.len());
                moves.insert(place, json!([slider["id"], stops[stop][0]]));
            }
            let after = server.controls(json!({ "name": name, "text": text, "moves": moves }));
            let changed = after["text"].as_str().unwrap();
            let loaded = Source::new(name, changed, Files::Sealed(files)).load(&[]);
            loaded.unwrap_or_else(|error| panic!("{error}"));
            assert_ne!(changed, text);
            let mut comments = text.lines().filter_map(|line| line.split_once('#'));
            assert!(comments.all(|(_, comment)| changed.contains(comment)), "{changed}");
        }
    }
}

#[test]
fn what_a_lesson_says_to_try_does_to_the_text_what_set_does() {
    let server = Server::start("");
    for lesson in lessons::ALL {
        let (html, scenario) = (lesson.try_html().replace("&quot;", "\""), lesson.scenario());
        let tries =
            html.split("<code>--set ").skip(1).map(|it| it.split_once("</code>").unwrap().0);
        for words in tries {
            let sets: Vec<String> =
                words.split(" --set ").map(|it| it.trim_matches('\'').into()).collect();
            let controls = server
                .controls(json!({ "name": lesson.name, "text": scenario.text, "sets": sets }));
            let text = controls["text"].as_str().unwrap();
            let written = Source::new(lesson.name, text, Files::Sealed(scenario.files)).load(&[]);
            assert_eq!(written.unwrap().resolved, scenario.source().load(&sets).unwrap().resolved);
        }
    }
}
