//! A strategy with its options: one that any pods can follow, or one that a system brings.

use serde::Deserialize;

use crate::config::{AfterCanary, NodeDrain, OnDelete, OwnOptions};
use crate::notes::Problem;

/// A strategy with its options.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is documented in `StrategyName`")]
pub enum Procedure {
    RollingUpdate,
    OnDelete(OnDelete),
    Recreate,
    NodeDrain(NodeDrain),
    Scripted,
    None,
    Own(OwnProcedure),
}

/// A strategy that a system brings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnStrategy {
    /// As a scenario writes it.
    pub name: &'static str,
    /// What it does, in a sentence.
    pub meaning: &'static str,
    /// How it goes about that.
    pub kind: StrategyKind,
}

/// What the planner and a study must know of an [`OwnStrategy`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StrategyKind {
    /// A new controller's pods, named like `app-v2-0`, replace the old ones.
    NewPool,
    /// A few such pods try the new revision, and the old ones stay.
    Canary,
    /// An operator's software owns the pods of its tiers, and names them.
    Operator,
}

/// An [`OwnStrategy`] with its options.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnProcedure {
    /// Which one.
    pub strategy: OwnStrategy,
    /// Its options.
    pub options: OwnOptions,
    /// What follows it, if it is a canary.
    pub sequel: Option<Box<Sequel>>,
}

/// How a canary ends.
#[derive(Clone, Debug, PartialEq)]
pub struct Sequel {
    /// `None` to keep it if another phase follows, and else to promote it.
    pub then: Option<AfterCanary>,
    /// What promotes or abandons it.
    pub procedure: Procedure,
    /// What takes it back in a rollback.
    pub rollback: Procedure,
}

/// The keys that a system adds to `rollout` and to each of its phases, as the user writes them.
/// It must pass over those that it does not know.
pub trait ProcedureKeys: Default {
    /// The strategies that the system brings.
    const STRATEGIES: &'static [OwnStrategy];

    /// One of those, with the options of the phase at `path`, or else those of the `rollout`.
    fn procedure(
        &self,
        strategy: OwnStrategy,
        _rollout: &Self,
        _path: &str,
    ) -> Result<Procedure, Problem> {
        Ok(Procedure::own(strategy, OwnOptions::default()))
    }

    /// What the system adds to `on_delete`, chosen likewise.
    fn on_delete(&self, _rollout: &Self, _path: &str) -> Result<OwnOptions, Problem> {
        Ok(OwnOptions::default())
    }
}

/// The [`ProcedureKeys`] of a system that brings no strategy.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct NoProcedures {}

impl ProcedureKeys for NoProcedures {
    const STRATEGIES: &'static [OwnStrategy] = &[];
}

impl Procedure {
    /// A system's strategy that is no canary.
    pub fn own(strategy: OwnStrategy, options: OwnOptions) -> Self {
        Self::Own(OwnProcedure { strategy, options, sequel: None })
    }

    /// Its name in a scenario.
    pub fn name(&self) -> &'static str {
        match self {
            Self::RollingUpdate => "rolling-update",
            Self::OnDelete(_) => "on-delete",
            Self::Recreate => "recreate",
            Self::NodeDrain(_) => "node-drain",
            Self::Scripted => "scripted",
            Self::None => "none",
            Self::Own(own) => own.strategy.name,
        }
    }

    /// Its kind, if a system brings it.
    pub fn kind(&self) -> Option<StrategyKind> {
        if let Self::Own(own) = self { Some(own.strategy.kind) } else { None }
    }

    /// Its system's options, if they are of this type.
    pub fn options<T: 'static>(&self) -> Option<&T> {
        match self {
            Self::Own(OwnProcedure { options, .. })
            | Self::OnDelete(OnDelete { own: options, .. }) => options.get(),
            _ => None,
        }
    }

    /// Whether it is an ordinary upgrade, which puts its revision on every pod.
    pub fn is_deploy(&self) -> bool {
        !matches!(self, Self::NodeDrain(_) | Self::Scripted | Self::None) && self.sequel().is_none()
    }

    pub(crate) fn sequel(&self) -> Option<&Sequel> {
        if let Self::Own(own) = self { own.sequel.as_deref() } else { None }
    }
}
