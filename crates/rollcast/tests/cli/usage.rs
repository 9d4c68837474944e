//! Help, completions, the schema, `import`, and mistakes on the command line.

use rollcast_ledger::{Cause, Metric, Trigger};

use crate::harness::{Folder, KAFKA, says};

const COMMANDS: [&str; 11] = [
    "run",
    "compare",
    "sweep",
    "check",
    "tune",
    "explain",
    "import",
    "merge",
    "example",
    "schema",
    "completions",
];

#[test]
fn every_command_has_help_with_an_example_and_a_completion() {
    let folder = Folder::with(KAFKA, "");
    let scripts = ["bash", "zsh", "fish"].map(|shell| folder.out(&format!("completions {shell}")));
    for command in COMMANDS {
        let help = folder.out(&format!("{command} --help"));
        says(help.split_once("Examples:").unwrap().1, &format!("rollcast {command}"));
        scripts.iter().for_each(|script| says(script, command));
    }
}

#[test]
fn the_schema_describes_both_systems() {
    let schema: serde_json::Value =
        serde_json::from_str(&Folder::with("", "").out("schema")).unwrap();
    assert!(
        ["pulsar", "kafka", "checks"].iter().all(|key| schema["properties"].get(key).is_some())
    );
}

#[test]
fn an_import_pipes_into_a_comparison() {
    let folder = Folder::with("", "");
    folder
        .write("broker.conf", "brokerShutdownTimeoutMs=45000\nloadBalancerSheddingEnabled=false\n");
    let scenario = folder.out("import broker.conf");
    let ran = folder.pipe(&scenario, "compare - --runs 2");

    says(&scenario, "45000");
    assert_eq!(ran.status, 0, "{}", ran.err);
    says(&ran.out, "on-delete");
}

#[test]
fn mistakes_exit_2_with_a_hint() {
    let folder = Folder::with(KAFKA, "variants: {fast: {}}");
    for (line, words) in [
        ("run s.yaml --set kafka.replica=4", "replicas"),
        ("run s.yaml --variant fats", "fast"),
        ("run s.yaml --runs 0", "--runs"),
        ("run s.yaml --jobs 0", "--jobs"),
        ("explain s.yaml --worst downtime_second", "downtime_seconds"),
        ("check s.yaml --baseline s.yaml", "not a saved result"),
        ("check s.yaml --baseline s.yaml --tolerance 5", "5%"),
        ("compare - -", "only once"),
        ("example pulsar-strategy", "pulsar-strategies"),
    ] {
        folder.refuses(line, words);
    }
}

#[test]
fn the_manual_explains_every_metric_cause_and_trigger() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/metrics.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let names = (Metric::ALL.iter().map(|metric| metric.name()))
        .chain(Cause::ALL.iter().map(|cause| cause.name()))
        .chain(Trigger::ALL.iter().map(|trigger| trigger.name()));
    let missing: Vec<&str> =
        names.filter(|name| !manual.contains(&format!("| `{name}` |"))).collect();
    assert!(missing.is_empty(), "docs/metrics.md lacks {missing:?}");
}
