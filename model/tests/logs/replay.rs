//! The traps of a replay: coarse stamps, connections, and missing lines.

use poolsim_model::input::log::{Crowding, Traffic};
use poolsim_model::input::{Connections, Window};
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use crate::*;

/// Poisson arrivals in milliseconds, at the rate a second that `rate_at` gives for each time.
fn poisson(count: usize, rate_at: impl Fn(u64) -> f64) -> Vec<u64> {
    let (mut rng, mut now) = (Rng::seed_from_u64(5), 0.0);
    let next = |_| {
        now += rng.sample::<f64, _>(Exp1) * 1000.0 / rate_at(now as u64);
        now as u64
    };
    (0..count).map(next).collect()
}

#[test]
fn spreading_undoes_the_bursts_that_a_tick_invents() {
    let arrivals = poisson(20_000, |_| 50.0);
    let workers = |arrivals: &[Nanos]| Crowding::of(arrivals, [20 * MS; 20_000]).workers_for(0.99);
    let truth = workers(&arrivals.iter().map(|at| at * MS).collect::<Vec<_>>());
    // The last clock is a timer of 100 ms that runs late.
    for (tick_us, note) in [(1_000_000, "1.00 s"), (250_000, "250 ms"), (100_300, "100 ms")] {
        let cut = arrivals.iter().map(|at| (at * 1000 / tick_us * tick_us / 1000, 0));
        let trace = read("nginx", EXACT, exact_log(cut));
        assert!(has_note(&trace, &format!("resolution of {note}")), "{:?}", trace.notes);
        assert_eq!(workers(&trace.arrivals), truth, "{note}");
        let moved = trace.arrivals.iter().zip(&arrivals).map(|(a, b)| a.abs_diff(b * MS));
        assert!(moved.max().unwrap() < 2 * tick_us * 1000);
    }
}

#[test]
fn fine_stamps_are_not_mistaken_for_a_tick() {
    let even = read("nginx", EXACT, exact_log((0..100).map(|index| (index * 500, 10))));
    assert_eq!(even.arrivals[99], 49_500 * MS);
    // Pairs of requests in the same millisecond, far apart.
    let pairs = poisson(500, |_| 2.0).into_iter().flat_map(|at| [(at, 0); 2]);
    assert!(has_note(&read("nginx", EXACT, exact_log(pairs)), "resolution of 1.00 ms"));
}

#[test]
fn the_spread_follows_the_seed_and_keeps_the_order_of_ends() {
    let log: String = (1..=50).map(|ms| format!("2024-01-01T00:00:00+00:00 0.{ms:03}\n")).collect();
    let spread = |seed| {
        let log = open("nginx", Some("$time_iso8601 $request_time"), &log);
        log.unwrap().into_trace(seed, Replay::default()).unwrap()
    };
    assert_eq!(spread(1), spread(1));
    assert_ne!(spread(1).arrivals, spread(2).arrivals);
    let Trace { arrivals, io, .. } = spread(3);
    let mut ends: Vec<_> =
        io.unwrap().iter().zip(arrivals).map(|(io, at)| (at + io, *io)).collect();
    ends.sort();
    assert!(ends.is_sorted_by_key(|&(_, took)| took));
}

#[test]
fn a_window_cuts_and_hurries_arrivals_and_a_share_splits_the_work() {
    let log = exact_log((0..5).map(|index| (index * 1000, 100 * (index + 1))));
    let replay = |window| {
        let replay = Replay { window, cpu_share: 0.25, ..Default::default() };
        open("nginx", Some(EXACT), &log).unwrap().into_trace(1, replay)
    };
    let window = Window { from: Some(SECOND), to: Some(3 * SECOND), speed: Some(2.0) };
    let trace = replay(window).unwrap();
    assert_eq!(trace.arrivals, [0, 500 * MS]);
    assert_eq!([trace.cpu.unwrap(), trace.io.unwrap()], [[50 * MS, 75 * MS], [150 * MS, 225 * MS]]);
    let error = replay(Window { from: Some(9 * SECOND), ..Default::default() }).unwrap_err();
    assert!(error.to_string().contains("to 4.00 s"));
}

#[test]
fn a_client_of_apache_reuses_the_connections_that_it_has_free() {
    let connections = |format: &str, lines: &[&str]| {
        read("apache", &format!("%{{msec}}t %{{ms}}T {format}"), lines.join("\n"))
            .connections
            .unwrap()
    };
    // The third overlaps the second, and the last finds both of their connections free.
    let visit = ["0 50 a", "100 50 a", "120 50 a", "130 5 b", "300 50 a", "310 50 a"];
    assert_eq!(connections("%h", &visit), Connections::Kept(vec![0, 1, 0, 0, 2, 4]));
    assert_eq!(connections("%u", &visit), Connections::Kept(vec![0; 6]));
    let strangers =
        Vec::from_iter((0..5000).map(|it| format!("{} 5 10.0.{}.{}", 10 * it, it / 250, it % 250)));
    let strangers = Vec::from_iter(strangers.iter().map(String::as_str));
    assert_eq!(connections("%h", &strangers), Connections::Kept(vec![0; 5000]));
    let counted = ["0 5 a 0", "10 5 a 1", "20 5 a 0"];
    assert_eq!(connections("%h %k", &counted), Connections::Kept(vec![0, 1, 0]));
    assert_eq!(connections("%h %X", &["0 5 a -", "10 5 a -"]), Connections::Closed);
    assert_eq!(connections("%h \"%r\"", &["0 5 a \"GET / HTTP/1.0\""]), Connections::Closed);
    assert_eq!(read("nginx", EXACT, "1.000 0.100").connections, Some(Connections::Closed));
}

#[test]
fn the_notes_say_what_a_log_cannot_show() {
    let steady = read("nginx", EXACT, exact_log((0..1000).map(|index| (index * 10, 40))));
    assert!(has_note(&steady, "median duration is 40.0 ms, and the durations imply 3.99 in"));
    assert!(!has_note(&steady, "backlog") && !has_note(&steady, "Nothing arrives"));

    let one_minute_an_hour = (0..500).map(|index| (index / 100 * 3_600_000 + index % 100 * 600, 1));
    assert!(has_note(&read("nginx", EXACT, exact_log(one_minute_an_hour)), "in 4 gaps of 59.0"));
    assert!(has_note(&read("nginx", "$msec", "1.000"), "stand in for arrivals"));
    let zoneless = read("php-fpm", "%{%F %T}t", "2024-01-01 00:00:00");
    assert!(has_note(&zoneless, "backlog") && has_note(&zoneless, "no offset"));
}

#[test]
fn traffic_figures_agree_with_theory_and_with_counting() {
    let arrivals: Vec<_> = poisson(50_000, |_| 20.0).iter().map(|at| at * MS).collect();
    let traffic = Traffic::of(&arrivals);
    assert!((traffic.mean_rate - 20.0).abs() < 0.3 && (traffic.burstiness - 1.0).abs() < 0.1);
    let from = |start: Nanos| {
        arrivals.partition_point(|&at| at < start + SECOND)
            - arrivals.partition_point(|&at| at < start)
    };
    assert_eq!(Some(traffic.peak_rate), arrivals.iter().map(|&at| from(at)).max());
    assert_eq!(from(traffic.peak_at), traffic.peak_rate);
}
