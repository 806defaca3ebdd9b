//! Settings that are valid but cannot do what their author meant.

use super::{Contender, Order, Scenario};
use crate::strategy::{PerRequest, Policy};

pub(super) fn on(scenario: &Scenario) -> Vec<String> {
    let (workload, machine) = (&scenario.workload, &scenario.machine);
    let has_priorities =
        workload.classes.iter().any(|class| class.priority != workload.classes[0].priority);
    let by_priority = |contender: &Contender| contender.queue.order == Order::Priority;
    let mut notes = Vec::new();
    let mut note = |applies: bool, text: &str| notes.extend(applies.then(|| text.to_owned()));

    note(workload.mean_work() == 0.0, "Requests take no time. Set `cpu` or `io` under [work].");
    note(
        has_priorities && !scenario.contenders.iter().any(by_priority),
        "Class priorities have no effect unless `queue.order` is \"priority\".",
    );
    note(
        machine.io_slowdown > 0.0 && machine.io_slots.is_none(),
        "`machine.io_slowdown` has no effect without `machine.io_slots`.",
    );
    for contender in &scenario.contenders {
        let (name, queue) = (&contender.name, &contender.queue);
        note(
            by_priority(contender) && !has_priorities,
            &format!("{name}: the queue is ordered by priority, but all requests have the same."),
        );
        note(
            queue.drop_oldest && queue.capacity.is_none(),
            &format!("{name}: `queue.drop` has no effect without `queue.capacity`."),
        );
        note(
            contender.workers.max_requests_jitter > 0 && contender.workers.max_requests.is_none(),
            &format!(
                "{name}: `workers.max_requests_jitter` has no effect without `workers.max_requests`."
            ),
        );
        let uses_memory =
            crate::Trial::new(scenario, contender, Default::default(), None).uses_memory();
        let uses_cores = workload.classes.iter().any(|class| class.cores > 0);
        match contender.policy {
            Policy::Budget(budget) => note(
                !(budget.cores.is_some() && uses_cores || budget.memory.is_some() && uses_memory),
                &format!(
                    "{name}: requests need nothing that is budgeted, so all are admitted at once."
                ),
            ),
            Policy::PerRequest(PerRequest { max: None, .. }) => note(
                contender.settings.contains_key("queue"),
                &format!(
                    "{name}: without `max` nothing queues, so its `queue` keys have no effect."
                ),
            ),
            Policy::Fixed(fixed) => note(
                machine.memory.is_some_and(|memory| {
                    u64::from(fixed.size) * contender.workers.memory > memory
                }),
                &format!("{name}: its idle workers alone exceed `machine.memory`."),
            ),
            _ => {}
        }
    }
    notes
}
