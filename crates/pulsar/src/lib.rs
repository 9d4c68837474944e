//! A model of Apache Pulsar's brokers, load managers and clients.
#![allow(dead_code, unused_imports)]

mod bundles;
mod holdings;
mod settings;
pub mod shedding;
mod store;
mod traffic;

pub use settings::{Conf, KeyStatus, PulsarConfig, Release, Spec, World, classify};
pub use settings::{modelled_keys, other_keys};
pub use traffic::Usage;
