//! What to meet, and what to spend least of.

use poolsim_model::layout::Layout;
use poolsim_model::scenario::Contender;
use poolsim_model::tuning::Target;
use poolsim_model::{InputError, Measure, Scenario};

use crate::experiment::trial_of;

const LOSSES: [&str; 3] = ["rejected", "timed_out", "failed"];
const COSTS: [&str; 6] =
    ["memory_mean", "memory_peak", "workers_mean", "workers_peak", "idle_mean", "cpu_utilization"];

/// Targets, and a cost to minimise.
#[derive(Debug, Clone)]
pub struct Goal {
    pub(super) targets: Vec<Target>,
    /// No loss of each kind that no target allows.
    pub(super) implied: Vec<Target>,
    cost: Option<Measure>,
}

impl Goal {
    /// Reads targets such as `p99<=250ms`, with commas between any that share a text, and a cost
    /// such as `workers_peak`. Without one, it is mean memory, or mean workers if nothing takes memory.
    pub fn new(targets: &[impl AsRef<str>], cost: Option<&str>) -> Result<Self, InputError> {
        let read = |text: &str| {
            let place = format!("--target {}", text.trim().escape_debug());
            text.parse().map_err(|error: InputError| error.within(place))
        };
        let texts = targets.iter().flat_map(|text| separate(text.as_ref()));
        let targets: Vec<Target> = texts.map(read).collect::<Result<_, _>>()?;
        if targets.is_empty() {
            return Err(
                InputError::new("there is no target").remedy("give one, such as p99<=250ms")
            );
        }
        let read_cost = |text: &str| {
            let cost = text.parse::<Measure>().ok().filter(|cost| COSTS.contains(&cost.name()));
            cost.ok_or_else(|| {
                InputError::new(format!("`{}` is not a cost", text.escape_debug()))
                    .within("--cost")
                    .remedy(poolsim_model::scenario::choices(text, &COSTS))
            })
        };
        let is_allowed =
            |loss: &str| targets.iter().any(|it| [loss, "lost"].contains(&it.measure.name()));
        let forbidden = LOSSES.into_iter().filter(|loss| !is_allowed(loss));
        let implied =
            forbidden.map(|loss| format!("{loss}<=0").parse()).collect::<Result<_, _>>()?;
        Ok(Self { targets, implied, cost: cost.map(read_cost).transpose()? })
    }

    /// The stated targets, then the implied.
    pub(super) fn all(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().chain(&self.implied)
    }

    /// Latency under overload only reflects a run's length, but throughput and makespan hold.
    pub(super) fn allows_overload(&self) -> bool {
        self.targets.iter().any(|it| ["throughput", "makespan"].contains(&it.measure.name()))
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
        // A strategy that states no memory would otherwise win with a cost of 0.
        let usual = if scenario.contenders.iter().all(uses_memory) { "memory" } else { "workers" };
        self.cost.clone().map_or_else(|| usual.parse(), Ok)
    }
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
