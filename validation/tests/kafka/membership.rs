//! Static members, sessions, and stops that go wrong.

use rollcast_ledger::Cause;
use rollcast_ledger::Metric::*;
use rollcast_validation::Trial;

use crate::{Settings, assert_always, assert_fix_helps, group};

fn session(trial: &Trial, seconds: u32) -> Trial {
    trial.set(format!("kafka.consumer.session.timeout.ms={seconds}000"))
}

#[test]
fn a_static_member_back_within_its_session_costs_only_its_own_restart() {
    for trial in [group().fixed_ids(), group().fixed_ids().consumer_protocol()] {
        let runs = trial.runs();
        for metric in [Rebalances, Moves, BystanderSeconds] {
            assert_always(&runs, metric, 0.0, 0.0);
        }
        assert_always(&runs, MaxOutageSeconds, 23.0, 23.2);
        assert!(runs.cause(Cause::MemberRestart) > 6.0 * 22.9);
    }
}

#[test]
fn too_short_a_session_brings_rebalances_back_and_too_long_a_one_idles_a_crash() {
    let short = session(&group().fixed_ids(), 15);
    assert_always(&short.runs(), Rebalances, 6.0, 6.0);
    assert_fix_helps(&short, "restart-outlasts-session", Rebalances);

    let long =
        session(&group().fixed_ids(), 180).suffering("{at: 1s, lose_node: consumer-1, for: 10m}");
    assert_always(&long.runs(), MaxOutageSeconds, 177.0, 183.1);
    assert_fix_helps(&long, "long-session-after-crash", UnavailableSeconds);
}

#[test]
fn the_fix_for_a_slow_restart_also_raises_the_consumer_protocols_bound() {
    let slow = group().fixed_ids().consumer_protocol().set("kafka.timing.startup=70s");

    assert_fix_helps(&slow, "restart-outlasts-session", Rebalances);
}

#[test]
fn a_slow_stop_does_not_use_up_the_session() {
    let slow = group()
        .fixed_ids()
        .set("kafka.timing.shutdown=100s")
        .set("kubernetes.terminationGracePeriodSeconds=120");

    assert_always(&slow.runs(), Rebalances, 0.0, 0.0);
}

#[test]
fn instance_ids_that_change_stop_an_eager_group_entirely() {
    let renamed = group()
        .set("kubernetes.kind=Deployment")
        .set("kubernetes.maxSurge=0")
        .set("kubernetes.maxUnavailable=1");
    let (fixed, dynamic) = (renamed.fixed_ids().runs(), renamed.runs());

    assert!(fixed.mean(UnavailableSeconds) > 20.0 * dynamic.mean(UnavailableSeconds));
    assert!(fixed.mean(BystanderSeconds) > 3.0 * 4.0 * 18.0);
    assert_fix_helps(
        &group().set("kafka.consumer.group.instance.id=${random.uuid}"),
        "static-ids-change",
        UnavailableSeconds,
    );
}

#[test]
fn a_static_member_that_is_scaled_away_should_leave() {
    let shrunk = group().fixed_ids().set("rollout.to={kafka.replicas: 2}");

    assert_fix_helps(&shrunk, "closed-without-leaving", UnavailableSeconds);
}

#[test]
fn a_duplicate_instance_id_fences_the_old_process_or_refuses_the_new() {
    let steps = "[{at: 1s, start: twin, with: {kafka.consumer.group.instance.id: consumer-1}}]";
    let twins = group().fixed_ids().set(format!("rollout={{strategy: scripted, steps: {steps}}}"));
    let (classic, consumer) = (twins.runs(), twins.consumer_protocol().runs());

    assert!(classic.finding("instance-id-fenced").message.starts_with("consumer-1"));
    assert_always(&classic, Moves, 2.0, 2.0);
    assert_always(&classic, OverlapSeconds, 0.0, 6.1);
    assert!(classic.mean(OverlapSeconds) > 1.0 && classic.mean(Duplicates) > 100.0);
    assert!(consumer.finding("instance-id-unreleased").message.starts_with("twin"));
    assert_always(&consumer, Moves, 0.0, 0.0);
}

#[test]
fn pods_that_share_one_id_crash_in_turn_unless_the_fenced_linger() {
    let shared = group()
        .set("kafka.consumer.group.instance.id=orders")
        .suffering("")
        .set("settle_limit=20m");

    assert_fix_helps(&shared, "instance-id-fenced", ContainerRestarts);
    assert_always(&shared.set("kafka.app.on_fatal=linger").runs(), ContainerRestarts, 0.0, 0.0);
}

#[test]
fn a_killed_static_member_cannot_return_early_under_the_consumer_protocol() {
    let crashed = group().fixed_ids().suffering("{at: 1s, crash: consumer-1}");

    assert_always(&crashed.runs(), MaxOutageSeconds, 20.0, 20.1);
    assert_always(&crashed.consumer_protocol().runs(), MaxOutageSeconds, 40.0, 51.0);
    assert_fix_helps(&crashed.consumer_protocol(), "instance-id-unreleased", ContainerRestarts);
}

#[test]
fn a_topic_added_under_static_members_stays_unread() {
    let added = group()
        .set("kafka.topics=[{name: a, partitions: 6}, {name: b, partitions: 3, msg_rate: 9, subscribed: false}]")
        .set("rollout.to={'kafka.topics[b].subscribed': true}");

    assert_always(&added.runs(), Settled, 1.0, 1.0);
    assert_fix_helps(&added.fixed_ids(), "topic-never-assigned", UnavailableSeconds);
}

#[test]
fn a_dropped_topic_stops_counting_with_its_last_subscriber() {
    let dropped = group()
        .set("kafka.topics=[{name: a, partitions: 6}, {name: b, partitions: 3, msg_rate: 9}]")
        .set("rollout.to={'kafka.topics[b].subscribed': false}");

    for trial in [dropped.fixed_ids(), dropped.cooperative(), dropped.consumer_protocol()] {
        assert_always(&trial.runs(), Settled, 1.0, 1.0);
    }
}

#[test]
fn a_stop_that_outlasts_the_grace_period_neither_commits_nor_leaves() {
    let short = Trial::shipped("kafka-short-grace");
    let (cut, whole) = (short.runs(), short.variant("longer-grace").runs());

    assert_always(&cut, ForcedKills, 4.0, 4.0);
    assert!(cut.cause(Cause::SessionExpiry) > 4.0 * 3.0 * 40.0 && cut.mean(Duplicates) > 0.0);
    for metric in [ForcedKills, Duplicates] {
        assert_always(&whole, metric, 0.0, 0.0);
    }
    assert_fix_helps(&short, "grace-period-too-short", UnavailableSeconds);
}

#[test]
fn the_batch_must_also_end_within_springs_shutdown_phase() {
    let hasty = Trial::shipped("kafka-short-grace")
        .variant("longer-grace")
        .set("kafka.app.shutdown_phase_timeout=500ms");

    assert_always(&hasty.runs(), ForcedKills, 0.0, 0.0);
    assert_fix_helps(&hasty, "shutdown-phase-too-short", UnavailableSeconds);
}

#[test]
fn a_swallowed_sigterm_and_a_bare_exit_both_look_like_crashes() {
    let ignored = group().set("kafka.app.on_sigterm=ignored");

    assert_always(&ignored.runs(), ForcedKills, 3.0, 3.0);
    assert_fix_helps(&ignored, "sigterm-ignored", UnavailableSeconds);
    assert_fix_helps(
        &group().set("kafka.app.on_sigterm=exit"),
        "exit-without-close",
        UnavailableSeconds,
    );
}

#[test]
fn a_pause_costs_a_rebalance_only_if_it_outlasts_the_session() {
    let paused =
        |length| group().suffering(&format!("{{at: 1s, pause: consumer-0, for: {length}}}")).runs();

    assert_always(&paused("30s"), Rebalances, 0.0, 0.0);
    assert_always(&paused("30s"), MaxDelaySeconds, 30.0, 30.1);
    assert_always(&paused("60s"), Rebalances, 2.0, 2.0);
}

#[test]
fn a_full_group_refuses_the_surge_pod() {
    let full = group()
        .set("kubernetes.kind=Deployment")
        .set("kafka.broker.group.max.size=3")
        .set("horizon=1h");

    assert_fix_helps(&full, "group-full", RolloutSeconds);
}

#[test]
fn healthy_rollouts_have_no_findings() {
    for variant in ["base", "cooperative", "static", "kip-848"] {
        assert_eq!(
            Trial::shipped("kafka-protocols").variant(variant).run(50).finding_ids(),
            [].into(),
            "{variant}"
        );
    }
}

#[test]
fn a_member_that_wakes_from_a_long_pause_joins_once_whatever_its_old_requests_are_told() {
    let classic = "
kafka:
  replicas: 4
  topics: [{name: a, partitions: 6, msg_rate: 300}, {name: b, partitions: 2, msg_rate: 3}]
  consumer: {partition.assignment.strategy: CooperativeStickyAssignor}
  app: {on_sigterm: ignored}
  timing: {record: 1ms, batch: 5ms}
rollout: {strategy: node-drain}
faults:
  - {at: 115563ms, slow_start: 40s, for: 2m}
  - {at: 86382ms, pause: random, for: 70s}
  - {at: 3204ms, stop: random}";
    let kip_848 = "
kafka:
  replicas: 5
  topics:
    - {name: a, partitions: 6, msg_rate: 60, replication_factor: 3, config: {min.insync.replicas: 2}}
    - {name: b, partitions: 2, msg_rate: 3, replication_factor: 3, config: {min.insync.replicas: 2}}
  consumer: {group.protocol: consumer}
  app: {commit: before-processing}
  timing: {record: 1ms, batch: 200ms}
kubernetes: {readinessProbe: {periodSeconds: 2}}
nodes: {count: 3}
tiers: {brokers: {replicas: 3, ready_when: in-sync}, controllers: {replicas: 3}}
rollout: {strategy: node-drain, tiers: [brokers, consumers], strategies: {brokers: rolling-update}}
faults: [{at: 106746ms, lose_node: random, for: 100s}, {at: 54894ms, pause: random, for: 70s}]";
    for scenario in [classic, kip_848] {
        // The coordinator asserts that nobody takes two seats.
        assert_always(&Trial::new(scenario).run(100), Completed, 1.0, 1.0);
    }
}
