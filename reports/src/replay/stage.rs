//! Laying out one stage: its queue on the left, and its workers on the right.

use poolsim_model::replay::{CELLS, Stage, State, Track};

use super::film::{Paint, Panel, Point, Sprite, WIDTH};
use super::panel::{LINE, Peaks, Scales};
use crate::text::{plain, shortened};

const QUEUE_WIDTH: f32 = 110.0;
const WORKERS_LEFT: f32 = 130.0;
const WORKERS_WIDTH: f32 = WIDTH - WORKERS_LEFT;
/// Workers are as large as fits this height, in a pool and in a layout.
const HEIGHTS: [f32; 2] = [142.0, 56.0];

/// The word and the paint for workers in one of [`State::COUNTED`].
pub fn name_and_paint(state: State) -> (&'static str, Paint) {
    match state {
        State::Busy => ("busy", "busy"),
        State::Blocked => ("blocked", "blocked"),
        State::Idle => ("idle", "idle"),
        _ => ("starting", "starting"),
    }
}

/// Adds `stage` at the bottom of `panel`.
pub fn add(panel: &mut Panel, stage: &Stage, peaks: Peaks, scales: &Scales) {
    if !stage.name.is_empty() {
        let (at, text) = ([0.0, panel.height + LINE / 2.0], shortened(&plain(&stage.name), 40));
        panel.sprites.push(Sprite::Text {
            at,
            text,
            reading: None,
            paint: "ink",
            is_right: false,
            is_bold: true,
        });
        panel.height += LINE - 2.0;
    }
    let (line, top) = (panel.height + LINE / 2.0, panel.height + LINE + 2.0);
    let capacity = stage.capacity.map(|most| format!(" of {most}")).unwrap_or_default();
    panel.count([0.0, line], &format!("queue {{}}{capacity}"), &stage.queue, false);
    let counts: Vec<(State, &Track)> = (State::COUNTED.into_iter().zip(&stage.counts))
        .filter(|(_, track)| track.values().any(|count| count > 0))
        .collect();
    let is_counted = stage.workers.is_empty() && !counts.is_empty();
    if !is_counted {
        // Four do not fit, and the idle are the easiest to do without.
        let shown = counts.iter().filter(|(state, _)| counts.len() < 4 || *state != State::Idle);
        let mut left = WORKERS_LEFT;
        for &(state, track) in shown {
            let name = name_and_paint(state).0;
            panel.count([left, line], &format!("{name} {{}}"), track, false);
            left += 32.0 + 6.5 * name.len() as f32;
        }
    }
    let height = if stage.slots.is_empty() {
        let room = HEIGHTS[usize::from(!stage.name.is_empty())];
        let cells = peaks.cells.min(CELLS) as f32;
        let rows = |pitch: f32| (cells / (WORKERS_WIDTH / pitch).floor()).ceil();
        let pitch =
            [30.0, 26.0, 21.0, 17.5].into_iter().find(|&it| rows(it) * it <= room).unwrap_or(14.0);
        let for_queue = (peaks.queued as f32 * 1.3).min(room * 0.75);
        let for_bars = if is_counted { counts.len() as f32 * LINE } else { 0.0 };
        let height = (rows(pitch) * pitch).max(for_queue).max(for_bars).max(22.0);
        let head = add_queue(panel, stage, [top, height], peaks.queued, scales);
        match is_counted {
            true => add_bars(panel, &counts, top, peaks.workers),
            false => add_cells(panel, &stage.workers, top, pitch, head),
        }
        height
    } else {
        add_rings(panel, stage, top)
    };
    panel.height = top + height + 8.0;
}

/// Rows of places that fill from the right. Returns the first.
fn add_queue(
    panel: &mut Panel,
    stage: &Stage,
    [top, height]: [f32; 2],
    peak: i64,
    scales: &Scales,
) -> Point {
    let grid = |pitch: f32| ((QUEUE_WIDTH / pitch) as usize, (height / pitch) as usize);
    let fits = |&pitch: &f32| (grid(pitch).0 * grid(pitch).1) as i64 >= peak;
    let pitch = [13.75, 11.0, 9.0].into_iter().find(fits).unwrap_or(7.3);
    let (columns, rows) = grid(pitch);
    let place = |index: usize| {
        let [across, down] = [index % columns, index / columns].map(|it| (it as f32 + 0.5) * pitch);
        [QUEUE_WIDTH - across, top + down]
    };
    let queue = Sprite::Queue {
        places: (0..columns * rows).map(place).collect(),
        radius: pitch * 0.38,
        room: stage.capacity.map_or(usize::MAX, |most| most as usize).min(columns * rows),
        track: panel.track(&stage.queue),
        stays: stage.stays.clone(),
        ages: scales.ages.clone(),
    };
    let (x, y) = (QUEUE_WIDTH + 7.0, place(0)[1]);
    let points = vec![[x, y - 4.5], [x + 4.5, y], [x, y + 4.5]];
    panel.sprites.extend([queue, Sprite::Line { points, paint: "muted", is_dashed: false }]);
    place(0)
}

fn add_cells(panel: &mut Panel, workers: &[Track], top: f32, pitch: f32, source: Point) {
    let (columns, size) = ((WORKERS_WIDTH / pitch) as usize, pitch * 0.86);
    for (index, worker) in workers.iter().enumerate().take(CELLS) {
        let [across, down] = [index % columns, index / columns].map(|it| it as f32 * pitch);
        let (area, track) = ([WORKERS_LEFT + across, top + down, size, size], panel.track(worker));
        panel.sprites.push(Sprite::Cell { area, track, source: Some(source) });
    }
}

/// A pool too large to show each worker.
fn add_bars(panel: &mut Panel, counts: &[(State, &Track)], top: f32, full: i64) {
    const LABEL: f32 = 95.0;
    for (row, &(state, track)) in counts.iter().enumerate() {
        let ((name, paint), y) = (name_and_paint(state), top + row as f32 * LINE);
        panel.count([WORKERS_LEFT, y + 7.0], &format!("{name} {{}}"), track, false);
        let (area, track) =
            ([WORKERS_LEFT + LABEL, y, WORKERS_WIDTH - LABEL, 14.0], panel.track(track));
        panel.sprites.push(Sprite::Bar { area, track, full: full.max(1), paint });
    }
}

/// Each process of a job server, followed by its slots. Returns their height.
fn add_rings(panel: &mut Panel, stage: &Stage, top: f32) -> f32 {
    const ROW: f32 = 31.0;
    const SLOT: f32 = 18.0;
    let (mut x, mut y, absent) = (0.0, top, Track::default());
    for (process, ring) in stage.slots.iter().enumerate().take(CELLS) {
        if x > 0.0 && x + 2.0 * ROW + ring.len() as f32 * SLOT > WIDTH {
            (x, y) = (0.0, y + ROW);
        }
        panel.label([x + 14.0, y + 13.0], process.to_string(), "muted", true);
        let track = panel.track(stage.workers.get(process).unwrap_or(&absent));
        panel.sprites.push(Sprite::Cell { area: [x + 19.0, y, 26.0, 26.0], track, source: None });
        x += 19.0 + ROW;
        for slot in ring.iter().take(CELLS) {
            if x + SLOT > WIDTH {
                (x, y) = (19.0 + ROW, y + ROW);
            }
            let track = panel.track(slot);
            panel.sprites.push(Sprite::Cell {
                area: [x, y + 5.0, 16.0, 16.0],
                track,
                source: None,
            });
            x += SLOT;
        }
        x += 16.0;
    }
    y + ROW - top
}
