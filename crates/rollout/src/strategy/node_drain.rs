use rollcast_engine::{Span, Time};
use rollcast_kube::{Phase, PodId, Update};
use rollcast_ledger::TierId;

use super::view::View;
use crate::commands::{Commands, Progress, Reason};
use crate::config::{NodeDrain, Order};
use crate::placement::Placement;
use crate::tiers::ByTier;

/// `kubectl drain` retries a refused eviction this often.
const RETRY: Span = Span::from_secs(5);

/// Evicts each node's pods together, whatever their tier, and moves on when they are gone. A new
/// node stands ready in the same zone for each one that is drained.
pub(crate) struct Drain {
    wait: Span,
    /// The pods of the nodes that are not yet empty; the node being drained is last.
    nodes: Vec<Vec<(TierId, PodId)>>,
    next_try: Time,
}

impl Drain {
    pub(crate) fn new(
        options: &NodeDrain,
        views: &ByTier<View<'_>>,
        placement: &Placement,
    ) -> Self {
        let mut nodes = vec![Vec::new(); placement.node_count()];
        for (tier, view) in views.iter() {
            let mut unplaced = Vec::new();
            for (id, pod) in view.pods.live() {
                match placement.node_of(tier, pod.slot) {
                    Some(node) => {
                        nodes[placement.node_count() - 1 - node.0 as usize].push((tier, id))
                    }
                    None => unplaced.push(id),
                }
            }
            let unplaced = view.first_in(Order::Random, unplaced, usize::MAX);
            let own_nodes = unplaced.chunks(options.pods_per_node as usize);
            nodes.extend(own_nodes.map(|pods| pods.iter().map(|&pod| (tier, pod)).collect()));
        }
        Self { wait: options.wait, nodes, next_try: Time::ZERO }
    }

    /// Looks and acts, as a strategy does. Also says which tier it waits for.
    pub(crate) fn step<C>(
        &mut self,
        views: &ByTier<View<'_>>,
        out: &mut ByTier<Commands<C>>,
    ) -> (TierId, Progress) {
        let now = views[TierId::MAIN].now;
        for (tier, view) in views.iter() {
            view.apply(Update::OnDelete, &mut out[tier]);
        }
        let pod = |&(tier, pod): &(TierId, PodId)| views[tier].pods.pod(pod);
        while let Some(node) = self.nodes.last_mut() {
            node.retain(|placed| pod(placed).phase != Phase::Gone);
            let Some(&(tier, first)) = node.first() else {
                self.nodes.pop();
                self.next_try = now + self.wait;
                continue;
            };
            let running = node.iter().filter(|placed| !pod(placed).terminating);
            let Some(&(tier, refused)) = running.clone().next() else {
                return (tier, Progress::Waiting(Reason::availability(first, views[tier].pods)));
            };
            if now >= self.next_try {
                running.for_each(|&(tier, pod)| out[tier].kube(rollcast_kube::Command::Evict(pod)));
                self.next_try = now + RETRY;
            }
            out[tier].wake_at(self.next_try);
            let reason = Reason::pod(refused, "to be let go by the disruption budget");
            return (tier, Progress::Waiting(reason));
        }
        let waiting = |(tier, view): (TierId, &View<'_>)| {
            Some((tier, Progress::Waiting(view.unavailable()?)))
        };
        views.iter().find_map(waiting).unwrap_or((TierId::MAIN, Progress::Done))
    }
}
