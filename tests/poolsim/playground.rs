//! `poolsim serve`, over HTTP. The page's tests are in `web/tests`.

mod guards;
mod sliders;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use poolsim::{builtin, lessons};
use serde_json::{Value, json};

use crate::support::Folder;

const SMALL: &str = r#"requests = 50
arrivals = { kind = "poisson", rate = 50 }
work.io = "30ms"
[[strategy]]
kind = "fixed"
size = 2
"#;

struct Server {
    folder: Folder,
    child: Child,
    /// With the port.
    host: String,
}

impl Server {
    fn start(arguments: &str) -> Self {
        let folder = Folder::with(SMALL);
        let arguments = format!("serve --port 0 --no-open {arguments}");
        let mut child = folder.command(&arguments).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let host = url.trim_start_matches("http://").trim_end_matches("/\n").to_owned();
        Self { folder, child, host }
    }

    /// `line` is the method and the path. HTTP 1.0 has its answers in one piece.
    fn send(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let length = body.len();
        let request = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    fn post(&self, body: &str) -> TcpStream {
        self.send("POST /simulate", &format!("Host: {}\r\n", self.host), body)
    }

    fn get(&self, path: &str) -> (u16, String) {
        reply(self.send(&format!("GET {path}"), &format!("Host: {}\r\n", self.host), ""))
    }

    /// The parts of the answer.
    fn ask(&self, question: Value) -> Vec<Value> {
        let (status, body) = reply(self.post(&question.to_string()));
        assert_eq!(status, 200, "{body}");
        body.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The first part, without waiting for the run.
    #[track_caller]
    fn controls(&self, question: Value) -> Value {
        let mut lines =
            BufReader::new(self.post(&question.to_string())).lines().map(Result::unwrap);
        let first = lines.find(|line| line.starts_with('{')).unwrap();
        let first: Value = serde_json::from_str(&first).unwrap();
        assert_eq!(first["part"], "controls", "{first}");
        first
    }

    /// The error in which `text` ends.
    #[track_caller]
    fn refuses(&self, text: &str, cause: &str) -> Value {
        let last = self.ask(json!({ "text": text })).pop().unwrap();
        let said = last["cause"].as_str().unwrap_or("no error");
        assert!(said.contains(cause), "`{said}` lacks `{cause}` for\n{text}");
        last
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The status and the body.
fn reply(mut stream: TcpStream) -> (u16, String) {
    let mut text = String::new();
    // A server that leaves a body unread resets the connection after its answer.
    _ = stream.read_to_string(&mut text);
    (text[9..12].parse().unwrap(), text.split_once("\r\n\r\n").unwrap().1.to_owned())
}

#[test]
fn every_lesson_and_scenario_is_offered_and_runs() {
    let server = Server::start("--time-limit 1min");
    let entries: Vec<Value> = serde_json::from_str(&server.get("/catalogue").1).unwrap();
    assert_eq!(entries.len(), lessons::ALL.len() + builtin::ALL.len());
    for entry in entries {
        let (name, text) = (entry["name"].as_str().unwrap(), &entry["text"]);
        let parts = server.ask(json!({ "name": name, "text": text, "sets": ["replications=1"] }));
        let [controls, report] = &parts[..] else { panic!("{name}: {parts:?}") };
        assert!(report["page"].as_str().is_some_and(|it| it.contains(r#"id="film""#)), "{report}");
        assert_eq!(controls["sliders"][0]["group"], "Load", "{name}");
    }
}

#[test]
fn the_report_is_the_one_that_run_writes() {
    let server = Server::start("");
    let text = format!("name = 'Pair'\n{SMALL}");
    server.folder.write("s.toml", &text);
    server.folder.run("run s.toml --out out").exits(0);
    let page = &server.ask(json!({ "text": text }))[1]["page"];
    assert!(*page == server.folder.read("out/report.html"));
}

#[test]
fn an_error_has_its_place_in_a_browsers_units() {
    let text = SMALL.replace("rate = 50", "'😀' = 1, rate = 50");
    let error = Server::start("").refuses(&text, "unknown key");
    assert_eq!(error["place"], json!({ "line": 2, "from": 31, "to": 35 }));
}

#[test]
fn the_command_needs_a_file_once_the_text_has_changed() {
    let server = Server::start("");
    let command = |name: &str, added: &str| {
        let text = builtin::find(name).unwrap().text.to_owned() + added;
        server.controls(json!({ "name": name, "text": text }))["command"]["words"].clone()
    };
    assert_eq!(command("knee", ""), "poolsim bench knee --on thread");
    assert_eq!(command("knee", "# mine"), "poolsim bench knee.toml --on thread");
    assert_eq!(command("dispatcher", ""), "poolsim bench dispatcher --on process");
}

#[test]
fn a_port_that_is_taken_is_bad_input() {
    let server = Server::start("");
    let port = server.host.strip_prefix("127.0.0.1:").unwrap();
    server.folder.run(&format!("serve --no-open --port {port}")).exits(2).says("choose another");
}
