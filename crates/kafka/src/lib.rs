//! A Kafka consumer group: its coordinator, its members and the partitions that they read.

pub mod assignors;
