//! The tiers beside the brokers. One that the scenario leaves out has no state, and never fails.
//!
//! `bookies`, `ledgers`, `proxies` and `zookeeper` are pure. `signals` turns what happens to their
//! pods into their inputs, and `relay` carries their outputs to each other and to the brokers.

pub(crate) mod alarm;
mod bookies;
mod ledgers;
pub(crate) mod proxies;
pub(crate) mod quorums;
mod relay;
pub(crate) mod settings;
mod signals;
pub(crate) mod zookeeper;

use bookies::Bookies;
pub(crate) use ledgers::{Stall, Stalls};
pub(crate) use proxies::Connections as ProxyConnections;
use proxies::Proxies;
use rollcast_engine::Stream;
use rollcast_kube::ProcessId;
use rollcast_ledger::Trigger;
use zookeeper::Members;
use zookeeper::connections::Connections;

use crate::bundles::BundleId;
use crate::message::{Cx, Outbox};
use crate::protocol::Reach;
use crate::store::Store;

pub(crate) struct Stack {
    storage: Option<Storage>,
    proxies: Option<Proxies>,
    zookeeper: Option<ZooKeeper>,
    random: Stream,
    pub(crate) seen: Seen,
}

struct Storage {
    bookies: Bookies,
    ledgers: ledgers::Ledgers,
    /// What last took a bookie away.
    trigger: Trigger,
}

struct ZooKeeper {
    members: Members,
    connections: Connections,
}

/// What findings go by.
#[derive(Default)]
pub(crate) struct Seen {
    /// The fewest bookies that a ledger could settle on.
    pub(crate) fewest_bookies: usize,
    /// Loads of a bundle that found too few bookies.
    pub(crate) failed_loads: u32,
    /// The most ZooKeeper members that had no vote at once.
    pub(crate) most_members_away: u32,
}

/// What the stack reads of the brokers' side, and where its effects go.
pub(crate) struct Link<'l, 'a> {
    pub(crate) store: &'l Store,
    pub(crate) cx: &'l mut Cx<'a>,
    pub(crate) out: &'l mut Outbox,
}

impl Stack {
    /// Which of the bundle's ledgers take no writes, and why.
    #[inline]
    pub(crate) fn stalls(&self, bundle: BundleId) -> Stalls {
        self.storage.as_ref().map_or(Stalls::IDEAL, |storage| storage.ledgers.stalls(bundle))
    }

    /// Whether none of the bundle's ledgers waits for anything.
    pub(crate) fn is_at_rest(&self, bundle: BundleId) -> bool {
        self.storage.as_ref().is_none_or(|storage| storage.ledgers.is_at_rest(bundle))
    }

    /// Whether fewer bookies are listed than a ledger of this size needs.
    #[inline]
    pub(crate) fn lacks_bookies(&self, ensemble: u8) -> bool {
        self.storage.as_ref().is_some_and(|storage| storage.bookies.listed() < ensemble.into())
    }

    /// What a new connection to a proxy meets.
    #[inline]
    pub(crate) fn reach_proxy(&self, proxy: ProcessId) -> Reach {
        self.proxies.as_ref().map_or(Reach::Open, |proxies| proxies.reach(proxy))
    }

    pub(crate) fn zookeeper_leader(&self) -> Option<ProcessId> {
        self.zookeeper.as_ref()?.members.leader()
    }

    /// Whether a process is starting or stopping, or something waits for a timeout.
    pub(crate) fn is_changing(&self) -> bool {
        let is_unsettled = |own: &Storage| own.bookies.is_changing() || own.ledgers.is_troubled();
        self.storage.as_ref().is_some_and(is_unsettled)
            || self.proxies.as_ref().is_some_and(Proxies::is_changing)
            || self.zookeeper.as_ref().is_some_and(|own| own.members.is_changing())
    }
}
