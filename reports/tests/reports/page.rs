//! The size of `report.html`.

use poolsim_model::results::Row;
use poolsim_reports::{charts, page};

use crate::fixtures::*;

#[test]
fn the_page_stays_under_5_mb_and_says_what_it_leaves_out() {
    let mut results = recorded(RETRY_STORM);
    let mut charts = charts(&results).unwrap();
    charts = std::iter::repeat_n(charts, 50).flatten().collect();
    let (rows, long) = (results.results.clone(), "<&".repeat(100));
    let row = |index: usize| Row {
        strategy: format!("{index}{long}"),
        warnings: vec![format!("{index}{long}")],
        replay: rows[0].replay.clone().filter(|_| index < 20),
        ..rows[index % 4].clone()
    };
    results.results = (0..1500).map(row).collect();
    results.notes = vec![long.repeat(100); 100];
    results.scenario["name"] = long.repeat(10_000).into();
    let page = page(&results, &charts);
    assert!((4_000_000..5_000_000).contains(&page.len()), "{}", page.len());
    for wanted in [
        "of 1500 lines are shown",
        "more are in results.json",
        "a scenario, which is in",
        "the charts ",
        "of the 1500 rows of results",
    ] {
        assert!(page.contains(wanted), "{wanted}");
    }
}
