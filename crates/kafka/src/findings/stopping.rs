//! Findings about how pods stop, and about their probes.

use rollcast_engine::Span;
use rollcast_kube::{Kind, ProcessId};
use rollcast_ledger::{Cause, Harm, Metric};
use rollcast_rollout::config::OnSigterm;
use rollcast_rollout::findings::counted;
use rollcast_rollout::{Finding, Fix};

use super::case::{Case, round_up};
use super::evidence::Cut;
use super::fixes::{self, offer};
use crate::config::ReadyWhen;
use crate::profile::Profile;
use crate::settings::millis;

/// The first process whose stop was cut short in this way, and how many were.
fn cuts(case: &Case<'_>, cut: Cut) -> Option<(ProcessId, usize)> {
    let mut processes = case.evidence.cuts.iter().filter(|(other, _)| *other == cut);
    Some((processes.next()?.1, 1 + processes.count()))
}

/// What it cost that members died, where they should have closed.
fn weigh_cuts(case: &Case<'_>) -> f64 {
    let repeated = case.harm(Harm::Duplicates, Cause::MemberDeath);
    case.cause(Cause::SessionExpiry)
        + case.evidence.absent_barriers.idle
        + case.weigh_records(repeated)
}

/// The longest that closing can take: a full batch, and the revoke callback.
fn closing_time(case: &Case<'_>, profile: &Profile) -> Span {
    let held = case.evidence.members.iter().map(|member| member.partitions).max();
    let callback = profile.timing.revoke.high() * (2 * held.unwrap_or(case.partitions()) as u64);
    profile.pace.longest_batch() + callback + Span::from_secs(5)
}

fn close_on_sigterm(title: &str) -> Fix {
    Fix::new(title).set("kafka.app.on_sigterm", "graceful")
}

pub(super) fn grace_too_short(case: &Case<'_>) -> Option<Finding> {
    let (process, count) = cuts(case, Cut::Grace)?;
    let (profile, template) = (case.profile(process), case.pods.template(process));
    if profile.app.on_sigterm == OnSigterm::Ignored {
        let message = format!(
            "SIGTERM never reaches the application, so SIGKILL ended {} after the grace period of {}, \
             with no commit and no leave.",
            counted(count, "pod"),
            template.grace
        );
        let fix = close_on_sigterm("Start the application with `exec`, so that it gets SIGTERM");
        let finding = Finding::new("sigterm-ignored", weigh_cuts(case), message);
        return Some(finding.titled("The application does not hear SIGTERM").offer(fix));
    }
    let needed = profile.timing.shutdown.high() + closing_time(case, profile);
    let consequence =
        "Their members neither committed nor left, so the group waited for their sessions.";
    let finding = rollcast_rollout::findings::grace_too_short(
        template,
        count,
        needed,
        consequence,
        weigh_cuts(case),
    );
    Some(offer(finding, [fixes::poll_for_less(profile)]))
}

pub(super) fn shutdown_phase_too_short(case: &Case<'_>) -> Option<Finding> {
    let (process, count) = cuts(case, Cut::ShutdownPhase)?;
    let (profile, template) = (case.profile(process), case.pods.template(process));
    let timeout = profile.app.shutdown_phase_timeout?;
    let message = format!(
        "{} exited when the shutdown phase of {timeout} ran out, with no commit and no leave.",
        counted(count, "pod")
    );
    let phase = round_up(closing_time(case, profile).max(timeout * 2));
    let grace = round_up(
        template.pre_stop.sleep.unwrap_or_default() + profile.timing.shutdown.high() + phase,
    );
    let mut longer =
        Fix::new("Lengthen the shutdown phase").set("kafka.app.shutdown_phase_timeout", phase);
    if grace > template.grace {
        longer = longer.set("kubernetes.terminationGracePeriodSeconds", millis(grace) / 1000);
    }
    let finding = Finding::new("shutdown-phase-too-short", weigh_cuts(case), message);
    Some(offer(
        finding.titled("Spring exits before its consumers have closed"),
        [Some(longer), fixes::poll_for_less(profile)],
    ))
}

pub(super) fn exit_without_close(case: &Case<'_>) -> Option<Finding> {
    let (_, count) = cuts(case, Cut::Exit)?;
    let message = format!(
        "{} exited on SIGTERM without closing a consumer, which the group takes for a crash.",
        counted(count, "pod")
    );
    let finding = Finding::new("exit-without-close", weigh_cuts(case), message);
    Some(
        finding
            .titled("Pods exit without closing their consumers")
            .offer(close_on_sigterm("Close the consumer on SIGTERM")),
    )
}

pub(super) fn restarts_overlap(case: &Case<'_>) -> Option<Finding> {
    let stops = Some(case.evidence.overlapping_stops).filter(|&stops| stops > 0)?;
    let probe = Fix::new("Add a readiness probe that passes once the consumer has joined")
        .set("kubernetes.readinessProbe", "{periodSeconds: 5}")
        .set("kafka.app.ready_when", "joined");
    let one_start = case.running().timing.startup.median().as_secs_f64() * case.partitions() as f64;
    let weight = (case.metric(Metric::UnavailableSeconds) / 2.0).min(f64::from(stops) * one_start);
    Some(rollcast_rollout::findings::restarts_overlap(stops, probe, weight))
}

pub(super) fn ready_needs_partition(case: &Case<'_>) -> Option<Finding> {
    if case.ending.completed.is_some() || !case.evidence.fatals.is_empty() {
        return None;
    }
    let (waiting, _) = case.pods.live().find(|(_, pod)| {
        let mut members = case.evidence.members.iter();
        let has_one =
            members.any(|member| Some(member.process) == pod.process && member.partitions > 0);
        case.specs[pod.spec].profile.app.ready_when == ReadyWhen::Assigned && !pod.ready && !has_one
    })?;
    let message = format!(
        "{} is Ready only once it has a partition, but the other pods keep them all until it is Ready.",
        case.pods.pod_name(waiting)
    );
    let joined = Fix::new("Count a member as Ready once it has joined")
        .set("kafka.app.ready_when", "joined");
    let has_enough = case.partitions() >= case.spec().replicas as usize;
    let recreate =
        fixes::recreate(case).filter(|_| case.template().kind == Kind::Deployment && has_enough);
    let finding = Finding::new("ready-needs-partition", case.now.as_secs_f64(), message);
    Some(offer(finding.titled("A new pod can never become Ready"), [recreate, Some(joined)]))
}

pub(super) fn probe_fails_in_rebalance(case: &Case<'_>) -> Option<Finding> {
    let kills = &case.evidence.probe_kills;
    let message = format!(
        "The liveness probe fails during a rebalance, so the kubelet restarted {}, first in {}. Each \
         restart begins another rebalance.",
        counted(kills.len(), "container"),
        case.name(*kills.first()?),
    );
    let fix = Fix::new("Keep the liveness check passing during a rebalance")
        .set("kafka.app.unhealthy_when", "never");
    let finding =
        Finding::new("probe-fails-in-rebalance", case.metric(Metric::UnavailableSeconds), message);
    Some(finding.titled("A probe restarts pods in the middle of a rebalance").offer(fix))
}
