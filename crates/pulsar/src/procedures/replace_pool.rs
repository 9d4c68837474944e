use rollcast_kube::{Command, PodId, SetId};
use rollcast_rollout::{Reason, View};

use super::admin::{Admin, Request};
use super::gates::{CONTROLLER, Propagation, members, pass, pool_for, require, restore_balancing};
use super::shell::{Out, Steps, Wait};
use crate::bundles::BundleId;
use crate::operations;

/// Bundles that keep coming back, as where destinations are not honoured, are left to the drain.
const MOST_SWEEPS: u32 = 3;

/// Grows a pool of the phase's revision by one, hands it the bundles of one broker of any other
/// pool, deletes that broker, and repeats. Aimed at the old revision, this is the rollback.
pub(super) struct ReplacePool {
    options: operations::ReplacePool,
    settings: Propagation,
    /// The broker being emptied, and its heir if there is a spare one.
    emptying: Option<(PodId, Option<PodId>)>,
    sweeps: u32,
    /// The newest broker that has inherited any bundles.
    last_heir: Option<PodId>,
    /// The pool's brokers that already carry a canary's namespaces, and so are not spare.
    canaries: u32,
}

impl ReplacePool {
    pub(super) fn new(options: &operations::ReplacePool) -> Self {
        Self {
            options: options.clone(),
            settings: Propagation::default(),
            emptying: None,
            sweeps: 0,
            last_heir: None,
            canaries: 0,
        }
    }

    /// Leaves only the target pool with a controller. Returns whether that was so already.
    fn arrange_controllers(pool: SetId, view: &View<'_>, out: &mut Out<'_>) -> bool {
        let others = view.pods.sets().iter().filter(|&(id, set)| id != pool && set.exists);
        let orphaned = others.map(|(id, _)| out.kube(Command::Orphan(id))).count();
        let exists = view.pods.sets().get(pool).is_some_and(|set| set.exists);
        if !exists {
            // A StatefulSet that is too small for its highest orphan would adopt it and delete it.
            let highest =
                members(pool, view).into_iter().map(|pod| view.pods.pod(pod).slot.0 + 1).max();
            out.kube(Command::Create(pool, view.revision, highest.unwrap_or(0)));
        }
        exists && orphaned == 0
    }

    /// Deals the broker's bundles to its heir, or with none to the emptiest of `pool`.
    fn plan_moves(
        from: PodId,
        heir: Option<PodId>,
        pool: &[PodId],
        admin: &Admin<'_>,
    ) -> Vec<(BundleId, Option<PodId>)> {
        let heirs = pool.iter().copied().filter(|&pod| heir.is_none_or(|heir| heir == pod));
        let mut counts: Vec<(usize, PodId)> =
            heirs.map(|pod| (admin.bundles(pod).len(), pod)).collect();
        let deal = |bundle| {
            let emptiest = counts.iter_mut().min().map(|(count, pod)| {
                *count += 1;
                *pod
            });
            (bundle, emptiest)
        };
        admin.bundles(from).into_iter().map(deal).collect()
    }
}

impl Steps for ReplacePool {
    fn step(&mut self, view: &View<'_>, admin: &Admin<'_>, out: &mut Out<'_>) -> Wait {
        let pool = pool_for(view);
        let old: Vec<PodId> =
            view.pods.live().filter(|(_, pod)| pod.set != pool).map(|(id, _)| id).collect();
        if let Some(policy) = admin.isolation() {
            if policy.pool == pool {
                self.canaries = members(pool, view).len() as u32;
            }
            self.settings.issue(Request::EndIsolation, self.options.settings_wait, out);
        }
        if self.options.pause_balancing && !old.is_empty() {
            self.settings.pause_balancing(self.options.settings_wait, admin, out);
        }
        require(Self::arrange_controllers(pool, view, out), CONTROLLER)?;
        if let Some(&stopping) = old.iter().find(|&&pod| view.pods.pod(pod).terminating) {
            return Err(Reason::availability(stopping, view.pods));
        }

        // One spare broker, until the pool has its full size.
        let replicas = view.pods.sets()[pool].replicas;
        let wanted = (view.replicas + self.canaries + 1)
            .saturating_sub(old.len() as u32)
            .max(replicas)
            .clamp(1, view.replicas.max(1));
        if wanted != replicas && (wanted > replicas || old.is_empty()) {
            out.kube(Command::Scale(pool, wanted));
            return Err(CONTROLLER);
        }
        self.settings.wait(out)?;
        let new = members(pool, view);
        self.emptying.take_if(|(pod, _)| !old.contains(pod));
        // Between the sweeps of one broker, only its clients need to be back.
        let gates = operations::Gates {
            reports: self.options.gates.reports && self.emptying.is_none(),
            ..self.options.gates
        };
        pass(&gates, new.iter().copied(), view, admin, out)?;
        require(new.len() == replicas as usize, CONTROLLER)?;

        let (from, heir) = match self.emptying {
            Some(emptying) => emptying,
            None => {
                let broken = old.iter().copied().find(|&pod| !admin.is_healthy(pod));
                let Some(from) = broken.or(view.first_in(self.options.order, old, 1).pop()) else {
                    restore_balancing(admin, out);
                    return Ok(());
                };
                let is_spare = |&pod: &PodId| {
                    view.pods.pod(pod).created >= view.began && Some(pod) > self.last_heir
                };
                (from, new.first().copied().filter(is_spare))
            }
        };
        self.sweeps =
            if self.emptying.replace((from, heir)).is_some() { self.sweeps + 1 } else { 0 };
        if admin.bundles(from).is_empty() || self.sweeps >= MOST_SWEEPS {
            self.last_heir =
                self.last_heir.max(heir.filter(|&heir| !admin.bundles(heir).is_empty()));
            out.kube(Command::Delete(from));
            return Err(Reason::pod(from, "to stop"));
        }
        out.unload(
            Self::plan_moves(from, heir, &new, admin),
            self.options.unloads_per_second,
            admin,
        )
    }
}
