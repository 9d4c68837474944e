//! The variants under study, and the running of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rollcast_ledger::Metric;
use rollcast_rollout::{Outcome, PodStrategy, Run};
use rollcast_scenario::{BASE, Diagnostic, Override, Resolved, Scenario, suggest};

use crate::check::Check;
use crate::result::{Assumption, CheckOutcome, FORMAT, Forecast, Named, Variant};
use crate::tally::Tally;

/// Outcomes held at once, before they are folded into a tally.
const BATCH: u32 = 1024;

/// Hears of runs as they are planned and made.
pub trait Progress: Sync {
    /// This many more runs are to come.
    fn expect(&self, _runs: u64) {}
    /// One is done.
    fn advance(&self) {}
}

impl Progress for () {}

/// A seed and a number of runs to use in place of a scenario's own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    /// The seed.
    pub seed: Option<u64>,
    /// The number of runs, at least 1.
    pub runs: Option<u32>,
}

/// Makes a custom strategy afresh for each run.
pub type NewStrategy = dyn Fn() -> Box<dyn PodStrategy> + Sync;

/// One variant of one scenario.
#[derive(Clone)]
pub(crate) struct Entrant<'a> {
    /// Its name in the result.
    pub(crate) name: String,
    /// Which of the study's scenarios it belongs to.
    source: usize,
    scenario: &'a Scenario,
    variant: &'a str,
    /// Stands in for the scenario's own rollout.
    strategy: Option<&'a NewStrategy>,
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

    /// Its checks, and one that fails a stuck rollout unless they speak of `completed` themselves.
    fn judge(&self, tally: &Tally) -> Result<Vec<CheckOutcome>, Diagnostic> {
        let judge = |check: &Check| check.judge(&self.name, tally);
        let mut outcomes: Vec<_> = self.checks.iter().map(judge).collect::<Result<_, _>>()?;
        if !self.checks.iter().any(|check| check.measure().metric == Metric::Completed) {
            outcomes.extend(Some(judge(&Check::every_run_completes())?).filter(|o| !o.passed));
        }
        Ok(outcomes)
    }
}

/// Variants to simulate side by side, on the same random draws.
#[derive(Clone)]
pub struct Study<'a> {
    /// Never empty.
    pub(crate) entrants: Vec<Entrant<'a>>,
    pub(crate) progress: &'a dyn Progress,
}

impl<'a> Study<'a> {
    /// The base of `scenario` and its variants.
    pub fn of(scenario: &'a Scenario, sampling: Sampling) -> Result<Self, Diagnostic> {
        let checks = scenario.checks().iter().map(|check| Check::parse(&check.text, &check.origin));
        let checks: Arc<[Check]> = checks.collect::<Result<_, _>>()?;
        let entrants = scenario.variants().iter().map(|variant| Entrant {
            name: variant.name.clone(),
            source: 0,
            scenario,
            variant: &variant.name,
            strategy: None,
            checks: checks.clone(),
            seed: sampling.seed.unwrap_or(scenario.seed()),
            runs: sampling.runs.unwrap_or(scenario.runs()),
        });
        Ok(Self { entrants: entrants.collect(), progress: &() })
    }

    /// Several studies as one. A base takes its study's label, and a variant `LABEL/NAME`.
    pub fn join(labelled: impl IntoIterator<Item = (String, Self)>) -> Self {
        let mut entrants = Vec::new();
        for (source, (label, study)) in labelled.into_iter().enumerate() {
            entrants.extend(study.entrants.into_iter().map(|entrant| {
                let is_base = entrant.variant == BASE;
                let name =
                    if is_base { label.clone() } else { format!("{label}/{}", entrant.name) };
                Entrant { name, source, ..entrant }
            }));
        }
        assert!(!entrants.is_empty(), "there is a study to join");
        Self { entrants, progress: &() }
    }

    /// Keeps the variants with these names, in this order.
    pub fn only(self, names: &[String]) -> Result<Self, Diagnostic> {
        let find = |name: &String| {
            self.entrants.iter().find(|entrant| entrant.name == *name).cloned().ok_or_else(|| {
                let known = self.entrants.iter().map(|entrant| entrant.name.as_str());
                Diagnostic::new(format!("there is no variant `{name}`"))
                    .with_hint(suggest(name, known))
            })
        };
        let mut seen = BTreeSet::new();
        let distinct = names.iter().filter(|name| seen.insert(*name));
        let entrants: Vec<_> = distinct.map(find).collect::<Result<_, _>>()?;
        Ok(if entrants.is_empty() { self } else { Self { entrants, ..self } })
    }

    /// Adds a variant `name`: the first one, rolled out by a custom strategy.
    pub fn with_strategy(mut self, name: &str, strategy: &'a NewStrategy) -> Self {
        let first = self.entrants[0].clone();
        self.entrants.push(Entrant { name: name.to_owned(), strategy: Some(strategy), ..first });
        self
    }

    /// The first variant with none beside it.
    pub fn first_alone(&self) -> Self {
        Self { entrants: self.entrants[..1].to_vec(), ..*self }
    }

    /// Tells `progress` of each run.
    pub fn reporting_to(self, progress: &'a dyn Progress) -> Self {
        Self { progress, ..self }
    }

    /// Which of the joined studies the variant `name` came from, and its name there.
    pub fn source_of(&self, name: &str) -> Option<(usize, &str)> {
        let entrant = self.entrants.iter().find(|entrant| entrant.name == name)?;
        Some((entrant.source, entrant.variant))
    }

    /// Which of the joined studies is the first to have no checks.
    pub fn first_without_checks(&self) -> Option<usize> {
        self.entrants.iter().find(|entrant| entrant.checks.is_empty()).map(|entrant| entrant.source)
    }

    /// Every variant's scores, its differences from the first, and its checks.
    pub fn compare(&self) -> Result<Forecast, Diagnostic> {
        Ok(self.forecast_at(&[])?.0)
    }

    pub(crate) fn forecast_at(
        &self,
        point: &[Override],
    ) -> Result<(Forecast, Vec<Tally>), Diagnostic> {
        self.forecast_of(&self.resolve_all(point)?)
    }

    pub(crate) fn forecast_of(
        &self,
        resolved: &[Resolved],
    ) -> Result<(Forecast, Vec<Tally>), Diagnostic> {
        self.progress.expect(self.runs_per_point());
        let tallies = self.simulate_all(resolved);
        let (variants, checks) = self.assess(resolved, &tallies)?;
        Ok((Forecast { variants, checks, ..self.header(resolved) }, tallies))
    }

    pub(crate) fn runs_per_point(&self) -> u64 {
        self.entrants.iter().map(|entrant| u64::from(entrant.runs)).sum()
    }

    pub(crate) fn resolve_all(&self, point: &[Override]) -> Result<Vec<Resolved>, Diagnostic> {
        self.entrants.iter().map(|entrant| entrant.resolve(point)).collect()
    }

    pub(crate) fn simulate_all(&self, resolved: &[Resolved]) -> Vec<Tally> {
        let pairs = self.entrants.par_iter().zip(resolved);
        pairs.map(|(entrant, resolved)| self.simulate(entrant, resolved)).collect()
    }

    pub(crate) fn simulate(&self, entrant: &Entrant, resolved: &Resolved) -> Tally {
        let run = |run| {
            let outcome = entrant.run(resolved, run, false);
            self.progress.advance();
            outcome
        };
        let mut tally = Tally::default();
        for first in (0..entrant.runs).step_by(BATCH as usize) {
            let batch = first..entrant.runs.min(first.saturating_add(BATCH));
            // One run to a task, so that no thread waits at the end for another's long share.
            let outcomes: Vec<Outcome> = batch.into_par_iter().with_max_len(1).map(run).collect();
            outcomes.into_iter().for_each(|outcome| tally.push(outcome));
        }
        tally
    }

    /// The entries and check outcomes of one point.
    pub(crate) fn assess(
        &self,
        resolved: &[Resolved],
        tallies: &[Tally],
    ) -> Result<(Vec<Variant>, Vec<CheckOutcome>), Diagnostic> {
        let first = &self.entrants[0];
        let (mut variants, mut checks) = (Vec::new(), Vec::new());
        for ((entrant, resolved), tally) in self.entrants.iter().zip(resolved).zip(tallies) {
            let sampling = (entrant.seed, entrant.runs);
            let paired = sampling == (first.seed, first.runs);
            let mut variant = Variant {
                sampling: (!paired).then_some(sampling),
                scenario_hash: resolved.hash.clone(),
                differences: if paired { tally.minus(&tallies[0]) } else { Named::new() },
                ..tally.summarise(&entrant.name, resolved.system)
            };
            if tests_nothing(resolved, &variant) {
                variant
                    .warnings
                    .push("there is no rollout and no fault, so this tests nothing".into());
            }
            variants.push(variant);
            checks.extend(entrant.judge(tally)?);
        }
        Ok((variants, checks))
    }

    /// What a result says before any run is made.
    pub(crate) fn header(&self, resolved: &[Resolved]) -> Forecast {
        let first = &self.entrants[0];
        let one_scenario = self.entrants.iter().all(|entrant| entrant.source == first.source);
        let doubts = self.entrants.iter().flat_map(|entrant| {
            entrant.checks.iter().filter_map(|check| check.doubt(entrant.runs))
        });
        let notes = || resolved.iter().map(Resolved::notes);
        let warnings =
            self.entrants.iter().flat_map(|entrant| entrant.scenario.warnings()).cloned();
        Forecast {
            format: FORMAT,
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            name: first.scenario.name().filter(|_| one_scenario).map(str::to_owned),
            seed: first.seed,
            runs: first.runs,
            assumed: assumptions(resolved),
            ignored: distinct(notes().flat_map(|notes| &notes.ignored).cloned()),
            warnings: distinct(warnings.chain(doubts)),
            ..Forecast::default()
        }
    }
}

/// A cluster that is left alone can still be worth a look, if it moves or falls behind by itself.
fn tests_nothing(resolved: &Resolved, variant: &Variant) -> bool {
    let never = |metric: Metric| variant.mean(metric.name()) == Some(0.0);
    resolved.value("faults").is_none_or(|faults| faults.items().is_empty())
        && resolved.value("rollout.steps").is_none_or(|steps| steps.items().is_empty())
        && [Metric::RolloutSeconds, Metric::Outages].into_iter().all(never)
        && variant.findings.is_empty()
}

fn assumptions(resolved: &[Resolved]) -> Vec<Assumption> {
    let mut values = Named::new();
    for resolved in resolved {
        for made_up in &resolved.placeholders {
            values.entry(made_up.path.to_string()).or_insert_with(|| made_up.value.to_string());
        }
        for assumed in &resolved.notes().assumed {
            values.entry(assumed.path.clone()).or_insert_with(|| assumed.value.to_string());
        }
    }
    values.into_iter().map(|(path, value)| Assumption { path, value }).collect()
}

fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    texts.collect::<indexmap::IndexSet<_>>().into_iter().collect()
}
