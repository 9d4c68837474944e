//! The parts of a scenario that are the same for every workload, as the user writes them.

mod action;
mod app;
mod overrides;
mod own;
mod procedures;
mod rollout;
mod run;

pub use action::{ActionConfig, Moment, StageMoment};
pub use app::OnSigterm;
pub use overrides::Overrides;
pub use own::OwnOptions;
pub use procedures::{AfterCanary, NodeDrain, OnDelete, Order};
pub use rollout::{PhaseConfig, RevisionChoice, RolloutConfig, StrategyName};
pub use run::{RunConfig, TrafficConfig};
