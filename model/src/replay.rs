//! A recording of a stretch of one run, for the replay. `docs/report.md` is the reference.
//!
//! A [`Trial`](crate::Trial) with a [`Window`] has its driver fill a [`Tape`], simulated or real
//! alike. All that changes over time is kept as a [`Track`], so whoever shows a [`Recording`] only
//! looks values up.

mod layouts;
mod tape;
mod window;

pub use tape::Tape;
pub use window::Window;

use serde::{Deserialize, Serialize};

use crate::time::Nanos;
use crate::units::{format_bytes, format_number};
use crate::workload::CORE;

/// Only this many strategies of a scenario are recorded, the first ones.
pub const STRATEGIES: usize = 8;
/// A stage with more workers than this, or a job server with more slots, is recorded as counts.
pub const CELLS: usize = 160;

/// What happened during a [`Window`] of the first replication.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recording {
    /// When it begins, from the start of the run.
    pub start_ns: Nanos,
    /// The unit of all other times, which count from `start_ns`.
    pub tick_ns: Nanos,
    /// When the worst burst begins, if the arrivals have one.
    pub burst: Option<i64>,
    /// When it ends.
    pub end: i64,
    /// Whether the run went on after that.
    pub is_cut: bool,
    /// How many requests were searched for the burst, unless all were.
    pub searched: Option<u64>,
    /// Requests that have arrived since it began.
    pub arrived: Track,
    /// Requests that have completed since it began.
    pub completed: Track,
    /// Requests that have been lost for good since it began.
    pub lost: Track,
    /// The longest latency of those completed, in nanoseconds.
    pub slowest: Track,
    /// A pool has one. A layout has one for each stage or role.
    pub stages: Vec<Stage>,
    /// Indices into `texts`. One instant may have several.
    pub captions: Track,
    /// Each caption once.
    pub texts: Vec<String>,
}

/// A queue and the workers that serve it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stage {
    /// Empty for a pool.
    pub name: String,
    /// The most that can be queued.
    pub capacity: Option<u64>,
    /// Requests, messages or tasks that wait.
    pub queue: Track,
    /// For each request queued in a pool: when it came, when it left, and its attempt from 0.
    /// Empty if there were too many.
    pub stays: Vec<[i64; 3]>,
    /// How many workers are in each of [`State::COUNTED`].
    pub counts: [Track; 4],
    /// Each worker's [`State`]. `Busy` comes again with each new request. Empty past [`CELLS`].
    pub workers: Vec<Track>,
    /// By process of a job server, each slot's [`State`]. Empty past [`CELLS`].
    pub slots: Vec<Vec<Track>>,
    /// What the strategy goes by.
    pub dials: Vec<DialTrack>,
}

/// The course of a [`Dial`](crate::strategy::Dial).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DialTrack {
    /// What it measures.
    pub name: String,
    /// The unit of `level` and `marks`.
    pub unit: Unit,
    /// An instant may have two values: what the strategy saw, and what came of its decisions.
    pub level: Track,
    /// Named thresholds.
    pub marks: Vec<(String, i64)>,
}

/// What a level counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Workers or requests.
    #[default]
    Count,
    /// Bytes.
    Bytes,
    /// Processors, in units of [`CORE`].
    Cores,
}

/// What a worker does or a slot holds. A [`Track`] has its number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    /// No worker, or an empty slot.
    #[default]
    Absent = 0,
    /// Serving a request.
    Busy = 1,
    /// Waiting for room downstream.
    Blocked = 2,
    /// Ready for a request.
    Idle = 3,
    /// Not ready yet.
    Starting = 4,
    /// Starting, while its own request waits.
    Bound = 5,
    /// A slot whose task has not been begun.
    Waiting = 6,
    /// A slot whose task has not been collected.
    Done = 7,
}

/// A value over time: a time, the value from then on, the next time, and so on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Track(pub Vec<i64>);

impl Unit {
    /// A level in words.
    pub fn format(self, level: i64) -> String {
        match self {
            Self::Count => level.to_string(),
            Self::Bytes => format_bytes(level as f64),
            Self::Cores => format_number(level as f64 / CORE as f64),
        }
    }
}

impl State {
    /// The states of [`Stage::counts`]. [`Bound`](Self::Bound) workers count as starting.
    pub const COUNTED: [Self; 4] = [Self::Busy, Self::Blocked, Self::Idle, Self::Starting];
}

impl Track {
    /// Each time with its value.
    pub fn changes(&self) -> &[[i64; 2]] {
        self.0.as_chunks().0
    }

    /// How many changes come no later than `time`.
    pub fn passed(&self, time: i64) -> usize {
        self.changes().partition_point(|change| change[0] <= time)
    }

    /// The value at `time`. It is 0 before the first change.
    pub fn at(&self, time: i64) -> i64 {
        self.passed(time).checked_sub(1).map_or(0, |latest| self.changes()[latest][1])
    }

    /// All its values.
    pub fn values(&self) -> impl Iterator<Item = i64> {
        self.changes().iter().map(|change| change[1])
    }

    fn last(&self) -> i64 {
        self.0.last().copied().unwrap_or(0)
    }

    /// Adds a change, in place of the last if the instant has `most` already. Returns how many
    /// more changes there are.
    fn push(&mut self, time: i64, value: i64, most: usize) -> usize {
        let time = self.changes().last().map_or(time, |last| time.max(last[0]));
        let is_crowded = self.changes().iter().nth_back(most - 1).is_some_and(|it| it[0] == time);
        self.0.truncate(self.0.len() - 2 * usize::from(is_crowded));
        self.0.extend([time, value]);
        usize::from(!is_crowded)
    }

    fn set(&mut self, time: i64, value: i64) -> usize {
        if value == self.last() { 0 } else { self.push(time, value, 1) }
    }
}

impl Recording {
    /// The same in ticks of `tick_ns`, which is no shorter than its own, with its times in order
    /// and none of its changes after the tick `end`.
    #[must_use]
    pub fn resampled(mut self, tick_ns: Nanos, end: i64) -> Self {
        let divisor = (tick_ns / self.tick_ns.max(1)).clamp(1, i64::MAX as u64) as i64;
        let of_stages = self.stages.iter_mut().flat_map(|stage| {
            for time in stage.stays.iter_mut().flat_map(|stay| &mut stay[..2]) {
                *time = (*time / divisor).min(end.saturating_add(1));
            }
            stage.stays.retain(|&[came, left, _]| came <= end && came < left);
            let levels = stage.dials.iter_mut().map(|dial| &mut dial.level);
            let cells = stage.workers.iter_mut().chain(stage.slots.iter_mut().flatten());
            stage.counts.iter_mut().chain([&mut stage.queue]).chain(cells).chain(levels)
        });
        let totals = [&mut self.arrived, &mut self.completed, &mut self.lost, &mut self.slowest];
        for track in of_stages.chain(totals).chain([&mut self.captions]) {
            let mut latest = 0;
            let in_ticks = track.changes().iter().map(|&[time, value]| {
                latest = latest.max(time / divisor);
                [latest, value]
            });
            track.0 = in_ticks.take_while(|change| change[0] <= end).flatten().collect();
        }
        let burst = self.burst.map(|time| time / divisor).filter(|time| (0..end).contains(time));
        Self { tick_ns, end, burst, ..self }
    }
}
