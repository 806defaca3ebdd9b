//! What the results come to: which strategy did best, by how much, at what cost, and why no better.

use poolsim_model::Results;
use poolsim_model::results::{Backend, Resource};

use crate::bounds;
use crate::entry::{Entry, display_name};
use crate::quantity::{Quantity, lost};

/// Shares lost that are closer than this count as equal.
const LOSS_TOLERANCE: f64 = 0.001;
/// A list names this many, and counts the rest.
const NAMED: usize = 3;

/// The first is the headline.
pub fn sentences(results: &Results, entries: &[Entry<'_>]) -> Vec<String> {
    if entries.is_empty() {
        return Vec::new();
    }
    let contest = Contest::new(results, entries);
    let Some(best) = contest.best() else { return vec!["No request completed.".to_owned()] };
    let (ties, beaten): (Vec<&Entry<'_>>, Vec<_>) = (contest.ranked.iter().copied())
        .filter(|entry| !std::ptr::eq(*entry, best) && contest.is_contender(entry))
        .partition(|entry| !contest.differ(best, entry, contest.metric));
    let sentences = [
        Some(contest.headline(best, &ties, beaten.first().copied())),
        contest.worst(&beaten),
        contest.dropping(best),
        unsound(entries, best),
        contest.cost(best, &ties, beaten.first().copied()),
        limit(best),
        contest.doubt(best, &ties, beaten.first().copied()),
    ];
    sentences.into_iter().flatten().collect()
}

struct Contest<'a> {
    results: &'a Results,
    entries: &'a [Entry<'a>],
    /// What decides, and its name.
    metric: &'static str,
    measure: &'static str,
    /// The entries that have the metric, the lowest first.
    ranked: Vec<&'a Entry<'a>>,
    /// Of the soundest entries, the one that lost least.
    fullest: Option<&'a Entry<'a>>,
}

impl<'a> Contest<'a> {
    /// A finite job goes by its makespan, and others by p99 if that has enough requests beyond it.
    fn new(results: &'a Results, entries: &'a [Entry<'a>]) -> Self {
        let is_rough = |entry: &Entry<'_>| {
            entry.row.metrics.get("latency_p99_s").is_some_and(|it| it.few_samples)
        };
        let (metric, measure) = match () {
            () if entries.iter().all(|entry| bounds::matter(entry.row)) => {
                ("makespan_s", "makespan")
            }
            () if entries.iter().all(is_rough) => ("latency_mean_s", "mean latency"),
            () => ("latency_p99_s", "p99 latency"),
        };
        let has_it = |entry: &&Entry<'_>| {
            entry.row.value(metric).is_some() && entry.row.counts.completed > 0
        };
        let mut ranked: Vec<_> = entries.iter().filter(has_it).collect();
        ranked.sort_by(|a, b| value(a, metric).total_cmp(&value(b, metric)));
        let by_loss = |a: &&Entry<'_>, b: &&Entry<'_>| {
            flaws(a).cmp(&flaws(b)).then(loss(a).total_cmp(&loss(b)))
        };
        let fullest = ranked.iter().copied().min_by(by_loss);
        Self { results, entries, metric, measure, ranked, fullest }
    }

    /// Whether it is as sound as any, and lost no more than it had to.
    fn is_contender(&self, entry: &Entry<'_>) -> bool {
        self.fullest.is_some_and(|fullest| {
            flaws(entry) == flaws(fullest) && !self.loses_more(entry, fullest)
        })
    }

    fn loses_more(&self, entry: &Entry<'_>, other: &Entry<'_>) -> bool {
        loss(entry) > loss(other) + LOSS_TOLERANCE
            && (loss(other) == 0.0 || self.differ(entry, other, "lost_share"))
    }

    fn best(&self) -> Option<&'a Entry<'a>> {
        self.ranked.iter().copied().find(|entry| self.is_contender(entry))
    }

    /// By the paired difference if there is one, else by the two intervals, else as they read.
    fn differ(&self, one: &Entry<'_>, other: &Entry<'_>, metric: &str) -> bool {
        let (a, b) = (one.row, other.row);
        let paired = self.results.differences.iter().find(|it| {
            let names = [&it.strategy, &it.baseline];
            (names == [&a.strategy, &b.strategy] || names == [&b.strategy, &a.strategy])
                && [a, b]
                    .iter()
                    .all(|row| (row.backend, row.worker_kind) == (it.backend, it.worker_kind))
        });
        let paired =
            paired.and_then(|it| it.metrics.get(metric)).and_then(|it| it.ci_low.zip(it.ci_high));
        let margin =
            |entry: &Entry<'_>| entry.interval(metric).map(|(low, high)| (high - low) / 2.0);
        let is_clear = match (paired, margin(one).zip(margin(other))) {
            (Some((low, high)), _) => low > 0.0 || high < 0.0,
            (None, Some((a, b))) => (value(one, metric) - value(other, metric)).abs() > a.hypot(b),
            (None, None) => true,
        };
        is_clear && written(one, metric) != written(other, metric)
    }

    fn headline(&self, best: &Entry<'_>, ties: &[&Entry<'_>], next: Option<&Entry<'_>>) -> String {
        let Self { metric, measure, .. } = *self;
        let (name, figure) = (best.label(), written(best, metric));
        let margin = next.map(|next| {
            format!(
                ", {} the {} of {}",
                lead(value(best, metric), value(next, metric)),
                written(next, metric),
                next.name
            )
        });
        let margin = margin.unwrap_or_default();
        let equals = || [best].into_iter().chain(ties.iter().copied());
        let losses =
            Quantity::Share.range(equals().map(loss)).filter(|_| equals().any(|it| loss(it) > 0.0));
        let but = |who| {
            losses
                .as_ref()
                .map(|share| format!(", but {who} lost {share} of the requests"))
                .unwrap_or_default()
        };
        if self.entries.len() == 1 {
            return format!("{name} had a {measure} of {figure}{}.", but("it"));
        } else if ties.is_empty() {
            return format!("{name} did best: a {measure} of {figure}{margin}{}.", but("it"));
        }
        let figures =
            Quantity::of(metric).range(equals().map(|it| value(it, metric))).unwrap_or(figure);
        let lead = if ties.len() + 1 < self.entries.len() { "did best, and " } else { "" };
        let against =
            next.map(|next| format!(", against the {} of {}", written(next, metric), next.name));
        format!(
            "{} {lead}cannot be told apart: a {measure} of {figures}{}{}.",
            list(equals().map(Entry::label)),
            against.unwrap_or_default(),
            but("they"),
        )
    }

    fn worst(&self, beaten: &[&Entry<'_>]) -> Option<String> {
        let [_, .., last] = beaten else { return None };
        let is_last = self.ranked.last().is_some_and(|slowest| std::ptr::eq(*slowest, *last));
        is_last
            .then(|| format!("The slowest was {}, at {}.", last.name, written(last, self.metric)))
    }

    /// Those that lost more, above all if they look faster for it.
    fn dropping(&self, best: &Entry<'_>) -> Option<String> {
        let losing =
            self.entries.iter().filter(|it| !self.is_contender(it) && self.loses_more(it, best));
        let (faster, others): (Vec<_>, Vec<_>) = losing.partition(|it| {
            it.row.value(self.metric).is_some_and(|it| it < value(best, self.metric))
        });
        let faster = faster.iter().map(|it| {
            format!("{} ({}, {} lost)", it.name, written(it, self.metric), lost(&it.row.counts))
        });
        let others = others.iter().map(|it| format!("{} ({})", it.name, lost(&it.row.counts)));
        let sentences = [
            (faster.len() > 0).then(|| {
                format!(
                    "A lower {} came only with more requests lost: {}.",
                    self.measure,
                    list(faster)
                )
            }),
            (others.len() > 0).then(|| format!("More requests were lost by {}.", list(others))),
        ];
        Some(Vec::from_iter(sentences.into_iter().flatten()).join(" ")).filter(|it| !it.is_empty())
    }

    fn cost(
        &self,
        best: &Entry<'_>,
        ties: &[&Entry<'_>],
        next: Option<&Entry<'_>>,
    ) -> Option<String> {
        let has_memory = best.has("memory_mean_bytes");
        let metric = if has_memory { "memory_mean_bytes" } else { "workers_mean" };
        let cost = |entry: &Entry<'_>| {
            let workers = written(entry, "workers_mean");
            let workers =
                workers.strip_suffix(".00").or(workers.strip_suffix(".0")).unwrap_or(&workers);
            let workers = format!("{workers} worker{}", if workers == "1" { "" } else { "s" });
            if has_memory { format!("{workers} and {}", written(entry, metric)) } else { workers }
        };
        let by_cost =
            |a: &&Entry<'_>, b: &&Entry<'_>| value(a, metric).total_cmp(&value(b, metric));
        best.row.value("workers_mean")?;
        if !ties.is_empty() {
            let equals = || [best].into_iter().chain(ties.iter().copied());
            let (least, most) = (equals().min_by(by_cost)?, equals().max_by(by_cost)?);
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
        let cheapest =
            self.ranked.iter().copied().filter(|it| self.is_contender(it)).min_by(by_cost);
        let other = cheapest.filter(|it| cost(it) != cost(best)).or(next);
        let against = other.map(|other| match cost(other) == cost(best) {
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

    /// What else the reader should know before believing it.
    fn doubt(
        &self,
        best: &Entry<'_>,
        ties: &[&Entry<'_>],
        next: Option<&Entry<'_>>,
    ) -> Option<String> {
        let is_measured_once = best.row.backend == Backend::Real && best.row.replications == 1;
        let is_close =
            next.is_some_and(|next| value(next, self.metric) < 1.1 * value(best, self.metric));
        let differs = |key: &str| {
            let runs = self.results.scenario["runs"].as_array();
            runs.is_some_and(|runs| {
                runs.windows(2).any(|two| two[0]["scenario"][key] != two[1]["scenario"][key])
            })
        };
        let sentences = [
            best.gap(self.metric).zip(best.simulated).map(|(gap, simulated)| {
                let figure = Quantity::Seconds.format(simulated.value(self.metric).unwrap_or(0.0));
                format!("These figures are measured; the simulation of {} gave {figure} (a gap of {gap}).", best.name)
            }),
            (next.is_some() && ties.is_empty() && best.interval(self.metric).is_none() && (is_close || is_measured_once))
                .then(|| "One run gives no interval, so chance in the order is not ruled out.".to_owned()),
            crate::combine::WORKLOAD_KEYS.into_iter().any(differs)
                .then(|| "The runs had different workloads, so this compares more than strategies.".to_owned()),
        ];
        Some(Vec::from_iter(sentences.into_iter().flatten()).join(" ")).filter(|it| !it.is_empty())
    }
}

/// Those whose figures cannot be taken at face value.
fn unsound(entries: &[Entry<'_>], best: &Entry<'_>) -> Option<String> {
    if flaws(best) > 0 {
        return Some(match best.row.valid {
            true => "It could not keep up, so its figures only reflect the length of the run."
                .to_owned(),
            false => {
                "No run was valid, so do not rely on these figures: see the warnings.".to_owned()
            }
        });
    }
    let others: Vec<String> = entries.iter().filter(|it| flaws(it) > 0).map(Entry::label).collect();
    (!others.is_empty()).then(|| format!("Not ranked: {}.", list(others.into_iter())))
}

fn limit(best: &Entry<'_>) -> Option<String> {
    let cause = best.row.limited_by.map(|resource| match resource {
        Resource::Workers => "a lack of free workers",
        Resource::Startup => "the time that new workers take to start",
        Resource::Cpu => "the processors",
        Resource::IoSlots => "the I/O slots",
        Resource::Dependencies => "tasks waiting for other tasks",
        Resource::Distribution => "the distribution of tasks",
        other => other.label(),
    });
    let stage = best.row.bottleneck.as_deref().map(display_name);
    Some(match (cause, stage) {
        (Some(cause), Some(stage)) => {
            format!("{} was limited by {cause}; its bottleneck is the stage “{stage}”.", best.name)
        }
        (Some(cause), None) => format!("{} was limited by {cause}.", best.name),
        (None, _) if flaws(best) > 0 || loss(best) > 0.0 => return None,
        (None, _) => {
            format!("Nothing held {} back by much: its time went on the work itself.", best.name)
        }
    })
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

/// 0 for sound figures, 1 for an overloaded pool and 2 for a run that is not valid.
fn flaws(entry: &Entry<'_>) -> u8 {
    if entry.row.valid { entry.row.overloaded.into() } else { 2 }
}

fn loss(entry: &Entry<'_>) -> f64 {
    entry.row.counts.lost_share()
}

fn value(entry: &Entry<'_>, metric: &str) -> f64 {
    entry.row.value(metric).unwrap_or(0.0)
}

fn written(entry: &Entry<'_>, metric: &str) -> String {
    Quantity::of(metric).format(value(entry, metric))
}
