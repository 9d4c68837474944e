//! Regressions against a saved result.

use rollcast_scenario::Diagnostic;

use crate::result::{CheckKind, CheckOutcome, Forecast, Variant, higher_is_better};
use crate::statistics::{Estimate, ROUNDING};

/// What clients suffer. Means to an end, such as moves or a longer rollout, are left free.
const HARMS: [&str; 13] = [
    "downtime_seconds",
    "unavailable_seconds",
    "max_outage_seconds",
    "max_delay_seconds",
    "delayed_messages",
    "failed_sends",
    "overload_seconds",
    "forced_kills",
    "peak_lag",
    "duplicates",
    "lost_messages",
    "skipped_messages",
    "settled",
];

/// The chance that noise alone fails a variant, shared among its metrics.
const FALSE_ALARMS: f64 = 0.02;

/// A saved result that a new one must not be worse than.
#[derive(Debug)]
pub struct Baseline {
    saved: Forecast,
    tolerance: f64,
}

/// How a mean stands to the saved one.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Tolerated,
    /// Worse than the tolerance, but noise could explain that.
    Unclear,
    Regressed,
}

impl Baseline {
    /// Accepts means that are worse than those in `saved` by the fraction `tolerance`.
    pub fn new(saved: Forecast, tolerance: f64) -> Result<Self, Diagnostic> {
        if !saved.axes.is_empty() && saved.tuning.is_none() {
            return Err(Diagnostic::new("the baseline is the result of a sweep")
                .with_hint("save one with `rollcast compare FILE --format json`"));
        }
        Ok(Self { saved, tolerance })
    }

    /// Adds to `forecast` a check for each harm, and for each metric that its own checks read.
    pub fn judge(&self, forecast: &mut Forecast) -> Result<(), Diagnostic> {
        let (mut outcomes, mut warnings) = (Vec::new(), Vec::new());
        for variant in &forecast.variants {
            let name = &variant.name;
            let Some(saved) = self.saved.variant(name) else {
                warnings.push(format!("the baseline has no `{name}` to compare with"));
                continue;
            };
            let guarded = |metric: &&String| {
                let checked = forecast.checks.iter().any(|check| check.metric == **metric);
                saved.metrics.contains_key(*metric) && (checked || HARMS.contains(&metric.as_str()))
            };
            let metrics: Vec<&String> = variant.metrics.keys().filter(guarded).collect();
            let confidence = 1.0 - 2.0 * FALSE_ALARMS / metrics.len().max(1) as f64;
            let mut unclear = Vec::new();
            for metric in metrics {
                let standing = self.standing(forecast, variant, saved, metric, confidence);
                unclear.extend((standing == Standing::Unclear).then_some(metric.as_str()));
                outcomes.push(outcome(variant, saved, metric, standing));
            }
            if !unclear.is_empty() {
                warnings.push(format!(
                    "`{name}` looks worse than the baseline in {}, but noise could explain it; \
                     more runs of both would tell",
                    unclear.join(", ")
                ));
            }
        }
        if outcomes.is_empty() {
            let names: Vec<&str> = self.saved.variants.iter().map(|v| v.name.as_str()).collect();
            return Err(Diagnostic::new("the baseline has none of these variants")
                .with_hint(format!("it has: {}", names.join(", "))));
        }
        if self.saved.tool_version != forecast.tool_version {
            warnings.push(format!(
                "the baseline is from rollcast {}, whose model may differ; save it again",
                self.saved.tool_version
            ));
        }
        forecast.checks.extend(outcomes);
        forecast.warnings.extend(warnings);
        Ok(())
    }

    fn standing(
        &self,
        forecast: &Forecast,
        new: &Variant,
        old: &Variant,
        metric: &str,
        confidence: f64,
    ) -> Standing {
        // Whatever the seeds, the same scenario differs from itself only by noise.
        if new.scenario_hash == old.scenario_hash {
            return Standing::Tolerated;
        }
        let change = self.change(forecast, new, old, metric);
        let [low, high] = change.interval(confidence);
        let (worsening, least_worsening) =
            if higher_is_better(metric) { (-change.mean, -high) } else { (change.mean, low) };
        if worsening <= (self.tolerance * old.metrics[metric].mean.abs()).max(ROUNDING) {
            Standing::Tolerated
        } else if least_worsening > ROUNDING {
            Standing::Regressed
        } else {
            Standing::Unclear
        }
    }

    /// The new mean minus the old, paired where the runs shared their draws.
    fn change(&self, forecast: &Forecast, new: &Variant, old: &Variant, metric: &str) -> Estimate {
        let ((seed, runs), (old_seed, old_runs)) =
            (forecast.sampling_of(new), self.saved.sampling_of(old));
        let now = Estimate::behind(&new.metrics[metric], runs);
        let before = Estimate::behind(&old.metrics[metric], old_runs);
        match (new.samples.get(metric), old.samples.get(metric)) {
            // One run has no spread of its own, and is no less noisy for that.
            _ if old_runs == 1 => now.minus(now.one_more(before.mean)),
            _ if runs == 1 => before.one_more(now.mean).minus(before),
            (Some(samples), Some(old)) if seed == old_seed && !old.is_empty() => {
                Estimate::paired(samples, old)
            }
            _ => now.minus(before),
        }
    }
}

fn outcome(new: &Variant, old: &Variant, metric: &str, standing: Standing) -> CheckOutcome {
    CheckOutcome {
        check: format!("{metric}.mean no worse than baseline"),
        kind: CheckKind::Baseline,
        variant: new.name.clone(),
        metric: metric.to_owned(),
        value: new.metrics[metric].mean,
        limit: old.metrics[metric].mean,
        passed: standing != Standing::Regressed,
        worst_run: new.worst_runs.get(metric).copied().unwrap_or_default(),
        ..CheckOutcome::default()
    }
}

#[cfg(test)]
mod tests {
    use rollcast_engine::Draws;

    use super::*;
    use crate::HEADLINE;

    /// 100 runs around `10 * scale`, with a spread of 15%.
    fn forecast(seed: u64, scale: f64, hash: &str) -> Forecast {
        let draw = |run| Draws::new(seed, run).stream("test").at(0, 0).normal();
        let samples: Vec<f64> = (0..100).map(|run| scale * (10.0 + 1.5 * draw(run))).collect();
        let mut variant = Variant::from_samples("base", [(HEADLINE, &samples)]);
        variant.scenario_hash = hash.to_owned();
        Forecast { seed, runs: 100, variants: vec![variant], ..Forecast::default() }
    }

    fn passes(saved: Forecast, mut new: Forecast, tolerance: f64) -> bool {
        Baseline::new(saved, tolerance).unwrap().judge(&mut new).unwrap();
        new.passed()
    }

    #[test]
    fn a_regression_of_a_fifth_fails_on_the_same_seed_and_on_others() {
        for seed in 1..50 {
            assert!(!passes(forecast(1, 1.0, "old"), forecast(seed, 1.2, "new"), 0.1), "{seed}");
        }
    }

    #[test]
    fn improvements_and_changes_within_the_tolerance_pass() {
        assert!(passes(forecast(1, 1.0, "old"), forecast(1, 0.5, "new"), 0.1));
        assert!(passes(forecast(1, 1.0, "old"), forecast(1, 1.05, "new"), 0.1));
        assert!(!passes(forecast(1, 1.0, "old"), forecast(1, 1.05, "new"), 0.01));
    }

    #[test]
    fn a_baseline_of_one_run_borrows_the_spread_and_warns_of_what_it_cannot_tell() {
        let against = |value: f64| {
            let variants = vec![Variant::from_samples("base", [(HEADLINE, [value])])];
            let saved = Forecast { seed: 1, runs: 1, variants, ..Forecast::default() };
            let mut new = forecast(1, 1.0, "new");
            Baseline::new(saved, 0.1).unwrap().judge(&mut new).unwrap();
            (new.passed(), new.warnings.concat().contains("noise could explain"))
        };
        assert_eq!([10.0, 8.0, 4.0].map(against), [(true, false), (true, true), (false, false)]);
    }

    #[test]
    fn noise_rarely_fails_a_changed_scenario_and_never_an_unchanged_one() {
        let failures = |hash| {
            let fails = |seed: &u64| {
                !passes(forecast(seed + 1000, 1.0, "old"), forecast(*seed, 1.0, hash), 0.0)
            };
            (0..300).filter(fails).count()
        };
        assert!(failures("new") <= 12);
        assert_eq!(failures("old"), 0);
    }
}
