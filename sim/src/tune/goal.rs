//! What to meet, and what to spend least of.

use poolsim_model::layout::Layout;
use poolsim_model::results::{Backend, Check};
use poolsim_model::scenario::Contender;
use poolsim_model::tuning::{Target, Verdict};
use poolsim_model::{InputError, Measure, Scenario, Summary, Trial};

use crate::experiment::trial_of;

const LOSSES: [&str; 3] = ["rejected", "timed_out", "failed"];
const COSTS: [&str; 7] = [
    "memory_mean",
    "memory_peak",
    "workers_mean",
    "workers_peak",
    "idle_mean",
    "cpu_utilization",
    "makespan",
];

/// Targets, and a cost to minimise.
#[derive(Debug, Clone)]
pub struct Goal {
    pub(super) targets: Vec<Target>,
    /// No loss of each kind that no target allows.
    pub(super) implied: Vec<Target>,
    /// Whether, in place of those, a lost request counts against the targets on percentiles.
    pub(super) counts_losses_as_slow: bool,
    cost: Option<Measure>,
}

impl Goal {
    /// Reads targets such as `p99<=250ms`, with commas between any that share a text, and a cost
    /// such as `workers_peak`. Without one, it is mean memory, or mean workers if nothing takes memory.
    /// With the cost `makespan` no request may be lost, and no target is needed.
    pub fn new(targets: &[impl AsRef<str>], cost: Option<&str>) -> Result<Self, InputError> {
        let read = |text: &str| {
            let place = format!("--target {}", text.trim().escape_debug());
            text.parse().map_err(|error: InputError| error.within(place))
        };
        let texts = targets.iter().flat_map(|text| separate(text.as_ref()));
        let targets: Vec<Target> = texts.map(read).collect::<Result<_, _>>()?;
        let read_cost = |text: &str| {
            let cost = text.parse::<Measure>().ok().filter(|cost| COSTS.contains(&cost.name()));
            cost.ok_or_else(|| {
                InputError::new(format!("`{}` is not a cost", text.escape_debug()))
                    .within("--cost")
                    .remedy(poolsim_model::scenario::choices(text, &COSTS))
            })
        };
        let cost = cost.map(read_cost).transpose()?;
        // The fastest way through a job would be to drop it.
        let is_for_speed = cost.as_ref().is_some_and(|cost| cost.name() == "makespan");
        if targets.is_empty() && !is_for_speed {
            return Err(InputError::new("there is no target")
                .remedy("give one, such as --target \"p99<=250ms\""));
        }
        let is_allowed = |loss: &str| {
            !is_for_speed && targets.iter().any(|it| [loss, "lost"].contains(&it.measure.name()))
        };
        // A single lost request misses a limit on the mean or the maximum, or on a wait.
        let on_time = || targets.iter().filter(|it| is_on_time(it));
        let counts_losses_as_slow = !is_for_speed
            && !LOSSES.into_iter().any(is_allowed)
            && on_time().next().is_some()
            && on_time().all(|it| it.measure.is_percentile());
        let forbidden =
            LOSSES.into_iter().filter(|loss| !is_allowed(loss) && !counts_losses_as_slow);
        let implied =
            forbidden.map(|loss| format!("{loss}<=0").parse()).collect::<Result<_, _>>()?;
        Ok(Self { targets, implied, counts_losses_as_slow, cost })
    }

    /// Holds the replications in `summary` against the goal, which they meet if every check is met.
    /// There is one check for each of [`Self::all`], and then one for each other reason to miss it.
    pub(super) fn judge(&self, trial: &Trial<'_>, summary: &Summary) -> Vec<Check> {
        let stated = self.targets.iter().map(|target| self.check(target, summary));
        let implied =
            self.implied.iter().map(|it| Check { implied: true, ..self.check(it, summary) });
        let mut checks = Vec::from_iter(stated.chain(implied));
        if !self.allows_overload() && summary.is_overloaded(trial) {
            checks.push(Check::failed(Check::OVERLOADED, 0.0, 1.0));
        }
        // Near full load, a short run shows shorter waits than the pool will have.
        let may_miss_later = |growth: f64| {
            let mut on_time = self.targets.iter().zip(&checks).filter(|it| is_on_time(it.0));
            on_time.any(|(_, check)| check.bound.is_some_and(|it| !check.allows(growth * it)))
        };
        if !self.allows_overload() && trial.most_wait_growth().is_some_and(may_miss_later) {
            let needed = summary.row(trial, Backend::Sim).duration_needed_s;
            checks.extend(needed.map(|needed| Check::failed(Check::NOT_SETTLED, 0.0, needed)));
        }
        if summary.stop().is_some() {
            checks.push(Check::failed(Check::NOT_VALID, 0.0, 1.0));
        }
        if let Some(room) = trial.scenario.machine.memory {
            const PEAK: &str = "memory_peak_bytes";
            let peak = summary.series(PEAK).into_iter().flatten().fold(0.0, f64::max);
            checks.extend((peak > room as f64).then(|| Check::failed(PEAK, room as f64, peak)));
        }
        checks
    }

    fn check(&self, target: &Target, summary: &Summary) -> Check {
        let completed = || target.check(&target.measure.at_worst(summary));
        let lost = summary.counts().lost_share();
        let with_losses = (self.counts_losses_as_slow && lost > 0.0)
            .then(|| target.measure.with_losses_as_slow(summary))
            .flatten();
        let Some(estimate) = with_losses else { return completed() };
        let mut check = target.check(&estimate);
        // Only the worse end of the losses' interval reaches down to the percentile.
        if estimate.value.is_none() && Some(1.0 - lost) >= target.measure.latency_share() {
            check.best = completed().best;
        }
        check
    }

    /// The `checks` of a row: one for each stated target, and the implied ones that fail.
    #[doc(hidden)]
    pub fn checks(&self, trial: &Trial<'_>, summary: &Summary) -> Vec<Check> {
        let mut checks = self.judge(trial, summary);
        checks.retain(|check| !(check.implied && check.met));
        checks
    }

    /// If more replications may decide a verdict, the number on which `tune` would judge it.
    #[doc(hidden)]
    pub fn replications_to_decide(
        &self,
        trials: &[Trial<'_>],
        summaries: &[Summary],
    ) -> Option<u32> {
        let is_open = |(trial, summary): &(&Trial<'_>, &Summary)| {
            let checks = self.checks(trial, summary);
            Verdict::of(&checks) == Some(Verdict::Undecided) && checks.iter().all(|it| !it.implied)
        };
        let (trial, _) = trials.iter().zip(summaries).find(is_open)?;
        Some(super::replications(trial.scenario, None))
    }

    /// Refuses a target that any pool would meet, because `scenario` does not model its figure.
    pub fn check_against(&self, scenario: &Scenario) -> Result<(), InputError> {
        self.cost_in(scenario).map(drop)
    }

    /// The targets as text, such as `p99 <= 250ms`.
    #[doc(hidden)]
    pub fn written(&self) -> Vec<String> {
        self.targets.iter().map(ToString::to_string).collect()
    }

    /// The stated targets, then the implied.
    pub(super) fn all(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().chain(&self.implied)
    }

    /// Latency under overload only reflects a run's length. Throughput holds, and so does every
    /// figure of a job that is judged by its makespan, as its length is given.
    pub(super) fn allows_overload(&self) -> bool {
        let named = || self.targets.iter().map(|target| &target.measure).chain(&self.cost);
        let names = |name: &str| named().any(|measure| measure.name() == name);
        names("makespan") || (names("throughput") && !self.targets.iter().any(is_on_time))
    }

    /// The cost. Refuses memory as a cost or a target if nothing takes any.
    pub(super) fn cost_in(&self, scenario: &Scenario) -> Result<Measure, InputError> {
        let uses_memory = |contender: &Contender| {
            let whole = trial_of(scenario, contender, None);
            match &contender.layout {
                Layout::Pipeline(line) => {
                    line.stages.iter().any(|it| it.trial(&whole).uses_memory())
                }
                _ => whole.uses_memory(),
            }
        };
        let mut named = self.targets.iter().map(|target| &target.measure).chain(&self.cost);
        if !scenario.contenders.iter().any(uses_memory)
            && let Some(memory) = named.find(|measure| measure.name().starts_with("memory"))
        {
            let cause =
                format!("`{}` is always 0: nothing in the scenario takes memory", memory.name());
            return Err(
                InputError::new(cause).remedy("add, for example, --set workers.memory=40MiB")
            );
        }
        let has_later_stages =
            |it: &Contender| matches!(&it.layout, Layout::Pipeline(line) if line.stages.len() > 1);
        let mut on_wait = self.targets.iter().map(|target| target.measure.name());
        if scenario.contenders.iter().any(has_later_stages)
            && let Some(name) = on_wait.find(|name| name.starts_with("wait") || *name == "queued")
        {
            return Err(InputError::new(format!(
                "in a pipeline, `{name}` covers only the first stage"
            ))
            .remedy("give a target on latency, such as \"p99<=250ms\", which covers every queue"));
        }
        // A strategy that states no memory would otherwise win with a cost of 0.
        let usual = if scenario.contenders.iter().all(uses_memory) { "memory" } else { "workers" };
        self.cost.clone().map_or_else(|| usual.parse(), Ok)
    }
}

/// Whether `target` limits a duration.
fn is_on_time(target: &Target) -> bool {
    target.measure.metric().ends_with("_s") && !target.is_floor()
}

/// Splits at the commas that a name follows. Any other is part of a number.
fn separate(text: &str) -> Vec<&str> {
    let starts_name = |at: &usize| text[at + 1..].trim_start().starts_with(char::is_alphabetic);
    let (mut parts, mut from) = (Vec::new(), 0);
    for at in text.match_indices(',').map(|(at, _)| at).filter(starts_name) {
        parts.push(&text[from..at]);
        from = at + 1;
    }
    parts.push(&text[from..]);
    parts
}
