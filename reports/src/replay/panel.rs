//! Laying out one recording: its stages, and below them its levels over time.

use poolsim_model::replay::{DialTrack, Recording, Stage, Track, Unit};
use poolsim_model::units::format_duration;

use super::film::{Counter, Paint, Panel, Sprite, WIDTH};
use super::{Take, round_step, stage};
use crate::text::{plain, shortened};

/// The height of a line of text.
pub const LINE: f32 = 18.0;
const STRIP: f32 = 32.0;
const DIAL: f32 = 48.0;
/// More are left out, which only an edited file has.
const MOST_STAGES: usize = poolsim_model::limits::STAGES + 1;

/// What all panels have in common, so that they can be compared.
pub struct Scales {
    /// By stage.
    pub stages: Vec<Peaks>,
    /// The waits past which a queued request changes its paint.
    pub ages: Vec<(i64, Paint)>,
    workers: i64,
    queued: i64,
}

#[derive(Clone, Copy, Default)]
pub struct Peaks {
    pub cells: usize,
    pub workers: i64,
    pub queued: i64,
}

impl Scales {
    pub fn of(takes: &[Take]) -> Self {
        let mut scales = Self { stages: Vec::new(), ages: Vec::new(), workers: 1, queued: 1 };
        let mut longest_wait = 0;
        for Take { recording, .. } in takes {
            let stages = &recording.stages;
            scales.stages.resize(scales.stages.len().max(stages.len()), Peaks::default());
            for (peaks, stage) in scales.stages.iter_mut().zip(stages) {
                peaks.cells = peaks.cells.max(stage.workers.len());
                peaks.workers = peaks.workers.max(peak(&sum(&stage.counts)));
                peaks.queued = peaks.queued.max(peak(&stage.queue));
                let waits = stage.stays.iter().map(|stay| stay[1].saturating_sub(stay[0]));
                longest_wait = waits.fold(longest_wait, i64::max);
            }
            scales.workers = scales.workers.max(peak(&workers(stages, 4)));
            scales.queued = scales.queued.max(peak(&queued(stages)));
        }
        if longest_wait >= 100 {
            let step = (3.0 * (longest_wait as f64 / 2.0).log10()).floor() as i32;
            scales.ages =
                vec![(round_step(step - 2) as i64, "late"), (round_step(step) as i64, "lost")];
        }
        scales
    }
}

pub fn of(take: &Take, scales: &Scales) -> Panel {
    let Recording { stages, completed, lost, slowest, captions, texts, .. } = &take.recording;
    let mut panel = Panel {
        name: take.name.clone(),
        method: take.method,
        texts: texts.iter().map(|text| plain(text).into_owned()).collect(),
        ..Panel::default()
    };
    panel.captions = panel.track(captions);
    let count = |value| Unit::Count.format(value);
    let latency =
        |nanos: i64| if nanos > 0 { format_duration(nanos as u64) } else { "-".to_owned() };
    panel.counters = vec![
        Counter { label: "done", reading: panel.reading(completed, count), warns: false },
        Counter { label: "lost", reading: panel.reading(lost, count), warns: true },
        Counter { label: "slowest", reading: panel.reading(slowest, latency), warns: false },
    ];
    for (stage, peaks) in stages.iter().zip(&scales.stages).take(MOST_STAGES) {
        stage::add(&mut panel, stage, *peaks, scales);
    }
    let (all, waiting) = (workers(stages, 4), queued(stages));
    panel.count([0.0, panel.height + LINE / 2.0], "waiting: {}", &waiting, false);
    add_strip(&mut panel, &[(&waiting, "late")], scales.queued);
    panel.count([0.0, panel.height + LINE / 2.0], "workers: {}", &all, false);
    let layers = [
        (&all, "starting"),
        (&workers(stages, 3), "idle"),
        (&workers(stages, 2), "blocked"),
        (&workers(stages, 1), "busy"),
    ];
    add_strip(&mut panel, &layers, scales.workers);
    for stage in stages.iter().take(MOST_STAGES) {
        stage.dials.iter().for_each(|dial| add_dial(&mut panel, &stage.name, dial));
    }
    panel
}

/// Filled plots from 0 to `top`, each over the one before.
fn add_strip(panel: &mut Panel, layers: &[(&Track, Paint)], top: i64) {
    panel.label([WIDTH, panel.height + LINE / 2.0], format!("0 to {top}"), "muted", true);
    let area = [0.0, panel.height + LINE, WIDTH, STRIP];
    for (index, &(track, paint)) in layers.iter().enumerate() {
        if layers.get(index + 1).is_none_or(|next| next.0 != track) {
            let track = panel.track(track);
            panel.sprites.push(Sprite::Plot {
                area,
                track,
                range: [0, top],
                paint,
                is_filled: true,
            });
        }
    }
    add_level(panel, area[1] + STRIP, "rule", false);
    panel.height += LINE + STRIP + 6.0;
}

/// A line among its marks. The scale stays near them, however far the level strays.
fn add_dial(panel: &mut Panel, stage: &str, dial: &DialTrack) {
    let marks = || dial.marks.iter().map(|mark| mark.1);
    let highest = marks().max().unwrap_or(peak(&dial.level)).max(1);
    let low = dial.level.values().min().unwrap_or(0).clamp(-highest / 2, 0);
    let high =
        peak(&dial.level).clamp(highest.saturating_add(highest / 4), highest.saturating_mul(6));
    let name = shortened(&plain(format!("{stage} {}", dial.name).trim()), 36).replace("{}", "{ }");
    let reading = Some(panel.reading(&dial.level, |level| dial.unit.format(level)));
    let (at, text) = ([0.0, panel.height + LINE / 2.0], format!("{name}: {{}}"));
    panel.sprites.push(Sprite::Text {
        at,
        text,
        reading,
        paint: "ink",
        is_right: false,
        is_bold: false,
    });

    let (area, track) = ([0.0, panel.height + LINE, WIDTH, DIAL], panel.track(&dial.level));
    let y = |level: i64| {
        area[1] + DIAL * ((high as f64 - level as f64) / (high as f64 - low as f64)) as f32
    };
    add_level(panel, y(0), "rule", false);
    panel.sprites.push(Sprite::Plot {
        area,
        track,
        range: [low, high],
        paint: "busy",
        is_filled: false,
    });
    let mut previous = f32::MAX;
    for (name, level) in &dial.marks {
        add_level(panel, y(*level), "mark", true);
        previous = (y(*level) - 8.0).min(previous - 13.0);
        let text = format!("{} {}", shortened(&plain(name), 20), dial.unit.format(*level));
        panel.label([WIDTH, previous], text, "mark", true);
    }
    panel.height += LINE + DIAL + 6.0;
}

fn add_level(panel: &mut Panel, y: f32, paint: Paint, is_dashed: bool) {
    panel.sprites.push(Sprite::Line { points: vec![[0.0, y], [WIDTH, y]], paint, is_dashed });
}

/// The workers of all stages in the first `states` of those that are counted.
fn workers(stages: &[Stage], states: usize) -> Track {
    sum(stages.iter().flat_map(|stage| &stage.counts[..states]))
}

fn queued(stages: &[Stage]) -> Track {
    sum(stages.iter().map(|stage| &stage.queue))
}

fn sum<'a>(tracks: impl IntoIterator<Item = &'a Track>) -> Track {
    let mut steps = Vec::new();
    for track in tracks {
        let before = [0].into_iter().chain(track.values());
        steps.extend(
            track.changes().iter().zip(before).map(|(to, from)| (to[0], to[1].wrapping_sub(from))),
        );
    }
    steps.sort_by_key(|step| step.0);
    let (mut sum, mut total) = (Track::default(), 0i64);
    for instant in steps.chunk_by(|a, b| a.0 == b.0) {
        let change = instant.iter().fold(0i64, |change, step| change.wrapping_add(step.1));
        total = total.wrapping_add(change);
        if change != 0 {
            sum.0.extend([instant[0].0, total]);
        }
    }
    sum
}

fn peak(track: &Track) -> i64 {
    track.values().max().unwrap_or(0)
}
