//! One variant under study, and the running of it.

use std::sync::Arc;

use rayon::prelude::*;
use rollcast_ledger::Metric;
use rollcast_rollout::{Outcome, PodStrategy, Run};
use rollcast_scenario::{Diagnostic, Override, Resolved, Scenario};

use crate::Progress;
use crate::check::Check;
use crate::result::CheckOutcome;
use crate::tally::Tally;

/// Outcomes held at once, before they are folded into a tally.
const BATCH: u32 = 1024;

/// Makes a custom strategy afresh for each run.
pub type NewStrategy = dyn Fn() -> Box<dyn PodStrategy> + Sync;

/// One variant of one scenario.
#[derive(Clone)]
pub(crate) struct Entrant<'a> {
    /// Its name in the result.
    pub(crate) name: String,
    /// Which of the study's scenarios it belongs to.
    pub(crate) source: usize,
    pub(crate) scenario: &'a Scenario,
    pub(crate) variant: &'a str,
    /// Stands in for the scenario's own rollout.
    pub(crate) strategy: Option<&'a NewStrategy>,
    pub(crate) checks: Arc<[Check]>,
    pub(crate) seed: u64,
    pub(crate) runs: u32,
}

impl Entrant<'_> {
    pub(crate) fn resolve(&self, extra: &[Override]) -> Result<Resolved, Diagnostic> {
        self.scenario.resolve(self.variant, extra)
    }

    pub(crate) fn run(&self, resolved: &Resolved, index: u32, timeline: bool) -> Outcome {
        let run = Run { timeline, ..Run::new(self.seed, index.into()) };
        match self.strategy {
            Some(new_strategy) => resolved.simulation.run_with(run, &mut *new_strategy()),
            None => resolved.simulation.run(run),
        }
    }

    /// Makes all its runs, in parallel.
    pub(crate) fn simulate(&self, resolved: &Resolved, progress: &dyn Progress) -> Tally {
        let run = |run| {
            let outcome = self.run(resolved, run, false);
            progress.advance();
            outcome
        };
        let mut tally = Tally::default();
        for first in (0..self.runs).step_by(BATCH as usize) {
            let batch = first..self.runs.min(first.saturating_add(BATCH));
            // One run to a task, so that no thread waits at the end for another's long share.
            let outcomes: Vec<Outcome> = batch.into_par_iter().with_max_len(1).map(run).collect();
            outcomes.into_iter().for_each(|outcome| tally.push(outcome));
        }
        tally
    }

    /// Its checks, and one that fails a stuck rollout unless they speak of `completed` themselves.
    pub(crate) fn judge(&self, tally: &Tally) -> Result<Vec<CheckOutcome>, Diagnostic> {
        let judge = |check: &Check| check.judge(&self.name, tally);
        let mut outcomes: Vec<_> = self.checks.iter().map(judge).collect::<Result<_, _>>()?;
        if !self.checks.iter().any(|check| check.measure().metric == Metric::Completed) {
            outcomes.extend(Some(judge(&Check::every_run_completes())?).filter(|o| !o.passed));
        }
        Ok(outcomes)
    }
}
