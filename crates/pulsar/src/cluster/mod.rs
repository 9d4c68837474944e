//! What is true of the cluster, whichever load manager runs it.

mod brokers;
mod drains;
mod dynamic;
mod loads;
mod meters;
mod processor;
mod registry;
mod topics;

pub(crate) use brokers::{Brokers, State};
pub(crate) use drains::{CutShort, Drains, Turn};
pub(crate) use dynamic::{Dynamic, Isolation, Switch};
pub(crate) use meters::{Meters, Stats};
pub(crate) use registry::Registry;
use rollcast_kube::{AddressId, Cluster, ProcessId};
use rollcast_ledger::GroupId;
pub(crate) use topics::Topics;

use crate::bundles::{BundleId, Bundles, SplitLimits};
use crate::message::Cx;
use crate::settings::Manager;
use crate::stack::Stack;
use crate::store::Store;

/// The components that clients, load managers and operators may read. Only the router changes
/// them, each through its own methods.
pub(crate) struct Facts {
    pub(crate) bundles: Bundles,
    pub(crate) brokers: Brokers,
    pub(crate) store: Store,
    pub(crate) registry: Registry,
    pub(crate) dynamic: Dynamic,
    pub(crate) topics: Topics,
    pub(crate) meters: Meters,
    pub(crate) stack: Stack,
}

impl Facts {
    /// Whether the broker runs, and can reach the metadata store.
    #[inline]
    pub(crate) fn is_connected(&self, process: ProcessId) -> bool {
        self.brokers.is_running(process) && self.store.is_reachable(process)
    }

    /// The brokers that serve, with their loads.
    pub(crate) fn serving_loads(&self, pods: &Cluster) -> impl Iterator<Item = (ProcessId, f64)> {
        let brokers = pods.live().filter_map(|(_, pod)| pod.process);
        brokers
            .filter(|&broker| self.brokers.is_serving(broker))
            .map(|broker| (broker, self.topics.loads.load(broker)))
    }

    /// The registered brokers of one kind that isolation lets a namespace's bundles go to, as
    /// `decider` knows the policy.
    pub(crate) fn allowed(
        &self,
        manager: Manager,
        namespace: GroupId,
        decider: ProcessId,
        cx: &Cx<'_>,
    ) -> Vec<ProcessId> {
        let mut allowed = Vec::new();
        self.list_allowed(manager, namespace, decider, cx, &mut allowed);
        allowed
    }

    /// The same, in place of what is in `list`.
    pub(crate) fn list_allowed(
        &self,
        manager: Manager,
        namespace: GroupId,
        decider: ProcessId,
        cx: &Cx<'_>,
        list: &mut Vec<ProcessId>,
    ) {
        self.registry.listed(manager).clone_into(list);
        let Some(policy) = self.dynamic.isolation(decider, cx.scene()) else { return };
        let is_primary =
            |&process: &ProcessId| cx.pods.pod(cx.pods.process(process).pod).set == policy.pool;
        if !policy.namespaces.contains(&namespace) {
            list.retain(|process| !is_primary(process));
        } else if list.iter().filter(|process| is_primary(process)).count()
            >= policy.min_limit as usize
        {
            list.retain(is_primary);
        }
    }

    /// Whether any registered broker of this kind may be given the namespace's bundles.
    #[inline]
    pub(crate) fn has_candidate(&self, manager: Manager, namespace: GroupId, cx: &Cx<'_>) -> bool {
        self.registry.listed(manager).first().is_some_and(|&anyone| {
            self.dynamic.stored_isolation().is_none()
                || !self.allowed(manager, namespace, anyone, cx).is_empty()
        })
    }

    /// Whether the bundle is over a limit at this factor on its traffic, and its host can split it.
    pub(crate) fn should_split(&self, bundle: BundleId, factor: f64, limits: &SplitLimits) -> bool {
        let is_able = |host| self.is_connected(host) && self.brokers.state(host) == State::Serving;
        self.topics.host(bundle).is_some_and(is_able)
            && !self.topics.is_loading(bundle)
            && self.stack.is_at_rest(bundle)
            && factor > self.bundles.splits_above(bundle, limits)
    }
}

/// The latest process behind an address, alive or not.
#[inline]
pub(crate) fn process_at(address: AddressId, pods: &Cluster) -> Option<ProcessId> {
    pods.pod(pods.pod_at(address)).process
}

/// Keeps the candidates that pass `test`, unless none would.
pub(crate) fn prefer(candidates: &mut Vec<ProcessId>, test: impl Fn(ProcessId) -> bool) {
    if candidates.iter().any(|&candidate| test(candidate)) {
        candidates.retain(|&candidate| test(candidate));
    }
}

/// `preferLaterVersions`: each revision stands for a later version.
pub(crate) fn prefer_latest(candidates: &mut Vec<ProcessId>, pods: &Cluster) {
    let latest = candidates.iter().map(|&process| pods.process(process).revision).max();
    candidates.retain(|&process| Some(pods.process(process).revision) == latest);
}
