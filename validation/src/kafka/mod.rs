//! Replays the recorded Kafka rollouts, and reports on them.

mod recording;

use std::ops::RangeInclusive;

use anyhow::Result;
use rollcast_ledger::Metric;
use rollcast_rollout::Run;

use self::recording::Recording;
use crate::comparison::{Comparison, Tolerance, markdown_table, median_error};
use crate::files::recordings;
use crate::plot::scatter_svg;
use crate::trial::{Runs, Trial};

/// How often each recorded run's schedule is simulated.
const REPLAYS: u64 = 100;

const SHARE: f64 = 0.15;

/// Each metric with its name in the recordings, the floor of its tolerance, and its title.
const METRICS: [(Metric, &str, f64, &str); 7] = [
    (Metric::UnavailableSeconds, "unowned_partition_seconds", 1.0, "Unavailable partition-seconds"),
    (Metric::MaxOutageSeconds, "max_unowned_seconds", 0.25, "Longest outage in seconds"),
    (Metric::Rebalances, "rebalances", 0.3, "Rebalances"),
    (Metric::Moves, "partition_moves", 1.5, "Partition moves"),
    (Metric::Duplicates, "duplicates", 10.0, "Duplicate records"),
    (Metric::LostMessages, "lost", 10.0, "Lost records"),
    (Metric::PeakLag, "peak_lag", 15.0, "Peak lag in records"),
];

/// The recordings against their replays.
#[derive(Default)]
pub struct Replays {
    /// Every metric of every case.
    pub comparisons: Vec<Comparison>,
    /// Where each recorded run fell among its own replays.
    pub placings: Vec<Placing>,
}

/// A recorded run's unavailable seconds, and the forecast for its schedule.
#[derive(Debug)]
pub struct Placing {
    /// The case's name.
    pub case: String,
    /// 1, or 2 for the cases that were recorded later.
    pub series: u32,
    /// What was recorded.
    pub recorded: f64,
    /// The forecast from its 5th to its 95th percentile.
    pub band: RangeInclusive<f64>,
}

impl Replays {
    /// Simulates the schedule of every recorded run.
    pub fn run() -> Result<Self> {
        let mut all = Self::default();
        for (case, recording) in recordings::<Recording>("kafka-rollouts")? {
            let mut replays = Runs::default();
            for (seed, run) in (1..).zip(&recording.runs) {
                let trial = Trial::new(recording.scenario(run).to_string());
                let runs = trial.run_each((0..REPLAYS).map(|index| Run::new(seed, index)));
                let (metric, name, ..) = METRICS[0];
                let mut values: Vec<f64> = runs.values(metric).collect();
                values.sort_by(f64::total_cmp);
                let percentile =
                    |percent: usize| values[(values.len() * percent).div_ceil(100) - 1];
                all.placings.push(Placing {
                    case: case.clone(),
                    series: recording.series,
                    recorded: run.measured[name],
                    band: percentile(5)..=percentile(95),
                });
                replays.0.extend(runs.0);
            }
            for (metric, name, floor, _) in METRICS {
                let recorded = recording.runs.iter().map(|run| run.measured.get(name).copied());
                all.comparisons.extend(recorded.collect::<Option<_>>().map(|recorded| {
                    Comparison {
                        case: case.clone(),
                        metric,
                        recorded,
                        simulated: replays.mean(metric),
                        tolerance: Tolerance { share: SHARE, floor },
                    }
                }));
            }
        }
        Ok(all)
    }

    /// The share of the runs of these series that fell within their forecast's band. Runs in which
    /// nothing was down, as forecast, would flatter it, and are left out.
    pub fn coverage(&self, series: RangeInclusive<u32>) -> f64 {
        let counts =
            |run: &&Placing| series.contains(&run.series) && run.recorded + run.band.end() > 0.0;
        let runs = self.placings.iter().filter(counts);
        runs.clone().filter(|run| run.band.contains(&run.recorded)).count() as f64
            / runs.count() as f64
    }
}

/// The report's files, each with its name in `reports/`.
pub fn report() -> Result<Vec<(&'static str, String)>> {
    let all = Replays::run()?;
    let comparisons = &all.comparisons;
    let within = comparisons.iter().filter(|comparison| comparison.passes()).count();
    let mut page = format!(
        include_str!("report.md"),
        within = within,
        figures = comparisons.len(),
        median = median_error(comparisons, Metric::UnavailableSeconds) * 100.0,
        coverage = all.coverage(1..=2) * 100.0,
        first = all.coverage(1..=1) * 100.0,
        second = all.coverage(2..=2) * 100.0,
        replays = REPLAYS,
        share = SHARE * 100.0,
    );
    for (metric, _, floor, title) in METRICS {
        let table = markdown_table(comparisons, metric);
        page += &format!("\n## {title}\n\n`{metric}`, with a floor of {floor}.\n\n{table}");
    }
    page += "\n## The cases\n\n| Case | Runs | Schedule |\n|---|--:|---|\n";
    for (case, Recording { runs, description, .. }) in recordings::<Recording>("kafka-rollouts")? {
        page += &format!("| `{case}` | {} | {description} |\n", runs.len());
    }
    let plot = scatter_svg(comparisons, &METRICS.map(|(metric, .., title)| (metric, title)))?;
    Ok(vec![("kafka-validation.md", page), ("kafka-validation.svg", plot)])
}
