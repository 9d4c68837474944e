//! What clients feel is counted, under its true cause, from a cluster that starts at rest.

use std::collections::BTreeSet;

use rollcast_ledger::Metric::*;
use rollcast_ledger::{Cause, Harm, Trigger};
use rollcast_rollout::Run;
use rollcast_validation::{Runs, Trial};

use crate::{
    SESSION, Settings, assert_always, assert_below, assert_within, both, modular, moves_for,
};

/// One broker that can take 5,000 sends a second, and is offered 10,000 for ten minutes.
const OVERLOAD: &str = "
pulsar:
  release: '4.0'
  brokers: 1
  capacity: {msg_rate: 10000}
  namespaces: [{name: bank/payments, bundles: 1, topics: 1, msg_rate: 2500}]
rollout: {strategy: none}
faults: [{at: 0s, surge: 4, for: 10m}]
";

/// Three brokers with the clients' own defaults.
const SMALL: &str =
    "pulsar: {release: '4.0', namespaces: [{name: a/b, bundles: 12, topics: 120, msg_rate: 1200}]}";

fn harm(runs: &Runs, harm: Harm, cause: Cause) -> f64 {
    runs.0.iter().map(|run| run.scores.harms.of(harm, cause)).sum::<f64>() / runs.0.len() as f64
}

fn share(runs: &Runs, cause: Cause) -> f64 {
    runs.cause(cause) / runs.mean(UnavailableSeconds)
}

#[test]
fn a_broker_at_twice_its_capacity_is_down_half_the_time_and_fails_sends() {
    let runs = Trial::new(OVERLOAD).run(1);

    assert_within(runs.mean(DowntimeSeconds), 299.9, 300.1);
    assert_eq!(runs.mean(UnavailableSeconds), 0.0);
    // Of 3 million sends too many, only the last full queue of 64 MiB is served afterwards.
    assert_within(runs.mean(FailedSends), 3e6 - 65_537.0, 3e6 - 65_535.0);
    assert_within(runs.mean(MaxDelaySeconds), 13.0, 13.2);
    for harmed in [Harm::Downtime, Harm::FailedSends] {
        assert_within(
            harm(&runs, harmed, Cause::Overload) / runs.mean(harmed.metric()),
            0.999,
            1.001,
        );
    }
}

#[test]
fn the_clients_limits_decide_whether_overload_is_delay_or_failure() {
    let roomy = Trial::new(OVERLOAD).set("pulsar.client.memoryLimitBytes=0");
    assert_always(&roomy, MaxDelaySeconds, 29.9, 30.1);
    assert_always(&roomy, FailedSends, 2.7e6, 3.01e6);

    let patient = roomy.set("pulsar.client.sendTimeoutMs=0");
    assert_always(&patient, FailedSends, 0.0, 0.0);
    assert_always(&patient, MaxDelaySeconds, 599.0, 601.0);
    assert_always(&patient, DowntimeSeconds, 299.9, 300.1);
}

#[test]
fn survivors_that_a_slow_start_overloads_count_as_downtime() {
    for cluster in both() {
        let full = cluster.set("pulsar.client=null").set("traffic.scale=2.25");
        let runs = full.set("pulsar.timing.startup=200s").runs();

        assert_below(50.0, harm(&runs, Harm::Downtime, Cause::Overload));
        assert_below(1e6, harm(&runs, Harm::FailedSends, Cause::Overload));
    }
}

#[test]
fn no_delay_outlasts_the_run_and_the_work_on_its_backlog() {
    let crushed =
        Trial::new("pulsar: {release: '2.10', namespaces: [{name: a/b, msg_rate: 100000}]}")
            .strategy("canary")
            .set("horizon=2h");
    assert_always(&crushed, MaxDelaySeconds, 1.0, 30.1);
    let patient = crushed.set("pulsar.client={sendTimeoutMs: 0, memoryLimitBytes: 0}");
    assert_always(&patient, MaxDelaySeconds, 30.0, 7200.0);
}

#[test]
fn a_pause_that_outlasts_the_session_moves_the_bundles_that_a_new_client_looks_up() {
    let pause = Trial::new(SMALL).suffering("{at: 1m, pause: leader, for: 20s}");
    let (short, long) = (pause.conf(SESSION, 5000), pause.conf(SESSION, 30_000));

    assert_always(&long, Moves, 0.0, 0.0);
    assert_below(0.5, moves_for(&short.runs(), Trigger::SessionLoss));
    assert_below(long.mean(DowntimeSeconds), short.mean(DowntimeSeconds));
    assert_always(&short.set("pulsar.client.new_clients_per_hour=0"), Moves, 0.0, 0.0);
    assert_always(&short.set("pulsar.client.new_clients_per_hour=3600"), Moves, 4.0, 4.0);
    // At either timeout, clients wait on a broker that does not answer.
    for runs in [short.runs(), long.runs()] {
        assert_within(share(&runs, Cause::KeepAlive), 0.95, 1.001);
    }
}

#[test]
fn clients_of_a_lost_node_wait_for_their_keep_alive() {
    let lost = Trial::new(SMALL).suffering("{at: 1m, lose_node: follower, for: 10m}");
    let runs = lost.runs();

    assert_within(share(&runs, Cause::KeepAlive), 0.9, 1.0);
    assert_within(share(&runs, Cause::ClientBackoff), 0.0, 0.05);
    assert_always(&lost, MaxOutageSeconds, 30.0, 75.0);
}

#[test]
fn a_connect_to_the_address_of_a_pod_that_is_gone_hangs_for_its_timeout() {
    let kill = Trial::new(SMALL).release("2.10").conf(SESSION, 10_000);
    let kill = kill.suffering("{at: 0s, kill: follower}");
    let within = |trial: &Trial, millis: u32| {
        trial.set(format!("pulsar.client.connectionTimeoutMs={millis}"))
    };
    let by_ip = kill.set("kubernetes.kind=Deployment");

    assert_always(&within(&by_ip, 30_000), MaxOutageSeconds, 30.0, 45.0);
    assert_below(0.5, share(&within(&by_ip, 30_000).runs(), Cause::ConnectTimeout));
    assert_always(&within(&by_ip, 2000), MaxOutageSeconds, 8.0, 22.0);
    // A StatefulSet's name goes on to the next pod, which refuses until it listens.
    assert_eq!(within(&kill, 30_000).runs().cause(Cause::ConnectTimeout), 0.0);
}

#[test]
fn a_proxy_remembers_a_missing_name_for_as_long_as_its_image_or_the_scenario_says() {
    let proxied = Trial::shipped("pulsar-unready-dns").set("pulsar.proxy=true");
    let proxied = proxied.eager_clients().set("kubernetes.dns.negative_ttl=0s");
    let dns = |trial: &Trial| trial.runs().cause(Cause::Dns);
    let with =
        |trial: &Trial, ttl| dns(&trial.set(format!("kubernetes.dns.proxy_negative_ttl={ttl}")));

    assert_below(with(&proxied, "1s"), with(&proxied, "10s"));
    for (release, ttl) in [("2.10", "10s"), ("4.0", "1s")] {
        assert_eq!(dns(&proxied.release(release)), with(&proxied.release(release), ttl));
    }
}

#[test]
fn a_running_cluster_did_its_splits_long_ago() {
    let hot = Trial::new(
        "
pulsar:
  release: '4.0'
  brokers: 12
  namespaces:
    - {name: bank/payments, bundles: 16, topics: 100, msg_rate: 30000, fanout: 2, skew: 0.5}
    - {name: shop/orders, bundles: 64, topics: 700, msg_rate: 150000, skew: 0.5}
    - {name: ops/logs, bundles: 64, topics: 1200, msg_rate: 270000, skew: 0.5}
rollout: {strategy: none}",
    );
    for manager in ["modular", "extensible"] {
        let hot = hot.set(format!("pulsar.load_manager={manager}"));
        assert_always(&hot, Splits, 0.0, 0.0);
        assert_always(&hot, DowntimeSeconds, 0.0, 0.0);
        assert_always(&hot, PeakBrokerLoad, 0.77, 0.81);
    }
}

#[test]
fn on_delete_after_a_canary_replaces_the_pods_of_both_pools() {
    let phases = "rollout.phases=[{strategy: canary}, {strategy: on-delete, revision: new}]";
    for cluster in both() {
        let story = cluster.set("traffic.scale=0.2").set(phases).story();
        assert_eq!((story.metric(Completed), story.revisions()), (1.0, vec![2; 5]));
    }
}

#[test]
fn a_canary_with_no_new_revision_is_refused() {
    let refusal = modular().strategy("canary").set("rollout.to={pulsar.brokers: 5}").resolve();
    assert!(refusal.err().unwrap().to_string().contains("no new revision"));
}

#[test]
fn a_canary_of_another_load_manager_that_is_stuck_says_why_and_stops_moving_bundles() {
    let canary =
        Trial::new("pulsar: {release: '4.0', load_manager: extensible}").strategy("canary");
    let canary = canary.set("rollout.to={pulsar.load_manager: modular}");
    let runs = canary.set("faults=[{at: 45s, kill: leader}]").run(20);
    let stuck: Vec<_> = runs.0.iter().filter(|run| run.waiting_for.is_some()).collect();

    assert!(!stuck.is_empty());
    for run in stuck {
        assert!(run.findings.iter().any(|finding| finding.id == "canary-changes-load-manager"));
    }
    assert_below(runs.range(Moves).1, 50.0);
}

#[test]
fn bundles_that_pile_onto_an_overloaded_broker_all_feel_its_final_load_in_a_few_steps() {
    let trial = Trial::new(
        "
horizon: 10m
pulsar:
  release: '4.0'
  brokers: 2
  capacity: {msg_rate: 10000}
  conf: {loadBalancerSheddingEnabled: false, loadBalancerAutoBundleSplitEnabled: false}
  namespaces: [{name: a/b, bundles: 128, topics: 1280, msg_rate: 15000}]
rollout: {strategy: none}
faults: [{at: 10s, kill: broker-1}]
",
    )
    .set("pulsar.timing.startup=1h");
    let timeline = trial.run_each([Run::new(1, 0).traced()]).0.remove(0).timeline.unwrap();

    // It is offered 300% of what it can take.
    let last = timeline.shortfalls.iter().filter(|shortfall| shortfall.to == timeline.end);
    assert_eq!(last.filter(|shortfall| (shortfall.share - 2.0 / 3.0).abs() < 1e-9).count(), 128);
    let steps: BTreeSet<_> = timeline.shortfalls.iter().map(|step| step.share.to_bits()).collect();
    assert!(steps.len() < 32, "64 bundles came in {} steps", steps.len());
}
