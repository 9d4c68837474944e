//! Replays of real rollouts.

use rollcast_ledger::Metric;
use rollcast_validation::{kafka, median_error};

#[test]
fn every_recorded_case_is_reproduced_within_tolerance() {
    let comparisons = kafka::comparisons().unwrap();
    let misses: Vec<String> =
        comparisons.iter().filter(|row| !row.passes()).map(ToString::to_string).collect();

    assert_eq!(comparisons.iter().filter(|row| row.metric == Metric::Rebalances).count(), 28);
    assert!(misses.is_empty(), "{misses:#?}");
    let median = median_error(&comparisons, Metric::UnavailableSeconds);
    assert!(median <= 0.03, "the median error of unavailable seconds is {median}");
}
