//! The answer for one strategy.

use poolsim_model::Scenario;
use poolsim_model::results::{Alternative, Recommendation, Standing};
use poolsim_model::scenario::Contender;
use poolsim_model::tuning::{Space, Untuned, directives, toml};
use rayon::prelude::*;

use super::judge::Judge;
use super::keys::{Variant, stated};
use super::resamples::LEAST_RESAMPLES;
use super::search::Search;
use super::{CONFIRMATIONS, headroom, nearest, obstacle};

/// After an interruption, this many of the search's latest winners are put to fresh seeds.
const LATEST_WINNERS: usize = 4;
/// A setting that is not tuned is mentioned if going without it saves this part of the cost.
const WORTH_MENTIONING: f64 = 0.1;
/// That cost need not be the very least, so its search has this many times fewer replications.
const FEWER_FOR_ALTERNATIVES: u32 = 8;

/// The settings found for one strategy: the cheapest that meet the goal, or else the nearest.
pub(super) struct Found {
    pub contender: Contender,
    /// `None` if it cannot be tuned.
    pub standing: Option<Standing>,
    /// How far they are from the goal.
    pub shortfall: f64,
    /// Which of the strategy's variants they are.
    pub variant: usize,
    obstacle: Option<String>,
    candidates: u32,
}

/// Searches each of a strategy's `variants`. `current` is how the scenario's own settings fare.
pub(super) fn find(judge: Judge<'_>, variants: &[Variant], current: &Standing) -> Found {
    let spaces = variants.iter().map(|it| Space::of(judge.scenario, &it.contender, &it.kept));
    let spaces = match spaces.collect::<Result<Vec<_>, _>>() {
        Ok(spaces) => spaces,
        Err(reason) => {
            let (contender, obstacle) = (variants[0].contender.clone(), Some(reason));
            let shortfall = if current.meets { 0.0 } else { f64::INFINITY };
            return Found {
                contender,
                standing: None,
                shortfall,
                variant: 0,
                obstacle,
                candidates: 0,
            };
        }
    };
    let mut searches = Vec::from_iter(spaces.iter().map(|space| Search::new(judge, space)));
    // The search may find nothing, or nothing cheaper, where the scenario's own settings would do.
    let may_stay = current.meets && variants[0].varied.is_empty();
    let stays = |cost: Option<f64>| may_stay && (cost.is_none() || current.cost < cost);
    let winner = cheapest(judge, &mut searches).filter(|(.., standing)| !stays(standing.cost));
    let (mut shortfall, mut obstacle) = (0.0, None);
    let (variant, contender, mut standing) = match winner {
        Some(winner) => winner,
        None if may_stay => (0, variants[0].contender.clone(), current.clone()),
        None => {
            let least = |at: &usize| searches[*at].least_shortfall();
            let at = (0..searches.len()).min_by(|a, b| least(a).total_cmp(&least(b))).unwrap_or(0);
            let nearest;
            (nearest, shortfall) = nearest::of(judge, &spaces[at], &searches[at]);
            obstacle = (!judge.is_interrupted())
                .then(|| obstacle::of(judge, &spaces[at], &searches[at], &nearest));
            let standing = Standing { meets: false, ..judge.standing(&nearest, 0) };
            (at, nearest, standing)
        }
    };
    standing.settings = spaces[variant].settings(&contender);
    standing.settings.extend(variants[variant].varied.clone());
    let candidates = searches.iter().map(Search::candidates).sum();
    Found { contender, standing: Some(standing), shortfall, variant, obstacle, candidates }
}

/// How `contender`, one of the scenario's own, fares as it is.
pub(super) fn current(judge: Judge<'_>, contender: &Contender) -> Standing {
    let settings = Space::of(judge.scenario, contender, &[]).map(|space| space.settings(contender));
    Standing { settings: settings.unwrap_or_default(), ..judge.standing(contender, 0) }
}

/// Adds to what was found its headroom, its alternatives and the lines to paste. `original` is the
/// strategy in the scenario of `base`, before anything is varied.
pub(super) fn recommendation(
    judge: Judge<'_>,
    found: &Found,
    variant: &Variant,
    (base, original, mut current): (&Scenario, &Contender, Standing),
) -> Recommendation {
    for key in variant.varied.keys() {
        current.settings.extend(stated(base, original, key).map(|value| (key.clone(), value)));
    }
    let meeting = found.standing.as_ref().filter(|it| it.meets).map(|_| &found.contender);
    Recommendation {
        strategy: original.name.clone(),
        current,
        tuned: found.standing.clone(),
        headroom: meeting.and_then(|tuned| headroom::of(judge, tuned)),
        obstacle: found.obstacle.clone(),
        candidates: found.candidates,
        alternatives: alternatives(judge, found, &variant.kept),
        toml: meeting.map(|tuned| table(base, tuned) + &variant.comments),
        directives: meeting.and_then(directives),
    }
}

/// The `[[strategy]]` table of `tuned`. It must not replace that of the pool which served a log, as
/// the requests' work is recovered with those settings.
fn table(scenario: &Scenario, tuned: &Contender) -> String {
    let served = scenario.as_recorded.as_ref().map(|recorded| &recorded.contenders[0]);
    match served.filter(|pool| pool.name == tuned.name && pool.settings != tuned.settings) {
        Some(pool) => format!(
            "# Add this, and keep `{}` as it was when the requests were recorded.\n{}",
            pool.name.escape_debug(),
            toml(&Contender { name: format!("{}-tuned", pool.name), ..tuned.clone() })
        ),
        None => toml(tuned),
    }
}

/// The cheapest winner of `searches` that is confirmed, and which of them it came from.
fn cheapest(judge: Judge<'_>, searches: &mut [Search<'_>]) -> Option<(usize, Contender, Standing)> {
    let winners: Vec<_> = searches.par_iter_mut().map(Search::winner).collect();
    let mut order = Vec::from_iter(winners.into_iter().enumerate());
    order.sort_by(|a, b| searches[a.0].price().total_cmp(&searches[b.0].price()));
    let (mut best, mut to_beat) = (None, f64::INFINITY);
    for (at, winner) in order {
        let search = &mut searches[at];
        if (best.is_none() || search.price() < to_beat)
            && let Some((contender, standing)) = confirmed(judge, search, winner)
            && (best.is_none() || search.price() < to_beat)
        {
            (best, to_beat) = (Some((at, contender, standing)), search.price());
        }
    }
    best
}

/// The search's winner, once it has met the targets on seeds that had no part in choosing it.
/// Seeds that refute one winner join those that the next must pass, and fresh ones replace them.
fn confirmed(
    judge: Judge<'_>,
    search: &mut Search<'_>,
    mut winner: Option<Contender>,
) -> Option<(Contender, Standing)> {
    for block in 0..CONFIRMATIONS {
        if block > 0 {
            winner = search.winner();
        }
        let Some(winner) = winner.take() else { break };
        let standing = judge.standing(&winner, block);
        if standing.meets {
            let shown = if block == 0 { standing } else { judge.standing(&winner, 0) };
            return Some((winner, shown));
        }
        search.require(block);
    }
    let mut latest = search.winners().take(if judge.is_interrupted() { LATEST_WINNERS } else { 0 });
    let winner = latest.find(|winner| judge.passes(winner, 0))?;
    let standing = judge.standing(&winner, 0);
    Some((winner, standing))
}

/// What the strategy would cost without each set of the settings that are not tuned, where that is
/// clearly less than without any part of the set.
fn alternatives(judge: Judge<'_>, found: &Found, kept: &[String]) -> Vec<Alternative> {
    let Some(tuned) = &found.standing else { return Vec::new() };
    let mut untuned = Untuned::of(&found.contender);
    untuned.retain(|it| !kept.iter().any(|key| key == it.key));
    let shortened = |scenario: &Scenario| {
        let (mut scenario, all) = (scenario.clone(), scenario.replications);
        scenario.replications = (all / FEWER_FOR_ALTERNATIVES).max(LEAST_RESAMPLES).min(all);
        scenario
    };
    let (scenario, resampled) = (shortened(judge.scenario), judge.resampled.map(shortened));
    let judge = Judge { scenario: &scenario, resampled: resampled.as_ref(), ..judge };
    // A set is a bit for each of `untuned`, so its parts come before it.
    let mut costs = vec![(0, tuned.cost.filter(|_| tuned.meets).unwrap_or(f64::INFINITY))];
    let mut alternative = |set: usize| {
        let members = || untuned.iter().enumerate().filter(|(bit, _)| set >> bit & 1 == 1);
        let mut contender = found.contender.clone();
        members().for_each(|(_, it)| it.switch_off(&mut contender));
        let space = Space::of(judge.scenario, &contender, kept).ok()?;
        let (_, winner, standing) = cheapest(judge, &mut [Search::new(judge, &space)])?;
        let cost = standing.cost?;
        let mut parts = costs.iter().filter(|(part, _)| part & set == *part);
        parts.all(|(_, other)| cost < (1.0 - WORTH_MENTIONING) * other).then_some(())?;
        costs.push((set, cost));
        Some(Alternative {
            without: members().map(|(_, it)| it.name.to_owned()).collect(),
            changes: members().map(|(_, it)| (it.key.to_owned(), it.off.clone())).collect(),
            settings: space.settings(&winner),
            cost,
        })
    };
    let sets = (1..1 << untuned.len()).take_while(|_| !judge.is_interrupted());
    sets.filter_map(&mut alternative).collect()
}
