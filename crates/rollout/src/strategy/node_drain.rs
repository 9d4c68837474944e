use std::convert::Infallible;

use rollcast_engine::{Span, Time};
use rollcast_kube::{Command, Phase, PodId, Update};

use super::{Commands, PodStrategy, Progress, Reason, View};
use crate::config::{NodeDrain, Order};

/// `kubectl drain` retries a refused eviction this often.
const RETRY: Span = Span::from_secs(5);

/// Evicts each node's pods together, in the nodes' order, and moves on when they are gone.
pub(super) struct Drain {
    options: NodeDrain,
    /// The pods of the nodes that are not yet empty; the node being drained is last.
    nodes: Option<Vec<Vec<PodId>>>,
    next_try: Time,
}

impl Drain {
    pub(super) fn new(options: &NodeDrain) -> Self {
        Self { options: options.clone(), nodes: None, next_try: Time::ZERO }
    }
}

impl PodStrategy for Drain {
    fn step(&mut self, view: &View<'_>, out: &mut Commands<Infallible>) -> Progress {
        view.apply(Update::OnDelete, out);
        let nodes = self.nodes.get_or_insert_with(|| {
            let pods = view.pods.live().map(|(pod, _)| pod).collect();
            let pods = view.first_in(Order::Random, pods, usize::MAX);
            pods.chunks(self.options.pods_per_node as usize).map(<[_]>::to_vec).collect()
        });
        while let Some(node) = nodes.last_mut() {
            node.retain(|&pod| view.pods.pod(pod).phase != Phase::Gone);
            let Some(&first) = node.first() else {
                nodes.pop();
                self.next_try = view.now + self.options.wait;
                continue;
            };
            let running: Vec<PodId> =
                node.iter().copied().filter(|&pod| !view.pods.pod(pod).terminating).collect();
            let Some(&refused) = running.first() else {
                return Progress::Waiting(Reason::availability(first, view.pods));
            };
            if view.now >= self.next_try {
                running.iter().for_each(|&pod| out.kube(Command::Evict(pod)));
                self.next_try = view.now + RETRY;
            }
            out.wake_at(self.next_try);
            return Progress::Waiting(Reason::pod(
                refused,
                "to be let go by the disruption budget",
            ));
        }
        view.unavailable().map_or(Progress::Done, Progress::Waiting)
    }
}
