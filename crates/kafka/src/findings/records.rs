//! Findings about records: lag, loss, duplicates, and those that cannot be read.

use rollcast_ledger::{Cause, Metric, Trigger};
use rollcast_rollout::{Finding, MOST_PODS};

use super::{Case, Occupancy};
use crate::config::{Client, Commit};

pub(super) fn over_capacity(case: &Case<'_>) -> Option<Finding> {
    let load = |member: &Occupancy| member.rate / member.capacity;
    let busiest = case.members.iter().max_by(|a, b| load(a).total_cmp(&load(b)))?;
    if load(busiest) <= 1.0 + 1e-6 {
        return None;
    }
    // Leave a fifth spare, or the backlog of a rebalance would hardly drain.
    let fits = (0.8 * busiest.partitions as f64 / load(busiest)).max(1.0) as u32;
    let needed = (case.partitions() as u32)
        .div_ceil(fits)
        .div_ceil(case.running().concurrency)
        .min(MOST_PODS);
    let can_scale = busiest.partitions > 1 && needed > case.scene.plan.running().replicas;
    let message = format!(
        "{} receives {:.0} records a second but can process {:.0}, so its lag never drains. {}",
        case.name(busiest.process),
        busiest.rate,
        busiest.capacity,
        if can_scale {
            "Add pods."
        } else {
            "More pods would not help: it takes more partitions or faster processing."
        }
    );
    let finding =
        Finding::new("over-capacity", case.weigh_records(case.metric(Metric::PeakLag)), message);
    Some(if can_scale { finding.fix("kafka.replicas", needed) } else { finding })
}

pub(super) fn lost(case: &Case<'_>) -> Option<Finding> {
    let lost = Some(case.metric(Metric::LostMessages)).filter(|&lost| lost >= 0.5)?;
    // A lost record does not come back, so it outweighs a late one.
    let weight = 100.0 * case.weigh_records(lost);
    let grew = case.scene.ledger.breakdown().trigger(Trigger::TopicGrowth) > 0.0;
    if grew && case.running().consumer.resets_to_latest {
        let message = format!(
            "{lost:.0} records were never processed: they reached new partitions before any member \
             did, and `auto.offset.reset` is latest."
        );
        let finding = Finding::new("new-partitions-skip-records", weight, message);
        return Some(finding.fix("kafka.consumer.auto.offset.reset", "earliest"));
    }
    let why = match case.running().app.client {
        Client::Librdkafka if case.running().commit == Commit::Auto => {
            "librdkafka commits a record once it is handed over"
        }
        _ => "their offsets were committed first",
    };
    let message = format!(
        "{lost:.0} records were never processed: {why}, and the member died. Commit after the work."
    );
    Some(
        Finding::new("commit-before-processing", weight, message)
            .fix("kafka.app.commit", "after-batch"),
    )
}

/// A few duplicates are normal, so this asks for some seconds' worth of the group's traffic.
pub(super) fn duplicated(case: &Case<'_>) -> Option<Finding> {
    let duplicates = case.metric(Metric::Duplicates);
    let message = format!(
        "{duplicates:.0} records were processed twice. Auto-commit runs every {}, and not when a \
         member dies, loses its partitions or revokes them cooperatively. Commit after each batch \
         and in the revoke callback.",
        case.running().consumer.auto_commit_interval
    );
    let finding = Finding::new("auto-commit-duplicates", case.weigh_records(duplicates), message);
    let triggers = [Trigger::Crash, Trigger::ForcedKill]
        .map(|trigger| case.scene.ledger.breakdown().trigger(trigger));
    let seconds = if triggers == [0.0; 2] { 5.0 } else { 1.0 };
    let matters =
        case.running().commit == Commit::Auto && duplicates > seconds * case.rate().max(1.0);
    matters.then(|| finding.fix("kafka.app.commit", "after-batch"))
}

pub(super) fn unreadable(case: &Case<'_>) -> Option<Finding> {
    let (blocked, skipped) =
        (case.cause(Cause::PoisonRecord), case.metric(Metric::SkippedMessages));
    if blocked > 0.0 {
        let message = format!(
            "A record that cannot be deserialized blocked all of its member's partitions, for \
             {blocked:.0} partition-seconds, and nothing rebalanced. Make the revision read old \
             records, or skip them to a dead-letter topic."
        );
        return Some(
            Finding::new("unreadable-record-blocks", blocked, message)
                .fix("kafka.app.on_unreadable", "skip"),
        );
    }
    let message = format!(
        "{skipped:.0} records were skipped, because they could not be deserialized. Make the \
         revision read them, or roll it out after the last of them has been consumed."
    );
    (skipped >= 0.5)
        .then(|| Finding::new("unreadable-records-skipped", case.weigh_records(skipped), message))
}
