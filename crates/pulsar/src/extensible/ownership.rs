//! The channel in use: brokers write records, and act on those that they see.

use rollcast_engine::{IdSet, Span, Stream, Table, Time};
use rollcast_kube::{AddressId, ProcessId};
use rollcast_ledger::Trigger;

use super::channel::{Channel, Record, State, Write};
use super::links::Links;
use super::view::{Pool, View};
use crate::bundles::BundleId;
use crate::closer::Closer;
use crate::cluster::{self, process_at};
use crate::env::Env;
use crate::message::{ExtensibleTimer, Message, Timer};
use crate::settings::{Manager, Release, Side};

pub(crate) struct Ownership {
    pub(super) channel: Channel,
    pub(super) links: Links,
    pub(super) view: View,
    /// Writes on their way to the log, and the slots that are free.
    writes: Vec<Write>,
    free_slots: Vec<u32>,
    /// The version of each bundle's record that its holder has acted on, and which process did.
    acted: Table<BundleId, Option<(u32, ProcessId)>>,
    /// Bundles whose clients hang on a source, until it sees how the transfer ended.
    fenced: Table<ProcessId, IdSet<BundleId>>,
    pub(super) random: Stream,
    pub(crate) closer: Closer,
}

impl Ownership {
    pub(super) fn settled(
        owners: impl Iterator<Item = (BundleId, ProcessId)>,
        env: &mut Env<'_, '_>,
    ) -> Self {
        let mut ownership = Self {
            channel: Channel::new(),
            links: Links::new(env.cx.draws),
            view: View::settled(env),
            writes: Vec::new(),
            free_slots: Vec::new(),
            acted: Table::default(),
            fenced: Table::default(),
            random: env.cx.draws.stream("pulsar.channel"),
            closer: Closer::new(env.cx.draws),
        };
        for (bundle, owner) in owners {
            let owned = State::Owned { by: env.cx.pods.process(owner).address, from: None };
            ownership.channel.commit(
                Time::ZERO - Span::LONGEST,
                bundle,
                ownership.channel.record(bundle).next(owned),
            );
        }

        ownership
    }

    pub(crate) fn held(&self, address: AddressId) -> &[BundleId] {
        self.channel.held(address)
    }

    pub(crate) fn reported(&self, address: AddressId) -> Option<usize> {
        self.view.report(address).map(|report| report.bundles)
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.links.all_work() || self.free_slots.len() < self.writes.len()
    }

    /// The write in `slot` reaches the log. Returns it, if it won.
    pub(super) fn commit(&mut self, slot: u32, env: &mut Env<'_, '_>) -> Option<Write> {
        self.free_slots.push(slot);
        let (bundle, record) = self.writes[slot as usize];
        debug_assert!(
            self.channel.is_legal(bundle, record),
            "{record:?} after {:?}",
            self.channel.record(bundle)
        );
        self.channel.commit(env.cx.now, bundle, record).then(|| {
            self.committed(bundle, record, env);
            (bundle, record)
        })
    }

    /// `source` has closed the bundle's topics, and passes it on.
    pub(super) fn closed(&mut self, source: ProcessId, bundle: BundleId, env: &mut Env<'_, '_>) {
        let record = self.channel.record(bundle);
        if let State::Releasing { from, to } = record.state
            && self.acted[bundle] == Some((record.version, source))
        {
            let next = to.map_or(State::Free, |to| State::Assigning { to, from: Some(from) });
            self.write(source, bundle, record.next(next), env);
            self.view.tombstone(source, env);
        }
    }

    pub(super) fn retry_link(&mut self, broker: ProcessId, side: Side, env: &mut Env<'_, '_>) {
        if self.links.wake(broker, side, env) {
            self.catch_up(broker, env);
            // Clients wait for a broker's reader, or for the channel as a whole.
            if side == Side::Consumer || self.links.all_work() {
                env.send(Message::ChangedAll);
            }
        }
    }

    /// An operator's unload. Returns whether it was accepted.
    pub(crate) fn unload(
        &mut self,
        bundle: BundleId,
        to: Option<ProcessId>,
        env: &mut Env<'_, '_>,
    ) -> bool {
        let is_up = |&&broker: &&ProcessId| env.facts.brokers.is_serving(broker);
        let writer = env.facts.registry.listed(Manager::Extensible).iter().find(is_up);
        let to = to.map(|to| env.cx.pods.process(to).address);
        writer.is_some_and(|&writer| self.release(writer, bundle, to, Trigger::ManualUnload, env))
    }

    /// The owner writes both parts as its own. No client notices.
    pub(crate) fn split(&mut self, parent: BundleId, parts: [BundleId; 2], now: Time) {
        let record = self.channel.record(parent);
        self.channel.commit(now, parent, Record { force: true, ..record.next(State::Deleted) });
        for part in parts.into_iter().filter(|_| matches!(record.state, State::Owned { .. })) {
            self.channel.commit(now, part, self.channel.record(part).next(record.state));
        }
    }

    /// Whether the bundle's record is at rest, so that its owner can split it.
    pub(crate) fn is_at_rest(&self, bundle: BundleId) -> bool {
        !self.channel.record(bundle).state.is_in_flight()
    }

    pub(crate) fn published(&mut self, broker: ProcessId, env: &Env<'_, '_>) {
        self.view.publish(broker, env);
    }

    pub(crate) fn stats_refreshed(&mut self, broker: ProcessId, env: &mut Env<'_, '_>) {
        self.view.stats_refreshed(broker, env);
    }

    /// The broker's channel is up. If the topic has no host, its clients start out backing off.
    pub(crate) fn serving(&mut self, broker: ProcessId, env: &mut Env<'_, '_>) {
        let leader = env.facts.registry.leader(Manager::Extensible);
        if !leader.is_some_and(|leader| env.facts.brokers.is_running(leader)) {
            self.links.cut(&[broker], false, env);
        }
        env.send(Message::Republish { process: broker, resets: false });
        self.catch_up(broker, env);
    }

    /// The broker has died, or gone silent.
    pub(super) fn lose(&mut self, broker: ProcessId, is_silent: bool, env: &mut Env<'_, '_>) {
        if env.facts.registry.leader(Manager::Extensible) == Some(broker) {
            self.cut_links(is_silent, env);
        }
        if env.facts.brokers.state(broker) == cluster::State::Dead {
            self.links.forget(broker);
            *self.fenced.entry(broker) = IdSet::default();
        }
    }

    pub(crate) fn thaw(&mut self, broker: ProcessId, env: &mut Env<'_, '_>) {
        let hosts_topic = env.facts.registry.leader(Manager::Extensible) == Some(broker);
        let resumed = if hosts_topic { self.links.resume() } else { Vec::new() };
        for broker in resumed.into_iter().chain([broker]) {
            self.catch_up(broker, env);
        }
    }

    /// With the table in the metadata store, a broker that has lost its session closes its topics.
    pub(crate) fn session_lost(&self, broker: ProcessId, env: &mut Env<'_, '_>) {
        for &bundle in env
            .facts
            .topics
            .hosted(broker)
            .iter()
            .filter(|_| env.cx.spec(broker).conf.channel.in_metadata_store)
        {
            env.out.push(Message::Close {
                bundle,
                host: broker,
                trigger: Trigger::SessionLoss,
                fences: false,
            });
        }
    }

    pub(crate) fn store_changed(&mut self, env: &mut Env<'_, '_>) {
        for &broker in env.facts.registry.listed(Manager::Extensible) {
            if env.conf(broker).channel.in_metadata_store {
                self.catch_up(broker, env);
            }
        }
    }

    /// The broker sends the writes that it had to hold, and acts on the records that it missed.
    fn catch_up(&mut self, broker: ProcessId, env: &mut Env<'_, '_>) {
        if !env.facts.brokers.is_running(broker) {
            return;
        }
        if self.links.can_write(broker, env) {
            for (bundle, record) in self.links.take_queued(broker) {
                self.write(broker, bundle, record, env);
            }
        }
        if !self.hears(broker, true, env) {
            return;
        }
        let address = env.cx.pods.process(broker).address;
        let fenced = self.fenced.get(broker).into_iter().flat_map(IdSet::iter);
        let stale = env.facts.topics.hosted(broker).iter().copied();
        let stale =
            stale.filter(|&bundle| self.channel.record(bundle).state.holder() != Some(address));
        for bundle in fenced.chain(stale).collect::<Vec<_>>() {
            self.let_go(broker, bundle, env);
        }
        for bundle in self
            .held(address)
            .iter()
            .copied()
            .filter(|&bundle| !self.is_at_rest(bundle))
            .collect::<Vec<_>>()
        {
            self.act(bundle, env);
        }
    }

    pub(super) fn cut_links(&mut self, is_silent: bool, env: &mut Env<'_, '_>) {
        let listed = env.facts.registry.listed(Manager::Extensible).iter().copied();
        let has_channel = |&broker: &ProcessId| {
            matches!(
                env.facts.brokers.state(broker),
                cluster::State::Serving | cluster::State::Disabling
            )
        };
        let brokers: Vec<ProcessId> = listed.filter(has_channel).collect();
        self.links.cut(&brokers, is_silent, env);
    }

    /// Starts a transfer, or with no destination an unload.
    pub(super) fn release(
        &mut self,
        writer: ProcessId,
        bundle: BundleId,
        to: Option<AddressId>,
        reason: Trigger,
        env: &mut Env<'_, '_>,
    ) -> bool {
        let record = self.channel.record(bundle);
        let State::Owned { by: from, .. } = record.state else { return false };
        if to != Some(from) {
            self.write(
                writer,
                bundle,
                Record { reason, ..record.next(State::Releasing { from, to }) },
                env,
            );
        }
        to != Some(from)
    }

    /// Returns when the write is stored, unless it has to wait for the broker's link.
    pub(super) fn write(
        &mut self,
        writer: ProcessId,
        bundle: BundleId,
        record: Record,
        env: &mut Env<'_, '_>,
    ) -> Option<Time> {
        if !self.links.can_write(writer, env) {
            self.links.queue(writer, (bundle, record));
            return None;
        }
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.writes.push((bundle, record));
            self.writes.len() as u32 - 1
        });
        self.writes[slot as usize] = (bundle, record);
        let draw = self.random.at(env.facts.bundles[bundle].key, record.version.into());
        let stored = env.cx.now + env.cx.spec(writer).timing.channel.sample(draw);
        env.cx.schedule(stored, Timer::Extensible(ExtensibleTimer::Commit(slot)).into());
        Some(stored)
    }

    fn committed(&mut self, bundle: BundleId, record: Record, env: &mut Env<'_, '_>) {
        env.note(bundle, |pods| {
            let name = |address| pods.pod_name(pods.pod_at(address));
            match record.state {
                State::Releasing { from, .. } => {
                    format!("the channel tells {} to release it", name(from))
                }
                State::Assigning { to, .. } => format!("the channel assigns it to {}", name(to)),
                State::Owned { by, .. } if record.force => {
                    format!("an override makes {} its owner", name(by))
                }
                State::Owned { by, .. } => format!("{} confirms that it owns it", name(by)),
                _ => "the channel marks it free".into(),
            }
        });
        if record.state.is_in_flight() {
            self.act(bundle, env);
            return env.send(Message::Changed(bundle));
        }
        let (owner, source) = match record.state {
            State::Owned { by, from } => (Some(by), from),
            _ => (None, None),
        };
        let process = |address: Option<AddressId>| process_at(address?, env.cx.pods);
        let (gainer, losers) = (process(owner), [process(source), env.facts.topics.host(bundle)]);
        if let Some(gainer) = gainer.filter(|&gainer| self.hears(gainer, record.force, env)) {
            self.view.tombstone(gainer, env);
        }
        for loser in losers.into_iter().flatten() {
            if env.facts.brokers.manager(loser) == Manager::Extensible {
                self.let_go(loser, bundle, env);
            }
        }

        env.send(Message::Decided(bundle));
    }

    /// The holder of a record in flight does its part, if it can see it and has not yet.
    fn act(&mut self, bundle: BundleId, env: &mut Env<'_, '_>) {
        let record = self.channel.record(bundle);
        let holder = record.state.holder().and_then(|address| process_at(address, env.cx.pods));
        let Some(broker) = holder.filter(|&broker| self.hears(broker, record.force, env)) else {
            return;
        };
        if self.acted.entry(bundle).replace((record.version, broker))
            == Some((record.version, broker))
        {
            return;
        }
        match record.state {
            State::Assigning { to, from } => {
                _ = self.write(broker, bundle, record.next(State::Owned { by: to, from }), env)
            }
            State::Releasing { to, .. } => {
                let fences = to.is_some() && env.conf(broker).channel.multi_phase;
                if fences {
                    self.fenced.entry(broker).insert(bundle);
                }
                env.send(Message::Close { bundle, host: broker, trigger: record.reason, fences });
                let closed = env.cx.now + self.closer.close(bundle, broker, env);
                env.remind(broker, closed, ExtensibleTimer::Closed(broker, bundle));
            }
            _ => {}
        }
    }

    /// A broker that had the bundle sees where it went, and lets its clients go.
    fn let_go(&mut self, host: ProcessId, bundle: BundleId, env: &mut Env<'_, '_>) {
        let (record, address) = (self.channel.record(bundle), env.cx.pods.process(host).address);
        let is_leaving_host =
            record.state.is_in_flight() && record.state.parties()[0] == Some(address);
        if is_leaving_host || !self.hears(host, record.force, env) {
            return;
        }
        let was_fenced = self.fenced.entry(host).remove(bundle);
        match record.state {
            State::Owned { by, .. } if was_fenced && !record.force => {
                env.send(Message::Dismiss { bundle, host, redirect: Some(by) });
            }
            state if was_fenced || state.holder() != Some(address) => {
                env.send(Message::Close { bundle, host, trigger: record.reason, fences: false });
            }
            _ => {}
        }
    }

    /// Whether the broker acts on a record now. One that is stopping ignores all but forced ones,
    /// and so never redirects its clients. Release 5.0 follows the guide, which says that it does.
    fn hears(&self, broker: ProcessId, is_forced: bool, env: &Env<'_, '_>) -> bool {
        let brokers = &env.facts.brokers;
        let listens = match brokers.state(broker) {
            cluster::State::Serving => true,
            cluster::State::Disabling => is_forced || env.conf(broker).release == Release::V5,
            _ => false,
        };
        listens
            && brokers.manager(broker) == Manager::Extensible
            && brokers.is_running(broker)
            && self.links.deaf_since(broker, env).is_none()
    }

    /// The forced record that takes a bundle from whoever has it. An owner that `can_release`
    /// closes it first.
    pub(super) fn override_of(
        &mut self,
        bundle: BundleId,
        can_release: bool,
        reason: Trigger,
        pool: &mut Pool,
        env: &Env<'_, '_>,
    ) -> Record {
        let record = self.channel.record(bundle);
        let state = match (record.state, self.view.choose(bundle, record.version, pool, env)) {
            (_, None) => State::Free,
            (State::Owned { by, .. }, to) if can_release => State::Releasing { from: by, to },
            (state, Some(by)) => State::Owned { by, from: state.parties()[0] },
        };
        Record { force: true, reason, ..record.next(state) }
    }

    /// The bundles that an address owns, or that are on their way to or from it.
    pub(super) fn involving(&self, address: AddressId) -> Vec<BundleId> {
        let is_passing = |&bundle: &BundleId| {
            let state = self.channel.record(bundle).state;
            state.holder() != Some(address) && state.parties().contains(&Some(address))
        };
        let passing = self.channel.in_flight().filter(is_passing);
        self.held(address).iter().copied().chain(passing).collect()
    }
}
