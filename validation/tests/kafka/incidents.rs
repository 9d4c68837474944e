//! Publicly reported incidents, each a shipped scenario.

use rollcast_ledger::Cause;
use rollcast_ledger::Metric::*;
use rollcast_validation::Trial;

use crate::{Settings, assert_always, assert_fix_helps};

#[test]
fn static_ids_on_a_deployment_idle_each_pods_partitions_for_a_whole_session() {
    let incident = Trial::shipped("kafka-static-on-deployment");
    for trial in [incident.clone(), incident.set("kafka.timing.startup=0s")] {
        let runs = trial.runs();
        assert_always(&runs, MaxOutageSeconds, 177.0, 184.0);
        assert!(runs.cause(Cause::SessionExpiry) > 0.95 * runs.mean(UnavailableSeconds));
    }
    assert_fix_helps(&incident, "static-ids-change", UnavailableSeconds);

    let cost = |variant| incident.variant(variant).runs().mean(UnavailableSeconds);
    assert!((cost("leave-on-close") / cost("dynamic") - 1.0).abs() < 0.1);
    let stable = incident.variant("stateful-set");
    assert_always(&stable.runs(), Rebalances, 0.0, 0.0);
    assert!(stable.set("kafka.app.leave_on_close=always").runs().mean(Rebalances) >= 8.0);
}

#[test]
fn a_kill_next_to_a_rebalance_stops_every_partition_but_alone_only_the_victims() {
    let incident = Trial::shipped("kafka-killed-in-rebalance");
    let runs = incident.runs();
    assert!(runs.mean(BystanderSeconds) > 9.0 * 30.0);
    assert!(runs.finding_ids().contains("grace-period-too-short"));
    assert_fix_helps(&incident, "absent-member-holds-group", BystanderSeconds);
    assert_always(&incident.variant("closes-in-time").runs(), MaxOutageSeconds, 0.0, 4.1);

    let alone = incident.suffering("{at: 1s, lose_node: random, for: 4m}").runs();
    assert_always(&alone, UnavailableSeconds, 3.0 * 42.0, 3.0 * 49.0 + 9.0 * 3.0);
}

#[test]
fn a_member_that_dies_after_joining_cannot_expire_until_the_barrier_opens() {
    let steps = "[{at: 0s, stall: consumer-0, for: 100s}, {at: 1s, start: consumer-3}, {at: 40s, kill: consumer-1}]";
    let trial = crate::group().set(format!("rollout={{strategy: scripted, steps: {steps}}}"));
    let notes = crate::timeline(&trial).notes;

    // Its 45 s session starts again when the barrier opens at 100 s.
    let expiry = notes.iter().find(|note| note.text.contains("is removed")).unwrap();
    assert_eq!(expiry.at.as_secs_f64().round(), 145.0);
}

#[test]
fn the_eager_pause_follows_the_longest_batch_and_a_static_restart_stalls_nobody() {
    let incident = Trial::shipped("kafka-long-batches");
    let longest = |trial: &Trial| trial.runs().mean(MaxOutageSeconds);

    assert!(longest(&incident) > 240.0);
    assert!(
        (longest(&incident.set("kafka.consumer.session.timeout.ms=10000")) / longest(&incident)
            - 1.0)
            .abs()
            < 0.15
    );
    assert_always(&incident.variant("static").runs(), BystanderSeconds, 0.0, 0.0);
    assert_fix_helps(&incident, "slow-member-holds-group", UnavailableSeconds);
}

#[test]
fn a_group_that_is_never_stable_is_better_recreated() {
    let incident = Trial::shipped("kafka-never-stable");
    let runs = incident.runs();

    assert_always(&runs, Rebalances, 3.0, 23.0);
    assert!(runs.mean(DowntimeSeconds) > 0.7 * runs.mean(RolloutSeconds));
    assert_eq!(
        incident.variant("no-initial-delay").runs().mean(DowntimeSeconds),
        runs.mean(DowntimeSeconds)
    );
    assert_fix_helps(&incident, "group-never-stable", DowntimeSeconds);
}

#[test]
fn readiness_that_needs_the_only_partition_deadlocks_the_rollout() {
    let incident = Trial::shipped("kafka-ready-deadlock");
    let runs = incident.runs();

    assert_always(&runs, Completed, 0.0, 0.0);
    assert!(
        runs.0.iter().all(|run| run.waiting_for.is_some()) && runs.mean(ContainerRestarts) > 5.0
    );
    assert_fix_helps(&incident, "ready-needs-partition", RolloutSeconds);
    for variant in ["recreate", "one-unavailable"] {
        assert_always(&incident.variant(variant).runs(), Completed, 1.0, 1.0);
    }
}

#[test]
fn assignors_with_nothing_in_common_keep_every_new_member_out() {
    let incident = Trial::shipped("kafka-assignor-switch");
    let runs = incident.runs();

    assert_always(&runs, Completed, 0.0, 0.0);
    assert_always(&runs, Rebalances, 1.0, 1.0);
    assert_always(&runs, MaxOutageSeconds, 0.0, 3.1);
    assert_fix_helps(&incident, "no-shared-assignor", RolloutSeconds);
    assert_always(&incident.variant("java-two-bounces").runs(), Completed, 1.0, 1.0);
}
