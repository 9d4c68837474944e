//! How the components reach each other: a [`Timer`] later, or a [`Message`] at once.

use rollcast_engine::{Mailbox, Span};
use rollcast_kube::{AddressId, ProcessId};
use rollcast_ledger::Trigger;
use rollcast_rollout::{ContextOf, SceneOf, Setup};

use crate::bundles::BundleId;
use crate::settings::{Manager, Side, Spec, World};
use crate::stack::alarm::Alarm;
use crate::stack::proxies::Connections;
use crate::stack::settings::TierSpec;
use crate::store;

pub(crate) type Cx<'a> = ContextOf<'a, Setup<World, Spec, TierSpec>, Event>;
pub(crate) type Scene<'a> = SceneOf<'a, Setup<World, Spec, TierSpec>>;
pub(crate) type Outbox = Mailbox<Message>;

/// One of the model's timers.
#[derive(Clone, Copy, Debug)]
pub struct Event(pub(crate) Timer);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Timer {
    Broker(ProcessId, Step),
    DrainTurn(ProcessId),
    Store(store::Alarm),
    /// A fault is over, which took the store's quorum or one broker's connection.
    QuorumBack,
    Reconnected(ProcessId),
    /// The restart with this index stops its next members.
    Ensemble(u32),
    Elect(Manager),
    /// An overloaded broker's bundles may be due to feel a change in its load.
    Strain(ProcessId),
    Sample(ProcessId),
    Report(ProcessId),
    /// Stale unless the cohort's epoch is still this.
    Client(CohortId, u32),
    /// A client starts on one of the bundle's topics, for the n-th time since its lease went.
    NewClient(BundleId, u32),
    Load(ProcessId, LoadTimer),
    Stack(Alarm),
    Modular(ModularTimer),
    Extensible(ExtensibleTimer),
}

/// What a starting or stopping broker does next.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    CheckGuard,
    Listen,
    Register,
    Serve,
    CloseConnections,
    Exit,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum LoadTimer {
    /// The bundle's load with this number can reach the metadata store at last.
    Connected(BundleId, u32),
    /// Its round trips are over.
    Answered(BundleId, u32),
    /// The processor may have finished a bundle.
    Processor,
    /// A load may have passed `topicLoadTimeoutSeconds`.
    Overdue,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ModularTimer {
    Deregister(ProcessId),
    /// The bundle's topics have closed.
    Closed(ProcessId, BundleId),
    /// The store did not answer in time, so the drain goes on and leaves the lease behind.
    GiveUp(ProcessId, BundleId),
    /// The leader of this term sheds its next bundle, or starts its next round.
    Shed(u32),
}

impl From<ModularTimer> for Timer {
    fn from(timer: ModularTimer) -> Self {
        Self::Modular(timer)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ExtensibleTimer {
    /// The write in this slot reaches the log.
    Commit(u32),
    /// The source has closed the topics of the bundle.
    Closed(ProcessId, BundleId),
    Link(ProcessId, Side),
    Stop(ProcessId),
    /// A duty of the leader of this term.
    Lead(u32, Duty),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Duty {
    Shed,
    Monitor,
    CleanUp(AddressId),
}

impl From<ExtensibleTimer> for Timer {
    fn from(timer: ExtensibleTimer) -> Self {
        Self::Extensible(timer)
    }
}

/// Some of one bundle's producers, or of its consumers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CohortId {
    pub(crate) bundle: BundleId,
    /// Its place among the client settings' kinds.
    pub(crate) kind: u8,
}

impl From<Timer> for Event {
    fn from(timer: Timer) -> Self {
        Self(timer)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Message {
    Store(store::Input),
    /// The broker cannot reach the store. Its timer is due as soon as it can.
    AwaitStore(ProcessId, Timer),

    /// A starting broker has its session, and wants to be listed.
    Register(ProcessId),
    Deregister(ProcessId),
    Resign(ProcessId),
    /// For the load manager that this broker runs.
    Manager(ProcessId, News),

    /// The last step of a graceful stop, after [`News::Disable`] and [`News::Disabled`].
    Drained(ProcessId),
    Unloaded(ProcessId, BundleId),
    ConnectionsClosed(ProcessId),
    Exit {
        process: ProcessId,
        closes_session: bool,
        trigger: Trigger,
    },

    /// The host closes the bundle's topics. Fenced clients stay connected, and hang.
    Close {
        bundle: BundleId,
        host: ProcessId,
        trigger: Trigger,
        fences: bool,
    },
    /// The host lets the clients that it fenced go, perhaps naming the new owner.
    Dismiss {
        bundle: BundleId,
        host: ProcessId,
        redirect: Option<AddressId>,
    },
    /// A cohort, or with none a new client, has reached the owner, and wants the bundle's topics.
    Arrived(Option<CohortId>, BundleId, ProcessId),
    Loaded(BundleId, ProcessId),
    /// The requests that wait for the bundle's topics fail.
    LoadTimedOut(BundleId, ProcessId),
    /// Some of the bundle's ledgers have stopped taking writes, or take them again.
    Stalled(BundleId, Trigger),
    /// Producers with so many failed attempts ask for a bundle that has stalled ledgers.
    RetryRecovery(BundleId, u32),
    Proxy(ProcessId, Connections, Trigger),
    /// All of a bundle's clients are back, after a window this long.
    Recovered(BundleId, Span),
    /// What the bundle lacks may have changed.
    Changed(BundleId),
    /// The bundle has an owner again, or is free, so deferred lookups can end.
    Decided(BundleId),
    /// Both of these, for every bundle that is down.
    ChangedAll,
    /// The bundle was seen over a limit, at this factor on its traffic, by this broker.
    Split(BundleId, f64, ProcessId),

    /// The broker's report is gone, so it publishes at its next tick, perhaps unsmoothed.
    Republish {
        process: ProcessId,
        resets: bool,
    },
}

/// What has happened to a broker, as its load manager hears it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum News {
    Registered,
    Serving,
    Deregistered,
    Elected,
    LeaderGone,
    /// A graceful stop begins.
    Disable,
    /// It is given no more bundles, so its drain can begin.
    Disabled,
    /// It is this bundle's turn in the drain.
    DrainUnload(BundleId),
    StatsRefreshed,
    Published,
}
