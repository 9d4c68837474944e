use std::collections::BTreeMap;

use rollcast_engine::{Span, Table, Timing, define_id};

use crate::config::{
    Advertised, Amount, Budget, DnsConfig, Kind, KubernetesConfig, Partition, PodManagement,
    PreStop, Probe,
};
use crate::ids::Slot;

define_id!(
    /// One immutable pod spec: a revision, with the overrides of one slot or step.
    pub SpecId
);
define_id!(
    /// A revision of the workload. Revision 0 runs at the start.
    pub RevisionId
);

/// Every pod spec and revision that a run may need. It never changes during the run.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The workload's name, which starts each pod's.
    pub prefix: &'static str,
    /// Its place among the system's tiers, which keeps its random draws apart from theirs.
    pub tier: u8,
    /// The pod specs.
    pub templates: Table<SpecId, Template>,
    /// The revisions.
    pub revisions: Table<RevisionId, Revision>,
    /// The names that a script starts which are not of the form `prefix-ordinal`.
    pub extra_names: Vec<String>,
    /// Whether a script stands in for the controllers, the scheduler and the kubelet's restarts.
    pub scripted: bool,
}

/// What a revision runs in each slot.
#[derive(Clone, Debug)]
pub struct Revision {
    /// The spec of an ordinary pod.
    pub spec: SpecId,
    /// The slots with overrides of their own.
    pub by_slot: BTreeMap<Slot, SpecId>,
}

/// A [`KubernetesConfig`] with every default filled in.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each field is documented in `KubernetesConfig`")]
pub struct Template {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub container: Option<String>,
    pub helm_release: Option<String>,
    pub kind: Kind,
    pub grace: Span,
    pub min_ready: Span,
    pub max_surge: Option<Amount>,
    pub max_unavailable: Option<Amount>,
    pub partition: u32,
    pub has_rolling_update_block: bool,
    pub pod_management: PodManagement,
    pub publish_not_ready: bool,
    pub service_name: Option<String>,
    pub advertised: Advertised,
    pub readiness: Option<Probe>,
    pub liveness: Option<Probe>,
    pub startup: Option<Probe>,
    pub pre_stop: PreStop,
    pub budget: Budget,
    pub dns: DnsConfig,
    pub schedule: Timing,
    pub node_monitor_grace_period: Span,
    pub unreachable_toleration: Span,
    pub max_container_restart_period: Span,
}

impl Template {
    /// Fills in Kubernetes' own defaults.
    pub fn new(config: &KubernetesConfig, schedule: Timing) -> Self {
        let seconds = |given: Option<Span>, default| given.unwrap_or(Span::from_secs(default));
        let enabled = |probe: Option<Probe>| probe.filter(|probe| probe.enabled);
        Self {
            name: config.name.clone(),
            namespace: config.namespace.clone(),
            container: config.container.clone(),
            helm_release: config.helm_release.clone(),
            kind: config.kind,
            grace: Span::from_secs(config.grace_seconds.unwrap_or(30).into()),
            min_ready: Span::from_secs(config.min_ready_seconds.into()),
            max_surge: config.max_surge,
            max_unavailable: config.max_unavailable,
            partition: match config.partition {
                Partition::At(ordinal) => ordinal,
                Partition::None => 0,
            },
            // `maxUnavailable` can stand nowhere else.
            has_rolling_update_block: config.partition != Partition::None
                || config.max_unavailable.is_some(),
            pod_management: config.pod_management.unwrap_or(PodManagement::OrderedReady),
            publish_not_ready: config.publish_not_ready.unwrap_or(true),
            service_name: config.service_name.clone(),
            advertised: config.advertised_as.unwrap_or(match config.kind {
                Kind::StatefulSet => Advertised::PodName,
                Kind::Deployment => Advertised::PodIp,
            }),
            readiness: enabled(config.readiness_probe),
            liveness: enabled(config.liveness_probe),
            startup: enabled(config.startup_probe),
            pre_stop: config.pre_stop.unwrap_or_default(),
            budget: config.disruption_budget,
            dns: config.dns,
            schedule,
            node_monitor_grace_period: seconds(config.timing.node_monitor_grace_period, 50),
            unreachable_toleration: seconds(config.timing.unreachable_toleration, 300),
            max_container_restart_period: seconds(config.timing.max_container_restart_period, 300),
        }
    }
}

impl Catalog {
    /// The spec that `revision` runs in `slot`.
    pub fn spec(&self, revision: RevisionId, slot: Slot) -> SpecId {
        let revision = &self.revisions[revision];
        revision.by_slot.get(&slot).copied().unwrap_or(revision.spec)
    }

    /// The template of an ordinary pod of `revision`, which also holds the controller's settings.
    pub fn template(&self, revision: RevisionId) -> &Template {
        &self.templates[self.revisions[revision].spec]
    }

    /// The slot that `name` stands for, if it is `prefix-ordinal` or a script starts it.
    pub fn slot_named(&self, name: &str) -> Option<Slot> {
        let digits = name.strip_prefix(self.prefix).and_then(|rest| rest.strip_prefix('-'));
        let ordinal = digits.and_then(|digits| {
            digits.parse::<u32>().ok().filter(|ordinal| ordinal.to_string() == digits)
        });
        match ordinal {
            Some(ordinal) if ordinal < Slot::FIRST_EXTRA => Some(Slot(ordinal)),
            _ => {
                let index = self.extra_names.iter().position(|extra| extra == name)?;
                Some(Slot(Slot::FIRST_EXTRA + index as u32))
            }
        }
    }

    /// The name of the first pod in `slot`.
    pub fn slot_name(&self, slot: Slot) -> String {
        match slot.0.checked_sub(Slot::FIRST_EXTRA) {
            Some(index) => self.extra_names[index as usize].clone(),
            None => format!("{}-{}", self.prefix, slot.0),
        }
    }
}
