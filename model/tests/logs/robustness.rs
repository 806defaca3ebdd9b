//! Files as they are really saved, damaged ones, and any text at all.

use std::io::Write;

use flate2::write::GzEncoder;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::*;

fn lines(count: u64) -> String {
    exact_log((0..count).map(|index| (index * 37, index % 90)))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn the_way_a_log_is_saved_changes_nothing() {
    // Long enough for lines to straddle reads.
    let log = lines(10_000);
    let (head, tail) = log.as_bytes().split_at(70_001);
    let utf16 = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = read("nginx", EXACT, &log);
    assert_eq!(clean.arrivals.len(), 10_000);
    for (index, saved) in [
        [gzip(head), gzip(b""), gzip(tail)].concat(),
        gzip(format!("\u{feff}{log}").as_bytes()),
        utf16,
        log.replace('\n', " \r\n\r\n").into_bytes(),
        log.trim_end().replace('\n', "\r").into_bytes(),
        [&vec![0; 5 << 20], log.as_bytes()].concat(),
    ]
    .iter()
    .enumerate()
    {
        assert!(read("nginx", EXACT, saved) == clean, "variant {index}");
    }
}

#[test]
fn a_few_unreadable_lines_are_counted_and_shown_without_their_text() {
    let stray = "203.0.113.77 - zoë \"GET /account/4711?token=s3cret\"\n";
    let trace = read("nginx", EXACT, lines(2) + stray + &lines(20) + "1700000");
    let note = trace.notes.iter().find(|note| note.contains("unreadable")).unwrap();
    assert!(note.contains("2 lines") && note.contains("line 3,"), "{note}");
    assert!(note.contains("`0.0.0.0 - x \"x /x/0?x=x\"`"), "{note}");
    assert_eq!(trace.arrivals.len(), 22);
}

#[test]
fn a_last_line_that_is_still_being_written_is_left_out() {
    for (format, whole, cut) in [
        (EXACT, "1700000000.000 0.100\n", "1700000001.000 0.2"),
        ("$request_time $msec", "0.100 1700000000.000\n", "0.200 170000"),
    ] {
        let trace = read("nginx", format, whole.repeat(100) + cut);
        assert!(trace.arrivals.len() == 100 && has_note(&trace, "unreadable: 1 line"), "{cut}");
    }
}

#[test]
fn a_zones_name_corrects_a_change_of_the_clocks() {
    for [summer, winter] in [["PDT", "PST"], ["-03", "-04"]] {
        let log = format!("2024-11-03 01:59:59 {summer} 900\n2024-11-03 01:00:00 {winter} 150\n");
        assert_eq!(read("apache", "%{%F %T %Z}t %{msec_frac}t", log).arrivals, [0, 250 * MS]);
    }
}

#[test]
fn more_than_a_few_stop_the_run_and_say_where_the_format_parts() {
    let extra = |count| "1700000000.000 0.100 200\n".repeat(count);
    assert!(open("nginx", Some(EXACT), lines(20) + &extra(5)).is_ok());
    assert!(open("nginx", Some(EXACT), lines(990) + &extra(10)).is_ok());
    let parts = ["11 of 1,001 lines", "access.log:991", "format ends, the line has ` 200`"];
    assert_refused("nginx", Some(EXACT), lines(990) + &extra(11), &parts);
    assert_refused("nginx", Some(EXACT), extra(1), &["1 of 1 "]);
    assert_refused("nginx", None, extra(50_000), &["of the first 10,000", "standard format"]);
    assert_refused("apache", Some("%{sec}t %D"), "1700000000 0.100", &["the line has `.100`"]);
    assert_refused("apache", Some("%{sec}t %400D"), "1700000000 -", &["duration is missing"]);
    assert_refused("apache", Some("%t"), "[31/Feb/2024:10:00:00 +0000]", &["has `31/Feb"]);
}

#[test]
fn files_that_are_not_logs_are_refused() {
    let packed = gzip(lines(1000).as_bytes());
    for (file, part) in [
        (&b"\n \n"[..], "no requests"),
        (&packed[..packed.len() / 2], "cut short or damaged"),
        (b"\x28\xb5\x2f\xfd", "zstd"),
        (&vec![b'a'; 5 << 20], "longer than the limit"),
        (&vec![0; 33 << 20], "holds no values"),
        (b"1.000 0.100\n1700000000.000 0.100\n", "limit of 10 years"),
    ] {
        assert_refused("nginx", Some(EXACT), file, &[part, "access.log"]);
    }
}

#[test]
fn many_open_fields_do_not_multiply_the_time() {
    // Trying every way to divide this line would never end.
    let format = "$a ".repeat(40) + "$msec!";
    assert_refused("nginx", Some(&format), "1 ".repeat(100_000), &["does not fit"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn whatever_clients_send_the_times_come_back(
        requests in vec((1..5000u64, 0..9000u64, "[a-z ]{0,9}", r#"[ -/0-2\[\]\\"é]{0,30}"#), 1..20),
    ) {
        let (mut at, mut log, mut sent) = (0, Vec::new(), Vec::new());
        for (gap, took, user, text) in requests {
            at += gap;
            let text = text.replace('\\', "\\\\").replace('"', "\\\"");
            log.push(format!("{user} \"{text}\" {} {took} \"{text}\"", 1_700_000_000_000 + at));
            sent.push((at, took * MS));
        }
        log.reverse();
        let trace = read("apache", r#"%u "%r" %{msec}t %{ms}T "%{User-Agent}i""#, log.join("\n"));
        let expected: (Vec<_>, Vec<_>) =
            sent.iter().map(|&(at, took)| ((at - sent[0].0) * MS, took)).unzip();
        prop_assert_eq!((trace.arrivals, trace.io.unwrap()), expected);
    }

    #[test]
    fn no_format_panics(
        server in prop::sample::select(&["nginx", "apache", "php-fpm", "gunicorn"][..]),
        format in r#"(\$msec|%t|%\(t\)s|%\{%F %T|%Z|log_format |CustomLog |\}t|[%${}()"'\\ é=;#\nDTds:^9]){0,12}"#,
        line in r#"(2024-01-01 10:00:00|\[01/Jan/2024:10:00:00 \+0000\]|9{19}|[-0-9 ."é]){0,6}"#,
    ) {
        if let Ok(log) = open(server, Some(&format), line) {
            prop_assert_eq!(log.into_trace(1, Replay::default()).unwrap().arrivals, [0]);
        }
    }

    #[test]
    fn damage_costs_only_the_lines_that_it_hits(edits in vec((0..2000usize, any::<u8>()), 1..3)) {
        let mut log = lines(100).into_bytes();
        edits.iter().for_each(|&(at, byte)| log[at] = byte);
        match open("nginx", Some(EXACT), log).and_then(|log| log.into_trace(1, Replay::default())) {
            Ok(trace) => {
                prop_assert!(trace.arrivals.is_sorted() && trace.arrivals.len() >= 96);
                prop_assert!(trace.arrivals.len() == 100 || has_note(&trace, "unreadable"));
            }
            Err(error) => prop_assert!(error.to_string().contains("10 years"), "{error}"),
        }
    }
}
