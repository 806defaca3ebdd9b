//! The real servers' kinds: their defaults, checks, advice and configuration files.

mod readings;

use poolsim_model::Scenario;
use poolsim_model::scenario::{Files, Source, WorkerKind};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::assert_refused;

const FPM: &str = "kind = 'php-fpm', config = 'etc/main.conf'";
const APACHE: &str = "kind = 'apache-prefork', config = 'etc/main.conf'";
const DYNAMIC: &str = "kind = 'php-fpm', pm = 'dynamic', max_children = 20";
const WWW: &str = "; Start a new pool named 'www'.\n[www]\nlisten = /run/php/fpm.sock\n\
    ;listen.backlog = 511\npm = dynamic\npm.max_children = 5\npm.start_servers = 2\n\
    pm.min_spare_servers = 1\npm.max_spare_servers = 3\n;pm.max_requests = 500\n";

/// `shared` are lines of the scenario, and `files` are written under `etc/`.
fn load_all(strategy: &str, shared: &str, files: &[(&str, &[u8])]) -> Result<Scenario, String> {
    let folder = tempfile::Builder::new().prefix("a [b]").tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join("etc").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }
    let arrivals = "arrivals = { kind = 'poisson', rate = 10 }";
    let arrivals = if shared.contains("arrivals") { "" } else { arrivals };
    let text = format!(
        "duration = '9s'\n{arrivals}\nwork.io = '10ms'\n{shared}\nstrategy = [{{ {strategy} }}]"
    );
    let source = Source::new("s.toml", text, Files::Folder(folder.path().to_owned()));
    source.load(&[]).map_err(|error| error.to_string())
}

fn load(strategy: &str, config: &str) -> Result<Scenario, String> {
    load_all(strategy, "", &[("main.conf", config.as_bytes())])
}

/// `expected` holds some of the settings, and `notes` a part of each note.
#[track_caller]
fn assert_read(loaded: Result<Scenario, String>, expected: Value, notes: &[&str]) {
    let scenario = loaded.unwrap_or_else(|error| panic!("{error}"));
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(
            scenario.contenders[0].settings.get(key).unwrap_or(&Value::Null),
            value,
            "{key}"
        );
    }
    assert_eq!(scenario.notes.len(), notes.len(), "{:#?}", scenario.notes);
    for (note, part) in scenario.notes.iter().zip(notes) {
        assert!(note.contains(part), "`{part}` is missing from `{note}`");
    }
}

#[test]
fn each_server_has_its_own_defaults() {
    let spare = format!("{DYNAMIC}, min_spare_servers = 2, max_spare_servers = 7");
    let fpm = json!({ "start_servers": 4, "max_spawn_rate": 32, "max_requests": 0, "listen_backlog": 4096 });
    assert_read(load(&spare, ""), fpm, &[]);
    let ondemand = "kind = 'php-fpm', pm = 'OnDemand', max_children = 3";
    assert_read(
        load(ondemand, ""),
        json!({ "pm": "ondemand", "process_idle_timeout": "10s" }),
        &[],
    );
    let apache = json!({
        "start_servers": 5, "min_spare_servers": 5, "max_spare_servers": 10, "server_limit": 256,
        "max_request_workers": 256, "max_connections_per_child": 0, "listen_backlog": 511,
        "keep_alive_timeout": "5s", "max_keep_alive_requests": 100,
    });
    assert_read(load("kind = 'apache-prefork'", ""), apache, &[]);
}

#[test]
fn the_scenario_wins_over_the_file_and_the_defaults() {
    let config = format!("{WWW}listen.backlog = 64\npm.max_requests = 9");
    let rules = |keys: &str, shared: &str| {
        let files = [("main.conf", config.as_bytes())];
        let pool = load_all(&format!("{FPM}{keys}"), shared, &files).unwrap().contenders.remove(0);
        (pool.workers.kind.unwrap(), pool.queue.capacity, pool.workers.max_requests)
    };
    let shared = "workers = { kind = 'thread', max_requests = 3 }\nqueue.capacity = 'unbounded'";
    assert_eq!(rules("", ""), (WorkerKind::Process, Some(65), Some(9)));
    assert_eq!(rules("", shared), (WorkerKind::Thread, None, Some(3)));
    let own = ", listen_backlog = 7, max_requests = 0";
    assert_eq!(rules(own, shared), (WorkerKind::Thread, Some(8), None));
    assert_eq!(rules(", queue.capacity = 2", "").1, Some(2));
    let larger = load(&format!("{FPM}, max_children = 50"), WWW);
    assert_read(larger, json!({ "max_children": 50, "start_servers": 2 }), &[]);
}

#[test]
fn what_a_server_refuses_is_refused() {
    let spare =
        |min, max| format!("{DYNAMIC}, min_spare_servers = {min}, max_spare_servers = {max}");
    let java = "kind = 'java-executor', core = 4";
    for (strategy, part) in [
        ("kind = 'php-fpm', max_children = 2".to_owned(), "`pm` is missing"),
        (DYNAMIC.to_owned(), "`min_spare_servers` is missing"),
        (spare(0, 2), "out of range"),
        (spare(3, 2), "`min_spare_servers` (3) above `max_spare_servers` (2)"),
        (spare(3, 21), "`max_spare_servers` (21) above `max_children` (20)"),
        (spare(3, 5) + ", start_servers = 2", "above `start_servers` (2)"),
        (spare(3, 5) + ", start_servers = 6", "`start_servers` (6) above"),
        (spare(3, 5) + ", max_spawn_rate = 0", "out of range"),
        (
            DYNAMIC.replace("dynamic", "ondemand") + ", process_idle_timeout = '1.5s'",
            "whole seconds",
        ),
        (format!("{java}, max = 3, keep_alive = '1s'"), "`max` is below `core`"),
        (format!("{java}, max = 8"), "`keep_alive` is missing"),
        (format!("{java}, max = 8, keep_alive = 0, core_timeout = true"), "Java refuses"),
        ("kind = 'elastic', min = 4, max = 3".to_owned(), "`max` is below `min`"),
    ] {
        assert_refused(load(&strategy, ""), &[part, "s.toml:"]);
    }
}

#[test]
fn apache_corrects_bad_values_and_says_so() {
    let config = "StartServers 999\nMinSpareServers -3\nMaxSpareServers 0\nMaxClients 300";
    let corrected = json!({
        "max_request_workers": 256, "start_servers": 256, "min_spare_servers": 1, "max_spare_servers": 2,
    });
    let notes = ["main.conf:4) from 300 to 256", "from 999 to 256", "from -3 to 1", "from 0 to 2"];
    assert_read(load(APACHE, config), corrected, &notes);
    let raised = load("kind = 'apache-prefork', server_limit = 400, max_request_workers = 300", "");
    assert_read(raised, json!({ "max_request_workers": 300 }), &[]);
}

#[test]
fn settings_without_effect_are_pointed_out() {
    let java = "kind = 'java-executor', core = 4, keep_alive = '9s'";
    let spare = format!("{DYNAMIC}, min_spare_servers = 4, max_spare_servers");
    let closed = "arrivals = { kind = 'closed', clients = 12 }";
    for (strategy, shared, note) in [
        (format!("{java}, max = 8"), "", "java-executor: `max` has no effect"),
        (format!("{java}, max = 8"), "queue.capacity = 2147483647", "an unbounded queue"),
        (format!("{java}, max = 8, queue.capacity = 8"), closed, "12 clients cannot fill 8"),
        (format!("{java}, max = 4, name = 'j'"), "", "j: `keep_alive` has no effect"),
        (
            "kind = 'elastic', min = 2, max = 2, idle_timeout = '1s'".into(),
            "",
            "`idle_timeout` has",
        ),
        (format!("{spare} = 8, max_spawn_rate = 5"), "", "`max_spawn_rate` of 5 acts as 4"),
        (format!("{spare} = 20"), "", "never shrinks"),
        (format!("{spare} = 8, process_idle_timeout = '5s'"), "", "no effect with pm = dynamic"),
        (format!("{spare} = 8, listen_backlog = 5, queue.capacity = 6"), "", "beside `queue.cap"),
        (format!("{spare} = 8"), "workers.memory = '1GB'\nmachine.memory = '8GB'", "holds only 8"),
        (format!("{spare} = 8"), "arrivals = { kind = 'poisson', rate = 30000 }", "overloaded"),
        ("kind = 'apache-prefork', max_spare_servers = 256".into(), "", "is ever retired"),
    ] {
        assert_read(load_all(&strategy, shared, &[]), json!({}), &[note]);
    }
    assert_read(
        load_all(&format!("{java}, max = 8, queue.capacity = 7"), closed, &[]),
        json!({}),
        &[],
    );
    let note =
        "`pm.start_servers`, `pm.min_spare_servers` and `pm.max_spare_servers` have no effect";
    assert_read(
        load(FPM, &WWW.replace("dynamic", "static")),
        json!({ "start_servers": null }),
        &[note],
    );
    assert_read(load(&format!("{FPM}, pm = 'static'"), WWW), json!({ "pm": "static" }), &[]);
}

#[test]
fn a_pool_file_is_read_however_it_is_saved_or_typed() {
    let expected =
        json!({ "pm": "dynamic", "max_children": 5, "start_servers": 2, "max_requests": 0 });
    let utf16 = format!("\u{feff}{WWW}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for config in [
        WWW.into(),
        format!("\u{feff}{}", WWW.replace('\n', "\r\n")).into_bytes(),
        utf16,
        [b"; caf\xe9\n", WWW.as_bytes()].concat(),
        WWW.to_uppercase().into_bytes(),
        WWW.replace("[www]", "").into_bytes(),
        WWW.replace("= 5", "=\t\"5\" ; was 50").replace("dynamic", "'dynamic';").into_bytes(),
        format!("[global]\npid = x\n[www]\npm.max_children = 99\n{WWW}").into_bytes(),
        format!("{WWW}env[NOTE] = \"a; b = c\"\npm.status_path = /s").into_bytes(),
    ] {
        assert_read(load_all(FPM, "", &[("main.conf", &config)]), expected.clone(), &[]);
    }
    for (written, meant) in [("90", "90s"), ("10s;", "10s"), ("2m", "120s"), ("1h", "3600s")] {
        let config =
            format!("[a]\npm=ondemand\npm.max_children=2\npm.process_idle_timeout={written}");
        assert_read(load(FPM, &config), json!({ "process_idle_timeout": meant }), &[]);
    }
}

#[test]
fn one_of_several_pools_is_chosen_through_includes() {
    let files: [(&str, &[u8]); 4] = [
        ("main.conf", b"[global]\ninclude=etc/pool.d/*.conf\ninclude=gone/*.conf"),
        ("pool.d/api.conf", b"[API]\npm = static\npm.max_children = 7"),
        ("pool.d/www.conf", WWW.as_bytes()),
        ("pool.d/zz.conf", b"[api]\npm.max_children = 8"),
    ];
    let choose = |pool: &str| load_all(&format!("{FPM}{pool}"), "", &files);
    assert_read(choose(", pool = 'api'"), json!({ "max_children": 8 }), &["`gone/*.conf`"]);
    assert_eq!(choose(", pool = 'www'").unwrap().resolved["inputs"].as_object().unwrap().len(), 4);
    assert_refused(choose(""), &["several pools: `api`, `www`", "pool = "]);
    assert_refused(choose(", pool = 'shop'"), &["no pool named `shop`", "`api`, `www`"]);
}

#[test]
fn a_fault_in_a_file_is_shown_at_its_line() {
    for (strategy, config, parts) in [
        (FPM, WWW.replace("= 5", "= many"), ["main.conf:6", "not a whole number"]),
        (FPM, WWW.replace("= 5", "= ${N}"), ["main.conf:6", "set `max_children` in the scenario"]),
        (FPM, WWW.replace("= 3", "= 9"), ["main.conf:9", "above `max_children`"]),
        (FPM, WWW.replace("children", "childs"), ["main.conf:6", "write `pm.max_children ="]),
        (FPM, WWW.replace("www]", "global]"), ["main.conf:3", "outside any pool"]),
        (FPM, "include = main.conf".into(), ["main.conf", "includes itself"]),
        (FPM, "StartServers 5".into(), ["main.conf:1", "kind = \"apache-prefork\""]),
        (FPM, "[global]\npid = x".into(), ["s.toml", "defines no PHP-FPM pool"]),
        (APACHE, WWW.into(), ["main.conf:2", "kind = \"php-fpm\""]),
        (APACHE, "\nMaxRequestWorker 5".into(), ["main.conf:2", "write `MaxRequestWorkers`"]),
        (APACHE, "StartServers ${N}".into(), ["main.conf:1", "environment"]),
        (APACHE, "StartServers 2\nThreadsPerChild 25".into(), ["main.conf:2", "another MPM"]),
        (APACHE, "LoadModule mpm_event_module e.so".into(), ["main.conf:1", "another MPM"]),
        (APACHE, "<IfModule a>\n</Directory>".into(), ["main.conf:2", "does not match"]),
    ] {
        assert_refused(load(strategy, &config), &parts);
    }
    let overridden = load(&format!("{FPM}, max_children = 6"), &WWW.replace("= 5", "= ${N}"));
    assert_read(overridden, json!({ "max_children": 6 }), &[]);
}

#[test]
fn apache_reads_only_what_applies_to_prefork() {
    for config in [
        "# MaxRequestWorkers 1\n\tmaxclients \"40\"\nTimeout 300",
        "MaxRequestWorkers 1\nMaxRequestWorkers \\\r\n  40\r\n# hidden \\\nMaxRequestWorkers 2",
        "<IfModule prefork.c>\nMaxClients 40\n</ifmodule>\n<IfModule worker.c>\nMaxClients 1\nThreadsPerChild 5\n</IfModule>",
        "<IfModule !mpm_event_module>\nMaxClients 40\n</IfModule>\n<IfModule !mpm_prefork_module>\nMaxClients 1\n</IfModule>",
        "MaxClients 40\n<IfModule mpm_event_module>\n<IfModule !x>\nMaxClients 1\n</IfModule>\n</IfModule>",
        "Define N 4\nDefine BIG\n<IfDefine BIG>\nMaxClients ${N}0\n</IfDefine>",
        "LoadModule php_module p.so\n<IfModule mod_php.c>\nMaxClients 40\n</IfModule>",
        "<IfVersion >= 2.4>\nMaxRequestWorkers 40\n</IfVersion>\n<IfVersion < 2.4>\nMaxClients 1\n</IfVersion>",
        "MaxClients 40\n<VirtualHost *:80>\nServerName a\n</VirtualHost>",
    ] {
        assert_read(load(APACHE, config), json!({ "max_request_workers": 40 }), &[]);
    }
    for (config, note) in [
        ("MaxClients 40\n<IfDefine BIG>\nMaxClients 99\n</IfDefine>", "They are left out"),
        ("<IfModule !mod_x.c>\nMaxClients 40\n</IfModule>", "They are used"),
        ("MaxClients 40\nInclude extra/mpm.conf", "is not here"),
    ] {
        assert_read(load(APACHE, config), json!({ "max_request_workers": 40 }), &[note]);
    }
    assert_read(load(APACHE, "Timeout 9"), json!({}), &["defaults apply"]);
}

#[test]
fn apache_follows_includes_in_order() {
    let files: [(&str, &[u8]); 4] = [
        ("main.conf", b"IncludeOptional mods/*.conf\nIncludeOptional mods/*.load\nInclude local"),
        ("mods/a.conf", b"StartServers 2\nMaxRequestsPerChild 100\nMaxClients 30"),
        ("mods/b.conf", b"StartServers 3"),
        ("local/tuning", b"MaxClients 60"),
    ];
    let expected =
        json!({ "start_servers": 3, "max_request_workers": 60, "max_connections_per_child": 100 });
    assert_read(load_all(APACHE, "", &files), expected, &[]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_read_or_refused_with_a_remedy(
        config in r#"(\[|\]|</?|>|VirtualHost |KeepAliveTimeout |_timeout|m|s|IfModule |IfVersion |Define |MaxClients |pm|\.max_children|=|static|\$\{|\}|["';#!\\é0-9 -]|\n|\n){0,30}"#,
    ) {
        for error in [FPM, APACHE].into_iter().filter_map(|strategy| load(strategy, &config).err()) {
            prop_assert!(error.contains("help: "), "{error}");
        }
    }
}
