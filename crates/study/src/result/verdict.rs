//! What the judge concluded. Renderers word it, and judge nothing themselves.

use serde::{Deserialize, Serialize};

use super::named::Named;

/// The answer of a study.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Verdict {
    /// The variants that none beats. It is empty if all that are ranked are no-go.
    pub best: Vec<String>,
    /// The answer, in a sentence or two.
    pub summary: String,
    /// What else a reader must know before acting on it, in whole sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// The variants that are alternatives to each other, best first.
    pub ranking: Vec<String>,
    /// The others, each with the reason: "leaves 5 pods on the old revision".
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub unranked: Named<String>,
    /// The assumed values on which the answer turns. `caveats` words them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rests_on: Vec<Flip>,
    /// In a sweep, for each variant, the points that are not no-go.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub passing_points: Named<Vec<usize>>,
    /// In a sweep, the point of the first of `best`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best_point: Option<usize>,
}

/// Whether to go ahead with a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    /// Nothing speaks against it.
    Go,
    /// It passes, but loses records, fails sends, or passes only by a guess.
    Caution,
    /// It fails a check, gets stuck or never catches up.
    NoGo,
}

/// How one set of runs stands to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// It does less harm, or as much at a lower cost.
    Better,
    /// It does more harm, or as much at a higher cost.
    Worse,
    /// It has a gain and a cost that both matter.
    Mixed,
    /// Nothing that matters differs.
    #[default]
    Same,
    /// There are too few runs to tell.
    Unsure,
}

/// A difference that exceeds noise, and is large enough to matter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Change {
    /// The metric.
    pub metric: String,
    /// `mean`, or `p95` where only the bad runs differ.
    pub statistic: String,
    /// Its value in the runs that are compared with.
    pub from: f64,
    /// Its value in these.
    pub to: f64,
}

/// An assumed value that would change the answer if it were otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Flip {
    /// Where to set it.
    pub path: String,
    /// What stood in for it. Of a timing that varies, this is the median.
    pub assumed: String,
    /// About where the answer changes.
    pub flips_at: String,
    /// The variant that then wins, or fails `check`.
    pub variant: String,
    /// The check that then fails, unless it is the winner that changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// How to measure it, as a sentence.
    pub measure: String,
}

/// The comparison, tried again with each assumed value lower and higher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sensitivity {
    /// The variants with every value at its default, best first.
    pub ranking: Vec<String>,
    /// Whether no trial clearly reversed two of them.
    pub ranking_survives: bool,
    /// Whether no trial failed a check that passes. The first release did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checks_survive: Option<bool>,
    /// The assumed values, most worth measuring first.
    pub timings: Vec<TimingEffect>,
}

/// What one assumed value does to the comparison.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TimingEffect {
    /// Where to set it.
    pub path: String,
    /// How far it moves any variant's mean downtime, in seconds, from one trial to the other.
    pub swing: f64,
    /// The low trial and the high one.
    pub trials: Vec<Trial>,
}

/// The comparison with one assumed value changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// Its value.
    pub value: String,
    /// Each variant's mean downtime, best first.
    pub downtime_seconds: Named<f64>,
    /// Pairs in which the first variant is now clearly better than the second, and was not.
    pub reversals: Vec<(String, String)>,
    /// The checks that now fail, and did not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_checks: Vec<super::checks::CheckOutcome>,
}
