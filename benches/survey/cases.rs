//! The survey's scenarios. A number in angle brackets grows with the scale.

const BASE: &str = "requests = <100000>
replications = 3
arrivals = { kind = 'mmpp', states = [{ rate = <360>, stay = '8s' }, { rate = <1200>, stay = '2s' }] }
work.io = { dist = 'lognormal', mean = '50ms', cv = 1 }
workers.create_time = '10us'
strategy = [{ kind = 'fixed', size = <40> }]";

const COMPUTING: &str = "machine = { cpus = <6>, memory = '<1>GiB' }
work.cpu = { dist = 'exponential', mean = '5ms' }
work.io = { dist = 'lognormal', mean = '45ms', cv = 1 }
work.memory = { dist = 'lognormal', mean = '8MiB', cv = 0.5 }";

/// Each case's name, and the parts whose top-level keys replace those of [`BASE`].
#[rustfmt::skip]
const CASES: &[(&str, &[&str])] = &[
    ("`fixed`, `mmpp`", &[]),
    ("`watermark`", &["strategy = [{ kind = 'watermark', low = <5>, high = <15>, batch = <3> }]"]),
    ("`per-request`", &["strategy = [{ kind = 'per-request', ahead = <4>, max = <80> }]"]),
    ("`budget`, computing", &[COMPUTING, "strategy = [{ kind = 'budget' }]"]),
    ("`budget`, backfilling", &[COMPUTING, "strategy = [{ kind = 'budget', order = 'backfill', memory = '<300>MiB' }]"]),
    ("`php-fpm`, dynamic", &["strategy = [{ kind = 'php-fpm', pm = 'dynamic', max_children = <80>, min_spare_servers = <5>, max_spare_servers = <15> }]"]),
    ("`php-fpm`, ondemand", &["strategy = [{ kind = 'php-fpm', pm = 'ondemand', max_children = <80>, max_requests = 500 }]"]),
    ("`apache-prefork`, keep-alive off", &["strategy = [{ kind = 'apache-prefork', keep_alive_timeout = 0, server_limit = <80>, max_request_workers = <80>, min_spare_servers = <5>, max_spare_servers = <15> }]"]),
    ("`java-executor`", &["strategy = [{ kind = 'java-executor', core = <10>, max = <80>, keep_alive = '2s', queue.capacity = <40> }]"]),
    ("`elastic`", &["strategy = [{ kind = 'elastic', max = <80>, idle_timeout = '1s' }]"]),
    ("`poisson`", &["arrivals = { kind = 'poisson', rate = <600> }"]),
    ("`constant`", &["arrivals = { kind = 'constant', rate = <600> }"]),
    ("`at-once`", &["arrivals.kind = 'at-once'"]),
    ("`renewal`, in batches", &["arrivals = { kind = 'renewal', gap = { dist = 'weibull', mean = '20ms', cv = 2 }, batch = <12> }"]),
    ("`profile`", &["arrivals = { kind = 'profile', repeat = true, steps = [{ rate = <300>, ramp_to = <900>, duration = '5s' }] }"]),
    ("`on-off`", &["arrivals = { kind = 'on-off', sources = <100>, rate = 24, on = { dist = 'pareto', mean = '250ms', shape = 1.5 }, off = '750ms' }"]),
    ("`hawkes`", &["arrivals = { kind = 'hawkes', rate = <600>, branching = 0.8, delay = '100ms' }"]),
    ("`closed`", &["arrivals = { kind = 'closed', clients = <600>, think = { dist = 'exponential', mean = '1s' } }"]),
    ("`trace`", &["arrivals = { kind = 'trace', file = 'trace-<1>.csv' }"]),
    ("`log`", &["arrivals = { kind = 'log', file = 'access-<1>.log', server = 'nginx' }"]),
    ("Processors and memory", &[COMPUTING]),
    ("Out-of-memory kills", &[COMPUTING, "machine = { cpus = <8>, memory = '<400>MiB', out_of_memory = 'kill' }", "strategy = [{ kind = 'per-request' }]"]),
    ("I/O slots", &["machine.io_slots = <35>"]),
    ("Classes by priority", &["queue.order = 'priority'", "class = [{ name = 'a', share = 9, priority = 1, io = '20ms' }, { name = 'b', share = 1, io = '320ms' }]"]),
    ("Timeouts and retries", &["clients = { timeout = '500ms', on_timeout = 'stop', retries = 2, backoff = '1s', jitter = 1 }"]),
    ("Three stages, `fixed`", &[STAGES, "strategy = [{ kind = 'fixed', size = <40> }]"]),
    ("Three stages, `elastic`", &[STAGES, "strategy = [{ kind = 'elastic', max = <40>, idle_timeout = '1s' }]"]),
    ("`job-server`", &["strategy = [{ kind = 'job-server', max_processes = <40>, max_jobs = <160>, placement = 'shortest-queue' }]"]),
];

const STAGES: &str = "stage = [
  { work.io = { dist = 'exponential', mean = '10ms' } },
  { work.io = { dist = 'lognormal', mean = '30ms', cv = 1 } },
  { work.io = '10ms' },
]";

/// Each case's name, and its scenario at `scale` times the usual requests, rate and workers.
pub fn all(scale: u64) -> Vec<(&'static str, String)> {
    let table = |text: &&str| scaled(text, scale).parse::<toml::Table>().unwrap();
    let scenario = |parts: &[&str]| {
        let mut keys: toml::Table = [&BASE].into_iter().chain(parts).flat_map(table).collect();
        if keys.contains_key("stage") {
            keys.remove("work");
        }
        keys.to_string()
    };
    CASES.iter().map(|(name, parts)| (*name, scenario(parts))).collect()
}

pub fn scaled(text: &str, scale: u64) -> String {
    let part = |(text, place): (&str, usize)| match place % 2 {
        0 => text.to_owned(),
        _ => (text.parse::<u64>().unwrap() * scale).to_string(),
    };
    text.split(['<', '>']).zip(0..).map(part).collect()
}
