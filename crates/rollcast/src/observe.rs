//! A real rollout, scored as a simulated one is.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rollcast_observe::{Against, Live, Observed as Scored, Recording, Scope};
use rollcast_report::Pictures;
use rollcast_scenario::BASE;
use rollcast_study::Study;

use crate::error::Error;
use crate::forecast::Forecast;
use crate::options::Options;
use crate::scenario::Scenario;

/// What is known of a real rollout, from its pod watches, events and logs. It does the job of
/// `rollcast observe`.
///
/// ```
/// let line = |second, news| {
///     format!("2026-01-05 10:00:{second}.000 INFO [Consumer clientId=c, groupId=orders] {news}\n")
/// };
/// let old = line(10, "Revoke previously assigned partitions t-0")
///     + &line(11, "Leaving due to the consumer is being closed");
/// let new = line(12, "Subscribed to topic(s): t") + &line(14, "Adding newly assigned partitions: t-0");
/// let scenario = rollcast::Scenario::from_yaml("kafka: {replicas: 1, topics: [{name: t}]}")?;
///
/// let mut observation = rollcast::Observation::default().against(&scenario, "base")?;
/// observation.read("old.log", old.as_bytes())?;
/// observation.read("new.log", new.as_bytes())?;
/// let forecast = observation.score(rollcast::Options::default(), "".as_ref())?.forecast;
///
/// assert_eq!(forecast.summary("observed", "max_outage_seconds").unwrap().max, 4.0);
/// assert_eq!(forecast.variants().count(), 2);
/// # Ok::<(), rollcast::Error>(())
/// ```
#[derive(Default)]
pub struct Observation<'a> {
    scope: Scope,
    recording: Recording,
    against: Option<(&'a Scenario, &'a str)>,
}

/// The scores of a real rollout, and what they say of a scenario.
#[derive(Clone, Debug)]
pub struct Observed {
    /// The variant `observed`, after the scenario's forecast if there is one.
    pub forecast: Forecast,
    /// That scenario's text with the measured timings, or why there is none.
    pub fitted: Result<String, Error>,
}

impl<'a> Observation<'a> {
    /// Looks at one workload and consumer group, where the files have several.
    pub fn of(workload: Option<&str>, group: Option<&str>) -> Self {
        Self { scope: Scope::new(workload, group), ..Self::default() }
    }

    /// Looks between two times, such as `2026-12-29T10:56:40Z`, and not at the last rollout.
    pub fn between(self, since: Option<&str>, until: Option<&str>) -> Result<Self, Error> {
        Ok(Self { scope: self.scope.between(since, until)?, ..self })
    }

    /// Places the rollout in the forecast of the `variant` that was carried out.
    pub fn against(self, scenario: &'a Scenario, variant: &'a str) -> Result<Self, Error> {
        // A wrong name is refused before a rollout is followed, and not after.
        Study::of(&scenario.validated, Default::default())?.only(&[variant.into()])?;
        Ok(Self { against: Some((scenario, variant)), ..self })
    }

    /// The files at `paths`, with each folder replaced by those within it.
    pub fn files_under(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
        Ok(Recording::files_under(paths)?)
    }

    /// Takes in one file; `-` is standard input.
    pub fn read_path(&mut self, path: &Path) -> Result<(), Error> {
        Ok(self.recording.read_path(path)?)
    }

    /// Takes in a watch or a log that errors call `name`.
    pub fn read(&mut self, name: &str, contents: impl Read) -> Result<(), Error> {
        Ok(self.recording.read(name, contents)?)
    }

    /// Follows a rollout with read-only `kubectl` calls, until all has been quiet for `settle` or
    /// `stop` is set. `tell` hears how it goes.
    pub fn follow(
        &mut self,
        context: Option<&str>,
        settle: Duration,
        stop: &AtomicBool,
        tell: &dyn Fn(&str),
    ) -> Result<(), Error> {
        let live = Live::new(context, &self.scope, self.reference(), settle)?;
        self.recording = live.follow(stop, tell)?;
        Ok(())
    }

    /// Scores what it has taken in. The fitted scenario is written to be saved in `folder`.
    pub fn score(&self, options: Options, folder: &Path) -> Result<Observed, Error> {
        let scored = Scored::of(&self.recording, &self.scope, self.reference())?;
        let variants = [self.against.map_or(BASE, |(_, variant)| variant).to_owned()];
        let options = Options { variants: &variants, ..options };
        let comparison = self.against.map(|(scenario, _)| scenario.compare().with(options));
        let study = comparison.as_ref().map(|comparison| comparison.study()).transpose()?;
        let mut forecast =
            Forecast::new(scored.result(study.as_ref().map(Study::compare).transpose()?));
        let fitted = match self.against {
            Some((Scenario { written, .. }, _)) => {
                scored.fit(&written.source, written.folder(), folder).map_err(Error)
            }
            None => Err(Error::input("there is no scenario to fit")),
        };
        if options.illustrated {
            let real = scored.into_replay();
            let pictures = Pictures::of_observed(&forecast.scores, real, study.as_ref())?;
            forecast = forecast.illustrated(pictures, Vec::new());
        }
        Ok(Observed { forecast, fitted })
    }

    fn reference(&self) -> Option<Against<'a>> {
        self.against.map(|(scenario, variant)| Against { scenario: &scenario.validated, variant })
    }
}
