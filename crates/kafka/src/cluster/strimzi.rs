//! What Strimzi's `KafkaRoller` does: one pod at a time, each after its checks, in
//! reconciliations that can fail and are then taken up again.

use rollcast_engine::{Span, Ticker, Time};
use rollcast_kube::{Command, Phase, Pod, PodId, Slot, Update};
use rollcast_rollout::{Commands, Progress, Reason, View};

use super::Cluster;
use super::operator::Notice;
use super::tiers::{BROKERS, CONTROLLERS};
use crate::operations::STRIMZI;

const FIRST_WAIT: Span = Span::from_millis(250);
const TRIES: u32 = 10;
const READINESS_POLL: Span = Span::from_secs(1);

#[derive(Default)]
pub(crate) struct Roller {
    /// The pods of one class that this reconciliation has yet to replace, in order.
    queue: Vec<Turn>,
    /// The pod that it waits for, and since when.
    awaited: Option<(Slot, Time)>,
    /// Whether it has given up on a pod, so that it fails once the others have had their turns.
    has_given_up: bool,
    /// After a failure, nothing happens before this.
    resumes_at: Time,
}

struct Turn {
    slot: Slot,
    due: Time,
    tries: u32,
    obstacle: &'static str,
}

impl Roller {
    pub(crate) fn step(
        &mut self,
        view: &View<'_>,
        cluster: &Cluster,
        out: &mut Commands<Notice>,
    ) -> Progress {
        if !view.apply(Update::OnDelete, out) {
            return Progress::Waiting(Reason::new("the operator"));
        }
        if view.tier == BROKERS && controllers_roll(view) {
            return Progress::Waiting(Reason::new("the controllers to be replaced"));
        }
        loop {
            if out.waits_until(view.now, self.resumes_at) {
                return Progress::Waiting(Reason::new(
                    "Strimzi's next reconciliation, after one that failed",
                ));
            }
            let progress = match self.awaited {
                Some((slot, since)) => self.await_ready(slot, since, view, cluster, out),
                None if self.queue.is_empty() => self.reconcile(view, cluster, out),
                None => self.take_turn(view, cluster, out),
            };
            if let Some(progress) = progress {
                return progress;
            }
        }
    }

    /// Lines up the next class of pods: those with the controller role, and then the others.
    fn reconcile(
        &mut self,
        view: &View<'_>,
        cluster: &Cluster,
        out: &mut Commands<Notice>,
    ) -> Option<Progress> {
        if self.has_given_up {
            self.fail(view, cluster, out);
            return None;
        }
        // An unready pod goes first, and one that needs no restart is only waited for.
        let is_awaited = |(_, pod): &(PodId, &Pod)| {
            pod.terminating || (!pod.ready && pod.revision == view.revision)
        };
        if let Some((_, pod)) = view.pods.live().find(is_awaited) {
            self.awaited = Some((pod.slot, view.now));
            return None;
        }
        let is_voter = |pod: &Pod| cluster.is_voter(cluster.node(view.tier, pod.slot));
        let Some(class) = view.old_pods().map(|(_, pod)| is_voter(pod)).max() else {
            return Some(Progress::Done);
        };
        let mut pods: Vec<_> =
            view.old_pods().map(|(_, pod)| pod).filter(|pod| is_voter(pod) == class).collect();
        pods.sort_by_key(|pod| (pod.ready, pod.slot));
        self.queue.extend(pods.iter().map(|pod| Turn {
            slot: pod.slot,
            due: view.now,
            tries: 0,
            obstacle: "",
        }));
        None
    }

    fn take_turn(
        &mut self,
        view: &View<'_>,
        cluster: &Cluster,
        out: &mut Commands<Notice>,
    ) -> Option<Progress> {
        let is_active =
            |turn: &Turn| cluster.active_controller() == Some(cluster.node(view.tier, turn.slot));
        let turns = self.queue.iter().enumerate();
        let (place, turn) = turns.min_by_key(|(_, turn)| (is_active(turn), turn.due))?;
        let Some((id, pod)) =
            pod_in(view, turn.slot).filter(|(_, pod)| pod.revision != view.revision)
        else {
            self.awaited = Some((self.queue.remove(place).slot, view.now));
            return None;
        };
        if out.waits_until(view.now, turn.due) {
            return Some(Progress::Waiting(Reason::pod(id, turn.obstacle)));
        }
        let mut turn = self.queue.remove(place);
        let Some(obstacle) = obstacle(pod, view, cluster) else {
            out.kube(Command::Delete(id));
            self.awaited = Some((turn.slot, view.now));
            out.wake_at(view.now + cluster.settings().strimzi.operation_timeout);
            return Some(Progress::Waiting(Reason::pod(id, "to stop")));
        };
        (turn.due, turn.obstacle) = (view.now + FIRST_WAIT * (1 << turn.tries), obstacle);
        turn.tries += 1;
        if turn.tries < TRIES {
            self.queue.push(turn);
        } else {
            self.has_given_up = true;
        }
        None
    }

    fn await_ready(
        &mut self,
        slot: Slot,
        since: Time,
        view: &View<'_>,
        cluster: &Cluster,
        out: &mut Commands<Notice>,
    ) -> Option<Progress> {
        let pod = pod_in(view, slot);
        if pod.is_some_and(|(_, pod)| pod.ready) {
            let poll = Ticker::new(since, READINESS_POLL).next_at_or_after(view.now);
            if !out.waits_until(view.now, poll) {
                self.awaited = None;
                return None;
            }
        } else if !out.waits_until(view.now, since + cluster.settings().strimzi.operation_timeout) {
            self.fail(view, cluster, out);
            return None;
        }
        let reason = match pod {
            Some((id, pod)) if pod.ready => Reason::pod(id, "to become Ready"),
            Some((id, _)) => Reason::availability(id, view.pods),
            None => Reason::new("the operator"),
        };
        Some(Progress::Waiting(reason))
    }

    fn fail(&mut self, view: &View<'_>, cluster: &Cluster, out: &mut Commands<Notice>) {
        out.admin(Notice::ReconciliationFailed { timed_out: self.awaited.is_some() });
        // Its timer runs whether or not a roll is under way.
        let interval = cluster.settings().strimzi.reconciliation_interval;
        let timer = Ticker::new(view.began + view.draws.at(u64::MAX, 0).within(interval), interval);
        *self = Self { resumes_at: timer.next_after(view.now), ..Self::default() };
    }
}

/// What keeps an old pod from being deleted now, in words that follow its name.
fn obstacle(pod: &Pod, view: &View<'_>, cluster: &Cluster) -> Option<&'static str> {
    let node = cluster.node(view.tier, pod.slot);
    match pod.phase {
        Phase::BackOff | Phase::Scheduling => None,
        _ if cluster.is_recovering(node) => Some("to recover its logs"),
        _ if !cluster.quorum_can_spare(node) => Some("to pass Strimzi's quorum check"),
        _ if !cluster.isr_can_spare(node) => Some("to pass Strimzi's min ISR check"),
        _ => None,
    }
}

fn pod_in<'a>(view: &View<'a>, slot: Slot) -> Option<(PodId, &'a Pod)> {
    view.pods.live().find(|(_, pod)| pod.slot == slot)
}

/// Whether the same operator has yet to finish with the controllers.
fn controllers_roll(view: &View<'_>) -> bool {
    let roll =
        view.phase.rolls.get(CONTROLLERS).filter(|roll| roll.procedure.name() == STRIMZI.name);
    roll.is_some_and(|roll| {
        let done = view.tiers[CONTROLLERS]
            .live()
            .filter(|(_, pod)| pod.ready && pod.revision == roll.revision);
        done.count() < roll.replicas as usize
    })
}
