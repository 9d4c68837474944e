//! The variants under study, side by side.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rollcast_ledger::Metric;
use rollcast_scenario::{BASE, Diagnostic, Override, Resolved, Scenario, suggest};

use crate::check::Check;
use crate::describe::{changes, label, simulated};
use crate::header::Caveats;
use crate::judge::Policy;
use crate::progress::{Progress, go_on};
use crate::result::{CheckOutcome, Forecast, Named, Standing, Variant};
use crate::subject::{NewStrategy, Subject};
use crate::tally::Tally;

/// A seed and a number of runs to use in place of a scenario's own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    /// The seed.
    pub seed: Option<u64>,
    /// The number of runs, at least 1.
    pub runs: Option<u32>,
}

/// Variants to simulate side by side, on the same random draws.
#[derive(Clone)]
pub struct Study<'a> {
    /// Never empty.
    pub(crate) subjects: Vec<Subject<'a>>,
    pub(crate) progress: &'a dyn Progress,
    pub(crate) keeps_runs: bool,
    pub(crate) keeps_namespaces: bool,
}

impl<'a> Study<'a> {
    /// The base of `scenario` and its variants.
    pub fn of(scenario: &'a Scenario, sampling: Sampling) -> Result<Self, Diagnostic> {
        let checks = scenario.checks().iter().map(|check| Check::parse(&check.text, &check.origin));
        let checks: Arc<[Check]> = checks.collect::<Result<_, _>>()?;
        let subjects = scenario.variants().iter().map(|variant| Subject {
            name: variant.name.clone(),
            aliases: Vec::new(),
            source: 0,
            scenario,
            variant: &variant.name,
            extra: Vec::new(),
            strategy: None,
            checks: checks.clone(),
            seed: sampling.seed.unwrap_or(scenario.seed()),
            runs: sampling.runs.unwrap_or(scenario.runs()),
        });
        Ok(Self {
            subjects: subjects.collect(),
            progress: &(),
            keeps_runs: false,
            keeps_namespaces: true,
        })
    }

    /// Several studies as one. A base takes its study's label, and a variant `LABEL/NAME`.
    pub fn join(labelled: impl IntoIterator<Item = (String, Self)>) -> Self {
        let mut subjects = Vec::new();
        for (source, (label, study)) in labelled.into_iter().enumerate() {
            subjects.extend(study.subjects.into_iter().map(|subject| Subject {
                name: labelled_name(&label, subject.variant),
                source,
                ..subject
            }));
        }
        assert!(!subjects.is_empty(), "there is a study to join");
        Self { subjects, progress: &(), keeps_runs: false, keeps_namespaces: true }
    }

    /// Lets a baseline know this study by any of `labels`, as if it had been joined with others.
    pub fn known_as(mut self, labels: &[String]) -> Self {
        for subject in &mut self.subjects {
            subject.aliases =
                labels.iter().map(|label| labelled_name(label, subject.variant)).collect();
        }
        self
    }

    /// Keeps every run's scores in the result: those of a sweep, and those of each namespace.
    pub fn keeping_runs(self) -> Self {
        Self { keeps_runs: true, ..self }
    }

    /// Drops each namespace's scores from a sweep's points, for an output that does not show them.
    pub fn without_namespaces(self) -> Self {
        Self { keeps_namespaces: false, ..self }
    }

    /// Keeps the variants with these names, in this order.
    pub fn only(self, names: &[String]) -> Result<Self, Diagnostic> {
        let find = |name: &String| {
            self.subjects.iter().find(|subject| subject.name == *name).cloned().ok_or_else(|| {
                let known = self.subjects.iter().map(|subject| subject.name.as_str());
                Diagnostic::new(format!("there is no variant `{name}`"))
                    .with_hint(suggest(name, known))
            })
        };
        let mut seen = BTreeSet::new();
        let distinct = names.iter().filter(|name| seen.insert(*name));
        let subjects: Vec<_> = distinct.map(find).collect::<Result<_, _>>()?;
        Ok(if subjects.is_empty() { self } else { Self { subjects, ..self } })
    }

    /// Adds a variant `name`: the first one, rolled out by a custom strategy.
    pub fn with_strategy(mut self, name: &str, strategy: &'a NewStrategy) -> Self {
        let first = self.subjects[0].clone();
        self.subjects.push(Subject { name: name.to_owned(), strategy: Some(strategy), ..first });
        self
    }

    /// The first variant with none beside it.
    pub fn first_alone(&self) -> Self {
        Self { subjects: self.subjects[..1].to_vec(), ..*self }
    }

    /// Tells `progress` of each run.
    pub fn reporting_to(self, progress: &'a dyn Progress) -> Self {
        Self { progress, ..self }
    }

    /// Which of the joined studies the variant `name` came from, and its name there.
    pub fn source_of(&self, name: &str) -> Option<(usize, &str)> {
        let subject = self.subjects.iter().find(|subject| subject.name == name)?;
        Some((subject.source, subject.variant))
    }

    /// The scenario that the variant `name` came from, and its name there.
    pub fn scenario_of(&self, name: &str) -> Option<(&'a Scenario, &'a str)> {
        let subject = self.subjects.iter().find(|subject| subject.name == name)?;
        Some((subject.scenario, subject.variant))
    }

    /// Every variant's scores and checks, the verdict, and the guesses that the verdict rests on.
    pub fn compare(&self) -> Result<Forecast, Diagnostic> {
        Ok(self.compare_with_tallies()?.0)
    }

    pub(crate) fn compare_with_tallies(&self) -> Result<(Forecast, Vec<Tally>), Diagnostic> {
        let resolved = self.resolve_all(&[])?;
        let (mut forecast, tallies) = self.forecast_of(&resolved)?;
        self.doubt(&mut forecast, &resolved, &tallies)?;
        Ok((forecast, tallies))
    }

    /// As [`compare`](Self::compare), for variants that are no alternatives to each other. The
    /// first `shown` are there only to be compared with.
    pub(crate) fn compare_without_rivals(&self, shown: usize) -> Result<Forecast, Diagnostic> {
        let resolved = self.resolve_all(&[])?;
        let (mut forecast, tallies) = self.forecast_of(&resolved)?;
        forecast.verdict = None;
        let mut doubted = self.clone();
        doubted.subjects[..shown].iter_mut().for_each(|subject| subject.checks = [].into());
        doubted.doubt(&mut forecast, &resolved, &tallies)?;
        Ok(forecast)
    }

    pub(crate) fn go_on(&self) -> Result<(), Diagnostic> {
        go_on(self.progress)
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
        let tallies = self.simulate_all(resolved)?;
        let (variants, checks) = self.assess(resolved, &tallies)?;
        let mut forecast =
            Forecast { variants, checks, ..Caveats::of(resolved).header(&self.subjects) };
        forecast.conclude();
        Ok((forecast, tallies))
    }

    pub(crate) fn runs_per_point(&self) -> u64 {
        self.subjects.iter().map(|subject| u64::from(subject.runs)).sum()
    }

    pub(crate) fn resolve_all(&self, point: &[Override]) -> Result<Vec<Resolved>, Diagnostic> {
        self.subjects.iter().map(|subject| subject.resolve(point)).collect()
    }

    pub(crate) fn simulate_all(&self, resolved: &[Resolved]) -> Result<Vec<Tally>, Diagnostic> {
        let pairs = self.subjects.par_iter().zip(resolved);
        pairs.map(|(subject, resolved)| subject.simulate(resolved, self.progress)).collect()
    }

    /// The entries and check outcomes of one point.
    pub(crate) fn assess(
        &self,
        resolved: &[Resolved],
        tallies: &[Tally],
    ) -> Result<(Vec<Variant>, Vec<CheckOutcome>), Diagnostic> {
        let first = &self.subjects[0];
        let (mut variants, mut checks) = (Vec::new(), Vec::new());
        let alike = resolved.iter().filter(|other| other.system == resolved[0].system);
        let rolled: BTreeSet<&str> = alike.flat_map(rolled_tiers).collect();
        for ((subject, resolved), tally) in self.subjects.iter().zip(resolved).zip(tallies) {
            let sampling = (subject.seed, subject.runs);
            let paired = sampling == (first.seed, first.runs);
            let (variant, outcomes) = subject.assess(resolved, tally)?;
            let is_left = |tier: &&str| !rolled_tiers(resolved).any(|own| own == *tier);
            let mut variant = Variant {
                label: label(subject, resolved),
                simulated: Some(simulated(resolved)),
                changes: changes(subject, resolved),
                sampling: (!paired).then_some(sampling),
                differences: if paired { tally.minus(&tallies[0]) } else { Named::new() },
                tiers_left: rolled.iter().copied().filter(is_left).map(String::from).collect(),
                namespace_samples: if self.keeps_runs {
                    tally.samples_by_group()
                } else {
                    Named::new()
                },
                ..variant
            };
            let judgement = Policy::USUAL.judge(
                subject.runs_of(&variant),
                first.runs_of(variants.first().unwrap_or(&variant)),
            );
            let extent = |variant: &Variant| variant.shortfall().map(|(grade, _)| grade);
            variant.standing = Some(match variants.first() {
                // Doing less of the job is a cost that matters, and so is the harm of doing more.
                Some(base) if extent(base) != extent(&variant) => Standing::Mixed,
                _ => judgement.standing(),
            });
            (variant.gains, variant.costs) = (judgement.gains, judgement.costs);
            if tests_nothing(resolved, &variant) {
                variant
                    .warnings
                    .push("there is no rollout and no fault, so this tests nothing".into());
            }
            variants.push(variant);
            checks.extend(outcomes);
        }
        Ok((variants, checks))
    }
}

fn labelled_name(label: &str, variant: &str) -> String {
    if variant == BASE { label.to_owned() } else { format!("{label}/{variant}") }
}

fn rolled_tiers(resolved: &Resolved) -> impl Iterator<Item = &'static str> {
    resolved.simulation.tiers().into_iter().filter(|tier| tier.is_rolled).map(|tier| tier.kind.name)
}

/// A cluster that is left alone can still be worth a look, if it moves or falls behind by itself.
fn tests_nothing(resolved: &Resolved, variant: &Variant) -> bool {
    let never = |metric: Metric| variant.mean(metric.name()) == Some(0.0);
    resolved.value("faults").is_none_or(|faults| faults.items().is_empty())
        && resolved.value("rollout.steps").is_none_or(|steps| steps.items().is_empty())
        && [Metric::RolloutSeconds, Metric::Outages].into_iter().all(never)
        && variant.findings.is_empty()
}
