use std::path::{Path, PathBuf};

use rollcast_rollout::Run;
use rollcast_scenario::{BASE, Diagnostic, ImportOptions, Imported, Source, import_sources};

use crate::{load, load_in};

pub(crate) fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../import/tests/files")
}

fn variants_of(files: &[&str]) -> Vec<String> {
    let paths: Vec<PathBuf> = files.iter().map(|file| samples().join(file)).collect();
    let scenario = load(&import(&paths).unwrap().scenario, &[]);
    scenario.variants().iter().map(|variant| variant.name.clone()).collect()
}

fn import(paths: &[std::path::PathBuf]) -> Result<Imported, Diagnostic> {
    let sources = paths.iter().map(|path| Source::read(path).unwrap());
    import_sources(sources.collect(), &ImportOptions::default())
}

#[test]
fn every_sample_imports_to_a_scenario_that_runs_and_equals_its_from() {
    for folder in samples().read_dir().unwrap() {
        for file in folder.unwrap().path().read_dir().unwrap() {
            let path = file.unwrap().path();
            let imported = import(std::slice::from_ref(&path));
            let text = imported.unwrap_or_else(|error| panic!("{error}")).scenario;
            assert!(!text.contains("hunter2"), "{text}");
            let copied = load(&text, &[]).resolve(BASE, &[]).unwrap();
            assert_eq!(copied.simulation.run(Run::new(1, 0)).waiting_for, None, "{text}");

            let from = format!("from: [{}]", path.file_name().unwrap().display());
            let pointed =
                load_in(path.parent().unwrap(), &from, &[]).unwrap().resolve(BASE, &[]).unwrap();
            assert_eq!(
                (pointed.hash, pointed.placeholders.len()),
                (copied.hash, copied.placeholders.len()),
                "{text}"
            );
        }
    }
}

#[test]
fn every_value_says_where_it_came_from() {
    let paths = ["pulsar/values.yaml", "pulsar/broker.conf"].map(|file| samples().join(file));
    let text = import(&paths).unwrap().scenario;
    let body = &text[text.find("\npulsar:").unwrap()..text.find("\n# `rollcast compare`").unwrap()];
    assert!(
        body.lines().all(|line| line.is_empty() || line.ends_with(':') || line.contains(" # ")),
        "{body}"
    );
    let comment = |key: &str| {
        body.lines().find(|line| line.contains(key)).unwrap().split(" # ").nth(1).unwrap()
    };
    assert!(comment("terminationGracePeriodSeconds: 90").ends_with("values.yaml:9"));
    assert_eq!(comment("kind: StatefulSet"), "Apache chart 4.7 (assumed)");
    assert_eq!(comment("msg_rate"), "PLACEHOLDER");
}

#[test]
fn the_variants_are_those_that_this_cluster_could_choose() {
    assert_eq!(
        variants_of(&["pulsar/values.yaml"]),
        ["base", "in-order", "rolling-update", "replace-pool", "longer-grace"]
    );
    assert_eq!(
        variants_of(&["kafka/application.yml"]),
        ["base", "cooperative", "static", "kip-848"]
    );
    assert_eq!(variants_of(&["kafka/clients.yaml"]), ["base", "static", "dynamic", "kip-848"]);
}

#[test]
fn what_the_files_lack_is_warned_of_until_the_scenario_sets_it() {
    let warnings = |own: &str| {
        let text = format!("from: [partitions.csv]\n{own}");
        load_in(&samples().join("sheets"), &text, &[]).unwrap().warnings().join("\n")
    };
    assert!(warnings("").contains("the number of pods; start-up times"));
    let left = warnings("kafka: {replicas: 2}");
    assert!(!left.contains("the number of pods") && left.contains("start-up times"), "{left}");
}
