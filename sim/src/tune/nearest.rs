//! The settings to show when none meets the goal.

use poolsim_model::scenario::Contender;
use poolsim_model::tuning::Space;

use super::judge::{Judge, is_on_loss};
use super::search::Search;

/// The search drops a miss after a few replications, so this many of its nearest are judged in full.
const FINALISTS: usize = 3;
/// The shortfall by which settings must beat the scenario's own to replace them.
const WORTH_CHANGING: f64 = 0.001;

/// The settings that miss by least on the scenario's own seeds. They are the scenario's own, unless
/// others are nearer without losing more of the requests that may not be lost. With them comes
/// their shortfall.
pub(super) fn of(judge: Judge<'_>, space: &Space<'_>, search: &Search<'_>) -> (Contender, f64) {
    let judged = |contender: Contender| {
        let (summary, verdict) = judge.whole_block(&contender, 0);
        (verdict, summary.counts().lost_share(), contender)
    };
    let (own, own_loss, current) = judged(space.strategy().clone());
    let fits = judge.outgrows_memory(&current).is_none();
    let ranked = search.ranked(|it| (it.shortfall, it.price));
    let finalists = ranked.iter().take(FINALISTS).filter_map(|(point, _)| space.contender(point));
    let nearer = finalists.map(judged).filter(|(verdict, loss, _)| {
        let mut checks = judge.goal.all().zip(&verdict.checks);
        let loses_too_much = checks.any(|(target, check)| is_on_loss(target) && !check.met);
        let loses_more = loses_too_much && *loss > own_loss && fits;
        verdict.shortfall + WORTH_CHANGING < own.shortfall && !loses_more
    });
    nearer
        .min_by(|a, b| a.0.shortfall.total_cmp(&b.0.shortfall))
        .map_or((current, own.shortfall), |it| (it.2, it.0.shortfall))
}
