//! Findings about what rebalances cost, and what they leave.

use rollcast_engine::Span;
use rollcast_ledger::{Cause, Metric};
use rollcast_rollout::{Finding, Procedure};

use super::evidence::Barriers;
use super::{Case, fix_cooperative, fix_static, round_up, rounded};
use crate::assignors::Assignor;
use crate::settings::millis;

/// The longest wait at a barrier, if it was well above the heartbeat interval that any takes.
fn long_wait(case: &Case<'_>, barriers: &Barriers) -> Option<(Span, String, u32)> {
    let (wait, process, down) = barriers.longest?;
    let usual = case.profile(process).consumer.heartbeat_interval + Span::from_secs(2);
    (wait > usual).then(|| (rounded(wait), case.name(process).into(), down))
}

pub(super) fn absent_member_holds_barrier(case: &Case<'_>) -> Option<Finding> {
    let barriers = &case.evidence.absent_barriers;
    let (wait, name, down) = long_wait(case, barriers).filter(|_| case.is_eager())?;
    let message = format!(
        "A rebalance waited {wait} for {name}, which was gone without having left, and an eager group \
         holds nothing meanwhile: {down} partitions stood still. Cooperative members keep working."
    );
    Some(fix_cooperative(Finding::new("absent-member-holds-group", barriers.idle / 2.0, message)))
}

pub(super) fn slow_member_holds_barrier(case: &Case<'_>) -> Option<Finding> {
    let barriers = &case.evidence.slow_barriers;
    let (wait, name, down) = long_wait(case, barriers)?;
    let waited =
        format!("A rebalance waited {wait} for {name} to poll again, with {down} partitions down");
    let finding = |advice| {
        Finding::new("slow-member-holds-group", barriers.idle, format!("{waited}. {advice}"))
    };
    Some(if case.could_be_static() {
        let profile = case.running();
        let restart = (case.template().schedule.high() + profile.timing.startup.high()).scaled(1.5);
        let finding = fix_static(finding(
            "Static members restart with no rebalance; shorter batches help too.",
        ));
        case.fix_session(finding, profile, round_up(restart).max(profile.consumer.session_timeout))
    } else {
        let classic =
            ["session.timeout.ms", "heartbeat.interval.ms", "partition.assignment.strategy"];
        let finding = finding("The consumer protocol has no barrier; shorter batches help too.");
        let finding = finding.fix("kafka.consumer.group.protocol", "consumer");
        classic
            .iter()
            .fold(finding, |finding, name| finding.fix(format!("kafka.consumer.{name}"), "null"))
    })
}

pub(super) fn eager_callbacks(case: &Case<'_>) -> Option<Finding> {
    let bystanders = case.metric(Metric::BystanderSeconds);
    let costly = case.running().has_callbacks() && bystanders > 5.0 * case.partitions() as f64;
    let message = format!(
        "Members that were not restarting lost {bystanders:.0} partition-seconds: in an eager \
         rebalance each runs its callbacks for all its partitions, even those that it gets back. \
         A cooperative member gives up only what moves."
    );
    (case.is_eager() && costly)
        .then(|| fix_cooperative(Finding::new("eager-callbacks", bystanders, message)))
}

pub(super) fn never_stable(case: &Case<'_>) -> Option<Finding> {
    let rolls =
        case.scene.plan.phases().iter().any(|phase| phase.procedure == Procedure::RollingUpdate);
    let (length, rebalances) =
        (case.metric(Metric::RolloutSeconds), case.metric(Metric::Rebalances));
    // Waiting for a member that is gone has a finding of its own.
    let lost = case.cause(Cause::Rebalance) + case.cause(Cause::WarmUp)
        - case.evidence.absent_barriers.idle;
    let stopped = lost / case.partitions() as f64;
    let message = format!(
        "Rebalances stopped the whole group for {stopped:.0}s in a rollout of {length:.0}s: the next \
         start or stop came before the last was over. Stopping all pods at once can cost less."
    );
    let finding =
        Finding::new("group-never-stable", lost, message).fix("rollout.strategy", "recreate");
    (rolls && rebalances >= 3.0 && stopped > 0.5 * length.max(20.0)).then_some(finding)
}

pub(super) fn poll_interval_exceeded(case: &Case<'_>) -> Option<Finding> {
    let timeouts = &case.evidence.poll_timeouts;
    let &(process, away) = timeouts.iter().max_by_key(|(_, away)| away)?;
    let profile = case.profile(process);
    let message = format!(
        "{} went {} without a poll, above `max.poll.interval.ms` ({}), and so lost its partitions and \
         the commit of its batch. It happened {} times. Raise the interval, or lower `max.poll.records`.",
        case.name(process),
        rounded(away),
        profile.consumer.max_poll_interval,
        timeouts.len()
    );
    let weight =
        case.metric(Metric::BystanderSeconds) + case.weigh_records(case.metric(Metric::Duplicates));
    let interval = round_up(away.max(profile.pace.longest_batch()).scaled(1.5))
        .min(Span::from_secs(2_000_000));
    Some(
        Finding::new("poll-interval-exceeded", weight, message)
            .fix("kafka.consumer.max.poll.interval.ms", millis(interval)),
    )
}

pub(super) fn growth_unnoticed(case: &Case<'_>) -> Option<Finding> {
    let (wait, sooner) = (case.evidence.growth_unnoticed, Span::from_secs(30));
    let message = format!(
        "New partitions went unread for {}, because a classic group sees them only when its leader \
         refreshes its metadata.",
        rounded(wait)
    );
    let weight = case.scene.ledger.breakdown().trigger(rollcast_ledger::Trigger::TopicGrowth);
    let finding = Finding::new("new-partitions-unnoticed", weight, message);
    (wait > sooner).then(|| finding.fix("kafka.consumer.metadata.max.age.ms", millis(sooner)))
}

pub(super) fn members_left_idle(case: &Case<'_>) -> Option<Finding> {
    let idle = case.members.iter().filter(|member| member.partitions == 0).count();
    let most = case.members.iter().map(|member| member.partitions).max()?;
    let by_range =
        case.profile(case.members[0].process).consumer.assignors.first() == Some(&Assignor::Range);
    let message = format!(
        "{idle} of the members have no partition while one has {most}: Range shares out each topic \
         on its own, starting from the same member. RoundRobin spreads them all."
    );
    let finding = Finding::new("range-leaves-members-idle", idle as f64, message)
        .fix("kafka.consumer.partition.assignment.strategy", "RoundRobinAssignor");
    (by_range && idle > 0 && most > 1 && case.ending.completed.is_some()).then_some(finding)
}
