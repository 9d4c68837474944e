//! Findings about the pods, which are the same whatever runs in them.

use rollcast_engine::{IdSet, Span, Time};
use rollcast_kube::{Cluster, Output, ProcessId, Stage, Template};

use crate::finding::{Finding, Fix};

/// Probes that gave up on processes which were still starting.
#[derive(Default)]
pub(crate) struct ProbeKills {
    have_served: IdSet<ProcessId>,
    kills: u32,
    /// The latest, and how long it had been starting.
    latest: Option<(ProcessId, Span)>,
}

impl ProbeKills {
    #[inline]
    pub(crate) fn see(&mut self, now: Time, output: Output, pods: &Cluster) {
        match output {
            Output::Reached(pod, Stage::Serving) => {
                pods.pod(pod)
                    .process
                    .into_iter()
                    .for_each(|process| _ = self.have_served.insert(process));
            }
            Output::Unhealthy(process) if !self.have_served.contains(process) => {
                // The first pods have always been serving.
                let started = pods.process(process).started;
                if started >= Time::ZERO {
                    (self.kills, self.latest) = (self.kills + 1, Some((process, now - started)));
                }
            }
            _ => {}
        }
    }

    /// `tier` is the name of the pods' tier, unless that is the main one.
    pub(crate) fn finding(&self, tier: Option<&str>, pods: &Cluster) -> Option<Finding> {
        let (process, allowed) = self.latest?;
        let block = tier.map_or("kubernetes".into(), |tier| format!("tiers.{tier}.kubernetes"));
        let probe = if pods.process(process).past_startup_probe { "liveness" } else { "startup" };
        let message = format!(
            "The {probe} probe stopped {} that had not finished starting, the last of them {} after {:.0} s. \
             Each restart begins the start again.",
            counted(self.kills, "container"),
            pods.process_name(process),
            allowed.as_secs_f64(),
        );
        let weight = f64::from(self.kills) * allowed.as_secs_f64();
        let finding = Finding::new("liveness-kills-start", weight, message)
            .titled("A probe kills pods that are still starting");
        // Nobody has seen how long the start takes, so there is a generous candidate too.
        let patient = |finding: Finding, times: u64| {
            let tries = ((allowed * times).as_secs_f64() / 60.0).ceil().clamp(5.0, 1e5) * 6.0;
            let title = format!("Allow {:.0} min for the start, with a startup probe", tries / 6.0);
            let probe = format!("{{periodSeconds: 10, failureThreshold: {tries}}}");
            finding.offer(Fix::new(title).set(format!("{block}.startupProbe"), probe))
        };
        Some([3, 20].into_iter().fold(finding, patient))
    }
}

/// SIGKILL cut short the stops of `killed` pods of `template`, which `needed` more time.
/// `consequence` is whole sentences.
pub fn grace_too_short(
    template: &Template,
    killed: usize,
    needed: Span,
    consequence: &str,
    weight: f64,
) -> Finding {
    let message = format!(
        "The grace period of {} ran out on {} in mid-stop. {consequence}",
        template.grace,
        counted(killed, "pod"),
    );
    let finding = Finding::new("grace-period-too-short", weight, message)
        .titled("Pods are killed before they have stopped");
    let needed = template.pre_stop.sleep.unwrap_or_default() + needed;
    let grace = (needed.max(template.grace * 2).as_secs_f64() / 30.0).ceil().max(1.0) * 30.0;
    finding.offer(
        Fix::new("Give pods longer to stop").set("kubernetes.terminationGracePeriodSeconds", grace),
    )
}

/// So many `stops` began while a pod with no readiness probe was still starting. `probe` is the
/// change that adds one which suits the workload.
pub fn restarts_overlap(stops: u32, probe: Fix, weight: f64) -> Finding {
    let message = format!(
        "With no readiness probe a pod is Ready as soon as its container runs, so {} began while \
         another pod was still starting.",
        counted(stops, "stop"),
    );
    Finding::new("restarts-overlap", weight, message)
        .titled("The rollout does not wait for new pods")
        .offer(probe)
}

/// A number with its noun: "1 pod", "3 pods".
pub fn counted(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}
