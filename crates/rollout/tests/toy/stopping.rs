//! The grace period, the preStop hook, SIGTERM and SIGKILL.

use rollcast_ledger::Metric;
use rollcast_ledger::timeline::PodState;
use serde_json::json;

use crate::story::run;

const SIGKILL: &str = "Kill(GraceExpired)";

#[test]
fn sigkill_follows_sigterm_by_what_the_hook_left_of_the_grace_period_and_at_least_two_seconds() {
    for (needs, sigterm, sigkill) in [
        ("0s", 0.0, 30.0),
        ("10s", 10.0, 30.0),
        ("10500ms", 10.5, 30.5),
        ("29s", 29.0, 31.0),
        ("45s", 30.0, 32.0),
    ] {
        for hook in [json!({"sleep": needs}), json!({"shutdown_api": {}})] {
            let story = run(json!({
                "toy": {"replicas": 1, "shutdown": "1h", "hook": needs},
                "kubernetes": {"preStop": hook},
            }));
            assert_eq!([story.when("Term"), story.when(SIGKILL)], [[sigterm], [sigkill]], "{hook}");
            assert_eq!(story.metric(Metric::ForcedKills), 1.0);
        }
    }
}

#[test]
fn a_pod_goes_as_soon_as_its_process_has_exited() {
    let story = run(json!({"toy": {"replicas": 1}}));
    assert_eq!(story.entered(PodState::Gone), "toy-0@5");
    assert_eq!((story.when(SIGKILL), story.metric(Metric::ForcedKills)), (vec![], 0.0));
}

#[test]
fn a_new_grace_period_and_hook_first_help_in_the_next_rollout() {
    let story = run(json!({
        "toy": {"replicas": 1, "shutdown": "40s"},
        "rollout": {"phases": [
            {"to": {"kubernetes.terminationGracePeriodSeconds": 60, "kubernetes.preStop.sleep": "8s"}},
            {},
        ]},
    }));
    assert_eq!(story.when("Term"), [0.0, 40.0]);
    assert_eq!([story.when(SIGKILL), story.when("Exited")], [[30.0], [80.0]]);
}

#[test]
fn a_process_that_never_hears_sigterm_works_on_until_sigkill() {
    let story = run(json!({"faults": [{"at": "0s", "swallow_sigterm": "toy-2"}]}));
    assert_eq!(story.who(SIGKILL), "toy-2@30");
    assert_eq!(story.who("Term"), "toy-1@32 toy-0@39");
}

#[test]
fn with_no_grace_period_there_is_no_hook_and_the_replacement_does_not_wait() {
    let story = run(json!({
        "toy": {"replicas": 1},
        "kubernetes": {"terminationGracePeriodSeconds": 0, "preStop": {"sleep": "10s"}},
    }));
    assert_eq!([story.when("Term"), story.times(PodState::Scheduling)], [[0.0], [0.0]]);
    assert_eq!(story.when(SIGKILL), [2.0]);
}

#[test]
fn a_crash_runs_no_hook_and_a_death_during_the_hook_ends_the_stop() {
    let story = run(json!({
        "kubernetes": {"preStop": {"shutdown_api": {}}},
        "rollout": {"strategy": "none"},
        "faults": [
            {"at": "0s", "crash": "toy-0"},
            {"at": "20s", "stop": "toy-1"},
            {"at": "21s", "crash": "toy-1"},
        ],
    }));
    assert_eq!([story.who("PreStop"), story.who("Term")], ["toy-1@20", ""]);
    assert_eq!(story.entered(PodState::Gone), "toy-1@21");
}

#[test]
fn a_pod_with_no_container_goes_at_once() {
    let story = run(json!({
        "rollout": {"strategy": "none"},
        "faults": [{"at": "0s", "kill": "toy-0"}, {"at": "1s", "stop": "toy-0"}],
    }));
    assert_eq!([story.entered(PodState::Gone), story.who("Start")], ["toy-0@0 toy-0@1", "toy-0@3"]);
}
