//! A model of Apache Pulsar's brokers, load managers and clients.
//!
//! Each component changes only its own state, reads the others, and answers with messages, which
//! the routers in `model` deliver. `cluster` is what is true; `modular` and `extensible` decide
//! from what they believe; `clients` see only answers; `procedures` see only the admin API and
//! late monitoring; `books` alone writes to the ledger. `workload` is what the driver calls.

mod books;
mod bundles;
mod clients;
mod closer;
mod cluster;
mod env;
mod evidence;
mod extensible;
mod findings;
mod holdings;
mod knobs;
mod managers;
mod message;
mod model;
mod modular;
pub mod operations;
mod procedures;
mod protocol;
mod settings;
pub mod shedding;
mod stack;
mod store;
mod traffic;
mod workload;

pub use message::Event;
pub use model::Pulsar;
pub use procedures::{Admin, Command};
pub use settings::{Conf, PulsarConfig, Release, Spec, World, modelled_keys, other_keys};
pub use stack::settings::{StackConfig, TierSpec};
pub use traffic::Usage;
