//! What a scenario can do to Pulsar beyond what Kubernetes does to any pods.

mod actions;
mod options;
mod strategies;

pub use actions::PulsarActions;
pub(crate) use actions::{Action, ZooKeeperRestart};
pub use options::{Canary, Destinations, Gates, Health, Precautions, ReplacePool};
pub use strategies::PulsarProcedures;
