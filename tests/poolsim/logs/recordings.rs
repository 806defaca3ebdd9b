//! From the log of one real PHP-FPM pool behind nginx, the others that had the same traffic.
//! `--nocapture` prints the errors that `docs/performance.md` gives.

use std::fs;
use std::path::Path;

use crate::support::*;

const START: &str = r#"$msec "$request" $status $request_time"#;

/// The largest error in the mean or the p99 of the other pools, as a part of what was measured.
fn worst_error(recording: &str, served_by: &str, last_field: &str) -> f64 {
    let recorded = Path::new(env!("CARGO_MANIFEST_DIR")).join("recordings/nginx").join(recording);
    let folder = Folder::with("");
    for file in fs::read_dir(recorded).unwrap().flatten() {
        fs::copy(file.path(), folder.path("").join(file.file_name())).unwrap();
    }
    let new =
        format!("new site.toml --from {served_by}.log.gz --server nginx --config {served_by}.conf");
    let mut new = folder.command(&new);
    assert!(
        new.args(["--log-format", &format!("{START} {last_field}")])
            .output()
            .unwrap()
            .status
            .success()
    );

    // A dynamic pool is left out: one run of it shows one moment of its tick, and so no mean.
    let mut measured = folder.csv("measured.csv");
    measured.retain(|pool| pool["pool"] != served_by && pool["pool"] != "dynamic");
    let table = |name: &str| {
        format!("[[strategy]]\nname = '{name}-'\nkind = 'php-fpm'\nconfig = '{name}.conf'\n")
    };
    let others = String::from_iter(measured.iter().map(|pool| table(&pool["pool"])));
    folder.write("site.toml", &(folder.read("site.toml") + &others));
    let results = folder.run("run site.toml --format json").exits(0).results();
    let evidence = &results.log_check.as_ref().unwrap().evidence;
    assert_eq!(
        (evidence.least_workers, evidence.likely_workers, evidence.slowdown),
        (None, None, None)
    );

    let mut worst: f64 = 0.0;
    for pool in &measured {
        let row =
            results.results.iter().find(|row| row.strategy == pool["pool"].clone() + "-").unwrap();
        assert_eq!(
            (row.counts.arrived / u64::from(row.replications)).to_string(),
            pool["requests"]
        );
        let errors = ["latency_mean_s", "latency_p99_s"]
            .map(|metric| row.value(metric).unwrap() / pool[metric].parse::<f64>().unwrap() - 1.0);
        let percent = errors.map(|error| format!("{:+.1}%", 100.0 * error));
        println!("{recording}, {last_field}: {served_by} predicts {}: {percent:?}", pool["pool"]);
        worst = errors.iter().fold(worst, |worst, error| worst.max(error.abs()));
    }
    worst
}

#[test]
fn one_pools_log_predicts_the_others() {
    for (recording, fixed) in [("shop", "static-6"), ("api", "static-10")] {
        for last_field in ["$upstream_response_time", "$passed_over"] {
            assert!(worst_error(recording, fixed, last_field) <= 0.03);
            assert!(worst_error(recording, "dynamic", last_field) <= 0.1);
        }
    }
}
