//! Settings that are valid but cannot do what their author meant.

use super::{Contender, Order, Scenario};
use crate::Trial;
use crate::layout::Layout;
use crate::pipeline::Pipeline;
use crate::strategy::{Growth, PerRequest, Policy, ThreadPoolRules};
use crate::theory::{excess, overload};
use crate::units::format_count;
use crate::workload::Arrivals;

pub(super) fn on(scenario: &Scenario) -> Vec<String> {
    let (workload, machine) = (&scenario.workload, &scenario.machine);
    let has_priorities =
        workload.classes.iter().any(|class| class.priority != workload.classes[0].priority);
    let by_priority = |contender: &Contender| contender.queue.order == Order::Priority;
    let mut notes = Vec::new();
    let mut note = |applies: bool, text: &str| notes.extend(applies.then(|| text.to_owned()));

    let has_pool = scenario.contenders.iter().any(|it| matches!(it.layout, Layout::Pool));
    note(
        has_pool && workload.mean_work() == 0.0,
        "Requests take no time. Set `cpu` or `io` under [work].",
    );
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
        if let Layout::Pipeline(line) = &contender.layout {
            on_pipeline(line).for_each(|advice| note(true, &format!("{name}: {advice}")));
            continue;
        }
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
        let trial =
            Trial::new(scenario, contender, contender.workers.kind.unwrap_or_default(), None);
        if let Some(advice) = on_full_listen_queue(&trial) {
            note(true, &advice);
        }
        let uses_memory = trial.uses_memory();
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
            Policy::FpmDynamic(_) | Policy::FpmOndemand(_) | Policy::Prefork(_) => {
                let most = contender.policy.max_workers().map_or(0, u64::from);
                let fit = machine.memory.and_then(|all| all.checked_div(contender.workers.memory));
                if let Some(fit) = fit.filter(|&fit| fit < most) {
                    note(
                        true,
                        &format!(
                            "{name}: it may grow to {most} workers, but `machine.memory` holds only {fit}."
                        ),
                    );
                }
            }
            Policy::ThreadPool(rules) => {
                if let Some(advice) = on_thread_pool(&rules, &trial) {
                    note(true, &format!("{name}: {advice}"));
                }
            }
            _ => {}
        }
    }
    notes
}

fn on_pipeline(line: &Pipeline) -> impl Iterator<Item = String> {
    line.stages.iter().zip(&line.plan.stages).filter_map(|(stage, plan)| {
        let queue = plan.queue;
        let room = queue.most_messages() / u64::from(queue.item_size);
        let advice = if queue.linger > 0 && queue.take == 1 {
            "lingers, which has no effect without `batch` or `take`".to_owned()
        } else if room < queue.take.into() {
            format!("can take {} at a time, but its queue holds only {room}", queue.take)
        } else if plan.lanes > line.plan.producers.addressees {
            format!(
                "has {} lanes, but `producers.addressees` is {}",
                plan.lanes, line.plan.producers.addressees
            )
        } else {
            return None;
        };
        Some(format!("stage `{}` {advice}.", stage.name))
    })
}

/// A server's listen queue sheds an overload, but nobody sizes a pool to have it do so.
fn on_full_listen_queue(trial: &Trial<'_>) -> Option<String> {
    let Contender { name, settings, queue, .. } = trial.contender;
    let places = queue.capacity.filter(|_| settings.contains_key("listen_backlog"))?;
    let cause = excess(trial, false).filter(|_| overload(trial).is_none())?;
    Some(format!(
        "{name} will be overloaded: {cause}. Once its listen queue of {} is full, it rejects requests.",
        format_count(places as u64)
    ))
}

fn on_thread_pool(rules: &ThreadPoolRules, trial: &Trial<'_>) -> Option<String> {
    let Contender { settings, queue, clients, .. } = trial.contender;
    let Growth::QueueFirst { core } = rules.growth else {
        let advice = "without a limit in `max` nothing queues, so its `queue` keys have no effect.";
        let never_queues = rules.growth == Growth::Bound && rules.max.is_none();
        return (never_queues && settings.contains_key("queue")).then(|| advice.to_owned());
    };
    let usual = core.max(1);
    let cause = match (&trial.scenario.workload.arrivals, queue.capacity) {
        _ if rules.max.is_some_and(|max| max <= usual) => return None,
        _ if rules.stuck_at(queue.capacity).is_some() => "an unbounded queue never is".to_owned(),
        // A client that gives up can have several requests in the pool.
        (&Arrivals::Closed { clients: count, .. }, Some(places))
            if clients.timeout.is_none() && count as usize <= places + core as usize =>
        {
            format!("{count} clients cannot fill {places} places")
        }
        _ => return None,
    };
    Some(format!(
        "`max` has no effect. Java only grows past {usual} when the queue is full, and {cause}. \
         Raise `core`, or set a smaller `queue.capacity`."
    ))
}
