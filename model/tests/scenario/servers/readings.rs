//! Lines that a server reads in its own way. Each expectation is what `php-fpm8.2 -tt` or
//! `apache2 -t -D DUMP_RUN_CFG` of httpd 2.4.72 makes of the line, unless the test says otherwise.

use poolsim_model::scenario::Socket;
use poolsim_model::tuning::directives;
use serde_json::json;

use super::{APACHE, FPM, WWW, assert_read, assert_refused, load, load_all};

const ONDEMAND: &str = "[a]\npm = ondemand\npm.max_children = 2\n";

#[test]
fn php_fpm_takes_the_first_digits_of_a_time_and_its_last_letter() {
    for (written, meant) in [("1m30s", "1s"), ("1h30m", "60s"), ("500ms", "500s"), ("1.5m", "60s")]
    {
        let config = format!("{ONDEMAND}pm.process_idle_timeout = {written}");
        let note = format!("reads `{written}` as {meant}");
        assert_read(load(FPM, &config), json!({ "process_idle_timeout": meant }), &[&note]);
    }
}

#[test]
fn php_fpm_takes_words_for_true_and_false_as_numbers() {
    for (written, meant) in [("off", 0), ("None", 0), ("", 0), ("yes", 1), ("010", 10), ("-1", -1)]
    {
        let config = format!("{WWW}pm.max_requests = {written}");
        assert_read(load(FPM, &config), json!({ "max_requests": meant }), &[]);
    }
}

#[test]
fn a_line_that_php_fpm_refuses_is_refused() {
    for (line, part) in [
        ("# was 50", "with `;`"),
        ("#pm.max_requests = 9", "with `;`"),
        ("pm.max_requests = 9 # was 50", "with `;`"),
        ("pm.max_requests 9", "NAME = VALUE"),
        ("pm.max_requests = 1k", "digits alone"),
        ("pm.max_requests = 1_000", "digits alone"),
        ("pm.max_requests = \"off\"", "digits alone"),
        ("pm.process_idle_timeout = 10S", "not a time"),
        ("request_terminate_timeout = off", "0 for none"),
        ("env[NOTE] = \"two\nlines\"", "not closed"),
        ("INCLUDE = more.conf", "write `include"),
        ("request_slowlog_timeout = 3\nrequest_terminate_timeout = 2", "will not start"),
    ] {
        assert_refused(load(FPM, &format!("{WWW}{line}")), &["main.conf:11", part]);
    }
}

#[test]
fn listen_decides_the_socket_and_somaxconn_caps_the_backlog() {
    let queue = |keys: &str, lines: &str| {
        let scenario = load(&format!("{FPM}{keys}"), &format!("{WWW}{lines}")).unwrap();
        let queue = scenario.contenders[0].queue;
        (queue.socket, queue.capacity, scenario.notes.len())
    };
    let [tcp, unix] = [Socket::Tcp, Socket::Unix].map(Some);
    assert_eq!(queue("", ""), (unix, Some(4097), 0));
    assert_eq!(queue("", "listen = 9000\nlisten.backlog = 0"), (tcp, Some(1), 0));
    assert_eq!(queue("", "listen = [::]:${PORT}\nlisten.backlog = 65535"), (tcp, Some(4097), 1));
    assert_eq!(queue(", somaxconn = 65535", "listen.backlog = 9000"), (unix, Some(9001), 0));
    assert_eq!(queue(", somaxconn = 128", "listen = ${LISTEN}"), (unix, Some(129), 1));
    assert_eq!(queue(", queue.capacity = 5", "listen = 9000"), (None, Some(5), 0));
}

#[test]
fn process_max_caps_the_pool() {
    let scenario = load(FPM, &format!("[global]\nprocess.max = 2\n{WWW}")).unwrap();
    assert_eq!(scenario.contenders[0].policy.max_workers(), Some(2));
    assert_read(Ok(scenario), json!({}), &["holds the pool to 2"]);
}

#[test]
fn apache_knows_a_module_by_its_exact_names() {
    for (name, applies) in [
        ("mpm_prefork_module", true),
        ("prefork.c", true),
        ("mod_mpm_prefork.c", false),
        ("mpm_prefork", false),
        ("MPM_PREFORK_MODULE", false),
        ("!mod_mpm_prefork.c", true),
        ("mod_php.c", true),
        ("php", false),
    ] {
        let config = format!(
            "LoadModule php_module p\nMaxClients 9\n<IfModule {name}>\nMaxClients 40\n</IfModule>"
        );
        let scenario = load(APACHE, &config).unwrap();
        assert_eq!(scenario.contenders[0].policy.max_workers() == Some(40), applies, "{name}");
    }
    let misnamed = load(APACHE, "<IfModule mod_mpm_prefork.c>\nMaxClients 40\n</IfModule>");
    assert_read(misnamed, json!({ "max_request_workers": 256 }), &["Apache skips", "defaults"]);
}

#[test]
fn apache_defines_for_the_whole_server_and_reads_the_first_digits() {
    for (config, notes) in [
        ("<VirtualHost *:80>\nDefine N 40\n</VirtualHost>\nMaxClients ${N}", &[][..]),
        ("Define N 40\nDefine N\nMaxClients ${N}", &[]),
        ("<IfDirective StartServers>\nMaxClients 40\n</IfDirective>", &[]),
        ("MaxClients 40k", &["reads `40k` as 40"]),
        ("MaxClients 40,000", &["reads `40,000` as 40"]),
    ] {
        assert_read(load(APACHE, config), json!({ "max_request_workers": 40 }), notes);
    }
    let files: [(&str, &[u8]); 3] =
        [("main.conf", b"Include d"), ("d/.a", b"StartServers 2"), ("d/e/b", b"MaxClients 40")];
    let expected = json!({ "start_servers": 2, "max_request_workers": 40 });
    assert_read(load_all(APACHE, "", &files), expected, &[]);
}

#[test]
fn a_line_that_apache_refuses_is_refused() {
    for (config, part) in [
        ("\nMaxClients 40 # was 150", "a line of its own"),
        ("<VirtualHost *:80>\nMaxClients 40\n</VirtualHost>", "inside `<VirtualHost>`"),
        ("<Directory />\nKeepAlive Off\n</Directory>", "inside `<Directory>`"),
        ("\nKeepAlive no", "On or Off"),
        ("\nKeepAliveTimeout 1.5", "not a time"),
        ("\nKeepAliveTimeout 1m", "not a time"),
    ] {
        assert_refused(load(APACHE, config), &["main.conf:2", part]);
    }
}

/// Apache itself would skip these sections, but their author means another server.
#[test]
fn a_file_with_only_another_mpms_settings_is_refused() {
    let worker =
        "<IfModule worker.c>\nStartServers 2\nThreadsPerChild 25\n</IfModule>\nKeepAlive On\n";
    assert_refused(load(APACHE, worker), &["main.conf:2", "another MPM"]);
    let loaded = load(APACHE, &format!("{worker}LoadModule mpm_prefork_module p.so"));
    assert_read(loaded, json!({ "start_servers": 5 }), &["defaults apply"]);
}

#[test]
fn keep_alive_is_read_from_the_server_or_from_all_its_hosts() {
    let host = |line: &str| format!("<VirtualHost *:80>\n{line}\n</VirtualHost>\n");
    for (lines, timeout, notes) in [
        (String::new(), "5s", &[][..]),
        ("KeepAliveTimeout 2".into(), "2s", &[]),
        ("KeepAliveTimeout 250ms".into(), "250ms", &[]),
        ("KeepAlive Off\nKeepAliveTimeout 2\nMaxKeepAliveRequests 9".into(), "0s", &[]),
        (format!("KeepAlive Off\nKeepAliveTimeout 2\n{}", host("KeepAlive On")), "2s", &[]),
        (host("KeepAlive Off") + &host(""), "5s", &["hosts differ"]),
    ] {
        let loaded = load(APACHE, &format!("MaxClients 40\n{lines}"));
        assert_read(loaded, json!({ "keep_alive_timeout": timeout }), notes);
    }
}

#[test]
fn the_lines_to_paste_give_the_pool_that_was_judged() {
    let fpm = "kind = 'php-fpm', max_children = 90, pm";
    let spare = "min_spare_servers = 70, max_spare_servers = 80";
    for (strategy, shared) in [
        (format!("{fpm} = 'dynamic', {spare}, max_spawn_rate = 64, listen_backlog = 0"), ""),
        (
            format!("{fpm} = 'static', request_terminate_timeout = '2min'"),
            "workers.max_requests = 7",
        ),
        (format!("{fpm} = 'ondemand', process_idle_timeout = '3s', max_requests = 50"), ""),
        (
            format!("kind = 'apache-prefork', {spare}, keep_alive_timeout = 0, listen_backlog = 9"),
            "",
        ),
        (
            "kind = 'apache-prefork', keep_alive_timeout = '1.5s', max_keep_alive_requests = 0"
                .into(),
            "",
        ),
        ("kind = 'apache-prefork', max_connections_per_child = 80, server_limit = 900".into(), ""),
    ] {
        let judged = load_all(&strategy, shared, &[]).unwrap().contenders.remove(0);
        let lines = directives(&judged).unwrap();
        // They go after the file's own lines, and must override each.
        let (reader, own) = match strategy.contains("apache") {
            true => (
                APACHE,
                "KeepAlive Off\nMaxKeepAliveRequests 1\nMaxRequestsPerChild 1\nListenBacklog 1",
            ),
            false => (FPM, "pm.max_spawn_rate = 1\npm.max_requests = 1\nlisten.backlog = 1"),
        };
        let pasted = load(reader, &format!("{own}\n{lines}")).unwrap().contenders.remove(0);
        let [judged, pasted] =
            [judged, pasted].map(|it| format!("{:?}", (it.policy, it.workers, it.queue)));
        assert_eq!(judged, pasted);
        assert_eq!(lines.contains("full restart"), reader == APACHE);
    }
}
