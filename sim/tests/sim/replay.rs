//! Recordings for the replay, against the records of each request and the rules of each strategy.

use poolsim_model::replay::{Recording, State, Track, Window};
use poolsim_model::results::Backend;
use poolsim_model::strategy::{Decision, Strategy};
use poolsim_model::time::{MILLISECOND, NEVER, Nanos, SECOND};
use poolsim_model::{Scenario, Trial, pool::PoolState};
use poolsim_sim::{add_replays, replicate, simulate};
use proptest::prelude::*;

use crate::support::*;

const WATERMARK: &str = "kind = 'watermark', low = 5, high = 11, batch = 3";

fn recordings(scenario: &Scenario) -> Vec<Recording> {
    let mut results = simulate(scenario);
    add_replays(&mut results, scenario);
    results.results.into_iter().filter_map(|row| row.replay).collect()
}

fn captions(recording: &Recording) -> Vec<(Nanos, &str)> {
    let caption = |&[tick, text]: &[i64; 2]| {
        (recording.start_ns + tick as u64 * recording.tick_ns, &*recording.texts[text as usize])
    };
    recording.captions.changes().iter().map(caption).collect()
}

fn in_state(cells: &[Track], tick: i64, states: &[State]) -> i64 {
    cells.iter().filter(|cell| states.iter().any(|&it| it as i64 == cell.at(tick))).count() as i64
}

#[test]
fn a_watermark_says_why_it_grows_and_shrinks() {
    let settings =
        "requests = 20; arrivals = { kind = 'constant', rate = 1000 }; work.io = '100ms'";
    let recording = &recordings(&scenario(WATERMARK, settings))[0];
    let (said, stage) = (captions(recording), &recording.stages[0]);
    let texts: Vec<&str> = said.iter().map(|caption| caption.1).collect();
    assert_eq!(
        texts,
        [&["spare 4 < low 5: create 3"; 7][..], &["idle 12 > high 11: retire 3"; 6]].concat()
    );
    assert_eq!(said[1].0 - said[0].0, 3 * MILLISECOND);
    assert_eq!((stage.workers.len(), stage.counts[2].at(recording.end)), (27, 9));
    // The dip below the mark lasts no time, and is kept.
    assert_eq!(stage.dials[0].level.values().min(), Some(4));
    assert_eq!(stage.dials[0].marks, [("low".to_owned(), 5)]);
}

#[test]
fn each_kind_gives_its_own_reasons() {
    let all = ["flash-crowd", "real-servers", "retry-storm", "three-stage", "dispatcher"];
    let all = all.map(|name| recordings(&built_in(name, "replications = 1")));
    let texts: Vec<&String> = all.iter().flatten().flat_map(|it| &it.texts).collect();
    for wanted in [
        "0 of 10 workers idle: queue",
        "0 unused workers: create 1 for it",
        "1 request served: exit",
        "of 40.0 MiB with it: use an idle worker",
        "tick, idle 0 < min spare",
        "1 queued, workers",
        "and the queue has room: queue",
        "no answer in 800 ms: a retry times out",
        "40 queued: reject a request",
        "producers · next queue full at 10: block",
        "transmitter · 10 queued: take 5 messages",
        "distributor · task to process 3, slot 2",
    ] {
        assert!(texts.iter().any(|text| text.contains(wanted)), "{wanted}");
    }
    assert_eq!(texts.iter().find(|text| text.contains(" busy, ")), None, "the default reason");
}

#[test]
fn a_strategy_without_reasons_gets_the_pools_counts() {
    struct One;
    impl Strategy for One {
        fn initial_workers(&self) -> u32 {
            0
        }
        fn decide(&mut self, _: Nanos, pool: &PoolState) -> Option<Decision> {
            (pool.queued() > 0 && pool.workers() == 0).then_some(Decision::Create(1))
        }
    }
    let mut scenario =
        scenario(&fixed(1), "requests = 2; arrivals.kind = 'at-once'; work.io = '1s'");
    scenario.add_strategy("own", || One).unwrap();
    assert_eq!(captions(&recordings(&scenario)[1]), [(0, "0 busy, 0 idle, 1 queued: create 1")]);
}

#[test]
fn a_stage_of_a_pipeline_has_its_strategys_captions_and_marks() {
    let text = format!(
        "requests = 40\narrivals = {{ kind = 'constant', rate = 1000 }}\n\
         stage = [{{ name = 'parse', work.io = '50ms' }}]\nstrategy = [{{ {WATERMARK} }}]"
    );
    let recording = &recordings(&Scenario::parse(&text).unwrap())[0];
    assert_eq!(captions(recording)[0].1, "parse · spare 4 < low 5: create 3");
    assert_eq!(recording.stages[1].dials[1].marks, [("high".to_owned(), 11)]);
}

#[test]
fn a_job_servers_slots_agree_with_its_queues() {
    let recording = &recordings(&built_in("dispatcher", "duration = '1s'; replications = 1"))[0];
    let [_, workers, rollup] = &recording.stages[..] else { panic!("three roles") };
    let slots = workers.slots.concat();
    assert_eq!((slots.len(), recording.completed.at(recording.end)), (12, 500));
    for &[tick, _] in slots.iter().flat_map(Track::changes) {
        assert_eq!(in_state(&slots, tick, &[State::Waiting]), workers.queue.at(tick));
        assert_eq!(in_state(&slots, tick, &[State::Done]), rollup.queue.at(tick));
    }
}

#[test]
fn the_window_is_at_the_worst_burst_after_the_warmup() {
    let step = |rate: u32, seconds: u32| format!("{{ rate = {rate}, duration = '{seconds}s' }}");
    let steps = [(100, 20), (2000, 2), (100, 30), (600, 1), (100, 30), (1000, 2), (100, 30)];
    let steps = steps.map(|(rate, seconds)| step(rate, seconds)).join(", ");
    for (warmup, expected) in [(0, 20), (30, 83)] {
        let settings =
            format!("arrivals = {{ kind = 'profile', steps = [{steps}] }}; warmup = '{warmup}s'");
        let Window { start, burst, end, .. } = Window::of(&scenario(&fixed(1), &settings));
        let burst = burst.unwrap();
        assert!(burst.abs_diff(expected * SECOND) < 100 * MILLISECOND, "{burst}");
        assert!(start < burst - SECOND && burst < end && end < burst + 2 * SECOND);
    }
    let steady = "requests = 99; arrivals = { kind = 'constant', rate = 5 }";
    let Window { start, burst, end, .. } = Window::of(&scenario(&fixed(1), steady));
    assert_eq!((start, burst, end), (0, None, NEVER));
}

#[test]
fn a_recording_is_small_and_stops_its_run_however_large_that_is() {
    let poisson = "requests = 2000000000; arrivals = { kind = 'poisson', rate = 10000 }";
    let closed = "duration = '1h'; arrivals = { kind = 'closed', clients = 3000, think = '10ms' }";
    let at_once = "requests = 50000; arrivals.kind = 'at-once'";
    for (strategy, arrivals) in
        [(PER_REQUEST, poisson), (&fixed(4), poisson), (WATERMARK, closed), (&fixed(4), at_once)]
    {
        let scenario =
            scenario(strategy, &format!("{arrivals}; work.io = '100ms'; replications = 1"));
        let replay = Some(Window { ends_run: true, ..Window::of(&scenario) });
        let trial = Trial::new(&scenario, &scenario.contenders[0], Default::default(), None);
        let summary = replicate(&Trial { replay, ..trial }, 0, None);
        assert!(summary.counts().arrived < 210_000);
        let recording = summary.into_replay().unwrap();
        assert!(recording.is_cut && recording.completed.at(recording.end) > 0);
        assert!(serde_json::to_string(&recording).unwrap().len() < 400_000);
        assert_eq!(recording.stages[0].workers.is_empty(), strategy != fixed(4));
    }
}

#[test]
fn recording_changes_no_figure() {
    for name in
        ["flash-crowd", "retry-storm", "real-servers", "build-graph", "three-stage", "dispatcher"]
    {
        let scenario = built_in(name, "");
        for contender in &scenario.contenders {
            let plain = Trial::new(&scenario, contender, Default::default(), None);
            let recorded = Trial { replay: Some(Window::of(&scenario)), ..plain };
            let [plain, mut recorded] =
                [plain, recorded].map(|it| replicate(&it, 0, None).row(&it, Backend::Sim));
            assert!(recorded.replay.take().is_some() && recorded == plain, "{name}");
        }
    }
}

proptest! {
    #![proptest_config(fixed_cases(24))]

    /// Some windows begin while requests are queued and in service.
    #[test]
    fn a_recording_agrees_with_the_record_of_each_request(
        strategy in prop::sample::select(vec![fixed(3), WATERMARK.into(), format!("{PER_REQUEST}, max = 4"), format!("{BUDGET}, memory = '4MB'")]),
        queue in prop::sample::select(vec!["order = 'fifo'", "order = 'lifo'", "capacity = 3", "max_wait = '20ms'"]),
        requests in prop::sample::select(vec![200, 5000]),
        seed in 0..1000,
    ) {
        let scenario = scenario(&strategy, &format!(
            "requests = {requests}; seed = {seed}; replications = 1; queue = {{ {queue} }}; \
             arrivals = {{ kind = 'poisson', rate = 280 }}; workers.startup_time = '2ms'; \
             work = {{ io = {{ dist = 'exponential', mean = '10ms' }}, memory = '1MB' }}"
        ));
        let (records, recording) = (run(&scenario).records, &recordings(&scenario)[0]);
        let stage = &recording.stages[0];
        for tick in (0..40).map(|part| recording.end * part / 40) {
            let now = recording.start_ns + (tick as u64 + 1) * recording.tick_ns - 1;
            let within = |time: Nanos| (recording.start_ns..=now).contains(&time);
            let count = |test: &dyn Fn(&poolsim_model::recorder::RequestRecord) -> bool| records.iter().filter(|it| test(it)).count() as i64;
            let busy = count(&|it| it.start.is_some_and(|start| start <= now) && it.finish > Some(now));
            let waiting = count(&|it| it.arrival <= now && it.start.or(it.finish) > Some(now));
            prop_assert_eq!(recording.arrived.at(tick), count(&|it| within(it.arrival)));
            prop_assert_eq!(recording.completed.at(tick), count(&|it| it.start.and(it.finish).is_some_and(within)));
            prop_assert_eq!(recording.lost.at(tick), count(&|it| it.start.is_none() && within(it.finish.unwrap_or(it.arrival))));
            prop_assert_eq!([stage.counts[0].at(tick), in_state(&stage.workers, tick, &[State::Busy])], [busy; 2]);
            prop_assert_eq!(stage.queue.at(tick) + in_state(&stage.workers, tick, &[State::Bound]), waiting);
            let staying = stage.stays.iter().filter(|stay| (stay[0]..stay[1]).contains(&tick));
            prop_assert_eq!(staying.count() as i64, stage.queue.at(tick));
        }
    }
}
