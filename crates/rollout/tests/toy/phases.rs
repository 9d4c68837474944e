//! Phases, rollbacks, scaling, and how a run ends.

use rollcast_ledger::Metric;
use rollcast_rollout::{Run, Simulation};
use serde_json::{Value, json};

use crate::story::{plan, run};

#[test]
fn each_phase_builds_on_the_one_before() {
    let story = run(json!({
        "toy": {"replicas": 1},
        "rollout": {"phases": [
            {"to": {"toy.startup": "1s"}},
            {"after": "10s", "strategy": "recreate", "to": {"toy.shutdown": "2s"}},
            {"after": "10s", "revision": "original"},
        ]},
    }));
    assert_eq!(story.when("Term"), [0.0, 17.0, 34.0]);
    assert_eq!(story.when("Serving"), [8.0, 25.0, 48.0]);
    assert_eq!((story.end(), story.revisions()), (Ok(38.0), vec![0]));
}

#[test]
fn a_phase_hands_over_at_its_time_whether_it_has_finished_or_not() {
    let stops = |until| run(json!({"rollout": {"phases": [{"until": until}, {}]}})).who("Term");
    assert_eq!(stops("6s"), "toy-2@0 toy-2@7 toy-1@14 toy-0@21");
    assert_eq!(stops("30s"), "toy-2@0 toy-1@7 toy-0@14 toy-2@30 toy-1@37 toy-0@44");
}

#[test]
fn a_rollback_replaces_only_what_had_been_replaced() {
    let story = run(json!({"rollout": {"rollback_at": {"pod": "toy-1", "stage": "draining"}}}));
    assert_eq!(story.who("Term"), "toy-2@0 toy-1@7 toy-2@14");
    assert_eq!((story.end(), story.revisions()), (Ok(21.0), vec![0, 0, 0]));
}

#[test]
fn a_rollback_from_any_second_of_any_strategy_restores_the_original_pods() {
    for (strategy, kubernetes) in [
        ("rolling-update", json!({})),
        ("rolling-update", json!({"podManagementPolicy": "Parallel", "maxUnavailable": 2})),
        ("rolling-update", json!({"partition": 1})),
        ("rolling-update", json!({"kind": "Deployment", "minReadySeconds": 3})),
        ("recreate", json!({})),
        ("recreate", json!({"kind": "Deployment"})),
        ("on-delete", json!({})),
        ("node-drain", json!({})),
        ("node-drain", json!({"kind": "Deployment"})),
    ] {
        for (second, replicas) in (0..40).flat_map(|second| [2, 3, 5].map(|size| (second, size))) {
            let to = json!({"toy.shutdown": "4s", "toy.replicas": replicas});
            let rollout =
                json!({"strategy": strategy, "to": to, "rollback_at": format!("{second}s")});
            let story = run(json!({"kubernetes": kubernetes, "rollout": rollout}));
            let outcome = (story.end().map(|end| end >= f64::from(second)), story.revisions());
            assert_eq!(outcome, (Ok(true), vec![0, 0, 0]), "{kubernetes} {rollout}");
        }
    }
}

#[test]
fn a_rollback_waits_for_its_stage_and_does_not_happen_without_it() {
    let rollback = |kubernetes, stage| {
        let at = json!({"pod": "toy-0", "stage": stage});
        run(json!({"kubernetes": kubernetes, "rollout": {"rollback_at": at}}))
    };
    assert_eq!(rollback(json!({}), "serving").when("Term")[3], 31.0);

    let never = rollback(json!({"partition": 1}), "draining");
    assert_eq!((never.end(), never.revisions()), (Ok(14.0), vec![0, 1, 1]));
    assert_eq!(never.no_ops(), ["rollout.rollback_at never fired: no pod reached its stage"]);
}

#[test]
fn under_ordered_ready_a_bad_pod_outlives_the_rollback_until_it_is_deleted() {
    let ends = |policy, faults| {
        let story = run(json!({
            "kubernetes": {"podManagementPolicy": policy, "readinessProbe": {}},
            "rollout": {"to": {"toy.startup": "100h"}, "rollback_at": "5m"},
            "faults": faults,
        }));
        story.end().map(|_| story.revisions()).map_err(String::from)
    };
    assert_eq!(ends("OrderedReady", json!([])), Err("toy-2 to become Ready".into()));
    assert_eq!(ends("OrderedReady", json!([{"at": "6m", "stop": "toy-2"}])), Ok(vec![0, 0, 0]));
    assert_eq!(ends("Parallel", json!([])), Ok(vec![0, 0, 0]));
}

#[test]
fn scaling_restarts_nothing_and_its_pods_are_not_extra() {
    let scale = |kubernetes: Value, replicas| {
        let to = json!({"toy.replicas": replicas});
        let story = run(json!({"kubernetes": kubernetes, "rollout": {"to": to}}));
        assert_eq!(story.revisions(), vec![0; replicas]);
        assert_eq!(story.metric(Metric::ExtraPodSeconds), 0.0);
        story
    };
    assert_eq!(scale(json!({}), 5).who("Start"), "toy-3@2 toy-4@4");
    assert_eq!(scale(json!({}), 1).who("Term"), "toy-2@0 toy-1@5");
    assert_eq!(scale(json!({"podManagementPolicy": "Parallel"}), 1).when("Term"), [0.0; 2]);
    assert_eq!(scale(json!({"kind": "Deployment"}), 5).when("Start"), [2.0; 2]);
    assert_eq!(scale(json!({"kind": "Deployment"}), 1).when("Term"), [0.0; 2]);
}

#[test]
fn settling_runs_from_the_last_gate_to_the_last_recovery() {
    let story = run(json!({}));
    assert_eq!([Metric::Settled, Metric::SettleSeconds].map(|it| story.metric(it)), [1.0, 10.0]);
    assert_eq!(story.metric(Metric::UnavailableSeconds), 3.0 * 12.0);
}

#[test]
fn a_cluster_that_is_still_down_at_the_settle_limit_has_not_settled() {
    let story = run(json!({"settle_limit": "10m", "rollout": {"to": {"toy.startup": "1h"}}}));
    assert_eq!(story.end(), Ok(21.0));
    assert_eq!([Metric::Settled, Metric::SettleSeconds].map(|it| story.metric(it)), [0.0, 600.0]);
}

#[test]
fn a_horizon_within_the_quiet_period_warns_and_counts_a_mostly_still_cluster_as_settled() {
    for (horizon, settled) in [("25s", 0.0), ("35s", 0.0), ("45s", 1.0)] {
        let story = run(json!({"horizon": horizon}));
        assert_eq!((story.end(), story.metric(Metric::Settled)), (Ok(21.0), settled), "{horizon}");
        assert_eq!(story.no_ops(), ["`horizon` came before later moves could be ruled out"]);
    }
}

#[test]
fn a_stuck_run_ends_at_the_horizon_with_its_windows_and_says_what_it_waits_for() {
    for (horizon, awaited) in [
        (4, "toy-2 to stop"),
        (6, "toy-2 to be scheduled"),
        (16, "toy-2 to become Ready"),
        (50, "toy-2 to stay Ready for minReadySeconds"),
    ] {
        let kubernetes = json!({"readinessProbe": {}, "minReadySeconds": 60});
        let story = run(json!({"horizon": format!("{horizon}s"), "kubernetes": kubernetes}));
        assert_eq!((story.end(), story.metric(Metric::Settled)), (Err(awaited), 0.0));
        assert_eq!(story.metric(Metric::RolloutSeconds), f64::from(horizon));
        assert_eq!(story.metric(Metric::MaxOutageSeconds), f64::from((horizon - 5).clamp(0, 12)));
    }
}

#[test]
fn a_run_that_ends_between_two_phases_waits_for_the_next() {
    let story = run(json!({"horizon": "1m", "rollout": {"phases": [{}, {"after": "1h"}]}}));
    assert_eq!(story.end(), Err("its next phase"));
}

#[test]
fn a_run_is_the_same_every_time_with_or_without_a_timeline() {
    let plan = plan(json!({"kubernetes": {"readinessProbe": {}}})).unwrap();
    let scores = |run| plan.run(run).scores;
    assert_eq!(scores(Run::new(1, 0)), scores(Run::new(1, 0).traced()));
    assert_ne!(scores(Run::new(1, 0)), scores(Run::new(1, 1)));
    assert_ne!(scores(Run::new(1, 0)), scores(Run::new(2, 0)));
}
