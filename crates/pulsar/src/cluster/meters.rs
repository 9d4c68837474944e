//! What a broker knows of its own load, and when it publishes that.
//!
//! Samples have memory, so their ticks run. The tick that publishes is scheduled only when it
//! would.

use rollcast_engine::{Draw, Draws, Span, Stream, Table, Ticker, Time};
use rollcast_kube::ProcessId;

use super::topics::Topics;
use crate::bundles::BundleId;
use crate::message::{Cx, Message, News, Outbox, Timer};
use crate::settings::{Conf, Manager, Release};
use crate::shedding::transfer::Smoothed;
use crate::traffic::{Flow, Usage};

/// The bundles with loaded topics, as of the last refresh.
#[derive(Default)]
pub(crate) struct Stats {
    /// In order of their ids.
    pub(crate) bundles: Vec<BundleId>,
    /// Differs whenever `bundles` may.
    pub(crate) version: u32,
    /// On every bundle's traffic: the time of day, and this sample's noise.
    pub(crate) factor: f64,
    /// The total, with the factor.
    pub(crate) flow: Flow,
}

pub(crate) struct Meter {
    pub(crate) usage: Usage,
    pub(crate) stats: Stats,
    /// As of the reporter's tick at `smoothed_at`. Only the extensible manager reads it.
    pub(crate) smoothed: Option<Smoothed>,
    smoothed_at: Time,
    usage_ticks: Ticker,
    stats_ticks: Ticker,
    report_ticks: Ticker,
    next_usage: Time,
    next_stats: Time,
    next_report: Time,
    /// When usage was last sampled, and the broker's volume then.
    window: (Time, Flow),
    samples: u64,
    /// How many of the broker's arrivals `stats` has been through.
    arrivals_read: usize,
    /// `None` if readers have no report.
    published: Option<Published>,
}

#[derive(Clone, Copy)]
struct Published {
    at: Time,
    usage: f64,
    amounts: [f64; 3],
}

pub(crate) struct Meters {
    all: Table<ProcessId, Option<Meter>>,
    random: Stream,
}

impl Meters {
    pub(crate) fn new(draws: &Draws) -> Self {
        Self { all: Table::default(), random: draws.stream("pulsar.meters") }
    }

    pub(crate) fn get(&self, process: ProcessId) -> Option<&Meter> {
        self.all.get(process)?.as_ref()
    }

    /// Starts the timers of a broker that registers, or that has long been running. That of its
    /// statistics has run since its ports `opened`.
    pub(crate) fn start(
        &mut self,
        process: ProcessId,
        opened: Option<Time>,
        topics: &Topics,
        cx: &mut Cx<'_>,
    ) {
        let (conf, draw) =
            (&cx.spec(process).conf, self.random.at(cx.pods.process(process).key, 0));
        let (reports, is_settled) = (&conf.reports, opened.is_none());
        let age = if is_settled { draw.within(Span::from_secs(3600)) } else { Span::ZERO };
        let born = cx.now - age;
        let usage_ticks = Ticker::new(born, reports.usage_period);
        let first_stats = opened.unwrap_or(born) + reports.stats_delay;
        let stats_ticks = Ticker::new(first_stats, reports.stats_period);
        let report_ticks =
            Ticker::new(born + draw.fork(0).within(reports.least_interval), reports.least_interval);
        let last_sample = usage_ticks.last_at_or_before(cx.now);
        let mut meter = Meter {
            usage: Usage::default(),
            stats: Stats::default(),
            smoothed: None,
            smoothed_at: report_ticks.last_at_or_before(cx.now),
            usage_ticks,
            stats_ticks,
            report_ticks,
            next_usage: usage_ticks.next_after(cx.now),
            next_stats: if is_settled || first_stats < cx.now {
                stats_ticks.next_after(cx.now)
            } else {
                first_stats
            },
            next_report: Time::NEVER,
            window: (
                last_sample,
                topics
                    .loads
                    .flow(process)
                    .scaled(-cx.traffic * (cx.now - last_sample).as_secs_f64()),
            ),
            samples: 0,
            arrivals_read: 0,
            published: None,
        };
        if is_settled {
            meter.read_usage(
                topics.loads.flow(process).scaled(cx.traffic),
                process,
                draw.fork(1),
                cx,
            );
            meter.stats.version = u32::MAX;
            meter.read_stats(topics, process, draw.fork(2), cx);
        }
        meter.smoothed = Some(meter.raw(conf));
        meter.published = Some(
            meter.figures(cx.now - draw.fork(3).within(reports.longest_interval).min(age), conf),
        );
        meter.plan(process, cx);
        cx.schedule_in(
            process,
            meter.next_usage.min(meter.next_stats),
            Timer::Sample(process).into(),
        );
        *self.all.entry(process) = Some(meter);
    }

    pub(crate) fn stop(&mut self, process: ProcessId) {
        if let Some(meter) = self.all.entry(process) {
            (meter.next_usage, meter.next_stats) = (Time::NEVER, Time::NEVER);
        }
    }

    pub(crate) fn sample(
        &mut self,
        process: ProcessId,
        topics: &Topics,
        cx: &mut Cx<'_>,
        out: &mut Outbox,
    ) {
        let Some(meter) =
            self.all.entry(process).as_mut().filter(|meter| meter.next_usage < Time::NEVER)
        else {
            return;
        };
        meter.smooth_until(cx.now - Span::TICK, &cx.spec(process).conf);
        meter.samples += 1;
        let draw = self.random.at(cx.pods.process(process).key, meter.samples);
        if cx.now >= meter.next_usage {
            let volume = topics.loads.volume(process, cx.now);
            let (since, before) = std::mem::replace(&mut meter.window, (cx.now, volume));
            meter.read_usage(
                (volume - before).scaled(1.0 / (cx.now - since).as_secs_f64()),
                process,
                draw,
                cx,
            );
            meter.next_usage = meter.usage_ticks.next_after(cx.now);
        }
        if cx.now >= meter.next_stats {
            meter.read_stats(topics, process, draw.fork(0), cx);
            meter.next_stats = meter.stats_ticks.next_after(cx.now);
            out.push(Message::Manager(process, News::StatsRefreshed));
        }
        meter.plan(process, cx);
        cx.schedule_in(
            process,
            meter.next_usage.min(meter.next_stats),
            Timer::Sample(process).into(),
        );
    }

    /// The reporter's tick. It can publish from `store_at` on.
    pub(crate) fn report(
        &mut self,
        process: ProcessId,
        reaches_store: bool,
        cx: &mut Cx<'_>,
        out: &mut Outbox,
    ) {
        let is_due =
            |meter: &&mut Meter| meter.next_report <= cx.now && meter.next_usage < Time::NEVER;
        let Some(meter) = self.all.entry(process).as_mut().filter(is_due) else { return };
        let conf = &cx.spec(process).conf;
        let is_on_time = meter.report_ticks.last_at_or_before(cx.now) == cx.now;
        if is_on_time && reaches_store && meter.due(conf) <= cx.now {
            meter.smooth_until(cx.now, conf);
            meter.published = Some(meter.figures(cx.now, conf));
            out.push(Message::Manager(process, News::Published));
        }
        meter.next_report = Time::NEVER;
        meter.plan(process, cx);
    }

    pub(crate) fn republish(&mut self, process: ProcessId, resets: bool, cx: &mut Cx<'_>) {
        if let Some(meter) = self.all.entry(process) {
            meter.published = None;
            if resets {
                (meter.smoothed, meter.smoothed_at) =
                    (None, meter.report_ticks.last_at_or_before(cx.now));
            }
            meter.plan(process, cx);
        }
    }
}

impl Meter {
    fn read_usage(&mut self, mean: Flow, process: ProcessId, draw: Draw, cx: &Cx<'_>) {
        let spec = cx.spec(process);
        let (capacity, noise) =
            (spec.capacity(cx.pods.process(process).slot), noise(spec.load_noise, draw));
        // A broker cannot use more than it has, so overload reads as 100%.
        let served = mean.scaled(1.0 / mean.load_on(&capacity).max(1.0));
        let share = |used: f64, limit: f64| (used / limit * noise).clamp(0.0, 1.0);
        let nic = spec.conf.reports.nic_speed.unwrap_or(f64::INFINITY);
        self.usage = Usage {
            cpu: share(served.rate(), capacity.msg_rate),
            bandwidth_in: share(served.bytes_in, nic),
            bandwidth_out: share(served.bytes_out, nic),
        };
    }

    fn read_stats(&mut self, topics: &Topics, process: ProcessId, draw: Draw, cx: &Cx<'_>) {
        if self.stats.version != topics.version(process) {
            self.stats.version = topics.version(process);
            let (bundles, arrivals) = (&mut self.stats.bundles, topics.arrivals(process));
            let mut new =
                arrivals[std::mem::replace(&mut self.arrivals_read, arrivals.len())..].to_vec();
            new.sort_unstable();
            merge(bundles, &new);
            // Mostly none has left or come twice, and then the count tells that.
            if bundles.len() != topics.hosted(process).len() {
                bundles.retain(|&bundle| topics.host(bundle) == Some(process));
                bundles.dedup();
            }
        }
        self.stats.factor = cx.traffic * noise(cx.spec(process).load_noise, draw);
        self.stats.flow = topics.loads.flow(process).scaled(self.stats.factor);
    }

    fn raw(&self, conf: &Conf) -> Smoothed {
        Smoothed {
            load: self.usage.weighted(conf.reports.weights),
            throughput: self.stats.flow.throughput(),
        }
    }

    /// Folds in the reporter's ticks up to `time`, which all read the present sample.
    fn smooth_until(&mut self, time: Time, conf: &Conf) {
        if conf.manager != Manager::Extensible {
            return;
        }
        let tick = self.report_ticks.last_at_or_before(time);
        if tick > self.smoothed_at {
            let (raw, steps) = (
                self.raw(conf),
                (tick - self.smoothed_at).as_micros() / self.report_ticks.period().as_micros(),
            );
            self.smoothed =
                Some(self.smoothed.map_or(raw, |old| old.towards(raw, steps, &conf.shedding)));
            self.smoothed_at = tick;
        }
    }

    fn figures(&self, at: Time, conf: &Conf) -> Published {
        let weighs = conf.manager == Manager::Modular && conf.release >= Release::V4;
        Published {
            at,
            usage: if weighs {
                self.usage.weighted(conf.reports.weights)
            } else {
                self.usage.largest()
            },
            amounts: [
                self.stats.flow.rate(),
                self.stats.flow.throughput(),
                self.stats.bundles.len() as f64,
            ],
        }
    }

    /// From when on a tick would publish, if no sample changes.
    fn due(&self, conf: &Conf) -> Time {
        let Some(old) = self.published else { return Time::ZERO };
        let (new, change) = (self.figures(old.at, conf), conf.reports.change);
        let has_moved = |(old, new): (f64, f64)| (new - old).abs() > change * old;
        if (new.usage - old.usage).abs() > change
            || old.amounts.into_iter().zip(new.amounts).any(has_moved)
        {
            return Time::ZERO;
        }
        old.at + conf.reports.longest_interval
    }

    fn plan(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        let due = if cx.every_tick { Time::ZERO } else { self.due(&cx.spec(process).conf) };
        if due > self.next_usage.min(self.next_stats) {
            return;
        }
        let tick = self.report_ticks.next_at_or_after(due.max(cx.now + Span::TICK));
        if tick < self.next_report {
            self.next_report = tick;
            cx.schedule_in(process, tick, Timer::Report(process).into());
        }
    }
}

/// Adds `new` to `list`. Both ascend.
fn merge(list: &mut Vec<BundleId>, new: &[BundleId]) {
    let mut unmoved = list.len();
    list.extend(new);
    for (before, &bundle) in new.iter().enumerate().rev() {
        let place = list[..unmoved].partition_point(|&other| other < bundle);
        list.copy_within(place..unmoved, place + before + 1);
        (list[place + before], unmoved) = (bundle, place);
    }
}

fn noise(deviation: f64, draw: Draw) -> f64 {
    if deviation == 0.0 { 1.0 } else { (1.0 + deviation * draw.normal()).max(0.0) }
}
