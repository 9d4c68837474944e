//! One broker's graceful stop.

use rollcast_ledger::Cause;
use rollcast_ledger::Metric::*;
use rollcast_ledger::timeline::PodState;
use rollcast_validation::Trial;

use crate::{
    RUNS, Settings, assert_always, assert_below, assert_fix_helps, assert_within, extensible,
    modular, range,
};

const STOP: &str = "{at: 0s, stop: broker-1}";

fn capped(rate: f64) -> String {
    format!("{{at: 0s, shutdown_api: broker-1, unloads_per_second: {rate}}}")
}

fn exit_time(trial: &Trial) -> f64 {
    trial.story().entered(PodState::Gone)[0].0
}

#[test]
fn the_shutdown_timeout_bounds_only_the_last_step_of_a_stop() {
    // Ten bundles and two heartbeat bundles take 12 s, and the remaining services 4 s.
    let stop = modular().scripted(STOP);
    assert_eq!(exit_time(&stop), 16.0);

    let hurried = stop.conf("brokerShutdownTimeoutMs", 2000);
    assert_always(&hurried, MaxDrainSeconds, 12.0, 12.0);
    assert_eq!(exit_time(&hurried), 14.0);
}

#[test]
fn the_unload_timeout_bounds_each_bundle_and_not_the_drain() {
    let stop = modular().scripted(STOP).conf("namespaceBundleUnloadingTimeoutMs", 500);

    assert_always(&stop, MaxDrainSeconds, 6.0, 6.0);
    assert_always(&stop, Moves, 10.0, 10.0);
}

#[test]
fn an_owned_bundle_without_clients_takes_a_permit_but_an_unowned_one_is_free() {
    let stop = modular().set("pulsar.timing.bundle_unload=0s").scripted(&capped(1.0));
    let with_idle = |owner| {
        let (busy, idle) = (range(0), range(1));
        let bundles = format!(
            "[{{range: '{busy}', owner: broker-1, topics: 2}}, {{range: '{idle}', topics: 0{owner}}}]"
        );
        stop.orders("topics", "null").orders("bundles", bundles)
    };

    assert_always(&with_idle(""), MaxDrainSeconds, 2.0, 2.0);
    assert_always(&with_idle(", owner: broker-1"), MaxDrainSeconds, 3.0, 3.0);
}

#[test]
fn modular_bundles_leave_one_by_one_and_their_clients_when_the_close_starts() {
    let story = modular().scripted(STOP).story();
    let (outages, releases) = (story.outages(), story.times("deletes its lease"));

    assert_eq!((outages.len(), releases.len()), (10, 10));
    assert!(outages.windows(2).all(|pair| pair[1].0 - pair[0].0 >= 1.0));
    for ((cut, back), released) in outages.into_iter().zip(releases) {
        assert_eq!(released - cut, 1.0);
        // Attempts at 0.1, 0.3 and 0.7 s are refused, and that at 1.4 s finds the next owner.
        assert_within(back - cut, 1.35, 1.6);
    }
    assert_eq!(story.metric(Lookups), 10.0 * 4.0 * 4.0);
}

#[test]
fn a_cap_spaces_the_unloads_but_adds_no_parallelism() {
    assert_always(&modular().scripted(&capped(0.5)), MaxDrainSeconds, 23.0, 23.0);
    assert_always(&modular().scripted(&capped(100.0)), MaxDrainSeconds, 12.0, 12.0);

    let unforced = "{at: 0s, shutdown_api: broker-1, force: false}";
    assert_always(&modular().scripted(unforced), MaxDrainSeconds, 12.0, 12.0);
}

#[test]
fn a_fast_drain_queues_topic_loads_on_the_survivors_and_a_capped_one_does_not() {
    // Ten bundles of 900 topics, on three survivors that each load 1,000 a second.
    let cluster = modular().orders("topics", 36_000).set("pulsar.timing.bundle_unload=10ms");
    let (fast, gentle) = (cluster.scripted(STOP), cluster.scripted(&capped(1.0)));

    assert_always(&fast, MaxOutageSeconds, 3.3, 5.0);
    assert_always(&gentle, MaxOutageSeconds, 1.0, 1.5);
    assert_below(1.5 * gentle.runs().cause(Cause::TopicLoad), fast.runs().cause(Cause::TopicLoad));
}

#[test]
fn lookups_beyond_the_limit_are_refused_and_sent_again() {
    let burst = modular().orders("topics", 36_000).set("pulsar.timing.bundle_unload=10ms");
    let burst = burst.scripted(STOP);

    // Each of 18,000 clients asks once, or twice if it asks the broker that is closing.
    assert_always(&burst, Lookups, 18_000.0, 27_000.0);
    assert_below(
        1.5 * burst.mean(Lookups),
        burst.conf("maxConcurrentLookupRequest", 100).mean(Lookups),
    );
}

#[test]
fn extensible_bundles_close_together_while_the_broker_is_disabled() {
    let stop = extensible().scripted(STOP);
    let last_cut = |trial: &Trial| trial.story().outages()[9].0;

    assert_below(last_cut(&stop), 0.05);
    assert_below(last_cut(&extensible().scripted(&capped(1.0))), 0.05);
    // A batch waits for its 10 ms writes, and not for its 1 s transfers.
    let singly = stop.conf("loadBalancerServiceUnitStateMaxConcurrentOverrides", 1);
    assert_within(last_cut(&singly), 0.1, 0.15);
}

#[test]
fn an_extensible_broker_hands_over_its_system_bundles_last() {
    let namespaces = "pulsar.namespaces=[{name: pulsar/system, bundles: 8, msg_rate: 8000}, \
                      {name: shop/orders, bundles: 40, msg_rate: 40000}]";
    for release in ["3.0", "4.0", "5.0"] {
        for story in extensible().release(release).set(namespaces).scripted(STOP).stories() {
            let (cuts, turn) = (story.outages(), story.when("hands its 2 system bundles"));
            assert!(cuts.len() == 12 && cuts[9].0 < turn && turn < cuts[10].0, "{cuts:?}");
        }
    }
}

#[test]
fn while_the_leader_drains_each_broker_places_for_itself_and_so_less_evenly() {
    let largest_share = |pod: &str| {
        let stop = modular().scripted(&format!("{{at: 0s, stop: {pod}}}"));
        let stories = stop.set("pulsar.timing.bundle_unload=1ms").stories();
        stories.iter().map(|story| story.ends_with("broker-2")).max().unwrap()
    };

    // Ten bundles go to three brokers that have ten each.
    assert_eq!(largest_share("broker-1"), 14);
    assert!(largest_share("broker-0") > 14);
}

#[test]
fn a_broker_with_no_report_is_not_preferred_but_the_random_fallback_can_choose_it() {
    let share = |stop_at: &str| {
        let steps = format!("{{at: 0s, start: extra-0}}, {{at: {stop_at}, stop: broker-1}}");
        let cluster = extensible().release("5.0").set("pulsar.load_noise=0").scripted(&steps);
        let stories = cluster.conf("loadBalancerReportUpdateMinIntervalMillis", 60_000).stories();
        stories.iter().map(|story| story.ends_with("extra-0") as f64).sum::<f64>() / RUNS as f64
    };

    // It serves from 20 s on, and is one of four candidates for ten bundles.
    assert_within(share("20001ms"), 1.5, 3.5);
    assert_eq!(share("90s"), 10.0);
}

#[test]
fn an_extensible_rate_cap_adds_two_permits_to_every_outage_unless_clients_are_redirected() {
    let cluster = extensible().set("pulsar.timing.bundle_unload=100ms");
    let added = |cluster: &Trial, rate| {
        let outage = |rate| cluster.scripted(&capped(rate)).mean(UnavailableSeconds) / 10.0;
        outage(rate) - outage(0.0)
    };

    assert_within(added(&cluster, 1.0), 1.9, 2.1);
    assert_within(added(&cluster, 0.5), 3.9, 4.1);
    assert_within(added(&cluster.release("5.0"), 0.5), -0.01, 0.01);

    let hooked = cluster.set("kubernetes.preStop={shutdown_api: {unloads_per_second: 1}}");
    assert_fix_helps(&hooked, "rate-cap-adds-outage", UnavailableSeconds);
}

#[test]
fn a_transfer_redirects_new_clients_and_only_older_ones_look_up() {
    let unload = format!("{{at: 0s, unload: shop/orders/{}, to: broker-2}}", range(0));
    let transfer = extensible().owning(&[(1, 10, 4)]).scripted(&unload);
    let following = |share| transfer.set(format!("pulsar.client.follows_redirects={share}"));

    assert_always(&transfer, Lookups, 0.0, 0.0);
    assert_always(&following("0.7"), Lookups, 5.99, 6.01);
    assert_always(&following("false"), Lookups, 20.0, 20.0);
    let first_backoff = following("false").mean(MaxOutageSeconds) - transfer.mean(MaxOutageSeconds);
    assert_within(first_backoff, 0.1, 0.12);
}

#[test]
fn an_extensible_stop_redirects_its_clients_only_from_release_5() {
    let stop = extensible().set("pulsar.timing.bundle_unload=100ms").scripted(STOP);

    assert_always(&stop.release("5.0"), Lookups, 0.0, 0.0);
    assert_always(&stop.release("5.0"), MaxOutageSeconds, 0.15, 0.2);
    // Clients hang until the connections close after 1 s, or after 2.5 s more of sleep.
    assert_always(&stop, Lookups, 40.0, 40.0);
    let (least, most) = stop.run(30).range(MaxOutageSeconds);
    assert_within(least, 1.1, 1.25);
    assert_within(most, 3.6, 3.75);
    let one_phase = stop.conf("loadBalancerMultiPhaseBundleUnload", false);
    assert_always(&one_phase, MaxOutageSeconds, 0.15, 0.4);
}

#[test]
fn an_extensible_stop_floods_an_empty_broker_in_release_5_and_scatters_in_4() {
    let steps = "{at: 0s, start: extra-0}, {at: 2m, stop: broker-1}";
    let share = |trial: &Trial| {
        let stories = trial.set("pulsar.timing.bundle_unload=100ms").scripted(steps).stories();
        let received: usize = stories.iter().map(|story| story.ends_with("extra-0")).sum();
        received as f64 / (10 * stories.len()) as f64
    };

    assert_eq!(share(&extensible().release("5.0")), 1.0);
    assert_within(share(&extensible()), 0.15, 0.35);
}

#[test]
fn a_send_timeout_below_the_handoff_fails_sends_and_speeds_nothing() {
    let patient = modular().set("pulsar.client.sendTimeoutMs=30000");
    let hasty = modular().set("pulsar.client.sendTimeoutMs=1000");

    assert_always(&patient, FailedSends, 0.0, 0.0);
    // The attempt that is meant to beat the timeout is wasted, and the next is at 2.5 s. A queue
    // of 2,000 sends has failed twice by then.
    let runs = hasty.runs();
    assert_within(runs.mean(FailedSends) / runs.mean(Moves), 3900.0, 4400.0);
    assert_below(patient.mean(Lookups), runs.mean(Lookups));
    assert!(runs.mean(RolloutSeconds) >= 0.99 * patient.mean(RolloutSeconds));
    assert_fix_helps(&hasty, "sends-time-out", FailedSends);
}

#[test]
fn a_full_producer_queue_fails_sends_unless_it_blocks() {
    let stop = modular().scripted(STOP).set("pulsar.client.maxPendingMessages=100");

    // Each of 20 topics queues 100 of the 1,400 or so messages that arrive meanwhile.
    assert_always(&stop, FailedSends, 25_000.0, 30_000.0);
    assert_fix_helps(&stop, "producer-queues-fill", FailedSends);
}
