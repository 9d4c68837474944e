//! The library, beside the command line.

use rollcast::{Cluster, Progress, Scenario, Strategy};

use crate::harness::{Folder, KAFKA};

/// What a StatefulSet's rolling update does.
#[derive(Clone)]
struct HighestFirst;

impl Strategy for HighestFirst {
    fn step(&mut self, cluster: &mut Cluster) -> Progress {
        match cluster.pods().into_iter().rfind(|pod| !pod.upgraded) {
            _ if !cluster.is_available() => {}
            Some(pod) => cluster.delete(&pod),
            None => return Progress::Done,
        }
        Progress::Waiting("the pods")
    }
}

#[derive(Clone)]
struct Idle;

impl Strategy for Idle {
    fn step(&mut self, _: &mut Cluster) -> Progress {
        Progress::Done
    }
}

#[test]
fn the_library_gives_the_command_lines_result() {
    let forecast = Scenario::from_yaml(KAFKA).unwrap().compare().seed(4).runs(7).run().unwrap();
    let printed = Folder::with(KAFKA, "").out("compare s.yaml --seed 4 --runs 7 --format json");
    assert_eq!(forecast.to_json(), printed);
}

#[test]
fn a_wrong_scenario_is_an_error_of_input_with_its_line() {
    let error = Scenario::from_yaml("kafka:\n  replica: 3").err().unwrap();
    assert!(!error.is_io() && error.to_string().contains(":2: "), "{error}");
}

#[test]
fn a_custom_copy_of_the_rolling_update_scores_like_it_and_doing_nothing_does_not_win() {
    let scenario = Scenario::from_yaml(KAFKA).unwrap();
    let comparison = scenario.compare().strategy("copy", HighestFirst).strategy("idle", Idle);
    let forecast = comparison.run().unwrap();

    assert!(forecast.difference("copy", "downtime_seconds").unwrap().mean.abs() < 0.1);
    assert_eq!(forecast.summary("copy", "completed").unwrap().min, 1.0);
    assert_eq!(forecast.summary("idle", "completed").unwrap().max, 0.0);
    assert!(!forecast.best().contains(&"idle"));
}
