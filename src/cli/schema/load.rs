//! `[arrivals]`, `[work]`, `[[class]]` and distributions.

use poolsim_model::input::TRACE_ROLES;
use poolsim_model::limits;
use serde_json::Value;

use super::table::{Kind, Table, Tagged};
use super::values::{
    Definition, count, duration, flag, list, named, number, rate, size, text, words,
};

pub fn definitions() -> Vec<Definition> {
    let scale = Table::default().key_or("scale", number(1e-3, 1e3), 1, "This many times the load");
    let arrivals = Tagged::new("kind", arrivals(), scale);
    let measures =
        [("time", duration()), ("memory", size()), ("count", number(0.0, limits::SOURCES.into()))];
    let drawn = measures.into_iter().flat_map(|(measure, value)| drawn(measure, value));
    [arrivals.define("arrivals"), ("work".into(), work().into())].into_iter().chain(drawn).collect()
}

pub fn drawn_time() -> Value {
    named("drawn_time")
}

pub fn class() -> Table {
    Table::default()
        .need("name", text(), "Its name in results and in a trace's `class` column")
        .key("share", number(0.0, 1e12), "Its weight. Required, unless a trace gives the classes")
        .key_or(
            "priority",
            count(0, 1_000_000u32),
            0,
            "With queue.order = \"priority\", higher is first",
        )
        .and(&work())
}

fn work() -> Table {
    Table::default()
        .key_or("cpu", drawn_time(), 0, "Time computing, on one processor")
        .key_or("io", drawn_time(), 0, "Time waiting")
        .key_or("memory", named("drawn_memory"), 0, "Held from the start of the work to its end")
        .key(
            "cores",
            number(0.0, limits::WORKERS.into()),
            "The processors that `budget` sets aside",
        )
}

fn arrivals() -> Vec<Kind> {
    let batched =
        || Table::default().key("batch", named("drawn_count"), "The requests of each arrival");
    let steady = || batched().need("rate", rate(), "Arrivals a second");
    let state = Table::default().need("rate", rate(), "Arrivals a second in this state").need(
        "stay",
        duration(),
        "The mean time in this state",
    );
    let mmpp = batched().need("states", list(state), "Visited in turn, for exponential times");
    let on_off = batched()
        .need("rate", rate(), "Arrivals a second from one source while it is on")
        .need("on", drawn_time(), "How long a source sends")
        .need("off", drawn_time(), "How long it is then silent")
        .key_or("sources", count(1, limits::SOURCES), 1, "Independent sources");
    let hawkes = batched()
        .need("rate", rate(), "The mean rate of all requests together")
        .need("branching", number(0.0, 0.999), "How many more each request causes, on average")
        .need("delay", duration(), "The mean delay of those that it causes");
    let renewal = batched().need("gap", drawn_time(), "The time between two arrivals");
    let closed = Table::default()
        .need("clients", count(1, limits::SOURCES), "Clients, each with one request at a time")
        .key_or("think", drawn_time(), 0, "A client's pause before each request");
    vec![
        ("poisson", "Independent arrivals", steady()),
        ("constant", "Evenly spaced arrivals", steady()),
        ("mmpp", "Poisson at the rate of a state that changes", mmpp),
        ("at-once", "All `requests` arrive at time 0", Table::default()),
        ("profile", "Poisson at a rate that follows a plan", profile().and(&batched())),
        ("on-off", "Sources that send and are silent in turn", on_off),
        ("hawkes", "Each request causes more", hawkes),
        ("renewal", "Independent gaps from a distribution", renewal),
        ("closed", "Clients that wait for each outcome", closed),
        ("trace", "The requests of a CSV file", trace()),
        ("log", "The requests of an access log", log()),
    ]
}

fn profile() -> Table {
    let step = Table::default()
        .need("rate", rate(), "Arrivals a second as the step begins")
        .need("duration", duration(), "The step's length")
        .key("ramp_to", rate(), "The rate moves linearly to this over the step");
    Table::default()
        .key("steps", list(step), "The rates in turn. Or give `file`")
        .key("file", text(), "A CSV file of times and rates")
        .key_or("ramp", flag(), false, "Whether the rate moves linearly between the file's rows")
        .key_or("repeat", flag(), false, "Whether the profile starts over at its end")
        .and(&dates())
}

fn trace() -> Table {
    let columns = TRACE_ROLES.into_iter().fold(Table::default(), |columns, role| {
        columns.key(role, text(), &format!("The header of the column for `{role}`"))
    });
    Table::default()
        .need("file", text(), "A CSV file with a row for each request")
        .key("columns", columns, "Headers other than the defaults")
        .and(&recording())
        .and(&dates())
}

fn log() -> Table {
    let durations = words(&["logged", "quiet", "ignore"]);
    Table::default()
        .need("file", text(), "An access log, plain or gzip")
        .need("server", words(&["nginx", "apache", "php-fpm", "gunicorn"]), "What wrote the log")
        .key("log_format", text(), "As in the server's configuration. By default, its standard one")
        .key_or("durations", durations, "logged", "Whether the work comes from the log's durations")
        .key_or("cpu_share", number(0.0, 1.0), 0, "The part of each duration that computes")
        .key_or("upstream", flag(), true, "Whether only requests that reached the pool count")
        .and(&recording())
}

fn recording() -> Table {
    Table::default()
        .key("served_by", text(), "The strategy that was running when this was recorded")
        .key("from", duration(), "Leaves out earlier arrivals. Time then counts from here")
        .key("to", duration(), "Leaves out arrivals from this time on")
        .key_or("speed", number(1e-6, 1e6), 1, "Divides arrival times, never work")
}

fn dates() -> Table {
    let orders = words(&["day-first", "month-first"]);
    Table::default().key("date_order", orders, "How to read a date such as 01/02/2024")
}

/// `drawn_MEASURE`, which is a `value` or a distribution of them, and a part of its mixtures.
fn drawn(measure: &str, value: Value) -> [Definition; 2] {
    let part = format!("mixed_{measure}");
    let constant = Table::default().need("value", value.clone(), "The value");
    let untagged = Some(constant.clone().key("mean", value.clone(), "The same as `value`"));
    let tagged = |shared| Tagged {
        untagged: untagged.clone(),
        ..Tagged::new("dist", distributions(&value, &part), shared)
    };
    let share = Table::default().need("share", number(1e-12, 1e12), "Its weight among the parts");
    let whole = Tagged { shorthand: Some(value.clone()), ..tagged(Table::default()) };
    [whole.define(&format!("drawn_{measure}")), tagged(share).define(&part)]
}

fn distributions(value: &Value, part: &str) -> Vec<Kind> {
    let value = || value.clone();
    let mean = || Table::default().key("mean", value(), "The mean");
    let centre = || mean().key("median", value(), "The median");
    let spread = || {
        centre()
            .key("cv", number(0.0, 1e3), "With `mean`: the standard deviation divided by it")
            .key("p99", value(), "With `median`: the 99th percentile")
    };
    let uniform = spread().key("min", value(), "The least").key("max", value(), "The most");
    let pareto = spread().key("shape", number(1.01, 1e3), "With `mean`: lower is a heavier tail");
    let mixture = Table::default().need("parts", list(named(part)), "Each with a `share`");
    let empirical = Table::default()
        .key("values", list(value()), "Equally likely values. Or give `file`")
        .key("file", text(), "A CSV file of samples")
        .key("column", text(), "The header of the samples, if the file has several columns");
    vec![
        ("constant", "Always the same", mean().key("value", value(), "The value")),
        ("exponential", "Give `mean` or `median`", centre()),
        ("lognormal", "Give `mean` and `cv`, or `median` and `p99`", spread()),
        ("uniform", "Give `min` and `max`, `mean` and `cv`, or `median` and `p99`", uniform),
        ("gamma", "Give `mean` and `cv`, or `median` and `p99`", spread()),
        ("weibull", "Give `mean` and `cv`, or `median` and `p99`", spread()),
        ("pareto", "Give `mean` and `cv`, `median` and `p99`, or `mean` and `shape`", pareto),
        ("mixture", "One of several distributions, by chance", mixture),
        ("empirical", "One of some samples, by chance", empirical),
    ]
}
