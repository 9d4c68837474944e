//! Who hears what within the stack, and what the brokers and their clients hear of it.

use rollcast_engine::{Draw, Span, Time};
use rollcast_kube::{ProcessId, Report, Signal};
use rollcast_ledger::Trigger;
use rollcast_ledger::timeline::Subject;

use super::alarm::Alarm;
use super::bookies::{self, Bookies};
use super::ledgers::{self, Ledgers, Surroundings, Turn};
use super::quorums::LedgerConf;
use super::settings::{BOOKIES, PROXIES, ZOOKEEPER};
use super::zookeeper::connections::{self, Client, RECONNECT_PAUSE};
use super::{Link, Stack, Storage, ZooKeeper, proxies, zookeeper};
use crate::books;
use crate::bundles::{BundleId, Bundles};
use crate::message::{Event, Message, Scene, Timer};
use crate::store::{self, Store};

/// What the brokers' BookKeeper clients can see.
pub(super) struct View<'v> {
    bookies: &'v Bookies,
    store: &'v Store,
    zookeeper: Option<&'v ZooKeeper>,
    scene: Scene<'v>,
}

impl Surroundings for View<'_> {
    fn bookies(&self) -> &Bookies {
        self.bookies
    }

    fn conf(&self, broker: ProcessId) -> &LedgerConf {
        &self.scene.spec(broker).conf.ledgers
    }

    fn reaches_store(&self, broker: ProcessId) -> bool {
        self.store.is_reachable(broker)
    }

    fn next_attempt(&self, broker: ProcessId) -> Time {
        let planned =
            self.zookeeper.and_then(|own| own.connections.next_attempt(Client::Broker(broker)));
        planned.unwrap_or(self.scene.now + RECONNECT_PAUSE)
    }
}

pub(super) fn event(alarm: Alarm) -> Event {
    Timer::Stack(alarm).into()
}

impl Stack {
    pub(crate) fn wake(&mut self, alarm: Alarm, link: &mut Link<'_, '_>) {
        match alarm {
            Alarm::Sigterm(tier, process) => self.deliver(tier, process, Signal::Term, link),
            Alarm::Bookie(alarm) => self.tell_bookies(bookies::Input::Wake(alarm), link),
            Alarm::Ledger(alarm) => {
                self.with_ledgers(link, |ledgers, turn| ledgers.wake(alarm, turn))
            }
            Alarm::Proxy(process, alarm) => {
                self.tell_proxy(process, proxies::Input::Wake(alarm), Trigger::Shutdown, link)
            }
            Alarm::Member(alarm) => self.tell_members(zookeeper::Input::Wake(alarm), link),
            Alarm::Connection(client) => {
                let now = link.cx.now;
                self.with_connections(link, |own, out| {
                    own.connections.wake(now, client, &own.members, out)
                })
            }
        }
    }

    /// The last step of a topic load: `broker` recovers the bundle's ledgers and creates new ones.
    /// Returns whether there were enough bookies.
    #[inline]
    pub(crate) fn open_ledgers(
        &mut self,
        bundle: BundleId,
        broker: ProcessId,
        link: &mut Link<'_, '_>,
    ) -> bool {
        if self.storage.is_none() {
            return true;
        }
        if self.lacks_bookies(link.cx.spec(broker).conf.ledgers.quorums.ensemble) {
            self.seen.failed_loads += 1;
            return false;
        }
        self.with_ledgers(link, |ledgers, turn| ledgers.load(bundle, broker, turn));
        true
    }

    /// The bundle's producers have reached its host, after so many failed attempts.
    pub(crate) fn retry_recovery(
        &mut self,
        bundle: BundleId,
        failures: u32,
        link: &mut Link<'_, '_>,
    ) {
        self.with_ledgers(link, |ledgers, turn| ledgers.retry(bundle, failures, turn));
    }

    /// The bundle's topics are closed: cleanly, or else by their broker's death or by a rival.
    #[inline]
    pub(crate) fn close_ledgers(
        &mut self,
        bundle: BundleId,
        is_clean: bool,
        link: &mut Link<'_, '_>,
    ) {
        self.with_ledgers(link, |ledgers, turn| ledgers.unload(bundle, is_clean, turn.out));
    }

    pub(crate) fn split(&mut self, parent: BundleId, parts: [BundleId; 2], bundles: &Bundles) {
        if let Some(Storage { ledgers, .. }) = &mut self.storage {
            ledgers.split(parent, parts.map(|part| (bundles[part].key, bundles[part].topics())));
        }
    }

    /// Who can reach the metadata store has changed.
    pub(crate) fn store_changed(&mut self, link: &mut Link<'_, '_>) {
        self.tell_bookies(bookies::Input::Quorum(link.store.has_quorum()), link);
        self.with_ledgers(link, |ledgers, turn| ledgers.store_changed(turn));
    }

    pub(super) fn tell_bookies(&mut self, input: bookies::Input, link: &mut Link<'_, '_>) {
        use bookies::Output;
        let Some(Storage { bookies, .. }) = &mut self.storage else { return };
        let (listed, mut outputs) = (bookies.listed(), Vec::new());
        bookies.handle(link.cx.now, input, &mut outputs);
        self.seen.fewest_bookies = self.seen.fewest_bookies.min(bookies.usable().len());
        link.out.extend((bookies.listed() != listed).then_some(Message::ChangedAll));
        for output in outputs {
            match output {
                Output::Remind(at, alarm) => link.cx.schedule(at, event(Alarm::Bookie(alarm))),
                Output::RemindIn(process, at, alarm) => {
                    link.cx.tier_schedule_in(BOOKIES, process, at, event(Alarm::Bookie(alarm)))
                }
                Output::Report(process, report) => {
                    link.cx.tier_report(BOOKIES, process, report);
                    if report == Report::Exited {
                        self.disconnect(Client::Bookie(process), link);
                    }
                }
                Output::Note(process, text) => {
                    link.cx.tier_note_of(BOOKIES, process, || text.into())
                }
                Output::Changed(bookie) => {
                    self.with_ledgers(link, |ledgers, turn| ledgers.bookie_changed(bookie, turn))
                }
            }
        }
    }

    #[inline]
    pub(super) fn with_ledgers(
        &mut self,
        link: &mut Link<'_, '_>,
        act: impl FnOnce(&mut Ledgers, &mut Turn<'_, View<'_>>),
    ) {
        use ledgers::Output;
        let Some(Storage { bookies, ledgers, trigger }) = &mut self.storage else { return };
        let (zookeeper, cx) = (self.zookeeper.as_ref(), &mut *link.cx);
        let view = View { bookies, store: link.store, zookeeper, scene: cx.scene() };
        let (mut outputs, mut changed_topics) = (Vec::new(), 0.0);
        act(ledgers, &mut Turn { now: cx.now, around: &view, out: &mut outputs });
        for output in outputs {
            match output {
                Output::Remind(at, alarm) => cx.schedule(at, event(Alarm::Ledger(alarm))),
                Output::Changed(bundle) => link.out.push(Message::Stalled(bundle, *trigger)),
                Output::EnsembleChanged(topics) => changed_topics += topics,
                Output::Quarantined(broker, bookie) => {
                    let bookies = &cx.tiers[BOOKIES];
                    cx.note_of(broker, || {
                        format!("will quarantine {}", bookies.names()[bookie.name()])
                    });
                    books::count_quarantine(cx);
                }
            }
        }
        if changed_topics > 0.0
            && let Some(world) = &cx.world().stack.bookies
        {
            let draw = self.random.at(u64::MAX, (cx.now - Time::ZERO).as_micros());
            books::count_ensemble_changes(changed_topics, world.ensemble_change.sample(draw), cx);
        }
    }

    pub(super) fn tell_proxy(
        &mut self,
        process: ProcessId,
        input: proxies::Input,
        trigger: Trigger,
        link: &mut Link<'_, '_>,
    ) {
        use proxies::Output;
        let Some(proxies) = &mut self.proxies else { return };
        let mut outputs = Vec::new();
        proxies.handle(link.cx.now, process, input, &mut outputs);
        for output in outputs {
            match output {
                Output::Remind(at, alarm) => link.cx.tier_schedule_in(
                    PROXIES,
                    process,
                    at,
                    event(Alarm::Proxy(process, alarm)),
                ),
                Output::Report(report) => link.cx.tier_report(PROXIES, process, report),
                Output::Connections(what) => link.out.push(Message::Proxy(process, what, trigger)),
            }
        }
    }

    pub(super) fn tell_members(&mut self, input: zookeeper::Input, link: &mut Link<'_, '_>) {
        use zookeeper::Output;
        let Some(ZooKeeper { members, .. }) = &mut self.zookeeper else { return };
        let (now, mut outputs) = (link.cx.now, Vec::new());
        members.handle(now, input, &mut outputs);
        self.seen.most_members_away = self.seen.most_members_away.max(members.away());
        for output in outputs {
            match output {
                Output::Remind(at, alarm) => link.cx.schedule(at, event(Alarm::Member(alarm))),
                Output::RemindIn(process, at, alarm) => {
                    link.cx.tier_schedule_in(ZOOKEEPER, process, at, event(Alarm::Member(alarm)))
                }
                Output::Report(process, report) => link.cx.tier_report(ZOOKEEPER, process, report),
                Output::QuorumLost => {
                    link.cx.note(Subject::Cluster, || {
                        "ZooKeeper has no leader, and drops its clients".into()
                    });
                    link.out.push(Message::Store(store::Input::QuorumLost));
                }
                Output::Elected(process) => {
                    link.cx.tier_note_of(ZOOKEEPER, process, || "leads ZooKeeper".into());
                    link.out.push(Message::Store(store::Input::QuorumBack));
                }
                Output::Left { .. } | Output::Thawed(_) => {}
            }
            self.with_connections(link, |own, out| own.connections.hear(now, output, out));
        }
    }

    pub(super) fn connect(
        &mut self,
        client: Client,
        timeout: Span,
        draw: Draw,
        link: &mut Link<'_, '_>,
    ) {
        self.with_connections(link, |own, out| {
            own.connections.open(client, timeout, draw, &own.members, out)
        });
    }

    pub(super) fn disconnect(&mut self, client: Client, link: &mut Link<'_, '_>) {
        self.with_connections(link, |own, out| own.connections.close(client, out));
    }

    pub(super) fn is_connected(&self, client: Client) -> bool {
        self.zookeeper.as_ref().is_none_or(|own| own.connections.is_up(client))
    }

    fn with_connections(
        &mut self,
        link: &mut Link<'_, '_>,
        act: impl FnOnce(&mut ZooKeeper, &mut Vec<connections::Output>),
    ) {
        use connections::Output::{Connected, Remind};
        let Some(zookeeper) = &mut self.zookeeper else { return };
        let mut outputs = Vec::new();
        act(zookeeper, &mut outputs);
        for output in outputs {
            match output {
                Remind(at, client) => link.cx.schedule(at, event(Alarm::Connection(client))),
                Connected(Client::Broker(broker), is_up) => {
                    let input =
                        if is_up { store::Input::Reconnected } else { store::Input::CutOff };
                    link.out.push(Message::Store(input(broker)));
                }
                Connected(Client::Bookie(bookie), is_up) => {
                    self.tell_bookies(bookies::Input::Connected(bookie, is_up), link)
                }
            }
        }
    }
}
