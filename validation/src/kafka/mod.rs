//! Replays the recorded Kafka rollouts, and reports on them.

mod recording;

use anyhow::Result;
use rollcast_ledger::Metric;
use rollcast_rollout::Run;

use self::recording::Recording;
use crate::{
    Comparison, Runs, Tolerance, Trial, markdown_table, median_error, recordings, scatter_svg,
};

/// How often each recorded run's schedule is simulated.
const REPLAYS: u64 = 100;

const SHARE: f64 = 0.15;

/// Each metric with its name in the recordings, the floor of its tolerance, and its title.
const METRICS: [(Metric, &str, f64, &str); 6] = [
    (Metric::UnavailableSeconds, "unowned_partition_seconds", 1.0, "Unavailable partition-seconds"),
    (Metric::MaxOutageSeconds, "max_unowned_seconds", 0.25, "Longest outage in seconds"),
    (Metric::Rebalances, "rebalances", 0.3, "Rebalances"),
    (Metric::Moves, "partition_moves", 1.5, "Partition moves"),
    (Metric::Duplicates, "duplicates", 10.0, "Duplicate records"),
    (Metric::PeakLag, "peak_lag", 15.0, "Peak lag in records"),
];

/// Every metric of every recorded case, against its replays.
pub fn comparisons() -> Result<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    for (case, recording) in recordings::<Recording>("kafka-rollouts")? {
        let mut replays = Runs::default();
        for (seed, run) in (1..).zip(&recording.runs) {
            let trial = Trial::new(recording.scenario(run).to_string());
            replays.0.extend(trial.run_each((0..REPLAYS).map(|index| Run::new(seed, index))).0);
        }
        for (metric, name, floor, _) in METRICS {
            let recorded = recording.runs.iter().map(|run| run.measured.get(name).copied());
            comparisons.extend(recorded.collect::<Option<_>>().map(|recorded| Comparison {
                case: case.clone(),
                metric,
                recorded,
                simulated: replays.mean(metric),
                tolerance: Tolerance { share: SHARE, floor },
            }));
        }
    }
    Ok(comparisons)
}

/// The report's files, each with its name in `reports/`.
pub fn report() -> Result<Vec<(&'static str, String)>> {
    let comparisons = comparisons()?;
    let within = comparisons.iter().filter(|comparison| comparison.passes()).count();
    let mut page = format!(
        include_str!("report.md"),
        within = within,
        figures = comparisons.len(),
        median = median_error(&comparisons, Metric::UnavailableSeconds) * 100.0,
        replays = REPLAYS,
        share = SHARE * 100.0,
    );
    for (metric, _, floor, title) in METRICS {
        let table = markdown_table(&comparisons, metric);
        page += &format!("\n## {title}\n\n`{metric}`, with a floor of {floor}.\n\n{table}");
    }
    page += "\n## The cases\n\n| Case | Runs | Schedule |\n|---|--:|---|\n";
    for (case, Recording { runs, description, .. }) in recordings::<Recording>("kafka-rollouts")? {
        page += &format!("| `{case}` | {} | {description} |\n", runs.len());
    }
    let plot = scatter_svg(&comparisons, &METRICS.map(|(metric, .., title)| (metric, title)))?;
    Ok(vec![("kafka-validation.md", page), ("kafka-validation.svg", plot)])
}
