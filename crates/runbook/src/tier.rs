//! A tier under the names that the user knows it by.

use rollcast_kube::{Kind, RevisionId, Template};
use rollcast_rollout::TierKind;
use rollcast_scenario::System;

/// What a tier's pods run, which decides its gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    PulsarBrokers,
    Bookies,
    Proxies,
    ZooKeeper,
    Consumers,
    KafkaBrokers,
    Controllers,
    /// Kafka's brokers or controllers, under Strimzi's operator.
    Strimzi,
}

/// A tier, as the steps so far have left it.
#[derive(Clone)]
pub(crate) struct Tier {
    pub(crate) role: Role,
    pub(crate) kind: TierKind,
    pub(crate) template: Template,
    /// The workload's name on the cluster.
    pub(crate) name: String,
    pub(crate) replicas: u32,
    /// Before the first step.
    pub(crate) first_replicas: u32,
    pub(crate) is_resized: bool,
    pub(crate) partition: u32,
    /// The revisions so far, in order. The script numbers its files and saved copies likewise.
    pub(crate) revisions: Vec<RevisionId>,
    /// The number of the revision that each pool runs. The first is the user's own workload.
    pub(crate) pools: Vec<usize>,
    /// The pool that carries the traffic.
    pub(crate) pool: usize,
    /// A canary's pool and its size.
    pub(crate) canary: Option<(usize, u32)>,
}

impl Tier {
    pub(crate) fn new(system: System, kind: TierKind, template: Template, replicas: u32) -> Self {
        let role = match (system, kind.pod_prefix) {
            (_, "bookie") => Role::Bookies,
            (_, "proxy") => Role::Proxies,
            (_, "zookeeper") => Role::ZooKeeper,
            (_, "controller") => Role::Controllers,
            (System::Kafka, "broker") => Role::KafkaBrokers,
            (System::Kafka, _) => Role::Consumers,
            (System::Pulsar, _) => Role::PulsarBrokers,
        };
        Self {
            role,
            name: template.name.clone().unwrap_or_else(|| kind.pod_prefix.into()),
            kind,
            replicas,
            first_replicas: replicas,
            is_resized: false,
            partition: 0,
            revisions: vec![RevisionId(0)],
            pools: vec![0],
            pool: 0,
            canary: None,
            template,
        }
    }

    /// The script's variable that holds `KIND/NAME`.
    pub(crate) fn variable(&self) -> String {
        if self.role == Role::Strimzi { "KAFKA".into() } else { self.kind.name.to_uppercase() }
    }

    /// What that variable holds, unless the operator sets it.
    pub(crate) fn resource(&self) -> String {
        let kind = match self.template.kind {
            _ if self.role == Role::Strimzi => "kafka",
            Kind::StatefulSet => "statefulset",
            Kind::Deployment => "deployment",
        };
        format!("{kind}/{}", self.name)
    }

    pub(crate) fn is_stateful(&self) -> bool {
        self.template.kind == Kind::StatefulSet
    }

    /// The workload that carries the traffic, as a word of the script.
    pub(crate) fn set(&self) -> String {
        self.pool_set(self.pool)
    }

    pub(crate) fn pool_set(&self, pool: usize) -> String {
        format!("\"${}{}\"", self.variable(), suffix(pool))
    }

    /// The word that makes `ship` read revision `number`: from its file, or as `pool` saved it.
    pub(crate) fn source(&self, pool: usize, number: usize, is_new: bool) -> String {
        if is_new {
            return number.to_string();
        }
        format!("\"${{{}#*/}}{}.{number}\"", self.variable(), suffix(pool))
    }

    /// The number of `revision`, and whether no step has shipped it before.
    pub(crate) fn number(&mut self, revision: RevisionId) -> (usize, bool) {
        let known = self.revisions.iter().position(|&known| known == revision);
        self.revisions.extend(known.is_none().then_some(revision));
        (known.unwrap_or(self.revisions.len() - 1), known.is_none())
    }

    /// How many pods it should have: as many as the script found, unless a step has changed that.
    pub(crate) fn size(&self) -> String {
        match self.is_resized {
            true => self.replicas.to_string(),
            false => format!("\"$(size_found {})\"", self.pool_set(0)),
        }
    }
}

fn suffix(pool: usize) -> String {
    if pool == 0 { String::new() } else { format!("-v{}", pool + 1) }
}
