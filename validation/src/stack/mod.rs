//! Replays the recorded restarts of bookies, proxies and ZooKeeper, and reports on them.

mod outages;
mod recording;
mod steps;

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, anyhow, ensure};
pub use outages::Outages;
pub use recording::{RecordedRun, RecordedTopic, Recording};
use rollcast_ledger::Metric;
use rollcast_rollout::{Outcome, Run};
use serde_json::Value;

use crate::trial::Trial;

/// How often each recorded run's schedule is simulated.
const REPLAYS: u64 = 50;

/// The figures that are compared, as the recordings name them.
pub const FIGURES: [&str; 5] =
    ["topics_out", "max_outage_seconds", "unavailable_seconds", "failed_sends", "moves"];

/// Every recording of `truth/pulsar-stack/`, by the name of its case.
pub fn recordings() -> Result<BTreeMap<String, Recording>> {
    crate::files::recordings("pulsar-stack")
}

impl Recording {
    /// Simulates one of its runs many times, with timelines.
    pub fn replay(&self, index: usize) -> Result<Vec<Outcome>> {
        let trial = Trial::new(self.scenario(&self.runs[index])?.to_string());
        let resolved = trial.resolve().map_err(|refusal| anyhow!("{refusal}"))?;
        let runs = (0..REPLAYS).map(|replay| Run::new(index as u64 + 1, replay).traced());
        Ok(runs.map(|run| resolved.simulation.run(run)).collect())
    }

    /// The outages of each bundle, by its full name, in a replay.
    pub fn outages(&self, outcome: &Outcome) -> BTreeMap<String, Outages> {
        let (timeline, bundles) = (outcome.timeline.iter(), self.bundles());
        let units =
            timeline.flat_map(|timeline| timeline.units.iter().map(move |unit| (timeline, unit)));
        let outages = units.filter_map(|(timeline, (id, unit))| {
            Some((unit.name.clone(), Outages::of(timeline, id, bundles.get(&unit.name)?.len())))
        });
        outages.collect()
    }

    /// The mean of each of [`FIGURES`] over the replays of one run.
    pub fn simulated(&self, index: usize) -> Result<[f64; 5]> {
        let figures = |outcome: &Outcome| {
            let bundles = self.outages(outcome);
            let topics =
                bundles.values().flat_map(|bundle| &bundle.topics).filter(|&&outage| outage > 0.0);
            let metric = |metric| outcome.scores.metrics.get(metric).unwrap_or(0.0);
            [
                topics.clone().count() as f64,
                topics.fold(0.0, |longest, &outage| outage.max(longest)),
                bundles.values().fold(0.0, |sum, bundle| sum + bundle.unavailable),
                metric(Metric::FailedSends),
                metric(Metric::Moves),
            ]
        };
        Ok(means(&self.replay(index)?.iter().map(figures).collect::<Vec<_>>()))
    }

    fn simulated_means(&self) -> Result<[f64; 5]> {
        ensure!(!self.runs.is_empty(), "the case has no runs");
        let runs = (0..self.runs.len()).map(|index| self.simulated(index));
        Ok(means(&runs.collect::<Result<Vec<_>>>()?))
    }
}

fn means(rows: &[[f64; 5]]) -> [f64; 5] {
    std::array::from_fn(|column| {
        rows.iter().map(|row| row[column]).sum::<f64>() / rows.len() as f64
    })
}

/// The simulated mean of each of [`FIGURES`] over all runs of a case.
pub(crate) fn replay(case: Value) -> Result<Value> {
    let recording: Recording = serde_json::from_value(case)?;
    Ok(FIGURES.into_iter().zip(recording.simulated_means()?).collect())
}

/// The report's page, with its name in `reports/`.
pub fn report() -> Result<Vec<(&'static str, String)>> {
    let (mut figures, mut cases) = (String::new(), String::new());
    for (case, recording) in recordings()? {
        write!(figures, "| `{case}` |")?;
        for (name, simulated) in FIGURES.into_iter().zip(recording.simulated_means()?) {
            let recorded = recording.runs.iter().filter_map(|run| run.measured.get(name));
            let mean = recorded.sum::<f64>() / recording.runs.len() as f64;
            write!(figures, " {mean:.1} / {simulated:.1} |")?;
        }
        writeln!(figures)?;
        writeln!(cases, "| `{case}` | {} | {} |", recording.runs.len(), recording.description)?;
    }
    let page =
        format!(include_str!("report.md"), replays = REPLAYS, figures = figures, cases = cases);
    Ok(vec![("pulsar-stack-validation.md", page)])
}
