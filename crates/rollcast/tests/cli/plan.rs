//! `plan`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Folder, PULSAR, items, number, says};

/// Eager members with dear callbacks.
const EAGER: &str = "
runs: 12
kafka:
  replicas: 4
  topics: [{name: orders, partitions: 16, msg_rate: 400}]
  consumer: {partition.assignment.strategy: RangeAssignor}
  app: {commit: after-batch, ready_when: joined}
  timing: {startup: {min: 10s, max: 20s}, assign: 1s, revoke: 500ms}
kubernetes: {kind: Deployment, readinessProbe: {periodSeconds: 5}}
";

const ASSIGNOR: &str = "kafka.consumer.partition.assignment.strategy";

fn downtime(variant: &Value) -> f64 {
    number(&variant["metrics"]["downtime_seconds"]["mean"])
}

fn paths(changes: &Value) -> Vec<&str> {
    changes.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn on_a_small_grid_it_comes_within_a_tenth_of_the_best_point() {
    let grace = "--vary kubernetes.terminationGracePeriodSeconds=5,15,60";
    for (scenario, vary) in [
        (PULSAR, format!("{grace} --vary rollout.strategy=rolling-update,on-delete,replace-pool")),
        (EAGER, format!("--vary {ASSIGNOR}=RangeAssignor,CooperativeStickyAssignor --vary kubernetes.maxSurge=1,2,4 --vary kubernetes.maxUnavailable=0,1")),
        // Too many points to try them all, so it climbs.
        (EAGER, "--vary kubernetes.maxSurge=0..4 --vary kubernetes.maxUnavailable=1..4 --vary kubernetes.minReadySeconds=0..60:10".to_owned()),
    ] {
        let folder = Folder::with(scenario, "");
        let grid = folder.json(&format!("sweep s.yaml --seed 2 {vary}"));
        let best = items(&grid["variants"]).iter().map(downtime).fold(f64::INFINITY, f64::min);
        let result = folder.json(&format!("plan s.yaml {vary}"));

        assert_eq!((&result["seed"], &result["variants"][2]["name"]), (&json!(2), &json!("next-rollout")));
        assert!(downtime(&result["variants"][2]) <= 1.1 * best, "{} misses {best}", result["plan"]["changes"]);
        assert!(best < 0.9 * downtime(&result["variants"][0]), "{vary} holds nothing better than today");
    }
}

#[test]
fn from_eager_to_cooperative_takes_two_rollouts_and_the_saved_scenario_has_both() {
    let folder = Folder::with(EAGER, "checks: [completed.min == 1]");
    let result = folder
        .json(&format!("plan s.yaml --vary {ASSIGNOR}=CooperativeStickyAssignor --save p.yaml"));
    let steps = items(&result["plan"]["steps"]);

    assert_eq!(steps.len(), 2);
    says(
        &steps[0]["snippets"].to_string(),
        "CooperativeStickyAssignor,org.apache.kafka.clients.consumer.RangeAssignor",
    );
    folder.exits(0, "check p.yaml");
    let saved = folder.json("compare p.yaml --seed 2");
    for (ours, theirs) in items(&saved["variants"]).iter().zip(&items(&result["variants"])[1..]) {
        assert_eq!(ours["samples"], theirs["samples"]);
    }
    let idle = "--variant base --set rollout={strategy:\\ none} --format json";
    let hash = |file| {
        serde_json::from_str::<Value>(&folder.out(&format!("compare {file} {idle}"))).unwrap()["variants"][0]["scenario_hash"].clone()
    };
    assert_eq!(hash("p.yaml"), hash("s.yaml"), "what runs at time 0 is unchanged");
}

#[test]
fn it_mends_a_failing_check_in_the_planned_rollout_too_and_offers_a_cheaper_plan() {
    let folder = Folder::with(PULSAR, "checks: [max_outage_seconds.max < 10]");
    let result = folder.json("plan s.yaml --save p.yaml --runbook r.sh");
    let plan = &result["plan"];

    folder.exits(1, "check s.yaml");
    folder.exits(0, "check p.yaml");
    assert!(folder.read("r.sh").starts_with("#!"));
    assert!(downtime(&result["variants"][2]) < downtime(&result["variants"][0]) / 2.0);
    assert!(items(&plan["reasons"]).iter().all(|reason| !items(&reason["gains"]).is_empty()));
    assert!(!items(&plan["alternatives"]).is_empty());
    assert_eq!(folder.json("plan s.yaml --jobs 1"), result, "the same seed gives the same plan");
}

#[test]
fn it_keeps_what_it_is_told_to_and_never_changes_the_world() {
    let folder = Folder::with(PULSAR, "");
    let plan = &folder.json("plan s.yaml --keep rollout --keep pulsar.conf")["plan"];

    assert!(!paths(&plan["changes"]).is_empty());
    assert!(paths(&plan["changes"]).iter().all(|path| path.starts_with("kubernetes.")), "{plan}");
    folder.refuses(
        "plan s.yaml --vary pulsar.timing.bundle_unload=1ms,2ms",
        "not an operator's to choose",
    );
    folder.refuses("plan s.yaml --keep kubernetes.preStopp", "preStop");
    folder.refuses("plan s.yaml --save s.yaml", "is an input");
}

#[test]
fn it_uses_the_consumer_protocol_only_on_a_stated_release_that_has_it() {
    for release in ["null", "3.7"] {
        let result =
            Folder::with(EAGER, "").json(&format!("plan s.yaml --set kafka.release={release}"));
        assert!(!result["plan"].to_string().contains("group.protocol"), "{release}");
    }
}

#[test]
fn where_no_plan_passes_it_exits_1() {
    let folder = Folder::with(EAGER, "checks: [rollout_seconds.max < 1]");
    says(&folder.exits(1, "plan s.yaml --vary kubernetes.maxSurge=1,4").out, "No plan passes");
}

#[test]
fn the_patch_applies_keeps_comments_and_leaks_no_secret() {
    let folder = Folder::with(
        "runs: 12\nfrom: [consumer.properties]\nkafka: {replicas: 4, topics: [{name: a, partitions: 16, msg_rate: 400}], timing: {assign: 1s, revoke: 1s}, app: {ready_when: joined, commit: after-batch}}\nkubernetes: {readinessProbe: {periodSeconds: 5}}",
        "",
    );
    let properties = "# ours\ngroup.id=orders\nssl.key.password=hunter2\npartition.assignment.strategy=org.apache.kafka.clients.consumer.RangeAssignor,org.apache.kafka.clients.consumer.CooperativeStickyAssignor\n";
    folder.write("consumer.properties", properties);
    folder.out(&format!("plan s.yaml --vary {ASSIGNOR}=CooperativeStickyAssignor --patch c.patch --save p.yaml --set kafka.consumer.sasl.jaas.config=hunter2"));

    assert_eq!(folder.read("consumer.properties"), properties);
    assert!(!(folder.read("c.patch") + &folder.read("p.yaml")).contains("hunter2"));
    // Testing needs Rust alone, so the patch is applied only where the tool exists.
    if let Ok(done) =
        Command::new("patch").args(["-p1", "-i", "c.patch"]).current_dir(folder.path("")).output()
    {
        assert!(done.status.success());
        assert_eq!(
            folder.read("consumer.properties"),
            properties.replace("org.apache.kafka.clients.consumer.RangeAssignor,", "")
        );
    }
}

#[test]
fn runs_made_by_workers_give_the_same_plan() {
    let (folder, line) =
        (Folder::with(EAGER, ""), "plan s.yaml --vary kubernetes.maxSurge=2,4 --format json");
    let mut planner = folder.command(&format!("{line} --delegate")).spawn().unwrap();
    let (mut asked, mut answers) =
        (BufReader::new(planner.stdout.take().unwrap()), planner.stdin.take().unwrap());
    let mut batches = 0;
    loop {
        let jobs: Value =
            serde_json::from_str(&asked.by_ref().lines().next().unwrap().unwrap()).unwrap();
        if items(&jobs).is_empty() {
            break;
        }
        let done = items(&jobs)
            .iter()
            .map(|job| folder.out(&format!("plan s.yaml --job '{job}'")).trim().to_owned());
        writeln!(answers, "[{}]", done.collect::<Vec<_>>().join(",")).unwrap();
        folder.refuses(
            &format!("plan s.yaml --set kafka.replicas=5 --job '{}'", jobs[0]),
            "another scenario",
        );
        batches += 1;
    }
    let mut result = String::new();
    asked.read_to_string(&mut result).unwrap();

    assert!(planner.wait().unwrap().success() && batches > 1);
    assert_eq!(result, folder.out(line));
}

#[test]
fn a_tier_with_no_pod_to_spare_gets_one_and_no_other_does() {
    let stack = "
runs: 8
pulsar: {brokers: 3, namespaces: [{name: a/b, bundles: 6, msg_rate: 600}]}
tiers: {bookies: {replicas: 3}, proxies: {replicas: 1}}
rollout: {tiers: [proxies]}
";
    let changes = &Folder::with(stack, "").json("plan s.yaml")["plan"]["changes"];
    assert_eq!(changes["tiers.proxies.replicas"], 2);
    assert_eq!(changes.get("tiers.bookies.replicas"), None);
}
