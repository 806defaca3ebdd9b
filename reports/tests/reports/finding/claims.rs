//! Reads the finding of generated scenarios as a user would, and holds each claim against the rows.
//! A sentence that it does not know fails, so no claim goes unchecked.

use std::cell::RefCell;
use std::collections::BTreeSet;

use poolsim_model::results::{Resource, Row};
use poolsim_model::units::{parse_duration, parse_size};
use poolsim_reports::finding;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::fixtures::simulated;

const MEMORY: f64 = (1 << 30) as f64;
const P99: &str = "latency_p99_s";
const MEAN: &str = "latency_mean_s";

fn scenarios() -> impl Strategy<Value = String> {
    let arrivals = select(vec![
        "duration = '8s'\narrivals = { kind = 'poisson', rate = 100 }",
        "duration = '4s'\narrivals = { kind = 'poisson', rate = 78 }",
        "duration = '1s'\narrivals = { kind = 'poisson', rate = 60 }",
        "duration = '12s'\narrivals = { kind = 'constant', rate = 100 }",
        "duration = '6s'\narrivals = { kind = 'closed', clients = 6, think = '20ms' }",
        "requests = 60\narrivals.kind = 'at-once'",
        "duration = '6s'\narrivals = { kind = 'mmpp', states = [{ rate = 40, stay = '1s' }, { rate = 300, stay = '150ms' }] }",
        "arrivals = { kind = 'profile', steps = [{ rate = 40, duration = '2s' }, { rate = 300, duration = '1s' }, { rate = 40, duration = '4s' }] }",
    ]);
    let work = select(vec![
        "io = '50ms'",
        "io = { dist = 'exponential', mean = '50ms' }",
        "io = { dist = 'lognormal', mean = '50ms', cv = 2 }",
        "cpu = { dist = 'exponential', mean = '15ms' }, io = '35ms'",
    ]);
    let kind = select(vec![
        "kind = 'fixed', size = #",
        "kind = 'fixed', size = #, workers.max_requests = 60, workers.startup_time = '400ms'",
        "kind = 'fixed', size = #, workers.max_requests = 1300, workers.startup_time = '700ms'",
        "kind = 'per-request', max = #, workers.startup_time = '20ms'",
        "kind = 'elastic', min = 1, max = #",
    ]);
    let rule = select(vec![
        "",
        "",
        "",
        "",
        ", queue.capacity = 0",
        ", queue.capacity = 8",
        ", clients.timeout = '300ms'",
        ", workers.memory = '200MiB'",
    ]);
    let pool = (kind, select(vec![1, 4, 5, 6, 7, 8, 12, 40]), rule);
    let pools = proptest::collection::vec(pool, 1..=4);
    // Only in a long and light load does a stall catch too few requests to show in p99.
    let light = ("duration = '2min'\narrivals = { kind = 'constant', rate = 100 }", "io = '5ms'");
    let load = prop_oneof![9 => (arrivals, work), 1 => Just(light)];
    (load, pools, select(vec![1, 3, 6]), 0..99).prop_map(
        |((arrivals, work), pools, replications, seed)| {
            let pools = pools.iter().enumerate().map(|(place, (kind, size, rule))| {
                format!("{{ name = 's{place}', {}{rule} }}", kind.replace('#', &size.to_string()))
            });
            format!(
                "seed = {seed}\nreplications = {replications}\n{arrivals}\nwork = {{ {work} }}\n\
                 machine = {{ cpus = 2, memory = '1GiB' }}\nstrategy = [{}]",
                Vec::from_iter(pools).join(",\n")
            )
        },
    )
}

/// What stands for each `#` of `pattern` in `text`, if it fits.
fn fit<'a>(pattern: &str, text: &'a str) -> Option<Vec<&'a str>> {
    let mut parts = pattern.split('#');
    let mut rest = text.strip_prefix(parts.next()?)?;
    let mut found = Vec::new();
    for part in parts {
        let (gap, after) = if part.is_empty() { (rest, "") } else { rest.split_once(part)? };
        found.push(gap);
        rest = after;
    }
    rest.is_empty().then_some(found)
}

fn value(row: &Row, metric: &str) -> f64 {
    row.value(metric).unwrap_or(0.0)
}

fn lost(row: &Row) -> f64 {
    (row.counts.arrived - row.counts.completed) as f64 / row.counts.arrived as f64
}

fn fits_memory(row: &Row) -> bool {
    value(row, "memory_peak_bytes") <= MEMORY
}

fn is_sound(row: &Row) -> bool {
    !row.overloaded && fits_memory(row)
}

fn metric_of(name: &str) -> &'static str {
    match name {
        "p99 latency" => P99,
        "mean latency" => MEAN,
        "makespan" => "makespan_s",
        _ => panic!("no figure is named {name}"),
    }
}

/// A time in seconds, a share, a size in bytes or a plain number.
fn number(text: &str) -> f64 {
    let percent = text.strip_suffix('%').map(|it| it.trim_start_matches(['<', '>']));
    (percent.map(|it| it.parse::<f64>().unwrap() / 100.0).or(text.parse().ok()))
        .or(parse_duration(text).ok().map(|nanos| nanos as f64 / 1e9))
        .unwrap_or_else(|| parse_size(text).unwrap() as f64)
}

/// Checks that `text`, a figure or `low to high`, gives the least and the greatest of `values`.
#[track_caller]
fn assert_reads(text: &str, values: impl IntoIterator<Item = f64>) {
    let values = Vec::from_iter(values);
    let (low, high) = text.split_once(" to ").unwrap_or((text, text));
    let ends = [f64::min, f64::max].map(|end| values.iter().copied().reduce(end).unwrap());
    for (text, value) in [low, high].into_iter().zip(ends) {
        let slack = 0.006 * value + if text.ends_with('%') { 0.0005 } else { 0.0 };
        assert!((number(text) - value).abs() <= slack, "{text} stands for {value}");
    }
}

/// The rows of one run, and what its headline has said so far.
struct Reader<'a> {
    rows: &'a [Row],
    is_batch: bool,
    leaders: Vec<&'a Row>,
}

type Check = for<'a> fn(&mut Reader<'a>, &[&str]);

/// Each kind of sentence, without its full stop. The first pattern that fits is taken.
const CLAIMS: [(&str, Check); 24] = [
    ("No strategy copes with this load: #", |it, said| it.none_copes(said[0])),
    ("# does not cope with this load: it #", |it, said| it.none_copes(&said.join(" "))),
    ("# did best, and cannot be told apart: a # of #", |it, said| it.headline(said)),
    ("# cannot be told apart: a # of #", |it, said| {
        it.headline(said);
        assert_eq!(it.leaders.len(), it.rows.len());
    }),
    ("# did best: a # of #", |it, said| it.headline(said)),
    ("# had a # of #", |it, said| it.headline(said)),
    ("# lost least, #, and served the rest with a # of #", |it, said| {
        let row = it.row(said[0]);
        assert!(it.rows.iter().all(|other| lost(other) >= lost(row)));
        assert_reads(said[1], [lost(row)]);
        assert_reads(said[3], [value(row, metric_of(said[2]))]);
    }),
    ("# served the rest with a # of #", |it, said| {
        assert_reads(said[2], [value(it.row(said[0]), metric_of(said[1]))]);
    }),
    ("The queue of # does not settle in so short a run, #", |it, said| {
        assert!(it.named(said[0]).iter().all(|row| row.duration_needed_s.is_some()));
    }),
    ("That does not make them equal: they may differ by up to #", |it, said| {
        assert!(it.leaders.len() > 1 && number(said[0]) > 0.0);
    }),
    ("Of those, # cost least: # on average, where # used #", |it, said| {
        let cheapest = it.row(said[0]);
        let by = if said[1].contains('B') { "memory_mean_bytes" } else { "workers_mean" };
        assert!(it.leaders.iter().all(|row| value(row, by) >= value(cheapest, by)));
        Reader::costs(cheapest, said[1]);
        Reader::costs(it.row(said[2]), said[3]);
    }),
    ("Each of those used # on average", |it, said| {
        it.leaders.iter().for_each(|row| Reader::costs(row, said[0]));
    }),
    ("# used # on average#", |it, said| {
        Reader::costs(it.row(said[0]), said[1]);
        match (fit(", where # used #", said[2]), said[2].strip_prefix(", as did ")) {
            (Some(other), _) => Reader::costs(it.row(other[0]), other[1]),
            (_, Some(other)) => Reader::costs(it.row(other), said[1]),
            _ => assert_eq!(said[2], ""),
        }
    }),
    ("# was limited by #", |it, said| {
        let row = it.row(said[0]);
        let waited = |figure| {
            value(row, &format!("wait_{figure}_s")) / value(row, &format!("latency_{figure}_s"))
        };
        assert!(match said[1] {
            "a lack of free workers" =>
                waited("mean").max(waited("p99")) >= 0.05 && value(row, "queue_peak") > 0.0,
            "the time that new workers take to start" =>
                row.counts.spawned > 0 && waited("mean") > 0.0,
            "the processors" =>
                value(row, "cpu_utilization") > 0.0 && value(row, "workers_peak") >= 2.0,
            _ => false,
        });
    }),
    ("# lost requests when all its workers were busy", |it, said| {
        let row = it.row(said[0]);
        assert!(row.counts.rejected + row.counts.timed_out > 0);
    }),
    ("Nothing held # back by much: its time went on the work itself", |it, said| {
        let row = it.row(said[0]);
        assert!(is_sound(row) && lost(row) == 0.0);
        assert!(value(row, "wait_mean_s") <= 0.1 * value(row, MEAN));
    }),
    (
        "By p99, these runs cannot tell # (#) from # (#), so the mean latency decides: # against #",
        |it, said| {
            let sides = [it.named(said[0]), it.named(said[2])];
            for (side, (p99, mean)) in sides.iter().zip([(said[1], said[4]), (said[3], said[5])]) {
                assert_reads(p99, side.iter().map(|row| value(row, P99)));
                assert_reads(mean, side.iter().map(|row| value(row, MEAN)));
            }
            let quickest = sides[0].iter().map(|row| value(row, MEAN)).fold(f64::MAX, f64::min);
            assert!(sides[1].iter().all(|row| value(row, MEAN) > 1.05 * quickest));
        },
    ),
    ("The slowest was #, at #", |it, said| {
        let last = it.row(said[0]);
        let is_last_by = |metric: &&str| {
            (number(said[1]) / value(last, metric) - 1.0).abs() < 0.006
                && it.rows.iter().all(|row| value(row, metric) <= value(last, metric))
        };
        assert!([P99, MEAN, "makespan_s"].iter().any(is_last_by));
    }),
    ("# stall#", |it, said| {
        for row in it.named(said[0]) {
            assert!(row.limited_by == Some(Resource::Recycling) && row.counts.retired > 0);
            // The scenarios' recycled workers take at least 400 ms to start.
            assert!(row.settings["workers"]["max_requests"].is_number());
            assert!(value(row, "latency_max_s") > 0.2);
        }
    }),
    ("The slowest request of # took #, which p99 does not show", |it, said| {
        let row = it.row(said[0]);
        assert_reads(said[1], [value(row, "latency_max_s")]);
        assert!(number(said[1]) > 2.0 * value(row, P99));
    }),
    ("That of # took #", |it, said| {
        assert_reads(said[1], [value(it.row(said[0]), "latency_max_s")])
    }),
    ("A lower # came with more requests lost: #", |it, said| {
        for row in it.named(said[1]) {
            let metric = metric_of(said[0]);
            assert!(
                value(row, metric) < value(it.leaders[0], metric)
                    && lost(row) > lost(it.leaders[0])
            );
        }
    }),
    ("More requests were lost by #", |it, said| {
        assert!(it.named(said[0]).iter().all(|row| lost(row) > lost(it.leaders[0])));
    }),
    ("Not ranked#: #", |it, said| {
        let is_for_memory = said[0].contains("memory");
        let has_reason =
            |row: &&Row| if is_for_memory { !fits_memory(row) } else { row.overloaded };
        assert!(it.named(said[1]).iter().all(has_reason));
    }),
];

/// Sentences that give advice, and claim nothing about a figure.
const ADVICE: [&str; 4] = [
    "For the long-run figures, set `duration` to about #",
    "Raise `replications` to tell them apart",
    "More `workers.max_requests_jitter` spreads the restarts out",
    "One run gives no confidence interval, so the ranking may be chance",
];

impl<'a> Reader<'a> {
    fn row(&self, name: &str) -> &'a Row {
        self.rows.iter().find(|row| row.strategy == name).expect(name)
    }

    /// The rows that `text` names, in its order.
    fn named(&self, text: &str) -> Vec<&'a Row> {
        let words = text.split([' ', ',']).filter(|it| it.len() == 2 && it.starts_with('s'));
        let rows =
            Vec::from_iter(words.filter_map(|it| self.rows.iter().find(|row| row.strategy == it)));
        assert!(!rows.is_empty(), "`{text}` names nobody");
        rows
    }

    fn copes(&self, row: &Row) -> bool {
        is_sound(row) && lost(row) <= if self.is_batch { 0.0 } else { 0.05 }
    }

    fn costs(row: &Row, text: &str) {
        assert_reads(text.split(' ').next().unwrap(), [value(row, "workers_mean")]);
        if let Some((_, memory)) = text.split_once(" and ") {
            assert_reads(&memory.replace(',', ""), [value(row, "memory_mean_bytes")]);
        }
    }

    fn none_copes(&self, clauses: &str) {
        assert!(!self.rows.iter().any(|row| self.copes(row)));
        assert_eq!(self.named(clauses).len(), self.rows.len());
        for clause in clauses.split("; ") {
            let rows = self.named(clause);
            match fit("# lost # of the requests", clause) {
                Some(said) => assert_reads(said[1], rows.iter().map(|row| lost(row))),
                None if clause.ends_with("overloaded") => {
                    assert!(rows.iter().all(|it| it.overloaded))
                }
                None => assert!(clause.contains("memory") && !rows.into_iter().any(fits_memory)),
            }
        }
    }

    /// `said` holds the names, the figure's name, and the rest of the sentence.
    fn headline(&mut self, said: &[&str]) {
        let (leaders, metric) = (self.named(said[0]), metric_of(said[1]));
        assert_eq!(metric == "makespan_s", self.is_batch);
        assert!(leaders.iter().all(|row| self.copes(row)));
        let (figures, but) = said[2].split_once(", but ").unwrap_or((said[2], ""));
        assert_eq!(but.contains(" lost "), leaders.iter().any(|row| lost(row) > 0.0));
        assert_eq!(but.contains("too few bursts"), leaders[0].few_bursts);
        let is_unsettled = leaders.iter().any(|row| row.duration_needed_s.is_some());
        assert_eq!(but.contains("depends on the run's length"), is_unsettled);

        let (own, lead) = figures.split_once(", ").unwrap_or((figures, ""));
        let (own, interval) = own.split_once(" (95% interval ").unwrap_or((own, ""));
        assert_reads(own, leaders.iter().map(|row| value(row, metric)));
        let best = leaders[0].metrics[metric];
        if let Some(range) = interval.strip_suffix(')') {
            assert_reads(range, best.ci_low.into_iter().chain(best.ci_high));
        }
        // Nobody that lost nothing is clearly better in both the tail and the mean.
        let others =
            self.rows.iter().filter(|row| !leaders.iter().any(|it| it.strategy == row.strategy));
        let rivals = Vec::from_iter(others.filter(|row| is_sound(row) && lost(row) == 0.0));
        let deciding = if self.is_batch { ["makespan_s"; 2] } else { [P99, MEAN] };
        for rival in &rivals {
            assert!(deciding.iter().any(|by| value(rival, by) >= value(leaders[0], by)));
        }
        if let Some(said) = fit("# the # of #", lead) {
            let (ours, theirs) = (best.value.unwrap(), value(self.row(said[2]), metric));
            assert_reads(said[1], [theirs]);
            assert!(leaders.iter().all(|row| value(row, metric) <= theirs));
            if let Some(percent) = said[0].strip_suffix(" below").filter(|it| it.ends_with('%')) {
                let stated = number(percent.trim_start_matches("over "));
                assert!((stated - (1.0 - ours / theirs)).abs() <= 0.0101);
            }
            // A lead in the mean may be over those that tie in p99, and not over all.
            let is_between = |row: &&Row| value(row, metric) < theirs;
            assert!(metric == MEAN || !rivals.into_iter().any(|row| is_between(&row)));
        } else {
            assert_eq!(lead, "");
        }
        self.leaders = leaders;
    }
}

#[test]
fn every_claim_of_the_finding_holds_for_its_rows() {
    let config = Config {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    };
    let unseen = RefCell::new(BTreeSet::from_iter(CLAIMS.map(|(pattern, _)| pattern)));
    let check = |scenario: String| {
        let results = simulated(&scenario);
        let is_batch = scenario.contains("at-once");
        let mut reader = Reader { rows: &results.results, is_batch, leaders: Vec::new() };
        let text = finding(&results).join(" ");
        if results.results.iter().all(|row| row.counts.completed == 0) {
            prop_assert_eq!(text, "No request completed.");
            return Ok(());
        }
        for sentence in text.trim_end_matches('.').split(". ") {
            let claim = CLAIMS.iter().find_map(|it| Some((it, fit(it.0, sentence)?)));
            match claim {
                Some(((pattern, check), said)) => {
                    unseen.borrow_mut().remove(pattern);
                    check(&mut reader, &said);
                }
                None => {
                    prop_assert!(ADVICE.iter().any(|it| fit(it, sentence).is_some()), "{sentence}")
                }
            }
        }
        Ok(())
    };
    TestRunner::new(config).run(&scenarios(), check).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(unseen.into_inner(), BTreeSet::new(), "the scenarios never led to these");
}
