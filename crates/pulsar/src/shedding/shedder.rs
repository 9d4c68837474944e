//! What all shedders go by, and what they answer.

use ordered_float::OrderedFloat;
use rollcast_engine::Span;

use super::history::History;

/// A shedder of the modular load manager.
pub trait Shedder {
    /// One round. `eligible` lists the bundles of the broker at an index that may be moved.
    fn shed(
        &mut self,
        brokers: &[BrokerLoad],
        eligible: &Eligible<'_>,
        settings: &Settings,
    ) -> Vec<Proposal>;

    /// A broker has left the cluster.
    fn forget(&mut self, _broker: u32) {}
}

/// Lists the bundles of the broker at an index, less those unloaded recently.
pub type Eligible<'a> = dyn Fn(usize) -> Vec<BundleLoad> + 'a;

/// A broker's latest report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BrokerLoad {
    /// Names it from round to round.
    pub id: u32,
    /// The weighted share of its busiest resource.
    pub usage: f64,
    /// Messages in plus out per second.
    pub rate: f64,
    /// Bytes in plus out per second.
    pub throughput: f64,
    /// How many bundles it reports.
    pub bundles: usize,
}

/// A bundle's short-term averages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BundleLoad {
    /// Names it in a proposal.
    pub id: u32,
    /// Messages in plus out per second.
    pub rate: f64,
    /// Bytes in plus out per second.
    pub throughput: f64,
}

/// A bundle to unload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proposal {
    /// The bundle's id.
    pub bundle: u32,
    /// Its broker's id.
    pub from: u32,
    /// The planned destination's id, if the shedder plans one.
    pub to: Option<u32>,
}

/// The settings of all shedders, with percentages as fractions.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) overloaded: f64,
    pub(crate) history: History,
    pub(crate) threshold: f64,
    pub(crate) threshold_floor: f64,
    pub(crate) lower_boundary: bool,
    pub(crate) unload_share: f64,
    pub(crate) least_rate: f64,
    pub(crate) least_throughput: f64,
    pub(crate) most_bundles: usize,
    pub(crate) rate_gap: f64,
    pub(crate) throughput_ratio: f64,
    /// By how much a bundle may exceed what UniformLoadShedder has left to move, before 4.1.
    pub(crate) uniform_slack: f64,
    pub(crate) low_gap: f64,
    pub(crate) high_gap: f64,
    pub(crate) low_hits: u32,
    pub(crate) high_hits: u32,
    pub(crate) target_deviation: f64,
    pub(crate) transfer_hits: u32,
    pub(crate) most_pairs: u32,
    pub(crate) top_bundles: usize,
    pub(crate) report_lifetime: Span,
    pub(crate) cooldown: Span,
    pub(crate) transfers: bool,
    /// Pulsar adds up what a swap brings back only in debug mode.
    pub(crate) counts_swaps: bool,
}

/// Both threshold shedders aim this far below their threshold.
pub(super) const OVERSHOOT: f64 = 0.05;

/// What a shedder evens out.
#[derive(Clone, Copy)]
pub(super) enum Measure {
    Rate,
    Throughput,
}

impl Measure {
    pub(super) fn of_broker(self, broker: &BrokerLoad) -> f64 {
        match self {
            Self::Rate => broker.rate,
            Self::Throughput => broker.throughput,
        }
    }

    /// The least that is worth moving.
    pub(super) fn floor(self, settings: &Settings) -> f64 {
        match self {
            Self::Rate => settings.least_rate,
            Self::Throughput => settings.least_throughput,
        }
    }

    /// Each bundle's id and size, largest first.
    pub(super) fn rank(self, bundles: Vec<BundleLoad>) -> Vec<(u32, f64)> {
        let size = |bundle: BundleLoad| match self {
            Self::Rate => (bundle.id, bundle.rate),
            Self::Throughput => (bundle.id, bundle.throughput),
        };
        let mut ranked: Vec<_> = bundles.into_iter().map(size).collect();
        ranked.sort_by_key(|&(_, size)| OrderedFloat(-size));
        ranked
    }
}

/// Takes the largest bundle, then more until their throughput covers `goal`.
pub(super) fn cover(
    goal: f64,
    brokers: &[BrokerLoad],
    index: usize,
    eligible: &Eligible<'_>,
    out: &mut Vec<Proposal>,
) {
    if brokers[index].bundles < 2 {
        return;
    }
    let mut taken = 0.0;
    for (bundle, throughput) in Measure::Throughput.rank(eligible(index)) {
        out.push(Proposal { bundle, from: brokers[index].id, to: None });
        taken += throughput;
        if taken >= goal {
            return;
        }
    }
}
