//! `--keep` and `--vary`: the keys that the search leaves alone, and the values that it is given.

use std::collections::{BTreeMap, HashSet};

use poolsim_model::layout::Layout;
use poolsim_model::scenario::{Contender, choices};
use poolsim_model::sweep::Grid;
use poolsim_model::tuning::Space;
use poolsim_model::{InputError, Scenario};
use serde_json::{Map, Value};

/// Reads the scenario again, with these `KEY=VALUE`s set last.
pub(super) type Reload<'a> = &'a (dyn Fn(&[String]) -> Result<Scenario, InputError> + Sync);

/// Keys with their values.
pub(super) type Settings = Map<String, Value>;

/// The tables that a single pool may also state for itself.
const OVERRIDABLE: [&str; 3] = ["workers", "queue", "clients"];

/// A strategy with one value for each varied key.
pub(super) struct Variant {
    pub contender: Contender,
    /// The varied keys that bear on it. Its own are without `strategy.NAME.`.
    pub varied: Settings,
    /// Those, and the keys to keep.
    pub kept: Vec<String>,
    /// Comments for the varied keys that its own table cannot hold.
    pub comments: String,
}

/// The scenario with one value for each varied key that the strategies share.
pub(super) struct Group {
    pub scenario: Scenario,
    /// One or more for each strategy.
    pub variants: Vec<Vec<Variant>>,
}

/// Refuses a key to keep that no strategy has.
fn check_kept(scenario: &Scenario, keep: &[String]) -> Result<(), InputError> {
    let keys_of = |contender: &Contender| {
        let tuned = Space::of(scenario, contender, &[]).map(|space| space.settings(contender));
        Vec::from_iter(tuned.unwrap_or_default().into_iter().map(|(key, _)| key))
    };
    for key in keep {
        let has_it = |contender: &Contender| {
            own_key(scenario, contender, key).is_some_and(|key| {
                keys_of(contender).iter().any(|it| it == key)
                    || stated(scenario, contender, key).is_some()
            })
        };
        if !scenario.contenders.iter().any(has_it) {
            let mut tuned = Vec::from_iter(scenario.contenders.iter().flat_map(keys_of));
            tuned.sort_unstable();
            tuned.dedup();
            let last = key.rsplit('.').next().unwrap_or(key);
            let cause = format!("no strategy has the key `{}`", key.escape_debug());
            let remedy = choices(last, &Vec::from_iter(tuned.iter().map(String::as_str)));
            return Err(InputError::new(cause).within("--keep").remedy(remedy));
        }
    }
    Ok(())
}

/// The value that `key` has for `contender` before anything is varied, if the scenario states one.
pub(super) fn stated(scenario: &Scenario, contender: &Contender, key: &str) -> Option<Value> {
    let within = |table: &Settings| {
        let mut steps = key.split('.');
        let first = table.get(steps.next()?)?;
        steps.try_fold(first, |value, step| value.get(step)).cloned()
    };
    within(&contender.settings).or_else(|| within(scenario.resolved.as_object()?))
}

/// The groups that `--vary` spans. Without it, the scenario is the only one.
pub(super) struct Groups<'a> {
    base: &'a Scenario,
    keep: &'a [String],
    vary: Option<(Grid, Reload<'a>)>,
    /// For each group, the numbers of its points in the grid.
    points: Vec<Vec<usize>>,
}

impl<'a> Groups<'a> {
    /// Checks every key and value.
    pub fn new(
        base: &'a Scenario,
        keep: &'a [String],
        vary: Option<(&[String], Reload<'a>)>,
    ) -> Result<Self, InputError> {
        check_kept(base, keep)?;
        let Some((arguments, reload)) = vary.filter(|(arguments, _)| !arguments.is_empty()) else {
            return Ok(Self { base, keep, vary: None, points: vec![Vec::new()] });
        };
        let grid = Grid::parse(arguments)?;
        let is_kept = |key: &str| {
            base.contenders.iter().any(|contender| {
                let own = own_key(base, contender, key);
                own.is_some() && keep.iter().any(|kept| own_key(base, contender, kept) == own)
            })
        };
        if let Some(varied) = grid.keys().iter().find(|varied| is_kept(&varied.key)) {
            let cause = format!("`{}` is both kept and varied", varied.key.escape_debug());
            let remedy = "drop one, or keep it only in other strategies, as strategy.NAME.KEY";
            return Err(InputError::new(cause).within("--keep").remedy(remedy));
        }
        let mut points = BTreeMap::<Vec<usize>, Vec<usize>>::new();
        for number in 0..grid.size() {
            let places = grid.keys().iter().zip(grid.places(number));
            let shared = places.filter(|(varied, _)| is_shared(&varied.key)).map(|(_, at)| at);
            points.entry(shared.collect()).or_default().push(number);
        }
        let points = points.into_values().collect();
        let groups = Self { base, keep, vary: Some((grid, reload)), points };
        (0..groups.count()).try_for_each(|at| groups.get(at).map(drop))?;
        Ok(groups)
    }

    pub fn count(&self) -> usize {
        self.points.len()
    }

    pub fn grid(&self) -> Option<&Grid> {
        self.vary.as_ref().map(|(grid, _)| grid)
    }

    /// Each is made when it is needed, as it may hold a trace of its own.
    pub fn get(&self, at: usize) -> Result<Group, InputError> {
        let Self { base, keep, .. } = *self;
        let Some((grid, reload)) = &self.vary else {
            let only = |it| Vec::from_iter(Variant::new(base, it, keep, &Settings::new()));
            let variants = base.contenders.iter().map(only).collect();
            return Ok(Group { scenario: base.clone(), variants });
        };
        let mut variants = Vec::from_iter(base.contenders.iter().map(|_| Vec::new()));
        let mut seen = HashSet::new();
        let mut loaded = (Vec::new(), base.clone());
        for &number in &self.points[at] {
            let point = grid.point(number);
            // The reader would hold a tuned key against the present values of the other tuned keys.
            let is_for_reader = |(key, value): (&String, &Value)| {
                base.contenders.iter().all(|it| tuned_count(base, it, key, value).is_none())
            };
            let overrides = grid.overrides(number).into_iter().zip(&point);
            let overrides =
                Vec::from_iter(overrides.filter(|it| is_for_reader(it.1)).map(|it| it.0));
            if loaded.0 != overrides {
                let given = |error: InputError| error.given(format!("at {}", overrides.join(" ")));
                loaded.1 = reload(&overrides).map_err(given)?;
                loaded.0 = overrides;
            }
            let (scenario, name) = (&loaded.1, |contender: &Contender| contender.name.clone());
            if !scenario.contenders.iter().map(name).eq(base.contenders.iter().map(name)) {
                return Err(InputError::new("the values change which strategies there are")
                    .within("--vary")
                    .remedy("give each strategy a `name`, and vary keys within it"));
            }
            for (index, contender) in scenario.contenders.iter().enumerate() {
                let variant = Variant::new(scenario, contender, keep, &point);
                variants[index]
                    .extend(variant.filter(|it| seen.insert((index, it.varied.clone()))));
            }
        }
        if let Some(index) = variants.iter().position(Vec::is_empty) {
            let cause = format!("`{}` is valid at none of the values", base.contenders[index].name);
            let remedy = "give values that fit each other, and the keys of --keep";
            return Err(InputError::new(cause).within("--vary").remedy(remedy));
        }
        Ok(Group { scenario: loaded.1, variants })
    }
}

impl Variant {
    /// `contender` is one of `scenario`, which has the values of `point` but for the tuned counts.
    /// `None` if no valid settings have those.
    fn new(
        scenario: &Scenario,
        contender: &Contender,
        keep: &[String],
        point: &Settings,
    ) -> Option<Self> {
        let own = |key: &str| own_key(scenario, contender, key).map(str::to_owned);
        let varied: Settings =
            point.iter().filter_map(|(key, value)| Some((own(key)?, value.clone()))).collect();
        let kept = keep.iter().filter_map(|key| own(key)).chain(varied.keys().cloned());
        let kept = Vec::from_iter(kept);
        let counts =
            point.iter().filter_map(|(key, value)| tuned_count(scenario, contender, key, value));
        let contender = match &Vec::from_iter(counts)[..] {
            [] => contender.clone(),
            counts => Space::of(scenario, contender, &kept).ok()?.with_counts(counts)?,
        };
        let mut variant = Self { contender, varied, kept, comments: String::new() };
        point.iter().filter(|(key, _)| is_shared(key)).for_each(|(key, it)| variant.state(key, it));
        Some(variant)
    }

    /// Puts a shared key into the lines to paste.
    fn state(&mut self, key: &str, value: &Value) {
        let Contender { layout, settings, .. } = &mut self.contender;
        match key.split_once('.') {
            Some((table, own))
                if OVERRIDABLE.contains(&table) && matches!(layout, Layout::Pool) =>
            {
                let table = settings.entry(table).or_insert(Settings::new().into());
                table.as_object_mut().map(|table| table.entry(own).or_insert(value.clone()));
            }
            _ => {
                self.comments +=
                    &format!("# Outside this table, set {} = {value}\n", key.escape_debug())
            }
        }
    }
}

/// The strategy's own key and the number, if `key` is a number of workers that is tuned for it.
fn tuned_count<'k>(
    scenario: &Scenario,
    contender: &Contender,
    key: &'k str,
    value: &Value,
) -> Option<(&'k str, u32)> {
    let own = own_key(scenario, contender, key).filter(|_| !is_shared(key))?;
    let count = value.as_u64()?.try_into().ok()?;
    Space::of(scenario, contender, &[]).ok()?.takes_count(own, count).then_some((own, count))
}

fn is_shared(key: &str) -> bool {
    !key.starts_with("strategy.")
}

/// `key` without `strategy.NAME.`, or `None` if it names another strategy. Names may hold dots, and
/// the longest that matches is meant.
fn own_key<'k>(scenario: &Scenario, contender: &Contender, key: &'k str) -> Option<&'k str> {
    let Some(named) = key.strip_prefix("strategy.") else { return Some(key) };
    let after = |it: &Contender| named.strip_prefix(&it.name)?.strip_prefix('.');
    let shortest = scenario.contenders.iter().filter_map(after).map(str::len).min();
    after(contender).filter(|rest| Some(rest.len()) == shortest)
}
