use std::collections::BTreeMap;

use rollcast_engine::Span;
use rollcast_kube::Nodes;
use schemars::JsonSchema;
use serde::Deserialize;

use super::action::ActionConfig;
use super::overrides::Overrides;
use super::rollout::RolloutConfig;
use crate::autoscaler::Autoscaler;

/// The top-level keys that shape a run.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunConfig {
    /// A stuck run ends here, and its open windows with it. Default: 48h.
    pub horizon: Option<Span>,
    /// A cluster still moving this long after the rollout has `settled` = 0. Default: 2h.
    pub settle_limit: Option<Span>,
    /// A unit's windows closer than this count as one outage. Default: 1s.
    pub outage_gap: Option<Span>,
    /// Scales all traffic, and lets it follow the time of day.
    pub traffic: TrafficConfig,
    /// The nodes that the pods of all tiers share. Default: no pod shares a node with another.
    pub nodes: Option<Nodes>,
    /// Scales the main tier on its lag. Default: none.
    pub autoscaler: Option<Autoscaler>,
    /// Overrides for one pod's slot, by the pod's name.
    pub pods: BTreeMap<String, Overrides>,
    /// How the new revision replaces the running one.
    pub rollout: RolloutConfig,
    /// What goes wrong. Time 0 is the rollout's start.
    pub faults: Vec<ActionConfig>,
}

/// A factor on every `msg_rate`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrafficConfig {
    /// A constant factor. Default: 1.
    pub scale: Option<f64>,
    /// Further factors at even intervals through the day, from midnight: 24 of them are hourly.
    /// Traffic follows the line between them in steps of ten minutes.
    pub daily: Vec<f64>,
    /// The hour of the day at which the rollout starts, from 0 to 24. Default: 0.
    pub start_hour: f64,
}
