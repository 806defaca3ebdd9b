//! What the results come to: which strategy did best, by how much, at what cost, and why no better.

mod causes;
mod failures;

use poolsim_model::Results;
use poolsim_model::results::Backend;

use crate::combine::differing_workload_keys;
use crate::entry::Entry;
use crate::quantity::{Quantity, extent, lost};
use crate::ranking::{Criterion, MAKESPAN, MEAN, ONE_RUN, Podium, Ranking, copes};

/// A list names this many, and counts the rest.
const NAMED: usize = 3;
/// An interval that reaches further than this part of its figure is wide.
const WIDE: f64 = 0.25;

/// The first is the headline. Then come those on the winners, and then those on the others.
pub fn sentences(results: &Results, entries: &[Entry<'_>]) -> Vec<String> {
    if entries.is_empty() {
        return Vec::new();
    }
    let ranking = Ranking::new(results, entries.iter().map(|entry| entry.row));
    let contenders = ranking.contenders(entries);
    let podium = ranking.podium(&contenders);
    let Some(&best) = podium.leaders.first() else {
        return vec!["No request completed.".to_owned()];
    };
    let next = podium.slower_on_average.first().or(podium.beaten.first()).copied();
    let contest = Contest { entries, ranking, contenders, podium, best, next };
    let criterion = contest.ranking.criterion;
    let sentences = match entries.iter().any(|entry| copes(entry.row)) {
        true => vec![
            Some(contest.headline()),
            contest.unsettled(),
            contest.wide_tie(),
            contest.cost(),
            causes::limit(contest.cheapest(&contest.podium.leaders)),
            contest.slower_on_average(),
            contest.worst(),
            causes::recycling(entries),
            causes::longest(&contest.contenders).filter(|_| criterion != MAKESPAN),
            contest.dropping(),
            failures::not_ranked(entries, criterion),
            contest.chance(),
        ],
        false => vec![
            Some(failures::headline(entries)),
            failures::least_bad(entries, criterion),
            causes::limit(best),
            causes::recycling(entries),
        ],
    };
    let provisos = [against_simulated(best, criterion), unlike_workloads(results)];
    sentences.into_iter().chain(provisos).flatten().collect()
}

struct Contest<'a> {
    entries: &'a [Entry<'a>],
    ranking: Ranking<'a>,
    contenders: Vec<&'a Entry<'a>>,
    podium: Podium<&'a Entry<'a>>,
    best: &'a Entry<'a>,
    /// The runner-up: the best of the contenders that do not lead.
    next: Option<&'a Entry<'a>>,
}

impl<'a> Contest<'a> {
    fn headline(&self) -> String {
        let (criterion, leaders) = (self.ranking.criterion, &self.podium.leaders);
        let (name, measure) = (&self.best.name, criterion.name);
        let losses = || leaders.iter().map(|it| it.row.counts.lost_share());
        let who = if leaders.len() == 1 { "it" } else { "they" };
        let reservations = [
            (Quantity::Share.range(losses()).filter(|_| losses().any(|it| it > 0.0)))
                .map(|share| format!("{who} lost {share} of the requests")),
            self.duration_needed().map(|_| "that depends on the run's length".to_owned()),
            (self.best.row.few_bursts)
                .then(|| "these runs have too few bursts to rely on".to_owned()),
        ];
        let but = match Vec::from_iter(reservations.into_iter().flatten()).join(" and ") {
            reservations if reservations.is_empty() => reservations,
            reservations => format!(", but {reservations}"),
        };
        if self.entries.len() == 1 {
            return format!("{name} had a {}{but}.", self.figure(criterion));
        }
        let is_tie_broken = !self.podium.slower_on_average.is_empty();
        if leaders.len() == 1 {
            // The lead is in the figure that decided, and over the nearest in that figure.
            let (decisive, next) = match is_tie_broken {
                true => (MEAN, lowest(&self.podium.slower_on_average, MEAN)),
                false => (criterion, self.next),
            };
            let margin = next.map_or(String::new(), |Entry { row, name, .. }| {
                let lead = lead(decisive.value(self.best.row), decisive.value(row));
                format!(", {lead} the {} of {name}", decisive.written(row))
            });
            return format!("{name} did best: a {}{margin}{but}.", self.figure(decisive));
        }
        let against = self.next.filter(|_| !is_tie_broken).map(|Entry { row, name, .. }| {
            format!(", against the {} of {name}", criterion.written(row))
        });
        format!(
            "{} {}cannot be told apart: a {measure} of {}{}{but}.",
            names(leaders),
            if leaders.len() < self.entries.len() { "did best, and " } else { "" },
            range(leaders, criterion),
            against.unwrap_or_default(),
        )
    }

    /// The best's figure with its name, and with its interval if that is wide.
    fn figure(&self, criterion: Criterion) -> String {
        let value = criterion.value(self.best.row);
        let wide = (self.best.interval(criterion.metric))
            .filter(|(low, high)| (value - low).max(high - value) > WIDE * value)
            .and_then(|(low, high)| Quantity::Seconds.range([low, high]))
            .map(|range| format!(" (95% interval {range})"));
        let written = criterion.written(self.best.row);
        format!("{} of {written}{}", criterion.name, wide.unwrap_or_default())
    }

    /// The longest run that a leader needs for its queue to settle, if this one was too short.
    fn duration_needed(&self) -> Option<f64> {
        Some(extent(self.podium.leaders.iter().filter_map(|it| it.row.duration_needed_s))?.1)
    }

    fn unsettled(&self) -> Option<String> {
        let needed = Quantity::Seconds.format(self.duration_needed()?);
        let unsettled = self.podium.leaders.iter().filter(|it| it.row.duration_needed_s.is_some());
        Some(format!(
            "The queue of {} does not settle in so short a run, so a longer one gives other waits. \
             For the long-run figures, set `duration` to about {needed}.",
            list(unsettled.map(|it| it.name.clone()))
        ))
    }

    /// Says so if the leaders tie only for want of data.
    fn wide_tie(&self) -> Option<String> {
        let (criterion, best) = (self.ranking.criterion, self.best.row);
        let gaps = self.podium.leaders[1..].iter();
        let gaps = gaps.filter_map(|it| self.ranking.gap(best, it.row, criterion.metric));
        let reach = gaps.map(|(low, high)| high.max(-low)).reduce(f64::max)?;
        let more = if best.backend == Backend::Real { "--runs" } else { "replications" };
        (reach > WIDE * criterion.value(best)).then(|| {
            format!(
                "That does not make them equal: they may differ by up to {}. Raise `{more}` to \
                 tell them apart.",
                Quantity::Seconds.format(reach)
            )
        })
    }

    fn slower_on_average(&self) -> Option<String> {
        let (slower, leaders) = (&self.podium.slower_on_average, &self.podium.leaders);
        let criterion = self.ranking.criterion;
        (!slower.is_empty()).then(|| {
            format!(
                "By p99, these runs cannot tell {} ({}) from {} ({}), so the mean latency \
                 decides: {} against {}.",
                names(leaders),
                range(leaders, criterion),
                names(slower),
                range(slower, criterion),
                range(leaders, MEAN),
                range(slower, MEAN),
            )
        })
    }

    fn worst(&self) -> Option<String> {
        let [_, .., last] = self.podium.beaten[..] else { return None };
        let figure = self.ranking.criterion.written(last.row);
        std::ptr::eq(self.ranking.ranked(self.entries).pop()?, last)
            .then(|| format!("The slowest was {}, at {figure}.", last.name))
    }

    /// Those that lost more, above all if they look faster for it.
    fn dropping(&self) -> Option<String> {
        let (criterion, best) = (self.ranking.criterion, self.best.row);
        let is_contender = |entry| self.contenders.iter().any(|&it| std::ptr::eq(it, entry));
        let losing = (self.entries.iter())
            .filter(|&it| self.ranking.loses_more(it.row, best) && !is_contender(it));
        let (faster, others): (Vec<_>, Vec<_>) = losing.partition(|it| {
            it.row.value(criterion.metric).is_some_and(|it| it < criterion.value(best))
        });
        let faster = faster.iter().map(|it| {
            format!("{} ({}, {} lost)", it.name, criterion.written(it.row), lost(&it.row.counts))
        });
        let others = others.iter().map(|it| format!("{} ({})", it.name, lost(&it.row.counts)));
        joined([
            (faster.len() > 0).then(|| {
                let measure = criterion.name;
                format!("A lower {measure} came with more requests lost: {}.", list(faster))
            }),
            (others.len() > 0).then(|| format!("More requests were lost by {}.", list(others))),
        ])
    }

    /// Mean memory if the best has any, and else mean workers.
    fn price(&self, entry: &Entry<'_>) -> f64 {
        entry.row.value(crate::entry::cost([self.best].into_iter()).1).unwrap_or(0.0)
    }

    fn cheapest(&self, entries: &[&'a Entry<'a>]) -> &'a Entry<'a> {
        let cheapest = entries.iter().min_by(|a, b| self.price(a).total_cmp(&self.price(b)));
        cheapest.unwrap_or(&self.best)
    }

    fn cost(&self) -> Option<String> {
        let (best, leaders) = (self.best, &self.podium.leaders);
        let cost = |entry: &Entry<'_>| {
            let workers = Quantity::Number.format(entry.row.value("workers_mean").unwrap_or(0.0));
            let workers =
                workers.strip_suffix(".00").or(workers.strip_suffix(".0")).unwrap_or(&workers);
            let workers = format!("{workers} worker{}", if workers == "1" { "" } else { "s" });
            match best.has("memory_mean_bytes") {
                true => format!("{workers} and {}", Quantity::Bytes.format(self.price(entry))),
                false => workers,
            }
        };
        best.row.value("workers_mean")?;
        if leaders.len() > 1 {
            let least = self.cheapest(leaders);
            let most = leaders.iter().max_by(|a, b| self.price(a).total_cmp(&self.price(b)))?;
            return Some(match cost(least) == cost(most) {
                true => format!("Each of those used {} on average.", cost(least)),
                false => format!(
                    "Of those, {} cost least: {} on average, where {} used {}.",
                    least.name,
                    cost(least),
                    most.name,
                    cost(most)
                ),
            });
        }
        let cheapest = Some(self.cheapest(&self.contenders)).filter(|it| cost(it) != cost(best));
        let against = cheapest.or(self.next).map(|other| match cost(other) == cost(best) {
            true => format!(", as did {}", other.name),
            false => format!(", where {} used {}", other.name, cost(other)),
        });
        Some(format!(
            "{} used {} on average{}.",
            best.name,
            cost(best),
            against.unwrap_or_default()
        ))
    }

    /// Says so if a sole winner rests on no interval.
    fn chance(&self) -> Option<String> {
        let (best, criterion) = (self.best, self.ranking.criterion);
        let is_measured_once = best.row.backend == Backend::Real && best.row.replications == 1;
        let is_near = criterion.value(self.next?.row) < 1.1 * criterion.value(best.row);
        let is_sole = self.podium.leaders.len() == 1;
        ((is_measured_once || is_near) && is_sole && best.interval(criterion.metric).is_none())
            .then(|| ONE_RUN.to_owned())
    }
}

fn against_simulated(best: &Entry<'_>, criterion: Criterion) -> Option<String> {
    let (gap, figure) = (best.gap(criterion.metric)?, criterion.written(best.simulated?));
    let name = &best.name;
    Some(format!(
        "These figures are measured; the simulation of {name} gave a {} of {figure} (a gap of {gap}).",
        criterion.name
    ))
}

/// For runs that were put side by side.
fn unlike_workloads(results: &Results) -> Option<String> {
    (!differing_workload_keys(results.scenario["runs"].as_array()?).is_empty()).then(|| {
        "The runs had different workloads, so this compares more than strategies.".to_owned()
    })
}

fn lowest<'a>(entries: &[&'a Entry<'a>], criterion: Criterion) -> Option<&'a Entry<'a>> {
    entries.iter().copied().min_by(|a, b| criterion.value(a.row).total_cmp(&criterion.value(b.row)))
}

fn range(entries: &[&Entry<'_>], criterion: Criterion) -> String {
    Quantity::Seconds.range(entries.iter().map(|it| criterion.value(it.row))).unwrap_or_default()
}

fn names(entries: &[&Entry<'_>]) -> String {
    list(entries.iter().map(|it| it.name.clone()))
}

fn joined<const N: usize>(sentences: [Option<String>; N]) -> Option<String> {
    Some(Vec::from_iter(sentences.into_iter().flatten()).join(" ")).filter(|it| !it.is_empty())
}

/// How far `best` lies below `other`.
fn lead(best: f64, other: f64) -> String {
    match 100.0 * (1.0 - best / other) {
        percent @ 1.0..99.0 => format!("{percent:.0}% below"),
        99.0.. => "over 99% below".to_owned(),
        _ => "just below".to_owned(),
    }
}

/// `a, b, c and 2 more`.
fn list(names: impl Iterator<Item = String>) -> String {
    let mut names: Vec<String> = names.collect();
    if names.len() > NAMED + 1 {
        let more = names.split_off(NAMED).len();
        names.push(format!("{more} more"));
    }
    let last = names.pop().unwrap_or_default();
    let separator = if names.iter().any(|name| name.contains(',')) { "; " } else { ", " };
    if names.is_empty() { last } else { format!("{} and {last}", names.join(separator)) }
}
