//! One variant under study, and the running of it.

use std::sync::Arc;

use rayon::prelude::*;
use rollcast_rollout::{Outcome, PodStrategy, Run};
use rollcast_scenario::{Diagnostic, Override, Resolved, Scenario};

use crate::check::Check;
use crate::judge::{Runs, decide};
use crate::pod_names::PodNames;
use crate::progress::{Progress, go_on};
use crate::result::{CheckOutcome, Variant};
use crate::settings::overrides;
use crate::tally::Tally;

/// In one batch. The outcomes of two batches are held at a time.
const RUNS_OF_A_THREAD: u32 = 64;

/// Makes a custom strategy afresh for each run.
pub type NewStrategy = dyn Fn() -> Box<dyn PodStrategy> + Sync;

/// One variant of one scenario.
#[derive(Clone)]
pub(crate) struct Subject<'a> {
    /// Its name in the result.
    pub(crate) name: String,
    /// Its names in results that were made beside other files.
    pub(crate) aliases: Vec<String>,
    /// Which of the study's scenarios it belongs to.
    pub(crate) source: usize,
    pub(crate) scenario: &'a Scenario,
    pub(crate) variant: &'a str,
    /// Lies over the variant.
    pub(crate) extra: Vec<Override>,
    /// Stands in for the scenario's own rollout.
    pub(crate) strategy: Option<&'a NewStrategy>,
    pub(crate) checks: Arc<[Check]>,
    pub(crate) seed: u64,
    pub(crate) runs: u32,
}

impl Subject<'_> {
    pub(crate) fn runs_of<'v>(&self, variant: &'v Variant) -> Runs<'v> {
        Runs { variant, seed: self.seed, count: self.runs }
    }

    pub(crate) fn resolve(&self, extra: &[Override]) -> Result<Resolved, Diagnostic> {
        self.scenario.resolve(self.variant, &[&self.extra, extra].concat())
    }

    pub(crate) fn with(&self, settings: &[(String, String)]) -> Result<Self, Diagnostic> {
        Ok(Self { extra: [self.extra.clone(), overrides(settings)?].concat(), ..self.clone() })
    }

    /// The same on a seed that played no part in a choice.
    pub(crate) fn on_later_seed(&self, step: u64) -> Self {
        Self { seed: self.seed.wrapping_add(step), ..self.clone() }
    }

    pub(crate) fn run(&self, resolved: &Resolved, index: u32, timeline: bool) -> Outcome {
        let run = Run { timeline, ..Run::new(self.seed, index.into()) };
        match self.strategy {
            Some(new_strategy) => resolved.simulation.run_with(run, &mut *new_strategy()),
            None => resolved.simulation.run(run),
        }
    }

    /// Makes all its runs, in parallel.
    pub(crate) fn simulate(
        &self,
        resolved: &Resolved,
        progress: &dyn Progress,
    ) -> Result<Tally, Diagnostic> {
        let mut tally = Tally::default();
        self.simulate_up_to(self.runs, resolved, &mut tally, progress)?;
        Ok(tally)
    }

    /// Adds the runs that `tally` lacks of the first `runs`.
    pub(crate) fn simulate_up_to(
        &self,
        runs: u32,
        resolved: &Resolved,
        tally: &mut Tally,
        progress: &dyn Progress,
    ) -> Result<(), Diagnostic> {
        let run = |run| {
            go_on(progress)?;
            let outcome = self.run(resolved, run, false);
            progress.advance();
            Ok(outcome)
        };
        let size = RUNS_OF_A_THREAD * rayon::current_num_threads() as u32;
        let mut done: Vec<Outcome> = Vec::new();
        for first in (tally.runs()..runs).step_by(size as usize) {
            // One run to a task, so that no thread waits at the end for another's long share.
            let batch =
                (first..runs.min(first.saturating_add(size))).into_par_iter().with_max_len(1);
            // The tally takes runs in order, on one thread, so the others go on to the next batch.
            let count = || done.into_iter().for_each(|outcome| tally.push(outcome));
            done = rayon::join(count, || batch.map(run).collect::<Result<_, Diagnostic>>()).1?;
        }
        done.into_iter().for_each(|outcome| tally.push(outcome));
        Ok(())
    }

    /// Its entry in a result, with its decision, and the outcomes of its checks.
    pub(crate) fn assess(
        &self,
        resolved: &Resolved,
        tally: &Tally,
    ) -> Result<(Variant, Vec<CheckOutcome>), Diagnostic> {
        let judge = |check: &Check| check.judge(&self.name, tally);
        let mut checks: Vec<_> = self.checks.iter().map(judge).collect::<Result<_, _>>()?;
        for implied in Check::implied(&self.checks) {
            checks.extend(Some(judge(&implied)?).filter(|outcome| !outcome.passed));
        }
        let mut variant = tally.summarise(&self.name, &*resolved.simulation);
        variant.scenario_hash.clone_from(&resolved.hash);
        PodNames::of(resolved).put_in_variant(&mut variant);
        decide(&mut variant, tally.runs(), &checks);
        Ok((variant, checks))
    }
}
