//! Regressions against a saved result.

use rollcast_ledger::{Metric, Role};
use rollcast_scenario::{BASE, Diagnostic};

use crate::judge::{Policy, Shift, decide, weighed_as};
use crate::result::{CheckKind, CheckOutcome, Forecast, SCORING, Variant};
use crate::study::Study;
use crate::subject::Subject;
use crate::words::few_of;

/// The harms that every release has counted alike.
const COUNTED_AS_EVER: [Metric; 2] = [Metric::Completed, Metric::MaxOutageSeconds];

/// The chance that noise alone fails a variant, shared among its metrics.
const FALSE_ALARMS: f64 = 0.02;

/// No client notices a wait that is longer by less than this. Downtime is a mean over all clients,
/// so half of it counts there.
const LEAST_WAIT_SECONDS: f64 = 1.0;

/// A saved result that a new one must not be worse than.
#[derive(Debug)]
pub struct Baseline {
    saved: Forecast,
    tolerance: f64,
    /// Whether it was made from the old files just now, so that what it lacks is simply new.
    is_of_old_files: bool,
}

impl Baseline {
    /// Accepts means that are worse than those in `saved` by the fraction `tolerance`.
    pub fn new(saved: Forecast, tolerance: f64) -> Result<Self, Diagnostic> {
        if !saved.axes.is_empty() && saved.tuning.is_none() {
            return Err(Diagnostic::new("the baseline is the result of a sweep")
                .with_hint("save one with `rollcast compare FILE --format json`"));
        }
        Ok(Self { saved, tolerance, is_of_old_files: false })
    }

    pub(crate) fn of_old_files(saved: Forecast, tolerance: f64) -> Self {
        Self { saved, tolerance, is_of_old_files: true }
    }

    /// The policy by which one of `metrics` scores fails.
    pub(crate) fn policy(tolerance: f64, metrics: usize) -> Policy {
        let confidence = 1.0 - 2.0 * FALSE_ALARMS / metrics.max(1) as f64;
        Policy { tolerance: Some(tolerance), confidence }
    }

    /// Whether a rise is worth holding up a change for, whatever its share.
    pub(crate) fn is_felt(metric: &str, rise: f64) -> bool {
        match Metric::from_name(metric) {
            Some(Metric::DowntimeSeconds) => rise.abs() >= LEAST_WAIT_SECONDS / 2.0,
            Some(Metric::MaxOutageSeconds | Metric::MaxDelaySeconds) => {
                rise.abs() >= LEAST_WAIT_SECONDS
            }
            _ => true,
        }
    }

    /// The entry that stands for `subject`, whichever files it was saved beside.
    fn entry_for(&self, subject: &Subject, is_alone: bool) -> Option<&Variant> {
        let is_own_result = is_alone
            || self.saved.name.is_some() && self.saved.name.as_deref() == subject.scenario.name();
        let own = is_own_result.then_some(subject.variant);
        let names: Vec<&str> =
            subject.aliases.iter().map(String::as_str).chain([subject.name.as_str()]).collect();
        let exact = own.iter().chain(&names).find_map(|name| self.saved.variant(name));
        // The rollout after a change is to be no worse than the rollouts before it.
        let before = |name: &&str| match name.strip_suffix("next-rollout")? {
            "" => self.saved.variant(BASE),
            label => self.saved.variant(label.strip_suffix('/')?),
        };
        exact.or_else(|| own.iter().chain(&names).find_map(before))
    }

    /// Adds to `forecast` a check for each harm, and for each metric that its own checks read.
    /// `saved` has the baseline's entry for each of its variants.
    fn judge(&self, forecast: &mut Forecast, saved: &[Option<&Variant>]) -> Result<(), Diagnostic> {
        if saved.iter().all(Option::is_none) {
            let names = few_of(self.saved.variants.iter().map(|variant| &variant.name));
            return Err(Diagnostic::new("the baseline has none of these variants")
                .with_hint(format!("it has: {names}")));
        }
        let (mut outcomes, mut warnings) = (Vec::new(), Vec::from_iter(self.staleness(forecast)));
        for (variant, saved) in forecast.variants.iter().zip(saved) {
            let name = &variant.name;
            let Some(saved) = saved else {
                let absent = format!("the baseline has no `{name}` to compare with");
                warnings.extend((!self.is_of_old_files).then_some(absent));
                continue;
            };
            if is_of_another_system(variant, saved) {
                return Err(Diagnostic::new(format!(
                    "the baseline of `{name}` is of another system"
                ))
                .with_hint(
                    "save one of this scenario with `rollcast compare FILE --format json`",
                ));
            }
            let metrics = self.guarded(forecast, variant, saved);
            let policy = Self::policy(self.tolerance, metrics.len());
            // Whatever the seeds, the same scenario differs from itself only by noise.
            let is_same = variant.scenario_hash == saved.scenario_hash;
            let mut unclear = Vec::new();
            for metric in metrics {
                let shift =
                    policy.shift(metric, forecast.runs_of(variant), self.saved.runs_of(saved));
                let [old, new] = [saved, variant].map(|one| one.metrics[metric.name()].mean);
                let shift =
                    if Self::is_felt(metric.name(), new - old) { shift } else { Shift::Negligible };
                unclear.extend((shift == Shift::PerhapsCost && !is_same).then_some(metric.name()));
                outcomes.push(outcome(
                    variant,
                    saved,
                    metric.name(),
                    shift != Shift::Cost || is_same,
                ));
            }
            if !unclear.is_empty() {
                warnings.push(format!(
                    "`{name}` looks worse than the baseline in {}, but noise could explain it; \
                     more runs of both would tell",
                    unclear.join(", ")
                ));
            }
        }
        if outcomes.is_empty() && self.saved.scoring != SCORING {
            return Err(Diagnostic::new(
                "the baseline needs recording again: none of its scores can be compared",
            )
            .with_hint("record it with `rollcast compare FILE --format json`"));
        }
        forecast.checks.extend(outcomes);
        forecast.warnings.extend(warnings);
        Ok(())
    }

    /// Means to an end, such as moves or a longer rollout, are left free unless a check names them.
    fn guarded(&self, forecast: &Forecast, new: &Variant, old: &Variant) -> Vec<Metric> {
        let is_guarded = |metric: &Metric| {
            let is_checked =
                forecast.checks.iter().any(|c| c.metric == metric.name() && c.variant == new.name);
            [new, old].iter().all(|variant| variant.metrics.contains_key(metric.name()))
                && (self.saved.scoring == SCORING || COUNTED_AS_EVER.contains(metric))
                && (is_checked || weighed_as(*metric) < Role::Cost)
        };
        Metric::ALL.iter().copied().filter(is_guarded).collect()
    }

    fn staleness(&self, forecast: &Forecast) -> Option<String> {
        let again = "record it again with `rollcast compare FILE --format json`";
        let release = &self.saved.tool_version;
        if self.saved.scoring != SCORING {
            return Some(format!(
                "the baseline needs recording again: it is from rollcast {release} and was scored \
                 another way, so only completion and the longest outage were compared; {again}"
            ));
        }
        (*release != forecast.tool_version).then(|| {
            format!("the baseline is from rollcast {release}, whose model may differ; {again}")
        })
    }
}

impl Study<'_> {
    /// As [`compare`](Self::compare), with a further check of each harm against `baseline`.
    pub fn compare_with_baseline(&self, baseline: &Baseline) -> Result<Forecast, Diagnostic> {
        let resolved = self.resolve_all(&[])?;
        let (mut forecast, tallies) = self.forecast_of(&resolved)?;
        let is_alone = self.subjects.iter().all(|subject| subject.name == subject.variant);
        let saved: Vec<_> =
            self.subjects.iter().map(|one| baseline.entry_for(one, is_alone)).collect();
        baseline.judge(&mut forecast, &saved)?;
        for (variant, subject) in forecast.variants.iter_mut().zip(&self.subjects) {
            decide(
                variant,
                subject.runs,
                forecast.checks.iter().filter(|c| c.variant == subject.name),
            );
        }
        forecast.conclude();
        self.doubt(&mut forecast, &resolved, &tallies)?;
        if let Some(verdict) =
            forecast.verdict.as_mut().filter(|_| baseline.saved.scoring != SCORING)
        {
            let stale = "The baseline was scored the old way, and needs recording again.";
            verdict.caveats.insert(0, stale.into());
        }
        Ok(forecast)
    }
}

/// A result of the first release does not name its system, but only Kafka's count rebalances.
fn is_of_another_system(new: &Variant, old: &Variant) -> bool {
    let has = |variant: &Variant, metric: Metric| variant.metrics.contains_key(metric.name());
    let differ = |one, other| has(one, Metric::Rebalances) && has(other, Metric::Lookups);
    differ(new, old) || differ(old, new)
}

fn outcome(new: &Variant, old: &Variant, metric: &str, passed: bool) -> CheckOutcome {
    CheckOutcome {
        check: format!("{metric}.mean no worse than baseline"),
        kind: CheckKind::Baseline,
        variant: new.name.clone(),
        metric: metric.to_owned(),
        value: new.metrics[metric].mean,
        limit: old.metrics[metric].mean,
        passed,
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
        judge(saved, &mut new, tolerance);
        new.passed()
    }

    fn judge(saved: Forecast, new: &mut Forecast, tolerance: f64) {
        let baseline = Baseline::new(Forecast { scoring: SCORING, ..saved }, tolerance).unwrap();
        baseline.judge(new, &[baseline.saved.variants.first()]).unwrap();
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
        assert!(passes(forecast(1, 1.0, "old"), forecast(1, 1.08, "new"), 0.1));
        assert!(!passes(forecast(1, 1.0, "old"), forecast(1, 1.08, "new"), 0.01));
    }

    #[test]
    fn a_rise_that_no_client_would_notice_passes_whatever_its_share() {
        assert!(passes(forecast(1, 0.04, "old"), forecast(1, 0.08, "new"), 0.1));
        assert!(!passes(forecast(1, 0.04, "old"), forecast(1, 0.12, "new"), 0.1));
    }

    #[test]
    fn a_baseline_of_one_run_borrows_the_spread_and_warns_of_what_it_cannot_tell() {
        let against = |value: f64| {
            let variants = vec![Variant::from_samples("base", [(HEADLINE, [value])])];
            let saved = Forecast { seed: 1, runs: 1, variants, ..Forecast::default() };
            let mut new = forecast(1, 1.0, "new");
            judge(saved, &mut new, 0.1);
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
