//! What `tune` recommends: in sentences, in tables, and as lines to paste.

use poolsim_model::Results;
use poolsim_model::results::{Check, Recommendation, Standing, Tuning};
use serde_json::Value;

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
    let targets = tuning.targets.join(" and ");
    let best = tuning.strategies.iter().find(|it| Some(&it.strategy) == tuning.best.as_ref());
    let mut sentences = match best {
        Some(best) => on_best(tuning, best, &targets),
        None => vec![format!("No setting meets {targets}.")],
    };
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
    sentences.iter().map(|sentence| plain(sentence).into_owned()).collect()
}

fn on_best(tuning: &Tuning, best: &Recommendation, targets: &str) -> Vec<String> {
    let (outcome, current) = (best.outcome(), &best.current);
    let keys = outcome.settings.iter().map(|(key, value)| format!("{key}={}", written(value)));
    let settings = match outcome.settings == current.settings {
        true => "as it is".to_owned(),
        false => format!("with {}", Vec::from_iter(keys).join(", ")),
    };
    let name = display_name(&best.strategy);
    let mut sentences =
        vec![format!("The cheapest way found to meet {targets} is `{name}` {settings}.")];
    if let Some(cost) = cost(tuning, outcome) {
        let now = self::cost(tuning, current).filter(|_| outcome.settings != current.settings);
        let verb = if current.meets { "also meet" } else { "miss" };
        let noun = if tuning.targets.len() == 1 { "target" } else { "targets" };
        let against = now.map(|now| {
            format!(", against {now} for its current settings, which {verb} the {noun}")
        });
        sentences.push(format!(
            "Its {} is {cost}{}.",
            label(&tuning.cost),
            against.unwrap_or_default()
        ));
    }
    sentences.extend(best.headroom.map(|headroom| match headroom {
        0.0 => {
            "It has no room for more load: tune on the load that you expect to grow to.".to_owned()
        }
        Tuning::MOST_HEADROOM.. => "It would still do at ten times the load.".to_owned(),
        _ => format!("It would bear {:.0}% more load.", 100.0 * headroom),
    }));
    sentences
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
        let word = |tuned: &Standing| if tuned.meets { "recommended" } else { "nearest" };
        lines.extend(it.tuned.iter().map(|tuned| (it, word(tuned), tuned)));
    }
    let title = format!("Against {}", plain(&tuning.targets.join(" and ")));
    let mut table = Table::build(title, &lines)
        .name("strategy", |(it, ..)| display_name(&it.strategy))
        .name("settings", |(_, word, _)| (*word).to_owned())
        .share_lost("lost", |(.., it)| Some(Quantity::Share.format(it.lost_share)));
    let checks = lines.first().map_or(&[][..], |(.., it)| &it.checks);
    for (index, check) in checks.iter().enumerate() {
        let cell = |it: &Standing| checked(it.checks.get(index)?);
        table = table.figures(&label(&check.metric), |(.., it)| cell(it));
    }
    let is_bounded = |check: &Check| check.bound != check.value;
    let has_bounds = lines.iter().any(|(.., it)| it.checks.iter().any(is_bounded));
    table = table
        .words("meets", |(.., it)| Some(if it.meets { "yes" } else { "no" }.to_owned()))
        .figures(&format!("cost:\n{}", label(&tuning.cost)), |(.., it)| cost(tuning, it))
        .figures("load\nheadroom", |(it, word, _)| {
            let headroom = it.headroom.filter(|_| *word != "current")?;
            let or_more = if headroom >= Tuning::MOST_HEADROOM { " or more" } else { "" };
            Some(format!("+{:.0}%{or_more}", 100.0 * headroom))
        });
    if has_bounds {
        table = table
            .note("In brackets, the worse end of the 95% interval, which must meet the target.");
    }
    let fails_otherwise = |it: &Standing| !it.meets && it.checks.iter().all(|check| check.met);
    if lines.iter().any(|(.., it)| fails_otherwise(it)) {
        table = table.note("A loss that no target allows, an overload, or a miss on other seeds also counts as a miss.");
    }
    table.finish()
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
        .figures("recommended", |(it, _, value)| tuned(it, value, true))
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
