//! The work that requests bring.

use super::*;

const AT_ONCE: &str = "requests = 400000\narrivals.kind = 'at-once'";

/// Sorted draws, and the mean and cv that the distribution claims. Times are in milliseconds.
fn draw(keys: &str) -> (Vec<f64>, f64, f64) {
    let workload = workload(&format!("{AT_ONCE}\nwork.io = {{ {keys} }}"));
    let mut draws: Vec<u64> = Requests::new(&workload, 0).map(|request| request.io).collect();
    draws.sort_unstable();
    let io = &workload.classes[0].io;
    let cv = (io.second_moment() / io.mean().powi(2) - 1.0).sqrt();
    (draws.into_iter().map(|draw| draw as f64 / 1e6).collect(), io.mean() / 1e6, cv)
}

#[track_caller]
fn check_moments(keys: &str, mean: f64, cv: f64) {
    let (draws, claimed_mean, claimed_cv) = draw(keys);
    assert_near(claimed_mean, mean, 1e-6);
    assert_near(claimed_cv, cv, 1e-6);
    let (drawn_mean, variance) = mean_and_variance(&draws);
    assert_near(drawn_mean, mean, 0.012);
    assert_near(variance.sqrt() / drawn_mean, cv, 0.03);
}

#[track_caller]
fn check_percentiles(keys: &str, median: f64, p99: f64) {
    let (draws, claimed_mean, _) = draw(keys);
    assert_near(draws[200_000], median, 0.02);
    assert_near(draws[396_000], p99, 0.03);
    assert_near(mean_and_variance(&draws).0, claimed_mean, 0.02);
}

#[test]
fn each_family_has_the_mean_and_cv_given() {
    for (dist, cv) in [
        ("lognormal", 0.1),
        ("lognormal", 1.5),
        ("uniform", 0.5),
        ("gamma", 0.3),
        ("gamma", 2.0),
        ("weibull", 0.3),
        ("weibull", 2.0),
        ("pareto", 0.2),
    ] {
        check_moments(&format!("dist = '{dist}', mean = '40ms', cv = {cv}"), 40.0, cv);
    }
}

#[test]
fn each_family_has_the_median_and_p99_given() {
    for (dist, p99) in [
        ("lognormal", 200.0),
        ("uniform", 19.0),
        ("gamma", 10.5),
        ("gamma", 200.0),
        ("weibull", 12.0),
        ("weibull", 200.0),
        ("pareto", 50.0),
    ] {
        check_percentiles(&format!("dist = '{dist}', median = '10ms', p99 = '{p99}ms'"), 10.0, p99);
    }
}

#[test]
fn exponential_by_mean_or_median() {
    check_moments("dist = 'exponential', mean = '40ms'", 40.0, 1.0);
    check_percentiles("dist = 'exponential', median = '10ms'", 10.0, 10.0 * 100f64.log2());
}

#[test]
fn uniform_by_its_ends() {
    check_moments("dist = 'uniform', min = '10ms', max = '70ms'", 40.0, 60.0 / 12f64.sqrt() / 40.0);
}

#[test]
fn pareto_by_mean_and_shape() {
    let percentile = |beyond: f64| 18.0 / beyond.powf(1.0 / 2.5);
    check_percentiles(
        "dist = 'pareto', mean = '30ms', shape = 2.5",
        percentile(0.5),
        percentile(0.01),
    );
}

#[test]
fn a_mixture_weighs_its_parts() {
    let parts = "dist = 'mixture', parts = [{ share = 9, value = '10ms' }, \
        { share = 1, dist = 'exponential', mean = '110ms' }]";
    check_moments(parts, 20.0, (0.9 * 100.0 + 0.1 * 2.0 * 12_100.0 - 400.0f64).sqrt() / 20.0);
}

#[test]
fn empirical_from_a_list_or_a_file() {
    for source in ["values = ['10ms', '40ms', '10ms']", "file = 'samples.csv', column = 'took_ms'"]
    {
        check_moments(&format!("dist = 'empirical', {source}"), 20.0, 0.5f64.sqrt());
    }
}

#[test]
fn every_way_to_write_a_constant() {
    for io in [
        "'4ms'",
        "{ dist = 'constant', value = '4ms' }",
        "{ dist = 'gamma', mean = '4ms', cv = 0 }",
    ] {
        let all = requests(&format!("requests = 300\narrivals.kind = 'at-once'\nwork.io = {io}"));
        assert!(all.iter().all(|request| request.io == 4_000_000), "{io}");
    }
}

#[test]
fn classes_have_their_shares_and_inherit_the_work_that_they_leave_out() {
    let all = requests(&format!(
        "{AT_ONCE}\nwork = {{ io = '1ms', memory = '1kB' }}
        class = [{{ name = 'a', share = 3 }}, {{ name = 'b', share = 0 }}, \
        {{ name = 'c', share = 1, io = '9ms' }}]"
    ));
    let count =
        |class, io| all.iter().filter(|r| (r.class, r.io, r.memory) == (class, io, 1000)).count();
    assert_eq!(count(0, 1_000_000) + count(2, 9_000_000), all.len());
    assert_near(count(2, 9_000_000) as f64, 100_000.0, 0.01);
}
