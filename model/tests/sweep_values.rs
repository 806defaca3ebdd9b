//! The values of `--vary`.

use poolsim_model::sweep::{Grid, spelling};
use proptest::prelude::*;

fn grid(arguments: &[&str]) -> Result<Grid, String> {
    let arguments = Vec::from_iter(arguments.iter().map(|&text| text.to_owned()));
    Grid::parse(&arguments).map_err(|error| error.to_string())
}

fn values(list: &str) -> String {
    let grid = grid(&[&format!("key={list}")]).unwrap_or_else(|error| panic!("{error}"));
    Vec::from_iter(grid.keys()[0].values.iter().map(spelling)).join(" ")
}

#[test]
fn lists_and_ranges_give_exactly_these_values() {
    for (list, expected) in [
        ("1..4", "1 2 3 4"),
        ("4..1", "4 3 2 1"),
        ("7..7", "7"),
        ("10..0:-5", "10 5 0"),
        ("1..10:4", "1 5 9 10"),
        ("0.1..0.7:0.1", "0.1 0.2 0.3 0.4 0.5 0.6 0.7"),
        ("1e3..3_000:1e3", "1000 2000 3000"),
        ("10ms..30 MS:10ms", "10ms 20ms 30ms"),
        ("0..1s:250ms", "0ms 250ms 500ms 750ms 1000ms"),
        ("2GiB..1GiB:512MiB", "2048MiB 1536MiB 1024MiB"),
        ("1kB..1KiB:12B", "1000B 1012B 1024B"),
        ("30/min..60/min:15/min", "30/min 45/min 60/min"),
        ("10%..30%:10%", "10% 20% 30%"),
        ("1..256:x4", "1 4 16 64 256"),
        ("1..3, 3..9:3, unbounded,", "1 2 3 6 9 unbounded"),
        ("1s,1000ms,1GiB,1024MiB,2,2.0", "1s 1GiB 2"),
        ("9007199254740992,9007199254740993", "9007199254740992 9007199254740993"),
        ("../a.csv,2024/../b.csv", "../a.csv 2024/../b.csv"),
        (r#"{ a = 1, b = "x,y" },[1, 2],"p,q""#, r#"{"a":1,"b":"x,y"} [1,2] p,q"#),
    ] {
        assert_eq!(values(list), expected, "{list}");
    }
}

#[test]
fn bad_values_are_refused_with_their_cause() {
    for (arguments, cause) in [
        (&["key"][..], "a key and its values"),
        (&["key= ,"], "no values"),
        (&["key=1.."], "is not a number"),
        (&["key=1...5"], "three dots"),
        (&["key=1..5:0"], "is zero"),
        (&["key=1..5:-1"], "leads away"),
        (&["key=0.1..0.9"], "needs a step"),
        (&["key=1ms..1GiB"], "do not go together"),
        (&["key=10ms..50ms:10"], "do not go together"),
        (&["key=0..8:x2"], "above 0"),
        (&["key=1..8:x1"], "whole number above 1"),
        (&["key=500,1,000"], "longer number"),
        (&["key=1..1e18"], "limit of 20,000"),
        (&["a=1..200", "b=1..200"], "200 × 200 points"),
        (&["a=1", "a=2"], "varied twice"),
        (&["duration=1s", "requests=2"], "replace each other"),
        (&["work.io.mean=1s", "work.io=2s"], "put it first"),
    ] {
        let error = grid(arguments).unwrap_err();
        assert!(error.contains(cause) && error.contains("--vary"), "{arguments:?}: {error}");
    }
}

#[test]
fn the_last_key_changes_fastest() {
    let grid = grid(&["a=1,2", "b=x,y,z"]).unwrap();
    assert_eq!(grid.overrides(4), ["a=2", "b=y"]);
    assert!((0..6).all(|number| grid.numbering()(&grid.point(number)) == Some(number)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn thousandths_never_drift(first in 0..5000u32, step in 1..300u32, steps in 1..60u32) {
        let number = |count: u32| f64::from(first + count * step) / 1000.0;
        let range = format!("{}..{}:{}", number(0), number(steps), f64::from(step) / 1000.0);
        let expected = Vec::from_iter((0..=steps).map(|count| number(count).to_string()));
        prop_assert_eq!(values(&range), expected.join(" "));
    }

    #[test]
    fn any_text_gives_values_or_an_error(list in "([-0-9]{1,2}|9{20,39}|\\.|\\.\\.|:|x|e|,|ms|d|PiB|µ|\\{|\"){0,9}") {
        match grid(&[&format!("key={list}")]) {
            Ok(grid) => prop_assert!(grid.size() > 0),
            Err(error) => prop_assert!(error.contains("help:")),
        }
    }
}
