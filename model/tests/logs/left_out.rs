//! The lines of a proxy's log that never reached the pool.

use crate::*;

const FORMAT: &str = r#"$msec "$request" $status $request_time"#;

/// A line a second. Each kind of line is a path, a status, milliseconds, and how often it comes.
fn log(kinds: &[(&str, u16, u64, usize)]) -> String {
    let lines = kinds.iter().flat_map(|kind| std::iter::repeat_n(kind, kind.3)).zip(100..);
    let line = |(&(path, status, took, _), second)| {
        format!("{second}.000 \"GET {path} HTTP/1.1\" {status} {}\n", decimal(took))
    };
    lines.map(line).collect()
}

fn kept(kinds: &[(&str, u16, u64, usize)]) -> Vec<u64> {
    read("nginx", FORMAT, log(kinds)).io.unwrap().iter().map(|work| work / MS).collect()
}

const PAGES: (&str, u16, u64, usize) = ("/page/1", 200, 240, 3);

#[test]
fn only_requests_that_went_upstream_reach_the_pool() {
    let format = "$msec $request_time $upstream_response_time";
    let log = "10.000 0.001 -\n12.000 1.500 0.200\n12.100 0.000 -\n13.000 0.100 0.100\n";
    let trace = read("nginx", format, log);
    assert!(has_note(&trace, "2 requests with no"));
    assert_eq!((trace.arrivals, trace.io.unwrap()), (vec![0, 2400 * MS], vec![200 * MS, 100 * MS]));
    assert_eq!(read("nginx", format, "10.000 0.001 -\n").io.unwrap(), [MS]);

    let options = LogOptions { upstream: false, ..options("nginx", Some(format)).unwrap() };
    let all = Log::read("a", log.as_bytes(), options).unwrap().into_trace(1, Replay::default());
    assert_eq!(all.unwrap().io.unwrap(), [MS, 1500 * MS, 0, 100 * MS]);
}

#[test]
fn files_redirects_cache_hits_and_websockets_are_left_out() {
    for local in [
        ("/static/site.css?v=7", 200, 0, 30),
        ("/img/to-a-slow-client.PNG", 200, 900, 2),
        ("/videos/intro.mp4", 206, 30_000, 9),
        ("/old-address", 301, 0, 9),
        ("/page/2", 200, 0, 9),
        ("/socket", 101, 60_000, 2),
    ] {
        assert_eq!(kept(&[PAGES, local]), [240; 3], "{local:?}");
    }
    let trace = read("nginx", FORMAT, log(&[PAGES, ("/a.js", 200, 0, 2), ("/ws", 101, 9, 1)]));
    assert!(has_note(&trace, "2 requests for static files") && has_note(&trace, "1 upgraded"));
    // With no path in the log, their time alone tells.
    let bare = exact_log([(0, 0), (1000, 240), (2000, 0), (3000, 0)]);
    assert_eq!(read("nginx", EXACT, bare).arrivals.len(), 1);
}

#[test]
fn what_the_application_makes_stays() {
    let images = [("/thumbnails/1.jpg", 200, 80, 5), ("/img/1.jpg", 200, 0, 50)];
    assert_eq!(kept(&images), [80; 5]);
    assert_eq!(kept(&[("/ping", 200, 0, 2), ("/ping", 200, 1, 1)]), [0, 0, 1]);
    assert_eq!(kept(&[("/a.css", 200, 0, 2)]), [0, 0]);
}

#[test]
fn a_refused_request_needs_the_work_of_its_route() {
    let refused = ("/page/2", 502, 0, 1);
    assert_eq!(kept(&[("/health", 200, 2, 1), PAGES, refused]), [2, 240, 240, 240, 240]);
}

#[test]
fn apache_serves_files_from_its_own_pool_but_not_from_another() {
    let log = "0 90 \"GET /index.php HTTP/1.1\"\n100 1 \"GET /a.css HTTP/1.1\"\n\
               200 0 \"OPTIONS * HTTP/1.0\"\n";
    for (is_other_pool, requests) in [(false, 2), (true, 1)] {
        let own = options("apache", Some("%{msec}t %{ms}T \"%r\"")).unwrap();
        let log = Log::read("a", log.as_bytes(), LogOptions { is_other_pool, ..own }).unwrap();
        assert_eq!(log.into_trace(1, Replay::default()).unwrap().arrivals.len(), requests);
    }
}
