//! Each kind of file, with the values that it must give.

mod kafka;
mod mutations;
mod pulsar;
mod sheets;

use std::path::{Path, PathBuf};

use rollcast_document::{Diagnostic, Source};
use rollcast_import::{Catalogue, Import, Options};

fn catalogue() -> Catalogue {
    Catalogue {
        broker_keys: vec![
            "metadataStoreSessionTimeoutMillis",
            "brokerShutdownTimeoutMs",
            "loadBalancerSheddingEnabled",
            "loadBalancerLoadSheddingStrategy",
        ],
        other_broker_keys: vec![],
        consumer_keys: vec![
            "session.timeout.ms",
            "heartbeat.interval.ms",
            "max.poll.records",
            "max.poll.interval.ms",
            "group.instance.id",
            "partition.assignment.strategy",
            "enable.auto.commit",
        ],
    }
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files")
}

/// Each of `files` is a sample's path, or else the text of a file.
fn try_import(files: &[&str], options: &Options) -> Result<Import, Diagnostic> {
    let source = |file: &&str| match std::fs::read(folder().join(file)) {
        Ok(bytes) => Source::decode(file.rsplit('/').next().unwrap(), &bytes),
        Err(_) => Source::new("typed", *file),
    };
    rollcast_import::read(files.iter().map(source), options, &catalogue())
}

#[track_caller]
fn import(files: &[&str]) -> Import {
    import_with(files, &Options::default())
}

#[track_caller]
fn import_with(files: &[&str], options: &Options) -> Import {
    let import = try_import(files, options).unwrap_or_else(|error| panic!("{error}"));
    assert!(!format!("{import:?}").contains("hunter2"), "a credential got through");
    import
}

#[track_caller]
fn refusal(files: &[&str]) -> String {
    try_import(files, &Options::default()).unwrap_err().to_string()
}

/// Each line of `expected` is `path = value`, where `-` means that it is not set.
#[track_caller]
fn assert_values(import: &Import, expected: &str) {
    for (path, value) in expected.trim().lines().map(|line| line.trim().split_once(" = ").unwrap())
    {
        assert_eq!(import.get(path).map_or("-".into(), ToString::to_string), value, "{path}");
    }
}

#[track_caller]
fn assert_mentions(import: &Import, parts: &[&str]) {
    let said = format!("{:#?}", (&import.warnings, &import.missing, &import.notes));
    for part in parts {
        assert!(said.contains(part), "`{part}` is not in {said}");
    }
}

#[test]
fn files_of_two_systems_or_of_none_are_refused() {
    assert!(refusal(&["pulsar/broker.conf", "kafka/application.yml"]).contains("one system"));
    for text in
        ["just some words", "", "colour=red", "colour: red", "{apiVersion: v1, kind: Service}"]
    {
        assert!(refusal(&[text]).contains("nothing here describes"), "{text}");
    }
}

#[test]
fn a_line_that_resembles_another_format_does_not_decide_a_files_kind() {
    let values =
        "# logged with topic, partition, topics\npulsar_port: 6650\nbroker: {replicaCount: 4}";
    assert_values(&import(&[values]), "pulsar.brokers = 4");
}

#[test]
fn a_broken_file_is_placed_but_not_quoted() {
    let refusal = refusal(&["broker:\n  key: [hunter2\n"]);
    assert!(refusal.starts_with("typed:") && !refusal.contains("hunter2"), "{refusal}");
}
