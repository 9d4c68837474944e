//! What a procedure checks before it goes on, and the settings that it holds meanwhile.

use rollcast_engine::{Id, Span, Time};
use rollcast_kube::{PodId, SetId};
use rollcast_rollout::{Reason, View};

use super::admin::{Admin, Request};
use super::shell::{Out, Wait};
use crate::cluster::Switch;
use crate::operations::{Gates, Health};

pub(super) const CONTROLLER: Reason = Reason::new("the controller");

const SWITCHES: [Switch; 2] = [Switch::Shedding, Switch::Splitting];

/// Waits for a change of settings to reach the brokers.
#[derive(Default)]
pub(super) struct Propagation {
    until: Time,
}

impl Propagation {
    pub(super) fn issue(&mut self, request: Request, wait: Span, out: &mut Out<'_>) {
        self.until = out.admin(request) + wait;
    }

    /// Turns off whichever of shedding and splitting is on.
    pub(super) fn pause_balancing(&mut self, wait: Span, admin: &Admin<'_>, out: &mut Out<'_>) {
        for switch in SWITCHES.into_iter().filter(|&switch| admin.is_on(switch)) {
            self.issue(Request::Pause(switch), wait, out);
        }
    }

    pub(super) fn wait(&self, out: &mut Out<'_>) -> Wait {
        out.wait_until(self.until, Reason::new("its settings to reach the brokers"))
    }
}

/// Removes the pauses, which uncovers the brokers' own settings.
pub(super) fn restore_balancing(admin: &Admin<'_>, out: &mut Out<'_>) {
    for switch in SWITCHES.into_iter().filter(|&switch| admin.is_paused(switch)) {
        out.admin(Request::Resume(switch));
    }
}

pub(super) fn require(holds: bool, reason: Reason) -> Wait {
    if holds { Ok(()) } else { Err(reason) }
}

/// The gates, for the new `pods`, newest first, and for the cluster.
pub(super) fn pass(
    gates: &Gates,
    pods: impl Iterator<Item = PodId>,
    view: &View<'_>,
    admin: &Admin<'_>,
    out: &mut Out<'_>,
) -> Wait {
    pass_pods(gates, pods, view, admin, out)?;
    pass_cluster(gates, admin)
}

pub(super) fn pass_pods(
    gates: &Gates,
    pods: impl Iterator<Item = PodId>,
    view: &View<'_>,
    admin: &Admin<'_>,
    out: &mut Out<'_>,
) -> Wait {
    for pod in pods {
        if gates.ready && !view.pods.pod(pod).available {
            return Err(Reason::availability(pod, view.pods));
        }
        let is_healthy = match gates.healthy {
            Health::OwnAddress => admin.is_healthy(pod),
            Health::Service => view.pods.service().iter().any(|&anyone| admin.is_healthy(anyone)),
            Health::Skip => true,
        };
        require(
            !gates.listed || admin.is_listed(pod),
            Reason::pod(pod, "to be listed as a broker"),
        )?;
        let unhealthy = Reason::pod(pod, "to pass its health check");
        require(is_healthy, unhealthy)?;
        if gates.healthy == Health::OwnAddress {
            let Some(returns_at) = admin.first_check_returns_at(pod) else {
                out.admin(Request::CheckHealth(pod));
                return Err(unhealthy);
            };
            out.wait_until(returns_at, unhealthy)?;
        }
        require(
            !gates.resolvable || view.pods.is_published(view.pods.pod(pod).address),
            Reason::pod(pod, "to be in DNS"),
        )?;
        require(
            !gates.load_view || admin.is_in_load_view(pod),
            Reason::pod(pod, "to be in the leader's load view"),
        )?;
    }
    Ok(())
}

pub(super) fn pass_cluster(gates: &Gates, admin: &Admin<'_>) -> Wait {
    if gates.traffic {
        admin.traffic_has_recovered()?;
    }
    match gates.reports.then(|| admin.behind_on_reports()).flatten() {
        Some(pod) => Err(Reason::pod(pod, "to report its new load")),
        None => Ok(()),
    }
}

/// The set that runs the phase's revision, or else the next unused one.
pub(super) fn pool_for(view: &View<'_>) -> SetId {
    let sets = view.pods.sets();
    let found = sets.iter().rev().find(|(_, set)| set.revision == view.revision);
    found.map_or(SetId::from_index(sets.len()), |(id, _)| id)
}

/// The pods of a set, newest first.
pub(super) fn members(set: SetId, view: &View<'_>) -> Vec<PodId> {
    view.pods.live().rev().filter(|(_, pod)| pod.set == set).map(|(id, _)| id).collect()
}
