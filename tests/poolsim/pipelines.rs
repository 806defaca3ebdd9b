//! Pipelines on real threads and processes.

use poolsim::{Scenario, WorkerKind};
use rustix::process::Signal;

use crate::support::{Folder, await_processes, finish, play, send};

const THREE_STAGE: &str = include_str!("../../scenarios/three-stage.toml");

/// The logs are read here, apart from the program's own checks.
#[test]
fn every_message_is_logged_once_intact_and_in_its_pairs_order() {
    for (pairs, capacity) in [(1, 1), (2, 1), (16, 2), (64, 10), (256, 1)] {
        let folder = Folder::with(THREE_STAGE);
        let messages = 512;
        let keys = format!(
            "--set producers.count={pairs} --set queue.capacity={capacity} --set requests={messages} --set producers.period=20us"
        );
        let cpus = std::thread::available_parallelism().unwrap().get().min(2);
        let results = finish(
            folder.bench(&format!("{keys} --set machine.cpus={cpus} --logs logs")).spawn().unwrap(),
        )
        .results();
        for row in &results.results {
            assert_eq!(
                (row.counts.completed, &row.failure),
                (messages, &None),
                "{:?}",
                row.warnings
            );
        }
        let runs = folder.list("logs");
        assert_eq!(runs.len(), 4, "two strategies on two kinds of worker");
        for pair in 0..pairs {
            let logs = Vec::from_iter(
                runs.iter().map(|run| folder.read(&format!("logs/{run}/stage-3-lane-{pair}.log"))),
            );
            let expected = Vec::from_iter(
                (pair..messages).step_by(pairs as usize).map(|id| format!("{id} {pair}")),
            );
            let logged =
                Vec::from_iter(logs[0].lines().map(|line| line.rsplit_once(' ').unwrap().0));
            assert_eq!(logged, expected);
            assert!(logs.iter().all(|log| *log == logs[0]), "the checksums differ between runs");
        }
    }
}

#[test]
fn any_strategy_runs_a_stage_and_a_full_queue_blocks_or_drops() {
    let scenario = |when_full: &str| {
        Scenario::parse(&format!(
            "requests = 120
            arrivals = {{ kind = 'constant', rate = 200, batch = 20 }}
            producers = {{ count = 3, addressees = 6, put = 2 }}
            queue = {{ capacity = 2, when_full = '{when_full}' }}
            [[stage]]
            batch = 2
            linger = '1ms'
            work.io = '1ms'
            pool = {{ kind = 'watermark', low = 0, high = 2, batch = 1, max = 3 }}
            [[stage]]
            unpack = true
            pool = {{ kind = 'per-request', max = 2 }}
            [[stage]]
            lanes = 2
            work.io = {{ dist = 'gamma', mean = '200us', cv = 2 }}
            pool.size = 2
            workers.max_requests = 10"
        ))
        .unwrap()
    };
    for kind in [None, Some(WorkerKind::Thread), Some(WorkerKind::Process)] {
        let blocking = play(&scenario("block"), kind, Default::default());
        assert_eq!((blocking.row.counts.completed, &blocking.row.failure), (120, &None));
        assert!(blocking.row.counts.spawned >= 60 + 8, "{:?}", blocking.row.counts);
        assert!(blocking.requests.iter().all(|it| Some(it.arrival) <= it.start
            && it.start.unwrap() + 1_000_000 <= it.finish.unwrap()));
        assert!(blocking.row.stages[0].metrics["blocked_share"].value > Some(0.0));

        let dropping = play(&scenario("drop"), kind, Default::default()).row;
        assert_eq!(dropping.counts.completed + dropping.counts.rejected, 120);
        assert!(dropping.counts.rejected > 0 && dropping.failure.is_none());
        assert!(
            dropping.stages.iter().all(|stage| stage.metrics["blocked_share"].value <= Some(0.0))
        );
    }
}

#[test]
fn the_slow_stage_is_named_and_a_broadcast_wakes_many_for_nothing() {
    let useless = |wake: &str, kind| {
        let text = format!(
            "requests = 96\narrivals.kind = 'at-once'\nproducers.count = 24\nqueue = {{ capacity = 1, wake = '{wake}' }}
            stage = [{{ work.io = '100us' }}, {{ name = 'slow', work.io = '5ms' }}, {{ work.io = '100us' }}]"
        );
        let row = play(&Scenario::parse(&text).unwrap(), kind, Default::default()).row;
        assert_eq!(row.bottleneck.as_deref(), Some("slow"));
        row.stages[0].metrics["useless_wakeups"].value.unwrap()
    };
    for kind in [None, Some(WorkerKind::Thread), Some(WorkerKind::Process)] {
        assert!(useless("broadcast", kind) > 500.0 && useless("signal", kind) < 100.0);
    }
}

#[test]
fn a_killed_stage_process_ends_the_run_with_an_error_and_leaves_nothing() {
    // Busy enough for a victim to die with a lock held now and then.
    let text = "duration = '20s'\narrivals = { kind = 'constant', rate = 50000 }\nproducers.count = 2\nqueue.capacity = 1\nstage = [{ name = 'a' }, { name = 'b' }]";
    for victim in 0..4 {
        let folder = Folder::with(text);
        let child = folder.bench("--on process").spawn().unwrap();
        let workers = await_processes(&folder, "pool-worker", 4);
        std::thread::sleep(std::time::Duration::from_millis(50));
        send(workers[victim], Signal::KILL);
        let ran = finish(child).exits(1).says("was killed");
        assert!(ran.err.contains("producer ") || ran.err.contains("a worker of stage `"));
        assert!(!poolsim::Results::from_json("output", &ran.out).unwrap().results[1].valid);
        await_processes(&folder, "pool", 0);
    }
}

#[test]
fn a_run_that_is_cut_short_ends_its_blocked_workers() {
    let text = "requests = 50\narrivals.kind = 'at-once'\nproducers.count = 5\nqueue.capacity = 1\nstage = [{}, { work.io = '1h' }, {}]";
    let folder = Folder::with(text);
    let results = finish(folder.bench("--deadline 200ms").spawn().unwrap()).exits(3).results();
    assert!(
        results
            .results
            .iter()
            .skip(1)
            .step_by(2)
            .all(|row| row.counts.unfinished == 50 && row.failure.is_none())
    );
    await_processes(&folder, "pool", 0);
}
