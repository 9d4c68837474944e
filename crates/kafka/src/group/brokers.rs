//! The brokers and controllers of a run, and the pods in which they run.

use rollcast_engine::{Stream, Table, Time};
use rollcast_kube::{PodId, ProcessId};
use rollcast_ledger::TierId;

use crate::cluster::{Cluster, NodeId, Output};
use crate::findings::BrokerEvidence;
use crate::protocol::MemberId;

pub(super) struct Brokers {
    pub(super) cluster: Cluster,
    pub(super) evidence: BrokerEvidence,
    pub(super) hosts: Table<NodeId, Host>,
    pub(super) draws: Stream,
    /// The earliest timer in the queue.
    pub(super) wakes_at: Time,
    pub(super) outputs: Vec<Output>,
    /// Partitions that can be fetched again, or no longer, each with a member that holds it.
    pub(super) changed: Vec<(MemberId, u32)>,
}

/// Where a node runs, or last ran.
#[derive(Clone, Copy)]
pub(super) struct Host {
    pub(super) tier: TierId,
    pub(super) process: ProcessId,
    pub(super) pod: PodId,
}

/// A timer of the cluster.
#[derive(Clone, Copy, Debug)]
pub(super) enum Alarm {
    Cluster,
    /// Time to see whether this broker's pod is Ready.
    Readiness(ProcessId),
    /// Clients get through to it.
    Routed(ProcessId),
}

/// What an operator can learn of the brokers and the controllers, unless both are ideal.
#[derive(Clone, Copy)]
pub struct Admin<'a>(pub(super) Option<&'a Cluster>);

impl<'a> Admin<'a> {
    pub(super) fn cluster(self) -> &'a Cluster {
        self.0.expect("a tier that is rolled is present")
    }
}
