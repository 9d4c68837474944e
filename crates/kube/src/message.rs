use rollcast_engine::{Span, Time};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::catalog::{RevisionId, SpecId};
use crate::ids::{PodId, ProcessId, SetId, Slot};

/// What happens to a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Its container started. Its pod, revision and address are in the cluster's `Process`.
    Start,
    /// Its preStop hook calls the application, which answers [`Report::HookDone`]. A hook that
    /// only sleeps sends nothing.
    PreStop,
    /// SIGTERM.
    Term,
    /// It is dead.
    Kill(Death),
    /// It stops running, with its sockets open.
    Freeze,
    /// It runs again.
    Thaw,
}

/// How a process died.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Death {
    /// SIGKILL at the end of the grace period. Its sockets close.
    GraceExpired,
    /// A crash, or SIGKILL from a fault. Its sockets close.
    Crashed,
    /// Its node vanished, so its peers hear nothing.
    NodeLost,
}

/// What a process lets the kubelet see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    /// Whether it would pass a probe from now on.
    Serving(bool),
    /// The call that its preStop hook made has returned.
    HookDone,
    /// It exited by itself. No signal follows.
    Exited,
}

/// What a controller does about pods of another revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Replace them a few at a time.
    Rolling,
    /// Leave them until someone deletes them.
    OnDelete,
    /// Delete them all, and create new ones when the last is gone.
    Recreate,
}

/// What an operator can ask of Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// Gives a controller a pod template and an update strategy.
    Apply(SetId, RevisionId, Update),
    /// Sets a StatefulSet's partition.
    Partition(SetId, u32),
    /// Sets a controller's replica count.
    Scale(SetId, u32),
    /// Creates a controller that deletes nothing by itself. It adopts any orphans that match.
    /// The next unused [`SetId`] makes a new one.
    Create(SetId, RevisionId, u32),
    /// Deletes a controller and leaves its pods running.
    Orphan(SetId),
    /// Deletes a pod gracefully.
    Delete(PodId),
    /// Deletes a pod gracefully, if the disruption budget allows.
    Evict(PodId),
}

/// What can go wrong, and what a script does by hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Kills the pod's process and removes the pod at once.
    Kill(PodId),
    /// Kills the pod's process. The kubelet restarts it.
    Crash(PodId),
    /// The pod's node stops answering.
    LoseNode(PodId),
    /// The pod's node is back, after a reboot.
    RestoreNode(PodId),
    /// Pauses a process.
    Freeze(ProcessId),
    /// Resumes it.
    Thaw(ProcessId),
    /// From now on, containers of later revisions take this much longer to start.
    SlowStart(Span),
    /// From now on, containers of later revisions crash this long after their start.
    CrashLoop(Option<Span>),
    /// Starts a pod at once, with no controller behind it.
    Start(Slot, RevisionId, SpecId),
}

/// Something that the cluster asked to be reminded of. A stale timer does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timer(pub(crate) Alarm);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alarm {
    StartContainer(PodId),
    Launch(ProcessId),
    Crash(ProcessId),
    StartupProbePassed(ProcessId, u32),
    ReadinessProbeFlipped(ProcessId, u32),
    ProbeGaveUp(ProcessId, u32),
    Available(PodId, u32),
    HookEnded(ProcessId),
    GraceEnded(ProcessId),
    NodeMissed(ProcessId),
    NodeEvicted(ProcessId),
}

/// Everything that the cluster reacts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// From an operator.
    Command(Command),
    /// From a fault or a script.
    Fault(Fault),
    /// From a process.
    Report(ProcessId, Report),
    /// From its own earlier [`Output::Remind`].
    Timer(Timer),
    /// The controllers' turn.
    Reconcile,
}

/// A step in the replacement of a pod, at which a fault can strike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// It was deleted.
    Terminating,
    /// Its application was told to stop, by SIGTERM or by its hook.
    Draining,
    /// It is gone.
    Stopped,
    /// Its replacement was created.
    Scheduling,
    /// Its container started.
    Starting,
    /// Its application came up.
    Serving,
    /// It became Ready.
    Ready,
}

/// What the cluster does in answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// Deliver this to the process.
    Signal(ProcessId, Signal),
    /// Hand this timer back at that time.
    Remind(Time, Timer),
    /// The pod changed, so the controllers should look.
    Changed(PodId),
    /// The pod reached a stage.
    Reached(PodId, Stage),
    /// The kubelet restarts the pod's container after this back-off.
    Restarting(PodId, Span),
    /// The process's startup or liveness probe gave up, so the kubelet stops it.
    Unhealthy(ProcessId),
}

pub(crate) fn remind(at: Time, alarm: Alarm, out: &mut Vec<Output>) {
    out.push(Output::Remind(at, Timer(alarm)));
}
