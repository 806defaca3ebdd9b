//! A log's format on the first line, empty for the standard one, and then the log.

#![no_main]

use poolsim_fuzz::{accepted, split_first_line};
use poolsim_model::Scenario;
use poolsim_model::input::log::{Log, LogFormat, LogOptions, Replay, Server, Traffic};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (written, lines) = split_first_line(input);
    // A pasted setting may have several lines.
    let written = Some(written.replace('\r', "\n")).filter(|text| !text.is_empty());
    let pool = "requests = 1\narrivals.kind = 'at-once'\n[[strategy]]\nkind = 'apache-prefork'";
    let pool = Scenario::parse(pool).expect("the text is valid");
    for server in [Server::Nginx, Server::Apache, Server::PhpFpm, Server::Gunicorn] {
        let Some(format) = accepted(LogFormat::new(server, written.as_deref())) else { continue };
        let options = LogOptions { format, upstream: true, is_other_pool: false };
        let Some(log) = accepted(Log::read("access.log", lines, options)) else { continue };
        for served_by in [None, Some(&pool)] {
            let trace = log.clone().into_trace(1, Replay { served_by, ..Replay::default() });
            let Some(trace) = accepted(trace) else { continue };
            assert!(trace.arrivals.is_sorted() && Traffic::of(&trace.arrivals).peak_rate > 0);
        }
    }
});
