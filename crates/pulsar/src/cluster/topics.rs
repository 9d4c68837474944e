//! Where each bundle's topics are loaded, and the queues that loading goes through.

use rollcast_engine::{Draws, Span, Stream, Table, Time};
use rollcast_kube::ProcessId;
use rollcast_ledger::Metric;

use super::Loads;
use crate::bundles::{BundleId, Bundles};
use crate::holdings::Holdings;
use crate::message::Cx;
use crate::traffic::Flow;

pub(crate) struct Topics {
    /// A ledger has one writer, so a bundle has one host, whatever the load managers believe.
    hosts: Holdings<ProcessId>,
    bundles: Table<BundleId, Loading>,
    brokers: Table<ProcessId, Loader>,
    store_free_at: Time,
    luck: Stream,
    pub(crate) loads: Loads,
    /// The longest that a bundle's topics waited behind others'.
    pub(crate) longest_queue: Span,
}

#[derive(Clone, Copy, Default)]
struct Loading {
    done_at: Time,
    count: u32,
    /// How long its messages had already queued when it last closed, in seconds.
    waited: f32,
}

#[derive(Clone, Copy, Default)]
struct Loader {
    free_at: Time,
    /// When a new process has loaded the classes that a topic needs.
    warm_at: Option<Time>,
    /// Rises whenever the set of its bundles changes.
    version: u32,
}

impl Topics {
    pub(crate) fn settled(
        bundles: &Bundles,
        owner: impl Fn(BundleId) -> Option<ProcessId>,
        draws: &Draws,
        cx: &mut Cx<'_>,
    ) -> Self {
        let mut hosts = Holdings::new();
        let mut flows: Table<ProcessId, Flow> = cx.pods.live().map(|_| Flow::default()).collect();
        for (id, bundle) in bundles.iter().filter(|(_, bundle)| bundle.has_clients()) {
            if let Some(owner) = owner(id) {
                hosts.set(id, Some(owner));
                flows[owner] = flows[owner] + bundle.flow;
            }
        }
        let mut loads = Loads::new(cx.traffic);
        flows.iter().for_each(|(process, &flow)| loads.set(process, flow, cx));
        Self {
            hosts,
            bundles: bundles.iter().map(|_| Loading::default()).collect(),
            brokers: flows
                .ids()
                .map(|_| Loader { warm_at: Some(Time::ZERO), ..Loader::default() })
                .collect(),
            store_free_at: Time::ZERO,
            luck: draws.stream("pulsar.topic-load"),
            loads,
            longest_queue: Span::ZERO,
        }
    }

    #[inline]
    pub(crate) fn host(&self, bundle: BundleId) -> Option<ProcessId> {
        self.hosts.holder(bundle)
    }

    #[inline]
    pub(crate) fn hosted(&self, process: ProcessId) -> &[BundleId] {
        self.hosts.of(process)
    }

    pub(crate) fn version(&self, process: ProcessId) -> u32 {
        self.brokers.get(process).map_or(0, |loader| loader.version)
    }

    /// Starts loading all of a bundle's topics, unless that has begun, and says when they are
    /// ready. The metadata store is needed, from `store_at` on.
    pub(crate) fn load(
        &mut self,
        id: BundleId,
        process: ProcessId,
        store_at: Time,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
    ) -> Time {
        if self.host(id) == Some(process) {
            return self.bundles[id].done_at.max(cx.now);
        }
        if let Some(previous) = self.host(id) {
            self.close(id, previous, bundles, cx);
        }
        self.hosts.set(id, Some(process));
        let (bundle, spec, row) = (&bundles[id], cx.spec(process), cx.pods.process(process));
        self.loads.set(process, self.loads.flow(process) + bundle.flow, cx);

        let (loader, loading) = (self.brokers.entry(process), self.bundles.entry(id));
        let start = cx.now.max(store_at);
        let warm_at = *loader.warm_at.get_or_insert_with(|| {
            start + spec.timing.warm_up.sample(self.luck.at(row.key, u64::MAX))
        });
        let concurrent = spec.conf.serving.concurrent_topic_loads
            / spec.timing.topic_load.median().as_secs_f64();
        let own_rate = spec.capacity(row.slot).topic_loads.min(concurrent);
        // Each queue admits the topics one by one; the bundle is ready a load after its last.
        let (mut first_admitted, mut last_admitted) = (start, start);
        for (free_at, earliest, rate) in [
            (&mut loader.free_at, start.max(warm_at), own_rate),
            (&mut self.store_free_at, cx.now, cx.world().cluster_topic_loads),
        ] {
            let first = earliest.max(*free_at);
            *free_at = first + Span::from_secs_f64(bundle.flow.topics / rate);
            first_admitted = first_admitted.max(first);
            last_admitted = last_admitted.max(*free_at - Span::from_secs_f64(1.0 / rate));
        }
        self.longest_queue = self.longest_queue.max(first_admitted - start.max(warm_at));
        loading.done_at = last_admitted
            + spec.timing.topic_load.sample(self.luck.at(bundle.key, loading.count.into()));
        loading.count += 1;
        loader.version += 1;
        loading.done_at
    }

    /// Closes the bundle's topics, if `process` has them.
    pub(crate) fn close(
        &mut self,
        id: BundleId,
        process: ProcessId,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
    ) {
        if self.host(id) == Some(process) {
            self.hosts.set(id, None);
            self.brokers.entry(process).version += 1;
            let is_overloaded = self.loads.load(process) > 1.0;
            self.bundles.entry(id).waited =
                if is_overloaded { self.loads.backlog(process, cx.now) as f32 } else { 0.0 };
            self.loads.set(process, self.loads.flow(process) - bundles[id].flow, cx);
        }
    }

    /// The bundle's clients are back after `window`. Its oldest message has queued on the old
    /// host, waited out the window, and now queues on the new one.
    pub(crate) fn recovered(
        &mut self,
        id: BundleId,
        window: Span,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
    ) {
        let (Some(host), Some(unit)) = (self.host(id), bundles[id].unit) else { return };
        if bundles[id].flow.rate_in * cx.traffic > 0.0 {
            // Other bundles' catching up runs beside this one's. Only overload holds it back.
            let queue =
                if self.loads.load(host) > 1.0 { self.loads.backlog(host, cx.now) } else { 0.0 };
            let waited =
                f64::from(std::mem::take(&mut self.bundles[id].waited)) + window.as_secs_f64();
            cx.ledger.raise_for(unit, Metric::MaxDelaySeconds, waited + queue);
            self.loads.catch_up(host, bundles[id].flow, waited, cx);
        }
    }

    /// Brings the metrics of overload up to date, for each namespace too.
    pub(crate) fn finish(&mut self, bundles: &Bundles, cx: &mut Cx<'_>) {
        self.loads.caught_up_at(cx);
        for host in self.hosts.holders() {
            let delay = self.loads.longest_wait(host);
            for bundle in
                self.hosts.of(host).iter().filter(|_| delay > 0.0).map(|&bundle| &bundles[bundle])
            {
                if bundle.flow.rate_in > 0.0 {
                    cx.ledger.raise_in(bundle.namespace, Metric::MaxDelaySeconds, delay);
                }
            }
        }
    }

    pub(crate) fn split(&mut self, parent: BundleId, parts: [BundleId; 2]) {
        if let Some(host) = self.host(parent) {
            self.brokers.entry(host).version += 1;
        }
        self.hosts.split(parent, parts);
        self.bundles.entry(parts[1]);
    }
}
