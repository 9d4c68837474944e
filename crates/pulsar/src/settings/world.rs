use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use ordered_float::OrderedFloat;
use rollcast_engine::{Draws, Span, Table};
use rollcast_kube::Slot;
use rollcast_ledger::GroupId;
use rollcast_rollout::{Notes, Problem};

use super::config::NamespaceConfig;
use super::namespaces::{self, Listed};
use super::{Client, PulsarConfig, Spec, StoreKind};
use crate::bundles::{Bundle, BundleId, Range};
use crate::store::Rules;

/// What every run of a scenario starts from: the bundles, their clients and the metadata store.
#[derive(Debug)]
pub struct World {
    pub(crate) namespaces: Table<GroupId, Arc<str>>,
    pub(crate) bundles: Table<BundleId, Bundle>,
    pub(crate) client: Client,
    pub(crate) proxy: bool,
    pub(crate) store: Rules,
    pub(crate) cluster_topic_loads: f64,
    pub(crate) leader: Option<Slot>,
    /// A balanced placement, or the scenario's own.
    owners: Table<BundleId, Option<Slot>>,
    /// Runs of brokers that may swap their bundles, so that no run favours an ordinal.
    alike: Vec<std::ops::Range<u32>>,
}

impl World {
    pub(crate) fn new(config: &PulsarConfig, notes: &mut Notes) -> Result<Self, Problem> {
        let spec = Spec::new(config, config, notes)?;
        let usual = [NamespaceConfig { name: "public/default".into(), ..Default::default() }];
        let configs = if config.namespaces.is_empty() { &usual[..] } else { &config.namespaces };
        let listed = namespaces::read(configs, spec.conf.default_bundles, spec.brokers, notes)?;

        let mut alike: Vec<std::ops::Range<u32>> = Vec::new();
        if listed.iter().all(|(_, owner)| owner.is_none()) {
            for slot in 0..spec.brokers {
                match alike.last_mut() {
                    Some(run) if spec.capacity(Slot(run.start)) == spec.capacity(Slot(slot)) => {
                        run.end += 1
                    }
                    _ => alike.push(slot..slot + 1),
                }
            }
        }
        let leader = config
            .leader
            .as_ref()
            .map(|name| broker_named(name, spec.brokers, || "pulsar.leader".into()));
        let topic_loads = config.metadata.topic_loads_per_second.unwrap_or(3000.0);
        Ok(Self {
            namespaces: configs.iter().map(|namespace| namespace.name.as_str().into()).collect(),
            owners: balance(&listed, &spec),
            bundles: listed.into_iter().map(|(bundle, _)| bundle).collect(),
            client: Client::read(&config.client, spec.conf.release, notes)?,
            proxy: config.proxy,
            store: read_store(config)?,
            cluster_topic_loads: Problem::unless_in(
                "pulsar.metadata.topic_loads_per_second",
                topic_loads,
                0.001..=1e15,
            )?,
            leader: leader.transpose()?,
            alike,
        })
    }

    /// Each bundle's owner at the start of one run.
    pub(crate) fn first_owners(&self, draws: &Draws) -> Table<BundleId, Option<Slot>> {
        let luck = draws.stream("pulsar.first-owners");
        let mut seats: Vec<u32> = Vec::new();
        for run in &self.alike {
            seats.extend(run.clone());
            seats[run.start as usize..].sort_by_key(|&slot| luck.at(slot.into(), 0));
        }
        let seat = |slot: Slot| seats.get(slot.0 as usize).map_or(slot, |&seat| Slot(seat));
        self.owners.rows().iter().map(|owner| owner.map(seat)).collect()
    }

    pub(crate) fn namespace_named(&self, name: &str) -> Result<GroupId, Problem> {
        let found = self.namespaces.iter().find(|(_, known)| ***known == *name);
        found.map(|(group, _)| group).ok_or_else(|| {
            Problem::new("", format!("there is no namespace `{name}`"))
                .suggest(name, self.namespaces.rows().iter().map(|name| &**name))
        })
    }

    /// The namespace and range in `tenant/namespace/range`, if that is a bundle or halving one
    /// can lead to it.
    pub(crate) fn bundle_named(&self, name: &str) -> Result<(GroupId, Range), Problem> {
        let parsed = name
            .rsplit_once('/')
            .and_then(|(namespace, range)| Some((namespace, range.parse().ok()?)));
        let (namespace, range): (&str, Range) = parsed.ok_or_else(|| {
            Problem::new("", format!("`{name}` is not a bundle's name"))
                .hint("write it like shop/orders/0x00000000_0x40000000")
        })?;
        let group = self.namespace_named(namespace)?;
        let bundles = self.bundles.rows();
        let after = bundles.partition_point(|bundle| {
            (bundle.namespace, bundle.range.lower) <= (group, range.lower)
        });
        let around = bundles[..after].last().filter(|bundle| bundle.namespace == group);
        match around {
            Some(bundle) if bundle.range.can_split_into(range) => Ok((group, range)),
            _ => Err(Problem::new("", format!("`{namespace}` has no bundle {range}")).hint(
                match around {
                    Some(bundle) => format!("the nearest is {}", bundle.range),
                    None => "use a range that `bundles` lists".into(),
                },
            )),
        }
    }
}

pub(super) fn read_store(config: &PulsarConfig) -> Result<Rules, Problem> {
    let tick = config.metadata.tick_millis.unwrap_or(2000);
    let tick = Problem::unless_in("pulsar.metadata.tickTime", tick, 10..=600_000)?;
    Ok(match config.metadata_store {
        StoreKind::ZooKeeper => Rules::ZooKeeper { tick: Span::from_millis(tick.into()) },
        StoreKind::Oxia => Rules::Oxia,
    })
}

pub(super) fn broker_named(
    name: &str,
    brokers: u32,
    path: impl FnOnce() -> String,
) -> Result<Slot, Problem> {
    let ordinal = name.strip_prefix("broker-").and_then(|digits| digits.parse().ok());
    ordinal.filter(|&ordinal| ordinal < brokers).map(Slot).ok_or_else(|| {
        Problem::new(path(), format!("there is no broker `{name}`"))
            .hint(format!("the brokers are broker-0 to broker-{}", brokers - 1))
    })
}

/// Gives each bundle that has clients but no owner, busiest first, to the least loaded broker.
fn balance(bundles: &[Listed], spec: &Spec) -> Table<BundleId, Option<Slot>> {
    let mut carried = vec![(0.0, 0); spec.brokers as usize];
    let mut unplaced = Vec::new();
    let add = |(load, count): (f64, u32), bundle: &Bundle, slot| {
        (load + bundle.flow.load_on(&spec.capacity(slot)), count + 1)
    };
    for (index, (bundle, owner)) in bundles.iter().enumerate() {
        match owner {
            Some(slot) => carried[slot.0 as usize] = add(carried[slot.0 as usize], bundle, *slot),
            None if bundle.has_clients() => unplaced.push(index),
            None => {}
        }
    }
    unplaced.sort_by_key(|&index| Reverse(OrderedFloat(bundles[index].0.flow.rate())));
    let (busy, idle) =
        unplaced.split_at(unplaced.partition_point(|&index| bundles[index].0.flow.rate() > 0.0));

    let mut owners: Vec<Option<Slot>> = bundles.iter().map(|(_, owner)| *owner).collect();
    // Idle bundles add no load, so they even out the counts instead.
    for (indexes, load_matters) in [(busy, 1.0), (idle, 0.0)] {
        let rank = |(load, count): (f64, u32), slot: u32| {
            Reverse((OrderedFloat(load * load_matters), count, slot))
        };
        let mut lightest: BinaryHeap<_> =
            (0..).zip(&carried).map(|(slot, &has)| rank(has, slot)).collect();
        for &index in indexes {
            let Some(mut first) = lightest.peek_mut() else { break };
            let slot = first.0.2;
            carried[slot as usize] = add(carried[slot as usize], &bundles[index].0, Slot(slot));
            *first = rank(carried[slot as usize], slot);
            owners[index] = Some(Slot(slot));
        }
    }
    owners.into_iter().collect()
}
