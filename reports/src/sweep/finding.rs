//! What a sweep found, in a few sentences.

use poolsim_model::results::Backend;
use poolsim_model::units::{format_count, format_counted};

use super::{Cell, Survey, THROUGHPUT};
use crate::quantity::{Quantity, extent, figure, lost};
use crate::ranking::{MAKESPAN, ONE_RUN, copes};

/// More strategies than this are not described one by one.
const MOST_NAMED: usize = 4;
/// Figures within this factor of each other count as about the same.
const ABOUT: f64 = 1.1;

const NOT_COPING: &str =
    "is overloaded, loses too many requests, needs more memory than there is, or is not valid";

impl Survey<'_> {
    /// A few sentences on what the sweep found.
    pub fn finding(&self) -> Vec<String> {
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
        let any_copes = self.cells.iter().any(|cell| copes(cell.row()));
        if !any_copes && !self.cells.is_empty() {
            sentences.push(format!("No point copes: each {NOT_COPING}."));
        }
        if idle.len() < self.moving_keys().len() {
            sentences.extend(self.best_point().filter(|_| !self.varies_workload()));
            sentences.extend(self.trends());
        }
        sentences.extend(
            [self.winners().filter(|_| any_copes), self.trouble(), self.agreement()]
                .into_iter()
                .flatten(),
        );
        sentences
    }

    fn best_point(&self) -> Option<String> {
        let criterion = self.ranking.criterion;
        let frontier = self.frontier(self.rankable(&self.cells));
        let best = frontier.last()?;
        let enough = ABOUT * criterion.value(best.row());
        let cheap = frontier.iter().find(|cell| criterion.value(cell.row()) <= enough)?;
        let (cost_name, cost) = self.cost();
        let tell = |cell: &Cell<'_>| {
            let shown = |metric| figure(&cell.row().metrics, metric).unwrap_or_default();
            format!(
                "{}{}: {}, with {} {} and {} lost",
                cell.entry.name,
                self.whereabouts(cell),
                shown(criterion.metric) + qualifier(cell),
                cost_name.to_lowercase(),
                shown(cost),
                lost(&cell.row().counts)
            )
        };
        let is_lower = |cell: &Cell<'_>| {
            cell.value(criterion.metric).is_some_and(|it| it < criterion.value(best.row()))
        };
        let subject = match self.cells.iter().any(is_lower) {
            true => "Of the points that cope and lose least, the lowest",
            false => "The lowest",
        };
        let mut text = format!("{subject} {} is that of {}.", criterion.name, tell(best));
        if !std::ptr::eq(*cheap, *best) {
            text += &format!(" The cheapest within 10% of it is {}.", tell(cheap));
        }
        Some(text)
    }

    /// How each series that moves does so along the only key.
    fn trends(&self) -> Vec<String> {
        let [key] = self.moving_keys()[..] else { return Vec::new() };
        let ranks = self.keys[key].ranks();
        let trend = |series: usize| {
            let mut cells = Vec::from_iter(self.cells.iter().filter(|cell| cell.series == series));
            cells.sort_by_key(|cell| ranks[cell.places[key]]);
            let label = |cell: &Cell<'_>| self.keys[key].labels[cell.places[key]].clone();
            let (first, last) = (*cells.first()?, *cells.last()?);
            let course = |name: &str, metric: &str| {
                let (least, most) = extent(cells.iter().filter_map(|cell| cell.value(metric)))?;
                let shown = |cell: &Cell<'_>| {
                    let mark = if metric == THROUGHPUT { "" } else { qualifier(cell) };
                    Some(figure(&cell.row().metrics, metric)? + mark)
                };
                let mut text = format!("{name} goes from {} to {}", shown(first)?, shown(last)?);
                let (low_end, high_end) = extent([first.value(metric)?, last.value(metric)?])?;
                let turns = [
                    (most > ABOUT * high_end, "peak", most),
                    (ABOUT * least < low_end, "low", least),
                ];
                if let Some((_, word, value)) = turns.into_iter().find(|turn| turn.0) {
                    let at = cells.iter().find(|cell| cell.value(metric) == Some(value))?;
                    if [first, last]
                        .iter()
                        .all(|end| self.ranking.differ(at.row(), end.row(), metric))
                    {
                        text += &format!(", with a {word} of {} at {}", shown(at)?, label(at));
                    }
                }
                (most > ABOUT * least).then_some(text)
            };
            let criterion = self.ranking.criterion;
            // A finite job's throughput only restates its makespan.
            let throughput = course("throughput", THROUGHPUT).filter(|_| criterion != MAKESPAN);
            let courses = [course(criterion.name, criterion.metric), throughput];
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

    /// At how many points each series does best.
    fn winners(&self) -> Option<String> {
        let (mut wins, mut ties, mut unranked, mut points) = (vec![0; self.series.len()], 0, 0, 0);
        let (mut by_mean, mut is_measured_once) = (false, false);
        for cells in self.points().filter(|cells| cells.len() > 1) {
            points += 1;
            let podium = self.ranking.podium(&self.rankable(cells));
            match podium.leaders[..] {
                [] => unranked += 1,
                [best] => {
                    wins[best.series] += 1;
                    by_mean |= !podium.slower_on_average.is_empty();
                    let row = best.row();
                    is_measured_once |= row.backend == Backend::Real && row.replications == 1;
                }
                _ => ties += 1,
            }
        }
        let mut wins = Vec::from_iter(wins.into_iter().zip(&self.series).filter(|it| it.0 > 0));
        wins.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
        let measure = self.ranking.criterion.name;
        let winners =
            (wins.iter().enumerate().take(MOST_NAMED)).map(|(place, (count, it))| match place {
                0 => (format!("{} does best", it.name), *count),
                _ => (it.name.clone(), *count),
            });
        let others = [
            ("the best cannot be told apart".to_owned(), ties),
            ("no strategy copes".to_owned(), unranked),
        ];
        let clauses = (winners.chain(others).filter(|it| it.1 > 0))
            .map(|(what, count)| format!("{what} at {} of them", format_count(count)));
        let clauses = Vec::from_iter(clauses).join("; ");
        let provisos = [
            (by_mean, "A clearly lower mean latency breaks a tie."),
            (
                self.cells.iter().any(|cell| cell.lost() > 0.0 || !copes(cell.row())),
                "A strategy that does not cope, or loses more than another, is not counted.",
            ),
            (is_measured_once, ONE_RUN),
        ];
        let provisos = provisos.into_iter().filter(|it| it.0).map(|it| format!(" {}", it.1));
        (points > 0).then(|| {
            format!(
                "Of {}, by {measure}, {clauses}.{}",
                format_counted(points, "point"),
                String::from_iter(provisos)
            )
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
            "Measured throughput differs from simulated {}, and {} {}.",
            gaps(THROUGHPUT)?,
            self.ranking.criterion.name,
            gaps(self.ranking.criterion.metric)?
        ))
    }
}

/// What follows a latency that depends on the run's length.
fn qualifier(cell: &Cell<'_>) -> &'static str {
    match (cell.row().overloaded, cell.row().duration_needed_s) {
        (true, _) => " (overloaded)",
        (false, Some(_)) => " (not settled)",
        (false, None) => "",
    }
}
