//! The components of a run, and the views that they are lent.

use rollcast_engine::{Stream, Table, Time};
use rollcast_kube::ProcessId;

use crate::books::Books;
use crate::bundles::BundleId;
use crate::clients::Clients;
use crate::cluster::{Brokers, Drains, Dynamic, Facts, Meters, Registry, Topics};
use crate::env::Env;
use crate::evidence::Evidence;
use crate::managers::Managers;
use crate::message::{Cx, Outbox, Timer};
use crate::stack::{Link, Stack};
use crate::store::faults::Ensemble;
use crate::store::{self, Store};

/// One run of a Pulsar cluster.
pub struct Pulsar {
    pub(crate) facts: Facts,
    pub(crate) books: Books,
    pub(crate) clients: Clients,
    pub(crate) managers: Managers,
    pub(crate) drains: Drains,
    pub(crate) ensemble: Ensemble,
    /// Timers that are due once their broker can reach the metadata store.
    pub(crate) awaiting_store: Vec<(ProcessId, Timer)>,
    pub(crate) evidence: Evidence,
    pub(crate) monitoring: Stream,
    pub(crate) outbox: Outbox,
    /// Every bundle that is down is to be looked at again.
    pub(super) all_changed: bool,
}

impl Pulsar {
    /// A cluster that has long been running, through days of `peak_traffic`.
    pub(crate) fn running(peak_traffic: f64, cx: &mut Cx<'_>) -> Self {
        let (world, draws) = (cx.world(), cx.draws);
        // At the start a pod's ordinal is also the id of its name and of its process.
        let start = world.start(cx.plan.running(), peak_traffic);
        let owners: Table<BundleId, _> =
            start.owners(draws).map(|slot| slot.map(|slot| ProcessId(slot.0))).collect();
        let bundles = start.bundles.clone();
        let mut books = Books::open(&bundles, &owners, cx);
        let brokers = Brokers::settled(draws, cx);
        let topics = Topics::settled(&bundles, &owners, draws, cx);
        let random = draws.stream("pulsar.sessions");
        let (mut store, mut meters) =
            (Store::new(world.store, random.at(u64::MAX, 0)), Meters::new(draws));
        for process in (0..cx.pods.live_count() as u32).map(ProcessId) {
            let draw = random.at(process.0.into(), 0);
            let open = store::Input::Open(process, cx.spec(process).session(draw), draw);
            store.handle(Time::ZERO, open, &mut Vec::new());
            meters.start(process, None, &topics, cx);
        }
        let clients = Clients::settled(&bundles, &topics, draws, cx);
        let registry = Registry::settled(&brokers, draws, cx);
        let mut outbox = Outbox::default();
        let link = &mut Link { store: &store, cx, out: &mut outbox };
        let stack = Stack::settled(&bundles, |bundle| topics.host(bundle), link);
        books.open_stack(&stack, cx);
        let facts = Facts {
            stack,
            bundles,
            brokers,
            store,
            registry,
            dynamic: Dynamic::new(draws),
            topics,
            meters,
        };
        let managers = Managers::settled(
            &owners,
            &mut Env { facts: &facts, cx, books: &books, out: &mut outbox },
        );
        let mut model = Self {
            facts,
            books,
            monitoring: draws.stream("pulsar.monitoring"),
            clients,
            managers,
            drains: Drains::default(),
            ensemble: Ensemble::new(draws),
            awaiting_store: Vec::new(),
            evidence: Evidence::default(),
            outbox,
            all_changed: false,
        };
        model.post_strains(cx);
        model
    }
}

/// Lends the facts to a load manager.
macro_rules! lend {
    ($model:expr, $cx:expr) => {
        &mut $crate::env::Env {
            facts: &$model.facts,
            cx: $cx,
            books: &$model.books,
            out: &mut $model.outbox,
        }
    };
}

/// Puts the clients on the network.
macro_rules! network {
    ($model:expr, $cx:expr) => {
        &mut $crate::clients::Network::new(
            &$model.facts,
            $cx,
            &mut $model.books,
            &mut $model.outbox,
        )
    };
}

/// Connects the other tiers to the brokers' side.
macro_rules! connect {
    ($model:expr, $cx:expr) => {
        &mut $crate::stack::Link { store: &$model.facts.store, cx: $cx, out: &mut $model.outbox }
    };
}

pub(crate) use connect;
pub(crate) use lend;
pub(crate) use network;
