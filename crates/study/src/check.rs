//! Checks such as `max_outage_seconds[shop/orders].p95 < 10`.

use rollcast_engine::Span;
use rollcast_ledger::{Metric, Quantity};
use rollcast_scenario::{Diagnostic, Origin};

use crate::measure::Measure;
use crate::objective::{Objective, find_after_name, split_statistic};
use crate::result::{CheckKind, CheckOutcome};
use crate::statistics::runs_to_support;
use crate::tally::{Tally, extreme_run};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Comparison {
    Below,
    AtMost,
    Equal,
    AtLeast,
    Above,
}

/// Longer signs come first, so that `<=` is not read as `<`.
const SIGNS: [(&str, Comparison); 8] = [
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("==", Comparison::Equal),
    ("<", Comparison::Below),
    (">", Comparison::Above),
    ("=", Comparison::Equal),
    ("≤", Comparison::AtMost),
    ("≥", Comparison::AtLeast),
];

/// A threshold on an objective.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub(crate) text: String,
    kind: CheckKind,
    origin: Origin,
    objective: Objective,
    comparison: Comparison,
    limit: f64,
}

impl Check {
    pub(crate) fn parse(text: &str, origin: &Origin) -> Result<Self, Diagnostic> {
        let malformed = |why: &str| {
            Diagnostic::new(format!("the check `{text}` {why}"))
                .with_hint("write it like max_outage_seconds.p95 < 10, with <, <=, ==, >= or >")
                .at(origin)
        };
        let sign = find_after_name(text, &['<', '>', '=', '≤', '≥', '!']).unwrap_or(text.len());
        let (objective, rest) = text.split_at(sign);
        let (comparison, limit) = SIGNS
            .iter()
            .find_map(|(sign, comparison)| Some((*comparison, rest.strip_prefix(sign)?.trim())))
            .ok_or_else(|| malformed("has no comparison"))?;
        let names_a_statistic = split_statistic(objective).1.is_some();
        let objective = objective.parse::<Objective>().map_err(|error| error.at(origin))?;
        if !names_a_statistic {
            return Err(malformed("does not say which statistic: mean, min, max or pNN"));
        }
        let (written, metric) = (limit, objective.measure.metric);
        let limit = parse_limit(written, metric.quantity())
            .ok_or_else(|| malformed("does not end in a number that suits its metric"))?;
        if let Some((why, hint)) = cannot_be_meant(metric, limit, written) {
            return Err(malformed(why).with_hint(hint));
        }
        let (text, origin) = (text.trim().to_owned(), origin.clone());
        Ok(Self { text, kind: CheckKind::Threshold, origin, objective, comparison, limit })
    }

    /// What holds unless `written` speaks of it: a rollout that gets stuck, or never catches up,
    /// must not pass for a quiet one.
    pub(crate) fn implied(written: &[Self]) -> impl Iterator<Item = Self> {
        let implied: [(&str, &[Metric]); 2] = [
            ("completed.min == 1", &[Metric::Completed]),
            ("falls_behind.max == 0", &[Metric::Settled, Metric::FallsBehind]),
        ];
        let is_named =
            |metrics: &[Metric]| written.iter().any(|c| metrics.contains(&c.measure().metric));
        implied.into_iter().filter(move |(_, metrics)| !is_named(metrics)).map(|(text, _)| {
            let check = Self::parse(text, &Origin::label("rollcast"));
            Self { kind: CheckKind::Completion, ..check.expect("it is well formed") }
        })
    }

    fn holds_at(&self, value: f64) -> bool {
        match self.comparison {
            Comparison::Below => value < self.limit,
            Comparison::AtMost => value <= self.limit,
            Comparison::Equal => value == self.limit,
            Comparison::AtLeast => value >= self.limit,
            Comparison::Above => value > self.limit,
        }
    }

    pub(crate) fn holds_for(&self, samples: &[f64]) -> bool {
        self.holds_at(self.objective.of(samples))
    }

    /// Whether that one run lies beyond its limit.
    pub(crate) fn is_breached_in(&self, tally: &Tally, run: u32) -> bool {
        tally.samples(self.measure()).is_ok_and(|samples| !self.holds_at(samples[run as usize]))
    }

    /// Whether it would fail if all the runs of `whole` moved as the first few do in `trial`.
    pub(crate) fn would_fail(&self, whole: &Tally, trial: &Tally) -> bool {
        let samples = [whole, trial].map(|tally| tally.samples(self.measure()));
        let [Ok(whole), Ok(trial)] = samples else { return false };
        let value = |samples| self.objective.of(samples);
        let moved = value(whole) + (value(trial) - value(&whole[..trial.len()]));
        !self.holds_at(moved.max(0.0))
    }

    pub(crate) fn measure(&self) -> &Measure {
        &self.objective.measure
    }

    pub(crate) fn judge(&self, variant: &str, tally: &Tally) -> Result<CheckOutcome, Diagnostic> {
        let value = self.objective.value(tally).map_err(|error| error.at(&self.origin))?;
        let high_is_wrong = match self.comparison {
            Comparison::Below | Comparison::AtMost => true,
            Comparison::Equal => value > self.limit,
            Comparison::AtLeast | Comparison::Above => false,
        };
        Ok(CheckOutcome {
            check: self.text.clone(),
            kind: self.kind,
            variant: variant.to_owned(),
            metric: self.measure().metric.name().to_owned(),
            value,
            limit: self.limit,
            passed: self.holds_at(value),
            worst_run: extreme_run(tally.samples(self.measure())?, high_is_wrong),
            ..CheckOutcome::default()
        })
    }

    /// A warning, if `runs` are too few for its percentile.
    pub(crate) fn doubt(&self, runs: u32) -> Option<String> {
        let percent = self.objective.inner_percentile()?;
        let (needed, text) = (runs_to_support(percent), &self.text);
        let few = if runs == 1 { "1 run is".to_owned() } else { format!("{runs} runs are") };
        (runs < needed)
            .then(|| format!("{few} too few for p{percent} in `{text}`; use --runs {needed}"))
    }
}

/// A number, or a duration or a percentage where the metric is one.
fn parse_limit(text: &str, quantity: Quantity) -> Option<f64> {
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    number(text).or_else(|| match quantity {
        Quantity::Seconds | Quantity::SummedSeconds => text.parse().ok().map(Span::as_secs_f64),
        Quantity::Fraction | Quantity::Flag => Some(number(text.strip_suffix('%')?)? / 100.0),
        Quantity::Count => None,
    })
}

/// Why nobody can have meant a limit, and what to write.
fn cannot_be_meant(metric: Metric, limit: f64, written: &str) -> Option<(&'static str, String)> {
    /// A load of five times the capacity is no limit that anybody sets.
    const LEAST_PERCENTAGE: f64 = 5.0;
    let is_share = metric.quantity() == Quantity::Flag || metric == Metric::PeakUnavailableFraction;
    let is_bare = !written.ends_with('%');
    let is_percentage = is_share && limit > 1.0
        || metric.quantity() == Quantity::Fraction && limit >= LEAST_PERCENTAGE;
    if is_bare && is_percentage && (limit <= 100.0 || !is_share) {
        let hint = format!("write `{limit}%` or `{}`", limit / 100.0);
        Some(("has a limit that would be read as a hundred times too much", hint))
    } else if is_share && limit > 1.0 {
        Some((
            "has a limit above all that its metric can be",
            "it is a share, from 0 to 100%".into(),
        ))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Check, Diagnostic> {
        Check::parse(text, &Origin::label("test"))
    }

    #[test]
    fn a_check_reads_as_people_type_it() {
        for (text, objective, comparison, limit) in [
            ("moves.mean<=1e3", "moves.mean", Comparison::AtMost, 1000.0),
            ("Rollout_Seconds.P99.9 < 2m", "rollout_seconds.p99.9", Comparison::Below, 120.0),
            ("completed.mean ≥ 95%", "completed.mean", Comparison::AtLeast, 0.95),
            ("peak_broker_load.max < 1.2", "peak_broker_load.max", Comparison::Below, 1.2),
            ("outages[a.b/<c>].max = 0", "outages[a.b/<c>].max", Comparison::Equal, 0.0),
        ] {
            let check = parse(text).unwrap();
            let read = (check.objective.to_string(), check.comparison, check.limit);
            assert_eq!(read, (objective.to_owned(), comparison, limit));
        }
    }

    #[test]
    fn a_bad_check_names_its_fault() {
        for (text, fault) in [
            ("max_outage_second.p95 < 10", "max_outage_seconds"),
            ("moves < 10", "which statistic"),
            ("moves.p101 < 10", "no statistic"),
            ("moves.mean 10", "no comparison"),
            ("moves.mean != 10", "no comparison"),
            ("moves.mean < 10s", "suits its metric"),
            ("moves.mean < NaN", "suits its metric"),
            ("peak_broker_load.max < 90", "write `90%` or `0.9`"),
            ("peak_unavailable_fraction.max < 25", "write `25%` or `0.25`"),
            ("completed.mean >= 95", "write `95%` or `0.95`"),
            ("peak_unavailable_fraction.max < 120%", "from 0 to 100%"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(fault), "{text}: {error}");
        }
    }

    #[test]
    fn only_a_percentile_with_too_few_runs_is_doubted() {
        let doubt = |text, runs| parse(text).unwrap().doubt(runs);
        assert!(doubt("moves.p99 < 1", 100).unwrap().contains("--runs 500"));
        assert_eq!(doubt("moves.p95 < 1", 100), None);
        assert_eq!(doubt("moves.max < 1", 1), None);
    }
}
