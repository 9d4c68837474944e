//! The cluster as clients meet it: connections that work or do not, and brokers that answer.

use rollcast_engine::{Span, Time};
use rollcast_kube::{Cluster, ProcessId};
use rollcast_ledger::Cause;

use crate::books::Books;
use crate::bundles::{BundleId, Bundles};
use crate::cluster::Facts;
use crate::env::Env;
use crate::message::{Cx, Message, Outbox};
use crate::protocol::{Answer, Reach, Request};
use crate::settings::Conf;

/// The brokers' side of a request. What a lookup sets off there is their own affair.
pub(crate) trait Service {
    fn answer(
        &mut self,
        request: Request,
        bundle: BundleId,
        broker: ProcessId,
        env: &mut Env<'_, '_>,
    ) -> Answer;

    /// How long so many lookups wait at `broker`, unless it has too many already.
    fn enqueue(&mut self, lookups: f64, broker: ProcessId, cx: &Cx<'_>) -> Option<Span>;

    /// The answer to a lookup that `broker` deferred, if it has one by now.
    fn resume(&self, bundle: BundleId, broker: ProcessId, env: &Env<'_, '_>) -> Option<Answer>;

    /// Whether a lookup could only name the present owner, and so need not be simulated.
    fn is_leased(&self, bundle: BundleId) -> bool;

    /// For the books: the first thing that the cluster lacks to serve the bundle.
    fn missing(&self, bundle: BundleId, env: &Env<'_, '_>) -> Option<Cause>;
}

/// What clients can sense, and places for their effects.
pub(crate) struct Network<'e, 'a> {
    facts: &'e Facts,
    pub(super) bundles: &'e Bundles,
    pub(super) cx: &'e mut Cx<'a>,
    pub(super) books: &'e mut Books,
    pub(super) out: &'e mut Outbox,
}

impl<'e, 'a> Network<'e, 'a> {
    #[inline]
    pub(crate) fn new(
        facts: &'e Facts,
        cx: &'e mut Cx<'a>,
        books: &'e mut Books,
        out: &'e mut Outbox,
    ) -> Self {
        Self { facts, bundles: &facts.bundles, cx, books, out }
    }

    /// What a request brings along to the brokers.
    #[inline]
    pub(super) fn far_end(&mut self) -> Env<'_, 'a> {
        Env { facts: self.facts, cx: self.cx, books: self.books, out: self.out }
    }

    /// For the books alone, which name the true cause of a wait. No client acts on it.
    #[inline]
    pub(super) fn truth(&self) -> &'e Facts {
        self.facts
    }

    #[inline]
    pub(super) fn send(&mut self, message: Message) {
        self.out.push(message);
    }

    #[inline]
    pub(super) fn note(&mut self, bundle: BundleId, text: impl FnOnce(&Cluster) -> String) {
        self.far_end().note(bundle, text);
    }

    /// The broker's own timeouts bound what it does with a request.
    #[inline]
    pub(super) fn conf(&self, broker: ProcessId) -> &'a Conf {
        &self.cx.spec(broker).conf
    }

    /// What a request on an open connection meets.
    #[inline]
    pub(super) fn reach(&self, broker: ProcessId) -> Reach {
        self.facts.brokers.reach(broker)
    }

    /// What a new connection meets.
    #[inline]
    pub(super) fn dial(&self, broker: ProcessId) -> Reach {
        self.facts.brokers.dial(broker, self.cx)
    }

    #[inline]
    pub(super) fn reach_proxy(&self, proxy: ProcessId) -> Reach {
        self.facts.stack.reach_proxy(proxy)
    }

    #[inline]
    pub(super) fn silent_since(&self, broker: ProcessId) -> Option<Time> {
        self.facts.brokers.silent_since(broker)
    }

    #[inline]
    pub(super) fn is_running(&self, broker: ProcessId) -> bool {
        self.facts.brokers.is_running(broker)
    }

    #[inline]
    pub(super) fn is_serving(&self, broker: ProcessId) -> bool {
        self.facts.brokers.is_serving(broker)
    }

    /// Whether the broker can go on with a request that needs the metadata store.
    #[inline]
    pub(super) fn reaches_store(&self, broker: ProcessId) -> bool {
        self.facts.store.is_reachable(broker)
    }

    /// Where the bundle's topics are open.
    #[inline]
    pub(super) fn host(&self, bundle: BundleId) -> Option<ProcessId> {
        self.facts.topics.host(bundle)
    }

    #[inline]
    pub(super) fn hosted(&self, broker: ProcessId) -> &'e [BundleId] {
        self.facts.topics.hosted(broker)
    }

    #[inline]
    pub(super) fn is_loading(&self, bundle: BundleId) -> bool {
        self.facts.topics.is_loading(bundle)
    }
}
