//! The result of a study: what `--format json` prints, and what every renderer reads.
//!
//! Saved results must open in every later release, so names are strings here, a key added later
//! needs a default, and unknown keys are ignored.

mod advice;
mod checks;
mod edits;
mod named;
mod observation;
mod verdict;

pub use advice::*;
pub use checks::*;
pub use edits::*;
pub use named::Named;
pub use observation::*;
use rollcast_ledger::Metric;
use rollcast_scenario::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use verdict::*;

use crate::statistics::{Difference, Summary};

/// The version of the result format.
pub(crate) const FORMAT: u32 = 1;

/// The version of what the metrics count. Results of two versions cannot be set side by side.
pub(crate) const SCORING: u32 = 2;

/// The metric that a report leads with.
pub const HEADLINE: &str = "downtime_seconds";

/// The scores of every variant, and what was concluded from them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Forecast {
    /// The version of this format.
    pub format: u32,
    /// The release that made it.
    pub tool_version: String,
    /// The version of what the metrics count. A result that does not say is of version 1.
    #[serde(default = "first_scoring")]
    pub scoring: u32,
    /// What to do. A shard has none, and nor has a result of the first release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The scenario's name, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The seed that all draws come from.
    pub seed: u64,
    /// Runs of each variant at each point.
    pub runs: u32,
    /// A sweep's axes. The last one varies fastest.
    #[serde(default)]
    pub axes: Vec<AxisValues>,
    /// Which part of a sweep this is, if only a part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardStamp>,
    /// Values that the scenario did not set. Where they were varied, the weightiest come first.
    #[serde(default)]
    pub assumed: Vec<Assumption>,
    /// Native settings that were given, and that the model does not use.
    #[serde(default)]
    pub ignored: Vec<String>,
    /// Doubts about the scenario or the study as a whole.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Each check on each variant.
    #[serde(default)]
    pub checks: Vec<CheckOutcome>,
    /// One entry for each variant and point.
    pub variants: Vec<Variant>,
    /// How the ranking depends on the assumed timings, if that was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sensitivity: Option<Sensitivity>,
    /// What tuning found. `variants` then holds the runs at that point.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Tuning>,
    /// What planning found. `variants` then holds today's rollout, the planned one and the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    /// What was observed of a real rollout, which is then the last of `variants`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observation: Option<Observation>,
    /// From `check`: the settings that differ from the old files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// From `check`: the edited lines that no model reads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmodelled: Vec<Unmodelled>,
    /// From `check`: the files and workloads that could not be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refusal>,
}

fn first_scoring() -> u32 {
    1
}

/// The runs of one variant, at one point if in a sweep.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Variant {
    /// Its name in the scenario.
    pub name: String,
    /// What a report calls it, such as "rolling update (today)".
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
    /// Whether to go ahead. A result of the first release does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// Why it is not a plain go, in whole sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// How it stands to the first variant, at the same point.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
    /// What it does better than the first variant, weightiest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gains: Vec<Change>,
    /// What it does worse.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<Change>,
    /// The tiers that another variant rolls, and this one does not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiers_left: Vec<String>,
    /// The time to book: the p95 of the rollout and the settling after it, if that ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_seconds: Option<f64>,
    /// What it changes in the scenario. Secrets are left out.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub changes: Named<Value>,
    /// What was simulated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulated: Option<Simulated>,
    /// The point: each axis's path and value.
    pub settings: Named<Value>,
    /// The point's place in the grid, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub point: Option<usize>,
    /// Its own seed and number of runs, where they differ from the result's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampling: Option<(u64, u32)>,
    /// Equal for scenarios that simulate alike.
    pub scenario_hash: String,
    /// Each metric that applies.
    pub metrics: Named<Summary>,
    /// Paired differences from the base, at the same point.
    pub differences: Named<Difference>,
    /// Each metric in each run. Sweeps leave it out, unless it was asked for.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub samples: Named<Vec<f64>>,
    /// Of a real rollout: where each metric lies among the forecast's runs, from 0 to 100.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub percentiles: Named<f64>,
    /// The run in which each metric was worst, from 0.
    pub worst_runs: Named<u32>,
    /// For each harm, its mean by cause. The causes add up to the metric's mean.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub harms: Named<Named<f64>>,
    /// The same by tier, where there are several.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub harms_by_tier: Named<Named<f64>>,
    /// Mean unavailable unit-seconds, by what was still missing.
    pub causes: Named<f64>,
    /// Mean unavailable unit-seconds, by what opened the window.
    pub triggers: Named<f64>,
    /// Mean moves, by reason.
    pub move_reasons: Named<f64>,
    /// The metrics of each namespace, or of each Kafka topic.
    pub namespaces: Named<Named<Summary>>,
    /// Those metrics in each run, if that was asked for.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub namespace_samples: Named<Named<Vec<f64>>>,
    /// What the runs that did not complete were waiting for, and in how many of them.
    pub waiting_for: Named<u32>,
    /// What hurts, by the harm that its fix removes.
    pub findings: Vec<Finding>,
    /// Doubts about these runs, such as a fault that never fired.
    pub warnings: Vec<String>,
}

/// What a variant's runs were of, so that nobody takes them for more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Simulated {
    /// `pulsar` or `kafka`.
    pub system: String,
    /// What is served or not: "bundle" or "partition".
    pub unit: String,
    /// What units belong to: "namespace" or "topic".
    pub group: String,
    /// Its size, release, traffic and load, each a phrase under a heading such as "Traffic".
    pub facts: Named<String>,
    /// What was taken to be ideal, such as "bookies".
    pub left_out: Vec<String>,
}

/// One axis of a sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AxisValues {
    /// The path that it sets.
    pub path: String,
    /// Its values, in order.
    pub values: Vec<Value>,
}

/// What `merge` needs to know of a shard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShardStamp {
    /// This shard, from 1.
    pub index: usize,
    /// How many there are.
    pub count: usize,
    /// Each variant's scenario hash at the grid's first point.
    pub variants: Named<String>,
    /// The scenario's checks.
    pub checks: Vec<String>,
}

/// A timing that nobody measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Assumption {
    /// Where to set it.
    pub path: String,
    /// The default that stood in for it.
    pub value: String,
}

impl Forecast {
    /// Reads a saved result of this release or an earlier one.
    pub fn from_json(json: &str) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let unreadable = |error| {
            Diagnostic::new(format!("this is not a saved result: {error}"))
                .with_hint("save one with `--format json`")
        };
        let Header { format } = serde_json::from_str(json).map_err(unreadable)?;
        if format > FORMAT {
            return Err(Diagnostic::new(format!("this result has the later format {format}"))
                .with_hint("upgrade rollcast to read it"));
        }
        serde_json::from_str(json).map_err(unreadable)
    }

    /// The variant called `name`; in a sweep, its first point.
    pub fn variant(&self, name: &str) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.name == name)
    }

    /// Whether every check was made and holds or, of a search, whether it found an answer.
    pub fn passed(&self) -> bool {
        let met = self
            .plan
            .as_ref()
            .map(|plan| plan.met)
            .or(self.tuning.as_ref().map(|tuning| tuning.met));
        met.unwrap_or_else(|| {
            self.refused.is_empty() && self.checks.iter().all(|check| check.passed)
        })
    }

    /// The seed and number of runs behind `variant`.
    pub fn sampling_of(&self, variant: &Variant) -> (u64, u32) {
        variant.sampling.unwrap_or((self.seed, self.runs))
    }
}

impl Variant {
    /// The mean of `metric`, if it applies.
    pub fn mean(&self, metric: &str) -> Option<f64> {
        self.metrics.get(metric).map(|summary| summary.mean)
    }

    /// The share of runs in which the rollout never finishes.
    pub fn stuck_share(&self) -> f64 {
        1.0 - self.mean("completed").unwrap_or(1.0)
    }

    /// Whether anything is rolled out, beside any faults.
    pub fn has_rollout(&self) -> bool {
        self.mean("rollout_seconds") != Some(0.0)
    }

    /// Whether the cluster goes quiet in at least half of the runs.
    pub fn usually_settles(&self) -> bool {
        self.mean("settled").is_none_or(|share| share >= 0.5)
    }
}

/// Whether more of `metric` is better.
pub fn higher_is_better(metric: &str) -> bool {
    Metric::from_name(metric).is_some_and(Metric::higher_is_better)
}
