//! Whether a pool fits the machine's memory at the largest that its settings allow.

use crate::layout::Layout;
use crate::limits;
use crate::scenario::{Contender, Scenario};
use crate::strategy::Policy;

/// The most workers of a single pool that the machine's memory holds, each with a mean request.
/// `None` if memory sets no limit.
pub fn workers_in_memory(scenario: &Scenario, contender: &Contender) -> Option<u32> {
    let all = scenario.machine.memory.filter(|_| matches!(contender.layout, Layout::Pool))?;
    Some(all.checked_div(per_worker(scenario, contender))?.min(limits::WORKERS.into()) as u32)
}

/// The bytes that a single pool takes at its limit on workers, each with a mean request. `None` for
/// a layout or a strategy of the user's own, whose peak only a simulation shows.
pub fn memory_at_limit(scenario: &Scenario, contender: &Contender) -> Option<u64> {
    if !matches!(contender.layout, Layout::Pool) || matches!(contender.policy, Policy::Custom(_)) {
        return None;
    }
    let workers = contender.most_workers().unwrap_or(limits::WORKERS);
    let most = per_worker(scenario, contender).saturating_mul(workers.into());
    Some(match contender.policy {
        Policy::Budget(budget) => budget.memory.map_or(most, |budget| budget.min(most)),
        _ => most,
    })
}

fn per_worker(scenario: &Scenario, contender: &Contender) -> u64 {
    contender.workers.memory + scenario.workload.mean(|class| class.memory.mean()) as u64
}
