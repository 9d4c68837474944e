use std::sync::Arc;

use rollcast_kube::{Cluster, PodId, ProcessId};
use rollcast_ledger::GroupId;
use rollcast_rollout::{AdminCommand, Reason, Scene};

use crate::Pulsar;
use crate::bundles::{BundleId, Range};
use crate::cluster::{Facts, Isolation, State, Switch};
use crate::managers::Managers;
use crate::settings::Manager;

/// A queue shorter than this, in seconds, does not show on a dashboard.
const VISIBLE_BACKLOG: f64 = 0.5;

/// What an operator can learn from `pulsar-admin` and from monitoring.
pub struct Admin<'a> {
    pub(crate) facts: &'a Facts,
    pub(crate) managers: &'a Managers,
    pub(crate) scene: Scene<'a, Pulsar>,
}

impl Admin<'_> {
    pub(super) fn is_listed(&self, pod: PodId) -> bool {
        self.facts.registry.at(self.scene.pods.pod(pod).address).is_some()
    }

    pub(super) fn is_healthy(&self, pod: PodId) -> bool {
        self.broker(pod).is_some_and(|broker| {
            self.facts.brokers.state(broker) == State::Serving
                && self.facts.is_connected(broker, self.scene.now)
        })
    }

    pub(super) fn is_in_load_view(&self, pod: PodId) -> bool {
        self.broker(pod).is_some_and(|broker| {
            self.managers.reported(broker, self.facts, self.scene.pods).is_some()
        })
    }

    /// The share of its limiting resource that the pod's broker is asked for.
    pub(super) fn load(&self, pod: PodId) -> f64 {
        self.broker(pod).map_or(0.0, |broker| self.facts.topics.loads.load(broker))
    }

    /// The share of the pod's broker that the bundle's traffic takes, or would.
    pub(super) fn load_of(&self, bundle: BundleId, pod: PodId) -> f64 {
        let pod = self.scene.pods.pod(pod);
        let capacity = self.scene.plan.spec(pod.spec).capacity(pod.slot);
        self.facts.bundles[bundle].flow.load_on(&capacity) * self.facts.topics.loads.factor()
    }

    pub(super) fn serves_every_client(&self) -> bool {
        self.scene.ledger.units_down() == 0
    }

    pub(super) fn traffic_has_recovered(&self) -> Result<(), Reason> {
        if !self.serves_every_client() {
            return Err(Reason::new("every client to be served again"));
        }
        let is_behind = |&broker: &ProcessId| {
            let loads = &self.facts.topics.loads;
            loads.load(broker) > 1.0 || loads.backlog(broker, self.scene.now) > VISIBLE_BACKLOG
        };
        self.listed().find(is_behind).map_or(Ok(()), |broker| {
            Err(Reason::pod(self.scene.pods.process(broker).pod, "to catch up with its traffic"))
        })
    }

    /// A broker with more bundles than its report shows. Gains too small for it to publish pass.
    pub(super) fn behind_on_reports(&self) -> Option<PodId> {
        let is_behind = |&broker: &ProcessId| {
            let has = self.facts.topics.hosted(broker).len() as f64;
            let shows =
                self.managers.reported(broker, self.facts, self.scene.pods).unwrap_or(0) as f64;
            has - shows > self.scene.spec(broker).conf.reports.change * shows
        };
        self.listed().find(is_behind).map(|broker| self.scene.pods.process(broker).pod)
    }

    /// The bundles that the pod's broker owns, or nothing if it does not answer. Those that the
    /// other kind of load manager has taken over no longer count.
    pub(super) fn bundles(&self, pod: PodId) -> Vec<BundleId> {
        let Some(broker) = self.broker(pod).filter(|&broker| self.facts.brokers.is_serving(broker))
        else {
            return Vec::new();
        };
        let is_own =
            |&bundle: &BundleId| self.facts.topics.host(bundle).is_none_or(|host| host == broker);
        self.managers
            .owned(broker, self.facts, self.scene.pods)
            .iter()
            .copied()
            .filter(is_own)
            .collect()
    }

    pub(super) fn namespace_of(&self, bundle: BundleId) -> GroupId {
        self.facts.bundles[bundle].namespace
    }

    pub(super) fn is_paused(&self, switch: Switch) -> bool {
        self.facts.dynamic.is_paused(switch)
    }

    /// Whether any revision of the rollout has it on, and it is not paused.
    pub(super) fn is_on(&self, switch: Switch) -> bool {
        !self.is_paused(switch)
            && self.scene.plan.specs().rows().iter().any(|spec| switch.is_enabled(&spec.conf))
    }

    pub(super) fn isolation(&self) -> Option<&Isolation> {
        self.facts.dynamic.stored_isolation()
    }

    pub(super) fn isolate(&self, policy: Isolation) -> Request {
        let names = policy
            .namespaces
            .iter()
            .map(|&namespace| self.scene.plan.world().namespaces[namespace].clone());
        Request::Isolate { names: names.collect(), policy }
    }

    pub(super) fn unload(&self, bundle: BundleId, to: Option<PodId>) -> Command {
        let row = &self.facts.bundles[bundle];
        let namespace = self.scene.plan.world().namespaces[row.namespace].clone();
        Command(Request::Unload { bundle, namespace, range: row.range, to })
    }

    fn broker(&self, pod: PodId) -> Option<ProcessId> {
        self.scene.pods.pod(pod).process
    }

    fn listed(&self) -> impl Iterator<Item = ProcessId> {
        let registry = &self.facts.registry;
        registry
            .listed(Manager::Modular)
            .iter()
            .chain(registry.listed(Manager::Extensible))
            .copied()
    }
}

/// A `pulsar-admin` command.
pub struct Command(pub(crate) Request);

pub(crate) enum Request {
    Pause(Switch),
    Resume(Switch),
    Unload { bundle: BundleId, namespace: Arc<str>, range: Range, to: Option<PodId> },
    Isolate { policy: Isolation, names: Vec<Arc<str>> },
    EndIsolation,
}

impl AdminCommand for Command {
    fn words(&self, pods: &Cluster) -> Vec<String> {
        let line = |words: &[&str]| -> Vec<String> {
            ["pulsar-admin"].iter().chain(words).map(|&word| word.into()).collect()
        };
        let key = |switch| match switch {
            Switch::Shedding => "loadBalancerSheddingEnabled",
            Switch::Splitting => "loadBalancerAutoBundleSplitEnabled",
        };
        match &self.0 {
            Request::Pause(switch) => line(&[
                "brokers",
                "update-dynamic-config",
                "--config",
                key(*switch),
                "--value",
                "false",
            ]),
            Request::Resume(switch) => {
                line(&["brokers", "delete-dynamic-config", "--config", key(*switch)])
            }
            Request::Unload { namespace, range, to, .. } => {
                let mut words =
                    line(&["namespaces", "unload", namespace, "--bundle", &range.to_string()]);
                words.extend(to.iter().flat_map(|&pod| {
                    ["--destinationBroker".into(), format!("{}:8080", pods.pod_name(pod))]
                }));
                words
            }
            Request::Isolate { policy, names } => line(&[
                "ns-isolation-policy",
                "set",
                "CLUSTER",
                "canary",
                "--namespaces",
                &names.join(","),
                "--primary",
                &format!("{}-.*", pods.set_name(policy.pool)),
                "--secondary",
                ".*",
                "--auto-failover-policy-type",
                "min_available",
                "--auto-failover-policy-params",
                &format!("min_limit={},usage_threshold=100", policy.min_limit),
            ]),
            Request::EndIsolation => line(&["ns-isolation-policy", "delete", "CLUSTER", "canary"]),
        }
    }
}
