use std::cmp::Reverse;

use rollcast_engine::Time;
use rollcast_kube::{Command, Phase, PodId, Update};
use rollcast_rollout::config::{self, Destinations};
use rollcast_rollout::{Reason, View};

use super::{
    Admin, CONTROLLER, Mover, Out, Propagation, Script, Wait, pass_cluster, pass_pods, relief,
    require, restore_balancing,
};

/// The tries at relieving overloaded brokers, between two batches.
const MOST_RELIEFS: u32 = 3;

/// Deletes a batch of old pods whenever the gates pass.
pub(super) struct OnDelete {
    options: config::OnDelete,
    settings: Propagation,
    mover: Mover,
    /// The newest pod that has been filled by explicit destination.
    filled: Option<PodId>,
    /// When the next batch may go, once the gates have passed.
    next_batch: Option<Time>,
    reliefs: u32,
}

impl OnDelete {
    pub(super) fn new(options: &config::OnDelete) -> Self {
        let mover = Mover::new(options.unloads_per_second);
        Self {
            options: options.clone(),
            settings: Propagation::default(),
            mover,
            filled: None,
            next_batch: Some(Time::ZERO),
            reliefs: 0,
        }
    }

    /// An overloaded broker would hold the traffic gate for good.
    fn plan_relief(&mut self, view: &View<'_>, admin: &Admin<'_>) {
        let is_wanted = self.options.relieve_overload && self.options.gates.traffic;
        if is_wanted && self.reliefs < MOST_RELIEFS && admin.serves_every_client() {
            let moves = relief::plan(view, admin);
            self.reliefs += u32::from(!moves.is_empty());
            self.mover.queue.extend(moves.into_iter().map(|(bundle, to)| (bundle, Some(to))));
        }
    }

    /// Plans to bring each pod restarted since the last time to an even share. The bundles come
    /// from the brokers that stop next, which would lose them anyway, or else from the fullest.
    fn plan_filling(&mut self, next: &[PodId], view: &View<'_>, admin: &Admin<'_>) {
        let is_fresh = |&(id, pod): &(PodId, &rollcast_kube::Pod)| {
            pod.revision == view.revision && pod.created >= view.began && Some(id) > self.filled
        };
        let (fresh, others): (Vec<_>, Vec<_>) = view.pods.live().partition(is_fresh);
        self.filled = self.filled.max(fresh.last().map(|&(id, _)| id));
        let total: usize = view.pods.live().map(|(id, _)| admin.bundles(id).len()).sum();
        let share = total / view.replicas as usize;
        let mut donors: Vec<_> =
            others.iter().map(|&(id, _)| (next.contains(&id), admin.bundles(id))).collect();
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
                    return;
                };
                self.mover.queue.push_back((bundle, Some(pod)));
            }
        }
    }
}

impl Script for OnDelete {
    fn step(&mut self, view: &View<'_>, admin: &Admin<'_>, out: &mut Out) -> Wait {
        require(view.apply(Update::OnDelete, out), CONTROLLER)?;
        if self.options.pause_balancing && view.old_pods().next().is_some() {
            self.settings.pause_balancing(self.options.settings_wait, view.now, admin, out);
        }
        self.settings.wait(view.now, out)?;
        self.mover.step(view.now, admin, out)?;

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
        pass_pods(&self.options.gates, new, view, admin)?;
        self.plan_relief(view, admin);
        self.mover.step(view.now, admin, out)?;
        pass_cluster(&self.options.gates, admin)?;
        require(view.pods.live_count() >= view.replicas as usize, CONTROLLER)?;

        let old = view.old_pods().map(|(id, _)| id).collect();
        let batch = view.first_in(self.options.order, old, self.options.batch as usize);
        if self.options.destinations == Destinations::Explicit {
            self.plan_filling(&batch, view, admin);
            self.mover.step(view.now, admin, out)?;
        }
        let Some(&first) = batch.first() else {
            restore_balancing(admin, out);
            return Ok(());
        };
        let next_batch = *self.next_batch.get_or_insert(view.now + self.options.wait);
        require(!out.waits_until(view.now, next_batch), Reason::new("the next batch"))?;
        (self.next_batch, self.reliefs) = (None, 0);
        batch.into_iter().for_each(|pod| out.kube(Command::Delete(pod)));
        Err(Reason::pod(first, "to stop"))
    }
}
