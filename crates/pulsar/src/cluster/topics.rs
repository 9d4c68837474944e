//! Where each bundle's topics are loaded, and what their loads wait for: a turn on the broker and
//! in the metadata store, their own round trips, and their share of the broker's processor.

use std::collections::VecDeque;

use rollcast_engine::{Draws, Span, Stream, Table, Time};
use rollcast_kube::ProcessId;

use super::loads::Loads;
use super::processor::Processor;
use crate::bundles::{BundleId, Bundles};
use crate::holdings::Holdings;
use crate::message::{Cx, LoadTimer, Message, Outbox, Timer};
use crate::traffic::Flow;

pub(crate) struct Topics {
    /// A ledger has one writer, so a bundle has one host, whatever the load managers believe.
    hosts: Holdings<ProcessId>,
    bundles: Table<BundleId, Loading>,
    brokers: Table<ProcessId, Loader>,
    store_free_at: Time,
    stream: Stream,
    pub(crate) loads: Loads,
    /// The longest that a bundle's topics waited behind others'.
    pub(crate) longest_queue: Span,
    /// How often requests timed out behind a load.
    pub(crate) timeouts: u32,
}

#[derive(Clone, Copy, Default)]
struct Loading {
    /// How many loads it has begun or broken off, which makes older timers stale.
    count: u32,
    awaits_answers: bool,
    awaits_processor: bool,
    /// When it would be ready if no other bundle were loading.
    unqueued: Time,
}

#[derive(Default)]
struct Loader {
    free_at: Time,
    /// When a new process has loaded the classes that a topic needs.
    warm_at: Option<Time>,
    /// The topics that the process has loaded in its life.
    loaded: f64,
    processor: Processor<(BundleId, u32)>,
    processor_timer: Option<Time>,
    /// When the requests that wait for each load time out, soonest first. The first has a timer.
    deadlines: VecDeque<(Time, BundleId, u32)>,
    /// Rises whenever the set of its bundles changes.
    version: u32,
    arrivals: Vec<BundleId>,
}

impl Topics {
    pub(crate) fn settled(
        bundles: &Bundles,
        owners: &Table<BundleId, Option<ProcessId>>,
        draws: &Draws,
        cx: &mut Cx<'_>,
    ) -> Self {
        let mut hosts = Holdings::new();
        let mut flows: Table<ProcessId, Flow> = cx.pods.live().map(|_| Flow::default()).collect();
        for (id, bundle) in bundles.iter().filter(|(_, bundle)| bundle.has_clients()) {
            if let Some(owner) = owners[id] {
                hosts.set(id, Some(owner));
                flows[owner] = flows[owner] + bundle.flow;
            }
        }
        let mut loads = Loads::new(draws, cx);
        flows.iter().for_each(|(process, &flow)| loads.set(process, flow, cx));
        let warm = |(process, flow): (ProcessId, &Flow)| Loader {
            arrivals: hosts.of(process).to_vec(),
            warm_at: Some(Time::ZERO),
            loaded: flow.topics,
            ..Loader::default()
        };
        Self {
            bundles: bundles.iter().map(|_| Loading::default()).collect(),
            brokers: flows.iter().map(warm).collect(),
            hosts,
            store_free_at: Time::ZERO,
            stream: draws.stream("pulsar.topic-load"),
            loads,
            longest_queue: Span::ZERO,
            timeouts: 0,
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

    #[inline]
    pub(crate) fn is_loading(&self, bundle: BundleId) -> bool {
        self.bundles[bundle].awaits_answers || self.bundles[bundle].awaits_processor
    }

    /// Opening a ledger fences whoever else still writes to it.
    #[inline]
    pub(crate) fn fenced_by(&self, process: ProcessId, bundle: BundleId) -> Option<ProcessId> {
        self.host(bundle).filter(|&host| host != process)
    }

    pub(crate) fn version(&self, process: ProcessId) -> u32 {
        self.brokers.get(process).map_or(0, |loader| loader.version)
    }

    /// Every bundle that the process has hosted, in the order in which they came.
    pub(crate) fn arrivals(&self, process: ProcessId) -> &[BundleId] {
        self.brokers.get(process).map_or(&[], |loader| &loader.arrivals)
    }

    /// When the process is through with its very first topic load, if that has begun.
    pub(crate) fn warm_at(&self, process: ProcessId) -> Option<Time> {
        self.brokers.get(process)?.warm_at
    }

    /// The process loads a topic from `start` on, which may be its first. A health check does.
    pub(crate) fn warm_up(&mut self, process: ProcessId, start: Time, cx: &Cx<'_>) -> Time {
        *self.brokers.entry(process).warm_at.get_or_insert_with(|| {
            let draw = self.stream.at(cx.pods.process(process).key, u64::MAX);
            start + cx.spec(process).timing.warm_up.sample(draw)
        })
    }

    /// Starts loading all topics of a bundle that has no host. `Message::Loaded` says when they
    /// are ready.
    pub(crate) fn load(
        &mut self,
        id: BundleId,
        process: ProcessId,
        reaches_store: bool,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
        out: &mut Outbox,
    ) {
        self.hosts.set(id, Some(process));
        self.loads.set(process, self.loads.flow(process) + bundles[id].flow, cx);
        let (loader, count) = (self.brokers.entry(process), self.bundles[id].count + 1);
        let deadline = cx.now + cx.spec(process).conf.serving.topic_load_timeout;
        self.bundles[id] =
            Loading { count, awaits_answers: true, awaits_processor: true, unqueued: cx.now };
        loader.version += 1;
        loader.arrivals.push(id);
        if loader.deadlines.is_empty() {
            schedule(process, deadline, LoadTimer::Overdue, cx);
        }
        loader.deadlines.push_back((deadline, id, count));
        if reaches_store {
            self.enqueue(id, process, bundles, cx, out);
        } else {
            let timer = Timer::Load(process, LoadTimer::Connected(id, count));
            out.push(Message::AwaitStore(process, timer));
        }
    }

    fn enqueue(
        &mut self,
        id: BundleId,
        process: ProcessId,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
        out: &mut Outbox,
    ) {
        let (bundle, spec, row) = (&bundles[id], cx.spec(process), cx.pods.process(process));
        let topics = bundle.flow.topics;
        let start = cx.now.max(self.warm_up(process, cx.now, cx));
        self.collect(process, cx, out);

        let (loader, loading) = (&mut self.brokers[process], &mut self.bundles[id]);
        let concurrent = spec.conf.serving.concurrent_topic_loads
            / spec.timing.topic_load.median().as_secs_f64();
        let own_rate = spec.capacity(row.slot).topic_loads.min(concurrent);
        // Each queue admits the topics one by one; the bundle is ready a load after its last.
        let (mut first_admitted, mut last_admitted) = (start, start);
        for (free_at, earliest, rate) in [
            (&mut loader.free_at, start, own_rate),
            (&mut self.store_free_at, cx.now, cx.world().cluster_topic_loads),
        ] {
            let first = earliest.max(*free_at);
            *free_at = first + Span::from_secs_f64(topics / rate);
            first_admitted = first_admitted.max(first);
            last_admitted = last_admitted.max(*free_at - Span::from_secs_f64(1.0 / rate));
        }
        let draw = self.stream.at(bundle.key, ((loading.count - 1) / 2).into());
        let answered = last_admitted + spec.timing.topic_load.sample(draw);
        let work = spec.timing.work_per_load(loader.loaded, topics);
        loading.unqueued =
            (answered - (first_admitted - start)).max(start + Span::from_secs_f64(work * topics));
        loader.processor.add((id, loading.count), bundle.topics(), work, start);
        loader.loaded += topics;
        schedule(process, answered, LoadTimer::Answered(id, loading.count), cx);
        if loader.processor_timer.is_some() {
            loader.watch_processor(process, cx);
        }
    }

    pub(crate) fn wake(
        &mut self,
        process: ProcessId,
        timer: LoadTimer,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
        out: &mut Outbox,
    ) {
        self.collect(process, cx, out);
        match timer {
            LoadTimer::Answered(id, count) if self.bundles[id].count == count => {
                self.bundles[id].awaits_answers = false;
                if self.bundles[id].awaits_processor {
                    self.brokers[process].watch_processor(process, cx);
                }
                self.announce(id, process, cx.now, out);
            }
            LoadTimer::Connected(id, count) if self.bundles[id].count == count => {
                self.enqueue(id, process, bundles, cx, out)
            }
            LoadTimer::Connected(..) | LoadTimer::Answered(..) => {}
            LoadTimer::Processor => {
                let loader = &mut self.brokers[process];
                if loader.processor_timer.take_if(|at| *at <= cx.now).is_some() {
                    loader.watch_processor(process, cx);
                }
            }
            LoadTimer::Overdue => self.time_out(process, cx, out),
        }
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
            self.bundles[id] = Loading { count: self.bundles[id].count + 1, ..Loading::default() };
            self.loads.set(process, self.loads.flow(process) - bundles[id].flow, cx);
        }
    }

    /// The bundle's clients are back after `outage`, with what they queued meanwhile.
    pub(crate) fn recovered(
        &mut self,
        id: BundleId,
        outage: Span,
        bundles: &Bundles,
        cx: &mut Cx<'_>,
    ) {
        if let Some(host) = self.host(id).filter(|_| bundles[id].flow.rate_in > 0.0) {
            self.loads.catch_up(host, bundles[id].flow, outage, cx);
        }
    }

    pub(crate) fn split(&mut self, parent: BundleId, parts: [BundleId; 2]) {
        if let Some(host) = self.host(parent) {
            self.brokers[host].version += 1;
            self.brokers[host].arrivals.extend(parts);
        }
        self.hosts.split(parent, parts);
        self.bundles.entry(parts[1]);
    }

    /// Takes note of the bundles that the processor has finished by now.
    #[inline]
    fn collect(&mut self, process: ProcessId, cx: &Cx<'_>, out: &mut Outbox) {
        if self.brokers[process].processor.next_end().is_some_and(|end| end <= cx.now) {
            self.take_ended(process, cx, out);
        }
    }

    fn take_ended(&mut self, process: ProcessId, cx: &Cx<'_>, out: &mut Outbox) {
        while let Some((id, count)) = self.brokers[process].processor.take_ended(cx.now) {
            if self.bundles[id].count == count {
                self.bundles[id].awaits_processor = false;
                self.announce(id, process, cx.now, out);
            }
        }
    }

    fn announce(&mut self, id: BundleId, process: ProcessId, now: Time, out: &mut Outbox) {
        if !self.is_loading(id) {
            self.longest_queue = self.longest_queue.max(now - self.bundles[id].unqueued);
            out.push(Message::Loaded(id, process));
        }
    }

    /// Fails the requests that have waited too long. The loads go on.
    fn time_out(&mut self, process: ProcessId, cx: &mut Cx<'_>, out: &mut Outbox) {
        let next = cx.now + cx.spec(process).conf.serving.topic_load_timeout;
        while let Some(&(deadline, id, count)) = self.brokers[process].deadlines.front() {
            let waits = self.bundles[id].count == count
                && self.is_loading(id)
                && self.host(id) == Some(process);
            if waits && deadline > cx.now {
                return schedule(process, deadline, LoadTimer::Overdue, cx);
            }
            let deadlines = &mut self.brokers[process].deadlines;
            deadlines.pop_front();
            if waits {
                deadlines.push_back((next, id, count));
                self.timeouts += 1;
                out.push(Message::LoadTimedOut(id, process));
            }
        }
    }
}

impl Loader {
    fn watch_processor(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        let is_sooner = |end: &Time| self.processor_timer.is_none_or(|at| *end < at);
        if let Some(end) = self.processor.next_end().filter(is_sooner) {
            self.processor_timer = Some(end);
            schedule(process, end, LoadTimer::Processor, cx);
        }
    }
}

fn schedule(process: ProcessId, at: Time, timer: LoadTimer, cx: &mut Cx<'_>) {
    cx.schedule_in(process, at, Timer::Load(process, timer).into());
}
