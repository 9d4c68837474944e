//! A KRaft cluster: its brokers, its controllers, and the clients' ways to its partitions.
//!
//! [`Cluster`] does no I/O. Signals and time come in, and [`Output`]s go out once
//! [`Cluster::run`] has done all that is due.

mod census;
mod cohort;
pub(crate) mod config;
mod controller;
mod copying;
mod counting;
pub(crate) mod knobs;
mod lifecycle;
mod node;
pub(crate) mod operator;
mod partition;
mod peer;
mod placement;
mod quorum;
mod route;
mod server;
mod service;
mod settings;
pub(crate) mod strimzi;
mod tiers;
mod topic;
mod traffic;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use rollcast_engine::{Draw, Span, Stream, Table, Ticker, Time};
use rollcast_kube::Slot;
use rollcast_ledger::{Cause, Harm, TierId, Trigger};

pub(crate) use self::census::Totals;
use self::census::{Census, Holdings};
use self::cohort::{Cohort, Writer};
pub(crate) use self::cohort::{CohortId, Service};
pub(crate) use self::node::Lifetime;
use self::node::{Node, NodeState, Registration};
use self::partition::Peers;
pub(crate) use self::peer::NodeId;
use self::peer::{Peer, Port};
pub(crate) use self::placement::Extent;
use self::quorum::Quorum;
pub(crate) use self::server::Server;
pub(crate) use self::settings::{Settings, check_needs};
pub use self::tiers::{BROKERS, CONTROLLERS, NodeSpec};
use crate::producer::Wait;

pub(crate) struct Cluster {
    settings: Arc<Settings>,
    now: Time,
    draws: Stream,
    /// The latest thing that happened to a broker.
    trigger: Trigger,
    quorum: Quorum,
    nodes: Table<NodeId, Node>,
    peers: Peers,
    holdings: Table<NodeId, Holdings>,
    cohorts: Table<CohortId, Cohort>,
    /// The partitions and the producers' links of all cohorts, cohort by cohort.
    partitions: Vec<u32>,
    writers: Vec<Writer>,
    /// By leader and topic: how many cohorts leave `acks=all` requests unanswered, and why.
    clogs: BTreeMap<(NodeId, u32), (u32, Cause)>,
    preferred_election_at: Time,
    census: Census,
    totals: Totals,
    timers: BinaryHeap<Reverse<(Time, Timer)>>,
    touched: Vec<CohortId>,
    to_review: Vec<NodeId>,
    out: Vec<Output>,
}

/// A stale one does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Quorum,
    Node(NodeId),
    Cohort(CohortId),
    PreferredElection,
}

/// What a draw is for.
#[derive(Clone, Copy)]
enum Purpose {
    Phase,
    Placement,
    Metadata,
    Election,
    Winner,
    Race,
    Fetch,
    Client,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Output {
    Node(NodeId, News),
    Service {
        cohort: CohortId,
        service: Service,
        trigger: Trigger,
    },
    /// What keeps the group from its coordinator (`reads`), or that from its log (`writes`).
    Coordinator(Service),
    /// So many records of a producer, on `each` of the cohort's partitions.
    Harm {
        cohort: CohortId,
        producer: usize,
        harm: Harm,
        each: f64,
        cause: Cause,
    },
    /// None of a producer's sends had been answered since `wait` began.
    Waited {
        cohort: CohortId,
        producer: usize,
        wait: Wait,
    },
    /// So many leaders went back to their preferred replicas.
    PreferredElection(u32),
    NoController {
        has_majority: bool,
    },
}

/// What happens to one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum News {
    /// Its controller's port is open, if it has one.
    Booted,
    /// It reads its logs again, for this long, as it did not stop cleanly.
    Recovering(Span),
    /// It is unfenced, and its client port is open.
    Listening,
    /// It is in every ISR, this long after it was unfenced.
    InSync(Span),
    /// The controller has taken it out of every ISR, and moved so many leaders.
    HandedOver(u32),
    SessionExpired,
    Elected,
    /// It could not register in time, and exits.
    GaveUp,
    Exited,
}

impl Cluster {
    /// A cluster that has long been running, with no traffic yet. `lifetime` is each node's.
    pub(crate) fn new(
        settings: Arc<Settings>,
        extents: &[Extent],
        draws: Stream,
        lifetime: impl Fn(NodeId) -> Lifetime,
    ) -> Self {
        let ids = || (0..settings.brokers + settings.controllers).map(NodeId);
        let phase = |id: NodeId, period| {
            let draw = draws.at(Purpose::Phase as u64, id.0.into());
            Ticker::new(Time::ZERO + draw.within(period), period)
        };
        let server = &settings.server;
        let peer = |id| Peer {
            port: Port::Open,
            fetches: true,
            is_eligible: true,
            rejoins_from: Time::ZERO,
            isr_check: phase(id, server.lag_time / 2),
            fetch_cycle: server.fetching.round_trip,
        };
        let voters = (settings.combined + settings.controllers) as usize;
        let drawn = || draws.at(Purpose::Winner as u64, u64::MAX).below(voters);
        let mut cluster = Self {
            now: Time::ZERO,
            draws,
            trigger: Trigger::Shutdown,
            quorum: Quorum::new(voters, settings.active_controller.unwrap_or_else(drawn)),
            nodes: ids()
                .map(|id| Node::settled(lifetime(id), phase(id, server.heartbeat_interval)))
                .collect(),
            peers: ids().map(peer).collect(),
            holdings: ids().map(|_| Holdings::default()).collect(),
            cohorts: Table::default(),
            partitions: Vec::new(),
            writers: Vec::new(),
            clogs: BTreeMap::new(),
            preferred_election_at: Time::NEVER,
            census: Census::default(),
            totals: Totals::default(),
            timers: BinaryHeap::new(),
            touched: Vec::new(),
            to_review: Vec::new(),
            out: Vec::new(),
            settings,
        };
        cluster.place(extents);
        cluster
    }

    /// Does all that is due, and hands over what came of it. Call it after every signal, and at
    /// [`next_change`](Self::next_change).
    pub(crate) fn run(&mut self, now: Time, outputs: &mut Vec<Output>) {
        self.now = now;
        self.refresh_touched();
        while let Some(&Reverse((_, timer))) = self.timers.peek().filter(|next| next.0.0 <= now) {
            self.timers.pop();
            match timer {
                Timer::Quorum => self.quorum_is_due(),
                Timer::Node(id) if self.nodes[id].next_change(now - Span::TICK) <= now => {
                    self.step_node(id)
                }
                Timer::Cohort(id) if self.cohorts[id].wakes_at <= now => self.touch(id),
                Timer::PreferredElection => {
                    self.refresh_touched();
                    self.preferred_election_is_due();
                }
                Timer::Node(_) | Timer::Cohort(_) => {}
            }
        }
        self.refresh_touched();
        outputs.append(&mut self.out);
    }

    pub(crate) fn next_change(&mut self) -> Time {
        while let Some(&Reverse((at, timer))) = self.timers.peek() {
            match timer {
                Timer::Cohort(id) if self.cohorts[id].wakes_at != at => self.timers.pop(),
                _ => return at,
            };
        }
        Time::NEVER
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Every broker now runs with these. They place the same replicas on the same nodes.
    pub(crate) fn adopt(&mut self, now: Time, settings: &Arc<Settings>) {
        if Arc::ptr_eq(&self.settings, settings) {
            return;
        }
        (self.now, self.settings) = (now, settings.clone());
        for id in self.cohorts.ids() {
            let Cohort { topic, partition, .. } = &mut self.cohorts[id];
            let log =
                topic.map_or(&settings.server.log, |topic| &settings.topics[topic as usize].log);
            let rules = settings.server.rules(log, partition.replicas.len());
            if partition.rules != rules {
                partition.advance(now);
                partition.rules = rules;
                self.touch(id);
            }
        }
        if self.cohorts.rows().iter().any(|cohort| !cohort.partition.has_preferred_leader()) {
            self.arm_preferred_election();
        }
    }

    /// The node in a tier's `slot`.
    pub(crate) fn node(&self, tier: TierId, slot: Slot) -> NodeId {
        NodeId(if tier == BROKERS { slot.0 } else { self.settings.brokers + slot.0 })
    }

    /// The partitions of a cohort, with those that do not exist yet.
    pub(crate) fn partitions(&self, id: CohortId) -> &[u32] {
        let listed = &self.cohorts[id].listed;
        &self.partitions[listed.start as usize..listed.end as usize]
    }

    /// Whether every partition has a leader and a full ISR.
    pub(crate) fn is_in_sync(&self) -> bool {
        self.census.impaired == 0
    }

    /// Whether every running node is past its start, and no election is under way.
    pub(crate) fn has_started(&self) -> bool {
        let is_starting = |node: &Node| {
            matches!(
                node.state,
                NodeState::Booting | NodeState::Connecting | NodeState::Loading | NodeState::Loaded
            )
        };
        let has_voter_to_elect = self.quorum.elects_at().is_some();
        !has_voter_to_elect && !self.nodes.rows().iter().any(is_starting)
    }

    pub(crate) fn has_controller(&self) -> bool {
        self.quorum.has_controller()
    }

    pub(crate) fn active_controller(&self) -> Option<NodeId> {
        self.quorum.active().map(|voter| self.settings.node_of(voter))
    }

    pub(crate) fn is_voter(&self, id: NodeId) -> bool {
        self.settings.voter(id).is_some()
    }

    /// Whether the broker is reading its logs again after a kill.
    pub(crate) fn is_recovering(&self, id: NodeId) -> bool {
        self.nodes[id].state == NodeState::Loading && self.nodes[id].needs_recovery
    }

    /// Whether some ISR still lacks the broker.
    pub(crate) fn is_out_of_sync(&self, id: NodeId) -> bool {
        self.holdings[id].out_of_sync > 0
    }

    /// Whether a majority of the voters would be left without this node.
    pub(crate) fn quorum_can_spare(&self, id: NodeId) -> bool {
        self.settings.voter(id).is_none_or(|voter| self.quorum.can_spare(voter))
    }

    /// Whether every partition that has replicas to spare would keep its min ISR without it.
    pub(crate) fn isr_can_spare(&self, id: NodeId) -> bool {
        !self.holdings[id].cohorts.iter().any(|&cohort| self.cohorts[cohort].partition.needs(id))
    }

    /// Whether nothing more would happen, were it left alone.
    pub(crate) fn is_at_rest(&self) -> bool {
        let Census { hurt, copying, can_return, .. } = self.census;
        let is_still = |node: &Node| {
            node.session_ends == Time::NEVER
                && (!node.is_alive()
                    || (node.state == NodeState::Serving && node.port() == Port::Open))
        };
        (hurt, copying) == (0, 0)
            && (can_return == 0 || self.preferred_election_at == Time::NEVER)
            && self.quorum.elects_at().is_none()
            && self.nodes.rows().iter().all(is_still)
    }

    fn is_broker(&self, id: NodeId) -> bool {
        id.0 < self.settings.brokers
    }

    pub(crate) fn brokers(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.settings.brokers).map(NodeId)
    }

    /// Shows the others what has become of a node.
    fn publish(&mut self, id: NodeId) {
        let (node, peer) = (&self.nodes[id], &mut self.peers[id]);
        let new = (node.port(), node.fetches(), node.registration == Registration::Unfenced);
        if new == (peer.port, peer.fetches, peer.is_eligible) {
            return;
        }
        (peer.port, peer.fetches, peer.is_eligible) = new;
        if !std::mem::replace(&mut self.holdings[id].needs_review, true) {
            self.to_review.push(id);
        }
        for at in 0..self.holdings[id].cohorts.len() {
            self.touch(self.holdings[id].cohorts[at]);
        }
    }

    #[inline]
    fn touch(&mut self, id: CohortId) {
        if !std::mem::replace(&mut self.cohorts[id].is_touched, true) {
            self.touched.push(id);
        }
    }

    /// Touches the cohorts that may be waiting for a controller.
    fn touch_disturbed(&mut self) {
        if self.census.impaired > 0 || self.census.hurt > 0 {
            self.cohorts.ids().for_each(|id| self.touch(id));
        }
    }

    fn refresh_touched(&mut self) {
        while !self.touched.is_empty() || !self.to_review.is_empty() {
            while let Some(id) = self.touched.pop() {
                self.refresh(id);
            }
            while let Some(id) = self.to_review.pop() {
                self.review(id);
            }
        }
    }

    #[inline]
    fn remind(&mut self, at: Time, timer: Timer) {
        if at != Time::NEVER {
            self.timers.push(Reverse((at, timer)));
        }
    }

    /// The same for everything that happens for this purpose at this instant.
    #[inline]
    fn draw(&self, purpose: Purpose) -> Draw {
        self.draws.at(purpose as u64, self.now.as_micros() as u64)
    }
}
