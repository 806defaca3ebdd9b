//! From the log of one real pool, the others that had the same traffic.
//! `--nocapture` prints the errors that `docs/performance.md` gives.

use std::fs;
use std::path::Path;

use crate::support::*;

/// A copy of a recording, with a scenario that `new` has made of its log.
fn scenario(recording: &str, from: &str, log_format: &str) -> Folder {
    let recorded = Path::new(env!("CARGO_MANIFEST_DIR")).join("recordings").join(recording);
    let folder = Folder::with("");
    for file in fs::read_dir(recorded).unwrap().flatten() {
        fs::copy(file.path(), folder.path("").join(file.file_name())).unwrap();
    }
    let mut new = folder.command(&format!("new site.toml --from {from}"));
    assert!(new.args(["--log-format", log_format]).output().unwrap().status.success());
    folder
}

/// The largest error in the mean or the p99 of `pools`, as a part of what was measured.
fn worst_error(folder: &Folder, kind: &str, pools: &[&str]) -> f64 {
    let table = |name| {
        format!("[[strategy]]\nname = 'to-{name}'\nkind = '{kind}'\nconfig = '{name}.conf'\n")
    };
    folder.write(
        "site.toml",
        &(folder.read("site.toml") + &String::from_iter(pools.iter().map(table))),
    );
    let results = folder.run("run site.toml --format json").exits(0).results();
    let evidence = &results.log_check.as_ref().unwrap().evidence;
    assert_eq!(
        (evidence.least_workers, evidence.likely_workers, evidence.slowdown),
        (None, None, None)
    );

    let (measured, mut worst) = (folder.csv("measured.csv"), 0f64);
    for (name, row) in pools.iter().zip(&results.results[results.results.len() - pools.len()..]) {
        let pool = measured.iter().find(|pool| pool["pool"] == *name).unwrap();
        assert_eq!(
            (row.counts.arrived / u64::from(row.replications)).to_string(),
            pool["requests"]
        );
        let errors = ["latency_mean_s", "latency_p99_s"]
            .map(|metric| row.value(metric).unwrap() / pool[metric].parse::<f64>().unwrap() - 1.0);
        println!("  {name}: mean {:+.1}%, p99 {:+.1}%", 100.0 * errors[0], 100.0 * errors[1]);
        worst = errors.iter().fold(worst, |worst, error| worst.max(error.abs()));
    }
    worst
}

/// A dynamic pool is no target: one run of it shows one moment of its tick, and so no mean.
#[test]
fn nginxs_log_of_one_php_fpm_pool_predicts_the_others() {
    for (recording, pools) in [
        ("nginx/shop", ["static-6", "static-9", "static-12", "ondemand"]),
        ("nginx/api", ["static-10", "static-14", "static-20", "ondemand"]),
    ] {
        for last in ["$upstream_response_time", "$passed_over"] {
            for (served_by, others, most) in
                [(pools[0], &pools[1..], 0.03), ("dynamic", &pools, 0.1)]
            {
                println!("{recording}, from {served_by}, with {last}");
                let from = format!("{served_by}.log.gz --server nginx --config {served_by}.conf");
                let folder = scenario(
                    recording,
                    &from,
                    &format!(r#"$msec "$request" $status $request_time {last}"#),
                );
                assert!(worst_error(&folder, "php-fpm", others) <= most);
            }
        }
    }
}

#[test]
fn apaches_own_log_predicts_smaller_pools_that_keep_alive_fills() {
    let from = "access.log.gz --server apache --config 130.conf";
    let folder = scenario("visitors", from, r#"%h %{usec}t "%r" %>s %D"#);
    assert!(worst_error(&folder, "apache-prefork", &["55", "65"]) <= 0.1);
}
