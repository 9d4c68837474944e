//! All that the model posts to the ledger. It only writes: what it must remember, it keeps here.

use rollcast_engine::{Span, Table, Time};
use rollcast_kube::ProcessId;
use rollcast_ledger::timeline::{Series, Subject};
use rollcast_ledger::{Cause, Flow, Harm, Metric, OwnerId, QueueId, TierId, Trigger, UnitId, Why};

use crate::bundles::{BundleId, Bundles};
use crate::message::Cx;
use crate::settings::Side;
use crate::stack::{Stack, Stalls};

pub(crate) struct Books {
    accounts: Table<BundleId, Account>,
}

#[derive(Clone, Copy)]
struct Account {
    /// While it has clients and has not been split.
    unit: Option<UnitId>,
    /// Each cohort of producers has a queue for each ledger. They follow this one, and are made
    /// when first needed.
    first_queue: Option<QueueId>,
    /// A bit for each cohort of producers that is cut off.
    cut_off: u32,
    ledgers: u8,
    /// A bit for each ledger that takes no writes.
    stalled: u32,
    owner: Option<OwnerId>,
    /// Of its latest window, or of its host's close within a window that another tier opened.
    trigger: Trigger,
    opened_by: TierId,
    /// The largest share of its clients that was unserved in that window.
    peak: f64,
    opened_at: Time,
    /// Its broker's load, if that holds its traffic up; else 0.
    strain: f64,
}

impl Books {
    pub(crate) fn open(
        bundles: &Bundles,
        owners: &Table<BundleId, Option<ProcessId>>,
        cx: &mut Cx<'_>,
    ) -> Self {
        let namespaces = &cx.world().namespaces;
        for name in namespaces.rows() {
            let group = cx.ledger.add_group(name.clone());
            cx.ledger.count_in(group, Harm::FailedSends, 0.0, Cause::Overload);
        }
        for metric in [
            Metric::SheddingMoves,
            Metric::Splits,
            Metric::Lookups,
            Metric::LeaderChanges,
            Metric::MaxDrainSeconds,
            Metric::OverloadSeconds,
            Metric::PeakBrokerLoad,
        ] {
            cx.ledger.add(metric, 0.0);
        }
        cx.ledger.expect_units(owners.len(), true);
        let accounts = bundles.iter().map(|(id, bundle)| {
            let (owner, rate) =
                (owners[id].map(|owner| cx.owner(owner)), bundle.flow.rate_in * cx.traffic);
            let unit = bundle.has_clients().then(|| {
                cx.ledger
                    .add_unit(Time::ZERO, bundle.namespace, rate, owner, || bundle.name(namespaces))
            });
            Account {
                unit,
                first_queue: None,
                cut_off: 0,
                ledgers: 1,
                stalled: 0,
                opened_by: TierId::MAIN,
                peak: 0.0,
                owner,
                trigger: Trigger::Shutdown,
                opened_at: Time::ZERO,
                strain: 0.0,
            }
        });
        Self { accounts: accounts.collect() }
    }

    pub(crate) fn open_stack(&mut self, stack: &Stack, cx: &mut Cx<'_>) {
        if cx.world().stack.bookies.is_some() {
            for bundle in self.accounts.ids() {
                self.accounts[bundle].ledgers = stack.stalls(bundle).ledgers;
            }
            cx.ledger.add(Metric::EnsembleChanges, 0.0);
            cx.ledger.add(Metric::Quarantines, 0.0);
        }
    }

    /// Writes a note about a bundle on the timeline, if there is one.
    #[inline]
    pub(crate) fn note(&self, bundle: BundleId, cx: &mut Cx<'_>, text: impl FnOnce() -> String) {
        if let Some(unit) = self.accounts[bundle].unit {
            cx.note(Subject::Unit(unit), text);
        }
    }

    /// The first of the bundle's clients is cut off.
    pub(crate) fn open_window(
        &mut self,
        bundle: BundleId,
        trigger: Trigger,
        by: TierId,
        cx: &mut Cx<'_>,
    ) {
        let account = &mut self.accounts[bundle];
        (account.opened_by, account.peak) = (by, f64::from(by == TierId::MAIN));
        (account.trigger, account.opened_at) = (trigger, cx.now);
        if let Some(unit) = account.unit {
            cx.ledger.open(cx.now, unit, trigger, Cause::Handoff);
        }
    }

    /// A move that follows has this reason, whatever another tier did to the bundle before.
    #[inline]
    pub(crate) fn host_closed(&mut self, bundle: BundleId, trigger: Trigger) {
        let account = &mut self.accounts[bundle];
        if std::mem::take(&mut account.opened_by) != TierId::MAIN {
            account.trigger = trigger;
        }
    }

    /// This share of its clients is `unserved`, for this reason.
    #[inline]
    pub(crate) fn explain(
        &mut self,
        bundle: BundleId,
        unserved: f64,
        why: impl Into<Why>,
        cx: &mut Cx<'_>,
    ) {
        let account = &mut self.accounts[bundle];
        account.peak = account.peak.max(unserved);
        if let Some(unit) = account.unit {
            cx.ledger.update(cx.now, unit, unserved, why);
        }
    }

    /// All its clients are back. Returns about how many seconds of its traffic have waited.
    pub(crate) fn close_window(&self, bundle: BundleId, cx: &mut Cx<'_>) -> Span {
        let account = &self.accounts[bundle];
        if let Some(unit) = account.unit {
            cx.ledger.close(cx.now, unit);
        }
        (cx.now - account.opened_at).scaled(account.peak)
    }

    /// The sends of the bundle's `nth` cohort of producers begin or cease to wait for a connection.
    #[inline]
    pub(crate) fn set_cut_off(
        &mut self,
        bundle: BundleId,
        nth: u8,
        is_cut_off: bool,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
    ) {
        let account = &mut self.accounts[bundle];
        account.cut_off = account.cut_off & !(1 << nth) | u32::from(is_cut_off) << nth;
        self.post_flows(bundle, bundles, cx);
    }

    /// The sends to some of the bundle's ledgers begin or cease to wait for them.
    #[inline]
    pub(crate) fn set_stalls(
        &mut self,
        bundle: BundleId,
        stalls: Stalls,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
    ) {
        if std::mem::replace(&mut self.accounts[bundle].stalled, stalls.stalled) != stalls.stalled {
            self.post_flows(bundle, bundles, cx);
        }
    }

    /// `broker` serves some of the bundle's clients, which may be a move.
    pub(crate) fn serve(&mut self, bundle: BundleId, broker: ProcessId, cx: &mut Cx<'_>) {
        let (account, owner) = (&mut self.accounts[bundle], cx.owner(broker));
        let previous = account.owner.replace(owner);
        if let Some(unit) = account.unit.filter(|_| previous != Some(owner)) {
            cx.ledger.serve(cx.now, unit, owner, account.trigger);
            if previous.is_some() && account.trigger == Trigger::Shedding {
                cx.ledger.add(Metric::SheddingMoves, 1.0);
            }
        }
    }

    /// The bundle's broker is at the load `strain`, and shares what it can do by what is offered.
    /// With 0 it holds nothing up.
    #[inline]
    pub(crate) fn set_strain(
        &mut self,
        bundle: BundleId,
        strain: f64,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
    ) {
        let account = &mut self.accounts[bundle];
        if let Some(unit) = account.unit.filter(|_| account.strain != strain) {
            account.strain = strain;
            cx.ledger.shortfall(cx.now, unit, 1.0 - 1.0 / strain.max(1.0), Cause::Overload);
            self.post_flows(bundle, bundles, cx);
        }
    }

    /// A bundle whose producers are all cut off has no traffic to hold up. It is given its broker's
    /// strain as they attach.
    pub(crate) fn strain_changed(
        &mut self,
        hosted: &[BundleId],
        strain: f64,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
    ) {
        let kinds = &cx.world().client.cohorts;
        let producers = kinds.iter().filter(|kind| kind.side == Side::Producer).count();
        for &bundle in hosted {
            if (self.accounts[bundle].cut_off.count_ones() as usize) < producers {
                self.set_strain(bundle, strain, bundles, cx);
            }
        }
    }

    pub(crate) fn traffic_changed(&mut self, bundles: &Bundles, cx: &mut Cx<'_>) {
        for (id, bundle) in bundles.iter() {
            let account = self.accounts[id];
            if let Some(unit) = account.unit {
                cx.ledger.set_rate(cx.now, unit, bundle.flow.rate_in * cx.traffic);
            }
            if account.cut_off | account.stalled != 0 || account.strain > 0.0 {
                self.post_flows(id, bundles, cx);
            }
        }
    }

    pub(crate) fn split(
        &mut self,
        parent: BundleId,
        parts: [BundleId; 2],
        bundles: &Bundles,
        cx: &mut Cx<'_>,
    ) {
        let (account, namespaces) = (self.accounts[parent], &cx.world().namespaces);
        for id in parts {
            let (part, rate) = (&bundles[id], bundles[id].flow.rate_in * cx.traffic);
            let unit = account
                .unit
                .map(|unit| cx.ledger.add_part(cx.now, unit, rate, || part.name(namespaces)));
            self.accounts.push(Account { unit, first_queue: None, strain: 0.0, ..account });
            self.set_strain(id, account.strain, bundles, cx);
        }
        if let Some(unit) = self.accounts[parent].unit.take() {
            cx.ledger.retire(cx.now, unit);
        }
        cx.ledger.add(Metric::Splits, 1.0);
    }

    /// Tells the ledger what each cohort of producers offers, and how much of that can be served.
    fn post_flows(&mut self, bundle: BundleId, bundles: &Bundles, cx: &mut Cx<'_>) {
        let (account, traffic) = (&mut self.accounts[bundle], &bundles[bundle].flow);
        let Some(unit) = account.unit.filter(|_| traffic.rate_in > 0.0) else { return };
        let client = &cx.world().client;
        let producers = client.cohorts.iter().filter(|kind| kind.side == Side::Producer);
        let ledgers = u32::from(account.ledgers);
        if account.first_queue.is_none() {
            for kind in producers.clone() {
                let limits = client.limits(traffic, kind.share / f64::from(ledgers));
                for _ in 0..ledgers {
                    let queue = cx.ledger.add_queue(unit, limits);
                    account.first_queue.get_or_insert(queue);
                }
            }
        }
        let Some(first) = account.first_queue else { return };
        for (nth, kind) in (0..).zip(producers) {
            let offered = traffic.rate_in * cx.traffic * kind.share / f64::from(ledgers);
            for ledger in 0..ledgers {
                let (capacity, why) = match account.strain {
                    _ if (account.cut_off >> nth | account.stalled >> ledger) & 1 != 0 => {
                        (0.0, None)
                    }
                    0.0 => (f64::INFINITY, None),
                    strain => (offered / strain, Some(Cause::Overload.into())),
                };
                let queue = QueueId(first.0 + nth * ledgers + ledger);
                cx.ledger.flow(cx.now, queue, Flow { offered, capacity, why });
            }
        }
    }
}

#[inline]
pub(crate) fn count_lookups(lookups: f64, cx: &mut Cx<'_>) {
    cx.ledger.add(Metric::Lookups, lookups);
}

/// The writes of this many topics `waited` for their ledgers to move to a spare bookie.
pub(crate) fn count_ensemble_changes(topics: f64, waited: Span, cx: &mut Cx<'_>) {
    cx.ledger.add(Metric::EnsembleChanges, topics);
    cx.ledger.raise(Metric::MaxDelaySeconds, waited.as_secs_f64());
}

pub(crate) fn count_quarantine(cx: &mut Cx<'_>) {
    cx.ledger.add(Metric::Quarantines, 1.0);
}

pub(crate) fn count_election(cx: &mut Cx<'_>) {
    cx.ledger.add(Metric::LeaderChanges, 1.0);
}

pub(crate) fn record_drain(took: Span, cx: &mut Cx<'_>) {
    cx.ledger.raise(Metric::MaxDrainSeconds, took.as_secs_f64());
}

/// A broker has spent `seconds` at `load`.
#[inline]
pub(crate) fn record_load(load: f64, seconds: f64, cx: &mut Cx<'_>) {
    if seconds > 0.0 {
        cx.ledger.raise(Metric::PeakBrokerLoad, load);
    }
    if load > 1.0 {
        cx.ledger.add(Metric::OverloadSeconds, seconds);
    }
}

#[inline]
pub(crate) fn plot_load(broker: ProcessId, load: f64, cx: &mut Cx<'_>) {
    cx.ledger.sample(cx.now, Series::Load, Subject::Pod(cx.owner(broker)), load);
}

/// The loads of the brokers that serve at the end.
pub(crate) fn record_final_loads(loads: &[f64], cx: &mut Cx<'_>) {
    let (loads, count) = (loads.iter().copied(), loads.len().max(1) as f64);
    let mean = loads.clone().sum::<f64>() / count;
    let variance = loads.clone().map(|load| (load - mean) * (load - mean)).sum::<f64>() / count;
    cx.ledger.add(Metric::FinalLoadStd, variance.sqrt());
    cx.ledger.add(Metric::FinalMinLoad, loads.clone().reduce(f64::min).unwrap_or(0.0));
    cx.ledger.add(Metric::FinalMaxLoad, loads.fold(0.0, f64::max));
}
