//! One attempt to get back: look up, connect, wait for the topics. Any failure starts the next
//! wait. A client sees only answers, never who owns what.

use rollcast_engine::{Draw, Span, Ticker, Time};
use rollcast_kube::{self as kube, AddressId, ProcessId};

use super::Clients;
use super::cohorts::{Blame, Entry, State};
use super::network::{Network, Service};
use crate::books;
use crate::bundles::BundleId;
use crate::cluster::process_at;
use crate::message::{CohortId, Message};
use crate::protocol::{Answer, Reach, Request};
use crate::stack::settings::BOOKIES;

/// What each of an attempt's draws is for.
#[derive(Clone, Copy)]
enum Purpose {
    Jitter,
    Entry,
    Latency,
    Proxy,
    Timeout,
}

impl Clients {
    pub(crate) fn wake(
        &mut self,
        id: CohortId,
        epoch: u32,
        brokers: &mut impl Service,
        net: &mut Network<'_, '_>,
    ) {
        let bundle = id.bundle;
        match self.cohorts[id].state {
            _ if self.cohorts[id].epoch != epoch => {}
            State::Waiting => self.look_up(id, brokers, net),
            State::Connecting(process) => {
                match brokers.answer(Request::Attach, bundle, process, &mut net.far_end()) {
                    Answer::Welcome => net.send(Message::Arrived(Some(id), bundle, process)),
                    answer => self.follow(id, process, answer, Span::ZERO, brokers, net),
                }
            }
            State::Hanging(_) | State::Dialling | State::Stalled(_) | State::Muted(_) => {
                self.back_off(id, Span::ZERO, net)
            }
            State::Held(_) => self.fail(id, Span::ZERO, Blame::Nothing, net),
            State::Deferred(process) => {
                let answer =
                    brokers.resume(bundle, process, &net.far_end()).unwrap_or(Answer::Refused);
                self.follow(id, process, answer, Span::ZERO, brokers, net);
            }
            State::Absent | State::Attached(_) | State::Loading(_) => {}
        }
    }

    /// The cohort has asked the bundle's host for its topics.
    pub(crate) fn await_topics(
        &mut self,
        id: CohortId,
        host: ProcessId,
        net: &mut Network<'_, '_>,
    ) {
        match net.is_loading(id.bundle) {
            true => self.enter(id, State::Loading(host), None, net),
            false => self.attach(id, host, net),
        }
    }

    pub(crate) fn loaded(&mut self, bundle: BundleId, host: ProcessId, net: &mut Network<'_, '_>) {
        // Sends that are queued stay so, if their new ledger takes no writes.
        Self::post_stalls(bundle, net);
        for id in self.cohorts.ids(bundle) {
            if self.cohorts[id].state == State::Loading(host) {
                self.await_topics(id, host, net);
            }
        }
        Self::changed(bundle, net);
    }

    /// The attach fails, so the backoff goes on doubling.
    pub(crate) fn load_failed(
        &mut self,
        bundle: BundleId,
        host: ProcessId,
        net: &mut Network<'_, '_>,
    ) {
        let blame = Blame::TooFewBookies(net.conf(host).ledgers.quorums.ensemble);
        for id in self.cohorts.ids(bundle) {
            if self.cohorts[id].state == State::Loading(host) {
                self.cohorts[id].tier = BOOKIES;
                self.fail(id, Span::ZERO, blame, net);
            }
        }
    }

    pub(crate) fn load_timed_out(
        &mut self,
        bundle: BundleId,
        host: ProcessId,
        net: &mut Network<'_, '_>,
    ) {
        for id in self.cohorts.ids(bundle) {
            if self.cohorts[id].state == State::Loading(host) {
                self.fail(id, Span::ZERO, Blame::SlowLoad, net);
            }
        }
    }

    /// Ends the bundle's deferred and stalled lookups, where their broker now has an answer.
    pub(crate) fn resume(
        &mut self,
        bundle: BundleId,
        brokers: &mut impl Service,
        net: &mut Network<'_, '_>,
    ) {
        for id in self.cohorts.ids(bundle) {
            match self.cohorts[id].state {
                State::Deferred(process) => {
                    if let Some(answer) = brokers.resume(bundle, process, &net.far_end()) {
                        self.follow(id, process, answer, Span::ZERO, brokers, net);
                    }
                }
                State::Stalled(process) if net.reaches_store(process) => {
                    self.enter(id, State::Waiting, Some(net.cx.now), net)
                }
                _ => {}
            }
        }
    }

    pub(super) fn follow_redirect(
        &mut self,
        id: CohortId,
        address: AddressId,
        brokers: &mut impl Service,
        net: &mut Network<'_, '_>,
    ) {
        if !self.reach_proxy(id, net) {
            return;
        }
        let Some(process) = self.reach(id, address, net) else { return };
        match brokers.answer(Request::Attach, id.bundle, process, &mut net.far_end()) {
            Answer::Welcome => {
                let hop = net.cx.spec(process).timing.hop.sample(self.draw_for(
                    id,
                    Purpose::Latency,
                    net,
                ));
                let arrival = net.cx.now + hop + self.through_proxy(id, net);
                self.enter(id, State::Connecting(process), Some(arrival), net);
            }
            answer => self.follow(id, process, answer, Span::ZERO, brokers, net),
        }
    }

    /// Waits `delay`, and then the next backoff.
    pub(super) fn back_off(&mut self, id: CohortId, delay: Span, net: &mut Network<'_, '_>) {
        let (backoff, from) = (&net.cx.world().client.backoff, net.cx.now + delay);
        let (side, jitter) = (self.kind(id, net).side, self.draw_for(id, Purpose::Jitter, net));
        let cohort = &mut self.cohorts[id];
        if cohort.failures == 0 {
            cohort.mandatory_stop = backoff.stop_due(from, side);
        }
        let wait = backoff.wait(from, cohort.failures, &mut cohort.mandatory_stop, jitter);
        cohort.failures += 1;
        self.enter(id, State::Waiting, Some(from + wait), net);
    }

    /// The attempt fails after `delay`, or after one hop if that is longer.
    pub(super) fn fail(
        &mut self,
        id: CohortId,
        delay: Span,
        blame: Blame,
        net: &mut Network<'_, '_>,
    ) {
        self.cohorts[id].blame = blame;
        self.back_off(id, delay.max(net.cx.plan.running().timing.hop.median()), net);
    }

    fn look_up(&mut self, id: CohortId, brokers: &mut impl Service, net: &mut Network<'_, '_>) {
        if !self.reach_proxy(id, net) {
            return;
        }
        let draw = self.draw_for(id, Purpose::Entry, net);
        let Some(entry) = self.entry(id, draw, net) else { return };
        let bundle = id.bundle;
        let lookups = net.bundles[bundle].flow.topics * self.kind(id, net).share;
        books::count_lookups(lookups, net.cx);
        if !net.is_serving(entry) {
            // "Service not ready" makes the client close the connection.
            self.cohorts[id].entry = Entry::Closed;
            return self.fail(id, Span::ZERO, Blame::Nothing, net);
        }
        let Some(queued) = brokers.enqueue(lookups, entry, net.cx) else {
            return self.fail(id, Span::ZERO, Blame::Nothing, net);
        };
        let request = Request::FirstLookup(draw.fork(0));
        let answer = brokers.answer(request, bundle, entry, &mut net.far_end());
        self.follow(id, entry, answer, queued, brokers, net);
    }

    /// The broker that the cohort's connection to the service URL reaches. It stays the same
    /// until that connection breaks. If there is none, the attempt is dealt with.
    fn entry(&mut self, id: CohortId, draw: Draw, net: &mut Network<'_, '_>) -> Option<ProcessId> {
        let known = match self.cohorts[id].entry {
            Entry::Original => Some(ProcessId(draw.fork(1).below(self.first_brokers) as u32)),
            Entry::Broker(process) => Some(process),
            Entry::Closed => None,
        };
        if let Some(process) = known {
            self.cohorts[id].entry = Entry::Broker(process);
            match net.reach(process) {
                Reach::Open => return Some(process),
                Reach::Frozen | Reach::Vanished
                    if self.notices_silence(id, process, net) > net.cx.now =>
                {
                    let gives_up =
                        self.notices_silence(id, process, net).min(self.request_timeout(id, net));
                    self.enter(id, State::Held(process), Some(gives_up), net);
                    return None;
                }
                _ => self.cohorts[id].entry = Entry::Closed,
            }
        }
        let pods = net.cx.pods;
        let Some(process) = draw.pick(pods.service()).and_then(|pod| pods.pod(pod).process) else {
            self.fail(id, Span::ZERO, Blame::NoReadyBroker, net);
            return None;
        };
        self.connect(id, process, Blame::NoReadyBroker, net)
            .inspect(|&process| self.cohorts[id].entry = Entry::Broker(process))
    }

    /// Goes where the answers lead, starting with one from `broker`.
    fn follow(
        &mut self,
        id: CohortId,
        mut broker: ProcessId,
        mut answer: Answer,
        queued: Span,
        brokers: &mut impl Service,
        net: &mut Network<'_, '_>,
    ) {
        let (now, bundle) = (net.cx.now, id.bundle);
        loop {
            let next = match answer {
                Answer::Owner(address) => self.reach(id, address, net),
                Answer::Ask(process) => self.connect(id, process, Blame::Nothing, net),
                Answer::Chosen(process) => {
                    let reached = self.reach(id, net.cx.pods.process(process).address, net);
                    if reached.is_none() && !net.is_running(process) {
                        self.cohorts[id].blame = Blame::DeadChoice(process);
                    }
                    reached
                }
                Answer::Welcome => {
                    let lookup = net.cx.spec(broker).timing.lookup.sample(self.draw_for(
                        id,
                        Purpose::Latency,
                        net,
                    ));
                    let arrival = now + lookup.max(queued) + self.through_proxy(id, net);
                    return self.enter(id, State::Connecting(broker), Some(arrival), net);
                }
                Answer::Deferred => {
                    let timeout = net.conf(broker).channel.in_flight_timeout;
                    return self.enter(id, State::Deferred(broker), Some(now + timeout), net);
                }
                Answer::Stalled => {
                    let timeout = net.conf(broker).session.operation_timeout;
                    return self.enter(id, State::Stalled(broker), Some(now + timeout), net);
                }
                Answer::Refused => return self.fail(id, Span::ZERO, Blame::Nothing, net),
            };
            let Some(next) = next else { return };
            broker = next;
            answer = match answer {
                Answer::Owner(_) => {
                    brokers.answer(Request::Attach, bundle, broker, &mut net.far_end())
                }
                Answer::Chosen(_) => {
                    brokers.answer(Request::AuthoritativeLookup, bundle, broker, &mut net.far_end())
                }
                _ => brokers.answer(Request::Lookup, bundle, broker, &mut net.far_end()),
            };
        }
    }

    /// Resolves an address and connects. If that fails or hangs, the attempt is dealt with.
    fn reach(
        &mut self,
        id: CohortId,
        address: AddressId,
        net: &mut Network<'_, '_>,
    ) -> Option<ProcessId> {
        let (now, cohort) = (net.cx.now, &mut self.cohorts[id]);
        let mut is_missing = cohort.missing_name == address && now < cohort.missing_until;
        if !is_missing
            && let kube::Answer::Missing(until) = self.resolver.resolve(now, address, net.cx.pods)
        {
            let until = if net.cx.world().proxy {
                now + net.cx.plan.running().proxy_negative_ttl
            } else {
                until
            };
            (cohort.missing_name, cohort.missing_until, is_missing) = (address, until, true);
        }
        match process_at(address, net.cx.pods).filter(|_| !is_missing) {
            Some(process) => self.connect(id, process, Blame::Nothing, net),
            None => {
                self.fail(
                    id,
                    Span::ZERO,
                    if is_missing { Blame::Dns } else { Blame::Nothing },
                    net,
                );
                None
            }
        }
    }

    /// Opens a connection. If that fails or hangs, the attempt is dealt with.
    fn connect(
        &mut self,
        id: CohortId,
        process: ProcessId,
        blame: Blame,
        net: &mut Network<'_, '_>,
    ) -> Option<ProcessId> {
        match net.dial(process) {
            Reach::Open => return Some(process),
            Reach::Refused => self.fail(id, Span::ZERO, blame, net),
            Reach::Vanished => {
                self.cohorts[id].blame = blame;
                let gives_up = net.cx.now + net.cx.world().client.connection_timeout;
                self.enter(id, State::Dialling, Some(gives_up), net);
            }
            Reach::Starting | Reach::Frozen => {
                self.cohorts[id].blame = blame;
                self.enter(id, State::Held(process), Some(self.request_timeout(id, net)), net);
            }
        }
        None
    }

    /// Timeouts are checked once per timeout, so an unanswered request fails after one or two.
    pub(super) fn request_timeout(&self, id: CohortId, net: &Network<'_, '_>) -> Time {
        let timeout = net.cx.world().client.operation_timeout;
        let phase = self.draw_for(id, Purpose::Timeout, net).within(timeout);
        Ticker::new(Time::ZERO + phase, timeout).next_after(net.cx.now + timeout)
    }

    fn through_proxy(&self, id: CohortId, net: &Network<'_, '_>) -> Span {
        match net.cx.world().proxy {
            true => net.cx.plan.running().timing.hop.sample(self.draw_for(id, Purpose::Proxy, net)),
            false => Span::ZERO,
        }
    }

    #[inline]
    fn draw_for(&self, id: CohortId, purpose: Purpose, net: &Network<'_, '_>) -> Draw {
        self.draw(id, net).fork(purpose as u64)
    }
}
