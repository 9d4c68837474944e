//! What a check or a search reads from the runs, such as `max_outage_seconds[shop/orders].p95`.

use crate::measure::Measure;
use std::fmt;
use std::str::FromStr;

use rollcast_scenario::Diagnostic;

use crate::statistics::{Estimate, percentile, sorted};
use crate::tally::Tally;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Statistic {
    Mean,
    /// 0 is the least value, and 100 the greatest.
    Percentile(f64),
}

/// One number over all runs: `METRIC.STATISTIC`. The statistic defaults to the mean.
#[derive(Clone, Debug, PartialEq)]
pub struct Objective {
    pub(crate) measure: Measure,
    statistic: Statistic,
}

impl FromStr for Objective {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let (measure, statistic) = split_statistic(text);
        let measure = measure.parse()?;
        let word = statistic.unwrap_or("mean").trim().to_lowercase();
        let percent = word.strip_prefix('p').and_then(|percent| percent.parse().ok());
        let statistic = match (word.as_str(), percent) {
            ("mean", _) => Statistic::Mean,
            ("min", _) => Statistic::Percentile(0.0),
            ("median", _) => Statistic::Percentile(50.0),
            ("max", _) => Statistic::Percentile(100.0),
            (_, Some(percent @ 0.0..=100.0)) => Statistic::Percentile(percent),
            _ => {
                return Err(Diagnostic::new(format!("there is no statistic `{word}`"))
                    .with_hint("use mean, min, max or a percentile such as p95 or p99.9"));
            }
        };
        Ok(Self { measure, statistic })
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.statistic {
            Statistic::Mean => write!(f, "{}.mean", self.measure),
            Statistic::Percentile(0.0) => write!(f, "{}.min", self.measure),
            Statistic::Percentile(100.0) => write!(f, "{}.max", self.measure),
            Statistic::Percentile(percent) => write!(f, "{}.p{percent}", self.measure),
        }
    }
}

/// A namespace's name may hold any character, so a search starts after it.
pub(crate) fn find_after_name(text: &str, characters: &[char]) -> Option<usize> {
    let start = text.rfind(']').unwrap_or(0);
    text[start..].find(characters).map(|offset| start + offset)
}

pub(crate) fn split_statistic(text: &str) -> (&str, Option<&str>) {
    find_after_name(text, &['.']).map_or((text, None), |dot| (&text[..dot], Some(&text[dot + 1..])))
}

impl Objective {
    /// Its percentile, unless it is the mean or an extreme.
    pub(crate) fn inner_percentile(&self) -> Option<f64> {
        match self.statistic {
            Statistic::Percentile(percent) if percent > 0.0 && percent < 100.0 => Some(percent),
            _ => None,
        }
    }

    pub(crate) fn value(&self, tally: &Tally) -> Result<f64, Diagnostic> {
        Ok(self.of(tally.samples(&self.measure)?))
    }

    pub(crate) fn of(&self, samples: &[f64]) -> f64 {
        match self.statistic {
            Statistic::Mean => Estimate::of(samples).mean,
            Statistic::Percentile(percent) => percentile(&sorted(samples), percent),
        }
    }
}
