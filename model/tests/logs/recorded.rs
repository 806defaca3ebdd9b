//! Lines that the four servers wrote, against what the client sent them.

use std::fs;

use crate::*;

/// When each request was sent and how long it was told to sleep, in milliseconds.
const SENT: [(u64, u64); 8] =
    [(0, 514), (131, 233), (283, 252), (323, 63), (540, 125), (572, 107), (581, 247), (581, 182)];
const FINE_STAMPS: [&str; 4] = ["nginx-json", "apache-parts", "apache-ended", "apache-both"];

#[test]
fn every_server_gives_back_what_was_sent() {
    let file = |name: &str| {
        fs::read_to_string(format!("{}/tests/logs/recorded/{name}", env!("CARGO_MANIFEST_DIR")))
    };
    let formats: toml::Table = file("formats.toml").unwrap().parse().unwrap();
    assert_eq!(formats.len(), 16);
    for (name, keys) in &formats {
        let key = |key: &str| keys.get(key).and_then(toml::Value::as_str);
        let lines = file(&format!("{name}.log")).unwrap();
        let log = open(key("server").unwrap(), key("log_format"), lines)
            .and_then(|log| log.into_trace(1, Replay::default()))
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(log.arrivals.len(), SENT.len(), "{name}");
        assert_eq!(log.io.is_none(), name.ends_with("standard"), "{name}");
        let Some(durations) = &log.io else { continue };

        // The durations are far enough apart to tell the requests by.
        let arrival_of = |sleep: u64| {
            let row = durations.iter().position(|took| took.abs_diff((sleep + 2) * MS) <= 2 * MS);
            log.arrivals[row.unwrap_or_else(|| panic!("{name}: no {sleep} in {durations:?}"))]
        };
        let within = if FINE_STAMPS.contains(&&**name) { 3 * MS } else { 2 * SECOND };
        for (sent, sleep) in SENT {
            assert!(arrival_of(sleep).abs_diff(sent * MS) <= within, "{name}: {sent} ms");
        }
    }
}
