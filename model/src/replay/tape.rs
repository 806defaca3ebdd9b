//! A recording in the making.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::layouts::Seating;
use super::{CELLS, DialTrack, Recording, Stage, State, Track, Window};
use crate::recorder::Outcome;
use crate::strategy::Dial;
use crate::time::Nanos;
use crate::workload::Request;

/// A tape is full at this many changes, which take about 12 bytes each in a file.
const CHANGES: usize = 24_000;
/// The bytes of a caption that count as one change.
const BYTES_PER_CHANGE: usize = 12;
const LONGEST_CAPTION: usize = 160;
const CAPTIONS_AT_ONCE: usize = 3;
/// Past this many, queued requests are only counted.
const STAYS: usize = 4000;
const DIALS: usize = 3;
/// Times are rounded to have at most this many digits.
const DIGITS: u32 = 7;

/// Takes down what happens during a [`Window`], in bounded memory. Until it is finished, its ticks
/// are nanoseconds. Changes from before the window all fall on its start, where the last stands.
pub struct Tape {
    window: Window,
    pub(super) recording: Recording,
    pub(super) changes: usize,
    pub(super) seating: Seating,
    texts: IndexSet<String>,
    /// By id and attempt, the stays of the requests now queued. `None` once there are too many.
    staying: Option<HashMap<(u64, u16), usize>>,
    /// By worker of a pool, the id and attempt of its latest request.
    serving: Vec<(u64, u16)>,
    has_begun: bool,
    latest: Nanos,
}

impl Tape {
    /// A tape for stages with these names and capacities.
    pub(crate) fn new(
        window: Window,
        stages: impl IntoIterator<Item = (String, Option<u64>)>,
    ) -> Box<Self> {
        let stage = |(name, capacity)| Stage { name, capacity, ..Stage::default() };
        Box::new(Self {
            window,
            recording: Recording {
                start_ns: window.start,
                tick_ns: 1,
                burst: window.burst.map(|burst| (burst - window.start) as i64),
                searched: window.searched,
                stages: stages.into_iter().map(stage).collect(),
                ..Recording::default()
            },
            changes: 0,
            seating: Seating::default(),
            texts: IndexSet::new(),
            staying: Some(HashMap::new()),
            serving: Vec::new(),
            has_begun: false,
            latest: window.start,
        })
    }

    /// The tick of `now`, unless the recording is over. A full tape still ends its last instant.
    #[inline]
    pub(super) fn tick(&mut self, now: Nanos) -> Option<i64> {
        if now > self.latest {
            self.recording.is_cut |= now > self.window.end || self.changes >= CHANGES;
            if !self.recording.is_cut {
                self.latest = now;
            }
        }
        (!self.recording.is_cut).then_some((self.latest - self.window.start) as i64)
    }

    /// The tick of `now`, if that is being recorded.
    #[inline]
    pub(crate) fn rolling(&mut self, now: Nanos) -> Option<i64> {
        if now < self.window.start { None } else { self.tick(now) }
    }

    /// Whether the run has no more purpose.
    #[inline]
    pub(crate) fn ends_run(&self) -> bool {
        self.recording.is_cut && self.window.ends_run
    }

    /// True the first time.
    pub(crate) fn begin(&mut self) -> bool {
        !std::mem::replace(&mut self.has_begun, true)
    }

    #[inline]
    pub(crate) fn arrive(&mut self, now: Nanos) {
        let Some(tick) = self.rolling(now) else { return };
        self.changes += raise(&mut self.recording.arrived, tick, 1);
    }

    /// A request that first arrived at `arrival` has its outcome.
    #[inline]
    pub(crate) fn end(&mut self, now: Nanos, arrival: Nanos, outcome: Outcome) {
        let Some(tick) = self.rolling(now) else { return };
        let Recording { completed, lost, slowest, .. } = &mut self.recording;
        self.changes += match outcome {
            Outcome::Completed => {
                let latency = now.saturating_sub(arrival) as i64;
                raise(completed, tick, 1) + slowest.set(tick, slowest.last().max(latency))
            }
            _ => raise(lost, tick, 1),
        };
    }

    /// Adds a caption, which is only put into words if it is recorded.
    #[inline]
    pub(crate) fn say(&mut self, now: Nanos, stage: u32, text: impl FnOnce() -> Option<String>) {
        let Some(tick) = self.rolling(now) else { return };
        let Recording { captions, stages, .. } = &mut self.recording;
        if captions.changes().iter().nth_back(CAPTIONS_AT_ONCE - 1).is_some_and(|it| it[0] == tick)
        {
            return;
        }
        let Some(text) = text() else { return };
        let mut text = match &stages[stage as usize].name[..] {
            "" => text,
            name => format!("{} · {text}", clipped(name, LONGEST_CAPTION / 4)),
        };
        text.truncate(text.floor_char_boundary(LONGEST_CAPTION));
        let size = text.len() / BYTES_PER_CHANGE;
        let (index, is_new) = self.texts.insert_full(text);
        self.changes += captions.push(tick, index as i64, CAPTIONS_AT_ONCE);
        self.changes += if is_new { size } else { 0 };
    }

    /// What a stage's strategy goes by.
    pub(crate) fn show_dials(&mut self, tick: i64, stage: u32, dials: &[Dial]) {
        let tracks = &mut self.recording.stages[stage as usize].dials;
        for (index, dial) in dials.iter().enumerate().take(DIALS) {
            if index == tracks.len() {
                let marks = dial.marks.iter().map(|&(name, level)| (name.to_owned(), level));
                tracks.push(DialTrack {
                    name: dial.name.to_owned(),
                    unit: dial.unit,
                    level: Track(vec![0, dial.level]),
                    marks: marks.collect(),
                });
            } else if tracks[index].level.last() != dial.level {
                self.changes += tracks[index].level.push(tick, dial.level, 2);
            }
        }
    }

    /// A pool's queue and its counts of workers.
    pub(crate) fn show_counts(&mut self, tick: i64, queued: usize, counts: [u32; 4]) {
        let stage = &mut self.recording.stages[0];
        self.changes += stage.queue.set(tick, queued as i64);
        for (track, count) in stage.counts.iter_mut().zip(counts) {
            self.changes += track.set(tick, count.into());
        }
    }

    /// Each place for a worker in a pool, with the request that it had last.
    pub(crate) fn show_workers<'a>(
        &mut self,
        tick: i64,
        workers: impl ExactSizeIterator<Item = (State, &'a Request)>,
    ) {
        let tracks = &mut self.recording.stages[0].workers;
        if workers.len() > CELLS {
            return tracks.clear();
        }
        tracks.resize_with(workers.len(), Track::default);
        self.serving.resize(workers.len(), (0, 0));
        for ((state, request), (track, serving)) in
            workers.zip(tracks.iter_mut().zip(&mut self.serving))
        {
            let is_new = std::mem::replace(serving, key(request)) != key(request);
            if track.last() != state as i64 || (state == State::Busy && is_new) {
                self.changes += track.push(tick, state as i64, 1);
            }
        }
    }

    /// A request is in a pool's queue. Says whether requests are still followed.
    pub(crate) fn join(&mut self, request: &Request) -> bool {
        let stays = &mut self.recording.stages[0].stays;
        if stays.len() == STAYS {
            (*stays, self.staying) = (Vec::new(), None);
        }
        let Some(staying) = &mut self.staying else { return false };
        staying.insert(key(request), stays.len());
        let came = request.arrival as i64 - self.window.start as i64;
        stays.push([came, i64::MAX, request.attempt.into()]);
        self.changes += 2;
        true
    }

    /// A request joins or leaves a pool's queue.
    pub(crate) fn note_queue(&mut self, now: Nanos, request: &Request, joins: bool) {
        let Some(tick) = self.rolling(now).filter(|_| self.has_begun) else { return };
        if joins {
            self.join(request);
        } else if let Some(stay) = self.staying.as_mut().and_then(|it| it.remove(&key(request))) {
            self.recording.stages[0].stays[stay][1] = tick;
        }
    }

    /// `None` if the run ended before the window.
    pub(crate) fn finish(mut self) -> Option<Box<Recording>> {
        self.seating.label_lanes(&mut self.recording.stages);
        let length = self.latest - self.window.start;
        let tick_ns = 10u64.pow((length.checked_ilog10()? + 1).saturating_sub(DIGITS));
        let recording = Recording { texts: self.texts.into_iter().collect(), ..self.recording };
        Some(Box::new(recording.resampled(tick_ns, (length / tick_ns) as i64)))
    }
}

/// Adds `by` to a track's value, and returns how many more changes it has.
pub(super) fn raise(track: &mut Track, tick: i64, by: i64) -> usize {
    track.set(tick, track.last() + by)
}

fn key(request: &Request) -> (u64, u16) {
    (request.id, request.attempt)
}

fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
