//! From the `pulsar` block to validated settings.

pub(crate) mod client;
mod conf;
pub(crate) mod config;
#[cfg(test)]
mod manual;
mod namespaces;
mod release;
mod spec;
mod start;
mod timings;
mod values;
mod world;

pub(crate) use client::{Backoff, CohortKind, Library, Side};
pub use conf::{Conf, modelled_keys, other_keys};
pub(crate) use conf::{Placement, SYSTEM_NAMESPACE, ShedderKind};
pub(crate) use config::Manager;
pub use config::PulsarConfig;
pub(crate) use release::PolicyUnload;
pub use release::Release;
pub use spec::Spec;
pub use world::World;
