//! What `tune` recommends: in sentences, in tables, and as lines to paste.

use poolsim_model::Results;
use poolsim_model::results::{Alternative, Check, Recommendation, Standing, Tuning};
use poolsim_model::units::format_bytes;
use serde_json::{Map, Value};

use crate::entry::display_name;
use crate::quantity::{ABSENT, Quantity};
use crate::report::Table;
use crate::text::plain;

/// Lines to copy as they are. Safe to print, but not yet escaped for HTML.
pub struct Paste {
    pub title: String,
    pub text: String,
}

/// A few sentences on what `tune` recommends, the main one first. None for other results. They
/// are safe to print, but not yet escaped for HTML.
pub fn recommendation(results: &Results) -> Vec<String> {
    let Some(tuning) = &results.tuning else { return Vec::new() };
    let best = tuning.strategies.iter().find(|it| Some(&it.strategy) == tuning.best.as_ref());
    let mut sentences = match (best, tuning.interrupted) {
        (Some(best), _) => on_best(tuning, best),
        (None, false) if tuning.targets.is_empty() => {
            vec!["No setting completes every task.".into()]
        }
        (None, false) => vec![format!("No setting meets {}.", tuning.targets.join(" and "))],
        (None, true) => vec![format!("No setting was found to {} yet.", aim(tuning))],
    };
    if tuning.interrupted {
        sentences.insert(0, "Interrupted: these are only the best settings so far.".to_owned());
    }
    // Strategies that are held back by the same thing share a sentence.
    let mut obstacles = indexmap::IndexMap::<_, Vec<String>>::new();
    for it in &tuning.strategies {
        if let Some(obstacle) = &it.obstacle {
            let names = obstacles.entry((it.tuned.is_some(), obstacle)).or_default();
            names.push(format!("`{}`", display_name(&it.strategy)));
        }
    }
    sentences.extend(obstacles.into_iter().map(|((is_tuned, obstacle), names)| match is_tuned {
        true => format!("In the way of {}: {obstacle}.", names.join(", ")),
        false => format!("{} cannot be tuned: {obstacle}.", names.join(", ")),
    }));
    for it in &tuning.strategies {
        sentences.extend(it.alternatives.iter().map(|other| on_alternative(tuning, it, other)));
    }
    sentences.iter().map(|sentence| plain(sentence).into_owned()).collect()
}

fn on_best(tuning: &Tuning, best: &Recommendation) -> Vec<String> {
    let (outcome, current) = (best.outcome(), &best.current);
    let settings = match outcome.settings == current.settings {
        true => "as it is".to_owned(),
        false => format!("with {}", listed(&outcome.settings)),
    };
    let (name, aim) = (display_name(&best.strategy), aim(tuning));
    let most = if tuning.cost == "makespan_s" { "fastest" } else { "cheapest" };
    let mut sentences = vec![format!("The {most} way found to {aim} is `{name}` {settings}.")];
    if let Some(cost) = cost(tuning, outcome) {
        let now = self::cost(tuning, current).filter(|_| outcome.settings != current.settings);
        let noun = if tuning.targets.len() == 1 { "target" } else { "targets" };
        let misses_target = current.checks.iter().any(|check| !check.met && !check.implied);
        let how = match other_reasons(current).next() {
            _ if misses_target => format!(", which miss the {noun}"),
            Some(reason) => format!(", which {reason}"),
            None if tuning.targets.is_empty() => String::new(),
            None if current.meets => format!(", which also meet the {noun}"),
            None => format!(", which miss the {noun}"),
        };
        let against = now.map(|now| format!(", against {now} for its current settings{how}"));
        sentences.push(format!(
            "Its {} is {cost}{}.",
            label(&tuning.cost),
            against.unwrap_or_default()
        ));
    }
    if let Some((count, share)) = tuning.resamples.zip(outcome.resamples_met) {
        let percent = (100.0 * share + 1e-9).floor();
        sentences.push(format!(
            "That holds for the recorded traffic, and for {percent}% of {count} resamples, which stand for other days."
        ));
    }
    let (load, as_much) =
        if tuning.batch { ("tasks", "as many tasks") } else { ("load", "the load") };
    sentences.extend(best.headroom.map(|headroom| match headroom {
        0.0 => format!("It has no room for more {load}: to leave some, set `arrivals.scale`."),
        Tuning::MOST_HEADROOM.. => format!("It would still do at ten times {as_much}."),
        _ => format!("It would bear {:.0}% more {load}.", 100.0 * headroom),
    }));
    sentences
}

fn on_alternative(tuning: &Tuning, it: &Recommendation, other: &Alternative) -> String {
    format!(
        "Without {} ({}), `{}` would do with a {} of {}.",
        other.without.join(" and "),
        listed(&other.changes),
        display_name(&it.strategy),
        label(&tuning.cost),
        Quantity::of(&tuning.cost).format(other.cost),
    )
}

/// What the settings are to do, as it follows "to".
fn aim(tuning: &Tuning) -> String {
    match tuning.targets.is_empty() {
        true => "complete every task".to_owned(),
        false => format!("meet {}", tuning.targets.join(" and ")),
    }
}

/// Why settings miss, beside the targets, each as it follows "they".
fn other_reasons(standing: &Standing) -> impl Iterator<Item = String> {
    standing.checks.iter().filter(|check| check.implied && !check.met).map(|check| {
        let room = format_bytes(check.limit);
        match check.metric.as_str() {
            Check::OVERLOADED => "are overloaded".to_owned(),
            Check::NOT_SETTLED => "are too near full load to settle within the run".to_owned(),
            Check::NOT_VALID => "do not run to the end".to_owned(),
            Check::MEMORY_AT_LIMIT | "memory_peak_bytes" => {
                format!("can take more than the machine's {room} of memory")
            }
            _ => "lose requests".to_owned(),
        }
    })
}

fn listed(settings: &Map<String, Value>) -> String {
    let keys = settings.iter().map(|(key, value)| format!("{key}={}", written(value)));
    Vec::from_iter(keys).join(", ")
}

/// The figures and the settings of each strategy, as it is and as tuned.
pub fn tables(results: &Results) -> Vec<Table> {
    let Some(tuning) = &results.tuning else { return Vec::new() };
    vec![figures(tuning), settings(tuning)]
}

fn figures(tuning: &Tuning) -> Table {
    let mut lines: Vec<(&Recommendation, &str, &Standing)> = Vec::new();
    for it in &tuning.strategies {
        lines.push((it, "current", &it.current));
        let word = |tuned: &Standing| if tuned.meets { recommended(tuning) } else { "nearest" };
        lines.extend(it.tuned.iter().map(|tuned| (it, word(tuned), tuned)));
    }
    let title = match tuning.targets.is_empty() {
        true => "Fastest settings".to_owned(),
        false => format!("Against {}", plain(&tuning.targets.join(" and "))),
    };
    let mut table = Table::build(title, &lines)
        .name("strategy", |(it, ..)| display_name(&it.strategy))
        .name("settings", |(_, word, _)| (*word).to_owned())
        .share_lost("lost", |(.., it)| Some(Quantity::Share.format(it.lost_share)));
    let checks = lines.first().map_or(&[][..], |(.., it)| &it.checks);
    let stated = || checks.iter().take(tuning.targets.len());
    for (index, check) in stated().enumerate() {
        let cell = |it: &Standing| checked(it.checks.get(index)?);
        let role = if check.metric == tuning.cost { "cost:\n" } else { "" };
        table = table.figures(&format!("{role}{}", label(&check.metric)), |(.., it)| cell(it));
    }
    let is_bounded = |check: &Check| !check.implied && check.bound != check.value;
    let has_bounds = lines.iter().any(|(.., it)| it.checks.iter().any(is_bounded));
    let is_cost_shown = stated().any(|check| check.metric == tuning.cost);
    table = table
        .words("meets", |(.., it)| Some(if it.meets { "yes" } else { "no" }.to_owned()))
        .figures(&format!("cost:\n{}", label(&tuning.cost)), |(.., it)| {
            cost(tuning, it).filter(|_| !is_cost_shown)
        })
        .figures("load\nheadroom", |(it, word, _)| {
            let headroom = it.headroom.filter(|_| *word != "current")?;
            let or_more = if headroom >= Tuning::MOST_HEADROOM { " or more" } else { "" };
            Some(format!("+{:.0}%{or_more}", 100.0 * headroom))
        });
    if has_bounds {
        table = table.note(match tuning.resamples {
            Some(_) => "In brackets, the figure on a bad day among the resamples, which must meet the target.",
            None => "In brackets, the worse end of the 95% interval, which must meet the target.",
        });
    }
    for (it, word, standing) in lines.iter().filter(|(.., it)| !it.meets) {
        let reasons = Vec::from_iter(indexmap::IndexSet::<_>::from_iter(other_reasons(standing)));
        let reasons = match reasons.is_empty() {
            true if standing.checks.iter().all(|check| check.met) && !tuning.interrupted => {
                "miss on other seeds".to_owned()
            }
            true => continue,
            false => reasons.join(" and "),
        };
        let name = display_name(&it.strategy);
        table = table.note(format!("The {word} settings of `{name}` {reasons}."));
    }
    table.finish()
}

fn recommended(tuning: &Tuning) -> &'static str {
    if tuning.interrupted { "best so far" } else { "recommended" }
}

fn settings(tuning: &Tuning) -> Table {
    let mut lines = Vec::new();
    for it in &tuning.strategies {
        let keys = it.tuned.iter().flat_map(|tuned| &tuned.settings);
        lines.extend(keys.map(|(key, value)| (it, key, value)));
    }
    let tuned =
        |it: &Recommendation, value, meets| (it.outcome().meets == meets).then(|| written(value));
    Table::build("Settings", &lines)
        .name("strategy", |(it, ..)| display_name(&it.strategy))
        .name("key", |(_, key, _)| plain(key).into_owned())
        .figures("current", |(it, key, _)| it.current.settings.get(*key).map(written))
        .figures(recommended(tuning), |(it, _, value)| tuned(it, value, true))
        .figures("nearest", |(it, _, value)| tuned(it, value, false))
        .finish()
}

/// For each strategy that meets the targets: its TOML, and its server's lines.
pub fn pastes(results: &Results) -> Vec<Paste> {
    let mut pastes = Vec::new();
    for it in results.tuning.iter().flat_map(|tuning| &tuning.strategies) {
        let server = match it.directives.as_ref().is_some_and(|lines| lines.starts_with("pm")) {
            true => "PHP-FPM's pool file",
            false => "Apache's mpm_prefork.conf",
        };
        for (place, lines) in [("the scenario", &it.toml), (server, &it.directives)] {
            pastes.extend(lines.as_ref().map(|lines| Paste {
                title: format!("To paste for `{}`, in {place}", display_name(&it.strategy)),
                text: lines.lines().map(|line| plain(line) + "\n").collect(),
            }));
        }
    }
    pastes
}

fn cost(tuning: &Tuning, standing: &Standing) -> Option<String> {
    Some(Quantity::of(&tuning.cost).format(standing.cost?))
}

/// A figure, and in brackets the bound that was judged.
pub fn checked(check: &Check) -> Option<String> {
    let format = |value| Quantity::of(&check.metric).format(value);
    let value = format(check.value?);
    Some(match check.bound == check.value {
        true => value,
        false => format!("{value} ({})", check.bound.map_or(ABSENT.to_owned(), format)),
    })
}

/// A metric for people: `mean memory`, `p99`.
pub fn label(metric: &str) -> String {
    let units = ["_per_s", "_s", "_bytes", "_share"];
    let name = plain(units.iter().find_map(|unit| metric.strip_suffix(unit)).unwrap_or(metric));
    match name.split_once('_') {
        Some(("latency", "p999")) => "p99.9".to_owned(),
        Some(("latency", percentile)) if percentile.starts_with('p') => percentile.to_owned(),
        Some(("workers" | "idle", how)) => {
            format!(
                "{how} number of {}workers",
                if name.starts_with("idle") { "idle " } else { "" }
            )
        }
        Some((what, how @ ("mean" | "peak" | "max" | "p99"))) => format!("{how} {what}"),
        _ => name.replace('_', " "),
    }
}

fn written(value: &Value) -> String {
    match value {
        Value::Null => "unlimited".to_owned(),
        Value::String(text) => plain(text).into_owned(),
        other => plain(&other.to_string()).into_owned(),
    }
}
