//! Recording the workers of a pipeline or a job server.

use std::collections::HashMap;

use super::tape::raise;
use super::{CELLS, Stage, State, Tape, Track};
use crate::job_server::SlotState;
use crate::layout::{Activity, Event, Group, Layout, Post, Seat};
use crate::recorder::Outcome;
use crate::time::Nanos;
use crate::trial::Trial;
use crate::units::format_counted;

/// Where each seat's worker is drawn.
#[derive(Default)]
pub(super) struct Seating {
    /// By seat.
    places: Vec<Place>,
    /// By stage and seat. A seat that comes back to a stage gets its old cell.
    cells: HashMap<(u32, Seat), usize>,
    /// By stage, the cells given out and the lanes seen.
    sizes: Vec<(usize, u32)>,
    /// The slots of each process, in a job server.
    slots: Option<u32>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    stage: u32,
    cell: usize,
    state: State,
}

impl Seating {
    /// Only the strategy of a stage's first lane has its dials recorded.
    pub fn label_lanes(&self, stages: &mut [Stage]) {
        for (stage, _) in stages.iter_mut().zip(&self.sizes).filter(|(_, size)| size.1 > 1) {
            stage.dials.iter_mut().for_each(|dial| dial.name += ", first lane");
        }
    }
}

impl Tape {
    /// The tape of a layout with these `groups`, if its trial is recorded.
    pub(crate) fn of_layout(trial: &Trial<'_>, groups: &[Group]) -> Option<Box<Self>> {
        let capacity = |group: &Group| group.capacity.is_finite().then_some(group.capacity as u64);
        let stages = groups.iter().map(|group| (group.name.clone(), capacity(group)));
        let mut tape = Self::new(trial.replay?, stages);
        tape.seating.sizes = vec![(0, 0); groups.len()];
        if let Layout::JobServer(server) = &trial.contender.layout {
            let [processes, slots] = [server.settings.max_processes, server.settings.slots];
            tape.seating.slots = Some(slots);
            if processes as usize * slots as usize <= CELLS {
                let ring = vec![Track::default(); slots as usize];
                tape.recording.stages[1].slots = vec![ring; processes as usize];
            }
        }
        Some(tape)
    }

    /// The worker of `seat` will be at `post`.
    pub(crate) fn hire(&mut self, seat: Seat, post: Post) {
        if self.recording.is_cut {
            return;
        }
        let Seating { places, cells, sizes, slots } = &mut self.seating;
        let (used, lanes) = &mut sizes[post.group as usize];
        let cell = match slots {
            Some(_) => post.index as usize,
            None => *cells.entry((post.group, seat)).or_insert(*used),
        };
        (*used, *lanes) = ((*used).max(cell + 1), (*lanes).max(post.index + 1));
        let drawn = if *used <= CELLS { *used } else { 0 };
        self.recording.stages[post.group as usize].workers.resize_with(drawn, Track::default);
        places.resize(places.len().max(seat as usize + 1), Place::default());
        places[seat as usize] = Place { stage: post.group, cell, state: State::Absent };
    }

    /// The worker of `seat` does something else.
    pub(crate) fn shift(&mut self, now: Nanos, seat: Seat, activity: Activity) {
        let Some(tick) = self.tick(now) else { return };
        let state = match activity {
            Activity::Absent => State::Absent,
            Activity::Starting => State::Starting,
            Activity::Busy => State::Busy,
            Activity::Starved | Activity::Lingering => State::Idle,
            Activity::Blocked => State::Blocked,
        };
        let place = &mut self.seating.places[seat as usize];
        let before = std::mem::replace(&mut place.state, state);
        let stage = &mut self.recording.stages[place.stage as usize];
        for (track, counted) in stage.counts.iter_mut().zip(State::COUNTED) {
            let change = i64::from(state == counted) - i64::from(before == counted);
            self.changes += raise(track, tick, change);
        }
        if let Some(track) = stage.workers.get_mut(place.cell) {
            self.changes += track.set(tick, state as i64);
        }
    }

    /// A stage's queue has this length.
    pub(crate) fn show_queue(&mut self, now: Nanos, stage: u32, length: u64) {
        let Some(tick) = self.tick(now) else { return };
        self.changes += self.recording.stages[stage as usize].queue.set(tick, length as i64);
    }

    /// What an event means beyond its worker's activity, before that changes.
    pub(crate) fn see(&mut self, now: Nanos, seat: Seat, event: &Event) {
        let Some(tick) = self.tick(now) else { return };
        let Place { stage, cell, state } = self.seating.places[seat as usize];
        let (stages, slots) = (&mut self.recording.stages, self.seating.slots);
        let queued = |stage: u32| stages.get(stage as usize).map_or(0, |it| it.queue.last());
        let (own, next) = (queued(stage), queued(stage + 1));
        if let Event::Took { .. } | Event::Slots { state: SlotState::Begun, .. } = event
            && let Some(track) = stages[stage as usize].workers.get_mut(cell)
        {
            self.changes += track.push(tick, State::Busy as i64, 1);
        }
        let slot = |count: u64| (count.saturating_sub(1) % u64::from(slots.unwrap_or(1))) as usize;
        match *event {
            Event::Slots { process, state, count } => {
                let state = match state {
                    SlotState::New => State::Waiting,
                    SlotState::Begun => State::Busy,
                    SlotState::Done => State::Done,
                    SlotState::Empty => State::Absent,
                };
                if let Some(ring) = stages[1].slots.get_mut(process as usize) {
                    self.changes += ring[slot(count)].set(tick, state as i64);
                }
            }
            Event::Ended { arrival, outcome, .. } => self.end(now, arrival, outcome),
            _ => {}
        }
        self.say(now, stage, || match *event {
            Event::Slots { process, state: SlotState::New, count } => {
                Some(format!("task to process {process}, slot {}", slot(count)))
            }
            Event::Took { messages: messages @ 2.., .. } => {
                Some(format!("{own} queued: take {}", format_counted(messages.into(), "message")))
            }
            Event::Waits { activity: Activity::Blocked, .. } if state != State::Blocked => {
                Some(match slots {
                    Some(_) => format!("no room, {own} waiting: block"),
                    None => format!("next queue full at {next}: block"),
                })
            }
            Event::Ended { outcome: Outcome::Rejected, .. } => {
                Some(format!("next queue full at {next}: drop"))
            }
            Event::Resized => Some("the number of processes in use changes".to_owned()),
            Event::Gone { existed: true } if state != State::Absent => {
                Some("a worker dies".to_owned())
            }
            _ => None,
        });
    }
}
