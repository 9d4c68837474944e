//! Operators' procedures. They see only the admin API and monitoring, issue only real commands,
//! and work alike with either load manager.

mod admin;
mod canary;
mod on_delete;
mod relief;
mod replace_pool;

use std::collections::VecDeque;

pub(crate) use admin::Request;
pub use admin::{Admin, Command};
use rollcast_engine::{Id, Span, Time};
use rollcast_kube::{PodId, SetId};
use rollcast_rollout::config::{Gates, Health};
use rollcast_rollout::{Commands, Procedure, Reason, Strategy, View};

use crate::Pulsar;
use crate::bundles::BundleId;
use crate::cluster::Switch;

type Out = Commands<Command>;

/// What a step waits for, so that `?` can end it.
type Wait = Result<(), Reason>;

const CONTROLLER: Reason = Reason::new("the controller");

pub(crate) fn strategy(procedure: &Procedure) -> Option<Box<dyn Strategy<Pulsar>>> {
    Some(match procedure {
        Procedure::OnDelete(options) => Box::new(Polled::new(on_delete::OnDelete::new(options))),
        Procedure::ReplacePool(options) => {
            Box::new(Polled::new(replace_pool::ReplacePool::new(options)))
        }
        Procedure::Canary(options) => Box::new(Polled::new(canary::Canary::new(options))),
        _ => return None,
    })
}

/// A procedure as a script would run it: look, act or wait, and look again.
trait Script {
    /// `Ok` when there is nothing left to do.
    fn step(&mut self, view: &View<'_>, admin: &Admin<'_>, out: &mut Out) -> Wait;
}

struct Polled<S> {
    script: S,
    waiting: Option<(Reason, Time)>,
}

impl<S> Polled<S> {
    fn new(script: S) -> Self {
        Self { script, waiting: None }
    }
}

impl<S: Script> Strategy<Pulsar> for Polled<S> {
    fn step(
        &mut self,
        view: &View<'_>,
        admin: &Admin<'_>,
        out: &mut Out,
    ) -> rollcast_rollout::Progress {
        let Err(reason) = self.script.step(view, admin, out) else {
            return rollcast_rollout::Progress::Done;
        };
        self.waiting.take_if(|(before, _)| *before != reason);
        out.poll(view.now, self.waiting.get_or_insert((reason, view.now)).1);
        rollcast_rollout::Progress::Waiting(reason)
    }
}

/// Waits for a change of settings to reach the brokers.
#[derive(Default)]
struct Propagation {
    until: Time,
}

impl Propagation {
    fn issue(&mut self, request: Request, wait: Span, now: Time, out: &mut Out) {
        out.admin(Command(request));
        self.until = now + wait;
    }

    /// Turns off whichever of shedding and splitting is on.
    fn pause_balancing(&mut self, wait: Span, now: Time, admin: &Admin<'_>, out: &mut Out) {
        for switch in
            [Switch::Shedding, Switch::Splitting].into_iter().filter(|&switch| admin.is_on(switch))
        {
            self.issue(Request::Pause(switch), wait, now, out);
        }
    }

    fn wait(&self, now: Time, out: &mut Out) -> Wait {
        if out.waits_until(now, self.until) {
            Err(Reason::new("its settings to reach the brokers"))
        } else {
            Ok(())
        }
    }
}

/// Removes the pauses, which uncovers the brokers' own settings.
fn restore_balancing(admin: &Admin<'_>, out: &mut Out) {
    for switch in
        [Switch::Shedding, Switch::Splitting].into_iter().filter(|&switch| admin.is_paused(switch))
    {
        out.admin(Command(Request::Resume(switch)));
    }
}

/// Unloads bundles at a steady pace.
struct Mover {
    queue: VecDeque<(BundleId, Option<PodId>)>,
    pace: Span,
    next_at: Time,
}

impl Mover {
    fn new(per_second: f64) -> Self {
        Self {
            queue: VecDeque::new(),
            pace: Span::from_secs_f64(1.0 / per_second),
            next_at: Time::ZERO,
        }
    }

    /// `Ok` once the last unload has had its turn.
    fn step(&mut self, now: Time, admin: &Admin<'_>, out: &mut Out) -> Wait {
        if now >= self.next_at
            && let Some((bundle, to)) = self.queue.pop_front()
        {
            out.admin(admin.unload(bundle, to));
            self.next_at = now + self.pace;
        }
        if out.waits_until(now, self.next_at) { Err(Reason::new("its unloads")) } else { Ok(()) }
    }
}

fn require(holds: bool, reason: Reason) -> Wait {
    if holds { Ok(()) } else { Err(reason) }
}

/// The gates, for the new `pods`, newest first, and for the cluster.
fn pass(
    gates: &Gates,
    pods: impl Iterator<Item = PodId>,
    view: &View<'_>,
    admin: &Admin<'_>,
) -> Wait {
    pass_pods(gates, pods, view, admin)?;
    pass_cluster(gates, admin)
}

fn pass_pods(
    gates: &Gates,
    pods: impl Iterator<Item = PodId>,
    view: &View<'_>,
    admin: &Admin<'_>,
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
        require(is_healthy, Reason::pod(pod, "to pass its health check"))?;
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

fn pass_cluster(gates: &Gates, admin: &Admin<'_>) -> Wait {
    if gates.traffic {
        admin.traffic_has_recovered()?;
    }
    match gates.reports.then(|| admin.behind_on_reports()).flatten() {
        Some(pod) => Err(Reason::pod(pod, "to report its new load")),
        None => Ok(()),
    }
}

/// The set that runs the phase's revision, or else the next unused one.
fn pool_for(view: &View<'_>) -> SetId {
    let sets = view.pods.sets();
    let found = sets.iter().rev().find(|(_, set)| set.revision == view.revision);
    found.map_or(SetId::from_index(sets.len()), |(id, _)| id)
}

/// The pods of a set, newest first.
fn members(set: SetId, view: &View<'_>) -> Vec<PodId> {
    view.pods.live().rev().filter(|(_, pod)| pod.set == set).map(|(id, _)| id).collect()
}
