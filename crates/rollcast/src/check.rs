//! Each workload of each file, against its checks and what it was before.

use std::path::{Path, PathBuf};

use rollcast_report::{self as report, Pictures, quote};
use rollcast_scenario::Services;
use rollcast_study::{Against, Baseline, Forecast as Scores, Study};

use crate::error::Error;
use crate::file::File;
use crate::forecast::Forecast;
use crate::options::Options;
use crate::scenario::{attachments, overrides};
use crate::secrets::shareable;

/// What scenarios are held to, beside their own checks.
#[derive(Clone, Copy, Debug)]
pub struct Rules<'a> {
    /// Overrides of every scenario, each as `PATH=VALUE`.
    pub set: &'a [String],
    /// A file of checks for every scenario.
    pub policy: Option<&'a Path>,
    /// A folder that holds the old files, at the same paths.
    pub before: Option<&'a Path>,
    /// A saved result, to compare with in place of the old files.
    pub baseline: Option<&'a Path>,
    /// The share by which a mean may be worse than before. The default is a tenth.
    pub tolerance: f64,
}

impl Default for Rules<'_> {
    fn default() -> Self {
        Self { set: &[], policy: None, before: None, baseline: None, tolerance: 0.1 }
    }
}

/// Scenarios that are read and ready to be checked, as by `rollcast check`.
///
/// ```
/// use rollcast::{Check, Options, Rules};
///
/// let folder = tempfile::tempdir()?;
/// let file = folder.path().join("orders.yaml");
/// std::fs::write(&file, "{runs: 5, kafka: {replicas: 3}, checks: [rollout_seconds.max < 1]}")?;
///
/// assert!(!Check::load(&[file], Rules::default())?.run(Options::default())?.passed());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Check<'a> {
    services: Services,
    baseline: Option<Baseline>,
    rules: Rules<'a>,
}

impl<'a> Check<'a> {
    /// Reads each workload of each scenario. One that is [`refused`](Self::refused) stops no other.
    pub fn load(files: &[PathBuf], rules: Rules<'a>) -> Result<Self, Error> {
        let mut services = Services::load(files, &overrides(rules.set)?, rules.before)?;
        rules.policy.iter().try_for_each(|policy| services.add_policy(policy))?;
        let mut all = services.valid.iter();
        let unguarded = all.find(|one| one.before.is_none() && one.scenario.checks().is_empty());
        if let Some(service) = unguarded.filter(|_| rules.baseline.or(rules.before).is_none()) {
            let message = format!("there is nothing to check in {}", service.file.display());
            return Err(Error::input(message).with_hint(
                "add `checks: [max_outage_seconds.p95 < 10]` to the scenario, or give --policy, --before or --baseline",
            ));
        }
        let read = |path| -> Result<Baseline, Error> {
            Ok(Baseline::new(Forecast::from_json(&File::read(path)?)?.scores, rules.tolerance)?)
        };
        Ok(Self { services, baseline: rules.baseline.map(read).transpose()?, rules })
    }

    /// The files under the scenarios' `from`, old and new.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let services = self.services.valid.iter();
        let scenarios = services.flat_map(|one| one.before.iter().chain([&one.scenario]));
        scenarios.flat_map(|scenario| scenario.files()).map(PathBuf::as_path)
    }

    /// Why each scenario that could not be read was refused.
    pub fn refused(&self) -> impl Iterator<Item = Error> {
        self.services.refused.iter().map(|refused| refused.error.clone().into())
    }

    /// Simulates them, and judges every check.
    pub fn run(&self, options: Options) -> Result<Forecast, Error> {
        let study = options.apply(Study::of_services(&self.services, options.sampling()?)?)?;
        let old_files = Against::OldFiles(self.rules.tolerance);
        let against = self.baseline.as_ref().map_or(old_files, Against::Saved);
        let mut forecast = Forecast::new(study.guard(&self.services, &against)?);
        forecast.layout = report::checks;
        self.add_replay_commands(&mut forecast.scores, &study);
        if !options.illustrated {
            return Ok(forecast);
        }
        let advised = report::advised(&forecast.scores);
        let files = match advised.and_then(|variant| study.scenario_of(&variant.name)) {
            Some((scenario, variant)) => attachments(scenario, variant, scenario)?,
            None => Vec::new(),
        };
        let pictures = Pictures::of(&forecast.scores, Some(&study))?;
        Ok(forecast.illustrated(pictures, files))
    }

    /// Gives each failed check the command that replays its worst run.
    fn add_replay_commands(&self, scores: &mut Scores, study: &Study) {
        let mut checks = std::mem::take(&mut scores.checks);
        for check in checks.iter_mut().filter(|check| !check.passed) {
            let entry = scores.variant(&check.variant);
            let Some(((source, variant), entry)) = study.source_of(&check.variant).zip(entry)
            else {
                continue;
            };
            let service = &self.services.valid[source];
            let (variant, own_set) = service.in_file(variant);
            let mut words = vec![service.file.display().to_string()];
            words.extend(variant.map(|variant| format!("--variant={variant}")));
            let sets = self.rules.set.iter().chain(&own_set);
            let sets = sets.filter_map(|set| shareable(set, &scores.ignored));
            words.extend(sets.flat_map(|set| ["--set".to_owned(), set]));
            let words: Vec<String> = words.iter().map(|word| quote(word)).collect();
            let ((seed, _), run) = (scores.sampling_of(entry), check.worst_run);
            check.replay =
                Some(format!("rollcast explain {} --seed {seed} --run {run}", words.join(" ")));
        }
        scores.checks = checks;
    }
}
