//! A Kafka consumer group in Kubernetes pods, and the cluster that it reads from.
//!
//! The coordinator, each member, the partitions' log and the cluster are separate state machines.
//! [`Kafka`] carries their messages, and is the workload that a rollout drives.

pub mod assignors;
mod catalogue;
mod cluster;
pub mod config;
mod coordinator;
mod findings;
mod group;
mod knobs;
mod log;
mod member;
mod operations;
mod pace;
mod producer;
mod profile;
mod protocol;
mod release;
mod sets;
mod settings;
mod timings;
mod topics;

pub use catalogue::modelled_names;
pub use cluster::config::KafkaTiers;
pub use cluster::operator::Notice;
pub use cluster::{BROKERS, CONTROLLERS, NodeSpec};
pub use config::KafkaConfig;
pub use group::{Admin, Event, Kafka};
pub use operations::{KafkaActions, KafkaProcedures, STRIMZI};
pub use profile::Spec;
pub use release::Release;
pub use settings::Side;
pub use topics::{MOST_PARTITIONS, Topics};
