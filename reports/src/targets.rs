//! The `checks` of rows in words, for runs and sweeps alike.

use indexmap::IndexMap;
use poolsim_model::results::{Backend, Check, Row};
use poolsim_model::tuning::Verdict;
use poolsim_model::units::format_counted;

use crate::quantity::{Quantity, lost};
use crate::tuning::label;

/// Each stated target of `rows` once, as the first row's check of it.
pub fn stated<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<&'a Check> {
    let mut targets: Vec<&Check> = Vec::new();
    for check in rows.into_iter().flat_map(|row| &row.checks).filter(|check| !check.implied) {
        if !targets.iter().any(|known| is_same_target(known, check)) {
            targets.push(check);
        }
    }
    targets
}

/// The row's own check of `target`. Rows of different runs may have different targets.
pub fn check_of<'a>(row: &'a Row, target: &Check) -> Option<&'a Check> {
    row.checks.iter().find(|check| !check.implied && is_same_target(check, target))
}

fn is_same_target(a: &Check, b: &Check) -> bool {
    (&a.metric, a.limit) == (&b.metric, b.limit)
}

/// Such as `p99 <= 250 ms and rejected <= 0.10%`.
pub fn written(targets: &[&Check]) -> String {
    let one = |target: &&Check| {
        let sign = if target.is_floor() { ">=" } else { "<=" };
        format!("{} {sign} {}", label(&target.metric), amount(target, target.limit))
    };
    Vec::from_iter(targets.iter().map(one)).join(" and ")
}

/// Those of `items` that have targets, by those as [`written`]. Runs that are compared may differ in them.
pub fn by_targets<T: AsRef<Row>>(items: &[T]) -> IndexMap<String, Vec<&T>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for item in items.iter().filter(|item| !item.as_ref().checks.is_empty()) {
        groups.entry(written(&stated([item.as_ref()]))).or_default().push(item);
    }
    groups
}

pub fn verdict(row: &Row) -> Option<Verdict> {
    Verdict::of(&row.checks)
}

/// For a table's column headed "meets".
pub fn mark(row: &Row) -> Option<String> {
    let word = match verdict(row)? {
        Verdict::Meets => "yes",
        Verdict::Undecided => "cannot tell",
        Verdict::Misses => "no",
    };
    Some(word.to_owned())
}

/// Why the row does not meet its targets, as clauses. Where it is certain, doubts are left out.
pub fn reasons(row: &Row) -> String {
    let decisive = row.checks.iter().filter(|check| Some(check.verdict()) == verdict(row));
    Vec::from_iter(decisive.map(|check| reason(row, check))).join("; ")
}

/// For an undecided verdict: the start of a sentence such as `10 runs are too few to tell`, and a
/// sentence on how to decide it.
pub fn doubt(row: &Row) -> (String, &'static str) {
    let fails = |metric: &str| row.checks.iter().any(|check| check.metric == metric);
    let too_few =
        |unit| format!("{} are too few to tell", format_counted(row.replications.into(), unit));
    if fails(Check::NOT_VALID) {
        ("It takes a valid run to tell".to_owned(), "The warnings say what went wrong.")
    } else if fails(Check::NOT_SUPPORTED) {
        ("It takes a model that fits the log to tell".to_owned(), "Correct the scenario first.")
    } else if fails(Check::NOT_SETTLED) {
        ("The run is too short to tell".to_owned(), "Lengthen the run.")
    } else if row.backend == Backend::Real {
        (too_few("run"), "More --runs, or longer ones, narrow the interval.")
    } else {
        (too_few("replication"), "More `replications`, or longer ones, narrow the interval.")
    }
}

fn reason(row: &Row, check: &Check) -> String {
    let (name, limit) = (label(&check.metric), amount(check, check.limit));
    let Some(value) = check.value else {
        return match counts_losses_as_slow(row, check) {
            true => format!("it loses {}, and lost requests count as too slow", lost(&row.counts)),
            false => format!("it has no {name} to judge"),
        };
    };
    let shown = amount(check, value);
    if check.implied {
        return match check.metric.as_str() {
            Check::OVERLOADED => "it is overloaded".to_owned(),
            Check::NOT_VALID => "its run was cut short or disturbed".to_owned(),
            Check::NOT_SUPPORTED => "the log does not support its figures".to_owned(),
            Check::NOT_SETTLED => {
                format!("its queue is near full load and needs {shown} to settle")
            }
            "memory_peak_bytes" => format!("it needs {shown}, and the machine has {limit}"),
            _ => format!("it loses {shown} as {name}, which no target allows"),
        };
    }
    let share = if check.metric.ends_with("_share") { " share" } else { "" };
    let basis = if counts_losses_as_slow(row, check) {
        format!(" with the {} lost counted as slow", lost(&row.counts))
    } else if check.metric.contains("_peak") || check.metric.contains("_max") {
        " at worst".to_owned()
    } else {
        String::new()
    };
    let figure = format!("its {name}{share} is {shown}{basis}");
    if check.verdict() == Verdict::Undecided {
        let [best, worst] = [check.best, check.bound]
            .map(|end| end.map_or("no bound".to_owned(), |end| amount(check, end)));
        return format!("{figure}, with a 95% interval from {best} to {worst}");
    }
    let side = if check.is_floor() { "under" } else { "over" };
    let excess = amount(check, (value - check.limit).abs());
    if check.limit > 0.0 { format!("{figure}, {excess} {side} the limit") } else { figure }
}

/// Whether `check` is of a percentile that takes in the row's lost requests. That is so unless a
/// target allows them or they are a miss by themselves.
fn counts_losses_as_slow(row: &Row, check: &Check) -> bool {
    const LOSSES: [&str; 4] = ["lost_share", "rejected_share", "timed_out_share", "failed_share"];
    check.metric.starts_with("latency_p")
        && row.counts.lost_share() > 0.0
        && !row.checks.iter().any(|it| LOSSES.contains(&it.metric.as_str()))
}

fn amount(check: &Check, value: f64) -> String {
    Quantity::of(&check.metric).format(value)
}
