//! Faults, the metadata store, changing traffic, and who is hurt.

use rollcast_ledger::Metric::*;
use rollcast_ledger::timeline::PodState;
use rollcast_ledger::{Cause, Metric, Trigger};
use rollcast_validation::Trial;

use crate::{
    Settings, assert_always, assert_below, assert_within, both, extensible, modular, range,
};

fn expiries(trial: &Trial) -> usize {
    trial.stories().iter().map(|story| story.times("metadata session expired").len()).sum()
}

#[test]
fn sessions_survive_a_restart_of_zookeeper_that_keeps_its_quorum() {
    for cluster in both() {
        let restart = cluster.suffering("{at: 0s, restart_zookeeper: {}}");
        assert_eq!(restart.story().times("of ZooKeeper's 3 members stop"), [0.0, 60.0, 120.0]);
        assert_eq!(expiries(&restart), 0);
        assert_always(&restart, Outages, 0.0, 0.0);
    }
}

#[test]
fn a_service_that_routes_to_unready_zookeeper_members_expires_sessions() {
    for cluster in both() {
        assert!(
            expiries(&cluster.suffering("{at: 0s, restart_zookeeper: {routes_to_unready: true}}"))
                > 3
        );
    }
}

#[test]
fn without_a_quorum_loaded_topics_serve_on_and_handoffs_stall() {
    for cluster in both().map(|cluster| cluster.owning(&[(1, 2, 4), (2, 2, 4)]).eager_clients()) {
        let unload = format!("{{at: 0s, unload: shop/orders/{}, to: broker-3}}", range(0));
        for outage in ["metadata_outage: 20s", "restart_zookeeper: {batch: 2, down: 20s}"] {
            let outage = format!("{{at: 500ms, {outage}}}");
            assert_always(&cluster.suffering(&outage), Outages, 0.0, 0.0);

            let stalled = cluster.suffering(&format!("{unload}, {outage}"));
            assert_always(&stalled, MaxOutageSeconds, 20.5, 22.0);
            assert_within(stalled.runs().cause(Cause::MetadataOutage), 19.0, 21.0);
        }
    }
}

#[test]
fn a_loss_of_quorum_extends_a_dead_brokers_session() {
    for store in ["zookeeper", "oxia"] {
        let steps = "{at: 0s, kill: broker-1}, {at: 20s, metadata_outage: 15s}";
        let story = modular().set(format!("pulsar.metadata_store={store}")).scripted(steps).story();
        assert_within(story.when("broker-1 has its metadata session expired"), 65.0, 67.0);
    }
}

#[test]
fn a_long_metadata_outage_halts_brokers_only_under_zookeeper_with_the_shutdown_policy() {
    let outage = modular().suffering("{at: 0s, metadata_outage: 2m}");
    let halting = outage.conf("zookeeperSessionExpiredPolicy", "shutdown");

    assert_always(&outage, Outages, 0.0, 0.0);
    // They give up five sixths of a session after a probe has failed.
    let halts = halting.story().times("halts");
    assert_eq!(halts.len(), 4);
    halts.into_iter().for_each(|at| assert_within(at, 25.0, 31.0));
    assert_always(&halting.set("pulsar.metadata_store=oxia"), Outages, 0.0, 0.0);
}

#[test]
fn a_lost_session_closes_all_topics_if_the_channel_is_in_the_metadata_store() {
    let outage = extensible().suffering("{at: 0s, metadata_outage: 2m}");
    let in_store = outage.conf(
        "loadManagerServiceUnitStateTableViewClassName",
        "ServiceUnitStateMetadataStoreTableViewImpl",
    );

    assert_always(&outage, Outages, 0.0, 0.0);
    assert_always(&in_store, PeakUnavailableFraction, 1.0, 1.0);
    assert_always(&in_store, Settled, 1.0, 1.0);
}

#[test]
fn a_fault_fires_at_a_stage_of_a_pods_replacement() {
    for cluster in both() {
        let fault =
            "faults=[{at: {pod: broker-2, stage: draining, after: 2s}, pause: broker-0, for: 5s}]";
        let story = cluster.set(fault).story();
        let [(paused, "broker-0")] = story.entered(PodState::Paused)[..] else {
            panic!("no pause")
        };

        assert_within(paused - story.when("broker-2 gets SIGTERM"), 1.999, 2.001);
        assert_below(4.99, story.metric(MaxOutageSeconds));
    }
}

#[test]
fn a_fault_with_a_probability_strikes_that_share_of_runs_and_leaves_the_rest_as_they_were() {
    let fault = "faults=[{at: {stage: ready}, crash: follower, probability: 0.3}]";
    let (calm, risky) = (modular().run(100), modular().set(fault).run(100));
    let spared = calm.0.iter().zip(&risky.0).filter(|(calm, risky)| calm.scores == risky.scores);

    assert_within(spared.count() as f64, 60.0, 80.0);
}

#[test]
fn a_stuck_unload_holds_a_modular_drain_for_its_timeout() {
    let stuck = modular().scripted("{at: 0s, stick_unload: broker-1}, {at: 0s, stop: broker-1}");

    assert_always(&stuck, MaxDrainSeconds, 71.0, 71.0);
    assert_always(
        &stuck.conf("namespaceBundleUnloadingTimeoutMs", 5000),
        MaxDrainSeconds,
        16.0,
        16.0,
    );
    assert_eq!(stuck.story().out_for(60.0, 110.0), 1);
}

#[test]
fn the_monitor_overrides_a_stuck_transfer_after_30_to_90_seconds() {
    let steps = format!(
        "{{at: 0s, stick_unload: broker-1}}, {{at: 0s, unload: shop/orders/{}, to: broker-2}}",
        range(0)
    );
    let stuck = extensible().owning(&[(1, 2, 4)]).scripted(&steps);
    let stuck = stuck.conf("namespaceBundleUnloadingTimeoutMs", 600_000);

    assert_always(&stuck, MaxOutageSeconds, 30.0, 91.0);
    let watchful = stuck.conf("loadBalancerServiceUnitStateMonitorIntervalInSeconds", 5);
    assert_always(&watchful, MaxOutageSeconds, 30.0, 36.0);
}

#[test]
fn a_swallowed_sigterm_costs_one_forced_kill_and_a_crash() {
    for cluster in both() {
        let deaf = cluster.set("faults=[{at: 0s, swallow_sigterm: broker-2}]");
        assert_always(&deaf, ForcedKills, 1.0, 1.0);
        assert!(deaf.runs().0.iter().all(|run| run.scores.trigger(Trigger::ForcedKill) > 200.0));
        assert!(deaf.runs().finding_ids().contains("sigterm-swallowed"));
    }
}

#[test]
fn a_slow_revision_lengthens_the_rollout_by_its_delay_for_each_pod() {
    for cluster in both() {
        let slow = cluster.set("faults=[{at: 0s, slow_start: 100s}]");
        assert_within(slow.mean(RolloutSeconds) - cluster.mean(RolloutSeconds), 385.0, 415.0);
    }
}

#[test]
fn a_crash_looping_revision_stops_every_strategy_at_its_first_pod() {
    for cluster in both().map(|cluster| cluster.set("horizon=1h").set("traffic.scale=0.6")) {
        for (strategy, moves) in
            [("rolling-update", 10.0), ("on-delete", 10.0), ("replace-pool", 0.0)]
        {
            let looping = |lasting| {
                cluster
                    .strategy(strategy)
                    .set(format!("faults=[{{at: 0s, crash_loop: 5s{lasting}}}]"))
            };
            let runs = looping("").run(2);
            assert_eq!((runs.mean(Completed), runs.mean(Moves)), (0.0, moves), "{strategy}");
            assert!(runs.0.iter().all(|run| run.waiting_for.is_some()));
            // The back-off doubles from 10 s to 5 min.
            assert_within(runs.mean(ContainerRestarts), 14.0, 18.0);
            assert_eq!(looping(", for: 5m").run(2).mean(Completed), 1.0);
        }
    }
}

#[test]
fn a_surge_above_capacity_queues_messages_until_it_is_worked_off() {
    for cluster in both() {
        let surge = |factor| cluster.suffering(&format!("{{at: 0s, surge: {factor}, for: 100s}}"));

        assert_always(&surge(2), OverloadSeconds, 0.0, 0.0);
        // Four brokers at 120% for 100 s each fall 20 s behind.
        assert_always(&surge(3), OverloadSeconds, 399.9, 400.1);
        assert_always(&surge(3), MaxDelaySeconds, 19.9, 20.1);
    }
}

#[test]
fn the_hour_of_a_rollout_decides_whether_the_survivors_overload() {
    for cluster in both() {
        let at =
            |hour| cluster.set(format!("traffic={{daily: [0.5, 0.5, 2, 2], start_hour: {hour}}}"));

        assert_always(&at(3), OverloadSeconds, 0.0, 0.0);
        assert_eq!(
            at(3).mean(DelayedMessages),
            cluster.set("traffic.scale=0.5").mean(DelayedMessages)
        );
        assert_below(100.0, at(15).mean(OverloadSeconds));
    }
}

#[test]
fn each_namespace_has_its_own_scores_and_they_add_up() {
    let namespaces = "pulsar.namespaces=[\
        {name: shop/orders, bundles: [{range: '0x00000000_0xffffffff', owner: broker-1, msg_rate: 3000}]}, \
        {name: shop/audit, bundles: [{range: '0x00000000_0xffffffff', owner: broker-2, msg_rate: 1000}]}]";
    for cluster in both() {
        let story = cluster
            .set(namespaces)
            .scripted("{at: 0s, kill: broker-1}, {at: 2m, stop: broker-2}")
            .story();
        let of =
            |group: usize, metric: Metric| story.scores.groups[group].metrics.get(metric).unwrap();

        assert_within(of(0, MaxOutageSeconds), 46.0, 52.0);
        assert_within(of(1, MaxOutageSeconds), 1.0, 4.0);
        for metric in [UnavailableSeconds, Moves, Outages] {
            assert_within(of(0, metric) + of(1, metric) - story.metric(metric), -1e-6, 1e-6);
        }
        let weighted = 0.75 * of(0, DowntimeSeconds) + 0.25 * of(1, DowntimeSeconds);
        assert_within(weighted - story.metric(DowntimeSeconds), -1e-6, 1e-6);
    }
}
