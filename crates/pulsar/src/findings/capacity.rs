//! Brokers that were given more than they can carry.

use rollcast_ledger::Metric;
use rollcast_rollout::config::Destinations;
use rollcast_rollout::{Finding, Procedure};

use super::{Case, Finder, mean_load};
use crate::settings::Release;

pub(super) const ALL: &[Finder] = &[over_capacity];

/// The load that a fix plans for.
const COMFORTABLE: f64 = 0.9;

fn over_capacity(case: &Case<'_, '_>) -> Option<Finding> {
    let overloaded =
        Some(case.metric(Metric::OverloadSeconds)).filter(|&seconds| seconds >= 1.0)?;
    let (peak, mean) = (case.metric(Metric::PeakBrokerLoad), mean_load(&case.loads));
    let brokers = f64::from(case.cx.plan.running().brokers);
    let evidence = format!(
        "Brokers ran above capacity for {overloaded:.0} s in all, one at {:.0}%, and messages queued for up to {:.0} s.",
        100.0 * peak,
        case.metric(Metric::MaxDelaySeconds),
    );
    let weight = overloaded * (peak - 1.0) * case.cx.world().bundles.len() as f64 / brokers;
    let finding = |id, advice: &str| Finding::new(id, weight, format!("{evidence} {advice}"));
    let is_stuck =
        case.ending.completed.is_none() && case.loads.iter().any(|&(_, load)| load > 1.0);
    let can_direct = mean < COMFORTABLE && case.last_spec().conf.release >= Release::V3;

    if let Some(needed) = canaries_needed(case) {
        let advice = "The canary's namespaces are too much for the brokers reserved for them. Reserve more, or choose smaller namespaces.";
        return Some(finding("canary-too-small", advice).fix("rollout.canary.brokers", needed));
    }
    let procedure = match case.cx.plan.phases() {
        [only] if can_direct => Some(&only.procedure),
        _ => None,
    };
    Some(match procedure {
        Some(Procedure::OnDelete(options))
            if is_stuck && options.destinations == Destinations::Placement =>
        {
            let advice = format!(
                "The mean load is {:.0}%, but nothing relieves that broker while the procedure waits for traffic to recover. Fill each restarted broker by explicit destination.",
                100.0 * mean,
            );
            finding("overload-holds-the-gate", &advice)
                .fix("rollout.on_delete.destinations", "explicit")
        }
        Some(Procedure::RollingUpdate | Procedure::Recreate | Procedure::OnDelete(_)) => {
            let advice = "Start each replacement before its predecessor stops, as `replace-pool` does, or add brokers.";
            finding("survivors-over-capacity", advice).fix("rollout.strategy", "replace-pool")
        }
        _ => {
            let needed = (brokers * peak / COMFORTABLE).ceil().max(brokers + 1.0).min(10_000.0);
            finding("survivors-over-capacity", "Add brokers.").fix("pulsar.brokers", needed)
        }
    })
}

/// How many brokers the reserved pool needs, if the run ends with its traffic above its capacity.
fn canaries_needed(case: &Case<'_, '_>) -> Option<f64> {
    let (pool, pods) = (case.facts.dynamic.stored_isolation()?.pool, case.cx.pods);
    let reserved =
        case.loads.iter().filter(|&&(broker, _)| pods.pod(pods.process(broker).pod).set == pool);
    let total: f64 = reserved.clone().map(|&(_, load)| load).sum();
    // Placement is uneven, so one more than an even spread would need.
    (total > reserved.count() as f64).then(|| (total / COMFORTABLE).ceil() + 1.0)
}
