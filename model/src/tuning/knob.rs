//! One tuned setting, and the value that each of its positions stands for.

use serde_json::{Value, json};

use crate::limits;
use crate::strategy::Policy;
use crate::time::{MILLISECOND, Nanos};

/// The idle times that are tried, in milliseconds.
const TIMES: [u32; 32] = [
    10, 20, 50, 100, 200, 300, 500, 700, 1_000, 2_000, 3_000, 4_000, 5_000, 6_000, 7_000, 8_000,
    9_000, 10_000, 12_000, 15_000, 20_000, 25_000, 30_000, 45_000, 60_000, 90_000, 120_000,
    180_000, 300_000, 600_000, 1_800_000, 3_600_000,
];

/// One setting.
pub(super) struct Knob {
    /// The way to it in the strategy's table.
    pub path: Vec<String>,
    pub unit: Unit,
    pub least: u32,
    pub most: u32,
    /// `None` for a limit that is not set.
    pub current: Option<u32>,
    /// Whether the strategy keeps its own value, which need not be that of a position.
    pub is_kept: bool,
}

/// What a position stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Workers,
    /// Workers, as the most that a pool may grow to.
    Ceiling,
    /// A place in [`TIMES`].
    Time,
    /// So many millionths of a processor.
    Cores(u64),
    /// So many kibibytes.
    Memory(u64),
}

impl Knob {
    pub fn new(key: &str, unit: Unit, least: u32, current: Option<u32>) -> Self {
        let most = if unit == Unit::Time { TIMES.len() as u32 - 1 } else { limits::WORKERS };
        Self { path: vec![key.to_owned()], unit, least, most, current, is_kept: false }
    }

    pub fn fix(&mut self, at: u32, is_kept: bool) {
        (self.least, self.most, self.is_kept) = (at, at, is_kept);
    }

    /// The value at position `at`, for a strategy that has `policy` now. Its own budget may lie
    /// between two positions, and stands for the lower.
    pub fn value(&self, at: u32, policy: &Policy) -> Value {
        let own = match (self.unit, policy) {
            (Unit::Cores(_), Policy::Budget(rules)) => rules.cores.map(cores),
            (Unit::Memory(_), Policy::Budget(rules)) => rules.memory.map(|it| memory(it / 1024)),
            _ => None,
        };
        own.filter(|_| self.current == Some(at)).unwrap_or_else(|| self.unit.value(at))
    }
}

impl Unit {
    fn value(self, at: u32) -> Value {
        match self {
            Self::Workers | Self::Ceiling => json!(at),
            Self::Time => match TIMES[at as usize] {
                time if time % 1000 == 0 => json!(format!("{}s", time / 1000)),
                time => json!(format!("{time}ms")),
            },
            // Budgets are rounded up to read well, by less than a step, so that no more requests fit.
            Self::Cores(unit) => {
                let grain = 10u64.pow((unit / 4).max(1).ilog10());
                cores((unit * u64::from(at)).next_multiple_of(grain))
            }
            Self::Memory(unit) => {
                let grain = if unit >= 1024 { 1024 } else { 1 };
                memory((unit * u64::from(at)).next_multiple_of(grain))
            }
        }
    }
}

fn cores(millionths: u64) -> Value {
    json!(millionths as f64 / 1e6)
}

/// In the largest unit that keeps it whole.
fn memory(kibibytes: u64) -> Value {
    let units = [(1 << 20, "GiB"), (1 << 10, "MiB")];
    let (size, name) =
        units.into_iter().find(|it| kibibytes.is_multiple_of(it.0)).unwrap_or((1, "KiB"));
    json!(format!("{}{name}", kibibytes / size))
}

/// The first place in [`TIMES`] that is no shorter than `time`, or else the last.
pub(super) fn place_of(time: Nanos) -> u32 {
    TIMES.partition_point(|&it| u64::from(it) * MILLISECOND < time).min(TIMES.len() - 1) as u32
}
