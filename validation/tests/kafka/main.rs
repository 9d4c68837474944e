//! The Kafka model against recordings, known behaviours and its own invariants.

mod assignors;
