use std::time::Duration;

use rollcast_import::Options;

use crate::{assert_mentions, assert_values, import, import_with, refusal, try_import};

#[test]
fn without_a_profile_only_the_base_document_counts() {
    let found = import(&["kafka/application.yml"]);
    assert_values(
        &found,
        "kafka.consumer.session.timeout.ms = 20000
         kafka.consumer.heartbeat.interval.ms = 2000
         kafka.consumer.max.poll.records = 50
         kafka.consumer.group.instance.id = -
         kafka.app.concurrency = 2
         kafka.app.shutdown_phase_timeout = 40s
         kafka.app.commit = after-batch",
    );
    assert_eq!(found.name.as_deref(), Some("mailer-eu"));
    assert_mentions(&found, &["session-timeout` does nothing", "--profile"]);
}

#[test]
fn a_flag_chooses_the_profile() {
    let with = |names: &[&str]| Options {
        profiles: names.iter().map(|n| (*n).into()).collect(),
        ..Options::default()
    };
    assert_values(
        &import_with(&["kafka/application.yml"], &with(&["live"])),
        "kafka.consumer.session.timeout.ms = 70000
         kafka.consumer.partition.assignment.strategy = \"CooperativeStickyAssignor,RangeAssignor\"",
    );
    let testing = import_with(&["kafka/application.yml"], &with(&["live", "test"]));
    assert_values(&testing, "kafka.consumer.session.timeout.ms = 20000");
}

#[test]
fn the_pods_environment_completes_the_applications_file() {
    let found = import(&["kafka/list.yaml", "kafka/application.yml"]);
    assert_values(
        &found,
        "kafka.replicas = 2
         kafka.app.concurrency = 3
         kafka.app.on_sigterm = ignored
         kafka.consumer.session.timeout.ms = 100000
         kafka.consumer.group.instance.id = \"${POD_NAME}\"
         kafka.consumer.max.poll.interval.ms = -
         kubernetes.readinessProbe.periodSeconds = 6
         kubernetes.preStop.sleep = 10s
         kubernetes.minReadySeconds = 5",
    );
    assert_mentions(&found, &["from a Secret", "swallows SIGTERM", "only 35 s"]);
}

#[test]
fn a_plain_consumer_is_found_among_other_workloads() {
    let found = import(&["kafka/clients.yaml"]);
    assert_values(
        &found,
        "kafka.replicas = 4
         kafka.consumer.group.instance.id = \"sorter-${POD_NAME}\"
         kafka.consumer.partition.assignment.strategy = cooperative-sticky
         kafka.app.client = librdkafka
         kafka.consumer.session.timeout.ms = 60000
         kafka.topics = [{name: letters, partitions: 8, msg_rate: 400}, {name: parcels, partitions: 12, msg_rate: 600}]
         kubernetes.maxSurge = \"50%\"",
    );
    let made_up = ["letters].msg_rate", "parcels].partitions", "parcels].msg_rate"];
    assert_eq!(found.placeholders, made_up.map(|rest| format!("kafka.topics[{rest}")));
}

#[test]
fn a_flag_chooses_the_workload_where_it_is_open() {
    let second = "kind: Deployment\nmetadata: {name: twin}\nspec: {replicas: 9, template: {spec: {containers: \
                  [{name: app, env: [{name: KAFKA_GROUP_ID, value: twins}]}]}}}";
    assert!(refusal(&["kafka/clients.yaml", second]).contains("--workload: sorter, twin"));
    let named = |name: &str| Options { workload: Some(name.into()), ..Options::default() };
    assert_values(
        &import_with(&["kafka/clients.yaml", second], &named("twin")),
        "kafka.replicas = 9",
    );
    let slip = try_import(&["kafka/clients.yaml"], &named("sortr")).unwrap_err();
    assert_eq!(slip.hint(), Some("did you mean `sorter`?"));
}

#[test]
fn a_patch_changes_only_what_it_names() {
    let patch = "kind: Deployment\nmetadata: {name: sorter}\nspec: {replicas: 6, template: {spec: {containers: \
                 [{name: app, env: [{name: KAFKA_MAX_POLL_RECORDS, value: '10'}]}]}}}";
    let found = import(&["kafka/clients.yaml", patch]);
    assert_values(
        &found,
        "kafka.replicas = 6\nkafka.consumer.max.poll.records = 10\nkubernetes.maxUnavailable = 0",
    );
    assert_eq!(found.name.as_deref(), Some("sorters"));
}

#[test]
fn cloud_stream_bindings_name_the_group_and_topics() {
    let found = import(&["kafka/application.properties"]);
    assert_values(
        &found,
        "kafka.app.concurrency = 4
         kafka.consumer.max.poll.records = 25
         kafka.consumer.group.instance.id = \"${POD_NAME}\"
         kafka.topics = [{name: scans, partitions: 36, msg_rate: 1800}]",
    );
    assert_eq!(found.name.as_deref(), Some("scanners"));
}

#[test]
fn kafka_streams_is_named_as_not_modelled() {
    assert_mentions(&import(&["spring.kafka.streams.application-id=joiner"]), &["Kafka Streams"]);
}

#[test]
fn two_snapshots_and_their_gap_give_rates() {
    assert_mentions(
        &import(&["kafka/describe.txt"]),
        &["--gap 60s", "lag was 15", "left out: old"],
    );
    let options = Options { gap: Some(Duration::from_secs(60)), ..Options::default() };
    assert_values(
        &import_with(&["kafka/describe.txt"], &options),
        "kafka.replicas = 2
         kafka.consumer.group.instance.id = -
         kafka.topics = [{name: letters, partitions: 2, msg_rate: 40, partition_rates: [10, 30]}]",
    );
}

#[test]
fn the_list_of_members_shows_the_idle_ones() {
    assert_values(
        &import(&["kafka/members.txt"]),
        "kafka.replicas = 3
         kafka.topics = [{name: letters, partitions: 3, msg_rate: 150}, {name: parcels, partitions: 1, msg_rate: 50}]",
    );
}

#[test]
fn a_token_that_the_build_has_not_filled_in_is_unknown() {
    let found = import(&[
        "version: @project.version@\nspring.kafka.consumer:\n  max-poll-records: @records@\n  heartbeat-interval: 1s",
    ]);
    assert_values(&found, "kafka.consumer.heartbeat.interval.ms = 1000");
    assert_mentions(&found, &["typed:3: nothing sets records"]);
}

#[test]
fn json_in_the_environment_counts_and_a_sidecar_does_not() {
    let manifest = r#"{kind: Deployment, metadata: {name: a}, spec: {template: {spec: {containers: [
        {name: istio-proxy, readinessProbe: {periodSeconds: 2}}, {name: main, readinessProbe: {periodSeconds: 7}}]}}}}"#;
    assert_values(&import(&[manifest]), "kubernetes.readinessProbe.periodSeconds = 7");
    let json = r#"name: main, env: [{name: SPRING_APPLICATION_JSON, value: '{"spring.kafka": {"listener.concurrency": 5}}'}]"#;
    assert_values(&import(&[&manifest.replace("name: main", json)]), "kafka.app.concurrency = 5");
}

#[test]
fn members_are_counted_whatever_their_ids_hold() {
    let clients = ["sarama", "app@pod (github.com/a/kafka-go)", "a b  c"];
    for (client, is_static) in clients.into_iter().flat_map(|c| [(c, false), (c, true)]) {
        let (mut offsets, mut members) = (
            "TOPIC PARTITION LOG-END-OFFSET CONSUMER-ID HOST CLIENT-ID\n".to_owned(),
            "CONSUMER-ID GROUP-INSTANCE-ID HOST CLIENT-ID #PARTITIONS\n".to_owned(),
        );
        for n in 0..6 {
            let instance = if is_static { format!("pod-{n}") } else { String::new() };
            let prefix = if is_static { &instance } else { client };
            let (id, host) = (format!("{prefix}-{n}fc8d6f1-581a-4472-bdf3-3515b4aee8c1"), n % 2);
            offsets += &format!("a {n} 9 {id} /10.0.0.{host} {client}\n");
            members += &format!("{id} {instance} /10.0.0.{host} {client} 1\n");
        }
        for found in [import(&[&offsets]), import(&[&members])] {
            assert_values(&found, "kafka.replicas = 2\nkafka.app.concurrency = 3");
            assert_eq!(
                found.get("kafka.consumer.group.instance.id").is_some(),
                is_static,
                "{client}"
            );
        }
    }
}
