//! Valid scenarios at the edges.

use rollcast_ledger::Metric::*;
use rollcast_validation::Trial;

use crate::{Settings, assert_always, group};

fn protocols(trial: &Trial) -> [Trial; 4] {
    [trial.clone(), trial.cooperative(), trial.fixed_ids(), trial.consumer_protocol()]
}

#[test]
fn odd_groups_complete_and_settle_with_nothing_lost() {
    let instant = "{startup: 0s, shutdown: 0s, batch: 0s, record: 0s, network: 0s, poll: 0s}";
    for odd in [
        Trial::new("kafka: {}"),
        group().set("kafka.replicas=1"),
        group().set("kafka.replicas=20"),
        group().set("kafka.topics[orders].msg_rate=0"),
        group().set("kafka.topics[orders].msg_rate=0.001").set("kafka.timing.batch=10s"),
        group().set("kubernetes.terminationGracePeriodSeconds=0"),
        group()
            .set(format!("kafka.timing={instant}"))
            .set("kubernetes={timing: {schedule: 0s}}")
            .set("kafka.broker.group.coordinator.append.linger.ms=0"),
        group().suffering("{at: 1s, kill: all}"),
    ] {
        for trial in protocols(&odd) {
            let runs = trial.run(5);
            assert_always(&runs, Settled, 1.0, 1.0);
            assert_always(&runs, LostMessages, 0.0, 0.0);
            assert_always(&runs, MaxOutageSeconds, 0.0, 150.0);
        }
    }
}

#[test]
fn a_group_killed_for_good_stays_down_until_the_limit() {
    let dead = group()
        .set("rollout={strategy: scripted, steps: [{at: 0s, kill: all}]}")
        .set("settle_limit=1h");
    for trial in protocols(&dead) {
        assert_always(&trial.run(2), DowntimeSeconds, 3599.9, 3600.1);
        assert_always(&trial.run(2), PeakLag, 600.0 * 3599.9, 600.0 * 3600.1);
    }
}

#[test]
fn hours_of_overload_in_tiny_batches_take_few_events() {
    let flooded =
        group().set("kafka.topics[orders].msg_rate=1e6").set("kafka.consumer.max.poll.records=1");
    let runs = flooded.run(1);

    assert_always(&runs, MaxDelaySeconds, 7200.0, 7500.0);
    assert!(runs.0[0].events < 30_000, "{}", runs.0[0].events);
}

#[test]
fn a_group_that_keeps_up_costs_nothing_however_long_it_waits() {
    for batch in ["5ms", "200ms"] {
        let group = group().set(format!("kafka.timing.batch={batch}"));
        let events =
            |wait| group.suffering(&format!("{{at: {wait}, stop: consumer-0}}")).run(1).0[0].events;

        assert!(events("40h") < events("1m") + 200, "{batch}");
    }
}

#[test]
fn batches_taken_as_one_cost_what_single_ones_do() {
    let crashed = group().set("kafka.timing.batch=400ms").suffering("{at: 5m, crash: consumer-0}");
    // Where a full batch would be this long, every batch is simulated.
    let (joined, single) =
        (crashed.run(100), crashed.set("kafka.consumer.max.poll.records=5000").run(100));
    let events = |runs: &rollcast_validation::Runs| runs.0[0].events;

    assert!(2 * events(&joined) < events(&single));
    for metric in [Duplicates, UnavailableSeconds, PeakLag] {
        let (joined, single) = (joined.mean(metric), single.mean(metric));
        assert!((joined / single - 1.0).abs() < 0.03, "{metric}: {joined} or {single}");
    }
}

#[test]
fn a_million_partitions_change_hands() {
    let vast = group().set("kafka.topics[orders].partitions=1000000").consumer_protocol();
    let runs = vast.set("rollout={strategy: scripted, steps: [{at: 0s, stop: consumer-0}]}").run(1);

    assert_always(&runs, Moves, 333_333.0, 333_334.0);
}
