//! The extensible load manager's shedder, and the reports that it reads.

use ordered_float::OrderedFloat;
use rollcast_engine::Span;

use super::shedder::{Proposal, Settings};

/// A swap must leave the hot broker below this share of its throughput.
const SWAP_RELIEF: f64 = 0.75;

/// A broker's smoothed figures.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Smoothed {
    /// Its weighted usage.
    pub load: f64,
    /// Its bytes in plus out per second.
    pub throughput: f64,
}

impl Smoothed {
    /// The figures after `steps` ticks that all read `sample`.
    pub fn towards(self, sample: Self, steps: u64, settings: &Settings) -> Self {
        let kept = settings.history.after(steps);
        Self {
            load: sample.load + (self.load - sample.load) * kept,
            throughput: sample.throughput + (self.throughput - sample.throughput) * kept,
        }
    }
}

/// A broker's report, which can outlive the broker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Report {
    /// Names the broker in a proposal.
    pub id: u32,
    /// Its smoothed figures.
    pub smoothed: Smoothed,
    /// Its latest bytes in plus out per second.
    pub throughput: f64,
    /// The report's age.
    pub age: Span,
    /// The time since the shedder last moved a bundle off it.
    pub since_unload: Option<Span>,
}

/// A bundle in a broker's bundle report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ranked {
    /// Names it in a proposal.
    pub id: u32,
    /// Messages in plus out per second.
    pub rate: f64,
    /// Bytes in per second.
    pub bytes_in: f64,
    /// Bytes out per second.
    pub bytes_out: f64,
}

impl Ranked {
    fn throughput(&self) -> f64 {
        self.bytes_in + self.bytes_out
    }
}

/// The busiest of a broker's bundles, smallest first.
pub fn top_bundles(mut bundles: Vec<Ranked>, settings: &Settings) -> Vec<Ranked> {
    bundles.retain(|bundle| bundle.throughput() > 0.0);
    bundles.sort_by_cached_key(|bundle| {
        [(bundle.bytes_in, 1e5), (bundle.bytes_out, 1e5), (bundle.rate, 100.0)]
            .map(|(value, step)| (value / step).round() as u64)
    });
    bundles.split_off(bundles.len().saturating_sub(settings.top_bundles))
}

/// What the shedder can ask about the cluster, beside the reports.
pub trait Surroundings {
    /// Whether every registered broker has a report.
    fn all_have_reported(&self) -> bool;
    /// The broker's bundle report, or nothing if it has none.
    fn top_bundles(&self, broker: u32) -> Vec<Ranked>;
    /// Whether the broker still owns the bundle.
    fn owns(&self, broker: u32, bundle: u32) -> bool;
    /// Whether the bundle was shed within the grace period.
    fn was_recently_unloaded(&self, bundle: u32) -> bool;
    /// Whether the broker is registered, and the filters let the bundle go there.
    fn may_go(&self, bundle: u32, to: u32) -> bool;
}

/// Moves bundles from the hottest brokers straight to the coldest, until the loads' deviation is
/// on target.
#[derive(Default)]
pub struct TransferShedder {
    hits: u32,
}

/// The loads of the current reports.
struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Spread {
    fn deviation(&self) -> f64 {
        (self.squares / self.count - self.mean * self.mean).abs().sqrt()
    }

    fn calls_for_moves(&self, cold: &Report, hot: &Report, settings: &Settings) -> bool {
        let target = settings.target_deviation;
        let low = (target / 2.0).clamp(0.0, 0.5);
        self.deviation() > target
            || cold.smoothed.load < self.mean * low
            || cold.smoothed.throughput < hot.smoothed.throughput * low
            || (hot.smoothed.load > settings.overloaded && hot.smoothed.load > self.mean + target)
    }
}

impl TransferShedder {
    /// One round.
    pub fn shed(
        &mut self,
        mut reports: Vec<Report>,
        around: &dyn Surroundings,
        settings: &Settings,
    ) -> Vec<Proposal> {
        let current = || reports.iter().filter(|report| report.age <= settings.report_lifetime);
        let is_cooling = |report: &Report| {
            report.since_unload.is_some_and(|since| since - report.age < settings.cooldown)
        };
        let count = current().count() as f64;
        if count == 0.0 || current().any(is_cooling) || !around.all_have_reported() {
            return Vec::new();
        }
        let loads = || current().map(|report| report.smoothed.load);
        let mut spread = Spread {
            count,
            mean: loads().sum::<f64>() / count,
            squares: loads().map(|load| load * load).sum(),
        };
        reports.sort_by_key(|report| OrderedFloat(report.smoothed.load));

        let (mut cold, mut hot) = (0, reports.len() - 1);
        self.hits = if spread.calls_for_moves(&reports[cold], &reports[hot], settings) {
            self.hits + 1
        } else {
            0
        };
        let (mut proposals, mut pairs) = (Vec::new(), 0);
        while self.hits > settings.transfer_hits
            && cold < hot
            && pairs < settings.most_pairs
            && spread.calls_for_moves(&reports[cold], &reports[hot], settings)
        {
            let pair = Pair { hot: &reports[hot], cold: &reports[cold], around, settings };
            if let Some(moved) = pair.even_out(&mut proposals) {
                let (high, low) = (pair.hot.smoothed.load, pair.cold.smoothed.load);
                let shift = moved * high / pair.hot.throughput;
                let (lowered, raised) = ((high - shift).max(0.0), low + shift);
                spread.squares += lowered * lowered + raised * raised - high * high - low * low;
                (pairs, cold) = (pairs + 1, cold + 1);
            }
            hot -= 1;
        }
        if !proposals.is_empty() {
            self.hits = 0;
        }
        proposals
    }
}

struct Pair<'a> {
    hot: &'a Report,
    cold: &'a Report,
    around: &'a dyn Surroundings,
    settings: &'a Settings,
}

impl Pair<'_> {
    /// Proposes moves, and returns the net throughput that they take off the hot broker.
    fn even_out(&self, out: &mut Vec<Proposal>) -> Option<f64> {
        let Self { hot, cold, around, settings } = *self;
        let goal =
            hot.throughput * (hot.smoothed.load - cold.smoothed.load) / 2.0 / hot.smoothed.load;
        let offers = around.top_bundles(hot.id);
        let mut returns = around.top_bundles(cold.id).into_iter();
        let (mut sent, mut gained, mut unmoved) = (0.0, 0.0, offers.len());
        for bundle in offers {
            if !around.owns(hot.id, bundle.id)
                || around.was_recently_unloaded(bundle.id)
                || !around.may_go(bundle.id, cold.id)
            {
                continue;
            }
            if unmoved <= 1 {
                break;
            }
            let net = sent - gained + bundle.throughput();
            if net > goal || goal.is_nan() {
                let Some(swapped) = self.swap(net, &mut returns) else { break };
                for returned in swapped {
                    out.push(Proposal { bundle: returned.id, from: cold.id, to: Some(hot.id) });
                    gained += if settings.counts_swaps { returned.throughput() } else { 0.0 };
                }
            }
            out.push(Proposal {
                bundle: bundle.id,
                from: hot.id,
                to: settings.transfers.then_some(cold.id),
            });
            sent += bundle.throughput();
            unmoved -= 1;
        }
        (sent > 0.0).then_some(sent - gained)
    }

    /// The cold broker's bundles that make up for moving `net` throughput, if any do.
    fn swap(&self, net: f64, returns: &mut impl Iterator<Item = Ranked>) -> Option<Vec<Ranked>> {
        let before = self.hot.throughput;
        let (mut hot, mut cold) = (before - net, self.cold.throughput + net);
        let mut taken = Vec::new();
        for bundle in returns.filter(|_| self.settings.transfers) {
            let size = bundle.throughput();
            if self.around.may_go(bundle.id, self.hot.id)
                && hot + size < before
                && cold - size < before
            {
                (hot, cold) = (hot + size, cold - size);
                taken.push(bundle);
                if cold <= hot && hot < SWAP_RELIEF * before {
                    return Some(taken);
                }
            }
        }
        None
    }
}
