//! Kubernetes objects, and what they say about a workload's pods.

mod environment;
mod mounts;
mod objects;
mod pod_status;
mod settings;
mod shell;
mod workload;

pub(crate) use environment::{Environment, RANDOM, Variable};
pub(crate) use mounts::mounted_files;
pub(crate) use objects::{Objects, is_whole_workload, is_workload, name_of};
pub(crate) use settings::{PROBES, write_probe, write_update_strategy};
pub(crate) use workload::Workload;
