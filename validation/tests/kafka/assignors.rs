//! Decisions of Kafka's own assignor classes.

use std::collections::{BTreeMap, BTreeSet};

use rollcast_validation::assignors::{Case, Partitions};
use rollcast_validation::truth;
use serde::Deserialize;

type Decision = BTreeMap<String, Partitions>;

#[derive(Deserialize)]
struct Recorded {
    id: String,
    #[serde(flatten)]
    case: Case,
    expected: Decision,
    exact: bool,
}

fn flat(partitions: &Partitions) -> BTreeSet<(&String, &u32)> {
    partitions.iter().flat_map(|(topic, all)| all.iter().map(move |one| (topic, one))).collect()
}

/// What hash order cannot change: the sorted partition counts, and how many partitions stay.
fn shape(case: &Case, decision: &Decision) -> (Vec<usize>, usize) {
    let mut counts: Vec<usize> = decision.values().map(|own| flat(own).len()).collect();
    counts.sort_unstable();
    let kept = case.members.iter().map(|m| (&flat(&m.owned) & &flat(&decision[&m.id])).len());
    (counts, kept.sum())
}

#[test]
fn every_assignor_decides_as_kafka_does() {
    let mut cases = 0;
    for name in
        ["range", "roundrobin", "sticky", "cooperative-sticky", "server-range", "server-uniform"]
    {
        let text = std::fs::read_to_string(truth(&format!("assignors/{name}.jsonl"))).unwrap();
        for line in text.lines() {
            let Recorded { id, case, expected, exact } = serde_json::from_str(line).unwrap();
            let decision = case.decide().unwrap();
            if exact {
                assert_eq!(decision, expected, "{id}");
            }
            assert_eq!(shape(&case, &decision), shape(&case, &expected), "{id}");
            let mut taken = BTreeSet::new();
            for member in &case.members {
                for partition in flat(&decision[&member.id]) {
                    assert!(member.topics.contains(partition.0) && taken.insert(partition), "{id}");
                }
            }
            cases += 1;
        }
    }
    assert_eq!(cases, 244);
}
