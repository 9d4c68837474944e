//! The modular load manager: a bundle's owner holds a lease on its metadata session, and a bundle
//! has no owner until a lookup asks for one.

mod leadership;
mod placement;
mod rounds;
mod view;

use leadership::Leadership;
use placement::Placer;
use rollcast_engine::{Span, Table, Time};
use rollcast_kube::ProcessId;
use rollcast_ledger::{Cause, Trigger};
use view::View;

use crate::bundles::BundleId;
use crate::closer::Closer;
use crate::cluster::{State, Switch, Turn};
use crate::env::Env;
use crate::holdings::Holdings;
use crate::message::{Message, ModularTimer, News, Timer};
use crate::protocol::Answer;
use crate::settings::{Manager, Release};

/// Every broker owns two bundles for its health checks.
const HEARTBEAT_BUNDLES: u64 = 2;

fn await_store(process: ProcessId, timer: ModularTimer, env: &mut Env<'_, '_>) {
    env.send(Message::AwaitStore(process, Timer::Modular(timer)));
}

pub(crate) struct Modular {
    leases: Holdings<ProcessId>,
    /// When the owner will have closed the bundle. It is marked in the owner's memory only.
    unloading: Table<BundleId, Option<Time>>,
    view: View,
    placer: Placer,
    leadership: Option<Leadership>,
    terms: u32,
    pub(crate) closer: Closer,
}

impl Modular {
    pub(crate) fn settled(
        owners: impl Iterator<Item = (BundleId, ProcessId)>,
        env: &mut Env<'_, '_>,
    ) -> Self {
        let mut modular = Self {
            leases: Holdings::new(),
            unloading: Table::default(),
            view: View::settled(env),
            placer: Placer::new(env.cx.draws),
            leadership: None,
            terms: 0,
            closer: Closer::new(env.cx.draws),
        };
        owners.for_each(|(bundle, owner)| _ = modular.leases.set(bundle, Some(owner)));
        if let Some(leader) = env.facts.registry.leader(Manager::Modular) {
            let phase = env.cx.draws.stream("pulsar.shedding-phase").at(0, 0);
            modular.lead(leader, phase.within(env.conf(leader).balancing.interval), env);
        }
        modular
    }

    pub(crate) fn leased(&self, broker: ProcessId) -> &[BundleId] {
        self.leases.of(broker)
    }

    pub(crate) fn is_leased(&self, bundle: BundleId) -> bool {
        self.leases.holder(bundle).is_some()
    }

    pub(crate) fn reported(&self, broker: ProcessId) -> Option<usize> {
        self.view.report(broker).map(|report| report.bundle_count())
    }

    pub(crate) fn look_up(
        &mut self,
        bundle: BundleId,
        broker: ProcessId,
        env: &mut Env<'_, '_>,
    ) -> Answer {
        let pods = env.cx.pods;
        if let Some(holder) = self.leases.holder(bundle) {
            let address = pods.process(holder).address;
            let release = env.conf(broker).release;
            // The 5.0 guide says that a bundle caught in mid-unload cannot be reclaimed.
            let can_reclaim =
                release >= Release::V3 && !(release == Release::V5 && self.is_unloading(bundle));
            let is_heir =
                holder != broker && address == pods.process(broker).address && can_reclaim;
            return if is_heir { self.take(bundle, broker, env) } else { Answer::Owner(address) };
        }
        let registry = &env.facts.registry;
        match registry.leader(Manager::Modular) {
            Some(leader) if leader != broker && registry.is_listed(leader) => Answer::Ask(leader),
            _ if !env.facts.store.is_reachable(broker) => Answer::Stalled,
            _ => {
                let leads =
                    self.leadership.as_mut().filter(|leadership| leadership.process == broker);
                let explicit = leads.and_then(|leadership| leadership.destinations.remove(&bundle));
                let choice = explicit.or_else(|| {
                    self.placer.place(bundle, broker, &mut self.view, &self.leases, env)
                });
                choice.map_or(Answer::Refused, Answer::Chosen)
            }
        }
    }

    pub(crate) fn claim(
        &mut self,
        bundle: BundleId,
        broker: ProcessId,
        env: &mut Env<'_, '_>,
    ) -> Answer {
        match self.leases.holder(bundle) {
            None => self.take(bundle, broker, env),
            Some(_) => self.admit(bundle, broker),
        }
    }

    pub(crate) fn admit(&self, bundle: BundleId, broker: ProcessId) -> Answer {
        let is_active = self.leases.holder(bundle) == Some(broker) && !self.is_unloading(bundle);
        if is_active { Answer::Welcome } else { Answer::Refused }
    }

    pub(crate) fn missing(&self, bundle: BundleId, env: &Env<'_, '_>) -> Option<Cause> {
        let facts = env.facts;
        match self.leases.holder(bundle) {
            Some(holder) if !facts.brokers.is_running(holder) => Some(Cause::LeaseExpiry),
            Some(holder) if self.is_unloading(bundle) || !facts.brokers.is_serving(holder) => {
                Some(if facts.is_connected(holder) {
                    Cause::Handoff
                } else {
                    Cause::MetadataOutage
                })
            }
            Some(_) => None,
            None if !facts.store.has_quorum() => Some(Cause::MetadataOutage),
            None if !facts.has_candidate(
                facts.registry.newest_manager(),
                facts.bundles[bundle].namespace,
                env.cx,
            ) =>
            {
                Some(Cause::BrokerRestart)
            }
            None => match facts.registry.leader(Manager::Modular) {
                Some(leader) if facts.is_connected(leader) || !facts.registry.is_listed(leader) => {
                    None
                }
                Some(leader) if facts.brokers.is_running(leader) => Some(Cause::MetadataOutage),
                Some(_) => Some(Cause::LeaderElection),
                None => None,
            },
        }
    }

    /// Unloads a bundle, after telling the leader where it should go. Says when that is done.
    pub(crate) fn unload_to(
        &mut self,
        bundle: BundleId,
        to: Option<ProcessId>,
        trigger: Trigger,
        env: &mut Env<'_, '_>,
    ) -> Option<Time> {
        let owner =
            self.leases.holder(bundle).filter(|&owner| env.facts.brokers.is_serving(owner))?;
        if let (Some(to), Some(leadership)) = (to, &mut self.leadership)
            && env.conf(leadership.process).release >= Release::V3
        {
            leadership.destinations.insert(bundle, to);
        }
        if !self.is_unloading(bundle) {
            let done = env.cx.now + self.closer.close(bundle, owner, env);
            *self.unloading.entry(bundle) = Some(done);
            env.note(bundle, |pods| {
                format!(
                    "{} closes its topics, and sends the clients away",
                    pods.process_name(owner)
                )
            });
            env.send(Message::Close { bundle, host: owner, trigger, fences: false });
            env.remind(owner, done, ModularTimer::Closed(owner, bundle));
        }
        self.unloading[bundle]
    }

    pub(crate) fn drain(&mut self, bundle: BundleId, owner: ProcessId, env: &mut Env<'_, '_>) {
        if self.leases.holder(bundle) != Some(owner)
            || self.unload_to(bundle, None, Trigger::Shutdown, env).is_none()
        {
            env.send(Message::Unloaded(owner, bundle));
        }
    }

    /// The first step of a graceful stop. A leader goes on leading.
    pub(crate) fn disable(&self, broker: ProcessId, env: &mut Env<'_, '_>) {
        let mut at = env.cx.now;
        if !env.facts.store.is_reachable(broker) {
            await_store(broker, ModularTimer::Deregister(broker), env);
            at += env.conf(broker).session.operation_timeout;
        }
        env.remind(broker, at, ModularTimer::Deregister(broker));
    }

    /// The broker's bundles in hash order, listed once: one gained later is not drained.
    pub(crate) fn turns(&self, broker: ProcessId, env: &Env<'_, '_>) -> Vec<Turn> {
        let key = env.cx.pods.process(broker).key;
        let bundles = env.facts.bundles.shuffled(self.leased(broker), key, env.cx.draws);
        let mut turns: Vec<Turn> = bundles.into_iter().map(Turn::Bundle).collect();
        let random = env.cx.draws.stream("pulsar.heartbeat-bundles");
        for draw in (0..HEARTBEAT_BUNDLES).map(|index| random.at(key, index)) {
            let spec = env.cx.spec(broker);
            let span = spec.timing.unload(1, draw.fork(0)).min(spec.conf.serving.unload_timeout);
            turns.insert(draw.below(turns.len() + 1), Turn::Internal(span));
        }
        turns
    }

    pub(crate) fn wake(&mut self, timer: ModularTimer, env: &mut Env<'_, '_>) {
        let now = env.cx.now;
        match timer {
            // The store's return or the timeout came first.
            ModularTimer::Deregister(broker)
                if env.facts.brokers.state(broker) != State::Disabling => {}
            ModularTimer::Deregister(broker) => {
                env.out
                    .extend(env.facts.is_connected(broker).then_some(Message::Deregister(broker)));
                env.send(Message::Manager(broker, News::Disabled));
            }
            ModularTimer::Closed(broker, bundle) if !env.facts.is_connected(broker) => {
                await_store(broker, timer, env);
                env.remind(
                    broker,
                    now + env.conf(broker).session.operation_timeout,
                    ModularTimer::GiveUp(broker, bundle),
                );
            }
            ModularTimer::Closed(broker, bundle) => {
                if self.leases.holder(bundle) == Some(broker) && self.is_unloading(bundle) {
                    self.set_lease(bundle, None, env);
                    env.note(bundle, |pods| {
                        format!("{} deletes its lease", pods.process_name(broker))
                    });
                }
                env.send(Message::Unloaded(broker, bundle));
            }
            ModularTimer::GiveUp(broker, bundle) => env.send(Message::Unloaded(broker, bundle)),
            ModularTimer::Shed(term) if term == self.terms => self.shed(env),
            ModularTimer::Shed(_) => {}
        }
    }

    /// The store has deleted the session's records. Returns the bundles whose leases they were.
    pub(crate) fn session_ended(&mut self, broker: ProcessId) -> Vec<BundleId> {
        let freed = self.leases.clear(broker);
        for &bundle in &freed {
            *self.unloading.entry(bundle) = None;
        }
        self.placer.forget(broker);
        freed
    }

    /// The broker takes its leases again, and gives up the bundles that another took meanwhile.
    pub(crate) fn revalidate(&mut self, broker: ProcessId, env: &mut Env<'_, '_>) {
        let brokers = &env.facts.brokers;
        if brokers.state(broker) >= State::Closing || brokers.manager(broker) != Manager::Modular {
            return;
        }
        for &bundle in env.facts.topics.hosted(broker) {
            match self.leases.holder(bundle) {
                None => self.set_lease(bundle, Some(broker), env),
                Some(holder) if holder == broker => {}
                Some(_) => env.send(Message::Close {
                    bundle,
                    host: broker,
                    trigger: Trigger::SessionLoss,
                    fences: false,
                }),
            }
        }
    }

    pub(crate) fn published(&mut self, broker: ProcessId, env: &mut Env<'_, '_>) {
        if env.facts.registry.is_listed(broker) {
            self.view.publish(broker, env);
            self.check_splits(env);
        }
    }

    pub(crate) fn deregistered(&mut self, broker: ProcessId, env: &mut Env<'_, '_>) {
        self.view.remove(broker);
        if let Some(leadership) = &mut self.leadership {
            leadership.shedder.forget(env.cx.pods.process(broker).address.0);
        }
        self.check_splits(env);
    }

    /// A new leader has the load view, but none of its predecessor's memory.
    pub(crate) fn lead(&mut self, leader: ProcessId, first_round: Span, env: &mut Env<'_, '_>) {
        self.terms += 1;
        self.leadership = Some(Leadership::new(leader, env.conf(leader)));
        env.remind(leader, env.cx.now + first_round, ModularTimer::Shed(self.terms));
    }

    pub(crate) fn stop_leading(&mut self) {
        self.leadership = None;
    }

    pub(crate) fn split(
        &mut self,
        parent: BundleId,
        parts: [BundleId; 2],
        unloads: bool,
        env: &mut Env<'_, '_>,
    ) {
        self.leases.split(parent, parts);
        for part in parts.into_iter().filter(|_| unloads) {
            self.unload_to(part, None, Trigger::Split, env);
        }
    }

    fn check_splits(&mut self, env: &mut Env<'_, '_>) {
        let Some(leader) = self.leadership.as_ref().map(|leadership| leadership.process) else {
            return;
        };
        if self.view.has_oversized()
            && env.facts.registry.listed(Manager::Modular).len() >= 2
            && env.facts.is_connected(leader)
            && env.facts.dynamic.is_on(Switch::Splitting, leader, env.cx.scene())
        {
            self.view.propose_splits(leader, env);
        }
    }

    fn take(&mut self, bundle: BundleId, broker: ProcessId, env: &mut Env<'_, '_>) -> Answer {
        if !env.facts.is_connected(broker) {
            return Answer::Stalled;
        }
        let verb = if self.leases.holder(bundle).is_some() { "reclaims" } else { "takes" };
        env.note(bundle, |pods| {
            format!("{} {verb} its lease, for a client's lookup", pods.process_name(broker))
        });
        self.set_lease(bundle, Some(broker), env);
        Answer::Welcome
    }

    fn set_lease(&mut self, bundle: BundleId, holder: Option<ProcessId>, env: &mut Env<'_, '_>) {
        self.leases.set(bundle, holder);
        *self.unloading.entry(bundle) = None;
        env.send(Message::Changed(bundle));
    }

    fn is_unloading(&self, bundle: BundleId) -> bool {
        self.unloading.get(bundle).is_some_and(Option::is_some)
    }
}
