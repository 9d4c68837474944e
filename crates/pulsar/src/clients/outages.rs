//! What the cohorts' states amount to: who is unserved, and why.

use rollcast_kube::ProcessId;
use rollcast_ledger::{Cause, TierId, Trigger, Why};

use super::Clients;
use super::cohorts::{Blame, Cohort, State};
use super::network::{Network, Service};
use crate::bundles::BundleId;
use crate::message::{CohortId, Message};
use crate::protocol::Reach;
use crate::settings::Side;
use crate::stack::Stall;
use crate::stack::settings::{BOOKIES, PROXIES, ZOOKEEPER};

impl Clients {
    /// Brings the bundle's window up to date.
    #[inline]
    pub(crate) fn account(
        &mut self,
        bundle: BundleId,
        brokers: &impl Service,
        net: &mut Network<'_, '_>,
    ) {
        if self.down.contains(bundle) {
            self.update_window(bundle, brokers, net);
        }
    }

    fn update_window(
        &mut self,
        bundle: BundleId,
        brokers: &impl Service,
        net: &mut Network<'_, '_>,
    ) {
        let (mut unserved, own) = Self::waiting(self.cohorts.of(bundle), bundle, net);
        let stalls = net.truth().stack.stalls(bundle);
        let mut why = match (stalls.reason.filter(|_| stalls.share() >= unserved), own) {
            (Some(stall), _) => why_stalled(stall),
            // Whatever the cluster does, it cannot reach clients on a dead connection.
            (_, Some((cohort, Cause::KeepAlive))) => Self::blame(cohort, Cause::KeepAlive),
            (_, Some((cohort, cause))) => match brokers.missing(bundle, &net.far_end()) {
                Some(missing) => missing.into(),
                None => Self::blame(cohort, cause),
            },
            (None, None) => {
                self.down.remove(bundle);
                let outage = net.books.close_window(bundle, net.cx);
                return net.send(Message::Recovered(bundle, outage));
            }
        };
        if why.cause == Cause::MetadataOutage && net.cx.world().stack.zookeeper.is_some() {
            why.tier = ZOOKEEPER;
        }
        if stalls.reason.is_some() {
            unserved += (1.0 - unserved) * stalls.share();
        }
        net.books.explain(bundle, unserved, why, net.cx);
    }

    /// The share of a bundle's clients that waits, and the cohort that is furthest from being back.
    #[inline]
    fn waiting<'c>(
        cohorts: &'c [Cohort],
        bundle: BundleId,
        net: &Network<'_, '_>,
    ) -> (f64, Option<(&'c Cohort, Cause)>) {
        let (mut unserved, mut furthest, mut least_progress) = (0.0, None, u8::MAX);
        let kinds = net.cx.world().client.cohorts.as_chunks::<2>().0;
        for (sides, kinds) in cohorts.as_chunks::<2>().0.iter().zip(kinds) {
            // A consumer has nothing to read until its producers are back.
            let mut waits = false;
            for (cohort, kind) in sides.iter().zip(kinds) {
                if let Some(cause) = Self::waits_for(cohort, bundle, net) {
                    let progress = if cause == Cause::KeepAlive { 0 } else { 1 + cause as u8 };
                    if progress < least_progress {
                        (furthest, least_progress) = (Some((cohort, cause)), progress);
                    }
                    waits = true;
                }
                unserved += if waits { kind.share / 2.0 } else { 0.0 };
            }
        }
        (unserved.min(1.0), furthest)
    }

    /// Some of the bundle's ledgers have stopped taking writes, or take them again. Their producers
    /// wait, and so their consumers have nothing to read.
    pub(crate) fn stalled(
        &mut self,
        bundle: BundleId,
        trigger: Trigger,
        net: &mut Network<'_, '_>,
    ) {
        let stalls = net.truth().stack.stalls(bundle);
        if stalls.reason.is_some() && self.down.insert(bundle) {
            net.books.open_window(bundle, trigger, BOOKIES, net.cx);
        }
        net.books.set_stalls(bundle, stalls, net.bundles, net.cx);
        Self::changed(bundle, net);
    }

    pub(super) fn attach(&mut self, id: CohortId, process: ProcessId, net: &mut Network<'_, '_>) {
        let bundle = id.bundle;
        debug_assert_eq!(
            net.truth().topics.host(bundle),
            Some(process),
            "clients attach only to the host"
        );
        let (side, attempts) = (self.kind(id, net).side, self.cohorts[id].failures);
        net.note(bundle, |pods| {
            let clients = if side == Side::Producer { "producers" } else { "consumers" };
            let how = if attempts == 0 {
                "with no lookup".into()
            } else {
                format!("at attempt {attempts}")
            };
            format!("its {clients} are back on {}, {how}", pods.process_name(process))
        });
        self.enter(id, State::Attached(process), None, net);
        if side == Side::Producer && net.truth().stack.stalls(bundle).reason.is_some() {
            net.send(Message::RetryRecovery(bundle, attempts));
        }
        let bundles = net.bundles;
        net.books.set_strain(bundle, net.truth().topics.loads.strain(process), bundles, net.cx);
        if let Some(nth) = id.as_producers() {
            net.books.set_cut_off(bundle, nth, false, bundles, net.cx);
        }
        net.books.serve(bundle, process, net.cx);
    }

    /// What the cohort itself still lacks, if the cluster lacks nothing.
    #[inline(always)]
    fn waits_for(cohort: &Cohort, bundle: BundleId, net: &Network<'_, '_>) -> Option<Cause> {
        match cohort.state {
            State::Absent | State::Attached(_) => None,
            State::Waiting if cohort.blame == Blame::Nothing => Some(Cause::ClientBackoff),
            State::Waiting if cohort.blame == Blame::NoReadyBroker => Some(Cause::BrokerRestart),
            State::Connecting(_) | State::Deferred(_) => Some(Cause::Lookup),
            State::Hanging(broker) if net.silent_since(broker).is_none() => Some(Cause::Handoff),
            State::Loading(host) if net.reaches_store(host) => Some(Cause::TopicLoad),
            _ => Some(Self::obstacle(cohort, bundle, net)),
        }
    }

    /// The same, for the rarer states. One that hangs here has a silent broker, and one that loads
    /// has a host with no metadata store.
    #[inline(never)]
    fn obstacle(cohort: &Cohort, bundle: BundleId, net: &Network<'_, '_>) -> Cause {
        match (cohort.state, cohort.blame) {
            (State::Held(broker), _) if net.silent_since(broker).is_some() => Cause::KeepAlive,
            (State::Hanging(_) | State::Muted(_), _) => Cause::KeepAlive,
            (State::Waiting, Blame::NoProxy) if Self::lacks_proxy(net) => Cause::ProxyRestart,
            (State::Waiting, Blame::TooFewBookies(needed))
                if net.truth().stack.lacks_bookies(needed) =>
            {
                Cause::TooFewBookies
            }
            (State::Loading(_) | State::Stalled(_), _) => Cause::MetadataOutage,
            (State::Held(_), Blame::NoReadyBroker) => Cause::BrokerRestart,
            (State::Waiting | State::Held(_) | State::Dialling, Blame::DeadChoice(process))
                if net.truth().registry.is_listed(process) =>
            {
                Cause::LeaseExpiry
            }
            (State::Held(_), _) => Cause::Lookup,
            (State::Dialling, _) => Cause::ConnectTimeout,
            (State::Waiting, Blame::Dns) => Cause::Dns,
            (State::Waiting, Blame::SlowLoad) if net.truth().topics.is_loading(bundle) => {
                Cause::TopicLoad
            }
            _ => Cause::ClientBackoff,
        }
    }

    fn lacks_proxy(net: &Network<'_, '_>) -> bool {
        let pods = &net.cx.tiers[PROXIES];
        let mut proxies = pods.service().iter().filter_map(|&pod| pods.pod(pod).process);
        !proxies.any(|proxy| net.truth().stack.reach_proxy(proxy) == Reach::Open)
    }

    /// A client's way back counts against the tier that sent it on that way.
    #[inline]
    fn blame(cohort: &Cohort, cause: Cause) -> Why {
        cause.in_tier(match (cohort.state, cause) {
            (State::Muted(_), _) | (_, Cause::ProxyRestart) => PROXIES,
            (_, Cause::TooFewBookies) => BOOKIES,
            (_, Cause::ClientBackoff | Cause::Lookup | Cause::ConnectTimeout) => cohort.tier,
            _ => TierId::MAIN,
        })
    }

    pub(super) fn post_stalls(bundle: BundleId, net: &mut Network<'_, '_>) {
        net.books.set_stalls(bundle, net.truth().stack.stalls(bundle), net.bundles, net.cx);
    }
}

fn why_stalled(stall: Stall) -> Why {
    match stall {
        Stall::Metadata => Cause::MetadataOutage.into(),
        Stall::Recovery => Cause::LedgerRecovery.in_tier(BOOKIES),
        Stall::TooFewBookies => Cause::TooFewBookies.in_tier(BOOKIES),
        Stall::SilentBookie => Cause::SilentBookie.in_tier(BOOKIES),
    }
}
