use rollcast_engine::Time;
use rollcast_kube::Command;
use rollcast_ledger::GroupId;
use rollcast_rollout::{Reason, View, config};

use super::{
    Admin, CONTROLLER, Mover, Out, Propagation, Script, Wait, members, pass, pool_for, require,
};
use crate::cluster::Isolation;

/// Reserves a few new brokers for some namespaces, moves those there, and watches.
pub(super) struct Canary {
    options: config::Canary,
    settings: Propagation,
    mover: Mover,
    has_unloaded: bool,
    holds_until: Option<Time>,
}

impl Canary {
    pub(super) fn new(options: &config::Canary) -> Self {
        let mover = Mover::new(options.unloads_per_second);
        Self {
            options: options.clone(),
            settings: Propagation::default(),
            mover,
            has_unloaded: false,
            holds_until: None,
        }
    }
}

impl Script for Canary {
    fn step(&mut self, view: &View<'_>, admin: &Admin<'_>, out: &mut Out) -> Wait {
        self.mover.step(view.now, admin, out)?;
        let (options, pool, world) = (&self.options, pool_for(view), admin.scene.plan.world());
        let mut namespaces: Vec<GroupId> =
            options.namespaces.iter().filter_map(|name| world.namespace_named(name).ok()).collect();
        namespaces.extend(namespaces.is_empty().then_some(GroupId(0)));
        let policy = Isolation { namespaces, pool, min_limit: options.min_limit };
        if admin.isolation() != Some(&policy) {
            self.settings.issue(
                admin.isolate(policy.clone()),
                options.settings_wait,
                view.now,
                out,
            );
        }
        // A canary that starts before the policy has arrived takes ordinary namespaces too.
        self.settings.wait(view.now, out)?;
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
            pass(&options.gates, canaries.into_iter(), view, admin)?;
            // With too few canaries the old brokers stay eligible, so unloading again proves nothing.
            if !std::mem::replace(&mut self.has_unloaded, true)
                || options.brokers >= options.min_limit
            {
                let old = view.pods.live().filter(|(_, pod)| pod.set != pool);
                let bundles = old.flat_map(|(pod, _)| admin.bundles(pod));
                let chosen = bundles
                    .filter(|&bundle| policy.namespaces.contains(&admin.namespace_of(bundle)));
                self.mover.queue.extend(chosen.map(|bundle| (bundle, None)));
                self.mover.step(view.now, admin, out)?;
            }
        }
        let until = *self.holds_until.get_or_insert(view.now + options.hold);
        require(!out.waits_until(view.now, until), Reason::new("the canary's hold to end"))?;
        pass(&options.gates, members(pool, view).into_iter(), view, admin)
    }
}
