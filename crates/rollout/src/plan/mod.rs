//! From a scenario's settings to everything that its runs share.

mod actions;
mod build;
mod knobs;
mod names;
mod phases;
mod procedure;
mod specs;
mod template;
mod traffic;
mod verbs;

pub(crate) use actions::Planned;
pub use build::Plan;
pub(crate) use names::{Target, When};
pub use phases::{Phase, Roll};
pub(crate) use verbs::Effect;
