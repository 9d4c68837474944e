use std::collections::BTreeMap;

use rollcast_document::squash;
use rollcast_engine::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::action::{ActionConfig, Moment};
use super::overrides::Overrides;
use super::procedures::{NodeDrain, OnDelete};

/// How the new revision replaces the running one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct RolloutConfig {
    /// Default: `rolling-update`.
    pub strategy: Option<StrategyName>,
    /// The tiers that it rolls, all at once. Default: the main tier, and any that `to` changes;
    /// or all, if the main tier has no pods.
    pub tiers: Option<Vec<String>>,
    /// Another strategy for some of those tiers, by the tier's name.
    pub strategies: BTreeMap<String, StrategyName>,
    /// What the new revision changes.
    pub to: Overrides,
    /// Which revision to roll out. Default: `new`, unless `to` only changes the number of pods
    /// or partitions, which restarts nothing.
    pub revision: Option<RevisionChoice>,
    /// Options of `on-delete`.
    pub on_delete: OnDelete,
    /// Options of `node-drain`.
    pub node_drain: NodeDrain,
    /// What `scripted` does.
    pub steps: Vec<ActionConfig>,
    /// Several bounces, one after another. Each builds on the one before, and takes the strategy
    /// and options above as its defaults.
    pub phases: Vec<PhaseConfig>,
    /// When to turn back, and aim the same strategy at the original revision.
    pub rollback_at: Option<Moment>,
}

/// One bounce of a rollout.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct PhaseConfig {
    /// Its strategy.
    pub strategy: Option<StrategyName>,
    /// The tiers that it rolls, all at once.
    pub tiers: Option<Vec<String>>,
    /// Another strategy for some of those tiers, by the tier's name.
    pub strategies: BTreeMap<String, StrategyName>,
    /// What its revision changes.
    pub to: Overrides,
    /// Which revision it rolls out. Default: `new`; `same` after a canary that is kept.
    pub revision: Option<RevisionChoice>,
    /// How long to wait before it begins. Default: 0s.
    pub after: Span,
    /// When the next phase takes over, whether this one has finished or not.
    pub until: Option<Moment>,
    /// Options of `on-delete`.
    pub on_delete: Option<OnDelete>,
    /// Options of `node-drain`.
    pub node_drain: Option<NodeDrain>,
}

/// A way to replace pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StrategyName {
    /// The controller's own update, which advances on readiness alone.
    #[default]
    RollingUpdate,
    /// An operator deletes a StatefulSet's pods, and checks gates in between.
    OnDelete,
    /// Stop all pods, then start all.
    Recreate,
    /// Evict the pods of every tier node by node, each under its tier's disruption budget.
    NodeDrain,
    /// Exactly the `steps`, with no controller and no scheduling delay.
    Scripted,
    /// No rollout: only the faults.
    None,
    /// Any other name, as it was written. The system may have such a strategy.
    #[serde(skip)]
    Own(String),
}

impl StrategyName {
    /// Those that every system has.
    pub(crate) const SHARED: [(&str, Self); 6] = [
        ("rolling-update", Self::RollingUpdate),
        ("on-delete", Self::OnDelete),
        ("recreate", Self::Recreate),
        ("node-drain", Self::NodeDrain),
        ("scripted", Self::Scripted),
        ("none", Self::None),
    ];
}

impl<'de> Deserialize<'de> for StrategyName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = String::deserialize(deserializer)?;
        let shared = Self::SHARED.into_iter().find(|(name, _)| squash(name) == squash(&given));
        Ok(shared.map_or(Self::Own(given), |(_, strategy)| strategy))
    }
}

/// The revision that a phase aims at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RevisionChoice {
    /// A new one, so every pod is replaced.
    New,
    /// That of the phase before.
    Same,
    /// The one that ran at the start.
    Original,
}
