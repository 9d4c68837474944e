//! What the benchmarks share.

use std::path::Path;

use divan::Bencher;
use rollcast_rollout::Run;
use rollcast_scenario::{Scenario, Source};

/// Times single runs of one variant of a scenario, each with other draws. Reading the scenario is
/// not timed.
pub fn time_runs(bencher: Bencher<'_, '_>, scenario: &str, variant: &str) {
    let resolved = Scenario::from_source(Source::new("benchmark", scenario), Path::new(""), &[])
        .and_then(|scenario| scenario.resolve(variant, &[]))
        .unwrap_or_else(|refusal| panic!("{refusal}"));
    let mut index = 0;
    bencher.bench_local(|| {
        index += 1;
        let outcome = resolved.simulation.run(Run::new(1, index));
        assert_eq!(outcome.waiting_for, None, "a rollout that is stuck does less work");
        outcome
    });
}
