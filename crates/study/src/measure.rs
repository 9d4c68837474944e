//! What is read from one run, such as `max_outage_seconds[shop/orders]`.

use std::fmt;
use std::str::FromStr;

use rollcast_ledger::{Metric, Scores};
use rollcast_scenario::{Diagnostic, suggest};

/// A metric of the whole cluster, or of one namespace or topic: `METRIC` or `METRIC[NAME]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    pub(crate) metric: Metric,
    pub(crate) group: Option<String>,
}

impl FromStr for Measure {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let bracketed = text.trim().strip_suffix(']').and_then(|text| text.split_once('['));
        let (name, group) = bracketed.map_or((text, None), |(name, group)| (name, Some(group)));
        let name = name.trim();
        let metric = Metric::from_name(&name.to_lowercase()).ok_or_else(|| {
            Diagnostic::new(format!("there is no metric `{name}`"))
                .with_hint(suggest(name, Metric::ALL.iter().map(|metric| metric.name())))
        })?;
        let group = group.map(|group| group.trim().trim_matches(['"', '\'']).to_owned());
        Ok(Self { metric, group })
    }
}

impl Measure {
    /// Its value in one run. A metric that only some runs report is 0 in the others.
    pub(crate) fn read(&self, scores: &Scores) -> f64 {
        let metrics = match &self.group {
            None => Some(&scores.metrics),
            Some(name) => {
                scores.groups.iter().find(|group| *group.name == **name).map(|group| &group.metrics)
            }
        };
        metrics.and_then(|metrics| metrics.get(self.metric)).unwrap_or_default()
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.metric.fmt(f)?;
        self.group.iter().try_for_each(|group| write!(f, "[{group}]"))
    }
}
