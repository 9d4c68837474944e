//! One run again, with its timeline.

use rollcast_ledger::Timeline;
use rollcast_scenario::{Diagnostic, Override};

use crate::header::Caveats;
use crate::measure::Measure;
use crate::pod_names::PodNames;
use crate::result::{Forecast, HEADLINE, Variant};
use crate::settings::{from_json, overrides};
use crate::study::Study;
use crate::tally::{Tally, extreme_run};

/// Which run to replay.
#[derive(Clone, Debug)]
pub enum Pick {
    /// The one with the median downtime.
    Typical,
    /// This one, from 0.
    Run(u32),
    /// The one in which this was worst.
    Worst(Measure),
}

/// One run in full.
#[derive(Clone, Debug)]
pub struct Replay {
    /// Which run it is, from 0.
    pub run: u32,
    /// Its scores, as a result of one variant and one run.
    pub forecast: Forecast,
    /// What happened.
    pub timeline: Timeline,
}

impl Variant {
    /// The run with the median downtime, if the samples were kept.
    pub fn typical_run(&self) -> Option<u32> {
        let mut runs: Vec<(u32, &f64)> = (0..).zip(self.samples.get(HEADLINE)?).collect();
        runs.sort_by(|a, b| a.1.total_cmp(b.1));
        runs.get(runs.len() / 2).map(|(run, _)| *run)
    }
}

impl Study<'_> {
    /// Replays a run of the first variant.
    pub fn explain(&self, pick: &Pick) -> Result<Replay, Diagnostic> {
        let alone = self.first_alone();
        let run = match pick {
            Pick::Run(run) => *run,
            Pick::Typical => {
                alone.forecast_at(&[])?.0.variants[0].typical_run().unwrap_or_default()
            }
            Pick::Worst(measure) => {
                let (_, tallies) = alone.forecast_at(&[])?;
                extreme_run(tallies[0].samples(measure)?, !measure.metric.higher_is_better())
            }
        };
        alone.replay(&[], run)
    }

    /// Replays the run with the median downtime behind an entry of this study's `forecast`.
    pub fn replay_typical(
        &self,
        forecast: &Forecast,
        variant: &Variant,
    ) -> Result<Replay, Diagnostic> {
        self.replay_run(forecast, variant, variant.typical_run().unwrap_or_default())
    }

    /// Replays one of the runs behind an entry of this study's `forecast`.
    pub fn replay_run(
        &self,
        forecast: &Forecast,
        variant: &Variant,
        run: u32,
    ) -> Result<Replay, Diagnostic> {
        let point = overrides(&from_json(&variant.settings))?;
        let mut alone = self.clone().only(std::slice::from_ref(&variant.name))?;
        (alone.subjects[0].seed, _) = forecast.sampling_of(variant);
        alone.replay(&point, run)
    }

    fn replay(&self, point: &[Override], run: u32) -> Result<Replay, Diagnostic> {
        let resolved = self.resolve_all(point)?;
        let mut outcome = self.subjects[0].run(&resolved[0], run, true);
        let mut timeline = outcome.timeline.take().unwrap_or_default();
        PodNames::of(&resolved[0]).put_in_timeline(&mut timeline);
        let mut tally = Tally::default();
        tally.push(outcome);
        let mut once = self.clone();
        // A check is on all the runs, and says nothing of one.
        (once.subjects[0].runs, once.subjects[0].checks) = (1, [].into());
        let (mut variants, _) = once.assess(&resolved, &[tally])?;
        variants[0].worst_runs.values_mut().for_each(|worst| *worst = run);
        variants[0].findings.iter_mut().for_each(|finding| finding.run = run);
        let forecast =
            Forecast { runs: 1, variants, ..Caveats::of(&resolved).header(&self.subjects) };
        Ok(Replay { run, forecast, timeline })
    }
}
