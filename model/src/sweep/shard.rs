//! `--shard K/N`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::input::InputError;
use crate::{Results, limits};

/// Every `count`th point of a sweep, so that slow and quick points are spread evenly.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    /// From 1 to `count`.
    number: usize,
    count: usize,
}

impl Shard {
    /// Whether point `number` is one of its own.
    pub fn has(self, number: usize) -> bool {
        number % self.count == self.number - 1
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let whole = |text: &str| text.trim().parse::<usize>().ok();
        match text.split_once('/').and_then(|(number, count)| whole(number).zip(whole(count))) {
            None => Err("write K/N, such as 2/8 for the second of eight shards".to_owned()),
            Some((_, count)) if !(1..=limits::POINTS).contains(&count) => {
                Err(format!("a sweep has from 1 to {} shards", limits::POINTS))
            }
            Some((number, count)) if (1..=count).contains(&number) => Ok(Self { number, count }),
            Some((_, count)) => Err(format!("shards are numbered from 1 to {count}")),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

/// Whether the named results are shards. If any is, they must be those of one sweep, each once.
pub fn check_shards(runs: &[(String, Results)]) -> Result<bool, InputError> {
    let identity = |run: &Results| {
        run.sweep.as_ref().and_then(|sweep| Some((sweep.id.clone(), sweep.shard?.count)))
    };
    let mut families: BTreeMap<(String, usize), Vec<&(String, Results)>> = BTreeMap::new();
    for named in runs {
        identity(&named.1).into_iter().for_each(|it| families.entry(it).or_default().push(named));
    }
    // The odd one out is the foreigner, wherever it stands.
    let Some((ours, members)) = families.iter().max_by_key(|(_, members)| members.len()) else {
        return Ok(false);
    };
    let ((_, count), (member, typical)) = (ours, members[0]);
    if let Some((name, run)) = runs.iter().find(|(_, run)| identity(run).as_ref() != Some(ours)) {
        let why = mismatch(run, typical);
        return Err(InputError::new(format!("`{name}` does not belong with `{member}`: {why}"))
            .remedy("leave it out, or run it again with the command and the files of the others"));
    }
    let mut names: Vec<Option<&String>> = vec![None; *count];
    for (name, run) in runs {
        if let Some(shard) = run.sweep.as_ref().and_then(|sweep| sweep.shard)
            && let Some(earlier) = names[shard.number - 1].replace(name)
        {
            return Err(InputError::new(format!(
                "shard {shard} is repeated: in `{earlier}` and in `{name}`"
            ))
            .remedy("give each shard once"));
        }
    }
    let missing: Vec<usize> = (1..=*count).filter(|number| names[number - 1].is_none()).collect();
    let Some(first) = missing.first() else { return Ok(true) };
    let stretches = missing.chunk_by(|a, b| a + 1 == *b).flat_map(|stretch| match stretch {
        [first, _, _, .., last] => vec![format!("{first}/{count} to {last}/{count}")],
        few => few.iter().map(|number| format!("{number}/{count}")).collect(),
    });
    let listed = Vec::from_iter(stretches).join(", ");
    Err(InputError::new(match missing.len() {
        1 => format!("shard {listed} is missing"),
        _ => format!("shards {listed} are missing"),
    })
    .remedy(format!(
        "give all {count}; the sweep's command with --shard {first}/{count} makes that one"
    )))
}

/// Why `foreign` is no shard of the sweep that `typical` is one of, as a clause.
fn mismatch(foreign: &Results, typical: &Results) -> String {
    let Some((theirs, shard)) = foreign.sweep.as_ref().and_then(|it| Some((it, it.shard?))) else {
        return "it is not a shard".to_owned();
    };
    let ours = typical.sweep.as_ref();
    let keys = [foreign, typical].into_iter().filter_map(|run| run.scenario.as_object()).flatten();
    let differing =
        keys.map(|(key, _)| key).find(|key| foreign.scenario[key] != typical.scenario[key]);
    let difference = if ours.is_some_and(|ours| ours.id == theirs.id) {
        "that is split into another number of shards".to_owned()
    } else if foreign.tool_version != typical.tool_version {
        format!("by poolsim {}", foreign.tool_version)
    } else if ours.is_some_and(|ours| ours.vary != theirs.vary) {
        "over other keys or values".to_owned()
    } else if let Some(key) = differing {
        format!("whose scenario differs in `{key}`")
    } else {
        "with other strategies, files, targets, calibration or options".to_owned()
    };
    format!("it is shard {shard} of a different sweep, one {difference}")
}
