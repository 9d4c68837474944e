//! Checks each workload of a repository, and holds a change to what the old files gave.

use rollcast_scenario::{BASE, Diagnostic, NEXT_ROLLOUT, Node, Service, Services, looks_secret};

use crate::baseline::Baseline;
use crate::header::Caveats;
use crate::judge::Policy;
use crate::result::{Change, Edit, Forecast, Refusal, Unmodelled};
use crate::study::{Sampling, Study};
use crate::subject::Subject;
use crate::trial::Trial;

/// Where noise hides a rise, the runs are multiplied by four, this many times at most.
const MOST_RAISES: u32 = 3;
/// Few runs are not raised past this, and many not at all.
const MOST_RUNS: u32 = 6_400;
/// Of a larger change, no single edit is tried alone.
const MOST_SUSPECTS: usize = 16;
/// Fixes are simulated for this many of the variants that fail.
const MOST_DIAGNOSED: usize = 3;

/// What a forecast must be no worse than.
pub enum Against<'a> {
    /// The old files of each service that has some, with the share by which a mean may rise.
    OldFiles(f64),
    /// A saved result.
    Saved(&'a Baseline),
}

impl<'a> Study<'a> {
    /// Every variant of every valid service, of which there must be one. A file's lone workload,
    /// checked alone, keeps the names that its variants have there.
    pub fn of_services(services: &'a Services, sampling: Sampling) -> Result<Self, Diagnostic> {
        let study = |service: &'a Service| {
            let labels = match &service.workload {
                Some(workload) => vec![workload.clone()],
                None => {
                    let stem = service.file.file_stem().unwrap_or_default().to_string_lossy();
                    vec![service.file.display().to_string(), service.name.clone(), stem.into()]
                }
            };
            Ok((service.name.clone(), Self::of(&service.scenario, sampling)?.known_as(&labels)))
        };
        let mut studies =
            services.valid.iter().map(study).collect::<Result<Vec<_>, Diagnostic>>()?;
        Ok(match &services.valid[..] {
            [Service { workload: None, .. }] if services.refused.is_empty() => studies.remove(0).1,
            _ => Self::join(studies),
        })
    }

    /// The checks of `services`, which this is the study of, and which of their edits do harm.
    pub fn guard(
        &self,
        services: &Services,
        against: &Against<'_>,
    ) -> Result<Forecast, Diagnostic> {
        let mut study = self.clone();
        let mut forecast = match against {
            Against::Saved(baseline) => study.compare_with_baseline(baseline)?,
            Against::OldFiles(tolerance) => match study.old_files(services, *tolerance)? {
                Some(baseline) => study.compare_with_baseline(&baseline)?,
                None => study.compare()?,
            },
        };
        for (source, service) in services.valid.iter().enumerate() {
            let edits = study.blame(source, service, &forecast)?;
            forecast.edits.extend(edits);
        }
        study.diagnose_failures(&mut forecast)?;
        let unmodelled = services.unmodelled.iter().cloned();
        forecast.unmodelled =
            unmodelled.map(|line| Unmodelled { place: line.place, key: line.key }).collect();
        let refused = services.refused.iter();
        forecast.refused = refused
            .map(|one| Refusal { name: one.name.clone(), message: one.error.one_line() })
            .collect();
        forecast.warnings.extend(services.warnings.iter().cloned());
        Ok(forecast)
    }

    /// The old files' result for each variant, with as many runs of both as tell them apart.
    fn old_files(
        &mut self,
        services: &Services,
        tolerance: f64,
    ) -> Result<Option<Baseline>, Diagnostic> {
        let (progress, mut variants) = (self.progress, Vec::new());
        for subject in &mut self.subjects {
            let Some(scenario) = &services.valid[subject.source].before else { continue };
            let namesake =
                scenario.variants().iter().find(|variant| variant.name == subject.variant);
            // The rollout after a change is to be no worse than the rollouts before it.
            let variant = namesake.map_or(BASE, |variant| &variant.name);
            if namesake.is_none() && subject.variant != NEXT_ROLLOUT {
                continue;
            }
            let old = Subject { scenario, variant, checks: [].into(), ..subject.clone() };
            let new = subject.clone();
            let (mut before, mut after) = (Trial::new(&old, &[])?, Trial::new(&new, &[])?);
            let (mut runs, policy) =
                (subject.runs, Baseline::policy(tolerance, Policy::metrics().count()));
            for raises in 0..=MOST_RAISES {
                before.extend(runs, progress)?;
                if before.resolved.hash == after.resolved.hash
                    || raises == MOST_RAISES
                    || 4 * runs > MOST_RUNS
                {
                    break;
                }
                after.extend(runs, progress)?;
                let judgement = after.against(&before, policy);
                let matters = |change: &Change| change.statistic == "mean" && is_felt(change);
                if judgement.costs.iter().any(matters)
                    || !judgement.possible_costs.iter().any(matters)
                {
                    break;
                }
                runs *= 4;
            }
            before.variant.sampling = Some((subject.seed, runs));
            variants.push(before.variant);
            subject.runs = runs;
        }
        let saved = Forecast { variants, ..Caveats::default().header(&self.subjects) };
        Ok((!saved.variants.is_empty()).then(|| Baseline::of_old_files(saved, tolerance)))
    }

    /// A service's edits. If it fails, each is undone in turn to see which harm goes with it.
    fn blame(
        &self,
        source: usize,
        service: &Service,
        forecast: &Forecast,
    ) -> Result<Vec<Edit>, Diagnostic> {
        let shown = |value: &Option<Node>| match value {
            Some(value) if looks_secret(&value.to_string()) => "(hidden)".into(),
            Some(value) => value.to_json(),
            None => serde_json::Value::Null,
        };
        let mut edits: Vec<Edit> = (service.edits.iter())
            .map(|edit| Edit {
                service: service.name.clone(),
                path: edit.path.clone(),
                from: shown(&edit.old),
                to: shown(&edit.new),
                place: edit.place(),
                ..Edit::default()
            })
            .collect();
        let fails =
            |subject: &&Subject| subject.source == source && has_failed(forecast, &subject.name);
        let is_few = (1..=MOST_SUSPECTS).contains(&edits.len());
        for subject in self.subjects.iter().filter(fails).filter(|_| is_few).take(2) {
            let is_shipping = subject.variant == BASE;
            let edited = Trial::new(subject, &[])?.extended(subject.runs, self.progress)?;
            for (edit, told) in service.edits.iter().zip(&mut edits) {
                // Some edits are valid only together.
                let Ok(undone) = Trial::new(subject, &[edit.undo(is_shipping)]) else { continue };
                let undone = undone.extended(subject.runs, self.progress)?;
                let mut harms = edited.against(&undone, Policy::USUAL).costs;
                harms.retain(is_felt);
                let breaks = edited.newly_failed(&undone).map(|check| check.check.clone());
                // Later deploys come again and again, so their harm is the one to tell of.
                if !harms.is_empty() || breaks.is_some() {
                    (told.variant, told.harms, told.breaks) = (subject.name.clone(), harms, breaks);
                    told.is_in_shipping = is_shipping && edit.is_shipped;
                }
            }
        }
        Ok(edits)
    }

    /// Simulates the fixes of the findings, for the last variant that fails in each service.
    fn diagnose_failures(&self, forecast: &mut Forecast) -> Result<(), Diagnostic> {
        let mut failed: Vec<&Subject> =
            self.subjects.iter().rev().filter(|one| has_failed(forecast, &one.name)).collect();
        failed.dedup_by_key(|subject| subject.source);
        for subject in failed.into_iter().rev().take(MOST_DIAGNOSED) {
            let mut diagnosed = Self { subjects: vec![subject.clone()], ..*self }.diagnose()?;
            let entry = forecast.variants.iter_mut().find(|variant| variant.name == subject.name);
            entry.expect("each subject has an entry").findings =
                diagnosed.variants.remove(0).findings;
        }
        Ok(())
    }
}

fn is_felt(change: &Change) -> bool {
    change.is_harm() && Baseline::is_felt(&change.metric, change.to - change.from)
}

fn has_failed(forecast: &Forecast, variant: &str) -> bool {
    forecast.checks.iter().any(|check| !check.passed && check.variant == variant)
}
