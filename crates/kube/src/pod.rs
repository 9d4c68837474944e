use rollcast_engine::Time;

use crate::catalog::{RevisionId, SpecId};
use crate::ids::{AddressId, NameId, PodId, ProcessId, SetId, Slot};

/// Where a pod is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Waiting for a node and its image.
    Scheduling,
    /// Its container runs.
    Running,
    /// Its container exited, and the kubelet waits before restarting it.
    BackOff,
    /// Its node does not answer.
    NodeLost,
    /// The object no longer exists.
    Gone,
}

/// One pod object.
#[derive(Clone, Debug)]
pub struct Pod {
    /// Its name.
    pub name: NameId,
    /// Its ordinal.
    pub slot: Slot,
    /// The controller whose selector matches it, even while it is orphaned.
    pub set: SetId,
    /// Its revision.
    pub revision: RevisionId,
    /// Its spec.
    pub spec: SpecId,
    /// What its processes advertise.
    pub address: AddressId,
    /// Where it is in its life.
    pub phase: Phase,
    /// Its latest process, alive or not.
    pub process: Option<ProcessId>,
    /// Whether it has been deleted.
    pub terminating: bool,
    /// Whether it is Ready, and not terminating.
    pub ready: bool,
    /// Whether it has been Ready for `minReadySeconds`.
    pub available: bool,
    /// When it was created. The first pods have always been there.
    pub created: Time,
    /// Restarts since the back-off was last reset.
    pub(crate) crashes: u32,
    /// Rises with each change of readiness, which makes an older timer stale.
    pub(crate) readiness_epoch: u32,
    pub(crate) ready_since: Time,
}

/// Whether a process runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    /// Its container has started, but a slow start holds the application back.
    Launching,
    /// It runs.
    Running,
    /// It is paused, with its sockets open.
    Frozen,
    /// It exited or was killed.
    Dead,
}

/// How far the kubelet has gone in stopping a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    NotAsked,
    Hook { began: Time },
    Signalled,
}

/// One run of a pod's container.
#[derive(Clone, Debug)]
pub struct Process {
    /// Its pod.
    pub pod: PodId,
    /// Its pod's name.
    pub name: NameId,
    /// Its pod's ordinal.
    pub slot: Slot,
    /// Its pod's revision.
    pub revision: RevisionId,
    /// Its pod's spec.
    pub spec: SpecId,
    /// What it advertises.
    pub address: AddressId,
    /// A key for random draws that is the same in every variant: its tier, its slot, and how many
    /// processes that slot has had.
    pub key: u64,
    /// When its container started.
    pub started: Time,
    /// Whether it runs.
    pub life: Life,
    /// Whether it would pass a probe, if not frozen.
    pub serving: bool,
    /// Whether its startup probe has passed, or it has none.
    pub past_startup_probe: bool,
    /// Rises whenever the probes' answer changes, which makes their older timers stale.
    pub(crate) probe_epoch: u32,
    /// When a change of its status fired the readiness probe, and restarted that probe's period.
    pub(crate) probed_out_of_turn: Option<Time>,
    /// Whether a crash loop will end it.
    pub(crate) crashes_later: bool,
    pub(crate) stop: Stop,
}

impl Process {
    /// Whether the kubelet has begun to stop it.
    pub fn is_stopping(&self) -> bool {
        self.stop != Stop::NotAsked
    }
}
