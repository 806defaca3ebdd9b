//! Overload, settling, the limiting resource, recovery from a burst, and rare events.

use poolsim_model::results::Resource;
use poolsim_model::{Scenario, Trial, overload};

use crate::support::*;

const STEADY: &str = "duration=60s; arrivals = { kind = 'poisson', rate = 100 }";
/// The same arrivals, without a long-run rate from which to reason.
const PROFILE: &str = "arrivals = { kind = 'profile', steps = [{ rate = 100, duration = '60s' }] }";

#[test]
fn more_work_than_a_resource_can_do_is_overload() {
    for (strategy, settings, cause) in [
        (&*fixed(4), "work.io=50ms", "needs 5.00 workers, out of 4"),
        (PER_REQUEST, "work.cpu=15ms; machine.cpus=1; queue.capacity=9", "1.50 CPUs, out of 1"),
        (PER_REQUEST, "work.io=30ms; machine.io_slots=2", "3.00 I/O slots, out of 2"),
        (PER_REQUEST, "workers.create_time=20ms", "2.00 creators of workers"),
        ("kind = 'budget', cpus = 0.5", "work.io=1s; work.cores=0.01", "CPUs, out of 0.5"),
    ] {
        let row = row(strategy, &format!("{STEADY}; {settings}; replications=2"));
        assert!(row.overloaded && row.warnings[0].contains(cause), "{:?}", row.warnings);
        let row = self::row(strategy, &format!("{PROFILE}; {settings}; replications=2"));
        assert!(row.overloaded && row.warnings[0].contains(cause), "{:?}", row.warnings);
    }
}

#[test]
fn an_overload_that_no_mean_shows_is_seen_in_the_backlog() {
    // Each worker serves for 50 ms and then takes as long to be replaced.
    let recycled = "work.io=50ms; workers.max_requests=1; workers.startup_time=50ms";
    let row = row(&fixed(8), &format!("{STEADY}; {recycled}; replications=2"));
    assert!(row.overloaded && row.warnings[0].contains("still growing"), "{:?}", row.warnings);
}

fn is_known_to_overload(scenario: &Scenario) -> bool {
    overload(&Trial::new(scenario, &scenario.contenders[0], Default::default(), None)).is_some()
}

#[test]
fn a_limit_that_the_run_does_not_reach_hides_no_overload() {
    // The queue grows by 100 - 20 / 0.205 = 2.4 requests a second, and the wait by 25 ms.
    for limit in [
        "queue.capacity=400",
        "queue.max_wait=4s",
        "clients = { timeout = '4s', on_timeout = 'stop' }",
    ] {
        let overloads = |duration| {
            let settings = format!("{STEADY}; work.io=205ms; {limit}; duration={duration}");
            is_known_to_overload(&scenario(&fixed(20), &settings))
        };
        assert_eq!(["20s", "1h"].map(overloads), [true, false], "{limit}");
    }
    let roomy = "workers.memory=1MB; machine = { memory = '1GB', out_of_memory = 'kill' }";
    assert!(is_known_to_overload(&scenario(
        &fixed(20),
        &format!("{STEADY}; work.io=205ms; {roomy}")
    )));
    let server = "kind = 'php-fpm', pm = 'static', max_children = 20";
    assert!(row(server, &format!("{STEADY}; work.io=205ms; duration=20s")).overloaded);
}

#[test]
fn a_profile_overloads_by_the_rate_that_lasts() {
    for (steps, lasts, peaks) in [
        ("{ rate = 10, duration = '5s' }, { rate = 300, duration = '5s' }", true, true),
        ("{ rate = 10, ramp_to = 400, duration = '10s' }", true, true),
        ("{ rate = 300, duration = '5s' }, { rate = 10, duration = '5s' }", false, true),
        ("{ rate = 10, duration = '9s' }, { rate = 300, duration = '1s' }", false, true),
        ("{ rate = 10, ramp_to = 190, duration = '10s' }", false, false),
    ] {
        let settings =
            format!("work.io=20ms; arrivals = {{ kind = 'profile', steps = [{steps}] }}");
        let scenario = scenario(&fixed(4), &settings);
        let trial = Trial::new(&scenario, &scenario.contenders[0], Default::default(), None);
        let found = (overload(&trial).is_some(), trial.peak_overload().is_some());
        assert_eq!(found, (lasts, peaks), "{steps}");
    }
}

#[test]
fn a_trace_overloads_by_its_mean_load_but_not_by_one_slow_request() {
    let trace = |work: f64, last: f64| {
        let rows = String::from_iter((0..200).map(|row| format!("{},{work} ", row * 10)));
        replay(&format!("arrival_ms,io_ms {rows} 2000,{last}"), &fixed(2), "").row
    };
    assert!(trace(20.5, 20.5).overloaded);
    let one_slow = trace(10.0, 60_000.0);
    assert!(!one_slow.overloaded && !one_slow.is_batch());
}

#[test]
fn a_run_too_short_to_settle_names_a_duration_that_is_long_enough() {
    // Erlang's C formula gives M/M/1 at 97% a mean wait of 0.97 / (100 - 97) seconds.
    let settings = "arrivals = { kind = 'poisson', rate = 97 }; \
                    work.io = { dist = 'exponential', mean = '10ms' }";
    let short = row(&fixed(1), &format!("{settings}; duration=10s"));
    assert!(value(&short, "wait_mean_s") < 0.7 * 0.97 / 3.0);
    let needed = short.duration_needed_s.unwrap().ceil();
    let long = row(&fixed(1), &format!("{settings}; duration={needed}s"));
    assert_near(value(&long, "wait_mean_s"), 0.97 / 3.0, 0.15);
    assert_eq!(long.duration_needed_s, None);
    for change in ["arrivals.rate=80", "queue.capacity=10"] {
        let settled = row(&fixed(1), &format!("{settings}; duration=10s; {change}"));
        assert_eq!(settled.duration_needed_s, None, "{change}");
    }
}

#[test]
fn workers_that_restart_together_are_named_however_long_the_run() {
    let recycled =
        "arrivals = { kind = 'constant', rate = 50 }; work.io=20ms; workers.startup_time=3s";
    for (duration, requests) in [("1min", 300), ("10min", 2_000), ("3h", 50_000)] {
        let settings = format!("{recycled}; duration={duration}; workers.max_requests={requests}");
        assert_eq!(row(&fixed(4), &settings).limited_by, Some(Resource::Recycling), "{duration}");
    }
    // Recycling is not to blame for the queue of a pool that is too small for a burst.
    let burst = "arrivals = { kind = 'profile', steps = [{ rate = 50, duration = '9s' }, \
        { rate = 400, duration = '2s' }, { rate = 50, duration = '9s' }] }; work.io=20ms; \
        workers.max_requests=100; workers.startup_time=10ms";
    assert_eq!(row(&fixed(4), burst).limited_by, Some(Resource::Workers));
}

#[test]
fn only_a_burst_has_a_recovery_and_a_pool_without_a_queue_needs_none() {
    let recovery = |arrivals: &str| {
        let settings = format!("duration=60s; work.io=4s; arrivals = {{ {arrivals} }}");
        row(&fixed(500), &settings).value("recovery_s")
    };
    let steps =
        "kind = 'profile', steps = [{ rate = 5, duration = '20s' }, { rate = 90, duration = '2s' }";
    assert_eq!(recovery(&format!("{steps}, {{ rate = 5, duration = '1s' }}]")), Some(0.0));
    assert_eq!(recovery("kind = 'closed', clients = 50"), None);
    let rise = "kind = 'profile', steps = [{ rate = 5, duration = '40s' }, { rate = 110, duration = '20s' }]";
    assert_eq!(recovery(rise), None);
}

#[test]
fn unstated_replications_are_enough_for_what_is_rare() {
    let replications = |settings: &str| {
        scenario(&fixed(4), &format!("{STEADY}; work.io=10ms; {settings}")).replications
    };
    let mmpp = |calm| {
        format!(
            "arrivals = {{ kind = 'mmpp', states = [{{ rate = 20, stay = '{calm}' }}, {{ rate = 900, stay = '1s' }}] }}"
        )
    };
    for ordinary in ["", "work.io = { dist = 'lognormal', mean = '10ms', cv = 2 }", &mmpp("1s")] {
        assert_eq!(replications(ordinary), 10, "{ordinary}");
    }
    // One run in five has a burst, so a thousand have 200.
    assert_eq!(replications(&mmpp("299s")), 1_000);
    assert_eq!(replications(&format!("{}; replications=3", mmpp("299s"))), 3);
    for rare in [
        "arrivals = { kind = 'on-off', sources = 1, rate = 900, on = '1s', off = '5min' }",
        "work.io = { dist = 'pareto', mean = '10ms', shape = 1.5 }",
    ] {
        assert!(replications(rare) > 100, "{rare}");
    }
    let few = row(&fixed(4), &format!("{STEADY}; work.io=10ms; {}; replications=3", mmpp("299s")));
    assert!(few.warnings.concat().contains("Few bursts"), "{:?}", few.warnings);
}

#[test]
fn the_share_that_queued_counts_those_that_found_no_free_worker() {
    let run = replay("arrival_ms,io_ms 0,10 1,10 2,10 30,10 40,10", &fixed(2), "");
    assert_metrics(&run.row, &[("queued_share", 0.2)]);
    // Erlang's C formula for 2 workers at a load of 1 gives a third.
    let random =
        row(&fixed(2), &format!("{STEADY}; work.io = {{ dist = 'exponential', mean = '10ms' }}"));
    assert_near(value(&random, "queued_share"), 1.0 / 3.0, 0.03);
    assert_near(random.theory.unwrap().metrics["queued_share"], 1.0 / 3.0, 1e-9);
}

#[test]
fn overload_is_seen_however_long_the_drain_takes() {
    for work in ["1s", "100s"] {
        assert!(row(&fixed(1), &format!("{PROFILE}; work.io={work}")).overloaded, "{work}");
    }
}

#[test]
fn a_pool_that_keeps_up_or_sheds_is_not_overloaded() {
    for (strategy, settings) in [
        (&*fixed(4), "work.io = { dist = 'exponential', mean = '38ms' }"),
        (&*fixed(4), "work.io=50ms; queue.capacity=20"),
        (&*fixed(4), "work.io=50ms; queue.max_wait=1s"),
        (&*fixed(4), "work.io=50ms; clients = { timeout = '1s', on_timeout = 'stop' }"),
        (&*fixed(4), "work.io=40ms; arrivals = { kind = 'constant', rate = 100 }; duration=60s"),
        (&*fixed(4), "work.io=1s; arrivals = { kind = 'closed', clients = 99 }; duration=60s"),
        (&*fixed(4), "work.io=1s; arrivals = { kind = 'at-once' }; requests=500"),
    ] {
        for arrivals in [STEADY, PROFILE] {
            let row = row(strategy, &format!("{arrivals}; {settings}"));
            assert!(!row.overloaded, "{settings}: {:?}", row.warnings);
        }
    }
}

#[test]
fn requests_that_are_being_served_are_no_backlog() {
    assert!(!row(PER_REQUEST, &format!("{STEADY}; work.io=100s")).overloaded);
    let ramp = "arrivals.steps.0 = { rate = 0, ramp_to = 100, duration = '60s' }; work.io=5s";
    assert!(!row(PER_REQUEST, &format!("{PROFILE}; {ramp}")).overloaded);
}

#[test]
fn a_run_stops_at_the_limit_of_the_backlog_or_of_workers() {
    let flood = "duration=10s; arrivals = { kind = 'constant', rate = 1e6 }; work.io=1h";
    for (strategy, unfinished) in [(&*fixed(1), 4_000_002), (PER_REQUEST, 1_000_001)] {
        let row = row(strategy, flood);
        assert!(row.overloaded && !row.valid);
        assert_eq!((row.counts.arrived, row.counts.unfinished), (unfinished, unfinished));
        assert_eq!((row.value("makespan_s"), row.value("lost_share")), (None, Some(1.0)));
    }
}

#[test]
fn the_resource_that_held_requests_up_is_named() {
    use Resource::*;
    for (strategy, settings, resource) in [
        (&*fixed(40), "work.io=50ms", None),
        (&*fixed(6), "work.io=50ms", Some(Workers)),
        (&*fixed(6), "work.io=50ms; workers.memory=1GB; machine.memory=4GB", Some(Workers)),
        (&*fixed(4), "work.io=50ms; queue.capacity=0", Some(Workers)),
        (PER_REQUEST, "work.io=50ms; workers.startup_time=50ms", Some(Startup)),
        (&*fixed(40), "work.cpu=8ms; machine.cpus=1", Some(Cpu)),
        (&*fixed(2), "work.cpu=18ms; machine.cpus=2", Some(Cpu)),
        (&*fixed(40), "work.io=18ms; machine.io_slots=2", Some(IoSlots)),
        (BUDGET, "work.io=50ms; work.memory=1B; machine.memory=6B", Some(Memory)),
        (BUDGET, "work.io=50ms; work.memory=1B; machine.memory=4B; queue.capacity=0", Some(Memory)),
        (BUDGET, "work.cpu=10ms; machine.cpus=1; queue.capacity=0", Some(Cpu)),
        (
            PER_REQUEST,
            "work.io=50ms; work.memory=1B; machine = { memory = '4B', out_of_memory = 'kill' }",
            Some(Memory),
        ),
    ] {
        let row = row(strategy, &format!("{STEADY}; {settings}; replications=2"));
        assert_eq!(row.limited_by, resource, "{strategy}; {settings}");
    }
    let chain = replay("id,arrival_ms,io_ms,after a,0,10, b,0,10,a c,0,10,b", &fixed(3), "");
    assert_eq!(chain.row.limited_by, Some(Dependencies));
}

#[test]
fn recovery_takes_as_long_as_draining_the_excess() {
    // The burst leaves 2 s × (600 - 200) requests, which drain at 200 - 100 a second.
    let burst = "work.io=20ms; arrivals = { kind = 'profile', steps = [{ rate = 100, duration = \
        '5s' }, { rate = 600, duration = '2s' }, { rate = 100, duration = '20s' }] }";
    let recovers = row(&fixed(4), burst);
    assert_near(value(&recovers, "recovery_s"), 8.0, 0.06);
    assert!(!recovers.overloaded);
    let too_late = row(&fixed(4), &format!("{burst}; duration=11s"));
    assert_eq!(
        (too_late.value("recovery_s"), too_late.value("recovered_share")),
        (None, Some(0.0))
    );
    assert_eq!(row(&fixed(4), &format!("{STEADY}; work.io=20ms")).value("recovered_share"), None);
}

#[test]
fn a_pool_that_is_too_small_only_for_its_tail_is_limited_by_its_workers() {
    let calm = (0..200).map(|second| format!("{second}.25,0.1 ")).collect::<String>();
    let with_burst = format!("arrival_s,io_s {calm} {}", "50.6,0.1 ".repeat(5));
    let limit = |size| replay(&with_burst, &fixed(size), "").row.limited_by;
    assert_eq!([limit(2), limit(5)], [Some(poolsim_model::results::Resource::Workers), None]);
}
