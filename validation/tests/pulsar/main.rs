//! The Pulsar model against recordings, and under random settings and faults.

mod extremes;
mod properties;
mod recordings;
