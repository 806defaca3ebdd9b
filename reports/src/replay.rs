//! The replay: recordings laid out as a [`Film`], which the player and the GIF only have to paint.

mod film;
mod gif;
mod painter;
mod panel;
mod stage;
mod theme;

pub use self::gif::{GifOptions, gif};

use poolsim_model::Results;
use poolsim_model::replay::{Recording, Stage, State};
use poolsim_model::results::Row;
use poolsim_model::time::{SECOND, seconds};
use poolsim_model::units::{format_count, format_duration};

use self::film::{Clock, Film, Key, LOOKS, Speed, WIDTH};
use self::panel::Scales;
use crate::entry::{entries, method};

/// The most JSON for the panels of a film. Those beyond it are left out.
const BYTES: usize = 2_000_000;
const MOST_PANELS: usize = 16;
/// In ticks. The recorder stays well below it, and it keeps sums of times exact in a browser.
const LONGEST: i64 = 1 << 40;
/// The bars of arrivals behind the scrubber.
const BARS: usize = 120;

/// The data for the player in [`assets::PLAYER_JS`](crate::assets::PLAYER_JS), as JSON that can
/// also stand in a `<script>`. `None` if no row has a recording.
pub fn replay(results: &Results) -> Option<String> {
    let json = serde_json::to_string(&film(results, &[])?).expect("a film has only plain data");
    Some(json.replace('<', "\\u003c"))
}

/// One row's part in a film.
struct Take {
    name: String,
    /// Simulated or measured.
    method: &'static str,
    recording: Recording,
}

/// The film of the strategies named in `only`, or if that is empty, of all.
fn film(results: &Results, only: &[String]) -> Option<Film> {
    let entries = entries(results);
    let rows: Vec<(&String, &Row)> = entries
        .iter()
        .filter(|entry| only.is_empty() || only.contains(&entry.row.strategy))
        .flat_map(|entry| entry.rows().map(|row| (&entry.name, row)))
        .collect();
    let mut takes: Vec<Take> = Vec::new();
    for &(name, row) in &rows {
        let Some(recording) = &row.replay else { continue };
        let is_in_step = takes.first().is_none_or(|it| it.recording.start_ns == recording.start_ns);
        if is_in_step && takes.len() < MOST_PANELS {
            let (name, method) = (name.clone(), method(row.backend));
            takes.push(Take { name, method, recording: with_ending(recording, row) });
        }
    }
    let (tick_ns, end) = common_time(&mut takes)?;
    let (scales, mut room) = (Scales::of(&takes), BYTES);
    let panels = takes.iter().map(|take| panel::of(take, &scales)).take_while(|panel| {
        let size = serde_json::to_string(panel).map(|it| it.len() + 5 * it.matches('<').count());
        size.ok().and_then(|size| room.checked_sub(size)).map(|left| room = left).is_some()
    });
    let panels: Vec<_> = panels.collect();
    panels.first()?;

    let first = &takes[0].recording;
    let clock = Clock::new(first.start_ns, tick_ns, end);
    let (speeds, speed) = speeds(tick_ns, end, first.arrived.at(end));
    let mut note = format!("The first replication, from {} to {}.", clock.at(0), clock.at(end));
    if let Some(burst) = first.burst {
        let among = first.searched.map(|it| format!(" of the first {} requests", format_count(it)));
        note += &format!(
            " The worst burst{} begins at {}.",
            among.unwrap_or_default(),
            clock.at(burst)
        );
    }
    if panels.len() < rows.len() {
        note += &format!(" Only {} of the {} rows of results are shown.", panels.len(), rows.len());
    }
    let arrived_before = |bar: usize| first.arrived.at(end * bar as i64 / BARS as i64 - 1);
    Some(Film {
        width: WIDTH,
        end,
        burst: first.burst,
        arrivals: (0..BARS)
            .map(|bar| arrived_before(bar + 1).saturating_sub(arrived_before(bar)))
            .collect(),
        legend: legend(&takes, &scales, tick_ns),
        looks: LOOKS,
        clock,
        speeds,
        speed,
        note,
        panels,
    })
}

/// Says so if the run was stopped with work in hand, which would otherwise seem to go on for ever.
fn with_ending(recording: &Recording, row: &Row) -> Recording {
    let (mut recording, end) = (recording.clone(), recording.end);
    let has_work = |stage: &Stage| stage.queue.at(end) > 0 || stage.counts[0].at(end) > 0;
    if !row.valid && !recording.is_cut && recording.stages.iter().any(has_work) {
        recording.captions.0.extend([end, recording.texts.len() as i64]);
        recording.texts.push("the run was stopped here".to_owned());
    }
    recording
}

/// Gives all takes one tick and one end, which it returns. None is shown past where it was cut.
fn common_time(takes: &mut [Take]) -> Option<(u64, i64)> {
    let tick_ns = takes.iter().map(|take| take.recording.tick_ns).max()?.max(1);
    let end_of = |Take { recording, .. }: &Take| {
        recording.end / (tick_ns / recording.tick_ns.max(1)).min(LONGEST as u64) as i64
    };
    let cut = takes.iter().filter(|take| take.recording.is_cut).map(end_of).min();
    let end = cut.or(takes.iter().map(end_of).max())?.clamp(1, LONGEST);
    for take in takes {
        take.recording = std::mem::take(&mut take.recording).resampled(tick_ns, end);
    }
    Some((tick_ns, end))
}

/// Round multiples of real time, and the one at which single requests can be followed.
fn speeds(tick_ns: u64, end: i64, arrivals: i64) -> (Vec<Speed>, usize) {
    const AROUND: i32 = 4;
    let showing_s = (arrivals as f64 / 25.0).clamp(12.0, 40.0);
    let usual = (3.0 * (seconds(tick_ns) * end as f64 / showing_s).log10()).round() as i32;
    let speed = |step: i32| {
        let factor = round_step(step);
        let label = match step {
            0 => "real time".to_owned(),
            1.. => format!("{}× faster", format_count(factor.round() as u64)),
            _ => format!("{}× slower", format_count(factor.recip().round() as u64)),
        };
        Speed { label, ticks_per_s: factor * SECOND as f64 / tick_ns as f64 }
    };
    ((usual - AROUND..=usual + AROUND).map(speed).collect(), AROUND as usize)
}

/// 1 for step 0, then 2, 5, 10 and so on, and likewise downwards.
fn round_step(step: i32) -> f64 {
    [1.0, 2.0, 5.0][step.rem_euclid(3) as usize] * 10f64.powi(step.div_euclid(3))
}

/// Only what occurs.
fn legend(takes: &[Take], scales: &Scales, tick_ns: u64) -> Vec<Key> {
    let stages = || takes.iter().flat_map(|take| &take.recording.stages);
    let dot = |label: String, paint, is_hollow| Key { label, paint, is_round: true, is_hollow };
    let mut keys = vec![dot("waiting".to_owned(), "waiting", false)];
    for &(ticks, paint) in &scales.ages {
        let wait = format_duration((ticks as u64).saturating_mul(tick_ns));
        keys.push(dot(format!("for over {wait}"), paint, false));
    }
    if stages().flat_map(|stage| &stage.stays).any(|stay| stay[2] > 0) {
        keys.push(dot("a retry".to_owned(), "waiting", true));
    }
    let square =
        |label: &str, paint| Key { is_round: false, ..dot(label.to_owned(), paint, false) };
    for (index, state) in State::COUNTED.into_iter().enumerate() {
        if stages().any(|stage| stage.counts[index].values().any(|count| count > 0)) {
            let (name, paint) = stage::name_and_paint(state);
            keys.push(square(&format!("{name} worker"), paint));
        }
    }
    if stages().any(|stage| !stage.slots.is_empty()) {
        keys.push(square("slot with a result", "done"));
    }
    keys
}
