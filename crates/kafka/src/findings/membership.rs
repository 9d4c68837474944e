//! Findings about sessions and instance ids.

use rollcast_engine::Span;
use rollcast_kube::Kind;
use rollcast_ledger::{Metric, Trigger};
use rollcast_rollout::Finding;

use super::{Case, Expiry, fix_static, round_up, rounded};
use crate::protocol::Fatal;

/// Kafka's default session timeout.
const USUAL_SESSION: Span = Span::from_secs(45);

fn expiries<'a>(case: &Case<'a>, matches: impl Fn(&Expiry) -> bool) -> (Vec<&'a Expiry>, f64) {
    let found: Vec<_> = case.evidence.expiries.iter().filter(|expiry| matches(expiry)).collect();
    let idle = found.iter().map(|expiry| expiry.idle).sum();
    (found, idle)
}

pub(super) fn ids_never_return(case: &Case<'_>) -> Option<Finding> {
    let (gone, idle) = expiries(case, |expiry| expiry.closed && expiry.returned.is_none());
    let consumer = &case.profile(gone.first()?.process).consumer;
    let wait = format!(
        "{} of the members closed without leaving the group and never came back, so it waited {} for each",
        gone.len(),
        consumer.session_timeout
    );
    let leave = |finding: Finding| finding.fix("kafka.app.leave_on_close", "always");
    let is_named_alike = case.template().kind == Kind::StatefulSet;
    // A StatefulSet's names last, so an id that follows them is missed only when the set shrinks.
    let changing =
        consumer.instance_id.as_ref().filter(|id| !(is_named_alike && id.follows_name()));
    if changing.is_none() || case.evidence.static_starts == 0 {
        let message = format!("{wait}. A member that stops for good should leave on close.");
        return Some(leave(Finding::new("closed-without-leaving", idle, message)));
    }
    Some(if is_named_alike {
        let message = format!(
            "{wait}. `group.instance.id` is new at every start. Take it from the pod's name."
        );
        fix_static(Finding::new("static-ids-change", idle, message))
    } else {
        let message = format!(
            "{wait}. The new pods have other names, and so other instance ids, which is worse than \
             having none. Use a StatefulSet, drop `group.instance.id`, or leave the group on close."
        );
        leave(Finding::new("static-ids-change", idle, message))
    })
}

pub(super) fn restart_outlasts_session(case: &Case<'_>) -> Option<Finding> {
    let (late, idle) = expiries(case, |expiry| expiry.closed && expiry.returned.is_some());
    let (away, process) =
        late.iter().filter_map(|expiry| Some((expiry.returned?, expiry.process))).max()?;
    let profile = case.profile(process);
    let message = format!(
        "{} was away for {}, but its session ends after {}, so the group rebalanced despite static \
         membership. A longer session covers the restart; a crash then goes unnoticed for as long.",
        case.name(process),
        rounded(away),
        profile.consumer.session_timeout
    );
    let finding = Finding::new("restart-outlasts-session", idle, message);
    Some(case.fix_session(finding, profile, round_up(away.scaled(1.5))))
}

pub(super) fn long_session_after_crash(case: &Case<'_>) -> Option<Finding> {
    let (crashed, idle) = expiries(case, |expiry| {
        let consumer = &case.profile(expiry.process).consumer;
        expiry.trigger == Trigger::Crash
            && consumer.session_timeout > USUAL_SESSION.max(consumer.heartbeat_interval * 3)
    });
    let process = crashed.first()?.process;
    let profile = case.profile(process);
    let message = format!(
        "{} died, and its partitions sat idle until its session of {} expired. A shorter session \
         frees them sooner, as long as it still covers a static member's restart.",
        case.name(process),
        profile.consumer.session_timeout
    );
    let finding = Finding::new("long-session-after-crash", idle, message);
    Some(case.fix_session(
        finding,
        profile,
        USUAL_SESSION.max(profile.consumer.heartbeat_interval * 3),
    ))
}

pub(super) fn topic_never_assigned(case: &Case<'_>) -> Option<Finding> {
    let topic = case.evidence.unread_topic.filter(|_| case.evidence.static_starts > 0)?;
    let message = format!(
        "The new revision subscribes to `{}`, but nobody was given it: a static member that returns \
         gets its old partitions with no rebalance. Let this one rollout rebalance, by leaving on close.",
        case.scene.plan.world().names[topic as usize]
    );
    let finding =
        Finding::new("topic-never-assigned", case.metric(Metric::UnavailableSeconds), message);
    Some(finding.fix("kafka.app.leave_on_close", "always"))
}

pub(super) fn fatal_errors<'a>(case: &'a Case<'a>) -> impl Iterator<Item = Finding> + 'a {
    case.evidence.fatals.iter().map(|&(fatal, process, count)| {
        let finding = |id, advice: &str| {
            let message = format!("{} failed because {fatal}; {count} in all did. {advice}", case.name(process));
            Finding::new(id, case.metric(Metric::UnavailableSeconds) + case.partitions() as f64, message)
        };
        match fatal {
            Fatal::Fenced => fix_static(finding("instance-id-fenced", "Give each process an id of its own.")),
            Fatal::UnreleasedInstance => finding(
                "instance-id-unreleased",
                "Under the consumer protocol, an id that was not released by a clean close is refused \
                 until its session expires. Dynamic members can return at once.",
            )
            .fix("kafka.consumer.group.instance.id", "null"),
            Fatal::NoSharedAssignor => finding(
                "no-shared-assignor",
                "No new member can join while an old one remains. Stop all pods first, or with the \
                 Java client roll out a list of both assignors in between.",
            )
            .fix("rollout.strategy", "recreate"),
            Fatal::MigrationRefused => finding("migration-refused", "Allow it, or stop all pods first.")
                .fix("kafka.broker.group.consumer.migration.policy", "bidirectional"),
            Fatal::GroupFull => finding("group-full", "Leave room for surge pods and for dead members.")
                .fix("kafka.broker.group.max.size", "null")
                .fix("kafka.broker.group.consumer.max.size", "null"),
        }
    })
}
