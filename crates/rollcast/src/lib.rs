//! Forecasts what a rollout of Pulsar or Kafka on Kubernetes will cost.
//!
//! Read a [`Scenario`], [`compare`](Scenario::compare) its variants, and look at the [`Forecast`]:
//!
//! ```
//! let scenario = rollcast::Scenario::from_yaml(
//!     "
//!     kafka: {replicas: 3, topics: [{name: orders, partitions: 6, msg_rate: 600}]}
//!     variants:
//!       patient: {kubernetes.minReadySeconds: 60}
//!     ",
//! )?;
//! let forecast = scenario.compare().runs(20).run()?;
//!
//! let longer = forecast.difference("patient", "rollout_seconds").unwrap();
//! assert!(longer.mean > 0.0 && longer.exceeds_noise());
//! println!("{forecast}");
//! # Ok::<(), rollcast::Error>(())
//! ```
//!
//! A [`Comparison`] can also diagnose, sweep, tune, plan and explain. [`Import`], [`Check`] and
//! [`Observation`] start from files. Every result is a [`Report`]. The command and its page are built
//! on these alone.
//!
//! To score a procedure of your own against the built-in ones, implement [`Strategy`].
//!
//! Runs are made on rayon's current thread pool, and give the same results on any number of
//! threads. This is the only one of the `rollcast-*` crates whose API is stable.

mod check;
mod comparison;
pub mod editor;
mod error;
mod examples;
mod file;
mod forecast;
mod grid;
mod import;
mod observe;
mod options;
mod plan;
mod report;
mod scenario;
mod secrets;
mod story;
mod strategy;

pub use check::{Check, Rules};
pub use comparison::Comparison;
pub use error::Error;
pub use examples::{example, example_names};
pub use file::File;
pub use forecast::Forecast;
pub use grid::Grid;
pub use import::Import;
pub use observe::{Observation, Observed};
pub use options::Options;
pub use plan::{Plan, Workers};
pub use report::{Format, Report, Review};
pub use rollcast_report::{Attachment, Depth, Figure};
pub use rollcast_scenario::{BASE, Imported};
pub use rollcast_study::{Difference, Progress as Watcher, Summary};
pub use scenario::Scenario;
pub use story::{Run, Story};
pub use strategy::{Cluster, Pod, Progress, Strategy};
