//! What the API server would refuse, and what could never happen.

use rollcast_rollout::{Problem, Simulation};
use serde_json::{Value, json};

use crate::story::plan;

fn refusal(scenario: Value) -> Problem {
    let problem = plan(scenario.clone()).err().unwrap_or_else(|| panic!("accepted: {scenario}"));
    assert!(problem.hint.is_some(), "{problem}");
    problem
}

/// Each block under `key` is refused at the path beside it.
fn assert_refused<const N: usize>(key: &str, cases: [(&str, Value); N]) {
    for (path, block) in cases {
        assert_eq!(refusal(json!({key: block})).path, format!("{key}.{path}"));
    }
}

#[test]
fn pod_specs_that_the_api_server_would_refuse() {
    assert_refused(
        "kubernetes",
        [
            ("readinessProbe.periodSeconds", json!({"readinessProbe": {"periodSeconds": 0}})),
            ("livenessProbe.successThreshold", json!({"livenessProbe": {"successThreshold": 2}})),
            ("maxUnavailable", json!({"maxUnavailable": 0})),
            ("maxUnavailable", json!({"maxUnavailable": "101%"})),
            (
                "maxUnavailable",
                json!({"kind": "Deployment", "maxUnavailable": "0%", "maxSurge": 0}),
            ),
            ("preStop", json!({"preStop": {"sleep": "1s", "shutdown_api": {}}})),
            (
                "disruption_budget",
                json!({"disruption_budget": {"minAvailable": 1, "maxUnavailable": 1}}),
            ),
        ],
    );
}

#[test]
fn faults_that_make_no_sense() {
    assert_refused(
        "faults",
        [
            ("0", json!([{"at": "1s"}])),
            ("0.crash", json!([{"at": "1s", "kill": "toy-0", "crash": "toy-1"}])),
            ("0.for", json!([{"at": "1s", "kill": "toy-0", "for": "1s"}])),
            ("0.pause", json!([{"at": "1s", "pause": "toy-0"}])),
            ("0.probability", json!([{"at": "1s", "kill": "toy-0", "probability": 1.5}])),
            ("0.surge", json!([{"at": "1s", "surge": -1}])),
            ("0.start", json!([{"at": "1s", "start": "toy-0"}])),
            ("0.stall", json!([{"at": "1s", "stall": "toy-0"}])),
            ("0.at.pod", json!([{"at": {"pod": "toy-3", "stage": "ready"}, "kill": "toy-0"}])),
        ],
    );
}

#[test]
fn rollouts_that_cannot_be_followed() {
    assert_refused(
        "rollout",
        [
            ("strategy", json!({"strategy": "replace-pool"})),
            ("on_delete.batch", json!({"strategy": "on-delete", "on_delete": {"batch": 0}})),
            ("steps", json!({"steps": [{"at": "1s", "stop": "toy-0"}]})),
            ("phases", json!({"phases": [{"strategy": "scripted"}]})),
            ("rollback_at", json!({"strategy": "scripted", "rollback_at": "1s"})),
            ("to", json!({"revision": "same", "to": {"toy.startup": "1s"}})),
        ],
    );
    let by_hand =
        json!({"kubernetes": {"kind": "Deployment"}, "rollout": {"strategy": "on-delete"}});
    assert_eq!(refusal(by_hand).path, "rollout.strategy");
    assert_eq!(refusal(json!({"horizon": "0s"})).path, "horizon");
}

#[test]
fn a_target_must_exist_at_some_time() {
    let mut scenario = json!({"faults": [{"at": "1m", "kill": "toy-3"}]});
    assert!(refusal(scenario.clone()).hint.unwrap().starts_with("the pods are toy-0 to toy-2"));
    assert_eq!(refusal(json!({"pods": {"toy-03": {}}})).path, "pods.toy-03");

    scenario["rollout"] = json!({"to": {"toy.replicas": 4}});
    assert!(plan(scenario).is_ok());
}

#[test]
fn a_problem_in_a_later_revision_names_the_overrides_that_made_it() {
    let problem = refusal(json!({"rollout": {"to": {"kubernetes.kind": "Deployment"}}}));
    assert_eq!(problem.path, "kubernetes.kind");
    assert_eq!(problem.layers, [["rollout", "to"]]);
}

#[test]
fn a_setting_of_the_other_kind_of_controller_gets_one_warning() {
    let warned = |kubernetes| -> Vec<String> {
        let scenario = json!({"kubernetes": kubernetes, "rollout": {"to": {"toy.startup": "1s"}}});
        plan(scenario).unwrap().notes().warnings.iter().map(|it| it.path.clone()).collect()
    };
    assert_eq!(warned(json!({"maxSurge": 1})), ["kubernetes.maxSurge"]);
    assert_eq!(warned(json!({"kind": "Deployment", "partition": 1})), ["kubernetes.partition"]);
}
