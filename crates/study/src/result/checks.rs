//! How each check came out.

use serde::{Deserialize, Serialize};

/// One check on one variant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CheckOutcome {
    /// The check, in words or as written.
    pub check: String,
    /// Who asked for it.
    pub kind: CheckKind,
    /// The variant's name.
    pub variant: String,
    /// In a sweep, the point's place in the grid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub point: Option<usize>,
    /// The metric that it reads.
    pub metric: String,
    /// What was found.
    pub value: f64,
    /// The threshold, or the baseline's mean.
    pub limit: f64,
    /// Whether it holds.
    pub passed: bool,
    /// The run that is furthest on the wrong side.
    pub worst_run: u32,
    /// The command that replays that run, if the check failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
}

/// Where a check comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CheckKind {
    /// A run that is stuck or never catches up fails, since no check speaks of that.
    Completion,
    /// A mean is held against a saved result.
    Baseline,
    /// One of the scenario's `checks`.
    #[default]
    #[serde(other)]
    Threshold,
}
