//! What a strategy sees of Kubernetes.

use rollcast_engine::{Stream, Time};
use rollcast_kube::{Cluster, Command, Kind, Pod, PodId, RevisionId, SetId, Update};
use rollcast_ledger::TierId;

use crate::commands::{Commands, Reason};
use crate::config::Order;
use crate::plan::Phase;
use crate::tiers::ByTier;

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
    pub phase: &'a Phase,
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
