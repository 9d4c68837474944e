use rollcast_engine::Time;
use rollcast_kube::Command;
use rollcast_ledger::GroupId;
use rollcast_rollout::{Reason, View};

use super::admin::Admin;
use super::gates::{CONTROLLER, Propagation, members, pass, pool_for, require, restore_balancing};
use super::shell::{Out, Steps, Wait};
use crate::cluster::Isolation;
use crate::operations;

/// Bundles that keep returning to the old brokers after so many tries always will.
const MOST_SWEEPS: u32 = 3;

/// Reserves a few new brokers for some namespaces, moves those there, and watches.
pub(super) struct Canary {
    options: operations::Canary,
    settings: Propagation,
    sweeps: u32,
    holds_until: Option<Time>,
}

impl Canary {
    pub(super) fn new(options: &operations::Canary) -> Self {
        Self {
            options: options.clone(),
            settings: Propagation::default(),
            sweeps: 0,
            holds_until: None,
        }
    }
}

impl Steps for Canary {
    fn step(&mut self, view: &View<'_>, admin: &Admin<'_>, out: &mut Out<'_>) -> Wait {
        let (options, pool, world) = (&self.options, pool_for(view), admin.scene.plan.world());
        let mut namespaces: Vec<GroupId> =
            options.namespaces.iter().filter_map(|name| world.namespace_named(name).ok()).collect();
        namespaces.extend(namespaces.is_empty().then_some(GroupId(0)));
        let policy = Isolation { namespaces, pool, min_limit: options.min_limit };
        if admin.isolation() != Some(&policy) {
            self.settings.pause_balancing(options.settings_wait, admin, out);
            self.settings.issue(admin.isolate(policy.clone()), options.settings_wait, out);
        }
        // A canary that starts before the policy has arrived takes ordinary namespaces too.
        self.settings.wait(out)?;
        match view.pods.sets().get(pool).filter(|set| set.exists) {
            None => out.kube(Command::Create(pool, view.revision, options.brokers)),
            Some(set) if set.replicas < options.brokers => {
                out.kube(Command::Scale(pool, options.brokers))
            }
            Some(_) => {}
        }
        let canaries = members(pool, view);
        require(canaries.len() >= options.brokers as usize, CONTROLLER)?;

        if self.holds_until.is_none() {
            if self.sweeps > 0 {
                restore_balancing(admin, out);
            }
            pass(&options.gates, canaries.into_iter(), view, admin, out)?;
            // With too few canaries the old brokers stay eligible, so unloading again proves nothing.
            if self.sweeps == 0 || options.brokers >= options.min_limit {
                let old = view.pods.live().filter(|(_, pod)| pod.set != pool);
                let mut strays = old
                    .flat_map(|(pod, _)| admin.bundles(pod))
                    .filter(|&bundle| policy.namespaces.contains(&admin.namespace_of(bundle)))
                    .peekable();
                let may_try = self.sweeps < MOST_SWEEPS || strays.peek().is_none();
                require(may_try, Reason::new("the canary to be given its bundles"))?;
                self.sweeps += 1;
                out.unload(strays.map(|bundle| (bundle, None)), options.unloads_per_second, admin)?;
                if self.sweeps == 1 {
                    restore_balancing(admin, out);
                }
            }
        }
        let until = *self.holds_until.get_or_insert(view.now + options.hold);
        out.wait_until(until, Reason::new("the canary's hold to end"))?;
        pass(&options.gates, members(pool, view).into_iter(), view, admin, out)
    }
}
