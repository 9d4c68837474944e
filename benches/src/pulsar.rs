//! A rollout of every broker of a Pulsar cluster, under traffic, with the default balancing.

use crate::measure::{Case, race, report_largest, report_scaling};
use crate::table::{Goal, row};

pub(crate) const MANAGERS: [&str; 2] = ["modular", "extensible"];
pub(crate) const STRATEGIES: [&str; 6] =
    ["rolling-update", "on-delete", "replace-pool", "canary", "node-drain", "recreate"];

/// Brokers run at 30% of their capacity. A namespace has up to 128 bundles, each of 10 topics.
pub(crate) fn rollout(brokers: u32, bundles: u32, strategy: &str) -> String {
    let count = bundles.div_ceil(128).next_multiple_of(2);
    let rate = 15_000.0 * f64::from(brokers) / f64::from(count);
    let namespaces: String = (0..count)
        .map(|n| (n, (bundles + n) / count))
        .map(|(n, own)| {
            format!("\n    - {{name: shop/n{n}, bundles: {own}, msg_rate: {rate}, skew: 0.5}}")
        })
        .collect();
    // A canary takes half of the traffic, which would overload one broker.
    let options = if strategy == "canary" { "\n  canary: {brokers: 3}" } else { "" };
    format!(
        "
horizon: 7d
pulsar:
  release: '4.0'
  brokers: {brokers}
  capacity: {{msg_rate: 100000}}
  namespaces: {namespaces}
kubernetes:
  terminationGracePeriodSeconds: 120
rollout:
  strategy: {strategy}{options}
variants:
  modular: {{pulsar.load_manager: modular}}
  extensible: {{pulsar.load_manager: extensible}}
"
    )
}

pub(crate) fn small() {
    for strategy in STRATEGIES {
        let work = format!("6 brokers, 256 bundles, {strategy}");
        compare_managers(&work, &rollout(6, 256, strategy), 200, 2.0);
    }
}

pub(crate) fn large() {
    for strategy in &STRATEGIES[..3] {
        let work = format!("100 brokers, 10000 bundles, {strategy}");
        compare_managers(&work, &rollout(100, 10_000, strategy), 5, 250.0);
    }
    let work = "1000 brokers, 100000 bundles, rolling-update";
    let scenario = rollout(1_000, 100_000, "rolling-update");
    report_ratio(
        MANAGERS.map(|manager| report_largest(&format!("{work}, {manager}"), &scenario, manager)),
    );
}

pub(crate) fn scaling() {
    for manager in MANAGERS {
        report_scaling(
            &format!("20 brokers, {manager}, bundles"),
            [500, 5_000, 50_000],
            |bundles| Case::new(&rollout(20, bundles, "rolling-update"), manager),
        );
        report_scaling(
            &format!("100 bundles each, {manager}, brokers"),
            [10, 100, 1_000],
            |brokers| Case::new(&rollout(brokers, 100 * brokers, "rolling-update"), manager),
        );
    }
}

fn compare_managers(work: &str, scenario: &str, runs: u64, goal_millis: f64) {
    let seconds = race(runs, MANAGERS.map(|manager| Case::new(scenario, manager)));
    for (manager, seconds) in MANAGERS.iter().zip(seconds) {
        row(&format!("{work}, {manager}"), seconds * 1e3, "ms", Goal::AtMost(goal_millis));
    }
    report_ratio(seconds);
}

fn report_ratio([modular, extensible]: [f64; 2]) {
    row("  extensible against modular", extensible / modular, "times", Goal::AtMost(2.0));
}
