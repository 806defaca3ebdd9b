//! `new --from`, and scenarios that replay a log.

mod recordings;
mod served_by;

use std::fs;

use crate::support::*;

const SECRETS: [&str; 4] = ["203.0.113", "marguerite", "invoices", "s3cret"];

/// Sixty requests in a minute, with `stamp` for the second and `end` after each line.
fn log(stamp: impl Fn(u32) -> String, end: &str) -> String {
    let line = |second| {
        format!(
            "203.0.113.9 - marguerite {} \"GET /invoices?key=s3cret\" 200{end}\n",
            stamp(second)
        )
    };
    (0..60).map(line).collect()
}

fn bare(second: u32) -> String {
    format!("14/Nov/2023:22:13:{second:02} +0000")
}

fn combined(end: &str) -> String {
    log(|second| format!("[{}]", bare(second)), &format!(" 5 \"-\" \"curl\"{end}"))
}

fn strategies(folder: &Folder, scenario: &str) -> Vec<String> {
    let results = folder.run(&format!("run {scenario} --format json")).exits(0).results();
    assert!(
        results.results.iter().all(|row| row.counts.completed == 60 * u64::from(row.replications))
    );
    results.results.into_iter().map(|row| row.strategy).collect()
}

#[test]
fn new_writes_a_scenario_that_runs_for_every_server() {
    for (server, lines, kind) in [
        ("nginx", combined(""), "fixed"),
        ("gunicorn", combined(""), "fixed"),
        ("apache", combined(""), "apache-prefork"),
        ("php-fpm", log(bare, ""), "php-fpm"),
    ] {
        let folder = Folder::with("");
        folder.write("it's\"a\\.log", &lines);
        let command = format!("new deep/my.toml --from it's\"a\\.log --server {server}");
        let ran = folder.run(&command).exits(0).says("60 over a span of").says("is a guess");
        ran.says("mean 1.0").says("Burstiness").says("not logged");
        let (count, text) =
            (strategies(&folder, "deep/my.toml").len(), folder.read("deep/my.toml"));
        assert_eq!(text.matches(&format!("kind = \"{kind}\"")).count(), count, "{text}");
        folder.run(&command).exits(2).says("exists");
    }
}

#[test]
fn new_takes_either_servers_config_with_any_log() {
    let folder = Folder::with("");
    folder.write("access.log", &combined(""));
    folder.write("mpm.conf", "<IfModule mpm_prefork_module>\nMaxRequestWorkers 150\n</IfModule>");
    folder.run("new a.toml --from access.log --server nginx --config mpm.conf").exits(0);
    assert_eq!(strategies(&folder, "a.toml")[..2], ["current", "more-spare"]);
    // Apache's defaults are 5 to 10 spare workers, which is more than this load needs.
    let keys = ["max_request_workers = 150", "min_spare_servers = 8", "max_spare_servers = 13"];
    assert!(keys.iter().all(|key| folder.read("a.toml").contains(key)));

    // Two pools, a comment in Latin-1, and the log's format.
    let pools = b"; caf\xe9\n[shop]\npm = static\npm.max_children = 3\n\
        access.format = \"%R - %u %t \\\"%m %r\\\" %s %{milli}d\"\n\
        [blog]\npm = ondemand\npm.max_children = 2";
    fs::write(folder.path("www.conf"), pools).unwrap();
    folder.write("fpm.log", &log(bare, " 250.000"));
    let new = |more| {
        folder.run(&format!("new b.toml --from fpm.log --server php-fpm --config www.conf {more}"))
    };
    new("").exits(2).says("`shop`, `blog`").says("--pool");
    new("--pool blog").exits(2).says("not php-fpm's standard format");
    new("--pool shop").exits(0).says("median 250 ms");
    assert_eq!(strategies(&folder, "b.toml")[..3], ["current", "dynamic", "ondemand"]);
}

#[test]
fn new_refuses_what_would_not_run_and_writes_nothing() {
    let folder = Folder::with("");
    folder.write("access.log", &combined(" 0.100"));
    folder.write("plain.log", &combined(""));
    folder.write("bad.conf", "[www]\npm = dynamic\npm.max_children = 0");
    for (arguments, part) in [
        ("--from access.log", "--server"),
        ("--from access.log --server ngnix", "did you mean `nginx`"),
        ("--from access.log --server nginx", "the line has ` 0.100`"),
        ("--from access.log --server nginx --log-format %h", "--log-format"),
        ("--from missing.log --server nginx", "cannot read missing.log"),
        ("--from . --server nginx", "not a file"),
        ("--from access.log --server nginx --config access.log", "neither PHP-FPM's nor"),
        ("--from plain.log --server nginx --config bad.conf", "bad.conf:3"),
    ] {
        folder.run(&format!("new my.toml {arguments}")).exits(2).says(part);
        assert!(!folder.path("my.toml").exists());
    }
}

#[test]
fn the_keys_choose_where_work_comes_from() {
    let folder = Folder::with(
        r#"strategy = [{ kind = "fixed", size = 9 }]
        work = { cpu = "1ms", io = "7ms" }
        machine.cpus = 9
        arrivals = { kind = "log", file = "a.log", server = "nginx", log_format = '$a [$time_local] $b $request_time' }"#,
    );
    folder.write("a.log", &combined(" 0.100"));
    let check = |keys: &str| folder.run(&format!("check s.toml {keys}"));
    for (keys, part) in [
        ("", "0 s of CPU, 100 ms of waiting"),
        ("--set arrivals.cpu_share=30%", "30.0 ms of CPU, 70.0 ms of waiting"),
        ("--set arrivals.durations=ignore", "1.00 ms of CPU, 7.00 ms of waiting"),
        ("--set arrivals.speed=10", "60 over 5.9"),
        ("--set arrivals.scale=2", "120 over"),
    ] {
        let said = check(keys).exits(0).out;
        assert!(said.contains(part), "{said}");
    }
    check("--set arrivals.from=2min").exits(2).says("no arrival lies between");
    check("--set arrivals.cpu_share=1 --set arrivals.durations=ignore").exits(2).says("ignored");
    check("--set arrivals.log_format=combined --set arrivals.durations=quiet")
        .exits(2)
        .says("needs durations");
}

#[test]
fn new_writes_what_is_set_into_the_scenario() {
    let folder = Folder::with("");
    folder.write("access.log", &combined(""));
    let from = "--from access.log --server nginx --workers 3";
    folder
        .run(&format!("new a.toml {from} --set work.io=2s --set strategy.current.size=4"))
        .exits(0);
    let results = folder.run("run a.toml --only current --format json").exits(0).results();
    assert_eq!(results.results[0].settings["size"], 4);
    assert_eq!(results.results[0].value("latency_max_s"), Some(2.0));

    folder.run("new b.toml --like flash-crowd --set strategy.fixed-10.size=12").exits(0);
    assert!(
        folder.read("b.toml").contains("size = 12") && folder.read("b.toml").contains("# so that")
    );
    folder.run("new c.toml --set arrivals.rat=5").exits(2).says("`rat`");
    assert!(!folder.path("c.toml").exists());
}

#[test]
fn nothing_from_a_log_reaches_what_is_written() {
    let folder = Folder::with("");
    let cut_short = "203.0.113.9 - marguerite [GET /invoices?key=s3cret\n";
    fs::create_dir(folder.path("in")).unwrap();
    folder.write("in/access.log", &(cut_short.to_owned() + &combined("")));
    let made = folder.run("new out/my.toml --from in/access.log --server nginx").exits(0);
    let ran = folder.run("run out/my.toml --out out --per-request out/each.csv").exits(0);
    assert!(folder.read("out/results.json").contains("unreadable: 1 line"));
    let written = folder.list("out").into_iter().map(|name| folder.path("out").join(name));
    let files = written.map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
    for text in files.chain([made.err, ran.out, ran.err]) {
        assert_eq!(SECRETS.iter().find(|secret| text.contains(*secret)), None);
    }
}
