//! Kubernetes objects, and what they say about a workload's pods.

mod environment;
mod objects;
mod pod_status;
mod settings;
mod shell;
mod workload;

pub(crate) use environment::{Environment, Variable};
pub(crate) use objects::{Objects, name_of};
pub(crate) use settings::{PROBES, write_probe, write_update_strategy};
pub(crate) use workload::Workload;
