//! A load manager belongs to a broker process, so a migration runs both kinds at once. This is
//! where a request finds the right one.

use rollcast_engine::{Draw, Draws, Span, Stream, Table};
use rollcast_kube::ProcessId;
use rollcast_ledger::{Cause, Trigger};

use crate::bundles::BundleId;
use crate::clients::Answer;
use crate::cluster::Facts;
use crate::extensible::Extensible;
use crate::message::Env;
use crate::modular::Modular;
use crate::settings::Manager;

pub(crate) struct Managers {
    pub(crate) modular: Modular,
    pub(crate) extensible: Extensible,
    /// The kind that last dealt with each bundle.
    asked: Table<BundleId, Manager>,
}

impl Managers {
    pub(crate) fn settled(
        owners: &Table<BundleId, Option<ProcessId>>,
        env: &mut Env<'_, '_>,
    ) -> Self {
        let facts = env.facts;
        let kind = |owner: &Option<ProcessId>| owner.map(|owner| facts.brokers.manager(owner));
        let of_kind = |manager| {
            owners
                .iter()
                .filter(move |(_, owner)| kind(owner) == Some(manager))
                .filter_map(|(bundle, owner)| Some((bundle, (*owner)?)))
        };
        Self {
            modular: Modular::settled(of_kind(Manager::Modular), env),
            extensible: Extensible::settled(of_kind(Manager::Extensible), env),
            asked: owners.rows().iter().map(|owner| kind(owner).unwrap_or_default()).collect(),
        }
    }

    /// A lookup arrives at `entry`. If the broker that started last runs the other kind, every
    /// lookup goes to a broker of that kind.
    pub(crate) fn look_up(
        &mut self,
        bundle: BundleId,
        entry: ProcessId,
        draw: Draw,
        env: &mut Env<'_, '_>,
    ) -> Answer {
        let newest = env.facts.registry.newest_manager();
        if newest != env.facts.brokers.manager(entry)
            && env.conf(entry).balancing.redirects_to_newest
            && let Some(other) = draw.pick(env.facts.registry.listed(newest))
        {
            return Answer::Ask(other);
        }
        self.answer(bundle, entry, env)
    }

    /// What `broker`'s own load manager says to a lookup.
    pub(crate) fn answer(
        &mut self,
        bundle: BundleId,
        broker: ProcessId,
        env: &mut Env<'_, '_>,
    ) -> Answer {
        let manager = env.facts.brokers.manager(broker);
        *self.asked.entry(bundle) = manager;
        match manager {
            _ if !env.facts.brokers.is_serving(broker) => Answer::Refused,
            Manager::Modular => self.modular.look_up(bundle, broker, env),
            Manager::Extensible => self.extensible.look_up(bundle, broker, env),
        }
    }

    /// A lookup arrives at the broker that was chosen to take the bundle.
    pub(crate) fn claim(
        &mut self,
        bundle: BundleId,
        broker: ProcessId,
        env: &mut Env<'_, '_>,
    ) -> Answer {
        match env.facts.brokers.manager(broker) {
            Manager::Modular if env.facts.brokers.is_serving(broker) => {
                self.modular.claim(bundle, broker, env)
            }
            _ => Answer::Refused,
        }
    }

    /// A client connects to `broker`, and asks for the bundle's topics.
    pub(crate) fn admit(&self, bundle: BundleId, broker: ProcessId, env: &Env<'_, '_>) -> Answer {
        match env.facts.brokers.manager(broker) {
            _ if !env.facts.brokers.is_serving(broker) => Answer::Refused,
            Manager::Modular => self.modular.admit(bundle, broker),
            Manager::Extensible => self.extensible.admit(bundle, broker, env),
        }
    }

    /// The answer to a lookup that `broker` deferred, if it has one by now.
    pub(crate) fn resume(
        &self,
        bundle: BundleId,
        broker: ProcessId,
        env: &Env<'_, '_>,
    ) -> Option<Answer> {
        self.extensible.resume(bundle, broker, env)
    }

    /// The first thing that the cluster lacks to serve the bundle.
    pub(crate) fn missing(&self, bundle: BundleId, env: &Env<'_, '_>) -> Option<Cause> {
        match self.asked[bundle] {
            Manager::Modular => self.modular.missing(bundle, env),
            Manager::Extensible => self.extensible.missing(bundle, env),
        }
    }

    /// An operator unloads a bundle. Returns whether the request was accepted.
    pub(crate) fn unload(
        &mut self,
        bundle: BundleId,
        to: Option<ProcessId>,
        env: &mut Env<'_, '_>,
    ) -> bool {
        let manager = env
            .facts
            .topics
            .host(bundle)
            .map_or(self.asked[bundle], |host| env.facts.brokers.manager(host));
        if to.is_some_and(|to| !env.facts.registry.is_listed(to)) {
            return false;
        }
        // Neither kind can hand a bundle to the other, so that takes a lookup.
        let to = to.filter(|&to| env.facts.brokers.manager(to) == manager);
        match manager {
            Manager::Modular => {
                self.modular.unload_to(bundle, to, Trigger::ManualUnload, env).is_some()
            }
            Manager::Extensible => self.extensible.unload(bundle, to, env),
        }
    }

    /// The bundles that `broker`'s load manager says it owns.
    pub(crate) fn owned(
        &self,
        broker: ProcessId,
        facts: &Facts,
        pods: &rollcast_kube::Cluster,
    ) -> &[BundleId] {
        match facts.brokers.manager(broker) {
            Manager::Modular => self.modular.leased(broker),
            Manager::Extensible => self.extensible.held(pods.process(broker).address),
        }
    }

    /// How many bundles the leader's load view has for `broker`, if it has a report of it.
    pub(crate) fn reported(
        &self,
        broker: ProcessId,
        facts: &Facts,
        pods: &rollcast_kube::Cluster,
    ) -> Option<usize> {
        match facts.brokers.manager(broker) {
            Manager::Modular => self.modular.reported(broker),
            Manager::Extensible => self.extensible.reported(pods.process(broker).address),
        }
    }

    pub(crate) fn stick_next_unload(&mut self, broker: ProcessId, facts: &Facts) {
        match facts.brokers.manager(broker) {
            Manager::Modular => self.modular.closer.stuck.push(broker),
            Manager::Extensible => self.extensible.closer.stuck.push(broker),
        }
    }

    pub(crate) fn split(
        &mut self,
        parent: BundleId,
        parts: [BundleId; 2],
        decider: ProcessId,
        env: &mut Env<'_, '_>,
    ) {
        let manager = env.facts.brokers.manager(decider);
        parts.into_iter().for_each(|part| *self.asked.entry(part) = manager);
        self.extensible.split(parent, parts, env.cx.now);
        self.modular.split(
            parent,
            parts,
            manager == Manager::Modular && env.conf(decider).splitting.unloads,
            env,
        );
    }
}

/// How long closing a bundle's topics takes.
pub(crate) struct Closer {
    counts: Table<BundleId, u32>,
    /// Brokers whose next unload hangs.
    stuck: Vec<ProcessId>,
    luck: Stream,
}

impl Closer {
    pub(crate) fn new(draws: &Draws) -> Self {
        Self { counts: Table::default(), stuck: Vec::new(), luck: draws.stream("pulsar.unload") }
    }

    pub(crate) fn close(
        &mut self,
        bundle: BundleId,
        broker: ProcessId,
        env: &mut Env<'_, '_>,
    ) -> Span {
        let (spec, row) = (env.cx.spec(broker), &env.facts.bundles[bundle]);
        let timeout = spec.conf.serving.unload_timeout;
        if let Some(position) = self.stuck.iter().position(|&stuck| stuck == broker) {
            self.stuck.swap_remove(position);
            env.note(bundle, |_| {
                format!("one of its topics fails to close, until the timeout of {timeout}")
            });
            return timeout;
        }
        let count = self.counts.entry(bundle);
        *count += 1;
        spec.timing.unload(row.topics(), self.luck.at(row.key, (*count).into())).min(timeout)
    }
}
