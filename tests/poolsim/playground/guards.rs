//! What the server refuses, and what it holds a scenario to.

use std::net::TcpStream;

use poolsim::builtin;
use poolsim_model::scenario::{Files, Source};
use procfs::process::{LimitValue, Process};
use serde_json::json;

use super::{SMALL, Server, reply};
use crate::support::{await_processes, eventually, processes};

/// A simulator is named after `/proc/self/exe`.
const SIMULATOR: &str = "exe";
/// Two requests, and billions of crashes between them.
const ENDLESS: &str = r#"duration = "3000d"
replications = 1000
arrivals = { kind = "constant", rate = "1/2000d" }
work.io = "1ms"
strategy = [{ kind = "job-server", max_processes = 2, crash_every = "10ms" }]
"#;

fn endless(server: &Server) -> TcpStream {
    server.post(&json!({ "text": ENDLESS }).to_string())
}

#[test]
fn it_listens_on_loopback_only() {
    let server = Server::start("");
    let process = Process::new(server.child.id() as i32).unwrap();
    let owned: Vec<_> = process.fd().unwrap().flatten().map(|it| it.target).collect();
    let mut sockets = process.tcp().unwrap();
    sockets.extend(process.tcp6().unwrap_or_default());
    sockets.retain(|it| owned.contains(&procfs::process::FDTarget::Socket(it.inode)));
    assert_eq!(
        Vec::from_iter(sockets.iter().map(|it| it.local_address.to_string())),
        [&*server.host]
    );
    assert!(server.host.starts_with("127.0.0.1:"));
}

#[test]
fn foreign_hosts_and_origins_are_refused() {
    let server = Server::start("");
    let own = &server.host;
    for (headers, status) in [
        (format!("Host: {own}\r\nOrigin: http://{own}\r\n"), 200),
        ("Host: localhost:9000\r\nOrigin: http://localhost:9000\r\n".into(), 200),
        (String::new(), 403),
        ("Host: other.example\r\n".into(), 403),
        ("Host: localhost.other.example\r\n".into(), 403),
        ("Host: localhost:80@other.example\r\n".into(), 403),
        ("Host: other.example\r\nOrigin: http://other.example\r\n".into(), 403),
        (format!("Host: {own}\r\nHost: other.example\r\n"), 403),
        (format!("Host: {own}\r\nOrigin: http://other.example\r\n"), 403),
        (format!("Host: {own}\r\nOrigin: http://127.0.0.1:1\r\n"), 403),
        (format!("Host: {own}\r\nOrigin: null\r\n"), 403),
    ] {
        for (line, body) in [("GET /", ""), ("POST /simulate", r#"{"text": ""}"#)] {
            assert_eq!(reply(server.send(line, &headers, body)).0, status, "{line}\n{headers}");
        }
    }
}

#[test]
fn no_file_is_read() {
    let server = Server::start("");
    let whole = |arrivals: &str, work: &str, strategy: &str| {
        format!(
            "duration = '1s'\narrivals = {{ {arrivals} }}\nwork.io = {work}\nstrategy = [{{ {strategy} }}]"
        )
    };
    let (random, brief, fixed) =
        ("kind = 'poisson', rate = 5", "'1ms'", "kind = 'fixed', size = 1");
    let log = "kind = 'log', file = 'FILE', server = 'nginx', log_format = '$msec $request_time'";
    let stage = "duration = '1s'\nproducers.period = '1s'\n[[stage]]\npool = { kind = 'php-fpm', config = 'FILE' }";
    for (contents, text) in [
        ("arrival_s\n0\n0.5\n", whole("kind = 'trace', file = 'FILE'", brief, fixed)),
        ("time,rate\n0,5\n1,5\n", whole("kind = 'profile', file = 'FILE'", brief, fixed)),
        ("1700000000.100 0.010\n1700000000.200 0.010\n", whole(log, brief, fixed)),
        ("1ms\n2ms\n", whole(random, "{ dist = 'empirical', file = 'FILE' }", fixed)),
        ("StartServers 2\n", whole(random, brief, "kind = 'apache-prefork', config = 'FILE'")),
        ("[www]\npm = static\npm.max_children = 2\n", stage.to_owned()),
    ] {
        server.folder.write("data", contents);
        server.folder.write("s.toml", &text.replace("FILE", "data"));
        server.folder.run("check s.toml").exits(0);
        for name in ["data", server.folder.path("data").to_str().unwrap(), "missing"] {
            let error = server.refuses(&text.replace("FILE", name), "reads no files");
            assert!(error["place"]["line"].is_u64(), "{error}");
        }
    }
    assert_eq!([server.get("/s.toml").0, server.get("/reports/../s.toml").0], [404; 2]);
}

#[test]
fn a_sealed_file_is_no_configuration_whose_includes_are_followed() {
    let text =
        SMALL.replace("kind = \"fixed\"\nsize = 2", "kind = 'apache-prefork'\nconfig = 'own'");
    let load = |files| Source::new("s", &text, files).load(&[]);
    const FILES: &[(&str, &str)] = &[("own", "StartServers 2\nIncludeOptional none/*.conf\n")];
    load(Files::Embedded(FILES)).unwrap();
    assert!(load(Files::Sealed(FILES)).unwrap_err().to_string().contains("reads no files"));
}

#[test]
fn a_built_in_has_its_own_data_and_not_the_folders() {
    let server = Server::start("");
    server.folder.write("build-graph.csv", "no trace");
    let text = builtin::find("build-graph").unwrap().text;
    assert_eq!(server.ask(json!({ "name": "build-graph", "text": text }))[1]["part"], "report");
    server.refuses(text, "reads no files");
}

#[test]
fn a_long_or_broken_body_is_refused() {
    let server = Server::start("");
    let padded =
        |bytes: usize| json!({ "text": format!("{SMALL}#{}", "x".repeat(bytes)) }).to_string();
    assert_eq!(reply(server.post(&padded(255 << 10))).0, 200);
    let (status, why) = reply(server.post(&padded(256 << 10)));
    assert!(status == 413 && why.contains("256 KiB"), "{why}");
    assert_eq!(reply(server.post("{")).0, 400);
}

#[test]
fn too_much_work_is_refused_or_stopped() {
    let server = Server::start("--time-limit 1s");
    server.refuses(&SMALL.replace("requests = 50", "requests = 1e9"), "up to 200,000,000");
    server.refuses(ENDLESS, "longer than the playground's 1.00 s");
    await_processes(&server.folder, SIMULATOR, 0);
}

#[test]
fn too_much_memory_is_stopped() {
    let server = Server::start("--time-limit 1min");
    let text =
        "requests = 1\narrivals.kind = 'at-once'\nstage = [{ lanes = 999, pool.size = 1000 }]";
    server.refuses(text, "1 GiB of memory");
    assert_eq!(server.ask(json!({ "text": SMALL }))[1]["part"], "report");
}

#[test]
fn two_run_a_few_wait_and_all_stop_when_nobody_listens() {
    let mut server = Server::start("--time-limit 1min");
    let mut listeners: Vec<TcpStream> = (0..16).map(|_| endless(&server)).collect();
    listeners.iter().for_each(|stream| _ = stream.peek(&mut [0]).unwrap());
    let simulator = Process::new(await_processes(&server.folder, SIMULATOR, 2)[0]).unwrap();
    eventually("a simulator that can open no file", || {
        matches!(simulator.limits().ok()?.max_open_files.hard_limit, LimitValue::Value(0))
            .then_some(())
    });
    assert_eq!(reply(endless(&server)).0, 503);
    assert_eq!(server.get("/").0, 200);
    assert_eq!(processes(&server.folder, SIMULATOR).len(), 2);
    listeners.clear();
    await_processes(&server.folder, SIMULATOR, 0);

    let _listener = endless(&server);
    await_processes(&server.folder, SIMULATOR, 1);
    server.child.kill().unwrap();
    await_processes(&server.folder, SIMULATOR, 0);
}
