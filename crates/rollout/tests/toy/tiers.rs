//! Several tiers, and the nodes that they share.

use rollcast_ledger::timeline::PodState;
use rollcast_ledger::{Metric, TierId};
use serde_json::{Value, json};

use crate::story::{Story, plan, run, runs};

fn stack(mut scenario: Value) -> Value {
    scenario["toy"] = json!({"replicas": 2});
    if scenario["tiers"].is_null() {
        scenario["tiers"] = json!({"stores": {"replicas": 2, "shutdown": "1s"}});
    }
    scenario
}

fn rolled(rollout: Value) -> Story {
    run(stack(json!({"rollout": rollout})))
}

#[test]
fn only_the_main_tier_rolls_unless_others_are_named() {
    assert_eq!(rolled(json!({})).who("Term"), "toy-1@0 toy-0@7");
    assert_eq!(rolled(json!({"tiers": ["stores"]})).who("Term"), "store-1@0 store-0@3");
}

#[test]
fn tiers_of_one_phase_roll_side_by_side_and_phases_in_turn() {
    let together = rolled(json!({"tiers": ["stores", "toys"]}));
    assert_eq!(together.who("Term"), "toy-1@0 store-1@0 store-0@3 toy-0@7");
    assert_eq!(together.end(), Ok(14.0));

    let in_order = rolled(json!({"phases": [{"tiers": ["stores"]}, {"tiers": ["toys"]}]}));
    assert_eq!(in_order.who("Term"), "store-1@0 store-0@3 toy-1@6 toy-0@13");
    assert_eq!(in_order.revisions(), [1, 1, 1, 1]);
}

#[test]
fn a_tier_that_is_not_rolled_changes_no_score() {
    let scores =
        |tiers| run(json!({"tiers": tiers, "kubernetes": {"readinessProbe": {}}})).0.scores;
    assert_eq!(scores(json!({})), scores(json!({"stores": {}, "gates": {}})));
}

#[test]
fn a_change_waits_for_the_phase_that_rolls_its_tier() {
    let story = rolled(json!({
        "to": {"tiers.stores.shutdown": "20s"},
        "phases": [{"tiers": ["toys"]}, {"tiers": ["stores"]}, {"tiers": ["stores"]}],
    }));
    assert_eq!(story.when("Term"), [0.0, 7.0, 14.0, 17.0, 20.0, 42.0]);
}

#[test]
fn a_change_to_a_tier_rolls_it_too_or_is_warned_of() {
    let to = json!({"tiers.stores.startup": "1s"});
    assert_eq!(rolled(json!({"to": to})).revisions(), [1, 1, 1, 1]);
    let left = plan(stack(json!({"rollout": {"to": to, "tiers": ["toys"]}}))).unwrap();
    let warnings = &rollcast_rollout::Simulation::notes(&left).warnings;
    assert_eq!(warnings[0].message, "`to` changes the stores, but no phase then rolls them");
}

#[test]
fn each_tier_can_have_its_own_strategy() {
    let story = rolled(json!({"tiers": ["stores", "toys"], "strategies": {"stores": "recreate"}}));
    assert_eq!(story.who("Term"), "toy-1@0 store-0@0 store-1@0 toy-0@7");
}

#[test]
fn a_rollback_takes_every_rolled_tier_back() {
    let phases = json!([{"tiers": ["stores"]}, {"tiers": ["toys"]}]);
    assert_eq!(rolled(json!({"phases": phases, "rollback_at": "8s"})).revisions(), [0, 0, 0, 0]);
}

#[test]
fn faults_and_stages_name_pods_of_any_tier() {
    let story = run(stack(json!({
        "rollout": {"tiers": ["stores"]},
        "faults": [
            {"at": {"pod": "store-0", "stage": "stopped"}, "crash": "toy-0"},
            {"at": "1m", "kill": "all", "tier": "stores"},
        ],
    })));
    assert_eq!(story.who("Kill(Crashed)"), "toy-0@4 store-1@60 store-0@60");
    let timeline = story.timeline();
    assert_eq!(timeline.pod_names.rows(), ["toy-0", "toy-1", "store-0", "store-1"]);
    assert_eq!(timeline.pod_tiers.rows(), [0, 0, 1, 1].map(TierId));
}

#[test]
fn a_lost_node_takes_the_pods_of_every_tier() {
    for target in ["node-1", "toy-1"] {
        let story = run(stack(json!({
            "nodes": {"count": 2, "zones": 2},
            "rollout": {"strategy": "none"},
            "faults": [{"at": "5s", "lose_node": target, "for": "20s"}],
        })));
        assert_eq!(story.who("Kill(NodeLost)"), "toy-1@5 store-1@5");
        assert_eq!(story.who("Start"), "toy-1@25 store-1@25");
    }
}

#[test]
fn whose_neighbour_a_pod_is_differs_between_runs() {
    let faults = json!([{"at": "5s", "lose_node": "toy-0"}]);
    let scenario =
        json!({"nodes": {"count": 2}, "rollout": {"strategy": "none"}, "faults": faults});
    let with_first = runs(stack(scenario)).filter(|s| s.who("Kill(NodeLost)").contains("store-0"));
    assert!((70..130).contains(&with_first.count()));
}

#[test]
fn a_drain_goes_node_by_node_and_asks_each_tiers_own_budget() {
    let drain = |tiers| {
        let (nodes, rollout) = (json!({"count": 2, "zones": 2}), json!({"strategy": "node-drain"}));
        run(stack(json!({"horizon": "1h", "nodes": nodes, "rollout": rollout, "tiers": tiers})))
    };
    let story = drain(Value::Null);
    assert_eq!(story.who("Term"), "toy-0@0 store-0@0 store-1@5 toy-1@10");
    assert_eq!((story.end(), story.revisions()), (Ok(17.0), vec![0; 4]));

    let strict = json!({"disruption_budget": {"maxUnavailable": 0}});
    let stuck = drain(json!({"gates": {"replicas": 1, "kubernetes": strict}}));
    assert_eq!(stuck.end(), Err("gate-0 to be let go by the disruption budget"));
}

#[test]
fn spare_pods_that_a_later_phase_removes_are_extra() {
    let story = rolled(json!({"phases": [
        {"to": {"toy.replicas": 3}},
        {"after": "100s", "to": {"toy.replicas": 2}},
    ]}));
    assert_eq!(story.entered(PodState::Gone), "toy-2@107");
    assert_eq!(story.metric(Metric::ExtraPodSeconds), 107.0);
    assert_eq!(rolled(json!({"to": {"toy.replicas": 3}})).metric(Metric::ExtraPodSeconds), 0.0);
}

#[test]
fn what_names_a_missing_tier_or_node_is_refused() {
    let refusal = |scenario| plan(stack(scenario)).err().unwrap().to_string();
    for (scenario, expected) in [
        (json!({"rollout": {"tiers": ["gates"]}}), "rollout.tiers.0: this scenario has no gates"),
        (json!({"rollout": {"tiers": ["store"]}}), "did you mean `stores`?"),
        (json!({"rollout": {"to": {"tiers.gates.replicas": 1}}}), "cannot add or remove a tier"),
        (json!({"faults": [{"at": "1s", "kill": "store-2"}]}), "and store-0 to store-1"),
        (json!({"faults": [{"at": "1s", "lose_node": "node-0"}]}), "add `nodes: {count: 3}`"),
        (json!({"faults": [{"at": "1s", "stall": "store-0", "for": "1s"}]}), "only the toys"),
        (json!({"nodes": {"count": 2, "zones": 3}}), "`nodes.zones` cannot be 3"),
        (json!({"rollout": {"strategy": "strimzi"}}), "has no strategy"),
    ] {
        let refusal = refusal(scenario);
        assert!(refusal.contains(expected), "{refusal}");
    }
}
