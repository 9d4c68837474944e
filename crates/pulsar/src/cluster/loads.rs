//! The true load on each broker, and the backlog that builds above its capacity.

use rollcast_engine::{Span, Table, Time};
use rollcast_kube::ProcessId;
use rollcast_ledger::Metric;
use rollcast_ledger::timeline::{Series, Subject};

use crate::message::Cx;
use crate::traffic::Flow;

#[derive(Clone, Copy, Default)]
struct Carried {
    /// At a traffic factor of 1.
    flow: Flow,
    /// The share of the limiting resource in use, at the present factor.
    load: f64,
    /// Seconds of work in the queue, which is also how long a new message waits.
    backlog: f64,
    /// The longest backlog that overload has built.
    longest_wait: f64,
    /// The integral of the flow, with the factor, up to `since`.
    volume: Flow,
    since: Time,
}

pub(crate) struct Loads {
    all: Table<ProcessId, Carried>,
    factor: f64,
    caught_up_at: Time,
}

impl Loads {
    pub(crate) fn new(factor: f64) -> Self {
        Self { all: Table::default(), factor, caught_up_at: Time::ZERO }
    }

    /// The broker's traffic at a factor of 1.
    pub(crate) fn flow(&self, process: ProcessId) -> Flow {
        self.get(process).flow
    }

    pub(crate) fn load(&self, process: ProcessId) -> f64 {
        self.get(process).load
    }

    /// On all traffic, at the moment.
    pub(crate) fn factor(&self) -> f64 {
        self.factor
    }

    pub(crate) fn longest_wait(&self, process: ProcessId) -> f64 {
        self.get(process).longest_wait
    }

    /// The messages and bytes that the broker has been offered in its life.
    pub(crate) fn volume(&self, process: ProcessId, now: Time) -> Flow {
        let carried = self.get(process);
        carried.volume + carried.flow.scaled(self.factor * (now - carried.since).as_secs_f64())
    }

    /// How long a message that arrives now waits, in seconds.
    pub(crate) fn backlog(&self, process: ProcessId, now: Time) -> f64 {
        let carried = self.get(process);
        (carried.backlog + (carried.load - 1.0) * (now - carried.since).as_secs_f64()).max(0.0)
    }

    /// The broker carries `flow` from now on. Traffic that leaves takes its share of the queue.
    pub(crate) fn set(&mut self, process: ProcessId, flow: Flow, cx: &mut Cx<'_>) {
        self.advance(process, cx);
        // Sums of floats do not return to exactly zero.
        let flow = if flow.topics < 0.5 { Flow::default() } else { flow };
        let load =
            flow.load_on(&cx.spec(process).capacity(cx.pods.process(process).slot)) * self.factor;
        let carried = &mut self.all[process];
        if flow.rate() < carried.flow.rate() {
            carried.backlog *= flow.rate().max(0.0) / carried.flow.rate();
        }
        (carried.flow, carried.load) = (flow, load);
        cx.ledger.sample(cx.now, Series::Load, Subject::Pod(cx.owner(process)), load);
    }

    /// The broker must also work off what `flow` brought in `seconds`.
    pub(crate) fn catch_up(
        &mut self,
        process: ProcessId,
        flow: Flow,
        seconds: f64,
        cx: &mut Cx<'_>,
    ) {
        self.advance(process, cx);
        let capacity = cx.spec(process).capacity(cx.pods.process(process).slot);
        self.all[process].backlog += flow.load_on(&capacity) * self.factor * seconds;
    }

    pub(crate) fn set_factor(&mut self, cx: &mut Cx<'_>) {
        let busy: Vec<ProcessId> = self.busy().collect();
        busy.iter().for_each(|&process| self.advance(process, cx));
        self.factor = cx.traffic;
        busy.iter().for_each(|&process| self.set(process, self.flow(process), cx));
    }

    /// When the last backlog was drained, unless one is left. Brings the metrics up to date.
    pub(crate) fn caught_up_at(&mut self, cx: &mut Cx<'_>) -> Option<Time> {
        let busy: Vec<ProcessId> = self.busy().collect();
        busy.iter().for_each(|&process| self.advance(process, cx));
        let is_behind =
            |&process: &ProcessId| self.all[process].backlog > 0.0 || self.all[process].load > 1.0;
        (!busy.iter().any(is_behind)).then_some(self.caught_up_at)
    }

    fn busy(&self) -> impl Iterator<Item = ProcessId> {
        self.all.iter().filter(|(_, carried)| carried.flow.topics > 0.0).map(|(process, _)| process)
    }

    fn advance(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        let (volume, backlog) = (self.volume(process, cx.now), self.backlog(process, cx.now));
        let carried = self.all.entry(process);
        let seconds = (cx.now - carried.since).as_secs_f64();
        if seconds > 0.0 {
            cx.ledger.raise(Metric::PeakBrokerLoad, carried.load);
        }
        if carried.load > 1.0 {
            cx.ledger.add(Metric::OverloadSeconds, seconds);
            cx.ledger.raise(Metric::MaxDelaySeconds, backlog);
            carried.longest_wait = carried.longest_wait.max(backlog);
        } else if carried.backlog > 0.0 && backlog == 0.0 {
            let drained =
                carried.since + Span::from_secs_f64(carried.backlog / (1.0 - carried.load));
            self.caught_up_at = self.caught_up_at.max(drained);
        }
        (carried.volume, carried.backlog, carried.since) = (volume, backlog, cx.now);
    }

    #[inline]
    fn get(&self, process: ProcessId) -> Carried {
        self.all.get(process).copied().unwrap_or_default()
    }
}
