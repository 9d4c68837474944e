//! A strategy is a reconcile loop: it looks at the pods, and issues an operator's commands.

mod controller;
mod node_drain;
mod on_delete;

use std::convert::Infallible;

pub(crate) use node_drain::Drain;
pub use on_delete::ByHand;
use rollcast_engine::{Span, Stream, Time};
use rollcast_kube::{Cluster, Command, Kind, Phase, Pod, PodId, RevisionId, SetId, Update};
use rollcast_ledger::TierId;

use crate::config::Order;
use crate::{ByTier, Procedure, Workload};

/// A way to bring every pod to a revision, with the workload's admin API at hand.
///
/// It is called when its phase begins, whenever a pod changes, and when it asked to be.
pub trait Strategy<W: Workload> {
    /// Looks, and acts.
    fn step(
        &mut self,
        view: &View<'_>,
        admin: &W::Admin<'_>,
        out: &mut Commands<W::Command>,
    ) -> Progress;
}

/// A [`Strategy`] that needs only Kubernetes, and so suits every workload.
pub trait PodStrategy {
    /// Looks, and acts.
    fn step(&mut self, view: &View<'_>, out: &mut Commands<Infallible>) -> Progress;
}

/// What an operator can ask Kubernetes, and what the phase aims at.
pub struct View<'a> {
    /// The time.
    pub now: Time,
    /// When the phase began.
    pub began: Time,
    /// The tier that the strategy rolls. Its commands go to this one.
    pub tier: TierId,
    /// That tier's pods and their controllers.
    pub pods: &'a Cluster,
    /// Those of every tier.
    pub tiers: &'a ByTier<Cluster>,
    /// What the phase does to every tier.
    pub phase: &'a crate::Phase,
    /// The revision that every pod should run.
    pub revision: RevisionId,
    /// How many pods there should be: the phase's count, or the autoscaler's.
    pub replicas: u32,
    /// The ordinal below which a StatefulSet's rolling update should stop.
    pub partition: u32,
    /// The leader's pod, if there is one.
    pub leader: Option<PodId>,
    /// Draws for arbitrary choices.
    pub draws: Stream,
}

impl View<'_> {
    /// The controller that runs the workload: the largest, if there are several.
    pub fn main_set(&self) -> SetId {
        let sets = self.pods.sets().iter().filter(|(_, set)| set.exists);
        sets.max_by_key(|(_, set)| set.replicas).map_or(SetId(0), |(id, _)| id)
    }

    /// Gives the main controller the phase's revision and size, unless it has them already.
    /// Returns whether it had.
    pub fn apply<C>(&self, update: Update, out: &mut Commands<C>) -> bool {
        let id = self.main_set();
        let set = &self.pods.sets()[id];
        let issued = out.list.len();
        if update == Update::Rolling && set.partition != self.partition {
            out.kube(Command::Partition(id, self.partition));
        }
        if set.revision != self.revision
            || (set.update != update && self.old_pods().next().is_some())
        {
            out.kube(Command::Apply(id, self.revision, update));
        }
        if set.replicas != self.replicas {
            out.kube(Command::Scale(id, self.replicas));
        }
        out.list.len() == issued
    }

    /// The pods of other revisions, with the terminating ones that their controller waits for.
    pub fn old_pods(&self) -> impl Iterator<Item = (PodId, &Pod)> {
        self.awaited(self.pods.live()).filter(|(_, pod)| pod.revision != self.revision)
    }

    /// A Deployment stops counting a pod once it is deleted, and so does `kubectl rollout status`.
    pub(crate) fn awaited<'p>(
        &self,
        pods: impl Iterator<Item = (PodId, &'p Pod)>,
    ) -> impl Iterator<Item = (PodId, &'p Pod)> {
        let replaces = self.pods.catalog().template(self.revision).kind == Kind::Deployment;
        let is_written_off = move |pod: &Pod| {
            replaces && pod.terminating && self.pods.sets()[pod.set].update != Update::Recreate
        };
        pods.filter(move |(_, pod)| !is_written_off(pod))
    }

    /// The first `count` of `pods` in `order`. The leader is never in a batch with others under
    /// `leader-last`, so that it cannot stop before they have.
    pub fn first_in(&self, order: Order, mut pods: Vec<PodId>, count: usize) -> Vec<PodId> {
        if order == Order::LeaderLast && pods.len() > 1 {
            pods.retain(|&pod| Some(pod) != self.leader);
        }
        let rank = |&id: &PodId| {
            let ordinal = u64::from(self.pods.pod(id).slot.0);
            match order {
                Order::LeaderFirst if Some(id) == self.leader => 0,
                Order::LeaderLast | Order::LeaderFirst | Order::HighestFirst => u64::MAX - ordinal,
                Order::LowestFirst => ordinal,
                Order::Random => self.draws.at(ordinal, self.tier.0.into()).bits(),
            }
        };
        pods.sort_by_key(rank);
        pods.truncate(count);
        pods
    }

    /// What keeps the main controller from having all its pods available, if anything.
    pub fn unavailable(&self) -> Option<Reason> {
        let set = self.main_set();
        let unavailable = self.pods.unavailable().rev().filter(|(_, pod)| pod.set == set);
        let waiting = self.awaited(unavailable.clone()).next();
        waiting.map(|(id, _)| Reason::availability(id, self.pods)).or_else(|| {
            let available = self.pods.count_in(set) - unavailable.count();
            (available != self.replicas as usize).then_some(Reason::new("the controller"))
        })
    }
}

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

/// Lets a [`PodStrategy`] stand where a [`Strategy`] is wanted.
pub(crate) struct PodsOnly<S>(pub(crate) S);

impl<'s, W: Workload, S: std::ops::DerefMut<Target = dyn PodStrategy + 's>> Strategy<W>
    for PodsOnly<S>
{
    fn step(
        &mut self,
        view: &View<'_>,
        _: &W::Admin<'_>,
        out: &mut Commands<W::Command>,
    ) -> Progress {
        let mut own = Commands::new();
        let progress = self.0.step(view, &mut own);
        out.wake_at(own.wake);
        for Issued::Kube(command) in own.list {
            out.kube(command);
        }
        progress
    }
}

/// The strategy that follows `procedure`. A script, a drain or no rollout has none.
pub(crate) fn for_procedure<W: Workload>(
    tier: TierId,
    procedure: &Procedure,
) -> Option<Box<dyn Strategy<W>>> {
    let own = if tier == TierId::MAIN {
        W::strategy(procedure)
    } else {
        W::tier_strategy(tier, procedure)
    };
    own.or_else(|| {
        let strategy: Box<dyn PodStrategy> = match procedure {
            Procedure::RollingUpdate => Box::new(controller::Controller(Update::Rolling)),
            Procedure::Recreate => Box::new(controller::Controller(Update::Recreate)),
            Procedure::OnDelete(options) => Box::new(on_delete::ByHand::new(options)),
            _ => return None,
        };
        Some(Box::new(PodsOnly(strategy)))
    })
}
