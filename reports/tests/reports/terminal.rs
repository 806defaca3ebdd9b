use poolsim_model::results::Latencies;
use poolsim_reports::table;
use unicode_width::UnicodeWidthStr;

use crate::fixtures::*;

/// The first line for `name` under `title`, with single spaces.
fn line(report: &str, title: &str, name: &str) -> String {
    let lines = report.lines().skip_while(|line| !line.starts_with(title)).skip(1);
    let found = lines.take_while(|line| !line.is_empty()).find(|line| line.starts_with(name));
    let found = found.unwrap_or_else(|| panic!("no `{name}` under `{title}` in\n{report}"));
    Vec::from_iter(found.split_whitespace()).join(" ")
}

#[test]
fn a_plain_run_shows_only_what_says_something() {
    let report = table(&simulated(
        r#"name = "Even"
        requests = 2000
        arrivals = { kind = "constant", rate = 100 }
        work = { io = "10ms" }
        strategy = [{ kind = "fixed", size = 2 }]"#,
    ));
    let expected = "\
Even
1 simulated replication of 2,000 requests on threads, so no confidence intervals.
Arrivals: mean 100/s, peak 100/s over 1.00 s, burstiness 0 (Poisson is 1).

fixed had a p99 latency of 10.0 ms.
fixed used 2 workers on average.
Nothing held fixed back by much: its time went on the work itself.

Latency and cost
                latency
strategy  lost     mean      p50      p99  throughput  workers
──────────────────────────────────────────────────────────────
fixed       0%  10.0 ms  10.0 ms  10.0 ms       100/s        2

Limits
strategy  limited by
────────────────────
fixed     nothing
";
    assert_eq!(report, expected);
}

#[test]
fn exact_values_go_under_simulated_ones_and_overload_is_marked() {
    let report = table(&simulated(QUEUES));
    // Erlang C for 4 servers at a load of 3 gives a mean of 15.09 ms.
    assert!(line(&report, "Latency", "└").starts_with("└ exact M/M/c 0% 15.1 ms"));
    assert!(line(&report, "Latency", "small").starts_with("small (overloaded)"));
    assert!(line(&report, "Warnings", "- small").contains("Overloaded"));
}

#[test]
fn differences_say_when_two_cannot_be_told_apart() {
    let mut results = simulated(QUEUES);
    let p99 = &mut results.differences[1].metrics["latency_p99_s"];
    (p99.ci_low, p99.ci_high) = (Some(-0.1), Some(0.1));
    let report = table(&results);
    assert!(
        report.contains("\ntwin cannot be told apart from roomy: latency, loss and"),
        "{report}"
    );
    assert!(report.contains("\nbounded cannot be told apart from roomy by p99.\n"), "{report}");
    let bounded = line(&report, "Differences from roomy", "bounded");
    let lost = format!("bounded {:.1}% -", 100.0 * results.results[2].counts.lost_share());
    assert!(bounded.starts_with(&lost) && bounded.contains("cannot tell"), "{bounded}");
}

#[test]
fn a_finite_job_is_held_against_its_bounds() {
    let report = table(&simulated(MEMORY_BUDGET));
    assert_eq!(
        line(&report, "Makespan", "one"),
        "one-at-a-time 48.0 s 0% 4.00× 12.0 s 8.64 s 1.00 s"
    );
    assert!(line(&report, "Limits", "all-at-once").starts_with("all-at-once (over memory) memory"));
    assert!(line(&report, "Latency", "budget").contains("~12.0 s"));
    assert!(line(&report, "Latency", "~").contains("Fewer than 10 requests"));
}

#[test]
fn impatient_clients_add_waste_and_recovery() {
    let mut results = simulated(RETRY_STORM);
    results.results[1].metrics["recovered_share"].value = Some(0.7);
    let report = table(&results);
    assert!(line(&report, "Timeouts", "short-queue").ends_with("0 s 0%"));
    assert!(line(&report, "Limits", "storm").ends_with("never"));
    assert!(line(&report, "Limits", "retry-budget").ends_with("only in 70.0% of runs"));
}

#[test]
fn each_class_has_a_line() {
    let report = table(&simulated(CLASSES));
    assert!(line(&report, "Request classes", "wide      upload").contains("20.0 ms"));
}

#[test]
fn measurements_stand_beside_their_simulation() {
    let report = table(&measured());
    assert_eq!(
        line(&report, "Simulated against", "watermark, thread").matches("+10.0%").count(),
        2
    );
    assert!(line(&report, "Inside", "budget, process (invalid)").ends_with("4,321 3.00 MiB"));
    assert!(line(&report, "Warnings", "- budget, process (measured)").ends_with("behind."));
    assert!(line(&report, "Flash crowd", "Host: Abacus").ends_with("limited to 1.50 CPUs."));
    assert_eq!(line(&report, "Notes", "-"), "- Runs were interleaved.");
}

#[test]
fn a_table_that_is_too_wide_is_split_and_repeats_the_share_lost() {
    let mut results = simulated(FLASH_CROWD);
    results.results[0].strategy = "工作池".repeat(40);
    results.results[0].metrics.values_mut().for_each(|estimate| estimate.value = Some(1e15));
    let report = table(&results);
    let main = &report[..report.find("Limits").unwrap()];
    let headers = Vec::from_iter(main.lines().filter(|line| line.starts_with("strategy")));
    assert!(headers.len() > 1 && headers.iter().all(|line| line.contains("lost")), "{report}");
    assert!(report.lines().all(|line| line.width() <= 100), "{report}");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let results = hostile();
    for text in
        [table(&results), poolsim_reports::summary_csv(&results), poolsim_reports::json(&results)]
    {
        assert!(text.contains("<script>") && !has_controls(&text), "{text:?}");
    }
}

#[test]
fn the_logs_own_figures_go_under_the_pool_that_served_it() {
    let mut results = simulated(CLASSES);
    let logged = Latencies { latency_mean_s: 0.011, latency_p50_s: 0.006, latency_p99_s: 0.025 };
    results.results[0].logged = Some(logged);
    assert_eq!(line(&table(&results), "Latency", "└ logged"), "└ logged 11.0 ms 6.00 ms 25.0 ms");
}

#[test]
fn a_makespan_with_lost_tasks_is_not_set_against_its_bounds() {
    let report = table(&simulated(
        "requests = 20\narrivals.kind = 'at-once'\nwork.cpu = '1s'\nmachine.cpus = 2
         strategy = [
           { name = 'whole', kind = 'fixed', size = 2 },
           { name = 'drops', kind = 'fixed', size = 2, queue.capacity = 2 },
         ]",
    ));
    assert_eq!(line(&report, "Makespan", "whole"), "whole 10.0 s 0% 1.00× 10.0 s 1.00 s");
    assert_eq!(line(&report, "Makespan", "drops"), "drops 2.00 s 80.0% - 10.0 s 1.00 s");
}

#[test]
fn a_difference_that_is_the_same_in_every_replication_has_no_margin() {
    let report = table(&simulated(
        "requests = 500\narrivals = { kind = 'poisson', rate = 10 }
         work.io = { dist = 'exponential', mean = '3s' }
         strategy = [
           { name = 'quick', kind = 'fixed', size = 200 },
           { name = 'slow', kind = 'fixed', size = 200, workers.request_overhead = '7us' },
         ]",
    ));
    assert!(line(&report, "Differences", "slow").starts_with("slow 0% +7.00 µs ±0 s"), "{report}");
}
