//! One scenario at every point of a grid.

use poolsim_model::calibration::Calibration;
use poolsim_model::layout::Layout;
use poolsim_model::scenario::Source;
use poolsim_model::sweep::{self, Grid, Outline, Point, Shard};
use poolsim_model::units::{format_count, format_number};
use poolsim_model::{InputError, Results, Scenario, limits};
use rayon::prelude::*;

use crate::Goal;
use crate::experiment::{Options, simulate_with};

/// Changes or refuses the scenario of a point. It must do the same each time.
pub type Adjust<'a> = &'a (dyn Fn(&mut Scenario) -> Result<(), InputError> + Sync);

/// What to sweep.
#[derive(Clone, Default)]
pub struct SweepOptions<'a> {
    /// Each a `KEY=VALUES`, as for `--vary`.
    pub vary: Vec<String>,
    /// Each a `KEY=VALUE`, as for `--set`.
    pub set: Vec<String>,
    /// The part of the points to do, if not all.
    pub shard: Option<Shard>,
    /// Measured costs, for those that the scenario does not state.
    pub calibration: Option<Calibration>,
    /// Targets to hold each row against, as for `--target`.
    pub goal: Option<Goal>,
    /// Applied at each point, to drop strategies or to add one's own.
    pub adjust: Option<Adjust<'a>>,
}

/// A sweep whose every point is known to be valid. It works on rayon's current pool, and its
/// results do not depend on that pool's size.
pub struct Sweep<'a> {
    source: Source,
    options: SweepOptions<'a>,
    grid: Grid,
    empty: Results,
}

/// What is kept of a point's scenario between checking it and running it.
struct Checked {
    fingerprint: String,
    rows: usize,
    requests: f64,
}

impl<'a> Sweep<'a> {
    /// Reads the data files, once, and checks every point, those of other shards too.
    pub fn plan(source: Source, options: SweepOptions<'a>) -> Result<Self, InputError> {
        let (source, grid) = (source.reading_files_once(), Grid::parse(&options.vary)?);
        let load = |number| load(&source, &options, &grid, number);
        let first = load(0)?;
        check_rows(rows(&first) * grid.size())?;
        let check = |number| load(number).map(|scenario| Checked::of(&scenario));
        let points: Vec<_> = (0..grid.size()).into_par_iter().map(check).collect();
        let points = points.into_iter().collect::<Result<Vec<_>, _>>()?;
        check_rows(points.iter().map(|point| point.rows).sum())?;

        let mut empty = Results::new(&first, options.calibration.as_ref());
        let fingerprints = Vec::from_iter(points.iter().map(|point| &point.fingerprint));
        let targets = options.goal.as_ref().map(Goal::written);
        let id = sweep::hash(&(&empty.tool_version, &grid, fingerprints, &options.calibration));
        let id = targets.map_or(id.clone(), |targets| sweep::hash(&(id, targets)));
        empty.notes.clear();
        if first.workload.trace().is_some_and(|trace| trace.logged.is_some())
            || first.has_guessed_work()
        {
            // A key may have no value but those that it is varied over.
            let unvaried = source.load(&options.set);
            let unvaried =
                unvaried.or_else(|_| source.load_varied(&options.set, &grid.overrides(0)))?;
            crate::add_log_check(&mut empty, &unvaried, options.calibration.as_ref());
        }
        empty.sweep =
            Some(Outline { id, vary: grid.clone(), shard: options.shard, noted: Vec::new() });
        let sweep = Self { source, options, grid, empty };

        let requests: f64 = sweep.numbers().iter().map(|&number| points[number].requests).sum();
        if requests > limits::TOTAL_REQUESTS as f64 {
            let (requests, limit) = (format_number(requests), format_count(limits::TOTAL_REQUESTS));
            let cause = format!(
                "the points have about {requests} requests between them; the limit is {limit}"
            );
            return Err(
                InputError::new(cause).remedy("shorten the runs, or split the sweep with --shard")
            );
        }
        Ok(sweep)
    }

    /// The keys and their values.
    #[doc(hidden)]
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The targets, if there are any.
    #[doc(hidden)]
    pub fn goal(&self) -> Option<&Goal> {
        self.options.goal.as_ref()
    }

    /// The numbers of the points to do.
    #[doc(hidden)]
    pub fn numbers(&self) -> Vec<usize> {
        let is_ours = |&number: &usize| self.options.shard.is_none_or(|shard| shard.has(number));
        (0..self.grid.size()).filter(is_ours).collect()
    }

    /// The results before any point is done. Their `scenario` is that of point 0.
    #[doc(hidden)]
    pub fn empty_results(&self) -> &Results {
        &self.empty
    }

    /// The scenario at point `number`.
    #[doc(hidden)]
    pub fn scenario(&self, number: usize) -> Result<Scenario, InputError> {
        load(&self.source, &self.options, &self.grid, number)
    }

    /// Simulates all its points.
    pub fn simulate(&self) -> Result<Results, InputError> {
        let points = self.simulate_points(&self.numbers(), |_| Ok::<_, InputError>(()))?;
        Ok(sweep::assemble(self.empty.clone(), points))
    }

    /// Simulates these points, and shows each to `on_point` as it is done. An error ends the work.
    #[doc(hidden)]
    pub fn simulate_points<E: From<InputError> + Send>(
        &self,
        numbers: &[usize],
        on_point: impl Fn(&Point) -> Result<(), E> + Sync,
    ) -> Result<Vec<Point>, E> {
        let one = |&number: &usize| {
            let calibration = self.options.calibration.as_ref();
            let options = Options { calibration, goal: self.goal(), ..Options::default() };
            let point =
                Point::new(&self.grid, number, simulate_with(&self.scenario(number)?, options));
            on_point(&point).map(|()| point)
        };
        // Handing points out one by one evens out the load. A thread that finds none left helps
        // with the replications of the last ones.
        numbers.iter().par_bridge().map(one).collect()
    }
}

fn load(
    source: &Source,
    options: &SweepOptions<'_>,
    grid: &Grid,
    number: usize,
) -> Result<Scenario, InputError> {
    let varied = grid.overrides(number);
    let adjusted = |mut scenario: Scenario| {
        // More replications at some points only would look like an effect of the keys.
        scenario.chooses_replications = false;
        // The model is checked against its log once, not at each point.
        scenario.as_recorded = None;
        options.adjust.map_or(Ok(()), |adjust| adjust(&mut scenario))?;
        options.goal.as_ref().map_or(Ok(()), |goal| goal.check_against(&scenario))?;
        Ok(scenario)
    };
    (source.load_varied(&options.set, &varied).and_then(adjusted))
        .map_err(|error| error.given(format!("at {}", varied.join(" "))))
}

/// The rows of a point, each class and stage counted as one.
fn rows(scenario: &Scenario) -> usize {
    let stages = |layout: &Layout| match layout {
        Layout::Pool => 0,
        Layout::Pipeline(pipeline) => 1 + pipeline.stages.len(),
        Layout::JobServer(_) => 3,
    };
    let classes = Some(scenario.workload.classes.len()).filter(|&count| count > 1).unwrap_or(0);
    scenario.contenders.iter().map(|contender| 1 + classes + stages(&contender.layout)).sum()
}

fn check_rows(rows: usize) -> Result<(), InputError> {
    if rows <= limits::SWEEP_ROWS {
        return Ok(());
    }
    let [rows, limit] = [rows, limits::SWEEP_ROWS].map(|count| format_count(count as u64));
    Err(InputError::new(format!(
        "the results would have {rows} rows, counting each class and stage; the limit is {limit}"
    ))
    .within("--vary")
    .remedy("take longer steps, or choose strategies with --only"))
}

impl Checked {
    fn of(scenario: &Scenario) -> Self {
        let runs = scenario.contenders.len() as f64 * f64::from(scenario.replications);
        Self {
            fingerprint: sweep::fingerprint(scenario),
            rows: rows(scenario),
            requests: scenario.workload.expected_size().0 * runs,
        }
    }
}
