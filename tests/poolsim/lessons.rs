//! Every number in every lesson, against the engine, the scenario, a formula or a recording.

mod text;

use std::collections::HashMap;

use poolsim::lessons;

use self::text::{Run, Text};
use crate::support::Folder;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn every_lesson_in_the_folder_is_whole_listed_and_tested() {
    let files = std::fs::read_dir(format!("{PROJECT}/scenarios/lessons")).unwrap();
    assert_eq!(files.count(), lessons::ALL.len());
    let listing = Folder::with("").run("list").exits(0).out;
    for lesson in lessons::ALL {
        let (name, title) = (lesson.name, lesson.title());
        assert_eq!(poolsim::load(name, &[]).unwrap().name, title, "a scenario may hide {name}");
        assert!(listing.lines().any(|line| line.starts_with(name) && line.ends_with(title)));
        assert!(lesson.question_html().ends_with("?</p>\n"), "{name}");
        assert!(lesson.reason_html().contains("<strong>"), "{name}");
        assert!(lesson.try_html().starts_with("<ul>"), "{name}");
        let link = format!("[{title}](../scenarios/lessons/{name}.md)");
        assert!(include_str!("../../docs/lessons.md").contains(&link), "{name}");
        assert!(include_str!("lessons.rs").contains(&format!("Text::of({name:?})")), "{name}");
    }
}

#[test]
#[should_panic(expected = "but the value is 5")]
fn a_wrong_number_fails() {
    Text::of("knee").0.says("and # workers", [5.0]);
}

#[test]
#[should_panic(expected = "nothing checks")]
fn an_unchecked_number_fails() {
    Text::of("knee").0.says("and # workers", [4.0]);
}

/// The mean wait of an M/M/c queue by Erlang's C formula, in the unit of `work`.
fn erlang_wait(load: f64, workers: f64, work: f64) -> f64 {
    let blocking = (1..=workers as u32).fold(1.0, |b, n| load * b / (f64::from(n) + load * b));
    let waiting = blocking / (1.0 - load / workers * (1.0 - blocking));
    waiting * work / (workers - load)
}

#[track_caller]
fn assert_near(simulated: f64, formula: f64, share: f64) {
    assert!((simulated / formula - 1.0).abs() < share, "{simulated} against {formula}");
}

#[test]
fn the_knee() {
    let (mut text, run) = Text::of("knee");
    let (rate, work) = (run.key("arrivals/rate"), run.key("work/io/mean"));
    let (load, sizes) = (rate * work / 1e3, ["strategy/0/size", "strategy/1/size"]);
    let sizes @ [small, large] = sizes.map(|key| run.key(key));
    let [slow, fast] = ["four", "five"].map(|pool| run.wait(pool));
    text.says("# workers are busy #%", [small, 100.0 * load / small]);
    text.says("With #% more", [100.0 * (large / small - 1.0)]);
    text.says("# times shorter: # ms in place of # ms", [slow / fast, fast, slow]);
    text.says("from # requests a second to #", sizes.map(|size| size * 1e3 / work - rate));
    let formula = sizes.map(|size| erlang_wait(load, size, work));
    text.says("gives # ms and # ms", formula);
    assert_near(slow, formula[0], 0.1);
    assert_near(fast, formula[1], 0.1);

    let half = text.next_change();
    assert_eq!(half.key("arrivals/rate"), rate / 2.0);
    text.says("saves only # ms", [half.wait("four") - half.wait("five")]);
    let even = text.next_change();
    assert_eq!(even.key("work/io"), work);
    text.says("the wait is # ms", [even.wait("four")]);
}

#[test]
fn bursts() {
    let (mut text, run) = Text::of("bursts");
    let (small, large, steady) = ("for-the-mean", "for-the-burst", text.next_change());
    let step =
        |n: u8| ["rate", "duration"].map(|key| run.key(&format!("arrivals/steps/{n}/{key}")));
    let rate = (0..3).map(|n| step(n)[0] * step(n)[1]).sum::<f64>() / run.key("duration");
    assert_eq!(steady.key("arrivals/rate"), rate);
    let (size, work) = (run.key("strategy/0/size"), run.key("work/io") / 1e3);
    text.says(
        "# requests a second, # workers are busy #%",
        [rate, size, 100.0 * rate * work / size],
    );
    text.says("within, is # ms", [steady.p99(small)]);
    text.says("# ms, # times as long", [run.p99(small), run.p99(small) / steady.p99(small)]);

    let (capacity, [peak, length]) = (size / work, step(1));
    let backlog = (peak - capacity) * length / 1e3;
    text.says(
        "# requests a second, and the burst brings # for # s",
        [capacity, peak, length / 1e3],
    );
    text.says("leaves # in the queue, which take # s", [backlog, backlog / capacity]);
    assert_near(run.metric(small, "queue_peak"), backlog, 0.05);
    let (size, idle) = (run.key("strategy/1/size"), run.metric(large, "idle_mean"));
    text.says("keeps the p99 at # ms", [run.p99(large)]);
    text.says("# workers that are idle #%", [size, 100.0 * idle / size]);

    text.says("back at # ms", [steady.p99(small)]);
    let bounded = text.next_change();
    text.says("# ms, but turns away #%", [bounded.p99(small), bounded.lost_percent(small)]);
}

#[test]
fn the_cost_of_a_spawn() {
    let (mut text, run) = Text::of("spawn-cost");
    let (rate, spawn) = (run.key("arrivals/rate"), run.key("workers/create_time"));
    let (wait, busy) = (run.wait("spawn-each"), rate * spawn / 1e3);
    text.says("takes # ms, and # requests", [spawn, rate]);
    text.says("waits # ms, # times", [wait, wait / spawn]);
    text.says("# workers has a wait of # ms", [run.key("strategy/0/size"), run.wait("reuse")]);
    text.says("busy #%", [100.0 * busy]);
    // Pollaczek and Khinchine's wait for an M/D/1 queue, and then the spawn itself.
    let formula = spawn * busy / (2.0 * (1.0 - busy)) + spawn;
    text.says("gives # ms", [formula]);
    assert_near(wait, formula, 0.15);
    text.says("more than # requests", [1e3 / spawn]);

    let beyond = text.next_change();
    let served = ["spawn-each", "reuse"].map(|pool| beyond.throughput(pool));
    text.says("serves # requests a second, and reuse serves #", served);
    let side_by_side = text.next_change();
    text.says("falls to # ms", [side_by_side.wait("spawn-each")]);
}

#[test]
fn flapping() {
    let (mut text, run) = Text::of("flapping");
    let per_second = |run: &Run, pool, count: u64| {
        let window = (run.key("duration") - run.key("warmup")) / 1e3;
        count as f64 / f64::from(run.row(pool).replications) / window
    };
    let created = |run: &Run, pool| per_second(run, pool, run.row(pool).counts.spawned);
    let busy = run.key("arrivals/rate") * run.key("work/io") / 1e3;
    let (low, high) = (run.key("strategy/0/low"), run.key("strategy/0/high"));
    text.says("fewer than # are spare, and retires one when more than #", [low, high]);
    text.says("keeps # workers busy", [busy]);
    text.says("It creates # workers", [created(&run, "narrow")]);
    let retired = per_second(&run, "narrow", run.row("narrow").counts.retired);
    assert_near(retired, created(&run, "narrow"), 0.02);
    text.says("at #, it creates #", [run.key("strategy/1/high"), created(&run, "wide")]);
    text.says("its mean: # here", [busy.sqrt()]);
    assert!(busy.sqrt() > high - low);
    let sizes = ["wide", "narrow"].map(|pool| run.metric(pool, "workers_mean"));
    text.says("# workers on average in place of #", sizes);

    let raised = text.next_change();
    text.says("still creates #", [created(&raised, "narrow")]);
    let even = text.next_change();
    text.says("narrow pool creates #", [even.row("narrow").counts.spawned as f64]);
}

#[test]
fn more_is_slower() {
    let (mut text, run) = Text::of("more-is-slower");
    let (slots, slowdown) = (run.key("machine/io_slots"), run.key("machine/io_slowdown"));
    let (clients, work) = (run.key("arrivals/clients"), run.key("work/io"));
    let (small, large) = (run.key("strategy/0/size"), run.key("strategy/1/size"));
    assert_eq!(large, clients);
    text.says("works on # queries", [slots]);
    text.says("adds #%", [100.0 * slowdown]);
    text.says("# clients, and they queue for a pool of #", [clients, small]);
    let (few, many) = (run.throughput("few"), run.throughput("many"));
    text.says("from # requests a second to #", [few, many]);
    text.says("# times the workers, the system is # times", [large / small, few / many]);
    let stretched = work * (1.0 + slowdown * (large - slots));
    text.says("# waiting queries", [large - slots]);
    text.says("from # ms to # ms", [work, stretched]);
    assert_near(many, slots * 1e3 / stretched, 0.01);

    let harmless = text.next_change();
    text.says("large pool serves #", [harmless.throughput("many")]);
    assert!(harmless.throughput("many") <= harmless.throughput("few"));
    let too_small = text.next_change();
    text.says("the pool serves #", [too_small.throughput("few")]);
}

#[test]
fn open_or_closed() {
    let (mut text, open) = Text::of("open-or-closed");
    let (one, two, closed) = ("one-worker", "two-workers", text.next_change());
    let [quick, slow] = [0, 1].map(|part| open.key(&format!("work/io/parts/{part}/share")));
    let (rate, stall) = (open.key("arrivals/rate"), open.key("work/io/parts/1/value"));
    text.says("stalls on #%", [100.0 * slow / (quick + slow)]);
    assert_near(closed.throughput(one), rate, 0.01);
    text.says("At # requests a second, the p99 latency is # ms", [rate, closed.p99(one)]);
    text.says("It is # ms, # times", [open.p99(one), open.p99(one) / closed.p99(one)]);
    text.says("stall of # ms", [stall]);
    text.says("sends # more", [rate * stall / 1e3]);
    text.says("down to # ms", [open.p99(two)]);

    text.says("report # ms", [closed.p99(two)]);
    assert_eq!(closed.p99(one), closed.p99(two));
    let shorter = text.next_change();
    text.says("falls to # ms", [shorter.p99(one)]);
}

#[test]
fn the_retry_storm() {
    let (mut text, run) = Text::of("retries");
    let capacity = run.key("strategy/0/size") * 1e3 / run.key("work/io");
    let (rate, retries) = (run.key("arrivals/steps/2/rate"), run.key("strategy/1/clients/retries"));
    let recovers = |run: &Run| run.metric("retries", "recovered_share") > 0.0;
    text.says("serve # requests a second, and gets #", [capacity, rate]);
    text.says("overloads it for # s", [run.key("arrivals/steps/1/duration") / 1e3]);
    text.says("give up after # ms", [run.key("clients/timeout")]);
    text.says("recovers # s after", [run.metric("no-retries", "recovery_s")]);
    text.says("up to # times", [retries]);
    text.says("from #% to #%", ["no-retries", "retries"].map(|pool| run.lost_percent(pool)));
    text.says("each client sends #", [retries + 1.0]);
    text.says("becomes # attempts", [rate * (retries + 1.0)]);
    text.says("#% of their work", [100.0 * run.metric("retries", "wasted_share")]);
    let long = Run::of("retries", &["arrivals.steps.2.duration=60s".into()]);
    assert!(!recovers(&run) && !recovers(&long));
    assert!(long.lost_percent("retries") > run.lost_percent("retries"));

    let backoff = text.next_change();
    text.says("still loses #%", [backoff.lost_percent("retries")]);
    assert!(!recovers(&backoff));
    let budget = text.next_change();
    text.says("pool recovers in # s", [budget.metric("retries", "recovery_s")]);
    let short = text.next_change();
    let figures = [short.metric("retries", "recovery_s"), short.lost_percent("retries")];
    text.says("It recovers in # s and loses #%", figures);
}

#[test]
fn batching() {
    let (mut text, run) = Text::of("batching");
    let (single, batches) = ("one-by-one", "batches");
    let batch = |run: &Run| run.stage_metric(batches, "store", "batch_mean");
    let blocked = |run: &Run, stage| run.stage_metric(single, stage, "blocked_share");
    let (rate, commit) = (run.key("arrivals/rate"), run.key("stage/1/batch_work/io"));
    text.says("parses # messages", [rate]);
    text.says("takes # ms", [commit]);
    text.says("up to #", [run.key("strategy/1/stage/store/batch")]);
    text.says("from # s to # ms", [run.mean(single) / 1e3, run.mean(batches)]);
    text.says("only # messages", [batch(&run)]);
    text.says("manages # messages", [run.throughput(single)]);
    assert_near(run.throughput(single), 1e3 / commit, 0.01);
    assert!(blocked(&run, "parse") > 0.5 && blocked(&run, "producers") > 0.5);
    assert_eq!(run.lost_percent(single), 0.0);

    let double = text.next_change();
    assert_eq!(double.key("arrivals/rate"), 2.0 * rate);
    text.says("# messages, and the latency is only # ms", [batch(&double), double.mean(batches)]);
    let roomy = text.next_change();
    assert_eq!(blocked(&roomy, "parse"), 0.0);
    text.says("still # s", [roomy.mean(single) / 1e3]);
    let dropping = text.next_change();
    text.says("is # ms and #%", [dropping.mean(single), dropping.lost_percent(single)]);
}

#[test]
fn own_or_shared_queues() {
    let (mut text, run) = Text::of("own-or-shared");
    let (shared, own) = ("one-queue", "a-queue-each");
    let part = |n: u8| ["share", "value"].map(|key| run.key(&format!("work/io/parts/{n}/{key}")));
    let ([many, quick], [few, slow]) = (part(0), part(1));
    let size = run.key("strategy/0/size");
    assert_eq!(run.key("strategy/1/max_processes"), size);
    let dealt_per_ms = run.key("arrivals/rate") / 1e3 / size;
    let work = (many * quick + few * slow) / (many + few);
    text.says("# processes is busy #%", [size, 100.0 * dealt_per_ms * work]);
    text.says("take # ms, but #% take # ms", [quick, 100.0 * few / (many + few), slow]);
    let (before, after) = (run.wait(shared), run.wait(own));
    text.says("from # ms to # ms: # times", [before, after, after / before]);
    text.says("dealt # more", [dealt_per_ms * slow]);

    let shortest = text.next_change();
    text.says("falls to # ms", [shortest.wait(own)]);
    let alike = text.next_change();
    text.says("Both waits are # ms", [alike.wait(own)]);
    assert_near(alike.wait(own), alike.wait(shared), 0.15);
}

/// The mean and p99 latency that were measured on a real server, in milliseconds.
fn recorded(recording: &str, server: &str) -> [f64; 2] {
    let path = format!("{PROJECT}/recordings/{recording}/measured.csv");
    let mut file = csv::Reader::from_path(path).unwrap();
    let mut rows = file.deserialize::<HashMap<String, String>>().map(Result::unwrap);
    let row = rows.find(|row| row["strategy"] == server).unwrap();
    ["latency_mean_s", "latency_p99_s"].map(|column| 1e3 * row[column].parse::<f64>().unwrap())
}

#[test]
fn the_truth() {
    let (mut text, run) = Text::of("truth");
    let replay = |name| Run::of(&format!("{PROJECT}/recordings/{name}/scenario.toml"), &[]);
    let error = |simulated: f64, real: f64| 100.0 * (simulated / real - 1.0).abs();
    let modes = ["dynamic", "ondemand"];
    let real = modes.map(|mode| recorded("spikes", &format!("php-fpm-{mode}")));
    let simulated = modes.map(|mode| [run.mean(mode), run.p99(mode)]);
    let as_recorded = replay("spikes");
    for mode in modes {
        assert_eq!(run.mean(mode), as_recorded.mean(&format!("php-fpm-{mode}")));
    }
    text.says("sent # requests", [run.row("dynamic").counts.arrived as f64]);
    text.says("was # ms in mode and # ms", real.map(|[mean, _]| mean));
    let pairs = || real.as_flattened().iter().zip(simulated.as_flattened());
    let worst = pairs().map(|(&real, &simulated)| error(simulated, real)).fold(0.0, f64::max);
    text.says("figures is #%", [worst]);
    let table: Vec<_> = pairs().flat_map(|(&real, &simulated)| [real, simulated]).collect();
    let rows = ", mean # ms # ms , p99 # ms # ms";
    text.says::<8>(&format!("{rows} {rows}"), table.try_into().unwrap());
    let apache = replay("three-bursts").p99("apache-prefork");
    text.says("the p99 by #%", [error(apache, recorded("three-bursts", "apache-prefork")[1])]);

    let moved = text.next_change();
    text.says("becomes # ms", [moved.mean("dynamic")]);
    text.says("processes for # s", [run.key("duration") / 1e3]);
}
