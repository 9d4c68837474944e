//! Findings about how pods stop, and when they pass for Ready.

use rollcast_engine::Span;
use rollcast_kube::{Kind, ProcessId};
use rollcast_ledger::{Cause, Metric};
use rollcast_rollout::Finding;

use super::{Case, Cut, round_up};
use crate::config::{OnSigterm, ReadyWhen};
use crate::profile::Profile;
use crate::settings::millis;

/// The first process whose stop was cut short in this way, and how many were.
fn cuts(case: &Case<'_>, cut: Cut) -> Option<(ProcessId, usize)> {
    let mut processes = case.evidence.cuts.iter().filter(|(other, _)| *other == cut);
    Some((processes.next()?.1, 1 + processes.count()))
}

/// The longest that closing can take: a full batch, and the revoke callback.
fn closing_time(case: &Case<'_>, profile: &Profile) -> Span {
    let held =
        case.members.iter().map(|member| member.partitions).max().unwrap_or(case.partitions());
    profile.pace.longest_batch()
        + profile.timing.revoke.high() * (2 * held as u64)
        + Span::from_secs(5)
}

fn cut_finding(case: &Case<'_>, id: &'static str, message: String) -> Finding {
    let weight =
        case.cause(Cause::SessionExpiry) + case.weigh_records(case.metric(Metric::Duplicates));
    Finding::new(id, weight, message)
}

pub(super) fn grace_too_short(case: &Case<'_>) -> Option<Finding> {
    let (process, count) = cuts(case, Cut::Grace)?;
    let (profile, template) = (case.profile(process), case.scene.pods.template(process));
    let killed = format!(
        "SIGKILL ended {count} of the pods after the grace period of {}, with no commit and no leave",
        template.grace
    );
    if profile.app.on_sigterm == OnSigterm::Ignored {
        let message =
            format!("{killed}: SIGTERM never reaches the application. Start it with `exec`.");
        return Some(
            cut_finding(case, "sigterm-ignored", message).fix("kafka.app.on_sigterm", "graceful"),
        );
    }
    let needed = template.pre_stop.sleep.unwrap_or_default()
        + profile.timing.shutdown.high()
        + closing_time(case, profile);
    let message =
        format!("{killed}. It must cover preStop, the shutdown, the batch in hand and `close()`.");
    let finding = cut_finding(case, "grace-period-too-short", message);
    Some(match round_up(needed) {
        needed if needed > template.grace => {
            finding.fix("kubernetes.terminationGracePeriodSeconds", millis(needed) / 1000)
        }
        _ => finding,
    })
}

pub(super) fn shutdown_phase_too_short(case: &Case<'_>) -> Option<Finding> {
    let (process, count) = cuts(case, Cut::ShutdownPhase)?;
    let (profile, template) = (case.profile(process), case.scene.pods.template(process));
    let timeout = profile.app.shutdown_phase_timeout?;
    let message = format!(
        "{count} of the pods exited when the shutdown phase of {timeout} ran out, with no commit and \
         no leave. The batch in hand must end within the phase, and the phase within the grace period."
    );
    let phase = round_up(closing_time(case, profile).max(timeout * 2));
    let grace =
        template.pre_stop.sleep.unwrap_or_default() + profile.timing.shutdown.high() + phase;
    let finding = cut_finding(case, "shutdown-phase-too-short", message)
        .fix("kafka.app.shutdown_phase_timeout", phase);
    Some(finding.fix(
        "kubernetes.terminationGracePeriodSeconds",
        millis(round_up(grace).max(template.grace)) / 1000,
    ))
}

pub(super) fn exit_without_close(case: &Case<'_>) -> Option<Finding> {
    let (_, count) = cuts(case, Cut::Exit)?;
    let message = format!(
        "{count} of the pods exited on SIGTERM without closing their consumers, so the group took \
         each for a crash. Call `wakeup()` and `close()` from a shutdown hook."
    );
    Some(cut_finding(case, "exit-without-close", message).fix("kafka.app.on_sigterm", "graceful"))
}

pub(super) fn restarts_overlap(case: &Case<'_>) -> Option<Finding> {
    let early = case.evidence.most_early;
    let message = format!(
        "The rollout stopped another pod while {early} of the new ones passed for Ready but had not \
         begun to poll: with no probe, a pod is Ready as soon as its container runs. Add a readiness \
         probe that waits for the join."
    );
    let finding =
        Finding::new("restarts-overlap", case.metric(Metric::UnavailableSeconds) / 2.0, message);
    let finding = finding.fix("kubernetes.readinessProbe", "{periodSeconds: 5}");
    (early > 0).then(|| finding.fix("kafka.app.ready_when", "joined"))
}

pub(super) fn ready_needs_partition(case: &Case<'_>) -> Option<Finding> {
    let pods = case.scene.pods;
    let (waiting, _) = pods.live().find(|(_, pod)| {
        let needs_partition =
            case.scene.plan.spec(pod.spec).profile.app.ready_when == ReadyWhen::Assigned;
        let has_one = case
            .members
            .iter()
            .any(|member| Some(member.process) == pod.process && member.partitions > 0);
        needs_partition && !pod.ready && !has_one
    })?;
    let message = format!(
        "{} is Ready only once it has a partition, but the other pods keep them all until it is \
         Ready. Let an old pod go first, or count a member with no partition as Ready.",
        pods.pod_name(waiting)
    );
    let finding = Finding::new("ready-needs-partition", case.scene.now.as_secs_f64(), message);
    let is_deadlock = case.ending.completed.is_none() && case.evidence.fatals.is_empty();
    is_deadlock.then(|| match case.template().kind {
        Kind::Deployment if case.partitions() >= case.scene.plan.running().replicas as usize => {
            finding.fix("rollout.strategy", "recreate")
        }
        _ => finding.fix("kafka.app.ready_when", "joined"),
    })
}
