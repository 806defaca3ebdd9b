//! One suite of scenarios against the simulator, real threads, and forked and exec'd processes.
//!
//! Events that a check depends on lie 200 ms or more apart.

use poolsim::time::MILLISECOND;
use poolsim::{Outcome, Scenario, WorkerKind};

use crate::support::{Folder, Played, play};

/// Has `check` look at `scenario` on each driver, after the checks that hold for all scenarios.
fn on_every_driver(scenario: &str, check: impl Fn(&Played) + Sync) {
    on_every_driver_in(&Folder::with(scenario), check);
}

fn on_every_driver_in(folder: &Folder, check: impl Fn(&Played) + Sync) {
    let load = |start: &str| {
        poolsim::load(folder.path("s.toml"), &[format!("workers.start={start}")]).unwrap()
    };
    let (forked, execed) = (load("fork"), load("exec"));
    let one = |scenario: &Scenario, kind| {
        let played = play(scenario, kind, Default::default());
        holds_everywhere(&played);
        check(&played);
    };
    let drivers = [
        ("simulator", &forked, None),
        ("threads", &forked, Some(WorkerKind::Thread)),
        ("fork", &forked, Some(WorkerKind::Process)),
        ("exec", &execed, Some(WorkerKind::Process)),
    ];
    std::thread::scope(|scope| {
        for (name, scenario, kind) in drivers {
            std::thread::Builder::new()
                .name(name.into())
                .spawn_scoped(scope, move || one(scenario, kind))
                .unwrap();
        }
    });
}

fn holds_everywhere(Played { row, requests }: &Played) {
    let counts = row.counts;
    assert_eq!(
        counts.arrived,
        counts.completed + counts.rejected + counts.timed_out + counts.failed
    );
    assert_eq!(requests.len() as u64, counts.arrived);
    let mut served: Vec<_> =
        requests.iter().filter(|request| request.outcome == Outcome::Completed).collect();
    assert_eq!(served.len() as u64, counts.completed);
    assert!(
        served.iter().all(
            |request| Some(request.arrival) <= request.start && request.start <= request.finish
        )
    );
    served.sort_by_key(|request| (request.worker, request.start));
    assert!(
        served.array_windows().all(|[a, b]| a.worker != b.worker || a.finish <= b.start),
        "a worker served two at once"
    );
}

fn outcomes(played: &Played) -> String {
    played.requests.iter().map(|request| &request.outcome.name()[..1]).collect()
}

fn ids_by_start(played: &Played) -> Vec<u64> {
    let mut requests = played.requests.clone();
    requests.sort_by_key(|request| request.start);
    requests.iter().map(|request| request.id).collect()
}

fn at_once(requests: u32, rest: &str) -> String {
    format!("requests = {requests}\narrivals.kind = 'at-once'\n{rest}")
}

#[test]
fn the_watermark_example() {
    let scenario = "requests = 20\narrivals = { kind = 'constant', rate = 1000 }\nwork.io = '1500ms'\n\
        strategy = [{ kind = 'watermark', low = 5, high = 11, batch = 3 }]";
    on_every_driver(scenario, |Played { row, .. }| {
        assert_eq!((row.counts.spawned, row.counts.retired), (21, 18));
        assert_eq!(row.value("workers_peak"), Some(27.0));
    });
}

#[test]
fn a_master_forks_on_its_ticks_and_ends_when_the_run_drains() {
    // The second tick may fork two, of which PHP-FPM needs only one.
    for (server, spawned) in
        [("kind = 'php-fpm', pm = 'dynamic', max_children = 9", 2), ("kind = 'apache-prefork'", 3)]
    {
        let rest = format!(
            "work.io = '1500ms'\nstrategy = [{{ {server}, start_servers = 1, min_spare_servers = 1, \
             max_spare_servers = 8, first_tick = '250ms' }}]"
        );
        on_every_driver(&at_once(2, &rest), |Played { row, requests }| {
            assert!(requests[1].start >= Some(250 * MILLISECOND));
            assert_eq!((requests[1].worker, row.counts.spawned), (Some(1), spawned));
        });
    }
}

#[test]
fn keep_alive_holds_a_real_worker_and_a_full_backlog_delays() {
    let rest = "strategy = [{ kind = 'apache-prefork', max_request_workers = 1, listen_backlog = 1, \
        keep_alive_timeout = '250ms' }]\nwork.io = '1ms'\nreplications = 1";
    on_every_driver(&at_once(4, rest), |played| {
        assert_eq!(outcomes(played), "cccc");
        for (request, least) in played.requests.iter().zip([0, 250, 500, 1000]) {
            assert!(request.start >= Some(least * MILLISECOND));
        }
    });
}

#[test]
fn php_fpm_kills_a_real_worker_at_its_time_limit() {
    let rest = "strategy = [{ kind = 'php-fpm', pm = 'static', max_children = 1, \
        request_terminate_timeout = '1s' }]\nwork.io = '1h'";
    on_every_driver(&at_once(1, rest), |played| {
        assert_eq!((&*outcomes(played), played.row.counts.killed), ("f", 1));
    });
}

#[test]
fn ondemand_forks_for_a_connection_and_retires_on_a_tick() {
    let scenario = "duration = '1600ms'\narrivals = { kind = 'constant', rate = 0.1 }\n\
        strategy = [{ kind = 'php-fpm', pm = 'ondemand', max_children = 3, process_idle_timeout = '1s', \
        first_tick = '1350ms', clock_fraction = 0.7 }]";
    on_every_driver(scenario, |Played { row, .. }| {
        assert_eq!((row.counts.completed, row.counts.spawned, row.counts.retired), (1, 1, 1));
    });
}

#[test]
fn java_queues_before_it_grows_and_elastic_grows_first() {
    for (strategy, queued) in [
        ("kind = 'java-executor', core = 1, keep_alive = '20ms'", 1),
        ("kind = 'elastic', min = 1, idle_timeout = '20ms'", 3),
    ] {
        let rest = format!(
            "work.io = '300ms'\nqueue.capacity = 1\nstrategy = [{{ {strategy}, max = 3 }}]"
        );
        on_every_driver(&at_once(5, &rest), |played| {
            assert_eq!((&*outcomes(played), ids_by_start(played)[4]), ("ccccr", queued));
            assert_eq!(played.row.counts.retired, 2);
        });
    }
}

#[test]
fn a_slow_pool_never_delays_an_arrival() {
    let scenario = "requests = 10\narrivals = { kind = 'constant', rate = 1000 }\nwork.io = '30ms'\n\
        strategy = [{ kind = 'fixed', size = 1 }]";
    on_every_driver(scenario, |played| {
        assert!(played.requests.iter().all(|request| request.arrival == request.id * MILLISECOND));
        assert_eq!(ids_by_start(played), (0..10).collect::<Vec<_>>());
        assert!(played.row.value("latency_max_s") >= Some(0.291));
    });
}

#[test]
fn a_fixed_pool_is_used_in_rotation() {
    let scenario = "requests = 6\narrivals = { kind = 'constant', rate = 3 }\nstrategy = [{ kind = 'fixed', size = 3 }]";
    on_every_driver(scenario, |played| {
        assert!(played.requests.iter().all(|request| request.worker == Some(request.id % 3)));
        assert_eq!(played.row.counts.spawned, 0);
    });
}

#[test]
fn a_full_queue_rejects_the_newest_or_the_oldest() {
    for (drop, expected) in [("newest", "cccccrrr"), ("oldest", "ccrrrccc")] {
        let rest = format!(
            "work.io = '5ms'\nqueue = {{ capacity = 3, drop = '{drop}' }}\nstrategy = [{{ kind = 'fixed', size = 2 }}]"
        );
        on_every_driver(&at_once(8, &rest), |played| assert_eq!(outcomes(played), expected));
    }
}

#[test]
fn last_in_is_first_out() {
    let rest = "work.io = '2ms'\nqueue.order = 'lifo'\nstrategy = [{ kind = 'fixed', size = 1 }]";
    on_every_driver(&at_once(5, rest), |played| assert_eq!(ids_by_start(played), [0, 4, 3, 2, 1]));
}

#[test]
fn each_request_gets_a_worker_of_its_own_after_the_stated_costs() {
    let rest = "workers = { create_time = '20ms', startup_time = '50ms', request_overhead = '30ms' }\n\
        strategy = [{ kind = 'per-request', max = 4 }]";
    on_every_driver(&at_once(6, rest), |Played { row, requests }| {
        assert_eq!(
            (row.counts.spawned, row.counts.retired, row.value("workers_peak")),
            (6, 6, Some(4.0))
        );
        for request in requests {
            let ready = (20 * (request.id + 1) + 50) * MILLISECOND;
            assert_eq!(request.worker, Some(request.id));
            assert!(
                request.start >= Some(ready) && request.finish >= Some(ready + 30 * MILLISECOND)
            );
        }
    });
}

#[test]
fn a_budget_admits_what_fits() {
    let rest = "work = { io = '20ms', memory = '3MiB' }\nworkers.memory = '1MiB'\nmachine.memory = '13MiB'\n\
        strategy = [{ kind = 'budget' }]";
    on_every_driver(&at_once(9, rest), |Played { row, .. }| {
        assert_eq!((row.counts.completed, row.counts.spawned), (9, 3));
        assert!(row.value("memory_peak_bytes") <= Some(f64::from(12 << 20)));
        assert!(row.value("makespan_s") >= Some(0.06));
    });
}

#[test]
fn computing_workers_contend_for_their_processor() {
    let rest = "work.cpu = '25ms'\nmachine.cpus = 1\nstrategy = [{ kind = 'fixed', size = 4 }]";
    on_every_driver(&at_once(4, rest), |played| {
        assert!(played.row.value("makespan_s") >= Some(0.0999))
    });
}

#[test]
fn switching_and_paging_slow_computing() {
    // Half the memory is out, which doubles the time; so does a switch as long as its slice.
    for machine in ["memory = '2MiB', paging_cost = 2", "switch_time = '1ms', time_slice = '1ms'"] {
        let rest = format!(
            "work.cpu = '20ms'\nworkers.memory = '1MiB'\nmachine = {{ cpus = 1, {machine} }}\nstrategy = [{{ kind = 'fixed', size = 4 }}]"
        );
        on_every_driver(&at_once(8, &rest), |played| {
            assert!(played.row.value("makespan_s") >= Some(0.26))
        });
    }
}

#[test]
fn io_slots_serve_so_many_at_a_time() {
    let rest = "work.io = '40ms'\nmachine.io_slots = 2\nstrategy = [{ kind = 'fixed', size = 6 }]";
    on_every_driver(&at_once(6, rest), |played| {
        assert_eq!(outcomes(played), "cccccc");
        assert!(played.row.value("makespan_s") >= Some(0.12));
    });
}

#[test]
fn running_out_of_memory_kills_the_newest() {
    let rest = "work = { io = '300ms', memory = '1MiB' }\nmachine = { memory = '2MiB', out_of_memory = 'kill' }\n\
        strategy = [{ kind = 'fixed', size = 3 }]";
    on_every_driver(&at_once(3, rest), |played| {
        assert_eq!(outcomes(played), "ccf");
        assert_eq!((played.row.counts.killed, played.row.counts.spawned), (1, 1));
    });
}

#[test]
fn a_client_that_leaves_stops_its_worker_or_not() {
    let scenario = |work: &str, on_timeout: &str| {
        at_once(
            2,
            &format!(
                "{work}\nclients = {{ timeout = '100ms', on_timeout = '{on_timeout}', retries = 1 }}\nstrategy = [{{ kind = 'fixed', size = 4 }}]"
            ),
        )
    };
    on_every_driver(&scenario("work.io = '600ms'", "continue"), |played| {
        assert_eq!((&*outcomes(played), played.row.value("attempts_mean")), ("tt", Some(2.0)));
        assert!(played.row.value("wasted_work_s") >= Some(2.4));
    });
    for work in [
        "work.io = '1h'",
        "work.cpu = '1h'\nmachine.cpus = 1",
        "work.io = '1h'\nmachine.io_slots = 1",
    ] {
        on_every_driver(&scenario(work, "stop"), |played| {
            assert_eq!(outcomes(played), "tt");
            assert!(played.row.value("makespan_s").unwrap() < 30.0);
        });
    }
}

#[test]
fn too_long_a_wait_times_out() {
    let rest =
        "work.io = '400ms'\nqueue.max_wait = '50ms'\nstrategy = [{ kind = 'fixed', size = 1 }]";
    on_every_driver(&at_once(3, rest), |played| assert_eq!(outcomes(played), "ctt"));
}

#[test]
fn workers_are_recycled() {
    let rest = "workers.max_requests = 3\nstrategy = [{ kind = 'fixed', size = 1 }]";
    on_every_driver(&at_once(10, rest), |played| {
        assert!(played.requests.iter().all(|request| request.worker == Some(request.id / 3)));
    });
}

#[test]
fn a_closed_loop_client_waits_for_its_answer() {
    let scenario = "requests = 8\narrivals = { kind = 'closed', clients = 1, think = '5ms' }\nwork.io = '3ms'\n\
        strategy = [{ kind = 'fixed', size = 2 }]";
    on_every_driver(scenario, |played| {
        assert_eq!(played.requests.len(), 8);
        assert!(
            played
                .requests
                .array_windows()
                .all(|[a, b]| a.finish == Some(b.arrival - 5 * MILLISECOND))
        );
    });
}

#[test]
fn tasks_wait_for_those_they_need_and_priorities_go_first() {
    let folder = Folder::with(
        "arrivals = { kind = 'trace', file = 't.csv' }\nqueue.order = 'priority'\nclients = { timeout = '1s', on_timeout = 'stop' }\n\
         class = [{ name = 'low' }, { name = 'high', priority = 1 }]\nstrategy = [{ kind = 'fixed', size = 1 }]",
    );
    folder.write(
        "t.csv",
        "arrival_s,io_s,id,after,class\n0,0.01,link,a b,high\n0,0.01,a,,low\n0,0.01,b,,low\n0,0.01,urgent,,high\n\
         0,3600,hangs,link,low\n0,0,doomed,hangs,low\n",
    );
    on_every_driver_in(&folder, |played| {
        assert_eq!(outcomes(played), "cccctf");
        assert_eq!(ids_by_start(played)[2..], [1, 3, 2, 0]);
    });
}

#[test]
fn a_flood_of_empty_requests_loses_none() {
    let rest = "strategy = [{ kind = 'fixed', size = 4 }]";
    on_every_driver(&at_once(5000, rest), |played| assert_eq!(played.row.counts.completed, 5000));
}
