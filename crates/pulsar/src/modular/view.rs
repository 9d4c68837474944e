//! What the brokers believe about each other's load: the latest reports, and the bundles'
//! averages over them.
//!
//! Every report or registration is a *refresh*, which adds a sample to every reported bundle.
//! Between a broker's own reports those samples are equal, so they are folded in when needed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rollcast_engine::Table;
use rollcast_kube::ProcessId;
use rollcast_ledger::GroupId;

use crate::bundles::{BundleId, Bundles};
use crate::cluster::Stats;
use crate::env::Env;
use crate::message::Message;
use crate::settings::{Conf, Manager, Release};
use crate::shedding::BundleLoad;
use crate::traffic::{Flow, Usage};

const SHORT_TERM: u64 = 10;
const LONG_TERM: u64 = 1000;
/// What a bundle with no history counts as, in messages per second.
pub(super) const UNKNOWN_RATE: f64 = 100.0;

#[derive(Default)]
pub(super) struct View {
    reports: Table<ProcessId, Option<Report>>,
    /// How many bundles of each namespace each broker reports.
    counts: Table<GroupId, Counts>,
    /// Who reported each bundle last.
    reporters: Table<BundleId, Option<ProcessId>>,
    /// The brokers that may report a bundle over a limit.
    oversized: BTreeSet<ProcessId>,
    pub(super) refreshes: u64,
    /// The most topics that any broker has ever reported.
    pub(super) most_topics: f64,
}

#[derive(Default)]
pub(super) struct Report {
    pub(super) usage: Usage,
    pub(super) flow: Flow,
    /// In order of their ids, each with its history.
    bundles: Vec<(BundleId, u32)>,
    /// How many of them each run of one namespace has.
    runs: Vec<(GroupId, i32)>,
    histories: Vec<History>,
    version: Option<u32>,
    /// The latest sample: a factor on each bundle's traffic.
    factor: f64,
    /// The refreshes that the histories include.
    folded: u64,
    long_term_rate: f64,
    /// None of its bundles should be split up to this factor.
    splits_above: f64,
}

/// The averages of the bundles that first appeared in the same report, as factors on their traffic.
#[derive(Clone, Copy, Default)]
struct History {
    samples: u64,
    short_term: f64,
    long_term: f64,
    /// The bundles' total rate at a factor of 1.
    rate: f64,
}

/// A number for some brokers, in order of their ids.
#[derive(Clone, Default)]
pub(super) struct Counts(Vec<(ProcessId, u32)>);

impl Counts {
    pub(super) fn add(&mut self, broker: ProcessId, amount: i32) {
        match self.0.binary_search_by_key(&broker, |&(broker, _)| broker) {
            Ok(place) => match self.0[place].1.saturating_add_signed(amount) {
                0 => drop(self.0.remove(place)),
                count => self.0[place].1 = count,
            },
            Err(place) => self.0.insert(place, (broker, amount as u32)),
        }
    }

    pub(super) fn entries(&self) -> &[(ProcessId, u32)] {
        &self.0
    }
}

impl View {
    pub(super) fn settled(env: &Env<'_, '_>) -> Self {
        let mut view = Self::default();
        for &broker in env.facts.registry.listed(Manager::Modular) {
            view.publish(broker, env);
        }
        for report in view.reports.rows_mut().iter_mut().flatten() {
            let (short_term, long_term) = (env.cx.traffic, env.cx.traffic);
            for history in &mut report.histories {
                *history = History { samples: LONG_TERM, short_term, long_term, ..*history };
            }
            report.folded = view.refreshes - 1;
        }
        view
    }

    #[inline]
    pub(super) fn report(&self, broker: ProcessId) -> Option<&Report> {
        self.reports.get(broker)?.as_ref()
    }

    pub(super) fn counts(&self, namespace: GroupId) -> Option<&Counts> {
        self.counts.get(namespace)
    }

    pub(super) fn has_oversized(&self) -> bool {
        !self.oversized.is_empty()
    }

    pub(super) fn publish(&mut self, broker: ProcessId, env: &Env<'_, '_>) {
        let Some(meter) = env.facts.meters.get(broker) else { return };
        let mut report = self.reports.entry(broker).take().unwrap_or_default();
        report.fold(self.refreshes);
        if report.version != Some(meter.stats.version) {
            let before = std::mem::take(&mut report.runs);
            report.runs.reserve(before.len() + 1);
            report.relist(&meter.stats, &env.facts.bundles, env.conf(broker));
            self.recount(broker, &before, &report.runs);
            report
                .bundles
                .iter()
                .for_each(|&(bundle, _)| *self.reporters.entry(bundle) = Some(broker));
        }
        (report.usage, report.flow, report.factor) =
            (meter.usage, meter.stats.flow, meter.stats.factor);
        self.most_topics = self.most_topics.max(report.flow.topics);
        if report.may_split() {
            self.oversized.insert(broker);
        }
        self.reports[broker] = Some(report);
        self.refreshes += 1;
    }

    /// The broker leaves the view, and the history of its bundles with it.
    pub(super) fn remove(&mut self, broker: ProcessId) {
        if let Some(report) = self.reports.entry(broker).take() {
            self.recount(broker, &report.runs, &[]);
        }
        self.oversized.remove(&broker);
        self.refreshes += 1;
    }

    /// The sum of the long-term rates of the broker's reported bundles.
    #[inline]
    pub(super) fn long_term_rate(&mut self, broker: ProcessId) -> f64 {
        self.folded(broker).map_or(0.0, |report| report.long_term_rate)
    }

    /// The bundle's long-term rate, if it is in any report.
    pub(super) fn bundle_rate(&mut self, bundle: BundleId, bundles: &Bundles) -> Option<f64> {
        let report = self.folded((*self.reporters.get(bundle)?)?)?;
        Some(report.history(bundle)?.long_term * bundles[bundle].flow.rate())
    }

    pub(super) fn propose_splits(&mut self, leader: ProcessId, env: &mut Env<'_, '_>) {
        let (bundles, conf) = (&env.facts.bundles, env.conf(leader));
        for broker in std::mem::take(&mut self.oversized) {
            let Some(report) = self.folded(broker) else { continue };
            report.splits_above = f64::INFINITY;
            for &(bundle, history) in &report.bundles {
                let (limit, factor) = (
                    bundles.splits_above(bundle, &conf.splitting.limits),
                    report.histories[history as usize].long_term,
                );
                report.splits_above = report.splits_above.min(limit);
                env.out.extend((factor > limit).then_some(Message::Split(bundle, factor, leader)));
            }
            if report.may_split() {
                self.oversized.insert(broker);
            }
        }
    }

    #[inline]
    fn folded(&mut self, broker: ProcessId) -> Option<&mut Report> {
        let report = self.reports.entry(broker).as_mut()?;
        if report.folded < self.refreshes {
            report.fold(self.refreshes);
        }
        Some(report)
    }

    /// Most of a broker's counts stay as they were, so only the differences are entered.
    fn recount(&mut self, broker: ProcessId, before: &[(GroupId, i32)], after: &[(GroupId, i32)]) {
        let mut before = before.iter().copied().peekable();
        for &(namespace, count) in after {
            while let Some((gone, count)) = before.next_if(|&(other, _)| other < namespace) {
                self.counts[gone].add(broker, -count);
            }
            let had = before.next_if(|&(other, _)| other == namespace).map_or(0, |(_, had)| had);
            if count != had {
                self.counts.entry(namespace).add(broker, count - had);
            }
        }
        before.for_each(|(gone, count)| self.counts[gone].add(broker, -count));
    }
}

impl Report {
    pub(super) fn bundle_count(&self) -> usize {
        self.bundles.len()
    }

    pub(super) fn has(&self, bundle: BundleId) -> bool {
        self.history(bundle).is_some()
    }

    /// The usage that overload is judged by. It ignored the weights before 4.0.
    #[inline]
    pub(super) fn overload_usage(&self, conf: &Conf) -> f64 {
        if conf.release >= Release::V4 {
            self.usage.weighted(conf.reports.weights)
        } else {
            self.usage.largest()
        }
    }

    /// Each bundle's short-term averages, after so many refreshes.
    pub(super) fn short_term(
        &self,
        refreshes: u64,
        bundles: &Bundles,
    ) -> impl Iterator<Item = BundleLoad> {
        let now = |history: &History| {
            average(
                history.short_term,
                history.samples,
                self.factor,
                refreshes - self.folded,
                SHORT_TERM,
            )
        };
        let factors: Vec<f64> = self.histories.iter().map(now).collect();
        self.bundles.iter().map(move |&(bundle, history)| {
            let flow = bundles[bundle].flow.scaled(factors[history as usize]);
            BundleLoad { id: bundle.0, rate: flow.rate(), throughput: flow.throughput() }
        })
    }

    fn history(&self, bundle: BundleId) -> Option<&History> {
        let place = self.bundles.binary_search_by_key(&bundle, |&(bundle, _)| bundle).ok()?;
        Some(&self.histories[self.bundles[place].1 as usize])
    }

    fn may_split(&self) -> bool {
        self.histories.iter().map(|history| history.long_term).fold(self.factor, f64::max)
            > self.splits_above
    }

    fn fold(&mut self, refreshes: u64) {
        let steps = refreshes - std::mem::replace(&mut self.folded, refreshes);
        for history in self.histories.iter_mut().filter(|_| steps > 0) {
            history.short_term =
                average(history.short_term, history.samples, self.factor, steps, SHORT_TERM);
            history.long_term =
                average(history.long_term, history.samples, self.factor, steps, LONG_TERM);
            history.samples += steps;
        }
        self.long_term_rate =
            self.histories.iter().map(|history| history.long_term * history.rate).sum();
    }

    /// Takes a new list of bundles. Those that were not on the old one start with no history.
    fn relist(&mut self, stats: &Stats, bundles: &Bundles, conf: &Conf) {
        let (old, mut old_histories) =
            (std::mem::take(&mut self.bundles), std::mem::take(&mut self.histories));
        let fresh = old_histories.len() as u32;
        old_histories.push(History::default());
        let mut renumbered = vec![None; old_histories.len()];
        let mut old = old.into_iter().peekable();
        self.splits_above = bundles.none_splits_up_to(&conf.splitting.limits);
        self.bundles.reserve(stats.bundles.len());
        for &bundle in &stats.bundles {
            while old.next_if(|&(other, _)| other < bundle).is_some() {}
            let before = old
                .next_if(|&(other, _)| other == bundle)
                .map_or(fresh, |(_, history)| history) as usize;
            let history = *renumbered[before].get_or_insert_with(|| {
                self.histories.push(History { rate: 0.0, ..old_histories[before] });
                self.histories.len() - 1
            });
            self.histories[history].rate += bundles[bundle].flow.rate();
            self.bundles.push((bundle, history as u32));
            match self.runs.last_mut() {
                Some((namespace, count)) if *namespace == bundles[bundle].namespace => *count += 1,
                _ => self.runs.push((bundles[bundle].namespace, 1)),
            }
        }
        self.version = Some(stats.version);
    }
}

/// A running mean over at most `window` samples, after `steps` more that all read `sample`.
fn average(mean: f64, samples: u64, sample: f64, steps: u64, window: u64) -> f64 {
    let filling = steps.min(window.saturating_sub(samples));
    let mut kept = if filling > 0 { samples as f64 / (samples + filling) as f64 } else { 1.0 };
    if steps > filling && mean != sample {
        kept *= kept_after(steps - filling, window);
    }
    sample + (mean - sample) * kept
}

/// The weight that a full window's mean keeps after `steps` more samples.
#[inline]
fn kept_after(steps: u64, window: u64) -> f64 {
    fn power(steps: u64, window: u64) -> f64 {
        libm::pow(1.0 - 1.0 / window as f64, steps as f64)
    }
    // Placement folds every broker's averages after each refresh, which made `pow` its main cost.
    static KEPT: LazyLock<[[f64; 256]; 2]> = LazyLock::new(|| {
        [SHORT_TERM, LONG_TERM]
            .map(|window| std::array::from_fn(|steps| power(steps as u64, window)))
    });
    let known = KEPT[usize::from(window == LONG_TERM)].get(steps as usize);
    known.copied().unwrap_or_else(|| power(steps, window))
}

#[cfg(test)]
mod tests {
    use super::average;

    #[test]
    fn folding_samples_at_once_equals_adding_them_one_by_one() {
        for (samples, steps) in [(0, 1), (0, 30), (3, 4), (7, 9), (50, 25)] {
            let (mut mean, mut count) = (4.0, samples);
            for _ in 0..steps {
                count = (count + 1).min(10);
                mean = ((count - 1) as f64 * mean + 9.0) / count as f64;
            }
            assert!(
                (average(4.0, samples, 9.0, steps, 10) - mean).abs() < 1e-12,
                "{samples} and {steps}"
            );
        }
    }
}
