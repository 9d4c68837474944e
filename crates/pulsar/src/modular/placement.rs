//! Which broker gets a bundle, going by the load view and by the deciding broker's own memory.

use std::collections::BTreeMap;

use rollcast_engine::{Draw, Draws, IdSet, Stream, Table};
use rollcast_kube::ProcessId;
use rollcast_ledger::GroupId;

use super::view::{Counts, UNKNOWN_RATE, View};
use crate::bundles::BundleId;
use crate::cluster::{prefer, prefer_latest};
use crate::env::Env;
use crate::holdings::Holdings;
use crate::settings::{Conf, Manager, Placement, Release};

pub(super) struct Placer {
    memories: Table<ProcessId, Memory>,
    /// How many bundles of one namespace each broker has, within one choice. Else all are zero.
    counts: Table<ProcessId, u32>,
    /// Kept for its allocation.
    candidates: Vec<ProcessId>,
    choices: Table<BundleId, u32>,
    random: Stream,
}

/// What one broker remembers of its own decisions.
#[derive(Default)]
struct Memory {
    /// The refresh of the view that the preallocations have been through.
    as_of: u64,
    /// Each preallocated bundle, with its broker and its long-term rate.
    preallocated: Vec<(BundleId, ProcessId, f64)>,
    /// The same bundles.
    is_preallocated: IdSet<BundleId>,
    counts: BTreeMap<GroupId, Counts>,
    rates: Table<ProcessId, f64>,
    smoothed_usage: Table<ProcessId, Option<f64>>,
    /// AvgShedder's choice for bundles with no history, which it cannot tell apart before 5.0.
    choice_for_unknown: Option<ProcessId>,
    round_robin: usize,
}

/// One bundle to place.
struct Request<'a> {
    conf: &'a Conf,
    planned: Option<ProcessId>,
    has_history: bool,
    draw: Draw,
}

impl Placer {
    pub(super) fn new(draws: &Draws) -> Self {
        Self {
            memories: Table::default(),
            counts: Table::default(),
            candidates: Vec::new(),
            choices: Table::default(),
            random: draws.stream("pulsar.placement"),
        }
    }

    pub(super) fn forget(&mut self, broker: ProcessId) {
        *self.memories.entry(broker) = Memory::default();
    }

    /// Places an unowned bundle. It gets the same answer again while the preallocation lasts.
    pub(super) fn place(
        &mut self,
        bundle: BundleId,
        decider: ProcessId,
        view: &mut View,
        leases: &Holdings<ProcessId>,
        env: &Env<'_, '_>,
    ) -> Option<ProcessId> {
        let memory = self.memories.entry(decider);
        memory.refresh(decider, view, leases, env);
        if memory.is_preallocated.contains(bundle) {
            return memory.preallocated.iter().rfind(|row| row.0 == bundle).map(|row| row.1);
        }
        let target = self.choose(bundle, decider, None, view, leases, env)?;
        let rate = view.bundle_rate(bundle, &env.facts.bundles).unwrap_or(UNKNOWN_RATE);
        self.memories[decider].preallocate(bundle, target, rate, env);
        Some(target)
    }

    /// Chooses a broker, and reserves nothing.
    pub(super) fn choose(
        &mut self,
        bundle: BundleId,
        decider: ProcessId,
        planned: Option<ProcessId>,
        view: &mut View,
        leases: &Holdings<ProcessId>,
        env: &Env<'_, '_>,
    ) -> Option<ProcessId> {
        let (conf, row) = (env.conf(decider), &env.facts.bundles[bundle]);
        let choices = self.choices.entry(bundle);
        *choices += 1;
        let draw = self.random.at(row.key, (*choices).into());
        let memory = self.memories.entry(decider);
        memory.refresh(decider, view, leases, env);
        let list_allowed = |list: &mut _| {
            env.facts.list_allowed(Manager::Modular, row.namespace, decider, env.cx, list)
        };
        let candidates = &mut self.candidates;
        list_allowed(candidates);
        let allowed_count = candidates.len();
        if conf.excludes(&env.cx.world().namespaces[row.namespace]) {
            memory.round_robin += 1;
            return candidates.get(memory.round_robin % allowed_count.max(1)).copied();
        }

        if view.most_topics > conf.balancing.most_topics {
            prefer(candidates, |broker| {
                view.report(broker)
                    .is_some_and(|report| report.flow.topics <= conf.balancing.most_topics)
            });
        }
        if conf.balancing.distributes_evenly {
            let sources = [view.counts(row.namespace), memory.counts.get(&row.namespace)];
            keep_emptiest(candidates, sources, &mut self.counts);
        }
        if conf.balancing.prefers_later_versions {
            prefer_latest(candidates, env.cx.pods);
        }
        let has_history = conf.balancing.placement == Placement::Avg
            && view.bundle_rate(bundle, &env.facts.bundles).is_some();
        let request = Request { conf, planned, has_history, draw };
        let is_narrowed = candidates.len() < allowed_count;
        let choice = memory.select(candidates, &request, view)?;
        if is_overloaded(choice, view, conf)
            && (is_narrowed || conf.balancing.placement == Placement::Avg)
        {
            list_allowed(candidates);
            return memory.select(candidates, &Request { draw: draw.fork(0), ..request }, view);
        }
        Some(choice)
    }
}

impl Memory {
    /// Drops the preallocations that a refresh has dropped since the broker last decided: all but
    /// those of bundles that it owns and the target has not reported.
    #[inline]
    fn refresh(
        &mut self,
        decider: ProcessId,
        view: &View,
        leases: &Holdings<ProcessId>,
        env: &Env<'_, '_>,
    ) {
        if std::mem::replace(&mut self.as_of, view.refreshes) == view.refreshes {
            return;
        }
        self.counts.clear();
        for &(bundle, target, _) in &self.preallocated {
            self.is_preallocated.remove(bundle);
            self.rates[target] = 0.0;
        }
        let lasts = |&(bundle, target, _): &(BundleId, ProcessId, f64)| {
            leases.holder(bundle) == Some(decider)
                && view.report(target).is_some_and(|report| !report.has(bundle))
        };
        let mut lasting: Vec<_> = self.preallocated.drain(..).filter(lasts).collect();
        lasting.sort_unstable_by_key(|&(bundle, ..)| bundle);
        for (bundle, target, rate) in lasting {
            self.preallocate(bundle, target, rate, env);
        }
    }

    fn preallocate(&mut self, bundle: BundleId, target: ProcessId, rate: f64, env: &Env<'_, '_>) {
        self.preallocated.push((bundle, target, rate));
        self.is_preallocated.insert(bundle);
        self.counts.entry(env.facts.bundles[bundle].namespace).or_default().add(target, 1);
        *self.rates.entry(target) += rate;
    }

    fn select(
        &mut self,
        candidates: &mut Vec<ProcessId>,
        request: &Request<'_>,
        view: &mut View,
    ) -> Option<ProcessId> {
        match request.conf.balancing.placement {
            Placement::LeastLongTermMessageRate => self.least_rate(candidates, request, view),
            Placement::LeastResourceUsageWithWeight => self.least_usage(candidates, request, view),
            Placement::Avg => self.planned_or_any(candidates, request, view),
        }
    }

    fn least_rate(
        &self,
        candidates: &mut [ProcessId],
        request: &Request<'_>,
        view: &mut View,
    ) -> Option<ProcessId> {
        let (mut least, mut ties) = (f64::INFINITY, 0);
        for place in 0..candidates.len() {
            let broker = candidates[place];
            let rate = view.long_term_rate(broker) + self.rates.get(broker).unwrap_or(&0.0);
            if rate <= least && !is_overloaded(broker, view, request.conf) {
                ties = if rate < least { 1 } else { ties + 1 };
                least = rate;
                candidates.swap(ties - 1, place);
            }
        }
        request.draw.pick(if ties > 0 { &candidates[..ties] } else { candidates })
    }

    /// Smooths on every call, and ignores what it has just placed.
    fn least_usage(
        &mut self,
        candidates: &mut Vec<ProcessId>,
        request: &Request<'_>,
        view: &View,
    ) -> Option<ProcessId> {
        let conf = request.conf;
        let mut total = 0.0;
        for (broker, report) in
            candidates.iter().filter_map(|&broker| Some((broker, view.report(broker)?)))
        {
            let (usage, smoothed) =
                (report.usage.weighted(conf.reports.weights), self.smoothed_usage.entry(broker));
            let old = smoothed.filter(|_| report.flow.rate() > 0.0).unwrap_or(usage);
            total += *smoothed.insert(
                conf.shedding.history.weight() * old
                    + (1.0 - conf.shedding.history.weight()) * usage,
            );
        }
        let limit = total / candidates.len() as f64 - conf.balancing.usage_margin;
        prefer(candidates, |broker| {
            self.smoothed_usage.get(broker).copied().flatten().is_some_and(|usage| usage <= limit)
        });
        request.draw.pick(candidates)
    }

    fn planned_or_any(
        &mut self,
        candidates: &[ProcessId],
        request: &Request<'_>,
        view: &View,
    ) -> Option<ProcessId> {
        let is_old = request.conf.release < Release::V5;
        let fits = |broker: &ProcessId| {
            candidates.contains(broker) && (is_old || !is_overloaded(*broker, view, request.conf))
        };
        let any = request.draw.pick(candidates);
        if is_old && !request.has_history {
            self.choice_for_unknown = self.choice_for_unknown.filter(fits).or(any);
            return self.choice_for_unknown;
        }
        request.planned.filter(fits).or(any)
    }
}

/// Keeps the candidates, which ascend, whose numbers in `sources` add up to least.
fn keep_emptiest(
    candidates: &mut Vec<ProcessId>,
    sources: [Option<&Counts>; 2],
    counts: &mut Table<ProcessId, u32>,
) {
    let Some(&last) = candidates.last() else { return };
    counts.entry(last);
    let sources = sources.map(|source| source.map_or(&[][..], Counts::entries));
    for source in sources {
        source.iter().for_each(|&(broker, count)| *counts.entry(broker) += count);
    }
    let fewest = candidates.iter().fold(u32::MAX, |fewest, &broker| fewest.min(counts[broker]));
    // Which ones stay is as good as random, so this avoids a branch for each.
    let mut kept = 0;
    for place in 0..candidates.len() {
        let broker = candidates[place];
        candidates[kept] = broker;
        kept += usize::from(counts[broker] == fewest);
    }
    candidates.truncate(kept);
    for source in sources {
        source.iter().for_each(|&(broker, _)| counts[broker] = 0);
    }
}

#[inline]
fn is_overloaded(broker: ProcessId, view: &View, conf: &Conf) -> bool {
    view.report(broker).is_some_and(|report| report.overload_usage(conf) > conf.shedding.overloaded)
}
