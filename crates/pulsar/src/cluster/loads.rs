//! The true load on each broker, and the work that it has yet to catch up with.
//!
//! What overload costs clients is the ledger's to work out. The work here only says when a broker
//! has caught up, and what monitoring shows of it.

use rollcast_engine::{Draws, Span, Table, Ticker, Time};
use rollcast_kube::ProcessId;

use crate::books;
use crate::message::{Cx, Timer};
use crate::traffic::{COMFORTABLE, Flow};

/// Every bundle of a broker feels a change in its strain, and bundles move in bursts. So the strain
/// follows the load only once their difference has added up to this many seconds of the broker's work.
const STRAIN_TOLERANCE: f64 = 0.02;

#[derive(Clone, Copy, Default)]
struct Carried {
    /// At a traffic factor of 1.
    flow: Flow,
    /// The share of the limiting resource in use, at the present factor.
    load: f64,
    /// Seconds of work that it is behind.
    arrears: f64,
    /// Beyond this, clients give sends up.
    most_arrears: f64,
    /// Its arrears at the last scrape before `since`.
    scraped: f64,
    /// Its load as its bundles last heard it, from when that passes 1 until it has caught up; else 0.
    strain: f64,
    /// When the strain follows the load, if the two differ.
    strain_due: Option<Time>,
    /// The integral of the flow, with the factor, up to `since`.
    volume: Flow,
    since: Time,
}

impl Carried {
    fn arrears_at(&self, time: Time) -> f64 {
        let arrears = self.arrears + (self.load - 1.0) * (time - self.since).as_secs_f64();
        arrears.min(self.most_arrears).max(0.0)
    }

    fn tolerance_left(&self, now: Time) -> f64 {
        let until = |due: Time| (due - now).as_secs_f64() * (self.load - self.strain).abs();
        self.strain_due.map_or(STRAIN_TOLERANCE, until)
    }

    fn scraped_at(&self, scrape: Time) -> f64 {
        if scrape >= self.since { self.arrears_at(scrape) } else { self.scraped }
    }
}

pub(crate) struct Loads {
    all: Table<ProcessId, Carried>,
    factor: f64,
    caught_up_at: Time,
    scrapes: Ticker,
    /// As of the last change to any broker.
    latest_scrape: Time,
    /// The brokers whose strain has changed, until their bundles are told.
    changed: Vec<ProcessId>,
    total: f64,
    /// Each stretch in which a broker was over capacity although the cluster had room.
    pile_ups: Vec<(Time, Time)>,
}

impl Loads {
    pub(crate) fn new(draws: &Draws, cx: &Cx<'_>) -> Self {
        let interval = cx.plan.running().timing.scrape_interval;
        let phase = draws.stream("pulsar.scrapes").at(0, 0).within(interval);
        Self {
            all: Table::default(),
            factor: cx.traffic,
            caught_up_at: Time::ZERO,
            scrapes: Ticker::new(Time::ZERO + phase, interval),
            latest_scrape: Time::ZERO + phase - interval,
            changed: Vec::new(),
            total: 0.0,
            pile_ups: Vec::new(),
        }
    }

    /// The broker's traffic at a factor of 1.
    pub(crate) fn flow(&self, process: ProcessId) -> Flow {
        self.all.get(process).map_or(Flow::default(), |carried| carried.flow)
    }

    pub(crate) fn load(&self, process: ProcessId) -> f64 {
        self.all.get(process).map_or(0.0, |carried| carried.load)
    }

    /// The broker's load while that holds traffic up; else 0.
    #[inline]
    pub(crate) fn strain(&self, process: ProcessId) -> f64 {
        self.all.get(process).map_or(0.0, |carried| carried.strain)
    }

    /// A broker whose strain has changed since it was last returned.
    #[inline]
    pub(crate) fn take_changed(&mut self) -> Option<ProcessId> {
        self.changed.pop()
    }

    /// On all traffic, at the moment.
    pub(crate) fn factor(&self) -> f64 {
        self.factor
    }

    /// The messages and bytes that the broker has been offered in its life.
    pub(crate) fn volume(&self, process: ProcessId, now: Time) -> Flow {
        self.all.get(process).map_or(Flow::default(), |carried| {
            carried.volume + carried.flow.scaled(self.factor * (now - carried.since).as_secs_f64())
        })
    }

    /// The seconds from `since` on that brokers spent over capacity although the cluster had room.
    pub(crate) fn piled_up_since(&self, since: Time) -> f64 {
        self.pile_ups.iter().map(|&(from, to)| (to - from.max(since)).as_secs_f64()).sum()
    }

    pub(crate) fn last_scrape(&self, now: Time) -> Time {
        self.scrapes.last_at_or_before(now)
    }

    /// The broker's publish latency in seconds, as monitoring last saw it.
    pub(crate) fn scraped_latency(&self, process: ProcessId, now: Time) -> f64 {
        self.all.get(process).map_or(0.0, |carried| carried.scraped_at(self.last_scrape(now)))
    }

    /// The broker carries `flow` from now on. Traffic that leaves takes its share of the arrears.
    pub(crate) fn set(&mut self, process: ProcessId, flow: Flow, cx: &mut Cx<'_>) {
        self.advance(process, cx);
        // Sums of floats do not return to exactly zero.
        let flow = if flow.topics < 0.5 { Flow::default() } else { flow };
        let load =
            flow.load_on(&cx.spec(process).capacity(cx.pods.process(process).slot)) * self.factor;
        let carried = &mut self.all[process];
        if flow.rate() < carried.flow.rate() {
            carried.arrears *= flow.rate().max(0.0) / carried.flow.rate();
        }
        let limits = cx.world().client.limits(&flow, 1.0);
        carried.most_arrears = match limits.blocks_when_full {
            true => f64::INFINITY,
            false => limits.timeout.min(limits.size * load / (flow.rate_in * self.factor)),
        };
        self.total += load - carried.load;
        let tolerance = carried.tolerance_left(cx.now);
        (carried.flow, carried.load, carried.strain_due) = (flow, load, None);
        if carried.strain == 0.0 {
            self.set_strain(process, if load > 1.0 { load } else { 0.0 });
        } else if load <= 1.0 && carried.arrears == 0.0 {
            self.set_strain(process, 0.0);
        } else if load != carried.strain {
            let wait = Span::from_secs_f64(tolerance / (load - carried.strain).abs());
            let due = cx.now + wait.min(Span::LONGEST);
            carried.strain_due = Some(due);
            cx.schedule(due, Timer::Strain(process).into());
        }
        books::plot_load(process, load, cx);
    }

    /// The broker's strain follows its load, if that is due.
    pub(crate) fn wake(&mut self, process: ProcessId, now: Time) {
        if self.all[process].strain_due.is_some_and(|due| due <= now) {
            self.set_strain(process, self.load(process));
        }
    }

    #[inline]
    fn set_strain(&mut self, process: ProcessId, strain: f64) {
        let carried = &mut self.all[process];
        carried.strain_due = None;
        if std::mem::replace(&mut carried.strain, strain) != strain
            && !self.changed.contains(&process)
        {
            self.changed.push(process);
        }
    }

    /// The broker must also work off what `flow` queued in an outage of this length.
    pub(crate) fn catch_up(
        &mut self,
        process: ProcessId,
        flow: Flow,
        outage: Span,
        cx: &mut Cx<'_>,
    ) {
        self.advance(process, cx);
        let capacity = cx.spec(process).capacity(cx.pods.process(process).slot);
        let carried = &mut self.all[process];
        carried.arrears +=
            flow.load_on(&capacity) * self.factor * outage.as_secs_f64().min(carried.most_arrears);
    }

    pub(crate) fn set_factor(&mut self, cx: &mut Cx<'_>) {
        let busy: Vec<ProcessId> = self.busy().collect();
        busy.iter().for_each(|&process| self.advance(process, cx));
        self.factor = cx.traffic;
        for process in busy {
            self.set(process, self.flow(process), cx);
            // All its bundles hear of new traffic anyway.
            if self.all[process].strain_due.is_some() {
                self.set_strain(process, self.load(process));
            }
        }
    }

    /// When the last broker caught up, unless one has yet to. Brings the metrics up to date.
    pub(crate) fn caught_up_at(&mut self, cx: &mut Cx<'_>) -> Option<Time> {
        let busy: Vec<ProcessId> = self.busy().collect();
        busy.iter().for_each(|&process| self.advance(process, cx));
        let is_behind =
            |&process: &ProcessId| self.all[process].arrears > 0.0 || self.all[process].load > 1.0;
        (!busy.iter().any(is_behind)).then_some(self.caught_up_at)
    }

    fn busy(&self) -> impl Iterator<Item = ProcessId> {
        self.all.iter().filter(|(_, carried)| carried.flow.topics > 0.0).map(|(process, _)| process)
    }

    fn advance(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        if cx.now >= self.latest_scrape + self.scrapes.period() {
            self.latest_scrape = self.last_scrape(cx.now);
        }
        let (scrape, carried) = (self.latest_scrape, self.all.entry(process));
        let (seconds, arrears) =
            ((cx.now - carried.since).as_secs_f64(), carried.arrears_at(cx.now));
        let volume = carried.volume + carried.flow.scaled(self.factor * seconds);
        books::record_load(carried.load, seconds, cx);
        if carried.arrears > 0.0 && arrears == 0.0 && carried.load < 1.0 {
            let drained =
                carried.since + Span::from_secs_f64(carried.arrears / (1.0 - carried.load));
            self.caught_up_at = self.caught_up_at.max(drained.min(cx.now));
        }
        if carried.load > 1.0
            && cx.now > carried.since
            && self.total < COMFORTABLE * cx.pods.service().len() as f64
        {
            self.pile_ups.push((carried.since, cx.now));
        }
        carried.scraped = carried.scraped_at(scrape);
        (carried.volume, carried.arrears, carried.since) = (volume, arrears, cx.now);
    }
}
