//! Writes what happens to the pods into the ledger.

use rollcast_engine::{Table, Time};
use rollcast_kube::{Cluster, Death, Life, Output, Phase, PodId, Signal};
use rollcast_ledger::timeline::{PodChange, PodState, Subject};
use rollcast_ledger::{Ledger, Metric, OwnerId, TierId, Timeline};

use crate::context::{TIER_SHIFT, owner_id};
use crate::findings::ProbeKills;
use crate::tiers::ByTier;

pub(super) struct Observer {
    tier: TierId,
    pub(super) probe_kills: ProbeKills,
    last_change: Time,
    counted_until: Time,
    pods: usize,
    replicas: usize,
    /// The more of the counts before and after the rollout. Pods above it are spares.
    lasting: usize,
    /// The replicas, and the pods that a smaller count has yet to shed.
    allowed: usize,
    extra_pod_seconds: f64,
    drawn: Table<PodId, Option<PodState>>,
}

impl Observer {
    pub(super) fn new(
        tier: TierId,
        pods: &Cluster,
        final_replicas: u32,
        ledger: &mut Ledger,
    ) -> Self {
        let mut observer = Self {
            tier,
            lasting: pods.live_count().max(final_replicas as usize),
            probe_kills: ProbeKills::default(),
            last_change: Time::ZERO,
            counted_until: Time::ZERO,
            pods: pods.live_count(),
            replicas: pods.live_count(),
            allowed: pods.live_count(),
            extra_pod_seconds: 0.0,
            drawn: Table::default(),
        };
        ledger.add(Metric::ForcedKills, 0.0);
        ledger.add(Metric::ContainerRestarts, 0.0);
        pods.live().for_each(|(pod, _)| observer.draw(Time::ZERO, pod, pods, ledger));
        observer
    }

    pub(super) fn last_change(&self) -> Time {
        self.last_change
    }

    pub(super) fn set_replicas(&mut self, now: Time, replicas: u32) {
        self.count_extra(now);
        self.replicas = self.lasting.min(replicas as usize);
    }

    pub(super) fn replicas(&self) -> u32 {
        self.replicas as u32
    }

    pub(super) fn see(&mut self, now: Time, output: Output, pods: &Cluster, ledger: &mut Ledger) {
        self.probe_kills.see(now, output, pods);
        let mut note = |pod: PodId, text: &dyn Fn() -> String| {
            let subject = Subject::Pod(owner_id(self.tier, pods.pod(pod).name));
            ledger.note(now, subject, || format!("{} {}", pods.pod_name(pod), text()));
        };
        match output {
            Output::Changed(pod) => {
                self.count_extra(now);
                (self.pods, self.last_change) = (pods.live_count(), now);
                self.draw(now, pod, pods, ledger);
            }
            Output::Signal(process, Signal::Kill(Death::GraceExpired)) => {
                let grace = pods.template(process).grace;
                let text = || format!("gets SIGKILL, as its grace period of {grace} is over");
                note(pods.process(process).pod, &text);
                ledger.add(Metric::ForcedKills, 1.0);
            }
            Output::Signal(process, Signal::Term) => {
                note(pods.process(process).pod, &|| "gets SIGTERM".into());
            }
            Output::Unhealthy(process) => {
                let process = pods.process(process);
                let probe = if process.past_startup_probe { "liveness" } else { "startup" };
                note(process.pod, &|| format!("fails its {probe} probe, so the kubelet stops it"));
            }
            Output::Restarting(pod, backoff) => {
                note(pod, &|| format!("has exited, and the kubelet restarts it after {backoff}"));
                ledger.add(Metric::ContainerRestarts, 1.0);
            }
            _ => {}
        }
    }

    pub(super) fn finish(&mut self, now: Time, ledger: &mut Ledger) {
        self.count_extra(now);
        ledger.add(Metric::ExtraPodSeconds, self.extra_pod_seconds);
    }

    fn count_extra(&mut self, now: Time) {
        self.allowed = self.allowed.min(self.pods).max(self.replicas);
        let extra = self.pods.saturating_sub(self.allowed) as f64;
        self.extra_pod_seconds += extra * (now - self.counted_until).as_secs_f64();
        self.counted_until = now;
    }

    fn draw(&mut self, at: Time, id: PodId, pods: &Cluster, ledger: &mut Ledger) {
        let Some(timeline) = ledger.timeline() else { return };
        let pod = pods.pod(id);
        let state = match (pod.phase, pod.process.map(|process| pods.process(process))) {
            (Phase::Gone, _) => PodState::Gone,
            (Phase::BackOff | Phase::NodeLost, _) => PodState::Down,
            (Phase::Scheduling, _) | (_, None) => PodState::Scheduling,
            (_, Some(process)) if process.life == Life::Frozen => PodState::Paused,
            (_, Some(process)) if process.is_stopping() => PodState::Stopping,
            _ if pod.ready => PodState::Ready,
            _ => PodState::Starting,
        };
        if self.drawn.entry(id).replace(state) != Some(state) {
            let (name, revision) = (owner_id(self.tier, pod.name), pod.revision.0);
            let pod = u32::from(self.tier.0) << TIER_SHIFT | id.0;
            timeline.pods.push(PodChange { at, name, pod, revision, state });
        }
    }
}

/// Gives the timeline the names of all tiers' pods, and ids that count through them.
pub(super) fn name_pods(
    timeline: &mut Timeline,
    tiers: &ByTier<Cluster>,
    name: fn(TierId) -> &'static str,
) {
    let firsts = tiers.map(|tier, pods| {
        let first = timeline.pod_names.len() as u32;
        timeline.tiers.push((tier, name(tier).to_owned()));
        for name in pods.names().rows() {
            timeline.pod_names.push(name.clone());
            timeline.pod_tiers.push(tier);
        }
        first
    });
    timeline.renumber_pods(|OwnerId(id)| {
        OwnerId(firsts[TierId((id >> TIER_SHIFT) as u8)] + id % (1 << TIER_SHIFT))
    });
}
