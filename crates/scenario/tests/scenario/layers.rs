use rollcast_scenario::{BASE, Override};

use crate::{load, value};

const GRACE: &str = "kubernetes.terminationGracePeriodSeconds";

#[test]
fn a_point_beats_a_variant_which_beats_set_which_beats_the_file() {
    let text = format!(
        "kafka: {{}}\nkubernetes: {{terminationGracePeriodSeconds: 1}}\nvariants: {{v: {{{GRACE}: 3}}}}"
    );
    let scenario = load(&text, &[&format!("{GRACE}=2")]);
    let point = [Override::from_yaml("--vary", GRACE, "4").unwrap()];
    let grace = |variant, extra| value(&scenario.resolve(variant, extra).unwrap(), GRACE);
    assert_eq!([grace(BASE, &[]), grace("v", &[]), grace("v", &point)], ["2", "3", "4"]);
}

#[test]
fn spelling_and_order_do_not_change_the_hash_but_a_value_does() {
    let hash = |text: &str| load(text, &[]).resolve(BASE, &[]).unwrap().hash;
    let plain =
        hash("kafka: {replicas: 10, consumer: {max.poll.records: 5}, timing: {startup: 90s}}");
    let odd = "name: x\nseed: 9\nfaults:\nkafka:\n  timing: {startup: 1m30s} # slow\n  \
               consumer: {max: {poll: {records: '5'}}}\n  replicas: 1e1";
    assert_eq!(hash(odd), plain);
    assert_ne!(hash(&odd.replace("1e1", "11")), plain);
}

#[test]
fn null_in_a_revision_takes_a_setting_away() {
    let text = "kafka: {consumer: {session.timeout.ms: 6000, heartbeat.interval.ms: 1000}}\n\
                rollout:\n  to:\n    kafka.consumer.group.protocol: consumer";
    assert!(crate::load_in("".as_ref(), text, &[]).is_err());
    load(
        &format!(
            "{text}\n    kafka.consumer.session.timeout.ms: null\n    kafka.consumer.heartbeat.interval.ms: ~"
        ),
        &[],
    );
}

#[test]
fn a_placeholder_is_listed_until_its_value_changes() {
    let text = "kafka: {replicas: 3}\nplaceholders: {kafka.replicas: 3}";
    let listed = |set| load(text, set).resolve(BASE, &[]).unwrap().placeholders.len();
    assert_eq!((listed(&[]), listed(&["kafka.replicas=4"])), (1, 0));
}

#[test]
fn a_warning_has_its_line_and_is_given_once_for_all_variants() {
    let scenario = load("kafka:\n  consumer: {sesion.timeout.ms: 1}\nvariants: {a: {}, b: }", &[]);
    assert_eq!(scenario.variants().len(), 3);
    let [warning] = scenario.warnings() else { panic!("{:?}", scenario.warnings()) };
    assert!(
        warning.starts_with("test.yaml:2:") && warning.contains("`session.timeout.ms`"),
        "{warning}"
    );
}

#[test]
fn a_nested_override_replaces_its_block_and_is_warned_of() {
    let scenario =
        load("kafka: {replicas: 9}\nvariants: {v: {kafka: {app: {concurrency: 2}}}}", &[]);
    assert_eq!(value(&scenario.resolve("v", &[]).unwrap(), "kafka.replicas"), "-");
    assert!(scenario.warnings()[0].contains("`replicas` and its like are lost"));
}
