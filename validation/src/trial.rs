//! Runs a scenario for a test. A scenario that is meant to be valid and is not causes a panic.

use std::collections::BTreeSet;
use std::path::Path;

use rollcast_ledger::{Cause, Metric};
use rollcast_rollout::{Finding, Outcome, Run};
use rollcast_scenario::{BASE, Diagnostic, Override, Resolved, Scenario, Source};

use crate::files::repository;

/// A scenario, one of its variants, and overrides on top.
#[derive(Clone)]
pub struct Trial {
    text: String,
    variant: String,
    overrides: Vec<String>,
}

/// The outcomes of a trial's runs.
#[derive(Default)]
pub struct Runs(pub Vec<Outcome>);

impl Trial {
    /// The base of a scenario in YAML or JSON.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), variant: BASE.into(), overrides: Vec::new() }
    }

    /// The base of `scenarios/NAME.yaml`.
    pub fn shipped(name: &str) -> Self {
        let path = repository(&format!("scenarios/{name}.yaml"));
        Self::new(std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{name}: {error}")))
    }

    /// The same, in another variant.
    pub fn variant(&self, name: &str) -> Self {
        Self { variant: name.into(), ..self.clone() }
    }

    /// The same, with more lines at the end of the scenario.
    pub fn appended(&self, lines: &str) -> Self {
        Self { text: format!("{}\n{lines}", self.text), ..self.clone() }
    }

    /// The same, with one more `PATH=VALUE`.
    pub fn set(&self, setting: impl Into<String>) -> Self {
        let mut trial = self.clone();
        trial.overrides.push(setting.into());
        trial
    }

    /// The same, with a finding's fix applied.
    pub fn fixed(&self, finding: &Finding) -> Self {
        finding
            .first_fix()
            .iter()
            .fold(self.clone(), |trial, (path, value)| trial.set(format!("{path}={value}")))
    }

    /// The scenario's text, and each `PATH=VALUE` to lay over it.
    pub fn parts(&self) -> (&str, &[String]) {
        (&self.text, &self.overrides)
    }

    /// The validated scenario, or why it is refused.
    pub fn resolve(&self) -> Result<Resolved, Diagnostic> {
        let overrides: Vec<Override> =
            self.overrides.iter().map(|text| Override::parse(text)).collect::<Result<_, _>>()?;
        let scenario =
            Scenario::from_source(Source::new("trial", self.text.as_str()), Path::new(""), &[])?;
        scenario.resolve(&self.variant, &overrides)
    }

    /// The first `count` runs under seed 1.
    pub fn run(&self, count: u64) -> Runs {
        self.run_each((0..count).map(|index| Run::new(1, index)))
    }

    /// Exactly these runs.
    pub fn run_each(&self, runs: impl IntoIterator<Item = Run>) -> Runs {
        let resolved = self.resolve().unwrap_or_else(|refusal| panic!("{refusal}"));
        Runs(runs.into_iter().map(|run| resolved.simulation.run(run)).collect())
    }
}

/// The scenario, and then the flags that make this trial of it.
impl std::fmt::Display for Trial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\n# variant {}:", self.text, self.variant)?;
        self.overrides.iter().try_for_each(|setting| write!(f, " --set \"{setting}\""))
    }
}

impl Runs {
    /// The metric in each run.
    pub fn values(&self, metric: Metric) -> impl Iterator<Item = f64> {
        self.0
            .iter()
            .map(move |run| run.scores.metrics.get(metric).unwrap_or_else(|| panic!("no {metric}")))
    }

    /// The metric's mean.
    pub fn mean(&self, metric: Metric) -> f64 {
        self.values(metric).sum::<f64>() / self.0.len() as f64
    }

    /// The metric's least and greatest values.
    pub fn range(&self, metric: Metric) -> (f64, f64) {
        self.values(metric)
            .fold((f64::MAX, f64::MIN), |(min, max), value| (min.min(value), max.max(value)))
    }

    /// The mean unit-seconds lost to `cause`.
    pub fn cause(&self, cause: Cause) -> f64 {
        self.0.iter().map(|run| run.scores.cause(cause)).sum::<f64>() / self.0.len() as f64
    }

    /// The ids of the findings of all runs.
    pub fn finding_ids(&self) -> BTreeSet<&'static str> {
        self.0.iter().flat_map(|run| &run.findings).map(|finding| finding.id).collect()
    }

    /// The weightiest finding with this id, which some run must have.
    pub fn finding(&self, id: &str) -> &Finding {
        let found = self.0.iter().flat_map(|run| &run.findings).filter(|finding| finding.id == id);
        let weightiest = found.max_by(|a, b| a.weight.total_cmp(&b.weight));
        weightiest.unwrap_or_else(|| panic!("no finding {id} among {:?}", self.finding_ids()))
    }
}
