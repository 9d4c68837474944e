//! Scenarios at the edge of what is valid, and just past it.

use rollcast_ledger::Metric::*;
use rollcast_validation::Trial;

fn each_manager(check: impl Fn(Trial)) {
    let trial = Trial::new(
        "pulsar: {release: '4.0', brokers: 3, namespaces: [{name: a/b, bundles: 12, msg_rate: 12000}]}",
    );
    for manager in ["modular", "extensible"] {
        check(trial.set(format!("pulsar.load_manager={manager}")));
    }
}

#[test]
fn a_single_broker_is_down_for_its_whole_restart_and_nothing_moves() {
    each_manager(|trial| {
        let runs = trial.set("pulsar.brokers=1").run(10);
        assert_eq!(
            [Completed, Settled, Moves, PeakUnavailableFraction].map(|metric| runs.mean(metric)),
            [1.0, 1.0, 0.0, 1.0]
        );
        assert!(runs.range(MaxOutageSeconds).0 > 30.0);
    });
}

#[test]
fn bundles_without_traffic_are_still_unavailable_but_delay_nothing() {
    each_manager(|trial| {
        let runs = trial.set("traffic.scale=0").run(10);
        assert!(runs.mean(DowntimeSeconds) > 0.0);
        assert_eq!(
            [Completed, DelayedMessages, MaxDelaySeconds].map(|metric| runs.mean(metric)),
            [1.0, 0.0, 0.0]
        );
    });
}

#[test]
fn traffic_above_capacity_never_settles_and_stops_a_gated_rollout() {
    each_manager(|trial| {
        let overloaded = trial.set("pulsar.capacity.msg_rate=6000").set("horizon=3h");
        let runs = overloaded.run(3);
        assert!(runs.mean(Settled) == 0.0 && runs.mean(PeakBrokerLoad) > 1.33);
        // Sends fail after 30 s, so none waits longer.
        assert!(runs.mean(FailedSends) > 1e6 && runs.mean(MaxDelaySeconds) <= 30.001);
        let gated = overloaded.set("rollout.strategy=on-delete").run(1);
        assert!(gated.0[0].waiting_for.as_ref().unwrap().ends_with("to catch up with its traffic"));
    });
}

#[test]
fn with_no_grace_period_a_stop_has_two_seconds() {
    each_manager(|trial| {
        let runs = trial
            .set("kubernetes.terminationGracePeriodSeconds=0")
            .set("pulsar.timing.shutdown=5s")
            .run(10);
        assert_eq!(
            [Completed, Settled, ForcedKills].map(|metric| runs.mean(metric)),
            [1.0, 1.0, 3.0]
        );
    });
}

#[test]
fn with_every_timing_zero_only_waits_that_are_settings_remain() {
    let timings = "pulsar.timing={startup: 0, warm_up: 0, bundle_unload: 0, lookup: 0, hop: 0, topic_load: 0, shutdown: 0, election: 0, channel: 0, settings_propagation: 0}";
    each_manager(|trial| {
        for strategy in ["rolling-update", "on-delete", "replace-pool"] {
            let runs = trial
                .set(timings)
                .set("kubernetes.timing.schedule=0")
                .set(format!("rollout.strategy={strategy}"))
                .run(10);
            assert_eq!([Completed, Settled].map(|metric| runs.mean(metric)), [1.0, 1.0]);
            // The extensible stop may sleep for 2.5 s, and a client backs off for 0.1 s.
            assert!(
                runs.range(MaxOutageSeconds).1 < 3.0,
                "{strategy}: {:?}",
                runs.range(MaxOutageSeconds)
            );
        }
    });
}

#[test]
fn a_cluster_killed_all_at_once_comes_back() {
    each_manager(|trial| {
        let runs = trial.set("rollout.strategy=none").set("faults=[{at: 1s, kill: all}]").run(10);
        assert_eq!([Settled, PeakUnavailableFraction].map(|metric| runs.mean(metric)), [1.0, 1.0]);
        assert!(runs.range(MaxOutageSeconds).0 > 30.0 && runs.range(MaxOutageSeconds).1 < 300.0);
    });
}

#[test]
fn impossible_settings_are_refused_with_their_reason() {
    let trial = Trial::new("pulsar: {release: '4.0', namespaces: [{name: a/b, bundles: 4}]}");
    for (setting, reason) in [
        ("pulsar.brokers=0", "from 1 to 10000"),
        ("pulsar.namespaces[a/b].bundles=1e9", "from 1 to 2000000"),
        ("pulsar.namespaces[a/b].msg_rate=-1", "cannot be -1"),
        ("pulsar.leader=broker-3", "broker-0 to broker-2"),
        ("pulsar.release=latest", "not a Pulsar version"),
        ("pulsar.conf.loadBalancerSheddingIntervalMinutes=0", "cannot be 0"),
        (
            "pulsar.conf.loadBalancerLoadSheddingStrategy=TresholdShedder",
            "did you mean `ThresholdShedder`",
        ),
        ("pulsar.conf.loadBalancerLoadPlacementStrategy=AvgShedder", "does not start"),
        ("pulsar.client.follow_redirects=false", "did you mean `follows_redirects`"),
        ("rollout.to={pulsar.metadata_store: oxia}", "belongs to the cluster"),
        (
            "faults=[{at: 1s, unload: a/b/0x00000000_0x30000000}]",
            "the nearest is 0x00000000_0x40000000",
        ),
        ("faults=[{at: 1s, stall: broker-0, for: 1s}]", "only Kafka has `stall`"),
    ] {
        let refusal = trial
            .set(setting)
            .resolve()
            .err()
            .unwrap_or_else(|| panic!("{setting} passed"))
            .to_string();
        assert!(refusal.contains(reason), "{setting}: {refusal}");
    }
}
