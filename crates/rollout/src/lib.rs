//! One run of a rollout: a [`Workload`] in Kubernetes pods, phases of [`Strategy`]s, and faults.
//!
//! A [`Plan`] is a validated scenario. It is built once and run many times, on any thread.

mod autoscaler;
mod commands;
pub mod config;
mod context;
mod driver;
mod event;
mod finding;
pub mod findings;
mod knob;
mod model;
mod native;
mod notes;
mod outcome;
mod placement;
mod plan;
mod procedure;
mod setup;
mod sizes;
mod strategy;
mod surroundings;
mod tiers;
mod verb;
mod workload;

pub use autoscaler::{Autoscaler, Lag};
pub use commands::{AdminCommand, Commands, Progress, Reason};
pub use context::{Context, ContextOf, Scene, SceneOf};
pub use finding::{Finding, Fix};
pub use knob::{Dial, Knob, Overview, SettingPaths};
pub use model::{Action, Blocks, Model, OwnKeys, TierSpec, tier_kind, tier_kinds};
pub use native::{Fallback, NativeReader, NativeSettings, short_class_name};
pub use notes::{Assumed, Assumption, Layer, Notes, Problem, Status};
pub use outcome::{Ending, NoOp, Outcome, Run, Simulation, TierSummary};
pub use plan::{Phase, Plan, Roll};
pub use procedure::{
    NoProcedures, OwnProcedure, OwnStrategy, Procedure, ProcedureKeys, Sequel, StrategyKind,
};
pub use setup::{HasSetup, Setup};
pub use sizes::{Bandwidth, Bytes};
pub use strategy::{ByHand, PodStrategy, Strategy, View};
pub use surroundings::Surroundings;
pub use tiers::{ByTier, MOST_PODS, NoTiers, TierKind, Tiers};
pub use verb::{ActionKeys, Site, Verb};
pub use workload::Workload;
