//! `poolsim run`.

use indicatif::ProgressBar;
use poolsim::SimOptions;

use super::arguments::RunArguments;
use super::failure::{Exit, Outcome};
use super::output::{Output, RequestFile};

/// Fewer requests than this are simulated before a progress bar could be read.
const REQUESTS_WORTH_A_BAR: f64 = 2e7;

pub fn run(RunArguments { common, targets }: &RunArguments) -> Outcome<Exit> {
    let goal = targets.goal()?;
    let (scenario, calibration) = common.load()?;
    goal.as_ref().map_or(Ok(()), |goal| goal.check_against(&scenario))?;
    let output = Output::reserve(&common.output, None)?;
    let mut requests = RequestFile::reserve(common)?;

    let replications = scenario.contenders.len() as u64 * u64::from(scenario.replications);
    let is_long = scenario.precision.is_some()
        || scenario.workload.expected_size().0 * replications as f64 > REQUESTS_WORTH_A_BAR;
    let bar = if is_long { ProgressBar::new(replications) } else { ProgressBar::hidden() };
    bar.tick();
    let mut write = requests.as_mut().map(RequestFile::sink);
    let options = SimOptions {
        calibration: calibration.as_ref(),
        goal: goal.as_ref(),
        per_request: write.as_mut().map(|write| write as _),
        on_replication: Some(&|| {
            // A `precision` or a target may call for more replications than were planned.
            bar.update(|state| state.set_len(replications.max(state.pos() + 1)));
            bar.inc(1);
        }),
    };
    let mut results = poolsim::simulate_with(&scenario, options);
    if output.writes_files() {
        poolsim::add_replays(&mut results, &scenario);
    }
    bar.finish_and_clear();
    drop(write);
    output.deliver(&results).and(requests.map_or(Ok(()), RequestFile::save))?;
    Ok(Exit::of(&results))
}
