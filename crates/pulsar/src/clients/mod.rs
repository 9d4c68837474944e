//! The clients of each bundle, as cohorts that each have their own backoff.
//!
//! This file reacts to what brokers do to their clients. `attempt` is a client's way back, and
//! `outages` says who is unserved and why. `newcomers` are clients that start meanwhile, and
//! `proxied` is what proxies do to them.

mod attempt;
mod cohorts;
mod network;
mod newcomers;
mod outages;
mod proxied;
#[cfg(test)]
mod tests;

use cohorts::{Blame, Cohort, Cohorts, State};
pub(crate) use network::{Network, Service};
use rollcast_engine::{Draw, Draws, IdSet, Span, Stream, Ticker, Time};
use rollcast_kube::{AddressId, ProcessId, Resolver};
use rollcast_ledger::{TierId, Trigger};

use crate::bundles::{BundleId, Bundles};
use crate::cluster::Topics;
use crate::message::{CohortId, Cx, Message, Timer};
use crate::settings::CohortKind;

pub(crate) struct Clients {
    cohorts: Cohorts,
    /// The bundles with an open window.
    down: IdSet<BundleId>,

    first_brokers: usize,
    resolver: Resolver,
    random: Stream,
}

impl Clients {
    pub(crate) fn settled(bundles: &Bundles, topics: &Topics, draws: &Draws, cx: &Cx<'_>) -> Self {
        let hosts = bundles.iter().map(|(bundle, _)| topics.host(bundle));
        let mut clients = Self {
            cohorts: Cohorts::settled(hosts, cx.world().client.cohorts.len() as u8),
            down: IdSet::default(),

            first_brokers: cx.pods.live_count(),
            resolver: Resolver::default(),
            random: draws.stream("pulsar.clients"),
        };
        clients.settle_on_proxies(bundles, cx);
        clients
    }

    /// The bundles with an open window.
    pub(crate) fn down(&self) -> impl Iterator<Item = BundleId> {
        self.down.iter()
    }

    pub(crate) fn is_down(&self, bundle: BundleId) -> bool {
        self.down.contains(bundle)
    }

    /// `host` no longer serves the bundle. If it `fences`, or is silent, nobody tells the clients.
    pub(crate) fn close(
        &mut self,
        bundle: BundleId,
        host: ProcessId,
        trigger: Trigger,
        fences: bool,
        net: &mut Network<'_, '_>,
    ) {
        let is_silent = net.silent_since(host).is_some();
        net.books.host_closed(bundle, trigger);
        for id in self.cohorts.ids(bundle) {
            if self.cohorts[id].state == State::Attached(host) {
                self.cut_off(id, trigger, TierId::MAIN, net);
                self.enter(id, State::Hanging(host), None, net);
            }
            match self.cohorts[id].state {
                State::Hanging(process) if process == host && !fences && !is_silent => {
                    self.back_off(id, Span::ZERO, net)
                }
                State::Loading(process) if process == host => {
                    self.fail(id, Span::ZERO, Blame::Nothing, net)
                }
                _ => {}
            }
        }
    }

    /// `host` closes the clients that it fenced. Those that can follow a redirect get one try
    /// with no delay and no lookup.
    pub(crate) fn dismiss(
        &mut self,
        bundle: BundleId,
        host: ProcessId,
        redirect: Option<AddressId>,
        brokers: &mut impl Service,
        net: &mut Network<'_, '_>,
    ) {
        for id in self.cohorts.ids(bundle) {
            if self.cohorts[id].state == State::Hanging(host) {
                match redirect.filter(|_| self.kind(id, net).follows_redirects) {
                    Some(address) => self.follow_redirect(id, address, brokers, net),
                    None => self.back_off(id, Span::ZERO, net),
                }
            }
        }
    }

    /// The broker's sockets close. Its topics must be closed first.
    pub(crate) fn disconnect(&mut self, process: ProcessId, net: &mut Network<'_, '_>) {
        for id in self.waiting_on(process) {
            match self.cohorts[id].state {
                State::Hanging(_) => self.back_off(id, Span::ZERO, net),
                _ => self.fail(id, Span::ZERO, Blame::Nothing, net),
            }
        }
    }

    /// The broker goes silent, which a client learns only from its keep-alive.
    pub(crate) fn silence(
        &mut self,
        process: ProcessId,
        trigger: Trigger,
        net: &mut Network<'_, '_>,
    ) {
        for &bundle in net.hosted(process) {
            self.close(bundle, process, trigger, true, net);
        }
        for id in self.waiting_on(process) {
            let state = match self.cohorts[id].state {
                hanging @ State::Hanging(_) => hanging,
                _ => State::Held(process),
            };
            self.enter(id, state, Some(self.notices_silence(id, process, net)), net);
        }
    }

    /// The broker runs again, and answers whoever still waits.
    pub(crate) fn thaw(&mut self, process: ProcessId, net: &mut Network<'_, '_>) {
        for id in self.waiting_on(process) {
            match self.cohorts[id].state {
                State::Hanging(_) if net.host(id.bundle) == Some(process) => {
                    self.attach(id, process, net)
                }
                State::Hanging(_) => self.back_off(id, Span::ZERO, net),
                _ => self.enter(id, State::Waiting, Some(net.cx.now), net),
            }
        }
    }

    /// A starting broker gets round to the requests that it held, and refuses them.
    pub(crate) fn release_held(&mut self, process: ProcessId, net: &mut Network<'_, '_>) {
        for id in self.waiting_on(process) {
            if self.cohorts[id].state == State::Held(process) {
                self.fail(id, Span::ZERO, Blame::Nothing, net);
            }
        }
    }

    /// The parts of a bundle that is served have its clients.
    pub(crate) fn split(&mut self, parent: BundleId) {
        self.cohorts.split(parent);
    }

    fn cut_off(&mut self, id: CohortId, trigger: Trigger, tier: TierId, net: &mut Network<'_, '_>) {
        let cohort = &mut self.cohorts[id];
        cohort.tier = tier;
        (cohort.failures, cohort.mandatory_stop, cohort.blame) = (0, Time::NEVER, Blame::Nothing);
        cohort.outages += 1;
        if self.down.insert(id.bundle) {
            net.books.open_window(id.bundle, trigger, tier, net.cx);
        }
        if let Some(nth) = id.as_producers() {
            net.books.set_cut_off(id.bundle, nth, true, net.bundles, net.cx);
        }
    }

    /// Changes a cohort's state, with a timer if it has one.
    #[inline]
    fn enter(
        &mut self,
        id: CohortId,
        state: State,
        until: Option<Time>,
        net: &mut Network<'_, '_>,
    ) {
        let cohort = &mut self.cohorts[id];
        (cohort.state, cohort.epoch) = (state, cohort.epoch.wrapping_add(1));
        if let Some(until) = until {
            net.cx.schedule(until, Timer::Client(id, cohort.epoch).into());
        }
        Self::changed(id.bundle, net);
    }

    #[inline]
    fn changed(bundle: BundleId, net: &mut Network<'_, '_>) {
        if !matches!(net.out.unread().last(), Some(&Message::Changed(last)) if last == bundle) {
            net.send(Message::Changed(bundle));
        }
    }

    fn notices_silence(&self, id: CohortId, broker: ProcessId, net: &Network<'_, '_>) -> Time {
        self.keep_alive_fails(id, net.silent_since(broker).unwrap_or(net.cx.now), net)
    }

    /// The client pings at a fixed period, and closes at the next tick if there was no answer.
    fn keep_alive_fails(&self, id: CohortId, since: Time, net: &Network<'_, '_>) -> Time {
        let period = net.cx.world().client.keep_alive;
        let phase = self.random.at(net.bundles[id.bundle].key, u64::MAX).fork(id.kind.into());
        Ticker::new(Time::ZERO + phase.within(period), period).next_after(since) + period
    }

    /// The cohorts, other than attached ones, that have a connection to the broker.
    fn waiting_on(&self, broker: ProcessId) -> Vec<CohortId> {
        let waits = |&id: &CohortId| match self.cohorts[id].state {
            State::Hanging(process)
            | State::Connecting(process)
            | State::Loading(process)
            | State::Held(process)
            | State::Stalled(process)
            | State::Deferred(process) => process == broker,
            State::Absent
            | State::Attached(_)
            | State::Waiting
            | State::Dialling
            | State::Muted(_) => false,
        };
        self.down.iter().flat_map(|bundle| self.cohorts.ids(bundle)).filter(waits).collect()
    }

    /// The randomness of the cohort's present attempt.
    #[inline]
    fn draw(&self, id: CohortId, net: &Network<'_, '_>) -> Draw {
        let Cohort { outages, failures, .. } = self.cohorts[id];
        let count = u64::from(outages) << 40 | u64::from(failures) << 8 | u64::from(id.kind);
        self.random.at(net.bundles[id.bundle].key, count)
    }

    #[inline]
    fn kind(&self, id: CohortId, net: &Network<'_, '_>) -> CohortKind {
        net.cx.world().client.cohorts[usize::from(id.kind)]
    }
}
