//! The sentences that a report opens with.

mod claims;
mod situations;

use poolsim_reports::{finding, table};

use crate::fixtures::*;

/// The finding for these of the strategies in [`QUEUES`].
fn of_queues(names: &[&str]) -> Vec<String> {
    let mut results = simulated(QUEUES);
    results.results.retain(|row| names.contains(&&*row.strategy));
    finding(&results)
}

#[test]
fn it_names_the_best_with_its_lead_cost_and_limit() {
    let results = simulated(MEMORY_BUDGET);
    let expected = [
        "budget did best: a makespan of 12.0 s, 75% below the 48.0 s of one-at-a-time.",
        "budget used 4 workers and 687 MiB on average, where one-at-a-time used 1 worker and 172 MiB.",
        "budget was limited by the processors.",
        "Not ranked, for needing more memory than the machine has: all-at-once (makespan 118 s).",
    ];
    assert_eq!(finding(&results), expected);
    assert!(table(&results).contains(&expected.join("\n")));
}

#[test]
fn dropping_load_does_not_win() {
    let finding = of_queues(&["bounded", "roomy"]);
    assert!(finding[0].starts_with("roomy did best"), "{finding:?}");
    assert!(finding[3].starts_with("A lower p99 latency came with more requests lost: bounded ("));
}

#[test]
fn a_winner_that_lost_requests_says_so_in_the_headline() {
    let mut results = simulated(QUEUES);
    results.results.truncate(1);
    (results.results[0].counts.arrived, results.results[0].counts.completed) = (1_000_000, 999_999);
    assert!(finding(&results)[0].ends_with("but it lost <0.01% of the requests."));
}

#[test]
fn equals_cannot_be_told_apart() {
    assert!(of_queues(&["roomy", "twin"])[0].starts_with("roomy and twin cannot be told apart"));
    let mut results = simulated(QUEUES);
    results.results.truncate(2);
    *results.results[1].metrics["latency_p99_s"].value.as_mut().unwrap() *= 1.02;
    for (low, expected) in [(-1e-3, "roomy and twin cannot"), (1e-4, "roomy did best")] {
        let paired = &mut results.differences[0].metrics["latency_p99_s"];
        (paired.ci_low, paired.ci_high) = (Some(low), Some(3e-3));
        assert!(finding(&results)[0].starts_with(expected));
    }
    // Without pairs, a gap well inside the two intervals decides nothing.
    results.differences.clear();
    assert!(finding(&results)[0].starts_with("roomy and twin cannot"));
}

#[test]
fn unsound_figures_are_not_ranked_or_are_flagged() {
    assert!(of_queues(&["roomy", "small"]).contains(&"Not ranked: small (overloaded).".to_owned()));
    assert_eq!(of_queues(&["small"])[0], "small does not cope with this load: it is overloaded.");
    let mut results = simulated(MEMORY_BUDGET);
    results.results[2].valid = false;
    assert!(finding(&results)[0].starts_with("one-at-a-time did best"));
    results.results.iter_mut().for_each(|row| row.valid = false);
    assert!(finding(&results)[0].starts_with("These results cannot tell which strategy is best"));
    results.results.iter_mut().for_each(|row| row.counts.completed = 0);
    assert_eq!(finding(&results), ["No request completed."]);
}

#[test]
fn a_measurement_is_held_against_its_simulation() {
    assert!(finding(&measured()).last().unwrap().ends_with("(a gap of +10.0%)."));
}

#[test]
fn a_tie_is_followed_by_the_cost_and_the_limit_of_the_cheapest() {
    let mut results = simulated(QUEUES);
    results.results[1].metrics["workers_mean"].value = Some(3.0);
    let finding = finding(&results);
    assert!(finding[1].starts_with("Of those, twin cost least"), "{finding:?}");
    assert!(finding[2].starts_with("twin was limited by"), "{finding:?}");
}

#[test]
fn a_clearly_higher_mean_breaks_a_tie_in_p99() {
    let mut results = simulated(STARTER);
    results.differences.clear();
    let finding = finding(&results);
    assert!(finding[0].starts_with("watermark and budget did best"), "{finding:?}");
    let tie_break = finding.iter().find(|it| it.starts_with("By p99, these runs cannot tell"));
    assert!(tie_break.unwrap().ends_with("decides: 44.0 ms against 63.6 ms."), "{finding:?}");
}

#[test]
fn kills_and_paging_are_named_and_are_no_timeouts() {
    let job = |fate: &str| {
        table(&simulated(&format!(
            "requests = 4\narrivals.kind = 'at-once'\nwork = {{ cpu = '1s', memory = '1GiB' }}
             machine = {{ cpus = 4, memory = '3GiB', out_of_memory = '{fate}' }}
             strategy = [{{ kind = 'fixed', size = 4 }}, {{ kind = 'budget' }}]"
        )))
    };
    let (killed, paged) = (job("kill"), job("page"));
    assert!(
        killed.contains("- fixed: Out of memory: the workers that held most were killed (1 in")
    );
    assert!(!killed.contains("Timeouts") && !killed.contains("Paging"), "{killed}");
    assert!(
        paged.contains("- fixed: Paging: memory peaked at 4.00 GiB on a machine with 3.00 GiB")
    );
}

#[test]
fn a_server_that_stops_early_is_not_ranked() {
    let results = simulated(
        "duration = '10s'
        arrivals = { kind = 'constant', rate = 2, batch = 8 }
        work.io = { dist = 'gamma', mean = '100ms', cv = 0.3 }
        strategy = [
          { name = 'runs', kind = 'job-server', max_processes = 2 },
          { name = 'stops', kind = 'job-server', max_processes = 8, placement = 'round-robin', script = [{ at = '0.6s', do = 'stop' }] },
        ]",
    );
    let said = finding(&results);
    assert!(said[0].starts_with("runs did best"), "{said:?}");
    assert!(said.contains(&"Not ranked: stops (ended early).".to_owned()), "{said:?}");
    assert!(results.differences.is_empty());
}
