//! Which settings of each kind of strategy are tuned, and where a search of them starts.

use serde_json::{Value, json};

use super::knob::Unit::{Ceiling, Cores, Memory, Time, Workers};
use super::knob::{Knob, place_of};
use super::space::{Order, Point, Space};
use crate::layout::Layout;
use crate::limits;
use crate::pipeline::Pipeline;
use crate::scenario::{Contender, Scenario};
use crate::strategy::{BudgetRules, Growth, Policy, SpareRules, ThreadPoolRules};
use crate::time::SECOND;

/// The highest `ServerLimit` that Apache's prefork takes.
const APACHE_WORKERS: u32 = 200_000;

/// Gives an empty `space` the settings of its strategy, or says why that has none.
pub(super) fn fill(space: &mut Space<'_>, scenario: &Scenario) -> Result<(), String> {
    let contender = space.contender;
    let workers = |key, least, current| Knob::new(key, Workers, least, Some(current));
    let ceiling = |key, current| Knob::new(key, Ceiling, 1, current);
    match (&contender.layout, &contender.policy) {
        (Layout::Pipeline(line), _) => stages(space, line)?,
        (Layout::JobServer(server), _) => {
            let size = workers("max_processes", 1, server.settings.max_processes);
            space.knobs = vec![Knob { most: limits::SERVER_PROCESSES, ..size }];
        }
        (_, Policy::Fixed(fixed)) => {
            space.knobs = vec![workers(size_key(contender), 1, fixed.size)];
        }
        (_, Policy::Watermark(marks)) => {
            space.knobs = vec![
                workers("low", 0, marks.low),
                workers("high", 1, marks.high),
                workers("batch", 1, marks.batch),
                ceiling("max", marks.max),
            ];
            space.orders = vec![Order { lower: &[0, 2], gap: 0, upper: 1 }];
            space.shapes = Box::new(|n| {
                vec![
                    vec![n, n + 1, 1, n],
                    vec![n / 2, n / 2 + 1, 1, 4 * n],
                    vec![n / 8, n / 2, 1, 4 * n],
                    vec![n / 8, n / 8 + 1, 1, n],
                    vec![n / 8, n / 2, n / 4, 2 * n],
                ]
            });
        }
        (_, Policy::PerRequest(rules)) => {
            space.knobs = vec![workers("ahead", 0, rules.ahead), ceiling("max", rules.max)];
            space.orders = vec![at_most(&[0], 1)];
            space.shapes = Box::new(|n| vec![vec![n, n], vec![n / 4, n], vec![0, n]]);
        }
        (_, Policy::Budget(rules)) => budget(space, scenario, rules)?,
        (_, Policy::FpmDynamic(rules)) => {
            spare_servers(space, rules, "max_children");
            space.orders = vec![at_most(&[1], 0), at_most(&[0], 2), at_most(&[2], 3)];
        }
        (_, Policy::Prefork(rules)) => {
            spare_servers(space, rules, "max_request_workers");
            space.knobs.iter_mut().for_each(|knob| knob.most = APACHE_WORKERS);
            if space.keeps("server_limit") {
                let limit = contender.settings.get("server_limit").and_then(Value::as_u64);
                space.knobs[3].most = limit.map_or(APACHE_WORKERS, |limit| limit as u32);
            }
            space.orders =
                vec![Order { lower: &[1], gap: 1, upper: 2 }, at_most(&[0], 3), at_most(&[1], 3)];
            // Workers that are there only at the start help only just after a restart. Those above
            // the most spares are retired, and recycled ones are replaced up to the least.
            let lasting = if contender.workers.max_requests.is_some() { 1 } else { 2 };
            if !space.keeps("start_servers") {
                space.orders.push(at_most(&[0], lasting));
            }
        }
        (_, Policy::FpmOndemand(rules)) => {
            let (least, current) = (place_of(SECOND), place_of(rules.idle_timeout));
            space.knobs = vec![
                ceiling("max_children", Some(rules.max)),
                Knob::new("process_idle_timeout", Time, least, Some(current)),
            ];
            space.shapes = Box::new(|n| idle_times().map(|time| vec![n, time]).into());
        }
        (_, Policy::ThreadPool(rules)) => threads(space, rules),
        (_, Policy::Custom(_)) => {
            return Err("it is a strategy of your own, whose settings poolsim cannot see".into());
        }
    }
    Ok(())
}

/// Sets the keys that follow from the tuned ones.
pub(super) fn set_dependents(space: &Space<'_>, settings: &mut Value) {
    let contender = space.contender;
    match &contender.policy {
        Policy::Prefork(_) => {
            let most = settings["max_request_workers"].as_u64();
            settings["server_limit"] = json!(most.max(settings["server_limit"].as_u64()));
        }
        Policy::ThreadPool(rules)
            if rules.stuck_at(contender.queue.capacity).is_some() && !space.keeps("max") =>
        {
            settings["max"] = settings["core"].clone();
        }
        _ => {}
    }
}

/// PHP-FPM's static pool is a fixed one under another name.
fn size_key(fixed: &Contender) -> &'static str {
    if fixed.settings.contains_key("pm") { "max_children" } else { "size" }
}

fn at_most(lower: &'static [usize], upper: usize) -> Order {
    Order { lower, gap: 0, upper }
}

/// Places to start from, the longest first.
fn idle_times() -> [u32; 3] {
    [3600, 10, 0].map(|time| place_of(time * SECOND))
}

fn spare_servers(space: &mut Space<'_>, rules: &SpareRules, ceiling: &str) {
    space.knobs = vec![
        Knob::new("start_servers", Workers, 1, Some(rules.start)),
        Knob::new("min_spare_servers", Workers, 1, Some(rules.min_spare)),
        Knob::new("max_spare_servers", Workers, 1, Some(rules.max_spare)),
        Knob::new(ceiling, Ceiling, 1, Some(rules.max)),
    ];
    space.shapes = Box::new(|n| {
        vec![
            vec![n, n, n, n],
            vec![n / 2, n / 2, n / 2, 4 * n],
            vec![n / 2, n / 8, n / 2, 4 * n],
            vec![n / 2, n / 2, n / 2, n],
            vec![n / 4, n / 4, n, n],
        ]
    });
}

fn threads(space: &mut Space<'_>, rules: &ThreadPoolRules) {
    let (size_key, size, time_key) = match rules.growth {
        Growth::QueueFirst { core } => ("core", core, "keep_alive"),
        _ => ("min", rules.floor, "idle_timeout"),
    };
    let time = Knob::new(time_key, Time, 0, Some(place_of(rules.idle_timeout)));
    if rules.stuck_at(space.contender.queue.capacity).is_none() {
        let floor = Knob::new(size_key, Workers, 0, Some(size));
        space.knobs = vec![floor, Knob::new("max", Ceiling, 1, rules.max), time];
        space.orders = vec![at_most(&[0], 1)];
        space.shapes = Box::new(|n| {
            let [long, usual, short] = idle_times();
            vec![vec![n, n, long], vec![n / 2, 2 * n, short], vec![0, n, usual], vec![0, n, short]]
        });
        return;
    }
    // Behind a queue that never fills, Java never grows past `core`.
    space.knobs = vec![Knob::new(size_key, Workers, 1, Some(size))];
    if rules.floor < size {
        space.knobs.push(time);
        space.shapes = Box::new(|n| idle_times().map(|time| vec![n, time]).into());
    }
}

/// Each budget moves in steps of what the smallest class of request needs, or a quarter of that
/// where needs vary.
fn budget(space: &mut Space<'_>, scenario: &Scenario, rules: &BudgetRules) -> Result<(), String> {
    let workload = &scenario.workload;
    let worker = space.contender.workers.memory as f64;
    let mut steps_per_worker = Vec::new();
    let steps = |amount: Option<u64>, unit: u64| {
        amount.map(|amount| (amount / unit).clamp(1, limits::WORKERS.into()) as u32)
    };
    if let Some(unit) = workload.classes.iter().map(|it| it.cores).filter(|&it| it > 0).min() {
        space.knobs.push(Knob::new("cpus", Cores(unit), 1, steps(rules.cores, unit)));
        steps_per_worker.push(workload.mean(|class| class.cores as f64) / unit as f64);
    }
    let needs = workload.classes.iter().map(|class| class.memory.mean() + worker);
    if let Some(least) = needs.filter(|&need| need > 0.0).reduce(f64::min) {
        let varies = workload.classes.len() > 1
            || workload.classes[0].memory.is_random()
            || workload.trace().is_some_and(|trace| trace.memory.is_some());
        let unit = match (least / if varies { 4096.0 } else { 1024.0 }).ceil() as u64 {
            large @ 4096.. if varies => large.next_multiple_of(1024),
            unit => unit,
        };
        space.knobs.push(Knob::new("memory", Memory(unit), 1, steps(rules.memory, unit * 1024)));
        let mean = workload.mean(|class| class.memory.mean()) + worker;
        steps_per_worker.push(mean / (unit * 1024) as f64);
    }
    if space.knobs.is_empty() {
        return Err("requests need neither processors nor memory, so no budget binds".into());
    }
    space.shapes = Box::new(move |size| {
        let steps = |per_worker: &f64| (per_worker * f64::from(size)).ceil() as u32;
        vec![steps_per_worker.iter().map(steps).collect::<Point>()]
    });
    Ok(())
}

fn stages(space: &mut Space<'_>, line: &Pipeline) -> Result<(), String> {
    let count = line.stages.len() as u32;
    for (stage, plan) in line.stages.iter().zip(&line.plan.stages) {
        if let Policy::Fixed(fixed) = stage.contender().policy {
            let key = size_key(stage.contender());
            space.knobs.push(Knob {
                path: ["stage", &stage.name, "pool", key].map(str::to_owned).into(),
                most: (limits::WORKERS / count / plan.lanes).max(1),
                ..Knob::new(key, Workers, 1, Some(fixed.size))
            });
        }
    }
    let stages = space.knobs.len();
    if stages == 0 {
        return Err("only a pipeline's fixed pools are tuned, and it has none".into());
    }
    space.shapes = Box::new(move |size| vec![vec![size; stages]]);
    Ok(())
}
