//! A bundle's topics on their host, from the first request for them to their close.

use rollcast_kube::ProcessId;
use rollcast_ledger::Trigger;

use super::state::{Pulsar, connect, lend, network};
use crate::bundles::BundleId;
use crate::cluster::Facts;
use crate::message::{CohortId, Cx};

impl Pulsar {
    #[inline(never)]
    pub(super) fn arrive(
        &mut self,
        cohort: Option<CohortId>,
        bundle: BundleId,
        process: ProcessId,
        cx: &mut Cx<'_>,
    ) {
        let rival = self.facts.topics.fenced_by(process, bundle);
        rival.into_iter().for_each(|host| self.close_topics(bundle, host, false, cx));
        let Facts { bundles, brokers, store, topics, .. } = &mut self.facts;
        if topics.host(bundle).is_none() {
            let before = topics.loads.load(process);
            topics.load(
                bundle,
                process,
                store.is_reachable(process),
                bundles,
                cx,
                &mut self.outbox,
            );
            self.evidence.arrived(bundle, before, topics.loads.load(process));
        }
        if let Some(host) = rival {
            let trigger = brokers.why_rivals(host, process);
            self.evidence.closed(bundle, trigger, cx.now);
            self.clients.close(bundle, host, trigger, false, network!(self, cx));
        }
        if let Some(cohort) = cohort {
            self.clients.await_topics(cohort, process, network!(self, cx));
        }
    }

    /// The load's last step is a new ledger for each topic. Without it, the load fails.
    #[inline(never)]
    pub(super) fn finish_load(&mut self, bundle: BundleId, host: ProcessId, cx: &mut Cx<'_>) {
        if self.facts.topics.host(bundle) != Some(host) {
            return;
        }
        if self.facts.stack.open_ledgers(bundle, host, connect!(self, cx)) {
            return self.clients.loaded(bundle, host, network!(self, cx));
        }
        self.facts.topics.close(bundle, host, &self.facts.bundles, cx);
        self.books
            .note(bundle, cx, || "its topics fail to load, as too few bookies are listed".into());
        self.clients.load_failed(bundle, host, network!(self, cx));
    }

    /// `host` gives the bundle up. If it `fences`, its clients are not told yet.
    #[inline(never)]
    pub(super) fn close(
        &mut self,
        bundle: BundleId,
        host: ProcessId,
        trigger: Trigger,
        fences: bool,
        cx: &mut Cx<'_>,
    ) {
        self.close_topics(bundle, host, self.facts.brokers.is_running(host), cx);
        self.evidence.closed(bundle, trigger, cx.now);
        self.clients.close(bundle, host, trigger, fences, network!(self, cx));
    }

    #[inline]
    fn close_topics(&mut self, bundle: BundleId, host: ProcessId, is_clean: bool, cx: &mut Cx<'_>) {
        if self.facts.topics.host(bundle) == Some(host) {
            self.facts.topics.close(bundle, host, &self.facts.bundles, cx);
            self.facts.stack.close_ledgers(bundle, is_clean, connect!(self, cx));
        }
    }

    #[cold]
    pub(super) fn split(
        &mut self,
        bundle: BundleId,
        factor: f64,
        decider: ProcessId,
        cx: &mut Cx<'_>,
    ) {
        let is_at_rest =
            !self.clients.is_down(bundle) && self.managers.extensible.table.is_at_rest(bundle);
        if is_at_rest
            && self.facts.should_split(bundle, factor, &cx.spec(decider).conf.splitting.limits)
        {
            self.books.note(bundle, cx, || "it is over a limit, and is split in two".into());
            let parts = self.facts.bundles.split(bundle);
            self.books.split(bundle, parts, &self.facts.bundles, cx);
            self.facts.topics.split(bundle, parts);
            self.facts.stack.split(bundle, parts, &self.facts.bundles);
            self.clients.split(bundle);
            self.managers.split(bundle, parts, decider, lend!(self, cx));
        }
    }
}
