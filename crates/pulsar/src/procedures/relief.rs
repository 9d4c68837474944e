//! What an operator does by hand when a broker is over capacity and nothing sheds.

use std::cmp::Reverse;

use ordered_float::OrderedFloat;
use rollcast_kube::PodId;
use rollcast_rollout::View;

use super::Admin;
use crate::bundles::BundleId;

/// The load to bring a broker down to, so that its backlog drains, and to fill none beyond.
const COMFORTABLE: f64 = 0.9;

/// Moves for each overloaded broker's busiest bundles, each to the emptiest broker if it fits there.
pub(super) fn plan(view: &View<'_>, admin: &Admin<'_>) -> Vec<(BundleId, PodId)> {
    let mut moves = Vec::new();
    let healthy = view.pods.live().map(|(pod, _)| pod).filter(|&pod| admin.is_healthy(pod));
    let (overloaded, mut receivers): (Vec<_>, Vec<_>) =
        healthy.map(|pod| (pod, admin.load(pod))).partition(|&(_, load)| load > 1.0);

    for (source, mut load) in overloaded {
        let mut bundles = admin.bundles(source);
        bundles.sort_by_cached_key(|&bundle| Reverse(OrderedFloat(admin.load_of(bundle, source))));
        for bundle in bundles {
            let emptiest = receivers.iter_mut().min_by_key(|(_, load)| OrderedFloat(*load));
            let Some((receiver, carried)) = emptiest.filter(|_| load > COMFORTABLE) else { break };
            let added = admin.load_of(bundle, *receiver);
            if added > 0.0 && *carried + added <= COMFORTABLE {
                *carried += added;
                load -= admin.load_of(bundle, source);
                moves.push((bundle, *receiver));
            }
        }
    }
    moves
}
