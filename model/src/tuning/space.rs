//! The settings that may be tried for one strategy, as points with whole coordinates.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::knob::{Knob, Unit};
use super::{kinds, paste, workers_in_memory};
use crate::layout::Layout;
use crate::limits;
use crate::scenario::{Contender, Scenario};
use crate::strategy::{Fixed, Policy};

/// A position for each tuned setting.
pub type Point = Vec<u32>;

/// The settings at the positions `lower`, plus `gap`, may not exceed that at `upper`.
pub(super) struct Order {
    pub lower: &'static [usize],
    pub gap: u32,
    pub upper: usize,
}

/// The valid settings of one strategy.
pub struct Space<'a> {
    pub(super) contender: &'a Contender,
    pub(super) knobs: Vec<Knob>,
    /// Listed from the lowest setting up.
    pub(super) orders: Vec<Order>,
    /// Ways to set it for about so many workers, the most generous first.
    pub(super) shapes: Box<dyn Fn(u32) -> Vec<Point> + Send + Sync>,
    /// The strategy's keys that stay as they are.
    pub(super) kept: &'a [String],
}

impl<'a> Space<'a> {
    /// The space of one of the scenario's strategies, or a clause on why it has none. The keys in
    /// `kept` stay as they are, and no pool in it outgrows the machine's memory by choice.
    pub fn of(
        scenario: &Scenario,
        contender: &'a Contender,
        kept: &'a [String],
    ) -> Result<Self, String> {
        let shapes = Box::new(|size| vec![vec![size]]);
        let mut space = Self { contender, knobs: Vec::new(), orders: Vec::new(), shapes, kept };
        match kinds::fill(&mut space, scenario) {
            Ok(()) => {}
            Err(reason) if kept.is_empty() => return Err(reason),
            // Its values for the varied keys can still be compared.
            Err(_) => space.shapes = Box::new(|_| vec![Vec::new()]),
        }
        let room = workers_in_memory(scenario, contender).unwrap_or(limits::WORKERS);
        let has_ceiling = space.knobs.iter().any(|knob| knob.unit == Unit::Ceiling);
        for knob in &mut space.knobs {
            let fitting = match knob.unit {
                // A limit on idle workers may have to lie one above the ceiling.
                Unit::Workers if has_ceiling => room + 1,
                Unit::Workers | Unit::Ceiling => room,
                Unit::Memory(unit) => {
                    let all = scenario.machine.memory.unwrap_or(u64::MAX);
                    (all / 1024 / unit).min(limits::WORKERS.into()) as u32
                }
                Unit::Time | Unit::Cores(_) => knob.most,
            };
            knob.most = knob.most.min(fitting).max(knob.least);
            if kept.contains(&knob.path.join(".")) {
                knob.fix(knob.current.unwrap_or(limits::WORKERS), true);
            }
        }
        Ok(space)
    }

    /// The strategy as the scenario has it.
    pub fn strategy(&self) -> &'a Contender {
        self.contender
    }

    /// Whether the strategy has just one setting, its size.
    pub fn is_size_alone(&self) -> bool {
        self.knobs.len() == 1
    }

    /// The point nearest to the scenario's settings, if they set every limit.
    pub fn current(&self) -> Option<Point> {
        let position =
            |knob: &Knob| if knob.least == knob.most { Some(knob.least) } else { knob.current };
        let point = self.knobs.iter().map(position).collect::<Option<_>>()?;
        Some(self.raised(point))
    }

    /// Points of different character for about `size` workers, the most generous first.
    pub fn starts(&self, size: u32) -> Vec<Point> {
        (self.shapes)(size).into_iter().map(|point| self.raised(point)).collect()
    }

    /// The points that differ from `point` in one or two settings, each by the `part` of itself
    /// and at least by 1, with the other settings moved as far as validity needs.
    pub fn neighbours(&self, point: &Point, part: f64) -> Vec<Point> {
        let step = |at: usize| ((f64::from(point[at]) * part) as i32).max(1);
        let moves =
            Vec::from_iter((0..point.len()).flat_map(|at| [(at, -step(at)), (at, step(at))]));
        let mut found = Vec::new();
        for (index, first) in moves.iter().enumerate() {
            for second in &moves[index..] {
                let mut moved = point.clone();
                for &(at, step) in [second, first] {
                    moved[at] = point[at].saturating_add_signed(step);
                }
                found.extend([self.raised(moved.clone()), self.lowered(moved)]);
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Values that the setting at position `at` had better have if they cost no more, the best
    /// first: the scenario's own, and for a ceiling one that leaves room and fits in memory.
    pub fn preferred(&self, point: &Point, at: usize) -> Vec<Point> {
        let knob = &self.knobs[at];
        let values = match knob.unit {
            Unit::Ceiling => {
                let roomier = [2 * point[at], point[at] + point[at] / 4, point[at]];
                knob.current.into_iter().chain(roomier).map(|it| it.min(knob.most)).collect()
            }
            _ => Vec::from_iter(knob.current),
        };
        let with = |value| [&point[..at], &[value], &point[at + 1..]].concat();
        values.into_iter().map(with).filter(|it| self.raised(it.clone()) == *it).collect()
    }

    /// The tuned keys of `contender`, which is the scenario's or one made by [`Self::contender`].
    pub fn settings(&self, contender: &Contender) -> Map<String, Value> {
        let all = Value::Object(contender.settings.clone());
        let entry = |knob: &Knob| {
            let value = match knob.path.iter().fold(&all, |table, key| &table[key]) {
                Value::Null => {
                    knob.current.map(|at| knob.value(at, &contender.policy)).unwrap_or_default()
                }
                stated => stated.clone(),
            };
            (knob.path.join("."), value)
        };
        self.knobs.iter().map(entry).collect()
    }

    /// The strategy with the settings of `point`, unless a scenario could not state them.
    pub fn contender(&self, point: &Point) -> Option<Contender> {
        let mut tuned = self.contender.clone();
        if self.knobs.iter().all(|knob| knob.is_kept) {
            return Some(tuned);
        } else if self.orders.iter().any(|order| order.excess(point) > 0) {
            return None;
        }
        let mut settings = Value::Object(std::mem::take(&mut tuned.settings));
        for (knob, &at) in self.knobs.iter().zip(point).filter(|(knob, _)| !knob.is_kept) {
            *knob.path.iter().fold(&mut settings, |table, key| &mut table[key]) =
                knob.value(at, &self.contender.policy);
        }
        match &mut tuned.layout {
            Layout::Pool => {
                kinds::set_dependents(self, &mut settings);
                tuned.policy = read_policy(settings.as_object()?)?;
            }
            Layout::JobServer(server) => {
                let server = Arc::make_mut(server);
                let size = point[0];
                server.settings.max_processes = size;
                let first = server.settings.processes.as_mut();
                if let Some(first) = first.filter(|_| !self.keeps("processes")) {
                    // Only a script would ever start the others.
                    *first = if server.script.is_empty() { size } else { size.min(*first) };
                    settings["processes"] = json!(*first);
                }
                server.settings.check().ok()?;
                for (_, command) in &server.script {
                    command.check(&server.settings).ok()?;
                }
                tuned.policy = Policy::Fixed(Fixed { size });
            }
            Layout::Pipeline(line) => {
                let line = Arc::make_mut(line);
                let pools =
                    line.stages.iter_mut().map(|stage| &mut stage.pool.contenders[0].policy);
                for (pool, &size) in pools.filter(|it| matches!(it, Policy::Fixed(_))).zip(point) {
                    *pool = Policy::Fixed(Fixed { size });
                }
                tuned.policy = line.stages[0].contender().policy.clone();
            }
        }
        tuned.settings = std::mem::take(settings.as_object_mut()?);
        Some(tuned)
    }

    /// Whether `key` is tuned, and a number of workers that may be `value`.
    pub fn takes_count(&self, key: &str, value: u32) -> bool {
        self.knobs.iter().any(|knob| {
            matches!(knob.unit, Unit::Workers | Unit::Ceiling)
                && knob.path.join(".") == key
                && (knob.least..=limits::WORKERS).contains(&value)
        })
    }

    /// The strategy with `counts` for keys that [take them](Self::takes_count), and its other tuned
    /// keys moved as far as validity needs. `None` if they cannot be.
    pub fn with_counts(mut self, counts: &[(&str, u32)]) -> Option<Contender> {
        for knob in &mut self.knobs {
            let count = counts.iter().find(|(key, _)| knob.path.join(".") == *key);
            match (count, knob.current) {
                (Some(&(_, count)), _) => knob.fix(count, false),
                (None, Some(_)) if matches!(knob.unit, Unit::Workers | Unit::Ceiling) => {}
                (None, current) => knob.fix(current.unwrap_or(limits::WORKERS), true),
            }
        }
        self.contender(&self.current()?)
    }

    /// Whether some key stays as it is.
    pub fn keeps_any(&self) -> bool {
        !self.kept.is_empty()
    }

    pub(super) fn keeps(&self, key: &str) -> bool {
        self.kept.iter().any(|it| it == key)
    }

    /// `point` made valid by raising settings, or where those are at their limit by lowering others.
    fn raised(&self, mut point: Point) -> Point {
        self.clamp(&mut point);
        self.raise(&mut point);
        self.lower(&mut point);
        point
    }

    /// `point` made valid by lowering settings, as far as they go.
    fn lowered(&self, mut point: Point) -> Point {
        self.clamp(&mut point);
        self.lower(&mut point);
        self.raised(point)
    }

    fn raise(&self, point: &mut Point) {
        for order in &self.orders {
            point[order.upper] += order.excess(point);
            self.clamp(point);
        }
    }

    fn lower(&self, point: &mut Point) {
        for order in self.orders.iter().rev() {
            for &at in order.lower {
                point[at] = point[at].saturating_sub(order.excess(point));
                self.clamp(point);
            }
        }
    }

    /// Whether the setting at place `at` is a limit on workers.
    pub fn is_ceiling(&self, at: usize) -> bool {
        matches!(self.knobs[at].unit, Unit::Ceiling)
    }

    fn clamp(&self, point: &mut Point) {
        point.iter_mut().zip(&self.knobs).for_each(|(at, knob)| {
            *at = (*at).clamp(knob.least, knob.most);
        });
    }
}

impl Order {
    fn excess(&self, point: &Point) -> u32 {
        let needed = self.lower.iter().map(|&at| point[at]).sum::<u32>() + self.gap;
        needed.saturating_sub(point[self.upper])
    }
}

/// The policy that the scenario reader makes of `settings`, so that it alone says what is valid.
/// They hold all that a configuration file set, so that is not read again.
fn read_policy(settings: &Map<String, Value>) -> Option<Policy> {
    let mut own = settings.clone();
    own.retain(|key, _| !["config", "pool"].contains(&key.as_str()));
    let text = format!("requests = 1\narrivals.kind = 'at-once'\n{}", paste::table("it", &own));
    Some(Scenario::parse(&text).ok()?.contenders.pop()?.policy)
}
