//! Pulsar's own faults and steps.

use rollcast_engine::Span;
use rollcast_kube::{ShutdownApi, Via};
use rollcast_rollout::{ActionKeys, Problem, Site, Verb};
use schemars::JsonSchema;
use serde::Deserialize;

/// Pulsar's keys in a fault or step.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct PulsarActions {
    /// Pulsar: call the target's shutdown API.
    shutdown_api: Option<String>,
    /// Pulsar: unload this bundle, as `tenant/namespace/range`, perhaps `to` a broker.
    unload: Option<String>,
    /// Pulsar: the target's next unload hangs until its timeout.
    stick_unload: Option<String>,
    /// Pulsar: the metadata store has no quorum for this long.
    metadata_outage: Option<Span>,
    /// Pulsar: the target cannot reach the metadata store `for` a time.
    cut_off_metadata: Option<String>,
    /// Pulsar: ZooKeeper's members restart in turn.
    restart_zookeeper: Option<ZooKeeperRestart>,
    /// With `unload`: the destination.
    to: Option<String>,
    /// With `shutdown_api`: `maxConcurrentUnloadPerSec`. Default: 0, no cap.
    unloads_per_second: Option<f64>,
    /// With `shutdown_api`: `forcedTerminateTopic`. It changes nothing in a forecast.
    force: Option<bool>,
    /// With `shutdown_api`: where the call is sent. Default: `pod`.
    via: Option<Via>,
}

/// A rolling restart of a ZooKeeper ensemble.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ZooKeeperRestart {
    /// The ensemble's size. Default: 3.
    pub members: u32,
    /// Members that are down together. Default: 1.
    pub batch: u32,
    /// How long a member is down. Default: 45s.
    pub down: Span,
    /// The time from its return to the next stop. Default: 15s.
    pub wait: Span,
    /// Whether the brokers' Service also routes to members that are down. Default: false.
    pub routes_to_unready: bool,
}

impl Default for ZooKeeperRestart {
    fn default() -> Self {
        let (down, wait) = (Span::from_secs(45), Span::from_secs(15));
        Self { members: 3, batch: 1, down, wait, routes_to_unready: false }
    }
}

/// A fault or step that only Pulsar can carry out.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    ShutdownApi(ShutdownApi),
    Unload { bundle: String, to: Option<String> },
    StickUnload,
    MetadataOutage { lasting: Span },
    CutOffMetadata { lasting: Span },
    RestartZooKeeper(ZooKeeperRestart),
}

impl ActionKeys for PulsarActions {
    type Action = Action;

    fn verbs(&self, site: Site<'_>) -> Vec<Verb<Action>> {
        let call = || {
            let (path, pace) =
                (format!("{}.unloads_per_second", site.path), self.unloads_per_second);
            Ok(Action::ShutdownApi(ShutdownApi {
                unloads_per_second: Problem::unless_in(path, pace.unwrap_or(0.0), 0.0..=1e6)?,
                via: self.via.unwrap_or_default(),
                ..ShutdownApi::default()
            }))
        };
        let unload = |bundle| Ok(Action::Unload { bundle, to: self.to.clone() });
        let restart = Action::RestartZooKeeper(self.restart_zookeeper.unwrap_or_default());
        vec![
            Verb::aimed(
                "shutdown_api",
                &self.shutdown_api,
                &["unloads_per_second", "force", "via"],
                call,
            ),
            Verb::plain("unload", self.unload.clone(), &["to"], unload).naming("to", &self.to),
            Verb::aimed("stick_unload", &self.stick_unload, &[], || Ok(Action::StickUnload)),
            Verb::plain("metadata_outage", self.metadata_outage, &[], |lasting| {
                Ok(Action::MetadataOutage { lasting })
            }),
            Verb::aimed("cut_off_metadata", &self.cut_off_metadata, &["for"], || {
                Ok(Action::CutOffMetadata { lasting: site.lasting("cut_off_metadata")? })
            }),
            Verb::plain("restart_zookeeper", self.restart_zookeeper.map(|_| ""), &[], |_| {
                Ok(restart)
            }),
        ]
    }

    fn options(&self) -> Vec<(&'static str, bool)> {
        vec![
            ("to", self.to.is_some()),
            ("unloads_per_second", self.unloads_per_second.is_some()),
            ("force", self.force.is_some()),
            ("via", self.via.is_some()),
        ]
    }
}
