use std::cmp::Reverse;

use rollcast_engine::Time;
use rollcast_kube::{Command, Phase, PodId, Update};
use rollcast_rollout::{Reason, View, config};

use super::admin::Admin;
use super::gates::{CONTROLLER, Propagation, pass_cluster, pass_pods, require, restore_balancing};
use super::relief;
use super::shell::{Out, Steps, Wait};
use crate::bundles::BundleId;
use crate::operations::{Destinations, Precautions};

/// The tries at relieving overloaded brokers, between two batches.
const MOST_RELIEFS: u32 = 3;

/// Deletes a batch of old pods whenever the gates pass.
pub(super) struct OnDelete {
    options: config::OnDelete,
    precautions: Precautions,
    settings: Propagation,
    /// The newest pod that has been filled by explicit destination.
    filled: Option<PodId>,
    /// When the next batch may go, once the gates have passed.
    next_batch: Option<Time>,
    reliefs: u32,
    relieved_at: Time,
}

impl OnDelete {
    pub(super) fn new(options: &config::OnDelete) -> Self {
        Self {
            options: options.clone(),
            precautions: options.own.get().cloned().unwrap_or_default(),
            settings: Propagation::default(),
            filled: None,
            next_batch: Some(Time::ZERO),
            reliefs: 0,
            relieved_at: Time::ZERO,
        }
    }

    /// An overloaded broker would hold the traffic gate for good.
    fn relieve(&mut self, view: &View<'_>, admin: &Admin<'_>, out: &mut Out<'_>) -> Wait {
        let is_wanted = self.precautions.relieve_overload && self.precautions.gates.traffic;
        // Monitoring shows what a relief did only at its next scrape.
        let has_news = admin.last_scrape() > self.relieved_at;
        if !(is_wanted && has_news && self.reliefs < MOST_RELIEFS && admin.has_every_client()) {
            return Ok(());
        }
        let moves = relief::plan(view, admin);
        if !moves.is_empty() {
            (self.reliefs, self.relieved_at) = (self.reliefs + 1, view.now);
        }
        let moves = moves.into_iter().map(|(bundle, to)| (bundle, Some(to)));
        out.unload(moves, self.precautions.unloads_per_second, admin)
    }

    /// Gives every controller the phase's revision: one that an earlier phase left, such as a
    /// canary's, would bring its old pods back for ever. Returns whether they all had it.
    fn apply(view: &View<'_>, out: &mut Out<'_>) -> bool {
        let others = view.pods.sets().iter().filter(|&(id, set)| {
            set.exists && id != view.main_set() && set.revision != view.revision
        });
        let applied = others
            .map(|(id, _)| out.kube(Command::Apply(id, view.revision, Update::OnDelete)))
            .count();
        view.apply(Update::OnDelete, out.commands) && applied == 0
    }

    /// Plans to bring each pod restarted since the last time to an even share. The bundles come
    /// from the brokers that stop next, which would lose them anyway, or else from the fullest.
    fn plan_filling(
        &mut self,
        next: &[PodId],
        view: &View<'_>,
        admin: &Admin<'_>,
    ) -> Vec<(BundleId, Option<PodId>)> {
        let is_fresh = |&(id, pod): &(PodId, &rollcast_kube::Pod)| {
            pod.revision == view.revision && pod.created >= view.began && Some(id) > self.filled
        };
        let (fresh, others): (Vec<_>, Vec<_>) = view.pods.live().partition(is_fresh);
        self.filled = self.filled.max(fresh.last().map(|&(id, _)| id));
        let total: usize = view.pods.live().map(|(id, _)| admin.bundles(id).len()).sum();
        let share = total / view.replicas as usize;
        let mut donors: Vec<_> =
            others.iter().map(|&(id, _)| (next.contains(&id), admin.bundles(id))).collect();
        let mut moves = Vec::new();
        for (pod, _) in fresh {
            for _ in admin.bundles(pod).len()..share {
                let has_spare = |(stops_next, bundles): &&mut (bool, Vec<_>)| {
                    bundles.len() > if *stops_next { 0 } else { share }
                };
                let donor = donors
                    .iter_mut()
                    .filter(has_spare)
                    .min_by_key(|(stops_next, bundles)| Reverse((*stops_next, bundles.len())));
                let Some(bundle) = donor.and_then(|(_, bundles)| bundles.pop()) else {
                    return moves;
                };
                moves.push((bundle, Some(pod)));
            }
        }
        moves
    }
}

impl Steps for OnDelete {
    fn step(&mut self, view: &View<'_>, admin: &Admin<'_>, out: &mut Out<'_>) -> Wait {
        require(Self::apply(view, out), CONTROLLER)?;
        if self.precautions.pause_balancing && view.old_pods().next().is_some() {
            self.settings.pause_balancing(self.precautions.settings_wait, admin, out);
        }
        self.settings.wait(out)?;

        // An old pod that is already down costs nothing to delete, and may never come up.
        for (id, _) in view.old_pods().filter(|(_, pod)| !pod.terminating && !pod.ready) {
            if view.pods.pod(id).phase != Phase::Running || !admin.is_healthy(id) {
                out.kube(Command::Delete(id));
                return Err(Reason::availability(id, view.pods));
            }
        }
        if let Some((id, _)) = view.pods.live().find(|(_, pod)| pod.terminating) {
            return Err(Reason::availability(id, view.pods));
        }
        let new = view
            .pods
            .live()
            .rev()
            .filter(|(_, pod)| pod.revision == view.revision)
            .map(|(id, _)| id);
        pass_pods(&self.precautions.gates, new, view, admin, out)?;
        self.relieve(view, admin, out)?;
        pass_cluster(&self.precautions.gates, admin)?;
        require(view.pods.live_count() >= view.replicas as usize, CONTROLLER)?;

        let old = view.old_pods().map(|(id, _)| id).collect();
        let batch = view.first_in(self.options.order, old, self.options.batch as usize);
        if self.precautions.destinations == Destinations::Explicit {
            out.unload(
                self.plan_filling(&batch, view, admin),
                self.precautions.unloads_per_second,
                admin,
            )?;
        }
        let Some(&first) = batch.first() else {
            restore_balancing(admin, out);
            return Ok(());
        };
        // The gates' own queries take time too.
        let soonest = view.now + admin.command_time() + self.options.wait;
        out.wait_until(*self.next_batch.get_or_insert(soonest), Reason::new("the next batch"))?;
        (self.next_batch, self.reliefs) = (None, 0);
        batch.into_iter().for_each(|pod| out.kube(Command::Delete(pod)));
        Err(Reason::pod(first, "to stop"))
    }
}
