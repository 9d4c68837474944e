use rollcast_engine::Span;
use schemars::JsonSchema;
use serde::Deserialize;

use super::own::OwnOptions;

/// An operator's procedure on a StatefulSet. A system adds its own checks between the batches.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct OnDelete {
    /// Pods deleted together. Default: 1.
    pub batch: u32,
    /// Which pod is next. Default: `leader-last`.
    pub order: Order,
    /// A further wait once the gates have passed. Default: 0s.
    pub wait: Span,
    /// What the system has read of the other keys.
    #[serde(skip)]
    pub own: OwnOptions,
}

impl Default for OnDelete {
    fn default() -> Self {
        Self { batch: 1, order: Order::LeaderLast, wait: Span::ZERO, own: OwnOptions::default() }
    }
}

/// What becomes of a canary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AfterCanary {
    /// It stays. A further `canary` phase can expand it.
    Keep,
    /// Its revision replaces the old pods, by `replace-pool`.
    Promote,
    /// It goes, and its work returns to the old pods.
    Abandon,
}

/// `kubectl drain`, one node after another.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NodeDrain {
    /// With no `nodes`: how many pods of a tier stand on each node. Default: 1.
    pub pods_per_node: u32,
    /// The time from one node being empty to the next drain. Default: 0s.
    pub wait: Span,
}

impl Default for NodeDrain {
    fn default() -> Self {
        Self { pods_per_node: 1, wait: Span::ZERO }
    }
}

/// The order in which pods are replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// Highest ordinal first, but whoever leads is kept for last.
    LeaderLast,
    /// Whoever leads, as long as that is an old pod.
    LeaderFirst,
    /// As a rolling update goes.
    HighestFirst,
    /// From ordinal 0 up.
    LowestFirst,
    /// Any.
    Random,
}
