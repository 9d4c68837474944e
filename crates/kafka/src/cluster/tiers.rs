//! The brokers and the controllers as tiers of pods.

use std::sync::Arc;

use rollcast_engine::{Draw, Span, Timing};
use rollcast_kube::{Kind, KubernetesConfig, PodManagement, Probe, Template};
use rollcast_ledger::TierId;
use rollcast_rollout::{Notes, Problem, Status, TierKind, Tiers};

use super::config::{
    BrokerReadyWhen, BrokersConfig, ControllersConfig, KafkaTiers, ReachableWhen, Storage,
};
use super::node::Lifetime;
use super::settings::Settings;
use crate::config::KafkaConfig;

/// The tier of the brokers.
pub const BROKERS: TierId = TierId(1);
/// The tier of the controllers that are no brokers.
pub const CONTROLLERS: TierId = TierId(2);

const MEBIBYTE: f64 = 1_048_576.0;

/// The settings of one pod spec of a broker or a controller.
pub struct NodeSpec {
    /// Those of the whole cluster, once every broker has this spec's revision.
    pub(crate) settings: Arc<Settings>,
    startup: Timing,
    log_load: Timing,
    shutdown: Timing,
    /// From Ready until clients get through, unless they do not wait for that.
    pub(crate) route: Option<Timing>,
    pub(crate) copy_rate: f64,
    recovery_rate: f64,
    pub(crate) ready_when: BrokerReadyWhen,
    pub(crate) storage: Storage,
}

impl NodeSpec {
    pub(crate) fn lifetime(&self, draw: Draw) -> Lifetime {
        Lifetime {
            startup: self.startup.sample(draw.fork(0)),
            log_load: self.log_load.sample(draw.fork(1)),
            shutdown: self.shutdown.sample(draw.fork(2)),
            copy_rate: self.copy_rate,
            recovery_rate: self.recovery_rate,
            needs_route: self.route.is_some(),
        }
    }

    /// A time that a stop rarely exceeds. The other brokers confirm it within two heartbeats.
    pub(crate) fn longest_stop(&self) -> Span {
        self.settings.server.heartbeat_interval * 3 + self.shutdown.high()
    }

    fn broker(
        config: &BrokersConfig,
        settings: Arc<Settings>,
        notes: &mut Notes,
    ) -> Result<Self, Problem> {
        let secs = Span::from_secs;
        let mut rate = |key: &str, given: Option<f64>, guess| {
            let path = format!("tiers.brokers.{key}");
            let rate = notes.number(&path, given, guess);
            Problem::unless_in(path, rate, 1.0..=1e20)
        };
        let guess = (2.0 * settings.inflow).max(50.0 * MEBIBYTE).round();
        let copy_rate = rate("copy_rate", config.copy_rate.map(|rate| rate.0), guess)?;
        let recovery_rate =
            rate("recovery_rate", config.recovery_rate.map(|rate| rate.0), 100.0 * MEBIBYTE)?;
        let is_hidden = config.kubernetes.publish_not_ready == Some(false);
        let waits_for_ready =
            config.reachable_when.map_or(is_hidden, |when| when == ReachableWhen::Ready);
        let mut timing = |key, given, default, status| {
            notes.timing(&format!("tiers.brokers.timing.{key}"), given, default, status)
        };
        let given = &config.timing;
        Ok(Self {
            settings,
            startup: timing(
                "startup",
                &given.startup,
                Timing::log_normal(secs(15), secs(40)),
                Status::Assumed,
            ),
            log_load: timing(
                "log_load",
                &given.log_load,
                Timing::log_normal(secs(1), secs(3)),
                Status::Measured,
            ),
            shutdown: timing("shutdown", &given.shutdown, Timing::fixed(secs(2)), Status::Assumed),
            route: waits_for_ready
                .then(|| timing("route", &given.route, Timing::fixed(secs(2)), Status::Assumed)),
            copy_rate,
            recovery_rate,
            ready_when: config.ready_when,
            storage: config.storage,
        })
    }

    fn controller(config: &ControllersConfig, settings: Arc<Settings>, notes: &mut Notes) -> Self {
        let startup = Timing::log_normal(Span::from_secs(10), Span::from_secs(25));
        let shutdown = Timing::fixed(Span::from_millis(500));
        Self {
            settings,
            startup: notes.timing(
                "tiers.controllers.timing.startup",
                &config.timing.startup,
                startup,
                Status::Assumed,
            ),
            log_load: Timing::fixed(Span::ZERO),
            shutdown: notes.timing(
                "tiers.controllers.timing.shutdown",
                &config.timing.shutdown,
                shutdown,
                Status::Measured,
            ),
            route: None,
            copy_rate: 0.0,
            recovery_rate: 0.0,
            ready_when: BrokerReadyWhen::Started,
            storage: Storage::Persistent,
        }
    }
}

impl Tiers<KafkaConfig> for KafkaTiers {
    type Spec = NodeSpec;

    const KINDS: &'static [TierKind] = &[
        TierKind { name: "brokers", pod_prefix: "broker" },
        TierKind { name: "controllers", pod_prefix: "controller" },
    ];

    fn pods(&self, tier: TierId, scripted: bool) -> Option<(u32, KubernetesConfig)> {
        let (replicas, mut kubernetes) = match tier {
            BROKERS => {
                self.brokers.as_ref().map(|tier| (tier.replicas, tier.kubernetes.clone()))?
            }
            _ => self.controllers.as_ref().map(|tier| (tier.replicas, tier.kubernetes.clone()))?,
        };
        kubernetes.pod_management.get_or_insert(PodManagement::Parallel);
        if !scripted {
            kubernetes.readiness_probe.get_or_insert(Probe {
                initial_delay_seconds: 5,
                failure_threshold: 6,
                ..Probe::default()
            });
        }
        Some((replicas.unwrap_or(3), kubernetes))
    }

    fn spec(
        &self,
        tier: TierId,
        running: &Self,
        main: &KafkaConfig,
        template: &Template,
        notes: &mut Notes,
    ) -> Result<NodeSpec, Problem> {
        let path = format!("tiers.{}", Self::KINDS[usize::from(tier.0) - 1].name);
        if template.kind == Kind::Deployment {
            let problem = Problem::new(
                format!("{path}.kubernetes.kind"),
                "a Kafka node needs a lasting name, which a Deployment does not give",
            );
            return Err(problem.hint("use `StatefulSet`, also for Strimzi's pods"));
        }
        if template.pre_stop.shutdown_api.is_some() {
            let problem = Problem::new(
                format!("{path}.kubernetes.preStop.shutdown_api"),
                "Kafka has no shutdown API",
            );
            return Err(problem.hint("use `sleep`"));
        }
        if let Some(((key, _), _)) =
            self.layout().into_iter().zip(running.layout()).find(|(one, other)| one != other)
        {
            let problem = Problem::new(
                format!("tiers.{key}"),
                "a rollout cannot change this, as reassignments are not modelled",
            );
            return Err(problem.hint("set it at the top level or in a variant"));
        }
        let settings = Arc::new(Settings::new(self, main, notes)?);
        match (tier, &self.brokers, &self.controllers) {
            (BROKERS, Some(config), _) => NodeSpec::broker(config, settings, notes),
            (_, _, Some(config)) => Ok(NodeSpec::controller(config, settings, notes)),
            _ => unreachable!("the tier is present"),
        }
    }

    fn same_pods(
        tier: TierId,
        (one, one_main): (&Self, &KafkaConfig),
        (other, other_main): (&Self, &KafkaConfig),
    ) -> bool {
        let process = |tiers: &Self| {
            tiers
                .brokers
                .clone()
                .map(|tier| BrokersConfig { kubernetes: KubernetesConfig::default(), ..tier })
        };
        let timing = |tiers: &Self| tiers.controllers.as_ref().map(|tier| tier.timing.clone());
        match tier {
            BROKERS => process(one) == process(other) && one_main.broker == other_main.broker,
            _ => timing(one) == timing(other),
        }
    }
}

impl KafkaTiers {
    /// What decides where the replicas and the voters are.
    fn layout(&self) -> [(&'static str, Option<u32>); 4] {
        let brokers = self.brokers.as_ref();
        [
            ("brokers.replicas", brokers.map(|tier| tier.replicas.unwrap_or(3))),
            ("brokers.controllers", brokers.map(|tier| tier.controllers)),
            ("brokers.racks", brokers.map(|tier| tier.racks.unwrap_or(1))),
            (
                "controllers.replicas",
                self.controllers.as_ref().map(|tier| tier.replicas.unwrap_or(3)),
            ),
        ]
    }
}
