//! The bundles of a run, which splits add to.

use std::fmt;
use std::str::FromStr;

use rollcast_engine::{Draws, Table, Time, define_id, stable_hash};
use rollcast_ledger::{GroupId, Ledger, Metric, OwnerId, UnitId};

use crate::settings::{Conf, World};
use crate::traffic::Flow;

define_id!(
    /// A bundle. A split retires one and adds two.
    pub(crate) BundleId
);

/// The topic hashes from `lower` up to `upper`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Range {
    pub(crate) lower: u32,
    pub(crate) upper: u32,
}

impl Range {
    pub(crate) fn nth_of(index: u64, count: u64) -> Self {
        let width = (1 << 32) / count;
        let upper = if index + 1 == count { u32::MAX } else { ((index + 1) * width) as u32 };
        Self { lower: (index * width) as u32, upper }
    }

    fn halves(self) -> [Self; 2] {
        let middle = self.lower + (self.upper - self.lower) / 2;
        [Self { upper: middle, ..self }, Self { lower: middle, ..self }]
    }

    /// Whether `other` is this range, or comes of halving it.
    pub(crate) fn can_split_into(self, other: Self) -> bool {
        let contains = |half: &Self| half.lower <= other.lower && other.upper <= half.upper;
        self == other
            || self
                .halves()
                .into_iter()
                .find(contains)
                .is_some_and(|half| half.can_split_into(other))
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#010x}_{:#010x}", self.lower, self.upper)
    }
}

impl FromStr for Range {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let hash = |text: &str| {
            let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).ok_or(())?;
            u32::from_str_radix(digits, 16).map_err(drop)
        };
        let (lower, upper) = text.trim().split_once('_').ok_or(())?;
        let (lower, upper) = (hash(lower)?, hash(upper)?);
        if lower < upper { Ok(Self { lower, upper }) } else { Err(()) }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Bundle {
    pub(crate) namespace: GroupId,
    pub(crate) range: Range,
    /// Names it in random draws, the same in every variant.
    pub(crate) key: u64,
    /// Its traffic at a factor of 1.
    pub(crate) flow: Flow,
    consumers_per_topic: f64,
    /// In the ledger, while it has clients and has not been split.
    pub(crate) unit: Option<UnitId>,
}

impl Bundle {
    pub(crate) fn new(
        namespace: GroupId,
        name: &str,
        range: Range,
        flow: Flow,
        fanout: f64,
    ) -> Self {
        let key = stable_hash(name.as_bytes());
        Self {
            namespace,
            range,
            key: key_within(key, range),
            flow,
            consumers_per_topic: fanout.ceil(),
            unit: None,
        }
    }

    pub(crate) fn has_clients(&self) -> bool {
        self.flow.topics > 0.0
    }

    pub(crate) fn topics(&self) -> u32 {
        self.flow.topics as u32
    }
}

fn key_within(outer: u64, range: Range) -> u64 {
    let bytes = (u128::from(outer) << 64 | u128::from(range.lower) << 32 | u128::from(range.upper))
        .to_le_bytes();
    stable_hash(&bytes)
}

pub(crate) struct Bundles {
    all: Table<BundleId, Bundle>,
    counts: Table<GroupId, u32>,
}

impl Bundles {
    /// Enters the world's bundles in the ledger.
    pub(crate) fn new(
        world: &World,
        traffic: f64,
        owner: impl Fn(BundleId) -> Option<OwnerId>,
        ledger: &mut Ledger,
    ) -> Self {
        let mut counts = Table::default();
        for name in world.namespaces.rows() {
            let group = ledger.add_group(name.clone());
            ledger.add_in(group, Metric::FailedSends, 0.0);
            counts.push(0);
        }
        let mut all = world.bundles.clone();
        for id in all.ids() {
            let bundle = &mut all[id];
            counts[bundle.namespace] += 1;
            let rate = bundle.flow.rate_in * traffic;
            let name = || name_of(bundle, world);
            bundle.unit = bundle
                .has_clients()
                .then(|| ledger.add_unit(Time::ZERO, bundle.namespace, rate, owner(id), name));
        }
        Self { all, counts }
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (BundleId, &Bundle)> {
        self.all.iter()
    }

    pub(crate) fn name(&self, bundle: BundleId, world: &World) -> String {
        name_of(&self.all[bundle], world)
    }

    pub(crate) fn find(&self, namespace: GroupId, range: Range) -> Option<BundleId> {
        self.iter()
            .find(|(_, bundle)| (bundle.namespace, bundle.range) == (namespace, range))
            .map(|(id, _)| id)
    }

    /// The factor on its traffic above which it should be split.
    pub(crate) fn splits_above(&self, bundle: BundleId, conf: &Conf) -> f64 {
        let (bundle, limits) = (&self.all[bundle], &conf.splitting);
        let Flow { topics, .. } = bundle.flow;
        let can_split = bundle.unit.is_some()
            && topics >= 2.0
            && bundle.range.upper - bundle.range.lower >= 2
            && self.counts[bundle.namespace] < limits.most_bundles;
        if !can_split {
            f64::INFINITY
        } else if topics > limits.most_topics
            || topics * (1.0 + bundle.consumers_per_topic) > limits.most_sessions
        {
            -1.0
        } else {
            (limits.most_rate / bundle.flow.rate())
                .min(limits.most_throughput / bundle.flow.throughput())
        }
    }

    /// Halves a bundle's range and its topics. Each topic takes its share of the traffic along.
    pub(crate) fn split(
        &mut self,
        now: Time,
        id: BundleId,
        traffic: f64,
        world: &World,
        ledger: &mut Ledger,
    ) -> [BundleId; 2] {
        let parent = self.all[id].clone();
        let lower_topics = (parent.flow.topics / 2.0).floor();
        let [lower, upper] = parent.range.halves();
        let parts = [(lower, lower_topics), (upper, parent.flow.topics - lower_topics)].map(
            |(range, topics)| {
                let flow = Flow { topics, ..parent.flow.scaled(topics / parent.flow.topics) };
                let mut part = Bundle { range, flow, key: key_within(parent.key, range), ..parent };
                let name = || name_of(&part, world);
                part.unit = parent
                    .unit
                    .map(|unit| ledger.add_part(now, unit, flow.rate_in * traffic, name));
                self.all.push(part)
            },
        );
        if let Some(unit) = self.all[id].unit.take() {
            ledger.retire(now, unit);
        }
        self.counts[parent.namespace] += 1;
        ledger.add(Metric::Splits, 1.0);
        parts
    }

    /// `bundles` in the arbitrary order of a Java hash set, which differs between processes.
    pub(crate) fn shuffled(
        &self,
        bundles: &[BundleId],
        process_key: u64,
        draws: &Draws,
    ) -> Vec<BundleId> {
        let luck = draws.stream("pulsar.hash-order");
        let mut bundles = bundles.to_vec();
        bundles.sort_by_cached_key(|&bundle| luck.at(self.all[bundle].key, process_key));
        bundles
    }
}

impl std::ops::Index<BundleId> for Bundles {
    type Output = Bundle;

    #[inline]
    fn index(&self, bundle: BundleId) -> &Bundle {
        &self.all[bundle]
    }
}

fn name_of(bundle: &Bundle, world: &World) -> String {
    format!("{}/{}", world.namespaces[bundle.namespace], bundle.range)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_have_pulsars_boundaries_and_spelling() {
        assert_eq!(Range::nth_of(1, 24).to_string(), "0x0aaaaaaa_0x15555554");
        assert_eq!(Range::nth_of(23, 24).to_string(), "0xf5555546_0xffffffff");
        assert_eq!("0x00000000_0xFFFFFFFF".parse(), Ok(Range::nth_of(0, 1)));
        assert_eq!("0x40000000_0x00000000".parse::<Range>(), Err(()));
    }

    #[test]
    fn only_halving_leads_to_a_smaller_range() {
        let quarter = Range::nth_of(0, 4);
        assert!(quarter.can_split_into(Range::nth_of(3, 16)));
        assert!(!quarter.can_split_into(Range::nth_of(0, 12)));
    }
}
