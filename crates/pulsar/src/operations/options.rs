//! The options of the procedures that need Pulsar's admin API.

use rollcast_engine::Span;
use rollcast_rollout::config::{AfterCanary, Order};
use schemars::JsonSchema;
use serde::Deserialize;

/// Long enough for a dynamic setting to reach every broker, with its default timing.
const SETTINGS_WAIT: Span = Span::from_secs(10);

/// Pulsar's keys in `on_delete`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Precautions {
    /// Pulsar: whether to turn shedding and splitting off meanwhile. Default: true.
    pub pause_balancing: bool,
    /// Pulsar: how long to wait for that setting to reach the brokers. Default: 10s.
    pub settings_wait: Span,
    /// Pulsar: what must hold before the next pod is deleted.
    pub gates: Gates,
    /// Pulsar: where a broker's bundles go. Default: `placement`.
    pub destinations: Destinations,
    /// Pulsar: whether to unload bundles from a broker that is over capacity, and so holds the traffic gate,
    /// to the emptiest brokers. Default: true.
    pub relieve_overload: bool,
    /// Pulsar: the pace of unloads by explicit destination. Default: 5.
    pub unloads_per_second: f64,
}

impl Default for Precautions {
    fn default() -> Self {
        Self {
            pause_balancing: true,
            settings_wait: SETTINGS_WAIT,
            gates: Gates::default(),
            destinations: Destinations::Placement,
            relieve_overload: true,
            unloads_per_second: 5.0,
        }
    }
}

/// Replacing old brokers by those of a new pool, one for one.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReplacePool {
    /// Which old broker is next. Default: `leader-last`.
    pub order: Order,
    /// Whether to turn shedding and splitting off meanwhile. Default: true.
    pub pause_balancing: bool,
    /// How long to wait for that setting to reach the brokers. Default: 10s.
    pub settings_wait: Span,
    /// What must hold before a new broker is given bundles.
    pub gates: Gates,
    /// The pace at which bundles are moved. Default: 5.
    pub unloads_per_second: f64,
}

impl Default for ReplacePool {
    fn default() -> Self {
        Self {
            order: Order::LeaderLast,
            pause_balancing: true,
            settings_wait: SETTINGS_WAIT,
            gates: Gates::default(),
            unloads_per_second: 5.0,
        }
    }
}

/// New brokers that an isolation policy reserves for some namespaces.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Canary {
    /// How many new brokers. Default: 1.
    pub brokers: u32,
    /// The namespaces that move to them. Default: the first.
    pub namespaces: Vec<String>,
    /// The policy's `min_limit`: with fewer new brokers registered, old ones serve too. Default: 1.
    pub min_limit: u32,
    /// How long to wait for the policy to reach the brokers. Default: 10s.
    pub settings_wait: Span,
    /// What must hold before the namespaces move.
    pub gates: Gates,
    /// The pace at which their bundles are unloaded. Default: 5.
    pub unloads_per_second: f64,
    /// How long to watch the canary. Default: 10m.
    pub hold: Span,
    /// What follows. Default: `keep` if another phase follows, else `promote`.
    pub then: Option<AfterCanary>,
}

impl Default for Canary {
    fn default() -> Self {
        Self {
            brokers: 1,
            namespaces: Vec::new(),
            min_limit: 1,
            settings_wait: SETTINGS_WAIT,
            gates: Gates::default(),
            unloads_per_second: 5.0,
            hold: Span::from_secs(600),
            then: None,
        }
    }
}

/// The checks between the steps of a procedure. Drop one to see what it is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gates {
    /// The new pod is Ready, and has been for `minReadySeconds`. Default: true.
    pub ready: bool,
    /// It is in the list of active brokers. Default: true.
    pub listed: bool,
    /// It passes a health check. Default: `own-address`.
    pub healthy: Health,
    /// Its name resolves. Default: true.
    pub resolvable: bool,
    /// The leader has a load report from it. Default: true.
    pub load_view: bool,
    /// Traffic has recovered. Default: true.
    pub traffic: bool,
    /// The brokers that received bundles have reported them. Default: true.
    pub reports: bool,
}

impl Default for Gates {
    fn default() -> Self {
        Self {
            ready: true,
            listed: true,
            healthy: Health::OwnAddress,
            resolvable: true,
            load_view: true,
            traffic: true,
            reports: true,
        }
    }
}

/// Where a health check is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    /// To the new broker itself.
    OwnAddress,
    /// To the shared Service, where any broker may answer.
    Service,
    /// Nowhere.
    Skip,
}

/// Who chooses a bundle's next owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Destinations {
    /// The load manager, as the broker stops.
    Placement,
    /// The operator too: each restarted broker is filled to an even share, from the brokers that
    /// are next to stop or else from the fullest.
    Explicit,
}
