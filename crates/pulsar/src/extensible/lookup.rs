//! Any broker answers a lookup from its own copy of the table.

use rollcast_kube::{AddressId, ProcessId};
use rollcast_ledger::Cause;

use super::channel::State;
use super::ownership::Ownership;
use super::view::Pool;
use crate::bundles::BundleId;
use crate::cluster::{self, process_at};
use crate::env::Env;
use crate::protocol::Answer;
use crate::settings::Manager;

impl Ownership {
    pub(crate) fn look_up(
        &mut self,
        bundle: BundleId,
        broker: ProcessId,
        env: &mut Env<'_, '_>,
    ) -> Answer {
        if self.refuses_lookups(broker, env) {
            return Answer::Refused;
        }
        match self.seen_by(broker, bundle, env) {
            State::Owned { by, .. } if env.facts.registry.at(by).is_some() => Answer::Owner(by),
            State::Assigning { to, .. } | State::Releasing { to: Some(to), .. } => {
                Answer::Owner(to)
            }
            State::Owned { .. } | State::Releasing { .. } => Answer::Deferred,
            State::Deleted => Answer::Refused,
            State::Init | State::Free => {
                let record = self.channel.record(bundle);
                // A broker whose copy is behind writes a version that loses.
                if matches!(record.state, State::Init | State::Free) {
                    let mut pool = Pool::new(broker, None, true);
                    let Some(to) = self.view.choose(bundle, record.version, &mut pool, env) else {
                        return Answer::Refused;
                    };
                    self.write(
                        broker,
                        bundle,
                        record.next(State::Assigning { to, from: None }),
                        env,
                    );
                }
                Answer::Deferred
            }
        }
    }

    pub(crate) fn admit(&self, bundle: BundleId, broker: ProcessId, env: &Env<'_, '_>) -> Answer {
        let own = env.cx.pods.process(broker).address;
        let is_own = |state| matches!(state, State::Owned { by, .. } if by == own);
        match self.channel.record(bundle).state {
            _ if self.refuses_lookups(broker, env) => Answer::Refused,
            state if is_own(state) && is_own(self.seen_by(broker, bundle, env)) => Answer::Welcome,
            State::Owned { by: to, .. }
            | State::Assigning { to, .. }
            | State::Releasing { to: Some(to), .. }
                if to == own =>
            {
                Answer::Deferred
            }
            _ => Answer::Refused,
        }
    }

    /// A deferred lookup ends when its broker sees an owner that is registered, or none.
    pub(crate) fn resume(
        &self,
        bundle: BundleId,
        broker: ProcessId,
        env: &Env<'_, '_>,
    ) -> Option<Answer> {
        if self.links.deaf_since(broker, env).is_some() {
            return None;
        }
        match self.channel.record(bundle).state {
            State::Owned { by, .. } if env.facts.registry.at(by).is_some() => {
                Some(Answer::Owner(by))
            }
            State::Free | State::Deleted if self.channel.written_at(bundle) == env.cx.now => {
                Some(Answer::Refused)
            }
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn missing(&self, bundle: BundleId, env: &Env<'_, '_>) -> Option<Cause> {
        let facts = env.facts;
        let state = self.channel.record(bundle).state;
        let blocked = || self.blockage(env);
        let Some(holder) = state.holder() else {
            let nobody =
                !facts.has_candidate(Manager::Extensible, facts.bundles[bundle].namespace, env.cx);
            return if nobody { Some(Cause::BrokerRestart) } else { blocked() };
        };
        match self.runs_at(holder, env) {
            Some(broker) if facts.brokers.state(broker) < cluster::State::Serving => {
                Some(Cause::BrokerRestart)
            }
            Some(broker) if state.is_in_flight() || !facts.brokers.is_serving(broker) => {
                blocked().or(Some(Cause::Handoff))
            }
            Some(broker) if self.refuses_lookups(broker, env) => Some(Cause::MetadataOutage),
            Some(broker) => blocked().filter(|_| self.is_behind(broker, bundle, env)),
            None if facts.registry.at(holder).is_some() => Some(Cause::CrashRecovery),
            None if facts.registry.listed(Manager::Extensible).is_empty() => {
                Some(Cause::BrokerRestart)
            }
            None => blocked().or(Some(Cause::CrashRecovery)),
        }
    }

    /// What keeps the channel from working, if anything.
    fn blockage(&self, env: &Env<'_, '_>) -> Option<Cause> {
        let leader = env.facts.registry.leader(Manager::Extensible);
        let is_broken = leader.is_none() || !self.links.all_work();
        let is_in_store = |leader| env.conf(leader).channel.in_metadata_store;
        if !env.facts.store.has_quorum() && (is_broken || leader.is_some_and(is_in_store)) {
            Some(Cause::MetadataOutage)
        } else {
            is_broken.then_some(Cause::LeaderElection)
        }
    }

    fn runs_at(&self, address: AddressId, env: &Env<'_, '_>) -> Option<ProcessId> {
        process_at(address, env.cx.pods).filter(|&broker| env.facts.brokers.is_running(broker))
    }

    fn refuses_lookups(&self, broker: ProcessId, env: &Env<'_, '_>) -> bool {
        env.facts.store.is_lost(broker) && env.conf(broker).channel.in_metadata_store
    }

    /// Whether the broker has yet to see the bundle's present state.
    #[inline]
    fn is_behind(&self, broker: ProcessId, bundle: BundleId, env: &Env<'_, '_>) -> bool {
        self.links.deaf_since(broker, env).is_some_and(|since| {
            self.channel.state_as_of(bundle, since) != self.channel.record(bundle).state
        })
    }

    #[inline]
    fn seen_by(&self, broker: ProcessId, bundle: BundleId, env: &Env<'_, '_>) -> State {
        match self.links.deaf_since(broker, env) {
            Some(since) => self.channel.state_as_of(bundle, since),
            None => self.channel.record(bundle).state,
        }
    }
}
