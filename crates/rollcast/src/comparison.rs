//! The jobs that set variants side by side.

use std::collections::BTreeSet;

use rollcast_report::{Pictures, advised};
use rollcast_study::{Forecast as Scores, NewStrategy, Sampling, Study};

use crate::error::Error;
use crate::forecast::Forecast;
use crate::grid::{Grid, axes};
use crate::options::Options;
use crate::scenario::Scenario;
use crate::strategy::{Adapter, Strategy};

/// A comparison that has not been [`run`](Self::run) yet.
#[must_use]
pub struct Comparison<'a> {
    /// Never empty.
    pub(crate) scenarios: Vec<&'a Scenario>,
    pub(crate) options: Options<'a>,
    strategies: Vec<(String, Box<NewStrategy>)>,
}

impl Scenario {
    /// Prepares to simulate the base and every variant on the same random draws.
    pub fn compare(&self) -> Comparison<'_> {
        Comparison { scenarios: vec![self], options: Options::default(), strategies: Vec::new() }
    }
}

impl<'a> Comparison<'a> {
    /// Uses this seed in place of the scenario's.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = Some(seed);
        self
    }

    /// Makes this many runs of each variant, in place of the scenario's number.
    pub fn runs(mut self, runs: u32) -> Self {
        self.options.runs = Some(runs);
        self
    }

    /// Replaces all its options, the seed and the runs among them.
    pub fn with(self, options: Options<'a>) -> Self {
        Self { options, ..self }
    }

    /// Sets the bases of `others` beside this base, in place of its variants. All take this
    /// scenario's seed and number of runs, so that their differences are paired.
    pub fn beside(mut self, others: impl IntoIterator<Item = &'a Scenario>) -> Self {
        self.scenarios.extend(others);
        self
    }

    /// Adds a variant: the base, rolled out by a copy of `strategy` in each run.
    pub fn strategy(
        mut self,
        name: &str,
        strategy: impl Strategy + Clone + Sync + 'static,
    ) -> Self {
        let new: Box<NewStrategy> = Box::new(move || Box::new(Adapter(strategy.clone())));
        self.strategies.push((name.to_owned(), new));
        self
    }

    /// Simulates the base and every variant, as `rollcast compare` does.
    pub fn run(self) -> Result<Forecast, Error> {
        let study = self.study()?;
        self.present(study.compare()?, &study)
    }

    /// The same, and then again with each guess varied, as `--sensitivity` does.
    pub fn run_with_sensitivity(self) -> Result<Forecast, Error> {
        let study = self.study()?;
        self.present(study.compare_with_sensitivity()?, &study)
    }

    /// Simulates the base and the fixes of its findings, as `rollcast run` does.
    ///
    /// ```
    /// let scenario = rollcast::Scenario::from_yaml("kafka: {replicas: 3}")?;
    /// println!("{}", scenario.compare().runs(10).diagnose()?);
    /// # Ok::<(), rollcast::Error>(())
    /// ```
    pub fn diagnose(self) -> Result<Forecast, Error> {
        let study = self.study()?.first_alone();
        self.present(study.diagnose()?, &study)
    }

    /// Simulates every point of a grid, as `rollcast sweep` does.
    ///
    /// ```
    /// let scenario = rollcast::Scenario::from_yaml("kafka: {replicas: 3}")?;
    /// let grid = rollcast::Grid::new(&["kubernetes.minReadySeconds=0..60:30"])?;
    /// assert_eq!(scenario.compare().runs(5).sweep(&grid)?.variants().count(), 3);
    /// # Ok::<(), rollcast::Error>(())
    /// ```
    pub fn sweep(self, grid: &Grid) -> Result<Forecast, Error> {
        Ok(Forecast::new(self.study()?.sweep(&grid.all, grid.shard)?))
    }

    /// Finds safe values on the axes, or of the usual setting, as `rollcast tune` does. With a
    /// metric to `minimize`, it takes the safe values at which that is lowest.
    ///
    /// ```
    /// let text = "{kafka: {replicas: 3}, checks: [forced_kills.max == 0]}";
    /// let scenario = rollcast::Scenario::from_yaml(text)?;
    /// assert!(scenario.compare().runs(10).tune(&[], None)?.passed());
    /// # Ok::<(), rollcast::Error>(())
    /// ```
    pub fn tune(self, vary: &[&str], minimize: Option<&str>) -> Result<Forecast, Error> {
        let (study, objective) = (self.study()?, minimize.map(str::parse).transpose()?);
        self.present(study.tune(axes(vary)?, objective.as_ref())?, &study)
    }

    pub(crate) fn study(&self) -> Result<Study<'_>, Error> {
        let (first, sampling) = (&self.scenarios[0].validated, self.options.sampling()?);
        let mut study = Study::of(first, sampling)?;
        if self.scenarios.len() > 1 {
            let paired = Sampling {
                seed: sampling.seed.or(Some(first.seed())),
                runs: sampling.runs.or(Some(first.runs())),
            };
            let studies = self.scenarios.iter().map(|one| Study::of(&one.validated, paired));
            let studies: Vec<Study> = studies.collect::<Result<_, _>>()?;
            let bases = studies.iter().map(Study::first_alone);
            study = Study::join(labels(&self.scenarios).into_iter().zip(bases));
        }
        for (name, new) in &self.strategies {
            if study.source_of(name).is_some() {
                return Err(Error::input(format!("there is already a variant `{name}`")));
            }
            study = study.with_strategy(name, new);
        }
        self.options.apply(study)
    }

    fn present(&self, scores: Scores, study: &Study) -> Result<Forecast, Error> {
        if !self.options.illustrated {
            return Ok(Forecast::new(scores));
        }
        let pictures = Pictures::of(&scores, Some(study))?;
        let attachments = match advised(&scores).and_then(|best| study.source_of(&best.name)) {
            Some((source, variant)) => self.scenarios[source].attachments(variant)?,
            None => Vec::new(),
        };
        Ok(Forecast::new(scores).illustrated(pictures, attachments))
    }
}

/// The shortest kind of name that tells the scenarios apart.
fn labels(scenarios: &[&Scenario]) -> Vec<String> {
    let paths = || scenarios.iter().map(|scenario| &scenario.written.path);
    let kinds: [Option<Vec<String>>; 3] = [
        scenarios.iter().map(|scenario| scenario.validated.name().map(str::to_owned)).collect(),
        paths().map(|path| Some(path.file_stem()?.to_string_lossy().into_owned())).collect(),
        Some(paths().map(|path| path.display().to_string()).collect()),
    ];
    let distinct = |labels: &Vec<String>| BTreeSet::from_iter(labels).len() == labels.len();
    let numbered =
        (1..).zip(paths()).map(|(number, path)| format!("{} ({number})", path.display()));
    kinds.into_iter().flatten().find(distinct).unwrap_or_else(|| numbered.collect())
}
