//! A recorded figure against a simulated one.

use std::fmt::{self, Write};

use rollcast_ledger::Metric;

/// How far a simulated mean may lie from the recorded one: the largest of these two, half the
/// recorded range, and three standard errors of the recorded mean.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    /// A share of the recorded mean.
    pub share: f64,
    /// A distance, in the metric's unit.
    pub floor: f64,
}

/// One metric of one recorded case.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The case's name.
    pub case: String,
    /// What is compared.
    pub metric: Metric,
    /// Its value in each recorded run.
    pub recorded: Vec<f64>,
    /// Its mean over the replays.
    pub simulated: f64,
    /// What counts as a match.
    pub tolerance: Tolerance,
}

impl Comparison {
    /// The mean of the recorded runs.
    pub fn mean(&self) -> f64 {
        self.recorded.iter().sum::<f64>() / self.recorded.len() as f64
    }

    /// The least and the greatest recorded value.
    pub fn range(&self) -> (f64, f64) {
        let extreme = |pick| self.recorded.iter().copied().reduce(pick).unwrap_or(0.0);
        (extreme(f64::min as fn(f64, f64) -> f64), extreme(f64::max))
    }

    /// The largest difference that passes.
    pub fn allowed(&self) -> f64 {
        let (mean, (min, max), count) = (self.mean(), self.range(), self.recorded.len() as f64);
        let squares: f64 = self.recorded.iter().map(|value| (value - mean).powi(2)).sum();
        let standard_error = (squares / (count - 1.0).max(1.0) / count).sqrt();
        [self.tolerance.share * mean, (max - min) / 2.0, 3.0 * standard_error]
            .into_iter()
            .fold(self.tolerance.floor, f64::max)
    }

    /// Whether the simulated mean is within the tolerance.
    pub fn passes(&self) -> bool {
        (self.simulated - self.mean()).abs() <= self.allowed()
    }

    /// The difference as a share of the recorded mean, unless that is zero.
    pub fn error(&self) -> Option<f64> {
        (self.mean() > 0.0).then(|| self.simulated / self.mean() - 1.0)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { case, metric, simulated, .. } = self;
        write!(
            f,
            "{case}: {metric} is {simulated:.2}, recorded {:.2} ± {:.2}",
            self.mean(),
            self.allowed()
        )
    }
}

/// The median size of the relative errors in `metric`, over the cases in which it is not zero.
pub fn median_error(comparisons: &[Comparison], metric: Metric) -> f64 {
    let of_metric = comparisons.iter().filter(|comparison| comparison.metric == metric);
    let mut errors: Vec<f64> = of_metric.filter_map(Comparison::error).map(f64::abs).collect();
    errors.sort_by(f64::total_cmp);
    (errors[(errors.len() - 1) / 2] + errors[errors.len() / 2]) / 2.0
}

/// A table of one metric, with a row for each case.
pub fn markdown_table(comparisons: &[Comparison], metric: Metric) -> String {
    let mut table = String::from(
        "| Case | Recorded | Range | Simulated | Error | Allowed | Verdict |\n|---|--:|--:|--:|--:|--:|---|\n",
    );
    for row in comparisons.iter().filter(|comparison| comparison.metric == metric) {
        let (min, max) = row.range();
        let error = row.error().map_or(String::new(), |error| format!("{:+.1}%", error * 100.0));
        let verdict = if row.passes() { "within" } else { "**miss**" };
        let Comparison { case, simulated, .. } = row;
        let (mean, allowed) = (row.mean(), row.allowed());
        writeln!(table, "| `{case}` | {mean:.2} | {min:.2} to {max:.2} | {simulated:.2} | {error} | ±{allowed:.2} | {verdict} |")
            .expect("a string takes any text");
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widest_of_the_four_tolerances_decides() {
        let compare = |recorded: &[f64], simulated| Comparison {
            case: String::new(),
            metric: Metric::Moves,
            recorded: recorded.to_vec(),
            simulated,
            tolerance: Tolerance { share: 0.1, floor: 1.0 },
        };
        assert!(compare(&[0.0, 0.0], 1.0).passes() && !compare(&[0.0, 0.0], 1.1).passes());
        assert!(compare(&[50.0, 50.0], 45.0).passes() && !compare(&[50.0, 50.0], 44.0).passes());
        assert_eq!(compare(&[10.0, 20.0], 0.0).allowed(), 15.0);
        assert_eq!(compare(&[10.0, 20.0].repeat(50), 0.0).allowed(), 5.0);
    }
}
