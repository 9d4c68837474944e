//! What to change: the fixes of findings, and the answers of `tune` and `plan`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::named::Named;
use super::verdict::{Change, Decision};
use crate::statistics::Difference;

/// Something that hurts, seen in at least one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Finding {
    /// A stable name for this kind of finding.
    pub id: String,
    /// The cause in a few words. A result of the first release has none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// The evidence from run `run`, and its consequence.
    pub message: String,
    /// The overrides that cure it. It is empty unless they were simulated and help.
    pub fix: Named<Value>,
    /// In how many runs it was seen.
    pub seen_in: u32,
    /// The run that it hurt most.
    pub run: u32,
    /// Paired differences that the fix makes.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub with_fix: Named<Difference>,
    /// The fix in full, then any others that help too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remedies: Vec<Remedy>,
    /// The candidates that were tried and are not offered, each as a sentence that says why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rejected: Vec<String>,
}

/// A change that was simulated, helps, and can be shipped safely.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Remedy {
    /// What to do, in words.
    pub title: String,
    /// The overrides, once all of it is in place.
    pub changes: Named<Value>,
    /// What it buys, weightiest first.
    pub gains: Vec<Change>,
    /// What it takes in return.
    pub costs: Vec<Change>,
    /// How to get there, a rollout at a time. Each of a plan's own changes has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// What it depends on that the scenario does not tell, in words that follow "It needs".
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// Whether running pods keep their old value, so that it helps from the next rollout on.
    pub after_next_rollout: bool,
}

/// One rollout on the way to some settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Step {
    /// What it changes.
    pub changes: Named<Value>,
    /// Its strategy, where it cannot be the usual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strategy: Option<String>,
    /// Its mean downtime.
    pub downtime_seconds: f64,
    /// The change to commit, in the form of the files that it belongs in.
    pub snippets: Vec<Snippet>,
    /// What to know before committing it, as whole sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
}

/// Text to paste.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Snippet {
    /// The kind of file that it goes in.
    pub target: String,
    /// The lines.
    pub text: String,
}

/// The answer of `tune`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tuning {
    /// Whether `settings` is safe and meets the checks, on fresh seeds too. If not, it is nearest.
    pub met: bool,
    /// Each axis's path and value.
    pub settings: Named<Value>,
    /// Whether these are the scenario's own, which already pass.
    pub kept: bool,
    /// The statistic that was minimised, if one was asked for.
    pub minimized: Option<String>,
    /// How many points were simulated.
    pub tried: usize,
    /// How many met the checks at first, and not on fresh seeds.
    pub unconfirmed: usize,
    /// The share of fresh runs that are beyond the limit of some check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breach_chance: Option<f64>,
    /// The everyday faults that were weighed, each in words with its rate.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fault_rates: Vec<String>,
    /// The settings, in the form of the files that they belong in.
    pub snippets: Vec<Snippet>,
    /// Paths whose value the pods that run now do not get, so that it helps one rollout later.
    pub after_next_rollout: Vec<String>,
}

/// The answer of `plan`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Plan {
    /// Whether the planned rollout and the next one pass the checks, on fresh seeds too.
    pub met: bool,
    /// Every override, once all of the plan is in place. It is empty if today's way is best.
    pub changes: Named<Value>,
    /// Those changes in words, each with what it buys beside the others.
    pub reasons: Vec<Remedy>,
    /// How to get there, a rollout at a time.
    pub steps: Vec<Step>,
    /// What the next rollout does better than today's.
    pub gains: Vec<Change>,
    /// What it does worse.
    pub costs: Vec<Change>,
    /// Cheaper plans.
    pub alternatives: Vec<Alternative>,
    /// The everyday faults that were weighed, each in words with its rate.
    pub fault_rates: Vec<String>,
    /// How many runs the search took.
    pub runs_simulated: u64,
}

/// The best plan that does without something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Alternative {
    /// What sets it apart, such as "With no temporary pods".
    pub title: String,
    /// Its overrides.
    pub changes: Named<Value>,
    /// Whether to go ahead with it.
    pub decision: Decision,
    /// Its mean downtime.
    pub downtime_seconds: f64,
    /// What it does better than today's rollout.
    pub gains: Vec<Change>,
    /// What it does worse.
    pub costs: Vec<Change>,
}
