//! What a sweep found, in a few sentences.

use std::collections::HashMap;

use poolsim_model::results::{Backend, Difference};
use poolsim_model::units::format_counted;

use super::{Cell, LATENCY, Survey, THROUGHPUT, rankable};
use crate::quantity::{Quantity, extent, figure, lost};

/// More strategies than this are not described one by one.
const MOST_NAMED: usize = 4;
/// Figures within this factor of each other count as about the same.
const ABOUT: f64 = 1.1;

impl Survey<'_> {
    /// A few sentences on what the sweep found.
    pub fn finding(&self, differences: &[Difference]) -> Vec<String> {
        let mut idle = self.moving_keys();
        idle.retain(|key| {
            !self.series.is_empty() && self.series.iter().all(|it| it.ignored.contains(key))
        });
        let mut sentences = Vec::from_iter(idle.iter().map(|&key| {
            format!(
                "{} changes no figure: these strategies override it, or it does not matter here.",
                self.keys[key].name
            )
        }));
        if idle.len() < self.moving_keys().len() {
            sentences.extend(self.best_point().filter(|_| !self.varies_workload()));
            sentences.extend(self.trends());
        }
        sentences.extend(
            [self.winners(differences), self.trouble(), self.agreement()].into_iter().flatten(),
        );
        sentences
    }

    fn best_point(&self) -> Option<String> {
        let frontier = self.frontier(rankable(&self.cells));
        let best = frontier.last()?;
        let enough = ABOUT * best.value(LATENCY)?;
        let cheap = frontier.iter().find(|cell| cell.value(LATENCY) <= Some(enough))?;
        let (cost_name, cost) = self.cost();
        let tell = |cell: &Cell<'_>| {
            let shown = |metric| figure(&cell.row().metrics, metric).unwrap_or_default();
            format!(
                "{}{}: {}, with {} {} and {} lost",
                cell.entry.name,
                self.whereabouts(cell),
                shown(LATENCY),
                cost_name.to_lowercase(),
                shown(cost),
                lost(&cell.row().counts)
            )
        };
        let mut text = format!("The lowest p99 latency is that of {}.", tell(best));
        if !std::ptr::eq(*cheap, *best) {
            text += &format!(" The cheapest within 10% of it is {}.", tell(cheap));
        }
        Some(text)
    }

    /// How each series that moves does so along the only key.
    fn trends(&self) -> Vec<String> {
        let [key] = self.moving_keys()[..] else { return Vec::new() };
        let mut ranks = vec![0; self.keys[key].order.len()];
        self.keys[key].order.iter().enumerate().for_each(|(rank, &place)| ranks[place] = rank);
        let trend = |series: usize| {
            let mut cells = Vec::from_iter(self.cells.iter().filter(|cell| cell.series == series));
            cells.sort_by_key(|cell| ranks[cell.places[key]]);
            let label = |cell: &Cell<'_>| self.keys[key].labels[cell.places[key]].clone();
            let (first, last) = (*cells.first()?, *cells.last()?);
            let course = |name: &str, metric: &str| {
                let (least, most) = extent(cells.iter().filter_map(|cell| cell.value(metric)))?;
                let shown = |cell: &Cell<'_>| figure(&cell.row().metrics, metric);
                let mut text = format!("{name} goes from {} to {}", shown(first)?, shown(last)?);
                let (low_end, high_end) = extent([first.value(metric)?, last.value(metric)?])?;
                let turns = [
                    (most > ABOUT * high_end, "peak", most),
                    (ABOUT * least < low_end, "low", least),
                ];
                if let Some((_, word, value)) = turns.into_iter().find(|turn| turn.0) {
                    let at = cells.iter().find(|cell| cell.value(metric) == Some(value))?;
                    text += &format!(" (with a {word} of {} at {})", shown(at)?, label(at));
                }
                (most > ABOUT * least).then_some(text)
            };
            let courses = [course("p99 latency", LATENCY), course("throughput", THROUGHPUT)];
            let courses = Vec::from_iter(courses.into_iter().flatten()).join(", and ");
            let losses = match cells.iter().any(|cell| cell.lost() > 0.0) {
                true => format!(
                    "; the share lost goes from {} to {}",
                    lost(&first.row().counts),
                    lost(&last.row().counts)
                ),
                false => String::new(),
            };
            let (name, key) = (&self.series[series].name, &self.keys[key].name);
            (!courses.is_empty()).then(|| {
                format!(
                    "For {name}, from {key}={} to {}, {courses}{losses}.",
                    label(first),
                    label(last)
                )
            })
        };
        (0..self.series.len()).filter_map(trend).take(MOST_NAMED).collect()
    }

    /// At how many points each series has the lowest latency.
    fn winners(&self, differences: &[Difference]) -> Option<String> {
        let number_of = self.outline.vary.numbering();
        let paired: HashMap<_, _> = (differences.iter())
            .map(|it| {
                ((number_of(&it.point), &it.strategy, &it.baseline, it.backend, it.worker_kind), it)
            })
            .collect();
        // By their paired difference if there is one, and else by their own intervals.
        let is_clear = |a: &Cell<'_>, b: &Cell<'_>| {
            let pair =
                [(a.row(), b.row()), (b.row(), a.row())].into_iter().find_map(|(own, base)| {
                    let key = (
                        Some(a.number),
                        &own.strategy,
                        &base.strategy,
                        own.backend,
                        own.worker_kind,
                    );
                    let gap = paired
                        .get(&key)
                        .filter(|_| own.worker_kind == base.worker_kind)?
                        .metrics
                        .get(LATENCY)?;
                    Some(gap.ci_low? > 0.0 || gap.ci_high? < 0.0)
                });
            let apart =
                a.entry.interval(LATENCY).zip(b.entry.interval(LATENCY)).map(|(a, b)| a.1 < b.0);
            let is_lower = a.value(LATENCY).map(|it| it * 1.01) < b.value(LATENCY);
            // One measured run says nothing of its noise.
            pair.or(apart).unwrap_or(is_lower && a.row().backend == Backend::Sim)
        };
        let (mut wins, mut ties, mut unranked, mut points) = (vec![0; self.series.len()], 0, 0, 0);
        for cells in self.points().filter(|cells| cells.len() > 1) {
            points += 1;
            let ranked = rankable(cells);
            let latency = |cell: &Cell<'_>| cell.value(LATENCY).unwrap_or(f64::INFINITY);
            match ranked.iter().min_by(|a, b| latency(a).total_cmp(&latency(b))) {
                Some(best)
                    if ranked.iter().all(|it| it.series == best.series || is_clear(best, it)) =>
                {
                    wins[best.series] += 1;
                }
                Some(_) => ties += 1,
                None => unranked += 1,
            }
        }
        let mut wins = Vec::from_iter(wins.into_iter().zip(&self.series).filter(|it| it.0 > 0));
        wins.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
        let count = |count: u64| Quantity::Number.format(count as f64);
        let clause = |(place, (wins, series)): (usize, &(u64, &super::Series))| match place {
            0 => format!("{} has the lowest p99 latency at {}", series.name, count(*wins)),
            _ => format!("{} at {}", series.name, count(*wins)),
        };
        let mut clauses = Vec::from_iter(wins.iter().enumerate().take(MOST_NAMED).map(clause));
        clauses.extend(
            (ties > 0).then(|| {
                format!("the lowest p99 latencies cannot be told apart at {}", count(ties))
            }),
        );
        clauses.extend((unranked > 0).then(|| {
            format!("all are overloaded, invalid or without answers at {}", count(unranked))
        }));
        let is_fair = self.cells.iter().all(|cell| cell.lost() == 0.0);
        let proviso =
            if is_fair { "" } else { " A strategy that loses more than another is not counted." };
        (!clauses.is_empty()).then(|| {
            format!("Of {}, {}.{proviso}", format_counted(points, "point"), clauses.join("; "))
        })
    }

    /// Where requests are lost or pile up.
    fn trouble(&self) -> Option<String> {
        let is_troubled = |cell: &&Cell<'_>| cell.lost() > 0.0 || cell.row().overloaded;
        let clause = |series: usize| {
            let cells = Vec::from_iter(
                self.cells.iter().filter(|it| it.series == series).filter(is_troubled),
            );
            let worst = cells.iter().max_by(|a, b| a.lost().total_cmp(&b.lost()))?;
            let at = |count: usize| (count > 0).then(|| format_counted(count as u64, "point"));
            let overloaded = at(cells.iter().filter(|cell| cell.row().overloaded).count());
            let losing = at(cells.iter().filter(|cell| cell.lost() > 0.0).count());
            let parts = [
                overloaded.map(|points| format!("is overloaded at {points}")),
                losing.map(|points| {
                    let (most, place) = (lost(&worst.row().counts), self.whereabouts(worst));
                    format!("loses requests at {points}, up to {most}{place}")
                }),
            ];
            Some(format!(
                "{} {}",
                worst.entry.name,
                Vec::from_iter(parts.into_iter().flatten()).join(" and ")
            ))
        };
        let clauses = Vec::from_iter((0..self.series.len()).filter_map(clause).take(MOST_NAMED));
        (!clauses.is_empty()).then(|| format!("Under strain: {}.", clauses.join("; ")))
    }

    /// How near the simulations came to the valid measurements.
    fn agreement(&self) -> Option<String> {
        let gaps = |metric: &str| {
            let gap = |cell: &Cell<'_>| {
                Some((cell.value(metric)? / cell.entry.simulated?.value(metric)? - 1.0).abs())
            };
            let measured =
                self.cells.iter().filter(|it| it.row().backend == Backend::Real && it.row().valid);
            let mut gaps = Vec::from_iter(measured.filter_map(gap).filter(|gap| gap.is_finite()));
            gaps.sort_by(f64::total_cmp);
            let [middle, most] =
                [gaps.get(gaps.len() / 2)?, gaps.last()?].map(|&it| Quantity::Share.format(it));
            Some(format!("by {middle} in the median and {most} at most"))
        };
        Some(format!(
            "Measured throughput differs from simulated {}, and p99 latency {}.",
            gaps(THROUGHPUT)?,
            gaps(LATENCY)?
        ))
    }
}
