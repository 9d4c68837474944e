//! Whole recorded rollouts, against the strategies that stand for them. No step of a recording goes
//! in, and no time of a topic load: what a burst costs has to come out.

use anyhow::{Result, bail};
use rollcast_ledger::Metric;
use rollcast_rollout::Run;
use serde_json::{Value, json};

use super::recording::Recording;
use crate::comparison::{Comparison, Tolerance};
use crate::files::recordings;
use crate::trial::{Runs, Trial};

/// How often each recorded run is simulated.
pub(super) const REPLAYS: u64 = 50;

/// Each metric, with its title.
pub(super) const METRICS: [(Metric, &str); 4] = [
    (Metric::UnavailableSeconds, "Unavailable bundle-seconds"),
    (Metric::MaxOutageSeconds, "Longest outage in seconds"),
    (Metric::Moves, "Bundle moves"),
    (Metric::RolloutSeconds, "Length of the rollout in seconds"),
];

fn rollout(case: &str) -> Result<Value> {
    let on_delete = |destinations| json!({"strategy": "on-delete", "on_delete": {"settings_wait": "3s", "destinations": destinations}});
    Ok(match case {
        "modular-rolling-update" => json!({"strategy": "rolling-update"}),
        "modular-on-delete" => on_delete("placement"),
        "modular-on-delete-explicit" => on_delete("explicit"),
        "modular-replace-pool" => {
            json!({"strategy": "replace-pool", "replace_pool": {"settings_wait": "0s"}})
        }
        _ => bail!("no strategy stands for {case}"),
    })
}

/// Every metric of every recorded procedure.
pub fn comparisons() -> Result<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    for (case, recording) in recordings::<Recording>("pulsar-procedures")? {
        let mut replays = Runs::default();
        for (seed, run) in (1..).zip(&recording.runs) {
            let scenario = json!({
                "pulsar": recording.cluster(run, &[("bundle_unload", "bundle_unload_ms")]),
                "kubernetes": {
                    "readinessProbe": {"initialDelaySeconds": 8, "periodSeconds": 2},
                    "timing": {"schedule": "1s"},
                },
                "rollout": rollout(&case)?,
                "settle_limit": "1m",
            });
            let runs = (0..REPLAYS).map(|index| Run::new(seed, index));
            replays.0.extend(Trial::new(scenario.to_string()).run_each(runs).0);
        }
        comparisons.extend(METRICS.map(|(metric, _)| Comparison {
            case: case.clone(),
            metric,
            recorded: recording.runs.iter().map(|run| run.measured[metric.name()]).collect(),
            simulated: replays.mean(metric),
            tolerance: match metric {
                Metric::Moves => Tolerance { share: 0.0, floor: 2.0 },
                Metric::RolloutSeconds => Tolerance { share: 0.15, floor: 0.0 },
                _ => Tolerance { share: 0.5, floor: 0.0 },
            },
        }));
    }
    Ok(comparisons)
}

/// How many times as much unavailable time a rolling update has as `replace-pool`: recorded, and
/// simulated.
pub fn gain_of_a_new_pool(comparisons: &[Comparison]) -> Option<(f64, f64)> {
    let of = |case| {
        comparisons.iter().find(|row| row.case == case && row.metric == Metric::UnavailableSeconds)
    };
    let (rolling, pool) = (of("modular-rolling-update")?, of("modular-replace-pool")?);
    Some((rolling.mean() / pool.mean(), rolling.simulated / pool.simulated))
}
