use rollcast_engine::{Draw, Span};
use rollcast_kube::{Slot, Template};
use rollcast_rollout::config::OnSigterm;
use rollcast_rollout::{MOST_PODS, Notes, Problem};

use super::conf::Conf;
use super::config::{CapacityConfig, PulsarConfig, StoreKind};
use super::namespaces;
use super::release::{PolicyUnload, Release};
use super::timings::Timings;
use super::values::CountOr;
use crate::store::{Rules, Timeouts};
use crate::traffic::Capacity;

/// The validated settings of one kind of broker pod.
#[derive(Clone, Debug)]
pub struct Spec {
    pub(crate) conf: Conf,
    pub(crate) timing: Timings,
    pub(crate) on_sigterm: OnSigterm,
    pub(crate) start_guard: bool,
    pub(crate) load_noise: f64,
    pub(crate) brokers: u32,
    pub(crate) policy_unload: PolicyUnload,
    pub(crate) proxy_negative_ttl: Span,
    sizes: Sizes,
}

/// Each group of brokers, with the ordinal at which it ends.
#[derive(Clone, Debug)]
pub(super) struct Sizes(Vec<(u32, Capacity)>);

impl Sizes {
    pub(super) fn brokers(&self) -> u32 {
        self.0.last().map_or(0, |&(end, _)| end)
    }

    /// What the broker in `slot` can carry. Any beyond the last group are of its size.
    #[inline]
    pub(super) fn capacity(&self, slot: Slot) -> Capacity {
        let all_but_last = &self.0[..self.0.len() - 1];
        self.0[all_but_last.partition_point(|&(end, _)| end <= slot.0)].1
    }
}

impl Spec {
    pub(crate) fn new(
        config: &PulsarConfig,
        running: &PulsarConfig,
        template: &Template,
        notes: &mut Notes,
    ) -> Result<Self, Problem> {
        refuse_cluster_changes(config, running)?;
        let conf = read_conf(config, notes)?;
        check_session_timeout(&conf, config, notes)?;
        if running.release.is_some() && config.release.is_some() {
            Release::read(running.release.as_ref(), &mut Notes::default())?
                .warn_of_leap(conf.release, notes);
        }
        let default_bundles = read_conf(running, &mut Notes::default())?.default_bundles;
        let mean_topics = namespaces::mean_topics(&running.namespaces, default_bundles);
        let timing = Timings::read(config, running, conf.manager, mean_topics, template, notes)?;
        let image_ttl = Span::from_secs(if conf.release == Release::V2 { 10 } else { 1 });
        let sizes = read_sizes(config, notes)?;
        if template.pre_stop.shutdown_api.is_some_and(|call| !call.force) {
            notes.ignored.insert("kubernetes.preStop.shutdown_api.force".into());
        }

        Ok(Self {
            timing,
            conf,
            on_sigterm: config.app.on_sigterm,
            start_guard: config.start_guard && config.metadata_store == StoreKind::ZooKeeper,
            load_noise: notes.chance("pulsar.load_noise", config.load_noise, 0.05)?,
            brokers: sizes.brokers(),
            policy_unload: PolicyUnload::of(config.release.as_ref()),
            proxy_negative_ttl: template.dns.proxy_negative_ttl.unwrap_or(image_ttl),
            sizes,
        })
    }

    /// How a process's metadata session is timed.
    pub(crate) fn session(&self, draw: Draw) -> Timeouts {
        let expires_after =
            self.timing.session_expiry.as_ref().map(|given| given.sample(draw.fork(0)));
        Timeouts { requested: self.conf.session.timeout, expires_after }
    }

    #[inline]
    pub(crate) fn capacity(&self, slot: Slot) -> Capacity {
        self.sizes.capacity(slot)
    }

    /// Whether `pulsar.capacity` describes every broker.
    pub(crate) fn has_one_size(&self) -> bool {
        self.sizes.0.len() == 1
    }
}

pub(super) fn read_conf(config: &PulsarConfig, notes: &mut Notes) -> Result<Conf, Problem> {
    let release = Release::read(config.release.as_ref(), notes)?;
    Conf::read(&config.conf, release, config.load_manager, notes)
}

pub(super) fn read_store(config: &PulsarConfig) -> Result<Rules, Problem> {
    let tick = config.metadata.tick_millis.unwrap_or(2000);
    let tick = Problem::unless_in("pulsar.metadata.tickTime", tick, 10..=600_000)?;
    Ok(match config.metadata_store {
        StoreKind::ZooKeeper => Rules::ZooKeeper { tick: Span::from_millis(tick.into()) },
        StoreKind::Oxia => Rules::Oxia,
    })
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
            let granted = read_store(config)?.negotiate(timeout);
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

pub(super) fn read_sizes(config: &PulsarConfig, notes: &mut Notes) -> Result<Sizes, Problem> {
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
    Ok(Sizes(sizes))
}
