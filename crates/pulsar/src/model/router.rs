//! Who hears what. The decisions are the components'.

use rollcast_kube::{Death, ProcessId, Report, Signal};
use rollcast_ledger::Trigger;
use rollcast_rollout::config::OnSigterm;

use super::state::{Pulsar, connect, lend, network};
use crate::cluster::Facts;
use crate::extensible::Extensible;
use crate::message::{Cx, Message, News, Timer};
use crate::settings::Manager;
use crate::store;

impl Pulsar {
    /// Delivers messages until there are none.
    #[inline]
    pub(crate) fn deliver(&mut self, cx: &mut Cx<'_>) {
        loop {
            self.route_messages(cx);
            // One look at every bundle, once the messages are through, answers any number.
            if !std::mem::take(&mut self.all_changed) {
                return self.post_strains(cx);
            }
            for bundle in self.clients.down().collect::<Vec<_>>() {
                self.clients.resume(bundle, &mut self.managers, network!(self, cx));
                self.clients.account(bundle, &self.managers, network!(self, cx));
            }
        }
    }

    /// Tells the bundles of each broker whose strain has changed.
    #[inline]
    pub(crate) fn post_strains(&mut self, cx: &mut Cx<'_>) {
        let Facts { topics, bundles, .. } = &mut self.facts;
        while let Some(broker) = topics.loads.take_changed() {
            let strain = topics.loads.strain(broker);
            self.books.strain_changed(topics.hosted(broker), strain, bundles, cx);
        }
    }

    pub(crate) fn route_signal(&mut self, process: ProcessId, signal: Signal, cx: &mut Cx<'_>) {
        match signal {
            Signal::Start => self.facts.brokers.start(process, cx),
            Signal::PreStop => self.run_hook(process, cx),
            Signal::Term => match cx.spec(process).on_sigterm {
                OnSigterm::Graceful => self.stop(process, 0.0, None, cx),
                OnSigterm::Exit => self.outbox.push(Message::Exit {
                    process,
                    closes_session: false,
                    trigger: Trigger::Shutdown,
                }),
                OnSigterm::Ignored => {}
            },
            Signal::Kill(Death::NodeLost) => {
                self.silence(process, Trigger::Crash, cx);
                self.end(process, store::Input::Silence(process), Trigger::Crash, cx);
            }
            Signal::Kill(death) => {
                let trigger =
                    if death == Death::GraceExpired { Trigger::ForcedKill } else { Trigger::Crash };
                self.facts.brokers.set_silent(process, None);
                self.end(process, store::Input::Silence(process), trigger, cx);
            }
            Signal::Freeze => {
                self.silence(process, Trigger::SessionLoss, cx);
                self.outbox
                    .extend([Message::Store(store::Input::Silence(process)), Message::ChangedAll]);
            }
            Signal::Thaw => {
                self.facts.brokers.set_silent(process, None);
                self.outbox.push(Message::Store(store::Input::Resume(process)));
                self.managers.extensible.table.thaw(process, lend!(self, cx));
                self.deliver(cx);
                self.clients.thaw(process, network!(self, cx));
                self.reconnected(cx);
            }
        }
    }

    #[inline]
    pub(crate) fn route_timer(&mut self, timer: Timer, cx: &mut Cx<'_>) {
        let (Facts { bundles, brokers, store, registry, topics, meters, .. }, out) =
            (&mut self.facts, &mut self.outbox);
        match timer {
            Timer::Client(cohort, epoch) => {
                self.clients.wake(cohort, epoch, &mut self.managers, network!(self, cx))
            }
            Timer::NewClient(bundle, nth) => {
                self.clients.newcomer_looks_up(bundle, nth, &mut self.managers, network!(self, cx))
            }
            Timer::Load(process, timer) => topics.wake(process, timer, bundles, cx, out),
            Timer::Stack(alarm) => self.facts.stack.wake(alarm, connect!(self, cx)),
            Timer::Modular(timer) => self.managers.modular.wake(timer, lend!(self, cx)),
            Timer::Extensible(timer) => self.managers.extensible.wake(timer, lend!(self, cx)),
            Timer::Broker(process, step) => brokers.step(
                process,
                step,
                store,
                |address| registry.at(address).is_some(),
                cx,
                out,
            ),
            Timer::DrainTurn(process) => self.drains.wake(process, cx, out),
            Timer::Store(alarm) => out.push(Message::Store(store::Input::Wake(alarm))),
            Timer::QuorumBack => out.push(Message::Store(store::Input::QuorumBack)),
            Timer::Reconnected(process) => {
                out.push(Message::Store(store::Input::Reconnected(process)))
            }
            Timer::Elect(manager) => registry.elect(manager, brokers, store, cx, out),
            Timer::Strain(process) => topics.loads.wake(process, cx.now),
            Timer::Sample(process) => meters.sample(process, topics, cx, out),
            Timer::Report(process) => meters.report(process, store.is_reachable(process), cx, out),
            Timer::Ensemble(index) => {
                let connected =
                    [Manager::Modular, Manager::Extensible].map(|manager| registry.listed(manager));
                self.ensemble.stop_next(index, connected.into_iter().flatten().copied(), cx, out);
            }
        }
    }

    #[inline(always)]
    fn route_messages(&mut self, cx: &mut Cx<'_>) {
        while let Some(message) = self.outbox.read() {
            let Facts { bundles, brokers, registry, topics, meters, .. } = &mut self.facts;
            match *message {
                Message::Decided(bundle) => {
                    self.clients.resume(bundle, &mut self.managers, network!(self, cx));
                    // Mostly the next message does the same.
                    if !matches!(self.outbox.unread(), [Message::Changed(next), ..] if *next == bundle)
                    {
                        self.clients.account(bundle, &self.managers, network!(self, cx));
                    }
                }
                Message::Close { bundle, host, trigger, fences } => {
                    self.close(bundle, host, trigger, fences, cx)
                }
                Message::Dismiss { bundle, host, redirect } => self.clients.dismiss(
                    bundle,
                    host,
                    redirect,
                    &mut self.managers,
                    network!(self, cx),
                ),
                Message::Arrived(cohort, bundle, process) => {
                    self.arrive(cohort, bundle, process, cx)
                }
                Message::Loaded(bundle, host) => self.finish_load(bundle, host, cx),
                Message::RetryRecovery(bundle, failures) => {
                    self.facts.stack.retry_recovery(bundle, failures, connect!(self, cx))
                }
                Message::Stalled(bundle, trigger) => {
                    self.clients.stalled(bundle, trigger, network!(self, cx))
                }
                Message::Proxy(proxy, what, trigger) => {
                    self.clients.proxy_changed(proxy, what, trigger, network!(self, cx))
                }
                Message::LoadTimedOut(bundle, host) => {
                    self.clients.load_timed_out(bundle, host, network!(self, cx))
                }
                Message::Recovered(bundle, window) => topics.recovered(bundle, window, bundles, cx),
                Message::Split(bundle, factor, decider) => self.split(bundle, factor, decider, cx),
                Message::Store(input) => self.route_store(input, cx),
                Message::AwaitStore(process, timer) => self.awaiting_store.push((process, timer)),
                Message::Republish { process, resets } => meters.republish(process, resets, cx),
                Message::Register(process) => {
                    if meters.get(process).is_none() {
                        meters.start(process, Some(brokers.listening_since(process)), topics, cx);
                    }
                    registry.register(process, brokers.manager(process), cx, &mut self.outbox);
                }
                Message::Deregister(process) => registry.deregister(process, cx, &mut self.outbox),
                Message::Resign(process) => registry.resign(process, cx, &mut self.outbox),
                Message::Unloaded(process, bundle) => {
                    self.drains.unloaded(process, bundle, cx, &mut self.outbox)
                }
                Message::Drained(process) => brokers.close(process, cx),
                Message::ConnectionsClosed(process) => {
                    self.disconnect(process, Trigger::Shutdown, cx)
                }
                Message::Exit { process, closes_session, trigger } => {
                    self.exit(process, closes_session, trigger, cx)
                }
                Message::Manager(process, news) => self.tell_manager(process, news, cx),
                Message::Changed(bundle) => {
                    self.clients.account(bundle, &self.managers, network!(self, cx))
                }
                Message::ChangedAll => self.all_changed = true,
            }
        }
    }

    #[inline(never)]
    fn tell_manager(&mut self, process: ProcessId, news: News, cx: &mut Cx<'_>) {
        use Manager::{Extensible as Ext, Modular};
        use News::*;
        let manager = self.facts.brokers.manager(process);
        if let Disabled = news {
            self.facts.brokers.begin_drain(process);
        }
        let (modular, extensible, env) =
            (&mut self.managers.modular, &mut self.managers.extensible, lend!(self, cx));
        match (news, manager) {
            (Registered | Published, Modular) => modular.published(process, env),
            (Published, Ext) => extensible.table.published(process, env),
            (StatsRefreshed, Ext) => extensible.table.stats_refreshed(process, env),
            (Serving, Ext) => extensible.table.serving(process, env),
            (Deregistered, Modular) => modular.deregistered(process, env),
            (Deregistered, Ext) => extensible.suspect(env.cx.pods.process(process).address, env),
            (Elected, Modular) => modular.lead(process, env.conf(process).balancing.interval, env),
            (Elected, Ext) => extensible.lead(process, env),
            (LeaderGone, Modular) => modular.stop_leading(),
            (LeaderGone, Ext) => extensible.stop_leading(process, env),
            (Disable, Modular) => modular.disable(process, env),
            (Disable, Ext) => extensible.disable(process, env),
            (Disabled, Modular) => self.drains.begin(process, modular.turns(process, env), env.cx),
            (Disabled, Ext) => self.drains.begin(process, Extensible::turns(), env.cx),
            (DrainUnload(bundle), _) => modular.drain(bundle, process, env),
            (StatsRefreshed | Serving, Modular) | (Registered, Ext) => {}
        }
        match news {
            Registered => self.clients.release_held(process, network!(self, cx)),
            Serving | Deregistered | Elected | LeaderGone => self.outbox.push(Message::ChangedAll),
            _ => {}
        }
    }

    pub(super) fn stop(
        &mut self,
        process: ProcessId,
        per_second: f64,
        caller: Option<ProcessId>,
        cx: &mut Cx<'_>,
    ) {
        self.drains.ask(process, per_second, caller, cx);
        self.facts.brokers.stop(process, &mut self.outbox);
    }

    pub(super) fn exit(
        &mut self,
        process: ProcessId,
        closes_session: bool,
        trigger: Trigger,
        cx: &mut Cx<'_>,
    ) {
        let session = if closes_session { store::Input::Close } else { store::Input::Silence };
        cx.report(process, Report::Exited);
        self.end(process, session(process), trigger, cx);
    }

    fn silence(&mut self, process: ProcessId, trigger: Trigger, cx: &mut Cx<'_>) {
        self.facts.brokers.set_silent(process, Some(cx.now));
        self.clients.silence(process, trigger, network!(self, cx));
        self.managers.extensible.lose(process, true, lend!(self, cx));
    }

    /// Closes the broker's topics, and its connections unless it is silent.
    #[inline(never)]
    fn disconnect(&mut self, process: ProcessId, trigger: Trigger, cx: &mut Cx<'_>) {
        for bundle in self.facts.topics.hosted(process).to_vec() {
            self.close(bundle, process, trigger, false, cx);
        }
        if self.facts.brokers.silent_since(process).is_none() {
            self.clients.disconnect(process, network!(self, cx));
        }
    }

    #[inline(never)]
    fn end(
        &mut self,
        process: ProcessId,
        session: store::Input,
        trigger: Trigger,
        cx: &mut Cx<'_>,
    ) {
        let stop = self.drains.end(process, cx);
        if trigger == Trigger::ForcedKill {
            // A bundle in mid-unload has closed its topics, but is still owned.
            let owned = self.managers.owned(process, &self.facts, cx.pods).len();
            self.evidence.killed(process, owned.max(self.facts.topics.hosted(process).len()), stop);
        }
        self.facts.brokers.mark_dead(process, cx.now);
        self.facts.meters.stop(process);
        self.disconnect(process, trigger, cx);
        let is_silent = self.facts.brokers.silent_since(process).is_some();
        self.managers.extensible.lose(process, is_silent, lend!(self, cx));
        self.outbox.extend([Message::Store(session), Message::ChangedAll]);
        self.facts.stack.broker_ended(process, connect!(self, cx));
    }
}
