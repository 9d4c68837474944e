//! Validates what the tiers start from, against the brokers' cluster.

use std::collections::BTreeSet;

use rollcast_engine::{Span, Timing};
use rollcast_kube::ProcessId;
use rollcast_ledger::GroupId;
use rollcast_rollout::Status::{Assumed, Measured};
use rollcast_rollout::{NativeReader, Notes, Problem};

use super::config::{BookiesConfig, ProxiesConfig, StackConfig, ZooKeeperConfig};
use super::world::{BookiesWorld, ByBundle, ProxiesWorld, StackWorld, ZooKeeperWorld};
use super::{MOST_MEMBERS, finish, typical};
use crate::bundles::Range;
use crate::settings::World;
use crate::settings::config::PulsarConfig;
use crate::stack::bookies::BookieId;
use crate::stack::ledgers::{self, MOST_LEDGERS};
use crate::stack::quorums::{ENSEMBLE_KEY, LedgerConf};
use crate::stack::zookeeper::{self, MemberId};
use crate::store;

impl World {
    pub(crate) fn with_stack(
        mut self,
        tiers: &StackConfig,
        brokers: &PulsarConfig,
        notes: &mut Notes,
    ) -> Result<Self, Problem> {
        self.stack = StackWorld::new(tiers, &self, brokers, notes)?;
        self.proxy |= self.stack.proxies.is_some();
        Ok(self)
    }
}

impl StackWorld {
    /// `world` is the rest of the cluster, and `brokers` what runs on its brokers at the start.
    fn new(
        config: &StackConfig,
        world: &World,
        brokers: &PulsarConfig,
        notes: &mut Notes,
    ) -> Result<Self, Problem> {
        let StackConfig { bookies, proxies, zookeeper } = config;
        let mut reader = NativeReader::new("pulsar.conf", &brokers.conf);
        let conf = &LedgerConf::read(&mut reader)?;
        if bookies.is_none() {
            let given = reader.asked().filter(|&key| brokers.conf.0.contains_key(key));
            notes.ignored.extend(given.map(|key| format!("pulsar.conf.{key}")));
        }
        Ok(Self {
            bookies: bookies
                .as_ref()
                .map(|own| read_bookies(own, world, conf, notes))
                .transpose()?,
            proxies: proxies.as_ref().map(|own| read_proxies(own, world)).transpose()?,
            zookeeper: zookeeper
                .as_ref()
                .map(|own| read_zookeeper(own, world, notes))
                .transpose()?,
        })
    }
}

fn read_bookies(
    config: &BookiesConfig,
    world: &World,
    conf: &LedgerConf,
    notes: &mut Notes,
) -> Result<BookiesWorld, Problem> {
    const PATH: &str = "tiers.bookies.ensembles";
    let count = config.count();
    let size = usize::from(conf.quorums.ensemble);
    let ensemble = |names: &Vec<String>| {
        if names.len() != size || names.iter().collect::<BTreeSet<_>>().len() != size {
            let message =
                format!("an ensemble has {size} different bookies, unlike {}", names.join(", "));
            return Err(
                Problem::new(PATH, message).hint(format!("`{ENSEMBLE_KEY}` sets the number"))
            );
        }
        names.iter().map(|name| ordinal(PATH, "bookie", name, count).map(BookieId)).collect()
    };
    let listed = config.ensembles.iter().map(|(name, topics)| {
        if topics.len() > MOST_LEDGERS {
            let message = format!("{name} has {} ensembles", topics.len());
            return Err(Problem::new(PATH, message).hint(format!("list at most {MOST_LEDGERS}")));
        }
        let ensembles = topics.iter().map(ensemble).collect::<Result<_, Problem>>()?;
        Ok((bundle_named(PATH, name, world)?, ensembles))
    });
    let mut read = |key: &str, given, default, status| {
        notes.timing(&format!("tiers.bookies.timing.{key}"), given, default, status)
    };
    let timing = &config.timing;
    Ok(BookiesWorld {
        count,
        rules: ledgers::Rules {
            separate_session: config.separate_session.unwrap_or(true),
            slow_write: read("slow_write", &timing.slow_write, typical(1_500, 6_000), Assumed),
            backoff: world.client.backoff,
        },
        ensemble_change: read(
            "ensemble_change",
            &timing.ensemble_change,
            typical(30, 200),
            Measured,
        ),
        ensembles: ByBundle(listed.collect::<Result<_, Problem>>()?),
    })
}

fn read_proxies(config: &ProxiesConfig, world: &World) -> Result<ProxiesWorld, Problem> {
    const PATH: &str = "tiers.proxies.connections";
    let count = config.count();
    let listed = config.connections.iter().map(|(name, cohorts)| {
        if 2 * cohorts.len() > world.client.cohorts.len() {
            let message = format!("{name} has fewer than {} cohorts of clients", cohorts.len());
            return Err(Problem::new(PATH, message).hint("raise `pulsar.client.cohorts`"));
        }
        let names = cohorts.iter().flat_map(|cohort| [&cohort.producer, &cohort.consumer]);
        // At the start a pod's ordinal is also the id of its process.
        let proxies = names.map(|name| ordinal(PATH, "proxy", name, count).map(ProcessId));
        Ok((bundle_named(PATH, name, world)?, proxies.collect::<Result<_, _>>()?))
    });
    Ok(ProxiesWorld { count, connections: ByBundle(listed.collect::<Result<_, _>>()?) })
}

fn read_zookeeper(
    config: &ZooKeeperConfig,
    world: &World,
    notes: &mut Notes,
) -> Result<ZooKeeperWorld, Problem> {
    let store::Rules::ZooKeeper { tick } = world.store else {
        return Err(Problem::new("tiers.zookeeper", "this cluster's metadata store is Oxia")
            .hint("leave the tier out, and use the fault `metadata_outage`"));
    };
    let count = Problem::unless_in("tiers.zookeeper.replicas", config.count(), 1..=MOST_MEMBERS)?;
    let mut reader = NativeReader::new("tiers.zookeeper.conf", &config.conf);
    let sync_limit = reader.span("syncLimit", tick, 5, 1)?;
    finish(reader, &config.conf, notes);
    let measured = Timing::uniform(Span::from_millis(900), Span::from_millis(1400));
    let election = notes.timing(
        "tiers.zookeeper.timing.election",
        &config.timing.election,
        measured,
        Measured,
    );
    let named = |name: &String| ordinal("tiers.zookeeper.leader", "zookeeper", name, count);
    Ok(ZooKeeperWorld {
        count,
        rules: zookeeper::Rules { election, sync_limit },
        leader: config.leader.as_ref().map(named).transpose()?.map(MemberId),
    })
}

fn ordinal(path: &str, prefix: &str, name: &str, count: u32) -> Result<u32, Problem> {
    let digits = name.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('-'));
    digits.and_then(|digits| digits.parse().ok()).filter(|&ordinal| ordinal < count).ok_or_else(
        || {
            Problem::new(path, format!("there is no `{name}` at the start"))
                .hint(format!("use {prefix}-0 to {prefix}-{}", count.saturating_sub(1)))
        },
    )
}

fn bundle_named(path: &str, name: &str, world: &World) -> Result<(GroupId, Range), Problem> {
    world.bundle_named(name).map_err(|problem| Problem { path: path.into(), ..problem })
}
