//! Replays the recorded restarts of Kafka's brokers, and reports on them.

mod figures;
mod recording;
mod scoring;

use std::fmt::Write;

use anyhow::{Context, Result, anyhow, ensure};
use rollcast_engine::Draws;
use rollcast_ledger::Metric;
use rollcast_rollout::Run;
use serde::Deserialize;
use serde_json::Value;

pub use self::figures::Figures;
use self::recording::{Recording, Summary};
pub use self::scoring::Score;
use crate::files::recordings;
use crate::trial::Trial;

const FOLDER: &str = "kafka-brokers";

/// How often each recorded run is simulated.
const REPLAYS: u64 = 50;

/// How long after a recorded run's end the model may still keep a step waiting.
const PATIENCE_MS: u64 = 600_000;

/// The mean of each figure over the replays of a case's runs.
pub fn replay(case: &Value) -> Result<Figures> {
    let summary = simulate(&Recording::deserialize(case)?)?;
    Ok(summary.into_iter().map(|(name, [_, mean, _])| (name, mean)).collect())
}

/// Each recorded run counts with the mean of its replays.
fn simulate(recording: &Recording) -> Result<Summary> {
    ensure!(!recording.runs.is_empty(), "the case has no runs");
    let mut summary = Summary::new();
    for (seed, run) in (1..).zip(&recording.runs) {
        let trial = Trial::new(recording.scenario(run)?.to_string());
        let until = |end_ms: u64| {
            let resolved = trial.set(format!("horizon={}ms", end_ms.max(1))).resolve();
            resolved.map(|resolved| resolved.simulation).map_err(|refusal| anyhow!("{refusal}"))
        };
        // The run ends as the recorded one did, but later by as much as its steps were kept waiting.
        let patient = until(run.end_ms + PATIENCE_MS)?;
        let last_steps = (0..REPLAYS).filter_map(|index| {
            patient.run(Run::new(seed, index)).scores.metrics.get(Metric::RolloutSeconds)
        });
        let late_ms =
            ((last_steps.fold(0.0, f64::max) * 1e3) as u64).saturating_sub(run.last_step_ms());
        let simulation = until(run.end_ms + late_ms)?;
        let mut sums = Figures::new();
        for index in 0..REPLAYS {
            let outcome = simulation.run(Run::new(seed, index).traced());
            let timeline = outcome.timeline.context("a traced run has a timeline")?;
            let phase = Draws::new(seed, index).stream("ticks").at(0, 0);
            for (name, value) in figures::measure(recording, &outcome.scores, &timeline, phase) {
                *sums.entry(name).or_default() += value;
            }
        }
        for (name, sum) in sums {
            let value = sum / REPLAYS as f64;
            let [least, mean, most] = summary.entry(name).or_insert([value, 0.0, value]);
            (*least, *most) = (least.min(value), most.max(value));
            *mean += value / recording.runs.len() as f64;
        }
    }
    Ok(summary)
}

/// Every figure that is scored, of every recorded case.
pub fn scores() -> Result<Vec<Score>> {
    let mut all = Vec::new();
    for (case, recording) in recordings::<Recording>(FOLDER)? {
        all.extend(scoring::score(&case, &recording.summary, &simulate(&recording)?));
    }
    Ok(all)
}

/// The report's file, with its name in `reports/`.
pub fn report() -> Result<Vec<(&'static str, String)>> {
    let scores = scores()?;
    let within = scores.iter().filter(|score| score.passes()).count();
    let mut page = format!(
        include_str!("report.md"),
        within = within,
        figures = scores.len(),
        replays = REPLAYS
    );
    page += "\n| Case | Figure | Recorded | Range | Simulated | Allowed | Verdict |\n|---|---|--:|--:|--:|--:|---|\n";
    for score in scores
        .iter()
        .filter(|score| score.recorded[2] > 0.0 || score.simulated >= 0.05 || !score.passes())
    {
        let Score { case, figure, recorded: [least, mean, most], simulated, allowed } = score;
        let verdict = if score.passes() { "within" } else { "**miss**" };
        let (low, high) = (allowed.start(), allowed.end());
        writeln!(
            page,
            "| `{case}` | `{figure}` | {mean:.1} | {least:.1} to {most:.1} | {simulated:.1} | {low:.1} to {high:.1} | {verdict} |"
        )?;
    }
    page += "\n## The cases\n\n| Case | Runs | Procedure |\n|---|--:|---|\n";
    for (case, Recording { runs, description, .. }) in recordings::<Recording>(FOLDER)? {
        writeln!(page, "| `{case}` | {} | {description} |", runs.len())?;
    }
    Ok(vec![("kafka-brokers-validation.md", page)])
}
