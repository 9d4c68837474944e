//! Pod watches and events.

use serde_json::{Value, json};

use crate::files::{Files, Pod, RESTART, restart, rfc3339};

/// Two pods, each replaced after its successor is Ready. The second outlasts its grace period.
pub(crate) fn surge() -> Files {
    let mut files = Files::default();
    for (index, at, exit) in [(0, 0.0, (14.0, 143)), (1, 14.0, (54.0, 137))] {
        let old = Pod::running(&format!("app-old{index}"), 0, [-500.0, -490.0, -480.0]);
        files.watch("ADDED", &old).watch(
            "ADDED",
            &Pod::running(&format!("app-new{index}"), 1, [at, at + 2.0, at + 10.0]),
        );
        files.watch("DELETED", &Pod { deleted: Some(at + 10.0), exited: Some(exit), ..old });
    }
    files
}

#[test]
fn a_watch_shows_the_length_and_the_costs_and_no_outage() {
    let pretty = |line: &str| format!("{:#}", serde_json::from_str::<Value>(line).unwrap());
    for seen in [surge().seen(), surge().map("", pretty).seen()] {
        let metrics = [
            "completed",
            "rollout_seconds",
            "forced_kills",
            "container_restarts",
            "extra_pod_seconds",
        ];
        assert_eq!(seen.get(metrics), [1.0, 24.0, 1.0, 0.0, 54.0].map(Some));
        assert_eq!(seen.outages(), [None; 3]);
        // The probe's wait and the preStop hook are left out, and so is the pod that was killed.
        let timings =
            ["kubernetes.timing.schedule", "kafka.timing.startup", "kafka.timing.shutdown"];
        assert_eq!(timings.map(|path| seen.timing(path)), [2.0, 7.0, 3.0].map(Some));
    }
}

#[test]
fn a_removal_with_no_time_gets_one_from_another_line_in_either_order() {
    let old = Pod::running("app-old", 0, [-500.0, -490.0, -480.0]);
    let stopping =
        Pod { deleted: Some(10.0), ..Pod::running("app-old", 0, [-500.0, -490.0, -480.0]) };
    let extra = |lines: [(&str, &Pod); 2]| {
        let mut files = Files::default();
        files.watch("ADDED", &Pod::running("app-new", 1, [0.0, 2.0, 30.0]));
        for (change, pod) in lines {
            files.watch(change, pod);
        }
        files.seen().get(["completed", "extra_pod_seconds"])
    };
    let (removal, deletion) = (("DELETED", &old), ("MODIFIED", &stopping));
    assert_eq!(
        [extra([deletion, removal]), extra([removal, deletion])],
        [[Some(1.0), Some(10.0)]; 2]
    );
}

#[test]
fn a_watch_that_is_cut_short_has_no_length() {
    let mut files = surge();
    let text = files.0.get_mut("watch.json").unwrap();
    text.truncate(text.len() - 50);
    let seen = files.seen();

    assert_eq!(seen.get(["completed", "rollout_seconds"]), [Some(0.0), None]);
    seen.warns("watch.json:6: an object is cut short");
}

#[test]
fn another_workloads_pods_are_left_out_and_named() {
    let mut files = surge();
    files.watch(
        "DELETED",
        &Pod {
            deleted: Some(-60.0),
            exited: Some((-30.0, 137)),
            ..Pod::running("web-0", 0, [-900.0; 3])
        },
    );
    let seen = files.seen();

    assert_eq!(seen.get(["rollout_seconds", "forced_kills"]), [Some(24.0), Some(1.0)]);
    seen.warns("the pods of web changed too");
}

#[test]
fn events_give_a_later_list_of_pods_its_start() {
    let event = |reason: &str, verb: &str, at| {
        let message = format!("{verb} Pod app-0 in StatefulSet app successful");
        json!({"reason": reason, "message": message, "lastTimestamp": rfc3339(at), "involvedObject": {"kind": "StatefulSet", "name": "app"}})
    };
    let list = |items: Vec<Value>| {
        format!("{:#}", json!({"kind": "List", "metadata": {}, "items": items}))
    };
    let mut files = Files::default();
    files.line(
        "events.json",
        &list(vec![
            event("SuccessfulDelete", "delete", 0.0),
            event("SuccessfulCreate", "create", 5.0),
        ]),
    );
    assert!(files.seen().variant().metrics.is_empty());

    files.line("pods.json", &list(vec![Pod::running("app-0", 1, [5.0, 6.0, 17.0]).json()]));
    assert_eq!(files.seen().get(["rollout_seconds", "forced_kills"]), [Some(17.0), None]);
}

#[test]
fn the_pods_tell_the_time_zone_of_logs_that_name_none() {
    let mut files = restart().map("", |line| line.replace(" 11:", " 20:").replace(" 12:", " 21:"));
    let old = |name| Pod::running(name, 0, [-110.0, -105.0, -95.0]);
    files
        .watch("ADDED", &old("app-1"))
        .watch("DELETED", &Pod { deleted: Some(-2.0), exited: Some((1.0, 0)), ..old("app-0") });
    files.watch("ADDED", &Pod::running("app-0", 0, [1.0, 2.0, 11.0]));
    let seen = files.seen();

    assert_eq!((seen.outages(), seen.timing("kafka.timing.startup")), (RESTART, Some(7.7)));
    seen.warns("UTC+9");
}
