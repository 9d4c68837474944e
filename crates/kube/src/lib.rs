//! Kubernetes as a rollout meets it: the kubelet's pod life cycle and probes, the StatefulSet and
//! Deployment controllers, the ready-only Service and headless DNS.
//!
//! The [`Cluster`] knows nothing of what runs in its pods. It sends each process [`Signal`]s and
//! hears [`Report`]s.

mod catalog;
mod cluster;
mod config;
mod controller;
mod dns;
mod ids;
mod kubelet;
mod message;
mod nodes;
mod pod;

pub use catalog::{Catalog, Revision, RevisionId, SpecId, Template};
pub use cluster::Cluster;
pub use config::{
    Advertised, Amount, Budget, DnsConfig, Kind, KubernetesConfig, KubernetesTiming, Partition,
    PodManagement, PreStop, Probe, ShutdownApi, Via,
};
pub use controller::set::Set;
pub use dns::{Answer, Resolver};
pub use ids::{AddressId, NameId, PodId, ProcessId, SetId, Slot};
pub use message::{Command, Death, Fault, Input, Output, Report, Signal, Stage, Timer, Update};
pub use nodes::{NodeId, Nodes};
pub use pod::{Life, Phase, Pod, Process};
