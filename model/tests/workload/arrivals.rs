//! When requests come.

use super::*;

/// The requests in each `window` of a run of `duration`, both in seconds.
fn counts(arrivals: &str, duration: u64, window: u64) -> Vec<f64> {
    let workload = workload(&format!("duration = '{duration}s'\narrivals = {{ {arrivals} }}"));
    let mut counts = vec![0.0; (duration / window) as usize];
    let mut last = 0;
    for request in Requests::new(&workload, 0) {
        assert!(request.arrival >= std::mem::replace(&mut last, request.arrival));
        counts[(request.arrival / 1_000_000_000 / window) as usize] += 1.0;
    }
    assert_near(counts.iter().sum(), workload.expected_size().0, 0.02);
    counts
}

/// Checks the rate, and the variance over the mean of the counts in 20,000 windows of 10 s.
#[track_caller]
fn check_counts(arrivals: &str, rate: f64, dispersion: f64) {
    let (mean, variance) = mean_and_variance(&counts(arrivals, 200_000, 10));
    assert_near(mean / 10.0, rate, 0.015);
    assert_near(variance / mean, dispersion, 0.04);
}

/// How much of a rate's long-run variance shows in 10 s, if its correlation decays at `decay`.
fn within_window(decay: f64) -> f64 {
    1.0 - (1.0 - (-10.0 * decay).exp()) / (10.0 * decay)
}

#[test]
fn poisson() {
    check_counts("kind = 'poisson', rate = '300/min'", 5.0, 1.0);
}

#[test]
fn constant_gaps_do_not_drift() {
    let all = requests("requests = 300001\narrivals = { kind = 'constant', rate = 3 }");
    assert_eq!([0, 2, 300_000].map(|id| all[id].arrival), [0, 666_666_667, 100_000_000_000_000]);
}

#[test]
fn mmpp() {
    let states = "kind = 'mmpp', states = [{ rate = 1, stay = '4s' }, { rate = 21, stay = '1s' }]";
    let (rate_variance, decay) = (0.8 * 0.2 * 400.0, 1.25);
    check_counts(states, 5.0, 1.0 + 2.0 * rate_variance / decay / 5.0 * within_window(decay));
}

#[test]
fn on_off() {
    let sources = "kind = 'on-off', sources = 4, rate = 5, \
        on = { dist = 'exponential', mean = '1s' }, off = { dist = 'exponential', mean = '3s' }";
    let (rate_variance, decay) = (4.0 * 0.25 * 0.75 * 25.0, 4.0 / 3.0);
    check_counts(sources, 5.0, 1.0 + 2.0 * rate_variance / decay / 5.0 * within_window(decay));
}

#[test]
fn on_off_sources_do_not_start_in_step() {
    let sources = "kind = 'on-off', sources = 20000, rate = 4, on = '1s', off = '3s'";
    counts(sources, 8, 1).into_iter().for_each(|count| assert_near(count, 20_000.0, 0.05));
}

#[test]
fn pareto_sources_stay_bursty_over_long_times() {
    let growth = |period: &str| {
        let sources =
            format!("kind = 'on-off', sources = 50, rate = 1, on = {period}, off = {period}");
        let [short, long] =
            [10, 500].map(|window| mean_and_variance(&counts(&sources, 20_000, window)));
        (long.1 / long.0) / (short.1 / short.0)
    };
    assert!(growth("{ dist = 'pareto', mean = '2s', shape = 1.4 }") > 3.0);
    assert!(growth("{ dist = 'exponential', mean = '2s' }") < 2.0);
}

#[test]
fn hawkes() {
    let limit = (1.0f64 - 0.6).powi(-2);
    let dispersion = 1.0 + (limit - 1.0) * within_window((1.0 - 0.6) / 0.5);
    check_counts("kind = 'hawkes', rate = 5, branching = 0.6, delay = '500ms'", 5.0, dispersion);
}

#[test]
fn hawkes_keeps_its_rate_from_the_start_however_long_the_delay() {
    let arrivals = "arrivals = { kind = 'hawkes', rate = 5e7, branching = 0.9, delay = '3650d' }";
    assert_near(requests(&format!("duration = '4ms'\n{arrivals}")).len() as f64, 2e5, 0.01);
}

#[test]
fn renewal() {
    let gaps = "kind = 'renewal', gap = { dist = 'gamma', mean = '200ms', cv = 0.5 }";
    check_counts(gaps, 5.0, 0.25 + (1.0 - 0.0625) / 6.0 / 50.0);
}

#[test]
fn batches_keep_their_mean_size() {
    check_counts("kind = 'poisson', rate = 2, batch = 2.5", 5.0, (4.0 + 9.0) / 2.0 / 2.5);
    // Rounding adds a variance of 1/6.
    let drawn = "kind = 'poisson', rate = 2, batch = { dist = 'uniform', min = 0, max = 4 }";
    check_counts(drawn, 4.0, (16.0 / 3.0 + 1.0 / 6.0) / 2.0);
}

#[track_caller]
fn check_profile(keys: &str, rates: &[f64]) {
    let counts = counts(&format!("kind = 'profile', {keys}"), 10 * rates.len() as u64, 10);
    for (count, rate) in counts.into_iter().zip(rates) {
        assert_near(count / 10.0, *rate, 4.0 / (10.0 * rate + 1.0).sqrt());
    }
}

#[test]
fn a_profile_follows_its_steps_and_ramps_then_holds_or_repeats() {
    let steps = "steps = [{ rate = 0, duration = '10s' }, \
        { rate = 0, ramp_to = 4000, duration = '20s' }, \
        { rate = 8000, ramp_to = 2000, duration = '10s' }]";
    check_profile(steps, &[0.0, 1000.0, 3000.0, 5000.0, 2000.0, 2000.0]);
    check_profile(&format!("{steps}, repeat = true"), &[0.0, 1000.0, 3000.0, 5000.0, 0.0, 1000.0]);
}

#[test]
fn steps_shorter_than_a_gap_are_sampled_exactly() {
    let steps = "kind = 'profile', repeat = true, \
        steps = [{ rate = 0, duration = '150ms' }, { rate = 4, duration = '50ms' }]";
    check_counts(steps, 1.0, 1.0);
}

#[test]
fn a_profile_from_a_file_steps_or_ramps_between_its_rows() {
    check_profile("file = 'rates.csv'", &[0.0, 1000.0, 3000.0, 3000.0, 500.0]);
    check_profile("file = 'rates.csv', ramp = true", &[0.0, 2000.0, 2375.0, 1125.0, 500.0]);
    let length = |ramp: bool| {
        workload(&format!("arrivals = {{ kind = 'profile', file = 'rates.csv', ramp = {ramp} }}"))
            .duration
    };
    assert_eq!([length(false), length(true)], [Some(60_000_000_000), Some(40_000_000_000)]);
}

#[test]
fn a_trace_is_cut_and_then_sped_up_and_its_work_is_not() {
    let keys =
        "arrivals = { kind = 'trace', file = 'trace.csv', from = '10s', to = '20s', speed = 2 }
        work = { cpu = '7ms', io = '1s' }";
    let in_ms =
        |request: &Request| [request.arrival, request.cpu, request.io].map(|ns| ns / 1_000_000);
    let replayed: Vec<_> = requests(keys).iter().map(in_ms).collect();
    assert_eq!(replayed, [[0, 7, 2], [2000, 7, 3], [4500, 7, 4]]);
}

#[test]
fn changing_one_random_quantity_leaves_the_others() {
    let others = |cpu: &str| {
        let keys = format!(
            "requests = 500\narrivals = {{ kind = 'poisson', rate = 9 }}
            work = {{ cpu = {cpu}, io = {{ dist = 'exponential', mean = '1s' }} }}"
        );
        requests(&keys).iter().map(|request| (request.arrival, request.io)).collect::<Vec<_>>()
    };
    assert_eq!(others("0"), others("{ dist = 'gamma', mean = '1s', cv = 2 }"));
}
