//! What must hold of every valid scenario, tried on random ones of both systems.
//!
//! `ROLLCAST_CASES=20000 cargo test --release --test laws` searches far longer.

mod agreement;
mod bounds;
mod invariance;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use rollcast_ledger::Metric;
use rollcast_rollout::{Outcome, Run};
use rollcast_validation::{Dice, Trial};
use world::World;

/// Checks a law on one in `share` of the cases, and prints the scenarios that break it.
fn for_all(law: &str, share: u64, check: impl Fn(&World, &mut Dice)) {
    let breaks = |&case: &u64| {
        let mut dice = Dice::new(case, law);
        let world = World::draw(case, &mut dice);
        catch_unwind(AssertUnwindSafe(|| check(&world, &mut dice))).is_err()
    };
    let broken: Vec<u64> = (0..Dice::cases() / share).filter(breaks).take(3).collect();
    assert!(broken.is_empty(), "cases {broken:?} break the law `{law}`");
}

fn run(trial: &Trial) -> Outcome {
    let outcome = catch_unwind(|| trial.run_each([Run::new(1, 0).traced()]).0.remove(0));
    outcome.unwrap_or_else(|_| panic!("in\n{trial}"))
}

/// A metric that the system lacks counts as zero.
fn score(outcome: &Outcome, metric: Metric) -> f64 {
    outcome.scores.metrics.get(metric).unwrap_or(0.0)
}

fn is_near(one: f64, other: f64) -> bool {
    (one - other).abs() <= 1e-6 * (1.0 + one.abs())
}
