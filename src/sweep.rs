//! A scenario at many values of its keys, simulated or measured.
//!
//! ```
//! use poolsim::sweep::{Sweep, SweepOptions};
//!
//! let vary = vec!["workers.startup_time=50ms..150ms:50ms".into()];
//! let options = SweepOptions { vary, set: vec!["replications=2".into()], ..Default::default() };
//! let results = Sweep::plan(poolsim::source("flash-crowd")?, options)?.simulate()?;
//! assert_eq!(results.results[4].point["workers.startup_time"], "100ms");
//! # Ok::<(), poolsim::InputError>(())
//! ```

pub use poolsim_model::sweep::Shard;
pub use poolsim_sim::{Adjust, Sweep, SweepOptions};

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use poolsim_bench_harness::describe_host;
use poolsim_model::random::Rng;
use poolsim_model::sweep::{Point, assemble, describe, hash};
use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::{Bench, BenchOptions, BenchProgress, Calibration, Error, InputError, Results};

/// A sweep whose points are measured too, each as by [`Bench`].
pub struct RealSweep<'a> {
    sweep: &'a Sweep<'a>,
    options: BenchOptions,
}

impl<'a> RealSweep<'a> {
    /// Refuses what this host cannot run. The sweep's calibration and goal, if it has them, replace
    /// those of `options`.
    pub fn plan(sweep: &'a Sweep<'a>, mut options: BenchOptions) -> Result<Self, Error> {
        if sweep.grid().keys().iter().any(|varied| varied.key == "replications") {
            let error = InputError::new("--runs replaces `replications` in a measurement");
            return Err(error.within("--vary replications").remedy("vary another key").into());
        }
        for number in sweep.numbers() {
            poolsim_bench_harness::check_cpus(&sweep.scenario(number)?.machine)
                .map_err(|error| at(sweep, number, error))?;
        }
        options.calibration = sweep.empty_results().calibration.clone().or(options.calibration);
        options.goal = sweep.goal().cloned().or(options.goal);
        Ok(Self { sweep, options })
    }

    /// Uses these costs at every point.
    #[doc(hidden)]
    pub fn set_calibration(&mut self, calibration: Calibration) {
        self.options.calibration = Some(calibration);
    }

    /// Measures the costs, unless it has some.
    fn calibrate(&mut self) -> Result<(), Error> {
        if self.options.calibration.is_none() {
            self.set_calibration(crate::calibrate()?);
        }
        Ok(())
    }

    /// The results before any point is done.
    #[doc(hidden)]
    pub fn empty_results(&self) -> Results {
        let BenchOptions { on, runs, calibration, deadline, .. } = &self.options;
        let mut empty = self.sweep.empty_results().clone();
        (empty.host, empty.calibration) = (Some(describe_host()), calibration.clone());
        if let Some(outline) = &mut empty.sweep {
            outline.id = hash(&(&outline.id, on, runs, deadline));
        }
        empty
    }

    /// Checks that these points can be measured, and says how long that should take.
    #[doc(hidden)]
    pub fn expected_time(&mut self, numbers: &[usize]) -> Result<Duration, Error> {
        self.calibrate()?;
        let one = |&number: &usize| match Bench::prepare(
            &self.sweep.scenario(number)?,
            self.options.clone(),
        ) {
            Err(Error::Refused(error)) => Err(at(self.sweep, number, error).into()),
            bench => Ok(bench?.expected_time()),
        };
        numbers.iter().map(one).sum()
    }

    /// Measures all its points.
    pub fn measure(mut self) -> Result<Results, Error> {
        let (numbers, never) = (self.sweep.numbers(), AtomicBool::new(false));
        let points = self.measure_points(&numbers, &never, &|_, _| (), |_| Ok::<_, Error>(()))?;
        Ok(assemble(self.empty_results(), points))
    }

    /// Measures these points, and shows each to `on_point` as it is done. `on_progress` is given
    /// the number of the point in hand. Setting `interrupt` ends the work, without that point.
    #[doc(hidden)]
    pub fn measure_points<E: From<Error>>(
        &mut self,
        numbers: &[usize],
        interrupt: &AtomicBool,
        on_progress: &dyn Fn(usize, &BenchProgress<'_>),
        on_point: impl Fn(&Point) -> Result<(), E>,
    ) -> Result<Vec<Point>, E> {
        self.calibrate()?;
        // In the order of the values, a drift of the host would look like their effect.
        let mut numbers = numbers.to_vec();
        numbers.shuffle(&mut Rng::seed_from_u64(1));
        let mut points = Vec::new();
        for number in numbers {
            let scenario = self.sweep.scenario(number).map_err(Error::from)?;
            let show = |progress: &BenchProgress<'_>| on_progress(number, progress);
            let bench = Bench::prepare(&scenario, self.options.clone())?;
            let results = bench.interrupted_by(interrupt).on_progress(&show).run();
            if interrupt.load(Ordering::SeqCst) {
                break;
            }
            let point = Point::new(self.sweep.grid(), number, results?);
            on_point(&point)?;
            points.push(point);
        }
        Ok(points)
    }
}

fn at(sweep: &Sweep<'_>, number: usize, error: InputError) -> InputError {
    error.given(format!("at {}", describe(&sweep.grid().point(number))))
}
