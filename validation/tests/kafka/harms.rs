//! What counts as a harm, its causes, and that the shortcuts of the simulation change neither.

use rollcast_ledger::Metric::*;
use rollcast_ledger::{Cause, Harm};
use rollcast_validation::{Runs, Trial};

use crate::{Settings, assert_always, assert_fix_helps, group};

/// Asserts that there was such harm, and that `cause` explains all of it.
#[track_caller]
fn assert_all_from(runs: &Runs, harm: Harm, cause: Cause) {
    let part: f64 = runs.0.iter().map(|run| run.scores.harms.of(harm, cause)).sum();
    let total: f64 = runs.values(harm.metric()).sum();
    assert!(total > 0.0 && part > 0.999 * total, "{cause:?} explains {part} of {total}");
}

#[test]
fn a_stalled_or_frozen_member_is_downtime_though_it_keeps_its_partitions() {
    for fault in ["stall", "pause"] {
        let runs = group().suffering(&format!("{{at: 1s, {fault}: consumer-0, for: 30s}}")).runs();

        // A third of the traffic waits for 30 s, and catching up earns no credit.
        assert_always(&runs, DowntimeSeconds, 9.99, 10.01);
        assert_always(&runs, UnavailableSeconds, 0.0, 0.0);
        assert_all_from(&runs, Harm::Downtime, Cause::Stall);
    }
}

#[test]
fn traffic_above_capacity_is_downtime() {
    let surge = group().set("kafka.timing.batch=0s").suffering("{at: 0s, surge: 10, for: 60s}");
    let runs = surge.runs();

    // Each member processes 1,000 of 2,000 records a second.
    assert_always(&runs, DowntimeSeconds, 29.9, 30.1);
    assert_always(&runs, Utilisation, 0.199, 0.201);
    assert_always(&runs, PeakUtilisation, 1.99, 2.01);
    assert_all_from(&runs, Harm::Downtime, Cause::Overload);
}

#[test]
fn waiting_for_a_rare_record_to_arrive_is_no_delay() {
    let idle = group()
        .set("kafka.topics=[{name: a, partitions: 12, msg_rate: 0.5, skew: 1}]")
        .set("kafka.timing.batch=200ms");

    for faults in ["", "{at: 76m, surge: 1}"] {
        assert_always(&idle.suffering(faults).run(5), MaxDelaySeconds, 0.0, 0.7);
    }
    let stalled = idle.suffering("{at: 1s, pause: consumer-0, for: 40s}");
    assert!(stalled.run(5).mean(MaxDelaySeconds) > 30.0);
}

#[test]
fn duplicates_and_loss_name_their_causes() {
    let crashed = group().suffering("{at: 10s, crash: consumer-0}");
    let paused = group().suffering("{at: 10s, pause: consumer-0, for: 60s}");
    let slow = group().cooperative().set("pods={consumer-0: {kafka.timing.batch: 1s}}");
    let early = crashed.set("kafka.timing.batch=900ms").set("kafka.app.commit=before-processing");
    let grown = group().set("rollout.to={'kafka.topics[orders].partitions': 9}");

    assert_all_from(&crashed.runs(), Harm::Duplicates, Cause::MemberDeath);
    assert_all_from(&paused.runs(), Harm::Duplicates, Cause::Eviction);
    assert_all_from(&slow.runs(), Harm::Duplicates, Cause::Rebalance);
    assert_all_from(&early.runs(), Harm::Loss, Cause::EarlyCommit);
    assert_all_from(&grown.runs(), Harm::Loss, Cause::OffsetReset);
}

#[test]
fn a_kill_in_a_backlog_cuts_one_batch_whether_or_not_batches_are_taken_as_one() {
    let backlog = Trial::new("kafka: {replicas: 1, topics: [{name: t, msg_rate: 100}]}")
        .suffering("{at: 0s, surge: 20, for: 30s}, {at: 41s, kill: consumer-0}");
    // A full batch takes under a second in the first case, and over one in the second.
    for record in ["1.9ms", "2.1ms"] {
        let commit = |mode| {
            let trial = backlog.set(format!("kafka.timing.record={record}"));
            trial.set(format!("kafka.app.commit={mode}")).run(1)
        };
        let repeated = commit("after-batch").mean(Duplicates);
        let lost = commit("before-processing").mean(LostMessages);

        assert!(repeated > 0.0 && lost > 0.0, "{repeated} and {lost} at {record}");
        assert!((repeated + lost - 500.0).abs() < 5.0, "{repeated} and {lost} at {record}");
    }
}

#[test]
fn no_batch_exceeds_max_poll_records_where_a_backlog_spans_a_change_of_traffic() {
    // A full batch takes 50 s of the 60 s allowed. The surge's records lie twenty times as dense.
    let backlog = Trial::new("kafka: {replicas: 1, topics: [{name: t, msg_rate: 2}]}")
        .set("kafka.timing.record=100ms")
        .set("kafka.consumer.max.poll.interval.ms=60000")
        .suffering("{at: 0s, surge: 20, for: 100s}");
    for library in ["java", "librdkafka"] {
        assert_always(
            &backlog.set(format!("kafka.app.client={library}")).run(3),
            Rebalances,
            0.0,
            0.0,
        );
    }
}

#[test]
fn a_group_with_capacity_to_spare_settles_however_its_batches_fall() {
    let uneven = group()
        .set("kafka.topics[orders].msg_rate=1500")
        .set("kafka.app.commit=after-batch")
        .set("kafka.timing.batch={min: 50ms, max: 400ms}")
        .suffering("{at: 30s, kill: consumer-1}, {at: 100s, kill: consumer-2}");
    assert_always(&uneven.runs(), Settled, 1.0, 1.0);

    for rate in [1000, 2500, 3000, 4000, 4500] {
        let steady = Trial::new(format!(
            "kafka: {{replicas: 1, topics: [{{name: t, msg_rate: {rate}}}], timing: {{batch: 100ms, record: 0s}}}}"
        ));
        assert_always(&steady.run(3), Settled, 1.0, 1.0);
    }
}

#[test]
fn a_graceful_rollout_that_commits_after_each_batch_loses_and_repeats_nothing() {
    let careful = Trial::new(
        "kafka:
  replicas: 9
  topics: [{name: orders, partitions: 24, msg_rate: 50}]
  app: {commit: after-batch}
  timing: {batch: {median: 80ms, p99: 240ms}}",
    );
    for trial in [careful.consumer_protocol(), careful.cooperative(), careful] {
        assert_always(&trial.runs(), LostMessages, 0.0, 0.0);
    }
}

#[test]
fn a_later_step_that_does_nothing_does_not_change_what_is_skipped() {
    let skipping = group()
        .set("rollout.to={kafka.app.unreadable: {until: 1h}}")
        .set("kafka.app.on_unreadable=skip");
    let skipped = |trial: &Trial| trial.run(2).mean(SkippedMessages);

    assert!(skipped(&skipping) > 600.0 * 3400.0);
    assert!(
        (skipped(&skipping) - skipped(&skipping.set("faults=[{at: 2h, surge: 1}]"))).abs() < 1.0
    );
}

#[test]
fn which_partition_is_hot_is_drawn_in_each_run_whatever_the_topic_is_called() {
    let downtime = |name| -> Vec<f64> {
        let topics =
            format!("kafka.topics=[{{name: {name}, partitions: 6, msg_rate: 600, skew: 1}}]");
        let killed = group().fixed_ids().set(topics).suffering("{at: 0s, kill: consumer-0}");
        killed.runs().values(DowntimeSeconds).collect()
    };
    let orders = downtime("orders");

    assert_eq!(orders, downtime("payments"));
    assert!(orders.iter().any(|&run| run < 5.0) && orders.iter().any(|&run| run > 10.0));
}

#[test]
fn writing_down_every_assumed_value_changes_nothing() {
    let librdkafka = group().set("kafka.app.client=librdkafka").assignor("cooperative-sticky");
    for trial in [group(), group().consumer_protocol(), librdkafka] {
        let assumed = trial.resolve().unwrap().notes().assumed.clone();
        let written = assumed.iter().fold(trial.clone(), |trial, guess| {
            trial.set(format!("{}={}", guess.path, guess.value))
        });

        assert!(assumed.iter().any(|guess| guess.path == "kafka.timing.heartbeat_lateness"));
        assert_eq!(written.resolve().unwrap().notes().assumed, []);
        assert_eq!(trial.run(1).0[0].scores, written.run(1).0[0].scores);
    }
}

#[test]
fn a_group_with_no_committed_offsets_starts_where_its_reset_says() {
    let renamed = Trial::new(
        "kafka:
  replicas: 1
  topics: [{name: t, partitions: 3, msg_rate: 100}]
  consumer: {group.id: audit}
  timing: {startup: 30s}
kubernetes: {timing: {schedule: 5s}}
rollout: {to: {kafka.consumer.group.id: audit-2}}",
    );
    let random = renamed.set("rollout.to=null").set("kafka.consumer.group.id=audit-${random.uuid}");
    let reset = |to| renamed.set(format!("kafka.consumer.auto.offset.reset={to}"));

    // 100 records a second, through the start and the new group's initial delay.
    for trial in [&renamed, &random] {
        assert_always(&trial.run(5), LostMessages, 3800.0, 3850.0);
    }
    assert_fix_helps(&random, "new-group-skips-records", LostMessages);
    assert_always(&renamed.set("rollout.to=null").run(5), LostMessages, 0.0, 0.0);
    let again = reset("earliest").set("kafka.retention=10m").run(5);
    assert_always(&again, Duplicates, 56_100.0, 56_200.0);
    assert_all_from(&again, Harm::Duplicates, Cause::OffsetReset);
    assert_always(&reset("by_duration:PT1M").run(5), Duplicates, 2150.0, 2200.0);
    assert!(reset("none").set("horizon=10m").run(1).finding_ids().contains("no-committed-offset"));
}

#[test]
fn a_liveness_probe_that_fails_in_a_rebalance_starts_the_next_one() {
    let probed = group()
        .set("kafka.timing.assign=15s")
        .set("kubernetes.livenessProbe={initialDelaySeconds: 90, periodSeconds: 5}")
        .set("settle_limit=20m")
        .suffering("{at: 1s, stop: consumer-0}");
    let strict = probed.set("kafka.app.unhealthy_when=rebalancing").run(5);

    assert_always(&probed.run(5), ContainerRestarts, 0.0, 0.0);
    assert!(strict.range(ContainerRestarts).0 >= 2.0);
    assert!(strict.mean(Rebalances) > probed.run(5).mean(Rebalances));
    assert_fix_helps(
        &probed.set("kafka.app.unhealthy_when=rebalancing"),
        "probe-fails-in-rebalance",
        DowntimeSeconds,
    );
}
