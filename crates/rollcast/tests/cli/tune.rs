//! `tune`.

use crate::harness::{Folder, KAFKA, PULSAR, number, says};

const SESSION: &str = "kafka.consumer.session.timeout.ms";

#[test]
fn a_session_that_is_too_short_is_raised_to_cover_the_restart_in_every_variant() {
    let (checks, line) =
        ("checks: [rebalances.max == 0]\n", format!("tune s.yaml --set {SESSION}=10000"));
    let timeout = |folder: &Folder| number(&folder.json(&line)["tuning"]["settings"][SESSION]);
    let folder = Folder::with(KAFKA, checks);
    let found = timeout(&folder);

    // A restart takes up to 33 s, and the last heartbeat may be 3 s old.
    assert!((35_000.0..=45_000.0).contains(&found), "{found}");
    says(&folder.out(&line), &format!("session.timeout.ms={found}"));
    let slow = format!("{checks}variants: {{slow: {{kubernetes.timing.schedule: 23s}}}}");
    assert!(timeout(&Folder::with(KAFKA, &slow)) >= found + 10_000.0);
}

#[test]
fn a_setting_that_passes_is_kept() {
    let tuning =
        &Folder::with(KAFKA, "checks: [rebalances.max == 0]").json("tune s.yaml")["tuning"];
    assert_eq!((&tuning["kept"], number(&tuning["settings"][SESSION])), (&true.into(), 60_000.0));
    assert_eq!(tuning["breach_chance"], 0.0);
}

#[test]
fn a_short_session_wins_only_where_a_needless_rebalance_is_cheap() {
    let best = |callbacks| {
        let line = format!(
            "tune s.yaml --vary {SESSION}=6000,20000,45000 --minimize downtime_seconds \
             --set kafka.consumer.group.instance.id=null --set kafka.timing.assign={callbacks}"
        );
        let tuning = &Folder::with(KAFKA, "").json(&line)["tuning"];
        assert!(tuning["fault_rates"].is_array());
        number(&tuning["settings"][SESSION])
    };
    assert_eq!(best("0s"), 6000.0);
    assert!(best("3s") > 6000.0);
}

#[test]
fn no_answer_leaves_the_cluster_overloaded() {
    // The traffic takes four brokers whole.
    let scenario = "runs: 5\nsettle_limit: 10m\nchecks: [max_outage_seconds.max < 10]
pulsar: {release: '4.0', namespaces: [{name: a/b, bundles: 64, msg_rate: 200000}]}";
    let folder = Folder::with(scenario, "");
    let result = folder.json("tune s.yaml --vary pulsar.brokers=2..9");

    assert!(number(&result["tuning"]["settings"]["pulsar.brokers"]) > 5.0);
    assert_eq!(result["variants"][0]["metrics"]["failed_sends"]["max"], 0.0);
    says(&folder.exits(1, "tune s.yaml --vary pulsar.brokers=2,3").out, "stays overloaded");
}

#[test]
fn the_answer_holds_if_an_assumed_wait_is_twice_as_long() {
    let folder = Folder::with(KAFKA, "checks: [rebalances.max == 0]");
    let found = |startup| {
        let line = format!(
            "tune s.yaml --set {SESSION}=6000 --set kubernetes.minReadySeconds=200 --set 'kafka.timing.startup={startup}'"
        );
        number(&folder.json(&line)["tuning"]["settings"][SESSION])
    };
    assert!(found("null") > 1.3 * found("{median: 20s, p99: 45s}"));
}

#[test]
fn the_grace_period_comes_as_helm_values_that_help_one_rollout_later() {
    let folder = Folder::with(PULSAR, "checks: [forced_kills.max == 0]");
    let grace = "kubernetes.terminationGracePeriodSeconds";
    let result = folder.json("tune s.yaml");
    let found = number(&result["tuning"]["settings"][grace]);

    assert_eq!(result["seed"], 2, "the figures are from a fresh seed");
    folder.exits(0, &format!("check s.yaml --set {grace}={found}"));
    folder.exits(1, &format!("check s.yaml --set {grace}={}", found / 2.0 - found / 2.0 % 1.0));
    let table = folder.out("tune s.yaml");
    says(&table, &format!("broker: gracePeriod: {found}"));
    says(&table, "only after one more rollout");
}

#[test]
fn a_point_that_passes_by_luck_is_not_confirmed() {
    let folder = Folder::with(KAFKA, "");
    let downtime = |seed| {
        let result = folder.json(&format!("run s.yaml --seed {seed}"));
        number(&result["variants"][0]["metrics"]["downtime_seconds"]["mean"])
    };
    let lucky = (1..20).find(|seed| downtime(*seed) < downtime(seed + 1)).unwrap();
    let limit = f64::midpoint(downtime(lucky), downtime(lucky + 1));
    let folder = Folder::with(KAFKA, &format!("checks: [downtime_seconds.mean < {limit}]"));

    let ran = folder.exits(1, &format!("tune s.yaml --seed {lucky} --vary kafka.replicas=3"));
    says(&ran.out, "Nothing meets the checks");
}

#[test]
fn minimize_takes_the_best_of_the_points_that_pass() {
    let folder = Folder::with(KAFKA, "checks: [downtime_seconds.mean > 15]");
    let line =
        "tune s.yaml --vary kafka.timing.startup=30s,20s,10s --minimize max_outage_seconds.p95";
    assert_eq!(folder.json(line)["tuning"]["settings"]["kafka.timing.startup"], "20s");
}

#[test]
fn where_nothing_passes_it_shows_the_nearest() {
    let folder = Folder::with(KAFKA, "checks: [downtime_seconds.mean < 1]");
    let table = folder.exits(1, "tune s.yaml --vary kafka.timing.startup=10s..30s:10s").out;

    says(&table, "The nearest is startup=10s");
    folder.refuses("tune s.yaml --vary kafka.replica=1,2", "replicas");
    Folder::with(KAFKA, "").refuses("tune s.yaml", "nothing to tune for");
}

#[test]
fn a_variant_with_no_use_for_the_usual_axis_is_checked_as_it_is() {
    let more = "checks: [completed.min == 1]
variants:
  new: {kafka.consumer.group.protocol: consumer, kafka.consumer.session.timeout.ms: null}";
    let folder = Folder::with(KAFKA, more);
    let ran = folder.exits(0, "tune s.yaml --html p.html");

    says(&ran.err, "`new` does not use kafka.consumer.session.timeout.ms");
    says(&ran.out, "pass new completes, min == 1");
}

#[test]
fn an_axis_that_the_checks_do_not_depend_on_gets_a_warning() {
    let told = |status, check| {
        let folder = Folder::with(KAFKA, &format!("checks: [{check}]"));
        folder.exits(status, "tune s.yaml --vary kafka.replicas=2,3").err
    };
    says(&told(0, "lost_messages.max < 1"), "may set no bound on kafka.replicas");
    says(&told(1, "lost_messages.max > 1"), "kafka.replicas will not help");
}

#[test]
fn a_rollout_of_the_bookies_alone_tunes_their_pace() {
    const PACE: &str = "tiers.bookies.kubernetes.minReadySeconds";
    let stack = |tiers, check| {
        let rest = format!("tiers: {{bookies: {{replicas: 4}}}}\nrollout: {{tiers: [{tiers}]}}");
        Folder::with(PULSAR, &format!("{rest}\nchecks: [{check}]"))
    };
    let tuning = &stack("bookies", "completed.min == 1").json("tune s.yaml")["tuning"];
    assert_eq!((&tuning["kept"], number(&tuning["settings"][PACE])), (&true.into(), 0.0));

    let hopeless = stack("bookies, brokers", "completed.min > 1");
    says(&hopeless.exits(1, "tune s.yaml --vary pulsar.brokers=3,4 --runs 2").err, PACE);
}
