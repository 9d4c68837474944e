//! What a strategy asks for, and what it waits for.

use std::convert::Infallible;

use rollcast_engine::{Span, Time};
use rollcast_kube::{Cluster, Command, Phase, PodId};

/// What an operator can ask of a workload.
pub trait AdminCommand {
    /// What is asked, in plain words, such as "pause shedding".
    fn describe(&self, pods: &Cluster) -> String;
}

impl AdminCommand for Infallible {
    fn describe(&self, _: &Cluster) -> String {
        match *self {}
    }
}

impl AdminCommand for Command {
    fn describe(&self, pods: &Cluster) -> String {
        match *self {
            Self::Apply(set, revision, _) => {
                format!("give {} revision {}", pods.set_name(set), revision.0)
            }
            Self::Partition(set, ordinal) => {
                format!("set the partition of {} to {ordinal}", pods.set_name(set))
            }
            Self::Scale(set, replicas) => format!("scale {} to {replicas}", pods.set_name(set)),
            Self::Create(set, revision, _) => {
                format!("create {} on revision {}", pods.set_name(set), revision.0)
            }
            Self::Orphan(set) => {
                format!("delete {}, and leave its pods running", pods.set_name(set))
            }
            Self::Delete(pod) => format!("delete {}", pods.pod_name(pod)),
            Self::Evict(pod) => format!("evict {}", pods.pod_name(pod)),
        }
    }
}

pub(crate) enum Issued<C> {
    Kube(Command),
    Admin(C),
}

/// The commands of one step, which take effect in order once it returns.
pub struct Commands<C> {
    pub(crate) list: Vec<Issued<C>>,
    pub(crate) wake: Time,
}

impl<C> Commands<C> {
    pub(crate) fn new() -> Self {
        Self { list: Vec::new(), wake: Time::NEVER }
    }

    /// Issues a `kubectl` command.
    pub fn kube(&mut self, command: Command) {
        self.list.push(Issued::Kube(command));
    }

    /// Issues a command of the workload's own.
    pub fn admin(&mut self, command: C) {
        self.list.push(Issued::Admin(command));
    }

    /// Asks for another step at `time` at the latest. Ask again in every step that still needs it.
    pub fn wake_at(&mut self, time: Time) {
        self.wake = self.wake.min(time);
    }

    /// Whether `deadline` is still to come, in which case it asks for a step then.
    pub fn waits_until(&mut self, now: Time, deadline: Time) -> bool {
        if now < deadline {
            self.wake_at(deadline);
        }
        now < deadline
    }

    /// Asks for another look soon, and less often the longer it has been looking `since`.
    pub fn poll(&mut self, now: Time, since: Time) {
        self.wake_at(now + ((now - since) / 50).max(Span::from_secs(2)));
    }
}

/// Where a strategy stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It is not finished. A stuck run reports the reason.
    Waiting(Reason),
    /// Its last gate has passed.
    Done,
}

/// What a strategy waits for: words that follow "waiting for".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reason {
    pod: Option<PodId>,
    what: &'static str,
}

impl Reason {
    /// It waits for `what`.
    pub const fn new(what: &'static str) -> Self {
        Self { pod: None, what }
    }

    /// It waits for `pod`, then `what`, such as "to register".
    pub const fn pod(pod: PodId, what: &'static str) -> Self {
        Self { pod: Some(pod), what }
    }

    /// It waits for a pod to go, or to become available.
    pub fn availability(id: PodId, pods: &Cluster) -> Self {
        let pod = pods.pod(id);
        Self::pod(
            id,
            match pod.phase {
                Phase::NodeLost => "to return from its lost node",
                _ if pod.terminating => "to stop",
                Phase::Scheduling | Phase::Gone => "to be scheduled",
                Phase::BackOff => "to stop crashing",
                Phase::Running if pod.ready => "to stay Ready for minReadySeconds",
                Phase::Running => "to become Ready",
            },
        )
    }

    pub(crate) fn describe(self, pods: &Cluster) -> String {
        match self.pod {
            Some(pod) => format!("{} {}", pods.pod_name(pod), self.what),
            None => self.what.into(),
        }
    }
}
