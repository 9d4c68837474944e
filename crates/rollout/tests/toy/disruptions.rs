//! Disruption budgets, drained nodes and lost ones.

use std::collections::BTreeSet;

use rollcast_ledger::Metric;
use rollcast_ledger::timeline::PodState;
use serde_json::{Value, json};

use crate::story::{Story, operate, run, runs};

fn drain(kubernetes: Value, options: Value) -> Story {
    let rollout = json!({"strategy": "node-drain", "node_drain": options});
    run(json!({"horizon": "1h", "kubernetes": kubernetes, "rollout": rollout}))
}

#[test]
fn a_drain_retries_every_five_seconds_until_the_budget_allows_and_changes_no_revision() {
    let story = drain(json!({}), json!({}));
    assert_eq!([story.when("Term"), story.when("Start")], [[0.0, 10.0, 20.0], [7.0, 17.0, 27.0]]);
    assert_eq!((story.end(), story.revisions()), (Ok(27.0), vec![0, 0, 0]));
    assert_eq!(drain(json!({}), json!({"wait": "1m"})).when("Term"), [0.0, 65.0, 130.0]);
}

#[test]
fn the_order_of_a_drain_is_not_that_of_the_ordinals() {
    let stories = runs(json!({"rollout": {"strategy": "node-drain"}}));
    assert_eq!(stories.map(|story| story.who("Term")).collect::<BTreeSet<_>>().len(), 6);
}

#[test]
fn a_nodes_pods_are_evicted_together_as_far_as_the_budget_goes_rounded_up() {
    let at_once = |budget| {
        let story = drain(json!({"disruption_budget": budget}), json!({"pods_per_node": 3}));
        story.when("Term").iter().filter(|&&at| at == 0.0).count()
    };
    assert_eq!(at_once(json!({})), 1);
    assert_eq!(at_once(json!({"maxUnavailable": "40%"})), 2);
    assert_eq!(at_once(json!({"minAvailable": "40%"})), 1);
    assert_eq!(at_once(json!({"minAvailable": 0})), 3);
}

#[test]
fn a_deployments_replacement_starts_while_the_evicted_pod_stops() {
    let story = drain(json!({"kind": "Deployment"}), json!({}));
    assert_eq!([story.when("Term"), story.when("Start")], [[0.0, 5.0, 10.0], [2.0, 7.0, 12.0]]);
}

#[test]
fn a_budget_that_spares_nothing_blocks_a_drain_but_not_a_rolling_update() {
    let strict = json!({"disruption_budget": {"maxUnavailable": 0}});
    let stuck = drain(strict.clone(), json!({}));
    assert!(stuck.end().unwrap_err().ends_with(" to be let go by the disruption budget"));
    assert_eq!(run(json!({"kubernetes": strict})).end(), Ok(21.0));
}

#[test]
fn a_lost_node_is_noticed_after_fifty_seconds() {
    let mut noticed = None;
    let story =
        operate(json!({"faults": [{"at": "10s", "lose_node": "toy-0"}]}), |second, view, _| {
            noticed = noticed.or((view.pods.service().len() < 3).then_some(second));
        });
    assert_eq!((story.who("Kill(NodeLost)").as_str(), noticed), ("toy-0@10", Some(60)));
}

#[test]
fn a_stateful_sets_pod_waits_for_its_node_or_to_be_force_deleted() {
    let outcome = |faults| {
        let story = run(json!({"rollout": {"strategy": "none"}, "faults": faults}));
        [story.entered(PodState::Gone), story.who("Start")]
    };
    let lost = |lasting| json!({"at": "0s", "lose_node": "toy-0", "for": lasting});
    assert_eq!(outcome(json!([lost("349s")])), ["", "toy-0@349"]);
    assert_eq!(outcome(json!([lost("1000s")])), ["toy-0@1000", "toy-0@1002"]);
    let forced = json!([lost("1000s"), {"at": "500s", "kill": "toy-0"}]);
    assert_eq!(outcome(forced), ["toy-0@500", "toy-0@502"]);
}

#[test]
fn a_node_lost_for_good_stops_a_stateful_sets_rollout() {
    let story = run(json!({"faults": [{"at": "1s", "lose_node": "toy-1"}]}));
    assert_eq!(story.end(), Err("toy-1 to return from its lost node"));
}

#[test]
fn a_deployment_replaces_a_lost_pod_once_it_is_evicted() {
    let story = run(json!({
        "kubernetes": {"kind": "Deployment"},
        "rollout": {"strategy": "none"},
        "faults": [{"at": "0s", "lose_node": "toy-0"}],
    }));
    assert_eq!((story.when("Start"), story.metric(Metric::Settled)), (vec![352.0], 1.0));
}

#[test]
fn a_cluster_can_be_quicker_to_notice_a_lost_node_and_to_evict_its_pods() {
    let timing = json!({"schedule": "2s", "node_monitor_grace_period": "20s", "unreachable_toleration": "30s"});
    let story = run(json!({
        "kubernetes": {"kind": "Deployment", "timing": timing},
        "rollout": {"strategy": "none"},
        "faults": [{"at": "0s", "lose_node": "toy-0"}],
    }));
    assert_eq!(story.when("Start"), [52.0]);
}

#[test]
fn a_kubelet_can_cap_the_wait_of_a_crash_loop() {
    let crash = |at| json!({"at": at, "crash": "toy-0"});
    let story = run(json!({
        "kubernetes": {"timing": {"max_container_restart_period": "15s"}},
        "rollout": {"strategy": "none"},
        "faults": [crash("10s"), crash("50s"), crash("100s")],
    }));
    assert_eq!(story.when("Start"), [10.0, 60.0, 115.0]);
}

#[test]
fn a_deployments_rollout_does_not_wait_for_a_deleted_pod_on_a_lost_node() {
    let story = run(json!({
        "kubernetes": {"kind": "Deployment"},
        "faults": [{"at": "1s", "lose_node": "toy-1"}],
    }));
    assert!(story.end().is_ok_and(|end| end <= 11.0), "{:?}", story.end());
}
