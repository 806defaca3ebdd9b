//! The report of a sweep. Its length does not grow with the points.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use poolsim_model::Results;
use poolsim_model::results::Difference;
use poolsim_model::units::{format_count, format_counted};

use super::table::{Builder, Table, explain_rough_percentiles};
use super::{Report, differences, intro, latency::margin, targets};
use crate::bounds;
use crate::entry::method;
use crate::quantity::{Quantity, figure, lost};
use crate::ranking::{MAKESPAN, MEAN, P99};
use crate::sweep::{Cell, Survey, THROUGHPUT, spread};
use crate::targets::{mark, stated, written};
use crate::text::{plain, shortened};

const MOST_LINES: usize = 60;
const MOST_CHEAPEST: usize = 24;
const MOST_ON_FRONTIER: usize = 12;
/// Of warnings, and of notes.
const MOST_REMARKS: usize = 10;
/// More keys than this share one column.
const MOST_KEY_COLUMNS: usize = 3;
/// In characters.
const WIDEST_HEADER: usize = 16;

type Lines<'b, 'c, 'a> = Builder<'b, &'c Cell<'a>>;

impl Report {
    pub fn of_sweep(results: &Results, survey: &Survey<'_>) -> Self {
        let shown = sample(survey);
        let mut tables =
            vec![cheapest(survey), main(survey, &shown), against_simulated(survey, &shown)];
        tables.push(paired(survey, &shown, &results.differences));
        tables.extend((!survey.varies_workload()).then(|| frontier(survey)));
        tables.retain(Table::has_figures);
        explain_rough_percentiles(&mut tables);

        let entries = Vec::from_iter(survey.cells.iter().map(|cell| cell.entry.clone()));
        let mut intro = intro::sentences(results, &entries);
        intro.push(extent(survey));
        let mut remarks = remarks(results, survey).to_vec();
        remarks.retain(|(_, sentences)| !sentences.is_empty());
        let intro = intro.iter().map(|line| plain(line).into_owned()).collect();
        Self {
            title: plain(results.name()).into_owned(),
            finding: super::finding(results),
            intro,
            tables,
            remarks,
        }
    }
}

/// The warnings and notes of a sweep as lines for standard error, with like ones counted.
pub fn sweep_remarks(results: &Results) -> Vec<String> {
    let Some(survey) = Survey::of(results) else { return Vec::new() };
    let lines = |(word, (_, sentences)): (&'static str, (_, Vec<String>))| {
        sentences.into_iter().map(move |sentence| format!("{word}: {sentence}"))
    };
    ["warning", "note"].into_iter().zip(remarks(results, &survey)).flat_map(lines).collect()
}

fn extent(survey: &Survey<'_>) -> String {
    let keys = survey.keys.iter().map(|key| match &key.labels[..] {
        [first, _, _, _, _, .., last] => {
            format!(
                "{} ({} values, {first} to {last})",
                key.name,
                format_count(key.labels.len() as u64)
            )
        }
        few => format!("{} ({})", key.name, few.join(", ")),
    });
    let all = format_counted(survey.outline.vary.size() as u64, "point");
    let part = survey.outline.shard.map_or(String::new(), |shard| {
        let own = format_count(survey.points().count() as u64);
        format!(" This is shard {shard}, with {own} of them: `poolsim report` merges the shards.")
    });
    format!("A sweep of {all} over {}.{part}", Vec::from_iter(keys).join(" and "))
}

/// The cells that need a line: of those that differ only in keys that they ignore, the first.
fn distinct<'c, 'a>(survey: &'c Survey<'a>) -> impl Iterator<Item = &'c Cell<'a>> {
    survey.cells.iter().filter(|cell| {
        let is_first = |&key: &usize| cell.places[key] == survey.keys[key].order[0];
        survey.series[cell.series].ignored.iter().all(is_first)
    })
}

/// All [`distinct`] cells if they are few, and else those at evenly spaced values of each key.
fn sample<'c, 'a>(survey: &'c Survey<'a>) -> Vec<&'c Cell<'a>> {
    if survey.outline.shard.is_some() {
        // Its points are no grid.
        let cells = Vec::from_iter(distinct(survey));
        let points = Vec::from_iter(cells.chunk_by(|a, b| a.number == b.number));
        return spread(&points, (MOST_LINES / survey.series.len().max(1)).max(2)).concat();
    }
    let keys = Vec::from_iter((0..survey.series.len()).map(|series| survey.keys_of(series)));
    let lines = |counts: &[usize]| -> usize {
        keys.iter().map(|keys| keys.iter().map(|&key| counts[key]).product::<usize>()).sum()
    };
    let mut counts = Vec::from_iter(survey.keys.iter().map(|key| key.order.len()));
    while lines(&counts) > MOST_LINES && counts.iter().product::<usize>() > 2 {
        counts.iter_mut().max().into_iter().for_each(|most| *most -= 1);
    }
    let chosen = Vec::from_iter(
        survey.keys.iter().zip(counts).map(|(key, count)| spread(&key.order, count)),
    );
    let is_chosen =
        |cell: &&Cell<'_>| cell.places.iter().zip(&chosen).all(|(at, of)| of.contains(at));
    let mut shown = Vec::from_iter(distinct(survey).filter(is_chosen));
    shown.sort_by_key(|cell| survey.series[cell.series].ignored.len());
    shown
}

/// A table that starts with each line's point, strategy and share lost.
fn begin<'b, 'c, 'a>(
    title: &str,
    survey: &Survey<'_>,
    cells: &'b [&'c Cell<'a>],
) -> Lines<'b, 'c, 'a> {
    let mut table = Table::build(title, cells);
    let label =
        |cell: &Cell<'_>, key: usize| match survey.series[cell.series].ignored.contains(&key) {
            true => "any".to_owned(),
            false => survey.keys[key].labels[cell.places[key]].clone(),
        };
    if survey.keys.len() > MOST_KEY_COLUMNS {
        let labels =
            |cell: &&Cell<'_>| Vec::from_iter((0..survey.keys.len()).map(|key| label(cell, key)));
        table = table.name("point", |cell| labels(cell).join(", "));
    } else {
        for (place, key) in survey.keys.iter().enumerate() {
            let name = key.name.strip_prefix("strategy.").unwrap_or(&key.name);
            let lines = name
                .rsplit_once('.')
                .map_or(vec![name.to_owned()], |(a, b)| vec![format!("{a}."), b.to_owned()]);
            let header = Vec::from_iter(lines.iter().map(|line| shortened(line, WIDEST_HEADER)));
            table = table.name(&header.join("\n"), |cell| label(cell, place));
        }
    }
    table
        .name("strategy", |cell| cell.entry.label())
        .share_lost("lost", |cell| Some(lost(&cell.row().counts)))
}

fn metric<'a>(name: &'a str) -> impl Fn(&&Cell<'_>) -> Option<String> + 'a {
    move |cell| figure(&cell.row().metrics, name)
}

fn with_cost<'b, 'c, 'a>(table: Lines<'b, 'c, 'a>, survey: &Survey<'_>) -> Lines<'b, 'c, 'a> {
    let (name, cost) = survey.cost();
    table.figures(&name.to_lowercase().replace(' ', "\n"), metric(cost))
}

fn cheapest(survey: &Survey<'_>) -> Table {
    let all = survey.cheapest_of_each();
    let lines = spread(&all, MOST_CHEAPEST);
    let stated = stated(lines.iter().map(|cell| cell.row()));
    let title = format!(
        "Each strategy's cheapest point that meets {}, or else its nearest",
        written(&stated)
    );
    let table = targets::with_checks(begin(&title, survey, &lines), &stated, |cell| cell.row());
    with_cost(table, survey)
        .if_any(
            |_| lines.len() < all.len(),
            |it| it.note(format!("These are {} of {} lines.", lines.len(), all.len())),
        )
        .finish()
}

fn main(survey: &Survey<'_>, shown: &[&Cell<'_>]) -> Table {
    let is_measured = shown.iter().any(|cell| cell.entry.simulated.is_some());
    let is_job = survey.ranking.criterion == MAKESPAN;
    let title = format!(
        "{} and cost{}",
        if is_job { "Makespan" } else { "Latency" },
        if is_measured { ", measured" } else { "" }
    );
    let table = begin(&title, survey, shown);
    let interval = |name| move |cell: &&Cell<'_>| margin(&cell.row().metrics, name);
    let table = match is_job {
        true => table
            .figures("makespan", metric(MAKESPAN.metric))
            .figures("95%\ninterval", interval(MAKESPAN.metric))
            .figures("over highest\nbound", |cell| bounds::ratio(cell.row()))
            .figures("latency\nmean", metric(MEAN.metric)),
        false => table
            .figures("latency\nmean", metric(MEAN.metric))
            .figures("95%\ninterval", interval(MEAN.metric))
            .figures("exact\nmean", |cell| {
                Some(
                    Quantity::Seconds
                        .format(*cell.row().theory.as_ref()?.metrics.get(MEAN.metric)?),
                )
            })
            .figures("p99", metric(P99.metric))
            .figures("95%\ninterval", interval(P99.metric))
            .figures("throughput", metric(THROUGHPUT)),
    };
    let [some, all] = [shown.len(), distinct(survey).count()].map(|it| format_count(it as u64));
    with_cost(table, survey)
        .words("meets", |cell| mark(cell.row()))
        .words("bottleneck", |cell| Some(shortened(&plain(cell.row().bottleneck.as_ref()?), 40)))
        .if_any(
            |_| some != all,
            |it| it.note(format!("These are {some} of {all} lines, at evenly spaced points. summary.csv has them all.")),
        )
        .if_any(
            |cell| cell.lost() > 0.0,
            |it| it.note(match is_job {
                true => "Losing requests shortens the makespan: read it with the share lost.",
                false => "Latency covers completed requests only: read it with the share lost.",
            }),
        )
        .finish()
}

fn against_simulated(survey: &Survey<'_>, shown: &[&Cell<'_>]) -> Table {
    let pairs = Vec::from_iter(shown.iter().copied().filter(|cell| cell.entry.simulated.is_some()));
    let mut table = begin("The simulations of the same requests", survey, &pairs)
        .share_lost("lost\nsim", |cell| Some(lost(&cell.entry.simulated?.counts)));
    let tail = if survey.ranking.criterion == MAKESPAN {
        ("makespan", MAKESPAN.metric)
    } else {
        ("p99", P99.metric)
    };
    for (name, metric) in [("mean", MEAN.metric), tail, ("throughput", THROUGHPUT)] {
        table = table
            .figures(&format!("{name}\nsim"), |cell| figure(&cell.entry.simulated?.metrics, metric))
            .figures("gap", |cell| cell.entry.gap(metric));
    }
    table.note("A positive gap means that the measured figure is the higher.").finish()
}

fn paired(survey: &Survey<'_>, shown: &[&Cell<'_>], all: &[Difference]) -> Table {
    let number_of = survey.outline.vary.numbering();
    let by_row: HashMap<_, _> = all
        .iter()
        .map(|it| ((number_of(&it.point), &it.strategy, it.backend, it.worker_kind), it))
        .collect();
    let of = |cell: &Cell<'_>| {
        let row = cell.row();
        by_row.get(&(Some(cell.number), &row.strategy, row.backend, row.worker_kind)).copied()
    };
    let change =
        |metric: &'static str| move |cell: &&Cell<'_>| differences::cell(of(cell)?, metric);
    // One line can stand for all values of a key only if the baseline ignores that key too.
    let ignored: HashMap<_, _> = (survey.cells.iter())
        .map(|it| ((&it.row().strategy, it.row().worker_kind), &survey.series[it.series].ignored))
        .collect();
    let holds_throughout = |cell: &Cell<'_>| {
        let theirs = ignored.get(&(&of(cell)?.baseline, cell.row().worker_kind))?;
        Some(survey.series[cell.series].ignored.iter().all(|key| theirs.contains(key)))
    };
    let lines = Vec::from_iter(shown.iter().copied().filter(|cell| {
        change("latency_mean_s")(cell).is_some() && holds_throughout(cell) == Some(true)
    }));
    let is_job = survey.ranking.criterion == MAKESPAN;
    let baseline = |cell: &&Cell<'_>| Some(crate::entry::display_name(&of(cell)?.baseline));
    let baselines = HashSet::<_>::from_iter(lines.iter().filter_map(baseline));
    let only = baselines.iter().next().filter(|_| baselines.len() == 1);
    let title = format!(
        "Differences from {} at the same point (same requests, 95% intervals)",
        only.map_or("the first strategy", String::as_str)
    );
    begin(&title, survey, &lines)
        .if_any(|_| only.is_none(), |it| it.words("from", baseline))
        .if_any(|_| is_job, |it| it.figures("makespan", change(MAKESPAN.metric)))
        .figures("mean latency", change("latency_mean_s"))
        .if_any(|_| !is_job, |it| it.figures("p99", change(P99.metric)))
        .if_any(
            |cell| {
                of(cell)
                    .and_then(|it| it.metrics.get("lost_share")?.value)
                    .is_some_and(|it| it != 0.0)
            },
            |it| it.figures("change in\nshare lost", change("lost_share")),
        )
        .finish()
}

fn frontier(survey: &Survey<'_>) -> Table {
    let all = survey.frontier(survey.rankable(&survey.cells));
    let (lines, criterion) = (spread(&all, MOST_ON_FRONTIER), survey.ranking.criterion);
    with_cost(begin("The frontier: nothing is both cheaper and quicker", survey, &lines), survey)
        .figures(&criterion.name.replace(' ', "\n"), metric(criterion.metric))
        .figures("95%\ninterval", |cell| margin(&cell.row().metrics, criterion.metric))
        .words("meets", |cell| mark(cell.row()))
        .if_any(
            |_| lines.len() < all.len(),
            |it| it.note(format!("These are {} of its {} points.", lines.len(), all.len())),
        )
        .finish()
}

fn remarks(results: &Results, survey: &Survey<'_>) -> [(&'static str, Vec<String>); 2] {
    let warnings = survey.cells.iter().flat_map(|cell| {
        cell.entry.rows().flat_map(move |row| {
            let how = cell
                .entry
                .simulated
                .map_or(String::new(), |_| format!(" ({})", method(row.backend)));
            let who = format!("{}{how}", cell.entry.name);
            row.warnings.iter().map(move |text| (who.clone(), cell.number, text))
        })
    });
    let noted = survey.outline.noted.iter().filter_map(|noted| noted.split_first());
    let notes = noted.flat_map(|(&number, places)| {
        places
            .iter()
            .filter_map(move |&place| Some((String::new(), number, results.notes.get(place)?)))
    });
    // Those of no point are about the sweep as a whole.
    let placed: HashSet<&usize> =
        survey.outline.noted.iter().flat_map(|it| it.iter().skip(1)).collect();
    let general = results.notes.iter().enumerate().filter(|(place, _)| !placed.contains(place));
    let general = general.map(|(_, note)| plain(note).into_owned());
    [
        ("Warnings", condensed(survey, warnings)),
        ("Notes", general.chain(condensed(survey, notes)).collect()),
    ]
}

/// Of the remarks on one subject that differ only in their figures, the first and their number.
/// Each is given as its subject, its point and its text.
fn condensed<'a>(
    survey: &Survey<'_>,
    remarks: impl Iterator<Item = (String, usize, &'a String)>,
) -> Vec<String> {
    let mut groups: IndexMap<(String, String), Vec<(usize, &String)>> = IndexMap::new();
    for (subject, number, text) in remarks {
        // Short words take in the units.
        let words = text.split(|it: char| !it.is_alphabetic()).filter(|word| word.len() > 3);
        groups.entry((subject, words.collect())).or_default().push((number, text));
    }
    let all_points = survey.points().count();
    let mut subjects: IndexMap<(String, String), Vec<&str>> = IndexMap::new();
    for ((subject, _), group) in &groups {
        let points = group.chunk_by(|a, b| a.0 == b.0).count();
        let first = group.chunk_by(|a, b| a.0 == b.0).next().unwrap_or_default();
        let is_universal =
            points == all_points && group.iter().all(|it| first.iter().any(|own| own.1 == it.1));
        let at = survey.describe(&survey.outline.vary.places(group[0].0));
        let place = match points - 1 {
            _ if is_universal => String::new(),
            0 => format!("at {at}"),
            more => format!("at {at}, and likewise at {} more", format_count(more as u64)),
        };
        let text = Vec::from_iter(first.iter().map(|it| plain(it.1))).join(" ");
        subjects.entry((place, text)).or_default().push(subject);
    }
    let sentence = |((place, text), subjects): (&(String, String), &Vec<&str>)| match format!(
        "{} {place}",
        subjects.join("; ")
    )
    .trim()
    {
        "" => text.clone(),
        lead => format!("{lead}: {text}"),
    };
    let more = subjects.len().checked_sub(MOST_REMARKS).filter(|&more| more > 0);
    let rest = more.map(|more| format!("{more} more are in results.json."));
    subjects.iter().take(MOST_REMARKS).map(sentence).chain(rest).collect()
}
