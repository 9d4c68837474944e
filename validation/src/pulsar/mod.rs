//! Replays the recorded Pulsar rollouts, and reports on them.

pub mod procedures;
mod published;
mod recording;

use std::fs;

use anyhow::{Context, Result};
use rollcast_ledger::{Cause, Metric};
use rollcast_rollout::{Outcome, Run};
use serde::Deserialize;

use self::recording::Recording;
use crate::comparison::{Comparison, Tolerance, markdown_table};
use crate::files::{recordings, truth};
use crate::plot::scatter_svg;
use crate::trial::{Runs, Trial};

/// How often each recorded run's schedule is simulated.
const REPLAYS: u64 = 100;

/// Each metric, which has the same name in the recordings, with its title.
const METRICS: [(Metric, &str); 4] = [
    (Metric::UnavailableSeconds, "Unavailable bundle-seconds"),
    (Metric::MaxOutageSeconds, "Longest outage in seconds"),
    (Metric::Moves, "Bundle moves"),
    (Metric::FailedSends, "Failed sends"),
];

/// Crashes and moves are timed by protocols. Graceful stops were bound by the host's CPU.
fn tolerance(metric: Metric, has_crash: bool) -> Tolerance {
    match metric {
        Metric::Moves => Tolerance { share: 0.1, floor: 1.0 },
        _ if has_crash => Tolerance { share: 0.1, floor: 0.0 },
        _ => Tolerance { share: 0.5, floor: 0.0 },
    }
}

fn replay(recording: &Recording) -> Runs {
    let mut replays = Runs::default();
    for (seed, run) in (1..).zip(&recording.runs) {
        let trial = Trial::new(recording.scenario(run).to_string());
        replays.0.extend(trial.run_each((0..REPLAYS).map(|index| Run::new(seed, index))).0);
    }
    replays
}

/// Every metric of every recorded case, against those of its replays that `keep` passes.
pub fn comparisons(keep: impl Fn(&str, &Outcome) -> bool) -> Result<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    for (case, recording) in recordings::<Recording>("pulsar-rollouts")? {
        let mut replays = replay(&recording);
        replays.0.retain(|outcome| keep(&case, outcome));
        for (metric, _) in METRICS {
            let recorded =
                recording.runs.iter().map(|run| run.measured.get(metric.name()).copied());
            comparisons.extend(recorded.collect::<Option<_>>().map(|recorded| Comparison {
                case: case.clone(),
                metric,
                recorded,
                simulated: replays.mean(metric),
                tolerance: tolerance(metric, recording.has_crash()),
            }));
        }
    }
    Ok(comparisons)
}

/// The time from a kill to the end of its session, in seconds, for one requested timeout.
pub struct Expiry {
    /// The timeout that the client asked for, in milliseconds.
    pub requested_ms: u64,
    /// On a real ZooKeeper.
    pub recorded: Spread,
    /// In the model.
    pub simulated: Spread,
}

/// A mean and a standard deviation.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Spread {
    pub mean: f64,
    pub deviation: f64,
}

impl Spread {
    fn of(values: &[f64]) -> Self {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { mean, deviation: (squares / (values.len() - 1) as f64).sqrt() }
    }
}

/// How long a killed broker's lease lasts, against `truth/zookeeper-expiry.json`.
pub fn expiries() -> Result<Vec<Expiry>> {
    #[derive(Deserialize)]
    struct File {
        cases: Vec<Case>,
    }
    #[derive(Deserialize)]
    struct Case {
        requested_ms: u64,
        expiry_after_kill_ms: Vec<f64>,
    }
    let file: File = serde_json::from_str(&fs::read_to_string(truth("zookeeper-expiry.json"))?)?;
    let one_lease = Trial::new(
        "pulsar: {brokers: 2, leader: broker-0, namespaces: [{name: a/b, bundles: [{range: 0x00000000_0xffffffff, owner: broker-1}]}]}\n\
         rollout: {strategy: scripted, steps: [{at: 10s, kill: broker-1}]}",
    );
    let compare = |Case { requested_ms, expiry_after_kill_ms }| {
        let runs = one_lease
            .set(format!("pulsar.conf.metadataStoreSessionTimeoutMillis={requested_ms}"))
            .run(400);
        let simulated: Vec<f64> =
            runs.0.iter().map(|run| run.scores.cause(Cause::LeaseExpiry)).collect();
        let recorded: Vec<f64> =
            expiry_after_kill_ms.into_iter().map(|millis| millis / 1e3).collect();
        Expiry { requested_ms, recorded: Spread::of(&recorded), simulated: Spread::of(&simulated) }
    };
    Ok(file.cases.into_iter().map(compare).collect())
}

/// The report's files, each with its name in `reports/`.
pub fn report() -> Result<Vec<(&'static str, String)>> {
    let comparisons = comparisons(|_, _| true)?;
    let tables = METRICS
        .map(|(metric, title)| format!("### {title}\n\n{}", markdown_table(&comparisons, metric)));
    let case_row = |(case, Recording { runs, description, .. })| {
        format!("| `{case}` | {} | {description} |\n", runs.len())
    };
    let expiry_row = |Expiry { requested_ms, recorded, simulated }| {
        let cell = |Spread { mean, deviation }| format!("{mean:.2} ± {deviation:.2} s");
        format!("| {} s | {} | {} |\n", requested_ms / 1000, cell(recorded), cell(simulated))
    };
    let whole = procedures::comparisons()?;
    let (recorded_gain, gain) =
        procedures::gain_of_a_new_pool(&whole).context("a procedure is missing")?;
    let whole_tables = procedures::METRICS
        .map(|(metric, title)| format!("### {title}\n\n{}", markdown_table(&whole, metric)));
    let page = format!(
        include_str!("report.md"),
        within = comparisons.iter().chain(&whole).filter(|comparison| comparison.passes()).count(),
        figures = comparisons.len() + whole.len(),
        whole_replays = procedures::REPLAYS,
        whole_tables = whole_tables.join("\n"),
        recorded_gain = recorded_gain,
        gain = gain,
        replays = REPLAYS,
        tables = tables.join("\n"),
        cases = recordings("pulsar-rollouts")?.into_iter().map(case_row).collect::<String>(),
        expiries = expiries()?.into_iter().map(expiry_row).collect::<String>(),
        published = published::rows(),
    );
    let plot = scatter_svg(&comparisons, &METRICS[..3])?;
    Ok(vec![("pulsar-validation.md", page), ("pulsar-validation.svg", plot)])
}
