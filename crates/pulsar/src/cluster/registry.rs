//! The brokers' registrations and the leaders' records. Both are ephemeral.

use rollcast_engine::{Draws, Stream, Table};
use rollcast_kube::{AddressId, ProcessId};

use super::brokers::Brokers;
use crate::books;
use crate::message::{Cx, Message, News, Outbox, Timer};
use crate::settings::Manager;
use crate::store::Store;

pub(crate) struct Registry {
    by_address: Table<AddressId, Option<ProcessId>>,
    /// Each kind of load manager has its own brokers and its own leader.
    kinds: [Kind; 2],
    random: Stream,
}

#[derive(Default)]
struct Kind {
    /// In order of their start.
    listed: Vec<ProcessId>,
    leader: Option<ProcessId>,
    is_electing: bool,
    elections: u64,
}

impl Registry {
    pub(crate) fn settled(brokers: &Brokers, draws: &Draws, cx: &Cx<'_>) -> Self {
        let mut registry = Self {
            by_address: Table::default(),
            kinds: Default::default(),
            random: draws.stream("pulsar.election"),
        };
        for (_, pod) in cx.pods.live() {
            *registry.by_address.entry(pod.address) = pod.process;
            pod.process.into_iter().for_each(|process| {
                registry.kinds[brokers.manager(process) as usize].listed.push(process)
            });
        }
        for kind in &mut registry.kinds {
            let named = kind
                .listed
                .iter()
                .copied()
                .find(|&process| Some(cx.pods.process(process).slot) == cx.world().leader);
            kind.leader =
                named.or_else(|| kind.winner(kind.listed.iter().copied(), registry.random, cx));
        }
        registry
    }

    /// The process registered under an address, even a dead one.
    #[inline]
    pub(crate) fn at(&self, address: AddressId) -> Option<ProcessId> {
        self.by_address.get(address).copied().flatten()
    }

    #[inline]
    pub(crate) fn listed(&self, manager: Manager) -> &[ProcessId] {
        &self.kinds[manager as usize].listed
    }

    #[inline]
    pub(crate) fn is_listed(&self, process: ProcessId) -> bool {
        self.kinds.iter().any(|kind| kind.listed.binary_search(&process).is_ok())
    }

    /// Whose record says that it leads, even if it is dead.
    #[inline]
    pub(crate) fn leader(&self, manager: Manager) -> Option<ProcessId> {
        self.kinds[manager as usize].leader
    }

    /// The kind of the registered broker that started last.
    #[inline]
    pub(crate) fn newest_manager(&self) -> Manager {
        let [modular, extensible] = self.kinds.each_ref().map(|kind| kind.listed.last());
        if extensible > modular { Manager::Extensible } else { Manager::Modular }
    }

    /// Only addresses are compared, so a replacement takes over its predecessor's records at once.
    pub(crate) fn register(
        &mut self,
        process: ProcessId,
        manager: Manager,
        cx: &mut Cx<'_>,
        out: &mut Outbox,
    ) {
        let address = cx.pods.process(process).address;
        if self.at(address) == Some(process) {
            return;
        }
        if let Some(predecessor) = self.at(address) {
            self.deregister(predecessor, cx, out);
        }
        for leader in self.kinds.each_ref().map(|kind| kind.leader).into_iter().flatten() {
            if leader != process && cx.pods.process(leader).address == address {
                self.resign(leader, cx, out);
            }
        }
        *self.by_address.entry(address) = Some(process);
        let listed = &mut self.kinds[manager as usize].listed;
        listed.insert(listed.partition_point(|&other| other < process), process);
        out.push(Message::Manager(process, News::Registered));
        self.call_election(manager, cx);
    }

    pub(crate) fn deregister(&mut self, process: ProcessId, cx: &Cx<'_>, out: &mut Outbox) {
        for kind in &mut self.kinds {
            if let Ok(position) = kind.listed.binary_search(&process) {
                kind.listed.remove(position);
                self.by_address[cx.pods.process(process).address] = None;
                out.push(Message::Manager(process, News::Deregistered));
            }
        }
    }

    pub(crate) fn resign(&mut self, process: ProcessId, cx: &mut Cx<'_>, out: &mut Outbox) {
        for manager in [Manager::Modular, Manager::Extensible] {
            if self.kinds[manager as usize].leader.take_if(|leader| *leader == process).is_some() {
                cx.note_of(process, || "no longer leads".into());
                out.push(Message::Manager(process, News::LeaderGone));
                self.call_election(manager, cx);
            }
        }
    }

    /// Starts a race for the leader's record, if it is free and anyone could take it.
    pub(crate) fn call_election(&mut self, manager: Manager, cx: &mut Cx<'_>) {
        let kind = &mut self.kinds[manager as usize];
        if let (None, false, Some(&anyone)) = (kind.leader, kind.is_electing, kind.listed.first()) {
            kind.is_electing = true;
            let delay =
                cx.spec(anyone).timing.election.sample(self.random.at(u64::MAX, kind.elections));
            cx.after(delay, Timer::Elect(manager).into());
        }
    }

    pub(crate) fn elect(
        &mut self,
        manager: Manager,
        brokers: &Brokers,
        store: &Store,
        cx: &mut Cx<'_>,
        out: &mut Outbox,
    ) {
        let kind = &mut self.kinds[manager as usize];
        kind.is_electing = false;
        kind.elections += 1;
        let can_run =
            |&process: &ProcessId| brokers.is_running(process) && store.is_reachable(process);
        kind.leader = kind.winner(kind.listed.iter().copied().filter(can_run), self.random, cx);
        if let Some(leader) = kind.leader {
            books::count_election(cx);
            cx.note_of(leader, || "is elected leader".into());
            out.push(Message::Manager(leader, News::Elected));
        }
    }
}

impl Kind {
    /// The race has no preference for age, load or version.
    fn winner(
        &self,
        runners: impl Iterator<Item = ProcessId>,
        random: Stream,
        cx: &Cx<'_>,
    ) -> Option<ProcessId> {
        runners.min_by_key(|&process| random.at(cx.pods.process(process).key, self.elections))
    }
}
