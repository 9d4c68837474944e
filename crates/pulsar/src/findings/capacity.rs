//! Brokers that were given more than they can carry.

use rollcast_engine::Span;
use rollcast_ledger::{Cause, Harm, Metric};
use rollcast_rollout::findings::counted;
use rollcast_rollout::{Finding, Fix, Procedure};

use super::case::{Case, Finder, offering};
use crate::operations::{Destinations, Precautions};
use crate::settings::{Manager, Placement, Release};
use crate::traffic::COMFORTABLE;

pub(super) const ALL: &[Finder] = &[over_capacity];

fn over_capacity(case: &Case<'_>) -> Option<Finding> {
    let overloaded =
        Some(case.metric(Metric::OverloadSeconds)).filter(|&seconds| seconds >= 1.0)?;
    // No number of brokers carries a bundle that is larger than one, which has its own finding.
    if case.loads.len() > 1
        && case.largest_bundle().is_some_and(|(_, own)| own > 1.0 && own > 1.5 * case.mean_load())
    {
        return None;
    }
    let (peak, mean) = (case.metric(Metric::PeakBrokerLoad), case.mean_load());
    let failed = case.scores.harms.of(Harm::FailedSends, Cause::Overload);
    let evidence = format!(
        "Brokers ran above capacity for {overloaded:.0} s in all, one at {:.0}%{}.",
        100.0 * peak,
        if failed >= 1.0 {
            format!(", and {failed:.0} sends failed for it")
        } else {
            String::new()
        },
    );
    let finding = |id, title, why: &str| {
        Finding::new(id, case.overload_weight(), format!("{evidence} {why}").trim_end())
            .titled(title)
    };
    if let Some(needed) = canaries_needed(case) {
        let why = "The canary's namespaces are too much for the brokers reserved for them.";
        let fix = Fix::new("Reserve more brokers").set("rollout.canary.brokers", needed);
        return Some(finding("canary-too-small", "The canary is too small", why).offer(fix));
    }
    let has_room = mean < COMFORTABLE;
    let is_stuck =
        case.ending.completed.is_none() && case.loads.iter().any(|&(_, load)| load > 1.0);
    let on_delete = case.procedure().and_then(Procedure::options::<Precautions>);
    if let Some(options) = on_delete.filter(|_| is_stuck && has_room) {
        let why = format!(
            "The mean load is {:.0}%, but nothing relieves that broker while the procedure waits for traffic to recover.",
            100.0 * mean,
        );
        let can_direct = options.destinations == Destinations::Placement
            && case.running().conf.release >= Release::V3;
        let filling = Fix::new("Fill each restarted broker by explicit destination")
            .set("rollout.on_delete.destinations", "explicit");
        let relieving = Fix::new("Unload bundles from a broker that falls behind")
            .set("rollout.on_delete.relieve_overload", true);
        let shedding =
            Fix::new("Leave shedding on").set("rollout.on_delete.pause_balancing", false);
        let finding =
            finding("overload-holds-the-gate", "An overloaded broker holds the rollout up", &why);
        return Some(offering(
            finding,
            [
                case.replace_pool(),
                (!options.relieve_overload).then_some(relieving),
                can_direct.then_some(filling),
                options.pause_balancing.then_some(shedding),
            ],
        ));
    }
    let afterwards =
        case.ending.completed.map_or(0.0, |at| case.facts.topics.loads.piled_up_since(at));
    if afterwards > overloaded / 2.0 {
        return Some(offering(
            finding(
                "load-piles-up",
                "Load piles up on one broker while others have room",
                &why_it_piled_up(case, afterwards),
            ),
            evening_out(case),
        ));
    }
    let brokers = f64::from(case.running().brokers);
    let needed = (brokers * peak / COMFORTABLE).ceil().max(brokers + 1.0).min(10_000.0);
    let adding = |count: f64| Fix::new(format!("Run {count} brokers")).set("pulsar.brokers", count);
    let few = (needed > brokers + 2.0)
        .then(|| adding((brokers * 1.25).ceil().max(brokers + 1.0)))
        .filter(|_| has_room);
    let finding =
        finding("survivors-over-capacity", "Brokers are given more than they can carry", "");
    // A count would take the place of groups of differing size.
    let can_add = |fix: Option<Fix>| fix.filter(|_| case.running().has_one_size());
    Some(offering(
        finding,
        [case.replace_pool().filter(|_| has_room), can_add(few), can_add(Some(adding(needed)))],
    ))
}

fn why_it_piled_up(case: &Case<'_>, afterwards: f64) -> String {
    let balancing = &case.last_spec().conf.balancing;
    let shedder = match case.evidence.shed_into_overload {
        _ if !balancing.sheds => "Shedding is off, so load stays where it lands.".to_owned(),
        0 => "The shedder was slow to even out what the stops had left.".to_owned(),
        times => format!(
            "The shedder itself took a broker over capacity {}, and may not move a bundle again for {:.0} min.",
            counted(times, "time"),
            balancing.grace.as_secs_f64() / 60.0,
        ),
    };
    format!(
        "Capacity was not short: {afterwards:.0} s of that came after the rollout, with room on other brokers. {shedder}"
    )
}

/// Cheapest first: those that need no spare broker.
fn evening_out(case: &Case<'_>) -> [Option<Fix>; 5] {
    let conf = &case.last_spec().conf;
    let is_modular = conf.manager == Manager::Modular;
    let retrying = match conf.balancing.sheds {
        false => {
            Some(Fix::new("Turn shedding on").set("pulsar.conf.loadBalancerSheddingEnabled", true))
        }
        true => (conf.balancing.grace > Span::from_secs(300)).then(|| {
            Fix::new("Let the shedder move a bundle again sooner")
                .set("pulsar.conf.loadBalancerSheddingGracePeriodMinutes", 5)
        }),
    };
    let finer = case.largest_bundle().and_then(|(bundle, _)| {
        let (bundle, world) = (&case.facts.bundles[bundle], case.world());
        let count = world.bundle_counts[bundle.namespace].filter(|_| bundle.topics() >= 2)?;
        let name = &world.namespaces[bundle.namespace];
        Some(
            Fix::new(format!("Split each bundle of {name} in two"))
                .set(format!("pulsar.namespaces[{name}].bundles"), count * 2),
        )
    });
    let averaging =
        case.avg_shedder().filter(|_| is_modular && conf.balancing.placement != Placement::Avg);
    match case.procedure() {
        // The first broker to be back is given everything, whatever the settings.
        Some(Procedure::Recreate) => [case.replace_pool(), averaging, retrying, None, None],
        _ => [case.on_delete(), averaging, retrying, finer, case.replace_pool()],
    }
}

/// How many brokers the reserved pool needs, if the run ends with its traffic above its capacity.
fn canaries_needed(case: &Case<'_>) -> Option<f64> {
    let (pool, pods) = (case.facts.dynamic.stored_isolation()?.pool, case.scene.pods);
    let reserved =
        case.loads.iter().filter(|&&(broker, _)| pods.pod(pods.process(broker).pod).set == pool);
    let total: f64 = reserved.clone().map(|&(_, load)| load).sum();
    // Placement is uneven, so one more than an even spread would need.
    (total > reserved.count() as f64).then(|| (total / COMFORTABLE).ceil() + 1.0)
}
