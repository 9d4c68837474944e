//! What a page or `--plots` shows beside the words: figures, and the runs behind the replay.

use crate::shown_run::{RunKind, ShownRun};
use rayon::prelude::*;
use rollcast_ledger::Metric;
use rollcast_scenario::Diagnostic;
use rollcast_study::{Forecast, Replay, Study, Variant};

use crate::figures::{self, Figure};
use crate::measures::{first_and_best, is_sweep, lead};

/// More would make the page heavy. `explain --html` replays any other.
const MOST_REPLAYED: usize = 4;

/// The figures of a result, and some of its runs in full.
#[derive(Debug, Default)]
pub struct Pictures {
    pub(crate) figures: Vec<Figure>,
    pub(crate) runs: Vec<ShownRun>,
}

impl Pictures {
    /// The figures of `forecast`. With the `study` that made it, also a typical and a bad run of
    /// its first variant and of the best others.
    pub fn of(forecast: &Forecast, study: Option<&Study>) -> Result<Self, Diagnostic> {
        let Some(study) = study.filter(|_| !is_sweep(forecast)) else {
            return Ok(Self { figures: figures::of_scores(forecast), runs: Vec::new() });
        };
        let mut names = first_and_best(forecast, MOST_REPLAYED);
        // The replay opens on the first two, which should be today's way and the answer.
        let answer = lead(forecast).map(|variant| variant.name.as_str());
        names[1..].sort_by_key(|name| Some(*name) != answer);
        let variants = names.into_iter().filter(|name| study.source_of(name).is_some());
        let wanted: Vec<_> =
            variants.filter_map(|name| forecast.variant(name)).flat_map(telling_runs).collect();
        let replay = |(variant, kind, run): (&Variant, RunKind, u32)| {
            let mut replay = study.replay_run(forecast, variant, run)?;
            replay.forecast.variants[0].label.clone_from(&variant.label);
            Ok(ShownRun { kind, replay })
        };
        let runs: Vec<_> = wanted.into_par_iter().map(replay).collect::<Result<_, Diagnostic>>()?;
        let mut all = figures::of_scores(forecast);
        all.extend(figures::timelines(&runs));
        Ok(Self { figures: all, runs })
    }

    /// One run alone.
    pub fn of_run(replay: Replay) -> Self {
        let runs = vec![ShownRun { kind: RunKind::Chosen, replay }];
        Self { figures: figures::timelines(&runs), runs }
    }

    /// A real rollout, and beside it a typical run of the `study` that made the `result`'s forecast.
    pub fn of_observed(
        result: &Forecast,
        real: Replay,
        study: Option<&Study>,
    ) -> Result<Self, Diagnostic> {
        let mut runs = vec![ShownRun { kind: RunKind::Observed, replay: real }];
        if let Some(study) = study {
            runs.push(ShownRun {
                kind: RunKind::Typical,
                replay: study.replay_typical(result, &result.variants[0])?,
            });
        }
        runs.retain(|run| !run.replay.timeline.pods.is_empty());
        let causes =
            figures::of_scores(result).into_iter().filter(|figure| figure.name == "causes");
        let shows_causes = result.variants.iter().all(|variant| !variant.causes.is_empty());
        Ok(Self {
            figures: causes.filter(|_| shows_causes).chain(figures::timelines(&runs)).collect(),
            runs,
        })
    }

    /// Every figure.
    pub fn figures(&self) -> &[Figure] {
        &self.figures
    }
}

impl ShownRun {
    pub(crate) fn variant(&self) -> &Variant {
        &self.replay.forecast.variants[0]
    }
}

fn telling_runs(variant: &Variant) -> Vec<(&Variant, RunKind, u32)> {
    let delays = variant.samples.get(Metric::MaxDelaySeconds.name()).into_iter().flatten();
    let mut runs: Vec<(u32, &f64)> = (0..).zip(delays).collect();
    runs.sort_by(|a, b| a.1.total_cmp(b.1));
    let typical = variant.typical_run().unwrap_or_default();
    let bad = runs.get(runs.len() * 19 / 20).map(|(run, _)| *run).filter(|run| *run != typical);
    let bad = bad.map(|run| (variant, RunKind::Bad, run));
    [(variant, RunKind::Typical, typical)].into_iter().chain(bad).collect()
}
