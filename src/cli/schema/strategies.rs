//! The kinds of strategy, and the keys of each.

use poolsim_model::job_server::Settings;
use poolsim_model::limits;
use poolsim_model::scenario::Socket;
use serde_json::{Value, json};

use super::load::drawn_time;
use super::table::{Kind, Table};
use super::values::{
    count, count_from, duration, flag, integer, list, named, number, optional, size, text, words,
};

/// The keys of a `[[strategy]]` of any kind.
pub fn shared() -> Table {
    Table::default().key("name", text(), "Its name in results. By default, its kind").key(
        "workers",
        named("workers"),
        "Keys of [workers] that differ for this strategy",
    )
}

/// The kinds that a single pool or a pipeline's stage may have.
pub fn pools() -> Vec<Kind> {
    let limited =
        || Table::default().key_or("max", optional(workers(1)), "none", "The most workers");
    let fixed = Table::default().need("size", workers(1), "Workers");
    let watermark = limited()
        .need("low", workers(0), "With fewer spare workers, the pool grows")
        .need("high", workers(1), "With more idle workers, it shrinks. At least `low` + `batch`")
        .need("batch", workers(1), "Workers created or retired together");
    let per_request =
        limited().key_or("ahead", workers(0), 0, "Workers made before their requests");
    let cpus = optional(number(1e-6, limits::WORKERS.into()));
    let budget = Table::default()
        .key("cpus", cpus, "Processors to hand out. By default, the machine's")
        .key("memory", optional(size()), "Memory to hand out. By default, the machine's")
        .key_or("order", words(&["fifo", "backfill"]), "fifo", "Whether others may pass the head");
    vec![
        ("fixed", "The same workers for ever", fixed),
        ("watermark", "Keeps from `low` to `high` workers spare", watermark),
        ("per-request", "A new worker for each request", per_request),
        ("budget", "Admits requests while their processors and memory fit", budget),
        ("php-fpm", "PHP-FPM's process manager", php_fpm()),
        ("apache-prefork", "Apache's prefork module", apache_prefork()),
        ("java-executor", "Java's ThreadPoolExecutor, which queues before it grows", java()),
        ("elastic", "Grows before it queues, as Tomcat and Tokio do", elastic()),
    ]
}

pub fn job_server() -> Kind {
    let idle = || words(&["sleep", "spin"]);
    let role = || {
        Table::default()
            .key_or("cpu", drawn_time(), 0, "Its computing for each task")
            .key_or("io", drawn_time(), 0, "Its waiting for each task")
            .key("idle", idle(), "How it waits. By default, as the server does")
    };
    let step = Table::default().need("at", duration(), "The time of the command").need(
        "do",
        text(),
        "A command of `poolsim ctl`, such as \"pause\" or \"processes 2\"",
    );
    let (usual, processes) = (Settings::default(), || count(1, limits::SERVER_PROCESSES));
    let placements = words(&["first-fit", "round-robin", "shortest-queue"]);
    let job_size = optional(count(1, limits::REQUESTS));
    let keys = Table::default()
        .need("max_processes", processes(), "Worker processes")
        .key("processes", processes(), "How many are allowed at first. By default, all")
        .key_or("slots", count(3, limits::SERVER_SLOTS), usual.slots, "Task slots of each worker")
        .key_or("max_jobs", count(1, limits::SERVER_JOBS), usual.max_jobs, "Jobs open at once")
        .key_or("job_size", job_size, "unlimited", "The most tasks in a job")
        .key_or("placement", placements, "first-fit", "Which worker gets a task")
        .key_or("idle", idle(), "sleep", "How the roles wait")
        .key("distributor", role(), "The process that makes jobs into tasks")
        .key("rollup", role(), "The process that collects their results")
        .key_or("when_no_job", words(&["exit", "wait"]), "exit", "Whether it stays, with --control")
        .key_or("on_crash", words(&["restart", "stop"]), "restart", "What follows a worker's death")
        .key_or("retries", count(0, limits::RETRIES), usual.retries, "Of a task whose worker died")
        .key("crash_every", optional(duration()), "The mean time between kills of a random worker")
        .key("script", list(step), "Commands at set times");
    ("job-server", "A distributor, worker processes and a rollup, in shared memory", keys)
}

fn workers(least: u64) -> Value {
    count(least, limits::WORKERS)
}

/// Nothing is required, since the configuration file may state it.
fn php_fpm() -> Table {
    Table::default()
        .key("config", text(), "A pool's configuration file, such as www.conf")
        .key("pool", text(), "Which of the file's pools, if it has several")
        .key("pm", words(&["static", "dynamic", "ondemand"]), "The process manager")
        .key("max_children", workers(1), "The most workers")
        .key("min_spare_servers", workers(1), "Dynamic: the fewest idle workers")
        .key("max_spare_servers", workers(1), "Dynamic: the most idle workers")
        .key("start_servers", workers(0), "Dynamic: workers at time 0. By default, their midpoint")
        .key_or("max_spawn_rate", count_from(1), 32, "Dynamic: the most that one tick forks")
        .key_or("process_idle_timeout", duration(), "10s", "Ondemand: an idle worker's life")
        .key_or("max_requests", integer(), 0, "A worker exits after this many. 0 is no limit")
        .key_or("process_max", count_from(0), 0, "`process.max`: caps the workers. 0 is no limit")
        .key_or("request_terminate_timeout", duration(), "0s", "Kills a slower request. 0 is off")
        .key_or("request_slowlog_timeout", duration(), "0s", "Makes those kills more punctual")
        .key(
            "listen",
            json!({ "type": ["string", "integer"] }),
            "A TCP address or port, or a Unix socket's path (the default)",
        )
        .key_or("listen_backlog", integer(), -1, "The listen queue's length. -1 is `somaxconn`")
        .key("clock_fraction", number(0.0, 1.0), "Ondemand: the clock's part of a second at time 0")
        .and(&any_server())
}

/// Any whole number will do for the counts, since Apache corrects those that are out of range.
fn apache_prefork() -> Table {
    Table::default()
        .key("config", text(), "Apache's configuration file")
        .key_or("server_limit", integer(), 256, "The limit of `max_request_workers`")
        .key_or("max_request_workers", integer(), 256, "The most workers")
        .key_or("start_servers", integer(), 5, "Workers at time 0")
        .key_or("min_spare_servers", integer(), 5, "The fewest idle workers")
        .key_or("max_spare_servers", integer(), 10, "The most idle workers")
        .key_or("max_connections_per_child", integer(), 0, "A worker's connections. 0: no limit")
        .key_or("keep_alive_timeout", duration(), "5s", "An idle connection's life. 0 is off")
        .key_or("max_keep_alive_requests", integer(), 100, "A connection's reuses. 0 is no limit")
        .key_or("listen_backlog", count_from(1), 511, "The listen queue's length")
        .and(&any_server())
}

fn any_server() -> Table {
    Table::default()
        .key_or("somaxconn", count_from(1), Socket::SOMAXCONN, "Linux's cap on `listen_backlog`")
        .key("first_tick", duration(), "The time of the server's first tick. By default, drawn")
        .key_or("tick_period", duration(), "1.001s", "The time between ticks: 1s to 2s")
}

fn java() -> Table {
    Table::default()
        .need("core", workers(0), "`corePoolSize`")
        .need("max", optional(count_from(1)), "`maximumPoolSize`")
        .key(
            "keep_alive",
            duration(),
            "An idle thread's life. Required, unless `core` equals `max`",
        )
        .key_or("prestart", flag(), false, "Whether the core threads are there at time 0")
        .key_or("core_timeout", flag(), false, "`allowCoreThreadTimeOut`")
}

fn elastic() -> Table {
    Table::default()
        .key_or("min", workers(0), 0, "Workers at time 0, and the fewest")
        .need("max", optional(count_from(1)), "The most workers")
        .key_or("idle_timeout", duration(), "60s", "Above `min`, a worker idle this long exits")
        .key_or("bind", flag(), true, "Whether a request waits for its own new worker")
}
