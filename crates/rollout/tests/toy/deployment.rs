//! The Deployment controller.

use std::collections::BTreeSet;

use rollcast_ledger::Metric;
use rollcast_ledger::timeline::PodState;
use serde_json::{Value, json};

use crate::story::{run, runs};

/// How many pods the update creates and deletes as it begins.
fn first_wave(replicas: u32, mut kubernetes: Value) -> [usize; 2] {
    kubernetes["kind"] = json!("Deployment");
    let story = run(json!({"toy": {"replicas": replicas}, "kubernetes": kubernetes}));
    assert_eq!(story.revisions(), vec![1; replicas as usize]);
    [story.times(PodState::Scheduling), story.when("Term")]
        .map(|times| times.iter().filter(|&&at| at == 0.0).count())
}

#[test]
fn surge_rounds_up_and_unavailability_down() {
    for (replicas, surge, unavailable) in [(1, 1, 0), (3, 1, 0), (4, 1, 1), (10, 3, 2)] {
        assert_eq!(first_wave(replicas, json!({})), [surge + unavailable, unavailable]);
    }
}

#[test]
fn if_both_limits_come_to_zero_one_pod_may_be_unavailable() {
    assert_eq!(first_wave(3, json!({"maxSurge": 0, "maxUnavailable": "10%"})), [1, 1]);
}

#[test]
fn a_surge_never_creates_more_new_pods_than_there_are_replicas() {
    assert_eq!(first_wave(3, json!({"maxSurge": "300%"})), [3, 0]);
}

#[test]
fn terminating_pods_count_as_neither_so_slow_stops_double_the_processes() {
    let story = run(json!({"toy": {"shutdown": "25s"}, "kubernetes": {"kind": "Deployment"}}));
    assert_eq!([story.when("Start"), story.when("Term")], [[2.0, 4.0, 6.0]; 2]);
    assert_eq!(story.when("Exited"), [27.0, 29.0, 31.0]);
    assert_eq!(story.metric(Metric::ExtraPodSeconds), 3.0 * 27.0);
    assert_eq!(story.metric(Metric::RolloutSeconds), 6.0);
}

#[test]
fn every_pod_has_a_new_name() {
    let story = run(json!({"kubernetes": {"kind": "Deployment"}, "rollout": {"phases": [{}, {}]}}));
    let names: BTreeSet<_> = story.timeline().pod_names.rows().iter().collect();
    assert_eq!((names.len(), story.revisions()), (9, vec![2, 2, 2]));
}

#[test]
fn unready_old_pods_go_first_and_the_rest_in_any_order() {
    let first_to_stop = |faults| -> BTreeSet<String> {
        let kubernetes = json!({"kind": "Deployment", "minReadySeconds": 20, "maxUnavailable": 1});
        runs(json!({"kubernetes": kubernetes, "faults": faults}))
            .map(|story| story.who("Term")[..5].into())
            .collect()
    };
    assert_eq!(first_to_stop(json!([])).len(), 3);
    assert_eq!(first_to_stop(json!([{"at": "0s", "crash": "toy-1"}])), ["toy-1".into()].into());
}

#[test]
fn a_revision_that_never_becomes_ready_costs_no_old_pod_and_is_not_undone() {
    let story = run(json!({
        "kubernetes": {"kind": "Deployment", "readinessProbe": {}},
        "rollout": {"to": {"toy.startup": "100h"}},
    }));
    assert!(story.end().unwrap_err().ends_with(" to become Ready"));
    assert_eq!((story.when("Term"), story.revisions()), (vec![], vec![0, 0, 0, 1]));
}

#[test]
fn recreate_waits_for_the_last_old_pod_and_then_starts_all() {
    let story = run(json!({
        "kubernetes": {"kind": "Deployment"},
        "pods": {"toy-1": {"toy.shutdown": "20s"}},
        "rollout": {"strategy": "recreate"},
    }));
    assert_eq!([story.when("Term"), story.when("Start")], [[0.0; 3], [22.0; 3]]);
    assert_eq!(story.metric(Metric::ExtraPodSeconds), 0.0);
}
