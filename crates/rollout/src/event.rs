//! What stands in a run's queue.

use rollcast_kube::{ProcessId, Timer};
use rollcast_ledger::TierId;

/// The order of the events of one instant.
pub(crate) mod rank {
    use rollcast_engine::Rank;

    pub(crate) const FAULT: Rank = Rank(0);
    pub(crate) const STEP: Rank = Rank(1);
    /// The workload, the kubelets and traffic.
    pub(crate) const WORLD: Rank = Rank(2);
    /// A phase's first commands, so that a pod lost at that instant returns on its revision.
    pub(crate) const PHASE: Rank = Rank(3);
    pub(crate) const CONTROLLERS: Rank = Rank(4);
    pub(crate) const STRATEGY: Rank = Rank(5);
    pub(crate) const ENDING: Rank = Rank(6);
}

pub(crate) enum Event<E> {
    Workload(E),
    InProcess(TierId, ProcessId, E),
    Kubelet(TierId, Timer),
    /// A pod has changed since the controllers last looked.
    Reconcile(TierId),
    Autoscaler,
    Strategy,
    /// The planned action with this index is due.
    Action(u32),
    /// The lasting effect with this index is over.
    Recover(u32),
    Traffic,
    /// Time to see whether the cluster has settled.
    Watch,
    Horizon,
}
