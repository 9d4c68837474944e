use rollcast_engine::{Draw, Span, Timing};
use rollcast_kube::Slot;
use rollcast_rollout::{MOST_PODS, Notes, Problem, Status};

use super::config::{CapacityConfig, TimingConfig};
use super::values::CountOr;
use super::{Conf, Manager, OnSigterm, PulsarConfig, Release, StoreKind};

/// The validated settings of one kind of broker pod.
#[derive(Clone, Debug)]
pub struct Spec {
    pub(crate) conf: Conf,
    pub(crate) timing: Timings,
    pub(crate) on_sigterm: OnSigterm,
    pub(crate) start_guard: bool,
    pub(crate) load_noise: f64,
    pub(crate) brokers: u32,
    /// Each group of brokers, with the ordinal at which it ends.
    sizes: Vec<(u32, Capacity)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Capacity {
    pub(crate) msg_rate: f64,
    pub(crate) bandwidth: f64,
    pub(crate) lookups: f64,
    pub(crate) topic_loads: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Timings {
    pub(crate) startup: Timing,
    pub(crate) warm_up: Timing,
    pub(crate) lookup: Timing,
    pub(crate) hop: Timing,
    pub(crate) topic_load: Timing,
    pub(crate) shutdown: Timing,
    pub(crate) election: Timing,
    pub(crate) channel: Timing,
    pub(crate) settings_propagation: Timing,
    bundle_unload: Timing,
    /// By how much of itself an unload grows with each topic.
    unload_growth: f64,
    close_connections: Timing,
    /// The connections are closed by this share of the shutdown.
    connections_closed_by: f64,
}

impl Timings {
    pub(crate) fn unload(&self, topics: u32, draw: Draw) -> Span {
        self.bundle_unload.sample(draw).scaled(1.0 + self.unload_growth * f64::from(topics))
    }

    pub(crate) fn typical_unload(&self, topics: f64) -> Span {
        self.bundle_unload.median().scaled(1.0 + self.unload_growth * topics)
    }

    pub(crate) fn close_connections(&self, shutdown: Span, draw: Draw) -> Span {
        self.close_connections.sample(draw).min(shutdown.scaled(self.connections_closed_by))
    }

    fn read(config: &TimingConfig, manager: Manager, notes: &mut Notes) -> Self {
        use Status::{Assumed, Published};
        let ms = Span::from_millis;
        let typical = |median, p99| Timing::log_normal(ms(median), ms(p99));
        // A guess that only the extensible manager feels is not worth listing for the other.
        let extensible_only = if manager == Manager::Extensible { Assumed } else { Published };
        let mut read = |key: &str, given, default, status| {
            notes.timing(&format!("pulsar.timing.{key}"), given, default, status)
        };
        Self {
            startup: read("startup", &config.startup, typical(25_000, 45_000), Assumed),
            shutdown: read("shutdown", &config.shutdown, typical(5_000, 15_000), Assumed),
            warm_up: read("warm_up", &config.warm_up, Timing::uniform(ms(500), ms(1000)), Assumed),
            lookup: read("lookup", &config.lookup, typical(10, 60), Assumed),
            hop: read("hop", &config.hop, typical(2, 20), Assumed),
            topic_load: read("topic_load", &config.topic_load, typical(50, 500), Published),
            election: read("election", &config.election, typical(50, 500), Assumed),
            channel: read("channel", &config.channel, typical(10, 50), extensible_only),
            settings_propagation: read(
                "settings_propagation",
                &config.settings_propagation,
                typical(1_000, 5_000),
                Assumed,
            ),
            bundle_unload: read("bundle_unload", &config.bundle_unload, typical(20, 80), Published),
            unload_growth: if config.bundle_unload.is_some() { 0.0 } else { 0.35 / 20.0 },
            close_connections: read(
                "close_connections",
                &config.close_connections,
                typical(500, 3_000),
                extensible_only,
            ),
            connections_closed_by: if config.close_connections.is_some() { 1.0 } else { 0.3 },
        }
    }
}

impl Spec {
    pub(crate) fn new(
        config: &PulsarConfig,
        running: &PulsarConfig,
        notes: &mut Notes,
    ) -> Result<Self, Problem> {
        refuse_cluster_changes(config, running)?;
        let release = Release::read(config.release.as_ref(), notes)?;
        let conf = Conf::read(&config.conf, release, config.load_manager, notes)?;
        check_session_timeout(&conf, config, notes)?;
        let timing = Timings::read(&config.timing, conf.manager, notes);
        let sizes = read_sizes(config, notes)?;
        let noise = notes.number("pulsar.load_noise", config.load_noise, 0.05);
        Ok(Self {
            timing,
            conf,
            on_sigterm: config.app.on_sigterm,
            start_guard: config.start_guard && config.metadata_store == StoreKind::ZooKeeper,
            load_noise: Problem::unless_in("pulsar.load_noise", noise, 0.0..=1.0)?,
            brokers: sizes.last().map_or(0, |&(end, _)| end),
            sizes,
        })
    }

    /// What the broker in `slot` can carry. Any beyond the last group are of its size.
    pub(crate) fn capacity(&self, slot: Slot) -> Capacity {
        let group = self.sizes.partition_point(|&(end, _)| end <= slot.0);
        self.sizes[group.min(self.sizes.len() - 1)].1
    }
}

fn refuse_cluster_changes(config: &PulsarConfig, running: &PulsarConfig) -> Result<(), Problem> {
    let changes = [
        ("namespaces", config.namespaces != running.namespaces),
        ("client", config.client != running.client),
        ("metadata_store", config.metadata_store != running.metadata_store),
        ("metadata", config.metadata != running.metadata),
        ("leader", config.leader != running.leader),
        ("proxy", config.proxy != running.proxy),
    ];
    match changes.into_iter().find(|&(_, changed)| changed) {
        Some((key, _)) => {
            let message =
                format!("`pulsar.{key}` belongs to the cluster, not to a pod or a revision");
            Err(Problem::new(format!("pulsar.{key}"), message)
                .hint("set it at the top level or in a variant"))
        }
        None => Ok(()),
    }
}

fn check_session_timeout(
    conf: &Conf,
    config: &PulsarConfig,
    notes: &mut Notes,
) -> Result<(), Problem> {
    let timeout = conf.session.timeout;
    let problem =
        |message| Problem::new(format!("pulsar.conf.{}", conf.session.timeout_key), message);
    match config.metadata_store {
        StoreKind::Oxia if !(Span::from_secs(2)..=Span::from_secs(300)).contains(&timeout) => {
            Err(problem(format!("Oxia refuses a session timeout of {timeout}"))
                .hint("use 2000 to 300000"))
        }
        StoreKind::Oxia => Ok(()),
        StoreKind::ZooKeeper => {
            let granted = super::world::read_store(config)?.negotiate(timeout);
            if granted != timeout {
                let message =
                    format!("ZooKeeper clamps a session timeout of {timeout} to {granted}");
                notes.warn(
                    problem(message).hint("it grants 2 to 20 times `pulsar.metadata.tickTime`"),
                );
            }
            Ok(())
        }
    }
}

fn read_sizes(config: &PulsarConfig, notes: &mut Notes) -> Result<Vec<(u32, Capacity)>, Problem> {
    let usual = CapacityConfig::default();
    let groups: Vec<(u64, &CapacityConfig)> = match &config.brokers {
        None => vec![(3, &usual)],
        Some(CountOr::Count(count)) => vec![(*count, &usual)],
        Some(CountOr::List(groups)) => {
            groups.iter().map(|group| (group.count.into(), &group.capacity)).collect()
        }
    };
    let total = groups.iter().map(|&(count, _)| count).fold(0, u64::saturating_add);
    Problem::unless_in("pulsar.brokers", total, 1..=MOST_PODS.into())?;

    let (mut sizes, mut end) = (Vec::new(), 0);
    for (index, (count, own)) in groups.into_iter().enumerate() {
        let mut read = |key: &str, get: fn(&CapacityConfig) -> Option<f64>, guess: Option<f64>| {
            let path = format!("pulsar.capacity.{key}");
            match (get(own), get(&config.capacity), guess) {
                (Some(own), ..) => Problem::unless_in(
                    format!("pulsar.brokers.{index}.capacity.{key}"),
                    own,
                    0.001..=1e15,
                ),
                (None, None, None) => Ok(f64::INFINITY),
                (None, given, guess) => {
                    let value = notes.number(&path, given, guess.unwrap_or_default());
                    Problem::unless_in(path, value, 0.001..=1e15)
                }
            }
        };
        end += count as u32;
        sizes.push((
            end,
            Capacity {
                msg_rate: read("msg_rate", |capacity| capacity.msg_rate, Some(100_000.0))?,
                bandwidth: read(
                    "bandwidth",
                    |capacity| capacity.bandwidth.map(|bytes| bytes.0),
                    None,
                )?,
                lookups: read(
                    "lookups_per_second",
                    |capacity| capacity.lookups_per_second,
                    Some(10_000.0),
                )?,
                topic_loads: read(
                    "topic_loads_per_second",
                    |capacity| capacity.topic_loads_per_second,
                    Some(1_000.0),
                )?,
            },
        ));
    }
    Ok(sizes)
}
